//! What the lines of a configuration that loads come to.

use std::path::Path;

use super::{load, names};
use crate::{
    Access, AutoDetect, Config, GresSpec, LogLevel, Memory, Mpi, NodeState, OverSubscribe, PartitionConfig,
    PreemptMode, SelectUnit, Topology,
};

#[test]
fn a_node_s_shape_is_filled_in_from_what_its_line_gives() {
    for (line, expected) in [
        ("", (1, 1, 1, 1)),
        ("CPUs=8", (8, 8, 1, 1)),
        ("ThreadsPerCore=2", (2, 1, 1, 2)),
        ("CPUs=16 CoresPerSocket=4 ThreadsPerCore=2", (16, 2, 4, 2)),
        ("Boards=2 SocketsPerBoard=2 CoresPerSocket=3", (12, 4, 3, 1)),
        ("CPUs=8 Sockets=2 CoresPerSocket=4 ThreadsPerCore=2", (8, 2, 4, 2)),
        ("CPUs=7 Sockets=2 CoresPerSocket=4", (8, 2, 4, 1)),
    ] {
        let node = &load(&format!("NodeName=n {line}")).nodes[0];
        assert_eq!((node.cpus, node.sockets, node.cores_per_socket, node.threads_per_core), expected, "{line}");
    }
}

#[test]
fn default_lines_add_up_and_apply_only_below() {
    let config = load(
        "NodeName=a\nNodeName=default CPUs=4\nNodeName=DEFAULT RealMemory=2G\nNodeName=b\nNodeName=c CPUs=2
         PartitionName=DEFAULT Nodes=ALL MaxTime=1-0\nPartitionName=p\nPartitionName=q MaxTime=infinite",
    );
    assert_eq!(
        config.nodes.iter().map(|node| (node.cpus, node.memory_mb)).collect::<Vec<_>>(),
        [(1, 1), (4, 2048), (2, 2048)]
    );
    assert_eq!(
        config.partitions.iter().map(|partition| partition.max_time_mins).collect::<Vec<_>>(),
        [Some(1440), None]
    );
    assert_eq!(names(&config, &config.partitions[1].nodes), "a,b,c");
}

#[test]
fn addresses_and_ports_pair_with_names() {
    let config = load(
        "NodeName=r[1-2]n[9-10] NodeAddr=10.0.0.[1-4]\nNodeName=s[1-2] NodeHostname=box.example Port=7001-7002\nSlurmdPort=99",
    );
    let of = |name| config.node(name).map(|node| (node.hostname.as_str(), node.address.as_str(), node.port));
    assert_eq!(of("r2n9"), Some(("r2n9", "10.0.0.3", 99)));
    assert_eq!(of("s2"), Some(("box.example", "box.example", 7002)));
    assert_eq!(config.node_on_host("box").unwrap().name, "s1");
    assert_eq!(config.daemons.slurmd_spool_dir.expand("n", "h"), Path::new("/var/spool/slurmd"));
    assert_eq!(load("SlurmdSpoolDir=/s/%h/%n").daemons.slurmd_spool_dir.expand("n1", "box"), Path::new("/s/box/n1"));
}

#[test]
fn node_sets_and_down_nodes_pick_by_name_and_feature() {
    let config = load(
        "NodeName=a[1-2] Features=\"ib,big\"\nNodeName=b[1-3]\nNodeSet=fast Feature=ib Nodes=b3
         DownNodes=b[1-2] State=DRAIN Reason=\"new fans\"",
    );
    assert_eq!(names(&config, "fast,b1"), "a[1-2],b[1,3]");
    let of = |name| config.node(name).map(|node| (node.state, node.reason.as_deref()));
    assert_eq!((of("b2"), of("b3")), (Some((NodeState::Drain, Some("new fans"))), Some((NodeState::Unknown, None))));
    let joined = config.dynamic_nodes("NodeName=d1 CPUs=2 Feature=ib").unwrap();
    assert!(config.selector("fast").unwrap().matches(&joined[0]));
}

