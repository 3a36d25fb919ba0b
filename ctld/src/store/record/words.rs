//! The stored words for states and kinds. An unknown word makes its record unreadable.

use proto::device::Remedy;
use proto::node::EndCause;
use proto::{Exit, JobId, JobKey, JobKind, JobState, StepId, StepKey};
use trestle_core::{Authority, Condition, Hold, NextState, Outcome, Power, Rung, Service, Stage};

use crate::database::Stores;

macro_rules! words {
    ($($name:ident of $source:ident { $first:ident $(, $variant:ident)* })*) => {$(
        #[derive(Clone, Copy, Default, PartialEq, serde::Serialize, serde::Deserialize)]
        pub enum $name { #[default] $first $(, $variant)* }

        impl Stores<$source> for $name {
            fn store(value: &$source) -> Self {
                match value { $source::$first => Self::$first $(, $source::$variant => Self::$variant)* }
            }

            fn load(self) -> $source {
                match self { Self::$first => $source::$first $(, Self::$variant => $source::$variant)* }
            }
        }
    )*};
}

words! {
    StateWord of JobState {
        Pending, Running, Suspended, Completed, Cancelled, Failed, Timeout, NodeFail, Preempted, BootFail, Deadline,
        OutOfMemory, Configuring, Completing, Requeued, Stopped
    }
    KindWord of JobKind { Batch, Run, Allocation, Detached }
    AuthorityWord of Authority { Owner, Coordinator, Operator }
    StageWord of Stage { Ready, Booting, ControllerProlog, NodeProlog }
    CauseWord of EndCause { Finished, Cancelled, TimeLimit, Preempted, Requeued, NodeFailure, TaskFailure, Hang }
    ConditionWord of Condition { After, AfterAny, AfterOk, AfterNotOk, AfterCorresponding, Singleton }
    OutcomeWord of Outcome { Unfulfilled, Fulfilled, Failed }
    ServiceWord of Service { Unknown, Up, Down, Unresponsive, Future }
    NextStateWord of NextState { Resume, Down }
    RemedyWord of Remedy { Wait, Reset, Reboot, Person }
    RungWord of Rung { Waiting, Emptying, Resetting, Rebooting, Testing, LeftOut, Rechecking }
    PowerWord of Power { On, Off, PoweringUp, PoweringDown }
}

/// One of [`Hold`]'s variants has a value, which `words!` cannot carry.
macro_rules! hold_words {
    ($($word:ident),*) => {
        #[derive(Clone, Copy, PartialEq, serde::Serialize, serde::Deserialize)]
        pub enum HoldWord { $($word,)* SpecialExit(AuthorityWord) }

        impl Stores<Hold> for HoldWord {
            fn store(hold: &Hold) -> Self {
                match hold { $(Hold::$word => Self::$word,)* Hold::SpecialExit(by) => Self::SpecialExit(Stores::store(by)) }
            }

            fn load(self) -> Hold {
                match self { $(Self::$word => Hold::$word,)* Self::SpecialExit(by) => Hold::SpecialExit(by.load()) }
            }
        }
    };
}

hold_words!(User, Admin, Requeue, Failure, Restored, Coordinator, CoordinatorRequeue, AdminRequeue, Imported);

mirror!(ExitRecord of Exit { code: u8, signal: u8, });

record!(KeyRecord { job: JobId, attempt: u32, number: Option<u32>, interactive: bool, is_extern: bool });

impl Stores<StepKey> for KeyRecord {
    fn store(key: &StepKey) -> Self {
        let number = if let StepId::Number(number) = key.step { Some(number) } else { None };
        let interactive = key.step == StepId::Interactive;
        Self { job: key.job.job, attempt: key.job.attempt, number, interactive, is_extern: key.step == StepId::Extern }
    }

    fn load(self) -> StepKey {
        let step = match self.number {
            Some(number) => StepId::Number(number),
            None if self.interactive => StepId::Interactive,
            None if self.is_extern => StepId::Extern,
            None => StepId::Batch,
        };
        StepKey { job: JobKey { job: self.job, attempt: self.attempt }, step }
    }
}
