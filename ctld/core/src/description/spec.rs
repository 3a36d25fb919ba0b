//! What was submitted.

use std::sync::Arc;

use job::Details;
use proto::{Bytes, Caller, Code, Component, HetPart, JobKind, Refusal};
use select_tres::Ask;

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
    /// Whether the caller is one.
    pub is_operator: bool,
}

impl Spec {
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

    /// The variables in which the job finds its options.
    pub fn variables(&self) -> Vec<(String, Bytes)> {
        job::exported_variables(&self.ask, &self.details.to_options())
    }
}
