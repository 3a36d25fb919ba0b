//! What goes into the core, and what comes out.

use std::sync::Arc;

use conf::Config;
use proto::node::{FromNode, StartStep, ToNode};
use proto::{Bytes, Caller, JobId, JobKey, Response, Submission, accounting, control};

use crate::accounts::Finding;
use crate::inquiry::Inquiry;
use crate::model::Job;
use crate::{Change, JobAmendment, Payload};

/// Milliseconds since 1970, UTC.
pub type Millis = i64;

/// Names a command's connection. It is never used for a second one.
pub type ClientId = u64;

/// Names a node daemon's connection, likewise.
pub type SessionId = u64;

#[derive(Debug)]
pub enum Input {
    /// Any control request but `Submit`, `Crontab` and `Reconfigure`, which need work that the core cannot do.
    Request {
        client: ClientId,
        caller: Arc<Caller>,
        request: control::Request,
    },
    /// A submission that job_submit.lua has passed, with its `batch` moved into `payload`.
    Submit {
        client: ClientId,
        caller: Arc<Caller>,
        submission: Box<Submission>,
        payload: Option<Arc<Payload>>,
    },
    /// From `owner` or from someone who may act for them, with each entry's `batch` moved into `payloads`.
    Crontab {
        client: ClientId,
        owner: Arc<Caller>,
        update: Box<proto::crontab::CrontabUpdate>,
        payloads: Vec<Arc<Payload>>,
    },
    Accounting {
        client: ClientId,
        caller: Arc<Caller>,
        change: Box<accounting::Change>,
    },
    /// The same, once the shell has worked out [`Core::draft`](crate::Core::draft).
    Drafted {
        client: ClientId,
        caller: Arc<Caller>,
        change: Box<accounting::Change>,
        drafted: Box<crate::accounts::Drafted>,
    },
    Import {
        client: ClientId,
        step: crate::import::ImportStep,
    },
    Amend {
        client: ClientId,
        caller: Arc<Caller>,
        checked: Box<JobAmendment>,
    },
    /// A configuration that has been read anew, for a caller who passed `Snapshot::is_admin` or for a signal.
    Reconfigure {
        client: Option<ClientId>,
        config: Arc<Config>,
    },
    /// What the user database has said.
    Identities(Vec<Finding>),
    /// Needed only for a connection that asked to watch a job, or for a step.
    ClientGone(ClientId),
    Node {
        session: SessionId,
        message: FromNode,
    },
    /// The daemon has closed its connection. `NodeGone` follows, as it does however a connection ends.
    NodeHungUp(SessionId),
    NodeGone(SessionId),
    /// The answer to `Effect::Hook` for a prolog.
    PrologDone {
        job: JobKey,
        failure: Option<String>,
    },
}

/// The changes must be committed, and the snapshot published, before any of the effects leaves, in order.
#[derive(Debug, Default)]
pub struct Output {
    pub changes: Vec<Change>,
    pub effects: Vec<Effect>,
}

#[derive(Debug)]
pub enum Effect {
    /// A reply or an event. It is dropped if the connection is gone.
    Client(ClientId, Response),
    /// Its answer is to be worked out, and sent to the client.
    Inquiry(ClientId, Box<Inquiry>),
    Node(SessionId, ToNode),
    /// `ToNode::StartStep`, once `batch.payload` has been filled from `Store::payload`.
    StartBatch {
        session: SessionId,
        start: Box<StartStep>,
        payload: JobId,
        /// The node would run the script on the host, even if the payload has a container.
        predates_containers: bool,
    },
    /// Closes a node's connection, after what was sent before.
    Disconnect(SessionId),
    /// Runs PrologSlurmctld or EpilogSlurmctld. The variables are the job's; the script's context is still to add.
    Hook {
        kind: HookKind,
        job: Arc<Job>,
        environment: Vec<(String, Bytes)>,
    },
    /// Runs a power-saving program on a hostlist.
    Power {
        program: PowerProgram,
        action: conf::PowerAction,
        nodelist: String,
    },
    /// Runs a trigger's program as its user, with one more argument.
    Trigger {
        trigger: proto::trigger::Trigger,
        argument: String,
    },
    /// Runs ResvProlog or ResvEpilog for the reservation of this name.
    ReservationHook(HookKind, String),
    /// Sends mail that the job asked for. `event` is a word of `--mail-type`.
    Mail {
        event: &'static str,
        job: Arc<Job>,
        environment: Vec<(String, Bytes)>,
    },
    Log(tracing::Level, String),
    Shutdown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HookKind {
    Prolog,
    Epilog,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PowerProgram {
    Resume,
    Suspend,
    ResumeFail,
    /// RebootProgram, where it runs on the controller.
    Reboot,
}
