//! Why a job waits, or why it ended.

use std::fmt;
use std::sync::Arc;

/// A job's reason. Its text is Slurm's, which scripts match; the core decides by the variant alone.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Reason {
    None,

    // The job itself is not ready.
    HeldByUser,
    HeldByAdmin,
    HeldAfterRequeue,
    HeldAfterFailure,
    HeldAfterRestore,
    Dependency,
    DependencyNeverSatisfied,
    BeginTime,
    /// Its last attempt may still run somewhere.
    Cleaning,
    ArrayTaskLimit,

    // Admission keeps it out of the queue.
    PartitionDown,
    PartitionInactive,
    PartitionTimeLimit,
    PartitionNodeLimit,
    PartitionConfig,
    BadConstraints,
    InvalidAccount,
    InvalidQos,
    InvalidLabel,
    AccountNotAllowed,
    QosNotAllowed,
    ReservationDeleted,
    /// A limit of its association or QOS, by Slurm's name for the limit, such as `QOSMaxGRESPerUser`.
    Limit(Arc<str>),

    // It is in the queue.
    Priority,
    Resources,
    Licenses,
    Reservation,
    Maintenance,
    NodesReserved,
    NodesUnavailable,
    /// With the hostlist of the nodes that it names and that are out of service.
    RequiredNodesUnavailable(Arc<str>),
    UsageThreshold,
    MaxJobId,

    // It has ended.
    NonZeroExitCode,
    RaisedSignal(u8),
    OutOfMemory,
    LaunchFailure,
    TimeLimit,
    Deadline,
    NodeDown,
    DeviceFailure,
    Preempted,
    IdleGpus,
    /// Words for people: of a step that will not die, or as the store has them for a job that has ended.
    Text(Arc<str>),
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::None => "None",
            Self::HeldByUser => "JobHeldUser",
            Self::HeldByAdmin => "JobHeldAdmin",
            Self::HeldAfterRequeue => "job requeued in held state",
            Self::HeldAfterFailure => "launch failed requeued held",
            Self::HeldAfterRestore => "restored from a backup, and may have run since",
            Self::Dependency => "Dependency",
            Self::DependencyNeverSatisfied => "DependencyNeverSatisfied",
            Self::BeginTime => "BeginTime",
            Self::Cleaning => "Cleaning",
            Self::ArrayTaskLimit => "JobArrayTaskLimit",
            Self::PartitionDown => "PartitionDown",
            Self::PartitionInactive => "PartitionInactive",
            Self::PartitionTimeLimit => "PartitionTimeLimit",
            Self::PartitionNodeLimit => "PartitionNodeLimit",
            Self::PartitionConfig => "PartitionConfig",
            Self::BadConstraints => "BadConstraints",
            Self::InvalidAccount => "InvalidAccount",
            Self::InvalidQos => "InvalidQOS",
            Self::InvalidLabel => "InvalidMCSLabel",
            Self::AccountNotAllowed => "AccountNotAllowed",
            Self::QosNotAllowed => "QOSNotAllowed",
            Self::ReservationDeleted => "ReservationDeleted",
            Self::Priority => "Priority",
            Self::Resources => "Resources",
            Self::Licenses => "Licenses",
            Self::Reservation => "Reservation",
            Self::Maintenance => "ReqNodeNotAvail, Reserved for maintenance",
            Self::NodesReserved => "ReqNodeNotAvail, May be reserved for other job",
            Self::NodesUnavailable => {
                "Nodes required for job are DOWN, DRAINED or reserved for jobs in higher priority partitions"
            }
            Self::RequiredNodesUnavailable(nodes) => return write!(f, "ReqNodeNotAvail, UnavailableNodes:{nodes}"),
            Self::UsageThreshold => "QOSUsageThreshold",
            Self::MaxJobId => "MaxJobId",
            Self::NonZeroExitCode => "NonZeroExitCode",
            Self::RaisedSignal(signal) => return write!(f, "RaisedSignal:{signal}"),
            Self::OutOfMemory => "OutOfMemory",
            Self::LaunchFailure => "JobLaunchFailure",
            Self::TimeLimit => "TimeLimit",
            Self::Deadline => "DeadLine",
            Self::NodeDown => "NodeDown",
            Self::DeviceFailure => "DeviceFailure",
            Self::Preempted => "Preempted",
            Self::IdleGpus => "IdleGPUs",
            Self::Limit(text) | Self::Text(text) => text,
        })
    }
}
