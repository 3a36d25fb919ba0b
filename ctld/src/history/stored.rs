//! The form that the history's records take on disk: MessagePack maps with short, fixed keys and no default values.
//!
//! A key is never changed or used again. A new field takes a new key, and reads as its default in older records.

use proto::accounting::{
    Action, Amount, Consumption, Event, Extreme, GpuUse, JobRecord, Measured, Peak, StepRecord, Transaction,
};
use proto::{Bytes, Component, Exit, JobState, StepId};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_bytes::ByteBuf;

use crate::database::encoding::{seal, unseal};

pub(super) trait Kept: Sized {
    type Disk: Serialize + DeserializeOwned + Default + PartialEq;

    fn to_disk(self) -> Self::Disk;
    fn from_disk(disk: Self::Disk) -> Self;

    fn encode(self) -> rusqlite::Result<Vec<u8>> {
        let record = rmp_serde::to_vec_named(&self.to_disk());
        Ok(seal(&record.map_err(|cause| rusqlite::Error::ToSqlConversionFailure(cause.into()))?))
    }

    /// From the row's first column.
    fn decode(row: &rusqlite::Row<'_>) -> rusqlite::Result<Self> {
        let disk = rmp_serde::from_slice(unseal(row.get_ref(0)?.as_blob()?)?);
        disk.map(Self::from_disk)
            .map_err(|cause| rusqlite::Error::FromSqlConversionFailure(0, rusqlite::types::Type::Blob, cause.into()))
    }
}

macro_rules! kept_as {
    ($($type:ty => $disk:ty, $to:expr, $from:expr;)*) => {$(
        impl Kept for $type {
            type Disk = $disk;

            fn to_disk(self) -> $disk {
                $to(self)
            }

            fn from_disk(disk: $disk) -> Self {
                $from(disk)
            }
        }
    )*};
    ($($type:ty),*) => { kept_as! { $($type => $type, std::convert::identity, std::convert::identity;)* } };
}

kept_as!(bool, u32, u64, i64, String, (i64, i64), (String, u64), (String, Amount), Action, Box<Component>);

kept_as! {
    Bytes => ByteBuf, |bytes: Bytes| ByteBuf::from(bytes.0), |disk: ByteBuf| Bytes(disk.into_vec());
    Exit => (u8, u8), |exit: Exit| (exit.code, exit.signal), |(code, signal)| Exit { code, signal };
    JobState => String,
        |state: JobState| state.compact().to_owned(), |disk: String| JobState::parse(&disk).unwrap_or(JobState::Failed);
    StepId => i64, step_number, |disk| match disk {
        -2 => StepId::Batch,
        number => u32::try_from(number).map_or(StepId::Interactive, StepId::Number),
    };
}

/// It sorts as steps are listed.
pub(super) fn step_number(step: StepId) -> i64 {
    match step {
        StepId::Batch => -2,
        StepId::Interactive => -1,
        StepId::Number(number) => number.into(),
    }
}

impl<T: Kept> Kept for Option<T> {
    type Disk = Option<T::Disk>;

    fn to_disk(self) -> Self::Disk {
        self.map(T::to_disk)
    }

    fn from_disk(disk: Self::Disk) -> Self {
        disk.map(T::from_disk)
    }
}

impl<T: Kept> Kept for Vec<T> {
    type Disk = Vec<T::Disk>;

    fn to_disk(self) -> Self::Disk {
        self.into_iter().map(T::to_disk).collect()
    }

    fn from_disk(disk: Self::Disk) -> Self {
        disk.into_iter().map(T::from_disk).collect()
    }
}

/// Declares a record's twin on disk. Fields after `without` are not stored with it.
macro_rules! kept {
    ($($record:ident as $disk:ident { $($key:literal $field:ident: $type:ty,)* } $([without $($rest:ident),*])?)*) => {$(
        #[derive(Default, PartialEq)]
        pub(super) struct $disk { $($field: <$type as Kept>::Disk,)* }

        proto::named_fields!($disk { $($field: $key,)* });

        impl Kept for $record {
            type Disk = $disk;

            fn to_disk(self) -> $disk {
                $disk { $($field: self.$field.to_disk(),)* }
            }

            fn from_disk(disk: $disk) -> Self {
                Self { $($field: Kept::from_disk(disk.$field),)* $($($rest: Default::default(),)*)? }
            }
        }
    )*};
}

kept! {
    JobRecord as StoredJob {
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
        "t" state: JobState,
        "u" cancelled_by: Option<u32>,
        "v" reason: String,
        "w" exit: Exit,
        "x" derived_exit: Exit,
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
        "P" work_dir: Bytes,
        "Q" submit_line: Bytes,
        "R" stdin: Bytes,
        "S" stdout: Bytes,
        "T" stderr: Bytes,
        "U" suspensions: Vec<(i64, i64)>,
        "V" gpu_mem: Option<u64>,
        "W" gpu_constraint: String,
        "X" gpu_prefer: String,
        "Y" gpu_power: Option<u32>,
        "Z" mcs_label: String,
        "0" rest_of_request: Option<Box<Component>>,
    } [without consumed, steps]

    StepRecord as StoredStep {
        "a" id: StepId,
        "b" name: String,
        "c" state: JobState,
        "d" cancelled_by: Option<u32>,
        "e" exit: Exit,
        "f" start: i64,
        "g" end: Option<i64>,
        "h" time_limit: Option<u32>,
        "i" nodes: String,
        "j" tasks: u32,
        "k" distribution: String,
        "l" allocated: Vec<(String, Amount)>,
        "m" submit_line: Bytes,
        "n" measured: Option<Measured>,
    }

    Measured as StoredMeasured {
        "a" consumed: Consumption,
        "b" least_cpu: Peak,
        "c" rss: Peak,
        "d" vm_size: Peak,
        "e" pages: Peak,
        "f" read: Peak,
        "g" written: Peak,
        "h" gpus: Vec<GpuUse>,
    }

    Consumption as StoredConsumption {
        "a" user_micros: u64,
        "b" system_micros: u64,
        "c" energy_joules: u64,
    }

    Peak as StoredPeak {
        "a" value: u64,
        "b" node: String,
        "c" task: Option<u32>,
        "d" total: u64,
        "e" opposite: Option<Extreme>,
    }

    Extreme as StoredExtreme {
        "a" value: u64,
        "b" node: String,
        "c" task: Option<u32>,
    }

    GpuUse as StoredGpuUse {
        "a" node: String,
        "b" device: u32,
        "c" utilization: Option<u32>,
        "d" peak_memory: Option<u64>,
        "e" energy_joules: Option<u64>,
        "f" idle_seconds: u64,
        "g" errors: u64,
        "h" seconds: u64,
        "i" memory: Option<u64>,
    }

    Transaction as StoredTransaction {
        "a" time: i64,
        "b" actor: String,
        "c" action: Action,
        "d" target: String,
        "e" info: String,
        "f" accounts: Vec<String>,
        "g" users: Vec<String>,
    } [without id]

    Event as StoredEvent {
        "a" node: Option<String>,
        "b" start: i64,
        "c" end: Option<i64>,
        "d" state: u32,
        "e" reason: String,
        "f" user: String,
        "g" uid: Option<u32>,
        "h" tres: Vec<(String, u64)>,
        "i" cluster_nodes: String,
    }
}
