//! Starting the site's programs in the background.
//!
//! Mail, EpilogSlurmctld, reservations' programs, triggers and completion records are owed: each is stored with its
//! cause's commit, and deleted once it has run. The core itself asks for the others again after a restart.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::sync::{RwLock, Semaphore, watch};
use trestle_core::{Change, Effect, HookKind, Input, Job, PowerProgram, Snapshot};

use super::environment::{Environment, job_variables, outcome_variables};
use super::program::{self, run_job_hook};
use super::{completion, mail, power, trigger};
use crate::clock::now_seconds;
use crate::hub::Hub;
use crate::store::{Owed, ReservationRun, TriggerRun};

const HOOKS_AT_ONCE: usize = 256;
const MAILS_AT_ONCE: usize = 16;
const LINES_AT_ONCE: usize = 8;
const TRIGGERS_AT_ONCE: usize = 64;
const MAIL_TIME_LIMIT: Duration = Duration::from_secs(120);

/// Each kind has its own turns, so that a hung mail server holds up no epilog.
pub(crate) struct Runner {
    hub: Arc<Hub>,
    runtime: Handle,
    next_number: AtomicU64,
    prologs: Semaphore,
    epilogs: Semaphore,
    mails: Semaphore,
    completion_lines: Semaphore,
    /// One at a time, as scripts that were written for Slurm expect.
    completion_scripts: Semaphore,
    /// Users' triggers, which may hang, hold up none of the site's.
    own_triggers: Semaphore,
    users_triggers: Semaphore,
    /// Each owed program that runs holds this lock for reading.
    running: RwLock<()>,
    is_stopped: watch::Sender<bool>,
    settled: Mutex<Vec<u64>>,
}

impl Runner {
    /// Starts what earlier controllers have left, the oldest first, on the current runtime.
    pub fn new(hub: Arc<Hub>, left: Vec<Owed>) -> Arc<Self> {
        let runner = Arc::new(Self {
            hub,
            runtime: Handle::current(),
            next_number: left.last().map_or(0, |owed| owed.number + 1).into(),
            prologs: Semaphore::new(HOOKS_AT_ONCE),
            epilogs: Semaphore::new(HOOKS_AT_ONCE),
            mails: Semaphore::new(MAILS_AT_ONCE),
            completion_lines: Semaphore::new(LINES_AT_ONCE),
            completion_scripts: Semaphore::new(1),
            own_triggers: Semaphore::new(TRIGGERS_AT_ONCE),
            users_triggers: Semaphore::new(TRIGGERS_AT_ONCE),
            running: RwLock::default(),
            is_stopped: watch::Sender::new(false),
            settled: Mutex::default(),
        });
        for owed in left {
            runner.start(owed);
        }
        runner
    }

    pub fn prolog(self: &Arc<Self>, job: Arc<Job>, mut environment: Environment) {
        let runner = Arc::clone(self);
        let config = self.hub.config();
        self.runtime.spawn(async move {
            let _turn = runner.prologs.acquire().await;
            environment.extend(job_variables(&job));
            let failure = run_job_hook(&config, HookKind::Prolog, environment).await.err();
            runner.hub.input(Input::PrologDone { job: job.key(), failure: failure.map(|error| error.to_string()) });
        });
    }

    pub fn power(&self, program: PowerProgram, action: conf::PowerAction, nodelist: String) {
        self.runtime.spawn(power::run(self.hub.snapshot(), program, action, nodelist));
    }

