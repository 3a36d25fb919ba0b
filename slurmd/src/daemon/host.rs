//! What the daemon's tasks share, and the work that blocks: handing a step to a supervisor, and clearing up after it.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock};
use std::time::Duration;

use conf::{Config, NodeConfig};
use proto::node::{StartStep, StepEnd};
use proto::{JobKey, StepKey};
use tokio::sync::mpsc::UnboundedSender;

use super::nursery::{Idle, Nursery};
use super::spool::Spool;
use super::users::Users;
use super::{Event, identity};
use crate::confine::{Cage, Confiner};
use crate::devices::Devices;
use crate::journal::{Entry, History, Journal};
use crate::lease::Lease;
use crate::packet;
use crate::plan::{self, Failure, Order, Plan, Settings, User};
use crate::processes::{self, Table};

pub struct Host {
    pub spool: Spool,
    pub events: UnboundedSender<Event>,
    /// Held by a prolog or epilog under `PrologFlags=Serial`.
    pub hook_turn: tokio::sync::Mutex<()>,
    nursery: Mutex<Nursery>,
    lease: Mutex<Option<Lease>>,
    /// Unset only while it is being replaced.
    equipment: RwLock<Option<Equipment>>,
    /// Set while there is no driver, plugin or cgroup to wait for.
    is_bare: AtomicBool,
    users: Users,
}

/// The way to a step's supervisor.
pub struct Contact {
    pub connection: OwnedFd,
    /// Unknown until a new connection's first report.
    pub pid: Option<u32>,
}

impl From<OwnedFd> for Contact {
    fn from(connection: OwnedFd) -> Self {
        Self { connection, pid: None }
    }
}

/// All that follows from the configuration.
pub struct Equipment {
    pub devices: Devices,
    confiner: Confiner,
    settings: Settings,
    has_epilog: bool,
}

impl Host {
    pub fn new(spool: Spool, events: UnboundedSender<Event>) -> Self {
        Self {
            spool,
            events,
            hook_turn: tokio::sync::Mutex::default(),
            nursery: Mutex::default(),
            lease: Mutex::default(),
            equipment: RwLock::default(),
            is_bare: AtomicBool::new(false),
            users: Users::default(),
        }
    }

    pub fn equip(&self, config: &Arc<Config>, node: &NodeConfig) {
        self.is_bare.store(false, Ordering::Relaxed);
        let mut equipment = self.equipment.write().unwrap_or_else(PoisonError::into_inner);
        *equipment = None;
        let events = self.events.clone();
        let confiner = Confiner::new(config.clone(), node, self.spool.root());
        let sink = move |message| drop(events.send(Event::Forward(message)));
        let devices = Devices::start(config.clone(), node, self.spool.root(), sink);
        devices.set_host_problem(confiner.problem());
        self.is_bare.store(devices.are_only_listed() && !confiner.has_cgroups(), Ordering::Relaxed);
        let has_epilog = !config.hooks.epilog.is_empty();
        *equipment = Some(Equipment { devices, confiner, settings: settings(config, node), has_epilog });
    }

    pub fn unequip(&self) {
        *self.equipment.write().unwrap_or_else(PoisonError::into_inner) = None;
    }

    /// Gives the default once the daemon is stopping.
    pub fn with<T: Default>(&self, work: impl FnOnce(&Equipment) -> T) -> T {
        self.equipment.read().unwrap_or_else(PoisonError::into_inner).as_ref().map(work).unwrap_or_default()
    }

