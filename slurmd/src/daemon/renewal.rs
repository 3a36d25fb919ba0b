//! Keeping the supervisors' lease going: from the controller's answers, or else from evidence of its outage.

use std::sync::Arc;
use std::time::{Duration, Instant};

use proto::lease::Renewal;

use super::{Event, Node, lease_keeper};
use crate::lease::{Controllers, Lease};
use crate::plan::Order;

/// How many times in each heartbeat's period a node in doubt asks around.
const INQUIRIES_PER_BEAT: u32 = 4;

impl Node {
    pub(super) fn renew(&mut self, mut renewal: Renewal) {
        renewal.keep_witnesses_of(self.touch.last_renewal.as_deref());
        if let Err(error) = self.host.spool.save_renewal(&renewal) {
            tracing::warn!("the witnesses cannot be kept in the spool: {error}");
        }
        let lease = self.touch.renewed(renewal).map(|lease| lease.succeeding(self.host.lease().as_ref()));
        let pause = if self.touch.has_new_terms() { Duration::ZERO } else { self.touch.beat_period() };
        self.next_heartbeat = self.next_heartbeat.min(Instant::now() + pause);
        if !lease.as_ref().is_some_and(Lease::has_lapsed) && std::mem::take(&mut self.is_frozen) {
            tracing::info!("the controller is heard again, so the tasks of jobs that it has kept go on");
        }
        self.host.lease().clone_from(&lease);
        self.order_all(|| Order::Renew(lease.clone()));
    }

    pub(super) fn inquire(&mut self) {
        let Some(inquiry) = self.touch.inquiry() else { return self.plan_inquiry() };
        self.next_inquiry = None;
        let events = self.host.events.clone();
        tokio::task::spawn_blocking(move || events.send(Event::Inquired(inquiry.run())).is_ok());
    }

    pub(super) fn inquired(&mut self, outage_ms: Option<u64>) {
        if let Some(seen_ms) = outage_ms {
            if let Some(lease) = self.host.lease().as_mut() {
                lease.extend(seen_ms);
            }
            self.order_all(|| Order::Extend(seen_ms));
        }
        if !self.is_frozen && self.host.lease().as_ref().is_some_and(Lease::has_lapsed) {
            self.is_frozen = true;
            tracing::error!("this node seems cut off from the controller, so its tasks are frozen until that is heard");
        }
        self.plan_inquiry();
    }

    fn plan_inquiry(&mut self) {
        self.next_inquiry = Some(Instant::now() + self.touch.beat_period() / INQUIRIES_PER_BEAT);
    }

    pub(super) fn find_controllers(&self) {
        let (config, events) = (Arc::clone(&self.config), self.host.events.clone());
        tokio::task::spawn_blocking(move || {
            events.send(Event::ControllersFound(lease_keeper::find_controllers(&config))).is_ok()
        });
    }

    /// Addresses that were found before are better than none.
    pub(super) fn controllers_found(&mut self, controllers: Controllers) {
        if controllers.iter().all(|addresses| !addresses.is_empty()) {
            self.touch.controllers = controllers;
        }
    }
}
