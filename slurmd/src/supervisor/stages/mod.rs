//! Starting a step's tasks, as a list of [`Stage`]s.

mod container;
mod display;
mod mpi;
mod placement;
mod port;
mod stage;
mod streams;

use std::rc::Rc;

use proto::stream::Launch;

use self::stage::{Stage, TaskSetup};
use super::children::{Helper, Returned};
use super::events::serve_until;
use super::fork::complain;
use super::step::Step;
use super::{environment, program};
use crate::journal::{Entry, Journal};
use crate::plan::{Failure, Plan};

pub struct Stages {
    stages: Vec<Box<dyn Stage>>,
    /// By local id. They are kept for the tasks' epilogs.
    tasks: Vec<TaskSetup>,
}

impl Stages {
    pub fn new() -> Self {
        let stages: Vec<Box<dyn Stage>> = vec![
            Box::new(placement::Cgroup),
            Box::new(placement::Devices),
            Box::new(display::Display),
            Box::new(placement::Namespaces),
            Box::new(placement::User),
            Box::new(streams::Streams::default()),
            // PMIx must know whom the tasks will appear as.
            Box::new(container::Container::default()),
            Box::new(mpi::Mpi),
            Box::new(port::Port),
            Box::new(placement::Host),
        ];
        Self { stages, tasks: Vec::new() }
    }

    /// It starts nothing if no command has come.
    pub fn start_tasks(&mut self, step: &mut Step, journal: &mut Journal) {
        let Some(launch) = step.launch.clone() else { return };
        step.streams.notice_file = streams::notice_file(&step.plan, &launch);
        let outcome = self.prepare(step, &launch).and_then(|()| self.fork_tasks(step, &launch, journal));
        self.tasks.iter_mut().for_each(TaskSetup::close_descriptors);
        step.started(outcome);
    }

    fn prepare(&mut self, step: &mut Step, launch: &Launch) -> Result<(), Failure> {
        step.may_start()?;
        self.tasks = TaskSetup::all(step, launch)?;
        for stage in &mut self.stages {
            stage.prepare(step, launch, &mut self.tasks)?;
            serve_until(step, None, |step| stage.is_ready(step) || step.is_ending());
            step.may_start()?;
        }
        Ok(())
    }

    fn fork_tasks(&mut self, step: &mut Step, launch: &Launch, journal: &mut Journal) -> Result<(), Failure> {
        let plan = Rc::clone(&step.plan);
        let mut pids = Vec::new();
        for task in &mut self.tasks {
            for stage in &self.stages {
                stage.before_fork(step, launch, task)?;
            }
            let name = task.arguments.first().cloned().unwrap_or_default();
            let pid = step.children.start_task(task.rank, name, || {
                enter(&self.stages, &plan, launch, task)?;
                Ok(run(&self.stages, &plan, launch, task).unwrap_or_else(|failure| {
                    complain(&failure);
                    Returned { status: 1, exec_failure: Some(failure.to_string()) }
                }))
            })?;
            if task.has_terminal {
                let _ = journal.add(&Entry::Session(pid));
            }
            task.close_descriptors();
            pids.push(pid);
        }
        if !pids.is_empty() {
            let _ = journal.add(&Entry::Tasks(pids));
        }
        Ok(())
    }

    /// A task's epilogs pass through the stages as it did, but have no streams.
    pub fn start_epilogs(&mut self, step: &mut Step, local_id: usize) {
        let Some(launch) = step.launch.clone() else { return };
        let has_epilog = launch.task_epilog.is_some() || step.plan.settings.task_epilog.is_some();
        if !has_epilog || launch.copy.is_some() {
            return;
        }
        let task = &mut self.tasks[local_id];
        environment::set(&mut task.environment, "SLURM_TASK_PID", step.children.tasks[local_id].pid);
        let _ = step.children.start_helper(Helper::Epilog, || {
            if enter(&self.stages, &step.plan, &launch, task).is_ok() {
                program::run_epilogs(&step.plan, &launch, &task.environment);
            }
            Ok(0)
        });
    }

    pub fn release(&mut self, step: &mut Step) {
        self.stages.iter_mut().for_each(|stage| stage.release(step));
    }

    pub fn undo(&mut self, step: &mut Step) {
        for stage in self.stages.iter_mut().rev() {
            stage.undo(step);
        }
    }
}

fn enter(stages: &[Box<dyn Stage>], plan: &Plan, launch: &Launch, task: &mut TaskSetup) -> Result<(), Failure> {
    stages.iter().try_for_each(|stage| stage.enter(plan, launch, task))
}

/// Becomes the task's program, or gives an exit status. Prologs name files of the host, so they run before a container.
fn run(stages: &[Box<dyn Stage>], plan: &Plan, launch: &Launch, task: &mut TaskSetup) -> Result<Returned, Failure> {
    if launch.copy.is_none() {
        let completed = program::complete_environment(plan, launch, &mut task.environment);
        completed.map_err(|error| Failure::Launch(error.to_string()))?;
    }
    stages.iter().try_for_each(|stage| stage.before_exec(plan, launch, task))?;
    Ok(program::run(plan, launch, task.rank, &task.arguments, &mut task.environment))
}
