//! Reads the words of `scontrol create` and `update` for a reservation.

use conf::units::{parse_count, parse_seconds};
use proto::control::Settings;
use proto::{Code, Refusal, Time};

use super::{Capacity, guest_list, part_size};
use crate::accounts::TresName;
use crate::model::{Repeat, Reservation};
use crate::policy::Policy;
use crate::refusal::Refused;
use crate::settings::{self, Setting};

pub(super) const NAME_KEYS: &[&str] = &["reservationname", "reservation", "name"];
const KEYS_WITH_SIGNS: &[&str] =
    &["users", "groups", "accounts", "qos", "allowedpartitions", "flags", "duration", "nodes"];

/// What an unlimited reservation lasts.
const YEAR_MINUTES: u32 = 365 * 24 * 60;
const USUAL_PURGE_SECONDS: i64 = 300;

#[derive(Clone, Copy)]
enum Flag {
    Switch(fn(&mut Draft) -> &mut bool),
    Repeat(Repeat),
    Purge,
}

/// Each with the fewest letters that stand for it. The first that fits is meant.
const FLAGS: &[(&str, usize, Flag)] = &[
    ("MAINTENANCE", 3, Flag::Switch(|draft| &mut draft.reservation.flags.maintenance)),
    ("OVERLAP", 1, Flag::Switch(|draft| &mut draft.reservation.flags.overlap)),
    ("FLEX", 1, Flag::Switch(|draft| &mut draft.reservation.flags.flex)),
    ("IGNORE_JOBS", 1, Flag::Switch(|draft| &mut draft.reservation.flags.ignore_jobs)),
    ("HOURLY", 1, Flag::Repeat(Repeat::Hourly)),
    ("DAILY", 1, Flag::Repeat(Repeat::Daily)),
    ("WEEKDAY", 1, Flag::Repeat(Repeat::Weekday)),
    ("WEEKEND", 1, Flag::Repeat(Repeat::Weekend)),
    ("WEEKLY", 1, Flag::Repeat(Repeat::Weekly)),
    ("ANY_NODES", 1, Flag::Switch(|draft| &mut draft.reservation.flags.any_nodes)),
    ("LICENSE_ONLY", 1, Flag::Switch(|draft| &mut draft.reservation.flags.any_nodes)),
    ("STATIC_ALLOC", 1, Flag::Switch(|draft| &mut draft.reservation.flags.is_static)),
    ("PART_NODES", 2, Flag::Switch(|draft| &mut draft.reservation.flags.partition_nodes)),
    ("MAGNETIC", 3, Flag::Switch(|draft| &mut draft.reservation.flags.magnetic)),
    ("PURGE_COMP", 2, Flag::Purge),
    ("TIME_FLOAT", 1, Flag::Switch(|draft| &mut draft.floats)),
    ("REPLACE", 1, Flag::Switch(|draft| &mut draft.reservation.flags.replace)),
    ("REPLACE_DOWN", 8, Flag::Switch(|draft| &mut draft.reservation.flags.replace_down)),
    ("NO_HOLD_JOBS_AFTER_END", 1, Flag::Switch(|draft| &mut draft.reservation.flags.no_hold_jobs)),
    ("USER_DELETE", 1, Flag::Switch(|draft| &mut draft.reservation.flags.user_delete)),
    ("FORCE_START", 2, Flag::Switch(|draft| &mut draft.reservation.flags.force_start)),
    // What `scontrol show` prints may be given back.
    ("SPEC_NODES", 10, Flag::Switch(|draft| &mut draft.reservation.flags.named_nodes)),
    ("ALL_NODES", 9, Flag::Switch(|draft| &mut draft.reservation.flags.all_nodes)),
];

/// A reservation with the words applied that can be by themselves, and the other words.
#[derive(Default)]
pub(super) struct Draft {
    pub reservation: Reservation,
    pub start: Option<Time>,
    pub end: Option<Time>,
    pub minutes: Option<u32>,
    /// Empty for `Nodes=`, which asks for any nodes.
    pub nodes: Option<String>,
    pub count: Option<usize>,
    pub floats: bool,
    pub skips: bool,
    /// The ways of repeating that are set, of which only one may be.
    repeats: Vec<Repeat>,
}

