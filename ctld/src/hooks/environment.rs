//! The variables that the controller's programs are given.

use proto::{Bytes, Exit};
use trestle_core::Job;

pub(super) type Environment = Vec<(String, Bytes)>;

pub(super) fn variable(name: &str, value: impl ToString) -> (String, Bytes) {
    (name.to_owned(), value.to_string().into())
}

/// What the controller's programs are told beyond what the job itself is.
pub(super) fn job_variables(job: &Job) -> Environment {
    let owner = &job.spec.owner;
    let details = job.details();
    let mut variables = vec![
        variable("SLURM_JOB_UID", owner.uid),
        variable("SLURM_JOB_GID", owner.gid),
        variable("SLURM_JOB_USER", &owner.user),
        variable("SLURM_JOB_GROUP", &owner.group),
        variable("SLURM_JOB_RESTART_COUNT", job.restart_count()),
        ("SLURM_JOB_WORK_DIR".to_owned(), details.work_dir.clone()),
    ];
    let texts = [
        ("SLURM_JOB_COMMENT", &details.comment),
        ("SLURM_JOB_CONSTRAINTS", job.spec.ask.constraint()),
        ("SLURM_JOB_EXTRA", &details.extra),
        ("SLURM_WCKEY", &details.wckey),
    ];
    for (name, text) in texts {
        if let Some(text) = text {
            variables.push(variable(name, text));
        }
    }
    if job.is_batch() {
        let stdout = job.stdout_pattern();
        let files = [
            ("SLURM_JOB_STDIN", details.stdin.clone().unwrap_or_else(|| "/dev/null".into())),
            ("SLURM_JOB_STDERR", details.stderr.clone().unwrap_or_else(|| stdout.clone())),
            ("SLURM_JOB_STDOUT", stdout),
        ];
        variables.extend(files.map(|(name, pattern)| (name.to_owned(), file_name(job, &pattern))));
    }
    variables
}

pub(super) fn outcome_variables(job: &Job) -> Environment {
    let wait_status = |exit: Exit| u32::from(exit.code) << 8 | u32::from(exit.signal);
    let derived = job.run().map(|run| run.derived_exit).unwrap_or_default();
    vec![
        variable("SLURM_JOB_EXIT_CODE", wait_status(job.exit())),
        variable("SLURM_JOB_EXIT_CODE2", format_args!("{}:{}", job.exit().code, job.exit().signal)),
        variable("SLURM_JOB_DERIVED_EC", wait_status(derived)),
    ]
}

/// The absolute path that a pattern of the batch step stands for.
fn file_name(job: &Job, pattern: &[u8]) -> Bytes {
    let names = proto::stream::FileNames {
        job: job.id,
        sluid: Some(job.sluid()),
        step: proto::StepId::Batch,
        array: job.task_index().map(|index| (job.submitted_id(), index)),
        restarts: job.attempt,
        job_name: &job.details().name,
        user: &job.spec.owner.user,
        node: job.run().and_then(|run| run.placement.nodes.first()).map_or("", |name| name),
        node_index: 0,
        rank: 0,
    };
    job.details().work_dir.as_path().join(names.expand(pattern).as_path()).into()
}
