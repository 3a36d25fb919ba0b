//! Whether a job may enter the queue: when it is submitted, updated or brought back.

use std::sync::Arc;

use conf::EnforcePartLimits;
use proto::{Refusal, Time};
use select_tres::{Ask, Resources};

use super::verdicts::{Severity, Verdicts, applicant};
use super::{Admission, Machines};
use crate::accounts::Standing;
use crate::description::{Common, Details, Spec};
use crate::model::{Demand, Job, Partition, short_name};
use crate::refusal::{Refused, invalid_request};

/// A job that may enter the queue.
pub(crate) struct Admitted {
    pub verdicts: Verdicts,
    pub leading: Arc<Demand>,
    pub warnings: Vec<String>,
}

impl Admission {
    /// Settles a new job's partitions, account, QOS and label, and checks it. It stands for `count` tasks.
    pub fn admit_new(&mut self, spec: &mut Spec, count: u32, machines: Machines) -> Result<Admitted, Refusal> {
        self.check_time_limit_is_given(spec)?;
        self.route(spec)?;
        let admitted = self.admit(spec, count, machines)?;
        self.check_named_reservations(spec, machines)?;
        self.admit_wckey(spec)?;
        Ok(admitted)
    }

    /// Checks a job's workload key, or gives it its user's default.
    pub fn admit_wckey(&self, spec: &mut Spec) -> Result<(), Refusal> {
        let settled = self.ledger.settle_wckey(spec.owner.uid, &spec.owner.user, spec.details.wckey.as_deref())?;
        if settled != spec.details.wckey {
            spec.details.wckey = settled;
        }
        Ok(())
    }

    /// The same for a waiting job's new description. False if nothing that admission looks at has changed.
    pub fn admit_update(&mut self, job: &Job, spec: &mut Spec, machines: Machines) -> Result<bool, Refusal> {
        let judged = |spec: &Spec| {
            let Common { partitions, account, qos, reservation, licenses, time_min, deadline, .. } =
                Common::clone(&spec.details);
            let time_limit = (spec.details.asked_time_limit, spec.details.time_by_operator);
            (spec.ask.clone(), partitions, account, qos, reservation, licenses, time_limit, time_min, deadline)
        };
        if judged(spec) == judged(&job.spec) {
            return Ok(false);
        }
        self.check_resources(&spec.ask.to_resources())?;
        if spec.details.asked_time_limit != job.details().asked_time_limit {
            self.check_time_limit_is_given(spec)?;
        }
        if spec.details.partitions != job.details().partitions {
            self.route(spec)?;
        }
        self.move_label_with_account(&job.spec, spec)?;
        // It is checked as a new job would be, so it must not count against itself.
        self.uncount_submitted(job.standing, job.task_count());
        let admitted = self.admit(spec, job.task_count(), machines);
        self.count_submitted(job.standing, job.task_count());
        if admitted.is_ok() && spec.details.reservation != job.details().reservation {
            self.check_named_reservations(spec, machines)?;
        }
        admitted.map(|_| true)
    }

    /// Settles the new QOS of a job that has started, and gives its standing under that.
    pub fn admit_new_qos(&self, job: &Job, spec: &mut Spec) -> Result<Standing, Refusal> {
        let settled = self.ledger.admit(&applicant(spec, &job.partition()))?;
        spec.details.qos = settled.qos;
        Ok(settled.standing)
    }

    /// A finished job that is requeued adds to the queue, so the limits on submitted jobs bind it as they do a new one.
    pub fn admit_return(&mut self, job: &Job, unfinished: usize, machines: Machines) -> Result<(), Refusal> {
        let records = job.gang().len() as u32;
        self.check_room(unfinished, records)?;
        let partition = job.details().partitions.first().map_or("", String::as_str);
        // One that makes no sense in its partition any more comes back, and waits with that reason.
        if let Some(demand) = self.demand(&job.spec, partition, machines) {
            self.ledger.check_submission(&demand.claim(), job.task_count().max(records))?;
        }
        Ok(())
    }

