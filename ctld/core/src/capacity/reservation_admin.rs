//! `scontrol create`, `update` and `delete` for reservations.

use std::sync::Arc;

use proto::control::{Reply, Settings, Verb};
use proto::{Caller, Refusal};
use select_tres::FOREVER;

use super::reservation_nodes::{Chooser, Surroundings};
use super::reservation_words::{Draft, NAME_KEYS, explained, malformed};
use super::{Capacity, recurrence};
use crate::context::Context;
use crate::model::Reservation;
use crate::refusal::Refused;
use crate::settings;

impl Surroundings<'_> {
    /// Under `USER_DELETE` its users may delete a reservation, or skip a round of it.
    pub fn check_may_change(
        &self,
        caller: &Caller,
        verb: Verb,
        settings: &Settings,
        target: Option<&Reservation>,
    ) -> Result<(), Refusal> {
        let is_theirs = |target: &Reservation| {
            let for_any_qos = Reservation { qos: Vec::new(), ..target.clone() };
            (target.flags.user_delete || self.policy.config.daemons.user_resv_delete)
                && for_any_qos.is_open_to(&self.policy.ledger, caller)
        };
        let only_skips = settings::read(settings).all(|word| word.key == "skip" || NAME_KEYS.contains(&&*word.key));
        let gives_up = verb == Verb::Delete || (verb == Verb::Update && skips(settings) && only_skips);
        if self.policy.is_operator(caller) || (gives_up && target.is_some_and(is_theirs)) {
            return Ok(());
        }
        Err(Refused::Unprivileged.note("only an operator may do that"))
    }

    fn check_unused(&self, capacity: &Capacity, name: &str) -> Result<(), Refusal> {
        let Some(job) = capacity.user_of(name, self.jobs) else { return Ok(()) };
        let is_private = self.policy.config.accounting.private_data.jobs;
        let job = if is_private { "a job".to_owned() } else { format!("job {}", job.label()) };
        Err(Refused::ReservationInUse.note(format!("{job} runs in it or waits for it")))
    }
}

fn skips(settings: &Settings) -> bool {
    settings::find(settings, &["skip"]).is_some()
}

impl Capacity {
    pub fn reservation_named_in(&self, settings: &Settings) -> Option<&Arc<Reservation>> {
        self.reservations.get(settings::find(settings, NAME_KEYS)?)
    }

    pub fn administer_reservation(
        &mut self,
        cx: &mut Context,
        around: &Surroundings,
        verb: Verb,
        settings: &Settings,
    ) -> Result<Reply, Refusal> {
        let name = settings::find(settings, NAME_KEYS).unwrap_or_default();
        let chooser = Chooser { capacity: self, around, now: cx.now };
        let mut lines = Vec::new();
        match (verb, self.reservations.get(name)) {
            (Verb::Create, Some(_)) => return Err(Refused::ReservationExists.note(format!("{name} exists already"))),
            (Verb::Create, None) if name.contains(',') => {
                return Err(
                    Refused::Reservation.note("a name cannot have a comma, which separates a job's reservations")
                );
            }
            (Verb::Create, None) => {
                let mut reservation = chooser.edited(None, settings, &mut lines)?;
                reservation.name = if name.is_empty() { self.name_for(&reservation) } else { name.into() };
                lines.insert(0, reservation.name.clone());
                self.put_reservation(cx, reservation);
            }
            (_, None) => return Err(Refused::Reservation.note(format!("there is no reservation {name}"))),
            (Verb::Update, Some(existing)) => {
                let reservation = chooser.edited(Some(existing), settings, &mut lines)?;
                if skips(settings) {
                    around.check_unused(self, name)?;
                }
                if existing.is_active(cx.now) && existing.flags.lead.is_none() && reservation.start > cx.now {
                    self.tell_of_end(cx, name);
                }
                self.put_reservation(cx, reservation);
            }
            (Verb::Delete, Some(_)) => {
                around.check_unused(self, name)?;
                self.drop_reservation(cx, name);
            }
        }
        self.index_reservations(cx, around.nodes);
        Ok(if lines.is_empty() { Reply::Done } else { Reply::Lines(lines) })
    }

