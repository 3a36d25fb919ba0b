//! Files as people write and save them, and files that are wrong.

use std::fs;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{load, refusal};
use crate::{ClientConfig, Config, split_pairs};

const CLEAN: &str =
    "KillWait=7\nGresTypes=gpu\nNodeName=n[1-2] CPUs=4 Gres=gpu:2\nPartitionName=p Nodes=n[1-2] MaxTime=5\n";

#[test]
fn every_way_of_saving_a_file_reads_like_the_clean_one() {
    let meaning = |text: &str| {
        let config = load(text);
        let nodes: Vec<_> = config.nodes.iter().map(|node| (node.name.clone(), node.cpus, node.gres.clone())).collect();
        (config.jobs, nodes, config.partitions[0].max_time_mins)
    };
    let variants = [
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        format!("\u{feff}{CLEAN}"),
        CLEAN.replace(' ', "\t"),
        CLEAN.replace(' ', "\u{a0}"),
        CLEAN.trim_end().to_owned(),
        format!("{} \\", CLEAN.trim_end()),
        CLEAN.replace('=', " = "),
        CLEAN.replace('\n', "  # KillWait=1 \n\n   "),
        CLEAN.replace(' ', " \\ # more follows\r\n   "),
        CLEAN.replace(' ', "\\\n "),
        CLEAN.to_lowercase(),
        CLEAN.replace("gpu", "GPU").replace("NodeName", "NODENAME"),
        CLEAN.replace("gpu:2", "\"gpu:2\""),
        format!("KillWait=1\n{}", CLEAN.replace("CPUs=4", "CPUs=9 Procs=4")),
    ];
    for variant in variants {
        assert_eq!(meaning(&variant), meaning(CLEAN), "{variant:?}");
    }
}

#[test]
fn pairs_keep_quoted_blanks_and_inner_signs() {
    let pairs = split_pairs("W = cpu=1,mem=2 Reason=\"bad  fan\" Nodes= State=UP Info=\"a\",\"b\" Last=").unwrap();
    let expected = [
        ("W", "cpu=1,mem=2"),
        ("Reason", "bad  fan"),
        ("Nodes", ""),
        ("State", "UP"),
        ("Info", "\"a\",\"b\""),
        ("Last", ""),
    ];
    assert_eq!(pairs, expected);
    assert_eq!(load("NodeName=n Comment=rack\\#4 # not this").nodes[0].comment.as_deref(), Some("rack#4"));
}

