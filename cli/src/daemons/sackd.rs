//! `sackd`: lets commands on a host with no other daemon reach the controller.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use conf::{Auth, ClientConfig, LogLevel};
use proto::transport::{Dialer, forward, local};
use service::{Logging, Order, PidFile, Signals, Startup, log};

use super::common::{COMMON, finish, logging, refuse_operands, start};
use super::configless::{self, Source};
use super::relays::Relays;
use crate::command::{Command, Outcome};
use crate::failure::Failure;
use crate::options::Args;

/// The controller does not know of login hosts, so it cannot tell them of a change.
const REFRESH: Duration = Duration::from_secs(60);

pub(super) const COMMAND: Command = Command {
    name: "sackd",
    about: "The login host's daemon, which vouches for its users' commands under auth/slurm",
    options: &[COMMON, configless::OPTIONS],
    details: "With --conf-server it also keeps the host's copy of the configuration up to date, each minute and on \
              SIGHUP.\n",
    run,
    ..Command::SLURM
};

fn run(args: &Args) -> Outcome {
    refuse_operands(args)?;
    let source = Source::new(args)?;
    let config = ClientConfig::load_from(&source.first()?)?;
    if config.auth != Auth::Slurm
        && !source.is_remote()
        && !config.other_clusters()?.iter().any(|other| config.aimed_at(other).auth == Auth::Slurm)
    {
        return Err(
            Failure::error("sackd has nothing to do").note("with auth/munge, commands reach the controller themselves")
        );
    }
    let logging = logging(args);
    let startup = start(args)?;
    finish(serve(source, &config, &logging, startup))
}

fn serve(source: Source, config: &ClientConfig, logging: &Logging, startup: Startup) -> Result<(), Box<dyn Error>> {
    logging.apply(LogLevel::Info, None)?;
    service::raise_file_limit();
    let dialer = crate::client::dialer(config, &source.key)?;
    let _pid_file = PidFile::create(&config.sackd_socket().with_extension("pid"))?;
    let socket = if config.auth == Auth::Slurm { Some(local::Listener::bind(&config.sackd_socket())?) } else { None };
    let _relays = Relays::start(config, &config.sackd_socket(), &source.key);
    // Only keeping the copy of the configuration needs root from here on.
    if nix::unistd::geteuid().is_root()
        && !source.is_remote()
        && let Ok(user) = service::find_user(&config.slurm_user)
    {
        log::give_to(user.uid.as_raw(), user.gid.as_raw())?;
        service::become_user(&user)?;
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let served = runtime.block_on(listen(Arc::new(source), socket, dialer, startup));
    runtime.shutdown_background();
    Ok(served?)
}

async fn listen(
    source: Arc<Source>,
    socket: Option<local::Listener>,
    dialer: Dialer,
    startup: Startup,
) -> std::io::Result<()> {
    let mut signals = Signals::new()?;
    let forwarding = async {
        match socket {
            Some(socket) => forward(socket, dialer.clone()).await,
            None => std::future::pending().await,
        }
    };
    tokio::pin!(forwarding);
    tracing::info!("sackd {} is ready", env!("CARGO_PKG_VERSION"));
    startup.ready()?;
    loop {
        tokio::select! {
            ended = &mut forwarding => return ended,
            order = tokio::time::timeout(REFRESH, signals.next()) => if order == Ok(Order::Stop) {
                return Ok(());
            },
        }
        let source = Arc::clone(&source);
        let dialer = dialer.clone();
        tokio::task::spawn_blocking(move || {
            if let Err(error) = source.refresh(&dialer) {
                tracing::error!("cannot fetch the configuration: {error}");
            }
        });
    }
}
