//! The owner of what makes jobs recur: services, with their replicas and what must be looked at again, and crontabs.

mod crontabs;
mod request;

use std::collections::BTreeSet;
use std::ops::Deref;
use std::sync::Arc;

use imbl::{OrdMap, OrdSet};
use proto::JobId;
pub(crate) use request::{Replicas, check_count, read_request};
use select_tres::NodeId;

use crate::change::Change;
use crate::context::Context;
use crate::model::{Crontab, Definition, Job, ServiceKey};
use crate::timers::Timer;

/// How soon nodes are offered again to a service whose new replica was refused.
const RETRY_SECONDS: i64 = 60;

/// A clone shares all that does not change.
#[derive(Clone, Default)]
pub struct ServiceTable {
    definitions: OrdMap<ServiceKey, Arc<Definition>>,
    /// A replica that is cancelled stays until its service has been looked at.
    replicas: OrdMap<ServiceKey, OrdSet<JobId>>,
    /// By uid.
    crontabs: OrdMap<u32, Arc<Crontab>>,
}

#[derive(Default)]
pub(crate) struct Services {
    table: ServiceTable,
    on_every_node: BTreeSet<ServiceKey>,
    due: Due,
}

/// What has changed since the services were last looked at.
#[derive(Default)]
pub(crate) struct Due {
    pub services: BTreeSet<ServiceKey>,
    /// These may have come into service, or left it.
    pub nodes: BTreeSet<NodeId>,
    pub all_nodes: bool,
}

impl ServiceTable {
    pub fn get(&self, key: &ServiceKey) -> Option<&Arc<Definition>> {
        self.definitions.get(key)
    }

    /// By uid and name.
    pub fn iter(&self) -> impl Iterator<Item = &Arc<Definition>> {
        self.definitions.values()
    }

    pub fn of_user(&self, uid: u32) -> impl Iterator<Item = &Arc<Definition>> {
        let from_first = self.definitions.range((uid, String::new())..);
        from_first.take_while(move |(key, _)| key.0 == uid).map(|(_, definition)| definition)
    }

    /// Of every version, by rising id.
    pub fn replicas(&self, key: &ServiceKey) -> impl Iterator<Item = JobId> + use<'_> {
        self.replicas.get(key).into_iter().flatten().copied()
    }
}

/// Anyone may read the table, and only `Services` changes it.
impl Deref for Services {
    type Target = ServiceTable;

    fn deref(&self) -> &ServiceTable {
        &self.table
    }
}

impl Services {
    pub fn copy_to_read(&self) -> Self {
        Self { table: self.table.clone(), ..Self::default() }
    }

    pub fn new(cx: &mut Context, stored: Vec<Definition>, crontabs: Vec<Crontab>, jobs: &[Arc<Job>]) -> Self {
        let mut services = Self::default();
        services.table.crontabs = crontabs.into_iter().map(|crontab| (crontab.uid, Arc::new(crontab))).collect();
        for definition in stored {
            services.insert(Arc::new(definition));
        }
        for job in jobs {
            services.job_changed(cx, job);
        }
        services.review_all_nodes(cx);
        services
    }

    fn insert(&mut self, definition: Arc<Definition>) {
        let key = definition.key();
        if definition.every_node.is_some() {
            self.on_every_node.insert(key.clone());
        } else {
            self.on_every_node.remove(&key);
        }
        self.table.definitions.insert(key, definition);
    }

    /// Enters a service, or replaces the one of that name.
    pub fn define(&mut self, cx: &mut Context, definition: Definition) {
        let definition = Arc::new(definition);
        cx.store(Change::Service(definition.clone()));
        self.insert(definition);
    }

    pub fn edit(&mut self, cx: &mut Context, key: &ServiceKey, edit: impl FnOnce(&mut Definition)) {
        if let Some(mut definition) = self.get(key).map(|definition| Definition::clone(definition)) {
            edit(&mut definition);
            self.define(cx, definition);
        }
    }

    pub fn remove(&mut self, cx: &mut Context, key: &ServiceKey) {
        self.on_every_node.remove(key);
        if self.table.definitions.remove(key).is_some() {
            cx.store(Change::ServiceGone(key.clone()));
        }
    }

    /// For any job that is new or has changed.
    pub fn job_changed(&mut self, cx: &mut Context, job: &Job) {
        if job.details().crontab.is_some() && !job.goes_on() {
            self.disable_entry(cx, job);
        }
        let Some(key) = job.service() else { return };
        if job.goes_on() {
            self.table.replicas.entry(key.clone()).or_default().insert(job.id);
        }
        if self.table.replicas.get(&key).is_some_and(|replicas| replicas.contains(&job.id)) {
            self.due.services.insert(key);
            cx.timers.set_no_later_than(Timer::Services, cx.now);
        }
    }

    /// The job is no longer one of the service's replicas.
    pub fn forget_replica(&mut self, key: &ServiceKey, id: JobId) {
        let Some(replicas) = self.table.replicas.get_mut(key) else { return };
        replicas.remove(&id);
        if replicas.is_empty() {
            self.table.replicas.remove(key);
        }
    }

    pub fn node_changed(&mut self, cx: &mut Context, node: NodeId) {
        if !self.on_every_node.is_empty() {
            self.due.nodes.insert(node);
            cx.timers.set_no_later_than(Timer::Services, cx.now);
        }
    }

    /// For a change that may let a service onto any node.
    pub fn review_all_nodes(&mut self, cx: &mut Context) {
        if !self.on_every_node.is_empty() {
            self.due.all_nodes = true;
            cx.timers.set_no_later_than(Timer::Services, cx.now);
        }
    }

    pub fn retry_later(&self, cx: &mut Context) {
        cx.timers.set_no_later_than(Timer::ServiceRetry, cx.now + RETRY_SECONDS);
    }

    pub fn take_due(&mut self) -> Due {
        let mut due = std::mem::take(&mut self.due);
        if due.all_nodes || !due.nodes.is_empty() {
            due.services.extend(self.on_every_node.iter().cloned());
        }
        due
    }
}
