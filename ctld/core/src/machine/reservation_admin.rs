//! `scontrol create`, `update` and `delete` for reservations.

use proto::control::{Reply, Settings, Verb};
use proto::{Refusal, Time};
use select_tres::{FOREVER, NodeId, NodeSet};

use super::licenses::reserved_count;
use super::reservations::Reserved;
use super::settings::{self, Setting};
use super::{Core, recurrence};
use crate::model::{Reservation, ReservationFlags};

const NAME_KEYS: &[&str] = &["reservationname", "reservation", "name"];
/// What an unlimited reservation lasts, in minutes.
const YEAR: u32 = 365 * 24 * 60;

/// A reservation while its words are being read.
struct Draft {
    reservation: Reservation,
    minutes: Option<u32>,
    end: Option<Time>,
    nodes: Option<String>,
    count: Option<usize>,
}

fn invalid(cause: impl Into<String>) -> Refusal {
    Refusal::new("Requested reservation is invalid").note(cause)
}

fn may_overlap(flags: ReservationFlags) -> bool {
    flags.overlap || flags.maintenance
}

impl Core {
    pub(super) fn administer_reservation(&mut self, verb: Verb, settings: &Settings) -> Result<Reply, Refusal> {
        let name = settings::find(settings, NAME_KEYS).unwrap_or_default();
        let existing = self.state.reservations.get(name).map(|reservation| Reservation::clone(reservation));
        let reply = match (verb, existing) {
            (Verb::Create, Some(_)) => {
                return Err(Refusal::new("Duplicate reservation name").note(format!("{name} exists already")));
            }
            (Verb::Create, None) => {
                let mut reservation =
                    self.drafted(Reservation { start: self.now, ..Reservation::default() }, settings, true)?;
                reservation.name = if name.is_empty() { self.name_for(&reservation) } else { name.into() };
                let reply = Reply::Lines(vec![reservation.name.clone()]);
                self.put_reservation(reservation);
                reply
            }
            (_, None) => return Err(invalid(format!("there is no reservation {name}"))),
            (Verb::Update, Some(existing)) => {
                let reservation = self.drafted(existing, settings, false)?;
                self.put_reservation(reservation);
                self.review_queue();
                Reply::Done
            }
            (Verb::Delete, Some(_)) => {
                let mut jobs = self.state.unfinished.iter().filter_map(|id| self.state.jobs.get(id));
                if let Some(job) =
                    jobs.find(|job| job.ended.is_none() && job.details().reservation.as_deref() == Some(name))
                {
                    return Err(
                        Refusal::new("Requested reservation is in use").note(format!("job {} names it", job.label()))
                    );
                }
                self.drop_reservation(name);
                Reply::Done
            }
        };
        self.index_reservations();
        Ok(reply)
    }

    fn name_for(&self, reservation: &Reservation) -> String {
        let owner = reservation.accounts.iter().chain(&reservation.users).chain(&reservation.groups).next();
        let owner = owner.map_or("resv", |name| name.trim_start_matches('-'));
        let mut names = (1_u64..).map(|number| format!("{owner}_{number}"));
        names.find(|name| !self.state.reservations.contains_key(name)).unwrap_or_default()
    }

    fn drafted(&self, reservation: Reservation, settings: &Settings, is_new: bool) -> Result<Reservation, Refusal> {
        let minutes = (!is_new).then(|| u32::try_from((reservation.end - reservation.start) / 60).unwrap_or(YEAR));
        let span = (reservation.start, reservation.end);
        let (flags, licenses) = (reservation.flags, reservation.licenses.clone());
        let mut draft = Draft { reservation, minutes, end: None, nodes: None, count: None };
        for setting in settings::read(settings).filter(|setting| !NAME_KEYS.contains(&setting.key.as_str())) {
            self.apply_to_draft(&mut draft, &setting)?;
        }
        let Draft { mut reservation, minutes: asked, end, nodes, count } = draft;
        let unchanged = (asked == minutes && !is_new).then(|| reservation.start + span.1 - span.0);
        let end = end.or(unchanged).or(asked.map(|minutes| reservation.start + i64::from(minutes) * 60));
        reservation.end = end.ok_or_else(|| invalid("a reservation needs a Duration or an EndTime"))?;
        if reservation.end <= reservation.start.max(self.now) {
            return Err(Refusal::new("Invalid time specified").note("the reservation would be over before it began"));
        }
        if reservation.users.is_empty() && reservation.groups.is_empty() && reservation.accounts.is_empty() {
            return Err(invalid("a reservation needs Users, Groups or Accounts"));
        }
        let moves = span != (reservation.start, reservation.end) || flags.period != reservation.flags.period;
        if moves {
            reservation.first_round = None;
        }
        let wants_nodes = nodes.is_some() || count.is_some() || (is_new && reservation.partition.is_some());
        if is_new && !wants_nodes && reservation.licenses.is_empty() {
            return Err(invalid("a reservation needs Nodes, NodeCnt or Licenses"));
        }
        if wants_nodes {
            reservation.flags.named_nodes = count.is_none() && nodes.is_some();
            reservation.flags.all_nodes =
                count.is_none() && nodes.as_deref().is_some_and(|list| list.eq_ignore_ascii_case("ALL"));
            let pool = self.reservation_pool(&reservation, nodes.as_deref())?;
            let chosen =
                count.map_or(Ok(pool.clone()), |count| self.choose_reserved_nodes(&reservation, &pool, count))?;
            reservation.nodes = chosen.iter().map(|node| self.node_name(node)).collect();
        }
        let lost_leave_to_overlap = may_overlap(flags) && !may_overlap(reservation.flags);
        if wants_nodes || moves || lost_leave_to_overlap {
            self.check_reserved_nodes(&reservation, wants_nodes || span != (reservation.start, reservation.end))?;
        }
        if moves || licenses != reservation.licenses {
            self.check_reserved_licenses(&reservation)?;
        }
        Ok(reservation)
    }

