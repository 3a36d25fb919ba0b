//! The choice of nodes.

use select_tres::*;

use crate::support::*;

fn weighted() -> Site {
    let gpus = |kind, weight, features| node(1, 4).gpus(kind, 2, 0..0).weight(weight).features(features);
    Site::new([
        gpus("a100", 40, "ib,rack1"),
        gpus("a100", 30, "ib,rack2,ssd"),
        gpus("t4", 10, "eth,rack1"),
        gpus("t4", 20, "ib,rack2"),
        gpus("t4", 10, "eth,rack2,ssd"),
        node(1, 4).weight(1).features("eth,rack1"),
    ])
}

fn tasks(site: &Site, text: &str) -> Vec<u32> {
    site.place(text).unwrap().nodes.iter().map(|share| share.tasks).collect()
}

#[test]
fn lighter_nodes_come_first_within_what_the_job_allows() {
    let site = weighted();
    for (text, nodes) in [
        ("", "5"),
        ("G=a100:1", "1"),
        ("N=3 gres=gpu:1", "2-4"),
        ("G=7", "1-4"),
        ("N=3 gres=gpu:1 w=0", "0,2,4"),
        ("n=1 w=0,1", "1"),
        ("N=2 gres=gpu:1 x=1,2,3", "0,4"),
        ("G=1 C=(ib|ssd)&rack1", "0"),
        ("G=1 C=eth|ssd&ib", "1"),
        ("N=3 gres=gpu:1 C=[rack1|rack2]", "1,3-4"),
        ("N=3 C=a100*1", "busy"),
        ("N=3 C=ib*2", "1,3,5"),
        ("C=[(ib&rack2)*1&ssd*2]", "1,3-4"),
        ("prefer=ib", "3"),
        ("N=4 prefer=ib", "2-5"),
        ("N=2 contiguous", "4-5"),
        ("N=2 contiguous w=0", "0-1"),
        ("N=2-3", "2,4-5"),
        ("N=2-3 use-min-nodes", "2,5"),
    ] {
        assert_eq!(site.nodes(text), nodes, "{text}");
    }
}

#[test]
fn among_equals_the_fullest_node_that_is_awake_and_wastes_no_gpu_is_used() {
    let mut site = Site::new([four_gpus(), four_gpus(), four_gpus(), node(2, 4)]);
    site.run("w=2 G=1");
    assert_eq!([site.nodes("G=1"), site.nodes("G=4"), site.nodes("c=8")], ["2", "0", "3"]);
    site.cluster.set_status(0, Status::Asleep);
    assert_eq!([site.nodes("G=4"), site.nodes("N=2 gres=gpu:4")], ["1", "0-1"]);
    assert_eq!(site.peek("G=6"), "n1 c0 g0-3; n2 c4 g2-3");
}

#[test]
fn unreliable_nodes_come_last_within_their_weight_for_jobs_of_several() {
    let mut site = Site::new([1, 1, 1, 1, 2].map(|weight| node(1, 1).weight(weight)));
    site.cluster.set_unreliable(0, true);
    site.cluster.set_status(3, Status::Asleep);
    assert_eq!(["N=1", "N=2", "n=2", "N=3", "N=4"].map(|text| site.nodes(text)), ["0", "1-2", "1-2", "1-3", "0-3"]);
    site.cluster.set_unreliable(0, false);
    assert_eq!(site.nodes("N=2"), "0-1");
}

#[test]
fn favoured_nodes_come_first_only_among_equals() {
    let mut site = Site::new([1, 1, 1, 1, 2].map(|weight| node(1, 2).weight(weight)));
    site.run("w=1");
    let favoured = Bits::range(3..5);
    let scope = Scope { favoured: Some(&favoured), ..site.scope() };
    let nodes = |text| site.cluster.place(&site.request(text), &scope).unwrap().node_set().to_string();
    assert_eq!(["c=2", "c=1", "N=2 c=2"].map(nodes), ["3", "1", "0,3"]);
}

