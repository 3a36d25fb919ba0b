//! The rules of `JobSubmitPlugins=all_partitions,require_timelimit`. They apply after job_submit.lua.

use proto::Refusal;

use super::Admission;
use crate::description::Spec;
use crate::refusal::Refused;

impl Admission {
    /// Puts a job that names no partition in each that would take it. If none would, it is refused in the one it has.
    pub fn spread_over_partitions(&self, spec: &mut Spec) {
        let open =
            self.partitions.iter().filter(|it| it.config.state.accepts_jobs() && self.check_entry(spec, it).is_ok());
        let names: Vec<String> = open.map(|partition| partition.config.name.clone()).collect();
        if !names.is_empty() {
            spec.details.partitions = names;
        }
    }

    pub(super) fn check_time_limit_is_given(&self, spec: &Spec) -> Result<(), Refusal> {
        match spec.details.asked_time_limit {
            _ if !self.config.jobs.require_time_limit => Ok(()),
            None => Err(Refusal::new("Time limit specification required, but not provided").note("give --time")),
            Some(0) => Err(Refused::TimeLimit.note("every job needs a finite time limit")),
            Some(_) => Ok(()),
        }
    }
}
