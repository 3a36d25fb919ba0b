//! `trestle why`: what a job is waiting for.

use proto::control::Request;

use super::controller::Controller;
use super::selection;
use crate::command::Outcome;
use crate::failure::Failure;
use crate::text::{Output, clean};

#[derive(clap::Args)]
pub(crate) struct Why {
    /// An id such as 7, 7+1, 7_3 or 7_[1-4]
    #[arg(value_name = "JOB", required = true)]
    jobs: Vec<String>,
}

impl Why {
    pub fn run(self) -> Outcome {
        let targets = selection::targets(&self.jobs, |text| Failure::error(format!("Invalid job id {text}")))?;
        if targets.is_empty() {
            return Err(Failure::error("No job identification provided").note("usage: trestle why JOB..."));
        }
        let mut controller = Controller::new()?;
        let mut out = Output::default();
        let mut status = 0;
        for target in targets {
            let of_queue = controller.control(Request::Why(target.clone()));
            match super::ended::complete(&mut controller.0, &target, of_queue) {
                Ok(lines) => {
                    for line in &lines {
                        out.line(&clean(line));
                    }
                }
                Err(refusal) => {
                    let line = format!("{refusal} for job {target}");
                    status = Failure::error(line).note(refusal.notes.join("\n")).report();
                }
            }
        }
        out.finish()?;
        Ok(status)
    }
}