    fn apply_to_draft(&self, draft: &mut Draft, setting: &Setting) -> Result<(), Refusal> {
        let reservation = &mut draft.reservation;
        match setting.key.as_str() {
            "starttime" | "start" => reservation.start = setting.time(self.now)?.max(reservation.start.min(self.now)),
            "endtime" | "end" => draft.end = Some(setting.time(self.now)?),
            "duration" => draft.minutes = Some(setting.minutes(draft.minutes)?.unwrap_or(YEAR)),
            "nodes" | "nodelist" if setting.sign.is_some() => {
                let mut names: Vec<String> = reservation.nodes.iter().map(ToString::to_string).collect();
                let listed = conf::hostlist::expand(setting.value).map_err(|cause| setting.invalid(cause))?;
                names.retain(|name| !listed.contains(name));
                names.extend(listed.into_iter().filter(|_| setting.sign == Some('+')));
                draft.nodes = Some(names.join(","));
            }
            "nodes" | "nodelist" => draft.nodes = Some(setting.value.into()),
            "nodecnt" | "nodecount" => draft.count = Some(setting.number()?),
            "partitionname" | "partition" => {
                reservation.partition =
                    setting.text().map(|name| self.partition_named(&name).map(|_| name)).transpose()?;
            }
            "features" | "feature" => reservation.features = setting.text(),
            "users" | "user" => setting.edit_list(&mut reservation.users),
            "groups" | "group" => setting.edit_list(&mut reservation.groups),
            "accounts" | "account" => setting.edit_list(&mut reservation.accounts),
            "licenses" | "license" => reservation.licenses = self.read_licenses(setting.value)?,
            "comment" => reservation.comment = setting.text(),
            "flags" | "flag" => {
                for word in setting.value.split(',').filter(|word| !word.is_empty()) {
                    let on = setting.sign != Some('-') && !word.starts_with('-');
                    if !reservation.flags.set(word.trim_start_matches(['+', '-']), on) {
                        let known =
                            "MAINT, IGNORE_JOBS, OVERLAP, FLEX, ANY_NODES, LICENSE_ONLY, HOURLY, DAILY and WEEKLY";
                        return Err(setting.invalid(format!("{word} is not supported; the flags are {known}")));
                    }
                }
            }
            "corecnt" | "tres" | "trespernode" => {
                return Err(setting.invalid("reservations hold whole nodes: use Nodes or NodeCnt"));
            }
            _ => return Err(setting.unknown("a reservation")),
        }
        Ok(())
    }

    /// The nodes that were named or, for a count, that may be chosen from.
    fn reservation_pool(&self, reservation: &Reservation, list: Option<&str>) -> Result<NodeSet, Refusal> {
        let of_partition = |name: &Option<String>| Some(self.state.partition(name.as_ref()?)?.nodes.clone());
        let everything = || NodeSet::range(0..self.state.nodes.len() as u32);
        let pool = match list {
            Some(list) if !list.eq_ignore_ascii_case("ALL") => self.node_ids(list)?.into_iter().collect(),
            Some(_) => of_partition(&reservation.partition).unwrap_or_else(everything),
            None => of_partition(&reservation.partition)
                .or_else(|| of_partition(&self.state.default_partition))
                .unwrap_or_else(everything),
        };
        let has_features = |id: &NodeId| {
            let has = |feature: &str| {
                self.state.node(*id).is_some_and(|node| node.config.features.iter().any(|own| own == feature))
            };
            reservation.features.as_ref().is_none_or(|text| text.split('|').any(|all| all.split(['&', ',']).all(has)))
        };
        Ok(pool.iter().filter(has_features).collect())
    }

