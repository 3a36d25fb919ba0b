//! The commands of scontrol that act on jobs.

use std::time::Duration;

use itertools::Itertools;
use proto::JobState;
use proto::control::{JobAction, JobFilter, Target};
use proto::query::{JOB_FORMS, JobQuery, parse_target};
use proto::transport::Backoff;

use super::session::{Keyword, Session, miscounted};
use crate::command::{Outcome, print};
use crate::failure::Failure;
use crate::query::controller;
use crate::query::selection;

/// At least one job, since a request without any would cover them all.
pub(super) fn targets(list: &str) -> Result<Vec<Target>, Failure> {
    let invalid = |text: &str| Failure::plain(format!("Invalid job id specified for job {text}"));
    let targets = selection::targets(&[list], invalid)?;
    if targets.is_empty() { Err(invalid("''").note(JOB_FORMS)) } else { Ok(targets) }
}

/// Here a job stands for all its steps.
pub(super) fn steps(session: &mut Session, list: &str) -> Result<Vec<Target>, Failure> {
    let (mut steps, jobs): (Vec<Target>, Vec<Target>) = targets(list)?.into_iter().partition(|it| it.step.is_some());
    if !jobs.is_empty() {
        let running = session.controller()?.steps(&JobQuery { targets: jobs, all: true, ..JobQuery::default() })?;
        let launched = running.iter().filter(|step| matches!(step.step, proto::StepId::Number(_)));
        steps.extend(launched.filter_map(|step| parse_target(&step.label())));
    }
    if steps.is_empty() {
        return Err(Failure::plain("slurm_update error: Invalid job id specified").note(format!("{list} has no steps")));
    }
    Ok(steps)
}

fn one_target(text: &str) -> Result<Target, Failure> {
    let [target] = targets(text)?.try_into().map_err(|_| Failure::error(format!("{text} is more than one job")))?;
    Ok(target)
}

/// The unfinished jobs that pass a filter with a name in it.
pub(super) fn named_jobs(session: &mut Session, filter: &JobFilter) -> Result<Vec<Target>, Failure> {
    let states = JobState::ALL.into_iter().filter(|state| state.is_active()).collect();
    let query = JobQuery { filter: JobFilter { states, ..filter.clone() }, all: true, ..JobQuery::default() };
    let found = session.controller()?.jobs(&query)?;
    let targets: Vec<_> = found.jobs.iter().filter_map(|job| parse_target(&job.label())).collect();
    if targets.is_empty() {
        return Err(Failure::error(format!("Job name \"{}\" not found", filter.names.join(","))));
    }
    Ok(targets)
}

/// Each word is a list of jobs, or `JobId=LIST`, or `JobName=NAME`.
pub(super) fn act(session: &mut Session, words: &[String], action: JobAction) -> Outcome {
    act_on_some(session, words, JobFilter::default(), action)
}

/// `requeue [Incomplete] JOBS`, and `requeuehold [Incomplete] [State=SpecialExit] JOBS`.
pub(super) fn requeue(session: &mut Session, mut words: &[String], hold: bool) -> Outcome {
    let mut action = JobAction::Requeue { hold };
    let mut filter = JobFilter::default();
    while let Some((word, rest)) = words.split_first() {
        let word = word.to_lowercase();
        if word == "incomplete" {
            filter.states = vec![JobState::Configuring, JobState::Running, JobState::Stopped, JobState::Suspended];
        } else if hold && ["state=specialexit", "state=special_exit", "state=se"].contains(&word.as_str()) {
            action = JobAction::SpecialExit;
        } else {
            return act_on_some(session, words, filter, action);
        }
        words = rest;
    }
    Err(miscounted("few", if hold { "requeuehold" } else { "requeue" }))
}

fn act_on_some(session: &mut Session, words: &[String], filter: JobFilter, action: JobAction) -> Outcome {
    let mut chosen = Vec::new();
    for word in words {
        chosen.extend(match word.split_once('=') {
            Some((key, list)) if Keyword("JobId", 3).matches(key) => targets(list)?,
            Some((key, name)) if Keyword("JobName", 4).matches(key) || Keyword("Name", 4).matches(key) => {
                named_jobs(session, &JobFilter { names: vec![name.to_owned()], ..JobFilter::default() })?
            }
            _ => targets(word)?,
        });
    }
    if action == JobAction::Top {
        // Each goes ahead of those before it, and the first named is to lead.
        chosen.reverse();
    }
    apply(session, chosen, filter, action)
}

pub(super) fn apply(session: &mut Session, targets: Vec<Target>, filter: JobFilter, action: JobAction) -> Outcome {
    let mut status = 0;
    for outcome in session.controller()?.act(targets, filter, action)? {
        let line = format!("{} for job {}", outcome.refusal, outcome.job);
        status = Failure::plain(line).note(outcome.refusal.notes.join("\n")).report();
    }
    Ok(status)
}

pub(super) fn notify(session: &mut Session, words: &[String]) -> Outcome {
    let (job, text) = words.split_first().ok_or_else(|| miscounted("few", "notify"))?;
    let refused = session.controller()?.act(targets(job)?, JobFilter::default(), JobAction::Notify(text.join(" ")))?;
    refused.first().map_or(Ok(0), |outcome| Err(controller::failure("job notify failure", &outcome.refusal)))
}

pub(super) fn wait_job(session: &mut Session, words: &[String]) -> Outcome {
    let query = JobQuery { targets: vec![one_target(&words.concat())?], all: true, ..JobQuery::default() };
    let mut backoff = Backoff::up_to(Duration::from_secs(2));
    loop {
        let found = session.controller()?.jobs(&query)?;
        let has = |states: &[JobState]| found.jobs.iter().any(|job| states.contains(&job.state));
        if has(&[JobState::Running, JobState::Stopped, JobState::Suspended]) {
            return Ok(0);
        }
        if !has(&[JobState::Pending, JobState::Configuring]) {
            return Err(Failure::error(format!("Job {} no longer running", words.concat())));
        }
        std::thread::sleep(backoff.pause());
    }
}

pub(super) fn write(session: &mut Session, words: &[String]) -> Outcome {
    let (job, file) = match words {
        [what, job, file @ ..] if Keyword("batch_script", 5).matches(what) => (job, file.first()),
        [what] if Keyword("batch_script", 5).matches(what) => return Err(miscounted("few", "write batch_script")),
        _ => {
            return Err(Failure::plain(format!("invalid write argument:{}", words.join(" ")))
                .note("only batch_script can be written; scontrol show config lists the settings"));
        }
    };
    let stored = session.controller()?.script(one_target(job)?);
    let (id, script) = stored.map_err(|refusal| controller::failure("job script retrieval failed", &refusal))?;
    let file = file.cloned().unwrap_or_else(|| format!("slurm-{id}.sh"));
    if file == "-" {
        return print(harmless_on_a_terminal(script.0)).map(|()| 0);
    }
    std::fs::write(&file, &*script).map_err(|error| Failure::error(format!("cannot write {file}: {error}")))?;
    session.confirm(&format!("batch script for job {id} written to {file}")).map(|()| 0)
}

/// A pipe gets the script byte for byte; the terminal of an admin who reads a user's script gets only its text.
fn harmless_on_a_terminal(script: Vec<u8>) -> Vec<u8> {
    if !std::io::IsTerminal::is_terminal(&std::io::stdout()) {
        return script;
    }
    let clean_line = |line: &str| line.split('\t').map(crate::text::clean).join("\t");
    String::from_utf8_lossy(&script).split('\n').map(clean_line).join("\n").into_bytes()
}
