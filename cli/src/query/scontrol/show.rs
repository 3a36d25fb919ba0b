//! `scontrol show`, `completing` and `ping`.

use std::time::Instant;

use conf::hostlist;
use proto::JobState;
use proto::control::{JobFilter, Target};
use proto::query::{JobQuery, Level, NodeQuery};
use serde_json::Value;

use super::record::Records;
use super::{Keyword, Session, cluster, job, miscounted};
use crate::command::{Outcome, print};
use crate::failure::Failure;
use crate::query::controller::{self, LOAD_JOBS};
use crate::query::listing::variable;
use crate::query::selection;
use crate::text::{Clock, Output, Padded, clean};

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
    (Keyword("topology", 1), topology),
    (Keyword("config", 1), config),
    (Keyword("configuration", 7), config),
    (Keyword("daemons", 1), daemons),
    (Keyword("aliases", 2), aliases),
    (Keyword("hostnames", 5), |_, list| hostnames(list)),
    (Keyword("hostlist", 5), |_, list| compressed(list, false)),
    (Keyword("hostlistsorted", 9), |_, list| compressed(list, true)),
];

pub(super) fn show(session: &mut Session, words: &[String]) -> Outcome {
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

impl Session {
    /// Prints the document or the records, as asked; `none` is the line for having no record.
    fn present(&mut self, document: impl FnOnce() -> Value, none: &str, write: impl FnOnce(&mut Records)) -> Outcome {
        if let Some(syntax) = self.syntax {
            return syntax.print(&self.controller()?.cluster(), document()).map(|()| 0);
        }
        let mut records = Records::new(self.oneliner, Clock::from_environment());
        write(&mut records);
        if records.is_empty() && !none.is_empty() {
            self.confirm(none)?;
        }
        records.out.finish()?;
        Ok(0)
    }

    fn job_query(&self, list: Option<&str>) -> Result<JobQuery, Failure> {
        let invalid =
            || Failure::plain("scontrol_print_job error: Invalid job id specified").note(selection::JOB_FORMS);
        let targets: Option<Vec<Target>> =
            selection::split_jobs(list.unwrap_or_default()).map(selection::target).collect();
        let targets = targets.filter(|targets| targets.is_empty() == list.is_none()).ok_or_else(invalid)?;
        let level = if self.details || self.syntax.is_some() { Level::Shares } else { Level::Detail };
        Ok(JobQuery { targets, all: self.all || list.is_some(), level, ..JobQuery::default() })
    }
}

/// Slurm says this on standard output.
fn not_found(what: &str) -> Outcome {
    print(format!("{} not found\n", clean(what))).map(|()| 1)
}

fn jobs(session: &mut Session, list: Option<&str>) -> Outcome {
    let query = session.job_query(list)?;
    let found = session.controller()?.jobs(&query).map_err(|refusal| controller::failure(LOAD_JOBS, &refusal))?;
    if found.jobs.is_empty() && list.is_some() {
        return Err(controller::failure(LOAD_JOBS, &proto::Refusal::unknown_job().note("the array has no such task")));
    }
    let details = session.details;
    session.present(
        || json::jobs(&found),
        "No jobs in the system",
        |records| {
            found.jobs.iter().for_each(|info| job::job(records, info, details));
        },
    )
}

fn steps(session: &mut Session, list: Option<&str>) -> Outcome {
    let query = session.job_query(list)?;
    let found = session.controller()?.steps(&query)?;
    if let (Some(list), true) = (list, found.is_empty()) {
        return not_found(&format!("Job step {list}"));
    }
    session.present(
        || json::steps(&found),
        "No job steps in the system",
        |records| {
            found.iter().for_each(|info| job::step(records, info));
        },
    )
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
    let (found, details) = (session.controller()?.nodes(&query)?, session.details);
    let known: std::collections::HashSet<&String> = found.nodes.iter().map(|node| &node.name).collect();
    let missing = names.iter().find(|name| !known.contains(name));
    if missing.is_none() || !found.nodes.is_empty() {
        session.present(
            || json::nodes(&found),
            "No nodes in the system",
            |records| {
                found.nodes.iter().for_each(|node| cluster::node(records, node, details));
            },
        )?;
    }
    missing.map_or(Ok(0), |name| not_found(&format!("Node {name}")))
}

fn partitions(session: &mut Session, name: Option<&str>) -> Outcome {
    let all = session.all || name.is_some();
    let (mut found, cluster) = (session.controller()?.partitions(all)?, session.controller()?.cluster());
    found.retain(|partition| name.is_none_or(|name| name == partition.name));
    if let (Some(name), true) = (name, found.is_empty()) {
        return not_found(&format!("Partition {name}"));
    }
    session.present(
        || json::partitions(&found, &cluster),
        "No partitions in the system",
        |records| {
            found.iter().for_each(|partition| cluster::partition(records, partition));
        },
    )
}

fn reservations(session: &mut Session, name: Option<&str>) -> Outcome {
    let mut found = session.controller()?.reservations()?;
    found.retain(|reservation| name.is_none_or(|name| name == reservation.name));
    if let (Some(name), true) = (name, found.is_empty()) {
        return not_found(&format!("Reservation {name}"));
    }
    session.present(
        || json::reservations(&found),
        "No reservations in the system",
        |records| {
            found.iter().for_each(|reservation| cluster::reservation(records, reservation));
        },
    )
}

fn licenses(session: &mut Session, name: Option<&str>) -> Outcome {
    let mut found = session.controller()?.licenses()?;
    found.retain(|license| name.is_none_or(|name| name == license.name));
    if let (Some(name), true) = (name, found.is_empty()) {
        return not_found(&format!("License {name}"));
    }
    session.present(
        || json::licenses(&found),
        "No licenses configured in Slurm.",
        |records| {
            found.iter().for_each(|license| cluster::license(records, license));
        },
    )
}

/// A name selects that switch or block, or those that a node is beneath.
fn topology(session: &mut Session, name: Option<&str>) -> Outcome {
    let mut found = session.controller()?.topology()?;
    if let Some(name) = name {
        let is_chosen = |own: &str, nodes: &str| {
            own == name || hostlist::expand(nodes).is_ok_and(|nodes| nodes.iter().any(|node| node == name))
        };
        found.switches.retain(|switch| is_chosen(&switch.name, &switch.nodelist));
        found.blocks.retain(|(block, nodes)| is_chosen(block, nodes));
        if found.switches.is_empty() && found.blocks.is_empty() {
            return Err(Failure::error(format!("Topology information contains no switch, block or node named {name}")));
        }
    }
    session.present(|| json::topology(&found), "", |records| cluster::topology(records, &found))
}

fn config(session: &mut Session, key: Option<&str>) -> Outcome {
    let mut config = session.controller()?.config()?;
    config.settings.retain(|(own, _)| key.is_none_or(|key| key.eq_ignore_ascii_case(own)));
    if let (Some(key), true) = (key, config.settings.is_empty()) {
        return not_found(&format!("Setting {key}"));
    }
    let is_whole_listing = key.is_none() && session.syntax.is_none();
    session.present(
        || json::config(&config),
        "",
        |Records { out, clock, .. }| {
            if is_whole_listing {
                out.line(&format!("Configuration data as of {}", clock.format(config.taken)));
            }
            config.settings.iter().for_each(|(key, value)| out.line(&format!("{key:<23} = {}", clean(value))));
        },
    )?;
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

fn daemons(session: &mut Session, _: Option<&str>) -> Outcome {
    let host = service::short_hostname();
    let controls =
        session.controller()?.0.config().controllers.iter().any(|controller| is_same_host(&controller.host, &host));
    let daemons = [controls.then_some("slurmctld"), (!nodes_on(session, &host)?.is_empty()).then_some("slurmd")];
    print(daemons.into_iter().flatten().collect::<Vec<_>>().join(" ") + "\n").map(|()| 0)
}

fn hostnames(list: Option<&str>) -> Outcome {
    let list =
        list.map(str::to_owned).or_else(|| variable("SLURM_JOB_NODELIST")).or_else(|| variable("SLURM_NODELIST"));
    let list =
        list.ok_or_else(|| Failure::error("host list is empty").note("give a list, or run this inside a job"))?;
    let mut out = Output::default();
    expand(&list)?.iter().for_each(|name| out.line(&clean(name)));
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
    let names = expand(&list.trim_start_matches('\u{feff}').split_whitespace().collect::<Vec<_>>().join(","))?;
    let text = if sorted { hostlist::compress_sorted(names) } else { hostlist::compress(names) };
    print(format!("{}\n", clean(&text))).map(|()| 0)
}

pub(super) fn completing(session: &mut Session, _: &[String]) -> Outcome {
    let filter = JobFilter { states: vec![JobState::Completing], ..JobFilter::default() };
    let query = JobQuery { filter, ..session.job_query(None)? };
    let found = session.controller()?.jobs(&query).map_err(|refusal| controller::failure(LOAD_JOBS, &refusal))?;
    session.present(
        || json::jobs(&found),
        "",
        |records| {
            for job in &found.jobs {
                let end = job.detail().end;
                records.word("JobId", job.id).time("EndTime", end, "Unknown");
                records.word("CompletingTime", Padded(end.map_or(0, |end| found.now.abs_diff(end))));
                records.word("Nodes(COMPLETING)", &job.nodelist).end_line();
            }
        },
    )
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
        role: match (place, hosts.len()) {
            (0, _) => "primary".to_owned(),
            (_, 2) => "backup".to_owned(),
            _ => format!("backup{place}"),
        },
        is_up: active.as_ref() == Ok(&place) || (hosts.len() > 1 && client.is_standing_by(place)),
        micros,
    };
    let pings: Vec<json::Ping> = hosts.iter().enumerate().map(ping).collect();
    session.present(
        || json::pings(&pings),
        "",
        |Records { out, .. }| {
            for ping in &pings {
                out.line(&format!(
                    "Slurmctld({}) at {} is {}",
                    ping.role,
                    ping.host,
                    if ping.is_up { "UP" } else { "DOWN" }
                ));
            }
        },
    )?;
    active.map(|_| 0).map_err(|refusal| Failure::silent(1).note(refusal.notes.join("\n")))
}
