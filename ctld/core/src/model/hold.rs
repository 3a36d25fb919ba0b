//! Holds, and who may lift them.

use proto::JobOptions;

use crate::reason::Reason;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hold {
    User,
    /// By a coordinator of the job's account. It is shown as an administrator's.
    Coordinator,
    Admin,
    /// By its owner's `scontrol requeuehold`.
    Requeue,
    CoordinatorRequeue,
    AdminRequeue,
    /// The same with `State=SpecialExit`, or by RequeueExitHold.
    SpecialExit(Authority),
    /// After its prolog or launch failed.
    Failure,
    /// The state was restored from a backup, and the job may have run or been cancelled since that was taken.
    Restored,
    /// It has come from Slurm, which may still have it too.
    Imported,
}

/// How much say someone has over a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Authority {
    Owner,
    Coordinator,
    Operator,
}

impl Hold {
    pub fn at_submission(options: &JobOptions) -> Option<Self> {
        if options.held_by_site {
            Some(Self::Admin)
        } else if options.hold || options.priority == Some(0) {
            Some(Self::User)
        } else {
            None
        }
    }

    /// What `scontrol requeuehold` sets.
    pub fn requeued_by(authority: Authority) -> Self {
        match authority {
            Authority::Owner => Self::Requeue,
            Authority::Coordinator => Self::CoordinatorRequeue,
            Authority::Operator => Self::AdminRequeue,
        }
    }

    /// The least that it takes to lift this hold.
    pub fn authority(self) -> Authority {
        match self {
            Self::Admin | Self::AdminRequeue => Authority::Operator,
            Self::Coordinator | Self::CoordinatorRequeue => Authority::Coordinator,
            Self::User | Self::Requeue | Self::Failure | Self::Restored | Self::Imported => Authority::Owner,
            Self::SpecialExit(authority) => authority,
        }
    }

    /// The hold of a job that has `present` and is requeued with `added`. A requeue never makes one easier to lift.
    pub fn after_requeue(present: Option<Self>, added: Option<Self>) -> Option<Self> {
        present.into_iter().chain(added).max_by_key(|hold| hold.authority())
    }

    pub fn reason(self) -> Reason {
        match self {
            Self::User => Reason::HeldByUser,
            Self::Coordinator | Self::Admin => Reason::HeldByAdmin,
            Self::Requeue | Self::CoordinatorRequeue | Self::AdminRequeue | Self::SpecialExit(_) => {
                Reason::HeldAfterRequeue
            }
            Self::Failure => Reason::HeldAfterFailure,
            Self::Restored => Reason::HeldAfterRestore,
            Self::Imported => Reason::HeldAfterImport,
        }
    }
}
