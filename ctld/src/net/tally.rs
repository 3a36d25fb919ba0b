//! Counting commands' requests by type and by user, for sdiag.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use proto::control::{self, Entity, JobAction, Verb};
use proto::query::{self, Diagnostics, RequestCount};
use proto::{Caller, JobKind, Request, accounting};

/// The name and number of the request of Slurm's that does the same, by which monitoring tools know it.
type Kind = (&'static str, u32);

/// Users beyond these count only by type.
const MOST_USERS: usize = 1024;

/// A request that has yet to be answered.
pub(super) struct Arrival {
    kind: Kind,
    time: Instant,
}

impl Arrival {
    pub fn of(request: &Request) -> Self {
        let kind = match request {
            Request::Query(query) => kind_of_query(query),
            Request::Control(request) => kind_of_control(request),
            Request::Accounting(accounting::Request::Priorities(_)) => ("REQUEST_PRIORITY_FACTORS", 2026),
            Request::Accounting(accounting::Request::Change(_)) => ("ACCOUNTING_UPDATE_MSG", 10001),
            Request::Accounting(_) => ("REQUEST_ACCOUNTING_INFO", 0),
        };
        Self { kind, time: Instant::now() }
    }
}

#[derive(Default)]
struct Counts {
    by_type: BTreeMap<&'static str, RequestCount>,
    by_user: BTreeMap<u32, RequestCount>,
}

#[derive(Default)]
pub(super) struct Tally(Mutex<Counts>);

impl Tally {
    fn counts(&self) -> MutexGuard<'_, Counts> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn answered(&self, arrival: &Arrival, caller: &Caller) {
        let micros = arrival.time.elapsed().as_micros() as u64;
        let first = |name: &str, id| RequestCount { name: name.to_owned(), id, ..RequestCount::default() };
        let add = |total: &mut RequestCount| {
            total.count += 1;
            total.micros += micros;
        };
        let (name, number) = arrival.kind;
        let mut counts = self.counts();
        add(counts.by_type.entry(name).or_insert_with(|| first(name, number)));
        if counts.by_user.len() < MOST_USERS || counts.by_user.contains_key(&caller.uid) {
            add(counts.by_user.entry(caller.uid).or_insert_with(|| first(&caller.user, caller.uid)));
        }
    }

    pub fn reset(&self) {
        *self.counts() = Counts::default();
    }

    /// With `only_uid`, no other user is named.
    pub fn fill_in(&self, diagnostics: &mut Diagnostics, only_uid: Option<u32>) {
        let counts = self.counts();
        let users = counts.by_user.values().filter(|user| only_uid.is_none_or(|uid| uid == user.id));
        diagnostics.requests_by_user = users.cloned().collect();
        diagnostics.requests_by_type = counts.by_type.values().cloned().collect();
        for list in [&mut diagnostics.requests_by_user, &mut diagnostics.requests_by_type] {
            list.sort_by_key(|total| std::cmp::Reverse(total.count));
        }
    }
}

/// For what only Trestle has.
const OTHER: Kind = ("REQUEST_OTHER", 0);

fn kind_of_query(query: &query::Request) -> Kind {
    use query::Request;
    match query {
        Request::Ping => ("REQUEST_PING", 1008),
        Request::Config => ("REQUEST_BUILD_INFO", 2001),
        Request::Jobs(query) if query.targets.is_empty() => ("REQUEST_JOB_INFO", 2003),
        Request::Jobs(_) => ("REQUEST_JOB_INFO_SINGLE", 2021),
        Request::Steps(_) => ("REQUEST_JOB_STEP_INFO", 2005),
        Request::Nodes(_) | Request::Devices { .. } => ("REQUEST_NODE_INFO", 2007),
        Request::Partitions { .. } => ("REQUEST_PARTITION_INFO", 2009),
        Request::Triggers => ("REQUEST_TRIGGER_GET", 2018),
        Request::Reservations => ("REQUEST_RESERVATION_INFO", 2024),
        Request::Licenses => ("REQUEST_LICENSE_INFO", 1021),
        Request::Topology => ("REQUEST_TOPO_INFO", 2028),
        Request::Diagnostics => ("REQUEST_STATS_INFO", 2035),
        Request::Script(_) => ("REQUEST_BATCH_SCRIPT", 2051),
        _ => OTHER,
    }
}

fn kind_of_control(request: &control::Request) -> Kind {
    use control::Request;
    match request {
        Request::Submit(job) if job.test_only => ("REQUEST_JOB_WILL_RUN", 4012),
        Request::Submit(job) if job.kind == JobKind::Batch => ("REQUEST_SUBMIT_BATCH_JOB", 4003),
        Request::Submit(_) => ("REQUEST_RESOURCE_ALLOCATION", 4001),
        Request::Complete { .. } => ("REQUEST_COMPLETE_JOB_ALLOCATION", 5017),
        Request::CreateStep(_) => ("REQUEST_JOB_STEP_CREATE", 5001),
        Request::Jobs { action, .. } => match action {
            JobAction::Cancel | JobAction::Signal { .. } => ("REQUEST_KILL_JOB", 5032),
            JobAction::Requeue { .. } | JobAction::SpecialExit => ("REQUEST_JOB_REQUEUE", 5023),
            JobAction::Suspend | JobAction::Resume => ("REQUEST_SUSPEND", 5014),
            JobAction::Top => ("REQUEST_TOP_JOB", 5038),
            JobAction::Notify(_) => ("REQUEST_JOB_NOTIFY", 4022),
            _ => ("REQUEST_UPDATE_JOB", 3001),
        },
        Request::Admin { verb, entity, .. } => match (entity, verb) {
            (Entity::Node, _) => ("REQUEST_UPDATE_NODE", 3002),
            (Entity::Partition, Verb::Create) => ("REQUEST_CREATE_PARTITION", 3003),
            (Entity::Partition, Verb::Delete) => ("REQUEST_DELETE_PARTITION", 3004),
            (Entity::Partition, Verb::Update) => ("REQUEST_UPDATE_PARTITION", 3005),
            (Entity::Reservation, Verb::Create) => ("REQUEST_CREATE_RESERVATION", 3006),
            (Entity::Reservation, Verb::Delete) => ("REQUEST_DELETE_RESERVATION", 3008),
            (Entity::Reservation, Verb::Update) => ("REQUEST_UPDATE_RESERVATION", 3009),
        },
        Request::SetTrigger(_) => ("REQUEST_TRIGGER_SET", 2017),
        Request::ClearTriggers(_) => ("REQUEST_TRIGGER_CLEAR", 2019),
        Request::Reconfigure => ("REQUEST_RECONFIGURE", 1003),
        Request::SetLogLevel(_) => ("REQUEST_SET_DEBUG_LEVEL", 1010),
        Request::ResetStatistics => ("REQUEST_STATS_INFO", 2035),
        _ => OTHER,
    }
}
