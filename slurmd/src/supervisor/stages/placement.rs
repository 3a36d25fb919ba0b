//! The stages that decide where a task runs, with what, and as whom.

use std::os::fd::AsRawFd;

use nix::sys::signal::SigSet;
use nix::unistd::{self, Pid, chdir};
use proto::stream::Launch;

use super::stage::{Stage, Target, TaskSetup};
use crate::confine::{self, TaskBinding};
use crate::plan::{Failure, Plan};
use crate::supervisor::files;
use crate::supervisor::fork::{close_all_but, complain, describe};
use crate::supervisor::step::Step;

/// The cgroup that the daemon has made for the step, and each task's binding within it.
pub struct Cgroup;

impl Stage for Cgroup {
    fn prepare(&mut self, step: &mut Step, launch: &Launch, tasks: &mut [TaskSetup]) -> Result<(), Failure> {
        if let Some(is_on) = launch.oom_kill_step.filter(|is_on| *is_on != step.plan.settings.oom_kill_step) {
            let set = step.plan.confinement.kill_all_on_oom(is_on);
            set.map_err(|error| Failure::Launch(format!("cannot apply --oom-kill-step: {error}")))?;
        }
        for task in tasks {
            task.binding = TaskBinding::new(&step.plan.confinement, launch, task.local_id, &mut task.environment)
                .map_err(|error| Failure::Launch(error.to_string()))?;
            task.notes.append(&mut task.binding.notes);
        }
        Ok(())
    }

    fn enter(&self, plan: &Plan, _: &Launch, task: &mut TaskSetup) -> Result<(), Failure> {
        confine::reset_process();
        let confined = plan.confinement.join().and_then(|()| task.binding.apply());
        confined.map_err(|error| Failure::Node(format!("cannot confine a task: {}", describe(&error))))
    }

    fn undo(&mut self, step: &mut Step) {
        if step.plan.confinement.out_of_memory() {
            let id = step.plan.start.step;
            step.ran_out_of_memory(&format!(
                "Detected an oom_kill event in StepId={id}. Some of the step tasks have been OOM Killed."
            ));
        }
        step.meter.note_cgroup_time(step.plan.confinement.cpu_time());
        step.plan.confinement.remove();
    }
}

/// Telling each task which devices are its own. The daemon has reserved them, and takes them back in `Host::close`,
/// since only it may call their drivers.
pub struct Devices;

impl Stage for Devices {
    fn prepare(&mut self, step: &mut Step, _: &Launch, tasks: &mut [TaskSetup]) -> Result<(), Failure> {
        let confinement = &step.plan.confinement;
        if let Some(channels) = &confinement.channels {
            let failure = |error| Failure::Node(format!("cannot set up the IMEX channel: {}", describe(&error)));
            channels.enter().map_err(failure)?;
        }
        let grant = &confinement.grant;
        for task in tasks {
            if task.local_id == 0 {
                task.notes.splice(..0, grant.notes.iter().cloned());
            }
            let closest = task.binding.chosen_cores.as_ref().and_then(|cores| grant.closest(cores));
            let given = confinement.tasks.get(task.local_id).map(|(_, devices)| devices.clone());
            task.notes.extend(grant.set_variables(&closest.or(given).unwrap_or_default(), &mut task.environment));
        }
        Ok(())
    }
}

/// Parting a task from the supervisor. It shares the host's kernel namespaces, but gets a process group or a session
/// of its own, and none of the supervisor's descriptors.
pub struct Namespaces;

impl Stage for Namespaces {
    fn enter(&self, _: &Plan, _: &Launch, task: &mut TaskSetup) -> Result<(), Failure> {
        let mut kept = vec![task.failure_socket];
        for target in &task.streams {
            if let Target::Open(file) = target {
                kept.push(file.as_raw_fd());
            }
        }
        kept.extend(task.pmi_socket.as_ref().map(AsRawFd::as_raw_fd));
        close_all_but(&kept);
        if task.has_terminal {
            let _ = unistd::setsid();
        } else {
            let _ = unistd::setpgid(Pid::from_raw(0), Pid::from_raw(0));
        }
        Ok(())
    }
}

/// Becoming the job's user. Only the stages after this one may open a path that the user chose.
pub struct User;

impl Stage for User {
    fn enter(&self, plan: &Plan, launch: &Launch, _: &mut TaskSetup) -> Result<(), Failure> {
        plan.user.assume().map_err(|error| Failure::Launch(error.to_string()))?;
        let _ = SigSet::empty().thread_set_mask();
        files::set_umask(launch.umask);
        Ok(())
    }
}

/// Running on the host: a task keeps the node's own root, and starts in the step's working folder.
pub struct Host;

impl Stage for Host {
    fn enter(&self, _: &Plan, launch: &Launch, task: &mut TaskSetup) -> Result<(), Failure> {
        // sbcast runs no program.
        if launch.copy.is_some() {
            return Ok(());
        }
        let mut folder = launch.work_dir.as_path();
        if let Err(errno) = chdir(folder) {
            // In a container only the prologs start here.
            if launch.container.as_ref().is_none_or(|container| container.of_the_job) {
                complain(format_args!(
                    "couldn't chdir to `{}': {}: going to /tmp instead",
                    folder.display(),
                    errno.desc()
                ));
            }
            folder = "/tmp".as_ref();
            let _ = chdir(folder);
        }
        task.environment.set("PWD", folder);
        Ok(())
    }
}
