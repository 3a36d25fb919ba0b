//! `scontrol create`, `update` and `delete` for reservations.

use std::collections::BTreeMap;
use std::sync::Arc;

use proto::control::{Reply, Settings, Verb};
use proto::{JobId, Refusal, Time};
use select_tres::{FOREVER, Holder, NodeId, NodePart, NodeSet};

use super::parts::{self, Choice, Room};
use super::reserved::Reserved;
use super::{Capacity, part_size, recurrence};
use crate::accounts::TresName;
use crate::context::Context;
use crate::jobs::JobTable;
use crate::model::{Job, Node, Reservation, ReservationFlags};
use crate::nodes::NodeTable;
use crate::policy::Policy;
use crate::refusal::Refused;
use crate::settings::{self, Setting};

const NAME_KEYS: &[&str] = &["reservationname", "reservation", "name"];

/// What an unlimited reservation lasts.
const YEAR_MINUTES: u32 = 365 * 24 * 60;

/// What a reservation is checked against.
pub(crate) struct Surroundings<'a> {
    pub jobs: &'a JobTable,
    pub nodes: &'a NodeTable,
    pub policy: &'a Policy,
}

/// A reservation while its words are being read.
struct Draft {
    reservation: Reservation,
    minutes: Option<u32>,
    end: Option<Time>,
    nodes: Option<String>,
    count: Option<usize>,
}

/// Reads and checks one command's words.
struct Editor<'a> {
    capacity: &'a Capacity,
    around: &'a Surroundings<'a>,
    now: Time,
}

fn may_overlap(flags: ReservationFlags) -> bool {
    flags.overlap || flags.maintenance
}

fn overlap(node: &str, rival: &Reserved) -> Refusal {
    let note = format!("{node} is in reservation {}; Flags=OVERLAP allows that", rival.reservation.name);
    Refused::ReservationOverlaps.note(note)
}

/// Whether a started job may still be there when the reservation begins, and the reservation minds.
fn is_in_the_way(reservation: &Reservation, job: &Job) -> bool {
    let is_guest = job.details().reservation.as_ref() == Some(&reservation.name);
    let may_stay = !job.has_ended() && job.limit_time().is_none_or(|end| end > reservation.start);
    may_stay && !is_guest && !reservation.flags.ignore_jobs
}

impl Capacity {
    pub fn administer_reservation(
        &mut self,
        cx: &mut Context,
        around: &Surroundings,
        verb: Verb,
        settings: &Settings,
    ) -> Result<Reply, Refusal> {
        let name = settings::find(settings, NAME_KEYS).unwrap_or_default();
        let editor = Editor { capacity: self, around, now: cx.now };
        let mut reply = Reply::Done;
        match (verb, self.reservations.get(name)) {
            (Verb::Create, Some(_)) => return Err(Refused::ReservationExists.note(format!("{name} exists already"))),
            (Verb::Create, None) => {
                let mut reservation = editor.edited(None, settings)?;
                reservation.name = if name.is_empty() { self.name_for(&reservation) } else { name.into() };
                reply = Reply::Lines(vec![reservation.name.clone()]);
                self.put_reservation(cx, reservation);
            }
            (_, None) => return Err(Refused::Reservation.note(format!("there is no reservation {name}"))),
            (Verb::Update, Some(existing)) => {
                let reservation = editor.edited(Some(existing), settings)?;
                self.put_reservation(cx, reservation);
            }
            (Verb::Delete, Some(_)) => {
                let names_it = |job: &&Arc<Job>| !job.has_ended() && job.details().reservation.as_deref() == Some(name);
                if let Some(job) = around.jobs.unfinished().find(names_it) {
                    return Err(Refused::ReservationInUse.note(format!("job {} names it", job.label())));
                }
                self.drop_reservation(cx, name);
            }
        }
        self.index_reservations(cx, around.nodes);
        Ok(reply)
    }

