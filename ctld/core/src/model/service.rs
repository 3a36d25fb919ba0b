//! A service as it was last submitted. Its replicas are ordinary jobs, which name it in their options.

use std::collections::BTreeSet;
use std::sync::Arc;

use proto::Time;

use super::end::Cause;
use super::job::Job;
use crate::description::Spec;
use crate::payload::Payload;

const LONGEST_PAUSE_SECONDS: i64 = 300;
/// After a run of this length, the pauses start again from the shortest.
const STEADY_SECONDS: i64 = 600;

/// The owner's uid, and the name.
pub type ServiceKey = (u32, String);

#[derive(Clone, Debug)]
pub struct Definition {
    /// What a new replica is made from, with `payload` and `begin`.
    pub spec: Arc<Spec>,
    pub payload: Arc<Payload>,
    pub begin: Option<Time>,
    /// Set for `--replicas=all`. Otherwise the service has as many replicas as were made and not cancelled.
    pub every_node: Option<EveryNode>,
    /// Whether a replica of this version has ever been ready.
    pub has_served: bool,
}

#[derive(Clone, Debug, Default)]
pub struct EveryNode {
    /// `--nodelist`, which here limits the nodes.
    pub only: Option<String>,
    /// The nodes whose replica was cancelled.
    pub except: BTreeSet<String>,
}

impl Definition {
    pub fn key(&self) -> ServiceKey {
        (self.spec.owner.uid, self.spec.details.service.clone().unwrap_or_default())
    }

    pub fn version(&self) -> u32 {
        self.spec.details.service_version
    }

    /// Whether the replica is of this version.
    pub fn has_made(&self, replica: &Job) -> bool {
        replica.details().service_version == self.version()
    }
}

impl Job {
    /// The service that it is a replica of.
    pub fn service(&self) -> Option<ServiceKey> {
        Some((self.uid(), self.details().service.clone()?))
    }

    /// It runs, or will.
    pub fn goes_on(&self) -> bool {
        !self.has_ended() || self.requeue().is_some()
    }

    /// For a replica: the port on which it is ready.
    pub fn ready_port(&self) -> Option<u16> {
        let endpoint = self.run()?.endpoint?;
        (self.is_ready() && endpoint.is_ready).then_some(endpoint.port)
    }

    /// For a replica whose attempt is over: how many runs it has had since the last steady one, this one included.
    /// A requeue that was asked for counts as none.
    pub(crate) fn short_runs(&self, now: Time) -> u32 {
        match self.end().map(|end| end.cause) {
            Some(Cause::Requeued { .. }) => 0,
            Some(Cause::TimeLimit) => 1,
            _ if self.elapsed(now) >= STEADY_SECONDS => 1,
            _ => self.failures.saturating_add(1),
        }
    }
}

/// In seconds: 0, 1, 2, 4 and so on.
pub(crate) fn restart_pause(short_runs: u32) -> i64 {
    (2_i64.saturating_pow(short_runs) / 2).min(LONGEST_PAUSE_SECONDS)
}
