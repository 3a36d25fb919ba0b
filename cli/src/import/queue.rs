//! Reads the jobs that wait in Slurm.
//!
//! Users' own text stands unquoted in what `scontrol show job` prints, so it can pose as any line. Ids and owners are
//! therefore taken from squeue's list, which has numbers only, and each job's records are in a file of their own.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;

use conf::TaskSet;
use itertools::Itertools;
use proto::import::{WaitingArray, WaitingJob, WaitingRecord};
use proto::{Batch, Environment, JobId, Limit};

use super::arguments::Arguments;
use super::folder::{Folder, QUEUE, SUBMIT_LINES, Table, WAITING, needed_number};
use super::history::EndedTasks;
use super::report::Part;
use super::request;
use super::shown::{self, Record};
use crate::failure::Failure;
use crate::sacct_file::{BadCell, Row, parse_time};
use crate::submit::recovered::{Known, Recovered, recover};

/// squeue's fields, and the titles that it gives them.
pub(super) const FORMAT: &str = "JobID:|,ArrayJobID:|,HetJobID:|,UserID:|,GroupID:|,State:";
const TITLES: [&str; 6] = ["JOBID", "ARRAY_JOB_ID", "HET_JOB_ID", "UID", "GROUP", "STATE"];
const WAITING_STATES: [&str; 4] = ["PENDING", "REQUEUED", "REQUEUE_HOLD", "SPECIAL_EXIT"];
const RUNNING_STATES: [&str; 7] =
    ["RUNNING", "SUSPENDED", "CONFIGURING", "COMPLETING", "STOPPED", "SIGNALING", "STAGE_OUT"];
/// A record that has one of these twice has text that poses as a line of Slurm's.
const GUARDED_KEYS: [&str; 17] = [
    "JobState",
    "Priority",
    "Reason",
    "Nice",
    "Dependency",
    "SubmitTime",
    "AllocNode:Sid",
    "Partition",
    "Account",
    "QOS",
    "TimeLimit",
    "NumNodes",
    "WorkDir",
    "StdIn",
    "StdOut",
    "StdErr",
    "TresPerNode",
];
/// Slurm's MaxArraySize goes no higher.
const MOST_TASKS: u32 = 4_000_001;
/// With its environment, a job must fit in a request.
const MOST_SCRIPT_BYTES: usize = 16 << 20;

/// All that one sbatch submitted and Slurm still lists.
#[derive(Default)]
struct Submitted {
    uid: u32,
    gid: u32,
    records: BTreeSet<JobId>,
    waits: bool,
    runs: bool,
    line: Option<String>,
}

/// By the id that sbatch printed.
#[derive(Default)]
pub(super) struct Queue(BTreeMap<JobId, Submitted>);

