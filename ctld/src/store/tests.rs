//! The stored states of tests/formats, record by record.

use std::path::Path;

use rusqlite::Connection;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::record::{
    ArrayRecord, JobRecord, NodeRecord, PartitionsRecord, PlacementRecord, ReservationRecord, StepRecord, decode,
    encode,
};
use super::{DATABASE, Store, schema};

/// Unknown fields are passed over and defaults are left out, so a record that comes out the same was read whole.
fn assert_whole<R: Serialize + DeserializeOwned>(connection: &Connection, rows: &str) {
    let mut select = connection.prepare(&format!("SELECT record FROM {rows}")).unwrap();
    let compare = |row: &rusqlite::Row| {
        let (stored, again) = (row.get::<_, Vec<u8>>(0)?, encode(&decode::<R>(row, 0)?)?);
        assert_eq!(again.escape_ascii().to_string(), stored.escape_ascii().to_string());
        Ok(())
    };
    assert_ne!(select.query_map([], compare).unwrap().map(Result::unwrap).count(), 0, "{rows}");
}

#[test]
fn every_format_has_a_stored_state_and_no_field_of_it_is_passed_over() {
    for format in 1..=schema::FORMAT {
        let folder = tempfile::tempdir().unwrap();
        let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../tests/formats/{format}/trestle.db"));
        std::fs::copy(stored, folder.path().join(DATABASE)).unwrap();
        let Store { connection, .. } = Store::open(folder.path()).unwrap();
        assert_whole::<JobRecord>(&connection, "live_jobs");
        assert_whole::<PlacementRecord>(&connection, "placements");
        assert_whole::<ArrayRecord>(&connection, "records WHERE kind = 'array'");
        assert_whole::<StepRecord>(&connection, "records WHERE kind = 'step'");
        assert_whole::<NodeRecord>(&connection, "records WHERE kind = 'node'");
        assert_whole::<ReservationRecord>(&connection, "records WHERE kind = 'reservation'");
        assert_whole::<PartitionsRecord>(&connection, "records WHERE kind = 'partitions'");
    }
}
