//! The site's own code on the controller: its programs, and job_submit.lua. The core waits for none of it.

mod completion;
mod environment;
mod lua;
mod mail;
mod power;
pub(crate) mod primary;
mod program;
mod reservation;
mod runner;
mod trigger;

pub(crate) use lua::{Origin, Proposal, SubmitScript};
pub(crate) use runner::Runner;
