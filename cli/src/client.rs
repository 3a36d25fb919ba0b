//! A command's connection to the controller: blocking, opened on first use, and opened again after a restart.

mod contact;
mod lost_answer;
pub(crate) mod working;

use std::collections::VecDeque;
use std::io;
use std::net::{TcpStream, ToSocketAddrs};
use std::os::fd::{AsFd, BorrowedFd};
use std::path::Path;
use std::time::{Duration, Instant};

use conf::ClientConfig;
use nix::unistd::geteuid;
use proto::control::{self, Event, JobAction, Verb};
use proto::transport::{self, Auth, Backoff, Channel, Dialer, Key, Label, Munge, Opening, local};
use proto::{Code, Refusal, Request, Response, Wire};
use service::{Outside, find_user, short_hostname};

use self::contact::Contact;
use crate::failure::{self, Failure};

const LONGEST_PAUSE: Duration = Duration::from_millis(500);
/// A report on years of history, or a copy of them, may take a while.
const ACCOUNTING_TIMEOUT: Duration = Duration::from_secs(15 * 60);

/// Every failure is a [`Refusal`]. An outage has [`Code::Unavailable`] and Slurm's words for one.
pub(crate) struct Client {
    config: ClientConfig,
    channel: Option<Channel>,
    dialer: Option<Dialer>,
    /// The events that came while `call` waited for its reply.
    events: VecDeque<Event>,
    /// Set if the last try met one.
    outage: Option<Contact>,
}

impl Client {
    /// Reads the configuration, and does not connect yet.
    pub(crate) fn new() -> Result<Self, Failure> {
        Ok(Self::with_config(working::Working::config()?))
    }

    pub(crate) fn with_config(config: ClientConfig) -> Self {
        Self { config, channel: None, dialer: None, events: VecDeque::new(), outage: None }
    }

    pub(crate) fn config(&self) -> &ClientConfig {
        &self.config
    }

    /// For a command that sits outages out, after each try. It fails once this host is cut off from the whole cluster.
    pub(crate) fn check_contact(&mut self) -> Result<(), Refusal> {
        self.outage.as_mut().map_or(Ok(()), |contact| contact.check(&self.config))
    }

    /// Sends a request and waits for its reply, trying again through an outage of up to MessageTimeout. The reply is
    /// never `Response::Refused` or `Response::Event`. A refusal says so if the request may have been carried out.
    pub(crate) fn call(&mut self, request: &Request) -> Result<Response, Refusal> {
        let earlier = self.events.len();
        let outcome = self.call_until_answered(request, earlier);
        if goes_through_lua(request) {
            for event in self.events.split_off(earlier) {
                match event {
                    Event::Message(text) if outcome.is_ok() => failure::info(text),
                    Event::Message(text) => failure::info(format_args!("error: {text}")),
                    event => self.events.push_back(event),
                }
            }
        }
        outcome
    }

    /// `earlier` events were there before the first try.
    fn call_until_answered(&mut self, request: &Request, earlier: usize) -> Result<Response, Refusal> {
        let reply_timeout = if is_slow(request) { ACCOUNTING_TIMEOUT } else { self.timeout() };
        let give_up = Instant::now() + self.timeout();
        let mut backoff = Backoff::up_to(LONGEST_PAUSE);
        let mut answer_lost = false;
        loop {
            let refusal = match self.send(request).map(|()| self.reply(Instant::now() + reply_timeout)) {
                Ok(Ok(Response::Refused(refusal))) | Err(refusal) => refusal,
                Ok(Ok(response)) if answer_lost => return Ok(lost_answer::after_retry(response)),
                Ok(Ok(response)) => return Ok(response),
                Ok(Err(error)) => {
                    answer_lost = true;
                    self.drop_connection(&error)
                }
            };
            let may_retry = refusal.code == Code::Unavailable && (!answer_lost || is_repeatable(request));
            if !may_retry || Instant::now() >= give_up {
                return Err(if answer_lost { lost_answer::with_advice(request, refusal) } else { refusal });
            }
            self.disconnect();
            if goes_through_lua(request) {
                self.events.truncate(earlier);
            }
            std::thread::sleep(backoff.pause());
        }
    }

