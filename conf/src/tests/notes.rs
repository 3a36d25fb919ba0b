//! What is said about a configuration that loads.

use crate::Config;
use crate::keys::{KEYS, Support};

const SOUND: &str = "GresTypes=gpu\nTaskPlugin=task/cgroup\nDefMemPerGPU=1000
NodeName=DEFAULT Sockets=1 CoresPerSocket=4 ThreadsPerCore=2 RealMemory=4000 Gres=gpu:2
NodeName=g[1-2]\nPartitionName=p Nodes=g[1-2] Default=YES\n";
const GRES: &str = "Name=gpu File=/dev/nvidia[0-1]";

fn notes(more: &str, gres: &str) -> Vec<String> {
    let files = [
        ("slurm.conf", &*format!("{SOUND}{more}")),
        ("gres.conf", gres),
        ("cgroup.conf", "ConstrainDevices=yes"),
        ("topology.conf", "SwitchName=s Nodes=g[1-3]"),
    ];
    Config::from_texts(&files).unwrap().notes.iter().map(|note| note.to_string().replace("/etc/slurm/", "")).collect()
}

#[track_caller]
fn assert_only_note(more: &str, gres: &str, expected: &str) {
    let notes = notes(more, gres);
    assert!(notes.len() == 1 && notes[0].starts_with(expected), "{more:?} and {gres:?} gave {notes:#?}");
}

#[test]
fn a_sound_configuration_draws_no_note() {
    assert_eq!(notes("SwitchType=switch/none\nJobCompType=jobcomp/none\nUsePAM=0", GRES), [""; 0]);
}

#[test]
fn each_key_that_is_not_honoured_says_so() {
    for key in KEYS.iter().filter(|key| key.support != Support::Honoured) {
        let notes = notes(&format!("{}=77", key.name), GRES);
        assert!(notes.len() == 1 && notes[0].starts_with("slurm.conf:7: ") && notes[0].contains(key.name), "{notes:?}");
    }
}

#[test]
fn each_key_that_is_honoured_is_read() {
    let sources = [
        include_str!("../client.rs"),
        include_str!("../cli_filter.rs"),
        include_str!("../completion.rs"),
        include_str!("../sections.rs"),
        include_str!("../build.rs"),
        include_str!("../logins.rs"),
        include_str!("../mcs.rs"),
        include_str!("../power.rs"),
        include_str!("../pyxis.rs"),
        include_str!("../imex.rs"),
        include_str!("../topologies.rs"),
    ]
    .concat();
    for key in KEYS.iter().filter(|key| key.support == Support::Honoured) {
        assert!(sources.contains(&format!("\"{}\"", key.name)), "{}", key.name);
    }
}

#[test]
fn slips_in_slurm_conf_are_pointed_out() {
    for (more, expected) in [
        ("FastSchedule=1", "slurm.conf:7: warning: FastSchedule is obsolete"),
        ("SelectType=select/cons_res", "slurm.conf:7: warning: select/cons_res is obsolete"),
        (
            "SchedulerParameters=defer,bf_window=9,bf_interval=1",
            "slurm.conf:7: no effect: SchedulerParameters=defer,bf_interval=1",
        ),
        (
            "SchedulerParameters=bf_windwo=9",
            "slurm.conf:7: warning: SchedulerParameters: \"bf_windwo\" has no effect; did you mean bf_window?",
        ),
        ("PrologFlags=Alloc,runinjob", "slurm.conf:7: unsupported: PrologFlags=RunInJob"),
        ("CliFilterPlugins=lua,syslog", "slurm.conf:7: unsupported: CliFilterPlugins=syslog"),
        ("JobCompType=jobcomp/kafka", "slurm.conf:7: unsupported: JobCompType=jobcomp/kafka"),
        ("JobSubmitPlugins=throttle", "slurm.conf:7: unsupported: JobSubmitPlugins=throttle"),
        ("AuthType=auth/none", "slurm.conf:7: unsupported: auth/none"),
        ("KillWait=1\nKillWait=2", "slurm.conf:8: warning: KillWait is set again"),
        ("Include conf.d/*", "slurm.conf:7: warning: Include conf.d/* is skipped"),
        (
            "PartitionName=q Nodes=g1 Default=YES",
            "slurm.conf:6: warning: several partitions say Default=YES: p gives way to the last, q",
        ),
        ("PartitionName=q MaxTime=1 DefaultTime=2", "slurm.conf:7: warning: DefaultTime is above MaxTime"),
        ("NodeName=g3", "slurm.conf:7: warning: no partition holds g3"),
        ("TopologyPlugin=topology/tree", "topology.conf:1: warning: slurm.conf does not define g3"),
    ] {
        assert_only_note(more, GRES, expected);
    }
}

