//! Nodes, partitions and reservations.

use std::collections::BTreeMap;

use proto::Time;
use proto::accounting::TresAmounts;
use proto::lease::Terms;
use select_tres::NodePart;
use trestle_core::{
    ChosenActions, ClosedDevice, Daemon, FaultyCard, NodeReason, PartSize, PartitionEdits, Reboot, RebootRequest,
    Reservation, ReservationFlags, SavedNode,
};

use super::words::{NextStateWord, PowerWord, RemedyWord, RungWord, ServiceWord};
use crate::database::Stores;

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
    terms: TermsRecord,
});

mirror!(ClosedRecord of ClosedDevice { reason: String, since: Time, by_admin: bool, });

impl Stores<BTreeMap<u32, ClosedDevice>> for Vec<(u32, ClosedRecord)> {
    fn store(closed: &BTreeMap<u32, ClosedDevice>) -> Self {
        closed.iter().map(|(&place, why)| (place, Stores::store(why))).collect()
    }

    fn load(self) -> BTreeMap<u32, ClosedDevice> {
        self.into_iter().map(|(place, why)| (place, why.load())).collect()
    }
}

mirror!(RebootRequestRecord of RebootRequest { next_state: Option<NextStateWord>, drained: bool, });

mirror!(RebootRecord of Reboot { order: u64, since: Time, for_job: bool, });

mirror!(CardRecord of FaultyCard {
    id: String,
    fault: String,
    has_failed: bool,
    remedy: RemedyWord,
    rung: RungWord,
    since: Time,
    order: u64,
    story: Vec<String>,
});

mirror!(ActionsRecord of ChosenActions { up: Option<String>, down: Option<String>, reboot: Option<String>, });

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
    service: ServiceWord,
    power: PowerWord,
    reason: Option<ReasonRecord>,
    daemon: Option<DaemonRecord>,
    closed_devices: Vec<(u32, ClosedRecord)>,
    reboot_request: Option<RebootRequestRecord>,
    reboot: Option<RebootRecord>,
    faulty_cards: Vec<CardRecord>,
    fault_times: Vec<Time>,
    repair_times: Vec<(String, Time)>,
    failed_to_start: bool,
    actions: ActionsRecord,
    instance_id: Option<String>,
    instance_type: Option<String>,
});

mirror!(PartitionRecord of PartitionEdits {
    name: String,
    edits: Vec<(String, String)>,
    created: bool,
    deleted: bool,
});

record!(PartitionsRecord { partitions: Vec<PartitionRecord> });

record!(ExclusionsRecord { edits: Vec<(String, String)> });

mirror!(FlagsRecord of ReservationFlags {
    maintenance: bool,
    ignore_jobs: bool,
    overlap: bool,
    flex: bool,
    any_nodes: bool,
    period: Option<i64>,
    named_nodes: bool,
    all_nodes: bool,
    weekdays: bool,
    weekends: bool,
    partition_nodes: bool,
    is_static: bool,
    replace: bool,
    replace_down: bool,
    end_floats: bool,
    no_hold_jobs: bool,
    magnetic: bool,
    user_delete: bool,
    force_start: bool,
    lead: Option<i64>,
    purge_after: Option<i64>,
});

mirror!(PartRecord of NodePart { cpus: Vec<u64>, memory_mb: u64, devices: Vec<u32>, });

mirror!(SizeRecord of PartSize { total: TresAmounts, per_node: TresAmounts, cores: Option<u64>, });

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
    nodes: Vec<String>,
    flags: FlagsRecord,
    parts: Vec<PartRecord>,
    size: SizeRecord,
    qos: Vec<String>,
    allowed_partitions: Vec<String>,
    is_announced: bool,
});
