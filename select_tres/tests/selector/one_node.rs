//! Cores, devices and shares on one node.

use conf::{OverSubscribe, SelectUnit};
use select_tres::*;

use crate::support::*;

#[test]
fn cores_stay_beside_their_gpus() {
    let mut site = Site::new([four_gpus()]);
    assert_eq!(site.peek("G=2 c=2"), "n0 c0-1 g0-1");
    assert_eq!(site.peek("G=2 cpus-per-gpu=3"), "n0 c0-2,4-6 g0,2");
    assert_eq!(site.peek("G=4 c=2"), "n0 c0,4 g0-3");
    assert_eq!(site.peek("G=1 c=6"), "n0 c0-5 g0");
    assert_eq!(site.peek("n=2 ntasks-per-socket=1 gpus-per-task=1"), "n0 c0,4 g0,2");
    assert_eq!(site.peek("n=2 sockets-per-node=2 gpus-per-socket=1"), "n0 c0,4 g0,2");
    assert_eq!(site.run("G=1 c=3"), "n0 c0-2 g0");
    assert_eq!(site.peek("G=1 c=3"), "n0 c4-6 g2");
    assert_eq!(site.peek("G=1 c=3 gres-flags=disable-binding"), "n0 c3-5 g1");
}

#[test]
fn a_domain_may_be_smaller_than_a_socket() {
    let site = Site::new([node(2, 4).gpus("a", 1, 6..8)]);
    assert_eq!(site.peek("G=1 c=2"), "n0 c6-7 g0");
    assert_eq!(site.peek("G=1 c=3"), "n0 c4,6-7 g0");
    assert_eq!(site.peek("c=2"), "n0 c0-1");
    assert!(site.never("G=1 c=3 gres-flags=enforce-binding").contains("enforce-binding"));
}

#[test]
fn enforced_binding_waits_for_near_cores() {
    let mut site = Site::new([four_gpus()]);
    assert_eq!(site.peek("G=2 c=6 gres-flags=enforce-binding"), "n0 c0-2,4-6 g0,2");
    site.run("G=1 c=4");
    site.run("G=2");
    assert_eq!(site.peek("G=1 gres-flags=enforce-binding"), "busy");
    assert_eq!(site.peek("G=1"), "n0 c5 g1");
}

#[test]
fn links_steer_every_way_of_asking() {
    let mut site = Site::new([node(1, 8).gpus("v", 4, 0..0).linked(|a, b| if a % 2 == b % 2 { 2 } else { 0 })]);
    for text in ["G=2", "gres=gpu:2", "gpus-per-task=2"] {
        assert_eq!(site.peek(text), "n0 c0 g0,2");
    }
    site.run("G=1");
    assert_eq!(site.peek("G=2"), "n0 c1 g1,3");
    assert_eq!(site.peek("G=1"), "n0 c1 g2", "the whole pair is spared");
}

#[test]
fn the_unit_of_allocation_rounds_cpus_up() {
    let mut site = Site::new([four_gpus().threads(2)]);
    let size = |site: &Site, text| site.place(text).map(|own| (own.totals().cpus, own.totals().memory_mb)).ok();
    assert_eq!(size(&site, "n=3"), Some((4, 400)));
    assert_eq!(size(&site, "n=3 hint=nomultithread"), Some((6, 300)));
    assert_eq!(size(&site, "n=3 ntasks-per-core=1"), Some((6, 600)));
    assert_eq!(size(&site, "n=9 threads-per-core=1"), None);
    assert_eq!(size(&site, "n=99 overcommit"), Some((2, 200)));
    site.defaults.select.unit = SelectUnit::Cpu;
    assert_eq!(size(&site, "n=3"), Some((3, 300)));
    site.defaults.select.unit = SelectUnit::Socket;
    assert_eq!([site.run("G=1"), site.run("G=1"), site.peek("G=1")], ["n0 c0-7 g0", "n0 c8-15 g2", "busy"]);
}

#[test]
fn the_system_and_the_gpus_keep_their_cores() {
    let site = Site::new([four_gpus().with(|spec| {
        (spec.hardware.reserved_cores, spec.hardware.reserved_memory_mb) = (2, 1000);
        spec.hardware.restricted_cores_per_gpu = 1;
    })]);
    assert_eq!(site.peek("G=1 c=6"), "n0 c0-2,4-6 g0");
    assert_eq!([site.peek("c=2"), site.peek("c=3")], ["n0 c2,6", "busy"]);
    assert_eq!(site.place("mem=0").unwrap().totals().memory_mb, 15000);
}

#[test]
fn exclusive_jobs_take_everything_and_exclusive_users_keep_others_out() {
    let mut site = Site::new([four_gpus()]);
    let whole = site.place("exclusive G=1").unwrap();
    assert_eq!((show(&whole), whole.totals().memory_mb), ("n0 c0-7 g0-3".to_owned(), 800));
    assert_eq!(whole.nodes[0].devices.iter().filter(|own| own.extra).count(), 3);
    site.run("exclusive=user");
    assert_eq!([site.peek("exclusive"), site.peek("")], ["busy", "n0 c1"]);
    site.uid = 2;
    assert_eq!(site.peek(""), "busy");
}

