//! `JobCompType`: a line in a file, or a run of a script, for each attempt that has ended.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use conf::units::format_minutes;
use conf::{Completion, Config};
use proto::{Bytes, Exit, Time};
use trestle_core::accounts::TresName;
use trestle_core::{Job, Snapshot};

use super::environment::{Environment, job_variables, variable};
use super::program;
use crate::store::{Completed, Owed};

const SCRIPT_TIME_LIMIT: Duration = Duration::from_secs(120);
/// Slurm's number for a job that is no single task of an array.
const NO_TASK: u32 = 0xffff_fffe;

/// What is owed for a job's end, if anything. It has no number yet.
pub(super) fn owed(snapshot: &Snapshot, job: &Job) -> Option<Owed> {
    let (line, environment) = match snapshot.config.hooks.completion.as_ref()? {
        Completion::File(_) => (Some(line(snapshot, job)), Vec::new()),
        Completion::Script(_) => (None, variables(&snapshot.config, job)),
    };
    Some(Owed { job: job.id, environment, completed: Some(Completed { line }), ..Owed::default() })
}

pub(super) async fn deliver(config: &Config, owed: &Owed, completed: &Completed) {
    let job = owed.job;
    match (&config.hooks.completion, &completed.line) {
        (Some(Completion::File(path)), Some(line)) => {
            let (file, text) = (path.clone(), format!("{line}\n"));
            let written = tokio::task::spawn_blocking(move || append(&file, &text)).await;
            // The log then keeps the record.
            if let Err(cause) = written.unwrap_or_else(|error| Err(error.into())) {
                tracing::error!("cannot add to {}: {cause}; the record was: {line}", path.display());
            }
        }
        (Some(Completion::Script(path)), None) => {
            let mut command = program::command(config, path, &owed.environment);
            command.kill_on_drop(true);
            if let Err(failure) = program::run(command, Some(SCRIPT_TIME_LIMIT)).await {
                tracing::error!("JobCompLoc failed for job {job}: {failure}");
            }
        }
        _ => tracing::warn!("the completion record of job {job} is dropped: JobCompType has changed since it ended"),
    }
}

/// The file is opened each time, so that it can be rotated.
fn append(path: &Path, text: &str) -> io::Result<()> {
    let mut file = OpenOptions::new().append(true).create(true).mode(0o640).open(path)?;
    file.write_all(text.as_bytes())?;
    // What is owed is deleted next.
    if file.metadata()?.is_file() { file.sync_data() } else { Ok(()) }
}

fn exit_text(exit: Exit) -> String {
    format!("{}:{}", exit.code, exit.signal)
}

/// A job that never ran starts at its end.
fn span(job: &Job) -> (Time, Time) {
    let end = job.ended().unwrap_or(job.submitted);
    (job.run().map_or(end, |run| run.start), end)
}

