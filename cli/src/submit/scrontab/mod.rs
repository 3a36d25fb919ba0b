//! scrontab: sets, lists and removes a user's recurring jobs.

mod editor;
mod lines;

use std::io::{self, IsTerminal};
use std::path::Path;

use nix::unistd::{User, geteuid};
use proto::crontab::{CronEntry, CrontabUpdate};
use proto::{Batch, Environment, Request, Response, Submission, control, query};

use self::lines::{Entry, at_line};
use super::chosen::Chosen;
use super::jobs::{self, failed};
use super::{environment, files, request, sbatch, values};
use crate::client::Client;
use crate::command::{Command, Outcome, print};
use crate::failure::Failure;
use crate::options::{Args, Opt};

pub(super) const COMMAND: Command = Command {
    name: "scrontab",
    about: "Set, edit, list or remove your recurring jobs",
    operands: "[FILE]",
    options: &[&[
        Opt::flag("e", "edit the crontab, with $VISUAL or $EDITOR"),
        Opt::flag("l", "print the crontab"),
        Opt::flag("r", "remove the crontab; jobs that run go on, and do not recur"),
        Opt::value("u", "USER", "another user's crontab: operators may print it, and root and SlurmUser change it"),
    ]],
    details: "FILE replaces the crontab, and - is standard input. #SCRON lines give sbatch's options to the next entry.\n\
              slurm.conf must have ScronParameters=enable.\n\n\
              Example of a crontab:\n  #SCRON --time=10\n  30 6 * * mon-fri $HOME/report.sh",
    run,
    ..Command::SLURM
};

/// Options that steer sbatch itself.
const NOT_FOR_ENTRIES: [&str; 6] = ["wrap", "wait", "test-only", "help", "usage", "version"];
const LONGEST_DEFAULT_NAME: usize = 200;

fn run(args: &Args) -> Outcome {
    if ["e", "l", "r"].into_iter().filter(|flag| args.has(flag)).count() + args.operands.len() > 1 {
        return Err(Failure::error("give only one of -e, -l, -r and a file"));
    }
    let name = args.text("u").unwrap_or_else(|| geteuid().to_string());
    let user =
        service::find_user(&name).map_err(|cause| Failure::error(format!("Invalid user: {name}")).note(cause))?;
    let mut client = Client::new()?;
    let file = args.operands.first().map(Path::new);
    if args.has("r") {
        send(&mut client, CrontabUpdate { uid: user.uid.as_raw(), ..CrontabUpdate::default() })?;
    } else if args.has("l") {
        let text = fetch(&mut client, &user)?.ok_or_else(|| Failure::plain(format!("no crontab for {}", user.name)))?;
        // It may be another user's.
        print(if io::stdout().is_terminal() { crate::failure::escaped(text) } else { text })?;
    } else if args.has("e") || (file.is_none() && io::stdin().is_terminal()) {
        editor::edit(fetch(&mut client, &user)?.as_deref(), |path| install(&mut client, &user, path))?;
    } else {
        install(&mut client, &user, file.unwrap_or("-".as_ref()))?;
    }
    Ok(0)
}

fn fetch(client: &mut Client, user: &User) -> Result<Option<String>, Failure> {
    match client.call(&Request::Query(query::Request::Crontab { uid: user.uid.as_raw() }))? {
        Response::Query(query::Reply::Crontab(text)) => Ok(text),
        _ => Err(jobs::unexpected().into()),
    }
}

fn send(client: &mut Client, update: CrontabUpdate) -> Result<(), Failure> {
    let reply = jobs::control(client, control::Request::Crontab(Box::new(update)));
    reply.map(drop).map_err(|refusal| failed("The crontab was not changed", refusal))
}

fn install(client: &mut Client, user: &User, path: &Path) -> Result<(), Failure> {
    let unreadable =
        |cause: &dyn std::fmt::Display| Failure::error(format!("Unable to read {}", path.display())).note(cause);
    let raw = if path == Path::new("-") { files::read_from(io::stdin()) } else { files::read(path) };
    let bytes = raw.and_then(|raw| files::as_text(&raw)).map_err(|cause| unreadable(&cause))?;
    let mut text = String::from_utf8(bytes).map_err(|_| unreadable(&"it is not in UTF-8; save it as that"))?;
    if text.is_empty() && path == Path::new("-") {
        // As from a command before it in a pipe that has failed.
        return Err(Failure::error("The input is empty, so the crontab is as it was").note("scrontab -r removes it"));
    }
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    let entries = lines::entries(&text)?.into_iter().map(|entry| describe(entry, user)).collect::<Result<_, _>>()?;
    send(client, CrontabUpdate { uid: user.uid.as_raw(), text: Some(text), entries })
}

fn describe(entry: Entry, user: &User) -> Result<CronEntry, Failure> {
    let program = entry.command.split_whitespace().next().unwrap_or_default();
    let mut all_words = vec![format!("--job-name={program:.LONGEST_DEFAULT_NAME$}")];
    for (number, words) in &entry.options {
        let args = sbatch::COMMAND.grammar().parse(words.clone()).map_err(|failure| at_line(failure, *number))?;
        let stray = args.words().into_iter().next();
        let unsuitable = NOT_FOR_ENTRIES.into_iter().find(|name| args.has(name)).map(|name| format!("--{name}"));
        if let Some(word) = stray.or(unsuitable) {
            return Err(at_line(Failure::error(format!("{word} is no option of a recurring job")), *number));
        }
        all_words.extend(words.iter().map(|word| word.to_string_lossy().into_owned()));
    }
    let job = submission(all_words, &entry.command, user).map_err(|failure| at_line(failure, entry.line))?;
    let lines = entry.options.iter().map(|(number, _)| *number).chain([entry.line]).collect();
    Ok(CronEntry { schedule: entry.schedule, lines, job })
}

/// The job starts in its user's home, with what a login gives and nothing of this command's environment.
fn submission(words: Vec<String>, command: &str, user: &User) -> Result<Submission, Failure> {
    let mut words = super::cli_filter::apply_to_entry(&sbatch::COMMAND, words)?;
    let args = sbatch::COMMAND.grammar().parse(words.iter().map(Into::into).collect())?;
    let chosen = Chosen::gather_from(&sbatch::COMMAND, Vec::new(), &args, &|_| None);
    words.push(format!("--chdir={}", request::work_dir(&chosen, &user.dir).display()));
    let mut variables = environment::export(&chosen, Environment::default())?.variables;
    environment::pass_to_steps(&chosen, &mut variables);
    let batch = Batch {
        script: format!("#!/bin/sh\n# This script was created by scrontab.\n\n{command}\n").into(),
        environment: variables.entries(),
        login_environment: true,
        umask: environment::current_umask(),
        sample_seconds: chosen.read("acctg-freq", values::sample_seconds)?.flatten(),
        ..Batch::default()
    };
    let mut submission = sbatch::described(words, batch)?;
    submission.options.command = command.into();
    Ok(submission)
}
