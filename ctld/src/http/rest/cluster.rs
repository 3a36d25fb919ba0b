//! The routes about the controller, nodes, partitions, reservations and licenses.

use proto::control::{self, Entity, Verb};
use proto::query::{NodeQuery, Request};

use super::description;
use super::handler::{Reply, dated, listing_flags, object};
use crate::http::context::Context;
use crate::http::response::Problem;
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

pub(super) fn nodes(context: &Context) -> Result<Reply<'_>, Problem> {
    let flags = listing_flags(context)?;
    let nodes = Some(context.subject.clone()).filter(|name| !name.is_empty());
    let is_named = nodes.is_some();
    let query = NodeQuery { nodes, all: is_named || flags.contains(&"ALL"), future: flags.contains(&"FUTURE") };
    let list = view::nodes(&context.view(), &query)?;
    if is_named && list.nodes.is_empty() {
        return Err(Problem::missing(format!("there is no node {}", context.subject)));
    }
    Ok(dated(context, json::nodes(&list)))
}

pub(super) fn update_node(context: &Context) -> Result<Reply<'_>, Problem> {
    let mut settings = vec![("NodeName".to_owned(), context.subject.clone())];
    settings.extend(description::settings(description::NODE, &object(context)?)?);
    let request = control::Request::Admin { verb: Verb::Update, entity: Entity::Node, settings };
    let mut warnings = Vec::new();
    if let control::Reply::Lines(lines) = context.control(request, &mut warnings)? {
        warnings.extend(lines);
    }
    Ok(Reply { warnings, ..Reply::default() })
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
    Ok(dated(context, json::partitions(&list, cluster)))
}

pub(super) fn reservations(context: &Context) -> Result<Reply<'_>, Problem> {
    Ok(dated(context, json::reservations(&view::reservations(&context.view()))))
}

pub(super) fn licenses(context: &Context) -> Result<Reply<'_>, Problem> {
    Ok(dated(context, json::licenses(&view::licenses(&context.view()))))
}