fn line(snapshot: &Snapshot, job: &Job) -> String {
    let config = &snapshot.config;
    let (owner, details) = (&job.spec.owner, job.details());
    let placement = job.run().map(|run| &run.placement);
    let time = |seconds: Option<Time>| match seconds.and_then(|seconds| jiff::Timestamp::from_second(seconds).ok()) {
        Some(time) => time.to_zoned(config.time_zone.clone()).strftime("%Y-%m-%dT%H:%M:%S").to_string(),
        None => "unknown".to_owned(),
    };
    let text = |value: &Option<String>| value.clone().unwrap_or_default();
    let (start, end) = span(job);
    let tres = placement.map_or(&*job.requested, |placement| &placement.tres);
    let mut words = vec![
        ("JobId", job.id.to_string()),
        ("UserId", format!("{}({})", owner.user, owner.uid)),
        ("GroupId", format!("{}({})", owner.group, owner.gid)),
        ("Name", details.name.clone()),
        ("JobState", job.state().name().to_owned()),
        ("Partition", job.partition()),
        ("TimeLimit", job.time_limit.map_or_else(|| "UNLIMITED".to_owned(), |minutes| minutes.to_string())),
        ("StartTime", time(Some(start))),
        ("EndTime", time(Some(end))),
        ("NodeList", placement.map_or("(null)", |placement| &placement.nodelist).to_owned()),
        ("NodeCnt", placement.map_or(0, |placement| placement.nodes.len()).to_string()),
        ("ProcCnt", placement.map_or(0, |placement| placement.tres.get(&TresName::Cpu)).to_string()),
        ("WorkDir", details.work_dir.lossy().into_owned()),
        ("ReservationName", job.reservation().unwrap_or_default().to_owned()),
        ("Tres", snapshot.policy.ledger.shown(tres).to_string()),
        ("Account", text(&details.account)),
        ("QOS", text(&details.qos)),
        ("WcKey", text(&details.wckey)),
        ("Cluster", config.client.cluster_name.clone()),
        ("SubmitTime", time(Some(job.submitted))),
        ("EligibleTime", time(job.eligible)),
    ];
    if let Some(part) = &job.array {
        words.push(("ArrayJobId", part.id.to_string()));
        words.push(("ArrayTaskId", job.task_index().unwrap_or(NO_TASK).to_string()));
    }
    if let Some(het) = job.spec.het {
        words.push(("HetJobId", het.job.to_string()));
        words.push(("HetJobOffset", het.offset.to_string()));
    }
    words.push(("DerivedExitCode", exit_text(job.run().map(|run| run.derived_exit).unwrap_or_default())));
    words.push(("ExitCode", exit_text(job.exit())));
    // A line end in a job's name would let its user write a record of their own.
    words
        .iter()
        .map(|(key, value)| format!("{key}={} ", value.replace(char::is_control, " ")))
        .collect::<Vec<_>>()
        .concat()
}

fn variables(config: &Config, job: &Job) -> Environment {
    let (owner, details) = (&job.spec.owner, job.details());
    let placement = job.run().map(|run| &run.placement);
    let text = |name, value: &Option<String>| variable(name, value.as_deref().unwrap_or_default());
    let (start, end) = span(job);
    let scheduler =
        placement.map_or("None", |placement| if placement.backfilled { "SchedBackfill" } else { "SchedMain" });
    let mut variables = vec![
        variable("JOBID", job.id),
        variable("SLUID", job.sluid()),
        variable("JOBNAME", &details.name),
        variable("JOBSTATE", job.state().name()),
        variable("UID", owner.uid),
        variable("GID", owner.gid),
        variable("USERNAME", &owner.user),
        variable("GROUPNAME", &owner.group),
        variable("CLUSTER", &config.client.cluster_name),
        variable("PARTITION", job.partition()),
        text("ACCOUNT", &details.account),
        text("QOS", &details.qos),
        variable("RESERVATION", job.reservation().unwrap_or_default()),
        text("CONSTRAINTS", job.spec.ask.constraint()),
        text("DEPENDENCY", &details.dependency),
        variable("ARRAYJOBID", job.array.as_ref().map_or(0, |part| part.id)),
        variable("ARRAYTASKID", job.task_index().unwrap_or(NO_TASK)),
        variable("BATCH", if job.is_batch() { "yes" } else { "no" }),
        variable("DB_FLAGS", scheduler),
        variable("SUBMIT", job.submitted),
        variable("ELIGIBLE", job.eligible.unwrap_or(0)),
        variable("START", start),
        variable("END", end),
        variable("LIMIT", format_minutes(job.time_limit)),
        variable("NODES", placement.map_or("", |placement| &placement.nodelist)),
        variable("NODECNT", placement.map_or(0, |placement| placement.nodes.len())),
        variable("PROCS", placement.map_or(0, |placement| placement.tres.get(&TresName::Cpu))),
        variable("EXITCODE", exit_text(job.exit())),
        variable("DERIVED_EC", exit_text(job.run().map(|run| run.derived_exit).unwrap_or_default())),
    ];
    if let Some(het) = job.spec.het {
        variables.extend(["HETJOBID", "PACKJOBID"].map(|name| variable(name, het.job)));
        variables.extend(["HETJOBOFFSET", "PACKJOBOFFSET"].map(|name| variable(name, het.offset)));
    }
    let paths = |(name, value): (String, Bytes)| {
        let name = name.strip_prefix("SLURM_JOB_")?;
        ["WORK_DIR", "STDIN", "STDOUT", "STDERR"].contains(&name).then(|| (name.to_owned(), value))
    };
    variables.extend(job_variables(job).into_iter().filter_map(paths));
    variables
}
