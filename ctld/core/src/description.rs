//! A job's description, and keeping one copy of what many descriptions have in common.

use std::collections::HashSet;
use std::hash::Hash;
use std::sync::Arc;

use foldhash::fast::RandomState;
pub use job::{Common, Details};
use proto::{Caller, Code, Component, HetPart, JobKind, Refusal};
use select_tres::Resources;

/// What was submitted, with later updates. The tasks of an array share it.
#[derive(Clone, Debug, PartialEq)]
pub struct Spec {
    pub kind: JobKind,
    pub request_id: u64,
    pub het: Option<HetPart>,
    pub owner: Arc<Owner>,
    pub submit_host: String,
    pub ask: Arc<Resources>,
    pub details: Details,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Owner {
    pub uid: u32,
    pub gid: u32,
    pub user: String,
    pub group: String,
    /// Only on jobs that were stored before groups were compared by id. The ledger's identities have everyone's.
    pub groups: Vec<String>,
}

/// What the site decides about a new job.
pub struct Site<'a> {
    pub jobs: &'a conf::Jobs,
    /// For a job that names none: its reservation's, or else the cluster's default.
    pub partition: Option<&'a str>,
    /// Whether the caller is one, or job_submit.lua stands in for one.
    pub is_operator: bool,
}

impl Spec {
    /// Whether the job may run beyond its account's guarantee.
    pub fn may_borrow(&self) -> bool {
        self.details.borrow.unwrap_or(self.kind == JobKind::Batch && self.details.requeue)
    }

    /// What is taken from the job's priority: its nice value, less its site factor.
    pub fn priority_drop(&self) -> i32 {
        self.details.nice.saturating_sub(self.details.site_factor)
    }

    /// A new job's, with no licenses yet. The caller reads those, and the dependency, array, start time and hold.
    pub fn submitted(
        caller: &Caller,
        kind: JobKind,
        request_id: u64,
        component: Component,
        site: &Site,
    ) -> Result<Self, Refusal> {
        let Component { resources, mut options } = component;
        options.priority.take_if(|priority| *priority == 0);
        options.time_min.take_if(|minutes| *minutes == 0);
        options.crontab = None;
        options.time_by_operator = false;
        options.qos_by_operator = false;
        if options.site_factor != 0 && !site.is_operator {
            return Err(Refusal::access_denied().note("only an operator may set a job's site factor"));
        }
        if (options.nice < 0 || options.priority.is_some()) && !site.is_operator {
            let phrase = if options.priority.is_some() { "Access/permission denied" } else { "Invalid --nice value" };
            return Err(Refusal::coded(Code::AccessDenied, phrase).note("only an operator may raise a job's priority"));
        }
        if options.partition.as_ref().is_none_or(String::is_empty) {
            let Some(partition) = site.partition else {
                let refusal = Refusal::new("No partition specified or system default partition");
                return Err(refusal.note("name one with --partition"));
            };
            options.partition = Some(partition.to_owned());
        }
        options.requeue.get_or_insert(site.jobs.requeue);
        options.kill_on_invalid_dependency.get_or_insert(site.jobs.kill_invalid_depend || kind != JobKind::Batch);
        let owner = Owner {
            uid: caller.uid,
            gid: caller.gid,
            user: caller.user.clone(),
            group: caller.group.clone(),
            groups: Vec::new(),
        };
        Ok(Self {
            kind,
            request_id,
            het: None,
            owner: Arc::new(owner),
            submit_host: caller.host.clone(),
            ask: Arc::new(resources),
            details: Details::new(options, Vec::new()),
        })
    }
}

const FEWEST_KEPT: usize = 256;
/// Past this many values in use it starts again, which costs only some sharing.
const MOST_KEPT: usize = 32 << 10;

struct Interner<T> {
    values: HashSet<Arc<T>, RandomState>,
    /// At this many, those that no job has any more are dropped.
    prune_at: usize,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self { values: HashSet::default(), prune_at: FEWEST_KEPT }
    }
}

impl<T: Eq + Hash> Interner<T> {
    fn share(&mut self, value: &mut Arc<T>) {
        if let Some(shared) = self.values.get(value) {
            *value = shared.clone();
            return;
        }
        if self.values.len() >= self.prune_at {
            self.values.retain(|value| Arc::strong_count(value) > 1);
            if self.values.len() > MOST_KEPT {
                self.values.clear();
            }
            self.prune_at = FEWEST_KEPT.max(2 * self.values.len());
        }
        self.values.insert(value.clone());
    }
}

#[derive(Default)]
pub struct SpecParts {
    asks: Interner<Resources>,
    owners: Interner<Owner>,
    commons: Interner<Common>,
}

impl SpecParts {
    pub fn share(&mut self, spec: &mut Spec) {
        self.asks.share(&mut spec.ask);
        self.owners.share(&mut spec.owner);
        self.commons.share(&mut spec.details.common);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_in_use_stay_shared_while_the_others_are_dropped() {
        let mut interner = Interner::default();
        let mut kept = Arc::new(0);
        interner.share(&mut kept);
        for passing in 1..100_000 {
            interner.share(&mut Arc::new(passing));
        }
        let mut again = Arc::new(0);
        interner.share(&mut again);
        assert!(Arc::ptr_eq(&kept, &again));
        assert!(interner.values.len() <= FEWEST_KEPT);
    }
}
