//! `--async`: srun returns once its step is accepted, and a copy of it stays with the step in the background.

use proto::StepKey;
use service::Startup;

use crate::command::print;
use crate::failure::Failure;
use crate::submit::chosen::Chosen;

pub(super) struct Background {
    /// Until the step has been announced.
    startup: Option<Startup>,
    /// What comes before the step's id, unless nothing is to be printed.
    lead: Option<&'static str>,
}

pub(super) fn check(chosen: &Chosen, has_job: bool) -> Result<(), Failure> {
    if !chosen.has("async") {
        return if chosen.has("parsable") { Err(Failure::error("--parsable requires --async")) } else { Ok(()) };
    }
    if !has_job {
        return Err(Failure::error("--async is only valid for steps submitted within an existing job allocation."));
    }
    match ["pty", "immediate", "interactive"].into_iter().find(|name| chosen.has(name)) {
        Some(name) => Err(Failure::error(format!("--async and --{name} are mutually exclusive"))),
        None => Ok(()),
    }
}

impl Background {
    /// With `--async`, only the copy returns.
    pub fn enter(chosen: &Chosen) -> Result<Self, Failure> {
        let startup = if chosen.has("async") { Some(Startup::background()?) } else { None };
        let lead = if chosen.has("parsable") { "" } else { "Submitted step " };
        Ok(Self { startup, lead: if chosen.has("quiet") { None } else { Some(lead) } })
    }

    /// Prints the step's id and lets the caller's srun end. After the first time it does nothing.
    pub fn announce(&mut self, step: StepKey) -> Result<(), Failure> {
        let Some(startup) = self.startup.take() else { return Ok(()) };
        let printed = self.lead.map_or(Ok(()), |lead| print(format!("{lead}{step}\n")));
        // The step exists by now, so it runs even if nobody has read its id.
        if let Err(failure) = printed {
            failure.report();
        }
        Ok(startup.detach()?)
    }
}
