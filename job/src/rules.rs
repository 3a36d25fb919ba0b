//! A job while an update changes it, and the keys that do more than set their field.

use conf::Invalid;

use crate::change::{Change, Facts, Phase, UpdateError};
use crate::request::{JobOptions, Resources};
use crate::value::Value;

/// The fields after `options` are for the controller to act on, once every word has been applied.
#[derive(Debug, Default)]
pub struct Draft {
    pub facts: Facts,
    pub resources: Resources,
    pub options: JobOptions,
    /// The limit that is to be in force, in minutes.
    pub time_limit: Option<u32>,
    /// `NumCPUs`, which is shared out once the other words have settled the tasks.
    pub cpus: Option<u32>,
    /// New text, if the update has any. Empty text clears.
    pub licenses: Option<String>,
    pub dependency: Option<String>,
    pub array_throttle: Option<u32>,
    /// Whether to hold the job or release it.
    pub hold: Option<bool>,
}

type Outcome = Result<(), UpdateError>;

impl Draft {
    pub fn new(resources: Resources, options: JobOptions, facts: Facts) -> Self {
        Self { facts, resources, options, time_limit: facts.time_limit, ..Self::default() }
    }

    fn require_operator(&self, action: &'static str) -> Outcome {
        if self.facts.is_operator { Ok(()) } else { Err(UpdateError::OperatorsOnly(action)) }
    }
}

/// `AdminComment+=` appends.
pub(crate) fn admin_comment(draft: &mut Draft, change: Change) -> Outcome {
    draft.require_operator("set AdminComment")?;
    match &mut draft.options.admin_comment {
        Some(comment) if change.sign == Some('+') => *comment += &format!(",{}", change.value.text()),
        comment => *comment = change.value.into_field()?,
    }
    Ok(())
}

pub(crate) fn time_limit(draft: &mut Draft, change: Change) -> Outcome {
    let minutes = change.minutes(draft.facts.time_limit)?;
    let is_longer = minutes.unwrap_or(u32::MAX) > draft.facts.time_limit.unwrap_or(u32::MAX);
    if is_longer && draft.facts.phase == Phase::Started {
        draft.require_operator("extend a job that has started")?;
    }
    draft.time_limit = minutes;
    draft.options.time_limit = Some(minutes.unwrap_or(0));
    if let (Some(least), Some(most)) = (draft.options.time_min, minutes) {
        draft.options.time_min = Some(least.min(most));
    }
    Ok(())
}

pub(crate) fn end_time(draft: &mut Draft, change: Change) -> Outcome {
    time_limit(draft, Change { sign: None, ..change })
}

pub(crate) fn time_min(draft: &mut Draft, change: Change) -> Outcome {
    draft.options.time_min = change.minutes(draft.options.time_min)?;
    Ok(())
}

pub(crate) fn nice(draft: &mut Draft, change: Change) -> Outcome {
    let nice = change.value.into_field()?;
    if nice < draft.options.nice.min(0) {
        draft.require_operator("raise a job's priority")?;
    }
    draft.options.nice = nice;
    Ok(())
}

/// Zero holds the job, and any other priority releases it.
pub(crate) fn priority(draft: &mut Draft, change: Change) -> Outcome {
    let is_hold = change.value == Value::Number(0);
    if !is_hold {
        draft.require_operator("set a priority; Nice lowers one")?;
        draft.options.priority = change.value.into_field()?;
    }
    draft.hold = Some(is_hold);
    Ok(())
}

pub(crate) fn dependency(draft: &mut Draft, change: Change) -> Outcome {
    draft.dependency = Some(change.value.text());
    draft.options.dependency = draft.dependency.clone().filter(|text| !text.is_empty());
    Ok(())
}

pub(crate) fn licenses(draft: &mut Draft, change: Change) -> Outcome {
    draft.licenses = Some(change.value.text());
    Ok(())
}

pub(crate) fn array_throttle(draft: &mut Draft, change: Change) -> Outcome {
    draft.array_throttle = change.value.into_field()?;
    Ok(())
}

pub(crate) fn work_dir(draft: &mut Draft, change: Change) -> Outcome {
    draft.options.work_dir = change.value.bytes();
    if !draft.options.work_dir.starts_with(b"/") {
        return Err(Invalid("the folder must be an absolute path".into()).into());
    }
    Ok(())
}

pub(crate) fn node_range(draft: &mut Draft, change: Change) -> Outcome {
    if let Value::Range(least, most) = change.value {
        draft.resources.min_nodes = Some(least);
        draft.resources.max_nodes = Some(most);
        draft.resources.node_counts = None;
    }
    Ok(())
}

pub(crate) fn cpus(draft: &mut Draft, change: Change) -> Outcome {
    draft.cpus = Some(change.value.into_field::<u32>()?.max(1));
    Ok(())
}

pub(crate) fn mem_per_node(draft: &mut Draft, change: Change) -> Outcome {
    draft.resources.mem_per_node = change.value.into_field()?;
    draft.resources.mem_per_cpu = None;
    draft.resources.mem_per_gpu = None;
    Ok(())
}

pub(crate) fn mem_per_cpu(draft: &mut Draft, change: Change) -> Outcome {
    draft.resources.mem_per_cpu = change.value.into_field()?;
    draft.resources.mem_per_node = None;
    draft.resources.mem_per_gpu = None;
    Ok(())
}

/// Slurm keeps `--gpus-per-node` in the same list.
pub(crate) fn gres(draft: &mut Draft, change: Change) -> Outcome {
    draft.resources.gres = change.value.into_field()?;
    draft.resources.gpus_per_node = None;
    Ok(())
}
