//! What the daemon and a supervisor tell each other. A supervisor may be older than the daemon, so fields travel by
//! name and may be missing.

use std::path::PathBuf;
use std::time::Duration;

use proto::node::{EndCause, StartStep, StepEnd};
use proto::{Bytes, Usage};
use serde::{Deserialize, Serialize};

use crate::confine::Confinement;
use crate::lease::Lease;
use crate::user::User;

/// All that a supervisor needs. It never reads the configuration.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Plan {
    /// Without the batch script, which is in `folder`.
    pub start: StartStep,
    pub user: User,
    pub settings: Settings,
    #[serde(rename = "cage")]
    pub confinement: Confinement,
    /// The step's own folder in the spool. It is made only for a script or for PMIx.
    pub folder: Bytes,
    /// Set when the supervisor is only to tell the user why the step cannot run.
    pub failure: Option<Failure>,
    /// The step's file in the spool. Once that is gone, no daemon can find the step again.
    pub journal: Bytes,
    /// As it stood when the step was handed over.
    pub lease: Option<Lease>,
    pub private_folders: Vec<crate::private_folders::Mount>,
}

impl Plan {
    pub fn is_batch(&self) -> bool {
        self.start.batch.is_some()
    }

    pub fn is_extern(&self) -> bool {
        self.start.step.step == proto::StepId::Extern
    }

    /// Whether the supervisor has a mount namespace of its own.
    pub fn has_own_view(&self) -> bool {
        !self.private_folders.is_empty() || self.settings.adds_names
    }

    /// The ranks of this node's tasks. A batch script is one task.
    pub fn ranks(&self) -> Vec<u32> {
        if self.is_batch() { vec![0] } else { self.start.tasks.iter().map(|task| task.rank).collect() }
    }

    /// Every node of the step, with its ranks.
    pub fn layout(&self) -> Vec<(String, Vec<u32>)> {
        let Some(map) = &self.start.ranks else { return self.start.layout.clone() };
        let names = conf::hostlist::expand(&map.nodelist).unwrap_or_default();
        names.into_iter().zip(map.by_node()).collect()
    }

    pub fn oom_kills_step(&self, launch: &proto::stream::Launch) -> bool {
        launch.oom_kill_step.unwrap_or(self.settings.oom_kill_step)
    }

    pub fn script(&self) -> PathBuf {
        self.folder.as_path().join("slurm_script")
    }
}

/// Why a step could not run. The text goes to the user and the controller as it is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
pub enum Failure {
    /// The request is at fault.
    #[error("{0}")]
    Launch(String),
    #[error("{0}")]
    Node(String),
}

impl Failure {
    pub fn record_in(self, end: &mut StepEnd) {
        end.exit = end.exit.worst(proto::Exit { code: 1, signal: 0 });
        match self {
            Self::Launch(cause) => end.launch_failure = Some(cause),
            Self::Node(cause) => end.node_failure = Some(cause),
        }
    }
}

/// The parts of the configuration that bear on a step, as they were when it started.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub node: String,
    /// NodeAddr.
    pub address: String,
    pub conf: Bytes,
    /// Where the node is in the network, and what each part of that names.
    pub topology: (String, String),
    /// Another node's daemon runs on this host.
    pub shares_host: bool,
    pub kill_wait_secs: u32,
    pub unkillable_secs: u32,
    pub sample_secs: u32,
    pub file_append: bool,
    /// `enable_nss_slurm`.
    pub adds_names: bool,
    pub forwards_x11: bool,
    pub over_memory_kill: bool,
    #[serde(skip_serializing_if = "proto::fields::is_default")]
    pub oom_kill_step: bool,
    pub vsize_factor: u32,
    pub task_prolog: Option<Bytes>,
    pub task_epilog: Option<Bytes>,
    pub prolog_timeout_secs: Option<u32>,
    pub epilog_timeout_secs: Option<u32>,
    pub containers: crate::container_site::ContainerSite,
}

impl Settings {
    pub fn kill_wait(&self) -> Duration {
        Duration::from_secs(self.kill_wait_secs.into())
    }

    pub fn unkillable_after(&self) -> Duration {
        Duration::from_secs(self.unkillable_secs.max(1).into())
    }
}

/// From the daemon.
#[derive(Debug, Serialize, Deserialize)]
pub enum Order {
    /// Comes with a command's socket, whose preface has been read.
    Serve,
    Signal(Delivery),
    End(EndCause),
    /// The controller lets the step run: under this lease, or without one.
    Renew(Option<Lease>),
    /// No controller served at this time, by [`crate::lease::now_ms`].
    Extend(u64),
    Suspend,
    Resume,
    Notify(String),
    Measure(u64),
    /// Asks for [`Report::Activity`].
    Examine(u64),
    /// Asks for [`Report::Present`] again.
    Present,
    /// For the fork server. Comes with a new step's listening socket and its journal.
    Take,
}

/// A signal that a user has asked for, with the fields of [`proto::node::ToNode::Signal`].
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Delivery {
    pub signal: i32,
    pub children: bool,
    #[serde(default, skip_serializing_if = "proto::fields::is_default")]
    pub whole_job: bool,
    #[serde(default, skip_serializing_if = "proto::fields::is_default")]
    pub grace_secs: u32,
}

/// From a supervisor.
#[derive(Debug, Serialize, Deserialize)]
pub enum Report {
    /// First on every connection, with the supervisor's pid.
    Present(u32),
    Measured(u64, Box<Usage>),
    Stuck(Vec<u32>),
    Activity(proto::activity::Activity),
    Serving(proto::service::Endpoint),
    Ended(Box<StepEnd>),
    /// An older supervisor sends it after its end, and exits when the connection closes.
    Idle,
}

pub fn now() -> proto::Time {
    jiff::Timestamp::now().as_second()
}
