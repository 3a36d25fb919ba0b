//! IMEX channels, and blocks that the nodes report.

use proto::control::JobAction;
use proto::{JobId, JobState};

use crate::node::Node;
use crate::users::cluster;
use crate::world::World;

const NODES: &str = "NodeName=n[1-4] CPUs=4 RealMemory=8000 Gres=gpu:4\nPartitionName=main Nodes=ALL Default=YES";

fn channel(world: &World, id: JobId) -> Option<u32> {
    world.job(id).run()?.placement.imex_channel
}

#[test]
fn each_job_has_a_channel_of_its_own_through_a_restart_and_waits_for_one() {
    let mut world = cluster(&format!("SwitchType=switch/nvidia_imex\nSwitchParameters=imex_channel_count=2\n{NODES}"));
    let plain = world.submit(100, "nodes=2");
    let het = world.submit(1000, "nodes=1 : nodes=1");
    assert_eq!([plain, het, het + 1].map(|id| channel(&world, id)), [Some(1), Some(2), Some(2)]);
    world.crash(true);
    world.restart();
    world.run_for(30);
    let third = world.submit(1000, "");
    assert_eq!((world.state(third), world.reason(third)), (JobState::Pending, "NvidiaImexChannels".into()));
    assert!(world.why(third).contains("IMEX channel"));
    world.run_for(100);
    assert_eq!(channel(&world, third), Some(1));
    let fourth = world.submit(1000, "");
    world.act(het, JobAction::Cancel).unwrap();
    world.run_for(60);
    assert_eq!(channel(&world, fourth), Some(2));
}

/// Odd nodes are in one NVLink domain and even nodes in another, which they say once their GPUs have registered.
fn with_cliques(settings: &str) -> World {
    let mut world = cluster(&format!("{settings}\n{NODES}"));
    for index in 0..4 {
        let Node { report, .. } = &mut world.nodes[index];
        for device in &mut report.devices {
            device.attributes.push((gres::FABRIC_CLUSTER.into(), "rack".into()));
            device.attributes.push((gres::FABRIC_CLIQUE.into(), (index % 2).to_string()));
        }
        world.cut(index, true);
    }
    world.run_for(30);
    world
}

#[test]
fn blocks_follow_the_cliques_where_the_site_lists_none() {
    for (settings, first_nodes, is_waited_for) in [
        ("TopologyPlugin=topology/block", "n[2,4]", true),
        ("", "n[2,4]", false),
        ("TopologyPlugin=topology/flat", "n[1-2]", false),
    ] {
        let mut world = with_cliques(settings);
        world.submit(10, "nodelist=n3 exclusive=");
        let first = world.submit(10, "nodes=2");
        assert_eq!(world.nodelist(first), first_nodes, "{settings}");
        world.run_for(20);
        world.submit(1000, "nodelist=n[1-2] exclusive=");
        let second = world.submit(1000, "nodes=2");
        assert_eq!(world.state(second) == JobState::Pending, is_waited_for, "{settings}");
    }
}
