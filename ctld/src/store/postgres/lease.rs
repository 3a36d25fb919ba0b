//! The lease, which says who should serve. It is the epoch in each commit that keeps anyone else from writing.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::libpq::Session;
use super::server::Server;
use crate::database::StoreError;

/// When a lease that is taken or renewed now runs out, by the database's clock.
pub(super) const EXPIRY: &str = "clock_timestamp() + interval '5 seconds'";
/// How long its holder relies on it, counted from before asking. So the holder stops before another can start.
const RELIED_ON: Duration = Duration::from_millis(4500);
const RENEWAL: Duration = Duration::from_millis(500);
const TIMEOUT: Duration = Duration::from_secs(3);

/// What the holder of the lease knows about it.
pub struct LeaseState {
    /// Nothing once it is lost, which is for good.
    until: Mutex<Option<Instant>>,
    primary_waits: AtomicBool,
    shuts_down: AtomicBool,
}

impl LeaseState {
    pub fn is_held(&self) -> bool {
        self.until().is_some()
    }

    pub fn primary_waits(&self) -> bool {
        self.primary_waits.load(Ordering::Relaxed)
    }

    /// Those that stand by are to stop when the lease is given back.
    pub fn announce_shutdown(&self) {
        self.shuts_down.store(true, Ordering::Relaxed);
    }

    pub(super) fn lose(&self) {
        *self.until() = None;
    }

    /// A lease that has run out is lost from the moment that anyone looks.
    fn until(&self) -> MutexGuard<'_, Option<Instant>> {
        let mut until = self.until.lock().unwrap_or_else(PoisonError::into_inner);
        until.take_if(|until| *until <= Instant::now());
        until
    }
}

/// Renews the lease on a connection of its own, so that a long commit does not cost it. Gives it back when dropped.
pub(super) struct Lease {
    pub state: Arc<LeaseState>,
    renewer: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Lease {
    pub fn keep(server: Server, epoch: i64, asked: Instant) -> Result<Self, StoreError> {
        let until = Mutex::new(Some(asked + RELIED_ON));
        let state = Arc::new(LeaseState { until, primary_waits: false.into(), shuts_down: false.into() });
        let mut renewer = Renewer { server, epoch, session: None, state: Arc::clone(&state) };
        let (stop, stopped) = mpsc::channel();
        let keep = move || {
            while stopped.recv_timeout(RENEWAL) == Err(RecvTimeoutError::Timeout) && renewer.state.is_held() {
                if let Err(error) = renewer.renew() {
                    tracing::error!("cannot renew the lease: {error}");
                }
            }
            // Waits for the store to close. A lease that cannot be given back runs out.
            let _ = stopped.recv();
            let shutdowns = u8::from(renewer.state.shuts_down.load(Ordering::Relaxed));
            let _ = renewer.update(&format!("expires = '-infinity', shutdowns = shutdowns + {shutdowns}"));
        };
        let thread = std::thread::Builder::new().name("lease".into()).spawn(keep).map_err(super::libpq::failed)?;
        Ok(Self { state, renewer: Some((stop, thread)) })
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let Some((stop, thread)) = self.renewer.take() else { return };
        let was_held = self.state.is_held();
        self.state.lose();
        drop(stop);
        // Otherwise the database may be out of reach, and the nodes must not be kept waiting.
        if was_held {
            let _ = thread.join();
        }
    }
}

struct Renewer {
    server: Server,
    epoch: i64,
    session: Option<Session>,
    state: Arc<LeaseState>,
}

impl Renewer {
    fn renew(&mut self) -> Result<(), StoreError> {
        let asked = Instant::now();
        match self.update(&format!("expires = {EXPIRY}"))? {
            Some(primary_waits) => {
                if let Some(until) = &mut *self.state.until() {
                    *until = asked + RELIED_ON;
                }
                self.state.primary_waits.store(primary_waits, Ordering::Relaxed);
            }
            None => self.state.lose(),
        }
        Ok(())
    }

    /// Whether the primary waits, or nothing if the lease is another's.
    fn update(&mut self, change: &str) -> Result<Option<bool>, StoreError> {
        let mut session = match self.session.take() {
            Some(session) => session,
            None => self.server.connect(self.epoch, TIMEOUT)?,
        };
        let sql = format!(
            "UPDATE trestle_lease SET {change} WHERE epoch = $1::bigint RETURNING primary_waits_until > clock_timestamp()"
        );
        let rows = session.run(&sql, &[&self.epoch.to_be_bytes()])?;
        self.session = Some(session);
        Ok(rows.first().map(|row| row.flag(0)))
    }
}
