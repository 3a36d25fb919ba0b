//! Block topologies: segments, jobs that have their blocks to themselves, and blocks that nodes report.

use select_tres::*;

use crate::support::*;

/// Four blocks of four nodes, in pairs.
fn racks() -> Site {
    let mut site = Site::new(vec![node(1, 2); 16]);
    let blocks = (0..4).map(|block| Bits::range(block * 4..block * 4 + 4));
    site.cluster.set_topology(Topology::blocks(blocks.collect(), &[4, 8]));
    site
}

fn one_rack() -> Site {
    let mut site = Site::new(vec![node(1, 2); 4]);
    site.cluster.set_topology(Topology::blocks(vec![Bits::range(0..4)], &[]));
    site
}

#[test]
fn spread_segments_share_no_base_block() {
    let site = racks();
    for (text, nodes) in [
        ("N=4 segment=2", "0-3"),
        ("N=4 segment=2 spread-segments", "0-1,4-5"),
        ("N=4 segment=1 spread-segments", "0,4,8,12"),
        ("N=5 segment=1 spread-segments", "busy"),
        ("N=2-16 segment=2 spread-segments", "0-1,4-5,8-9,12-13"),
        ("N=10 segment=5 spread-segments", "0-4,8-12"),
        ("N=4 segment=2 spread-segments w=3,15", "0,3,12,15"),
        ("N=4 segment=2 spread-segments w=0,1,2", "busy"),
    ] {
        assert_eq!(site.nodes(text), nodes, "{text}");
    }
}

#[test]
fn consolidated_segments_wait_for_the_smallest_block_that_holds_them() {
    let mut site = racks();
    site.run("w=0,1,8,9 exclusive");
    for (text, nodes) in [
        ("N=4 segment=2", "2-3,10-11"),
        ("N=4 segment=2 consolidate-segments", "4-7"),
        ("N=6 segment=2 consolidate-segments", "2-7"),
        ("N=6 segment=2 consolidate-segments w=15", "10-15"),
        ("N=4 segment=2 consolidate-segments spread-segments", "2-5"),
        ("N=8 segment=4", "4-7,12-15"),
        ("N=8 segment=4 consolidate-segments", "busy"),
    ] {
        assert_eq!(site.nodes(text), nodes, "{text}");
    }
}

#[test]
fn a_partition_goes_by_its_own_topology() {
    let mut site = racks();
    let odd_and_even = (0..2).map(|rest| (0..16).filter(|node| node % 2 == rest).collect());
    site.cluster.set_named_topology("other", Topology::blocks(odd_and_even.collect(), &[]));
    assert_eq!(site.nodes("N=3"), "0-2");
    site.defaults.topology = Some("other".into());
    site.run("N=3 exclusive=topo");
    site.defaults.topology = None;
    assert_eq!([site.nodes("N=2"), site.nodes("w=14")], ["1,3", "busy"]);
}

#[test]
fn a_job_with_its_blocks_to_itself_neither_joins_nor_is_joined() {
    let mut site = racks();
    site.run("w=0");
    let alone = site.run_until("N=1 exclusive=topo", FOREVER);
    assert_eq!(show(&alone), "n4 c0-1");
    assert_eq!([site.nodes("w=5"), site.nodes("N=4 c=2"), site.nodes("exclusive=topo")], ["busy", "8-11", "8"]);
    let lines = site.cluster.explain(&site.request("w=5"), &site.scope(), &|job| job.to_string()).lines;
    assert!(lines.iter().any(|line| line.contains("--exclusive=topo")), "{lines:?}");
    site.cluster.release(2);
    assert_eq!(site.nodes("w=5"), "5");
}

#[test]
fn a_plan_keeps_a_whole_block_for_such_a_job() {
    let mut site = one_rack();
    site.run_until("w=3", 100);
    let (alone, small) = (site.request("w=0 exclusive=topo"), site.request("w=1"));
    let mut plan = Plan::new();
    let (start, allocation) = plan.earliest(&site.cluster, &alone, &site.scope(), 0, 50).unwrap();
    assert_eq!(start, 100);
    plan.reserve(1, &allocation, 100, 150);
    let start_for = |seconds| plan.earliest(&site.cluster, &small, &site.scope(), 0, seconds).unwrap().0;
    assert_eq!([start_for(100), start_for(101)], [0, 150]);

    let mut site = one_rack();
    let mut plan = Plan::new();
    plan.reserve(1, &site.place("w=1").unwrap(), 20, 30);
    assert_eq!(plan.earliest(&site.cluster, &alone, &site.scope(), 0, 50).unwrap().0, 30);
    site.run_until("w=0 exclusive=topo", 70);
    assert_eq!(Plan::new().earliest(&site.cluster, &small, &site.scope(), 0, 10).unwrap().0, 70);
}

#[test]
fn preemption_clears_the_whole_block() {
    let victims = |site: &Site, text: &str| {
        let all = [1, 2].map(|holder| Preemptable { holder, suspend: false });
        site.cluster.victims(&site.request(text), &site.scope(), &all).unwrap().0
    };
    let mut site = one_rack();
    site.run("w=2");
    site.run("w=3");
    assert_eq!(victims(&site, "w=0 exclusive=topo"), [1, 2]);
    let mut site = one_rack();
    site.run("w=3 exclusive=topo");
    assert_eq!(victims(&site, "w=0"), [1]);
}

#[test]
fn nodes_of_one_clique_make_a_block() {
    let in_clique = |cluster: &str, clique: &str| {
        node(1, 1).gpus("gb200", 2, 0..0).devices(|_, device| {
            device.attributes.insert(gres::FABRIC_CLUSTER.into(), cluster.into());
            device.attributes.insert(gres::FABRIC_CLIQUE.into(), clique.into());
        })
    };
    let ids = [("b", "1"), ("a", "1"), ("b", "1"), ("a", "1"), ("a", "2")];
    let mut site = Site::new(ids.map(|(cluster, clique)| in_clique(cluster, clique)).into_iter().chain([node(1, 1)]));
    let (names, blocks): (Vec<String>, Vec<NodeSet>) = site.cluster.cliques().into_iter().unzip();
    assert_eq!(names, ["b.1", "a.1", "a.2"]);
    site.cluster.set_topology(Topology::cliques(blocks.clone(), &[], true));
    assert_eq!([site.nodes("N=2 gres=gpu:1"), site.nodes("N=4 segment=2")], ["0,2", "0-3"]);
    site.run("w=0,1");
    assert_eq!([site.nodes("N=2 gres=gpu:1"), site.nodes("N=4 segment=2")], ["busy", "busy"]);
    site.cluster.set_topology(Topology::cliques(blocks, &[], false));
    assert_eq!(site.place("N=2 gres=gpu:1").unwrap().nodes.len(), 2);
}
