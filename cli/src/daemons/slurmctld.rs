//! `slurmctld`.

use conf::Config;

use super::common::{COMMON, configuration_path, finish, logging, refuse_operands, start, warn_of_no_effect};
use super::relays::Relays;
use crate::client::dialer;
use crate::command::{Command, Outcome};
use crate::failure::Failure;
use crate::options::{Args, Opt};
use crate::submit;

pub(super) const COMMAND: Command = Command {
    name: "slurmctld",
    about: "The controller, which keeps the queue and schedules it",
    options: &[
        COMMON,
        &[
            Opt::flag("c", "start only if there is no saved state"),
            Opt::flag("i", "no effect: a damaged state is never passed over"),
            Opt::flag("r,R", "no effect: the whole state is always recovered"),
        ],
    ],
    details: "SIGTERM and SIGINT stop it, and jobs go on. SIGHUP reads the configuration again. SIGUSR2 opens the log \
              file again.\n",
    run,
    ..Command::SLURM
};

fn run(args: &Args) -> Outcome {
    refuse_operands(args)?;
    warn_of_no_effect(
        args,
        &[("i", "a damaged state is never passed over"), ("r", "the whole state is always recovered")],
    );
    let config = Config::load_from(&configuration_path(args))?;
    let state = &config.daemons.state_save_location;
    if args.has("c") && ["trestle.db", "trestle.in-use"].iter().any(|name| state.join(name).exists()) {
        let mut failure = Failure::error("-c would discard the queue, the accounts and all history")
            .note(format!("to start empty, move the trestle.* files out of {}", state.display()));
        if config.extras.state.postgresql.is_some() {
            failure = failure.note("and name an empty database in trestle.toml");
        }
        return Err(failure);
    }
    let logging = logging(args);
    let startup = start(args)?;
    let sbatch = ctld::http::Sbatch {
        describe: |words, batch| submit::described(words, batch).map_err(|failure| failure.summary()),
        signal: |text| submit::signal(text).map_err(|cause| cause.to_string()),
    };
    let _relays = Relays::start(&config, &config.controller_socket(), &config.key_file());
    match dialer(&config, &config.key_file()) {
        Ok(dialer) => finish(ctld::daemon::run(config, dialer, logging, startup, sbatch)),
        Err(error) => finish(Err(error)),
    }
}
