use super::rig::{Rig, node};

/// Stands in for NVIDIA's control program, and logs what changes anything.
const CONTROL: &str = r#"#!/bin/sh
up=$CUDA_MPS_PIPE_DIRECTORY/control log=@ROOT@/work/mps.log
if [ "$1" = -d ]; then
    [ -e @ROOT@/work/broken.$CUDA_VISIBLE_DEVICES ] || { touch "$up"; echo "start $CUDA_VISIBLE_DEVICES" >>$log; }
    exit 0
fi
[ -e "$up" ] || { echo 'Cannot find MPS control daemon process' >&2; exit 1; }
read -r request
case $request in
    get_server_list) echo 1 ;;
    get_client_list*) cat @ROOT@/work/*.pid 2>/dev/null || true ;;
    quit) rm "$up"; echo quit >>$log ;;
    *) if grep -qs 'State:.[RSD]' /proc/${request##* }/status; then echo "$request"; else echo gone; fi >>$log ;;
esac
"#;

fn rig() -> Rig {
    Rig::prepare(node("gpu:2,mps:200", "AutoDetect=nvml", "").script("nvidia-cuda-mps-control", CONTROL), 2).started()
}

#[test]
fn a_shared_gpu_has_a_daemon_for_as_long_as_it_has_jobs() {
    let mut rig = rig();
    rig.hold("-G1");
    let job = rig.hold("--gres=mps:50");
    rig.kill("slurmd.g1");
    rig.start_node("g1");
    let show = "sh -c 'echo $CUDA_VISIBLE_DEVICES $CUDA_MPS_ACTIVE_THREAD_PERCENTAGE $CUDA_MPS_PINNED_DEVICE_MEM_LIMIT \
                $(ls $CUDA_MPS_PIPE_DIRECTORY)'";
    assert_eq!(rig.out(&format!("srun --gres=mps:25 {show}")), "0 25 0=10240M control");
    rig.await_out("squeue -h | wc -l", "2");
    assert_eq!(rig.out(&format!("srun --gpus=0.1 --gpu-mem=2G {show}")), "0 10 0=2048M control");
    assert_eq!(rig.read("work/mps.log"), "start GPU-1\n");
    rig.end(&job);
    rig.await_out("tail -1 mps.log", "quit");
}

#[test]
fn a_client_is_taken_off_the_server_before_it_is_killed() {
    let rig = rig();
    rig.hold("--gres=mps:10");
    let script = "trap \"\" TERM; echo $$ >stubborn.pid; exec sleep 300";
    rig.out(&format!(
        "job=$(submit --gres=mps:10 --wrap '{script}'); await test -s stubborn.pid; scancel $job; await_end $job"
    ));
    assert_eq!(rig.out("grep terminate mps.log | sort -u"), format!("terminate_client 1 {}", rig.pid_of("stubborn")));
}

#[test]
fn a_client_is_taken_off_the_server_before_sigterm() {
    let rig = rig();
    let job = rig.hold("--gres=mps:10");
    rig.end(&job);
    let told = rig.out("grep -v start mps.log | head -1");
    assert_eq!(told, format!("terminate_client 1 {}", rig.pid_of(&job)));
}

#[test]
fn a_job_never_runs_on_a_daemon_that_does_not_answer() {
    let rig = rig();
    rig.write("work/broken.GPU-0", "");
    let job = rig.hold("--gres=mps:10");
    assert_eq!(rig.read(&format!("work/{job}.gpus")), "1\n");
    assert!(rig.read("log/slurmctld.log").contains("its MPS daemon ended with exit status: 1: Cannot find"));
}
