//! The long parts of jobs' records, which are stored apart so that writing a record does not write them again.
//!
//! An array's records share its command line and its dependency as typed, and a folded record has a list of indexes.
//! These go with the array. The terms of a long dependency are in blocks, which the core keeps up.

use std::collections::BTreeMap;

use proto::{Bytes, JobId};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, Result};
use trestle_core::{Job, ListId, Tasks, TermBlock};

use super::record::{JobRecord, PartRecord, TermBlockRecord, TermRecord};
use super::write::Kind;
use crate::database::Stores;
use crate::database::encoding::{LONG_TEXT_BYTES, decode, digest, encode, unreadable};
use crate::database::tables::{JOBS, Writes, number};

/// A part takes a row for each piece. SQLite reads a longer row whole whenever a search of the table passes it.
const PIECE_BYTES: usize = 900;
const RUN_BYTES: usize = 8;

pub(super) fn put_job(writes: &mut Writes, job: &Job) -> Result<()> {
    let mut record = JobRecord::from(job);
    if let Some(array) = &job.array {
        let details = &mut record.spec.details;
        if details.submit_line.len() > LONG_TEXT_BYTES {
            record.submit_line_part = Some(put_text(writes, array.id, &std::mem::take(&mut details.submit_line))?);
        }
        if let Some(text) = details.dependency.take_if(|text| text.len() > LONG_TEXT_BYTES) {
            record.dependency_part = Some(put_text(writes, array.id, text.as_bytes())?);
        }
        if let (Some(part), Tasks::Folded(tasks)) = (&record.tasks_part, &array.tasks) {
            let folder = tasks_folder(array.id, job.id);
            if !is_stored(writes.connection, &folder, part)? {
                remove_folder(writes, Kind::Part, &folder)?;
                let ends = tasks.base().0.runs().iter().flat_map(|&(first, last)| [first, last]);
                put_pieces(writes, &folder, part, &ends.flat_map(u32::to_be_bytes).collect::<Vec<u8>>())?;
            }
        }
    }
    writes.put(&JOBS, &[number(job.id), ValueRef::Blob(&encode(&record)?)])
}

pub(super) fn remove_array(writes: &mut Writes, array: JobId) -> Result<()> {
    remove_folder(writes, Kind::Part, &array.to_string())
}

/// For a part that has lost the piece with this key. What is left would be taken for the whole.
pub(super) fn remove_rest(writes: &mut Writes, lost_key: &str) -> Result<()> {
    let Some((name, _piece)) = lost_key.rsplit_once('/') else { return Ok(()) };
    remove_folder(writes, Kind::Part, name)
}

pub(super) fn put_block(writes: &mut Writes, block: &TermBlock) -> Result<()> {
    let key = format!("{}/{:06}", block.list, block.number);
    Kind::Terms.put(writes, &key, &encode(&TermBlockRecord::store(block))?)
}

pub(super) fn remove_list(writes: &mut Writes, list: ListId) -> Result<()> {
    remove_folder(writes, Kind::Terms, &list.to_string())
}

fn text_folder(array: JobId) -> String {
    format!("{array}/text")
}

fn tasks_folder(array: JobId, job: JobId) -> String {
    format!("{array}/{job}")
}

fn name(folder: &str, part: &PartRecord) -> String {
    format!("{folder}/{:016x}", part.digest)
}

fn piece_key(folder: &str, part: &PartRecord, piece: usize) -> String {
    format!("{}/{piece:06}", name(folder, part))
}

fn put_text(writes: &mut Writes, array: JobId, text: &[u8]) -> Result<PartRecord> {
    let part = PartRecord { digest: digest(text), len: text.len() as u64 };
    let folder = text_folder(array);
    if !is_stored(writes.connection, &folder, &part)? {
        put_pieces(writes, &folder, &part, text)?;
    }
    Ok(part)
}

fn is_stored(connection: &Connection, folder: &str, part: &PartRecord) -> Result<bool> {
    let mut select = connection.prepare_cached("SELECT 1 FROM records WHERE kind = ? AND key = ?")?;
    select.exists([Kind::Part.word(), &piece_key(folder, part, 0)])
}

