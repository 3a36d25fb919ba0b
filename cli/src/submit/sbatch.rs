//! sbatch: submits a script.

use std::ffi::{OsStr, OsString};
use std::io::{self, IsTerminal};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use proto::control::Event;
use proto::{Batch, Bytes, JobId, JobKind, JobOptions, Submission};

use super::chosen::Chosen;
use super::jobs::failed;
use super::watch::{News, Watch};
use super::{
    allocate, choices, cli_filter, container, environment, files, foreign, het, request, script, soonest, values, wait,
};
use crate::client::Client;
use crate::command::{Command, Outcome, print};
use crate::failure::{self, Failure};
use crate::options::{Args, Given};

pub(super) const COMMAND: Command = Command {
    name: "sbatch",
    about: "Submit a script, to run when its resources are free",
    operands: "[SCRIPT [ARGUMENTS...]]",
    options: &[],
    details: "Without SCRIPT or --wrap, the script is read from standard input. Its #SBATCH lines give options, up to\n\
              its first command. SBATCH_* variables override those, and the command line overrides both.\n\n\
              Example:\n  sbatch --gpus=2 --time=4:00:00 train.sh",
    submits: Some(job::Command::Sbatch),
    usage_status: 255,
    run,
};

struct Script {
    text: Vec<u8>,
    /// The job's name, unless an option gives one.
    name: String,
    path: PathBuf,
}

fn run(args: &Args) -> Outcome {
    if choices::answer(&COMMAND, args)? {
        return Ok(0);
    }
    let lines = het::split(&COMMAND, args)?;
    let operands = lines.last().map_or(&[][..], |line| &line.operands);
    let wrap = lines.iter().rev().find_map(|line| line.value("wrap"));
    let script = load(wrap, operands)?;
    let components = options(&script, &lines, operands, wrap.is_some())?;
    let chosen = &components[0];
    let mut client = soonest::client(chosen)?;

    let component = |chosen| {
        let mut submission = allocate::submission(chosen, JobKind::Batch, &script.name)?;
        submission.options.command = script.path.clone().into();
        name_files(&mut submission.options, chosen);
        Ok(submission)
    };
    let mut submission = het::join(components.iter().map(component).collect::<Result<_, Failure>>()?);
    submission.watch = chosen.has("wait");
    let arguments = operands.iter().skip(1).cloned().map(Bytes::from).collect();
    submission.batch = Some(batch(chosen, &client, script.text, arguments)?);
    send(&mut client, chosen, submission)
}

/// Submits a batch job, and tells its user as the options say.
pub(super) fn send(client: &mut Client, chosen: &Chosen, submission: Submission) -> Outcome {
    if chosen.has("test-only") {
        return allocate::test(client, chosen, submission);
    }

    soonest::choose(client, chosen, &submission)?;
    let job =
        allocate::submit(client, submission).map_err(|why| allocate::refused("Batch job submission failed", why))?.job;
    if !chosen.has("quiet") {
        let cluster = &client.config().cluster_name;
        print(match (chosen.has("parsable"), chosen.has("clusters")) {
            (true, true) => format!("{job};{cluster}\n"),
            (true, false) => format!("{job}\n"),
            (false, true) => format!("Submitted batch job {job} on cluster {cluster}\n"),
            (false, false) => format!("Submitted batch job {job}\n"),
        })
        .map_err(|failure| failure.note(format!("job {job} has been submitted, though its id could not be printed")))?;
    }
    if chosen.has("wait") { wait_for_end(client, job) } else { Ok(0) }
}

