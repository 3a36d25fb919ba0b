//! Reservations that draw jobs, replace nodes, float, idle out or skip days, and jobs that name several.

use proto::control::{Entity, JobAction, Request, Verb};
use proto::{JobState, Refusal, accounting};

use crate::users::{cluster, job, words};
use crate::world::World;
use JobState::{Pending, Running};

const NODES: &str = "NodeName=n[1-2] CPUs=4 RealMemory=8000 Features=ib
                     NodeName=n3 CPUs=4 RealMemory=8000 Features=ib,big
                     PartitionName=main Nodes=ALL Default=YES
                     PartitionName=small Nodes=n1";
const DAY: i64 = 86_400;
const LONG: u32 = 1_000_000;

fn try_create(world: &mut World, name: &str, settings: &str) -> Result<(), Refusal> {
    let words = format!("ReservationName={name} Users=first Duration=60 {settings}");
    world.administer(Verb::Create, Entity::Reservation, &words).map(drop)
}

fn create(world: &mut World, name: &str, settings: &str) {
    try_create(world, name, settings).unwrap();
}

fn update(world: &mut World, settings: &str) -> Result<(), Refusal> {
    world.administer(Verb::Update, Entity::Reservation, &format!("ReservationName=r {settings}")).map(drop)
}

fn set_node(world: &mut World, name: &str, state: &str) {
    world.administer(Verb::Update, Entity::Node, &format!("NodeName={name} State={state} Reason=test")).unwrap();
}

fn nodes(world: &World) -> String {
    conf::hostlist::compress(&world.snapshot.reservations["r"].nodes)
}

fn restart(world: &mut World) {
    world.restart();
    world.run_for(5);
}

#[test]
fn a_job_runs_in_whichever_of_its_reservations_has_room() {
    let mut world = cluster(NODES);
    create(&mut world, "a", "Nodes=n1");
    create(&mut world, "b", "Nodes=n2");
    let ids = [(); 3].map(|()| world.submit(LONG, "reservation=a,b cpus=4"));
    restart(&mut world);
    assert_eq!(ids.map(|id| world.job(id).reservation()), [Some("a"), Some("b"), Some("a,b")]);
    assert_eq!(ids.map(|id| world.state(id)), [Running, Running, Pending]);
    let refusal = world.try_submit("first", &job(1, "reservation=a,c")).unwrap_err();
    assert_eq!(refusal.phrase, "Requested reservation is invalid");
    assert!(world.administer(Verb::Delete, Entity::Reservation, "ReservationName=b").is_err());
}

#[test]
fn a_magnetic_reservation_draws_its_guests_while_it_holds_and_leaves_them_their_time() {
    let mut world = cluster(NODES);
    create(&mut world, "r", "Nodes=n3 StartTime=now+10minutes Flags=MAGNETIC");
    let early = world.submit(LONG, "nodes=2 cpus=4");
    let stranger = world.try_submit("second", &job(LONG, "time=120")).unwrap();
    let guest = world.submit(LONG, "time=120");
    assert_eq!([early, stranger, guest].map(|id| world.state(id)), [Running, Pending, Pending]);
    world.run_for(600);
    restart(&mut world);
    assert_eq!([early, stranger, guest].map(|id| world.job(id).reservation()), [None, None, Some("r")]);
    world.run_for(3700);
    assert_eq!((world.state(guest), world.job(guest).time_limit), (Running, Some(120)));
}

#[test]
fn a_lost_node_is_replaced_as_soon_as_another_is_idle() {
    for (settings, replaces) in
        [("NodeCnt=1", true), ("NodeCnt=1 Flags=STATIC_ALLOC", false), ("Nodes=n1", false), ("CoreCnt=4", true)]
    {
        let mut world = cluster(NODES);
        create(&mut world, "r", settings);
        world.submit(100, "nodelist=n2 cpus=4");
        world.submit(LONG, "nodelist=n3 cpus=4");
        let waiting = world.submit(LONG, "cpus=4");
        set_node(&mut world, "n1", "DRAIN");
        restart(&mut world);
        assert_eq!(nodes(&world), "n1");
        world.run_for(120);
        let expected = if replaces { ("n2".to_owned(), Pending) } else { ("n1".to_owned(), Running) };
        assert_eq!((nodes(&world), world.state(waiting)), expected, "{settings}");
    }
}

