//! `slurmd`, and the supervisor that it starts for each step.

use std::error::Error;

use conf::{Config, NodeConfig};
use service::{Logging, PidFile, Startup, short_hostname};

use super::common::{COMMON, finish, logging, refuse_operands, start, warn_of_no_effect};
use super::configless::{self, Source};
use super::relays::Relays;
use crate::command::{Command, Outcome, print};
use crate::failure::Failure;
use crate::options::{Args, Opt};

pub(super) const COMMAND: Command = Command {
    name: "slurmd",
    about: "The node daemon, which runs steps",
    options: &[
        COMMON,
        configless::OPTIONS,
        &[
            Opt::value("N", "NAME", "the node to be; by default, the one on this host"),
            Opt::flag("Z", "join as a node that slurm.conf does not list"),
            Opt::value("conf", "WORDS", "with -Z: the node's settings, as on a NodeName line"),
            Opt::value("instance-id", "ID", "the cloud's name for this machine"),
            Opt::value("instance-type", "TYPE", "the cloud's name for this kind of machine"),
            Opt::value("extra", "TEXT", "set the node's Extra"),
            Opt::flag("b", "report that the node has just booted"),
            Opt::flag("c", "end whatever an earlier daemon left running"),
            Opt::flag("C", "print this host's hardware as a NodeName line, and exit"),
            Opt::flag("G", "print the node's devices, and exit"),
            Opt::value("d", "FILE", "no effect: the supervisor is part of this program"),
            Opt::flag("M", "no effect: the daemon's memory is not locked"),
        ],
    ],
    details: "SIGTERM and SIGINT stop it, and jobs go on. SIGHUP reads the configuration again. SIGUSR2 opens the log \
              file again.\n",
    run,
    ..Command::SLURM
};

fn run(args: &Args) -> Outcome {
    refuse_operands(args)?;
    if args.has("conf") && !args.has("Z") {
        return Err(Failure::error("--conf needs -Z").note("a node that slurm.conf lists has its settings there"));
    }
    warn_of_no_effect(args, &[("d", "the supervisor is part of this program"), ("M", "memory is not locked")]);
    let name = args.text("N");
    if args.has("C") {
        print(::slurmd::devices::describe_host(&name.unwrap_or_else(short_hostname)))?;
        return Ok(0);
    }
    let source = Source::new(args)?;
    let config = Config::load_from(&source.first()?)?;
    let node = ::slurmd::find_node(&config, name.as_deref(), dynamic(args).as_deref()).map_err(Failure::error)?;
    if args.has("G") {
        print(::slurmd::devices::describe_gres(&config, &node))?;
        return Ok(0);
    }
    let logging = logging(args);
    let startup = start(args)?;
    finish(serve(args, source, config, node, logging, startup))
}

/// With `-Z`, the node's settings.
fn dynamic(args: &Args) -> Option<String> {
    if args.has("Z") { Some(args.text("conf").unwrap_or_default()) } else { None }
}

fn serve(
    args: &Args,
    source: Source,
    config: Config,
    node: NodeConfig,
    logging: Logging,
    startup: Startup,
) -> Result<(), Box<dyn Error>> {
    let name = node.name.clone();
    let host = node.hostname.clone();
    let pid_file = config.slurmd_pid_file.expand(&name, &host);
    let apply_logging = move |config: &Config| {
        let file = config.daemons.slurmd_log_file.as_ref().map(|file| file.expand(&name, &host));
        logging.apply(config.daemons.slurmd_debug, file)
    };
    apply_logging(&config)?;
    let _pid_file = PidFile::create(&pid_file)?;
    service::raise_file_limit();
    let dialer = crate::client::dialer(&config, &source.key)?;
    let _relays = Relays::start(&config, &config.node_socket(&node.name, &node.hostname), &source.key);
    let reload = {
        let dialer = dialer.clone();
        move || {
            let path = source.refresh(&dialer).map_err(|error| format!("cannot fetch the configuration: {error}"))?;
            let config = Config::load_from(&path).map_err(|error| error.to_string())?;
            if let Err(error) = apply_logging(&config) {
                tracing::error!("{error}");
            }
            Ok(config)
        }
    };
    let given = |name: &str| args.text(name).filter(|text| !text.is_empty());
    Ok(::slurmd::run(::slurmd::Daemon {
        config,
        node,
        dynamic: dynamic(args),
        instance_id: given("instance-id"),
        instance_type: given("instance-type"),
        extra: given("extra"),
        rebooted: args.has("b"),
        clean: args.has("c"),
        dialer,
        startup,
        reload: Box::new(reload),
    })?)
}