/// For words that make no sense, whatever the cluster is like.
pub(super) fn malformed(phrase: impl Into<String>) -> Refusal {
    Refusal::coded(Code::Malformed, phrase)
}

/// With the line that Slurm prints before the refusal's own.
pub(super) fn explained(line: &str, refusal: impl Into<Refusal>) -> Refusal {
    Refusal { limit: Some(line.into()), ..refusal.into() }
}

impl Draft {
    pub fn read(
        before: &Reservation,
        settings: &Settings,
        capacity: &Capacity,
        policy: &Policy,
        now: Time,
    ) -> Result<Self, Refusal> {
        let mut draft = Self {
            reservation: before.clone(),
            floats: before.flags.lead.is_some(),
            repeats: Vec::from_iter(before.flags.repeat()),
            ..Self::default()
        };
        for setting in settings::read(settings).filter(|setting| !NAME_KEYS.contains(&setting.key.as_str())) {
            draft.apply(&setting, capacity, policy, now)?;
        }
        if draft.repeats.len() > 1 {
            let lead = if before.name.is_empty() { "Reservation has" } else { "Cannot update reservation to have" };
            let line = format!("{lead} multiple reoccurring flags. Please specify only one reoccurring flag");
            return Err(explained(&line, Refused::NotSupported));
        }
        draft.reservation.flags.set_repeat(draft.repeats.first().copied());
        Ok(draft)
    }

    fn apply(&mut self, setting: &Setting, capacity: &Capacity, policy: &Policy, now: Time) -> Result<(), Refusal> {
        let key = match setting.key.as_str() {
            "user" => "users",
            "group" => "groups",
            "account" => "accounts",
            "flag" => "flags",
            "nodelist" => "nodes",
            key => key,
        };
        let typed = setting.typed.trim_end_matches(['+', '-']);
        if setting.sign.is_some() && !KEYS_WITH_SIGNS.contains(&key) {
            return Err(malformed(format!("The +=/-= notation is not supported when updating {typed}")));
        }
        let word = format!("{}={}", setting.typed, setting.value);
        let reservation = &mut self.reservation;
        match key {
            "starttime" | "start" => self.start = Some(setting.time(now)?),
            "endtime" | "end" => self.end = Some(setting.time(now)?),
            "duration" => {
                let present = self.minutes.or(u32::try_from((reservation.end - reservation.start) / 60).ok());
                let invalid =
                    |refusal: Refusal| malformed(format!("Invalid duration {word}")).note(refusal.notes.concat());
                self.minutes = Some(setting.minutes(present).map_err(invalid)?.unwrap_or(YEAR_MINUTES));
            }
            "nodes" => self.nodes = Some(read_nodes(reservation, setting)?),
            "nodecnt" | "nodecount" => self.count = read_count(setting)?,
            "partitionname" | "partition" => {
                reservation.partition = setting.text();
                if let Some(name) = &reservation.partition {
                    policy.partition_named(name)?;
                }
            }
            "features" | "feature" => reservation.features = setting.text(),
            "users" => guest_list::edit(&mut reservation.users, setting)?,
            "groups" => guest_list::edit(&mut reservation.groups, setting)?,
            "accounts" => guest_list::edit(&mut reservation.accounts, setting)?,
            "qos" => guest_list::edit(&mut reservation.qos, setting)?,
            "allowedpartitions" => guest_list::edit(&mut reservation.allowed_partitions, setting)?,
            "licenses" | "license" => {
                reservation.licenses = capacity.read_licenses(&setting.text().unwrap_or_default())?;
            }
            "comment" => reservation.comment = setting.text(),
            "flags" => self.read_flags(setting)?,
            "skip" => self.skips = true,
            "corecnt" | "corecount" if setting.value.contains(',') => {
                return Err(malformed("Using a comma separated array for CoreCnt is no longer valid"));
            }
            "corecnt" | "corecount" => {
                let cores = if setting.text().is_some() { setting.number()? } else { 0 };
                reservation.size.cores = if cores > 0 { Some(cores) } else { None };
            }
            "trespernode" => reservation.size.per_node = part_size::read_tres(setting)?,
            "tres" => {
                let tres = part_size::read_tres(setting)?;
                reservation.size.total = tres.filtered(part_size::is_part_of_a_node);
                self.count = tres.find(&TresName::Node).map(|count| count as usize).or(self.count);
                let licenses = part_size::license_list(setting);
                if !licenses.is_empty() {
                    reservation.licenses = capacity.read_licenses(&licenses)?;
                }
            }
            "burstbuffer" | "maxstartdelay" if setting.text().is_none() => {}
            "burstbuffer" => return Err(Refused::NotSupported.note("there are no burst buffers")),
            "maxstartdelay" => {
                return Err(Refused::NotSupported.note("no job may delay a reservation, so there is no MaxStartDelay"));
            }
            _ => return Err(malformed(format!("Unknown parameter {word}"))),
        }
        Ok(())
    }

