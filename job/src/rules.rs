//! A job while an update changes it, and the keys that do more than set their field.

use conf::Invalid;
use conf::units::{parse_megabytes, parse_number};

use crate::change::{Change, Facts, Phase, UpdateError};
use crate::request::{JobOptions, Resources};
use crate::value::Value;

/// The fields after `options` are for the controller to act on, once every word has been applied.
#[derive(Clone, Debug, Default)]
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
    /// The job loses the priority that it has earned by waiting.
    pub resets_age: bool,
}

type Outcome = Result<(), UpdateError>;

impl Draft {
    pub fn new(resources: Resources, options: JobOptions, facts: Facts) -> Self {
        Self { facts, resources, options, time_limit: facts.time_limit, ..Self::default() }
    }

    /// Whether the words applied to it since it was `before` have asked for nothing new.
    pub(crate) fn is_same_as(&self, before: &Self) -> bool {
        let present_licenses = before.options.licenses.as_deref().unwrap_or_default();
        self.resources == before.resources
            && self.options == before.options
            && self.licenses.as_deref().is_none_or(|licenses| licenses == present_licenses)
            && self.cpus.is_none()
            && !self.resets_age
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
    // Whoever shortens a limit that an operator has granted stays within the grant.
    draft.options.time_by_operator = draft.facts.is_operator || (draft.options.time_by_operator && !is_longer);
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

/// Zero holds the job. An operator's other priority is fixed, and releases the job. A user's raises its nice value.
pub(crate) fn priority(draft: &mut Draft, change: Change) -> Outcome {
    let priority: u32 = change.value.into_field()?;
    if priority == 0 {
        draft.hold = Some(true);
    } else if draft.facts.is_operator {
        draft.options.priority = Some(priority);
        draft.hold = Some(false);
    } else if priority > draft.facts.priority {
        return Err(UpdateError::OperatorsOnly("raise a job's priority"));
    } else if draft.options.priority.is_some() {
        draft.options.priority = Some(priority);
    } else {
        draft.options.nice = draft.options.nice.saturating_add_unsigned(draft.facts.priority - priority);
    }
    Ok(())
}

pub(crate) fn site_factor(draft: &mut Draft, change: Change) -> Outcome {
    draft.require_operator("set SiteFactor")?;
    draft.options.site_factor = change.value.into_field()?;
    Ok(())
}

pub(crate) fn reset_age(draft: &mut Draft, _: Change) -> Outcome {
    draft.resets_age = true;
    Ok(())
}

pub(crate) fn qos(draft: &mut Draft, change: Change) -> Outcome {
    let qos: Option<String> = change.value.into_field()?;
    let qos = qos.map(|name| name.to_lowercase());
    if draft.facts.is_operator {
        draft.options.qos_by_operator = qos.is_some();
    } else if qos != draft.options.qos {
        if draft.facts.phase == Phase::Started {
            return Err(UpdateError::Started);
        }
        draft.options.qos_by_operator = false;
    }
    draft.options.qos = qos;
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

/// The same holds for `--gpus-per-task` and `--cpus-per-task`.
pub(crate) fn tres_per_task(draft: &mut Draft, change: Change) -> Outcome {
    let list: Option<String> = change.value.into_field()?;
    let mut items = list.iter().flat_map(|list| list.split(','));
    if items.any(|item| item.to_lowercase().starts_with("cpu")) {
        draft.resources.cpus_per_task = None;
    }
    draft.resources.tres_per_task = list;
    draft.resources.gpus_per_task = None;
    Ok(())
}

pub(crate) fn tres_bind(draft: &mut Draft, change: Change) -> Outcome {
    let binding: Option<String> = change.value.into_field()?;
    let in_full = |text: String| if text.starts_with("gpu:") { format!("gres/{text}") } else { text };
    draft.resources.tres_bind = binding.map(in_full);
    draft.resources.gpu_bind = None;
    Ok(())
}

pub(crate) fn tres_freq(draft: &mut Draft, change: Change) -> Outcome {
    let clocks: Option<String> = change.value.into_field()?;
    draft.resources.gpu_freq = clocks.map(|text| text.trim_start_matches("gres/").trim_start_matches("gpu:").into());
    Ok(())
}

pub(crate) fn cpus_per_gpu(draft: &mut Draft, change: Change) -> Outcome {
    let cpus: Option<u32> = for_each_gpu(change, parse_number)?;
    draft.resources.cpus_per_gpu = cpus.filter(|cpus| *cpus > 0);
    if draft.resources.cpus_per_gpu.is_some() {
        draft.resources.cpus_per_task = None;
    }
    Ok(())
}

pub(crate) fn mem_per_gpu(draft: &mut Draft, change: Change) -> Outcome {
    draft.resources.mem_per_gpu = for_each_gpu(change, parse_megabytes)?.filter(|size| *size > 0);
    if draft.resources.mem_per_gpu.is_some() {
        draft.resources.mem_per_node = None;
        draft.resources.mem_per_cpu = None;
    }
    Ok(())
}

/// Reads the amount of `gres/gpu:AMOUNT`.
fn for_each_gpu<T>(change: Change, read: fn(&str) -> Result<T, Invalid>) -> Result<Option<T>, UpdateError> {
    let Some(text) = change.value.into_field::<Option<String>>()? else { return Ok(None) };
    let amount = text.trim_start_matches("gres/").trim_start_matches("gres:").strip_prefix("gpu");
    let amount = amount.and_then(|rest| rest.strip_prefix([':', '=']));
    Ok(Some(read(amount.ok_or_else(|| Invalid("the form is gres/gpu:AMOUNT".into()))?)?))
}
