//! Steps that run.

use proto::query::StepInfo;
use serde_json::{Value, json};

use super::{limit, list, merged, number, set};

/// Slurm's number for one that is not set.
const NO_VALUE: u32 = u32::MAX - 1;

pub fn steps(steps: &[StepInfo]) -> Value {
    list("steps", steps.iter().map(step))
}

fn step(step: &StepInfo) -> Value {
    let unset = number(None::<u32>);
    let keys = json!({
        "id": step.label(),
        "job_id": step.job,
        "sluid": step.sluid.map(|sluid| sluid.to_string()).unwrap_or_default(),
        "array": {"job_id": step.array.map_or(0, |array| array.0), "task_id": step.array.map_or(NO_VALUE, |array| array.1)},
        "name": step.name,
        "user": step.user,
        "cluster": step.cluster,
        "partition": step.partition,
        "state": [step.state.name()],
        "time": {"start": set(step.start), "running": set(step.elapsed), "limit": limit(step.time_limit)},
        "nodes": step.nodelist,
        "number_cpus": step.cpus,
        "number_tasks": step.tasks,
        "submit_line": step.submit_line.lossy(),
        "tres": {
            "allocation": step.tres,
            "binding": step.tres_option("TresBind"),
            "frequency": step.tres_option("TresFreq"),
            "per": {
                "cpu": step.tres_option("CpusPerTres"),
                "memory": step.tres_option("MemPerTres"),
                "node": step.tres_option("TresPerNode"),
                "socket": step.tres_option("TresPerSocket"),
                "step": step.tres_option("TresPerStep"),
                "task": step.tres_option("TresPerTask"),
            },
        },
        // No OCI bundle is run, no CPU clock is set, and no port is reserved.
        "container": "",
        "container_id": "",
        "container_type": "",
        "cpu": {"frequency": {"min": unset, "max": unset, "governor": unset}},
        "reserved_ports": "",
    });
    merged(keys, launch(step))
}

fn launch(step: &StepInfo) -> Value {
    let [stdin, stdout, stderr] = [&step.stdin, &step.stdout, &step.stderr].map(|path| path.lossy());
    json!({
        "srun": {"host": step.srun_host, "pid": step.srun_pid},
        "task": {"distribution": step.distribution},
        "network": step.network,
        "stdin": stdin,
        "stdout": stdout,
        "stderr": stderr,
        "stdin_expanded": stdin,
        "stdout_expanded": stdout,
        "stderr_expanded": stderr,
    })
}
