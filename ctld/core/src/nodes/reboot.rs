//! Rebooting a node: for an administrator, for a job with `--reboot`, or for a repair.

use proto::node::ToNode;
use proto::{Refusal, Time};
use select_tres::NodeId;

use super::Nodes;
use crate::context::Context;
use crate::io::PowerProgram;
use crate::model::{NextState, Node, NodeReason, Power, Reboot, RebootRequest, Service};

/// A boot time is worked out from the uptime, so it wavers.
pub(super) const BOOT_TIME_SLACK_SECONDS: i64 = 30;
/// Slurm's words, which sites' health checks match.
const ISSUED: &str = " : reboot issued";
const COMPLETE: &str = " : reboot complete";
const TIMED_OUT: &str = " : reboot timed out";

/// Whether a daemon's boot time shows that the reboot which was issued has happened, however soon after the last.
pub(super) fn has_obeyed(node: &Node, boot_time: Time) -> bool {
    let is_later = node.daemon.as_ref().is_none_or(|old| boot_time > old.boot_time);
    is_later && node.reboot.is_some_and(|reboot| boot_time + BOOT_TIME_SLACK_SECONDS >= reboot.since)
}

impl Nodes {
    pub fn can_reboot(&self) -> bool {
        self.config.power.reboot_program.is_some()
    }

    pub fn check_can_reboot(&self) -> Result<(), Refusal> {
        if self.can_reboot() {
            Ok(())
        } else {
            Err(Refusal::new("RebootProgram isn't defined").note("set it in slurm.conf"))
        }
    }

    /// Has the node rebooted once it is idle. `reason` is for a node that has none.
    pub(super) fn request_reboot(&mut self, id: NodeId, asap: bool, next_state: Option<NextState>, reason: NodeReason) {
        self.edit(id, |node| {
            if node.reboot_request.is_none() {
                node.actions.reboot = None;
            }
            let request = node.reboot_request.get_or_insert_default();
            request.next_state = next_state.or(request.next_state);
            request.drained |= asap && !node.drain;
            node.drain |= asap;
            node.reason.get_or_insert(reason);
        });
    }

    /// Forgets a request, whether or not its reboot has been issued, with the drain and the reason that it brought.
    pub(super) fn drop_reboot_request(&mut self, id: NodeId) {
        if self.get(id).is_none_or(|node| node.reboot_request.is_none()) {
            return;
        }
        self.edit(id, |node| {
            if node.reboot_request.take().is_some_and(|request| request.drained) {
                node.drain = false;
            }
            node.reboot.take_if(|reboot| !reboot.for_job);
            if !node.drain && !node.is_down() {
                node.reason = None;
            }
        });
    }

    /// Call it for a node on which nothing runs. `for_job` if a job waits there for a reboot.
    pub fn issue_reboot(&mut self, cx: &mut Context, id: NodeId, for_job: bool) {
        let Some(node) = self.get(id) else { return };
        let is_wanted = for_job || node.reboot_request.is_some();
        let has_program = self.action_for(node, PowerProgram::Reboot).is_some();
        let is_reachable = node.responding || !self.runs_on_node(node, PowerProgram::Reboot);
        if !is_wanted || !is_reachable || node.reboot.is_some() || node.power != Power::On || !has_program {
            return;
        }
        cx.log_info(format!("node {} is rebooted", node.name));
        let reason = self.own_reason("reboot requested", cx.now);
        self.edit(id, |node| {
            node.reboot = Some(Reboot { order: cx.now_ms.cast_unsigned(), since: cx.now, for_job });
            if !for_job {
                node.service = Service::Down;
                let reason = node.reason.get_or_insert(reason);
                reason.text += ISSUED;
                reason.time = cx.now;
            }
        });
        self.send_reboot(cx, id);
        self.status_changed(cx, id);
    }

    fn send_reboot(&mut self, cx: &mut Context, id: NodeId) {
        let Some((node, reboot)) = self.get(id).and_then(|node| Some((node, node.reboot?))) else { return };
        if self.runs_on_node(node, PowerProgram::Reboot) {
            let action = self.action_for(node, PowerProgram::Reboot).and_then(|action| action.name.clone());
            self.send(cx, id, ToNode::Reboot { order: reboot.order, action });
        } else {
            self.queue_program(PowerProgram::Reboot, id);
        }
    }

    /// For each registration. `before` is the node as it was.
    pub(super) fn follow_reboot(&mut self, cx: &mut Context, before: &Node, has_rebooted: bool) {
        let is_new_to_this_controller = before.report.is_none();
        let was_in_service = before.power == Power::On && !before.drain && !before.is_down();
        if has_rebooted && before.expects_reboot() {
            self.finish_reboot(cx, before.id);
        } else if has_rebooted && was_in_service {
            self.note_node_fault(cx, before.id, "Node unexpectedly rebooted");
        } else if is_new_to_this_controller || self.runs_on_node(before, PowerProgram::Reboot) {
            // A restart of either daemon may have lost the order, which a node carries out only once.
            self.send_reboot(cx, before.id);
        }
    }

    /// Leaves a node that has booted in the state that was asked for.
    fn finish_reboot(&mut self, cx: &mut Context, id: NodeId) {
        cx.log_info(format!("node {} has rebooted", self.name(id)));
        self.edit(id, |node| {
            if node.reboot.take().is_some_and(|reboot| reboot.for_job) {
                return;
            }
            let RebootRequest { next_state, drained } = node.reboot_request.take().unwrap_or_default();
            let stays_down = next_state == Some(NextState::Down);
            node.service = if stays_down { Service::Down } else { Service::Up };
            if drained || next_state.is_some() {
                node.drain = false;
                node.failing = false;
            }
            match &mut node.reason {
                Some(reason) if stays_down => reason.text += COMPLETE,
                Some(reason) if node.drain => reason.text = reason.text.trim_end_matches(ISSUED).to_owned(),
                reason => *reason = None,
            }
        });
        self.status_changed(cx, id);
    }

    /// When a node that is rebooting is given up. One that is back needs a moment to find a controller that was away.
    pub(super) fn reboot_deadline(&self, node: &Node) -> Option<Time> {
        let deadline = node.reboot?.since + self.resume_timeout(node.id);
        Some(deadline.max(self.expected_until).max(self.liveness.excused_until))
    }

    /// Takes a node down that has not come back within ResumeTimeout. Its jobs are left to the caller.
    pub(super) fn give_up_reboot(&mut self, cx: &mut Context, node: &Node) {
        let id = node.id;
        cx.log_error(format!("node {} did not come back from its reboot within ResumeTimeout", node.name));
        let mut reason = self.own_reason("reboot timed out", cx.now);
        if let Some(earlier) = &node.reason {
            reason = NodeReason { text: earlier.text.clone() + TIMED_OUT, time: cx.now, ..earlier.clone() };
        }
        self.edit(id, |node| {
            node.reboot = None;
            node.service = Service::Down;
            node.reason = Some(reason);
        });
        self.drop_reboot_request(id);
        self.note_node_fault(cx, id, "reboot timed out");
    }

    /// True if the node is silent because it reboots, for which it has ResumeTimeout in place of SlurmdTimeout.
    pub fn put_off_if_rebooting(&self, cx: &mut Context, id: NodeId) -> bool {
        let is_rebooting = self.get(id).is_some_and(|node| node.reboot.is_some());
        if is_rebooting {
            self.expect_word_from(cx, id);
        }
        is_rebooting
    }
}
