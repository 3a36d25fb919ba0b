//! A job's description, and keeping one copy of what many descriptions have in common.

use std::sync::Arc;

use job::{Ask, Interner};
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
    pub ask: Arc<Ask>,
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
    pub fn edit_ask(&mut self, edit: impl FnOnce(&mut Resources)) {
        let mut resources = self.ask.to_resources();
        edit(&mut resources);
        self.ask = Arc::new(resources.into());
    }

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
            ask: Arc::new(resources.into()),
            details: Details::new(options, Vec::new()),
        })
    }
}

#[derive(Default)]
pub struct SpecParts {
    asks: Interner<Ask>,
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
