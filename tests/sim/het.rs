//! Heterogeneous jobs: all components or none, at every turn.

use JobState::{Cancelled, Completed, Failed, Pending, Running, Timeout};
use proto::accounting::Entity::{Account, Qos, User};
use proto::control::{Entity, JobAction, Reply, Request, Verb};
use proto::{JobId, JobState, StepId, StepRequest, Submission};

use crate::users::{cluster, het_job};
use crate::world::World;

const NODES: &str = "NodeName=n[1-2] CPUs=4 RealMemory=8000 Gres=gpu:2\nPartitionName=main Nodes=ALL Default=YES";

fn states(world: &World, id: JobId) -> [JobState; 2] {
    [world.state(id), world.state(id + 1)]
}

fn start(world: &World, id: JobId) -> i64 {
    world.job(id).run().unwrap().start
}

fn limited(qos: &str) -> World {
    let accounting = "AccountingStorageType=accounting_storage/slurmdbd\nAccountingStorageEnforce=limits,qos";
    let mut world = cluster(&format!("{accounting}\nAccountingStorageTRES=gres/gpu\nLicenses=solver:3\n{NODES}"));
    world.add(Qos, &format!("Name=capped {qos}"));
    world.add(Account, "Name=team");
    world.add(User, "Name=first Account=team QOS=capped DefaultQOS=capped");
    world
}

#[test]
fn all_components_are_accepted_or_none() {
    let mut world = limited("MaxSubmitJobsPerUser=2");
    for (options, cause) in [
        ("cpus=1 : gres=gpu:3", "component 1"),
        ("cpus=1 : array=1-2", "cannot be an array"),
        ("nodes=2 cpus=3 : cpus=2", "cannot hold them all at once"),
        ("cpus=1 : cpus=1 : cpus=1", "component 2"),
    ] {
        let refusal = world.try_submit("first", &het_job(10, options)).unwrap_err();
        assert!(refusal.notes.iter().any(|note| note.contains(cause)), "{options}: {refusal:?}");
    }
    assert!(world.snapshot.jobs.by_id().is_empty());
    let submission = Submission { request_id: 9, ..het_job(10, "cpus=1 : cpus=1") };
    let id = world.try_submit("first", &submission).unwrap();
    world.restart();
    assert_eq!(world.try_submit("first", &submission), Ok(id));
    assert_eq!(world.job(id + 1).label(), format!("{id}+1"));
}

#[test]
fn components_start_together_and_end_with_the_script() {
    let mut world = cluster(NODES);
    world.submit(100, "cpus=4 time=2");
    let id = world.submit(50, "cpus=4 status=3 : cpus=4");
    assert_eq!((states(&world, id), world.reason(id + 1).as_str()), ([Pending; 2], "Resources"));
    assert!(world.why(id + 1).contains("planned to start within"));
    world.restart();
    world.run_for(110);
    assert_eq!((states(&world, id), start(&world, id)), ([Running; 2], start(&world, id + 1)));
    assert_eq!(world.snapshot.steps.iter().map(|step| step.key.job.job).collect::<Vec<_>>(), [id]);
    world.restart();
    world.run_for(60);
    assert_eq!(states(&world, id), [Failed; 2]);
}

#[test]
fn an_earlier_component_leaves_a_later_one_the_node_it_needs() {
    let mut world = cluster(NODES);
    let id = world.submit(50, "cpus=1 : nodelist=n1 exclusive=1");
    assert_eq!((world.nodelist(id), world.nodelist(id + 1)), ("n2", "n1"));
}

#[test]
fn small_jobs_pass_it_only_if_they_end_in_time() {
    let mut world = cluster(NODES);
    let first = world.submit(590, "cpus=2 time=10 nodelist=n1");
    world.submit(290, "cpus=2 time=5 nodelist=n2");
    let id = world.submit(50, "cpus=4 time=10 : cpus=4 time=10");
    let (long, short) = (world.submit(600, "cpus=1 time=20"), world.submit(100, "cpus=1 time=2"));
    assert_eq!((world.state(long), world.state(short)), (Pending, Running));
    world.run_for(10);
    assert_eq!(world.snapshot.queue.estimates()[&(id + 1)].start, start(&world, first) + 600);
    world.run_for(600);
    assert_eq!((states(&world, id), world.state(long)), ([Running; 2], Pending));
}

