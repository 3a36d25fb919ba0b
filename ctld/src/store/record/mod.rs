//! The stored form of everything in the queue: MessagePack with named fields.
//!
//! These types are the format. A field may be added, since an absent one reads as its default; none may be renamed or
//! change its meaning without a migration. Nodes are stored by name and states as words, so that neither a new
//! configuration nor a new build changes what a record means.

/// Declares a record whose fields are left out while they hold their default.
macro_rules! record {
    ($name:ident { $($field:ident: $type:ty),* $(,)? }) => {
        #[derive(Default, PartialEq)]
        pub struct $name { $(pub $field: $type,)* }

        proto::named_fields!($name { $($field: stringify!($field),)* });
    };
}

/// Declares the record of a type, and the conversions: fields before `;` are copied, and those after it go through
/// the two functions given.
macro_rules! mirror {
    ($name:ident of $source:ty {
        $($field:ident: $type:ty,)* $(; $($other:ident: $stored:ty = $to:expr, $from:expr,)*)?
    }) => {
        record!($name { $($field: $type,)* $($($other: $stored,)*)? });

        impl From<&$source> for $name {
            fn from(value: &$source) -> Self {
                Self { $($field: Clone::clone(&value.$field),)* $($($other: $to(&value.$other),)*)? }
            }
        }

        impl From<$name> for $source {
            fn from(record: $name) -> Self {
                Self { $($field: record.$field,)* $($($other: $from(record.$other),)*)? }
            }
        }
    };
}

mod cluster;
mod job;
mod run;
mod words;

pub(super) use cluster::{NodeRecord, PartitionsRecord, ReservationRecord};
pub(super) use job::{ArrayRecord, Doubt, JobRecord};
use proto::{Bytes, JobId};
pub(super) use run::{PlacementRecord, StepRecord};

// A run of EpilogSlurmctld or MailProg that is due. Numbers rise in the order in which the runs came due.
record!(Owed { number: u64, job: JobId, environment: Vec<(String, Bytes)>, mail: Option<Mail> });

record!(Mail { subject: String, recipients: String });

record!(GapRecord { epoch: i64, commits: i64, until_epoch: i64 });

fn each_to<'a, T: 'a, R: From<&'a T>>(values: impl IntoIterator<Item = &'a T>) -> Vec<R> {
    values.into_iter().map(R::from).collect()
}

fn each_from<R, T: From<R>>(records: Vec<R>) -> Vec<T> {
    records.into_iter().map(T::from).collect()
}
