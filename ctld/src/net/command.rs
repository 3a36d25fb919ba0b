//! A command's connection: its requests, their replies, and the events of the jobs that it follows.

use std::collections::VecDeque;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use proto::control::{self, Event};
use proto::transport::{self, Error, Link, MAX_VALUES, Writer, count_values};
use proto::{Caller, Code, JobKind, Refusal, Request, Response, Wire, accounting};
use tokio::sync::SemaphorePermit;
use trestle_core::{ClientId, Input};

use super::changes::{self, Change};
use super::import::Import;
use super::queries::{self, Backup};
use super::server::{Server, stopping};
use super::tally::Arrival;
use super::users::User;
use super::{crontab, reconfigure, submit};
use crate::hub::Outbox;

/// How long a command may leave its replies unread.
const STALLED: Duration = Duration::from_secs(60);
/// How many of a connection's requests the core may hold. A command asks one thing at a time, but may give up on a wait.
const MOST_UNANSWERED: usize = 4;

/// Who runs a command, and where.
pub(super) struct Origin<'a> {
    pub uid: u32,
    pub gid: u32,
    pub host: &'a str,
    /// Where the command connects from, if `host` is only its own word.
    pub address: Option<IpAddr>,
}

/// Serves one command, and returns `Ok` when it has said goodbye with an empty frame.
pub(super) async fn serve(
    server: &Server,
    link: &mut Link,
    user: Result<Arc<User>, Refusal>,
    Origin { uid, gid, host, address }: Origin<'_>,
) -> transport::Result<()> {
    let user = match user {
        Ok(user) => user,
        Err(refusal) => return hang_up(&mut link.writer, refusal),
    };
    let caller = match server.directory.identify(uid, gid, host).await {
        Ok(caller) => caller,
        Err(refusal) => return hang_up(&mut link.writer, refusal),
    };
    link.reader.share(user.requests.clone());
    Connection::new(server, &user, caller, address).run(link).await
}

/// Serves one request from within the process, with every check that a command's gets.
pub(super) async fn serve_once(
    server: &Server,
    caller: Arc<Caller>,
    frame: &[u8],
    messages: &mut Vec<String>,
) -> Result<Response, Refusal> {
    let user = server.users.admit(caller.uid)?;
    let mut closing = server.closing.subscribe();
    let mut connection = Connection::new(server, &user, caller, None);
    if let Handled::Answered(reply, _) = connection.handle(frame, messages).await? {
        return Response::decode(&reply).map_err(queries::failed);
    }
    loop {
        let response = tokio::select! {
            biased;
            response = next(&mut connection.outbox) => response,
            _ = closing.changed() => None,
        };
        match response.map(|response| *response) {
            Some(Response::Event(_)) => {}
            Some(response) => {
                connection.arrivals.iter().for_each(|arrival| server.tally.answered(arrival, &connection.caller));
                return Ok(response);
            }
            None => return Err(stopping()),
        }
    }
}

fn can_become(uid: u32) -> bool {
    let own = nix::unistd::geteuid();
    own.is_root() || own.as_raw() == uid
}

fn hang_up(writer: &mut Writer, refusal: Refusal) -> transport::Result<()> {
    writer.queue(&Response::Refused(refusal))?;
    writer.try_flush()?;
    Err(Error::Closed)
}

struct Connection<'a> {
    server: &'a Server,
    user: &'a User,
    caller: Arc<Caller>,
    /// Set while the caller's host has yet to be checked against this address.
    address: Option<IpAddr>,
    /// Opened for the first request that goes to the core.
    outbox: Option<Outbox<'a, Box<Response>>>,
    unanswered: usize,
    /// Of the requests that have yet to be answered, oldest first.
    arrivals: VecDeque<Arrival>,
    /// Whether the core may be keeping something for this connection.
    follows: bool,
    backup: Backup,
    import: Import,
}

/// What a request comes to here.
enum Handled<'a> {
    /// The core will answer.
    Passed,
    /// An encoded reply, with the turn that making it took.
    Answered(Vec<u8>, Option<SemaphorePermit<'a>>),
}

impl<'a> Connection<'a> {
    fn new(server: &'a Server, user: &'a User, caller: Arc<Caller>, address: Option<IpAddr>) -> Self {
        Self {
            server,
            user,
            caller,
            address,
            outbox: None,
            unanswered: 0,
            arrivals: VecDeque::new(),
            follows: false,
            backup: Backup::default(),
            import: Import::default(),
        }
    }

