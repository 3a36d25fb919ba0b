//! Running on the host: a task keeps the node's own root, and starts in the step's working folder.

use nix::unistd::chdir;
use proto::stream::Launch;

use super::stage::{Stage, TaskSetup};
use crate::plan::{Failure, Plan};
use crate::supervisor::fork::complain;

pub struct Host;

impl Stage for Host {
    fn enter(&self, _: &Plan, launch: &Launch, task: &mut TaskSetup) -> Result<(), Failure> {
        // sbcast runs no program.
        if launch.copy.is_some() {
            return Ok(());
        }
        let mut folder = launch.work_dir.as_path();
        if let Err(errno) = chdir(folder) {
            complain(format_args!("couldn't chdir to `{}': {}: going to /tmp instead", folder.display(), errno.desc()));
            folder = "/tmp".as_ref();
            let _ = chdir(folder);
        }
        task.environment.set("PWD", folder);
        Ok(())
    }
}
