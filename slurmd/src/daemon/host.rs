//! What the daemon's tasks share, and the work that blocks: handing a step to a supervisor, and clearing up after it.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock};

use conf::{Config, NodeConfig, PrivateFolders};
use nix::sys::socket::{AddressFamily, SockFlag, SockType, socketpair};
use proto::node::{FromNode, JobOnNode, StartStep, StepEnd, ToNode};
use proto::{JobKey, StepId, StepKey};
use tokio::sync::mpsc::UnboundedSender;

use super::identity;
use super::spool::Spool;
use crate::confine::{Confinement, Confiner};
use crate::devices::{Access, Devices};
use crate::journal::{Entry, Journal};
use crate::lease::{Controllers, Lease};
use crate::packet;
use crate::plan::{self, Failure, Order, Plan, Settings};
use crate::private_folders::{Error as FolderError, JobFolders};
use crate::user::{User, Users};

/// What the daemon's tasks tell its loop.
pub enum Event {
    /// The link to the controller is up, or down.
    Linked(Option<UnboundedSender<FromNode>>),
    Controller(ToNode),
    /// For the controller, and of no use later.
    Forward(FromNode),
    Command(StepKey, OwnedFd),
    Prepared(JobKey, Option<String>),
    StepStuck(StepKey, Vec<u32>),
    StepEnded(Box<StepEnd>),
    Released(JobKey, Option<String>),
    ControllersFound(Controllers),
    /// An inquiry is over, with the time at which no controller served if it has shown that.
    Inquired(Option<u64>),
}

pub struct Host {
    pub spool: Spool,
    pub events: UnboundedSender<Event>,
    /// Held by a prolog or epilog under `PrologFlags=Serial`.
    pub hook_turn: tokio::sync::Mutex<()>,
    pub gpu_access: Arc<Access>,
    lease: Mutex<Option<Lease>>,
    /// Unset while it is being replaced, and once the daemon is stopping.
    configured: RwLock<Option<Configured>>,
    pub users: Users,
    /// The way to the process that forks supervisors, once a step has needed it.
    fork_server: Mutex<Option<OwnedFd>>,
}

/// All that follows from the configuration.
pub struct Configured {
    pub devices: Devices,
    pub settings: Settings,
    pub are_jobs_private: bool,
    confiner: Confiner,
    has_epilog: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("slurmd is stopping")]
    Stopping,
    #[error("cannot start a supervisor from {spool}: {cause}")]
    Supervisor { spool: PathBuf, cause: io::Error },
}

impl Host {
    pub fn new(spool: Spool, events: UnboundedSender<Event>) -> Self {
        Self {
            spool,
            events,
            hook_turn: tokio::sync::Mutex::default(),
            gpu_access: Arc::default(),
            lease: Mutex::default(),
            configured: RwLock::default(),
            users: Users::default(),
            fork_server: Mutex::default(),
        }
    }

    pub fn configure(&self, config: &Arc<Config>, node: &NodeConfig) {
        let mut configured = self.configured.write().unwrap_or_else(PoisonError::into_inner);
        *configured = None;
        let events = self.events.clone();
        let confiner = Confiner::new(config.clone(), node, &self.spool.root);
        let sink = move |message| drop(events.send(Event::Forward(message)));
        let access = self.gpu_access.clone();
        let devices = Devices::start(config.clone(), node, &self.spool.root, confiner.problem(), access, sink);
        let has_epilog = !config.hooks.epilog.is_empty();
        let are_jobs_private = config.accounting.private_data.jobs;
        *configured =
            Some(Configured { devices, confiner, settings: settings(config, node), are_jobs_private, has_epilog });
    }

    pub fn shut_down(&self) {
        *self.configured.write().unwrap_or_else(PoisonError::into_inner) = None;
    }