    /// Connects if need be and writes a request, once. With `receive` it serves a request whose reply may take any time.
    pub(crate) fn send(&mut self, request: &Request) -> Result<(), Refusal> {
        let deadline = Instant::now() + self.timeout();
        let channel = match self.connected() {
            Ok(channel) => channel,
            Err(refusal) => {
                self.outage.get_or_insert_with(Contact::lost);
                return Err(refusal);
            }
        };
        let mut write = || {
            let mut frame = Vec::new();
            request.encode_into(&mut frame)?;
            if frame.len() > transport::MAX_FRAME {
                return Err(transport::Error::TooLarge { size: frame.len(), limit: transport::MAX_FRAME });
            }
            channel.queue_frame(&frame)?;
            match channel.drain(Some(deadline)) {
                // A forwarder that cannot reach the controller has said why before closing.
                Err(transport::Error::Closed) if channel.fill().is_ok() => Ok(()),
                written => written,
            }
        };
        write().map_err(|error| self.drop_connection(&error))
    }

    /// The next event or reply, or nothing by the deadline; a deadline of now does not block. After an error with
    /// `Code::Unavailable` the connection is gone: pause (see `Backoff`), then send `Watch` or the request again.
    pub(crate) fn receive(&mut self, deadline: Option<Instant>) -> Result<Option<Response>, Refusal> {
        if let Some(event) = self.events.pop_front() {
            return Ok(Some(Response::Event(event)));
        }
        match self.read(deadline) {
            Ok(Response::Refused(refusal)) => {
                if refusal.code == Code::Unavailable {
                    self.disconnect();
                }
                Err(refusal)
            }
            Ok(response) => Ok(Some(response)),
            Err(transport::Error::TimedOut) => Ok(None),
            Err(error) => Err(self.drop_connection(&error)),
        }
    }

