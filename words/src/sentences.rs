//! The facts of an attempt's end, in words.

use nix::sys::signal::Signal;
use proto::access::{Cause, Ending, FailedStep};
use proto::notes::MemoryUse;
use proto::{Exit, JobState, StepId};

use crate::duration::compact;
use crate::size::megabytes;

pub(super) fn of_last_run(ending: &Ending, time: &str) -> String {
    format!("It {}{}.", predicate(&ending.cause), circumstances(ending, time))
}

pub(super) fn of_earlier_run(ending: &Ending, time: &str) -> String {
    let run = ending.attempt + 1;
    format!("Run {run} of job {} {}{}.", ending.job, predicate(&ending.cause), circumstances(ending, time))
}

fn circumstances(ending: &Ending, time: &str) -> String {
    match ending.elapsed {
        Some(seconds) => format!(", at {time} after {} on {}", compact(seconds), ending.nodes),
        None => format!(", at {time} before it started"),
    }
}

/// What follows "It".
pub fn predicate(cause: &Cause) -> String {
    let is_passive = match cause {
        Cause::Exited(exit) => exit.signal != 0,
        Cause::Cancelled(_) | Cause::Preempted { .. } | Cause::DeviceFault(_) | Cause::Requeued => true,
        _ => false,
    };
    if is_passive { format!("was {}", summary(cause)) } else { summary(cause) }
}

/// What fits one task and many alike.
pub(super) fn summary(cause: &Cause) -> String {
    match cause {
        Cause::Completed => "completed".into(),
        Cause::Exited(exit) => of_exit(*exit),
        Cause::OutOfMemory => "ran out of memory".into(),
        Cause::NotLaunched(_) => "could not be launched".into(),
        Cause::TimeLimit(None) => "reached the time limit".into(),
        Cause::TimeLimit(Some(minutes)) => format!("reached the time limit of {}", compact(u64::from(*minutes) * 60)),
        Cause::Hang => "ran into the hang timeout".into(),
        Cause::Deadline => "could not end by the deadline".into(),
        Cause::Cancelled(user) => format!("cancelled by {}", user.as_deref().unwrap_or("the controller")),
        Cause::Preempted { job: None, .. } => "preempted".into(),
        Cause::Preempted { job: Some(job), user: None } => format!("preempted by job {job}"),
        Cause::Preempted { job: Some(job), user: Some(user) } => format!("preempted by job {job} of {user}"),
        Cause::DeviceFault(_) => "ended by a GPU fault".into(),
        Cause::NodeFailure(node) if node.is_empty() => "lost a node".into(),
        Cause::NodeFailure(node) => format!("lost node {node}"),
        Cause::Requeued => "requeued on request".into(),
    }
}

fn of_exit(exit: Exit) -> String {
    match (exit.signal, Signal::try_from(i32::from(exit.signal))) {
        (0, _) => format!("exited with status {}", exit.code),
        (number, Ok(signal)) => format!("killed by signal {number} ({signal})"),
        (number, Err(_)) => format!("killed by signal {number}"),
    }
}

/// All else that is known, a sentence to a line.
pub(super) fn particulars(ending: &Ending) -> Vec<String> {
    let mut lines = Vec::new();
    match &ending.cause {
        Cause::NotLaunched(cause) => lines.push(format!("The launch failed: {cause}.")),
        Cause::DeviceFault(fault) if !fault.is_empty() => lines.push(format!("The fault: {fault}.")),
        _ => {}
    }
    lines.extend(ending.reason.as_ref().map(|reason| format!("The reason on record is {reason}.")));
    lines.extend(ending.failed_step.as_ref().and_then(|step| of_step(ending, step)));
    if !matches!(ending.cause, Cause::NotLaunched(_)) {
        lines.extend(ending.memory.as_ref().map(|(step, memory)| of_memory(ending, *step, memory)));
    }
    for (node, device, count) in &ending.gpu_errors {
        let noun = if *count == 1 { "error" } else { "errors" };
        lines.push(format!("GPU {device} of {node} reported {count} {noun} while the job had it."));
    }
    lines
}

/// Nothing if the job's own cause says it all.
fn of_step(ending: &Ending, step: &FailedStep) -> Option<String> {
    let notes = &step.notes;
    let how = if let Some(cause) = &notes.node_failure {
        format!("its node could not keep it: {cause}")
    } else if let Some(cause) = &notes.launch_failure {
        if ending.cause == Cause::NotLaunched(cause.clone()) {
            return None;
        }
        format!("it could not be launched: {cause}")
    } else if step.step == StepId::Batch {
        return None;
    } else if let Some((node, task)) = &notes.first_failure {
        let memory = if step.state == JobState::OutOfMemory { ", out of memory" } else { "" };
        format!("rank {} on {node} {}{memory}", task.rank, predicate(&Cause::Exited(task.exit)))
    } else {
        match step.state {
            _ if notes.has_hung => "it ran into the hang timeout".into(),
            JobState::OutOfMemory => "it ran out of memory".into(),
            JobState::Timeout => "it reached its own time limit".into(),
            _ => "it was cancelled".into(),
        }
    };
    Some(format!("Step {}.{} ({}) failed first: {how}.", ending.job, step.step, step.name))
}

fn of_memory(ending: &Ending, step: StepId, memory: &MemoryUse) -> String {
    let size = |bytes: u64| megabytes(bytes.div_ceil(1 << 20));
    let limit = if memory.limit == 0 { String::new() } else { format!(", against a limit of {}", size(memory.limit)) };
    format!("Step {}.{step} reached {} of memory on {}{limit}.", ending.job, size(memory.peak), memory.node)
}

#[cfg(test)]
mod tests {
    use proto::notes::{StepNotes, TaskFailure};

    use super::*;

    #[test]
    fn a_rank_its_signal_and_its_memory_are_named() {
        let task = TaskFailure { rank: 5, exit: Exit { code: 0, signal: 9 }, time_ms: 0 };
        let notes = StepNotes { first_failure: Some(("n2".into(), task)), ..StepNotes::default() };
        let step = FailedStep { step: StepId::Number(1), name: "python".into(), state: JobState::OutOfMemory, notes };
        let memory = MemoryUse { node: "n2".into(), peak: 2000 << 20, limit: 2048 << 20 };
        let ending = Ending {
            job: "7_3".into(),
            cause: Cause::OutOfMemory,
            memory: Some((step.step, memory)),
            failed_step: Some(step),
            gpu_errors: vec![("n2".into(), 0, 2)],
            ..Ending::default()
        };
        let expected = [
            "Step 7_3.1 (python) failed first: rank 5 on n2 was killed by signal 9 (SIGKILL), out of memory.",
            "Step 7_3.1 reached 2000M of memory on n2, against a limit of 2G.",
            "GPU 0 of n2 reported 2 errors while the job had it.",
        ];
        assert_eq!(particulars(&ending), expected);
    }
}
