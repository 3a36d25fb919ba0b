//! What a stage of a launch is, and what stages work on.

use std::io;
use std::os::fd::{OwnedFd, RawFd};
use std::path::PathBuf;

use proto::stream::Launch;
use proto::{Bytes, Environment};

use crate::confine::TaskBinding;
use crate::plan::{Failure, Plan};
use crate::supervisor::environment;
use crate::supervisor::fork::describe;
use crate::supervisor::step::Step;

/// The methods are called in the order in which they stand here.
pub trait Stage {
    /// In the supervisor, once for the step. Whatever is slow, or opens a path of the user's, goes to a helper process.
    fn prepare(&mut self, _step: &mut Step, _launch: &Launch, _tasks: &mut [TaskSetup]) -> Result<(), Failure> {
        Ok(())
    }

    /// The next stage is prepared once this holds. The step can be cancelled meanwhile.
    fn is_ready(&self, _step: &Step) -> bool {
        true
    }

    /// In the supervisor, for each task, once every stage is ready.
    fn before_fork(&self, _step: &mut Step, _launch: &Launch, _task: &mut TaskSetup) -> Result<(), Failure> {
        Ok(())
    }

    /// In the task's own process, before its program starts. What it changes there ends with that process.
    fn enter(&self, _plan: &Plan, _launch: &Launch, _task: &mut TaskSetup) -> Result<(), Failure> {
        Ok(())
    }

    /// In the task's own process, after its prologs. Its epilogs do not pass through here.
    fn before_exec(&self, _plan: &Plan, _launch: &Launch, _task: &mut TaskSetup) -> Result<(), Failure> {
        Ok(())
    }

    /// In the supervisor, after the epilogs and before whatever is left is killed.
    fn release(&mut self, _step: &mut Step) {}

    /// In the supervisor, the last stage first, once no process of the step is left. It is called whether or not the
    /// stage was prepared. What must be undone even after a supervisor is killed is also in `daemon::watch`.
    fn undo(&mut self, _step: &mut Step) {}
}

/// Where one of a task's standard streams leads.
#[derive(Default)]
pub enum Target {
    #[default]
    Null,
    Open(OwnedFd),
    File(PathBuf),
}

/// What a task is started with.
#[derive(Default)]
pub struct TaskSetup {
    pub rank: u32,
    pub local_id: usize,
    pub arguments: Vec<Bytes>,
    pub environment: Environment,
    pub binding: TaskBinding,
    /// Lines for its standard error.
    pub notes: Vec<String>,
    pub streams: [Target; 3],
    /// Its standard input is to be its controlling terminal.
    pub has_terminal: bool,
    pub pmi_socket: Option<OwnedFd>,
    pub failure_socket: RawFd,
}

impl TaskSetup {
    /// This node's tasks, before any stage has worked on them.
    pub fn all(step: &Step, launch: &Launch) -> Result<Vec<Self>, Failure> {
        let mut shared = environment::of_node(&step.plan, launch);
        if let Some(address) = step.clients.launcher_address() {
            environment::set(&mut shared, "SLURM_LAUNCH_NODE_IPADDR", address);
        }
        let failure_socket = step.children.failure_socket();
        let mut tasks = Vec::new();
        for (local_id, rank) in step.plan.ranks().into_iter().enumerate() {
            let command = launch.commands.iter().find(|it| it.ranks.is_empty() || it.ranks.contains(&rank));
            let arguments = command.map(|command| command.arguments.clone()).unwrap_or_default();
            if arguments.is_empty() && launch.copy.is_none() {
                return Err(Failure::Launch(format!("No executable program specified for task {rank}")));
            }
            let mut environment = shared.clone();
            environment::set(&mut environment, "SLURM_PROCID", rank + launch.rank_offset());
            environment::set(&mut environment, "SLURM_LOCALID", local_id);
            tasks.push(Self { rank, local_id, arguments, environment, failure_socket, ..Self::default() });
        }
        Ok(tasks)
    }

    /// Closes the supervisor's copies of the task's ends.
    pub fn close_descriptors(&mut self) {
        self.streams = Default::default();
        self.has_terminal = false;
        self.pmi_socket = None;
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Launch(format!("cannot start a task: {}", describe(&error)))
    }
}
