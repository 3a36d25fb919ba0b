//! The site's own code on the controller: its programs, and job_submit.lua. The core waits for none of it.

mod environment;
mod lua;
mod mail;
mod power;
mod program;
mod runner;

pub(crate) use lua::SubmitScript;
pub(crate) use runner::Runner;