#[test]
fn replace_keeps_an_idle_node_ready() {
    let mut world = cluster(NODES);
    create(&mut world, "r", "NodeCnt=1 Flags=REPLACE");
    for (seconds, expected) in [(100, "n2"), (LONG, "n3"), (LONG, "n3")] {
        let id = world.submit(seconds, "reservation=r cpus=4");
        assert_eq!((world.state(id), nodes(&world).as_str()), (Running, expected));
    }
    world.run_for(120);
    assert_eq!(nodes(&world), "n1");
}

#[test]
fn a_floating_reservation_is_always_ahead() {
    let mut world = cluster(NODES);
    create(&mut world, "r", "Nodes=ALL StartTime=now+30minutes Flags=TIME_FLOAT");
    world.run_for(3 * 3600);
    restart(&mut world);
    let ids = ["time=40", "time=25"].map(|time| world.submit(60, time));
    assert_eq!(ids.map(|id| world.state(id)), [Pending, Running]);
    let now = world.now / 1000;
    assert_eq!(world.snapshot.reservations["r"].times(now), (now + 1800, now + 5400));
    assert!(world.try_submit("first", &job(1, "reservation=r")).is_err());
}

#[test]
fn an_idle_reservation_is_purged_or_goes_on_to_its_next_round() {
    for flags in ["PURGE_COMP=2", "PURGE_COMP=2,DAILY"] {
        let mut world = cluster(NODES);
        create(&mut world, "r", &format!("Nodes=n1 Flags={flags}"));
        let start = world.snapshot.reservations["r"].start;
        let start_now = |world: &World| world.snapshot.reservations.get("r").map(|it| it.start);
        world.submit(300, "reservation=r");
        restart(&mut world);
        world.run_for(400);
        assert_eq!(start_now(&world), Some(start));
        world.run_for(30);
        assert_eq!(start_now(&world), flags.ends_with("DAILY").then_some(start + DAY));
    }
}

#[test]
fn weekdays_and_weekends_take_turns() {
    let mut world = cluster(NODES);
    // The run begins on a Friday.
    let saturday = "2027-01-16T09:00";
    create(&mut world, "r", "Nodes=n1 StartTime=2027-01-18T09:00 Flags=WEEKDAY");
    create(&mut world, "other", &format!("Nodes=n1 StartTime={saturday} Flags=WEEKEND"));
    assert!(try_create(&mut world, "clash", "Nodes=n1 StartTime=2027-06-06T09:30").is_err());
    let first = world.snapshot.reservations["r"].start;
    for day in [1, 2, 3, 4, 7, 8] {
        update(&mut world, "Skip=").unwrap();
        restart(&mut world);
        assert_eq!(world.snapshot.reservations["r"].start, first + day * DAY);
    }
    world.run_for(3 * DAY);
    assert_eq!(world.snapshot.reservations["other"].start, first + 5 * DAY);
}

#[test]
fn force_start_begins_with_the_round_that_is_not_over() {
    let mut world = cluster(NODES);
    let settings = "Nodes=n1 StartTime=now-2890minutes Flags=DAILY";
    assert_eq!(try_create(&mut world, "r", settings).unwrap_err().phrase, "Invalid time specified");
    create(&mut world, "r", &format!("{settings},FORCE_START"));
    assert!(world.snapshot.reservations["r"].is_active(world.now / 1000));
}

