//! What jobs have used over time. A plot is in memory while its job runs, and the writer stores it between commits.

mod plot;

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Mutex, MutexGuard, PoisonError};

use proto::{JobKey, Time};
use rusqlite::{Connection, OptionalExtension, Result};
use trestle_core::{Change, HistoryEntry};

use self::plot::StoredPlot;
pub use self::plot::{Plot, Sample};
use super::stored::Sealed;
use crate::database::Reader;

/// Further jobs have no plot until some of these have ended.
const MOST_IN_MEMORY: usize = 10_000;
/// What a crash can take from the plot of a job that runs.
const SAVE_SECONDS: Time = 300;
/// The most that one commit stores while the controller serves, so that it stays short.
const SAVE_BATCH: usize = 100;

/// An attempt, and the time of its submission.
pub type PlotKey = (JobKey, Time);

#[derive(Default)]
pub struct Plots(Mutex<Memory>);

#[derive(Default)]
struct Memory {
    plots: BTreeMap<PlotKey, Open>,
    /// Those that wait for the writer.
    due: VecDeque<PlotKey>,
}

struct Open {
    plot: Plot,
    /// The time of the first sample that is not stored.
    unsaved_since: Option<Time>,
    is_due: bool,
}

/// A step of the migrations. A table without rowids would give each long plot a page of its own.
pub(super) fn add_table(connection: &Connection) -> Result<()> {
    connection.execute_batch(
        "CREATE TABLE history_plots (
             job INTEGER NOT NULL, submitted INTEGER NOT NULL, attempt INTEGER NOT NULL, record BLOB NOT NULL,
             PRIMARY KEY (job, submitted, attempt));",
    )
}

pub(super) fn record(connection: &Connection, job: JobKey, submitted: Time, record: &[u8]) -> Result<()> {
    let mut insert = connection.prepare_cached("INSERT OR REPLACE INTO history_plots VALUES (?, ?, ?, ?)")?;
    insert.execute((job.job, submitted, job.attempt, record)).map(drop)
}

/// An empty plot stands for one that cannot be read, since the rest of a job is worth showing without it.
fn stored(reader: &Reader, (job, submitted): PlotKey) -> Plot {
    let found = reader.read(|connection| {
        let sql = "SELECT record FROM history_plots WHERE job = ? AND submitted = ? AND attempt = ?";
        connection.prepare_cached(sql)?.query_row((job.job, submitted, job.attempt), StoredPlot::decode).optional()
    });
    let found = found.inspect_err(|cause| tracing::warn!("the plot of job {} cannot be read: {cause}", job.job));
    found.ok().flatten().unwrap_or_default()
}

impl Plots {
    fn lock(&self) -> MutexGuard<'_, Memory> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn of(&self, reader: &Reader, key: PlotKey) -> Plot {
        let open = self.lock().plots.get(&key).map(|open| open.plot.clone());
        open.unwrap_or_else(|| stored(reader, key))
    }

    /// See [`Plot::idle_since`]. Only for a job that runs.
    pub fn idle_since(&self, key: PlotKey, below_percent: u32) -> Option<Time> {
        self.lock().plots.get(&key)?.plot.idle_since(below_percent)
    }

    /// Takes a sample of each job that runs. Unless plots `are_kept`, each is dropped when its job ends.
    pub fn add(&self, reader: &Reader, samples: &BTreeMap<PlotKey, Sample>, now: Time, are_kept: bool) {
        for (&key, sample) in samples {
            // The lock is taken for each job, since the writer must not wait for all, nor for the disk.
            let mut memory = self.lock();
            if !memory.plots.contains_key(&key) && memory.plots.len() < MOST_IN_MEMORY {
                drop(memory);
                let plot = stored(reader, key);
                memory = self.lock();
                memory.plots.insert(key, Open { plot, unsaved_since: None, is_due: false });
            }
            if let Some(open) = memory.plots.get_mut(&key) {
                open.plot.add(now, sample);
                if are_kept {
                    open.unsaved_since.get_or_insert(now);
                }
            }
        }
        let Memory { plots, due } = &mut *self.lock();
        plots.retain(|key, open| {
            let is_running = samples.contains_key(key);
            let Some(since) = open.unsaved_since else { return is_running };
            if !open.is_due && (!is_running || now - since >= SAVE_SECONDS) {
                open.is_due = true;
                due.push_back(*key);
            }
            true
        });
    }

    /// Some of the plots whose jobs have ended, or that have not been stored for a while.
    pub fn take_due(&self) -> Vec<Change> {
        let Memory { plots, due } = &mut *self.lock();
        let batch = due.drain(..due.len().min(SAVE_BATCH));
        batch.filter_map(|key| plots.get_mut(&key)?.take_change(key)).collect()
    }

    /// For a controller that stops.
    pub fn take_unsaved(&self) -> Vec<Change> {
        self.lock().plots.iter_mut().filter_map(|(key, open)| open.take_change(*key)).collect()
    }
}

impl Open {
    fn take_change(&mut self, (job, submitted): PlotKey) -> Option<Change> {
        self.is_due = false;
        self.unsaved_since.take()?;
        let record = StoredPlot::encode(&self.plot).ok()?;
        Some(Change::History(HistoryEntry::Plot(job, submitted, record)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::Store;

    const FIRST: PlotKey = (JobKey { job: 7, attempt: 0 }, 1);
    const SECOND: PlotKey = (JobKey { job: 7, attempt: 1 }, 2);

    #[test]
    fn a_plot_is_stored_when_its_attempt_ends_and_now_and_then_before() {
        let folder = tempfile::tempdir().unwrap();
        let mut store = Store::open(folder.path()).unwrap();
        let reader = store.reader();
        let mut sample = |plots: &Plots, key, now| {
            plots.add(&reader, &BTreeMap::from([(key, Sample::default())]), now, true);
            store.commit(&plots.take_due()).unwrap();
        };
        let times = |key| stored(&reader, key).times().collect::<Vec<_>>();

        let plots = Plots::default();
        sample(&plots, FIRST, 10);
        assert_eq!(times(FIRST), [0; 0]);
        sample(&plots, SECOND, 20);
        sample(&plots, SECOND, 20 + SAVE_SECONDS);
        assert_eq!([times(FIRST), times(SECOND)], [vec![10], vec![20, 320]]);
        assert_eq!(plots.lock().plots.keys().collect::<Vec<_>>(), [&SECOND]);

        let after_a_restart = Plots::default();
        sample(&after_a_restart, SECOND, 400);
        assert_eq!(after_a_restart.of(&reader, SECOND).times().collect::<Vec<_>>(), [20, 320, 400]);
        assert_eq!([after_a_restart.take_unsaved().len(), after_a_restart.take_unsaved().len()], [1, 0]);
    }
}
