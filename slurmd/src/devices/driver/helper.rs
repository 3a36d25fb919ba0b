//! One run of the driver helper, as slurmd sees it.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use gres::backend::one_line;
use gres::backend::xid::Xid;
use serde::de::DeserializeOwned;

use super::protocol::{self, Call, Message, Outcome, Request};

/// How long a helper has to close the driver and exit, and then to die of SIGKILL.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("{0}")]
    Driver(String),
    #[error("the driver did not answer within {} s", .0.as_secs_f64())]
    TimedOut(Duration),
    #[error("the driver helper ended without an answer")]
    Ended,
    #[error("the driver helper gave an answer that cannot be read: {0}")]
    Garbled(Arc<serde_json::Error>),
    #[error("the driver helper cannot be started: {0}")]
    Start(Arc<io::Error>),
    #[error("the driver holds {0} earlier helpers, which cannot be killed")]
    Wedged(usize),
    #[error("slurmd has let go of the driver")]
    LetGo,
}

struct Waiter {
    device: String,
    reply: Sender<Outcome>,
    /// Its caller has given up.
    is_late: bool,
}

#[derive(Default)]
struct Calls {
    last_serial: u64,
    waiting: HashMap<u64, Waiter>,
    has_ended: bool,
}

pub(super) struct Helper {
    socket: UnixStream,
    calls: Arc<Mutex<Calls>>,
    child: Mutex<Option<Child>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Helper {
    pub fn start(xids: Sender<Xid>) -> io::Result<Self> {
        let (socket, theirs) = UnixStream::pair()?;
        socket.set_write_timeout(Some(PATIENCE))?;
        let (complaints, stderr) = io::pipe()?;
        let calls = Arc::<Mutex<Calls>>::default();
        let replies = socket.try_clone()?;
        let shared = calls.clone();
        thread::Builder::new().name("driver".into()).spawn(move || read_messages(replies, &shared, &xids))?;
        thread::Builder::new().name("driver".into()).spawn(move || {
            for line in BufReader::new(complaints).split(b'\n').map_while(Result::ok) {
                tracing::warn!("{}", one_line(&String::from_utf8_lossy(&line)));
            }
        })?;
        // It is this very program, even if the file has been replaced since.
        let mut command = Command::new("/proc/self/exe");
        command.arg0("trestle").arg("driver-helper").process_group(0);
        let child = command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(stderr).spawn()?;
        Ok(Self { socket, calls, child: Mutex::new(Some(child)) })
    }

    /// While a call about a device is overdue, others about it fail at once.
    pub fn call<T: DeserializeOwned>(&self, device: &str, call: Call, limit: Duration) -> Result<T, Error> {
        let (reply, answer) = mpsc::channel();
        let mut calls = lock(&self.calls);
        if calls.waiting.values().any(|waiter| waiter.is_late && waiter.device == device) {
            return Err(Error::TimedOut(limit));
        }
        calls.last_serial += 1;
        let serial = calls.last_serial;
        if calls.has_ended || protocol::send(&self.socket, &Request { serial, device: device.into(), call }).is_err() {
            calls.has_ended = true;
            return Err(Error::Ended);
        }
        calls.waiting.insert(serial, Waiter { device: device.into(), reply, is_late: false });
        drop(calls);
        match answer.recv_timeout(limit) {
            Ok(Outcome::Done(value)) => serde_json::from_value(value).map_err(|error| Error::Garbled(error.into())),
            Ok(Outcome::Failed(cause)) => Err(Error::Driver(cause)),
            Err(RecvTimeoutError::Disconnected) => Err(Error::Ended),
            Err(RecvTimeoutError::Timeout) => {
                if let Some(waiter) = lock(&self.calls).waiting.get_mut(&serial) {
                    waiter.is_late = true;
                }
                Err(Error::TimedOut(limit))
            }
        }
    }

    pub fn has_ended(&self) -> bool {
        lock(&self.calls).has_ended
    }

    pub fn hangs(&self) -> bool {
        lock(&self.calls).waiting.values().any(|waiter| waiter.is_late)
    }

    /// Gives the process back if it is stuck in the driver, where even SIGKILL does not reach it.
    pub fn end(&self) -> Option<Child> {
        let mut child = lock(&self.child).take()?;
        let _ = self.socket.shutdown(Shutdown::Write);
        if !self.hangs() && exits(&mut child) {
            return None;
        }
        let _ = child.kill();
        let _ = self.socket.shutdown(Shutdown::Both);
        if exits(&mut child) { None } else { Some(child) }
    }
}

fn exits(child: &mut Child) -> bool {
    let start = Instant::now();
    while matches!(child.try_wait(), Ok(None)) {
        if start.elapsed() >= PATIENCE {
            return false;
        }
        thread::sleep(Duration::from_millis(5));
    }
    true
}

fn read_messages(socket: UnixStream, calls: &Mutex<Calls>, xids: &Sender<Xid>) {
    for line in BufReader::new(socket).lines().map_while(Result::ok) {
        // A message whose receiver has gone is of no use to anyone else.
        match serde_json::from_str(&line) {
            Ok(Message::Xid(xid)) => drop(xids.send(xid)),
            Ok(Message::Reply { serial, outcome }) => {
                if let Some(waiter) = lock(calls).waiting.remove(&serial) {
                    let _ = waiter.reply.send(outcome);
                }
            }
            Err(_) => break,
        }
    }
    let mut calls = lock(calls);
    calls.has_ended = true;
    calls.waiting.clear();
}
