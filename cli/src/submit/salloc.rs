//! salloc: holds an allocation while a command runs here.

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{self, Child, ExitStatus};
use std::time::{Duration, Instant};

use conf::ClientConfig;
use nix::sys::signal::{SigSet, Signal};
use nix::unistd::{User, getpgrp, getuid, tcgetpgrp, tcsetpgrp};
use proto::control::Event;
use proto::{Exit, Grant, JobId, JobKind, JobState};

use super::chosen::Chosen;
use super::signals::Signals;
use super::watch::{News, Watch};
use super::{allocate, choices, environment, het, values};
use crate::client::Client;
use crate::command::{Command, Outcome};
use crate::failure::{self, Failure};
use crate::options::Args;

pub(super) const COMMAND: Command = Command {
    name: "salloc",
    about: "Allocate resources, run a command or a shell here, and release them when it ends",
    operands: "[COMMAND [ARGUMENTS...]]",
    options: &[],
    details: "srun inside the command starts tasks on the allocated nodes. SALLOC_* variables give options too.\n\n\
              Example:\n  salloc --nodes=2 --gpus-per-node=4",
    submits: Some(job::Command::Salloc),
    usage_status: 255,
    run,
};

/// After a wait this long the user has probably looked away, so the bell rings.
const LONG_WAIT: Duration = Duration::from_secs(10);

fn run(args: &Args) -> Outcome {
    if choices::answer(&COMMAND, args)? {
        return Ok(0);
    }
    let lines = het::split(&COMMAND, args)?;
    let args = lines.last().unwrap_or(args);
    let mut components: Vec<Chosen> = lines.iter().map(|line| Chosen::gather(&COMMAND, Vec::new(), line)).collect();
    for chosen in &mut components {
        super::cli_filter::apply(&COMMAND, chosen, &args.operands)?;
        chosen.settle(&COMMAND)?;
        chosen.read("acctg-freq", values::sample_seconds)?;
        // Each srun inside forwards the display for its own step.
        super::x11::Forwarding::chosen(chosen)?;
    }
    het::share(&mut components, true);
    let chosen = &components[0];
    let on_revoke = chosen.read("kill-command", kill_signal)?;
    let detached = chosen.has("no-shell");
    if detached && !args.operands.is_empty() {
        failure::warn("the command is not run, because of --no-shell");
    }
    let mut client = super::soonest::client(chosen)?;

    let (kind, name) = if detached { (JobKind::Detached, "no-shell") } else { (JobKind::Allocation, "interactive") };
    let component = |chosen| {
        let mut submission = allocate::submission(chosen, kind, name)?;
        submission.options.command = args.operands.first().cloned().unwrap_or_default().into();
        Ok(submission)
    };
    let submission = het::join(components.iter().map(component).collect::<Result<_, Failure>>()?);
    let work_dir = submission.options.work_dir.as_path().to_owned();
    if !detached && !work_dir.is_dir() {
        return Err(Failure::error(format!("chdir({}): No such file or directory", work_dir.display())));
    }
    let asked = Instant::now();
    let allocate::Allocated { grant, signals, .. } = allocate::allocate(&mut client, chosen, submission)?;
    ring(chosen, asked.elapsed());
    if detached {
        return Ok(0);
    }

    let job = grant.job.job;
    let mut command = command(&args.operands, client.config())?;
    command.current_dir(work_dir).env_clear().envs(variables(chosen, grant).iter());
    let had_terminal = tcgetpgrp(io::stdin()) == Ok(getpgrp());
    let (exit, revoked) = match command.spawn() {
        Ok(child) => supervise(&mut client, job, child, &signals, on_revoke)?,
        Err(error) => {
            let program = command.get_program().to_string_lossy();
            Failure::error(format!("Unable to exec command \"{program}\"")).note(error).report();
            (Exit { code: 1, signal: 0 }, false)
        }
    };
    if had_terminal {
        take_terminal_back();
    }
    if !revoked {
        if !chosen.has("quiet") {
            failure::info(format_args!("Relinquishing job allocation {job}"));
        }
        allocate::give_up(&mut client, job, exit);
    }
    Ok(exit.status())
}

fn kill_signal(text: &str) -> Result<i32, conf::Invalid> {
    match text {
        "" if io::stdin().is_terminal() => Ok(libc::SIGHUP),
        "" => Ok(libc::SIGTERM),
        name => values::signal(name),
    }
}