fn load(wrap: Option<&OsStr>, operands: &[OsString]) -> Result<Script, Failure> {
    match (wrap, operands.first()) {
        (Some(_), Some(word)) => Err(Failure::error("Script arguments not permitted with --wrap option")
            .note(format!("'{}' is outside the command; put quotes around all of it", word.to_string_lossy()))),
        (Some(command), None) => {
            let text = [b"#!/bin/sh\n# This script was created by sbatch --wrap.\n\n", command.as_bytes(), b"\n"];
            Ok(Script { text: text.concat(), name: "wrap".into(), path: PathBuf::new() })
        }
        (None, Some(name)) => load_file(name),
        (None, None) => {
            if io::stdin().is_terminal() {
                failure::hint("reading the script from the terminal; end it with Ctrl-D");
            }
            let raw = files::read_from(io::stdin())
                .map_err(|error| Failure::error("Unable to read the script from standard input").note(error))?;
            Ok(Script { text: script::clean(&raw)?, name: "sbatch".into(), path: PathBuf::new() })
        }
    }
}

fn load_file(name: &OsString) -> Result<Script, Failure> {
    let elsewhere = if Path::new(name).exists() { None } else { environment::search_path(name, 0o444) };
    let path = elsewhere.unwrap_or_else(|| name.into());
    let raw = files::read(&path)
        .map_err(|error| Failure::error(format!("Unable to open file {}", path.display())).note(error))?;
    let path = std::path::absolute(&path).unwrap_or(path);
    Ok(Script { text: script::clean(&raw)?, name: request::base_name(name), path })
}

/// Those of each component, of which there is at least one. The script's and the command line's are matched in order.
fn options(script: &Script, lines: &[Args], operands: &[OsString], is_wrapped: bool) -> Result<Vec<Chosen>, Failure> {
    let directives =
        if is_wrapped { script::Directives::default() } else { script::directives(&script.text, COMMAND.grammar())? };
    directives.warnings.iter().for_each(failure::warn);
    let argv: Vec<OsString> = operands
        .first()
        .map(|_| script.path.clone().into())
        .into_iter()
        .chain(operands.iter().skip(1).cloned())
        .collect();
    let no_args = Args::default();
    let component = |index: usize| {
        let is_own = |(line, _): &&(usize, Given)| directives.breaks.partition_point(|at| at < line) == index;
        let mut written: Vec<_> = directives.options.iter().filter(is_own).cloned().collect();
        let args = lines.get(index).unwrap_or(&no_args);
        if index == 0 && !is_wrapped && !lines.iter().any(|line| line.has("ignore-pbs")) {
            written.extend(foreign::options(&script.text, &Chosen::gather(&COMMAND, written.clone(), args))?);
        }
        component_options(written, args, &argv)
    };
    let mut components =
        (0..lines.len().max(directives.breaks.len() + 1)).map(component).collect::<Result<Vec<_>, _>>()?;
    het::share(&mut components, true);
    if components.len() > 1 && components.iter().any(|chosen| chosen.text("requeue").is_some()) {
        failure::warn("--requeue=expedite acts as --requeue: a heterogeneous job does not keep its nodes");
    }
    Ok(components)
}

fn component_options(written: Vec<(usize, Given)>, args: &Args, argv: &[OsString]) -> Result<Chosen, Failure> {
    let mut chosen = Chosen::gather(&COMMAND, written, args);
    cli_filter::apply(&COMMAND, &mut chosen, argv)?;
    chosen.settle(&COMMAND)?;
    for name in ["wrap", "help", "usage", "version"] {
        if let Some(choice) = chosen.get(name)
            && !args.has(name)
        {
            failure::warn(format!("--{name} on {} has no effect: it belongs on the command line", choice.source));
        }
    }
    Ok(chosen)
}

pub(super) fn name_files(options: &mut JobOptions, chosen: &Chosen) {
    let file = |flag| {
        let name = chosen.bytes(flag).filter(|name| !name.is_empty())?;
        Some(if name.eq_ignore_ascii_case(b"none") { "/dev/null".into() } else { name })
    };
    options.stdin = file("input");
    options.stdout = file("output");
    options.stderr = file("error");
}

