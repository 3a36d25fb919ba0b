//! `--hang-timeout`: asking a step's nodes whenever it could have run out, and ending a step that is quiet on all of them.

use std::sync::Arc;

use proto::activity::Activity;
use proto::node::{EndCause, ToNode};
use proto::restart::{Restart, RestartCause};
use proto::{StepId, StepKey};
use select_tres::NodeId;

use super::{ending, faults};
use crate::model::{Cause, Step};
use crate::owners::Owners;
use crate::reason::Reason;
use crate::steps::{Ranks, Steps, particulars};
use crate::timers::Timer;

/// The soonest that a question is repeated which some node has not answered.
const PATIENCE_SECONDS: u32 = 10;

/// The step's parts in order, if it is watched and nothing else explains its silence.
fn parts_of(core: &Owners, key: StepKey) -> Option<Vec<Arc<Step>>> {
    let watch = core.steps.get(key)?.hang_watch?;
    let job = core.jobs.attempt(key.job)?;
    let all: Vec<_> = core.jobs.gang(job).flat_map(|part| core.steps.of(part.key())).collect();
    // A script that waits for its steps, or for a node to resume one on, leaves the judgement to them.
    let is_waiting = key.step == StepId::Batch && (all.len() > 1 || core.steps.requests.has_any(job.id));
    let parts: Vec<_> = all.into_iter().filter(|step| step.hang_watch == Some(watch)).cloned().collect();
    let is_undisturbed = job.is_ready() && parts.iter().all(|part| part.ending.is_none());
    (is_undisturbed && !is_waiting).then_some(parts)
}

pub(super) fn ask(core: &mut Owners, key: StepKey) {
    let Some(watch) = core.steps.get(key).and_then(|step| step.hang_watch) else { return };
    core.cx.timers.set(Timer::Hang(key), core.cx.now + i64::from(watch.seconds.max(PATIENCE_SECONDS)));
    let Some(parts) = parts_of(core, key).filter(|parts| parts[0].key == key) else { return };
    let token = core.cx.now_ms.cast_unsigned();
    let awaited = parts.iter().flat_map(|part| part.running_nodes().map(|node| (part.key, node)));
    core.steps.hang_checks.begin(key, token, awaited.collect());
    for part in &parts {
        Steps::tell(&mut core.cx, &core.nodes, part, &ToNode::AskActivity { token, step: part.key });
    }
}

pub(super) fn hear(core: &mut Owners, node: NodeId, piece: Activity) {
    let Some(parts) = parts_of(core, piece.step) else {
        return core.cx.log_dropped(format!("the activity of step {}, since the step has moved on", piece.step));
    };
    let first = parts[0].clone();
    let first_rank = first_rank(&parts, piece.step);
    let name = core.nodes.name(node);
    let Some(mut ranks) = core.steps.hang_checks.collect(first.key, (node, name), first_rank, piece) else { return };
    add_ended_nodes(core, &parts, &mut ranks);
    let timeout_ms = first.hang_watch.map_or(0, |watch| u64::from(watch.seconds) * 1000);
    match timeout_ms.checked_sub(ranks.quiet_ms()) {
        Some(left_ms @ 1..) => {
            core.cx.timers.set(Timer::Hang(first.key), core.cx.now + left_ms.div_ceil(1000).cast_signed());
        }
        _ => end_hung_step(core, &parts, &ranks),
    }
}

fn first_rank(parts: &[Arc<Step>], key: StepKey) -> u32 {
    parts.iter().take_while(|part| part.key != key).map(|part| part.tasks).sum()
}

/// The others may be waiting for a rank that has left early.
fn add_ended_nodes(core: &Owners, parts: &[Arc<Step>], ranks: &mut Ranks) {
    for part in parts {
        let Some(ended) = part.ended else { continue };
        let since_ms = (core.cx.now - ended).max(0).cast_unsigned() * 1000;
        for ((position, share), tasks) in part.nodes.iter().zip(&part.layout.allocation.nodes).zip(&part.layout.tasks) {
            if part.running_on.contains(position) {
                continue;
            }
            for task in tasks {
                ranks.add_exited(first_rank(parts, part.key) + task.rank, core.nodes.name(share.node), since_ms);
            }
        }
    }
}

fn end_hung_step(core: &mut Owners, parts: &[Arc<Step>], ranks: &Ranks) {
    let key = parts[0].key;
    let Some((number, node, rank)) = ranks.first_to_stop() else { return };
    let seconds = ranks.quiet_ms() / 1000;
    let verdict = format!("no progress for {seconds} s; rank {number} on {node} stopped first");
    let mut lines = vec![format!("step {key} hangs: {verdict}"), format!("rank {number}: {}", particulars(rank))];
    lines.extend(ranks.lines());
    let speaker = parts[0].running_nodes().next();
    for text in lines {
        core.cx.log_info(format!("job {}: {text}", key.job.job));
        if let Some(speaker) = speaker {
            core.nodes.send(&mut core.cx, speaker, ToNode::Notify { step: key, text });
        }
    }

    let since = core.cx.now - seconds.cast_signed();
    for part in parts {
        faults::mark_interrupted(core, part.key, Restart::new(RestartCause::Hang, node, &verdict, since));
        core.steps.end(&mut core.cx, &core.nodes, part.key, EndCause::Hang, None);
    }
    // A script that exits with 0 when it is signalled has not done its work.
    if let Some(job) = core.jobs.cloned(key.job.job).filter(|_| key.step == StepId::Batch) {
        ending::end_job_for(core, &job, Cause::TimeLimit, Reason::Hang);
    }
}
