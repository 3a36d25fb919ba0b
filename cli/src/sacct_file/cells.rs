//! The values of sacct's fields.

use conf::units::{parse_minutes, parse_number, parse_seconds};
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use proto::accounting::{Amount, Tres, TresName, parse_count};
use proto::{JobState, Time};

use super::{Column, Row};

#[derive(Debug, thiserror::Error)]
#[error("{column} is \"{value:.60}\", which is not {expected}")]
pub(crate) struct BadCell {
    pub column: &'static str,
    value: String,
    expected: &'static str,
}

fn is_any_of(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| word.eq_ignore_ascii_case(text))
}

impl Row {
    pub fn bad(&self, column: Column, expected: &'static str) -> BadCell {
        BadCell { column: column.name, value: self.text(column).to_owned(), expected }
    }

    /// Nothing if it is empty.
    pub fn name(&self, column: Column) -> Option<String> {
        let text = self.text(column);
        (!text.is_empty()).then(|| text.to_owned())
    }

    pub fn time(&self, column: Column, zone: &TimeZone) -> Result<Option<Time>, BadCell> {
        let text = self.text(column);
        if is_any_of(text, &["", "Unknown", "None"]) {
            return Ok(None);
        }
        parse_time(text, zone).map(Some).ok_or_else(|| self.bad(column, "a time such as 2027-01-20T12:34:00"))
    }

    /// Nothing if it is empty.
    pub fn number<T: TryFrom<u64>>(&self, column: Column) -> Result<Option<T>, BadCell> {
        let text = self.text(column);
        if text.is_empty() {
            return Ok(None);
        }
        parse_number(text).map(Some).map_err(|_| self.bad(column, "a whole number"))
    }

    /// `Elapsed` or `ElapsedRaw`.
    pub fn seconds(&self, column: Column) -> Result<u64, BadCell> {
        let text = self.text(column);
        let seconds = if text.contains(':') { parse_seconds(text).ok().flatten() } else { parse_number(text).ok() };
        seconds.ok_or_else(|| self.bad(column, "a number of seconds"))
    }

    /// `Timelimit` or `TimelimitRaw`, in minutes. As for sbatch, zero is no limit and nothing is the partition's.
    pub fn time_limit(&self, column: Column) -> Result<Option<u32>, BadCell> {
        let text = self.text(column);
        if is_any_of(text, &["", "Partition_Limit", "INVALID"]) {
            return Ok(None);
        }
        let minutes = parse_minutes(text).map_err(|_| self.bad(column, "a time limit such as 1-12:00:00"))?;
        Ok(Some(minutes.unwrap_or(0)))
    }

    /// Of `CANCELLED by 1000`, the first word counts. A state that only Slurm has is read as the nearest.
    pub fn state(&self, column: Column) -> Result<JobState, BadCell> {
        let word = self.text(column).split([' ', '+']).next().unwrap_or_default();
        match word.to_ascii_uppercase().as_str() {
            "RESIZING" | "REQUEUE_HOLD" | "SPECIAL_EXIT" => Ok(JobState::Requeued),
            "REVOKED" => Ok(JobState::Cancelled),
            word => JobState::parse(word).ok_or_else(|| self.bad(column, "a job's state")),
        }
    }

    pub fn tres(&self, column: Column) -> Result<Tres, BadCell> {
        let mut tres = Tres::default();
        for item in self.text(column).split(',').filter(|item| !item.trim().is_empty()) {
            let (name, amount) = amount(item).ok_or_else(|| self.bad(column, "a list such as cpu=8,gres/gpu=1"))?;
            tres.add_amount(name, amount);
        }
        Ok(tres)
    }
}

/// Slurm's own form, which is in `zone` unless it has an offset, or the seconds of `SLURM_TIME_FORMAT=%s`.
pub(crate) fn parse_time(text: &str, zone: &TimeZone) -> Option<Time> {
    let time = if let Ok(seconds) = parse_number(text) {
        Timestamp::from_second(seconds).ok()
    } else if let Ok(time) = text.parse::<Timestamp>() {
        Some(time)
    } else if text.matches(':').count() == 2 {
        text.parse::<DateTime>().and_then(|local| zone.to_timestamp(local)).ok()
    } else {
        None
    };
    time.map(Timestamp::as_second).filter(|seconds| *seconds >= 0)
}

fn amount(item: &str) -> Option<(TresName, Amount)> {
    let (name, text) = item.split_once('=')?;
    let name = TresName::new(name);
    if matches!(&name, TresName::Other(other) if !other.contains('/') && !is_any_of(other, &["vmem", "pages"])) {
        return None;
    }
    if let Some(count) = parse_count(&name, text) {
        return Some((name, count.into()));
    }
    let has_fractions = name == TresName::Billing || name.gres_name() == Some(gres::GPU);
    let number: f64 = text.trim().parse().ok()?;
    (has_fractions && (0.0..1e12).contains(&number)).then(|| (name, Amount::from_f64(number)))
}

#[cfg(test)]
mod tests {
    use super::*;

    const COLUMN: Column = Column { name: "Field", place: Some(0) };

    fn row(text: &str) -> Row {
        Row::of([text].into_iter())
    }

    #[test]
    fn a_time_is_read_only_where_it_is_clear() {
        let zone = TimeZone::fixed(jiff::tz::offset(1));
        for text in ["2027-01-15T09:00:00", "2027-01-15 09:00:00", "2027-01-15T08:00:00Z", "1800000000"] {
            assert_eq!(row(text).time(COLUMN, &zone).unwrap(), Some(1_800_000_000), "{text}");
        }
        assert_eq!(row("Unknown").time(COLUMN, &zone).unwrap(), None);
        for text in ["01/02/2027 09:00:00", "2027-01-15", "46402.375", "1969-01-01T00:00:00", "99999999999999"] {
            assert!(row(text).time(COLUMN, &zone).is_err(), "{text}");
        }
    }

    #[test]
    fn limits_states_and_resources() {
        let limits =
            ["1-00:00:30", "90", "UNLIMITED", "Partition_Limit"].map(|text| row(text).time_limit(COLUMN).unwrap());
        assert_eq!(limits, [Some(1441), Some(90), Some(0), None]);
        assert_eq!(row("CANCELLED by 1000").state(COLUMN).unwrap(), JobState::Cancelled);
        let tres = row("billing=2.5,cpu=2,gres/gpu=0.25,mem=1.50G").tres(COLUMN).unwrap();
        assert_eq!(tres.to_string(), "cpu=2,mem=1.50G,billing=2.5,gres/gpu=0.25");
        for text in ["gpu=4", "cpu=1.5", "cpu=2;mem=1G", "gres/gpu=-1"] {
            assert!(row(text).tres(COLUMN).is_err(), "{text}");
        }
    }
}
