//! How users name jobs, steps and users on a command line.

use proto::StepId;
use proto::control::Target;

/// Cuts a list of jobs at the commas and blanks outside brackets.
pub(super) fn split_jobs(list: &str) -> impl Iterator<Item = &str> {
    let mut bracketed = false;
    let separates = move |c: char| {
        bracketed = (bracketed || c == '[') && c != ']';
        !bracketed && (c == ',' || c.is_whitespace())
    };
    list.split(separates).filter(|item| !item.is_empty())
}

/// Reads `7`, `7+1`, `7_3`, `7_[1-4,9]` or `7_*`, each with an optional `.STEP`.
pub(crate) fn target(text: &str) -> Option<Target> {
    let (job, step) = match text.split_once('.') {
        None => (text, None),
        Some((job, "batch")) => (job, Some(StepId::Batch)),
        Some((job, "interactive")) => (job, Some(StepId::Interactive)),
        Some((job, number)) => (job, Some(StepId::Number(whole(number)?))),
    };
    let (job, tasks) = match job.split_once('_') {
        None => (job, None),
        Some((job, "*")) => (job, None),
        Some((job, tasks)) => (job, Some(task_ranges(tasks)?)),
    };
    let (job, offset) = match job.split_once('+').filter(|_| tasks.is_none()) {
        None => (job, None),
        Some((job, offset)) => (job, Some(whole(offset)?)),
    };
    Some(Target { job: whole(job).filter(|&id| id > 0)?, tasks, offset, step })
}

fn whole(text: &str) -> Option<u32> {
    text.bytes().all(|byte| byte.is_ascii_digit()).then(|| text.parse().ok())?
}

/// The `%N` that squeue prints is dropped, so that its ids can be pasted.
fn task_ranges(text: &str) -> Option<String> {
    let inner = text.strip_prefix('[').map_or(Some(text), |rest| rest.strip_suffix(']'))?;
    let ranges = inner.split('%').next()?;
    ranges.split([',', '-', ':']).all(|number| whole(number).is_some()).then(|| ranges.to_owned())
}

pub(crate) const JOB_FORMS: &str = "a job is written as 7, 7+1, 7_3 or 7_[1-4], and a step as 7.0 or 7.batch";

/// A target as users write it.
pub(super) fn label(target: &Target) -> String {
    let tasks = match &target.tasks {
        None => target.offset.map(|offset| format!("+{offset}")).unwrap_or_default(),
        Some(task) if whole(task).is_some() => format!("_{task}"),
        Some(tasks) => format!("_[{tasks}]"),
    };
    format!("{}{tasks}{}", target.job, target.step.map(|step| format!(".{step}")).unwrap_or_default())
}

/// A user's name or number. A number needs no entry in the user database.
pub(super) fn uid(user: &str) -> Option<u32> {
    whole(user).or_else(|| service::find_user(user).ok().map(|user| user.uid.as_raw()))
}

pub(super) fn own_uid() -> u32 {
    nix::unistd::geteuid().as_raw()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_every_form_of_job() {
        let read: Vec<_> = split_jobs("7,7_3 7_[1-4,9%2],7_*,7.0,7_3.batch,7+1.0,")
            .map(|text| label(&target(text).unwrap()))
            .collect();
        assert_eq!(read, ["7", "7_3", "7_[1-4,9]", "7", "7.0", "7_3.batch", "7+1.0"]);
    }

    #[test]
    fn refuses_what_is_no_job() {
        for text in ["", "0", "-1", "+7", "word", "7_", "7_[1", "7_[]", "7_x", "7.", "7.x", "4294967296", "7+", "7+1_2"]
        {
            assert_eq!(target(text), None, "{text}");
        }
    }
}
