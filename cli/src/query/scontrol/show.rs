//! `scontrol show`, `completing` and `ping`.

use std::net::ToSocketAddrs;
use std::time::Instant;

use conf::hostlist;
use conf::units::format_seconds;
use itertools::Itertools;
use proto::JobState;
use proto::control::JobFilter;
use proto::query::{JOB_FORMS, JobInfo, JobQuery, Level, NodeInfo, NodeQuery};
use serde_json::Value;

use super::record::Records;
use super::session::{Keyword, Session, miscounted};
use super::{cluster, job, local};
use crate::command::{Outcome, print};
use crate::failure::Failure;
use crate::query::listing::variable;
use crate::query::selection;
use crate::text::{Clock, Output, clean};

type Show = fn(&mut Session, Option<&str>) -> Outcome;

const ENTITIES: &[(Keyword, Show)] = &[
    (Keyword("jobs", 1), jobs),
    (Keyword("jobid", 4), jobs),
    (Keyword("steps", 1), steps),
    (Keyword("stepid", 5), steps),
    (Keyword("nodes", 1), nodes),
    (Keyword("nodename", 5), nodes),
    (Keyword("partitions", 1), partitions),
    (Keyword("partitionname", 10), partitions),
    (Keyword("reservations", 1), reservations),
    (Keyword("reservationname", 12), reservations),
    (Keyword("licenses", 1), licenses),
    (Keyword("topology", 1), |session, name| topology(session, name.as_slice())),
    (Keyword("config", 1), config),
    (Keyword("configuration", 7), config),
    (Keyword("daemons", 1), daemons),
    (Keyword("aliases", 2), aliases),
    (Keyword("slurmd", 2), local::show_daemon),
    // Scripts ask whether there are any, and Slurm without them prints nothing.
    (Keyword("federation", 1), |_, _| Ok(0)),
    (Keyword("burstbuffer", 1), |_, _| Ok(0)),
    (Keyword("bbstat", 2), |_, _| Ok(0)),
    (Keyword("dwstat", 2), |_, _| Ok(0)),
    (Keyword("hostnames", 5), |_, list| hostnames(list)),
    (Keyword("hostlist", 5), |_, list| compressed(list, false)),
    (Keyword("hostlistsorted", 9), |_, list| compressed(list, true)),
];

pub(super) fn show(session: &mut Session, words: &[String]) -> Outcome {
    if let [entity, rest @ ..] = words
        && (Keyword("assoc_mgr", 2).matches(entity) || Keyword("cache", 2).matches(entity))
    {
        return super::assoc_mgr::show(session, rest);
    }
    if let [entity, choices @ ..] = words
        && Keyword("topology", 1).matches(entity)
        && choices.iter().any(|word| word.contains('='))
    {
        return topology(session, &choices.iter().map(String::as_str).collect::<Vec<_>>());
    }
    let (entity, name) = match words {
        [word] => word.split_once('=').map_or((word.as_str(), None), |(entity, name)| (entity, Some(name))),
        [entity, name] => (entity.as_str(), Some(name.as_str())),
        _ => return Err(miscounted("many", "show")),
    };
    let (_, show) = ENTITIES.iter().find(|(keyword, _)| keyword.matches(entity)).ok_or_else(|| {
        Failure::plain(format!("invalid entity:{entity} for keyword:show")).note("--help lists what can be shown")
    })?;
    show(session, name)
}

/// Prints the document, or a record for each item. `none` is the line for having no item.
fn present<T>(
    session: &mut Session,
    document: impl FnOnce() -> Value,
    items: &[T],
    none: &str,
    write: impl Fn(&mut Records, &T),
) -> Outcome {
    if let Some(syntax) = session.syntax {
        return syntax.print(&session.controller()?.cluster(), document()).map(|()| 0);
    }
    if items.is_empty() && !none.is_empty() {
        session.confirm(none)?;
    }
    let mut records = Records::new(session.oneliner, Clock::from_environment());
    for item in items {
        write(&mut records, item);
    }
    records.out.finish()?;
    Ok(0)
}