fn ring(chosen: &Chosen, waited: Duration) {
    let wanted = chosen.last_of(&["bell", "no-bell"]).map_or(waited >= LONG_WAIT, |choice| choice.given.name == "bell");
    if wanted && io::stderr().is_terminal() {
        let _ = io::stderr().write_all(b"\x07");
    }
}

/// The user's command; else a shell, on the first node if the site wants it there.
fn command(operands: &[OsString], config: &ClientConfig) -> io::Result<process::Command> {
    if let Some((program, arguments)) = operands.split_first() {
        let mut command = process::Command::new(program);
        command.args(arguments);
        return Ok(command);
    }
    let listed = || User::from_uid(getuid()).ok().flatten().map(|user| user.shell.into_os_string());
    let shell = std::env::var_os("SHELL").or_else(listed).filter(|shell| !shell.is_empty());
    let shell = shell.unwrap_or_else(|| "/bin/sh".into());
    let Some(options) = &config.interactive_step_options else { return Ok(process::Command::new(shell)) };
    let mut command = process::Command::new("/bin/sh");
    command.arg("-c").arg(format!("SHELL=$1; exec \"$0\" srun {options}")).arg(std::env::current_exe()?).arg(shell);
    Ok(command)
}

fn variables(chosen: &Chosen, grant: Grant) -> proto::Environment {
    let mut variables = environment::for_new_job();
    environment::pass_to_steps(chosen, &mut variables);
    variables.extend(grant.environment.iter().map(|(name, value)| (name, value.as_os_str())));
    variables
}

/// Waits for the command to end, and says whether the allocation had been taken away by then.
fn supervise(
    client: &mut Client,
    job: JobId,
    mut child: Child,
    signals: &Signals,
    on_revoke: Option<i32>,
) -> io::Result<(Exit, bool)> {
    let mut watch = Watch::new(client, [job]);
    let mut revoked = false;
    // The command is the user's and runs here, so being cut off is said once and ends nothing.
    let mut is_cut_off = false;
    loop {
        // A signal from the terminal has reached the command too, except the one that says the terminal is gone.
        while let Some(caught) = signals.take() {
            if caught.would_end() && (!caught.from_terminal || caught.signal == Signal::SIGHUP) {
                signal(&child, caught.signal as i32);
            }
        }
        if let Some(status) = child.try_wait()? {
            return Ok((exit(status), revoked));
        }
        match watch.take() {
            Some(News::Event(Event::Ended { state: JobState::Timeout, .. })) => {
                failure::info(format_args!(
                    "Job {job} has exceeded its time limit and its allocation has been revoked."
                ));
            }
            Some(News::Event(Event::Ended { .. }) | News::Refused(..)) => {
                failure::info(format_args!("Job allocation {job} has been revoked."));
            }
            Some(News::Event(Event::Message(text))) => {
                failure::info(text);
                continue;
            }
            Some(News::Event(_)) => continue,
            None => {
                if !is_cut_off && let Err(refusal) = watch.client.check_contact() {
                    failure::warn(format_args!("{}; job {job} may have ended", refusal.notes.join("; ")));
                    is_cut_off = true;
                }
                watch.wait(Some(signals), None)?;
                continue;
            }
        }
        revoked = true;
        if let Some(number) = on_revoke {
            signal(&child, number);
        }
    }
}

fn signal(child: &Child, number: i32) {
    // nix has no name for a real-time signal, which --kill-command may give.
    // SAFETY: kill(2) touches no memory, and the child has not been reaped, so the id is still its own.
    unsafe { libc::kill(child.id().cast_signed(), number) };
}

fn exit(status: ExitStatus) -> Exit {
    Exit { code: status.code().unwrap_or(0) as u8, signal: status.signal().unwrap_or(0) as u8 }
}

/// A shell that was killed leaves the terminal with its own process group.
fn take_terminal_back() {
    let owner_is_gone = tcgetpgrp(io::stdin()).is_ok_and(|group| nix::sys::signal::killpg(group, None).is_err());
    if owner_is_gone && SigSet::from(Signal::SIGTTOU).thread_block().is_ok() {
        let _ = tcsetpgrp(io::stdin(), getpgrp());
    }
}
