//! Records as MessagePack with named fields, and the CRC-32 of what is stored. SQLite keeps no checksums of its own.

use std::hash::BuildHasher;

use rusqlite::Row;
use rusqlite::types::{Type, ValueRef};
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

/// A longer text that an array's tasks share is stored once.
pub const LONG_TEXT_BYTES: usize = 512;

/// Names such a text among its array's. Another build may give another name, which costs one more copy.
pub fn digest(text: &[u8]) -> u64 {
    foldhash::quality::FixedState::default().hash_one(text)
}

/// MessagePack has no such byte, so one damaged bit cannot pass a sealed record off as a plain one.
const SEALED: [u8; 2] = [0xc1; 2];

pub fn checksum_of(values: &[ValueRef]) -> i64 {
    let mut crc = crc32fast::Hasher::new();
    for value in values {
        let (tag, number, bytes): (u8, i64, &[u8]) = match *value {
            ValueRef::Null => (b'n', 0, &[]),
            ValueRef::Integer(number) => (b'i', number, &[]),
            ValueRef::Real(number) => (b'r', number.to_bits() as i64, &[]),
            ValueRef::Text(bytes) => (b't', bytes.len() as i64, bytes),
            ValueRef::Blob(bytes) => (b'b', bytes.len() as i64, bytes),
        };
        crc.update(&[tag]);
        crc.update(&number.to_be_bytes());
        crc.update(bytes);
    }
    crc.finalize().into()
}

/// Puts a checksum before a MessagePack record of the history.
pub fn seal(record: &[u8]) -> Vec<u8> {
    [&SEALED[..], &crc32fast::hash(record).to_be_bytes(), record].concat()
}

/// The record, if it is as it was sealed. Format 1 sealed none.
pub fn unseal(stored: &[u8]) -> rusqlite::Result<&[u8]> {
    if !stored.iter().zip(SEALED).any(|(&byte, mark)| byte == mark) {
        return Ok(stored);
    }
    match stored.strip_prefix(&SEALED).and_then(<[u8]>::split_first_chunk) {
        Some((crc, record)) if u32::from_be_bytes(*crc) == crc32fast::hash(record) => Ok(record),
        _ => Err(unreadable(0, "a record of the history fails its checksum".into())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_bit_of_a_sealed_record_changes_unseen() {
        let record = b"\x81\xa1a\x07";
        let sealed = seal(record);
        assert_eq!(unseal(&sealed).unwrap(), record);
        assert_eq!(unseal(record).unwrap(), record);
        for bit in 0..sealed.len() * 8 {
            let mut damaged = sealed.clone();
            damaged[bit / 8] ^= 1 << (bit % 8);
            assert!(unseal(&damaged).is_err(), "bit {bit}");
        }
    }
}
