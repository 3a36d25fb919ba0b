//! What the daemon and a supervisor tell each other. A supervisor may be older than the daemon, so fields travel by
//! name and may be missing.

use std::path::PathBuf;

use proto::node::{EndCause, StartStep, StepEnd};
use proto::{Bytes, Usage};
use serde::{Deserialize, Serialize};

use crate::confine::Cage;
use crate::lease::Lease;

pub const SCRIPT: &str = "slurm_script";

/// All that a supervisor needs. It never reads the configuration.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Plan {
    /// Without the batch script, which is in `folder`.
    pub start: StartStep,
    pub user: User,
    pub settings: Settings,
    pub cage: Cage,
    /// The step's own folder in the spool. It is made only for a script or for PMIx.
    pub folder: Bytes,
    /// Set when the supervisor is only to tell the user why the step cannot run.
    pub failure: Option<Failure>,
    /// The step's file in the spool. Once that is gone, no daemon can find the step again.
    pub journal: Bytes,
    /// As it stood when the step was handed over.
    pub lease: Option<Lease>,
}

impl Plan {
    pub fn script(&self) -> PathBuf {
        self.folder.as_path().join(SCRIPT)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Failure {
    /// The request is at fault.
    Launch(String),
    Node(String),
}

impl Failure {
    pub fn cause(&self) -> &str {
        let (Self::Launch(cause) | Self::Node(cause)) = self;
        cause
    }

    pub fn enter_in(self, end: &mut StepEnd) {
        end.exit = end.exit.worst(proto::Exit { code: 1, signal: 0 });
        match self {
            Self::Launch(cause) => end.launch_failure = Some(cause),
            Self::Node(cause) => end.node_failure = Some(cause),
        }
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct User {
    pub uid: u32,
    pub gid: u32,
    pub groups: Vec<u32>,
    pub home: Bytes,
    pub shell: Bytes,
}

/// The parts of the configuration that bear on a step, as they were when it started.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub node: String,
    pub conf: Bytes,
    /// Where the node is in the network, and what each part of that names.
    pub topology: (String, String),
    /// Another node's daemon runs on this host.
    pub shares_host: bool,
    pub kill_wait_secs: u32,
    pub unkillable_secs: u32,
    pub sample_secs: u32,
    pub file_append: bool,
    pub over_memory_kill: bool,
    pub vsize_factor: u32,
    pub task_prolog: Option<Bytes>,
    pub task_epilog: Option<Bytes>,
    pub prolog_timeout_secs: Option<u32>,
    pub epilog_timeout_secs: Option<u32>,
}

/// From the daemon.
#[derive(Debug, Serialize, Deserialize)]
pub enum Order {
    /// Comes with a command's socket, whose preface has been read.
    Serve,
    Signal {
        signal: i32,
        children: bool,
        #[serde(default, skip_serializing_if = "proto::fields::is_default")]
        whole_job: bool,
        #[serde(default, skip_serializing_if = "proto::fields::is_default")]
        grace_secs: u32,
    },
    End(EndCause),
    /// The controller lets the step run: under this lease, or without one.
    Renew(Option<Lease>),
    /// No controller served at this time, by [`crate::lease::now_ms`].
    Extend(u64),
    Suspend,
    Resume,
    Notify(String),
    Measure(u64),
    /// Asks for [`Report::Present`] again.
    Present,
    /// For an idle supervisor. Comes with the next step's journal, after a listening socket if the supervisor is new.
    Take,
}

/// From a supervisor.
#[derive(Debug, Serialize, Deserialize)]
pub enum Report {
    /// First on every connection, with the supervisor's pid. A connection may serve several steps in turn.
    Present(u32),
    Measured(u64, Box<Usage>),
    Stuck(Vec<u32>),
    Ended(Box<StepEnd>),
    /// Nothing of the step is left. The supervisor waits for [`Order::Take`], or for the connection to close.
    Idle,
}

pub fn now() -> proto::Time {
    jiff::Timestamp::now().as_second()
}