    /// Gives the default once the daemon is stopping.
    pub fn with<T: Default>(&self, work: impl FnOnce(&Configured) -> T) -> T {
        self.configured.read().unwrap_or_else(PoisonError::into_inner).as_ref().map(work).unwrap_or_default()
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

    /// The lease that a new step starts under.
    pub fn lease(&self) -> MutexGuard<'_, Option<Lease>> {
        self.lease.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Gives the connection to the step's new supervisor.
    pub async fn start_step(self: &Arc<Self>, start: Box<StartStep>) -> Result<OwnedFd, StartError> {
        let user = self.users.find(&start.job).await;
        self.blocking(move |host| host.start_step_as(user, *start)).await
    }

    fn start_step_as(&self, user: User, mut start: StartStep) -> Result<OwnedFd, StartError> {
        let script = start.batch.as_mut().map(|batch| std::mem::take(&mut batch.payload.script));
        let mut plan = Box::new(Plan {
            folder: self.spool.folder(start.step).into(),
            journal: self.spool.journal(start.step).into(),
            private_folders: self.spool.job_folders(start.step.job).map(|it| it.mounts).unwrap_or_default(),
            start,
            user,
            ..Plan::default()
        });
        let has_epilog = self.with(|it| {
            plan.settings = it.settings.clone();
            match it.confine(&plan.start) {
                Ok(confinement) => plan.confinement = confinement,
                Err(failure) => plan.failure = Some(failure),
            }
            Some(it.has_epilog)
        });
        let has_epilog = has_epilog.ok_or(StartError::Stopping)?;
        plan.lease = self.lease().clone();
        let confinement = plan.confinement.clone();
        self.start_supervisor(plan, script.as_deref(), has_epilog).map_err(|cause| {
            confinement.remove();
            StartError::Supervisor { spool: self.spool.root.clone(), cause }
        })
    }

    /// The daemon binds the socket, so a step is known to be taken from the moment that it can run.
    fn start_supervisor(&self, plan: Box<Plan>, script: Option<&[u8]>, has_epilog: bool) -> io::Result<OwnedFd> {
        let step = plan.start.step;
        let mut journal = Journal::create(&self.spool.journal(step))?;
        if let Some(script) = script {
            self.spool.write_script(&plan, script)?;
        }
        journal.add(&Entry::Plan(plan))?;
        if has_epilog && script.is_some() {
            self.spool.save_job_of(step)?;
        }
        let listener = self.spool.listen(step)?;
        let connection = self.spool.connect(step)?;
        let order = |server: &OwnedFd| packet::send(server, &Order::Take, &[listener.as_fd(), journal.0.as_fd()]);
        let mut server = self.fork_server.lock().unwrap_or_else(PoisonError::into_inner);
        let is_ordered = server.as_ref().is_some_and(|server| order(server).is_ok());
        if !is_ordered {
            order(server.insert(start_fork_server()?))?;
        }
        Ok(connection)
    }

    /// Gives the step's devices back. `recorded` says whether the journal has this end already.
    pub fn close(&self, mut end: StepEnd, recorded: bool) -> StepEnd {
        let devices = self.with(|it| it.devices.end_step(end.step));
        // What its devices did is the work of the job's other steps.
        let has_news = !devices.is_empty() && end.step.step != StepId::Extern;
        if has_news {
            end.usage.devices = devices;
        }
        if has_news || !recorded {
            let entry = Entry::Ended(Box::new(end.clone()));
            let _ = Journal::open(&self.spool.journal(end.step)).and_then(|mut journal| journal.add(&entry));
        }
        end
    }

    pub fn end_job(&self, job: JobKey) {
        let keys = self.with(|it| {
            it.confiner.end_job(job);
            it.devices.end_job(job)
        });
        // The wait and the diagnostic can take hours, so they go without the lock that a reconfiguration needs.
        while !keys.is_empty() && self.with(|it| !it.devices.check_freed(&keys)) {
            self.gpu_access.await_no_release();
        }
        while let Some(diagnose) = self.with(|it| Some(it.devices.diagnostic(keys.clone()))) {
            if diagnose() {
                break;
            }
        }
        self.remove_private_folders(job);
        crate::container::job_scope::remove_all(&self.spool.journal(StepKey { job, ..StepKey::default() }), job);
        self.spool.remove_job(job);
    }

    /// Also removes those of an earlier try that a restart cut short.
    pub fn make_private_folders(&self, settings: &PrivateFolders, job: &JobOnNode) -> Result<PathBuf, FolderError> {
        self.remove_private_folders(job.key);
        let folders = JobFolders::plan(settings, job, &self.spool.root)?;
        self.spool
            .save_job_folders(job.key, &folders)
            .map_err(|it| FolderError::Create(self.spool.root.clone(), it))?;
        folders.create(job)?;
        Ok(folders.roots.into_iter().next().unwrap_or_default())
    }

    fn remove_private_folders(&self, job: JobKey) {
        if let Some(Err(error)) = self.spool.job_folders(job).map(|folders| folders.remove()) {
            tracing::error!("some private files of job {} are left behind: {error}", job.job);
        }
    }
}

impl Configured {
    /// Reserves the step's devices, and makes its cgroup.
    fn confine(&self, start: &StartStep) -> Result<Confinement, Failure> {
        let grant = self.devices.begin_step(start).map_err(|error| Failure::Node(error.to_string()))?;
        self.confiner.build(start, grant).map_err(|error| Failure::Node(error.to_string()))
    }
}

/// It exits when the socket that this gives is closed, and its supervisors live on.
fn start_fork_server() -> io::Result<OwnedFd> {
    let (ours, theirs) = socketpair(AddressFamily::Unix, SockType::SeqPacket, None, SockFlag::SOCK_CLOEXEC)?;
    // Supervisors make it their standard input too, so it must be readable.
    let null = File::options().read(true).write(true).open("/dev/null")?;
    // It is this very program, even if the file has been replaced since.
    let mut command = tokio::process::Command::new("/proc/self/exe");
    command.arg0("trestle").arg("slurmstepd").current_dir("/").process_group(0);
    let mut server = command.stdin(theirs).stdout(null.try_clone()?).stderr(null).spawn()?;
    tokio::spawn(async move { server.wait().await });
    Ok(ours)
}

pub fn node_failure(step: StepKey, cause: String) -> StepEnd {
    let mut end = StepEnd { step, time: plan::now(), ..StepEnd::default() };
    Failure::Node(cause).record_in(&mut end);
    end
}

fn settings(config: &Config, node: &NodeConfig) -> Settings {
    Settings {
        node: node.name.clone(),
        address: node.address.clone(),
        conf: config.path.clone().into(),
        topology: identity::topology_address(config, &node.name),
        shares_host: config.nodes.iter().any(|other| other.name != node.name && other.address == node.address),
        kill_wait_secs: config.jobs.kill_wait_secs,
        unkillable_secs: config.tasks.unkillable_step_timeout_secs,
        sample_secs: config.accounting.gather_frequency_secs,
        file_append: config.jobs.file_append,
        forwards_x11: config.logins.forwards_x11,
        adds_names: config.sends_names,
        over_memory_kill: config.tasks.over_memory_kill,
        oom_kill_step: config.tasks.oom_kill_step,
        vsize_factor: config.tasks.vsize_factor,
        task_prolog: config.hooks.task_prolog.clone().map(Into::into),
        task_epilog: config.hooks.task_epilog.clone().map(Into::into),
        prolog_timeout_secs: config.hooks.prolog_timeout_secs,
        epilog_timeout_secs: config.hooks.epilog_timeout_secs,
        containers: crate::container_site::ContainerSite::new(config, node),
    }
}