#[test]
fn cpus_are_shared_only_when_none_is_idle_and_all_agree() {
    let mut site = Site::new([node(1, 2)]);
    site.defaults.oversubscribe = OverSubscribe::Yes(2);
    assert_eq!([site.run("oversubscribe"), site.run("")], ["n0 c0", "n0 c1"]);
    assert_eq!([site.peek(""), site.run("oversubscribe"), site.peek("oversubscribe")], ["busy", "n0 c0", "busy"]);
}

#[test]
fn select_linear_gives_whole_nodes_unless_the_partition_shares() {
    let mut site = Site::new([node(1, 2)]);
    site.defaults.select.whole_nodes = true;
    assert_eq!(site.peek(""), "n0 c0-1");
    site.defaults.oversubscribe = OverSubscribe::Force(2);
    assert_eq!(site.peek(""), "n0 c0");
}

#[test]
fn memory_is_used_up_only_where_it_is_tracked() {
    let mut site = Site::new([node(1, 4)]);
    site.defaults.select.memory = false;
    assert_eq!([site.run("mem=12000"), site.run("mem=12000"), site.peek("mem=16001")], ["n0 c0", "n0 c1", "busy"]);
}

#[test]
fn a_card_is_whole_or_shared_in_one_way() {
    let mut site = Site::new([node(1, 8).gpus("a", 2, 0..0).shared("shard", 4).shared("mps", 100)]);
    assert_eq!([site.run("gres=shard:3"), site.run("gres=mps:60")], ["n0 c0 g0:3", "n0 c1 g1:60"]);
    assert_eq!([site.peek("G=1"), site.peek("gres=shard:2"), site.peek("gres=mps:41")], ["busy"; 3]);
    assert_eq!([site.peek("G=0.25"), site.peek("G=0.3")], ["n0 c2 g0:1", "n0 c2 g1:30"]);
    site.uid = 2;
    assert_eq!([site.peek("gres=mps:1"), site.peek("gres=shard:1")], ["busy", "n0 c2 g0:1"]);
    assert_eq!(
        site.cluster.node(0).unwrap().describe_gres_used(),
        "gpu:a:0(IDX:N/A),shard:a:3(3/4,0/4),mps:a:60(0/100,60/100)"
    );
}

#[test]
fn shares_come_from_one_card_unless_the_site_allows_more() {
    let mut site = Site::new([node(1, 8).gpus("a", 2, 0..0).shared("shard", 4)]);
    assert!(site.never("gres=shard:5").contains("on one GPU"));
    assert_eq!(site.peek("n=3 gpus-per-task=0.5"), "n0 c0-2 g0:4 g1:2");
    assert_eq!(site.peek("n=2 tres-per-task=gres/shard=1 gres-flags=one-task-per-sharing"), "n0 c0-1 g0:1 g1:1");
    site.defaults.select.multiple_sharing_gres = true;
    assert_eq!(site.peek("gres=shard:5"), "n0 c0 g0:4 g1:1");
}

#[test]
fn a_share_fills_a_used_card_before_it_takes_a_nearer_core() {
    let cards = node(2, 3).gpus("a", 1, 0..3).gpus("a", 1, 3..6).shared("shard", 4).shared("mps", 100);
    for (text, fourth) in [("G=0.25", "n0 c3 g0:1"), ("gres=shard:1", "n0 c3 g0:1"), ("gres=mps:25", "n0 c3 g0:25")] {
        let mut site = Site::new([cards.clone(), cards.clone()]);
        for _ in 0..3 {
            site.run(text);
        }
        assert_eq!(site.peek(text), fourth);
        assert!(site.peek(&format!("{text} gres-flags=enforce-binding")).starts_with("n0 c3 g1:"));
    }
    let mut site = Site::new([cards]);
    site.run("c=3");
    assert_eq!(site.peek("G=0.25"), "n0 c3 g1:1", "between idle cards, the nearer");
}

#[test]
fn a_fraction_books_card_memory() {
    let cards = node(1, 8).gpus("a", 2, 0..0).shared("shard", 8);
    let mut site = Site::new([cards.devices(|at, device| device.memory_mb = Some(40_000 << at))]);
    assert_eq!(site.peek("G=1 gpu-mem=60000"), "n0 c0 g1");
    let runs = [(); 3].map(|()| site.run("G=0.1 gpu-mem=30000"));
    assert_eq!(runs, ["n0 c0 g0:1", "n0 c1 g1:1", "n0 c2 g1:1"]);
    assert_eq!(site.peek("G=0.1 gpu-mem=30000"), "busy");
}