#[test]
fn jobs_that_outwait_their_reservation_stay_until_released() {
    for (flags, state) in [("", Pending), ("Flags=NO_HOLD_JOBS_AFTER", Running)] {
        let mut world = cluster(NODES);
        create(&mut world, "r", &format!("Nodes=n1 {flags}"));
        let first = world.submit(LONG, "nodelist=n2 time=70");
        let id = world.submit(LONG, &format!("reservation=r dependency=afterany:{first}"));
        world.run_for(4300);
        assert_eq!(world.state(id), state);
        if state == Pending {
            assert_eq!(world.reason(id), "Reservation r was deleted");
            world.act(id, JobAction::Release).unwrap();
        }
        assert_eq!((world.state(id), world.job(id).reservation()), (Running, None));
    }
}

#[test]
fn running_jobs_follow_their_reservations_end() {
    let mut world = cluster(NODES);
    create(&mut world, "r", "Nodes=n1");
    let ids = ["time=100", "time=40"].map(|time| world.submit(LONG, &format!("reservation=r {time}")));
    update(&mut world, "Duration+=120").unwrap();
    assert_eq!(ids.map(|id| world.job(id).time_limit), [Some(100), Some(40)]);
    update(&mut world, "Duration=10").unwrap();
    world.run_for(620);
    assert_eq!(ids.map(|id| world.state(id)), [JobState::Timeout; 2]);
}

#[test]
fn resizing_keeps_the_nodes_that_have_its_jobs() {
    let mut world = cluster(NODES);
    create(&mut world, "r", "Nodes=n[1-2]");
    world.submit(LONG, "reservation=r nodelist=n2");
    for (change, expected) in
        [("NodeCnt=1", "n2"), ("Nodes+=n3", "n[2-3]"), ("Nodes=+n1,-n3", "n[1-2]"), ("NodeCnt=3 Nodes=", "n[1-3]")]
    {
        update(&mut world, change).unwrap();
        assert_eq!(nodes(&world), expected, "{change}");
    }
    assert!(update(&mut world, "NodeCnt=4").is_err());
}

#[test]
fn features_may_be_counted() {
    let mut world = cluster(NODES);
    create(&mut world, "r", "Features=[ib*1&big*1]");
    assert_eq!(nodes(&world), "n[1,3]");
    let refusal = try_create(&mut world, "other", "NodeCnt=1 Features=bgi").unwrap_err();
    assert_eq!(refusal.phrase, "Requested node configuration is not available");
}

#[test]
fn a_reservation_of_a_partition_follows_it() {
    let mut world = cluster(NODES);
    create(&mut world, "r", "PartitionName=small");
    world.administer(Verb::Update, Entity::Partition, "PartitionName=small Nodes=n[2-3]").unwrap();
    assert_eq!(nodes(&world), "n[2-3]");
}

#[test]
fn accounts_qos_and_partitions_say_who_may_use_and_delete_it() {
    let mut world = cluster(NODES);
    world.add(accounting::Entity::Qos, "Name=vip");
    world.add(accounting::Entity::Account, "Name=science");
    world.add(accounting::Entity::Account, "Name=physics Parent=science");
    world.add(accounting::Entity::User, "Name=first Account=physics QOS=normal,vip");
    assert!(try_create(&mut world, "r", "Nodes=n1 QOS=vpi").is_err());
    create(&mut world, "r", "Nodes=n1 Users= Accounts=science QOS=vip AllowedPartitions=small Flags=USER_DELETE");
    restart(&mut world);
    for (user, options, is_admitted) in [
        ("first", "qos=vip partition=small", true),
        ("first", "qos=vip partition=main", false),
        ("first", "partition=small", false),
        ("second", "qos=vip partition=small", false),
        ("root", "", true),
    ] {
        let outcome = world.try_submit(user, &job(1, &format!("reservation=r {options}")));
        assert_eq!(outcome.is_ok(), is_admitted, "{user} {options}");
    }
    world.run_for(20);
    for (user, verb, is_done) in
        [("second", Verb::Delete, false), ("first", Verb::Update, false), ("first", Verb::Delete, true)]
    {
        let request = Request::Admin { verb, entity: Entity::Reservation, settings: words("ReservationName=r") };
        let client = world.send_request(user, request);
        assert_eq!(world.await_reply(client).is_ok(), is_done, "{user} {verb:?}");
    }
}