    fn name_for(&self, reservation: &Reservation) -> String {
        let owner = reservation.guest_lists().into_iter().flatten().next();
        let owner = owner.map_or("resv", |name| name.trim_start_matches('-'));
        let mut names = (1_u64..).map(|number| format!("{owner}_{number}"));
        names.find(|name| !self.reservations.contains_key(name)).unwrap_or_default()
    }
}

impl Chooser<'_> {
    /// What the words make of an existing reservation, or of a new one.
    fn edited(
        &self,
        existing: Option<&Reservation>,
        settings: &Settings,
        warnings: &mut Vec<String>,
    ) -> Result<Reservation, Refusal> {
        let blank = Reservation::default();
        let before = existing.unwrap_or(&blank);
        let mut draft = Draft::read(before, settings, self.capacity, self.around.policy, self.now)?;
        draft.settle_times(existing, &self.capacity.config.time_zone, self.now)?;
        self.check_guests(&draft.reservation, existing)?;
        self.settle_request(&mut draft, existing, warnings)?;
        let Draft { mut reservation, nodes, count, .. } = draft;

        let has_new_start = before.start != reservation.start;
        let has_moved =
            has_new_start || before.end != reservation.end || before.flags.repeat() != reservation.flags.repeat();
        let has_new_nodes = nodes.is_some() || count.is_some();
        let is_resized = before.size != reservation.size;
        let may_overlap_no_more = before.flags.may_overlap() && !reservation.flags.may_overlap();
        if has_new_nodes || has_moved || is_resized || may_overlap_no_more {
            if reservation.is_partial() {
                self.choose_parts(&mut reservation, before, nodes.as_deref(), count)?;
            } else {
                if has_new_nodes {
                    self.choose_nodes(&mut reservation, nodes.as_deref(), count)?;
                }
                reservation.parts.clear();
                self.check_nodes(&reservation, has_new_nodes || has_new_start || is_resized)?;
            }
        }
        if has_moved || before.licenses != reservation.licenses {
            self.check_licenses(&reservation)?;
        }
        Ok(reservation)
    }

    fn check_guests(&self, reservation: &Reservation, existing: Option<&Reservation>) -> Result<(), Refusal> {
        if existing.is_some_and(|before| before.guest_lists() == reservation.guest_lists()) {
            return Ok(());
        }
        if reservation.guest_lists().iter().all(|list| list.is_empty()) {
            return Err(match existing {
                Some(_) => Refused::ReservationForNobody.into(),
                None => malformed("Either Users/Groups, AllowedPartitions, QOS and/or Accounts must be specified"),
            });
        }
        if !reservation.users.is_empty() && !reservation.groups.is_empty() {
            return Err(match existing {
                Some(_) => Refused::ReservationUsersAndGroups.into(),
                None => {
                    malformed("Users and Groups are mutually exclusive.  You can have one or the other, but not both")
                }
            });
        }
        // A name that was there before may have been deleted since.
        let added = |list: fn(&Reservation) -> &Vec<String>| {
            let is_new = move |name: &&String| existing.is_none_or(|before| !list(before).contains(name));
            list(reservation).iter().filter(is_new).map(|name| name.trim_start_matches('-'))
        };
        let policy = self.around.policy;
        added(|it| &it.accounts).try_for_each(|name| policy.ledger.check_account_exists(name))?;
        added(|it| &it.qos).try_for_each(|name| policy.ledger.check_qos_exists(name))?;
        added(|it| &it.allowed_partitions).try_for_each(|name| policy.partition_named(name).map(drop))
    }

    /// Spells out which nodes the words ask for, and sets the flags that say how they were chosen.
    fn settle_request(
        &self,
        draft: &mut Draft,
        existing: Option<&Reservation>,
        warnings: &mut Vec<String>,
    ) -> Result<(), Refusal> {
        let Draft { reservation, nodes: list, count, .. } = draft;
        let is_whole = !reservation.is_partial();
        if existing.is_none() && reservation.partition.is_none() {
            reservation.partition = reservation.allowed_partitions.iter().find(|name| !name.starts_with('-')).cloned();
        }
        if list.take_if(|list| list.is_empty()).is_some() {
            *count = count.or(Some(reservation.nodes.len()).filter(|present| *present > 0));
            reservation.flags.named_nodes = false;
        }
        if existing.is_none() && list.is_none() && is_whole {
            if reservation.flags.any_nodes && !reservation.licenses.is_empty() {
                if count.take().is_some() {
                    warnings.push("NodeCnt has no effect beside ANY_NODES: the reservation has only licenses".into());
                }
            } else if count.is_none() {
                *count = Self::counted_in_features(reservation)?;
                if count.is_none() && reservation.partition.is_some() {
                    *list = Some("ALL".into());
                } else if count.is_none() && reservation.licenses.is_empty() {
                    return Err(malformed("CoreCnt, Nodes, NodeCnt, TRES or Watts must be specified")
                        .note("PartitionName or Licenses will do too; there are no Watts"));
                }
            }
        }

        let is_all = count.is_none() && list.as_ref().is_some_and(|list| list.eq_ignore_ascii_case("ALL"));
        let has_new_nodes = list.is_some() || count.is_some();
        let has_partition = reservation.partition.is_some();
        let newly_follows = reservation.flags.partition_nodes && !existing.is_some_and(|it| it.flags.partition_nodes);
        if newly_follows && !(is_all && has_partition && is_whole) {
            return Err(malformed("PART_NODES flag requires specifying a Partition and ALL nodes"));
        }
        if has_new_nodes {
            reservation.flags.named_nodes |= list.is_some();
            reservation.flags.partition_nodes = is_all && has_partition && is_whole;
            reservation.flags.all_nodes = is_all && !has_partition;
        }
        if existing.is_none() && count.is_some() && list.is_none() {
            reservation.partition = self.home_of(reservation).map(|home| home.config.name.clone());
        }
        let has_new_features = existing.is_some_and(|before| before.features != reservation.features);
        if has_new_features && reservation.features.is_some() && !has_new_nodes {
            return Err(Refused::NotSupported.note("new Features need Nodes or NodeCnt too"));
        }
        check_flags(reservation, existing.is_none())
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

fn check_flags(reservation: &Reservation, is_new: bool) -> Result<(), Refusal> {
    let flags = reservation.flags;
    let replaces = flags.replace || flags.replace_down;
    if replaces && (flags.is_static || flags.maintenance) {
        let line = "REPLACE and REPLACE_DOWN flags cannot be used with STATIC_ALLOC or MAINT flags";
        return Err(explained(line, Refused::NotSupported));
    }
    if replaces && flags.named_nodes && is_new {
        let line =
            "REPLACE or REPLACE_DOWN flags should be used with the NodeCnt reservation option; do not specify Nodes";
        return Err(explained(line, Refused::NodeName));
    }
    if replaces && flags.named_nodes {
        let line = "Reservation can't be updated with REPLACE or REPLACE_DOWN flags; they should be updated on a NodeCnt reservation";
        return Err(explained(line, Refused::NotSupported));
    }
    if flags.replace && reservation.is_partial() {
        let line =
            "REPLACE or REPLACE_DOWN flags should be used with the NodeCnt reservation option; do not specify CoreCnt";
        return Err(explained(line, Refusal::new("CPU count specification invalid")).note("REPLACE is for whole nodes"));
    }
    if flags.maintenance && reservation.is_partial() {
        return Err(Refused::Reservation.note("a reservation with Flags=MAINT has whole nodes"));
    }
    Ok(())
}
