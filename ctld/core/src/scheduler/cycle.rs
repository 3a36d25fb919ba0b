//! How far a backfill cycle has come down the queue.

use super::planner::Planner;
use super::queue::Turn;

pub(super) struct Cycle {
    /// The last bucket that has been dealt with.
    pub cursor: Option<Turn>,
    /// Buckets that came into the order above the cursor.
    pub newcomers: Vec<Turn>,
    pub planner: Planner,
    /// It began when estimates were due, and ends by renewing them.
    pub renews_estimates: bool,
    pub depth: u64,
    pub is_done: bool,
}

impl Cycle {
    /// For a bucket that has come into the order since the cycle began.
    pub fn add_newcomer(&mut self, turn: Turn) {
        self.is_done = false;
        if self.cursor.is_some_and(|cursor| turn <= cursor) {
            self.planner.add(turn);
            self.newcomers.push(turn);
        }
    }
}
