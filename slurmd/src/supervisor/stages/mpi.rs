//! The server that `--mpi` asks for, and each task's way to it.

use std::fs::{DirBuilder, File};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::net::UnixStream;

use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use proto::stream::{self, Launch};

use super::stage::{Stage, TaskSetup};
use crate::mpi::{World, pmi, pmix};
use crate::plan::{Failure, Plan};
use crate::supervisor::children::Helper;
use crate::supervisor::environment;
use crate::supervisor::step::Step;

pub struct Mpi;

impl Stage for Mpi {
    fn prepare(&mut self, step: &mut Step, launch: &Launch, tasks: &mut [TaskSetup]) -> Result<(), Failure> {
        let plan = &step.plan;
        let mut served = Vec::new();
        match launch.mpi {
            stream::Mpi::None => return Ok(()),
            stream::Mpi::Pmi2 => {
                for task in tasks {
                    let (of_server, of_task) = UnixStream::pair()?;
                    served.push(of_server);
                    environment::set(&mut task.environment, "PMI_FD", of_task.as_raw_fd());
                    task.pmi_socket = Some(of_task.into());
                }
            }
            // A container has had it made already, to mount it.
            stream::Mpi::Pmix if launch.container.is_some() => {}
            stream::Mpi::Pmix => make_pmix_folder(plan)?,
        }
        let (ours, theirs) = UnixStream::pair()?;
        let kept: Vec<RawFd> = served.iter().chain([&theirs]).map(AsRawFd::as_raw_fd).collect();
        let ids = if step.container.is_remapped { (0, 0) } else { (plan.user.uid, plan.user.gid) };
        let serve = || {
            let world = World::new(plan, launch);
            let is_pmix = launch.mpi == stream::Mpi::Pmix;
            let outcome =
                if is_pmix { pmix::serve(plan, world, ids, theirs) } else { pmi::serve(world, theirs, served) };
            Ok(outcome.is_err().into())
        };
        step.children.start_helper_as(&plan.user, Helper::Mpi, &kept, serve)?;
        step.mpi.connect(ours);
        Ok(())
    }

    fn is_ready(&self, step: &Step) -> bool {
        step.mpi.channel.is_none() || step.mpi.variables.is_some()
    }

    fn before_fork(&self, step: &mut Step, launch: &Launch, task: &mut TaskSetup) -> Result<(), Failure> {
        if launch.mpi != stream::Mpi::None {
            let Some(all) = &step.mpi.variables else {
                return Err(Failure::Launch("the MPI server ended as it started".into()));
            };
            all.get(task.local_id).into_iter().flatten().for_each(|entry| task.environment.add(entry));
        }
        Ok(())
    }

    fn enter(&self, _: &Plan, _: &Launch, task: &mut TaskSetup) -> Result<(), Failure> {
        if let Some(socket) = &task.pmi_socket {
            let _ = fcntl(socket, FcntlArg::F_SETFD(FdFlag::empty()));
        }
        Ok(())
    }

    fn undo(&mut self, step: &mut Step) {
        step.mpi.close();
    }
}

pub fn make_pmix_folder(plan: &Plan) -> std::io::Result<()> {
    DirBuilder::new().mode(0o700).create(plan.folder.as_path())?;
    plan.user.chown(File::open(plan.folder.as_path())?);
    Ok(())
}
