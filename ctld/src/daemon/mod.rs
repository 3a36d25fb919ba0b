//! The running controller: its threads, and its life from start to stop.
//!
//! Connections ([`crate::net`]) hand inputs to the core's thread ([`engine`]). The engine hands what the core has produced to
//! the [`writer`], which commits it, publishes the snapshot, and only then lets the effects go.

mod drafts;
mod engine;
mod failover;
mod inquiries;
mod writer;

use std::error::Error;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use conf::Config;
use engine::Engine;
use failover::Failover;
use proto::transport::{Dialer, local};
use service::{Logging, Order, PidFile, Signals, Startup, log};
use tokio::runtime::{Builder, Runtime};
use trestle_core::Core;
use writer::Writer;

use crate::clock::now;
use crate::hooks::{Runner, SubmitScript};
use crate::http;
use crate::hub::{Ending, Hub, Message};
use crate::net::{self, Portal, Server, reconfigure};
use crate::store::Store;

/// How long the last replies get to leave.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);
/// How long the epilogs and mail programs that are running get to finish.
const PROGRAMS_GRACE: Duration = Duration::from_secs(3);

type Failure = Box<dyn Error>;

/// Runs the controller until it is told to stop. `dialer` reaches the other controllers, and holds the credentials.
pub fn run(
    config: Config,
    dialer: Dialer,
    logging: Logging,
    startup: Startup,
    sbatch: http::Sbatch,
) -> Result<(), Failure> {
    let http = http::Listener::bind(&config.extras.http)?;
    reconfigure::apply_logging(&logging, &config)?;
    let failover = Failover::of(&config)?;
    let user = service::find_user(&config.client.slurm_user).map_err(|error| format!("SlurmUser: {error}"))?;
    service::raise_file_limit();
    // Whatever may need root is opened first. Those who connect from now on wait until the state is loaded.
    let _pid_file = PidFile::create(&config.client.slurmctld_pid_file)?;
    let port = net::bind(&config, failover.place)?;
    let mut socket = None;
    if config.client.auth == conf::Auth::Slurm {
        socket = Some(local::Listener::bind(&config.client.controller_socket())?);
    }
    if nix::unistd::geteuid().is_root() && !user.uid.is_root() {
        log::give_to(user.uid.as_raw(), user.gid.as_raw())?;
    }
    service::become_user(&user).map_err(|error| format!("SlurmUser: {error}"))?;

    let portal = Portal::default();
    if let Some(http) = http {
        http.serve(portal.clone(), sbatch)?;
    }
    let config = Arc::new(config);
    let mut controller = Controller { config, dialer, logging, startup: Some(startup), failover, port, socket, portal };
    loop {
        // A runtime for each term, so that nothing of the last one keeps the state open.
        let runtime = runtime()?;
        let ending = runtime.block_on(controller.term());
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
    /// Until the daemon has said that it is ready.
    startup: Option<Startup>,
    failover: Failover,
    port: std::net::TcpListener,
    socket: Option<local::Listener>,
    portal: Portal,
}

impl Controller {
    /// Waits for the state to be free, then serves.
    async fn term(&mut self) -> Result<Ending, Failure> {
        let mut signals = Signals::new()?;
        let script = SubmitScript::load(&self.config).await?;
        let store = match self.failover.try_open(&self.config)? {
            Some(store) => store,
            None => {
                self.announce_ready()?;
                let Some(store) = self.stand_by(&mut signals).await? else { return Ok(Ending::Signal) };
                // The files may have changed during a long wait.
                match reconfigure::read(&self.config) {
                    Ok(config) => self.config = Arc::new(config),
                    Err(cause) => tracing::error!("the configuration that was read at the start stays in use: {cause}"),
                }
                store
            }
        };
        crate::hooks::primary::on(&self.config).await;
        let ending = self.serve(store, script, &mut signals).await;
        crate::hooks::primary::off(&self.config).await;
        ending
    }

    fn announce_ready(&mut self) -> std::io::Result<()> {
        match self.startup.take() {
            Some(startup) => startup.ready(),
            None => Ok(()),
        }
    }

    /// Nothing if the daemon is to stop instead.
    async fn stand_by(&self, signals: &mut Signals) -> Result<Option<Store>, Failure> {
        tracing::info!("slurmctld is standing by until the state is free");
        let freed = self.failover.wait(&self.config);
        let others = net::stand_by(&self.port, self.socket.as_ref(), &self.dialer);
        tokio::pin!(freed, others);
        loop {
            tokio::select! {
                store = &mut freed => return store,
                served = &mut others => {
                    served?;
                    return Ok(None);
                }
                order = signals.next() => if order == Order::Stop {
                    return Ok(None);
                },
            }
        }
    }

    async fn serve(&mut self, store: Store, script: SubmitScript, signals: &mut Signals) -> Result<Ending, Failure> {
        let mut core = store.load_into(|saved| Core::new(Arc::clone(&self.config), saved, now()))??;
        core.took_control(self.failover.place == 0);
        let (inputs, inbox) = mpsc::channel();
        let (end, mut endings) = tokio::sync::mpsc::unbounded_channel();
        let hub = Arc::new(Hub::new(inputs, end, core.snapshot(), store.reader()));
        let lease = store.lease();
        let (batches, queue) = mpsc::channel();
        let programs = Runner::new(Arc::clone(&hub), store.owed()?);
        let writer = Writer::new(store, Arc::clone(&hub), Arc::clone(&programs));
        let engine = Engine::new(core, Arc::clone(&hub), batches);
        let writer = spawn("writer", move || writer.run(&queue))?;
        let engine = spawn("core", move || engine.run(&inbox))?;

        let auth = self.dialer.auth().clone();
        let server = Server::new(Arc::clone(&hub), auth, self.failover.place, script, self.logging.clone());
        let listeners = net::listen(&server, &self.port, self.socket.as_ref())?;
        self.portal.open(&server);
        tracing::info!(
            "slurmctld {} serves cluster {} on port {}",
            env!("CARGO_PKG_VERSION"),
            self.config.client.cluster_name,
            self.config.client.slurmctld_port
        );
        self.announce_ready()?;

        let replaced = self.failover.replaced(lease.as_deref());
        tokio::pin!(replaced);
        let ending = loop {
            tokio::select! {
                Some(ending) = endings.recv() => break ending,
                ending = &mut replaced => break ending,
                order = signals.next() => match order {
                    Order::Stop => break Ending::Signal,
                    Order::Reconfigure => {
                        let server = Arc::clone(&server);
                        // A failure has been logged, and nobody else is there to tell.
                        tokio::spawn(async move { drop(reconfigure::run(&server, None).await) });
                    }
                },
            }
        };
        if ending == Ending::Shutdown {
            self.failover.announce_shutdown(lease.as_deref());
        }
        // The controller serves meanwhile, since an epilog may ask it something.
        programs.stop(if ending == Ending::Deposed { Duration::ZERO } else { PROGRAMS_GRACE }).await;
        drop(listeners);
        self.portal.close();
        hub.send(Message::Stop);
        tokio::task::spawn_blocking(move || drop((engine.join(), writer.join()))).await?;
        let mut is_deposed = ending == Ending::Deposed;
        while let Ok(later) = endings.try_recv() {
            is_deposed |= later == Ending::Deposed;
        }
        // Closing tells commands that what was not answered was not done. A deposed controller cannot know that.
        if !is_deposed {
            let _ = tokio::time::timeout(CLOSE_TIMEOUT, server.close()).await;
        }
        self.config = hub.config();
        Ok(ending)
    }
}

/// A controller that has lost its core or its writer must not go on answering pings. What was acknowledged is on disk.
fn spawn(name: &'static str, work: impl FnOnce() + Send + 'static) -> std::io::Result<std::thread::JoinHandle<()>> {
    std::thread::Builder::new().name(name.into()).stack_size(8 << 20).spawn(move || {
        if std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).is_err() {
            log::fatal(&format_args!("the {name} thread has failed; no acknowledged change is lost"));
            std::process::exit(1);
        }
    })
}