    /// The host counts for AllocNodes and in the log of changes. Queries have no use for it, and never wait for DNS.
    async fn check_host(&mut self, request: &Request) {
        let may_change = matches!(
            request,
            Request::Control(_) | Request::Accounting(accounting::Request::Change(_) | accounting::Request::Amend(_))
        );
        if may_change && let Some(address) = self.address.take() {
            let host = self.server.hosts.name(self.server.hub.snapshot(), &self.caller.host, address).await;
            Arc::make_mut(&mut self.caller).host = host;
        }
    }

    async fn run(&mut self, link: &mut Link) -> transport::Result<()> {
        let Link { reader, writer, .. } = link;
        let mut closing = self.server.closing.subscribe();
        loop {
            let mut turn = None;
            tokio::select! {
                biased;
                response = next(&mut self.outbox) => {
                    let response = response.ok_or(Error::Closed)?;
                    if !matches!(*response, Response::Event(_)) {
                        self.unanswered = self.unanswered.saturating_sub(1);
                        if let Some(arrival) = self.arrivals.pop_front() {
                            self.server.tally.answered(&arrival, &self.caller);
                        }
                    }
                    writer.queue(&*response)?;
                }
                // The core has stopped, and all that it did has been answered.
                _ = closing.changed() => {
                    return hang_up(writer, stopping());
                }
                frame = reader.receive_frame(), if self.unanswered < MOST_UNANSWERED => {
                    let frame = match frame {
                        Ok([]) => {
                            writer.queue_frame(&[])?;
                            return self.flush(writer, None).await;
                        }
                        Err(error @ Error::TooLarge { .. }) => return hang_up(writer, too_large(&error)),
                        frame => frame?,
                    };
                    let mut messages = Vec::new();
                    // Boxed, so that a command that only waits costs little.
                    let handled = Box::pin(self.handle(frame, &mut messages)).await;
                    let has_messages = !messages.is_empty();
                    for message in messages {
                        writer.queue(&Response::Event(Event::Message(message)))?;
                    }
                    match handled {
                        Ok(Handled::Passed) => {
                            self.unanswered += 1;
                            if !has_messages {
                                continue;
                            }
                        }
                        Ok(Handled::Answered(reply, held)) => {
                            turn = held;
                            writer.queue_frame(&reply)?;
                        }
                        Err(refusal) => writer.queue(&Response::Refused(refusal))?,
                    }
                }
            }
            self.flush(writer, turn).await?;
        }
    }

    /// The turn is kept until what is left unwritten fits the user's budget, so unread replies cannot pile up.
    async fn flush(&self, writer: &mut Writer, turn: Option<SemaphorePermit<'_>>) -> transport::Result<()> {
        writer.try_flush()?;
        if writer.queued() == 0 {
            return Ok(());
        }
        let _permit = self.user.replies.acquire(writer.queued()).await;
        drop(turn);
        tokio::time::timeout(STALLED, writer.flush()).await?
    }

