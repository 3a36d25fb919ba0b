//! `scontrol setdebug`.

use std::sync::{Mutex, MutexGuard, PoisonError};

use proto::query::ConfigInfo;
use proto::{Caller, Code, Refusal};
use service::Logging;
use trestle_core::Snapshot;

/// Slurm's names, by their numbers.
const NAMES: [&str; 10] =
    ["quiet", "fatal", "error", "info", "verbose", "debug", "debug2", "debug3", "debug4", "debug5"];

/// The level that was set since the configuration was last read, if any.
#[derive(Default)]
pub(super) struct SetLevel(Mutex<Option<&'static str>>);

impl SetLevel {
    fn name(&self) -> MutexGuard<'_, Option<&'static str>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn set(&self, logging: &Logging, snapshot: &Snapshot, caller: &Caller, word: &str) -> Result<(), Refusal> {
        if !snapshot.policy.is_admin(caller) {
            return Err(
                Refusal::coded(Code::AccessDenied, "Permission denied").note("only an administrator may do that")
            );
        }
        let invalid = || {
            Refusal::new(format!("invalid debug level: {word}")).note(format!("give 0 to 9, or {}", NAMES.join(", ")))
        };
        let named = NAMES.iter().find(|name| name.eq_ignore_ascii_case(word));
        let name = *named.or_else(|| NAMES.get(word.parse::<usize>().ok()?)).ok_or_else(invalid)?;
        tracing::info!("change by {}({}) on {}: setdebug {name}", caller.user, caller.uid, caller.host);
        logging.set_level(conf::log_level(name).map_err(|_| invalid())?);
        *self.name() = Some(name);
        Ok(())
    }

    pub fn forget(&self) {
        *self.name() = None;
    }

    pub fn show_in(&self, config: &mut ConfigInfo) {
        let shown = config.settings.iter_mut().find(|(key, _)| key == "SlurmctldDebug");
        if let (Some(name), Some((_, value))) = (*self.name(), shown) {
            *value = name.to_owned();
        }
    }
}
