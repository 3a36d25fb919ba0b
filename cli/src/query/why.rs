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
    let targets = selection::targets(&args.words(), |text| Failure::error(format!("Invalid job id {text}")))?;
    if targets.is_empty() {
        return Err(Failure::error("No job identification provided").note("usage: trestle why JOB..."));
    }
    let mut controller = Controller::new()?;
    let mut out = Output::default();
    let mut status = 0;
    for target in targets {
        let label = selection::label(&target);
        match controller.control(Request::Why(target)) {
            Ok(lines) => lines.iter().for_each(|line| out.line(&clean(line))),
            Err(refusal) => {
                status = Failure::error(format!("{refusal} for job {label}")).note(refusal.notes.join("\n")).report()
            }
        }
    }
    out.finish()?;
    Ok(status)
}
