//! The routes that show the controller, nodes, partitions, reservations and licenses.

use proto::query::{self, NodeQuery, Request};

use super::handler::{Reply, listing_flags};
use crate::http::context::Context;
use crate::http::response::{Problem, unexpected};
use crate::view;

/// Only this controller is listed.
pub(super) fn ping(context: &Context) -> Result<Reply<'_>, Problem> {
    let place = context.server.portal.place()?;
    let controllers = &context.snapshot.config.client.controllers;
    let asked = std::time::Instant::now();
    context.server.portal.call(&context.caller, &proto::Request::Query(Request::Ping), &mut Vec::new())?;
    let role = json::Ping::role(place, controllers.len());
    let host = controllers.get(place).map(|controller| controller.host.clone()).unwrap_or_default();
    Ok(json::pings(&[json::Ping { host, role, is_up: true, micros: asked.elapsed().as_micros() as u64 }]).into())
}

pub(super) fn diagnostics(context: &Context) -> Result<Reply<'_>, Problem> {
    Ok(json::diagnostics(&*context.diagnostics()?).into())
}

pub(super) fn config(context: &Context) -> Result<Reply<'_>, Problem> {
    match view::answer(&context.snapshot, &context.caller, &Request::Config, context.now)? {
        query::Reply::Config(config) => Ok(json::config(&config).into()),
        _ => Err(unexpected().into()),
    }
}

pub(super) fn nodes(context: &Context) -> Result<Reply<'_>, Problem> {
    let flags = listing_flags(context)?;
    let nodes = Some(context.subject.clone()).filter(|name| !name.is_empty());
    let is_named = nodes.is_some();
    let query = NodeQuery { nodes, all: is_named || flags.contains(&"ALL"), future: flags.contains(&"FUTURE") };
    let list = view::nodes(&context.view(), &query)?;
    if is_named && list.nodes.is_empty() {
        return Err(Problem::missing(format!("there is no node {}", context.subject)));
    }
    Ok(json::nodes(&list).into())
}

pub(super) fn partitions(context: &Context) -> Result<Reply<'_>, Problem> {
    let name = &context.subject;
    let cluster = &context.snapshot.config.cluster_name;
    let all = listing_flags(context)?.contains(&"ALL") || !name.is_empty();
    let mut list = view::partitions(&context.view(), all)?;
    list.retain(|partition| name.is_empty() || partition.name == *name);
    if list.is_empty() && !name.is_empty() {
        return Err(Problem::missing(format!("there is no partition {name}")));
    }
    Ok(json::partitions(&list, cluster).into())
}

pub(super) fn reservations(context: &Context) -> Result<Reply<'_>, Problem> {
    let name = &context.subject;
    let mut list = view::reservations(&context.view());
    list.retain(|reservation| name.is_empty() || reservation.name == *name);
    if list.is_empty() && !name.is_empty() {
        return Err(Problem::missing(format!("there is no reservation {name}")));
    }
    Ok(json::reservations(&list).into())
}

pub(super) fn licenses(context: &Context) -> Result<Reply<'_>, Problem> {
    Ok(json::licenses(&view::licenses(&context.view())).into())
}
