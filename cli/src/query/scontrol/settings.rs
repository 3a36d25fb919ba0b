//! The `Key=Value` words of `scontrol update`, `create` and `delete`.

use conf::time::Toward;
use proto::Time;
use proto::control::{Entity, Settings};

use super::session::Keyword;
use crate::failure::Failure;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Subject {
    Job,
    Other(Entity),
}

/// Where several are named, the first here is the subject and the others are its settings.
const SUBJECTS: [(Subject, Keyword); 5] = [
    (Subject::Job, Keyword("JobId", 3)),
    (Subject::Job, Keyword("StepId", 4)),
    (Subject::Other(Entity::Reservation), Keyword("ReservationName", 3)),
    (Subject::Other(Entity::Node), Keyword("NodeName", 4)),
    (Subject::Other(Entity::Partition), Keyword("PartitionName", 3)),
];

const JOB_NAMES: [Keyword; 2] = [Keyword("JobName", 4), Keyword("Name", 4)];
/// Keys of a job that may stand alone.
const WITHOUT_VALUES: [Keyword; 2] = [Keyword("Nice", 2), Keyword("ResetAccrueTime", 4)];
const TIMES: [Keyword; 4] =
    [Keyword("StartTime", 6), Keyword("EligibleTime", 4), Keyword("EndTime", 3), Keyword("Deadline", 4)];

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Change {
    pub subject: Subject,
    /// The key that named the subject, spelt out, and its value. A new reservation may have no name.
    pub name: Option<(String, String)>,
    pub settings: Settings,
}

impl Change {
    pub fn parse(words: &[String], now: Time) -> Result<Self, Failure> {
        let mut settings = Settings::new();
        let mut bare = None;
        let mut spaced = None;
        let mut words = words.iter().peekable();
        while let Some(word) = words.next() {
            match (word.split_once('='), SUBJECTS.iter().find(|(_, keyword)| keyword.matches(word))) {
                (Some((key, value)), _) if !key.is_empty() => settings.push(setting(key, value, now)?),
                // `update job 7` means `update JobId=7`, while `create reservation` stands alone.
                (None, Some(&(subject, _))) => match words.next_if(|next| !next.contains('=')) {
                    Some(name) => settings.push((word.clone(), name.clone())),
                    None => bare = Some(subject),
                },
                (None, None) if Keyword("Skip", 2).matches(word) => settings.push(("Skip".into(), String::new())),
                (None, None) if WITHOUT_VALUES.iter().any(|keyword| keyword.matches(word)) => {
                    let value = words.next_if(|next| next.parse::<i32>().is_ok());
                    settings.push((word.clone(), value.cloned().unwrap_or_default()));
                }
                (None, None) => {
                    let value = words.next_if(|next| !next.starts_with('=')).ok_or_else(|| malformed(word))?;
                    settings.push(setting(word, value, now)?);
                    spaced = spaced.or(Some(word));
                }
                _ => return Err(malformed(word)),
            }
        }
        let find = |keyword: Keyword| settings.iter().position(|(key, _)| keyword.matches(key));
        let mut subjects = SUBJECTS.iter().filter(|(subject, _)| bare.is_none_or(|bare| bare == *subject));
        let by_key = subjects.find_map(|&(subject, keyword)| Some((subject, keyword.0, find(keyword)?)));
        let by_job_name = JOB_NAMES.into_iter().find_map(find).map(|place| (Subject::Job, "JobName", place));
        let found = match (by_key, bare) {
            (Some((Subject::Job, ..)), _) | (_, Some(Subject::Other(_))) => by_key,
            _ => by_job_name.or(by_key),
        };
        // Elsewhere a stray word is most likely the rest of a reason that lacks its quotes.
        if let Some(word) = spaced
            && !matches!(found, Some((Subject::Job, ..)))
        {
            return Err(malformed(word));
        }
        match (found, bare) {
            (Some((subject, key, place)), _) => {
                Ok(Self { subject, name: Some((key.to_owned(), settings.remove(place).1)), settings })
            }
            (None, Some(subject @ Subject::Other(Entity::Reservation))) => Ok(Self { subject, name: None, settings }),
            (None, _) => Err(Failure::plain("No valid entity in update command")
                .and_plain("Input line must include \"NodeName\", \"PartitionName\", \"Reservation\" or \"JobId\"")),
        }
    }
}