    /// What must be stored for this effect, if anything. It does not refer to the job, which may be gone when it runs.
    pub fn owed_for(&self, effect: &Effect, snapshot: &Snapshot) -> Option<Owed> {
        if let Effect::ReservationHook(kind, name) = effect {
            let run = ReservationRun { name: name.clone(), is_epilog: *kind == HookKind::Epilog };
            let number = self.next_number.fetch_add(1, Ordering::Relaxed);
            return Some(Owed { number, reservation: Some(run), ..Owed::default() });
        }
        if let Effect::Trigger { trigger, argument } = effect {
            let run = TriggerRun {
                id: trigger.id,
                uid: trigger.uid,
                program: trigger.program.clone(),
                argument: argument.clone(),
            };
            let number = self.next_number.fetch_add(1, Ordering::Relaxed);
            return Some(Owed { number, trigger: Some(run), ..Owed::default() });
        }
        let (Effect::Hook { kind: HookKind::Epilog, job, environment } | Effect::Mail { job, environment, .. }) =
            effect
        else {
            return None;
        };
        let mut environment = [environment.clone(), job_variables(job), outcome_variables(job)].concat();
        let mut mail = None;
        if let Effect::Mail { event, .. } = effect {
            match mail::compose(snapshot, event, job, now_seconds(), &mut environment) {
                Ok(composed) => mail = Some(composed),
                Err(failure) => {
                    tracing::error!("no mail was sent about job {}: {failure}", job.id);
                    return None;
                }
            }
        }
        let number = self.next_number.fetch_add(1, Ordering::Relaxed);
        Some(Owed { number, job: job.id, mail, environment, ..Owed::default() })
    }

    /// The same for a change.
    pub fn owed_for_change(&self, change: &Change, snapshot: &Snapshot) -> Option<Owed> {
        let Change::AttemptEnded(job, _) = change else { return None };
        let owed = completion::owed(snapshot, job)?;
        Some(Owed { number: self.next_number.fetch_add(1, Ordering::Relaxed), ..owed })
    }

    /// Runs `owed`, which must have been committed, when its turn comes.
    pub fn start(self: &Arc<Self>, owed: Owed) {
        let runner = Arc::clone(self);
        self.runtime.spawn(async move {
            let turns = match (&owed.completed, &owed.trigger) {
                (Some(completed), _) if completed.line.is_some() => &runner.completion_lines,
                (Some(_), _) => &runner.completion_scripts,
                (_, Some(run)) if run.uid == nix::unistd::geteuid().as_raw() => &runner.own_triggers,
                (_, Some(_)) => &runner.users_triggers,
                _ if owed.mail.is_some() => &runner.mails,
                _ => &runner.epilogs,
            };
            // Once the controller is stopping, what is owed is left to the next.
            let Ok(_turn) = turns.acquire().await else { return };
            let Ok(_running) = runner.running.try_read() else { return };
            let mut is_stopped = runner.is_stopped.subscribe();
            if *is_stopped.borrow() {
                return;
            }
            tokio::select! {
                biased;
                () = runner.run(&owed) => runner.settled.lock().unwrap_or_else(PoisonError::into_inner).push(owed.number),
                _ = is_stopped.changed() => {}
            }
        });
    }

    /// The numbers of those that have run, well or not, since the last call.
    pub fn take_settled(&self) -> Vec<u64> {
        std::mem::take(&mut self.settled.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Starts no more of what is owed. Those that still run after `grace` are killed, so that none runs beside its repetition.
    pub async fn stop(&self, grace: Duration) {
        self.epilogs.close();
        self.mails.close();
        self.completion_lines.close();
        self.completion_scripts.close();
        self.own_triggers.close();
        self.users_triggers.close();
        let in_time = tokio::time::timeout(grace, self.running.write()).await;
        self.is_stopped.send_replace(true);
        if in_time.is_err() {
            tracing::info!("the epilogs and mail programs that still run are ended, and left to the next controller");
            drop(self.running.write().await);
        }
    }

    async fn run(&self, owed: &Owed) {
        let config = self.hub.config();
        if let Some(completed) = &owed.completed {
            return completion::deliver(&config, owed, completed).await;
        }
        if let Some(run) = &owed.trigger {
            return trigger::run(&config, run).await;
        }
        if let Some(run) = &owed.reservation {
            return super::reservation::run(&config, run).await;
        }
        let Some(mail) = &owed.mail else {
            if let Err(failure) = run_job_hook(&config, HookKind::Epilog, owed.environment.clone()).await {
                tracing::error!("EpilogSlurmctld of job {} failed: {failure}", owed.job);
            }
            return;
        };
        let mut command = program::command(&config, &config.hooks.mail_prog, &owed.environment);
        command.args(["-s", &mail.subject, &mail.recipients]).kill_on_drop(true);
        if let Err(failure) = program::run(command, Some(MAIL_TIME_LIMIT)).await {
            tracing::error!("no mail was sent about job {}: {failure}", owed.job);
        }
    }
}
