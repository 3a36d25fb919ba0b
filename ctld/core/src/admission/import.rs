//! Admission's part in an import from Slurm.

use proto::Time;
use proto::import::Usage;

use super::Admission;

impl Admission {
    /// Puts one export's usage in the place of an earlier one's. Each comes with its time. What jobs have used here stays.
    pub fn replace_imported_usage(&mut self, old: (&[Usage], Time), new: (&[Usage], Time), now: Time) {
        let ledger = &mut self.policy.ledger;
        ledger.tick(now);
        // In this order, since usage never goes below zero.
        for ((all, at), sign) in [(new, 1.0), (old, -1.0)] {
            for usage in all {
                ledger.book_imported(usage, at, sign);
            }
        }
        ledger.tick(now);
    }
}
