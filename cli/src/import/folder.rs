//! The folder of an export, and the files in it. Any of them may be missing.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufReader, ErrorKind};
use std::path::{Path, PathBuf};

use jiff::tz::TimeZone;
use proto::{JobId, Time};

use super::report::Part;
use crate::failure::Failure;
use crate::sacct_file::{BadCell, Column, FileError, Row, SacctFile, parse_time};

pub(super) const CONFIG: &str = "config.txt";
pub(super) const ACCOUNTS: &str = "accounts.cfg";
pub(super) const QOS: &str = "qos.txt";
pub(super) const USAGE: &str = "usage.txt";
pub(super) const JOBS: &str = "jobs.txt";
pub(super) const EVENTS: &str = "events.txt";
pub(super) const RESERVATIONS: &str = "reservations.txt";
pub(super) const NODES: &str = "nodes.txt";
pub(super) const QUEUE: &str = "queue.txt";
pub(super) const SUBMIT_LINES: &str = "submit-lines.txt";
pub(super) const ARGUMENTS: &str = "arguments.json";
const ALL: [&str; 9] = [CONFIG, ACCOUNTS, QOS, USAGE, JOBS, EVENTS, RESERVATIONS, NODES, QUEUE];

/// Holds `ID.job`, `ID.script` and `ID.environment` for each waiting job.
pub(super) const WAITING: &str = "waiting";

pub(super) type Table = SacctFile<BufReader<File>>;

pub(super) struct Folder {
    path: PathBuf,
    /// Of the times that name none.
    pub zone: TimeZone,
}

/// What `scontrol show config` says.
#[derive(Default)]
pub(super) struct Settings {
    pub taken: Option<Time>,
    pub cluster: Option<String>,
    pub next_job_id: Option<JobId>,
}

/// A value in what `scontrol show config` printed.
pub(super) fn setting<'a>(config: &'a str, key: &str) -> Option<&'a str> {
    let mut pairs = config.lines().filter_map(|line| line.split_once('='));
    pairs.find(|(name, _)| name.trim().eq_ignore_ascii_case(key)).map(|(_, value)| value.trim())
}

impl Folder {
    pub fn open(path: PathBuf) -> Result<Self, Failure> {
        let advice = "`trestle import --collect FOLDER` makes an export";
        if let Err(cause) = path.read_dir() {
            return Err(Failure::error(format!("cannot read the folder {}: {cause}", path.display())).note(advice));
        }
        if !ALL.iter().any(|name| path.join(name).exists()) {
            return Err(Failure::error(format!("{} has none of {}", path.display(), ALL.join(", "))).note(advice));
        }
        Ok(Self { path, zone: TimeZone::system() })
    }

    pub fn path_of(&self, name: impl AsRef<Path>) -> PathBuf {
        self.path.join(name)
    }

    pub fn unusable(&self, name: &str, cause: impl Display) -> Failure {
        Failure::error(format!("cannot import {}: {cause}", self.path_of(name).display())).note("nothing was changed")
    }

    fn if_present<T>(&self, name: &str, read: io::Result<T>) -> Result<Option<T>, Failure> {
        match read {
            Ok(found) => Ok(Some(found)),
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
            Err(cause) => Err(self.unusable(name, cause)),
        }
    }

    pub fn text(&self, name: &str) -> Result<Option<String>, Failure> {
        self.if_present(name, conf::bounded::read_text(self.path_of(name)))
    }

    /// For a file that may be too large to hold.
    pub fn reader(&self, name: &str) -> Result<Option<BufReader<File>>, Failure> {
        Ok(self.if_present(name, File::open(self.path_of(name)))?.map(|file| BufReader::with_capacity(1 << 16, file)))
    }

    /// A table that must have all the `needed` fields. A stray `|` belongs to the field `free_text`.
    pub fn table(
        &self,
        name: &str,
        needed: &[&'static str],
        free_text: &'static str,
    ) -> Result<Option<Table>, Failure> {
        let Some(source) = self.reader(name)? else { return Ok(None) };
        self.with_fields(name, SacctFile::open_other(source, needed[0], free_text), needed).map(Some)
    }

    pub fn with_fields(
        &self,
        name: &str,
        table: Result<Table, FileError>,
        needed: &[&'static str],
    ) -> Result<Table, Failure> {
        let table = table.map_err(|cause| self.unusable(name, cause))?;
        let missing: Vec<&str> = needed.iter().copied().filter(|field| !table.column(field).is_present()).collect();
        if missing.is_empty() {
            Ok(table)
        } else {
            Err(self.unusable(name, format_args!("it lacks {}", missing.join(", "))))
        }
    }

    /// Reads each row of a small table, and counts those that cannot be read.
    pub fn rows<T>(
        &self,
        name: &'static str,
        mut table: Table,
        part: &mut Part,
        mut read: impl FnMut(&Row) -> Result<T, BadCell>,
    ) -> Result<Vec<T>, Failure> {
        let mut items = Vec::new();
        while let Some(row) = table.next_row().map_err(|cause| self.unusable(name, cause))? {
            part.read += 1;
            match row.map(|row| read(&row)) {
                Ok(Ok(item)) => items.push(item),
                Ok(Err(bad)) => part.leave_out_unreadable(name, table.line, &bad),
                Err(bad) => part.leave_out_malformed(name, table.line, &bad),
            }
        }
        Ok(items)
    }

    pub fn settings(&self) -> Result<Settings, Failure> {
        let Some(text) = self.text(CONFIG)? else { return Ok(Settings::default()) };
        let taken = text.lines().find_map(|line| line.trim().strip_prefix("Configuration data as of "));
        let taken = taken.and_then(|time| parse_time(time.trim(), &self.zone));
        let next_job_id = setting(&text, "NEXT_JOB_ID").and_then(|id| id.parse().ok());
        if taken.is_none() || next_job_id.is_none() {
            return Err(
                self.unusable(CONFIG, "it lacks the time or the NEXT_JOB_ID that `scontrol show config` prints")
            );
        }
        Ok(Settings { taken, cluster: setting(&text, "ClusterName").map(str::to_owned), next_job_id })
    }
}

/// The name and the id in `ada(1000)`.
pub(super) fn name_and_id(text: &str) -> (&str, Option<u32>) {
    match text.strip_suffix(')').and_then(|rest| rest.rsplit_once('(')) {
        Some((name, id)) => (name, id.parse().ok()),
        None => (text, None),
    }
}

/// A cell that must hold a whole number.
pub(super) fn needed_number(row: &Row, column: Column) -> Result<u32, BadCell> {
    row.number(column)?.ok_or_else(|| row.bad(column, "a whole number"))
}
