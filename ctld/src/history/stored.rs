//! The form that the history's records take on disk: MessagePack maps with short, fixed keys and no default values.
//!
//! A key is never changed or used again. A new field takes a new key, and reads as its default in older records.

use proto::accounting::{
    Action, Amount, Consumption, Event, Extreme, GpuUse, Incident, IncidentKind, JobRecord, Measured, Peak, StepRecord,
    Transaction,
};
use proto::restart::Restart;
use proto::{Bytes, Component, Exit, JobState, StepId};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_bytes::ByteBuf;

use crate::database::Stores;
use crate::database::encoding::{decode_bytes, encode, seal, unseal};
use crate::database::notes::{RunNotesRecord, StepNotesRecord};

/// A record of the history, which has a checksum of its own.
pub(super) trait Sealed<T>: Stores<T> + Serialize + DeserializeOwned {
    fn encode(value: &T) -> rusqlite::Result<Vec<u8>> {
        Ok(seal(&encode(&Self::store(value))?))
    }

    /// From the row's first column.
    fn decode(row: &rusqlite::Row<'_>) -> rusqlite::Result<T> {
        decode_bytes(unseal(row.get_ref(0)?.as_blob()?)?, 0).map(Self::load)
    }
}

impl<T, R: Stores<T> + Serialize + DeserializeOwned> Sealed<T> for R {}

stored_as! {
    Bytes => ByteBuf, |bytes: &Bytes| ByteBuf::from(bytes.0.clone()), |disk: ByteBuf| Bytes(disk.into_vec());
    Exit => (u8, u8), |exit: &Exit| (exit.code, exit.signal), |(code, signal)| Exit { code, signal };
    JobState => String,
        |state: &JobState| state.compact().to_owned(), |disk: String| JobState::parse(&disk).unwrap_or(JobState::Failed);
}

impl Stores<StepId> for i64 {
    fn store(step: &StepId) -> Self {
        match *step {
            StepId::Extern => -3,
            StepId::Batch => -2,
            StepId::Interactive => -1,
            StepId::Number(number) => number.into(),
        }
    }

    fn load(self) -> StepId {
        match self {
            -3 => StepId::Extern,
            -2 => StepId::Batch,
            number => u32::try_from(number).map_or(StepId::Interactive, StepId::Number),
        }
    }
}

mirror!(StoredJob of JobRecord {
    "a" id: u32,
    "b" attempt: u32,
    "c" array_id: Option<u32>,
    "d" array_task: Option<u32>,
    "e" array_pending: Option<String>,
    "f" het_id: Option<u32>,
    "g" name: String,
    "h" uid: u32,
    "i" gid: u32,
    "j" user: String,
    "k" group: String,
    "l" account: String,
    "m" association: u32,
    "n" partition: String,
    "o" qos: String,
    "p" qos_id: u32,
    "q" qos_requested: String,
    "r" wckey: String,
    "s" reservation: String,
    "t" state: String,
    "u" cancelled_by: Option<u32>,
    "v" reason: String,
    "w" exit: (u8, u8),
    "x" derived_exit: (u8, u8),
    "y" failed_node: String,
    "z" priority: u32,
    "A" backfilled: bool,
    "B" submit: i64,
    "C" eligible: Option<i64>,
    "D" start: Option<i64>,
    "E" end: Option<i64>,
    "F" suspended_seconds: u64,
    "G" time_limit: Option<u32>,
    "H" nodes: String,
    "I" requested: Vec<(String, Amount)>,
    "J" allocated: Vec<(String, Amount)>,
    "K" constraints: String,
    "L" licenses: String,
    "M" comment: String,
    "N" admin_comment: String,
    "O" extra: String,
    "P" work_dir: ByteBuf,
    "Q" submit_line: ByteBuf,
    "R" stdin: ByteBuf,
    "S" stdout: ByteBuf,
    "T" stderr: ByteBuf,
    "U" suspensions: Vec<(i64, i64)>,
    "V" gpu_mem: Option<u64>,
    "W" gpu_constraint: String,
    "X" gpu_prefer: String,
    "Y" gpu_power: Option<u32>,
    "Z" mcs_label: String,
    "0" rest_of_request: Option<Component>,
    "notes" notes: RunNotesRecord,
    "ha" restarts: Vec<StoredRestart>,
    "hb" resumes: u32,
    "hc" earlier_sizes: Vec<(i64, Vec<(String, Amount)>)>,
    "sc" system_comment: String,
    "ex" exclusive: String,
    "sh" shares_cpus: bool,
} without consumed, steps, wckey_id, reservation_id, idle_gpu_seconds);

mirror!(StoredRestart of Restart {
    "a" cause: String,
    "b" node: String,
    "c" detail: String,
    "d" since: i64,
    "e" lost_seconds: u64,
});

mirror!(StoredStep of StepRecord {
    "a" id: i64,
    "b" name: String,
    "c" state: String,
    "d" cancelled_by: Option<u32>,
    "e" exit: (u8, u8),
    "f" start: i64,
    "g" end: Option<i64>,
    "h" time_limit: Option<u32>,
    "i" nodes: String,
    "j" tasks: u32,
    "k" distribution: String,
    "si" stdin: ByteBuf,
    "so" stdout: ByteBuf,
    "se" stderr: ByteBuf,
    "l" allocated: Vec<(String, Amount)>,
    "m" submit_line: ByteBuf,
    "n" measured: Option<StoredMeasured>,
    "im" image_digests: Vec<String>,
    "notes" notes: StepNotesRecord,
});

mirror!(StoredMeasured of Measured {
    "a" consumed: StoredConsumption,
    "b" least_cpu: StoredPeak,
    "c" rss: StoredPeak,
    "d" vm_size: StoredPeak,
    "e" pages: StoredPeak,
    "f" read: StoredPeak,
    "g" written: StoredPeak,
    "h" gpus: Vec<StoredGpuUse>,
} without pids);

mirror!(StoredConsumption of Consumption {
    "a" user_micros: u64,
    "b" system_micros: u64,
    "c" energy_joules: u64,
});

mirror!(StoredPeak of Peak {
    "a" value: u64,
    "b" node: String,
    "c" task: Option<u32>,
    "d" total: u64,
    "e" opposite: Option<StoredExtreme>,
});

mirror!(StoredExtreme of Extreme {
    "a" value: u64,
    "b" node: String,
    "c" task: Option<u32>,
});

mirror!(StoredGpuUse of GpuUse {
    "a" node: String,
    "b" device: u32,
    "c" utilization: Option<u32>,
    "d" peak_memory: Option<u64>,
    "e" energy_joules: Option<u64>,
    "f" idle_seconds: u64,
    "g" errors: u64,
    "h" seconds: u64,
    "i" memory: Option<u64>,
});

mirror!(StoredTransaction of Transaction {
    "a" time: i64,
    "b" actor: String,
    "c" action: Action,
    "d" target: String,
    "e" info: String,
    "f" accounts: Vec<String>,
    "g" users: Vec<String>,
} without id);

mirror!(StoredEvent of Event {
    "a" node: Option<String>,
    "b" start: i64,
    "c" end: Option<i64>,
    "d" state: u32,
    "e" reason: String,
    "f" user: String,
    "g" uid: Option<u32>,
    "h" tres: Vec<(String, u64)>,
    "i" cluster_nodes: String,
    "j" incident: Option<StoredIncident>,
});

stored_as!(IncidentKind);

mirror!(StoredIncident of Incident {
    "a" kind: IncidentKind,
    "b" card: String,
    "c" job: Option<u32>,
});
