//! Making a submission of a job that has ended.

use conf::TaskSet;
use proto::access::Resubmission;
use proto::accounting::JobRecord;
use proto::control::Target;
use proto::{Code, Component, JobId, JobState, Refusal};
use rusqlite::OptionalExtension;

use super::selection::{self, Found};
use crate::history::context::{Context, unreadable};
use crate::history::submissions::{self, Kept};

/// What a target comes to.
#[derive(Default)]
struct Chosen {
    /// Each component's, or the first chosen task's.
    records: Vec<JobRecord>,
    tasks: Vec<(u32, u32)>,
    has_failure: bool,
    is_unfinished: bool,
    is_completing: bool,
}

impl Chosen {
    fn add(&mut self, found: &Found, only_failed: bool) {
        let is_task = !found.tasks.is_empty();
        let has_failed = found.is_over && found.last.state != JobState::Completed;
        self.has_failure |= has_failed;
        self.is_completing |= !found.is_over && found.last.end.is_some() && found.last.state != JobState::Requeued;
        // The failed tasks of an array can be run again while the others go on.
        if is_task && only_failed && !has_failed {
            return;
        }
        self.is_unfinished |= !found.is_over;
        self.tasks.extend_from_slice(found.tasks.runs());
        if !is_task || self.records.is_empty() {
            self.records.push(found.last.clone());
        }
    }
}

pub fn resubmission(context: &Context, target: &Target, only_failed: bool) -> Result<Resubmission, Refusal> {
    let target = &selection::with_script(context, target)?;
    let mut chosen = Chosen::default();
    selection::visit(context, target, |found| chosen.add(&found, only_failed))?;
    let refusal = |cause: &str| Refusal::new(format!("job {target} {cause}"));
    // Its last processes may still be writing to the files that the new job would open.
    if chosen.is_completing {
        return Err(Refusal { code: Code::Busy, ..refusal("is still being cleaned away") });
    }
    if chosen.is_unfinished {
        return Err(refusal("has not ended"));
    }
    let first = match chosen.records.first() {
        Some(first) if chosen.has_failure || !only_failed => first,
        _ => return Err(refusal("has nothing that has failed")),
    };
    // Only root can submit as the job's user, and nobody else should run that user's script as their own.
    if context.caller.uid != first.uid && context.caller.uid != 0 {
        return Err(selection::foreign(target));
    }
    if !selection::is_batch(first) {
        return Err(refusal("is not a batch job, so it has no script"));
    }
    if first.rest_of_request.as_ref().is_some_and(|request| request.options.service.is_some()) {
        return Err(refusal("was a replica of a service; submit the service again with sbatch"));
    }
    let config = &context.snapshot.config;
    let read = |connection: &rusqlite::Connection| {
        let kept = submissions::read(connection, first.family(), first.uid, config, context.now)?;
        Ok((kept, throttle(connection, first.array_id)?))
    };
    let (kept, throttle) = context.reader.read(read).map_err(unreadable)?;
    let components = chosen.records.iter().map(|record| fresh_request(context, record)).collect::<Option<Vec<_>>>();
    let (Some(Kept { batch, comment }), Some(mut components)) = (kept, components) else {
        let days = config.extras.history.rerun_days;
        return Err(refusal(&format!("cannot be run again: its script is no longer kept (rerun_days is {days})")));
    };
    for component in components.iter_mut().filter(|component| component.options.comment.is_none()) {
        component.options.comment = comment.clone();
    }
    if !chosen.tasks.is_empty() {
        let limit = throttle.map(|most| format!("%{most}")).unwrap_or_default();
        components[0].options.array = Some(format!("{}{limit}", TaskSet::from_runs(chosen.tasks)));
    }
    Ok(Resubmission { uid: first.uid, gid: first.gid, components, batch })
}

/// The last `%N` that an array had.
fn throttle(connection: &rusqlite::Connection, array: Option<JobId>) -> rusqlite::Result<Option<u32>> {
    let Some(array) = array else { return Ok(None) };
    let sql = "SELECT most FROM history_throttles WHERE family = ? ORDER BY ended DESC, began DESC LIMIT 1";
    connection.prepare_cached(sql)?.query_row([array], |row| row.get(0)).optional()
}

/// Without what held for that one time, and what only an operator may ask for.
fn fresh_request(context: &Context, record: &JobRecord) -> Option<Component> {
    let mut request = record.request()?;
    let options = &mut request.options;
    options.begin = None;
    options.dependency = None;
    options.deadline.take_if(|deadline| *deadline <= context.now);
    options.priority = None;
    options.nice = options.nice.max(0);
    options.site_factor = 0;
    options.admin_comment = None;
    options.reboot &= context.snapshot.policy.is_admin(context.caller);
    Some(request)
}