    /// What to poll for input, while connected. Before polling, call `receive` until it gives nothing.
    pub(crate) fn fd(&self) -> Option<BorrowedFd<'_>> {
        self.channel.as_ref().map(Channel::as_fd)
    }

    /// Closes the connection, which withdraws a waiting step request and ends every watch.
    pub(crate) fn disconnect(&mut self) {
        self.channel = None;
    }

    /// Asks once, without retrying, and gives the place among the SlurmctldHost lines of the controller that answered.
    pub(crate) fn ping(&mut self) -> Result<usize, Refusal> {
        let deadline = Instant::now() + self.timeout();
        self.disconnect();
        let channel = self.connected()?;
        let answer = channel.queue_frame(&[]).and_then(|()| match channel.receive_frame(Some(deadline))? {
            [] => Ok(None),
            frame => Ok(Some(Response::decode(frame)?)),
        });
        let label = channel.peer_label().unwrap_or_default();
        self.disconnect();
        match answer.map_err(|error| refusal(&error))? {
            Some(Response::Refused(refusal)) => Err(refusal),
            _ => Ok(self.dialer.as_ref().map_or(local::controller_index(label), Dialer::current)),
        }
    }

    /// Whether the controller at this place among the SlurmctldHost lines holds its port, as one that stands by does.
    pub(crate) fn is_standing_by(&self, place: usize) -> bool {
        let address = self.config.controllers.get(place).map(|controller| controller.address.as_str());
        let addresses = address.and_then(|address| (address, self.config.slurmctld_port).to_socket_addrs().ok());
        addresses.into_iter().flatten().any(|address| TcpStream::connect_timeout(&address, LONGEST_PAUSE).is_ok())
    }

    fn timeout(&self) -> Duration {
        message_timeout(&self.config)
    }

    fn reply(&mut self, deadline: Instant) -> transport::Result<Response> {
        loop {
            match self.read(Some(deadline))? {
                Response::Event(event) => self.events.push_back(event),
                response => return Ok(response),
            }
        }
    }

    fn read(&mut self, deadline: Option<Instant>) -> transport::Result<Response> {
        let response = self.channel.as_mut().ok_or(transport::Error::Closed)?.receive(deadline)?;
        match response {
            Response::Refused(Refusal { code: Code::Unavailable, .. }) => {
                self.outage.get_or_insert_with(Contact::lost);
            }
            _ => self.outage = None,
        }
        Ok(response)
    }

    fn drop_connection(&mut self, error: &transport::Error) -> Refusal {
        self.disconnect();
        self.outage.get_or_insert_with(Contact::lost);
        refusal(error)
    }

    fn connected(&mut self) -> Result<&mut Channel, Refusal> {
        let mut channel = match (self.channel.take(), &self.config.auth) {
            (Some(channel), _) => channel,
            (None, conf::Auth::Slurm) => connect_locally(&self.config)?,
            (None, conf::Auth::Munge { .. }) => self.dial()?,
        };
        channel.set_limit(transport::MAX_REPLY);
        Ok(self.channel.insert(channel))
    }

    fn dial(&mut self) -> Result<Channel, Refusal> {
        let dialer = match self.dialer.take() {
            Some(dialer) => dialer,
            None => dialer(&self.config, &self.config.key_file())
                .map_err(|error| Refusal::new(transport::NOT_AUTHENTIC).note(error.to_string()))?,
        };
        let mut channel = self.dialer.insert(dialer).connect().map_err(|error| refusal(&error))?;
        transport::fail_when_silent(&channel, self.timeout() * 2).map_err(|error| refusal(&error.into()))?;
        let (uid, gid) = service::own_ids();
        let opening = Opening::Command { uid, gid, host: short_hostname() };
        channel.queue(&opening).map_err(|error| refusal(&error))?;
        Ok(channel)
    }
}

/// `PROGRAM: error: PHRASE` and the notes.
impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        let start = refusal.limit.map_or(Failure::silent(1), Failure::error);
        start.and_error(refusal.phrase).note(refusal.notes.join("\n"))
    }
}

fn message_timeout(config: &ClientConfig) -> Duration {
    Duration::from_secs(config.message_timeout_secs.max(1).into())
}

/// Dials the configured controllers. Under auth/slurm it reads slurm.key, so only a daemon can make one.
pub(crate) fn dialer(config: &ClientConfig, key: &Path) -> io::Result<Dialer> {
    let auth = match &config.auth {
        conf::Auth::Slurm => Auth::Key(Key::from_file(key)?),
        conf::Auth::Munge { socket } => Auth::Munge {
            munge: Munge::load(socket.as_deref())?,
            controller_uid: match Outside::read().filter(|_| !config.is_other_cluster) {
                Some(outside) => outside.controller_uid,
                None => find_user(&config.slurm_user).map_or(0, |user| user.uid.as_raw()),
            },
        },
    };
    let addresses = config.controllers.iter().map(|controller| (controller.address.clone(), config.slurmctld_port));
    Ok(Dialer::new(addresses.collect(), auth, message_timeout(config)))
}

