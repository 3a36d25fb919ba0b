//! What a step asks of its job, and the answer.

use gres::Invalid;

use crate::{Allocation, Bits, Named, Request, Resources};

/// A step's request, and the job that it is part of.
#[derive(Clone, Copy, Debug)]
pub struct StepAsk<'a> {
    pub job: &'a Request,
    pub allocation: &'a Allocation,
    /// The job's running steps, each with an id of the caller's and its [`StepLayout::held`].
    pub running: &'a [(u64, &'a Allocation)],
    /// What srun's command line says.
    pub own: &'a Resources,
    /// What its variables say.
    pub inherited: &'a Resources,
    /// The nodes of `own`'s lists, or else of `inherited`'s.
    pub named: &'a Named,
    /// The job was made for this step, which takes it as it was asked for.
    pub whole_job: bool,
    pub exact: bool,
    pub whole: bool,
    pub overlap: bool,
    /// Its tasks are another launcher's daemons, which see what the job's script sees.
    pub launcher: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StepLayout {
    /// What the step may use, with the nodes in the order of their ranks. Where it named no memory, that is all of the
    /// job's.
    pub allocation: Allocation,
    /// What it keeps from other steps: nothing with `--overlap`, and memory only if it named some.
    pub held: Allocation,
    /// The tasks on each node of `allocation`, by rising rank.
    pub tasks: Vec<Vec<Task>>,
    /// If it was given or inherited.
    pub cpus_per_task: Option<u32>,
    /// The GPU binding in force, as `--gpu-bind` would give it.
    pub gpu_bind: Option<String>,
    /// The `--gpu-freq` and `--gpu-power` in force.
    pub gpu_freq: Option<String>,
    pub gpu_power: Option<u32>,
    pub warnings: Vec<String>,
    /// How it asked for its devices, under scontrol's names.
    pub tres_options: Vec<(String, String)>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Task {
    pub rank: u32,
    pub cpus: Bits,
    /// By place. Without a binding these are all of the step's devices on the node.
    pub devices: Vec<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StepError {
    /// It fits once some of these running steps have ended.
    Busy(Vec<u64>),
    /// It can never run in this job.
    Refused(Invalid),
}

impl From<Invalid> for StepError {
    fn from(invalid: Invalid) -> Self {
        Self::Refused(invalid)
    }
}
