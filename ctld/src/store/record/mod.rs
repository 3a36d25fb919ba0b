//! The stored form of everything in the queue: MessagePack with named fields.
//!
//! These types are the format. A field may be added, since an absent one reads as its default; none may be renamed or
//! change its meaning without a migration. Nodes are stored by name and states as words, so that neither a new
//! configuration nor a new build changes what a record means.

/// Declares a record whose fields are left out while they hold their default.
macro_rules! record {
    ($name:ident { $($field:ident: $type:ty),* $(,)? }) => {
        #[derive(Default, PartialEq)]
        pub(in crate::store) struct $name { $(pub(in crate::store) $field: $type,)* }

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
mod gap;
mod job;
mod owed;
mod run;
mod spec;
mod words;

use rusqlite::Row;
use rusqlite::types::Type;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(super) use cluster::{NodeRecord, PartitionsRecord, ReservationRecord};
pub(super) use gap::{Doubt, GapRecord};
pub(super) use job::{ArrayRecord, JobRecord};
pub(super) use owed::OwedRecord;
pub(super) use run::{PlacementRecord, StepRecord};

pub(super) fn encode(record: &impl Serialize) -> rusqlite::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(512);
    rmp_serde::encode::write_named(&mut bytes, record)
        .map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?;
    Ok(bytes)
}

pub(super) fn decode<T: DeserializeOwned>(row: &Row, column: usize) -> rusqlite::Result<T> {
    decode_bytes(row.get_ref(column)?.as_blob()?, column)
}

pub(super) fn decode_bytes<T: DeserializeOwned>(bytes: &[u8], column: usize) -> rusqlite::Result<T> {
    rmp_serde::from_slice(bytes).map_err(|error| unreadable(column, error.to_string()))
}

pub(super) fn unreadable(column: usize, cause: String) -> rusqlite::Error {
    rusqlite::Error::FromSqlConversionFailure(column, Type::Blob, cause.into())
}

fn each_to<'a, T: 'a, R: From<&'a T>>(values: impl IntoIterator<Item = &'a T>) -> Vec<R> {
    values.into_iter().map(R::from).collect()
}

fn each_from<R, T: From<R>>(records: Vec<R>) -> Vec<T> {
    records.into_iter().map(T::from).collect()
}