/// A request carries the user's environment, so it goes only to a socket that the cluster's own users hold.
fn connect_locally(config: &ClientConfig) -> Result<Channel, Refusal> {
    let is_trusted = |owner: u32| {
        let is_owner = |name: &String| find_user(name).is_ok_and(|user| user.uid.as_raw() == owner);
        owner == 0 || owner == geteuid().as_raw() || is_owner(&config.slurm_user) || is_owner(&config.slurmd_user)
    };
    // A container shows every other user as nobody, and has only its node's socket.
    let outside = Outside::read();
    let is_trusted = |owner| outside.is_some() || is_trusted(owner);
    let of_host = config.local_sockets().take_while(|_| outside.is_none());
    let mut causes = Vec::new();
    for path in outside.iter().map(|outside| config.socket_for_cluster(outside.socket.clone())).chain(of_host) {
        let cause = match local::connect(&path).and_then(|socket| Ok((local::peer(&socket)?.0, socket))) {
            Ok((owner, socket)) if is_trusted(owner) => return Ok(Channel::local(socket, Label::default())),
            Ok((owner, _)) => format!("it is held by uid {owner}, who is not root, SlurmUser or SlurmdUser"),
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            Err(error) => error.to_string(),
        };
        causes.push(format!("{}: {cause}", path.display()));
    }
    causes.truncate(3);
    if causes.is_empty() && config.is_other_cluster {
        let name = &config.cluster_name;
        causes
            .push(format!("no daemon on this host has the key of cluster {name}; restart sackd, slurmd or slurmctld"));
    } else if causes.is_empty() {
        let socket = config.controller_socket();
        causes.push(format!("no slurmctld, slurmd or sackd is running on this host: there is no {}", socket.display()));
    }
    Err(Refusal { notes: causes, ..Refusal::coded(Code::Unavailable, transport::UNREACHABLE) })
}

fn refusal(error: &transport::Error) -> Refusal {
    use transport::Error;
    let refusal = match error {
        Error::TimedOut => Refusal::coded(Code::Unavailable, transport::TIMED_OUT),
        Error::Closed | Error::Io(_) => Refusal::coded(Code::Unavailable, transport::UNREACHABLE),
        Error::Authentication(_) => Refusal::new(transport::NOT_AUTHENTIC),
        Error::Version { .. } | Error::Foreign | Error::Malformed(_) => {
            Refusal::new("Incompatible versions of client and server code")
        }
        Error::TooLarge { .. } => Refusal::new("Insane message length"),
    };
    refusal.note(error.to_string())
}

/// Whether the reply may take longer than MessageTimeout while the controller is well.
fn is_slow(request: &Request) -> bool {
    const MANY_TARGETS: usize = 1000;
    match request {
        // The controller goes through the jobs in slices, and serves others between them.
        Request::Control(control::Request::Jobs { targets, .. }) => targets.is_empty() || targets.len() > MANY_TARGETS,
        Request::Accounting(_) | Request::Control(control::Request::Backup { .. }) => true,
        _ => false,
    }
}

/// Whether a request whose reply was lost may be sent again, though it may have taken effect.
fn is_repeatable(request: &Request) -> bool {
    let is_absolute = |settings: &control::Settings| !settings.iter().any(|(key, _)| key.ends_with(['+', '-']));
    match request {
        Request::Control(control::Request::Jobs { action, .. }) => match action {
            JobAction::Update(settings) => is_absolute(settings),
            action => !matches!(
                action,
                JobAction::Signal { .. } | JobAction::Requeue { .. } | JobAction::SpecialExit | JobAction::Notify(_)
            ),
        },
        Request::Control(control::Request::Admin { verb, settings, .. }) => {
            *verb == Verb::Update && is_absolute(settings)
        }
        Request::Control(control::Request::Shutdown { .. } | control::Request::SetTrigger(_)) => false,
        Request::Control(_) | Request::Query(_) => true,
        Request::Accounting(request) => !matches!(request, proto::accounting::Request::Change(_)),
    }
}

/// Whether job_submit.lua sees the request. What it has to say comes as messages before the reply.
fn goes_through_lua(request: &Request) -> bool {
    matches!(
        request,
        Request::Control(
            control::Request::Submit(_)
                | control::Request::Crontab(_)
                | control::Request::Jobs {
                    action: JobAction::Update(_) | JobAction::Hold { .. } | JobAction::Release,
                    ..
                }
        )
    )
}
