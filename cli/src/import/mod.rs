//! `trestle import`: takes over the accounts, history and queue of a Slurm cluster.

mod accounts;
mod arguments;
mod cluster;
mod collect;
mod folder;
mod history;
mod past_job;
mod queue;
mod report;
mod request;
mod shown;

use std::path::PathBuf;
use std::sync::mpsc::sync_channel;
use std::time::{Duration, Instant};

use folder::Folder;
use proto::accounting::{self, Change, Entity, Event};
use proto::import::{Begin, Past, Present, Report, Request};
use proto::{Response, Time};
use queue::Queue;
use report::Reading;

use crate::client::Client;
use crate::command::{Outcome, print};
use crate::failure::{self, Failure};

const PROGRESS_PERIOD: Duration = Duration::from_secs(3);
const EVENTS_PER_SLICE: usize = 1000;
/// A request ends with the waiting job that takes it past either of these.
const WAITING_BYTES: usize = 4 << 20;
const WAITING_VALUES: usize = 100_000;

#[derive(clap::Args)]
#[command(after_help = "\
For root or SlurmUser. An import that fails changes nothing, and one can be repeated, also with a
newer export. Waiting jobs keep their ids and owners, and are held.

Examples:
  trestle import --collect slurm-export     on Slurm's controller, while Slurm runs
  trestle import --dry-run slurm-export     once Trestle's slurmctld runs
  trestle import slurm-export
  trestle import --release")]
pub(crate) struct Import {
    /// Make FOLDER, by running Slurm's commands
    #[arg(long, conflicts_with_all = ["dry_run", "release"])]
    collect: bool,
    /// Collect only the jobs that have ended since then, such as 2026-01-01 or now-90days
    #[arg(long, requires = "collect", value_name = "TIME", value_parser = past_time)]
    since: Option<Time>,
    /// Say what would be imported, and change nothing
    #[arg(long, short = 'n', conflicts_with = "release")]
    dry_run: bool,
    /// Let the imported jobs run, but for those that were held in Slurm
    #[arg(long, conflicts_with = "folder")]
    release: bool,
    /// What Slurm's commands have printed
    #[arg(required_unless_present = "release")]
    folder: Option<PathBuf>,
}

fn now() -> Time {
    jiff::Timestamp::now().as_second()
}

fn past_time(text: &str) -> Result<Time, String> {
    conf::time::parse(text, now(), conf::time::Toward::Past).map_err(|cause| cause.to_string())
}

impl Import {
    pub fn run(self) -> Outcome {
        let Some(path) = self.folder else {
            let released = ask(&mut Client::new()?, Request::Release)?.waiting_jobs.added;
            return print(format!("Jobs released: {released}\n")).map(|()| 0);
        };
        if self.collect {
            return collect::run(&path, self.since).map(|()| 0);
        }
        let folder = Folder::open(path)?;
        let mut client = Client::new()?;
        let mut reading = Reading::default();
        let report = import(&mut client, &folder, self.dry_run, &mut reading)?;
        report::show(reading, report, self.dry_run).map(|()| 0)
    }
}

fn ask(client: &mut Client, request: Request) -> Result<Report, Failure> {
    match client.call(&proto::Request::Accounting(accounting::Request::Import(Box::new(request))))? {
        Response::Accounting(accounting::Reply::Imported(report)) => Ok(*report),
        _ => Err(Failure::error("Unexpected message received")),
    }
}

fn import(client: &mut Client, folder: &Folder, dry_run: bool, reading: &mut Reading) -> Result<Report, Failure> {
    let settings = folder.settings()?;
    let own = &client.config().cluster_name;
    if let Some(other) = settings.cluster.as_ref().filter(|name| !name.eq_ignore_ascii_case(own)) {
        reading.warnings.push(format!("the export is of cluster {other}, and this is {own}"));
    }
    let edits = accounts::edits(folder, &mut reading.qos)?;
    let is_association = |entity| matches!(entity, Entity::Account | Entity::User);
    reading.associations.read = edits.iter().filter(|edit| is_association(edit.entity)).count() as u64;
    let events = cluster::events(folder, &mut reading.events)?;
    let (ended, open): (Vec<Event>, Vec<Event>) = events.into_iter().partition(|event| event.end.is_some());
    let queue = Queue::read(folder)?;
    let mut present = Present {
        usage: accounts::usage(folder, &mut reading.usage)?,
        reservations: cluster::reservations(folder, settings.taken, &mut reading.reservations)?,
        nodes: cluster::closed_nodes(folder, &mut reading.nodes)?,
        events: open,
        next_job_id: 0,
        has_queue: queue.is_some(),
    };
    let queue = queue.unwrap_or_default();

    ask(client, Request::Begin(Begin { accounts: Change { edits, dry_run }, taken: settings.taken }))?;
    let mut send_all = || {
        for slice in ended.chunks(EVENTS_PER_SLICE) {
            ask(client, Request::Past(Past { jobs: Vec::new(), events: slice.to_vec() }))?;
        }
        let history = send_history(client, folder, &queue)?;
        send_waiting(client, folder, &queue, &history, reading)?;
        Ok::<_, Failure>(history)
    };
    let history = send_all().inspect_err(|_| drop(ask(client, Request::Abandon)))?;
    present.next_job_id = settings.next_job_id.unwrap_or(history.highest_id.max(queue.highest_id()).saturating_add(1));
    reading.past_jobs = history.jobs;
    reading.steps = history.steps;
    ask(client, Request::Finish(present))
}

/// One thread reads the next slices while the controller writes the last.
fn send_history(client: &mut Client, folder: &Folder, queue: &Queue) -> Result<history::Summary, Failure> {
    std::thread::scope(|scope| {
        let (sender, slices) = sync_channel(2);
        let reader =
            scope.spawn(move || history::read(folder, queue.submitted_ids(), |jobs| sender.send(jobs).is_ok()));
        let mut sent = 0;
        let mut last_shown = Instant::now();
        for jobs in slices {
            sent += jobs.len();
            ask(client, Request::Past(Past { jobs, events: Vec::new() }))?;
            if last_shown.elapsed() >= PROGRESS_PERIOD {
                last_shown = Instant::now();
                failure::info(format_args!("{sent} past jobs so far"));
            }
        }
        reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn send_waiting(
    client: &mut Client,
    folder: &Folder,
    queue: &Queue,
    history: &history::Summary,
    reading: &mut Reading,
) -> Result<(), Failure> {
    let mut part = Vec::new();
    let mut bytes = 0;
    let mut values = 0;
    let warnings = queue.each_job(folder, &history.arrays, &mut reading.waiting_jobs, |job| {
        bytes += job.batch.script.len() + job.batch.environment.iter().map(|entry| entry.len()).sum::<usize>();
        values += job.batch.environment.len() + job.batch.arguments.len() + 100 * job.records.len();
        part.push(job);
        if bytes > WAITING_BYTES || values > WAITING_VALUES {
            ask(client, Request::Waiting(std::mem::take(&mut part)))?;
            bytes = 0;
            values = 0;
        }
        Ok(())
    })?;
    reading.warnings.extend(warnings);
    ask(client, Request::Waiting(part)).map(drop)
}