    fn name_for(&self, reservation: &Reservation) -> String {
        let owner = reservation.accounts.iter().chain(&reservation.users).chain(&reservation.groups).next();
        let owner = owner.map_or("resv", |name| name.trim_start_matches('-'));
        let mut names = (1_u64..).map(|number| format!("{owner}_{number}"));
        names.find(|name| !self.reservations.contains_key(name)).unwrap_or_default()
    }
}

impl Editor<'_> {
    /// What the words make of an existing reservation, or of a new one.
    fn edited(&self, existing: Option<&Reservation>, settings: &Settings) -> Result<Reservation, Refusal> {
        let is_new = existing.is_none();
        let blank = Reservation { start: self.now, ..Reservation::default() };
        let before = existing.unwrap_or(&blank);
        let minutes_before = existing.map(|it| u32::try_from((it.end - it.start) / 60).unwrap_or(YEAR_MINUTES));
        let mut draft =
            Draft { reservation: before.clone(), minutes: minutes_before, end: None, nodes: None, count: None };
        for setting in settings::read(settings).filter(|setting| !NAME_KEYS.contains(&setting.key.as_str())) {
            self.apply(&mut draft, &setting)?;
        }

        let Draft { mut reservation, minutes, end, nodes, count } = draft;
        reservation.end = match (end, minutes) {
            (Some(end), _) => end,
            (None, Some(_)) if minutes == minutes_before => reservation.start + (before.end - before.start),
            (None, Some(minutes)) => reservation.start + i64::from(minutes) * 60,
            (None, None) => return Err(Refused::Reservation.note("a reservation needs a Duration or an EndTime")),
        };
        if reservation.end <= reservation.start.max(self.now) {
            return Err(Refused::Time.note("the reservation would be over before it began"));
        }
        if reservation.users.is_empty() && reservation.groups.is_empty() && reservation.accounts.is_empty() {
            return Err(Refused::Reservation.note("a reservation needs Users, Groups or Accounts"));
        }
        let has_new_times = before.start != reservation.start || before.end != reservation.end;
        let has_moved = has_new_times || before.flags.period != reservation.flags.period;
        if has_moved {
            reservation.first_round = None;
        }

        let has_new_nodes = nodes.is_some() || count.is_some() || (is_new && reservation.partition.is_some());
        let is_resized = before.size != reservation.size;
        let may_overlap_no_more = may_overlap(before.flags) && !may_overlap(reservation.flags);
        if reservation.is_partial() {
            if reservation.flags.maintenance {
                return Err(Refused::Reservation.note("a reservation with Flags=MAINT has whole nodes"));
            }
            if has_new_nodes || has_moved || is_resized || may_overlap_no_more {
                self.choose_parts(&mut reservation, before, nodes.as_deref(), count)?;
            }
        } else if has_new_nodes {
            self.choose_nodes(&mut reservation, nodes.as_deref(), count)?;
        } else if is_new && reservation.licenses.is_empty() {
            return Err(Refused::Reservation.note("a reservation needs Nodes, NodeCnt or Licenses"));
        }
        if !reservation.is_partial() && (has_new_nodes || has_moved || is_resized || may_overlap_no_more) {
            reservation.parts.clear();
            self.check_nodes(&reservation, has_new_nodes || has_new_times || is_resized)?;
        }
        if has_moved || before.licenses != reservation.licenses {
            self.check_licenses(&reservation)?;
        }
        Ok(reservation)
    }

    fn apply(&self, draft: &mut Draft, setting: &Setting) -> Result<(), Refusal> {
        let reservation = &mut draft.reservation;
        match setting.key.as_str() {
            "starttime" | "start" => reservation.start = setting.time(self.now)?.max(reservation.start.min(self.now)),
            "endtime" | "end" => draft.end = Some(setting.time(self.now)?),
            "duration" => draft.minutes = Some(setting.minutes(draft.minutes)?.unwrap_or(YEAR_MINUTES)),
            "nodes" | "nodelist" if setting.sign.is_some() => {
                let mut names: Vec<String> = reservation.nodes.iter().map(ToString::to_string).collect();
                let listed = conf::hostlist::expand(setting.value).map_err(|cause| setting.invalid(cause))?;
                names.retain(|name| !listed.contains(name));
                if setting.sign == Some('+') {
                    names.extend(listed);
                }
                draft.nodes = Some(names.join(","));
            }
            "nodes" | "nodelist" => draft.nodes = Some(setting.value.into()),
            "nodecnt" | "nodecount" => draft.count = Some(setting.number()?),
            "partitionname" | "partition" => {
                reservation.partition = setting.text();
                if let Some(name) = &reservation.partition {
                    self.around.policy.partition_named(name)?;
                }
            }
            "features" | "feature" => reservation.features = setting.text(),
            "users" | "user" => setting.edit_list(&mut reservation.users),
            "groups" | "group" => setting.edit_list(&mut reservation.groups),
            "accounts" | "account" => setting.edit_list(&mut reservation.accounts),
            "licenses" | "license" => reservation.licenses = self.capacity.read_licenses(setting.value)?,
            "comment" => reservation.comment = setting.text(),
            "flags" | "flag" => {
                for word in setting.value.split(',').filter(|word| !word.is_empty()) {
                    let is_on = setting.sign != Some('-') && !word.starts_with('-');
                    if !reservation.flags.set(word.trim_start_matches(['+', '-']), is_on) {
                        let known =
                            "MAINT, IGNORE_JOBS, OVERLAP, FLEX, ANY_NODES, LICENSE_ONLY, HOURLY, DAILY and WEEKLY";
                        return Err(setting.invalid(format!("{word} is not supported; the flags are {known}")));
                    }
                }
            }
            "corecnt" | "corecount" => {
                let cores = if setting.text().is_some() { setting.number()? } else { 0 };
                reservation.size.cores = if cores > 0 { Some(cores) } else { None };
            }
            "trespernode" => reservation.size.per_node = part_size::read_tres(setting)?,
            "tres" => {
                let tres = part_size::read_tres(setting)?;
                reservation.size.total = tres.filtered(part_size::is_part_of_a_node);
                draft.count = tres.find(&TresName::Node).map(|count| count as usize).or(draft.count);
                let licenses = part_size::license_list(setting);
                if !licenses.is_empty() {
                    reservation.licenses = self.capacity.read_licenses(&licenses)?;
                }
            }
            _ => return Err(setting.unknown("a reservation")),
        }
        Ok(())
    }

    fn choose_nodes(
        &self,
        reservation: &mut Reservation,
        list: Option<&str>,
        count: Option<usize>,
    ) -> Result<(), Refusal> {
        reservation.flags.named_nodes = count.is_none() && list.is_some();
        reservation.flags.all_nodes = count.is_none() && list.is_some_and(|list| list.eq_ignore_ascii_case("ALL"));
        let mut chosen = self.pool(reservation, list)?;
        if let Some(count) = count {
            chosen = self.best_of(reservation, &chosen, count)?;
        }
        reservation.nodes = chosen.iter().map(|node| self.around.nodes.name(node)).collect();
        Ok(())
    }

    /// It keeps its nodes unless others are asked for, or it has a new total and was free to choose them.
    fn choose_parts(
        &self,
        reservation: &mut Reservation,
        before: &Reservation,
        list: Option<&str>,
        count: Option<usize>,
    ) -> Result<(), Refusal> {
        let nodes = self.around.nodes;
        let size = &reservation.size;
        let has_total = !size.total.is_empty() || size.cores.is_some();
        let stays = !before.nodes.is_empty() && (before.flags.named_nodes || before.size == *size || !has_total);
        let (pool, choice) = match (list, count) {
            (_, Some(count)) => (self.pool(reservation, list)?, Choice::Count(count)),
            (Some(_), None) => (self.pool(reservation, list)?, Choice::All),
            _ if stays => (nodes.set_of(&before.nodes), Choice::All),
            _ if has_total => (self.pool(reservation, None)?, Choice::Fewest),
            _ if reservation.partition.is_some() => (self.pool(reservation, None)?, Choice::All),
            _ => return Err(Refused::Reservation.note("TRESPerNode needs Nodes, NodeCnt or PartitionName")),
        };
        let rooms = self.rooms(reservation, before, &pool, choice)?;
        let chosen = parts::choose(rooms, size, choice)?;
        if list.is_some() || count.is_some() {
            reservation.flags.named_nodes = count.is_none();
            reservation.flags.all_nodes = count.is_none() && list.is_some_and(|list| list.eq_ignore_ascii_case("ALL"));
        }
        reservation.nodes = chosen.iter().map(|(node, _)| nodes.name(*node)).collect();
        reservation.parts = chosen.into_iter().map(|(_, part)| part).collect();
        Ok(())
    }

    /// What jobs and other reservations leave of each node. No flag lets two reservations have one part.
    fn rooms(
        &self,
        new: &Reservation,
        before: &Reservation,
        pool: &NodeSet,
        choice: Choice,
    ) -> Result<Vec<Room<'_>>, Refusal> {
        let zone = &self.capacity.config.time_zone;
        let mut taken = BTreeMap::<&str, Vec<&NodePart>>::new();
        for other in self.capacity.reservations.values().filter(|other| other.name != new.name && other.is_partial()) {
            if recurrence::peak(&[(new, 1), (other.as_ref(), 1)], zone, self.now, FOREVER) > 1 {
                for (node, part) in other.parts() {
                    taken.entry(node).or_default().push(part);
                }
            }
        }
        let present: BTreeMap<_, _> = before.parts().collect();
        let mut rivals = self.rivals(new);
        rivals.retain(|rival| !rival.reservation.is_partial());
        let is_in_the_way = |holder: Holder| {
            let job = JobId::try_from(holder).ok().and_then(|id| self.around.jobs.get(id));
            job.is_some_and(|job| is_in_the_way(new, job))
        };
        let mut rooms = Vec::new();
        for (node, held) in pool.iter().filter_map(|id| self.around.nodes.get(id).zip(self.capacity.cluster.node(id))) {
            let name = &node.name;
            match rivals.iter().find(|rival| rival.nodes.contains(node.id)) {
                Some(rival) if choice == Choice::All => return Err(overlap(name, rival)),
                Some(_) => {}
                None => {
                    let taken = taken.get(&**name).map_or(&[][..], Vec::as_slice);
                    rooms.push(Room::new(node, held, taken, present.get(name).copied(), is_in_the_way));
                }
            }
        }
        Ok(rooms)
    }

    /// The nodes that were named or, for a count, that may be chosen from.
    fn pool(&self, reservation: &Reservation, list: Option<&str>) -> Result<NodeSet, Refusal> {
        let Surroundings { nodes, policy, .. } = self.around;
        let of_partition = |name: &Option<String>| Some(policy.partition(name.as_ref()?)?.nodes.clone());
        let named = match list {
            Some(list) if !list.eq_ignore_ascii_case("ALL") => {
                Some(nodes.listed(list, &policy.config)?.into_iter().collect())
            }
            Some(_) => of_partition(&reservation.partition),
            None => of_partition(&reservation.partition).or_else(|| of_partition(&policy.default_partition)),
        };
        let has_features = |id: &NodeId| {
            let has = |feature: &str| {
                nodes.get(*id).is_some_and(|node| node.config.features.iter().any(|own| own == feature))
            };
            reservation.features.as_ref().is_none_or(|text| text.split('|').any(|all| all.split(['&', ',']).all(has)))
        };
        Ok(named.unwrap_or_else(|| NodeSet::range(0..nodes.len() as u32)).iter().filter(has_features).collect())
    }

    /// Idle nodes first, and then those that have the fewest GPUs to lose.
    fn best_of(&self, reservation: &Reservation, pool: &NodeSet, count: usize) -> Result<NodeSet, Refusal> {
        let rivals = self.rivals(reservation);
        let is_usable = |node: &&Arc<Node>| {
            !node.is_down()
                && !node.drain
                && rivals.iter().all(|rival| !rival.nodes.contains(node.id))
                && self.job_in_the_way(reservation, node).is_none()
        };
        let mut usable: Vec<_> = pool.iter().filter_map(|id| self.around.nodes.get(id)).filter(is_usable).collect();
        if usable.len() < count {
            let note = format!("{count} nodes were requested, and {} are free at that time", usable.len());
            return Err(Refusal::busy().note(note));
        }
        usable.sort_by_key(|node| {
            let is_new = !reservation.nodes.contains(&node.name);
            (is_new, !node.jobs.is_empty(), node.config.weight, node.inventory.gpu_count())
        });
        Ok(usable.iter().take(count).map(|node| node.id).collect())
    }

    fn check_nodes(&self, reservation: &Reservation, minds_jobs: bool) -> Result<(), Refusal> {
        let rivals = self.rivals(reservation);
        for node in reservation.nodes.iter().filter_map(|name| self.around.nodes.named(name)) {
            let name = &node.name;
            if let Some(rival) = rivals.iter().find(|rival| rival.nodes.contains(node.id)) {
                return Err(overlap(name, rival));
            }
            if minds_jobs && let Some(job) = self.job_in_the_way(reservation, node) {
                let note = format!("job {} may still run on {name} then; Flags=IGNORE_JOBS allows that", job.label());
                return Err(Refusal::busy().note(note));
            }
        }
        Ok(())
    }

    /// The other reservations that are in force during some round of this one, and may share no node with it.
    fn rivals(&self, reservation: &Reservation) -> Vec<&Reserved> {
        let zone = &self.capacity.config.time_zone;
        let is_rival = |other: &&Reserved| {
            let other = other.reservation.as_ref();
            other.name != reservation.name
                && !may_overlap(other.flags)
                && !may_overlap(reservation.flags)
                && recurrence::peak(&[(reservation, 1), (other, 1)], zone, self.now, FOREVER) > 1
        };
        self.capacity.reserved.iter().filter(is_rival).collect()
    }

    /// A job that may still have the node when the reservation begins.
    fn job_in_the_way(&self, reservation: &Reservation, node: &Node) -> Option<&Arc<Job>> {
        node.jobs.iter().filter_map(|&id| self.around.jobs.get(id)).find(|job| is_in_the_way(reservation, job))
    }

    fn check_licenses(&self, reservation: &Reservation) -> Result<(), Refusal> {
        let zone = &self.capacity.config.time_zone;
        for (name, count) in &reservation.licenses {
            let others = self.capacity.reservations.values().filter(|other| other.name != reservation.name);
            let others: Vec<_> =
                others.filter_map(|other| Some((other.as_ref(), other.license_count(name)?))).collect();
            let all: Vec<&Reservation> = others.iter().map(|(other, _)| *other).chain([reservation]).collect();
            let moments = recurrence::busiest_moments(&all, zone, self.now, FOREVER).into_iter();
            let own_moments = moments.filter(|&moment| recurrence::meets(reservation, zone, moment, moment + 1));
            let taken = own_moments.map(|moment| recurrence::in_force(&others, zone, moment)).max().unwrap_or(0);
            let total = self.capacity.license(name).total;
            if count.saturating_add(taken) > total {
                return Err(Refused::Licenses.note(format!(
                    "it overlaps with another reservation of {name} licenses: {taken} of {total} are reserved then"
                )));
            }
        }
        Ok(())
    }
}
