//! Whether a job that nobody has submitted would be let in, and could start.

use std::sync::Arc;

use proto::Time;

use super::verdicts::applicant;
use super::{Admission, Machines};
use crate::accounts::Claim;
use crate::description::Spec;
use crate::model::Demand;
use crate::reason::Reason;

/// Each has the sentence that a real job would be told.
pub(crate) enum Bar {
    Rule(String),
    Limit(String),
}

impl Admission {
    /// For a job with one partition, and one reservation at most. A stranger is taken to have some account.
    pub fn probe(
        &mut self,
        spec: &mut Spec,
        is_stranger: bool,
        machines: Machines,
        now: Time,
    ) -> Result<Arc<Demand>, Bar> {
        let rule = |refusal: proto::Refusal| Bar::Rule(refusal.notes.into_iter().next().unwrap_or(refusal.phrase));
        let is_excused = |reason: &Reason| is_stranger && *reason == Reason::InvalidAccount;
        let partition = spec.details.partitions.first().cloned().unwrap_or_default();
        match self.ledger.admit(&applicant(spec, &partition)) {
            Ok(settled) => {
                spec.details.account = settled.account;
                spec.details.qos = settled.qos;
            }
            Err(_) if is_stranger => {}
            Err(refusal) => return Err(rule(refusal)),
        }
        self.admit_label(spec).map_err(rule)?;

        let verdict = self.verdict(spec, &partition, spec.details.reservation.as_deref(), machines);
        // Limits are checked below, for a job that is as large as they require.
        if let Some(obstacle) = verdict.obstacle
            && !matches!(obstacle.reason, Reason::Limit(_))
            && !is_excused(&obstacle.reason)
        {
            return Err(rule(obstacle.refusal));
        }
        let demand = verdict.demand.ok_or_else(|| Bar::Rule("the request makes no sense there".into()))?;
        let mut tres = self.ledger.least_tres(demand.standing, &partition);
        tres.raise_to(&demand.tres);
        match self.ledger.check_start(&Claim { tres: &tres, ..demand.claim() }, now) {
            Err(blocked) if !is_excused(&blocked.reason) => Err(Bar::Limit(blocked.note)),
            _ => Ok(demand),
        }
    }
}
