//! Running in a container. The work is done by helpers, in `crate::container`.

use std::os::fd::{AsRawFd, OwnedFd};

use nix::sys::prctl;
use nix::sys::signal::SigSet;
use proto::Environment;
use proto::stream::{FromStep, Launch, Mpi};

use super::mpi::make_pmix_folder;
use super::stage::{Stage, TaskSetup};
use crate::confine;
use crate::container::{Ready, Request, finish, job_scope, keeper, task};
use crate::plan::{Failure, Plan};
use crate::supervisor::children::Helper;
use crate::supervisor::events::{serve_until, serve_while_user_may_delay};
use crate::supervisor::files;
use crate::supervisor::fork::close_all_but;
use crate::supervisor::step::Step;

const CUT_SHORT: &str = "its helper was killed; if it ran out of memory, ask for more with --mem";

#[derive(Default)]
pub struct Container {
    /// The first task's, once a keeper has been started.
    variables: Option<Environment>,
    ready: Option<Ready>,
}

impl Stage for Container {
    fn prepare(&mut self, step: &mut Step, launch: &Launch, tasks: &mut [TaskSetup]) -> Result<(), Failure> {
        let (Some(_), Some(first)) = (&launch.container, tasks.first()) else { return Ok(()) };
        if launch.mpi == Mpi::Pmix {
            make_pmix_folder(&step.plan)?;
        }
        self.variables = Some(first.environment.clone());
        self.start_helper(step, Helper::Container, |request, socket| {
            files::set_umask(0o022);
            keeper::keep(request, socket)
        })?;
        serve_until(step, None, |step| {
            step.container.ready.is_some() || step.container.socket.is_none() || step.is_ending()
        });
        step.may_start()?;
        self.ready = step.container.ready.take();
        let Some(ready) = &self.ready else {
            let cause = step.container.failure.as_deref().unwrap_or(CUT_SHORT);
            return Err(Failure::Launch(format!("cannot start the container: {cause}")));
        };
        step.container.is_remapped = ready.is_remapped;
        if ready.ends_with_job
            && let Some(root) = &ready.root
        {
            job_scope::note(&step.plan, root)?;
        }
        Ok(())
    }

    fn before_exec(&self, plan: &Plan, launch: &Launch, task: &mut TaskSetup) -> Result<(), Failure> {
        let Some(record) = self.ready.as_ref().and_then(|ready| ready.record.as_ref()) else { return Ok(()) };
        task::enter(plan, launch, record.as_path(), task.local_id == 0, &mut task.environment)
            .map_err(|cause| Failure::Launch(cause.to_string()))
    }

    /// A keeper that is still building is killed with the leftovers.
    fn release(&mut self, step: &mut Step) {
        step.container.socket = None;
        if self.ready.is_some() {
            serve_while_user_may_delay(step, |step| step.children.has_helper(Helper::Container));
        }
    }

    fn undo(&mut self, step: &mut Step) {
        if self.variables.is_none() {
            return;
        }
        let mut was_cut_short = self.ready.is_none();
        if let Err(cause) = self.save(step) {
            was_cut_short = true;
            if step.plan.is_batch() {
                step.notice(&cause.to_string());
            } else {
                step.clients.tell_launcher(&FromStep::Failed(cause.to_string()));
            }
            step.fail(cause);
        }
        // What it cannot remove, the user's next container on this node does.
        let _ = match self.ready.as_ref().and_then(|ready| ready.record.as_ref()) {
            _ if was_cut_short => self.run_to_end(step, |request, _| finish::sweep(request)),
            Some(record) => self.run_to_end(step, |_, _| finish::tidy(record.as_path())),
            None => Ok(()),
        };
    }
}

impl Container {
    fn save(&self, step: &mut Step) -> Result<(), Failure> {
        let file = step.launch.as_ref().and_then(|launch| launch.container.as_ref()?.save.clone());
        let root = self.ready.as_ref().and_then(|ready| ready.root.as_ref());
        let (Some(file), Some(root)) = (file, root) else { return Ok(()) };
        // Once the lease has lapsed, the job's next attempt may have written the file.
        if step.children.tasks.len() < step.plan.ranks().len() || step.is_frozen() {
            return Ok(());
        }
        self.run_to_end(step, |request, socket| {
            files::set_umask(request.launch.umask);
            finish::save(request, root.as_path(), file.as_path(), socket)
        })?;
        if step.container.ready.take().is_some() {
            return Ok(());
        }
        let cut_short = if step.is_ending() { "the step was ended first" } else { CUT_SHORT };
        let cause = step.container.failure.as_deref().unwrap_or(cut_short);
        Err(Failure::Launch(format!("cannot save the container to {}: {cause}", file.lossy())))
    }

    /// Like an epilog, the helper is spared by the step's signals, and has KillWait once the step is being ended.
    fn run_to_end(&self, step: &mut Step, work: impl FnOnce(&Request, &OwnedFd) -> u8) -> Result<(), Failure> {
        self.start_helper(step, Helper::Epilog, work)?;
        serve_while_user_may_delay(step, |step| {
            step.children.has_helper(Helper::Epilog) || step.container.socket.is_some()
        });
        if !step.children.is_empty {
            step.children.forget_helpers();
            step.kill_now();
            serve_until(step, None, |step| step.children.is_empty);
        }
        step.signals.stop_killing();
        Ok(())
    }

    /// Hooks, entrypoints and the commands for credentials are the user's code, so the helper is fenced as a task is.
    fn start_helper(
        &self,
        step: &mut Step,
        kind: Helper,
        work: impl FnOnce(&Request, &OwnedFd) -> u8,
    ) -> Result<(), Failure> {
        let (Some(launch), Some(variables)) = (step.launch.as_deref(), &self.variables) else { return Ok(()) };
        let Some(container) = launch.container.as_deref() else { return Ok(()) };
        let plan = &*step.plan;
        let request = Request { plan, launch, container, variables, supervisor: std::process::id() };
        let socket = step.container.open()?;
        let kept = [socket.as_raw_fd(), step.children.failure_socket()];
        Ok(step.children.start_helper(kind, || {
            close_all_but(&kept);
            confine::reset_process();
            plan.confinement.join().map_err(|error| Failure::Node(format!("cannot confine a container: {error}")))?;
            plan.user.assume().map_err(|error| Failure::Launch(error.to_string()))?;
            // Else its files in /proc would stay root's, and neither it nor the tasks could use its namespaces.
            let _ = prctl::set_dumpable(true);
            let _ = SigSet::empty().thread_set_mask();
            Ok(work(&request, &socket))
        })?)
    }
}
