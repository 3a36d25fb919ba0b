//! Calls into the GPU driver, which are all made by a helper process.
//!
//! A call can hang or crash, and no card can be reset while any process has NVML open. Ending the helper cures both.

mod access;
mod helper;
mod protocol;
mod serve;

use std::process::Child;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use gres::backend::xid::Xid;
use serde::de::DeserializeOwned;

pub(crate) use self::access::{Access, Released};
pub(crate) use self::helper::Error;
use self::helper::Helper;
use self::protocol::Opened;
pub(super) use self::protocol::{Call, Settings};
pub use self::serve::serve_driver;

/// Opening wakes every card, which takes seconds for each without persistence mode. It gets this many time limits.
const LIMITS_TO_OPEN: u32 = 3;
/// No further helper is started while this many cannot be killed.
const MOST_STUCK: usize = 8;
/// A helper that has been called this lately is likely to be called again.
const IN_USE: Duration = Duration::from_secs(1);

/// What becomes of a call while the driver is released to an epilog or a reset.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum IfReleased {
    Skip,
    /// It waits for the time limit at most, and then opens the driver all the same.
    Insist,
}

struct Session {
    settings: Settings,
    helper: Option<Arc<Helper>>,
    last_call: Instant,
    /// Why the driver could not be opened. That is not tried again until `renew`.
    failure: Option<Error>,
    stuck: Vec<Child>,
    is_over: bool,
}

pub(super) struct Driver {
    pub access: Arc<Access>,
    limit: Duration,
    xids: Sender<Xid>,
    session: Mutex<Session>,
    has_nvml: AtomicBool,
}

impl Session {
    fn close(&mut self) {
        self.stuck.extend(self.helper.take().and_then(|helper| helper.end()));
    }

    fn count_stuck(&mut self) -> usize {
        self.stuck.retain_mut(|child| matches!(child.try_wait(), Ok(None)));
        self.stuck.len()
    }
}

impl Driver {
    /// The helper is started by the first call.
    pub fn new(settings: Settings, limit: Duration, access: Arc<Access>, xids: Sender<Xid>) -> Self {
        let last_call = Instant::now();
        let session = Session { settings, helper: None, last_call, failure: None, stuck: Vec::new(), is_over: false };
        Self { access, limit, xids, session: Mutex::new(session), has_nvml: AtomicBool::new(false) }
    }

    fn session(&self) -> MutexGuard<'_, Session> {
        self.session.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The other back ends only read files, so they are never in a reset's way.
    pub fn has_nvml(&self) -> bool {
        self.has_nvml.load(Ordering::Relaxed)
    }

    pub fn is_released(&self) -> bool {
        self.has_nvml() && self.access.is_released()
    }

    /// Waits, for the time limit at most, while the driver is released.
    fn await_return(&self) {
        if self.is_released() {
            self.access.await_return(self.limit);
        }
    }

    /// Every call is safe to repeat, so one whose helper was ended under it is given to the next.
    pub fn call<T: DeserializeOwned>(&self, device: &str, call: Call, if_released: IfReleased) -> Result<T, Error> {
        match self.helper(if_released)?.call(device, call.clone(), self.limit) {
            Err(Error::Ended) => self.helper(if_released)?.call(device, call, self.limit),
            answer => answer,
        }
    }

    fn helper(&self, if_released: IfReleased) -> Result<Arc<Helper>, Error> {
        if if_released == IfReleased::Insist {
            self.await_return();
        }
        let mut session = self.session();
        if session.is_over || (if_released == IfReleased::Skip && self.is_released()) {
            return Err(Error::LetGo);
        }
        session.last_call = Instant::now();
        if let Some(failure) = &session.failure {
            return Err(failure.clone());
        }
        if let Some(helper) = &session.helper
            && !helper.has_ended()
        {
            return Ok(helper.clone());
        }
        session.close();
        self.open(&mut session).inspect_err(|cause| {
            session.close();
            session.failure = Some(cause.clone());
        })
    }

    fn open(&self, session: &mut Session) -> Result<Arc<Helper>, Error> {
        if session.count_stuck() >= MOST_STUCK {
            return Err(Error::Wedged(MOST_STUCK));
        }
        let helper = Arc::new(Helper::start(self.xids.clone()).map_err(|error| Error::Start(error.into()))?);
        session.helper = Some(helper.clone());
        let opened: Opened = helper.call("", Call::Open(session.settings.clone()), self.limit * LIMITS_TO_OPEN)?;
        // `full` must not turn to another method because the cards of the first are lost.
        session.settings.method = opened.method;
        self.has_nvml.store(opened.has_nvml, Ordering::Relaxed);
        Ok(helper)
    }

    /// Gives the driver another chance. A helper that hangs is killed, unless that has failed with an earlier one.
    pub fn renew(&self) {
        let mut session = self.session();
        session.failure = None;
        if session.helper.as_ref().is_some_and(|helper| helper.hangs()) && session.count_stuck() == 0 {
            tracing::warn!("a call into the driver hangs, so its helper is killed");
            session.close();
        }
    }

    /// Returns once NVML is closed.
    pub fn let_go(&self) -> Released {
        let released = self.access.release();
        let mut session = self.session();
        if self.has_nvml() {
            session.close();
        }
        released
    }

    pub fn close_if_unused(&self) {
        let mut session = self.session();
        let is_called = session.helper.as_ref().is_some_and(|helper| Arc::strong_count(helper) > 1 && !helper.hangs());
        if !is_called && session.last_call.elapsed() >= IN_USE {
            session.close();
        }
    }

    /// For good.
    pub fn stop(&self) {
        let mut session = self.session();
        session.is_over = true;
        session.close();
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        self.stop();
    }
}
