//! What `scontrol update` makes of a job's description. All the words are applied, or none.

use std::sync::Arc;

use job::{Details, Draft, Facts, UpdateError};
use proto::control::Settings;
use proto::{Code, Refusal, Resources, Time};

use super::spec::Spec;

/// The fields after `time_limit` are `None` unless the update changes them.
pub struct Update {
    /// With the licenses that the job had.
    pub spec: Spec,
    /// The limit that is to be in force, in minutes.
    pub time_limit: Option<u32>,
    pub begin: Option<Time>,
    /// As typed; empty text clears them.
    pub licenses: Option<String>,
    pub dependency: Option<String>,
    /// `NumCPUs`, for [`Spec::share_cpus`].
    pub cpus: Option<u32>,
    pub array_throttle: Option<u32>,
    /// Whether to hold the job or release it.
    pub hold: Option<bool>,
}

impl Update {
    pub fn read(spec: &Spec, settings: &Settings, facts: Facts) -> Result<Self, Refusal> {
        let mut draft = Draft::new(Resources::clone(&spec.ask), spec.details.to_options(), facts);
        for (key, text) in settings {
            let option = job::with_update_key(key).ok_or(UpdateError::UnknownKey);
            option
                .and_then(|option| option.apply(&mut draft, key, text))
                .map_err(|error| refusal(&error, key, text))?;
        }
        let Draft { resources, options, time_limit, cpus, licenses, dependency, array_throttle, hold, .. } = draft;
        let begin = options.begin;
        let details = Details::new(options, spec.details.licenses.clone());
        let spec = Spec { ask: Arc::new(resources), details, ..spec.clone() };
        Ok(Self { spec, time_limit, begin, licenses, dependency, cpus, array_throttle, hold })
    }
}

impl Spec {
    /// Divides a number of CPUs among the tasks that the job has, which is at least one.
    pub fn share_cpus(&mut self, cpus: u32, tasks: u32) {
        let resources = Arc::make_mut(&mut self.ask);
        if cpus < tasks {
            resources.ntasks = Some(cpus);
        }
        resources.cpus_per_task = Some(cpus.div_ceil(tasks));
        resources.cpus_per_gpu = None;
    }
}

fn refusal(error: &UpdateError, key: &str, text: &str) -> Refusal {
    match error {
        UpdateError::UnknownKey => Refusal::new(format!("Update of this parameter is not supported: {key}={text}"))
            .note(format!("{key} is not something that can be set on a job")),
        UpdateError::Invalid(_) | UpdateError::OutOfRange(_) => {
            Refusal::new(format!("Invalid input: {key}={text}")).note(error.to_string())
        }
        UpdateError::OperatorsOnly(_) => Refusal::access_denied().note(error.to_string()),
        UpdateError::NotStarted => Refusal::new("Job is pending execution").note("set its TimeLimit instead"),
        UpdateError::Started => Refusal::new("Job is no longer pending execution"),
        UpdateError::Ended => Refusal::coded(Code::AlreadyDone, "Job has already finished"),
    }
}
