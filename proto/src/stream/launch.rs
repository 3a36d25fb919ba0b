//! What srun asks a node to run.

use serde::{Deserialize, Serialize};

use crate::{Bytes, Limit, Time};

message! {
    /// Ranks in it, and in every other message, are the step's own, as in its grant.
    pub struct Launch {
        /// A task runs the first command that names its rank or names none.
        pub commands: Vec<Command>,
        /// For sbcast: instead of a command, each task copies its input to a file.
        pub copy: Option<FileCopy>,
        /// `NAME=value` entries. The job's, the step's, the node's and the task's variables are laid over them.
        pub environment: Vec<Bytes>,
        /// Entries laid over the job's and the step's in turn, such as the totals of a heterogeneous step.
        pub overrides: Vec<Bytes>,
        /// Absolute. If the node lacks it, the tasks say so and run in /tmp.
        pub work_dir: Bytes,
        pub umask: u32,
        pub limits: Vec<Limit>,
        pub stdin: Input,
        pub stdout: Output,
        pub stderr: Output,
        /// `--open-mode`; unset follows JobFileAppend, and a requeued job always appends.
        pub append: Option<bool>,
        /// Put the rank before each line in files that the node writes.
        pub label: bool,
        pub unbuffered: bool,
        pub terminal: Option<Terminal>,
        /// As typed.
        pub cpu_bind: Option<String>,
        pub mem_bind: Option<String>,
        pub mpi: Mpi,
        /// `--x11`: the nodes whose tasks get a display that leads to the command.
        pub display: Option<DisplayNodes>,
        /// Set when the step is one part of a heterogeneous one.
        pub world: Option<World>,
        pub task_prolog: Option<Bytes>,
        pub task_epilog: Option<Bytes>,
        /// Seconds between samples of use, from `--acctg-freq`.
        pub sample_seconds: Option<u32>,
        /// For how many seconds the command's host may be silent before it counts as gone.
        pub silence_seconds: Option<u64>,
        pub container: Option<Box<crate::container::Container>>,
        /// What the image's tag stood for when the step was launched, so that all of its nodes run one image.
        pub image_digest: Option<String>,
        /// Unset follows TaskPluginParam.
        pub oom_kill_step: Option<bool>,
        pub wait_for_children: bool,
        /// The command wants `FromStep::Started`.
        pub reports_start: bool,
    }

    pub struct Command {
        pub ranks: Vec<u32>,
        /// A first word without a slash is looked for in the task's PATH, then in its working folder.
        pub arguments: Vec<Bytes>,
    }

    pub struct FileCopy {
        /// A file name pattern; a relative one is under the working folder.
        pub path: Bytes,
        /// The file's name there, should `path` be a folder.
        pub source_name: Bytes,
        /// Input of another length is an error, and leaves no file.
        pub size: u64,
        pub mode: u32,
        /// Replace a file that exists.
        pub force: bool,
        /// The times of last access and last change to give the copy.
        pub times: Option<(Time, Time)>,
    }

    /// `--pty`. That task's input and both its outputs are a terminal, reported as standard output. Other tasks follow
    /// `stdin`, `stdout` and `stderr`.
    #[derive(Copy, Eq)]
    pub struct Terminal {
        pub rank: u32,
        pub size: WindowSize,
    }

    #[derive(Copy, Eq)]
    pub struct WindowSize {
        pub rows: u16,
        pub columns: u16,
    }

    /// All the parts of a heterogeneous step, which MPI sees as one.
    #[derive(Eq)]
    pub struct World {
        /// The same in every part, and unique in the cluster: the first part's `JOB.STEP`.
        pub name: String,
        /// The nodes of every part in turn, with their ranks in the whole. [`Exchange`](super::Exchange) numbers nodes
        /// in this order.
        pub nodes: Vec<(String, Vec<u32>)>,
        /// Which part this is, and how many nodes and tasks come before it.
        pub part: u32,
        pub node_offset: u32,
        pub rank_offset: u32,
    }
}

impl Launch {
    /// How many tasks of a heterogeneous step come before this part's.
    pub fn rank_offset(&self) -> u32 {
        self.world.as_ref().map_or(0, |world| world.rank_offset)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Input {
    /// Every task reads what the command sends.
    #[default]
    Relay,
    /// One task does, and the others read nothing.
    RelayTo(u32),
    None,
    /// A pattern, opened on the node for each task.
    File(Bytes),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Output {
    #[default]
    Relay,
    /// One task's is sent, and the others' dropped.
    RelayFrom(u32),
    None,
    /// A pattern, opened on the node. Streams whose patterns give one name share the file.
    File(Bytes),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mpi {
    #[default]
    None,
    /// PMI-1 and PMI-2.
    Pmi2,
    Pmix,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum DisplayNodes {
    All,
    First,
    Last,
}

impl DisplayNodes {
    /// For the node at this place among so many.
    pub fn includes(self, index: usize, count: usize) -> bool {
        match self {
            Self::All => true,
            Self::First => index == 0,
            Self::Last => index + 1 == count,
        }
    }
}
