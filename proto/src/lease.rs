//! The lease under which a node runs tasks, and which keeps two attempts of a job from running at once.
//!
//! The controller renews it with its answer to each heartbeat, and takes a node's jobs away only after a silence that
//! is longer than the lease. Supervisors freeze their tasks when it lapses.
//!
//! So that an outage of the controller freezes nothing, a node may extend a lease that has not lapsed, on evidence that
//! no controller serves: the controllers' ports refuse it, or its witnesses, a few nodes far from it, hear no controller
//! either. The controller in turn waits for witnesses that have heard it throughout, of which there cannot be enough
//! for both sides.
//!
//! A node of a job that heals has a *short lease*. Its witnesses must notice an outage as soon as it does, so they beat
//! at its pace, whatever their own lease is.

use crate::{Bytes, JobKey, StepId, StepKey};

pub const MOST_WITNESSES: usize = 5;
const LONGEST_BEAT_MS: u64 = 30_000;

/// Stands for a step in the preface of a question to a witness. No job has this id.
pub const QUESTION: StepKey = StepKey { job: JobKey { job: 0, attempt: 0 }, step: StepId::Batch };

message! {
    /// A node's part in a heartbeat. Times are by its own monotonic clock.
    #[derive(Copy)]
    pub struct Beat {
        pub sent_ms: u64,
        /// How long it has been in touch without a break. Zero if its last heartbeat was not answered.
        pub in_touch_ms: u64,
        /// Those of the answer to its last heartbeat, if that has come.
        pub terms: Option<Terms>,
        /// It has had a renewal, and with that the secret for other nodes' questions.
        pub can_witness: bool,
    }

    /// How long a node that falls silent may go on running tasks.
    #[derive(Copy)]
    pub struct Terms {
        pub timeout_secs: u32,
        /// It never freezes them.
        pub is_unbounded: bool,
    }

    /// The answer to a heartbeat or a registration.
    pub struct Renewal {
        /// Repeats [`Beat::sent_ms`], from which the lease runs.
        pub sent_ms: u64,
        /// After how long a silence the controller gives the node up.
        pub timeout_secs: u32,
        pub witnesses: Vec<Witness>,
        /// Keys the questions to witnesses.
        pub secret: Bytes,
        /// No other node could be a witness, so it cannot tell a cut from an outage, and freezes for neither.
        pub alone: bool,
        /// Set if the node is to beat as often as one with a short lease.
        pub haste: Option<Haste>,
        /// The controller has other terms for the node, which it gives only in answer to a fresh heartbeat.
        pub wants_beat: bool,
    }

    /// The timeouts of a short lease and of a usual one.
    #[derive(Copy)]
    pub struct Haste {
        pub short_secs: u32,
        pub usual_secs: u32,
    }

    pub struct Witness {
        pub address: String,
        /// For a host on which `address` is a name that does not resolve.
        pub fallback_address: Option<String>,
        pub port: u16,
    }
}

impl Renewal {
    /// The first node to reach a new controller is given no witnesses, and keeps those that it had.
    pub fn keep_witnesses_of(&mut self, last: Option<&Self>) {
        if let Some(last) = last
            && self.witnesses.is_empty()
            && !self.alone
        {
            self.witnesses.clone_from(&last.witnesses);
        }
    }

    pub fn timing(&self) -> Timing {
        let own = Timing::new(self.timeout_secs);
        match self.haste {
            Some(haste) => Timing { pace_ms: Timing::new(haste.short_secs).pace_ms, ..own },
            None => own,
        }
    }

    /// A witness's answer, so long after it sent the heartbeat that this answers.
    pub fn hearing(&self, age_ms: u64) -> Hearing {
        if age_ms <= self.timing().touch_ms() {
            Hearing::Now
        } else if self.haste.is_some_and(|haste| age_ms <= Timing::new(haste.usual_secs).touch_ms()) {
            Hearing::Lately
        } else {
            Hearing::No
        }
    }