#[test]
fn least_loaded_spreads_jobs() {
    let mut site = Site::new(vec![four_gpus(); 3]);
    site.defaults.select.least_loaded = true;
    assert_eq!(["c=4", "c=1", "c=2", "G=1"].map(|text| site.run(text)[..2].to_owned()), ["n0", "n1", "n2", "n1"]);
}

#[test]
fn tasks_fill_the_first_node_unless_there_is_reason_to_spread() {
    let mut site = Site::new(vec![four_gpus(); 3]);
    assert_eq!(tasks(&site, "N=2 n=4"), [3, 1]);
    assert_eq!(tasks(&site, "n=6 gpus-per-task=1"), [4, 2]);
    for text in ["exclusive", "gpus-per-task=1", "G=4", "m=cyclic", "overcommit"] {
        assert_eq!(tasks(&site, &format!("N=2 n=4 {text}")), [2, 2], "{text}");
    }
    assert_eq!(tasks(&site, "n=4 spread-job"), [2, 1, 1]);
    assert_eq!(tasks(&site, "w=0,1,1,1 m=arbitrary"), [1, 3]);
    site.defaults.select.pack_nodes = true;
    assert_eq!(tasks(&site, "N=2 n=10 exclusive"), [8, 2]);
}

#[test]
fn a_job_goes_under_the_lowest_and_fullest_switch() {
    let mut site = Site::new(vec![node(1, 1); 9]);
    let leaves = (0..3).map(|leaf| (0, Bits::range(leaf * 3..leaf * 3 + 3)));
    site.cluster.set_topology(Topology::tree(leaves.chain([(1, Bits::range(0..9))]).collect()));
    site.run("w=0,1,3");
    assert_eq!(
        [site.nodes("N=2"), site.nodes("N=3"), site.nodes("N=4"), site.nodes("N=5")],
        ["4-5", "6-8", "2,6-8", "4-8"]
    );
    assert_eq!(site.place("N=4 switches=1"), Err(Rejection::Switches));
    let scope = Scope { ignore_switches: true, ..site.scope() };
    assert!(site.cluster.place(&site.request("N=4 switches=1"), &scope).is_ok());
}

#[test]
fn weight_outranks_the_network_unless_the_job_counts_switches() {
    let mut site = Site::new([1, 2, 1, 2].map(|weight| node(1, 1).weight(weight)));
    site.cluster.set_topology(Topology::tree(vec![
        (0, Bits::range(0..2)),
        (0, Bits::range(2..4)),
        (1, Bits::range(0..4)),
    ]));
    assert_eq!([site.nodes("N=2"), site.nodes("N=2 switches=1")], ["0,2", "0-1"]);
}

#[test]
fn a_job_waits_for_one_block_unless_it_comes_in_segments() {
    let mut site = Site::new(vec![node(1, 1); 16]);
    site.cluster
        .set_topology(Topology::blocks((0..4).map(|block| Bits::range(block * 4..block * 4 + 4)).collect(), &[4, 8]));
    site.run("w=0,4,8,9,12");
    assert_eq!(
        [site.nodes("N=2"), site.nodes("N=4"), site.nodes("N=6"), site.nodes("N=7")],
        ["10-11", "busy", "1-3,5-7", "busy"]
    );
    assert_eq!([site.nodes("N=4 segment=2"), site.nodes("N=9")], ["1-2,10-11", "1-3,5-7,13-15"]);
}

#[test]
fn placement_keeps_room_for_the_jobs_that_have_been_coming() {
    let mut site = Site::new([node(1, 8).gpus("a", 2, 0..0).shared("shard", 10)]);
    site.run("gres=shard:3");
    site.run("gres=shard:2");
    assert_eq!(site.peek("gres=shard:2"), "n0 c2 g0:2");
    let usual = site.request("gres=shard:4");
    (0..300).for_each(|_| site.cluster.observe(&usual));
    assert_eq!(site.peek("gres=shard:2"), "n0 c2 g1:2", "5 and 8 shards hold three such jobs; 3 and 10 hold two");
}