fn job_query(session: &Session, list: Option<&str>) -> Result<JobQuery, Failure> {
    let invalid = |_: &str| Failure::plain("scontrol_print_job error: Invalid job id specified");
    let targets = selection::targets(list.as_slice(), invalid)?;
    if list.is_some() && targets.is_empty() {
        return Err(invalid("").note(JOB_FORMS));
    }
    let level = if session.details || session.syntax.is_some() { Level::Shares } else { Level::Detail };
    Ok(JobQuery { targets, all: session.all || list.is_some(), level, ..JobQuery::default() })
}

/// Slurm says this on standard output.
fn not_found(noun: &str, name: &str) -> Failure {
    print(format!("{noun} {} not found\n", clean(name))).err().unwrap_or(Failure::silent(1))
}

/// Keeps the items of this name, if one was given, and fails if there are none. A document may be empty, as in Slurm.
fn keep_named<T>(
    session: &Session,
    items: &mut Vec<T>,
    noun: &str,
    name: Option<&str>,
    own: fn(&T) -> &str,
) -> Result<(), Failure> {
    let Some(name) = name else { return Ok(()) };
    items.retain(|item| own(item) == name);
    if items.is_empty() && session.syntax.is_none() { Err(not_found(noun, name)) } else { Ok(()) }
}

fn jobs(session: &mut Session, list: Option<&str>) -> Outcome {
    let query = job_query(session, list)?;
    if session.syntax.is_some() {
        let found = session.controller()?.known_jobs(&query)?;
        return present(session, || json::jobs(&found), &found.jobs, "", |_, _| {});
    }
    let found = session.controller()?.jobs(&query)?;
    if found.jobs.is_empty() && list.is_some() {
        return Err(
            Failure::plain(format!("Job {} not found", list.unwrap_or_default())).note("the array has no such task")
        );
    }
    let details = session.details;
    let write = |records: &mut Records, info: &JobInfo| job::job(records, info, details);
    present(session, || json::jobs(&found), &found.jobs, "No jobs in the system", write)
}

fn steps(session: &mut Session, list: Option<&str>) -> Outcome {
    let query = job_query(session, list)?;
    let found = session.controller()?.steps(&query)?;
    if let Some(list) = list
        && found.is_empty()
        && session.syntax.is_none()
    {
        return Err(not_found("Job step", list));
    }
    present(session, || json::steps(&found), &found, "No job steps in the system", job::step)
}

fn expand(list: &str) -> Result<Vec<String>, Failure> {
    hostlist::expand(list).map_err(|cause| Failure::plain(format!("Invalid hostlist: {list}")).note(cause))
}

fn nodes(session: &mut Session, list: Option<&str>) -> Outcome {
    let list = list.filter(|list| !list.eq_ignore_ascii_case("all"));
    let names = expand(list.unwrap_or_default())?;
    let query = NodeQuery {
        nodes: list.map(str::to_owned),
        all: session.all || list.is_some(),
        future: session.future || list.is_some(),
    };
    let found = session.controller()?.nodes(&query)?;
    let details = session.details;
    let known: std::collections::HashSet<&String> = found.nodes.iter().map(|node| &node.name).collect();
    let missing = names.iter().find(|name| !known.contains(name) && session.syntax.is_none());
    if missing.is_none() || !found.nodes.is_empty() {
        let write = |records: &mut Records, node: &NodeInfo| cluster::node(records, node, details);
        present(session, || json::nodes(&found), &found.nodes, "No nodes in the system", write)?;
    }
    missing.map_or(Ok(0), |name| Err(not_found("Node", name)))
}

fn partitions(session: &mut Session, name: Option<&str>) -> Outcome {
    let all = session.all || name.is_some();
    let mut found = session.controller()?.partitions(all)?;
    let cluster = session.controller()?.cluster();
    keep_named(session, &mut found, "Partition", name, |partition| &partition.name)?;
    present(session, || json::partitions(&found, &cluster), &found, "No partitions in the system", cluster::partition)
}

