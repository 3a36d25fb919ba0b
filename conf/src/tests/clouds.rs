//! Files of the shapes that the clouds' cluster tools generate, and the keys that they lean on.

use super::{load, names, refusal};
use crate::{Config, Location, NodeState, NoteKind};

/// It loads, and would lose nothing.
#[track_caller]
fn supported(files: &[(&str, &str)]) -> Config {
    let config = Config::from_texts(files).unwrap();
    let lost: Vec<_> = config.notes.iter().filter(|note| note.kind == NoteKind::Unsupported).collect();
    assert!(lost.is_empty(), "{lost:#?}");
    config
}

#[test]
fn queues_of_static_and_dynamic_nodes_as_on_aws() {
    let main = "SlurmctldPort=6820-6829\nReconfigFlags=KeepPartState\nCommunicationParameters=NoAddrCache
        SlurmctldParameters=idle_on_node_suspend,power_save_min_interval=30,cloud_dns,node_reg_mem_percent=75
        SuspendProgram=/fleet/stop\nResumeProgram=/fleet/start\nResumeFailProgram=/fleet/stop\nResumeRate=0
        PrivateData=cloud\nWaittime=0\nAuthInfo=cred_expire=70\nEnforcePartLimits=ALL\nSelectTypeParameters=CR_CPU
        GresTypes=gpu\nProlog=/fleet/prolog.d/*\nJobCompType=jobcomp/none\ninclude fleet.conf";
    let fleet =
        "SlurmctldHost=head(10.1.0.4)\nSuspendTime=600\ninclude queues/train.conf\nSuspendExcNodes=train_static";
    let queue =
        "NodeName=train-st-big-[1-2] CPUs=96 RealMemory=900000 State=CLOUD Feature=static,big.metal Gres=gpu:a100:8
        NodeName=train-dy-big-[1-6] CPUs=96 RealMemory=900000 State=CLOUD Feature=dynamic Weight=1000 Gres=gpu:a100:8
        NodeSet=train_static Nodes=train-st-big-[1-2]\nNodeSet=train_all Nodes=train-st-big-[1-2],train-dy-big-[1-6]
        PartitionName=train Nodes=train_all MaxTime=INFINITE State=UP Default=YES";
    let config = supported(&[("slurm.conf", main), ("fleet.conf", fleet), ("queues/train.conf", queue)]);
    assert_eq!((config.slurmctld_port, config.daemons.least_memory_percent), (6820, Some(75)));
    assert_eq!(names(&config, &config.power.exclusions.nodes[0].0), "train-st-big-[1-2]");
}

#[test]
fn empty_keys_and_a_time_for_a_number_as_on_azure() {
    let main = "LaunchParameters=\nProlog=\nEpilog=\nPrologFlags=alloc\nReconfigFlags=KeepPowerSaveSettings
        SchedulerParameters=max_switch_wait=24:00:00\nHealthCheckInterval=0\nHealthCheckProgram=\nMaxNodeCount=10000
        Nodename=hpc-[1-4] Feature=cloud STATE=CLOUD CPUs=96 ThreadsPerCore=1 RealMemory=800000
        PartitionName=hpc Nodes=hpc-[1-4] Default=YES DefMemPerCPU=8000 MaxTime=INFINITE State=UP
        Nodeset=joining Feature=dyn\nPartitionName=dynamic Nodes=joining\nInclude kept.conf\nSlurmCtldHost=head";
    let config = supported(&[("slurm.conf", main), ("kept.conf", "SuspendExcNodes         = hpc-[1,3]")]);
    assert_eq!((config.scheduler.max_switch_wait_secs, config.power.keep_exclusions), (24, true));
    assert!(config.notes.iter().any(|note| note.text.contains("is read as max_switch_wait=24")));
    assert_eq!((config.hooks.prolog.len(), config.nodes[0].state), (0, NodeState::Cloud));
}

#[test]
fn a_node_for_each_job_as_on_google_cloud() {
    let main = "AuthInfo=cred_expire=120,ttl=120\nCredType=cred/munge\nLaunchParameters=enable_nss_slurm,use_interactive_step
        SlurmctldParameters=cloud_dns,enable_configless,idle_on_node_suspend\nTopologyParam=SwitchAsNodeRank
        SchedulerParameters=bf_continue,salloc_wait_nodes,ignore_prefer_validation\nTreeWidth=65533\nGresTypes=gpu
        NodeName=lab-gpu-[0-3] State=CLOUD RealMemory=80000 Boards=1 SocketsPerBoard=1 CoresPerSocket=6 CPUs=6 Gres=gpu:1
        NodeSet=gpus Nodes=lab-gpu-[0-3]\nNodeSet=visitors Feature=visitor\nPartitionName=dyn Nodes=visitors
        PartitionName=gpu Nodes=gpus State=UP SuspendTime=300 Oversubscribe=Exclusive PowerDownOnIdle=YES Default=YES
        SuspendExcParts=dyn";
    let config = supported(&[("slurm.conf", main)]);
    assert!(config.partition("gpu").unwrap().power_down_on_idle && config.scheduler.ignore_prefer_validation);
}

#[test]
fn a_power_action_stands_for_a_program() {
    let power = load(
        "ResumeProgram=\"/start now\"\nSuspendProgram=Halt\nRebootProgram=cycle\nSlurmctldParameters=reboot_from_controller
         PowerAction=halt Location=slurmd Program=\"/sbin/halt -p  -f\"\nPowerAction=cycle Location=slurmd Program=/cycle",
    )
    .power;
    assert_eq!(power.resume_program.unwrap().words(), ("/start", vec!["now"]));
    assert_eq!(power.suspend_program.unwrap().words(), ("/sbin/halt", vec!["-p", "-f"]));
    assert_eq!(power.reboot_program.unwrap().location, Location::Node);
}

#[test]
fn a_power_action_that_could_not_run_is_refused() {
    for (text, cause) in [
        ("PowerAction=a Location=slurmctld", "slurm.conf:1: PowerAction a needs a Program"),
        ("PowerAction=a Location=cloud Program=/a", "slurm.conf:1: Location: \"cloud\" is not one of"),
        ("PowerAction=a Program=/a\nPowerAction=A Program=/b", "slurm.conf:2: PowerAction A is already defined"),
        (
            "PowerAction=a Location=slurmd Program=/a\nResumeProgram=a",
            "slurm.conf:2: ResumeProgram: a node that is off",
        ),
        ("SuspendExcStates=down,asleep", "slurm.conf:1: SuspendExcStates: \"asleep\" is not one of"),
    ] {
        let said = refusal(&[("slurm.conf", text)]);
        assert!(said.starts_with(cause), "{said}");
    }
}
