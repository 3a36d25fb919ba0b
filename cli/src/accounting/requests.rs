//! What the accounting commands ask the controller.

use std::collections::BTreeSet;

use json::history::{Filters, TresIds, past_time};
use proto::accounting::{Entity, JobPage, JobQuery, Listing, Reply, Request, ReservationQuery, ReservationReport};
use proto::{Response, Time};

use crate::client::Client;
use crate::failure::Failure;
use crate::options::Args;

pub(super) fn ask(client: &mut Client, request: Request) -> Result<Reply, Failure> {
    match client.call(&proto::Request::Accounting(request))? {
        Response::Accounting(reply) => Ok(reply),
        _ => Err(unexpected()),
    }
}

pub(super) fn unexpected() -> Failure {
    Failure::error("Unexpected message received")
}

/// Hands each page of the answer to `take`.
pub(super) fn each_page(
    client: &mut Client,
    mut query: JobQuery,
    mut take: impl FnMut(JobPage),
) -> Result<(), Failure> {
    loop {
        let Reply::Jobs(page) = ask(client, Request::Jobs(Box::new(query.clone())))? else { return Err(unexpected()) };
        let next = page.next;
        take(page);
        let Some(next) = next else { return Ok(()) };
        query.from = next;
    }
}

/// Those of the period that have one of the names, if any is given, and one of the nodes.
pub(super) fn reservations(
    client: &mut Client,
    start: Time,
    end: Time,
    names: &[String],
    nodes: Option<&str>,
) -> Result<ReservationReport, Failure> {
    let nodes = nodes.map(conf::hostlist::expand).transpose();
    let nodes = nodes.map_err(|cause| Failure::error("Invalid node name specified").note(cause))?;
    let nodes: Option<BTreeSet<String>> = nodes.map(BTreeSet::from_iter);
    let Reply::Reservations(mut report) = ask(client, Request::Reservations(ReservationQuery { start, end }))? else {
        return Err(unexpected());
    };
    report.reservations.retain(|reservation| {
        let has_any = |wanted: &BTreeSet<String>| {
            conf::hostlist::expand(&reservation.nodes).is_ok_and(|own| own.iter().any(|node| wanted.contains(node)))
        };
        (names.is_empty() || names.contains(&reservation.name)) && nodes.as_ref().is_none_or(has_any)
    });
    Ok(report)
}

pub(super) fn filters(args: &Args) -> Filters {
    Filters(args.iter().map(|given| (given.name.to_owned(), given.text())).collect())
}

/// When yesterday began. It was not 24 hours long if the clocks changed.
pub(super) fn yesterday(now: Time) -> Result<Time, Failure> {
    Ok(past_time("today", past_time("today", now)? - 1)?)
}

pub(super) fn tres_ids(client: &mut Client) -> Result<TresIds, Failure> {
    match ask(client, Request::List(Listing { entity: Entity::Tres, ..Listing::default() }))? {
        Reply::Records(records) => Ok(TresIds::new(&records)),
        _ => Err(unexpected()),
    }
}