fn reservations(session: &mut Session, name: Option<&str>) -> Outcome {
    let mut found = session.controller()?.reservations()?;
    keep_named(session, &mut found, "Reservation", name, |reservation| &reservation.name)?;
    present(session, || json::reservations(&found), &found, "No reservations in the system", cluster::reservation)
}

fn licenses(session: &mut Session, name: Option<&str>) -> Outcome {
    let mut found = session.controller()?.licenses()?;
    keep_named(session, &mut found, "License", name, |license| &license.name)?;
    present(session, || json::licenses(&found), &found, "No licenses configured in Slurm.", cluster::license)
}

/// Each word narrows what is shown. A bare name is that of a topology, a switch, a block or a node beneath those.
fn topology(session: &mut Session, words: &[&str]) -> Outcome {
    let mut found = session.controller()?.topology()?;
    for word in words {
        if let Some(position) = found.named.iter().position(|(own, _)| own == word) {
            found = found.named.swap_remove(position).1;
            continue;
        }
        let (key, name) = word.split_once('=').unwrap_or(("", word));
        let (is_unit, is_node) = match key.to_lowercase().as_str() {
            "" => (true, true),
            "unit" | "switch" | "block" => (true, false),
            "node" => (false, true),
            _ => return Err(Failure::error(format!("Invalid option: {word}")).note("give unit=NAME or node=NAMES")),
        };
        let wanted = expand(name)?;
        let has_wanted = |nodes: Vec<String>| wanted.iter().all(|node| nodes.contains(node));
        let is_chosen = |own: &str, nodes: &str| {
            (is_unit && own == name) || (is_node && hostlist::expand(nodes).is_ok_and(has_wanted))
        };
        found.switches.retain(|switch| is_chosen(&switch.name, &switch.nodelist));
        found.blocks.retain(|(block, nodes)| is_chosen(block, nodes));
        if found.switches.is_empty() && found.blocks.is_empty() {
            return Err(Failure::error(format!("Topology information contains no switch, block or node named {name}")));
        }
    }
    present(session, || json::topology(&found), std::slice::from_ref(&found), "", cluster::topology)
}

fn config(session: &mut Session, key: Option<&str>) -> Outcome {
    let mut config = session.controller()?.config()?;
    config.settings.retain(|(own, _)| key.is_none_or(|key| key.eq_ignore_ascii_case(own)));
    if let Some(key) = key
        && config.settings.is_empty()
    {
        return Err(not_found("Setting", key));
    }
    let is_whole_listing = key.is_none() && session.syntax.is_none();
    if is_whole_listing {
        print(format!("Configuration data as of {}\n", Clock::from_environment().format(config.taken)))?;
    }
    let write = |records: &mut Records, (key, value): &(String, String)| {
        records.out.line(&format!("{key:<23} = {}", clean(value)));
    };
    present(session, || json::config(&config), &config.settings, "", write)?;
    if is_whole_listing {
        print("\n")?;
        ping(session, &[])?;
    }
    Ok(0)
}

/// The names of the nodes that run on a host.
fn nodes_on(session: &mut Session, host: &str) -> Result<Vec<String>, Failure> {
    let list = session.controller()?.nodes(&NodeQuery { nodes: None, all: true, future: true })?;
    Ok(list.nodes.into_iter().filter(|node| is_same_host(&node.hostname, host)).map(|node| node.name).collect())
}

fn is_same_host(configured: &str, host: &str) -> bool {
    configured.split('.').next() == host.split('.').next()
        || (configured == "localhost" && host == service::short_hostname())
}

fn aliases(session: &mut Session, host: Option<&str>) -> Outcome {
    let names = nodes_on(session, &host.map_or_else(service::short_hostname, str::to_owned))?;
    print(format!("{}\n", names.join(" "))).map(|()| 0)
}

