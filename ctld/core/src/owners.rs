//! The owners, side by side. A flow calls several of them in turn for one event.

use std::sync::Arc;

use conf::Config;
use proto::Time;

use crate::admission::{Admission, Machines, Verdicts};
use crate::capacity::Capacity;
use crate::context::Context;
use crate::description::Spec;
use crate::jobs::Jobs;
use crate::model::{Gang, Job};
use crate::nodes::Nodes;
use crate::reservation_log::ReservationLog;
use crate::scheduler::Scheduler;
use crate::services::Services;
use crate::site::Site;
use crate::steps::Steps;
use crate::triggers::Triggers;

pub(crate) struct Owners {
    pub jobs: Jobs,
    pub nodes: Nodes,
    pub capacity: Capacity,
    pub admission: Admission,
    pub scheduler: Scheduler,
    pub steps: Steps,
    pub services: Services,
    pub reservation_log: ReservationLog,
    pub triggers: Triggers,
    pub cx: Context,
    pub config: Arc<Config>,
    /// When the controller started, and when it last went on after it had been stopped.
    pub started: Time,
    pub returned: Time,
}

/// Borrows field by field, which leaves the scheduler, the steps and the context free to be changed.
macro_rules! site {
    ($owners:expr) => {
        &$crate::site::Site {
            now: $owners.cx.now,
            now_ms: $owners.cx.now_ms,
            config: &$owners.config,
            jobs: &$owners.jobs,
            nodes: &$owners.nodes,
            capacity: &$owners.capacity,
            admission: &$owners.admission,
            services: &$owners.services,
        }
    };
}
pub(crate) use site;

impl Owners {
    pub fn site(&self) -> Site<'_> {
        *site!(self)
    }

    /// Admission, with the machines that it judges a request against.
    pub fn admission_and_machines(&mut self) -> (&mut Admission, Machines<'_>) {
        (&mut self.admission, Machines { nodes: &self.nodes, capacity: &self.capacity })
    }

    pub fn verdicts(&mut self, spec: &Spec) -> Verdicts {
        let (admission, machines) = self.admission_and_machines();
        admission.verdicts(spec, machines)
    }

    /// A copy that can explain the job's wait as one of these gangs. Its cost does not follow the number of waiting jobs:
    /// it shares the tables, and has only the front of the queue and none of the indexes that serve changes.
    pub fn copy_to_explain(&self, job: &Job, gangs: &[Gang]) -> Self {
        Self {
            jobs: self.jobs.copy_to_read(),
            nodes: self.nodes.copy_to_read(),
            capacity: self.capacity.clone(),
            admission: self.admission.copy_to_read(),
            scheduler: self.scheduler.copy_to_explain(&self.site(), job, gangs),
            steps: Steps::default(),
            reservation_log: ReservationLog::default(),
            triggers: Triggers::default(),
            services: self.services.copy_to_read(),
            cx: Context::at(self.cx.now_ms),
            config: self.config.clone(),
            started: self.started,
            returned: self.returned,
        }
    }

    /// Adds to the output all that the owners have changed.
    pub fn save(&mut self) {
        self.jobs.save(&mut self.cx);
        self.steps.save(&mut self.cx);
        self.nodes.save(&mut self.cx);
        self.admission.save(&mut self.cx);
        self.reservation_log.follow(&mut self.cx, self.capacity.reservations(), &self.nodes, &self.admission.ledger);
    }
}
