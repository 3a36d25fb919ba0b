//! Why a job waits, or why it ended.

use std::sync::Arc;

/// A job's reason. Its text is Slurm's, which scripts match; the core decides by the variant alone.
#[derive(Clone, Debug, PartialEq, Eq, Hash, strum::Display)]
pub enum Reason {
    None,

    // The job itself is not ready.
    #[strum(to_string = "JobHeldUser")]
    HeldByUser,
    #[strum(to_string = "JobHeldAdmin")]
    HeldByAdmin,
    #[strum(to_string = "job requeued in held state")]
    HeldAfterRequeue,
    #[strum(to_string = "launch failed requeued held")]
    HeldAfterFailure,
    #[strum(to_string = "restored from a backup, and may have run since")]
    HeldAfterRestore,
    #[strum(to_string = "imported from Slurm")]
    HeldAfterImport,
    Dependency,
    DependencyNeverSatisfied,
    BeginTime,
    /// Its last attempt may still run somewhere.
    Cleaning,
    #[strum(to_string = "JobArrayTaskLimit")]
    ArrayTaskLimit,

    // Admission keeps it out of the queue.
    PartitionDown,
    PartitionInactive,
    PartitionTimeLimit,
    PartitionNodeLimit,
    PartitionConfig,
    BadConstraints,
    InvalidAccount,
    #[strum(to_string = "InvalidQOS")]
    InvalidQos,
    #[strum(to_string = "InvalidMCSLabel")]
    InvalidLabel,
    AccountNotAllowed,
    #[strum(to_string = "QOSNotAllowed")]
    QosNotAllowed,
    #[strum(to_string = "Reservation {0} was deleted")]
    ReservationDeleted(Arc<str>),
    /// A limit of its association or QOS, by Slurm's name for the limit, such as `QOSMaxGRESPerUser`.
    #[strum(transparent)]
    Limit(Arc<str>),

    // It is in the queue.
    Priority,
    Resources,
    Licenses,
    #[strum(to_string = "NvidiaImexChannels")]
    ImexChannels,
    Reservation,
    #[strum(to_string = "ReqNodeNotAvail, Reserved for maintenance")]
    Maintenance,
    #[strum(to_string = "ReqNodeNotAvail, May be reserved for other job")]
    NodesReserved,
    #[strum(to_string = "Nodes required for job are DOWN, DRAINED or reserved for jobs in higher priority partitions")]
    NodesUnavailable,
    /// With the hostlist of the nodes that it names and that are out of service.
    #[strum(to_string = "ReqNodeNotAvail, UnavailableNodes:{0}")]
    RequiredNodesUnavailable(Arc<str>),
    #[strum(to_string = "QOSUsageThreshold")]
    UsageThreshold,
    /// It is beyond its account's guarantee, and may not borrow.
    AssocGuarantee,
    MaxJobId,

    // It has started.
    WaitingForReplacement,

    // It has ended.
    NonZeroExitCode,
    #[strum(to_string = "RaisedSignal:{0}")]
    RaisedSignal(u8),
    OutOfMemory,
    #[strum(to_string = "JobLaunchFailure")]
    LaunchFailure,
    TimeLimit,
    #[strum(to_string = "DeadLine")]
    Deadline,
    NodeDown,
    DeviceFailure,
    Preempted,
    #[strum(to_string = "IdleGPUs")]
    IdleGpus,
    /// Its script ran into `--hang-timeout`.
    Hang,
    /// Words for people: of a step that will not die, or as the store has them for a job that has ended.
    #[strum(transparent)]
    Text(Arc<str>),
}