fn malformed(word: &str) -> Failure {
    Failure::plain(format!("Invalid input: {word}"))
        .and_plain("Request aborted")
        .note("settings are written as Key=Value, with no blank around the =")
}

/// Points in time are read here, where the user's time zone is known.
fn setting(key: &str, value: &str, now: Time) -> Result<(String, String), Failure> {
    let Some(Keyword(name, _)) = TIMES.into_iter().find(|keyword| keyword.matches(key) && !value.is_empty()) else {
        return Ok((key.to_owned(), value.to_owned()));
    };
    let time = conf::time::parse(value, now, Toward::Future)
        .map_err(|cause| Failure::error(format!("Invalid time specification: {key}={value}")).note(cause))?;
    Ok((name.to_owned(), format!("@{time}")))
}

/// The words of a line of input, where quotes keep blanks and `#` starts a comment. `None` if a quote is left open.
pub(super) fn split_line(line: &str) -> Option<Vec<String>> {
    let mut words = Vec::new();
    let mut word = None::<String>;
    let mut quote = None;
    for c in line.trim_start_matches('\u{feff}').chars() {
        match (quote, c) {
            (Some(open), _) if c == open => quote = None,
            (None, '"' | '\'') => {
                quote = Some(c);
                word.get_or_insert_default();
            }
            (None, '#') if word.is_none() => break,
            (None, _) if c.is_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(c),
        }
    }
    words.extend(word);
    quote.is_none().then_some(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str) -> String {
        match Change::parse(&split_line(line).unwrap(), 1000) {
            Ok(change) => {
                let words = change.name.iter().chain(&change.settings).map(|(key, value)| format!(" {key}={value}"));
                format!("{:?}{}", change.subject, words.collect::<String>())
            }
            Err(failure) => failure.to_string(),
        }
    }

    #[test]
    fn finds_the_subject_wherever_it_stands() {
        for (line, expected) in [
            ("job 7 timelimit=+5", "Job JobId=7 timelimit=+5"),
            ("Partition=cpu Reservation=r Name=new jobid=7", "Job JobId=7 Partition=cpu Reservation=r Name=new"),
            ("JobName=fit Partition=cpu", "Job JobName=fit Partition=cpu"),
            ("state=drain node=g1 Reason='a = b'", "Other(Node) NodeName=g1 state=drain Reason=a = b"),
            ("part=p Nodes=g1", "Other(Partition) PartitionName=p Nodes=g1"),
            (
                "res Partition=p Users+=ann starttime=now+60",
                "Other(Reservation) Partition=p Users+=ann StartTime=@1060",
            ),
            ("reservation reservation=r", "Other(Reservation) ReservationName=r"),
            ("JobId=7 Dependency=\r\n", "Job JobId=7 Dependency="),
            ("JobId=7 Comment a=b Nice TimeLimit 5", "Job JobId=7 Comment=a=b Nice= TimeLimit=5"),
        ] {
            assert_eq!(read(line), expected);
        }
    }

    #[test]
    fn refuses_what_it_cannot_read() {
        assert!(read("State=UP").starts_with("No valid entity"));
        assert!(read("node State=DRAIN").starts_with("No valid entity"));
        assert!(read("JobId=7 TimeLimit = 5").starts_with("Invalid input: TimeLimit"));
        assert!(read("NodeName=g1 Reason=bad comment here").starts_with("Invalid input: comment"));
        assert!(read("JobId=7 StartTime=soon").contains("Invalid time specification"));
        assert_eq!(split_line("update Reason='open"), None);
        assert_eq!(split_line("ping # a#b"), Some(vec!["ping".to_owned()]));
    }
}