/// `getaddrs NODES`.
pub(super) fn addresses(session: &mut Session, words: &[String]) -> Outcome {
    let list = words.concat();
    let found = session.controller()?.nodes(&NodeQuery { nodes: Some(list.clone()), all: true, future: true })?;
    for name in expand(&list)? {
        let node = found.nodes.iter().find(|node| node.name == name).ok_or_else(|| not_found("Node", &name))?;
        let resolved = (node.address.as_str(), node.port).to_socket_addrs().ok().and_then(|mut all| all.next());
        let address = resolved.ok_or_else(|| Failure::error(format!("{} of {name} does not resolve", node.address)))?;
        print(format!("{name}: {address}\n"))?;
    }
    Ok(0)
}

fn daemons(session: &mut Session, _: Option<&str>) -> Outcome {
    let host = service::short_hostname();
    let controls =
        session.controller()?.0.config().controllers.iter().any(|controller| is_same_host(&controller.host, &host));
    let daemons = [controls.then_some("slurmctld"), (!nodes_on(session, &host)?.is_empty()).then_some("slurmd")];
    print(daemons.into_iter().flatten().join(" ") + "\n").map(|()| 0)
}

fn hostnames(list: Option<&str>) -> Outcome {
    let list =
        list.map(str::to_owned).or_else(|| variable("SLURM_JOB_NODELIST")).or_else(|| variable("SLURM_NODELIST"));
    let list =
        list.ok_or_else(|| Failure::error("host list is empty").note("give a list, or run this inside a job"))?;
    let mut out = Output::default();
    for name in expand(&list)? {
        out.line(&clean(&name));
    }
    out.finish()?;
    Ok(0)
}

/// An absolute path names a file of hosts, and `-` standard input.
fn compressed(list: Option<&str>, sorted: bool) -> Outcome {
    let list = match list.ok_or_else(|| miscounted("few", "show hostlist"))? {
        "-" => String::from_utf8_lossy(&conf::bounded::read_from(std::io::stdin())?).into_owned(),
        path if path.starts_with('/') => {
            conf::bounded::read_text(path).map_err(|error| Failure::error(format!("cannot read {path}: {error}")))?
        }
        list => list.to_owned(),
    };
    let names = expand(&list.trim_start_matches('\u{feff}').split_whitespace().join(","))?;
    let text = if sorted { hostlist::compress_sorted(names) } else { hostlist::compress(names) };
    print(format!("{}\n", clean(&text))).map(|()| 0)
}

pub(super) fn completing(session: &mut Session, _: &[String]) -> Outcome {
    let filter = JobFilter { states: vec![JobState::Completing], ..JobFilter::default() };
    let query = JobQuery { filter, ..job_query(session, None)? };
    let found = session.controller()?.jobs(&query)?;
    let write = |records: &mut Records, job: &JobInfo| {
        let end = job.detail().end;
        records.word("JobId", job.id).time("EndTime", end, "Unknown");
        records.word("CompletingTime", format_seconds(end.map_or(0, |end| found.now.abs_diff(end))));
        records.word("Nodes(COMPLETING)", &job.nodelist).end_line();
    };
    present(session, || json::jobs(&found), &found.jobs, "", write)
}

/// Asks once, so that it answers at once when the controller is down.
pub(super) fn ping(session: &mut Session, _: &[String]) -> Outcome {
    let client = &mut session.controller()?.0;
    let started = Instant::now();
    let active = client.ping();
    let micros = started.elapsed().as_micros() as u64;
    let hosts: Vec<String> = client.config().controllers.iter().map(|controller| controller.host.clone()).collect();
    let ping = |(place, host): (usize, &String)| json::Ping {
        host: host.clone(),
        role: json::Ping::role(place, hosts.len()),
        is_up: active.as_ref() == Ok(&place) || (hosts.len() > 1 && client.is_standing_by(place)),
        micros,
    };
    let pings: Vec<json::Ping> = hosts.iter().enumerate().map(ping).collect();
    let write = |records: &mut Records, ping: &json::Ping| {
        let state = if ping.is_up { "UP" } else { "DOWN" };
        records.out.line(&format!("Slurmctld({}) at {} is {state}", ping.role, ping.host));
    };
    present(session, || json::pings(&pings), &pings, "", write)?;
    active.map(|_| 0).map_err(|refusal| Failure::silent(1).note(refusal.notes.join("\n")))
}
