//! Records as MessagePack with named fields.

use rusqlite::Row;
use rusqlite::types::Type;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub fn encode(record: &impl Serialize) -> rusqlite::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(512);
    rmp_serde::encode::write_named(&mut bytes, record)
        .map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?;
    Ok(bytes)
}

pub fn decode<T: DeserializeOwned>(row: &Row, column: usize) -> rusqlite::Result<T> {
    decode_bytes(row.get_ref(column)?.as_blob()?, column)
}

pub fn decode_bytes<T: DeserializeOwned>(bytes: &[u8], column: usize) -> rusqlite::Result<T> {
    rmp_serde::from_slice(bytes).map_err(|error| unreadable(column, error.to_string()))
}

pub fn unreadable(column: usize, cause: String) -> rusqlite::Error {
    rusqlite::Error::FromSqlConversionFailure(column, Type::Blob, cause.into())
}
