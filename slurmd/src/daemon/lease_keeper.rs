//! Whether the node is in touch with a controller, and what it does to keep its lease when it is not.

use std::net::ToSocketAddrs;
use std::sync::Arc;
use std::time::Duration;

use conf::Config;
use proto::lease::{Beat, Renewal, Terms, Timing};

use super::witnesses;
use crate::lease::{self, Controllers, Lease, now_ms};

pub struct Touch {
    timing: Timing,
    pub last_renewal: Option<Arc<Renewal>>,
    /// When the last heartbeat that has been answered was sent.
    answered_ms: Option<u64>,
    /// Those that the controller has last been told that the node has.
    confirmed_terms: Option<Terms>,
    last_sent_ms: u64,
    in_touch_since_ms: u64,
    pub controllers: Controllers,
}

/// One round of looking for evidence that no controller serves.
pub struct Inquiry {
    last_renewal: Option<Arc<Renewal>>,
    controllers: Controllers,
    patience: Duration,
}

impl Touch {
    /// Goes on from the last daemon's renewal. The node's own SlurmdTimeout holds until a controller has told its own.
    pub fn new(config: &Config, last_renewal: Option<Renewal>) -> Self {
        let timeout_secs = last_renewal.as_ref().map_or(config.daemons.slurmd_timeout_secs, |last| last.timeout_secs);
        Self {
            timing: Timing::new(timeout_secs),
            last_renewal: last_renewal.map(Arc::new),
            answered_ms: None,
            confirmed_terms: None,
            last_sent_ms: 0,
            in_touch_since_ms: 0,
            controllers: Vec::new(),
        }
    }

    pub fn beat_period(&self) -> Duration {
        Duration::from_millis(self.timing.beat_ms())
    }

    pub fn is_in_touch(&self) -> bool {
        self.answered_ms.is_some_and(|sent_ms| now_ms() <= sent_ms + self.timing.touch_ms())
    }

    pub fn secret(&self) -> Option<proto::Bytes> {
        self.last_renewal.as_ref().map(|renewal| renewal.secret.clone())
    }

    /// For a heartbeat or a registration that is about to be sent.
    pub fn beat(&mut self) -> Beat {
        let terms = self.current_terms();
        let sent_ms = now_ms();
        self.last_sent_ms = sent_ms;
        self.confirmed_terms = terms.or(self.confirmed_terms);
        let in_touch_ms = if terms.is_some() && self.is_in_touch() { sent_ms - self.in_touch_since_ms } else { 0 };
        Beat { sent_ms, in_touch_ms, terms, can_witness: self.last_renewal.is_some() }
    }

    /// Nothing while an answer is on its way, which may bring others.
    fn current_terms(&self) -> Option<Terms> {
        if self.answered_ms != Some(self.last_sent_ms) {
            return None;
        }
        self.last_renewal.as_deref().map(Renewal::terms)
    }

    /// The controller reckons with the old ones until it is told.
    pub fn has_new_terms(&self) -> bool {
        self.current_terms().is_some_and(|terms| Some(terms) != self.confirmed_terms)
    }

    pub fn renewed(&mut self, renewal: Renewal) -> Option<Lease> {
        if !self.is_in_touch() {
            self.in_touch_since_ms = now_ms();
        }
        self.timing = Timing::new(renewal.timeout_secs);
        let sent_ms = renewal.sent_ms;
        self.answered_ms = Some(sent_ms);
        self.last_renewal = Some(Arc::new(renewal));
        let length_ms = self.timing.lease_ms()?;
        Some(Lease { until_ms: sent_ms + length_ms, length_ms, controllers: self.controllers.clone() })
    }

    /// Nothing while the lease is not in doubt.
    pub fn inquiry(&self) -> Option<Inquiry> {
        if self.is_in_touch() || self.timing.lease_ms().is_none() {
            return None;
        }
        let (last_renewal, controllers) = (self.last_renewal.clone(), self.controllers.clone());
        Some(Inquiry { last_renewal, controllers, patience: self.beat_period() })
    }
}

impl Inquiry {
    /// Gives the time at which no controller served, if that could be shown. It blocks.
    pub fn run(self) -> Option<u64> {
        let began_ms = now_ms();
        let testimony = match &self.last_renewal {
            Some(renewal) if renewal.alone => return Some(began_ms),
            Some(renewal) => witnesses::ask_all(renewal, self.patience),
            None => Default::default(),
        };
        testimony.shows_outage(|| lease::ports_refuse(&self.controllers, self.patience)).then_some(began_ms)
    }
}

/// Done ahead of need, since the name server may be down with the controller. It blocks.
pub fn find_controllers(config: &Config) -> Controllers {
    let client = &config.client;
    let resolve = |controller: &conf::Controller| {
        let found = (controller.address.as_str(), client.slurmctld_port).to_socket_addrs();
        found.into_iter().flatten().collect()
    };
    client.controllers.iter().map(resolve).collect()
}
