//! Becoming the job's user. Only the stages after this one may open a path that the user chose.

use nix::sys::signal::SigSet;
use proto::stream::Launch;

use super::stage::{Stage, TaskSetup};
use crate::plan::{Failure, Plan};
use crate::supervisor::files;

pub struct User;

impl Stage for User {
    fn enter(&self, plan: &Plan, launch: &Launch, _: &mut TaskSetup) -> Result<(), Failure> {
        plan.user.assume().map_err(|error| Failure::Launch(error.to_string()))?;
        let _ = SigSet::empty().thread_set_mask();
        files::set_umask(launch.umask);
        Ok(())
    }
}
