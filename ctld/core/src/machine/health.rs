//! Acting on what a node reports of its devices.

use std::sync::Arc;

use gres::Inventory;
use proto::control::Reply;
use proto::device::{Health, NodeReport};
use proto::node::EndCause;
use proto::{JobState, Refusal};
use select_tres::NodeId;

use super::Core;
use super::ending::Ending;
use crate::devices::{self, HealthChange};
use crate::model::{ClosedDevice, Job, Node, Reason};

impl Core {
    pub(super) fn take_report(&mut self, id: NodeId, report: NodeReport) {
        let Some(before) = self.state.node(id).cloned() else { return };
        let report = Arc::new(report);
        self.annotate_node(id, |node| node.report = Some(report.clone()));
        if before.report.as_ref().is_none_or(|old| !devices::same_inventory(old, &report)) {
            self.take_inventory(id, before.report.is_some());
        }
        self.close_devices(id, &report);
        for change in devices::changes(before.report.as_deref(), &report) {
            // After a restart of the controller, a fault that it knew of is no news.
            let is_news = before.report.is_some() || !before.closed_devices.contains_key(&change.device);
            self.health_changed(&before, &change, is_news);
        }
        let fault = |report: &NodeReport| devices::drain_reason(&self.state.config, &before.config, report);
        let drained_for = before.reason.as_ref().filter(|_| before.drain).map(|reason| &reason.text);
        match (fault(&report), before.report.as_deref().and_then(fault)) {
            (Some(fault), _) => self.drain_for_fault(id, &fault),
            (None, Some(cleared)) if drained_for == Some(&cleared) && !before.is_down() => self.resume_node(id),
            (None, _) => {}
        }
    }

    /// All that a node has, whatever `scontrol update` has said of it.
    pub(super) fn whole_inventory(&self, node: &Node) -> Inventory {
        let config = &self.state.config;
        devices::inventory(config, config.node(&node.name).unwrap_or(&node.config), node.report.as_deref())
    }

    /// Works out a node's devices again. `was_reported` if the old ones were the node's own word.
    pub(super) fn take_inventory(&mut self, id: NodeId, was_reported: bool) {
        let Some(node) = self.state.node(id).cloned() else { return };
        let mut inventory = self.whole_inventory(&node);
        if node.edits.iter().any(|(key, _)| key == "gres") {
            inventory = devices::updated(inventory, &node.config.gres);
        }
        if inventory == *node.inventory {
            return;
        }
        let moved = |(device, place)| inventory.place_of(device).is_some_and(|now| now != place);
        if was_reported && !node.jobs.is_empty() && node.inventory.devices.iter().zip(0..).any(moved) {
            self.log_error(format!(
                "the devices of {} have changed places; it takes no new job until it is idle",
                node.name
            ));
            self.troubles.reshuffled.insert(id);
        }
        self.annotate_node(id, |node| node.inventory = Arc::new(inventory));
        self.spec_changed(id);
    }

    fn close_devices(&mut self, id: NodeId, report: &NodeReport) {
        let Some(node) = self.state.node(id) else { return };
        let mut closed = node.closed_devices.clone();
        closed.retain(|_, why| why.by_admin);
        for (place, reason) in devices::closed(report) {
            let since = node.closed_devices.get(&place).map_or(self.now, |earlier| earlier.since);
            closed.entry(place).or_insert(ClosedDevice { reason, since, by_admin: false });
        }
        if closed != node.closed_devices {
            self.edit_node(id, |node| node.closed_devices = closed);
            self.closed_changed(id);
        }
    }

    fn health_changed(&mut self, node: &Node, change: &HealthChange, is_news: bool) {
        let text = format!("{}: {}", node.name, change.text);
        if is_news {
            let time = jiff::Timestamp::from_second(self.now).unwrap_or_default();
            self.edit_node(node.id, |node| node.comment = Some(format!("{time} {}", change.text)));
            match change.health {
                Health::Healthy => self.log_info(text.clone()),
                _ => self.log_error(text.clone()),
            }
        }
        for job in self.holders_of(node, change.device) {
            if change.health == Health::Failed {
                let ending =
                    Ending::new(JobState::NodeFail, EndCause::NodeFailure, Some(Reason::word("DeviceFailure")));
                let ending = ending.or_requeue(&job, None);
                let fate = if ending.requeue.is_some() { "is requeued" } else { "is ended" };
                self.notify(&job, &format!("{text}; job {} {fate}", job.id));
                self.edit_run(job.id, |run| run.failed_node = Some(node.name.clone()));
                self.end_job(job.id, ending);
            } else if is_news && change.health == Health::Warning {
                self.notify(&job, &text);
            }
        }
    }

    fn holders_of(&self, node: &Node, device: u32) -> Vec<Arc<Job>> {
        let holds = |job: &Arc<Job>| {
            let position = self.positions.get(&(job.id, node.id)).map(|&position| position as usize);
            let share =
                job.run.as_ref().zip(position).and_then(|(run, position)| run.placement.allocation.nodes.get(position));
            job.ended.is_none()
                && share.is_some_and(|share| share.devices.iter().any(|held| held.device == device && !held.extra))
        };
        node.jobs.iter().filter_map(|&id| self.job(id)).filter(holds).collect()
    }

    pub(super) fn drain_device(&mut self, name: &str, device: u32, reason: Option<String>) -> Result<Reply, Refusal> {
        let node = self.state.node_named(name).cloned();
        let node =
            node.ok_or_else(|| Refusal::new("Invalid node name specified").note(format!("there is no node {name}")))?;
        let count = node.inventory.devices.len();
        if device as usize >= count {
            return Err(Refusal::new("Invalid generic resource (gres) specification")
                .note(format!("{name} has {count} devices")));
        }
        let since = self.now;
        self.edit_node(node.id, |node| match reason {
            Some(reason) => drop(node.closed_devices.insert(device, ClosedDevice { reason, since, by_admin: true })),
            None => drop(node.closed_devices.remove(&device)),
        });
        self.closed_changed(node.id);
        if let Some(report) = &node.report {
            self.close_devices(node.id, report);
        }
        Ok(Reply::Done)
    }
}
