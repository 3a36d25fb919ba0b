//! How an attempt ended. Its state, its reason and what the nodes are told all follow from one [`Cause`].

use proto::node::EndCause;
use proto::{Exit, JobState, Time};

use super::hold::Hold;
use crate::reason::Reason;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The job's own script or command ended.
    Exited,
    OutOfMemory,
    /// Its script or command could not be started.
    LaunchFailed,
    PrologFailed,
    /// By this user, or else by the controller.
    Cancelled {
        by: Option<u32>,
    },
    /// By `scontrol requeue`, or after a restore.
    Requeued {
        hold: Option<Hold>,
    },
    TimeLimit,
    Deadline,
    NodeFailed,
    DeviceFailed,
    /// Its node lost track of its script or command, which had started.
    SupervisorLost,
    /// It ran when a backup was taken, and no node knows how it ended.
    Unknown,
    /// It was preempted, and its grace ran out.
    Evicted,
    /// It was preempted, and exited within its grace.
    Yielded,
}

#[derive(Clone, Debug)]
pub struct End {
    pub cause: Cause,
    pub time: Time,
    pub exit: Exit,
    /// Set if the job goes back into the queue once its nodes are free.
    pub requeue: Option<Requeue>,
    /// Shown in place of the cause's own reason.
    pub detail: Option<Reason>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Requeue {
    /// The hold that the next attempt gets.
    pub hold: Option<Hold>,
}

impl Cause {
    /// What the job's nodes are told.
    pub fn for_nodes(self) -> EndCause {
        match self {
            Self::Exited | Self::OutOfMemory | Self::LaunchFailed | Self::PrologFailed | Self::Yielded => {
                EndCause::Finished
            }
            Self::Cancelled { .. } => EndCause::Cancelled,
            Self::Requeued { .. } => EndCause::Requeued,
            Self::TimeLimit | Self::Deadline => EndCause::TimeLimit,
            Self::NodeFailed | Self::DeviceFailed | Self::SupervisorLost | Self::Unknown => EndCause::NodeFailure,
            Self::Evicted => EndCause::Preempted,
        }
    }

    pub fn is_node_failure(self) -> bool {
        self.for_nodes() == EndCause::NodeFailure
    }

    pub fn is_preemption(self) -> bool {
        matches!(self, Self::Evicted | Self::Yielded)
    }

    /// Whether the cluster failed the job. MaxBatchRequeue counts these.
    pub fn is_fault(self) -> bool {
        self.is_node_failure() || matches!(self, Self::LaunchFailed | Self::PrologFailed)
    }
}

impl End {
    pub fn state(&self) -> JobState {
        match self.cause {
            Cause::Exited if self.exit.is_success() => JobState::Completed,
            Cause::Exited | Cause::LaunchFailed | Cause::PrologFailed => JobState::Failed,
            Cause::OutOfMemory => JobState::OutOfMemory,
            Cause::Cancelled { .. } => JobState::Cancelled,
            Cause::Requeued { .. } => JobState::Requeued,
            Cause::TimeLimit => JobState::Timeout,
            Cause::Deadline => JobState::Deadline,
            Cause::NodeFailed | Cause::DeviceFailed | Cause::SupervisorLost | Cause::Unknown => JobState::NodeFail,
            Cause::Evicted | Cause::Yielded => JobState::Preempted,
        }
    }

    pub fn reason(&self) -> Option<Reason> {
        self.detail.clone().or(match self.cause {
            Cause::Exited if self.exit.is_success() => None,
            Cause::Exited if self.exit.signal == 0 => Some(Reason::NonZeroExitCode),
            Cause::Exited => Some(Reason::RaisedSignal(self.exit.signal)),
            Cause::OutOfMemory => Some(Reason::OutOfMemory),
            Cause::LaunchFailed | Cause::PrologFailed => Some(Reason::LaunchFailure),
            Cause::TimeLimit => Some(Reason::TimeLimit),
            Cause::Deadline => Some(Reason::Deadline),
            Cause::NodeFailed | Cause::SupervisorLost => Some(Reason::NodeDown),
            Cause::DeviceFailed => Some(Reason::DeviceFailure),
            Cause::Evicted => Some(Reason::Preempted),
            Cause::Cancelled { .. } | Cause::Requeued { .. } | Cause::Unknown | Cause::Yielded => None,
        })
    }
}
