//! The lease, which says who should serve. It is the epoch in each commit that keeps anyone else from writing.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, PoisonError};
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
const PATIENCE: Duration = Duration::from_secs(3);

/// What the holder of the lease knows about it.
pub struct Tenure {
    /// Nothing once it is lost, which is for good.
    until: Mutex<Option<Instant>>,
    primary_waits: AtomicBool,
    shuts_down: AtomicBool,
}

impl Tenure {
    pub fn is_held(&self) -> bool {
        self.update(Some)
    }

    pub fn primary_waits(&self) -> bool {
        self.primary_waits.load(Ordering::Relaxed)
    }

    /// Those that stand by are to stop when the lease is given back.
    pub fn announce_shutdown(&self) {
        self.shuts_down.store(true, Ordering::Relaxed);
    }

    pub(super) fn lose(&self) {
        self.update(|_| None);
    }

    fn update(&self, change: impl FnOnce(Instant) -> Option<Instant>) -> bool {
        let mut until = self.until.lock().unwrap_or_else(PoisonError::into_inner);
        *until = until.filter(|until| Instant::now() < *until).and_then(change);
        until.is_some()
    }
}

/// Renews the lease on a connection of its own, so that a long commit does not cost it. Gives it back when dropped.
pub(super) struct Lease {
    pub tenure: Arc<Tenure>,
    keeper: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Lease {
    pub fn keep(server: Server, epoch: i64, asked: Instant) -> Result<Self, StoreError> {
        let until = Mutex::new(Some(asked + RELIED_ON));
        let tenure = Arc::new(Tenure { until, primary_waits: false.into(), shuts_down: false.into() });
        let mut keeper = Keeper { server, epoch, session: None, tenure: Arc::clone(&tenure) };
        let (stop, stopped) = mpsc::channel();
        let keep = move || {
            while stopped.recv_timeout(RENEWAL) == Err(RecvTimeoutError::Timeout) && keeper.tenure.is_held() {
                if let Err(error) = keeper.renew() {
                    tracing::error!("cannot renew the lease: {error}");
                }
            }
            // Waits for the store to close. A lease that cannot be given back runs out.
            let _ = stopped.recv();
            let _ = keeper.give_back();
        };
        let thread = std::thread::Builder::new().name("lease".into()).spawn(keep).map_err(super::libpq::failed)?;
        Ok(Self { tenure, keeper: Some((stop, thread)) })
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let Some((stop, thread)) = self.keeper.take() else { return };
        let was_held = self.tenure.is_held();
        self.tenure.lose();
        drop(stop);
        // Otherwise the database may be out of reach, and the nodes must not be kept waiting.
        if was_held {
            let _ = thread.join();
        }
    }
}

struct Keeper {
    server: Server,
    epoch: i64,
    session: Option<Session>,
    tenure: Arc<Tenure>,
}

impl Keeper {
    fn renew(&mut self) -> Result<(), StoreError> {
        let asked = Instant::now();
        match self.update(&format!("expires = {EXPIRY}"))? {
            Some(primary_waits) => {
                self.tenure.update(|_| Some(asked + RELIED_ON));
                self.tenure.primary_waits.store(primary_waits, Ordering::Relaxed);
            }
            None => self.tenure.lose(),
        }
        Ok(())
    }

    fn give_back(&mut self) -> Result<(), StoreError> {
        let shutdowns = u8::from(self.tenure.shuts_down.load(Ordering::Relaxed));
        self.update(&format!("expires = '-infinity', shutdowns = shutdowns + {shutdowns}")).map(drop)
    }

    /// Whether the primary waits, or nothing if the lease is another's.
    fn update(&mut self, change: &str) -> Result<Option<bool>, StoreError> {
        let mut session = self.session.take().map_or_else(|| self.server.connect(self.epoch, PATIENCE), Ok)?;
        let sql = format!(
            "UPDATE trestle_lease SET {change} WHERE epoch = $1::bigint RETURNING primary_waits_until > clock_timestamp()"
        );
        let rows = session.run(&sql, &[&self.epoch.to_be_bytes()])?;
        self.session = Some(session);
        Ok(rows.first().map(|row| row.flag(0)))
    }
}
