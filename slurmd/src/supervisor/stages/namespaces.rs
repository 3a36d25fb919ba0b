//! Parting a task from the supervisor. It shares the host's kernel namespaces, but gets a process group or a session
//! of its own, and none of the supervisor's descriptors.

use std::os::fd::AsRawFd;

use nix::unistd::{self, Pid};
use proto::stream::Launch;

use super::stage::{Stage, Target, TaskSetup};
use crate::plan::{Failure, Plan};
use crate::supervisor::fork::close_all_but;

pub struct Namespaces;

impl Stage for Namespaces {
    fn enter(&self, _: &Plan, _: &Launch, task: &mut TaskSetup) -> Result<(), Failure> {
        let mut kept = vec![task.failure_socket];
        for target in &task.streams {
            if let Target::Open(file) = target {
                kept.push(file.as_raw_fd());
            }
        }
        if let Some(socket) = &task.pmi_socket {
            kept.push(socket.as_raw_fd());
        }
        close_all_but(&kept);
        if task.has_terminal {
            let _ = unistd::setsid();
        } else {
            let _ = unistd::setpgid(Pid::from_raw(0), Pid::from_raw(0));
        }
        Ok(())
    }
}