    /// Whether a witness that answers so is in touch, by the measure of this node's lease.
    pub fn counts_as_touch(&self, hearing: Hearing) -> bool {
        let is_short = self.haste.is_some_and(|haste| haste.short_secs == self.timeout_secs);
        hearing == Hearing::Now || (hearing == Hearing::Lately && !is_short)
    }

    pub fn terms(&self) -> Terms {
        Terms { timeout_secs: self.timeout_secs, is_unbounded: self.alone || self.timeout_secs == 0 }
    }
}

impl Terms {
    /// What to reckon with while it is not known which of the two a node has.
    pub fn or(self, other: Self) -> Self {
        Self {
            timeout_secs: self.timeout_secs.max(other.timeout_secs),
            is_unbounded: self.is_unbounded || other.is_unbounded,
        }
    }
}

/// Whether a witness hears a controller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hearing {
    Now,
    /// It is in touch by the measure of a usual lease, and not by that of a short one.
    Lately,
    No,
}

/// The times that follow from a node's timeout.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    timeout_ms: u64,
    /// The timeout that heartbeats go by.
    pace_ms: u64,
}

impl Timing {
    pub fn new(timeout_secs: u32) -> Self {
        let timeout_ms = u64::from(timeout_secs) * 1000;
        Self { timeout_ms, pace_ms: timeout_ms }
    }

    pub fn timeout_ms(self) -> u64 {
        self.timeout_ms
    }

    /// From one heartbeat to the next.
    pub fn beat_ms(self) -> u64 {
        if self.pace_ms == 0 { LONGEST_BEAT_MS } else { (self.pace_ms / 8).min(LONGEST_BEAT_MS) }
    }

    /// A node is in touch for this long from a heartbeat that was answered.
    pub fn touch_ms(self) -> u64 {
        3 * self.beat_ms()
    }

    /// It leaves supervisors an eighth of the timeout to freeze their tasks. Without a timeout there is no lease.
    pub fn lease_ms(self) -> Option<u64> {
        (self.timeout_ms > 0).then_some(self.timeout_ms - self.timeout_ms / 8)
    }
}

/// What a node in doubt has found out from its witnesses.
#[derive(Clone, Copy, Debug, Default)]
pub struct Testimony {
    pub asked: usize,
    pub in_touch: usize,
    pub out_of_touch: usize,
}

impl Testimony {
    /// Whether no controller serves. `ports_refuse` is asked only if the witnesses leave that open.
    pub fn shows_outage(self, ports_refuse: impl FnOnce() -> bool) -> bool {
        // A firewall refuses connections too.
        if self.in_touch > 0 {
            return false;
        }
        let are_enough = self.asked > 0 && self.out_of_touch + vouchers_needed(self.asked) > self.asked;
        are_enough || ports_refuse()
    }
}

/// How many of a node's witnesses the controller must hear. The node may do without an answer from one fewer.
pub fn vouchers_needed(witnesses: usize) -> usize {
    match witnesses {
        0 => 0,
        1..=3 => 1,
        _ => 2,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_split_gives_both_sides_enough_witnesses() {
        for asked in 1..=MOST_WITNESSES {
            for with_node in 0..=asked {
                let node_goes_on = Testimony { asked, in_touch: 0, out_of_touch: with_node }.shows_outage(|| false);
                let controller_gives_up = asked - with_node >= vouchers_needed(asked);
                assert_ne!(node_goes_on, controller_gives_up, "{with_node} of {asked}");
            }
        }
    }

    #[test]
    fn a_refusal_counts_only_while_no_witness_hears_a_controller() {
        assert!(Testimony::default().shows_outage(|| true));
        assert!(!Testimony::default().shows_outage(|| false));
        assert!(!Testimony { asked: 5, in_touch: 1, out_of_touch: 4 }.shows_outage(|| true));
    }
}
