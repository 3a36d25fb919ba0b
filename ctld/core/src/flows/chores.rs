//! Administrators' requests that may concern every node. They take turns, and each commit carries one slice of them.
//!
//! The next slice waits until the last has gone to the writer. Otherwise they would pile up in one long commit.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::Poll;

use conf::Config;
use proto::control::{Reply, Settings, Verb};
use proto::{Caller, Refusal};

use super::node_changes::NodeChange;
use super::pace::{Budget, CHANGE};
use super::reconfigure::Reconfiguration;
use super::settle::settle;
use crate::io::ClientId;
use crate::owners::Owners;

/// Its caller has been found to be an administrator.
pub(crate) enum Chore {
    Nodes { caller: Arc<Caller>, verb: Verb, settings: Settings },
    Reconfigure(Arc<Config>),
}

enum Work {
    Nodes(Box<NodeChange>),
    Reconfigure(Box<Reconfiguration>),
}

#[derive(Default)]
pub(crate) struct Chores {
    waiting: VecDeque<(Option<ClientId>, Chore)>,
    under_way: Option<(Option<ClientId>, Work)>,
    budget: Budget,
}

impl Chores {
    pub fn add(&mut self, core: &mut Owners, client: Option<ClientId>, chore: Chore) {
        self.waiting.push_back((client, chore));
        self.go_on(core);
    }

    pub fn is_under_way(&self) -> bool {
        self.under_way.is_some()
    }

    /// Whether a job that started now might get a node that a later slice closes or shrinks.
    pub fn hold_up_starts(&self) -> bool {
        matches!(&self.under_way, Some((_, Work::Reconfigure(it))) if it.has_stale_nodes())
    }

    /// Whether [`Self::go_on`] would do anything.
    pub fn are_due(&self) -> bool {
        if self.is_under_way() { !self.budget.is_spent() } else { !self.waiting.is_empty() && self.budget.is_ample() }
    }

    /// The output has been taken.
    pub fn allow_next_slice(&mut self) {
        self.budget = Budget::default();
    }

    pub fn go_on(&mut self, core: &mut Owners) {
        while self.are_due() {
            if let Some((client, mut work)) = self.under_way.take() {
                let progress = match &mut work {
                    Work::Nodes(change) => change.go_on(core, &mut self.budget),
                    Work::Reconfigure(reconfiguration) => reconfiguration.go_on(core, &mut self.budget),
                };
                match progress {
                    Poll::Pending => self.under_way = Some((client, work)),
                    Poll::Ready(outcome) => answer(core, client, matches!(work, Work::Reconfigure(_)), outcome),
                }
                settle(core);
            } else if let Some((client, chore)) = self.waiting.pop_front() {
                self.budget.spend(CHANGE);
                let is_reconfiguration = matches!(chore, Chore::Reconfigure(_));
                match begin(core, chore) {
                    Ok(work) => self.under_way = Some((client, work)),
                    Err(refusal) => answer(core, client, is_reconfiguration, Err(refusal)),
                }
            }
        }
    }
}

fn begin(core: &Owners, chore: Chore) -> Result<Work, Refusal> {
    Ok(match chore {
        Chore::Nodes { caller, verb, settings } => {
            Work::Nodes(NodeChange::begin(core, &caller, verb, settings)?.into())
        }
        Chore::Reconfigure(config) => Work::Reconfigure(Reconfiguration::begin(core, config)?.into()),
    })
}

fn answer(core: &mut Owners, client: Option<ClientId>, is_reconfiguration: bool, outcome: Result<(), Refusal>) {
    if is_reconfiguration && let Err(refusal) = &outcome {
        core.cx.log_error(format!("the new configuration is not used: {}", refusal.notes.join("; ")));
    }
    if let Some(client) = client {
        core.cx.answer(client, outcome.map(|()| Reply::Done));
    }
}