#[test]
fn cores_are_reserved_by_count_or_by_list() {
    let reserved = |rest: &str| {
        let config = load(&format!("NodeName=n Sockets=2 CoresPerSocket=4 ThreadsPerCore=2 {rest}"));
        (config.nodes[0].core_spec_count, config.nodes[0].cpu_spec_list.clone())
    };
    assert_eq!(reserved("CoreSpecCount=3"), (3, vec![]));
    assert_eq!(reserved("CoreSpecCount=3 CPUSpecList=0-2"), (0, vec![0, 1, 2]));
}

#[test]
fn gres_lists_take_types_suffixes_and_no_consume() {
    let list = GresSpec::parse_list("GPU:1g.5gb:7(S:0,1),gpu:2080,gpu:t4,bw:lustre:no_consume:4K,nic").unwrap();
    let shown: Vec<String> = list.iter().map(ToString::to_string).collect();
    assert_eq!(shown, ["gpu:1g.5gb:7", "gpu:2080", "gpu:t4:1", "bw:lustre:no_consume:4096", "nic:1"]);
}

#[test]
fn a_node_gets_its_own_lines_of_gres_conf_and_the_common_ones() {
    let gres = "AutoDetect=nvml\nNodeName=a,b Name=gpu File=/dev/nvidia[0,2-3] CPUs=0,1,4,\nName=mps Count=300
                NodeName=b AutoDetect=off\nNodeName=c AutoDetect=rsmi Name=gpu File=\"/my dev/card[0-1]\" Links=-1,2";
    let config = Config::from_texts(&[("slurm.conf", "NodeName=a,b,c"), ("gres.conf", gres)]).unwrap();
    let [a, b, c] = ["a", "b", "c"].map(|name| config.gres.node(name));
    assert_eq!([a.auto_detect, b.auto_detect, c.auto_detect], [AutoDetect::Nvml, AutoDetect::Off, AutoDetect::Rsmi]);
    assert_eq!(
        a.lines.iter().map(|line| (line.name.as_str(), line.total())).collect::<Vec<_>>(),
        [("gpu", 3), ("mps", 300)]
    );
    assert_eq!((&a.lines[0].cores[..], a.lines[0].cores_are_cpus), (&[0, 1, 4][..], true));
    assert_eq!((c.lines[1].files[1].as_path(), &c.lines[1].links[..]), (Path::new("/my dev/card1"), &[-1, 2][..]));
}

#[test]
fn older_spellings_keep_their_meaning() {
    let config = load(
        "ControlMachine=head\nControlAddr=10.0.0.1\nBackupController=spare\nSelectType=select/cons_res\nSlurmctldDebug=5
         SelectTypeParameters=OTHER_CONS_TRES,cr_cpu\nTaskPlugin=affinity,cgroup\nMpiDefault=pmix_v3\nDefCpusPerGPU=3
         AccountingStoreJobComment=YES\nAccountingStorageEnforce=limit\nSchedulerParameters=kill_invalid_depend
         JobAcctGatherFrequency=energy=9,task=15\nSuspendTime=-1\nPartitionName=p Priority=7 Shared=YES:2 MaxTime=1:00:99",
    );
    assert_eq!(
        config.controllers.iter().map(|controller| &*controller.address).collect::<Vec<_>>(),
        ["10.0.0.1", "spare"]
    );
    assert_eq!((config.select.unit, config.select.memory, config.mpi_default), (SelectUnit::Cpu, false, Mpi::Pmix));
    assert_eq!((config.daemons.slurmctld_debug, config.defaults.cpus_per_gpu), (LogLevel::Debug, Some(3)));
    assert!(
        config.tasks.affinity
            && config.tasks.cgroup
            && config.accounting.store_job_comment
            && config.jobs.kill_invalid_depend
    );
    assert!(config.accounting.enforce.limits && config.accounting.enforce.associations);
    assert_eq!((config.accounting.gather_frequency_secs, config.power.suspend_time_secs), (15, None));
    let partition = &config.partitions[0];
    assert_eq!((partition.priority_tier, partition.priority_job_factor), (7, 7));
    assert_eq!((partition.over_subscribe, partition.max_time_mins), (OverSubscribe::Yes(2), Some(62)));
}

