//! Which jobs of the history are wanted, as sacct's options and the REST API's parameters both say it.

use nix::unistd::{Group, Uid, User};
use proto::accounting::{JobQuery, JobSelector};
use proto::{JobState, Refusal, StepId, Time};

/// Each filter's name, which is that of sacct's long option, and its value.
pub struct Filters(pub Vec<(String, String)>);

impl Filters {
    fn values<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a String> {
        self.0.iter().filter(move |(own, _)| own == name).map(|(_, value)| value)
    }

    fn has(&self, name: &str) -> bool {
        self.values(name).next().is_some()
    }

    fn text(&self, name: &str) -> Option<String> {
        self.values(name).last().cloned()
    }

    fn list(&self, name: &str) -> Vec<String> {
        let items = self.values(name).flat_map(|text| text.split(',')).map(str::trim);
        items.filter(|item| !item.is_empty()).map(str::to_owned).collect()
    }

    /// The jobs of every use of an option. Commas inside brackets do not separate.
    pub fn jobs(&self, option: &str) -> Result<Vec<JobSelector>, Refusal> {
        let mut all = Vec::new();
        for text in self.values(option) {
            let items = conf::hostlist::split(text)
                .map_err(|cause| Refusal::new("Bad job/step specified").note(cause.to_string()))?;
            for item in items {
                all.extend(selectors(item)?);
            }
        }
        Ok(all)
    }

    pub fn query(&self, now: Time) -> Result<JobQuery, Refusal> {
        let jobs = self.jobs("jobs")?;
        let mut uids = self.each("user", uid_of)?;
        if self.has("jobs") && jobs.is_empty() {
            return Err(Refusal::new("Bad job/step specified").note("-j names no job"));
        }
        if self.has("allusers") {
            uids.clear();
        }
        let mut by_state = JobQuery::default();
        for word in self.list("state") {
            add_state(&mut by_state, &word)?;
        }
        let time = |name| self.text(name).map(|text| past_time(&text, now)).transpose();
        let mut start = time("starttime")?;
        let mut end = time("endtime")?;
        if by_state.asks_for_states() {
            end = end.or(start);
        } else if jobs.is_empty() && start.is_none() {
            start = Some(past_time("today", now)?);
        }
        if let Some(start) = start.filter(|&start| start > end.unwrap_or(now)) {
            let cause = match (self.has("starttime"), self.has("endtime")) {
                (false, _) => "without -S the period starts at midnight",
                (true, false) => "without -E the period ends now, and a time without a date is today's",
                (true, true) => "",
            };
            let zone = conf::time::TimeZone::system();
            let refusal = Refusal::new(format!(
                "Start time ({}) requested is after end time ({}).",
                conf::time::format_in(start, &zone),
                conf::time::format_in(end.unwrap_or(now), &zone)
            ));
            return Err(if cause.is_empty() { refusal } else { refusal.note(cause) });
        }
        Ok(JobQuery {
            jobs,
            uids,
            gids: self.each("group", |name| {
                let named = Group::from_name(name).ok().flatten().map(|group| group.gid.as_raw());
                named.or(name.parse().ok()).ok_or_else(|| Refusal::new(format!("Invalid group id: {name}")))
            })?,
            accounts: self.list("accounts"),
            associations: self.each("associations", association_id)?,
            partitions: self.list("partition"),
            qos: self.list("qos"),
            names: self.list("name"),
            wckeys: self.list("wckeys"),
            constraints: self.list("constraints"),
            reasons: self.list("reason"),
            nodes: self.text("nodelist"),
            cpus: self.range("ncpus")?,
            node_count: self.range("nnodes")?,
            time_limit: self.time_limits()?,
            start,
            end,
            duplicates: self.has("duplicates"),
            steps: !self.has("allocations"),
            ..by_state
        })
    }

    fn each<T>(&self, name: &str, read: impl Fn(&str) -> Result<T, Refusal>) -> Result<Vec<T>, Refusal> {
        self.list(name).iter().map(|item| read(item)).collect()
    }

    fn range(&self, name: &str) -> Result<Option<(u64, u64)>, Refusal> {
        let Some(text) = self.text(name) else { return Ok(None) };
        let (low, high) = text.split_once('-').unwrap_or((&text, &text));
        let count = |part| {
            conf::units::parse_count(part).map_err(|cause| {
                Refusal::new(format!("Invalid numeric value \"{part}\" for --{name}.")).note(cause.to_string())
            })
        };
        Ok(Some((count(low)?, count(high)?)))
    }

    fn time_limits(&self) -> Result<Option<(u64, u64)>, Refusal> {
        let minutes = |name| {
            let parsed = self.text(name).map(|text| conf::units::parse_minutes(&text)).transpose();
            let parsed =
                parsed.map_err(|cause| Refusal::new("Invalid time limit specification").note(cause.to_string()))?;
            Ok::<_, Refusal>(parsed.map(|minutes| minutes.map_or(u64::MAX, u64::from)))
        };
        let least = minutes("timelimit-min")?;
        let most = minutes("timelimit-max")?;
        Ok(most.or(least).map(|most| (least.unwrap_or(0), most)))
    }
}

