//! Jobs that come from Slurm, and keep their ids.

use conf::TaskSet;
use proto::JobId;

use super::Jobs;
use crate::context::Context;

impl Jobs {
    /// Gives out no id below this one, until the ids start again.
    pub fn raise_next_id(&mut self, next: JobId) {
        if next > self.table.next_id {
            self.table.next_id = next;
            self.unsaved.next_id = true;
        }
    }

    /// An array of which some of the `tasks` have run elsewhere. Its records are yet to be added.
    pub fn adopt_array(
        &mut self,
        cx: &mut Context,
        id: JobId,
        tasks: TaskSet,
        throttle: Option<u32>,
        any_failed: bool,
    ) {
        self.create_array(cx, id, tasks, throttle);
        if let Some(array) = self.table.arrays.get_mut(&id) {
            array.any_failed = any_failed;
        }
    }
}
