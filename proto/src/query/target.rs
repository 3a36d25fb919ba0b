//! How users name a job or a step.

use std::fmt;

use crate::control::Target;
use crate::{Sluid, StepId};

/// Reads `7`, `7+1`, `7_3`, `7_[1-4,9]`, `7_*` or a SLUID, each with an optional `.STEP`.
pub fn parse_target(text: &str) -> Option<Target> {
    let (job, step) = match text.split_once('.') {
        None => (text, None),
        Some((job, step)) => (job, Some(StepId::parse(step)?)),
    };
    if let Some(sluid) = Sluid::parse(job) {
        return Some(Target { job: sluid.job(), sluid: Some(sluid), step, ..Target::default() });
    }
    let (job, tasks) = match job.split_once('_') {
        None => (job, None),
        Some((job, "*")) => (job, None),
        Some((job, tasks)) => (job, Some(task_ranges(tasks)?)),
    };
    let (job, offset) = match job.split_once('+') {
        Some((job, offset)) if tasks.is_none() => (job, Some(whole(offset)?)),
        _ => (job, None),
    };
    Some(Target { job: whole(job).filter(|&id| id > 0)?, tasks, offset, step, sluid: None })
}

/// As users write it.
impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tasks = match &self.tasks {
            None => self.offset.map(|offset| format!("+{offset}")).unwrap_or_default(),
            Some(task) if task.parse::<u32>().is_ok() => format!("_{task}"),
            Some(tasks) => format!("_[{tasks}]"),
        };
        let job = self.sluid.map_or_else(|| self.job.to_string(), |sluid| sluid.to_string());
        write!(f, "{job}{tasks}{}", self.step.map(|step| format!(".{step}")).unwrap_or_default())
    }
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

pub const JOB_FORMS: &str = "a job is written as 7, 7+1, 7_3 or 7_[1-4], and a step as 7.0 or 7.batch";
