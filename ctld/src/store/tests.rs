//! The stored states of tests/formats, record by record; and what damage, a crash and a lost lock do to a state.

use std::fs;
use std::path::{Path, PathBuf};

use rusqlite::Connection;
use serde::Serialize;
use serde::de::DeserializeOwned;
use trestle_core::Change;

use super::record::{
    ArrayRecord, JobRecord, NodeRecord, Owed, PartitionsRecord, PlacementRecord, ReservationRecord, StepRecord,
};
use super::{Store, StoreError, schema};
use crate::database::encoding::{decode, encode};
use crate::database::files::DATABASE;

const LOG: &str = "trestle.db-wal";
const RECEIPT: &str = "trestle-receipt";

/// Memory spares the syncs.
fn folder() -> tempfile::TempDir {
    tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap()
}

fn fixture(format: u32) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../tests/formats/{format}/trestle.db"))
}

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
        fs::copy(fixture(format), folder.path().join(DATABASE)).unwrap();
        let store = Store::open(folder.path()).unwrap();
        store.load().unwrap();
        let connection = &store.connection;
        assert_whole::<JobRecord>(connection, "live_jobs");
        assert_whole::<PlacementRecord>(connection, "placements");
        assert_whole::<ArrayRecord>(connection, "records WHERE kind = 'array'");
        assert_whole::<StepRecord>(connection, "records WHERE kind = 'step'");
        assert_whole::<NodeRecord>(connection, "records WHERE kind = 'node'");
        assert_whole::<ReservationRecord>(connection, "records WHERE kind = 'reservation'");
        assert_whole::<PartitionsRecord>(connection, "records WHERE kind = 'partitions'");
        if format >= 2 {
            assert_whole::<Owed>(connection, "records WHERE kind = 'owed'");
        }
    }
}

/// All that a controller would start from, and what it would launch for each job, or nothing if it refuses the job.
fn contents(folder: &Path) -> Result<(String, Vec<Option<String>>), StoreError> {
    let store = Store::open(folder)?;
    let mut saved = store.load()?;
    saved.epoch = 0;
    let launch = |job| store.payload(job).ok().map(|batch| format!("{batch:?}"));
    Ok((format!("{saved:?}"), (1..saved.next_job_id).map(launch).collect()))
}

#[test]
fn a_damaged_bit_is_found_or_changes_nothing() {
    // Every bit would take minutes.
    let stride = std::env::var("TRESTLE_BIT_STRIDE").map_or(1201, |stride| stride.parse().unwrap());
    let sound = folder();
    fs::copy(fixture(1), sound.path().join(DATABASE)).unwrap();
    let (queue, launches) = contents(sound.path()).unwrap();
    let bytes = fs::read(sound.path().join(DATABASE)).unwrap();
    // Unused room is zeros.
    let is_used = |bit: &usize| bytes[bit / 8..].iter().take(16).any(|&byte| byte != 0);
    let mut found = 0;
    for bit in (0..bytes.len() * 8).step_by(stride).filter(is_used) {
        let (damaged, mut bytes) = (folder(), bytes.clone());
        bytes[bit / 8] ^= 1 << (bit % 8);
        fs::write(damaged.path().join(DATABASE), bytes).unwrap();
        fs::write(damaged.path().join("trestle.in-use"), "").unwrap();
        let Ok((read, launched)) = contents(damaged.path()) else {
            found += 1;
            continue;
        };
        assert_eq!(read, queue, "bit {bit}");
        assert!(launched.iter().zip(&launches).all(|(now, then)| now.is_none() || now == then), "bit {bit}");
    }
    assert!(found > 10);
}

/// The files as a crash would leave them after commits that give out ids 1 to 5, and the receipt of the fourth.
fn crashed() -> (tempfile::TempDir, Vec<u8>) {
    let (live, crashed) = (folder(), folder());
    let mut store = Store::open(live.path()).unwrap();
    let mut receipt = Vec::new();
    for id in 1..=5 {
        receipt = fs::read(live.path().join(RECEIPT)).unwrap();
        store.commit(&[Change::NextJobId(id + 1)]).unwrap();
    }
    for name in [DATABASE, LOG, RECEIPT, "trestle.in-use"] {
        fs::copy(live.path().join(name), crashed.path().join(name)).unwrap();
    }
    (crashed, receipt)
}

/// Each commit of [`crashed`] is one frame.
fn damage_commit(folder: &Path, commit: usize) {
    let mut log = fs::read(folder.join(LOG)).unwrap();
    log[32 + (commit - 1) * (24 + 4096) + 100] ^= 1;
    fs::write(folder.join(LOG), log).unwrap();
}

#[test]
fn a_torn_commit_that_nobody_heard_of_is_dropped() {
    let (folder, receipt_before) = crashed();
    damage_commit(folder.path(), 5);
    fs::write(folder.path().join(RECEIPT), receipt_before).unwrap();
    assert_eq!(Store::open(folder.path()).unwrap().load().unwrap().next_job_id, 5);
}

#[test]
fn a_damaged_commit_that_was_acknowledged_is_named_and_no_remedy_gives_its_ids_out_again() {
    for (commit, named) in [(1, "last 5 acknowledged commits, with jobs 1 to 5"), (5, "commit, with job 5")] {
        for is_given_up in [true, false] {
            let (folder, _) = crashed();
            damage_commit(folder.path(), commit);
            for _ in 0..2 {
                let error = Store::open(folder.path()).err().unwrap().to_string();
                assert!(error.contains(named), "{error}");
            }
            if is_given_up {
                fs::write(folder.path().join("trestle.in-use"), "").unwrap();
            } else {
                [DATABASE, LOG, "trestle.in-use"]
                    .iter()
                    .for_each(|name| fs::remove_file(folder.path().join(name)).unwrap());
            }
            assert_eq!(Store::open(folder.path()).unwrap().load().unwrap().next_job_id, 6);
        }
    }
}

#[test]
fn a_store_that_has_lost_its_lock_acknowledges_nothing_and_leaves_its_successor_alone() {
    let folder = folder();
    let (database, copy) = (folder.path().join(DATABASE), folder.path().join("copy"));
    let mut deposed = Store::open(folder.path()).unwrap();
    deposed.commit(&[Change::NextJobId(2)]).unwrap();
    // The lock stays with the old file, and the log is shared: so it is when an NFS lease runs out.
    fs::copy(&database, &copy).and_then(|_| fs::rename(&copy, &database)).unwrap();
    let mut successor = Store::open(folder.path()).unwrap();
    assert_eq!(successor.load().unwrap().next_job_id, 2);
    successor.commit(&[Change::NextJobId(3)]).unwrap();

    let files = || [DATABASE, LOG, RECEIPT, "trestle.in-use"].map(|name| fs::read(folder.path().join(name)).unwrap());
    let before = files();
    // A commit that was under way when the lock went.
    let transaction = deposed.connection.transaction().unwrap();
    super::write::batch(&transaction, &[Change::NextJobId(99)], &[], &[]).unwrap();
    transaction.commit().unwrap();
    assert!(matches!(deposed.commit(&[Change::NextJobId(99)]), Err(StoreError::Deposed(_))));
    assert!(matches!(deposed.commit(&[]), Err(StoreError::Deposed(_))));
    drop(deposed);
    assert!(files() == before);
}