fn put_pieces(writes: &mut Writes, folder: &str, part: &PartRecord, bytes: &[u8]) -> Result<()> {
    for (piece, bytes) in bytes.chunks(PIECE_BYTES).enumerate() {
        Kind::Part.put(writes, &piece_key(folder, part, piece), bytes)?;
    }
    Ok(())
}

/// Removes the rows whose keys begin with `FOLDER/`.
fn remove_folder(writes: &mut Writes, kind: Kind, folder: &str) -> Result<()> {
    let connection = writes.connection;
    let mut select = connection.prepare_cached("SELECT key FROM records WHERE kind = ? AND key >= ? AND key < ?")?;
    // `0` is the character after `/`.
    let range = (kind.word(), format!("{folder}/"), format!("{folder}0"));
    for key in select.query_map(range, |row| row.get(0))?.collect::<Result<Vec<String>>>()? {
        kind.remove(writes, &key)?;
    }
    Ok(())
}

/// The parts of a state, by name.
pub(super) struct Parts(BTreeMap<String, Vec<u8>>);

impl Parts {
    pub fn read(connection: &Connection) -> Result<Self> {
        let mut parts = BTreeMap::<String, Vec<u8>>::new();
        let mut select = connection.prepare("SELECT key, record FROM records WHERE kind = ? ORDER BY key")?;
        let mut rows = select.query([Kind::Part.word()])?;
        while let Some(row) = rows.next()? {
            if let Some((name, _piece)) = row.get_ref(0)?.as_str()?.rsplit_once('/') {
                parts.entry(name.to_owned()).or_default().extend_from_slice(row.get_ref(1)?.as_blob()?);
            }
        }
        Ok(Self(parts))
    }

    /// Gives a job's record the parts that it refers to. It is an error if one is not whole.
    pub fn fill(&self, id: JobId, record: &mut JobRecord) -> Result<()> {
        let Some(array) = record.array else { return Ok(()) };
        let bytes = |folder: String, part: PartRecord, unit: usize| {
            let whole = self.0.get(&name(&folder, &part)).filter(|bytes| (bytes.len() / unit) as u64 == part.len);
            whole.ok_or_else(|| unreadable(1, format!("the record of job {id} lacks a part")))
        };
        if let Some(part) = record.submit_line_part.take() {
            record.spec.details.submit_line = Bytes(bytes(text_folder(array), part, 1)?.clone());
        }
        if let Some(part) = record.dependency_part.take() {
            record.spec.details.dependency = Some(String::from_utf8_lossy(bytes(text_folder(array), part, 1)?).into());
        }
        if let Some(part) = record.tasks_part.take() {
            let (ends, _) = bytes(tasks_folder(array, id), part, RUN_BYTES)?.as_chunks();
            let runs = ends.chunks_exact(2).map(|run| (u32::from_be_bytes(run[0]), u32::from_be_bytes(run[1])));
            let gone = conf::TaskSet::from_runs(std::mem::take(&mut record.gone_tasks));
            record.folded_tasks = conf::TaskSet::from_runs(runs.collect()).without(&gone).runs().to_vec();
        }
        Ok(())
    }
}

/// Writes the terms of a job's list out in its record, which can then go to another state. It is an error if the list is
/// not whole.
pub(super) fn fill_terms(connection: &Connection, id: JobId, record: &mut JobRecord) -> Result<()> {
    let Some(dependency) = &mut record.dependency else { return Ok(()) };
    let Some(list) = dependency.list.take() else { return Ok(()) };
    let sql = "SELECT record FROM records WHERE kind = ? AND key >= ? AND key < ? ORDER BY key";
    let mut select = connection.prepare_cached(sql)?;
    let range = (Kind::Terms.word(), format!("{}/", list.id), format!("{}0", list.id));
    let mut terms: Vec<TermRecord> = Vec::new();
    for block in select.query_map(range, |row| decode::<TermBlockRecord>(row, 0))? {
        let block = block?;
        record.begin = record.begin.max(block.not_before);
        terms.extend(block.terms);
    }
    if terms.len() != list.len as usize {
        return Err(unreadable(1, format!("the dependency of job {id} lacks some terms")));
    }
    dependency.terms.splice(..0, terms);
    Ok(())
}
