//! An import from Slurm, as one connection carries it out.
//!
//! The history is written in slices, between other users' commits. All else is gathered here, and goes to the core as
//! one input. If that does not happen, the slices are taken back.

use std::sync::Arc;
use std::time::Duration;

use proto::import::{Begin, Past, Present, Report, Request, WaitingJob};
use proto::{Caller, Code, Refusal, Response, Time, accounting};
use tokio::sync::{Mutex, OwnedMutexGuard};
use trestle_core::accounts::Ledger;
use trestle_core::import::{Arrival, ImportEntry, ImportStep, Imported, Takeover};
use trestle_core::{Core, Effect, Input, Payload};

use super::blocking::off_thread;
use super::queries::{encode, failed};
use super::server::Server;
use crate::clock::{now, now_seconds};
use crate::history::imports::{self, Identity};
use crate::hub::Hub;
use crate::store;

/// After undoing has failed, as it does on a full disk.
const UNDO_PAUSE: Duration = Duration::from_secs(10);

/// A connection's import, if it has begun one.
#[derive(Default)]
pub(super) struct Import(Option<Box<Session>>);

struct Session {
    hub: Arc<Hub>,
    /// Only one import runs at a time, so that all unfinished slices are its own.
    turn: OwnedMutexGuard<()>,
    begin: Begin,
    last_ids: (u32, u32),
    /// The accounts as they will be.
    ledger: Ledger,
    earlier: Imported,
    /// The last attempt of the last slice, if that was new.
    last_job: Option<Identity>,
    began: Option<Time>,
    jobs: Vec<Arrival>,
    report: Report,
}

impl Import {
    /// An encoded reply.
    pub async fn handle(&mut self, server: &Server, caller: Arc<Caller>, request: Request) -> Result<Vec<u8>, Refusal> {
        // An administrator by sacctmgr is not enough, since an import can make jobs that run as anyone.
        if !server.hub.snapshot().policy.owns_cluster(&caller) {
            return Err(Refusal::access_denied().note("only root and SlurmUser may import"));
        }
        let outcome = self.take(server, caller, request).await;
        if outcome.is_err() {
            self.abandon().await;
        }
        encode(&Response::Accounting(accounting::Reply::Imported(Box::new(outcome?))))
    }

    async fn take(&mut self, server: &Server, caller: Arc<Caller>, request: Request) -> Result<Report, Refusal> {
        match (request, &mut self.0) {
            (Request::Release, _) => return ask_core(&server.hub, ImportStep::Release(caller)).await,
            (Request::Abandon, _) => self.abandon().await,
            (Request::Begin(begin), None) => self.0 = Some(Box::new(Session::begin(server, caller, begin).await?)),
            (Request::Past(past), Some(session)) => session.add_past(past).await?,
            (Request::Waiting(jobs), Some(session)) => session.add_waiting(server, jobs).await?,
            (Request::Finish(present), Some(session)) => {
                let report = session.finish(caller, present).await?;
                self.0 = None;
                return Ok(report);
            }
            _ => {
                return Err(Refusal::new("The import was cut off")
                    .note("the controller has stopped, or could not save its state; its log says which")
                    .note("an import that has not finished is undone, and it is safe to run it again"));
            }
        }
        Ok(Report::default())
    }

    /// Returns once the history is as it was, unless the state cannot be written.
    async fn abandon(&mut self) {
        if let Some(session) = &self.0
            && undo(&session.hub).await.is_ok()
        {
            self.0 = None;
        }
        drop(std::mem::take(self));
    }
}

impl Drop for Import {
    fn drop(&mut self) {
        if let Some(session) = self.0.take()
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            runtime.spawn(clean_up(Arc::clone(&session.hub), Arc::clone(OwnedMutexGuard::mutex(&session.turn))));
        }
    }
}

impl Session {
    async fn begin(server: &Server, caller: Arc<Caller>, begin: Begin) -> Result<Self, Refusal> {
        let hub = Arc::clone(&server.hub);
        let turn = Arc::clone(&server.importing).lock_owned().await;
        undo(&hub).await?;
        let earlier = read(&hub, imports::summary).await?;
        if begin.taken.is_some_and(|taken| taken < earlier.taken) {
            return Err(Refusal::new("The export is older than one that has been imported"));
        }
        server.directory.prepare_accounts(&begin.accounts).await;
        let mut ledger = hub.snapshot().policy.ledger.clone();
        let last_ids = ledger.last_ids();
        let change = accounting::Change { dry_run: false, ..begin.accounts.clone() };
        let plan =
            move || ledger.apply(&change, &caller.user, true, now_seconds()).map(|(changed, _)| (ledger, changed));
        let (ledger, changed) = off_thread(plan).await??;
        let report = Report { warnings: changed.warnings, ..Report::default() };
        Ok(Self { hub, turn, begin, last_ids, ledger, earlier, last_job: None, began: None, jobs: Vec::new(), report })
    }

