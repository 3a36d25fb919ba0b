//! What to tell the user of a request that reached the controller, or may have, and whose answer was lost.

use proto::control::{self, Entity, JobAction, Reply, Verb};
use proto::{JobKind, Refusal, Request, Response, Submission, accounting};

/// Adds that the request may have been carried out, and how to find out. A mere question gets nothing.
pub(super) fn with_advice(request: &Request, mut refusal: Refusal) -> Refusal {
    let advice = match request {
        Request::Control(request) => of_control(request),
        Request::Accounting(accounting::Request::Change(_)) => {
            Some("the change may have been made all the same; `sacctmgr show` tells".into())
        }
        Request::Accounting(_) | Request::Query(_) => None,
    };
    refusal.notes.extend(advice);
    refusal
}

/// A job may refuse a repeated request because the first was carried out.
pub(super) fn after_retry(mut response: Response) -> Response {
    if let Response::Control(Reply::Outcomes(outcomes)) = &mut response {
        for outcome in outcomes {
            outcome.refusal.notes.push("an earlier try, whose answer was lost, may have done it".into());
        }
    }
    response
}

fn of_control(request: &control::Request) -> Option<String> {
    use control::Request::*;
    let check = match request {
        Watch { .. } | AttachStep { .. } | StepUsage { .. } | Why(_) | Backup { .. } | Token { .. } => return None,
        Submit(submission) if submission.test_only => return None,
        Submit(submission) => return Some(of_submission(submission)),
        Complete { job, .. } => &format!("`squeue -j {job}` tells, and `scancel {job}` frees the allocation"),
        Jobs { action: JobAction::Signal { .. } | JobAction::Notify(_), .. } => "only the job's own output can tell",
        Jobs { .. } => "`scontrol show job` tells",
        Admin { entity: Entity::Node, .. } => "`scontrol show node` tells",
        Admin { entity: Entity::Partition, .. } => "`scontrol show partition` tells",
        Admin { entity: Entity::Reservation, verb: Verb::Create, .. } => {
            "look at `scontrol show reservation` before creating another"
        }
        Admin { entity: Entity::Reservation, .. } => "`scontrol show reservation` tells",
        DrainDevice { .. } => "`trestle gpus` tells",
        Service { .. } => "`trestle service list` tells",
        Crontab(_) => "`scrontab -l` tells",
        Reconfigure => "`scontrol show config` tells",
        Shutdown { .. } => "`scontrol ping` tells",
        _ => "the controller's log tells",
    };
    Some(format!("the request may have been carried out all the same, or may yet be; {check}"))
}

fn of_submission(submission: &Submission) -> String {
    let name = submission.options.name.replace('\'', r"'\''");
    match submission.kind {
        JobKind::Batch => format!(
            "the job may have been accepted all the same, and may run; \
             look for it with `sacct --name='{name}'` before submitting it again"
        ),
        _ => format!(
            "the job may have been accepted all the same, and may hold resources, though nothing will run in it; \
             `squeue --me --name='{name}'` shows it, and scancel frees it"
        ),
    }
}