    fn read_flags(&mut self, setting: &Setting) -> Result<(), Refusal> {
        let invalid = |cause: String| malformed(format!("Error parsing flags {}", setting.value)).note(cause);
        for word in setting.value.split(',').filter(|word| !word.is_empty()) {
            let is_on = setting.sign != Some('-') && !word.starts_with('-');
            let word = word.trim_start_matches(['+', '-']).to_ascii_uppercase();
            let (name, value) = word.split_once('=').map_or((&*word, None), |(name, value)| (name, Some(value)));
            let found = FLAGS.iter().find(|(whole, fewest, _)| name.len() >= *fewest && whole.starts_with(name));
            let Some(&(_, _, flag)) = found else {
                let known: Vec<&str> = FLAGS.iter().map(|(whole, ..)| *whole).collect();
                return Err(invalid(format!("{name} is not one of {}", known.join(", "))));
            };
            match (flag, value) {
                (Flag::Switch(field), None) => *field(self) = is_on,
                (Flag::Repeat(repeat), None) => {
                    self.repeats.retain(|other| *other != repeat);
                    self.repeats.extend(is_on.then_some(repeat));
                }
                (Flag::Purge, _) if !is_on => self.reservation.flags.purge_after = None,
                (Flag::Purge, None) => {
                    self.reservation.flags.purge_after.get_or_insert(USUAL_PURGE_SECONDS);
                }
                (Flag::Purge, Some(span)) => match parse_seconds(span) {
                    Ok(Some(seconds @ 1..)) => self.reservation.flags.purge_after = Some(seconds.cast_signed()),
                    _ => return Err(invalid("PURGE_COMP takes a length of time, such as 5:00".into())),
                },
                (_, Some(_)) => return Err(invalid(format!("{name} takes no value"))),
            }
        }
        Ok(())
    }
}

/// Zero is the same as no count.
fn read_count(setting: &Setting) -> Result<Option<usize>, Refusal> {
    if setting.value.contains(',') {
        return Err(malformed("Using a comma separated array for NodeCnt is no longer valid"));
    }
    let count = parse_count(setting.value).ok().and_then(|count| usize::try_from(count).ok());
    let count = count.ok_or_else(|| malformed(format!("\"{}\" is not a valid node count", setting.value)))?;
    Ok((count > 0).then_some(count))
}

/// The whole list, after `Nodes+=a`, `Nodes-=b` or `Nodes=+a,-b`.
fn read_nodes(reservation: &Reservation, setting: &Setting) -> Result<String, Refusal> {
    if setting.sign.is_none() && !setting.value.starts_with(['+', '-']) {
        return Ok(setting.text().unwrap_or_default());
    }
    let mut names: std::collections::BTreeSet<String> = reservation.nodes.iter().map(ToString::to_string).collect();
    for item in conf::hostlist::expand(setting.value).map_err(|cause| Refused::NodeName.note(cause))? {
        match (setting.sign, item.split_at_checked(1)) {
            (None, Some(("+", name))) => names.insert(name.to_owned()),
            (None, Some(("-", name))) => names.remove(name),
            (Some('+'), _) => names.insert(item),
            (Some(_), _) => names.remove(&item),
            (None, _) => return Err(Refused::NodeName.note("give every node a + or a -, or none")),
        };
    }
    if names.is_empty() {
        return Err(Refused::NodeName.note("the reservation would have no node left"));
    }
    Ok(conf::hostlist::compress_sorted(&names))
}