    /// Runs `work` away from the daemon's loop.
    pub async fn blocking<T: Send + 'static>(self: &Arc<Self>, work: impl FnOnce(&Self) -> T + Send + 'static) -> T {
        let host = Arc::clone(self);
        match tokio::task::spawn_blocking(move || work(&host)).await.map_err(|error| error.try_into_panic()) {
            Ok(result) => result,
            Err(Ok(panic)) => std::panic::resume_unwind(panic),
            // The runtime is stopping.
            Err(Err(_)) => std::future::pending().await,
        }
    }

    pub fn is_bare(&self) -> bool {
        self.is_bare.load(Ordering::Relaxed)
    }

    /// For `work` that can wait only for devices and cgroups. Without those, changing threads costs more than it does.
    pub async fn equipped<T: Send + 'static>(self: &Arc<Self>, work: impl FnOnce(&Self) -> T + Send + 'static) -> T {
        if self.is_bare() { work(self) } else { self.blocking(work).await }
    }

    /// The lease that a new step starts under.
    pub fn lease(&self) -> MutexGuard<'_, Option<Lease>> {
        self.lease.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn nursery(&self) -> MutexGuard<'_, Nursery> {
        self.nursery.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub async fn begin(self: &Arc<Self>, start: Box<StartStep>) -> Result<Contact, String> {
        let user = self.users.find(&start.job).await;
        self.equipped(move |host| host.begin_as(user, *start)).await
    }

    fn begin_as(&self, user: User, mut start: StartStep) -> Result<Contact, String> {
        let step = start.step;
        let script = start.batch.as_mut().map(|batch| std::mem::take(&mut batch.payload.script));
        let equipped = self.with(|it| {
            Some((
                it.settings.clone(),
                it.has_epilog,
                it.devices.begin_step(&start).and_then(|grant| it.confiner.build(&start, grant)),
            ))
        });
        let (settings, has_epilog, cage) = equipped.ok_or("slurmd is stopping")?;
        let folder = self.spool.folder(step).into();
        let failure = cage.as_ref().err().cloned().map(Failure::Node);
        let journal = self.spool.journal(step).into();
        let lease = self.lease().clone();
        let plan =
            Box::new(Plan { start, user, settings, cage: cage.unwrap_or_default(), folder, failure, journal, lease });
        let cage = plan.cage.clone();
        self.hand_over(plan, script.as_deref(), has_epilog).map_err(|error| {
            cage.remove();
            format!("cannot start a supervisor from {}: {error}", self.spool.root().display())
        })
    }

    /// The daemon binds the socket, so a step is known to be taken from the moment that it can run.
    fn hand_over(&self, plan: Box<Plan>, script: Option<&[u8]>, has_epilog: bool) -> io::Result<Contact> {
        let (step, uid) = (plan.start.step, plan.user.uid);
        let mut journal = self.spool.create_journal(step)?;
        script.map_or(Ok(()), |script| self.spool.write_script(&plan, script))?;
        journal.add(&Entry::Plan(plan))?;
        if has_epilog && script.is_some() {
            self.spool.save_job_of(step)?;
        }
        let next_idle = || self.nursery().idle.take(|idle| idle.uid == uid);
        while let Some(Idle { pid, connection, socket, .. }) = next_idle() {
            if self.spool.reuse_socket(socket, step) {
                if packet::send(&connection, &Order::Take, &[journal.as_fd()]).is_ok() {
                    self.with(|it| it.devices.supervised(step, pid));
                    return Ok(Contact { connection, pid: Some(pid) });
                }
                self.spool.remove_socket(step);
            }
        }
        let listener = self.spool.listen(step)?;
        let connection = self.spool.connect(step)?;
        self.nursery().order(listener.as_fd(), journal.as_fd())?;
        Ok(connection.into())
    }

    /// Sends SIGKILL to what is left of a step whose supervisor has died, and gives the pids that were still there.
    pub fn kill_remains(&self, history: &History) -> Vec<u32> {
        let table = Table::read();
        // While a session has members its number goes to no new process. So if one runs under the supervisor's, the
        // numbers are no longer the step's. A process that is exiting has no memory.
        let reused =
            table.all().any(|process| Some(&process.pid) == history.sessions.first() && process.virtual_bytes > 0);
        let sessions = if reused { &[][..] } else { &history.sessions };
        let members = table.all().filter(|process| sessions.contains(&process.session));
        let mut pids: Vec<u32> = table.families(members).iter().filter(|it| !it.dead).map(|it| it.pid).collect();
        let cage = history.plan.as_ref().map(|plan| &plan.cage);
        cage.into_iter().for_each(Cage::kill);
        pids.iter().for_each(|&pid| processes::signal(pid, libc::SIGKILL));
        if let Some(cage) = cage {
            cage.freeze(false);
            pids.extend(cage.pids().into_iter().flatten());
        }
        pids.sort_unstable();
        pids.dedup();
        pids
    }

    /// Gives the step's devices back. `recorded` says whether the journal has this end already.
    pub fn close(&self, mut end: StepEnd, recorded: bool) -> StepEnd {
        let devices = self.with(|it| it.devices.end_step(end.step));
        let news = !devices.is_empty();
        if news {
            end.usage.devices = devices;
        }
        if news || !recorded {
            let entry = Entry::Ended(Box::new(end.clone()));
            let _ = Journal::open(&self.spool.journal(end.step)).and_then(|mut journal| journal.add(&entry));
        }
        end
    }

    pub fn end_job(&self, job: JobKey) {
        let mut diagnostic = self.with(|it| {
            it.confiner.end_job(job);
            it.devices.end_job(job)
        });
        // It can take hours, so it runs without the lock that a reconfiguration needs.
        while !diagnostic.run() {
            diagnostic = self.with(|it| diagnostic.renewed(&it.devices));
        }
        self.spool.remove_job(job);
    }
}

pub fn node_failure(step: StepKey, cause: String) -> StepEnd {
    let mut end = StepEnd { step, time: plan::now(), ..StepEnd::default() };
    Failure::Node(cause).enter_in(&mut end);
    end
}

fn settings(config: &Config, node: &NodeConfig) -> Settings {
    Settings {
        node: node.name.clone(),
        conf: config.path.clone().into(),
        topology: identity::topology_address(config, &node.name),
        shares_host: config.nodes.iter().any(|other| other.name != node.name && other.address == node.address),
        kill_wait_secs: config.jobs.kill_wait_secs,
        unkillable_secs: config.tasks.unkillable_step_timeout_secs,
        sample_secs: config.accounting.gather_frequency_secs,
        file_append: config.jobs.file_append,
        over_memory_kill: config.tasks.over_memory_kill,
        vsize_factor: config.tasks.vsize_factor,
        task_prolog: config.hooks.task_prolog.clone().map(Into::into),
        task_epilog: config.hooks.task_epilog.clone().map(Into::into),
        prolog_timeout_secs: config.hooks.prolog_timeout_secs,
        epilog_timeout_secs: config.hooks.epilog_timeout_secs,
    }
}

impl Equipment {
    pub fn unkillable_after(&self) -> Duration {
        Duration::from_secs(self.settings.unkillable_secs.max(1).into())
    }
}
