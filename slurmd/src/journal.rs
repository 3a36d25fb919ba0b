//! A step's file in the spool. The daemon writes the plan, and the supervisor adds how far it has come.
//!
//! Entries are a 32-bit length and MessagePack. Nothing is synced on a step's path: what a killed process wrote is in
//! the kernel, and a crash of the host takes the tasks with it. An end that the controller is slow to take is synced.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use proto::node::StepEnd;
use serde::{Deserialize, Serialize};

use crate::plan::Plan;

#[derive(Serialize, Deserialize)]
pub enum Entry {
    Plan(Box<Plan>),
    /// A session in which the step has processes. The first is the supervisor's, and is written before any task runs.
    Session(u32),
    Ended(Box<StepEnd>),
    /// The pids of the step's tasks on this node, in the order of their ranks.
    Tasks(Vec<u32>),
}

#[derive(Default)]
pub struct History {
    pub plan: Option<Box<Plan>>,
    pub sessions: Vec<u32>,
    pub tasks: Vec<u32>,
    pub end: Option<Box<StepEnd>>,
}

pub struct Journal(pub File);

impl Journal {
    pub fn create(path: &Path) -> io::Result<Self> {
        File::options().read(true).append(true).create_new(true).mode(0o600).open(path).map(Self)
    }

    pub fn open(path: &Path) -> io::Result<Self> {
        File::options().read(true).append(true).open(path).map(Self)
    }

    pub fn add(&mut self, entry: &Entry) -> io::Result<()> {
        let mut bytes = vec![0; 4];
        rmp_serde::encode::write_named(&mut bytes, entry).map_err(io::Error::other)?;
        let size = u32::try_from(bytes.len() - 4).map_err(io::Error::other)?;
        bytes[..4].copy_from_slice(&size.to_be_bytes());
        self.0.write_all(&bytes)
    }

    pub fn sync(&self) -> io::Result<()> {
        self.0.sync_all()
    }

    /// Passes over an entry that is cut short or unknown.
    pub fn read(&mut self) -> io::Result<History> {
        let mut bytes = Vec::new();
        self.0.rewind()?;
        self.0.read_to_end(&mut bytes)?;
        let mut history = History::default();
        let mut rest = bytes.as_slice();
        while let Some((size, after)) = rest.split_first_chunk() {
            let Some((entry, after)) = after.split_at_checked(u32::from_be_bytes(*size) as usize) else { break };
            match rmp_serde::from_slice(entry) {
                Ok(Entry::Plan(plan)) => history.plan = Some(plan),
                Ok(Entry::Session(session)) => history.sessions.push(session),
                Ok(Entry::Tasks(pids)) => history.tasks = pids,
                Ok(Entry::Ended(end)) => history.end = Some(end),
                Err(error) => tracing::warn!("an entry of a step's journal is passed over: {error}"),
            }
            rest = after;
        }
        Ok(history)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_torn_last_entry_spares_those_before_it() {
        let folder = tempfile::tempdir().unwrap();
        let mut journal = Journal::create(&folder.path().join("step")).unwrap();
        let end = StepEnd { time: 7, ..StepEnd::default() };
        for entry in [Entry::Plan(Box::default()), Entry::Session(41), Entry::Ended(Box::new(end.clone()))] {
            journal.add(&entry).unwrap();
        }
        assert_eq!(journal.read().unwrap().end.as_deref(), Some(&end));

        journal.0.set_len(journal.0.metadata().unwrap().len() - 1).unwrap();
        let history = journal.read().unwrap();
        assert_eq!((history.plan.is_some(), history.sessions, history.end), (true, vec![41], None));
    }
}
