//! Taking over what an earlier daemon left in the spool.

use std::os::fd::OwnedFd;

use proto::node::{JobOnNode, StartStep};
use proto::{StepId, StepKey};

use super::host::{Host, node_failure};
use super::ledger::Ledger;

/// Fills the ledger, and gives the steps that must be watched, each with its supervisor if that lives.
pub fn recover(host: &Host, ledger: &mut Ledger) -> Vec<(StepKey, Option<OwnedFd>)> {
    for record in host.spool.jobs() {
        ledger.adopt_job(record.job, record.prepared);
    }
    let mut watched = Vec::new();
    for step in host.spool.steps() {
        // In this order, a supervisor that ends meanwhile is not missed.
        let connection = host.spool.connect(step).ok();
        let history = host.spool.history(step);
        match (history.plan, history.end) {
            (_, Some(end)) => ledger.adopt_end(host.close(*end, true)),
            (Some(plan), None) if connection.is_some() || (host.spool.same_boot && !history.sessions.is_empty()) => {
                ledger.adopt_step(&plan.start);
                watched.push((step, connection));
            }
            _ if !host.spool.same_boot => {
                ledger.adopt_end(host.close(node_failure(step, "the node was rebooted".into()), false));
            }
            // Its journal is damaged. It has run, or is running, so it must not be taken for one that was never sent.
            (None, None) if connection.is_some() || !history.sessions.is_empty() => {
                let job = JobOnNode { key: step.job, ..JobOnNode::default() };
                ledger.adopt_step(&StartStep {
                    step,
                    job,
                    ends_job: step.step == StepId::Batch,
                    ..StartStep::default()
                });
                watched.push((step, connection));
            }
            // It never ran, and the controller will send it again.
            (plan, None) => {
                if let Some(plan) = plan {
                    plan.confinement.remove();
                }
                host.spool.remove_step(step);
            }
        }
    }
    host.with(|it| it.devices.recover(&ledger.running()));
    if let Err(error) = host.spool.note_boot() {
        tracing::error!("cannot write to {}: {error}", host.spool.root().display());
    }
    watched
}
