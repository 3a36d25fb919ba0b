//! Tells the history what reservations have, for `sreport reservation`.

use std::sync::Arc;

use imbl::OrdMap;
use proto::accounting::ReservationRecord;

use crate::accounts::{Ledger, Tres, TresName};
use crate::change::HistoryEntry;
use crate::context::Context;
use crate::model::Reservation;
use crate::nodes::NodeTable;

type Reservations = OrdMap<String, Arc<Reservation>>;

#[derive(Default)]
pub(crate) struct ReservationLog {
    /// What the history was last told. At a start that is not known.
    told: Option<Reservations>,
}

impl ReservationLog {
    pub fn follow(&mut self, cx: &mut Context, present: &Reservations, nodes: &NodeTable, ledger: &Ledger) {
        if self.told.as_ref().is_some_and(|told| told.ptr_eq(present) || (told.is_empty() && present.is_empty())) {
            return;
        }
        let is_first = self.told.is_none();
        let told = self.told.replace(present.clone()).unwrap_or_default();
        let is_news = |it: &&Arc<Reservation>| told.get(&it.name).is_none_or(|old| !Arc::ptr_eq(old, it));
        // One with TIME_FLOAT moves every second, and takes no job.
        let fixed = present.values().filter(|it| it.flags.lead.is_none());
        let changed: Vec<_> = fixed.filter(is_news).map(|it| record(it, nodes, ledger)).collect();
        if !is_first && changed.is_empty() && told.keys().eq(present.keys()) {
            return;
        }
        cx.tell_history(HistoryEntry::Reservations { changed, names: present.keys().cloned().collect(), now: cx.now });
    }
}

fn record(reservation: &Reservation, nodes: &NodeTable, ledger: &Ledger) -> ReservationRecord {
    ReservationRecord {
        name: reservation.name.clone(),
        start: reservation.start,
        end: reservation.end,
        nodes: conf::hostlist::compress_sorted(&reservation.nodes),
        has_whole_nodes: !reservation.is_partial(),
        tres: resources(reservation, nodes).to_counts(),
        flags: reservation.flags.words().join(","),
        associations: ledger.association_ids(&reservation.users, &reservation.accounts),
        ..ReservationRecord::default()
    }
}

fn resources(reservation: &Reservation, nodes: &NodeTable) -> Tres {
    let mut tres = Tres::default();
    if !reservation.is_partial() {
        tres = nodes.total_of(&nodes.set_of(&reservation.nodes));
    }
    for (name, part) in reservation.parts() {
        let Some(node) = nodes.named(name) else { continue };
        tres.add_all(&Tres::of(part.cpus.len().into(), part.memory_mb, 0));
        for device in part.devices.iter().filter_map(|&place| node.inventory.devices.get(place as usize)) {
            tres.add(TresName::gres(&device.name, None), 1);
            if let Some(kind) = &device.kind {
                tres.add(TresName::gres(&device.name, Some(kind)), 1);
            }
        }
    }
    for (name, count) in &reservation.licenses {
        tres.add(TresName::license(name), (*count).into());
    }
    tres
}
