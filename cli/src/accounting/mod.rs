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

use json::history::{Filters, TresIds, past_time, selectors, uid_of, user_name};
use proto::accounting::{Entity, JobPage, JobQuery, JobSelector, Listing, Reply, Request};
use proto::{Response, Time};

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

/// The jobs of every use of an option.
fn selector_list(args: &crate::options::Args, option: &str) -> Result<Vec<JobSelector>, Failure> {
    Ok(filters(args).jobs(option)?)
}

fn filters(args: &crate::options::Args) -> Filters {
    Filters(args.iter().map(|given| (given.name.to_owned(), given.text())).collect())
}

/// When yesterday began. It was not 24 hours long if the clocks changed.
fn yesterday(now: Time) -> Result<Time, Failure> {
    Ok(past_time("today", past_time("today", now)? - 1)?)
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
