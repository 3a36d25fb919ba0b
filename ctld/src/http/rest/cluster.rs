//! The routes about the controller, nodes, partitions, reservations and licenses.

use proto::control::{self, Entity, Verb};
use proto::query::{self, NodeQuery, Request};
use serde_json::json;

use super::{Problem, Reply, Visit, description, listing_flags, object};
use crate::http::unexpected;

/// Only this controller is listed.
pub(super) fn ping(visit: &Visit) -> Result<Reply<'_>, Problem> {
    let (place, controllers) = (visit.site.portal.place()?, &visit.snapshot.config.client.controllers);
    let asked = std::time::Instant::now();
    visit.site.portal.call(&visit.caller, &proto::Request::Query(Request::Ping), &mut Vec::new())?;
    let role = match place {
        0 => "primary".to_owned(),
        _ if controllers.len() == 2 => "backup".to_owned(),
        _ => format!("backup{place}"),
    };
    let host = controllers.get(place).map(|controller| controller.host.clone()).unwrap_or_default();
    Ok(json::pings(&[json::Ping { host, role, is_up: true, micros: asked.elapsed().as_micros() as u64 }]).into())
}

pub(super) fn diagnostics(visit: &Visit) -> Result<Reply<'_>, Problem> {
    Ok(json::diagnostics(&*visit.diagnostics()?).into())
}

pub(super) fn nodes(visit: &Visit) -> Result<Reply<'_>, Problem> {
    let (flags, nodes) = (listing_flags(visit)?, Some(visit.subject.clone()).filter(|name| !name.is_empty()));
    let is_named = nodes.is_some();
    let query = NodeQuery { nodes, all: is_named || flags.contains(&"ALL"), future: flags.contains(&"FUTURE") };
    let query::Reply::Nodes(list) = visit.view(&Request::Nodes(query))? else { return Err(unexpected().into()) };
    if is_named && list.nodes.is_empty() {
        return Err(Problem::missing(format!("there is no node {}", visit.subject)));
    }
    Ok(dated(visit, json::nodes(&list)))
}

pub(super) fn update_node(visit: &Visit) -> Result<Reply<'_>, Problem> {
    let mut settings = vec![("NodeName".to_owned(), visit.subject.clone())];
    settings.extend(description::settings(description::NODE, &object(visit)?)?);
    let request = control::Request::Admin { verb: Verb::Update, entity: Entity::Node, settings };
    let mut warnings = Vec::new();
    if let control::Reply::Lines(lines) = visit.order(request, &mut warnings)? {
        warnings.extend(lines);
    }
    Ok(Reply { warnings, ..Reply::default() })
}

pub(super) fn partitions(visit: &Visit) -> Result<Reply<'_>, Problem> {
    let (name, cluster) = (&visit.subject, &visit.snapshot.config.cluster_name);
    let all = listing_flags(visit)?.contains(&"ALL") || !name.is_empty();
    let query::Reply::Partitions(mut list) = visit.view(&Request::Partitions { all })? else {
        return Err(unexpected().into());
    };
    list.retain(|partition| name.is_empty() || partition.name == *name);
    if list.is_empty() && !name.is_empty() {
        return Err(Problem::missing(format!("there is no partition {name}")));
    }
    Ok(dated(visit, json::partitions(&list, cluster)))
}

pub(super) fn reservations(visit: &Visit) -> Result<Reply<'_>, Problem> {
    let query::Reply::Reservations(list) = visit.view(&Request::Reservations)? else { return Err(unexpected().into()) };
    Ok(dated(visit, json::reservations(&list)))
}

pub(super) fn licenses(visit: &Visit) -> Result<Reply<'_>, Problem> {
    let query::Reply::Licenses(list) = visit.view(&Request::Licenses)? else { return Err(unexpected().into()) };
    Ok(dated(visit, json::licenses(&list)))
}

pub(super) fn dated<'a>(visit: &Visit, body: serde_json::Value) -> Reply<'a> {
    json::merged(body, json!({"last_update": json::number(Some(visit.now))})).into()
}
