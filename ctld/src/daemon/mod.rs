//! The running controller: its threads, and its life from start to stop.
//!
//! Connections ([`crate::net`]) hand inputs to the core's thread ([`engine`]). That hands what the core has produced to
//! the [`writer`], which commits it, publishes the snapshot, and only then lets the effects go.

mod engine;
mod succession;
mod writer;

use std::error::Error;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use conf::Config;
use engine::Engine;
use proto::transport::{Dialer, local};
use service::{Logging, PidFile, Startup, log};
use succession::Succession;
use tokio::runtime::{Builder, Runtime};
use tokio::signal::unix::{Signal, SignalKind, signal};
use trestle_core::Core;
use writer::Writer;

use crate::clock::now;
use crate::hooks::{OwedRunner, SubmitScript};
use crate::hub::{Ending, Hub, Message};
pub use crate::net::Portal;
use crate::net::{self, Server, reconfigure};
use crate::store::Store;

/// How long the last replies get to leave.
const FAREWELL: Duration = Duration::from_secs(1);
/// How long the epilogs and mail programs that are running get to finish.
const PROGRAMS_GRACE: Duration = Duration::from_secs(3);

type Failure = Box<dyn Error>;

/// Runs the controller until it is told to stop. `dialer` reaches the other controllers, and holds the credentials.
pub fn run(
    config: Config,
    dialer: Dialer,
    logging: Logging,
    startup: Startup,
    sbatch: crate::http::Sbatch,
) -> Result<(), Failure> {
    let http = crate::http::Listener::bind(&config.extras.http)?;
    reconfigure::apply_logging(&logging, &config)?;
    let succession = Succession::of(&config)?;
    let user = service::find_user(&config.client.slurm_user).map_err(|error| format!("SlurmUser: {error}"))?;
    service::raise_file_limit();
    // Whatever may need root is opened first. Those who connect from now on wait until the state is loaded.
    let _pid_file = PidFile::create(&config.client.slurmctld_pid_file)?;
    let port = net::bind(&config, succession.place)?;
    let socket = (config.client.auth == conf::Auth::Slurm).then(|| config.client.controller_socket());
    let socket = socket.as_deref().map(local::Listener::bind).transpose()?;
    if nix::unistd::geteuid().is_root() && !user.uid.is_root() {
        log::give_to(user.uid.as_raw(), user.gid.as_raw())?;
    }
    service::become_user(&user).map_err(|error| format!("SlurmUser: {error}"))?;

    let portal = Portal::default();
    if let Some(http) = http {
        http.serve(portal.clone(), sbatch)?;
    }
    let mut controller = Controller { config: Arc::new(config), dialer, logging, succession, port, socket, portal };
    let mut startup = Some(startup);
    loop {
        // A runtime for each term, so that nothing of the last one keeps the state open.
        let runtime = runtime()?;
        let ending = runtime.block_on(controller.term(&mut startup));
        runtime.shutdown_background();
        match ending? {
            Ending::StepDown => tracing::info!("the primary controller is back, and takes over"),
            Ending::Deposed => tracing::error!("slurmctld has lost its lease on the state, and stops serving"),
            Ending::Failed(cause) => return Err(cause.into()),
            Ending::Signal | Ending::Shutdown => {
                tracing::info!("slurmctld has stopped");
                return Ok(());
            }
        }
    }
}

/// On a small host more threads for the network would only take turns with the core and the writer.
fn runtime() -> std::io::Result<Runtime> {
    let workers = (service::cores() / 2).min(8);
    let mut builder = if workers > 1 { Builder::new_multi_thread() } else { Builder::new_current_thread() };
    builder.worker_threads(workers.max(1)).thread_name("net").enable_all().build()
}

struct Controller {
    config: Arc<Config>,
    dialer: Dialer,
    logging: Logging,
    succession: Succession,
    port: std::net::TcpListener,
    socket: Option<local::Listener>,
    portal: Portal,
}

impl Controller {
    /// Waits for the state to be free, then serves.
    async fn term(&mut self, startup: &mut Option<Startup>) -> Result<Ending, Failure> {
        let mut signals = Signals::new()?;
        let script = SubmitScript::load(&self.config).await?;
        let store = match self.succession.try_open(&self.config)? {
            Some(store) => store,
            None => {
                startup.take().map(Startup::ready).transpose()?;
                let Some(store) = self.stand_by(&mut signals).await? else { return Ok(Ending::Signal) };
                // The files may have changed during a long wait.
                self.config = reconfigure::read(&self.config).map_or_else(
                    |cause| {
                        tracing::error!("the configuration that was read at the start stays in use: {cause}");
                        Arc::clone(&self.config)
                    },
                    Arc::new,
                );
                store
            }
        };
        self.serve(store, script, &mut signals, startup).await
    }

