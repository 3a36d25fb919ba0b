//! Trestle's own commands, which are run as `trestle NAME`.

use std::ffi::OsString;

use clap::error::ErrorKind;
use clap::{Arg, ArgAction, FromArgMatches, Subcommand};

use crate::command::{Outcome, VERSION, print};
use crate::failure::{self, Failure};
use crate::{accounting, catalog, images, import, query, replay, site, submit};

#[derive(Subcommand)]
enum Own {
    /// Start a cluster on this machine, run a command or a shell on it, and take it down
    Up(site::Up),
    /// Create sbatch, srun, slurmctld and the rest in a directory, as links to this binary
    Link(site::Link),
    /// Read a configuration offline, and list what is wrong, unsupported or without effect
    Check(site::Check),
    /// Run a site's past jobs under some configurations, offline, and compare the waits and the use of GPUs
    Replay(replay::Replay),
    /// Take over the accounts, history and queue of a Slurm cluster
    Import(import::Import),
    /// Explain what a job is waiting for and when it should start, or how it has ended
    Why(query::Why),
    /// Wait until jobs end
    Wait(submit::Wait),
    /// Print a job's output, wherever it is
    Logs(query::Logs),
    /// Bring a port of a job to this host
    Forward(submit::Forward),
    /// Open a terminal inside a running job
    Shell(submit::Shell),
    /// Print the lines for ~/.ssh/config with which ssh, rsync and editors reach your jobs
    SshConfig(submit::SshConfig),
    /// Submit an ended job again, or an array's failed tasks, with changed options
    Rerun(submit::Rerun),
    /// List each GPU with its health, holder and live use, or drain one
    Gpus(query::Gpus),
    /// Import container images, and list, fill or empty a node's cache of them
    Image(images::Image),
    /// List services and their endpoints, or scale or stop one
    Service(query::Service),
    /// List each account's guarantee, and what it uses, borrows and lends
    Quota(accounting::Quota),
    /// Rank nodes and GPUs by their faults and by the jobs that those have hurt
    Faults(accounting::Faults),
    /// Copy the state of the running cluster to a file
    Backup(site::Backup),
    /// Make a backup the cluster's state
    Restore(site::Restore),
    /// Move the state from StateSaveLocation to PostgreSQL
    MoveState(site::MoveState),
    /// Write man pages, and completions for bash, zsh and fish, beneath a folder such as /usr/local/share
    Manuals(site::Manuals),
    /// Show the Slurm version that Trestle matches, and Trestle's own
    Version,
    /// Run the daemons of trestle up until standard input closes
    #[command(hide = true)]
    UpKeeper(site::UpKeeper),
    /// Bring an ssh login into its user's job, for the PAM module
    #[command(hide = true)]
    AdoptLogin(site::AdoptLogin),
    /// Supervise one step, for slurmd
    #[command(hide = true)]
    Slurmstepd,
    /// Call the GPU driver, for slurmd
    #[command(hide = true)]
    DriverHelper,
    /// Read a job's logs as its user, for slurmd
    #[command(hide = true)]
    LogReader,
    /// Carry one connection of ssh into a job
    #[command(hide = true)]
    SshProxy(submit::SshProxy),
}

fn definition() -> clap::Command {
    let mut help = "Slurm's commands, which 'trestle link DIR' puts in DIR:\n".to_owned();
    for command in catalog::commands() {
        help += &format!("  {:<12}{}\n", command.name, command.about);
    }
    let version = Arg::new("version").short('V').long("version").action(ArgAction::Version);
    Own::augment_subcommands(clap::Command::new("trestle"))
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .after_help(help + "\n'trestle COMMAND --help' describes one.")
        .version(env!("CARGO_PKG_VERSION"))
        .propagate_version(true)
        .disable_version_flag(true)
        .arg(version.help("Show the Slurm version that Trestle matches").global(true))
        .arg(Arg::new("usage").long("usage").action(ArgAction::HelpShort).hide(true).global(true))
        .arg_required_else_help(true)
        .subcommand_required(true)
        // As with Slurm's commands, an option may be cut short, and its last use counts.
        .infer_long_args(true)
        .args_override_self(true)
}

/// `words` begin with the program's name.
pub(crate) fn run(words: &[OsString]) -> Outcome {
    // Slurm's commands are there so that a misspelling can be taken for one of them.
    let others = catalog::commands().map(|command| clap::Command::new(command.name).hide(true));
    let matches = definition().subcommands(others).try_get_matches_from(words);
    match matches.and_then(|matches| Own::from_arg_matches(&matches)) {
        Ok(Own::Up(up)) => up.run(),
        Ok(Own::Link(link)) => link.run(),
        Ok(Own::Check(check)) => check.run(),
        Ok(Own::Replay(replay)) => replay.run(),
        Ok(Own::Import(import)) => import.run(),
        Ok(Own::Why(why)) => why.run(),
        Ok(Own::Wait(wait)) => wait.run(),
        Ok(Own::Logs(logs)) => logs.run(),
        Ok(Own::Forward(forward)) => forward.run(),
        Ok(Own::Shell(shell)) => shell.run(),
        Ok(Own::SshConfig(config)) => config.run(),
        Ok(Own::Rerun(rerun)) => rerun.run(),
        Ok(Own::Gpus(gpus)) => gpus.run(),
        Ok(Own::Image(image)) => image.run(),
        Ok(Own::Service(service)) => service.run(),
        Ok(Own::Quota(quota)) => quota.run(),
        Ok(Own::Faults(faults)) => faults.run(),
        Ok(Own::Backup(backup)) => backup.run(),
        Ok(Own::Restore(restore)) => restore.run(),
        Ok(Own::MoveState(move_state)) => move_state.run(),
        Ok(Own::Manuals(manuals)) => manuals.run(definition()),
        Ok(Own::Version) => version(),
        Ok(Own::UpKeeper(keeper)) => keeper.run(),
        Ok(Own::AdoptLogin(login)) => login.run(),
        Ok(Own::Slurmstepd) => Ok(slurmd::supervise()),
        Ok(Own::DriverHelper) => Ok(slurmd::devices::serve_driver()),
        Ok(Own::LogReader) => Ok(slurmd::read_logs()),
        Ok(Own::SshProxy(proxy)) => proxy.run(),
        // clap would exit with 2, where every other mistake gives 1.
        Err(error) => match error.kind() {
            ErrorKind::DisplayHelp => print(error.to_string()).map(|()| 0),
            ErrorKind::DisplayVersion => version(),
            ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => Err(Failure::plain(error.to_string().trim_end())),
            _ => Err(Failure::plain(format_args!("{}: {}", failure::program(), error.to_string().trim_end()))),
        },
    }
}

fn version() -> Outcome {
    print(format!("{VERSION}\ntrestle {}\n", env!("CARGO_PKG_VERSION"))).map(|()| 0)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_definition_is_consistent_and_takes_no_name_of_slurms() {
        let definition = super::definition();
        assert!(crate::catalog::commands().all(|command| definition.find_subcommand(command.name).is_none()));
        definition.debug_assert();
    }
}
