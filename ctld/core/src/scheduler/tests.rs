use proto::{JobId, JobOptions};

use super::{Scheduler, Start};
use crate::description::Spec;
use crate::model::{Gang, Part};
use crate::reason::Reason;
use crate::testing::{Bench, context, spec};

fn job(bench: &Bench, cpus: u32, minutes: u32) -> Spec {
    spec(&bench.config, cpus, JobOptions { time_limit: Some(minutes), ..JobOptions::default() })
}

/// Queues the jobs as one gang.
fn enqueue(bench: &mut Bench, scheduler: &mut Scheduler, specs: Vec<Spec>) -> JobId {
    let jobs: Vec<_> = specs.into_iter().map(|spec| bench.add(spec)).collect();
    let later: Vec<Part> = jobs[1..].iter().map(|(_, demand)| Part::from([demand.clone()])).collect();
    let (first, demand) = &jobs[0];
    let gang = Gang::new(demand.clone(), &later).unwrap();
    scheduler.enqueue(&bench.site(), bench.jobs.get(*first).unwrap(), vec![gang], None);
    scheduler.update_order(&bench.site(), true);
    *first
}

fn main_pass(bench: &Bench, scheduler: &mut Scheduler) -> Option<Start> {
    let mut pass = scheduler.begin_pass(&bench.site());
    scheduler.next_start(&bench.site(), &mut context(), &mut pass, &mut 100)
}

fn nodes_of(start: &Start) -> Vec<&str> {
    start.launches.iter().map(|launch| launch.placement.nodelist.as_str()).collect()
}

#[test]
fn the_main_pass_lets_no_job_overtake_and_backfill_only_a_short_one() {
    let mut bench = Bench::new("");
    let mut scheduler = Scheduler::default();
    bench.run(job(&bench, 4, 30));
    let specs = [vec![job(&bench, 4, 10), job(&bench, 4, 10)], vec![job(&bench, 1, 31)], vec![job(&bench, 1, 30)]];
    let [wide, long, short] = specs.map(|specs| enqueue(&mut bench, &mut scheduler, specs));

    assert!(main_pass(&bench, &mut scheduler).is_none());
    assert_eq!([scheduler.reason(wide), scheduler.reason(long)], [Reason::Resources, Reason::Priority]);
    assert!(scheduler.begin_backfill(&bench.site()));
    let start = scheduler.next_backfill(&bench.site(), &mut context(), &mut 1000).unwrap();
    assert_eq!(start.first_job(), short);
}

#[test]
fn a_part_that_can_use_only_one_node_gets_it() {
    let mut bench = Bench::new("");
    let mut scheduler = Scheduler::default();
    let mut choosy = job(&bench, 4, 10);
    choosy.edit_ask(|ask| ask.nodelist = Some("n1".into()));
    let specs = vec![job(&bench, 4, 10), choosy];
    enqueue(&mut bench, &mut scheduler, specs);
    assert_eq!(nodes_of(&main_pass(&bench, &mut scheduler).unwrap()), ["n2", "n1"]);
}

#[test]
fn a_job_of_a_higher_tier_names_its_victim_and_waits_for_it() {
    let tiers = "PreemptType=preempt/partition_prio\nPreemptMode=CANCEL\nPartitionName=high Nodes=ALL PriorityTier=2";
    let mut bench = Bench::new(tiers);
    let mut scheduler = Scheduler::default();
    bench.run(job(&bench, 4, 30));
    let younger = bench.run(job(&bench, 4, 30));
    let mut urgent = job(&bench, 2, 10);
    urgent.details.partitions = vec!["high".into()];
    enqueue(&mut bench, &mut scheduler, vec![urgent]);

    let start = main_pass(&bench, &mut scheduler).unwrap();
    assert_eq!(Vec::from_iter(start.victims.iter().map(|victim| victim.job)), [younger.id]);
    assert_eq!(start.awaited, [u64::from(younger.id)]);
}

#[test]
fn a_job_that_names_a_node_out_of_service_stalls_and_holds_nobody_up() {
    let mut bench = Bench::new("");
    let mut scheduler = Scheduler::default();
    bench.capacity.set_status(0, select_tres::Status::Unavailable);
    let mut choosy = job(&bench, 1, 10);
    choosy.edit_ask(|ask| ask.nodelist = Some("n1".into()));
    let [stalled, other] = [choosy, job(&bench, 1, 10)].map(|spec| enqueue(&mut bench, &mut scheduler, vec![spec]));

    assert_eq!(main_pass(&bench, &mut scheduler).unwrap().first_job(), other);
    assert_eq!(scheduler.reason(stalled), Reason::RequiredNodesUnavailable("n1".into()));
}