#[test]
fn defaults_that_strand_gpus_are_pointed_out() {
    let start = "slurm.conf:7: warning: partition q: ";
    assert_only_note(
        "PartitionName=q Nodes=ALL DefMemPerGPU=3000",
        GRES,
        &format!("{start}DefMemPerGPU=3000 strands 1 of the 2 GPUs of g[1-2]"),
    );
    assert_only_note(
        "PartitionName=q Nodes=g1 DefCpuPerGPU=5",
        GRES,
        &format!("{start}DefCpuPerGPU=5 strands 1 of the 2 GPUs of g1"),
    );
    assert!(notes("DefMemPerGPU=0", GRES)[0].contains("a job that names no memory takes all of it on g[1-2]"));
}

#[test]
fn a_gpu_given_to_two_nodes_of_one_host_is_pointed_out() {
    let shared = |nodes: &str, gres: &str| {
        let config = Config::from_texts(&[("slurm.conf", nodes), ("gres.conf", gres)]).unwrap();
        config.notes.into_iter().map(|note| note.text).filter(|text| text.contains("share a host")).collect::<Vec<_>>()
    };
    let same_file = "Name=gpu File=/dev/nvidia0";
    assert_eq!(
        shared("NodeName=v[1-2] NodeHostname=box", same_file),
        ["/dev/nvidia0 is given to each of v[1-2], which seem to share a host"]
    );
    assert_eq!(shared("NodeName=v[1-2]", same_file), [""; 0]);
    let dealt = "NodeName=v1 Name=gpu File=/dev/nvidia[0-1]\nNodeName=v2 Name=gpu File=/dev/nvidia2\nNodeName=v3 Name=gpu File=/dev/nvidia1";
    assert_eq!(
        shared("NodeName=v[1-3]", dealt),
        ["/dev/nvidia1 is given to each of v[1,3], which seem to share a host"]
    );
}

#[test]
fn gres_conf_is_held_against_slurm_conf() {
    for (gres, expected) in [
        ("Name=gpu File=/dev/nvidia[0-2]", "gres.conf:1: warning: gres.conf gives g[1-2] gpu:3, but slurm.conf says 2"),
        (
            "Name=gpu File=/dev/nvidia[0-1] Cores=2-5",
            "gres.conf:1: warning: Cores names 4-5, beyond the 4 cores of g[1-2]",
        ),
        ("Name=gpu File=/dev/nvidia[0-1] CPUs=0-8", "gres.conf:1: warning: CPUs names 8, beyond the 8 CPUs of g[1-2]"),
        (
            "Name=gpu File=/dev/nvidia0\nName=gpu File=/dev/nvidia0",
            "gres.conf:2: warning: /dev/nvidia0 is given twice on g[1-2]",
        ),
        ("NodeName=g[1-3] Name=gpu File=/dev/nvidia[0-1]", "gres.conf:1: warning: slurm.conf does not define g3"),
        ("NodeName=g1 AutoDetect=nvml", "slurm.conf:5: warning: gres.conf names no file for the GPUs of g2"),
    ] {
        assert_only_note("", gres, expected);
    }
}

#[test]
fn the_manual_lists_each_key_under_what_becomes_of_it() {
    let manual = include_str!("../../../docs/configuration.md");
    for key in KEYS {
        let heading = match key.support {
            Support::Honoured => "Honoured",
            Support::Unsupported(_) => "Unsupported",
            Support::NoEffect(_) => "No effect",
            Support::Obsolete => "Obsolete",
        };
        let section = manual.split("\n### ").find(|section| section.starts_with(heading)).unwrap();
        assert!(section.contains(&format!("`{}`", key.name)), "{} is not under {heading}", key.name);
    }
}