fn batch(chosen: &Chosen, client: &Client, script: Vec<u8>, arguments: Vec<Bytes>) -> Result<Batch, Failure> {
    let mut exported = environment::export(chosen, environment::for_new_job())?;
    environment::pass_to_steps(chosen, &mut exported.variables);
    if exported.login {
        exported.variables.set("SLURM_GET_USER_ENV", "1");
    }
    let container = container::of_script(chosen, &request::current_dir()?)?;
    if let Some(container) = &container {
        let work_dir = request::work_dir(chosen, &request::current_dir()?);
        container::pass_from_script(container, &work_dir, &mut exported.variables);
    }
    Ok(Batch {
        script: script.into(),
        arguments,
        environment: exported.variables.entries(),
        login_environment: exported.login || chosen.has("get-user-env"),
        umask: environment::batch_umask(),
        limits: environment::limits(chosen, client.config())?,
        append: chosen.read("open-mode", values::open_mode)?,
        sample_seconds: chosen.read("acctg-freq", values::sample_seconds)?.flatten(),
        container,
    })
}

fn wait_for_end(client: &mut Client, job: JobId) -> Outcome {
    let mut watch = Watch::new(client, [job]);
    let unable = |refusal| failed(format_args!("Unable to wait for job {job}"), refusal);
    loop {
        match watch.take() {
            Some(News::Event(Event::Ended { state, exit, .. })) => return Ok(wait::status(state, exit)),
            Some(News::Event(_)) => {}
            // The job may have ended and left the queue while this command was out of touch.
            Some(News::Refused(_, refusal)) => match wait::outcome(watch.client, job, None) {
                Ok(Some((state, exit))) => return Ok(wait::status(state, exit)),
                Ok(None) | Err(_) => return Err(unable(refusal)),
            },
            None => {
                let advice = || format!("the job goes on without this command; `trestle wait {job}` tells how it ends");
                watch.client.check_contact().map_err(|refusal| unable(refusal.note(advice())))?;
                watch.wait(None, None)?;
            }
        }
    }
}

/// A job that is described to the REST API. `words` are sbatch's options.
///
/// This runs in the controller, so nothing is taken from the process: no variable, no folder and no file.
pub(crate) fn described(words: Vec<String>, mut batch: Batch) -> Result<Submission, Failure> {
    let args = COMMAND.grammar().parse(words.iter().map(Into::into).collect())?;
    let mut variables = proto::Environment::default();
    batch.environment.iter().for_each(|entry| variables.add(entry));
    let of_pyxis = |name: &str| if name.starts_with("PYXIS_") { variables.get(name).map(Into::into) } else { None };
    let mut chosen = Chosen::gather_from(&COMMAND, Vec::new(), &args, &of_pyxis);
    chosen.settle(&COMMAND)?;
    let names_a_file = |option: &str| chosen.text(option).is_some_and(|hosts| hosts.contains('/'));
    if chosen.has("nodefile") || names_a_file("nodelist") || names_a_file("exclude") {
        return Err(Failure::error("nodes must be given by name, not in a file"));
    }
    let folder = chosen.value("chdir").map(Path::new).filter(|folder| folder.is_absolute());
    let folder = folder.ok_or_else(|| Failure::error("current_working_directory must be an absolute path"))?;
    let mut options = request::job_options(&chosen, "rest", folder.to_owned())?;
    options.submit_line = Default::default();
    options.submit_session = 0;
    name_files(&mut options, &chosen);
    batch.script = script::clean(&batch.script)?.into();
    batch.append = chosen.read("open-mode", values::open_mode)?;
    batch.sample_seconds = chosen.read("acctg-freq", values::sample_seconds)?.flatten();
    container::describe(&chosen, folder, &mut batch)?;
    Ok(Submission {
        request_id: request::request_id()?,
        kind: JobKind::Batch,
        resources: request::resources(&chosen)?,
        options,
        batch: Some(batch),
        ..Submission::default()
    })
}
