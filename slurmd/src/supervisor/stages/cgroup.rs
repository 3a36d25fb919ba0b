//! The cgroup that the daemon has made for the step, and each task's binding within it.

use proto::stream::Launch;

use super::stage::{Stage, TaskSetup};
use crate::confine::{self, TaskBinding};
use crate::plan::{Failure, Plan};
use crate::supervisor::fork::describe;
use crate::supervisor::step::Step;

pub struct Cgroup;

impl Stage for Cgroup {
    fn prepare(&mut self, step: &mut Step, launch: &Launch, tasks: &mut [TaskSetup]) -> Result<(), Failure> {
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