#[test]
fn an_error_names_the_file_the_line_and_the_cause() {
    for (text, expected) in [
        ("\n\nKilWait=3", "slurm.conf:3: unknown key \"KilWait\"; did you mean KillWait?"),
        ("# a\nNodeName=n \\\n RealMemry=9", "slurm.conf:2: unknown node key \"RealMemry\"; did you mean RealMemory?"),
        ("PartitionName=p MaxTme=1", "slurm.conf:1: unknown partition key \"MaxTme\"; did you mean MaxTime?"),
        ("NodeName=n\n  Gres=gpu:1", "slurm.conf:2: Gres belongs on a line that starts with NodeName"),
        ("KillWait=soon", "slurm.conf:1: KillWait: "),
        ("KillWait 30", "slurm.conf:1: \"KillWait\" is not KEY=VALUE"),
        ("GresTypes=gpu, mps", "slurm.conf:1: the list of GresTypes has a blank before \"mps\""),
        ("NodeName=n Reason=\"open", "slurm.conf:1: the quote after Reason= is not closed"),
        ("NodeName=n[1-3]\nNodeName=n2", "slurm.conf:2: node n2 is already defined at slurm.conf:1"),
        ("NodeName=n[3-1]", "slurm.conf:1: \"3-1\" in \"n[3-1]\" is not a rising range"),
        ("NodeName=n[1-99999999999]", "slurm.conf:1: the list is too large"),
        ("NodeName=../n", "slurm.conf:1: \"../n\" cannot be a node's name"),
        ("NodeName=n[1-5] NodeAddr=a[1-2]", "slurm.conf:1: NodeAddr gives 2 values for the 5 nodes"),
        ("NodeName=n CPUs=0", "slurm.conf:1: CPUs: it must be at least 1"),
        ("NodeName=n Boards=65535 SocketsPerBoard=65535 CoresPerSocket=65535", "slurm.conf:1: 281462092005375 threads"),
        ("NodeName=n RealMemory=10 MemSpecLimit=10", "slurm.conf:1: MemSpecLimit=10 leaves nothing"),
        ("NodeName=n Gres=gpu:a:b", "slurm.conf:1: Gres: "),
        ("NodeName=n\nPartitionName=p Nodes=n,m[1-2]", "slurm.conf:2: partition p names m[1-2], which no NodeName"),
        ("PartitionName=p\nPartitionName=p", "slurm.conf:2: partition p is already defined at slurm.conf:1"),
        (
            "SelectTypeParameters=CR_Core_Memroy",
            "slurm.conf:1: SelectTypeParameters: unknown word \"CR_Core_Memroy\"; did you mean CR_Core_Memory?",
        ),
        ("SelectTypeParameters=CR_Core,CR_CPU", "slurm.conf:1: SelectTypeParameters: give CR_CPU or CR_Core, not both"),
        ("AccountingStorageEnforce=limtis", "slurm.conf:1: AccountingStorageEnforce: unknown word"),
        ("FirstJobId=0", "slurm.conf:1: FirstJobId must be from 1"),
        ("Include gone.conf", "slurm.conf:1: Include gone.conf: "),
        ("Include slurm.conf", "slurm.conf:1: slurm.conf includes itself"),
    ] {
        let error = refusal(&[("slurm.conf", text)]);
        assert!(error.starts_with(expected), "{text:?} gave {error:?}");
    }
}

#[test]
fn the_files_beside_slurm_conf_are_checked_as_closely() {
    for (file, text, expected) in [
        ("gres.conf", "\nName=gpu Flie=/dev/a", "gres.conf:2: unknown key \"Flie\"; did you mean File?"),
        ("gres.conf", "Name=gpu Count=3 File=/dev/a[0-1]", "gres.conf:1: Count=3 does not match the 2 files"),
        ("gres.conf", "File=/dev/a", "gres.conf:1: the line has no Name="),
        (
            "cgroup.conf",
            "ConstrainDevice=yes",
            "cgroup.conf:1: unknown key \"ConstrainDevice\"; did you mean ConstrainDevices?",
        ),
        ("cgroup.conf", "ConstrainCores=perhaps", "cgroup.conf:1: ConstrainCores: "),
        ("topology.conf", "SwitchName=a Switches=b", "topology.conf:1: switch b is not defined"),
        (
            "topology.conf",
            "SwitchName=a Switches=b\nSwitchName=b Switches=a",
            "topology.conf:1: the switches beneath a form a loop",
        ),
        ("trestle.toml", "[health]\n\ndrain_nodes = true", "trestle.toml:3: unknown field `drain_nodes`"),
        ("trestle.toml", "[health]\ninterval_seconds = 0", "trestle.toml: health.interval_seconds must be at least 1"),
    ] {
        let error = refusal(&[("slurm.conf", "TopologyPlugin=topology/tree"), (file, text)]);
        assert!(error.starts_with(expected), "{text:?} gave {error:?}");
    }
}