    async fn add_past(&mut self, past: Past) -> Result<(), Refusal> {
        let continued = self.last_job;
        let last = past.jobs.last().map(Identity::of);
        let ledger = self.ledger.clone();
        let sift = move |connection: &rusqlite::Connection| {
            let mut new = imports::new_part(connection, past, continued)?;
            new.jobs.iter_mut().for_each(|job| ledger.number(job));
            Ok(new)
        };
        let new = read(&self.hub, sift).await?;
        self.last_job = new.jobs.last().map(Identity::of).filter(|job| Some(*job) == last);
        let goes_on = continued.is_some() && new.jobs.first().map(Identity::of) == continued;
        self.report.past_jobs.added += new.jobs.len() as u64 - u64::from(goes_on);
        self.report.steps.added += new.jobs.iter().map(|job| job.steps.len() as u64).sum::<u64>();
        self.report.events.added += new.events.len() as u64;
        let times = new.jobs.iter().map(|job| job.submit).chain(new.events.iter().map(|event| event.start));
        self.began = times.chain(self.began).min();
        if self.begin.accounts.dry_run || (new.jobs.is_empty() && new.events.is_empty()) {
            return Ok(());
        }
        ask_core(&self.hub, ImportStep::Record(ImportEntry::Past(new))).await.map(drop)
    }

    async fn add_waiting(&mut self, server: &Server, mut jobs: Vec<WaitingJob>) -> Result<(), Refusal> {
        let batches: Vec<_> = jobs.iter_mut().map(|job| std::mem::take(&mut job.batch)).collect();
        let payloads: Vec<Payload> = off_thread(move || batches.into_iter().map(Payload::new).collect()).await?;
        for (job, payload) in jobs.into_iter().zip(payloads) {
            let owner = server.directory.identify(job.uid, job.gid, &job.host).await?;
            let person = server.directory.remembered(job.uid);
            self.jobs.push(Arrival { job, owner, person, payload: Arc::new(payload) });
        }
        Ok(())
    }

    async fn finish(&mut self, caller: Arc<Caller>, present: Present) -> Result<Report, Refusal> {
        let is_known = |event: &accounting::Event| {
            self.earlier.cut_events.iter().any(|known| known.start == event.start && known.node == event.node)
        };
        self.report.events.added += present.events.iter().filter(|event| !is_known(event)).count() as u64;
        let Begin { accounts, taken } = std::mem::take(&mut self.begin);
        let step = ImportStep::TakeOver(Box::new(Takeover {
            caller,
            accounts: accounting::Change { dry_run: false, edits: accounts.edits },
            last_ids: self.last_ids,
            taken,
            began: self.began,
            present,
            jobs: std::mem::take(&mut self.jobs),
            earlier: std::mem::take(&mut self.earlier),
        }));
        let of_core =
            if accounts.dry_run { rehearse(&self.hub, step).await? } else { ask_core(&self.hub, step).await? };
        let Report { past_jobs, steps, events, mut warnings, .. } = std::mem::take(&mut self.report);
        warnings.extend(of_core.warnings.iter().cloned());
        Ok(Report { past_jobs, steps, events, warnings, ..of_core })
    }
}

async fn read<T: Send + 'static>(
    hub: &Hub,
    work: impl FnOnce(&rusqlite::Connection) -> rusqlite::Result<T> + Send + 'static,
) -> Result<T, Refusal> {
    let reader = hub.reader.clone();
    off_thread(move || reader.read(work)).await?.map_err(failed)
}

fn report_in(response: Option<Response>) -> Result<Report, Refusal> {
    match response {
        Some(Response::Accounting(accounting::Reply::Imported(report))) => Ok(*report),
        // The command would send the same request again, on a connection that has no import.
        Some(Response::Refused(refusal)) => Err(Refusal { code: Code::Other, ..refusal }),
        _ => Err(Refusal::new("The import was cut off").note("slurmctld is stopping")),
    }
}

/// Returns once the step is on disk.
async fn ask_core(hub: &Hub, step: ImportStep) -> Result<Report, Refusal> {
    let mut outbox = hub.routes.open_command();
    hub.input(Input::Import { client: outbox.id, step });
    report_in(outbox.messages.recv().await.map(|response| *response))
}

/// Gives the step to a core of its own, which starts from the stored state and whose output is dropped.
async fn rehearse(hub: &Hub, step: ImportStep) -> Result<Report, Refusal> {
    let saved = read(hub, store::load).await?;
    let config = hub.config();
    off_thread(move || {
        let mut core = Core::new(config, saved, now()).map_err(failed)?;
        core.handle(now(), Input::Import { client: 0, step });
        report_in(core.take_output().effects.into_iter().find_map(|effect| match effect {
            Effect::Client(_, response) => Some(response),
            _ => None,
        }))
    })
    .await?
}

/// Takes back what unfinished imports have written, a slice to a commit. The caller has the turn.
async fn undo(hub: &Hub) -> Result<(), Refusal> {
    if read(hub, imports::has_slices).await? {
        tracing::info!("an import has not finished, so its history is taken back");
    }
    while read(hub, imports::has_slices).await? {
        ask_core(hub, ImportStep::Record(ImportEntry::Undo)).await?;
    }
    Ok(())
}

/// For an import whose command has gone, or whose controller has stopped.
pub(super) async fn clean_up(hub: Arc<Hub>, importing: Arc<Mutex<()>>) {
    loop {
        let turn = importing.lock().await;
        let Err(refusal) = undo(&hub).await else { return };
        drop(turn);
        tracing::error!("cannot undo an import yet: {}", refusal.notes.join("; "));
        tokio::time::sleep(UNDO_PAUSE).await;
    }
}
