//! `scontrol update NumNodes=` and `NodeList=` on a job that has started.

use std::collections::BTreeSet;

use proto::Refusal;
use proto::node::EndCause;
use proto::restart::{Restart, RestartCause};

use super::{faults, healing, resize, step_requests};
use crate::model::{Job, Run};
use crate::owners::Owners;
use crate::refusal::Refused;
use crate::settings::Setting;

/// Whether this word of an update would resize the job.
pub(super) fn is_resize(job: &Job, setting: &Setting) -> bool {
    let field = job::with_update_key(setting.typed).and_then(|option| option.field).map(|field| field.name);
    job.is_started() && matches!(field, Some("min_nodes" | "nodelist")) && !setting.key.starts_with("req")
}

/// The positions of the nodes that the job is to keep.
pub(super) fn read(core: &Owners, job: &Job, setting: &Setting) -> Result<BTreeSet<u32>, Refusal> {
    let refuse = |note: String| Err(Refused::Disabled.note(note));
    let Some(run) = job.run().filter(|run| job.is_ready() && run.shortfall().is_none() && !run.unconfirmed) else {
        return refuse(format!("job {} can be resized only while it runs on all its nodes", job.id));
    };
    if setting.sign.is_some() {
        return Err(setting.invalid("give all the nodes that the job is to keep, or their number"));
    }
    let mut kept = BTreeSet::new();
    if setting.key.starts_with("num") {
        let count: usize = setting.number()?;
        if count > run.held.len() {
            return refuse(format!("a job cannot grow; job {} has {} nodes", job.id, run.held.len()));
        }
        kept.extend(run.held.iter().take(count));
    } else {
        for node in core.nodes.listed(setting.value, &core.config)? {
            let Some(position) = core.capacity.position(job.id, node) else {
                return refuse(format!("a job cannot grow; job {} does not have {}", job.id, core.nodes.name(node)));
            };
            kept.insert(position);
        }
    }
    if kept.is_empty() {
        return Err(setting.invalid("a job keeps at least one node; scancel ends it"));
    }
    let mut shells = core.steps.working(job.key()).filter(|step| !matches!(step.key.step, proto::StepId::Number(_)));
    if let Some(&position) = shells.find_map(|step| step.running_on.iter().find(|position| !kept.contains(position))) {
        let name = &run.placement.nodes[position as usize];
        return Err(Refused::NodeName.note(format!("job {} must keep {name}, where its script runs", job.id)));
    }
    Ok(kept)
}

/// Steps that use another node are ended. One that auto-resumes starts again on the nodes that are left.
pub(super) fn shrink(core: &mut Owners, job: &Job, kept: &BTreeSet<u32>) {
    let Some(run) = job.run() else { return };
    let leaving: Vec<u32> = run.held.iter().copied().filter(|position| !kept.contains(position)).collect();
    if leaving.is_empty() {
        return;
    }
    end_steps(core, job, run, &leaving, kept.len());
    for &position in &leaving {
        healing::take_off(core, job.id, position);
    }
    // The end of its only step may have ended it.
    if core.jobs.attempt(job.key()).is_some_and(|job| job.is_started()) {
        resize::keep_only(core, job.id, &Vec::from_iter(kept.iter().copied()));
        core.cx.log_info(format!("job {} has shrunk to {} nodes", job.id, kept.len()));
        step_requests::serve(core, job.first_component());
    }
}

fn end_steps(core: &mut Owners, job: &Job, run: &Run, leaving: &[u32], nodes_left: usize) {
    for step in core.steps.working(job.key()).cloned().collect::<Vec<_>>() {
        let Some(&position) = leaving.iter().find(|position| step.running_on.contains(position)) else { continue };
        let now = core.cx.now;
        let fault = Restart::new(RestartCause::Resized, &run.placement.nodes[position as usize], "", now);
        if step.fewest_nodes as usize <= nodes_left && faults::interrupt(core, step.key, fault.clone()) {
            // It starts again once its tasks are gone from the nodes that have left.
            core.jobs.edit_healing(job.id, |healing| _ = healing.begin_shortfall(&fault, now));
        } else if !job.details().no_kill {
            core.steps.end(&mut core.cx, &core.nodes, step.key, EndCause::Cancelled, None);
        }
    }
}
