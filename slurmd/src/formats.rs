//! What earlier builds' daemons and supervisors wrote, in tests/formats. A new daemon meets it while jobs run.

#[path = "../../tests/formats/lines.rs"]
mod lines;

use rmpv::Value;
use serde::Serialize;
use serde::de::DeserializeOwned;

use self::lines::Stored;
pub use self::lines::formats;
use crate::journal::Entry;
use crate::plan::{Order, Report};

/// Whether all that was stored is in what was written back. These types write every field, so new ones may join it.
pub fn keeps(mut stored: &[u8], mut written: &[u8]) -> bool {
    fn is_within(old: &Value, new: &Value) -> bool {
        match (old, new) {
            (Value::Map(old), Value::Map(new)) => {
                old.iter().all(|(key, old)| new.iter().any(|(other, new)| key == other && is_within(old, new)))
            }
            (Value::Array(old), Value::Array(new)) => {
                old.len() == new.len() && old.iter().zip(new).all(|(old, new)| is_within(old, new))
            }
            _ => old == new,
        }
    }
    is_within(&rmpv::decode::read_value(&mut stored).unwrap(), &rmpv::decode::read_value(&mut written).unwrap())
}

fn again<T: Serialize + DeserializeOwned>(stored: Stored) -> Result<Vec<u8>, String> {
    let message: T = match stored {
        Stored::Json(text) => serde_json::from_str(text).map_err(|error| error.to_string())?,
        Stored::Bytes(bytes) => rmp_serde::from_slice(bytes).map_err(|error| error.to_string())?,
    };
    Ok(rmp_serde::to_vec_named(&message).unwrap())
}

fn rewrite(kind: &str, stored: Stored) -> Result<Vec<u8>, String> {
    match kind {
        "Order" => again::<Order>(stored),
        "Report" => again::<Report>(stored),
        "Entry" => again::<Entry>(stored),
        _ => panic!("{kind} is nothing that a daemon and a supervisor exchange"),
    }
}

#[test]
fn the_packets_and_journal_entries_of_every_format_are_read_whole() {
    lines::check("supervisor.txt", rewrite, keeps);
}
