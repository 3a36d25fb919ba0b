//! Several topologies and IMEX channels, through real daemons.

use harness::{Cluster, have_root, skip};

const TOPOLOGIES: &str = "
- topology: network
  tree:
    switches:
      - {switch: top, children: 's[1-2]'}
      - {switch: s1, nodes: 'n[1-2]'}
      - {switch: s2, nodes: 'n[3-4]'}
- topology: racks
  block:
    blocks:
      - {block: odd, nodes: 'n[1,3]'}
      - {block: even, nodes: 'n[2,4]'}
";

#[test]
fn each_partition_places_its_jobs_by_its_own_topology() {
    let conf = "NodeName=n[1-4] CPUs=2\nPartitionName=tree Nodes=ALL Default=YES\n\
                PartitionName=racks Nodes=ALL Topology=racks";
    let cluster = Cluster::builder().conf(conf).file("topology.yaml", TOPOLOGIES).start();
    let nodes = |options: &str| {
        cluster.await_out("squeue -h | wc -l", "0");
        cluster.out(&format!("salloc -Q {options} printenv SLURM_JOB_NODELIST"))
    };
    assert_eq!([nodes("-N2"), nodes("-N2 -p racks")], ["n[1-2]", "n[1,3]"]);
    assert_eq!(nodes("-N2 -p racks --segment=1 --spread-segments"), "n[1-2]");
    assert_eq!(cluster.out("srun -N4 -p racks -l printenv SLURMD_NODENAME | sort | xargs"), "0: n1 1: n3 2: n2 3: n4");
    cluster.sh("sbatch -N2 --segment=1 --wrap true").refused("--segment needs a block topology");
    let warned = cluster.sh("sbatch -H -J idle --consolidate-segments --wrap true; scancel -n idle").stderr;
    assert!(warned.contains("no effect without --segment"), "{warned}");

    assert_eq!(
        cluster.out("scontrol show topology | cut -d' ' -f1 | xargs"),
        "SwitchName=top SwitchName=s1 SwitchName=s2"
    );
    assert_eq!(cluster.out("scontrol show topology racks | cut -d' ' -f1 | xargs"), "BlockName=odd BlockName=even");
    cluster.sh("scontrol update PartitionName=tree Topology=rack").refused("did you mean racks?");
    cluster.out("scontrol update PartitionName=tree Topology=racks");
    assert_eq!(cluster.out("scontrol show partition tree | grep -o 'Topology=.*'"), "Topology=racks");
    assert_eq!(nodes("-N2"), "n[1,3]");
}

#[test]
fn a_job_keeps_its_block_to_itself_through_a_restart() {
    let conf = "NodeName=n[1-4] CPUs=2\nPartitionName=DEFAULT Nodes=ALL Topology=racks\n\
                PartitionName=shared Default=YES\nPartitionName=whole ExclusiveTopo=YES";
    let mut cluster = Cluster::builder().conf(conf).file("topology.yaml", TOPOLOGIES).start();
    let alone = cluster.out("job=$(submit --exclusive=topo --wrap 'sleep 300'); await_state $job RUNNING; echo $job");
    assert_eq!(cluster.out(&format!("field {alone} NodeList Exclusive")), "NodeList=n1\nExclusive=TOPO");
    cluster.restart_controller();
    let beside = cluster.out("job=$(submit -w n3 --wrap 'touch beside'); await_reason $job Resources; echo $job");
    assert!(cluster.out(&format!("trestle why {beside}")).contains("--exclusive=topo"));
    assert_eq!(cluster.out("srun -Q -p whole printenv SLURMD_NODENAME"), "n2");
    assert_eq!(cluster.out("scontrol show partition whole | grep -o 'ExclusiveTopo=[A-Z]*'"), "ExclusiveTopo=YES");
    cluster.out(&format!("scancel {alone}; await test -e beside"));
}

/// The channels' major is one that is kept for local use, so a file that the fence lets through has no driver.
fn check_channels(cgroup_conf: &str) {
    let conf = "SwitchType=switch/nvidia_imex\nProctrackType=proctrack/cgroup\nTaskPlugin=task/cgroup\n\
                SwitchParameters=imex_channel_count=4000\nSelectTypeParameters=CR_Core\n\
                NodeName=n[1-2] CPUs=2\nPartitionName=main Nodes=ALL Default=YES";
    let builder = Cluster::builder().conf(conf).file("cgroup.conf", cgroup_conf);
    let cluster = builder.file("trestle.toml", "gpu.root = '@ROOT@'").start();
    let folder = cluster.path("dev/nvidia-caps-imex-channels").display().to_string();
    assert_eq!(
        cluster.out(&format!("srun sh -c 'ls {folder} 2>/dev/null | wc -l'")),
        "0",
        "the driver has no channels"
    );
    cluster.await_out("squeue -h | wc -l", "0");

    cluster.write("proc/devices", "Character devices:\n195 nvidia\n 61 nvidia-caps\n 60 nvidia-caps-imex-channels\n");
    let script = format!("ls {folder} >listed; echo $$ >pid; exec sleep 300");
    cluster.out(&format!("submit -N2 --wrap '{script}'; await test -s pid"));
    assert_eq!(cluster.out("cat listed"), "channel1");
    let seen = cluster.out(&format!("srun -N2 sh -c 'cd {folder}; stat -c \"%n %a %t:%T\" *'"));
    assert_eq!(seen, "channel2 666 3c:2\nchannel2 666 3c:2");
    assert_eq!(cluster.out(&format!("ls {folder}")), "", "the host has none");

    let open = |file: &str| cluster.sh(&format!("srun -Q sh -c \"cat {file}\""));
    open(&format!("{folder}/*")).refused("No such device or address");
    open(&format!("/proc/$(cat pid)/root{folder}/channel1")).refused("Operation not permitted");
}

#[test]
fn a_job_has_one_imex_channel_on_all_its_nodes_and_is_fenced_from_the_rest() {
    if !have_root() {
        return;
    }
    check_channels("ConstrainDevices=yes");
    if !std::fs::read_to_string("/proc/mounts").unwrap().contains(" cgroup2 ") {
        return skip("cgroup v2 is not mounted");
    }
    check_channels("CgroupPlugin=cgroup/v2\nConstrainDevices=yes");
}
