//! The kinds of refusal, each with Slurm's line for it. A note adds the particulars.

use proto::{Code, Refusal};

#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(crate) enum Refused {
    #[error("Job script not specified")]
    NoScript,
    #[error("Invalid job array specification")]
    Array,
    #[error("Invalid service specification")]
    Service,
    #[error("Invalid crontab entry")]
    Crontab,
    #[error("Cannot cancel scrontab jobs without --cron flag")]
    CancelOfCronJob,
    #[error("Job dependency problem")]
    Dependency,
    #[error("Circular job dependency")]
    CircularDependency,
    #[error("Invalid partition name specified")]
    PartitionName,
    #[error("Required partition not available (inactive or drain)")]
    PartitionClosed,
    #[error("Requested partition configuration not available now")]
    PartitionDown,
    #[error("Partition is in use")]
    PartitionInUse,
    #[error("User's group not permitted to use this partition")]
    Group,
    #[error("Invalid user id")]
    User,
    #[error("Access/permission denied")]
    PartitionAccess,
    #[error("Invalid qos specification")]
    Qos,
    #[error("Invalid mcs_label specified")]
    Label,
    #[error("Invalid license specification")]
    Licenses,
    #[error("Invalid generic resource (gres) specification")]
    Gres,
    #[error("Task count specification invalid")]
    TaskCount,
    #[error("Invalid time-min specification (exceeds job's time or other limits)")]
    TimeMin,
    #[error("Requested time limit is invalid (missing or exceeds some limit)")]
    TimeLimit,
    #[error("Invalid time specified")]
    Time,
    #[error("Requested node configuration is not available")]
    NodeConfiguration,
    #[error("Required node not available (down, drained or reserved)")]
    NodesUnavailable,
    #[error("Resource temporarily unavailable")]
    QueueFull,
    #[error("Job is pending execution")]
    Pending,
    #[error("Job is no longer pending execution")]
    NotPending,
    #[error("Job is in held state, pending scheduler release")]
    Held,
    #[error("Job is not running")]
    NotRunning,
    #[error("Job is not suspended")]
    NotSuspended,
    #[error("Job has already finished")]
    Finished,
    #[error("Only batch jobs are accepted or processed")]
    NotBatch,
    #[error("Operation not permitted on individual component of heterogeneous job")]
    SingleComponent,
    #[error("Step limit reached for this job")]
    StepLimit,
    #[error("Duplicate job id")]
    DuplicateStep,
    #[error("Invalid node name specified")]
    NodeName,
    #[error("Invalid node state specified")]
    NodeState,
    #[error("Invalid node state transition")]
    NodeTransition,
    #[error("Invalid node specification")]
    NodeDefinition,
    #[error("Node already exists")]
    NodeExists,
    #[error("You must specify a reason when DOWNING or DRAINING a node. Request denied")]
    NoNodeReason,
    #[error("Requested reservation is invalid")]
    Reservation,
    #[error("Access denied to requested reservation")]
    ReservationAccess,
    #[error("Duplicate reservation name")]
    ReservationExists,
    #[error("Requested reservation is in use")]
    ReservationInUse,
    #[error("Requested reservation overlaps with another reservation")]
    ReservationOverlaps,
    #[error("Reservation already started")]
    ReservationStarted,
    #[error("Reservation given is not skipable, try deleting instead")]
    ReservationSkip,
    #[error("Reservation request lacks users, groups or accounts")]
    ReservationForNobody,
    #[error("Reservations can't have users and groups specified, only one or the other")]
    ReservationUsersAndGroups,
    #[error("Duplicate event trigger")]
    DuplicateTrigger,
    #[error("No such process")]
    NoTrigger,
    #[error("Invalid argument")]
    Argument,
    #[error("Requested operation not supported on this system")]
    NotSupported,
    #[error("Invalid user id")]
    Unprivileged,
    #[error("Requested operation is presently disabled")]
    Disabled,
    #[error("Insane message length")]
    TooMuchWork,
    #[error("Unexpected message received")]
    UnknownRequest,
    #[error("The configuration was not changed")]
    Configuration,
}

impl Refused {
    pub fn note(self, note: impl ToString) -> Refusal {
        Refusal::from(self).note(note.to_string())
    }
}

impl From<Refused> for Refusal {
    fn from(refused: Refused) -> Self {
        let code = match refused {
            Refused::Finished | Refused::NoTrigger => Code::AlreadyDone,
            Refused::Pending => Code::Pending,
            Refused::Unprivileged => Code::AccessDenied,
            _ => Code::Other,
        };
        Self::coded(code, refused.to_string())
    }
}

/// For a request that the selector can make no sense of.
pub(crate) fn invalid_request(invalid: select_tres::Invalid) -> Refusal {
    Refusal { limit: invalid.first_line, ..Refusal::new(invalid.phrase).note(invalid.note) }
}
