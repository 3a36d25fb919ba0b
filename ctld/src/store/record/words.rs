//! The stored words for states and kinds. An unknown word makes its record unreadable.

use proto::node::EndCause;
use proto::{Exit, JobKind, JobState};
use trestle_core::{Authority, Condition, Hold, Outcome, Power, Service, Stage};

macro_rules! words {
    ($($name:ident of $source:ident { $first:ident $(, $variant:ident)* })*) => {$(
        #[derive(Clone, Copy, Default, PartialEq, serde::Serialize, serde::Deserialize)]
        pub enum $name { #[default] $first $(, $variant)* }

        impl From<$source> for $name {
            fn from(value: $source) -> Self {
                match value { $source::$first => Self::$first $(, $source::$variant => Self::$variant)* }
            }
        }

        impl From<$name> for $source {
            fn from(word: $name) -> Self {
                match word { $name::$first => Self::$first $(, $name::$variant => Self::$variant)* }
            }
        }
    )*};
}

words! {
    StateWord of JobState {
        Pending, Running, Suspended, Completed, Cancelled, Failed, Timeout, NodeFail, Preempted, BootFail, Deadline,
        OutOfMemory, Configuring, Completing, Requeued
    }
    KindWord of JobKind { Batch, Run, Allocation, Detached }
    HoldWord of Hold { User, Admin, Requeue, Failure, Restored, Coordinator, CoordinatorRequeue, AdminRequeue }
    AuthorityWord of Authority { Owner, Coordinator, Operator }
    StageWord of Stage { Ready, Booting, ControllerProlog, NodeProlog }
    CauseWord of EndCause { Finished, Cancelled, TimeLimit, Preempted, Requeued, NodeFailure, TaskFailure }
    ConditionWord of Condition { After, AfterAny, AfterOk, AfterNotOk, AfterCorresponding, Singleton }
    OutcomeWord of Outcome { Unfulfilled, Fulfilled, Failed }
    ServiceWord of Service { Unknown, Up, Down, Unresponsive, Future }
    PowerWord of Power { On, Off, PoweringUp, PoweringDown }
}

mirror!(ExitRecord of Exit { code: u8, signal: u8, });

pub(super) fn word<T: Copy + Into<W>, W>(value: &T) -> W {
    (*value).into()
}
