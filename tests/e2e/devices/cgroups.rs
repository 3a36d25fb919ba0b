//! On this host's cgroups. tests/guest covers pure cgroup v2, two sockets and systemd.

use harness::{Cluster, have_root, skip};

use super::rig::{Rig, fenced, node};

fn confined(cgroup_conf: &str) -> Rig {
    let builder = fenced(node("gpu:4", "Name=gpu File=@DEV@/nvidia[0-3]", "")).file("cgroup.conf", cgroup_conf);
    Rig::prepare(builder, 0).started()
}

#[test]
fn cgroup_v2_fences_freezes_kills_and_leaves_nothing() {
    if !have_root() {
        return;
    }
    let mounts = std::fs::read_to_string("/proc/mounts").unwrap();
    let Some(mount) = mounts.lines().find(|line| line.contains(" cgroup2 ")).and_then(|line| line.split(' ').nth(1))
    else {
        return skip("cgroup v2 is not mounted");
    };
    let rig = confined("CgroupPlugin=cgroup/v2\nConstrainDevices=yes");
    let job = rig.hold("-G2");
    assert_eq!(rig.out("srun -G1 reachable nvidia[0-3]"), "2");
    assert_eq!(rig.out(&format!("srun --jobid={job} -G1 reachable nvidia[0-3]")), "0");
    let folder = mount.to_owned() + &rig.out(&format!("sed -n 's/^0:://p' /proc/{}/cgroup", rig.pid_of(&job)));
    assert!(folder.ends_with(&format!("/job_{job}/step_batch")), "{folder}");
    for (order, state) in [("suspend", "frozen 1"), ("resume", "frozen 0"), ("suspend", "frozen 1")] {
        rig.out(&format!("scontrol {order} {job}"));
        rig.await_out(&format!("grep frozen {folder}/cgroup.events"), state);
    }
    rig.end(&job);
    rig.await_out(&format!("ls -d {}", folder.split("/job_").next().unwrap()), "");
}

#[test]
fn a_step_that_outgrows_its_own_memory_ends_alone() {
    if !have_root() {
        return;
    }
    let rig = confined("ConstrainRAMSpace=yes\nConstrainSwapSpace=yes");
    let job = rig.hold("--mem=400M");
    let grow = "sh -c 'head -c 100M /dev/zero | tail | wc -c'";
    rig.sh(&format!("srun --jobid={job} --mem=40M {grow}"));
    rig.await_out(&format!("sacct -nP -j {job}.0 -o State"), "OUT_OF_MEMORY");
    assert_eq!(rig.out(&format!("srun --jobid={job} {grow}")), (100 << 20).to_string());
}

#[test]
fn a_node_whose_cgroups_cannot_work_is_drained_until_they_do() {
    let broken = "CgroupMountpoint=@ROOT@/nowhere\nConstrainDevices=yes\nIgnoreSystemd=yes";
    let mut cluster = Cluster::builder().layout("tiny").file("cgroup.conf", broken).prepare();
    cluster.start_controller();
    let job = cluster.out("submit --wrap 'touch ran'");
    cluster.start_node("n1");
    cluster.await_out("sinfo -h -o '%T %E' | cut -d: -f1", "drained cgroups cannot be used");
    cluster.sh("scontrol update NodeName=n1 State=RESUME").refused("n1 stays drained");
    assert_eq!(cluster.out(&format!("field {job} JobState Restarts")), "JobState=PENDING\nRestarts=0");
    cluster.write("etc/cgroup.conf", "");
    cluster.out("scontrol reconfigure; await test -e ran");
}

#[test]
fn constraints_hold_whatever_task_plugin_says() {
    if !have_root() {
        return;
    }
    let constraints = "ConstrainDevices=yes\nConstrainCores=yes\nConstrainRAMSpace=yes\nConstrainSwapSpace=yes";
    let builder = node("gpu:4", "Name=gpu File=@DEV@/nvidia[0-3]", "").file("cgroup.conf", constraints);
    let rig = Rig::prepare(builder, 0).started();
    assert_eq!(rig.out("srun -G1 reachable nvidia[0-3]"), "0");
    assert_eq!(rig.out("srun -c1 nproc"), "1");
    rig.sh("srun --mem=40M sh -c 'head -c 100M /dev/zero | tail >/dev/null'").refused("oom_kill");
}

#[test]
fn tasks_are_bound_as_they_ask() {
    if !std::fs::read_to_string("/proc/self/status").unwrap().contains("Cpus_allowed_list:\t0-") {
        return skip("CPUs 0 and 1 are not both allowed");
    }
    let conf = "TaskPlugin=task/affinity\nNodeName=n1 CPUs=2\nPartitionName=main Nodes=n1 Default=YES";
    let cluster = Cluster::builder().conf(conf).start();
    let show =
        "awk '/Cpus_allowed_list/ { print ENVIRON[\"SLURM_PROCID\"] \":\" $2 }' /proc/self/status | sort | xargs";
    assert_eq!(cluster.out(&format!("srun -n2 --cpu-bind=map_cpu:1,0 {show}")), "0:1 1:0");
    assert_eq!(cluster.out(&format!("srun -n2 --cpu-bind=mask_cpu:0x3,0x1 {show}")), "0:0-1 1:0");
    assert_eq!(
        cluster.sh("srun -n1 -c2 --cpu-bind=v,map_cpu:1 true").stderr,
        "cpu-bind=MASK - n1, task  0  0: mask 0x2 set\n"
    );
    cluster.sh("srun -n2 --cpu-bind=map_cpu:8000 true").refused("CPU binding outside of job step allocation");
    cluster.sh("srun --mem-bind=map_mem:999 true").refused("NUMA node 999 does not exist");
}