    /// Keeps the partitions that take the job, or their alternates. It is refused if none does.
    fn route(&self, spec: &mut Spec) -> Result<(), Refusal> {
        let mut open = Vec::new();
        let mut first_refusal = None;
        for name in &spec.details.partitions {
            let named = self.partition_named(name)?;
            let alternate = |partition: &&Arc<Partition>| self.partition(partition.config.alternate.as_ref()?);
            let mut chain = std::iter::successors(Some(named), alternate).take(self.partitions.len());
            let partition = chain.find(|partition| partition.config.state.accepts_jobs()).unwrap_or(named);
            match self.check_arrival(spec, partition) {
                Ok(()) if open.contains(&partition.config.name) => {}
                Ok(()) => open.push(partition.config.name.clone()),
                Err(refusal) if self.config.jobs.enforce_part_limits == EnforcePartLimits::All => return Err(refusal),
                Err(refusal) => first_refusal = first_refusal.or(Some(refusal)),
            }
        }
        if open.is_empty() {
            return Err(first_refusal.unwrap_or_else(|| Refused::PartitionName.into()));
        }
        spec.details.partitions = open;
        Ok(())
    }

    fn admit(&mut self, spec: &mut Spec, count: u32, machines: Machines) -> Result<Admitted, Refusal> {
        let first = spec.details.partitions.first().cloned().unwrap_or_default();
        let settled = self.ledger.admit(&applicant(spec, &first))?;
        spec.details.account = settled.account;
        spec.details.qos = settled.qos;
        self.check_qos_entry(spec, settled.standing)?;
        let label_warning = self.admit_label(spec)?;
        if let (Some(least), Some(most @ 1..)) = (spec.details.time_min, spec.details.asked_time_limit)
            && least > most
        {
            return Err(Refused::TimeMin.note("--time-min is longer than --time"));
        }

        let verdicts = self.verdicts(spec, machines);
        let enforced = self.config.jobs.enforce_part_limits;
        let refused_from = if enforced == EnforcePartLimits::No { Severity::Refused } else { Severity::PartitionLimit };
        let grave: Vec<_> = verdicts.obstacles().filter(|obstacle| obstacle.severity >= refused_from).collect();
        if let Some(obstacle) = grave.first()
            && (grave.len() == verdicts.0.len() || enforced == EnforcePartLimits::All)
        {
            let mut refusal = obstacle.refusal.clone();
            refusal.notes.extend(self.suggest_partition(spec, machines));
            return Err(refusal);
        }

        let leading = verdicts.leading().ok_or(Refused::PartitionName)?.clone();
        let mut warnings = Vec::from_iter(self.ledger.check_submission(&leading.claim(), count)?);
        if verdicts.obstacles().filter(|obstacle| obstacle.severity > Severity::Waits).count() == verdicts.0.len()
            && let Some(note) = verdicts.obstacles().find_map(|obstacle| obstacle.refusal.notes.first())
        {
            warnings.push(format!("the job cannot start until that is changed: {note}"));
        }
        warnings.extend(select_tres::resource_warnings(&spec.ask.to_resources()));
        warnings.extend(label_warning);
        Ok(Admitted { verdicts, leading, warnings })
    }

    fn suggest_partition(&mut self, spec: &Spec, machines: Machines) -> Option<String> {
        let mut fitting = Vec::new();
        for partition in self.partitions.clone().iter() {
            let name = &partition.config.name;
            if !partition.config.hidden
                && !spec.details.partitions.contains(name)
                && self.check_arrival(spec, partition).is_ok()
                && self.verdicts_in(spec, name, machines).iter().any(|verdict| verdict.usable().is_some())
            {
                fitting.push(name.clone());
            }
        }
        (!fitting.is_empty()).then(|| format!("it would fit in partition {}", fitting.join(" or ")))
    }

