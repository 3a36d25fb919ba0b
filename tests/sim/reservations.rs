//! Reservations that overlap, and that repeat.

use std::sync::Arc;

use conf::time::{TimeZone, Toward, parse_in};
use proto::control::{Entity, Verb};
use proto::{JobState, Refusal};

use crate::users::cluster;
use crate::world::World;
use JobState::{Pending, Running};

const NODES: &str =
    "Licenses=solver:4\nNodeName=n[1-2] CPUs=4 RealMemory=8000\nPartitionName=main Nodes=ALL Default=YES";
const OVERLAPS: &str = "Requested reservation overlaps with another reservation";

fn create(world: &mut World, name: &str, settings: &str) -> Result<(), Refusal> {
    world
        .administer(Verb::Create, Entity::Reservation, &format!("ReservationName={name} Users=first {settings}"))
        .map(drop)
}

#[test]
fn maintenance_closes_its_nodes_to_other_reservations() {
    for flags in ["", "Flags=OVERLAP", "Flags=FLEX"] {
        let mut world = cluster(NODES);
        create(&mut world, "course", &format!("Nodes=n1 Duration=600 {flags}")).unwrap();
        create(&mut world, "work", "Nodes=ALL StartTime=now+30minutes Duration=60 Flags=MAINT").unwrap();
        let [long, short] = ["time=40", "time=20"].map(|time| world.submit(100, &format!("reservation=course {time}")));
        assert_eq!(world.reason(long), "ReqNodeNotAvail, Reserved for maintenance", "{flags}");
        assert_eq!(world.state(short), Running);
        world.run_for(1800);
        // The second waits for the first, so only backfill can start the third.
        let own = ["nodes=2 cpus=3", "nodes=2 cpus=4", "nodelist=n1 time=1"]
            .map(|options| world.submit(200, &format!("reservation=work {options}")));
        assert_eq!(own.map(|id| world.state(id)), [Running, Pending, Running]);
        assert_eq!(world.state(long), Pending);
        world.run_for(3600);
        assert_eq!(world.state(long), Running);
    }
}

#[test]
fn a_job_that_may_outlast_its_reservation_stays_out_of_the_next() {
    for (conf, flags) in [("ResvOverRun=30", ""), ("", "Flags=FLEX")] {
        let mut world = cluster(&format!("{conf}\n{NODES}"));
        create(&mut world, "course", &format!("Nodes=ALL Duration=60 {flags}")).unwrap();
        create(&mut world, "next", "Nodes=ALL StartTime=now+70minutes Duration=60 Flags=DAILY").unwrap();
        let ids = ["time=80", "time=65"].map(|time| world.submit(100, &format!("reservation=course {time}")));
        assert_eq!(ids.map(|id| world.state(id)), [Pending, Running], "{conf}{flags}");
    }
}

#[test]
fn no_round_is_booked_twice() {
    let weekly = "StartTime=now+1day Duration=120 Flags=WEEKLY";
    for (other, clashes) in [
        ("StartTime=now+8days Duration=60", true),
        ("StartTime=now+701days Duration=60", true),
        ("StartTime=now+2days Duration=60 Flags=DAILY", true),
        ("StartTime=now+100days Duration=5 Flags=HOURLY", true),
        ("StartTime=now+2days Duration=30-0", true),
        ("StartTime=now+9days Duration=60", false),
        ("StartTime=now+2days Duration=120 Flags=WEEKLY", false),
        ("StartTime=now+3hours Duration=60 Flags=DAILY", false),
    ] {
        for (what, phrase) in [("Nodes=n1", OVERLAPS), ("Licenses=solver:3", "Invalid license specification")] {
            for (first, second) in [(weekly, other), (other, weekly)] {
                let mut world = cluster(NODES);
                create(&mut world, "first", &format!("{what} {first}")).unwrap();
                let refusal = create(&mut world, "second", &format!("{what} {second}")).err();
                assert_eq!(refusal.map(|it| it.phrase), clashes.then(|| phrase.into()), "{what} {first}, {second}");
            }
        }
    }
}

#[test]
fn counts_and_updates_mind_later_rounds() {
    let mut world = cluster(NODES);
    create(&mut world, "daily", "Nodes=n1 Licenses=solver:2 StartTime=now+3days Duration=60 Flags=DAILY").unwrap();
    create(&mut world, "counted", "NodeCnt=1 Licenses=solver:2 StartTime=now+9days Duration=60").unwrap();
    assert_eq!(&*world.snapshot.reservations["counted"].nodes[0], "n2");
    create(&mut world, "once", "Nodes=n1 StartTime=now+1day Duration=60").unwrap();
    create(&mut world, "guest", "Nodes=n1 StartTime=now+5days Duration=60 Flags=OVERLAP").unwrap();
    for change in ["once Flags=WEEKLY", "guest Flags-=OVERLAP", "counted Licenses=solver:3"] {
        let updated = world.administer(Verb::Update, Entity::Reservation, &format!("ReservationName={change}"));
        assert!(updated.is_err(), "{change}");
    }
}

#[test]
fn a_job_gives_its_licenses_back_before_a_reservation_needs_them() {
    let mut world = cluster(NODES);
    create(&mut world, "morning", "Licenses=solver:3 StartTime=now+1hour Duration=60 Flags=DAILY").unwrap();
    create(&mut world, "evening", "Licenses=solver:3 StartTime=now+9hours Duration=60 Flags=DAILY").unwrap();
    let endless = world.submit(100, "licenses=solver:1");
    let shortened = world.submit(100, "licenses=solver:2 time=600 time-min=10");
    assert_eq!((world.state(endless), world.job(shortened).time_limit), (Running, Some(59)));
}

#[test]
fn a_daily_reservation_keeps_its_hours_when_the_clocks_change() {
    let mut world = cluster(NODES);
    // The run begins on 15 January. Summer time begins on the 17th, which has no 02:30, and ends on the 20th.
    let zone = TimeZone::posix("STD-1DST,J17/2,J20/3").unwrap();
    Arc::make_mut(&mut world.config).time_zone = zone.clone();
    world.restart();
    let at = |day: u32, time: &str| parse_in(&format!("2027-01-{day}T{time}"), 0, Toward::Future, &zone).unwrap();
    let hours = format!("StartTime=@{} EndTime=@{}", at(16, "02:30"), at(16, "06:00"));
    create(&mut world, "night", &format!("Nodes=n1 {hours} Flags=DAILY")).unwrap();
    let after = format!("Nodes=n1 StartTime=@{} Duration=60", at(18, "06:00"));
    create(&mut world, "after", &after).unwrap();
    for day in 17..=21 {
        world.run_to(at(day - 1, "12:00") * 1000);
        world.restart();
        let round = &world.snapshot.reservations["night"];
        assert_eq!((round.start, round.end), (at(day, "02:30"), at(day, "06:00")), "day {day}");
    }
}
