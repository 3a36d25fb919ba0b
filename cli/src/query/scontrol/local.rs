//! What runs on this host: `listpids`, `listjobs`, `liststeps`, `pidinfo` and `show slurmd`. They ask the host's slurmd.

use std::io::{self, Read};

use conf::Config;
use itertools::Itertools;
use proto::control::Target;
use proto::node_status::{self, LocalStep, NodeStatus};
use proto::query::{JobQuery, Level, parse_target};
use proto::transport::local;
use proto::{StepKey, Wire};
use serde_json::{Value, json};

use super::session::Session;
use crate::command::{Outcome, print};
use crate::failure::Failure;
use crate::query::listing::variable;
use crate::text::Clock;

/// The daemon's answer, and the configuration by which it was found.
fn ask(name: Option<&str>) -> Result<(NodeStatus, Config, conf::NodeConfig), Failure> {
    let config = Config::load_from(&conf::locate())?;
    let name = name.map(str::to_owned).or_else(|| variable("SLURMD_NODENAME"));
    // A node that joined with `slurmd -Z` is not in slurm.conf.
    let find = |dynamic| slurmd::find_node(&config, name.as_deref(), dynamic);
    let node = find(None).or_else(|_| find(Some(""))).map_err(Failure::error)?;
    let socket = config.daemons.slurmd_spool_dir.expand(&node.name, &node.hostname).join(node_status::SOCKET);
    let read = || {
        let mut stream = local::connect(&socket)?;
        stream.set_nonblocking(false)?;
        stream.set_read_timeout(Some(std::time::Duration::from_secs(config.message_timeout_secs.max(1).into())))?;
        let mut bytes = Vec::new();
        stream.read_to_end(&mut bytes)?;
        NodeStatus::decode(&bytes).map_err(io::Error::other)
    };
    let status = read().map_err(|error: io::Error| {
        Failure::plain(format!("slurm_load_slurmd_status: {error}")).note(format!(
            "no slurmd of node {} answers on this host, at {}",
            node.name,
            socket.display()
        ))
    })?;
    Ok((status, config, node))
}

/// Prints the document, or else the lines.
fn present(session: &mut Session, document: Value, header: &str, lines: impl Iterator<Item = String>) -> Outcome {
    match session.syntax {
        Some(syntax) => syntax.print(&session.controller()?.cluster(), document)?,
        None => print(std::iter::once(header.to_owned()).chain(lines).join("\n") + "\n")?,
    }
    Ok(0)
}

fn running_steps(name: Option<&String>) -> Result<Vec<StepKey>, Failure> {
    let (status, ..) = ask(name.map(String::as_str))?;
    if status.steps.is_empty() {
        return Err(Failure::plain("No slurmstepd's found on this node"));
    }
    Ok(status.steps.iter().map(|step| step.key).collect())
}

pub(super) fn list_jobs(session: &mut Session, words: &[String]) -> Outcome {
    let jobs: Vec<_> = running_steps(words.first())?.iter().map(|step| step.job.job).dedup().collect();
    let document = json!({"jobs": jobs.iter().map(|job| json!({"job_id": job})).collect::<Vec<_>>()});
    present(session, document, "JOBID", jobs.iter().map(|job| format!("{job:<8}")))
}

pub(super) fn list_steps(session: &mut Session, words: &[String]) -> Outcome {
    let steps = running_steps(words.first())?;
    let entry = |key: &StepKey| json!({"job_id": key.job.job, "step_id": key.step.to_string()});
    let document = json!({"steps": steps.iter().map(entry).collect::<Vec<_>>()});
    let lines = steps.iter().map(|key| format!("{:<8} {:<8}", key.job.job, key.step.to_string()));
    present(session, document, "JOBID    STEPID  ", lines)
}

