//! The site's own code on the controller: its programs, and job_submit.lua. The core waits for none of it.

mod environment;
mod lua;
mod mail;
mod owed;
mod power;
mod program;

use std::sync::Arc;

use environment::{Environment, job_variables};
pub(crate) use lua::SubmitScript;
pub(crate) use owed::OwedRunner;
use program::{HOOKS_AT_ONCE, run_job_hook};
use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use trestle_core::{HookKind, Input, Job, PowerProgram};

use crate::hub::Hub;

/// Starts, in the background, the programs that the core itself asks for again after a restart. [`OwedRunner`] has the others.
pub(crate) struct Programs {
    hub: Arc<Hub>,
    runtime: Handle,
    prologs: Arc<Semaphore>,
}

impl Programs {
    /// Programs run on the current runtime.
    pub fn new(hub: Arc<Hub>) -> Self {
        Self { hub, runtime: Handle::current(), prologs: Arc::new(Semaphore::new(HOOKS_AT_ONCE)) }
    }

    pub fn prolog(&self, job: Arc<Job>, mut environment: Environment) {
        let hub = Arc::clone(&self.hub);
        let turns = Arc::clone(&self.prologs);
        let config = hub.config();
        self.runtime.spawn(async move {
            let _turn = turns.acquire().await;
            environment.extend(job_variables(&job));
            let failure =
                run_job_hook(&config, HookKind::Prolog, environment).await.err().map(|error| error.to_string());
            hub.input(Input::PrologDone { job: job.key(), failure });
        });
    }

    pub fn power(&self, program: PowerProgram, nodelist: String) {
        self.runtime.spawn(power::run(self.hub.snapshot(), program, nodelist));
    }
}