    /// What job_submit.lua has to say is added to `messages`.
    async fn handle(&mut self, frame: &[u8], messages: &mut Vec<String>) -> Result<Handled<'a>, Refusal> {
        self.user.count_request()?;
        let request = decode(frame)?;
        let arrival = Arrival::of(&request);
        let handled = self.route(request, frame, messages).await;
        match handled {
            Ok(Handled::Passed) => self.arrivals.push_back(arrival),
            _ => self.server.tally.answered(&arrival, &self.caller),
        }
        handled
    }

    async fn route(
        &mut self,
        request: Request,
        frame: &[u8],
        messages: &mut Vec<String>,
    ) -> Result<Handled<'a>, Refusal> {
        self.check_host(&request).await;
        let Self { server, user, .. } = *self;
        let caller = Arc::clone(&self.caller);
        let input = match request {
            Request::Query(query) => {
                let (reply, turn) = queries::view(server, user, caller, query).await?;
                return Ok(Handled::Answered(reply, turn));
            }
            Request::Accounting(accounting::Request::Change(change)) => {
                if server.hub.snapshot().policy.manages_accounts(&caller) {
                    server.directory.prepare_accounts(&change).await;
                }
                Input::Accounting { client: self.client(), caller, change: Box::new(change) }
            }
            Request::Accounting(accounting::Request::Import(request)) => {
                return Ok(Handled::Answered(self.import.handle(server, caller, *request).await?, None));
            }
            Request::Accounting(accounting::Request::Amend(request)) => {
                let dry_run = request.dry_run;
                let checked = queries::check_amendment(server, user, Arc::clone(&caller), *request).await?;
                if dry_run || checked.attempts.is_empty() {
                    let reply = queries::encode(&Response::Accounting(accounting::Reply::Changed(checked.report)))?;
                    return Ok(Handled::Answered(reply, None));
                }
                Input::Amend { client: self.client(), caller, checked: Box::new(checked) }
            }
            Request::Accounting(request) => {
                let (reply, turn) = queries::report(server, user, caller, request).await?;
                return Ok(Handled::Answered(reply, turn));
            }
            Request::Control(control::Request::Backup { offset }) => {
                return Ok(Handled::Answered(self.backup.piece(server, &caller, offset).await?, None));
            }
            Request::Control(control::Request::Reconfigure) => {
                if !server.hub.snapshot().policy.is_admin(&caller) {
                    return Err(Refusal::coded(Code::AccessDenied, "Invalid user id")
                        .note("only an administrator may reconfigure the cluster"));
                }
                tracing::info!("change by {}({}) on {}: reconfigure", caller.user, caller.uid, caller.host);
                reconfigure::run(server, Some(self.client())).await?;
                return Ok(Handled::Passed);
            }
            Request::Control(control::Request::SetLogLevel(level)) => {
                server.log_level.set(&server.logging, &server.hub.snapshot(), &caller, &level)?;
                return Ok(Handled::Answered(queries::encode(&Response::Control(control::Reply::Done))?, None));
            }
            Request::Control(request @ control::Request::ResetStatistics) => {
                if server.hub.snapshot().policy.is_operator(&caller) {
                    server.tally.reset();
                }
                Input::Request { client: self.client(), caller, request }
            }
            Request::Control(control::Request::SetTrigger(_)) if !can_become(caller.uid) => {
                return Err(Refusal::access_denied()
                    .note("a trigger runs as its user, and the controller is not root; set it as SlurmUser"));
            }
            Request::Control(control::Request::Token { user, seconds }) => {
                let token = server.tokens.issue(caller, user.as_deref(), seconds).await?;
                let reply = queries::encode(&Response::Control(control::Reply::Lines(vec![token])))?;
                return Ok(Handled::Answered(reply, None));
            }
            Request::Control(control::Request::Submit(submission)) => {
                self.follows |= submission.watch || submission.kind != JobKind::Batch;
                server.directory.introduce(caller.uid);
                let (submission, payload) =
                    submit::prepare(server, user, &caller, submission, false, frame.len(), messages).await?;
                Input::Submit { client: self.client(), caller, submission, payload }
            }
            Request::Control(control::Request::Crontab(mut update)) => {
                let (owner, payloads) =
                    crontab::prepare(server, user, caller, &mut update, frame.len(), messages).await?;
                Input::Crontab { client: self.client(), owner, update, payloads }
            }
            Request::Control(request) => {
                self.follows = true;
                submit::check_request(&request, frame.len())?;
                if let control::Request::Jobs { targets, filter, action } = &request
                    && server.hub.config().hooks.job_submit_lua.is_some()
                    && let Some(proposal) = changes::proposal(action)
                {
                    let change = Change { server, user, caller, filter, action, messages };
                    return Ok(Handled::Answered(queries::encode(&change.make(targets, proposal).await?)?, None));
                }
                server.directory.prepare(&caller, &request).await;
                Input::Request { client: self.client(), caller, request }
            }
        };
        server.hub.input(input);
        Ok(Handled::Passed)
    }

    fn client(&mut self) -> ClientId {
        let server = self.server;
        self.outbox.get_or_insert_with(|| server.hub.routes.open_command()).id
    }
}

impl Drop for Connection<'_> {
    fn drop(&mut self) {
        if self.follows
            && let Some(outbox) = &self.outbox
        {
            self.server.hub.input(Input::ClientGone(outbox.id));
        }
    }
}

async fn next(outbox: &mut Option<Outbox<'_, Box<Response>>>) -> Option<Box<Response>> {
    match outbox {
        Some(outbox) => outbox.messages.recv().await,
        None => std::future::pending().await,
    }
}

fn decode(frame: &[u8]) -> Result<Request, Refusal> {
    if frame.len() > MAX_VALUES && count_values(frame) > MAX_VALUES {
        return Err(too_large(&format_args!("a request may hold {MAX_VALUES} values")));
    }
    Request::decode(frame)
        .map_err(|error| Refusal::new("Incompatible versions of client and server code").note(error.to_string()))
}

fn too_large(cause: &dyn std::fmt::Display) -> Refusal {
    Refusal::new("Insane message length").note(cause.to_string())
}