    /// Nothing if the daemon is to stop instead.
    async fn stand_by(&self, signals: &mut Signals) -> Result<Option<Store>, Failure> {
        tracing::info!("slurmctld is standing by until the state is free");
        let freed = self.succession.wait(&self.config);
        let others = net::stand_by(&self.port, self.socket.as_ref(), &self.dialer);
        tokio::pin!(freed, others);
        loop {
            tokio::select! {
                store = &mut freed => return store,
                served = &mut others => return served.map(|()| None).map_err(Into::into),
                asked = signals.next() => if asked == Asked::Stop {
                    return Ok(None);
                },
            }
        }
    }

    async fn serve(
        &mut self,
        store: Store,
        script: SubmitScript,
        signals: &mut Signals,
        startup: &mut Option<Startup>,
    ) -> Result<Ending, Failure> {
        let core = Core::new(Arc::clone(&self.config), store.load()?, now())?;
        let (inputs, inbox) = mpsc::channel();
        let (hub, mut endings) = Hub::new(inputs, core.snapshot(), store.reader());
        let lease = store.lease();
        let (batches, queue) = mpsc::channel();
        let owed = OwedRunner::new(Arc::clone(&hub), store.owed()?);
        let writer = Writer::new(store, Arc::clone(&hub), Arc::clone(&owed));
        let engine = Engine::new(core, Arc::clone(&hub), batches);
        let writer = spawn("writer", move || writer.run(&queue))?;
        let engine = spawn("core", move || engine.run(&inbox))?;

        let auth = self.dialer.auth().clone();
        let server = Server::new(Arc::clone(&hub), auth, self.succession.place, script, self.logging.clone());
        let listeners = server.listen(&self.port, self.socket.as_ref())?;
        self.portal.open(&server);
        tracing::info!(
            "slurmctld {} serves cluster {} on port {}",
            env!("CARGO_PKG_VERSION"),
            self.config.client.cluster_name,
            self.config.client.slurmctld_port
        );
        startup.take().map(Startup::ready).transpose()?;

        let relieved = self.succession.relieved(lease.as_deref());
        tokio::pin!(relieved);
        let ending = loop {
            tokio::select! {
                Some(ending) = endings.recv() => break ending,
                ending = &mut relieved => break ending,
                asked = signals.next() => match asked {
                    Asked::Stop => break Ending::Signal,
                    Asked::Reconfigure => {
                        let server = Arc::clone(&server);
                        // It has logged its own failure, and nobody else is there to tell.
                        tokio::spawn(async move { drop(reconfigure::run(&server, None).await) });
                    }
                },
            }
        };
        if ending == Ending::Shutdown {
            self.succession.announce_shutdown(lease.as_deref());
        }
        // The controller serves meanwhile, since an epilog may ask it something.
        owed.stop(if ending == Ending::Deposed { Duration::ZERO } else { PROGRAMS_GRACE }).await;
        drop(listeners);
        self.portal.close();
        hub.send(Message::Stop);
        tokio::task::spawn_blocking(move || drop((engine.join(), writer.join()))).await?;
        // A farewell tells commands that what was not answered was not done. A deposed controller cannot know that.
        if ending != Ending::Deposed && std::iter::from_fn(|| endings.try_recv().ok()).all(|end| end != Ending::Deposed)
        {
            let _ = tokio::time::timeout(FAREWELL, server.close()).await;
        }
        self.config = Arc::clone(&hub.snapshot().config);
        Ok(ending)
    }
}

/// A controller that has lost its core or its writer must not go on answering pings. What it acknowledged is on disk.
fn spawn(name: &'static str, work: impl FnOnce() + Send + 'static) -> std::io::Result<std::thread::JoinHandle<()>> {
    std::thread::Builder::new().name(name.into()).stack_size(8 << 20).spawn(move || {
        if std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).is_err() {
            log::fatal(&format_args!("the {name} thread has failed; no acknowledged change is lost"));
            std::process::exit(1);
        }
    })
}

#[derive(PartialEq, Eq)]
enum Asked {
    Stop,
    Reconfigure,
}

struct Signals {
    terminate: Signal,
    interrupt: Signal,
    hangup: Signal,
    rotate: Signal,
    /// Caught, so that a write past RLIMIT_FSIZE fails as it would on a full disk.
    _file_size: Signal,
}

impl Signals {
    fn new() -> std::io::Result<Self> {
        Ok(Self {
            terminate: signal(SignalKind::terminate())?,
            interrupt: signal(SignalKind::interrupt())?,
            hangup: signal(SignalKind::hangup())?,
            rotate: signal(SignalKind::user_defined2())?,
            _file_size: signal(SignalKind::from_raw(libc::SIGXFSZ))?,
        })
    }

    async fn next(&mut self) -> Asked {
        loop {
            tokio::select! {
                _ = self.terminate.recv() => return Asked::Stop,
                _ = self.interrupt.recv() => return Asked::Stop,
                _ = self.hangup.recv() => return Asked::Reconfigure,
                _ = self.rotate.recv() => log::reopen(),
            }
        }
    }
}