/// `listpids [JOB[.STEP]|*] [NODE]`.
pub(super) fn list_pids(session: &mut Session, words: &[String]) -> Outcome {
    let plain_id = |text: &String| {
        let target = parse_target(text).filter(|target| target.tasks.is_none() && target.offset.is_none());
        target.ok_or_else(|| Failure::plain(format!("\"{text}\" does not look like a jobid")))
    };
    let wanted = words.first().filter(|word| *word != "*").map(plain_id).transpose()?;
    let (status, ..) = ask(words.get(1).map(String::as_str))?;
    let is_wanted = |step: &&LocalStep| {
        let is_named =
            |target: &Target| target.job == step.key.job.job && target.step.is_none_or(|id| id == step.key.step);
        wanted.as_ref().is_none_or(is_named)
    };
    let steps: Vec<&LocalStep> = status.steps.iter().filter(is_wanted).collect();
    if steps.is_empty() {
        return Err(Failure::plain(match wanted {
            None => "No job steps exist on this node.".to_owned(),
            Some(target) if target.step.is_some() => format!("StepId={target} does not exist on node {}.", status.name),
            Some(target) => format!("There are no steps for job {target} on node {}.", status.name),
        }));
    }
    let mut entries = Vec::new();
    let mut lines = Vec::new();
    for step in steps {
        let job = step.key.job.job;
        let id = step.key.step.to_string();
        for process in &step.processes {
            let (local, global) = process.task.unzip();
            entries.push(json!({
                "global_task_id": json::number(global.map(u64::from)),
                "local_task_id": json::number(local.map(u64::from)),
                "job_id": job, "pid": process.pid, "step_id": id,
            }));
            let [local, global] =
                [local, global].map(|number| number.map_or("-".to_owned(), |number| number.to_string()));
            lines.push(format!("{:<8} {job:<8} {id:<8} {local:<7} {global:<9}", process.pid));
        }
    }
    present(session, json!({"pids": entries}), "PID      JOBID    STEPID   LOCALID GLOBALID", lines.into_iter())
}

pub(super) fn pid_info(session: &mut Session, words: &[String]) -> Outcome {
    let (status, ..) = ask(None)?;
    let has_pid = |step: &&LocalStep| step.processes.iter().any(|process| words.contains(&process.pid.to_string()));
    let step =
        status.steps.iter().find(has_pid).ok_or_else(|| Failure::plain("Failed to locate job for requested pid"))?;
    let id = step.key.job.job;
    let targets = vec![Target { job: id, ..Target::default() }];
    let found =
        session.controller()?.jobs(&JobQuery { targets, all: true, level: Level::Detail, ..JobQuery::default() })?;
    let text = match found.jobs.iter().find(|job| job.id == id).and_then(|job| job.detail().end) {
        Some(end) => format!(
            "Slurm JobId={} ends at {}\nJob remaining time is {} seconds\n",
            step.key,
            Clock::from_environment().banner(end),
            (end - found.now).max(0)
        ),
        None => format!("Slurm JobId={} has no time limit\n", step.key),
    };
    print(text).map(|()| 0)
}

pub(super) fn show_daemon(_: &mut Session, name: Option<&str>) -> Outcome {
    let (status, config, node) = ask(name)?;
    let hardware = &status.hardware;
    let steps = status.steps.iter().map(|step| step.key).join(",");
    let log = config.daemons.slurmd_log_file.as_ref().map(|path| path.expand(&node.name, &node.hostname));
    let level = config.listing.iter().find(|(key, _)| *key == "SlurmdDebug").map(|(_, level)| level.clone());
    let values = [
        ("Active Steps", if steps.is_empty() { "NONE".to_owned() } else { steps }),
        ("Actual CPUs", (hardware.sockets * hardware.cores_per_socket * hardware.threads_per_core).to_string()),
        ("Actual Boards", hardware.boards.to_string()),
        ("Actual sockets", hardware.sockets.to_string()),
        ("Actual cores", hardware.cores_per_socket.to_string()),
        ("Actual threads per core", hardware.threads_per_core.to_string()),
        ("Actual real memory", format!("{} MB", hardware.memory_mb)),
        ("Actual temp disk space", format!("{} MB", hardware.tmp_disk_mb)),
        ("Boot time", Clock::from_environment().format(status.started)),
        ("Hostname", status.name.clone()),
        ("Slurmd PID", status.pid.to_string()),
        ("Slurmd Debug", level.unwrap_or_default()),
        ("Slurmd Logfile", log.map_or("(null)".to_owned(), |path| path.display().to_string())),
        ("Version", status.version.clone()),
    ];
    print(values.map(|(label, value)| format!("{label:<24} = {value}\n")).concat()).map(|()| 0)
}
