//! A modelled node's lease: what its daemon and supervisors know of the controller, and when they freeze.

use proto::lease::{Beat, Hearing, Renewal, Terms, Timing};
use trestle_core::Millis;

#[derive(Default)]
pub struct Lease {
    pub last_renewal: Option<Renewal>,
    confirmed_terms: Option<Terms>,
    last_sent: Millis,
    in_touch_since: Millis,
    /// The supervisors'.
    until: Option<Millis>,
    length: Millis,
}

impl Lease {
    pub fn until(&self) -> Option<Millis> {
        self.until
    }

    pub fn has_lapsed(&self, now: Millis) -> bool {
        self.until.is_some_and(|until| until <= now)
    }

    /// When the node is out of touch, unless it hears more.
    pub fn touch_ends(&self) -> Millis {
        let ends = |renewal: &Renewal| renewal.sent_ms + renewal.timing().touch_ms();
        self.last_renewal.as_ref().map_or(0, ends) as Millis
    }

    pub fn is_in_touch(&self, now: Millis) -> bool {
        now <= self.touch_ends()
    }

    pub fn hearing(&self, now: Millis) -> Hearing {
        self.last_renewal.as_ref().map_or(Hearing::No, |renewal| renewal.hearing(now as u64 - renewal.sent_ms))
    }

    fn current_terms(&self, now: Millis) -> Option<Terms> {
        if !self.is_in_touch(now) {
            return None;
        }
        self.last_renewal.as_ref().filter(|it| it.sent_ms as Millis == self.last_sent).map(Renewal::terms)
    }

    pub fn has_new_terms(&self, now: Millis) -> bool {
        self.current_terms(now).is_some_and(|terms| Some(terms) != self.confirmed_terms)
    }

    pub fn beat(&mut self, now: Millis) -> Beat {
        let terms = self.current_terms(now);
        self.last_sent = now;
        self.confirmed_terms = terms.or(self.confirmed_terms);
        let in_touch = if terms.is_some() && self.is_in_touch(now) { now - self.in_touch_since } else { 0 };
        Beat { sent_ms: now as u64, in_touch_ms: in_touch as u64, terms, can_witness: self.last_renewal.is_some() }
    }

    pub fn renew(&mut self, now: Millis, mut renewal: Renewal) {
        renewal.keep_witnesses_of(self.last_renewal.as_ref());
        if !self.is_in_touch(now) {
            self.in_touch_since = now;
        }
        let length = Timing::new(renewal.timeout_secs).lease_ms().map(|length| length as Millis);
        let until = length.map(|length| renewal.sent_ms as Millis + length);
        if self.until.is_none() || until.is_none_or(|until| until > now) {
            self.until = if length == Some(self.length) { until.max(self.until) } else { until };
            self.length = length.unwrap_or(0);
        }
        self.last_renewal = Some(renewal);
    }

    pub fn extend(&mut self, now: Millis) {
        if !self.has_lapsed(now) {
            self.until = self.until.map(|until| until.max(now + self.length));
        }
    }
}