#[test]
fn includes_nest_beside_their_own_file_up_to_a_limit() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
    fs::create_dir(folder.path().join("more")).unwrap();
    write("slurm.conf", "ClusterName=Big\nSlurmctldHost=head\ninclude more/%c.conf\nKillWait=2");
    write("more/big.conf", "KillWait=1\nINCLUDE\t\"nodes.conf\"\n");
    write("more/nodes.conf", "NodeName=n");
    let path = folder.path().join("slurm.conf");
    let config = Config::load_from(&path).unwrap();
    assert_eq!((config.nodes.len(), config.jobs.kill_wait_secs, config.files.len()), (1, 2, 3));

    write("more/nodes.conf", "Include ../more/nodes.conf");
    assert!(Config::load_from(&path).unwrap_err().cause.contains("deeper than the limit of 16"));
    fs::write(&path, b"\xff\xfeK\0").unwrap();
    assert!(Config::load_from(&path).unwrap_err().cause.contains("UTF-16"));
}

#[test]
fn commands_read_past_what_only_daemons_need() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("slurm.conf");
    fs::write(
        &path,
        "NodeName=n[9-1] ???\nKeyOfTomorrow=1\nSlurmctldHost=a(10.0.0.1)\nSlurmctldHost=b\nSlurmctldPort=7000-7003",
    )
    .unwrap();
    let client = ClientConfig::load_from(&path).unwrap();
    let addresses: Vec<&str> = client.controllers.iter().map(|controller| controller.address.as_str()).collect();
    assert_eq!((addresses, client.slurmctld_port), (vec!["10.0.0.1", "b"], 7000));
    assert!(Config::load_from(&path).is_err());
}

#[test]
fn ten_thousand_nodes_load_from_a_line_each() {
    let each = |line: fn(u32) -> String| (0..10_000).map(line).collect::<String>();
    let slurm = each(|n| format!("NodeName=n{n} CPUs=8 Gres=gpu:2\n")) + "PartitionName=p Nodes=n[0-9999]";
    let gres = each(|n| format!("NodeName=n{n} Name=gpu File=/dev/nvidia[0-1]\n"));
    let config = Config::from_texts(&[("slurm.conf", &slurm), ("gres.conf", &gres)]).unwrap();
    assert_eq!((config.nodes.len(), config.nodes[9_999].name.as_str()), (10_000, "n9999"));
    assert_eq!(config.gres.node("n77").lines[0].place.line, 78);
    assert!(config.notes.len() < 10, "like warnings are gathered, but there are {}", config.notes.len());
}

#[test]
fn every_layout_of_the_lab_loads() {
    let layouts = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/lab/layouts")).unwrap();
    for layout in layouts.map(|entry| entry.unwrap().path()) {
        let read = |name: &str| fs::read_to_string(layout.join(name)).unwrap_or_default().replace("@ROOT@", "/lab");
        let texts = ["nodes.conf", "gres.conf", "cgroup.conf", "topology.conf"].map(read);
        let files = [
            ("slurm.conf", &*texts[0]),
            ("gres.conf", &texts[1]),
            ("cgroup.conf", &texts[2]),
            ("topology.conf", &texts[3]),
        ];
        let config = Config::from_texts(&files).unwrap_or_else(|error| panic!("{}: {error}", layout.display()));
        assert!(config.default_partition().is_some(), "{}", layout.display());
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 1000, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_value_of_any_key_causes_a_panic(
        key in any::<prop::sample::Index>(),
        pieces in prop::collection::vec(prop::sample::select(&[
            "0", "1", "65535", "4294967295", "18446744073709551615", "-", ":", ",", "=", "[", "]", "(", "\"", "\\", "é", "G", "gpu", " ", "%",
        ][..]), 0..5),
    ) {
        let global = crate::keys::KEYS.iter().map(|key| key.name.to_owned());
        let of_nodes = crate::node::KEYS.map(|key| format!("NodeName=n Gres=gpu:2 {key}"));
        let of_partitions = crate::partition::KEYS.map(|key| format!("NodeName=n Gres=gpu:2\nPartitionName=p Nodes=n {key}"));
        let starts: Vec<String> = global.chain(of_nodes).chain(of_partitions).collect();
        if let Err(error) = Config::from_text(&format!("{}={}", key.get(&starts), pieces.concat())) {
            prop_assert!(!error.cause.is_empty());
        }
    }
}
