//! The accounting commands: sacct, sacctmgr, sshare, sprio, sreport, sstat and seff.

mod fields;
mod sacct;
mod sacctmgr;
mod seff;
mod sprio;
mod sreport;
mod sshare;
mod sstat;
mod table;

use ctld::history::json::TresIds;
use nix::unistd::{Uid, User};
use proto::accounting::{Entity, JobPage, JobQuery, JobSelector, Listing, Reply, Request};
use proto::{Response, StepId, Time};
pub(crate) use sacct::HistorySearch;

use crate::client::Client;
use crate::command::Command;
use crate::failure::Failure;

pub(crate) const COMMANDS: &[Command] = &[
    sacct::COMMAND,
    sacctmgr::COMMAND,
    sshare::COMMAND,
    sprio::COMMAND,
    sreport::COMMAND,
    sstat::COMMAND,
    seff::COMMAND,
];

fn ask(client: &mut Client, request: Request) -> Result<Reply, Failure> {
    match client.call(&proto::Request::Accounting(request))? {
        Response::Accounting(reply) => Ok(reply),
        _ => Err(unexpected()),
    }
}

fn unexpected() -> Failure {
    Failure::error("Unexpected message received")
}

/// Hands each page of the answer to `take`.
fn each_page(
    client: &mut Client,
    mut query: JobQuery,
    mut take: impl FnMut(JobPage) -> Result<(), Failure>,
) -> Result<(), Failure> {
    loop {
        let Reply::Jobs(page) = ask(client, Request::Jobs(Box::new(query.clone())))? else { return Err(unexpected()) };
        let next = page.next;
        take(page)?;
        let Some(next) = next else { return Ok(()) };
        query.from = next;
    }
}

/// Reads `7`, `7_3`, `7_[1-3]`, `7.0` or `7_3.batch`.
fn selectors(text: &str) -> Result<Vec<JobSelector>, Failure> {
    let bad = || Failure::error(format!("Bad job/step specified: {text}")).note("write 7, 7+1, 7_3, 7.0 or 7.batch");
    let (job, step) = match text.split_once('.') {
        None => (text, None),
        Some((job, "batch")) => (job, Some(StepId::Batch)),
        Some((job, "interactive")) => (job, Some(StepId::Interactive)),
        // Jobs have no such step here, so it is asked for as one that cannot exist.
        Some((job, "extern")) => (job, Some(StepId::Number(u32::MAX))),
        Some((job, number)) => (job, Some(StepId::Number(number.parse().map_err(|_| bad())?))),
    };
    let (job, tasks) = job.split_once('_').map_or((job, None), |(job, tasks)| (job, Some(tasks)));
    let (job, offset) = job.split_once('+').map_or((job, None), |(job, offset)| (job, Some(offset)));
    let offset = offset.map(str::parse).transpose().map_err(|_| bad())?;
    let whole = JobSelector { job: job.parse().map_err(|_| bad())?, offset, step, ..JobSelector::default() };
    let Some(tasks) = tasks else { return Ok(vec![whole]) };
    if let Ok(task) = tasks.parse() {
        return Ok(vec![JobSelector { task: Some(task), ..whole }]);
    }
    let tasks = tasks.trim_matches(['[', ']']).split('%').next().unwrap_or_default();
    let tasks = trestle_core::TaskSet::parse(tasks, 4_000_001).map_err(|_| bad())?;
    Ok(tasks.iter().map(|task| JobSelector { task: Some(task), ..whole }).collect())
}

/// The jobs of every use of an option. Commas inside brackets do not separate.
fn selector_list(args: &crate::options::Args, option: &str) -> Result<Vec<JobSelector>, Failure> {
    let mut all = Vec::new();
    for text in args.iter().filter(|given| given.name == option).map(|given| given.text()) {
        let items =
            conf::hostlist::split(&text).map_err(|cause| Failure::error("Bad job/step specified").note(cause))?;
        for item in items {
            all.extend(selectors(item)?);
        }
    }
    Ok(all)
}

fn uid_of(name: &str) -> Result<u32, Failure> {
    let named = User::from_name(name).ok().flatten().map(|user| user.uid.as_raw());
    named.or(name.parse().ok()).ok_or_else(|| Failure::error(format!("Invalid user id: {name}")))
}

fn user_name(uid: u32) -> String {
    User::from_uid(Uid::from_raw(uid)).ok().flatten().map_or_else(|| uid.to_string(), |user| user.name)
}

fn past_time(text: &str, now: Time) -> Result<Time, Failure> {
    conf::time::parse(text, now, conf::time::Toward::Past)
        .map_err(|cause| Failure::error(format!("Invalid time specification: {text}")).note(cause))
}

/// When yesterday began. It was not 24 hours long if the clocks changed.
fn yesterday(now: Time) -> Result<Time, Failure> {
    past_time("today", past_time("today", now)? - 1)
}

fn tres_ids(client: &mut Client) -> Result<TresIds, Failure> {
    match ask(client, Request::List(Listing { entity: Entity::Tres, ..Listing::default() }))? {
        Reply::Records(records) => Ok(TresIds::new(&records)),
        _ => Err(unexpected()),
    }
}

/// Whether `typed` is the word or its start, of at least `least` letters, in any case.
fn abbreviates(typed: &str, word: &str, least: usize) -> bool {
    typed.len() >= least && word.get(..typed.len()).is_some_and(|start| start.eq_ignore_ascii_case(typed))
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
