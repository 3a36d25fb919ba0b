//! Jobs under a new configuration.

use std::sync::Arc;

use conf::Config;

use super::Jobs;

impl Jobs {
    /// The jobs' timers are left to the caller.
    pub fn reconfigure(&mut self, config: Arc<Config>) {
        self.table.next_id = self.table.next_id.max(config.jobs.first_job_id);
        self.config = config;
    }
}