    /// For a job that is new to the partition.
    fn check_arrival(&self, spec: &Spec, partition: &Partition) -> Result<(), Refusal> {
        let config = &partition.config;
        if !config.state.accepts_jobs() {
            return Err(Refused::PartitionClosed.note(format!("partition {} is {}", config.name, config.state.name())));
        }
        self.check_entry(spec, partition)
    }

    /// Who may use a partition. This holds from a job's submission until it starts.
    pub(super) fn check_entry(&self, spec: &Spec, partition: &Partition) -> Result<(), Refusal> {
        let config = &partition.config;
        let is_root = spec.owner.uid == 0;
        let refuse = |refused: Refused, cause: &str| Err(refused.note(format!("partition {} {cause}", config.name)));
        if is_root && config.disable_root_jobs.unwrap_or(self.config.jobs.disable_root_jobs) {
            return refuse(Refused::User, "takes no jobs from root");
        }
        if !is_root && config.root_only {
            return refuse(Refused::PartitionAccess, "takes jobs from root only");
        }
        if !self.is_in_allowed_group(self.member(&spec.owner), partition) {
            let groups = config.allow_groups.as_deref().unwrap_or_default().join(", ");
            return refuse(Refused::Group, &format!("is for {groups}"));
        }
        let is_submit_host = |host: &String| short_name(host) == short_name(&spec.submit_host);
        if config.alloc_nodes.as_ref().is_some_and(|hosts| !hosts.iter().any(is_submit_host)) {
            return refuse(Refused::PartitionAccess, &format!("takes no jobs from host {}", spec.submit_host));
        }
        if config.req_resv && spec.details.reservation.is_none() {
            return refuse(Refused::PartitionAccess, "takes only jobs that name a reservation");
        }
        Ok(())
    }

    pub(super) fn check_qos_entry(&self, spec: &Spec, standing: Standing) -> Result<(), Refusal> {
        if self.ledger.exemptions(standing).needs_reservation && spec.details.reservation.is_none() {
            return Err(Refused::Qos.note("this QOS is only for jobs that name a reservation"));
        }
        Ok(())
    }

    /// Whether a job's or a step's resources make sense, and the site lets anyone ask for them.
    pub fn check_resources(&self, ask: &Resources) -> Result<(), Refusal> {
        select_tres::check_resources(ask).map_err(invalid_request)?;
        self.check_site_rules(&ask.clone().into())
    }

    pub(super) fn check_site_rules(&self, ask: &Ask) -> Result<(), Refusal> {
        if ask.gpu_power().is_some() && !self.config.extras.gpu.allow_power_cap {
            return Err(Refusal::access_denied().note("--gpu-power needs allow_power_cap under [gpu] in trestle.toml"));
        }
        let most = self.config.jobs.max_tasks_per_node;
        if ask.ntasks_per_node().is_some_and(|tasks| tasks > most) {
            return Err(Refused::TaskCount.note(format!("MaxTasksPerNode is {most}")));
        }
        Ok(())
    }

    /// Whether MaxJobCount leaves room for so many more records.
    pub fn check_room(&self, unfinished: usize, added: u32) -> Result<(), Refusal> {
        match self.config.jobs.max_job_count {
            Some(most) if unfinished + added as usize > most as usize => {
                Err(Refused::QueueFull.note(format!("the queue holds {most} jobs, which is MaxJobCount")))
            }
            _ => Ok(()),
        }
    }

    pub fn check_deadline(details: &Details, begin: Option<Time>, now: Time) -> Result<(), Refusal> {
        let earliest_end = begin.unwrap_or(now).max(now) + i64::from(details.least_minutes()) * 60;
        if details.deadline.is_some_and(|deadline| earliest_end > deadline) {
            return Err(
                Refused::TimeLimit.note("the job could not end by its deadline; shorten --time, or give --time-min")
            );
        }
        Ok(())
    }
}
