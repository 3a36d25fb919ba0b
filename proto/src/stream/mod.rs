//! What srun, sattach and sbcast say to the supervisors of a step.
//!
//! The command dials each node's slurmd and writes the step's [`preface()`] in the clear, by which slurmd hands the
//! socket to the supervisor. The two then open a channel keyed by the step's secret, with the command as initiator.
//! The command sends [`ToStep::Launch`] or [`ToStep::Attach`], and reads until [`FromStep::Done`].
//!
//! Output is held back by not reading it: the supervisor then stops reading the tasks' pipes. Input is held back by
//! [`INPUT_WINDOW`], so that a signal never waits behind it. If the launching command goes away, the step is ended.

mod exchange;
mod launch;
mod pattern;

use serde::{Deserialize, Serialize};

pub use exchange::{Exchange, FromPeers, ToPeers};
pub use launch::{Command, DisplayNodes, FileCopy, Input, Launch, Mpi, Output, Terminal, WindowSize, World};
pub use pattern::{FileNames, names_task_or_node};

use crate::node::EndCause;
use crate::{Bytes, Exit, JobKey, StepId, StepKey};

/// The most bytes of input that a command may have sent to one node and not yet seen in [`FromStep::InputTaken`].
pub const INPUT_WINDOW: usize = 256 * 1024;

/// The value that comes with a signal (`sigqueue`) which every step of the job is sent by its own supervisor.
pub const WHOLE_JOB_SIGNAL: usize = 0x7472_6a62;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum ToStep {
    /// Starts this node's tasks. Answered by their output and exits, or by `Failed`, and then by `Done`.
    Launch(Box<Launch>),
    /// Joins a step that runs. Answered by `Started` and the latest output, or by `Failed` and `Done`. A command that
    /// joined and then falls far behind is dropped.
    Attach,
    /// For every task here that reads from the command.
    Input(Bytes),
    EndOfInput,
    Resize(WindowSize),
    /// Goes to every process of the step.
    Signal(i32),
    /// Writes the "CANCELLED AT" line and sends SIGTERM, then SIGKILL after KillWait.
    Terminate(EndCause),
    Peers(FromPeers),
    /// In place of `Launch` or `Attach`: joins a port of the node. Answered by `Connected`, or by `Failed`.
    Connect(u16),
    /// Likewise: waits for the next program that opens the step's X display. Answered by `DisplayOpened`, or by `Failed`.
    AwaitDisplay,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum FromStep {
    Started(Vec<Task>),
    /// No task was started here, for this reason.
    Failed(String),
    /// Whole lines, unless the step is unbuffered or on a terminal, or a line is very long or never ended. It carries
    /// no label.
    Output {
        rank: u32,
        stream: Stream,
        data: Bytes,
    },
    /// So many more bytes of input were passed on or dropped.
    InputTaken(u32),
    /// A line from the supervisor, without its newline, for standard error. It is printed as it is, with no label.
    Notice(String),
    /// The step is being ended from outside, so its tasks' deaths are no news.
    Ending(EndCause),
    /// It follows all that the task itself wrote.
    Exited {
        rank: u32,
        exit: Exit,
        core_dumped: bool,
        out_of_memory: bool,
        /// Under `--oom-kill-step`: the command is to end the step on its other nodes too.
        #[serde(default, skip_serializing_if = "crate::fields::is_default")]
        ends_step: bool,
    },
    /// A task called `MPI_Abort`. The command is to send SIGKILL to every node, and to fail.
    Abort {
        rank: u32,
        code: i32,
        message: String,
    },
    /// For [`Exchange::route`].
    Peers(ToPeers),
    /// Nothing follows. A connection that ends without it was lost.
    Done,
    /// From here on the connection is a tunnel, as `transport::tunnel` describes.
    Connected,
    /// The byte order and version that the program's greeting began with. A tunnel follows, with what came after that greeting.
    DisplayOpened(Bytes),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stream {
    Stdout,
    Stderr,
}

message! {
    #[derive(Eq)]
    pub struct Task {
        pub rank: u32,
        pub pid: u32,
        pub program: Bytes,
    }
}

wire!(ToStep, FromStep);

pub const PREFACE_LENGTH: usize = 20;

const MAGIC: u32 = u32::from_be_bytes(*b"TRS1");

/// The first bytes on a connection to slurmd, which name a step. They prove nothing; the handshake that follows does.
pub fn preface(step: StepKey) -> [u8; PREFACE_LENGTH] {
    let (kind, number) = match step.step {
        StepId::Number(number) => (0, number),
        StepId::Batch => (1, 0),
        StepId::Interactive => (2, 0),
        StepId::Extern => (3, 0),
    };
    let mut bytes = [0; PREFACE_LENGTH];
    for (place, word) in bytes.chunks_exact_mut(4).zip([MAGIC, step.job.job, step.job.attempt, kind, number]) {
        place.copy_from_slice(&word.to_be_bytes());
    }
    bytes
}

pub fn read_preface(bytes: &[u8; PREFACE_LENGTH]) -> Option<StepKey> {
    let (words, _) = bytes.as_chunks::<4>();
    let [magic, job, attempt, kind, number] = <[[u8; 4]; 5]>::try_from(words).ok()?.map(u32::from_be_bytes);
    let step = match (magic, kind) {
        (MAGIC, 0) => StepId::Number(number),
        (MAGIC, 1) => StepId::Batch,
        (MAGIC, 2) => StepId::Interactive,
        (MAGIC, 3) => StepId::Extern,
        _ => return None,
    };
    Some(StepKey { job: JobKey { job, attempt }, step })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_preface_names_its_step_and_other_bytes_name_none() {
        for step in [StepId::Batch, StepId::Interactive, StepId::Extern, StepId::Number(u32::MAX)] {
            let key = StepKey { job: JobKey { job: 70001, attempt: 2 }, step };
            assert_eq!(read_preface(&preface(key)), Some(key));
        }
        assert_eq!(read_preface(b"GET / HTTP/1.1\r\nHost"), None);
    }
}