#[test]
fn it_passes_a_higher_job_only_if_every_component_ends_in_time() {
    let mut world = cluster(NODES);
    world.submit(590, "cpus=4 time=10");
    world.submit(50, "nodes=2 cpus=4 time=10");
    let (long, short) = (world.submit(50, "time=5 : time=20"), world.submit(50, "time=5 : time=8"));
    assert_eq!((states(&world, long), states(&world, short)), ([Pending; 2], [Running; 2]));
}

#[test]
fn it_ranks_as_its_lowest_component() {
    let mut world = cluster(&format!("{NODES}\nPartitionName=urgent Nodes=ALL PriorityTier=2"));
    world.submit(50, "nodes=2 cpus=4");
    let (earlier, id) = (world.submit(100, "nodes=2 cpus=4"), world.submit(100, "partition=urgent : cpus=4"));
    world.run_for(60);
    assert_eq!((world.state(earlier), states(&world, id)), (Running, [Pending; 2]));
}

#[test]
fn limits_and_licenses_count_the_components_together() {
    for (resource, reason) in [("gres=gpu:1", "QOSMaxGRESPerUser"), ("licenses=solver:1", "Licenses")] {
        let mut world = limited("MaxTRESPerUser=gres/gpu=3");
        world.submit(100, &resource.replace('1', "2"));
        let id = world.submit(50, &format!("{resource} : {resource}"));
        assert_eq!((states(&world, id), world.reason(id + 1).as_str()), ([Pending; 2], reason));
        world.run_for(110);
        assert_eq!(states(&world, id), [Running; 2]);
    }
}

#[test]
fn one_that_lacks_a_node_holds_up_nobody() {
    let mut world = cluster(&format!("SchedulerType=sched/builtin\n{NODES}"));
    world.administer(Verb::Update, Entity::Node, "NodeName=n2 State=DRAIN Reason=test").unwrap();
    let (id, other) = (world.submit(50, "cpus=4 : cpus=4"), world.submit(5, ""));
    assert_eq!((states(&world, id), world.state(other)), ([Pending; 2], Running));
    world.administer(Verb::Update, Entity::Node, "NodeName=n2 State=RESUME").unwrap();
    world.run_for(10);
    assert_eq!(states(&world, id), [Running; 2]);
}

#[test]
fn hold_release_requeue_and_cancel_reach_the_whole() {
    let mut world = cluster(NODES);
    let id = world.submit(10_000, "cpus=1 : cpus=1");
    world.act(id + 1, JobAction::Cancel).unwrap();
    assert_eq!(states(&world, id), [Running, Cancelled]);
    world.act(id, JobAction::Requeue { hold: true }).unwrap();
    world.run_for(200);
    assert_eq!((states(&world, id), world.job(id + 1).attempt), ([Pending; 2], 1));
    assert!(world.act(id + 1, JobAction::Cancel).unwrap_err().phrase.contains("individual component"));
    world.act(id + 1, JobAction::Release).unwrap();
    assert_eq!(states(&world, id), [Running; 2]);
    world.act(id + 1, JobAction::Hold { as_user: true }).unwrap();
    world.act(id + 1, JobAction::Requeue { hold: false }).unwrap();
    world.run_for(200);
    assert_eq!([world.reason(id), world.reason(id + 1)], ["JobHeldUser"; 2]);
    world.act(id, JobAction::Cancel).unwrap();
    assert_eq!(states(&world, id), [Cancelled; 2]);
}

#[test]
fn a_later_component_times_out_alone_and_a_lost_node_requeues_all() {
    let mut world = cluster(NODES);
    let id = world.submit(100, "time=5 : time=1");
    world.run_for(110);
    assert_eq!(states(&world, id), [Completed, Timeout]);
    let id = world.submit(1000, "nodelist=n1 : nodelist=n2");
    world.administer(Verb::Update, Entity::Node, "NodeName=n2 State=DOWN Reason=test").unwrap();
    world.run_for(5);
    assert_eq!(states(&world, id), [Pending; 2]);
}

#[test]
fn a_singleton_does_not_wait_for_itself() {
    let mut world = cluster(NODES);
    let options = "dependency=singleton : dependency=singleton";
    let (first, second) = (world.submit(50, options), world.submit(50, options));
    assert_eq!((states(&world, first), states(&world, second)), ([Running; 2], [Pending; 2]));
    world.run_for(60);
    assert_eq!(states(&world, second), [Running; 2]);
}

