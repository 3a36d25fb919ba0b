//! The rules on who may use a partition or a QOS. They hold from a job's submission until it starts.

use proto::Refusal;
use select_tres::Ask;

use super::Core;
use crate::accounts::Standing;
use crate::model::{Job, Partition, Spec, short_name};

impl Core {
    /// For a job that is new to the partition.
    pub(super) fn check_arrival(&self, spec: &Spec, partition: &Partition) -> Result<(), Refusal> {
        let config = &partition.config;
        if !config.state.accepts_jobs() {
            let note = format!("partition {} is {}", config.name, config.state.name());
            return Err(Refusal::new("Required partition not available (inactive or drain)").note(note));
        }
        self.check_entry(spec, partition)
    }

    pub(super) fn check_entry(&self, spec: &Spec, partition: &Partition) -> Result<(), Refusal> {
        let (config, owner) = (&partition.config, &spec.owner);
        let refuse =
            |phrase: &str, cause: &str| Err(Refusal::new(phrase).note(format!("partition {} {cause}", config.name)));
        if owner.uid == 0 && config.disable_root_jobs.unwrap_or(self.state.config.jobs.disable_root_jobs) {
            return refuse("Invalid user id", "takes no jobs from root");
        }
        if owner.uid != 0 && config.root_only {
            return refuse("Access/permission denied", "takes jobs from root only");
        }
        if !self.state.is_in_allowed_group(self.state.member(owner), partition) {
            let groups = config.allow_groups.as_deref().unwrap_or_default().join(", ");
            return refuse("User's group not permitted to use this partition", &format!("is for {groups}"));
        }
        let is_submit_host = |host: &String| short_name(host) == short_name(&spec.submit_host);
        if config.alloc_nodes.as_ref().is_some_and(|hosts| !hosts.iter().any(is_submit_host)) {
            return refuse("Access/permission denied", &format!("takes no jobs from host {}", spec.submit_host));
        }
        if config.req_resv && spec.details.reservation.is_none() {
            return refuse("Access/permission denied", "takes only jobs that name a reservation");
        }
        Ok(())
    }

    pub(super) fn check_qos_entry(&self, spec: &Spec, standing: Standing) -> Result<(), Refusal> {
        if self.state.ledger.exemptions(standing).needs_reservation && spec.details.reservation.is_none() {
            let note = "this QOS is only for jobs that name a reservation";
            return Err(Refusal::new("Invalid qos specification").note(note));
        }
        Ok(())
    }

    /// What the site lets any job ask for.
    pub(super) fn check_site_rules(&self, ask: &Ask) -> Result<(), Refusal> {
        if ask.gpu_power.is_some() && !self.state.config.extras.gpu.allow_power_cap {
            return Err(Refusal::access_denied().note("--gpu-power needs allow_power_cap under [gpu] in trestle.toml"));
        }
        let most = self.state.config.jobs.max_tasks_per_node;
        if ask.ntasks_per_node.is_some_and(|tasks| tasks > most) {
            return Err(Refusal::new("Task count specification invalid").note(format!("MaxTasksPerNode is {most}")));
        }
        Ok(())
    }

    pub(super) fn check_room(&self, records: u32) -> Result<(), Refusal> {
        match self.state.config.jobs.max_job_count {
            Some(most) if self.state.unfinished.len() + records as usize > most as usize => {
                let note = format!("the queue holds {most} jobs, which is MaxJobCount");
                Err(Refusal::new("Resource temporarily unavailable").note(note))
            }
            _ => Ok(()),
        }
    }

    /// A finished job that is requeued adds to the queue, so the limits on submitted jobs bind it as they do a new one.
    pub(super) fn check_return(&mut self, job: &Job) -> Result<(), Refusal> {
        let records = job.spec.het.map_or(1, |het| het.size);
        self.check_room(records)?;
        let partition = job.details().partitions.first().map_or("", String::as_str);
        // One that makes no sense in its partition any more comes back, and waits with that reason.
        let Ok(wanted) = self.want_in(&job.spec, partition) else { return Ok(()) };
        let count = job.task_count().max(records);
        self.state.ledger.check_submission(&wanted.want.claim(&wanted.tres), count).map(drop)
    }
}
