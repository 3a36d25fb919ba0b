//! The notes of attempts and steps as the history keeps them: with what their states would not tell apart.

use proto::node::EndCause;
use proto::notes::{RunNotes, StepNotes};
use trestle_core::{Cause, Job, Step};

pub(super) fn of_job(job: &Job) -> RunNotes {
    let mut notes = job.run().map(|run| run.notes.clone()).unwrap_or_default();
    if let Some(end) = job.end() {
        notes.reason = end.detail.as_ref().map(ToString::to_string);
        if end.cause == Cause::DeviceFailed {
            notes.device_fault.get_or_insert_default();
        }
    }
    notes
}

pub(super) fn of_step(step: &Step) -> StepNotes {
    StepNotes { has_hung: step.ending == Some(EndCause::Hang), ..step.notes.clone() }
}
