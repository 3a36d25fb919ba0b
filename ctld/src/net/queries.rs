//! Answering without the core: from the published snapshot, from history, and with a copy of the state.

use std::fs::File;
use std::io::Read;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use proto::query::{Reply, Request};
use proto::{Caller, Refusal, Response, Wire, accounting, control};
use tokio::sync::SemaphorePermit;
use trestle_core::{JobAmendment, Snapshot};

use super::blocking::off_thread;
use super::server::Server;
use super::users::User;
use crate::clock::now_seconds;
use crate::{history, view};

/// Describing this many jobs or nodes takes about as long as handing the work to another thread.
const FEW: usize = 64;

/// An encoded reply, and the user's turn if it took one.
type Answer<'a> = Result<(Vec<u8>, Option<SemaphorePermit<'a>>), Refusal>;

pub(super) async fn view<'a>(server: &Server, user: &'a User, caller: Arc<Caller>, request: Request) -> Answer<'a> {
    let snapshot = server.hub.snapshot();
    if is_small(&snapshot, &request) {
        return Ok((encode(&Response::Query(view::answer(&snapshot, &caller, &request, now_seconds())?))?, None));
    }
    // A query that waits for its turn must not keep an old state alive.
    drop(snapshot);
    let turn = user.views.acquire().await.ok();
    let hub = Arc::clone(&server.hub);
    let connections = server.closing.receiver_count();
    let tally = Arc::clone(&server.tally);
    let log_level = Arc::clone(&server.log_level);
    let answer = move || {
        let mut reply = view::answer(&hub.snapshot(), &caller, &request, now_seconds())?;
        match &mut reply {
            Reply::Script { job, text } => {
                let payload = hub.reader.payload(*job).map_err(failed)?;
                *text = payload.ok_or_else(|| Refusal::already_done().note("its script is no longer kept"))?.script;
            }
            Reply::Diagnostics(diagnostics) => {
                diagnostics.server_threads = std::fs::read_dir("/proc/self/task").map_or(0, Iterator::count) as u32;
                diagnostics.connections = connections as u32;
                diagnostics.node_queue = hub.routes.nodes.waiting();
                diagnostics.store_queue = hub.committing.load(Ordering::Relaxed);
                let private = view::View::new(&hub.snapshot(), &caller, diagnostics.now).private;
                tally.fill_in(diagnostics, (private.users || private.jobs).then_some(caller.uid));
            }
            Reply::Config(config) => log_level.show_in(config),
            _ => {}
        }
        encode(&Response::Query(reply))
    };
    Ok((off_thread(answer).await??, turn))
}

pub(super) async fn report<'a>(
    server: &Server,
    user: &'a User,
    caller: Arc<Caller>,
    request: accounting::Request,
) -> Answer<'a> {
    let turn = user.reports.acquire().await.ok();
    let hub = Arc::clone(&server.hub);
    let answer = move || {
        encode(&Response::Accounting(history::answer(&hub.snapshot(), &hub.reader, &caller, &request, now_seconds())?))
    };
    Ok((off_thread(answer).await??, turn))
}

pub(super) async fn check_amendment(
    server: &Server,
    user: &User,
    caller: Arc<Caller>,
    request: accounting::AmendJobs,
) -> Result<JobAmendment, Refusal> {
    let _turn = user.reports.acquire().await.ok();
    let hub = Arc::clone(&server.hub);
    off_thread(move || history::check_amendment(&hub.snapshot(), &hub.reader, &caller, request, now_seconds())).await?
}

fn is_small(snapshot: &Snapshot, request: &Request) -> bool {
    match request {
        Request::Ping => true,
        Request::Jobs(query) => {
            let is_plain = query.filter.nodes.is_none() && query.targets.len() <= FEW;
            let is_single = |target: &control::Target| snapshot.jobs.array(target.job).is_none();
            let is_narrow = query.level < proto::query::Level::Shares || snapshot.nodes.len() <= FEW;
            let is_few = if query.targets.is_empty() {
                snapshot.jobs.by_id().len() <= FEW
            } else {
                query.targets.iter().all(is_single)
            };
            is_plain && is_narrow && is_few
        }
        _ => false,
    }
}

pub(super) fn encode(message: &impl Wire) -> Result<Vec<u8>, Refusal> {
    let mut frame = Vec::new();
    message.encode_into(&mut frame).map_err(failed)?;
    Ok(frame)
}

pub(super) fn failed(error: impl std::error::Error) -> Refusal {
    Refusal::new("Unspecified error").note(error.to_string())
}

const PIECE: u64 = 4 << 20;

/// A connection's copy of the state, which has no name on disk, and how much of it `trestle backup` has been sent.
#[derive(Default)]
pub(super) struct Backup(Option<(File, u64)>);

impl Backup {
    /// An encoded reply.
    pub async fn piece(&mut self, server: &Server, caller: &Caller, offset: u64) -> Result<Vec<u8>, Refusal> {
        if !server.hub.snapshot().policy.is_admin(caller) {
            return Err(Refusal::access_denied().note("only an administrator may back the cluster up"));
        }
        let failed = |cause: &dyn std::fmt::Display| Refusal::new("The backup failed").note(cause.to_string());
        let file = match self.0.take() {
            Some((file, sent)) if sent == offset => file,
            _ if offset > 0 => return Err(failed(&"the connection to the controller was lost; run it again")),
            _ => {
                tracing::info!("{} takes a backup of the state", caller.user);
                let reader = server.hub.reader.clone();
                off_thread(move || reader.copy()).await?.map_err(|error| failed(&error))?
            }
        };
        let read = move || {
            let mut piece = Vec::new();
            (&file).take(PIECE).read_to_end(&mut piece).map(|_| (file, piece))
        };
        let (file, piece) = off_thread(read).await?.map_err(|error| failed(&error))?;
        if !piece.is_empty() {
            self.0 = Some((file, offset + piece.len() as u64));
        }
        encode(&Response::Control(control::Reply::Piece(piece.into())))
    }
}