    /// Idle nodes first, and then those that have the fewest GPUs to lose.
    fn choose_reserved_nodes(
        &self,
        reservation: &Reservation,
        pool: &NodeSet,
        count: usize,
    ) -> Result<NodeSet, Refusal> {
        let rivals = self.rivals(reservation);
        let mut usable: Vec<_> = pool
            .iter()
            .filter(|&id| self.overlap_on(&rivals, id).is_none() && self.job_on(reservation, id).is_none())
            .filter_map(|id| self.state.node(id))
            .collect();
        usable.retain(|node| !node.is_down() && !node.drain);
        usable.sort_by_key(|node| {
            (
                !reservation.nodes.contains(&node.name),
                !node.jobs.is_empty(),
                node.config.weight,
                node.inventory.gpu_count(),
            )
        });
        if usable.len() < count {
            return Err(Refusal::busy()
                .note(format!("{count} nodes were requested, and {} are free at that time", usable.len())));
        }
        Ok(usable.iter().take(count).map(|node| node.id).collect())
    }

    fn check_reserved_nodes(&self, reservation: &Reservation, minds_jobs: bool) -> Result<(), Refusal> {
        let rivals = self.rivals(reservation);
        for &node in reservation.nodes.iter().filter_map(|name| self.state.node_ids.get(name)) {
            if let Some(refusal) = self.overlap_on(&rivals, node) {
                return Err(refusal);
            }
            if minds_jobs && let Some(refusal) = self.job_on(reservation, node) {
                return Err(refusal);
            }
        }
        Ok(())
    }

    /// The other reservations that are in force during some round of this one, and may share no node with it.
    fn rivals(&self, reservation: &Reservation) -> Vec<&Reserved> {
        let is_rival = |other: &&Reserved| {
            let other = &*other.reservation;
            other.name != reservation.name
                && !may_overlap(other.flags)
                && !may_overlap(reservation.flags)
                && recurrence::peak(&[(reservation, 1), (other, 1)], &self.state.config.time_zone, self.now, FOREVER)
                    > 1
        };
        self.reserved.iter().filter(is_rival).collect()
    }

    fn overlap_on(&self, rivals: &[&Reserved], id: NodeId) -> Option<Refusal> {
        let other = &rivals.iter().find(|other| other.nodes.contains(id))?.reservation.name;
        let note = format!("{} is in reservation {other}; Flags=OVERLAP allows that", self.node_name(id));
        Some(Refusal::new("Requested reservation overlaps with another reservation").note(note))
    }

    fn check_reserved_licenses(&self, reservation: &Reservation) -> Result<(), Refusal> {
        let zone = &self.state.config.time_zone;
        for (name, count) in &reservation.licenses {
            let others = self.state.reservations.values().filter(|other| other.name != reservation.name);
            let others: Vec<_> = others.filter_map(|other| Some((&**other, reserved_count(other, name)?))).collect();
            let all: Vec<&Reservation> = others.iter().map(|(other, _)| *other).chain([reservation]).collect();
            let moments = recurrence::busiest_moments(&all, zone, self.now, FOREVER).into_iter();
            let own_moments = moments.filter(|&moment| recurrence::meets(reservation, zone, moment, moment + 1));
            let taken = own_moments.map(|moment| recurrence::in_force(&others, zone, moment)).max().unwrap_or(0);
            let total = self.license(name).total;
            if count.saturating_add(taken) > total {
                return Err(Refusal::new("Invalid license specification").note(format!(
                    "it overlaps with another reservation of {name} licenses: {taken} of {total} are reserved then"
                )));
            }
        }
        Ok(())
    }

    /// A job that may still have the node when the reservation begins.
    fn job_on(&self, reservation: &Reservation, id: NodeId) -> Option<Refusal> {
        let node = self.state.node(id)?;
        let mut jobs =
            node.jobs.iter().filter_map(|id| self.state.jobs.get(id)).filter(|_| !reservation.flags.ignore_jobs);
        let job = jobs.find(|job| {
            let is_guest = job.details().reservation.as_ref() == Some(&reservation.name);
            job.ended.is_none() && !is_guest && job.limit_time().is_none_or(|end| end > reservation.start)
        })?;
        Some(Refusal::busy().note(format!(
            "job {} may still run on {} then; Flags=IGNORE_JOBS allows that",
            job.label(),
            node.name
        )))
    }
}
