//! Keeping users' crontabs.

use std::sync::Arc;

use super::{ServiceTable, Services};
use crate::change::Change;
use crate::context::Context;
use crate::model::{Crontab, Job};

impl ServiceTable {
    pub fn crontab(&self, uid: u32) -> Option<&Arc<Crontab>> {
        self.crontabs.get(&uid)
    }

    pub fn crontabs(&self) -> impl Iterator<Item = &Arc<Crontab>> {
        self.crontabs.values()
    }
}

impl Services {
    pub fn set_crontab(&mut self, cx: &mut Context, crontab: Crontab) {
        let crontab = Arc::new(crontab);
        cx.store(Change::Crontab(crontab.clone()));
        self.table.crontabs.insert(crontab.uid, crontab);
    }

    pub fn remove_crontab(&mut self, cx: &mut Context, uid: u32) {
        if self.table.crontabs.remove(&uid).is_some() {
            cx.store(Change::CrontabGone(uid));
        }
    }

    /// The entry of a job that was cancelled is commented out, so that the next edit does not bring it back unasked.
    pub(super) fn disable_entry(&mut self, cx: &mut Context, job: &Job) {
        if let Some(crontab) = self.crontab(job.uid()).and_then(|crontab| crontab.without(job.id)) {
            self.set_crontab(cx, crontab);
        }
    }
}
