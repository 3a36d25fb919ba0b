//! `sreport reservation Utilization`.

use conf::units::format_seconds;
use itertools::Itertools;
use proto::Time;
use proto::accounting::{ReservationRecord, ReservationReport, count_of};

use super::conditions::Scale;
use super::reports::Sheet;
use crate::accounting::table::{Named, choose_named, field};
use crate::failure::Failure;
use crate::text::Clock;

/// One TRES of one reservation.
struct Line<'a> {
    reservation: &'a ReservationRecord,
    tres: &'a str,
    layout: &'a Layout<'a>,
    now: Time,
}

pub(super) struct Layout<'a> {
    pub cluster: &'a str,
    pub clock: &'a Clock,
    pub scale: Scale,
    /// Empty for those that each reservation shows in scontrol.
    pub tres: &'a [String],
    pub format: Option<&'a str>,
}

impl Line<'_> {
    fn count(&self) -> u64 {
        count_of(&self.reservation.tres, self.tres)
    }

    /// In TRES-seconds, up to now.
    fn reserved(&self) -> u64 {
        self.count().saturating_mul(self.reservation.seconds(self.now))
    }

    fn allocated(&self) -> u64 {
        count_of(&self.reservation.allocated, self.tres)
    }

    fn show(&self, seconds: u64) -> String {
        self.layout.scale.show(seconds, self.reserved())
    }
}

type Read = fn(&Line<'_>) -> String;

#[rustfmt::skip]
const FIELDS: &[Named<Read>] = &[
    (&["Allocated"], field("Allocated", 20, |line| line.show(line.allocated()))),
    (&["Associations"], field("Associations", 15, |line| line.reservation.associations.iter().join(","))),
    (&["Cluster"], field("Cluster", 9, |line| line.layout.cluster.to_owned())),
    (&["End"], field("End", 19, |line| line.layout.clock.format(line.reservation.end))),
    (&["Flags"], field("Flags", 20, |line| line.reservation.flags.clone())),
    (&["Idle"], field("Idle", 20, |line| line.show(line.reserved().saturating_sub(line.allocated())))),
    (&["Name"], field("Name", 9, |line| line.reservation.name.clone())),
    (&["Nodes"], field("Nodes", 15, |line| line.reservation.nodes.clone())),
    (&["ReservationId"], field("Id", 8, |line| line.reservation.id.to_string())),
    (&["Start"], field("Start", 19, |line| line.layout.clock.format(line.reservation.start))),
    (&["TotalTime"], field("TotalTime", 9, |line| format_seconds(line.reservation.seconds(line.now)))),
    (&["TresCount", "CPUCount"], field("TRES count", 10, |line| line.count().to_string())),
    (&["TresName"], field("TRES Name", 14, |line| line.tres.to_owned())),
    (&["TresTime", "CPUTime"], field("TRES Time", 9, |line| format_seconds(line.reserved()))),
];

pub(super) fn build(report: &ReservationReport, layout: &Layout<'_>) -> Result<Sheet, Failure> {
    let chosen = choose_named(FIELDS, layout.format.unwrap_or("Cluster,Name,Start,End,TresName,Allocated,Idle"))?;
    let mut rows = Vec::new();
    for reservation in &report.reservations {
        let own = reservation.shown_tres().to_counts();
        let names: Vec<&String> = if layout.tres.is_empty() {
            own.iter().map(|(name, _)| name).collect()
        } else {
            layout.tres.iter().collect()
        };
        for tres in names {
            let line = Line { reservation, tres, layout, now: report.now };
            if line.count() > 0 {
                rows.push(chosen.iter().map(|field| (field.read)(&line)).collect());
            }
        }
    }
    let columns = chosen.iter().map(|field| (field.name.to_owned(), field.width)).collect();
    Ok(Sheet { title: "Reservation Utilization".to_owned(), columns, rows })
}