/// Why a waiting job is left out.
#[derive(Debug, thiserror::Error)]
enum Unusable {
    #[error("its {0} file cannot be read: {1}")]
    File(&'static str, std::io::Error),
    #[error("it changed while it was collected, or has text that poses as a line of scontrol's")]
    Unclear,
    #[error("it is of srun or salloc, which end with Slurm")]
    Interactive,
    #[error("it is of scrontab, and its owner has to install the crontab again")]
    Recurring,
    #[error("its {0} is unreadable")]
    Key(&'static str),
    #[error("its script has over {} MiB", MOST_SCRIPT_BYTES >> 20)]
    Large,
    #[error("{}", .0.summary())]
    Options(Failure),
}

/// The jobs that come along, but perhaps not quite as they were.
#[derive(Default)]
struct Doubts {
    without_environment: Vec<JobId>,
    with_arguments: Vec<JobId>,
    unknown_options: BTreeMap<String, Vec<JobId>>,
}

impl Queue {
    /// Nothing if the export has no list of the queue.
    pub fn read(folder: &Folder) -> Result<Option<Self>, Failure> {
        let Some(table) = folder.table(QUEUE, &TITLES, "")? else { return Ok(None) };
        let mut queue = Self::of(table).map_err(|cause| folder.unusable(QUEUE, cause))?;
        if let Some(mut table) = folder.table(SUBMIT_LINES, &["JobIDRaw", "SubmitLine"], "SubmitLine")? {
            let [id, line] = ["JobIDRaw", "SubmitLine"].map(|name| table.column(name));
            let submitted_ids: BTreeMap<JobId, JobId> =
                queue.0.iter().flat_map(|(&first, it)| it.records.iter().map(move |&id| (id, first))).collect();
            while let Some(row) = table.next_row().map_err(|cause| folder.unusable(SUBMIT_LINES, cause))? {
                let row =
                    row.map_err(|bad| folder.unusable(SUBMIT_LINES, format_args!("line {}: {bad}", table.line)))?;
                let first = row.text(id).parse().ok().and_then(|id: JobId| submitted_ids.get(&id));
                if let Some(submitted) = first.and_then(|first| queue.0.get_mut(first)) {
                    submitted.line = row.name(line);
                }
            }
        }
        Ok(Some(queue))
    }

    /// No row is passed over, since a job that the list lacks is withdrawn.
    fn of(mut table: Table) -> Result<Self, String> {
        let [id, array, het, uid, gid, state] = TITLES.map(|title| table.column(title));
        let mut queue = Self::default();
        let mut add = |row: &Row| {
            let id = needed_number(row, id)?;
            let first = [het, array].into_iter().find_map(|column| row.text(column).parse().ok().filter(|id| *id > 0));
            let submitted = queue.0.entry(first.unwrap_or(id)).or_default();
            submitted.uid = needed_number(row, uid)?;
            submitted.gid = needed_number(row, gid)?;
            submitted.records.insert(id);
            let state = row.text(state).to_uppercase();
            submitted.waits |= WAITING_STATES.contains(&state.as_str());
            submitted.runs |= RUNNING_STATES.contains(&state.as_str());
            Ok::<(), BadCell>(())
        };
        while let Some(row) = table.next_row().map_err(|cause| cause.to_string())? {
            let added = row.map_err(|bad| bad.to_string()).and_then(|row| add(&row).map_err(|bad| bad.to_string()));
            added.map_err(|cause| format!("line {}: {cause}", table.line))?;
        }
        Ok(queue)
    }

    /// Of the jobs that wait, wholly or in part.
    pub fn submitted_ids(&self) -> BTreeSet<JobId> {
        self.0.iter().filter(|(_, submitted)| submitted.waits).map(|(&id, _)| id).collect()
    }

    pub fn highest_id(&self) -> JobId {
        self.0.values().flat_map(|submitted| &submitted.records).copied().max().unwrap_or(0)
    }

    /// Gives each waiting job to `take`, and returns the warnings about them.
    pub fn each_job(
        &self,
        folder: &Folder,
        arrays: &BTreeMap<JobId, EndedTasks>,
        part: &mut Part,
        mut take: impl FnMut(WaitingJob) -> Result<(), Failure>,
    ) -> Result<Vec<String>, Failure> {
        let mut doubts = Doubts::default();
        let arguments = Arguments::read(folder)?;
        for (&id, submitted) in &self.0 {
            if submitted.runs {
                part.read += 1;
                let name = if submitted.waits { format!("tasks of {id}") } else { id.to_string() };
                part.leave_out(name, "it was running; collect again once it has ended");
            }
            if submitted.waits {
                part.read += 1;
                match submitted.job(folder, id, arrays.get(&id), &arguments, &mut doubts) {
                    Ok(job) => take(job)?,
                    Err(cause) => part.leave_out(id, cause.to_string()),
                }
            }
        }
        Ok(doubts.warnings())
    }
}

impl Submitted {
    fn job(
        &self,
        folder: &Folder,
        id: JobId,
        ended: Option<&EndedTasks>,
        arguments: &Arguments,
        doubts: &mut Doubts,
    ) -> Result<WaitingJob, Unusable> {
        let path = |kind: &str| folder.path_of(WAITING).join(format!("{id}.{kind}"));
        let text = conf::bounded::read_text(path("job")).map_err(|cause| Unusable::File("job", cause))?;
        let (shown, gone) = self.check(shown::records(&text, "JobId"))?;
        let script = conf::bounded::read(path("script")).map_err(|cause| Unusable::File("script", cause))?;
        if script.len() > MOST_SCRIPT_BYTES {
            return Err(Unusable::Large);
        }
        let saved = match conf::bounded::read(path("environment")) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => None,
            read => Some(variables(&read.map_err(|cause| Unusable::File("environment", cause))?)),
        };
        let has_environment = saved.is_some();
        let variables = saved.unwrap_or_default();
        let first = &shown[0];
        let line = self.line.as_deref().or(first.get("SubmitLine")).unwrap_or_default();
        let [command, name, comment, extra] =
            ["Command", "JobName", "Comment", "Extra"].map(|key| first.get(key).unwrap_or_default());
        let known = Known { command, name, comment, extra };
        let mut recovered = recover(&script, line, &known, &variables).map_err(Unusable::Options)?;
        let whole_arguments = arguments.of_script(&recovered.path, &recovered.arguments);
        let has_doubtful_arguments = whole_arguments.is_none();
        recovered.arguments = whole_arguments.unwrap_or(recovered.arguments);
        let submit_dir = variables.get("SLURM_SUBMIT_DIR").map(ToOwned::to_owned);
        let mut plain = batch(script, variables, &recovered);
        plain.login_environment |= !has_environment;

        let is_array = first.get("ArrayJobId").is_some();
        let host = first.get("AllocNode:Sid").and_then(|text| text.rsplit_once(':')).map_or("", |(host, _)| host);
        let mut job = WaitingJob { id, uid: self.uid, gid: self.gid, host: host.to_owned(), ..WaitingJob::default() };
        for (place, record) in shown.iter().enumerate() {
            let typed = recovered.components.get(if is_array { 0 } else { place }).map_or(&[][..], Vec::as_slice);
            let (mut request, batch) =
                request::of(record, typed, plain.clone(), &folder.zone).map_err(Unusable::Options)?;
            request.options.command = recovered.path.as_str().into();
            request.options.submit_line = line.into();
            request.options.hold |= has_doubtful_arguments;
            if let Some(folder) = &submit_dir {
                request.options.submit_dir = folder.clone().into();
            }
            if place == 0 {
                job.batch = batch;
            }
            let submitted = record.get("SubmitTime").and_then(|text| parse_time(text, &folder.zone));
            job.records.push(WaitingRecord {
                id: record.number("JobId").ok_or(Unusable::Key("JobId"))?,
                submitted: submitted.ok_or(Unusable::Key("SubmitTime"))?,
                restarts: record.number("Restarts").unwrap_or(0),
                tasks: if is_array { Some(tasks_of(record)?.to_string()) } else { None },
                failed_terms: request::failed_terms(record),
                request,
            });
        }
        if is_array {
            job.array = Some(array(&shown, &gone, ended, &recovered)?);
        }
        if has_doubtful_arguments {
            doubts.with_arguments.push(id);
        }
        doubts.note(id, has_environment, recovered);
        Ok(job)
    }

    /// The records that wait, by rising id, and the others.
    fn check(&self, mut records: Vec<Record>) -> Result<(Vec<Record>, Vec<Record>), Unusable> {
        records.sort_by_key(|record| record.number("JobId"));
        let ids: Vec<Option<JobId>> = records.iter().map(|record| record.number("JobId")).collect();
        let are_listed =
            ids.iter().all_unique() && ids.iter().all(|id| id.is_some_and(|id| self.records.contains(&id)));
        let is_plain = |record: &Record| GUARDED_KEYS.iter().all(|key| record.count(key) <= 1);
        if !are_listed || !records.iter().all(is_plain) {
            return Err(Unusable::Unclear);
        }
        let waits = |record: &Record| record.get("JobState").is_some_and(|state| WAITING_STATES.contains(&state));
        let (waiting, gone): (Vec<Record>, Vec<Record>) = records.into_iter().partition(waits);
        let first = waiting.first().ok_or(Unusable::Unclear)?;
        if first.get("BatchFlag") == Some("0") {
            return Err(Unusable::Interactive);
        }
        if first.get("CronJob").is_some() {
            return Err(Unusable::Recurring);
        }
        Ok((waiting, gone))
    }
}

/// Slurm's own file: a count of four bytes, and then each variable with a NUL behind it.
fn variables(file: &[u8]) -> Environment {
    let mut variables = Environment::default();
    for entry in file.get(4..).unwrap_or_default().split(|byte| *byte == 0) {
        variables.add(entry);
    }
    variables
}

/// Slurm's sbatch passes the limits and the umask on as variables.
fn batch(script: Vec<u8>, mut variables: Environment, recovered: &Recovered) -> Batch {
    let mut take = |name: &str| {
        let value = variables.get(name).map(|value| value.to_string_lossy().into_owned());
        variables.remove(name);
        value
    };
    let mut limits = Vec::new();
    for name in conf::RESOURCE_LIMITS {
        // A `U` marks a limit that the user asked to have passed on.
        let soft = take(&format!("SLURM_RLIMIT_{name}")).and_then(|value| value.trim_start_matches('U').parse().ok());
        limits.extend(soft.map(|soft| Limit { name: name.to_owned(), soft }));
    }
    let umask = take("SLURM_UMASK").and_then(|mask| u32::from_str_radix(&mask, 8).ok()).unwrap_or(0o022);
    let login_environment = take("SLURM_GET_USER_ENV").is_some();
    Batch {
        script: script.into(),
        arguments: recovered.arguments.iter().map(|word| word.as_str().into()).collect(),
        environment: variables.entries(),
        login_environment,
        umask,
        limits,
        ..Batch::default()
    }
}

fn read_tasks(text: &str) -> Option<TaskSet> {
    TaskSet::parse(text.split('%').next()?, MOST_TASKS).ok()
}

fn tasks_of(record: &Record) -> Result<TaskSet, Unusable> {
    record.get("ArrayTaskId").and_then(read_tasks).ok_or(Unusable::Key("ArrayTaskId"))
}

/// The array keeps its first size, since scripts divide their work by SLURM_ARRAY_TASK_COUNT.
fn array(
    waiting: &[Record],
    gone: &[Record],
    ended: Option<&EndedTasks>,
    recovered: &Recovered,
) -> Result<WaitingArray, Unusable> {
    let mut runs = Vec::new();
    for record in waiting {
        runs.extend_from_slice(tasks_of(record)?.runs());
    }
    let left = TaskSet::from_runs(runs.clone());
    let mut any_failed = gone.iter().any(|record| record.get("JobState") != Some("COMPLETED"));
    for tasks in gone.iter().filter_map(|record| tasks_of(record).ok()) {
        runs.extend_from_slice(tasks.runs());
    }
    if let Some(ended) = ended {
        any_failed |=
            ended.has_cancelled || ended.completed.iter().any(|(&task, &completed)| !completed && !left.contains(task));
        runs.extend(ended.completed.keys().map(|&task| (task, task)));
    }
    let typed = recovered.components.first().and_then(|options| options.iter().rfind(|given| given.name == "array"));
    if let Some(tasks) = typed.and_then(|given| read_tasks(&given.text())) {
        runs.extend_from_slice(tasks.runs());
    }
    let throttle = waiting.iter().find_map(|record| record.number("ArrayTaskThrottle")).filter(|most| *most > 0);
    Ok(WaitingArray { tasks: TaskSet::from_runs(runs).to_string(), throttle, any_failed })
}

impl Doubts {
    fn note(&mut self, id: JobId, has_environment: bool, recovered: Recovered) {
        if !has_environment {
            self.without_environment.push(id);
        }
        for option in recovered.unknown {
            self.unknown_options.entry(option).or_default().push(id);
        }
    }

    fn warnings(self) -> Vec<String> {
        let mut all = vec![
            (
                "the export lacks these jobs' variables, so they get their owners' login environment".to_owned(),
                self.without_environment,
            ),
            (
                "these jobs are held for their owners, since their scripts' arguments had to be split at every space"
                    .to_owned(),
                self.with_arguments,
            ),
        ];
        all.extend(
            self.unknown_options
                .into_iter()
                .map(|(option, ids)| (format!("the option {option} is dropped from these jobs"), ids)),
        );
        all.into_iter()
            .filter(|(_, ids)| !ids.is_empty())
            .map(|(text, ids)| format!("{text}: {}", ids.iter().join(", ")))
            .collect()
    }
}
