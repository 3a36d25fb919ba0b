//! A task's variables.

use itertools::Itertools;
use proto::Environment;
use proto::stream::Launch;

use crate::plan::Plan;

pub const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

pub fn set(environment: &mut Environment, name: &str, value: impl ToString) {
    environment.set(name, value.to_string());
}

/// What all of this node's tasks share.
pub fn of_node(plan: &Plan, launch: &Launch) -> Environment {
    let start = &plan.start;
    let job = &start.job;
    let mut all = Environment::default();
    let inherited = start.batch.as_ref().map_or(&launch.environment, |batch| &batch.payload.environment);
    inherited.iter().for_each(|entry| all.add(entry));
    all.extend(job.environment.iter().map(|(name, value)| (name, value.as_os_str())));
    for (name, value) in &start.environment {
        match value {
            Some(value) => all.set(name, value.as_os_str()),
            None => all.remove(name),
        }
    }
    launch.overrides.iter().for_each(|entry| all.add(entry));

    let node_offset = launch.world.as_ref().map_or(0, |world| world.node_offset);
    let ranks = start.tasks.iter().map(|task| task.rank + launch.rank_offset()).join(",");
    set(&mut all, "SLURMD_NODENAME", &plan.settings.node);
    set(&mut all, "SLURM_NODEID", start.node_index + node_offset);
    set(&mut all, "SLURM_GTIDS", if ranks.is_empty() { "0" } else { &ranks });
    set(&mut all, "SLURM_CPUS_ON_NODE", start.share.cpus.len());
    set(&mut all, "SLURM_JOB_UID", job.uid);
    set(&mut all, "SLURM_JOB_GID", job.gid);
    set(&mut all, "SLURM_JOB_USER", &job.user);
    set(&mut all, "SLURM_TOPOLOGY_ADDR", &plan.settings.topology.0);
    set(&mut all, "SLURM_TOPOLOGY_ADDR_PATTERN", &plan.settings.topology.1);
    set(&mut all, "SLURM_PRIO_PROCESS", 0);
    set(&mut all, "SLURM_OOM_KILL_STEP", u8::from(plan.oom_kills_step(launch)));
    all.set("SLURM_CONF", plan.settings.conf.as_os_str());
    if start.batch.is_some() {
        set(&mut all, "ENVIRONMENT", "BATCH");
        set(&mut all, "HOSTNAME", &plan.settings.node);
    } else {
        set(&mut all, "SLURM_UMASK", format_args!("{:04o}", launch.umask));
    }
    if let Some(terminal) = launch.terminal {
        set(&mut all, "SLURM_PTY_WIN_ROW", terminal.size.rows);
        set(&mut all, "SLURM_PTY_WIN_COL", terminal.size.columns);
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn later_layers_win_and_a_step_can_remove_a_variable() {
        let mut plan = Plan::default();
        plan.start.job.environment = ["B", "C", "D", "E"].map(|name| (name.into(), "job".into())).into();
        plan.start.environment = vec![("C".into(), Some("step".into())), ("D".into(), None)];
        let launch = Launch {
            environment: ["A=x=y", "B=user", "=nameless", "bare", "SLURM_JOB_UID=5"].map(Into::into).into(),
            overrides: vec!["E=whole".into()],
            ..Launch::default()
        };
        let all = of_node(&plan, &launch);
        let seen = ["A", "B", "C", "D", "E", "", "bare", "SLURM_JOB_UID"]
            .map(|name| all.get(name).map_or("-", |value| value.to_str().unwrap()));
        assert_eq!(seen, ["x=y", "job", "step", "-", "whole", "-", "-", "0"]);
    }
}