#[test]
fn tiles_are_named_and_may_span_cards() {
    let mut site = Site::new([node(1, 8).gpus("max", 2, 0..0).shared("tile", 2)]);
    site.run("gres=tile:1");
    let tiles = |text| {
        site.place(text).unwrap().nodes[0].devices.iter().map(|own| (own.device, own.tiles.clone())).collect::<Vec<_>>()
    };
    assert_eq!(tiles("gres=tile:2"), [(1, vec![0, 1])]);
    assert_eq!(tiles("gres=tile:3"), [(0, vec![1]), (1, vec![0, 1])]);
}

#[test]
fn no_task_gets_several_mig_slices() {
    let site =
        Site::new([node(1, 8).gpus("1g", 3, 0..0).devices(|_, device| device.slice = true).gpus("a100", 2, 0..0)]);
    assert_eq!([site.peek("G=1"), site.peek("G=2"), site.peek("G=1g:2")], ["n0 c0 g0", "n0 c0 g3-4", "n0 c0 g0-1"]);
    assert_eq!(site.peek("n=2 gpus-per-task=1"), "n0 c0-1 g3-4", "whole cards come first");
    assert_eq!([site.peek("n=5 gpus-per-task=1"), site.peek("n=6 ntasks-per-gpu=2")], ["n0 c0-4 g0-4", "n0 c0-5 g0-2"]);
    for text in ["G=3", "n=2 gpus-per-task=2", "n=3 gpus-per-task=1 gpu-bind=none"] {
        assert_eq!(site.peek(text), "busy", "{text}");
    }
}

#[test]
fn attributes_filter_and_rank() {
    let describe = |at: usize, device: &mut gres::Device| {
        drop(device.attributes.insert("cc".into(), ["7.5", "8.0", "10.0"][at].into()))
    };
    let site = Site::new([node(1, 8).gpus("a", 3, 0..0).devices(describe)]);
    assert_eq!([site.peek("G=1 gpu-constraint=cc>=9"), site.peek("G=2 gpu-constraint=cc>=9")], ["n0 c0 g2", "busy"]);
    assert_eq!(site.peek("G=2 gpu-prefer=cc>=9"), "n0 c0 g0,2");
}

#[test]
fn counted_resources_keep_their_types_apart() {
    let tokens = node(1, 8).counted("token", "red", 3, false).counted("token", "blue", 2, false);
    let mut site = Site::new([tokens.counted("nic", "ib", 4, true)]);
    assert_eq!(site.place("exclusive gres=token:red:1").unwrap().totals().gres_count("token"), 5);
    site.run("gres=token:red:3,nic:4");
    assert_eq!(
        [site.peek("gres=token:red:1"), site.peek("gres=token:2,nic:4"), site.peek("gres=nic:5")],
        ["busy", "n0 c1", "busy"]
    );
}

#[test]
fn a_node_can_change_beneath_its_jobs() {
    let mut site = Site::new([four_gpus()]);
    site.cluster.set_closed(0, &[0]);
    assert_eq!(site.run("G=3 c=6"), "n0 c0-1,4-7 g1-3");
    site.cluster.set_closed(0, &[]);
    site.cluster.set_node(0, node(1, 4).gpus("tesla", 2, 0..4).0);
    assert_eq!([site.peek("G=1 c=2"), site.peek("G=2")], ["n0 c2-3 g0", "busy"]);
    site.cluster.set_status(0, Status::Unavailable);
    assert_eq!(site.peek(""), "busy");
}

#[test]
fn a_partitions_cpu_limits_count_all_its_jobs() {
    let mut site = Site::new([node(2, 4)]);
    (site.defaults.max_cpus_per_node, site.defaults.max_cpus_per_socket) = (Some(5), Some(3));
    assert_eq!([site.run("c=4"), site.peek("c=2"), site.peek("c=1")], ["n0 c0-2,4", "busy", "n0 c5"]);
    site.defaults.partition = "other".into();
    assert_eq!(site.peek("c=4"), "n0 c3,5-7");
    assert!(site.never("exclusive").contains("partition's limits"));
}

#[test]
fn the_site_can_change_how_cards_are_shared() {
    let cards = node(1, 8).gpus("a", 2, 0..0).shared("shard", 4);
    let mut site = Site::new([cards.clone()]);
    site.defaults.select.least_loaded_shared_gres = true;
    assert_eq!([site.run("gres=shard:1"), site.run("gres=shard:1")], ["n0 c0 g0:1", "n0 c1 g1:1"]);
    let mut site = Site::new([cards.devices(|_, device| device.flags = vec!["one_sharing".into(), "explicit".into()])]);
    assert_eq!(site.peek("exclusive G=1"), "n0 c0-7 g0");
    assert_eq!(
        [site.run("gres=shard:4"), site.peek("gres=shard:1"), site.peek("G=1")],
        ["n0 c0 g0:4", "busy", "n0 c1 g1"]
    );
}
