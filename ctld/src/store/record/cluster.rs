//! Nodes, partitions and reservations.

use std::collections::BTreeMap;

use proto::Time;
use proto::lease::Terms;
use trestle_core::{
    ClosedDevice, Daemon, NodeName, NodeReason, PartitionEdits, Reservation, ReservationFlags, SavedNode,
};

use super::words::{PowerWord, ServiceWord, word};
use super::{each_from, each_to};

mirror!(ReasonRecord of NodeReason { text: String, user: String, uid: u32, time: Time, });

mirror!(TermsRecord of Terms { timeout_secs: u32, is_unbounded: bool, });

mirror!(DaemonRecord of Daemon {
    version: String,
    architecture: String,
    operating_system: String,
    boot_time: Time,
    started: Time,
    spool_id: u64,
    spool_path: String,
    address: String,
    port: u16,
    ;
    terms: TermsRecord = |terms: &Terms| terms.into(), Into::into,
});

mirror!(ClosedRecord of ClosedDevice { reason: String, since: Time, by_admin: bool, });

type ClosedRecords = Vec<(u32, ClosedRecord)>;

mirror!(NodeRecord of SavedNode {
    name: String,
    edits: Vec<(String, String)>,
    dynamic: Option<String>,
    drain: bool,
    failing: bool,
    power_since: Time,
    power_down_wanted: bool,
    comment: Option<String>,
    extra: Option<String>,
    resume_after: Option<Time>,
    ;
    service: ServiceWord = word, Into::into,
    power: PowerWord = word, Into::into,
    reason: Option<ReasonRecord> = |reason: &Option<NodeReason>| reason.as_ref().map(Into::into),
        |reason: Option<ReasonRecord>| reason.map(Into::into),
    daemon: Option<DaemonRecord> = |daemon: &Option<Daemon>| daemon.as_ref().map(Into::into),
        |daemon: Option<DaemonRecord>| daemon.map(Into::into),
    closed_devices: ClosedRecords =
        |closed: &BTreeMap<u32, ClosedDevice>| closed.iter().map(|(&place, why)| (place, why.into())).collect(),
        |closed: ClosedRecords| closed.into_iter().map(|(place, why)| (place, why.into())).collect(),
});

mirror!(PartitionRecord of PartitionEdits {
    name: String,
    edits: Vec<(String, String)>,
    created: bool,
    deleted: bool,
});

record!(PartitionsRecord {
    partitions: Vec<PartitionRecord>,
});

impl From<&[PartitionEdits]> for PartitionsRecord {
    fn from(partitions: &[PartitionEdits]) -> Self {
        Self { partitions: each_to(partitions) }
    }
}

impl From<PartitionsRecord> for Vec<PartitionEdits> {
    fn from(record: PartitionsRecord) -> Self {
        each_from(record.partitions)
    }
}

mirror!(FlagsRecord of ReservationFlags {
    maintenance: bool,
    ignore_jobs: bool,
    overlap: bool,
    flex: bool,
    any_nodes: bool,
    period: Option<i64>,
    named_nodes: bool,
    all_nodes: bool,
});

mirror!(ReservationRecord of Reservation {
    name: String,
    start: Time,
    end: Time,
    first_round: Option<(Time, Time)>,
    partition: Option<String>,
    features: Option<String>,
    users: Vec<String>,
    groups: Vec<String>,
    accounts: Vec<String>,
    licenses: Vec<(String, u32)>,
    comment: Option<String>,
    ;
    nodes: Vec<String> = |nodes: &[NodeName]| nodes.iter().map(ToString::to_string).collect(), each_from,
    flags: FlagsRecord = Into::into, Into::into,
});
