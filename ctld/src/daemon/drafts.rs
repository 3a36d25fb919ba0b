//! Works out sacctmgr's changes away from the core's thread. They go one at a time, so each sees the one before.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use proto::{Caller, accounting};
use tokio::runtime::Handle;
use trestle_core::{ClientId, Core, Input};

use crate::clock::now;
use crate::hub::Hub;

pub(super) struct Drafts {
    runtime: Handle,
    /// A draft that outlasts the controller's term must not keep the state open.
    hub: Weak<Hub>,
    waiting: VecDeque<(ClientId, Arc<Caller>, Box<accounting::Change>)>,
    is_one_out: bool,
}

impl Drafts {
    pub fn new(hub: &Arc<Hub>) -> Self {
        Self { runtime: Handle::current(), hub: Arc::downgrade(hub), waiting: VecDeque::new(), is_one_out: false }
    }

    /// Keeps a change that has yet to be drafted, and gives any other input back.
    pub fn divert(&mut self, input: Input) -> Option<Input> {
        match input {
            Input::Accounting { client, caller, change } => {
                self.waiting.push_back((client, caller, change));
                None
            }
            other => {
                self.is_one_out &= !matches!(other, Input::Drafted { .. });
                Some(other)
            }
        }
    }

    pub fn begin_next(&mut self, core: &Core) {
        if self.is_one_out {
            return;
        }
        let Some((client, caller, change)) = self.waiting.pop_front() else { return };
        self.is_one_out = true;
        let draft = core.draft(&caller, now());
        let hub = self.hub.clone();
        self.runtime.spawn_blocking(move || {
            // A failure ends the controller, as it would on the core's thread. Later changes would wait for ever.
            let work = std::panic::AssertUnwindSafe(|| draft.work_out(&change));
            let Ok(drafted) = std::panic::catch_unwind(work) else {
                service::log::fatal(&"a change to the accounts has failed; no acknowledged change is lost");
                std::process::exit(1);
            };
            if let Some(hub) = hub.upgrade() {
                hub.input(Input::Drafted { client, caller, change, drafted: Box::new(drafted) });
            }
        });
    }
}
