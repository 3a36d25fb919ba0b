//! Words of slurm.conf that change which jobs are admitted, shrunk or preempted.

use proto::JobState::{Pending, Running};
use proto::control::{Entity, JobAction, Request, Target, Verb};
use proto::{JobId, Refusal};

use crate::users::{cluster, job, words};
use crate::world::World;

const LONG: u32 = 1_000_000;
const SITE: &str = "NodeName=n[1-2] CPUs=4 RealMemory=8000\nPartitionName=main Nodes=ALL Default=YES";

fn submit_with_features(world: &mut World, constraint: Option<&str>, prefer: Option<&str>) -> Result<JobId, Refusal> {
    let mut submission = job(LONG, "");
    submission.resources.constraint = constraint.map(Into::into);
    submission.resources.prefer = prefer.map(Into::into);
    let id = world.try_submit("first", &submission);
    world.run_for(1);
    id
}

#[test]
fn a_feature_that_no_node_has_may_be_preferred_or_waited_for() {
    let mut world = cluster(&format!("{SITE}\nSchedulerParameters=ignore_prefer_validation"));
    assert!(submit_with_features(&mut world, Some("new"), None).is_err());
    let id = submit_with_features(&mut world, None, Some("new")).unwrap();
    assert_eq!(world.state(id), Running);

    let mut world = cluster(&format!("{SITE}\nSchedulerParameters=ignore_constraint_validation"));
    assert!(submit_with_features(&mut world, None, Some("new")).is_err());
    let id = submit_with_features(&mut world, Some("new"), None).unwrap();
    assert_eq!(world.state(id), Pending);
    world.administer(Verb::Update, Entity::Node, "NodeName=n2 Features=new").unwrap();
    assert_eq!(world.nodelist(id), "n2");
}

#[test]
fn a_job_waits_for_the_first_node_of_its_partition() {
    let site = format!("{SITE}\nNodeSet=joining Feature=dyn\nPartitionName=dyn Nodes=joining");
    assert!(cluster(&format!("{site}\nEnforcePartLimits=ALL")).try_submit("first", &job(1, "partition=dyn")).is_err());
    let mut world = cluster(&site);
    let id = world.submit(LONG, "partition=dyn");
    assert_eq!(world.reason(id), "PartitionConfig");
    let mut node = crate::node::Node::new(&world.config.nodes[0]);
    node.name = "d1".into();
    node.dynamic = Some("Feature=dyn".into());
    world.start_node(node);
    world.run_for(2);
    assert_eq!(world.nodelist(id), "d1");
}

#[test]
fn a_job_for_more_licenses_than_there_are_holds_up_nobody() {
    let mut world = cluster(&format!("{SITE}\nLicenses=solver:1\nSchedulerParameters=allow_zero_lic"));
    let greedy = world.submit(LONG, "licenses=solver:2");
    let modest = world.submit(LONG, "licenses=solver");
    assert_eq!((world.reason(greedy).as_str(), world.state(modest)), ("Licenses", Running));
}

#[test]
fn the_built_in_submit_plugins_ask_for_a_time_and_spread_a_job() {
    let others = "PartitionName=more Nodes=ALL\nPartitionName=roots Nodes=ALL RootOnly=YES";
    let mut world = cluster(&format!("{SITE}\n{others}\nJobSubmitPlugins=require_timelimit,all_partitions"));
    assert!(world.try_submit("first", &job(1, "")).is_err() && world.try_submit("first", &job(1, "time=0")).is_err());
    let spread = world.submit(LONG, "time=5");
    let named = world.submit(LONG, "time=5 partition=more");
    assert_eq!(world.job(spread).details().partitions, ["main", "more"]);
    assert_eq!(world.job(named).details().partitions, ["more"]);
}

#[test]
fn only_an_operator_shrinks_a_job_where_that_is_disabled() {
    let mut world = cluster(&format!("{SITE}\nSchedulerParameters=disable_job_shrink"));
    let job = world.submit(LONG, "nodes=2");
    let action = JobAction::Update(words("NumNodes=1"));
    let targets = vec![Target { job, ..Target::default() }];
    let client =
        world.send_request("first", Request::Jobs { targets, filter: Default::default(), action: action.clone() });
    assert!(world.await_reply(client).is_err());
    assert!(world.act(job, action).is_ok());
}

#[test]
fn a_job_of_high_priority_can_be_spared_preemption() {
    let modes = [
        ("PreemptMode=CANCEL", true),
        ("PreemptMode=CANCEL,PRIORITY", false),
        ("PreemptMode=CANCEL\nPreemptParameters=min_exempt_priority=900", false),
        ("PreemptMode=CANCEL\nPreemptParameters=min_exempt_priority=2000", true),
    ];
    for (mode, is_preempted) in modes {
        let mut world = cluster(&format!(
            "{mode}\nPreemptType=preempt/partition_prio\nPriorityWeightPartition=1000\nNodeName=n1 CPUs=4 RealMemory=8000
             PartitionName=low Nodes=ALL PriorityJobFactor=10\nPartitionName=high Nodes=ALL PriorityTier=2"
        ));
        world.submit(LONG, "partition=low cpus=4");
        let urgent = world.submit(LONG, "partition=high cpus=4");
        world.run_for(60);
        assert_eq!(world.state(urgent) == Running, is_preempted, "{mode}");
    }
}