#[test]
fn lists_of_weights_licenses_and_programs_are_read() {
    let config = load(
        "PriorityWeightTRES=GRES/gpu=-5,Mem=0.5G\nLicenses=a:2,b,a:3\nProlog=/a\nProlog=/b/*\nSuspendExcNodes=a[1,3],b:2,c
         PreemptType=preempt/qos\nPreemptMode=suspend,gang\nPropagateResourceLimitsExcept=MEMLOCK",
    );
    assert_eq!(config.priority.weight_tres, [("gres/gpu".into(), -5.0), ("mem".into(), 0.5 / 1024.0)]);
    assert_eq!(config.licenses.iter().map(|license| license.count).collect::<Vec<_>>(), [5, 1]);
    assert_eq!(config.hooks.prolog, ["/a", "/b/*"]);
    assert_eq!(config.power.exclusions.nodes, [("a[1,3],b".into(), Some(2)), ("c".into(), None)]);
    assert_eq!((config.preempt.mode, config.preempt.gang), (PreemptMode::Suspend, true));
    assert!(config.propagate_limits.contains(&"STACK") && !config.propagate_limits.contains(&"MEMLOCK"));
}

#[test]
fn a_partition_is_edited_by_the_keys_of_its_line() {
    let mut partition = PartitionConfig::new("p");
    for (key, value) in [("denyaccounts", "a,b"), ("DefMemPerCPU", "1G"), ("JobDefaults", "DefCpuPerGPU=2")] {
        partition.set(key, value).unwrap();
    }
    assert_eq!(partition.accounts, Access::Deny(vec!["a".into(), "b".into()]));
    assert_eq!((partition.defaults.memory, partition.defaults.cpus_per_gpu), (Some(Memory::PerCpu(1024)), Some(2)));
    assert!(partition.set("AllowColours", "red").is_err() && partition.set("State", "ASLEEP").is_err());
}

#[test]
fn a_switch_holds_every_node_beneath_it() {
    let topology = "SwitchName=top Switches=s[0-1]\nSwitchName=s0 Nodes=n[9-10]\nSwitchName=s1 Nodes=n1";
    let config =
        Config::from_texts(&[("slurm.conf", "TopologyPlugin=topology/tree"), ("topology.conf", topology)]).unwrap();
    let Topology::Tree(switches) = config.topologies.cluster_default() else { panic!("not a tree") };
    assert_eq!((switches[0].level, switches[0].nodes.join(" ")), (1, "n1 n9 n10".into()));
}

#[test]
fn trestle_toml_names_plugins_and_attributes() {
    let toml = "\u{feff}[[device_plugin]]\r\nname = 'fpga'\r\nprogram = 'fpga.sh'\r\n\
                [[device_attributes]]\nnodes = 'g[1-2]'\nset = { cc = 8.0, memory = '80G' }";
    let config = Config::from_texts(&[("slurm.conf", ""), ("trestle.toml", toml)]).unwrap();
    assert_eq!(config.extras.device_plugins[0].program, Path::new("/etc/slurm/fpga.sh"));
    assert_eq!(config.gres_types, ["fpga"]);
    let declared = &config.extras.attributes[0];
    assert!(declared.nodes.contains("g2") && !declared.nodes.contains("g3"));
    assert_eq!(declared.set["cc"], "8.0");
}

#[test]
fn the_listing_shows_no_password() {
    let listing =
        load("AccountingStoragePass=secret\nJobCompLoc=secret\nAccountingStorageParameters=secret\nKillWait=3").listing;
    assert!(listing.contains(&("KillWait", "3".into())) && listing.iter().all(|(_, value)| value != "secret"));
}
