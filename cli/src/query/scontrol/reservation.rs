//! `scontrol create`, `update` and `delete` for reservations.

use conf::time::Toward;
use nix::unistd::Group;
use proto::control::{Entity, Request, Settings, Verb};
use proto::{Code, Refusal};

use super::session::{Keyword, Session};
use crate::command::Outcome;
use crate::failure::{self, Failure};
use crate::query::selection;
use crate::text::Clock;

/// The first that fits is meant.
const KEYS: [Keyword; 21] = [
    Keyword("Accounts", 1),
    Keyword("AllowedPartitions", 2),
    Keyword("BurstBuffer", 2),
    Keyword("Comment", 3),
    Keyword("CoreCnt", 5),
    Keyword("CoreCount", 5),
    Keyword("Duration", 1),
    Keyword("EndTime", 1),
    Keyword("Features", 2),
    Keyword("Flags", 2),
    Keyword("Groups", 1),
    Keyword("Licenses", 2),
    Keyword("MaxStartDelay", 2),
    Keyword("NodeCnt", 5),
    Keyword("NodeCount", 5),
    Keyword("PartitionName", 1),
    Keyword("QOS", 1),
    Keyword("StartTime", 2),
    Keyword("TRES", 1),
    Keyword("TRESPerNode", 5),
    Keyword("Users", 1),
];

pub(super) fn change(session: &mut Session, verb: Verb, settings: Settings) -> Outcome {
    let settings = settings.into_iter().map(spelt_out).collect::<Result<Settings, _>>();
    let lead = match verb {
        Verb::Create => "Error creating the reservation".to_owned(),
        Verb::Update => "slurm_update error".to_owned(),
        Verb::Delete => {
            let name = settings.iter().flatten().next().map(|(key, name)| format!("{key}={name}"));
            format!("delete_reservation {}", name.unwrap_or_default())
        }
    };
    let refused = |refusal: Refusal| {
        let undone = if verb == Verb::Create { "No reservation created." } else { "No reservation update." };
        let failure = match &refusal.limit {
            _ if refusal.code == Code::Malformed => Failure::error(format!("{refusal}.  {undone}")),
            Some(line) => Failure::error(line).and_plain(format!("{lead}: {refusal}")),
            None => Failure::plain(format!("{lead}: {refusal}")),
        };
        failure.note(refusal.notes.join("\n"))
    };
    let settings = settings.map_err(refused)?;
    if verb == Verb::Create && !settings.iter().any(|(key, _)| key == "StartTime") {
        return Err(refused(
            Refusal::coded(Code::Malformed, "A start time must be given").note("such as StartTime=now"),
        ));
    }
    check_guests(verb, &settings).map_err(refused)?;

    let request = Request::Admin { verb, entity: Entity::Reservation, settings };
    let mut lines = session.controller()?.control(request).map_err(refused)?.into_iter();
    match verb {
        Verb::Create => session.confirm(&format!("Reservation created: {}", lines.next().unwrap_or_default()))?,
        Verb::Update => session.confirm("Reservation updated.")?,
        Verb::Delete => {}
    }
    lines.for_each(failure::warn);
    Ok(0)
}

/// With the whole key, and with a point in time read in the user's time zone.
fn spelt_out((typed, value): (String, String)) -> Result<(String, String), Refusal> {
    let (short, sign) = typed.split_at(typed.trim_end_matches(['+', '-']).len());
    let Some(Keyword(key, _)) = KEYS.into_iter().find(|keyword| keyword.matches(short)) else {
        return Ok((typed, value));
    };
    let value = match key.strip_suffix("Time") {
        Some(edge) => {
            let time = conf::time::parse(&value, Clock::from_environment().now(), Toward::Future).map_err(|cause| {
                let phrase = format!("Invalid {} time {typed}={value}", edge.to_lowercase());
                Refusal::coded(Code::Malformed, phrase).note(cause.to_string())
            })?;
            format!("@{time}")
        }
        None => value,
    };
    Ok((format!("{key}{sign}"), value))
}

/// A mistyped name would shut out the people whom the reservation is for. One that is being removed need not exist.
fn check_guests(verb: Verb, settings: &Settings) -> Result<(), Refusal> {
    for (key, list) in settings {
        let (noun, exists): (_, fn(&str) -> bool) = match key.trim_end_matches(['+', '-']) {
            "Users" => ("user", |name| selection::uid(name).is_some()),
            "Groups" => ("group", |name| name.parse::<u32>().is_ok() || matches!(Group::from_name(name), Ok(Some(_)))),
            _ => continue,
        };
        let is_removed = |item: &str| verb == Verb::Update && (key.ends_with('-') || item.starts_with('-'));
        let items = list.split(',').filter(|item| !is_removed(item) && *item != "(null)");
        let mut names = items.map(|item| item.trim_start_matches(['+', '-']));
        if let Some(name) = names.find(|name| !name.is_empty() && !exists(name)) {
            return Err(Refusal::new(format!("Invalid {noun} id")).note(format!("there is no {noun} {name}")));
        }
    }
    Ok(())
}