#[test]
fn a_steps_parts_are_granted_at_once_under_one_number() {
    let mut world = cluster(NODES);
    let id = world.submit(10_000, "cpus=1 : cpus=1");
    let part = |job| StepRequest { job, immediate: true, ..StepRequest::default() };
    let mut create = |request| {
        let client = world.send_request("first", Request::CreateStep(Box::new(request)));
        world.await_reply(client)
    };
    let both = || StepRequest { others: vec![part(id + 1)], ..part(id) };
    create(part(id + 1)).unwrap();
    assert_eq!(create(both()).unwrap_err().code, proto::Code::Busy);
    let shared = StepRequest { others: vec![StepRequest { overlap: true, ..part(id + 1) }], ..part(id) };
    let Ok(Reply::Step(both)) = create(shared) else { panic!("no step was granted") };
    let keys: Vec<_> = both.parts().map(|part| (part.step.job.job, part.step.step)).collect();
    assert_eq!(keys, [(id, StepId::Number(1)), (id + 1, StepId::Number(1))]);
}

/// Four jobs of a lower tier fill the two nodes.
fn filled_with_preemptable(mode: &str) -> (World, Vec<JobId>) {
    let mut world = cluster(&format!(
        "NodeName=n[1-2] CPUs=4 RealMemory=8000\nPreemptType=preempt/partition_prio\nPreemptMode={mode}
         PartitionName=low Nodes=ALL GraceTime=100\nPartitionName=high Nodes=ALL PriorityTier=2 Default=YES"
    ));
    let victims = (0..4).map(|_| world.submit(1_000_000, "partition=low cpus=2")).collect();
    (world, victims)
}

#[test]
fn components_preempt_together_and_only_what_they_need() {
    let (mut world, victims) = filled_with_preemptable("CANCEL");
    let id = world.submit(50, "cpus=4 : cpus=1 : cpus=1");
    let given_notice = victims.iter().filter(|&&victim| world.job(victim).notice().is_some()).count();
    assert_eq!(given_notice, 3, "the two small components share one victim's CPUs");
    assert!(world.why(id).contains("when these jobs have left"));
    let rival = world.submit(1000, "partition=low cpus=1");
    world.run_for(105);
    assert_eq!([world.state(id), world.state(id + 1), world.state(id + 2)], [Running; 3]);
    assert_eq!(world.state(rival), Pending);
    assert_eq!(victims.iter().filter(|&&victim| world.state(victim) == Running).count(), 1);
}

#[test]
fn components_suspend_their_victims() {
    let (mut world, victims) = filled_with_preemptable("SUSPEND,GANG");
    let id = world.submit(50, "cpus=4 : cpus=2");
    assert_eq!(states(&world, id), [Running; 2]);
    assert_eq!(victims.iter().filter(|&&victim| world.state(victim) == JobState::Suspended).count(), 3);
    world.run_for(60);
    assert!(victims.iter().all(|&victim| world.state(victim) == Running));
}

#[test]
fn nobody_is_preempted_unless_every_component_would_start() {
    let (mut world, victims) = filled_with_preemptable("CANCEL");
    let id = world.submit(50, "cpus=4 : partition=low cpus=4");
    assert_eq!(states(&world, id), [Pending; 2]);
    assert!(victims.iter().all(|&victim| world.job(victim).notice().is_none()));
}

#[test]
fn components_backfill_with_time_min() {
    for (second, starts) in
        [("time=60 time-min=5", true), ("time=5", true), ("time=60", false), ("time=60 time-min=30", false)]
    {
        let mut world = cluster(NODES);
        world.submit(1200, "cpus=4 time=20");
        let wide = world.submit(10, "nodes=2 cpus=4 time=10");
        let id = world.submit(3000, &format!("cpus=1 time=60 time-min=5 : cpus=1 {second}"));
        assert_eq!(states(&world, id), [if starts { Running } else { Pending }; 2], "{second}");
        if starts {
            assert_eq!(world.job(id).time_limit, Some(19));
            assert_eq!(world.job(id + 1).time_limit, Some(if second == "time=5" { 5 } else { 19 }));
        }
        world.run_for(1230);
        assert_eq!(world.state(wide), Completed, "{second}");
    }
}
