//! `trestle why`: what a job is waiting for.

use proto::control::Request;

use super::controller::Controller;
use super::selection;
use crate::command::{Command, Outcome};
use crate::failure::Failure;
use crate::options::Args;
use crate::text::{Output, clean};

pub(super) const COMMAND: Command = Command {
    name: "why",
    about: "Explain what a job is waiting for, who holds it, and when the job should start",
    operands: "JOB...",
    run,
    ..Command::OWN
};

fn run(args: &Args) -> Outcome {
    let read = |text: &str| {
        selection::target(text)
            .ok_or_else(|| Failure::error(format!("Invalid job id {text}")).note(selection::JOB_FORMS))
    };
    let targets =
        args.words().iter().flat_map(|word| selection::split_jobs(word)).map(read).collect::<Result<Vec<_>, _>>()?;
    if targets.is_empty() {
        return Err(Failure::error("No job identification provided").note("usage: trestle why JOB..."));
    }
    let mut controller = Controller::new()?;
    let (mut out, mut status) = (Output::default(), 0);
    for target in targets {
        let label = selection::label(&target);
        match controller.order(Request::Why(target)) {
            Ok(lines) => lines.iter().for_each(|line| out.line(&clean(line))),
            Err(refusal) => {
                status = Failure::error(format!("{refusal} for job {label}")).note(refusal.notes.join("\n")).report()
            }
        }
    }
    out.finish()?;
    Ok(status)
}
