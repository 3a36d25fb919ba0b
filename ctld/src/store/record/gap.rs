//! A gap in what the state knows, and what it does to a job.

use super::JobRecord;
use super::words::{HoldWord, StateWord};

record!(GapRecord { epoch: i64, commits: i64, until_epoch: i64 });

#[derive(Clone, Copy, PartialEq)]
pub enum Doubt {
    Held,
    Unconfirmed,
}

impl JobRecord {
    /// Has it wait, since its nodes may have gone to others.
    pub fn forget_attempt(&mut self) {
        self.abandoned = None;
        if self.run.take().is_some() {
            self.attempt += 1;
            self.state = StateWord::Pending;
        }
    }

    /// Keeps a job that may have run, or been cancelled, from starting unasked. Nothing if it needs no change.
    pub fn doubt(&mut self) -> Option<Doubt> {
        match &mut self.run {
            Some(run) if self.ended.is_none() => {
                run.unconfirmed = true;
                Some(Doubt::Unconfirmed)
            }
            // It was on its way back to the queue.
            Some(run) if run.requeue && run.requeue_hold.is_none() && self.hold.is_none() => {
                run.requeue_hold = Some(HoldWord::Restored);
                Some(Doubt::Held)
            }
            // Another hold stays, so that releasing all of these releases no job that was meant to wait.
            None if self.ended.is_none() && self.hold.is_none() => {
                self.hold = Some(HoldWord::Restored);
                Some(Doubt::Held)
            }
            _ => None,
        }
    }
}