/// Slurm's states that no record of the history has, long and short.
const OTHER_STATES: [(&str, &str); 8] = [
    ("REQUEUE_FED", "RF"),
    ("REQUEUE_HOLD", "RH"),
    ("RESV_DEL_HOLD", "RD"),
    ("REVOKED", "RV"),
    ("SIGNALING", "SI"),
    ("SPECIAL_EXIT", "SE"),
    ("STAGE_OUT", "SO"),
    ("STOPPED", "ST"),
];

fn add_state(query: &mut JobQuery, word: &str) -> Result<(), Refusal> {
    let is = |(long, short): (&str, &str)| word.eq_ignore_ascii_case(long) || word.eq_ignore_ascii_case(short);
    if is(("RESIZING", "RS")) {
        query.resized = true;
    } else if let Some(state) = JobState::parse(word) {
        query.states.push(state);
    } else if OTHER_STATES.into_iter().any(is) {
        query.other_states = true;
    } else {
        let phrase = format!("unrecognized job state value '{word}'");
        return Err(Refusal::new(phrase).note("sacct --helpstate lists the states"));
    }
    Ok(())
}

fn association_id(text: &str) -> Result<u32, Refusal> {
    text.parse().map_err(|_| {
        let is_number = text.bytes().all(|byte| byte.is_ascii_digit());
        let cause = if is_number { "the number is out of range" } else { "a whole number is expected" };
        Refusal::new(format!("Invalid numeric value \"{text}\" for --associations.")).note(cause.to_string())
    })
}

/// Reads `7`, `7_3`, `7_[1-3]`, `7.0` or `7_3.batch`.
pub fn selectors(text: &str) -> Result<Vec<JobSelector>, Refusal> {
    let bad = || Refusal::new(format!("Bad job/step specified: {text}")).note("write 7, 7+1, 7_3, 7.0 or 7.batch");
    let (job, step) = match text.split_once('.') {
        None => (text, None),
        Some((job, step)) => (job, Some(StepId::parse(step).ok_or_else(bad)?)),
    };
    if let Some(sluid) = proto::Sluid::parse(job) {
        return Ok(vec![JobSelector { job: sluid.job(), sluid: Some(sluid), step, ..JobSelector::default() }]);
    }
    let (job, tasks) = job.split_once('_').map_or((job, None), |(job, tasks)| (job, Some(tasks)));
    let (job, offset) = job.split_once('+').map_or((job, None), |(job, offset)| (job, Some(offset)));
    let offset = offset.map(str::parse).transpose().map_err(|_| bad())?;
    let whole = JobSelector { job: job.parse().map_err(|_| bad())?, offset, step, ..JobSelector::default() };
    let Some(tasks) = tasks else { return Ok(vec![whole]) };
    if let Ok(task) = tasks.parse() {
        return Ok(vec![JobSelector { task: Some(task), ..whole }]);
    }
    let tasks = tasks.trim_matches(['[', ']']).split('%').next().unwrap_or_default();
    let tasks = conf::TaskSet::parse(tasks, 4_000_001).map_err(|_| bad())?;
    Ok(tasks.iter().map(|task| JobSelector { task: Some(task), ..whole }).collect())
}

pub fn uid_of(name: &str) -> Result<u32, Refusal> {
    let named = User::from_name(name).ok().flatten().map(|user| user.uid.as_raw());
    named.or(name.parse().ok()).ok_or_else(|| Refusal::new(format!("Invalid user id: {name}")))
}

pub fn user_name(uid: u32) -> String {
    User::from_uid(Uid::from_raw(uid)).ok().flatten().map_or_else(|| uid.to_string(), |user| user.name)
}

pub fn past_time(text: &str, now: Time) -> Result<Time, Refusal> {
    conf::time::parse(text, now, conf::time::Toward::Past)
        .map_err(|cause| Refusal::new(format!("Invalid time specification: {text}")).note(cause.to_string()))
}

/// Refuses a list of clusters unless it names this cluster alone, or all.
pub fn check_clusters(names: &str, config: &conf::ClientConfig) -> Result<(), Refusal> {
    let is_known =
        |name: &str| ["", "all", "-1", &config.cluster_name].iter().any(|known| name.eq_ignore_ascii_case(known));
    match names.split(',').map(str::trim).find(|name| !is_known(name)) {
        Some(name) => Err(Refusal::new(format!("No cluster '{name}' known by database."))
            .note(format!("this cluster is '{}'; ask another cluster's own controller", config.cluster_name))),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_jobs_tasks_and_steps() {
        let read = |text| selectors(text).map(|all| all.iter().map(|s| (s.job, s.task, s.step)).collect::<Vec<_>>());
        assert_eq!(read("7"), Ok(vec![(7, None, None)]));
        assert_eq!(read("7_3.batch"), Ok(vec![(7, Some(3), Some(StepId::Batch))]));
        assert_eq!(read("7_[1,4%2]"), Ok(vec![(7, Some(1), None), (7, Some(4), None)]));
        for bad in ["", "x", "7.", "7_", "7.0.1", "-1", "99999999999"] {
            assert!(read(bad).is_err(), "{bad}");
        }
    }
}
