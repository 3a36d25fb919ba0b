//! `trestle up`: a cluster on this machine, for as long as a command or a shell runs.
//!
//! This process lays out the cluster's folder and runs the command. The daemons belong to a second one, the keeper,
//! which takes them down when this one ends, however it ends.

mod children;
mod folder;
mod keeper;
mod machine;
mod names;

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::{env, process};

use nix::sys::signal::{SigSet, SigmaskHow, Signal, kill};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::unistd::{Pid, geteuid};

use crate::command::Outcome;
use crate::failure::{self, Failure};
use folder::Folder;
use keeper::Keeper;
pub(crate) use keeper::UpKeeper;
use machine::{Machine, Size};
use names::Names;

#[derive(clap::Args)]
#[command(after_help = "\
It needs no configuration and no privileges, and listens on loopback only. COMMAND finds sbatch,
srun and the rest on its PATH, and its status is this command's. When it ends, so does every job
and daemon; with --state, batch jobs that were running go back into the queue.

Examples:
  trestle up --virtual 2x4 -- srun -l -n6 --gpus-per-task=1 printenv CUDA_VISIBLE_DEVICES
  trestle up --state ~/cluster")]
pub(crate) struct Up {
    /// Stand-in nodes and GPUs in place of this machine's own, as in 2x4
    #[arg(long = "virtual", value_name = "NODESxGPUS")]
    size: Option<String>,
    /// Keep the queue and the history in DIR, for the next time
    #[arg(long, value_name = "DIR")]
    state: Option<PathBuf>,
    /// Serve the web page, the metrics and the REST API, as in 127.0.0.1:6820
    #[arg(long, value_name = "ADDRESS:PORT")]
    http: Option<String>,
    /// What to run; by default, a shell
    #[arg(trailing_var_arg = true)]
    command: Vec<OsString>,
}

const FORWARDED: [Signal; 6] =
    [Signal::SIGHUP, Signal::SIGINT, Signal::SIGQUIT, Signal::SIGTERM, Signal::SIGUSR1, Signal::SIGUSR2];

impl Up {
    pub fn run(self) -> Outcome {
        let size = self.size.map(|text| Size::parse(&text)).transpose()?;
        let http = self.http.map(conf::extras::Listen::try_from).transpose();
        let http = http.map_err(|cause| Failure::error("Invalid --http specification").note(cause))?;
        if let Some(address) = http.as_ref().filter(|address| !address.is_loopback()) {
            return Err(Failure::error("Invalid --http specification")
                .note(format!("{} is not on loopback, where alone HTTP needs no TLS", address.0))
                .note("forward the port with ssh -L, or use --state DIR and give [http] in the trestle.toml there"));
        }
        let folder = Folder::open(self.state.as_deref())?;
        folder.link_commands()?;
        let machine = size.map_or_else(|| Machine::find(&folder), |size| Machine::stand_in(size, &folder))?;
        machine.configure(&folder)?;
        folder.configure_http(http.as_ref())?;
        let names = if size.is_some() { node_names(&folder, &machine)? } else { None };
        let keeper = Keeper::start(&folder, names.as_ref())?;
        failure::info(&machine.summary);
        if let Some(caveat) = &machine.caveat {
            failure::info(caveat);
        }
        if let Some(address) = http {
            failure::info(format_args!("the web page is at http://{}/", address.0));
        }
        let shell = [env::var_os("SHELL").filter(|shell| !shell.is_empty()).unwrap_or_else(|| "/bin/sh".into())];
        if self.command.is_empty() && io::stdin().is_terminal() {
            failure::info("this shell has sinfo, sbatch, srun and the rest; the cluster ends with it");
        }
        children::adopt_orphans();
        let words: &[OsString] = if self.command.is_empty() { &shell } else { &self.command };
        let mut command = folder.command(&words[0]);
        command.args(&words[1..]);
        // In a user namespace sudo would not work, so an ordinary user's command stays outside, and only jobs go in.
        if let Some(names) = &names
            && geteuid().is_root()
        {
            names.give_to(&mut command);
        }
        let outcome = run_to_end(command, self.command.is_empty());
        keeper.stop();
        children::end_all();
        outcome
    }
}

/// Nothing where they cannot be made to resolve. The cluster is of use all the same.
fn node_names(folder: &Folder, machine: &Machine) -> Result<Option<Names>, Failure> {
    let names = Names::new(folder, &machine.nodes)?;
    if let Err(error) = names.try_out(folder) {
        failure::hint(format_args!("the nodes' names will not resolve, since no namespace can be made: {error}"));
        return Ok(None);
    }
    Ok(Some(names))
}

fn run_to_end(mut command: process::Command, is_shell: bool) -> Outcome {
    let watched: SigSet = FORWARDED.into_iter().chain([Signal::SIGCHLD]).collect();
    let before = watched.thread_swap_mask(SigmaskHow::SIG_BLOCK).map_err(Failure::error)?;
    let signals = SignalFd::with_flags(&watched, SfdFlags::SFD_CLOEXEC).map_err(Failure::error)?;
    let prepare = move || Ok(before.thread_set_mask().and_then(|()| nix::sys::prctl::set_pdeathsig(Signal::SIGHUP))?);
    // SAFETY: the closure makes two system calls and allocates nothing.
    unsafe { command.pre_exec(prepare) };
    let child = command.spawn().as_ref().map(process::Child::id).map_err(|error| {
        let status = if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 };
        Failure::error(format!("cannot run {}: {error}", command.get_program().display())).status(status)
    })?;
    let child = Pid::from_raw(child.cast_signed());
    loop {
        if let Some((_, status)) = children::reap().into_iter().find(|(pid, _)| *pid == child) {
            return Ok(status);
        }
        let Ok(Some(info)) = signals.read_signal() else { continue };
        let signal = match Signal::try_from(info.ssi_signo.cast_signed()) {
            Err(_) | Ok(Signal::SIGCHLD) => continue,
            // The terminal has sent these to the command too.
            Ok(Signal::SIGINT | Signal::SIGQUIT) if info.ssi_code == libc::SI_KERNEL => continue,
            // An interactive shell ignores SIGTERM.
            Ok(Signal::SIGTERM) if is_shell => Signal::SIGHUP,
            Ok(signal) => signal,
        };
        let _ = kill(child, signal);
    }
}
