//! What all of scontrol's commands share: the switches in force, the connection, and abbreviations.

use proto::control::Request;

use crate::command::{Outcome, print};
use crate::failure::Failure;
use crate::query::controller::{self, Controller};
use crate::query::document::Syntax;
use crate::text::{abbreviates, clean};

/// The switches in force, which commands on standard input may change.
pub(super) struct Session {
    /// Opened on first use, since some commands need no configuration.
    pub controller: Option<Controller>,
    pub syntax: Option<Syntax>,
    pub details: bool,
    pub oneliner: bool,
    pub all: bool,
    pub future: bool,
    pub quiet: bool,
}

impl Session {
    pub fn controller(&mut self) -> Result<&mut Controller, Failure> {
        let controller = self.controller.take().map_or_else(Controller::new, Ok)?;
        Ok(self.controller.insert(controller))
    }

    pub fn confirm(&self, line: &str) -> Result<(), Failure> {
        if self.quiet { Ok(()) } else { print(format!("{}\n", clean(line))) }
    }

    pub fn control(&mut self, request: Request, lead: &str) -> Result<Vec<String>, Failure> {
        self.controller()?.control(request).map_err(|refusal| controller::failure(lead, &refusal))
    }

    pub fn switch(&mut self, change: fn(&mut Self)) -> Outcome {
        change(self);
        Ok(0)
    }
}

/// A word that may be cut down to some letters, in any case.
#[derive(Clone, Copy)]
pub(super) struct Keyword(pub &'static str, pub usize);

impl Keyword {
    pub fn matches(self, typed: &str) -> bool {
        abbreviates(typed, self.0, self.1)
    }
}

pub(super) fn miscounted(how: &str, command: &str) -> Failure {
    let is_change = how == "few" && ["create", "update", "delete"].contains(&command);
    let subject = if is_change { format!("{command} keyword") } else { format!("keyword:{command}") };
    Failure::plain(format!("too {how} arguments for {subject}")).note("--help shows each command's arguments")
}
