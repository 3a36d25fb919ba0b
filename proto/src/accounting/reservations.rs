//! Reservations, past and present, and what jobs used of them.

use super::{Tres, TresCounts, TresName};
use crate::Time;

message! {
    /// For the reservations that last into the period.
    #[derive(Copy)]
    pub struct ReservationQuery {
        pub start: Time,
        pub end: Time,
    }

    pub struct ReservationReport {
        pub now: Time,
        pub reservations: Vec<ReservationRecord>,
    }

    /// A time in which a reservation had the same resources. One that recurs has a record for each round.
    pub struct ReservationRecord {
        /// The same in all records of a reservation. Zero until it is stored.
        pub id: u32,
        pub name: String,
        pub start: Time,
        pub end: Time,
        /// A hostlist.
        pub nodes: String,
        pub has_whole_nodes: bool,
        pub tres: TresCounts,
        pub flags: String,
        /// The ids of those that it names, by their user or their account.
        pub associations: Vec<u32>,
        /// TRES-seconds that its jobs held.
        pub allocated: TresCounts,
    }
}

impl ReservationRecord {
    /// How long it has lasted.
    pub fn seconds(&self, now: Time) -> u64 {
        (self.end.min(now) - self.start).max(0).unsigned_abs()
    }

    /// What `scontrol show reservation` has under `TRES`: of whole nodes, only the CPUs.
    pub fn shown_tres(&self) -> Tres {
        let is_shown = |name: &TresName| !self.has_whole_nodes || matches!(name.split().0, "cpu" | "license");
        Tres::from_counts(&self.tres).filtered(is_shown)
    }
}
