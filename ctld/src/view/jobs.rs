//! Chooses jobs and steps, and sums each up.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Unbounded};

use conf::TaskSet;
use conf::hostlist;
use proto::control::Target;
use proto::query::{ArrayPart, JobInfo, JobList, JobQuery, Level, StepInfo};
use proto::{Code, JobId, JobState, Refusal};
use select_tres::NodeSet;
use trestle_core::accounts::TresName;
use trestle_core::{Job, Step, Tasks};

use super::access::View;
use super::groups::Groups;

/// A reply holds this many summaries. A job's details weigh ten, and each node's share one more.
const PAGE_WEIGHT: usize = 20_000;
const DETAIL_WEIGHT: usize = 10;

/// A job record and, if only some of the waiting tasks that it stands for were asked for, those.
type Chosen<'a> = (&'a Job, Option<TaskSet>);

/// `nodes` are those of the query's filter.
fn passes(job: &Job, query: &JobQuery, nodes: Option<&NodeSet>, unlisted_partitions: &[&str]) -> bool {
    let filter = &query.filter;
    let details = job.details();
    let is_named = |name: &String| name.eq_ignore_ascii_case(&details.name);
    let shown = job.shown_state();
    let is_in_state = |&state: &JobState| state == shown || (state == JobState::Running && shown.is_running());
    job.passes(filter, nodes)
        && (filter.states.is_empty() || filter.states.iter().any(is_in_state))
        && (filter.names.is_empty() || filter.names.iter().any(is_named))
        && (query.licenses.is_empty() || details.licenses.iter().any(|(name, _)| query.licenses.contains(name)))
        && job.partitions().iter().any(|name| !unlisted_partitions.contains(&name.as_str()))
}

pub fn jobs(view: &View, query: &JobQuery) -> Result<JobList, Refusal> {
    let stats = &view.snapshot.stats;
    let last_backfill = (stats.sweeps > 0).then_some(stats.last_sweep);
    let mut list = JobList { now: view.now, last_backfill, ..JobList::default() };
    let mut groups = Groups::default();
    let mut weight = 0;
    let mut last = None;
    let may_group = query.grouped && query.level == Level::Summary;
    for (job, tasks) in choose(view, query)? {
        if weight >= PAGE_WEIGHT {
            list.more_after = last;
            break;
        }
        last = Some(job.id);
        if may_group && groups.add(view.snapshot, job, view.now, || summary(view, job, None, query.level)) {
            weight += 1;
            continue;
        }
        let info = summary(view, job, tasks, query.level);
        weight += info.detail.as_ref().map_or(1, |detail| DETAIL_WEIGHT + detail.shares.len());
        list.jobs.push(info);
    }
    Ok(JobList { groups: groups.all, ..list })
}

pub(super) fn steps(view: &View, query: &JobQuery) -> Result<Vec<StepInfo>, Refusal> {
    let chosen = match choose(view, query) {
        Err(refusal) if refusal.code == Code::UnknownJob => return Ok(Vec::new()),
        chosen => chosen?,
    };
    let is_wanted = |job: &Job, step: &Step| {
        let names_job = |target: &&Target| match target.offset {
            Some(offset) => target.job.checked_add(offset) == Some(job.id),
            None => target.job == job.id || target.job == job.submitted_id(),
        };
        let mut targets = query.targets.iter().filter(names_job);
        query.targets.is_empty() || targets.any(|target| target.step.is_none_or(|id| id == step.key.step))
    };
    let steps = chosen.flat_map(|(job, _)| view.snapshot.steps.of(job.key()).map(move |step| (job, step)));
    Ok(steps.filter(|(job, step)| is_wanted(job, step)).map(|(job, step)| step_info(view, job, step)).collect())
}

/// The id that the script is stored under, if the caller may read it.
pub(super) fn script_owner(view: &View, target: &Target) -> Result<JobId, Refusal> {
    let (job, _) =
        targeted(view, std::slice::from_ref(target))?.into_values().next().ok_or_else(Refusal::unknown_job)?;
    if job.uid() != view.caller.uid && !view.is_operator {
        return Err(Refusal::access_denied().note("only a job's owner and operators may read its script"));
    }
    if !job.is_batch() {
        return Err(Refusal::new("Job script not specified").note("the job was not submitted with sbatch"));
    }
    Ok(job.submitted_id())
}

/// By rising id. Targets are looked up, and jobs that have ended are walked only if their states are wanted.
fn choose<'q>(view: &'q View, query: &'q JobQuery) -> Result<impl Iterator<Item = Chosen<'q>>, Refusal> {
    let snapshot = view.snapshot;
    let nodes = query.filter.nodes.as_deref().map(|list| node_set(view, list)).transpose()?;
    let unlisted = if query.all { Vec::new() } else { view.unlisted_partitions() };
    let states = &query.filter.states;
    let wants_only_unfinished = !states.is_empty() && states.iter().all(|state| state.is_active());
    let later = (Excluded(query.after), Unbounded);
    let candidates: Box<dyn Iterator<Item = Chosen<'q>>> = if !query.targets.is_empty() {
        Box::new(targeted(view, &query.targets)?.into_values().filter(|(job, _)| job.id > query.after))
    } else if let [uid] = query.filter.uids[..] {
        Box::new(snapshot.jobs.of_user(uid, query.after).map(|job| (&**job, None)))
    } else if wants_only_unfinished && snapshot.jobs.unfinished_ids().len() < snapshot.jobs.by_id().len() / 2 {
        let ids = snapshot.jobs.unfinished_ids().range(later);
        Box::new(ids.filter_map(|id| snapshot.jobs.get(*id)).map(|job| (&**job, None)))
    } else {
        Box::new(snapshot.jobs.by_id().range(later).map(|(_, job)| (&**job, None)))
    };
    Ok(candidates.filter(move |(job, _)| passes(job, query, nodes.as_ref(), &unlisted) && view.sees_job(job)))
}

fn node_set(view: &View, list: &str) -> Result<NodeSet, Refusal> {
    let invalid = |name: &str| Refusal::new(format!("Invalid node name {name}"));
    let names = hostlist::expand(list).map_err(|cause| invalid(list).note(cause.to_string()))?;
    names.iter().map(|name| view.snapshot.nodes.id_of(name).ok_or_else(|| invalid(name))).collect()
}

/// A job that PrivateData hides is as unknown as one that does not exist.
fn targeted<'a>(view: &View<'a>, targets: &[Target]) -> Result<BTreeMap<JobId, Chosen<'a>>, Refusal> {
    let snapshot = view.snapshot;
    let mut chosen: BTreeMap<JobId, Chosen> = BTreeMap::new();
    let mut is_any_known = false;
    for target in targets {
        if let Some(sluid) = target.sluid {
            if let Some(job) = snapshot.jobs.get(target.job).filter(|job| job.sluid() == sluid && view.sees_job(job)) {
                is_any_known = true;
                chosen.insert(job.id, (job, None));
            }
            continue;
        }
        let array = snapshot.jobs.array(target.job);
        let first = array.map_or(Some(target.job), |array| array.records().next()).and_then(|id| snapshot.jobs.get(id));
        if !first.is_some_and(|job| view.sees_job(job)) {
            continue;
        }
        if let Some(offset) = target.offset {
            if let Some(job) = snapshot.jobs.component(target.job, offset) {
                is_any_known = true;
                chosen.insert(job.id, (job, None));
            }
            continue;
        }
        is_any_known = true;
        let Some(text) = &target.tasks else {
            chosen.extend(snapshot.jobs.records(target.job).into_iter().map(|job| (job.id, (&**job, None))));
            continue;
        };
        let Some(array) = array else { continue };
        let wanted = wanted_tasks(text, array.last)?;
        let singles =
            wanted.runs().iter().flat_map(|&(first, last)| array.single.range(first..=last)).map(|(_, id)| id);
        chosen.extend(singles.filter_map(|id| snapshot.jobs.get(*id)).map(|job| (job.id, (&**job, None))));
        for job in array.folded.iter().filter_map(|id| snapshot.jobs.get(*id)) {
            let tasks = job.array.as_ref().map(|part| part.tasks.to_set().intersection(&wanted)).unwrap_or_default();
            if !tasks.is_empty()
                && let (_, Some(earlier)) = chosen.entry(job.id).or_insert((job, Some(TaskSet::default())))
            {
                *earlier = TaskSet::from_runs([earlier.runs(), tasks.runs()].concat());
            }
        }
    }
    if is_any_known { Ok(chosen) } else { Err(Refusal::unknown_job()) }
}

fn summary(view: &View, job: &Job, tasks: Option<TaskSet>, level: Level) -> JobInfo {
    let snapshot = view.snapshot;
    let array = job.array.as_ref().map(|part| ArrayPart {
        job: part.id,
        folded: matches!(part.tasks, Tasks::Folded(_)) && tasks.as_ref().is_none_or(|tasks| tasks.len() > 1),
        tasks: tasks.unwrap_or_else(|| part.tasks.to_set()).runs().to_vec(),
        throttle: snapshot.jobs.array(part.id).and_then(|array| array.throttle),
    });
    let (nodelist, nodes) = match job.run() {
        None => {
            (String::new(), job.requested.get(&TresName::Node).saturating_sub(job.spare_count().into()).max(1) as u32)
        }
        Some(run) if job.is_completing() || job.awaits_replacement() => {
            let held = run.held.iter().filter_map(|&place| run.placement.nodes.get(place as usize));
            (hostlist::compress(held), run.held.len() as u32)
        }
        Some(run) => (run.placement.nodelist.clone(), run.placement.nodes.len() as u32),
    };
    let partitions = job.details().partitions.iter().filter_map(|name| snapshot.policy.partition(name));
    JobInfo {
        id: job.id,
        array,
        het: job.spec.het,
        name: job.details().name.clone(),
        user: job.spec.owner.user.clone(),
        uid: job.uid(),
        partition: job.partition(),
        state: job.shown_state(),
        reason: snapshot.reason(job).to_string(),
        special_exit: job.is_in_special_exit(),
        priority: snapshot.policy.priority(job),
        tier: partitions.map(|partition| partition.config.priority_tier.into()).max().unwrap_or(0),
        nodelist,
        nodes,
        elapsed: job.elapsed(view.now).unsigned_abs(),
        time_limit: job.time_limit,
        detail: (level >= Level::Detail).then(|| Box::new(view.detail(job, level))),
    }
}

fn distribution(step: &Step) -> &'static str {
    let by_node = &step.layout.tasks;
    if by_node.iter().flatten().map(|task| task.rank).is_sorted() {
        "Block"
    } else if by_node.iter().filter_map(|tasks| tasks.first()).zip(0..).all(|(task, place)| task.rank == place) {
        "Cyclic"
    } else {
        "Arbitrary"
    }
}

fn step_info(view: &View, job: &Job, step: &Step) -> StepInfo {
    let totals = step.layout.allocation.totals();
    let gres = totals.gres.iter().filter(|count| count.kind.is_none());
    let gres = gres.map(|count| format!("gres/{}:{}", count.name, count.count));
    let in_all: Vec<_> = std::iter::once(format!("cpu:{}", totals.cpus)).chain(gres).collect();
    let tres_options = [
        ("TresBind", step.layout.gpu_bind.as_ref().map(|binding| format!("gres/gpu:{binding}"))),
        ("TresFreq", step.layout.gpu_freq.as_ref().map(|frequency| format!("gpu:{frequency}"))),
        ("TresPerStep", (in_all.len() > 1).then(|| in_all.join(","))),
        ("TresPerTask", step.layout.cpus_per_task.map(|cpus| format!("cpu={cpus}"))),
    ];
    let asked = &step.layout.tres_options;
    let mut tres_options = super::detail::given(tres_options);
    tres_options.retain(|(name, _)| asked.iter().all(|(other, _)| other != name));
    tres_options.extend(asked.iter().cloned());
    let [stdin, stdout, stderr] = super::detail::step_files(job, step);
    let origin = step.origin.as_deref().cloned().unwrap_or_default();
    StepInfo {
        job: job.id,
        array: job.task_index().map(|index| (job.submitted_id(), index)),
        het: job.spec.het,
        step: step.key.step,
        sluid: Some(job.sluid()),
        name: step.name.clone(),
        user: job.spec.owner.user.clone(),
        uid: job.uid(),
        partition: job.partition(),
        cluster: view.snapshot.config.cluster_name.clone(),
        state: if job.is_started() { job.state() } else { job.shown_state() },
        start: step.start,
        elapsed: (view.now - step.start).max(0).unsigned_abs(),
        time_limit: step.time_limit,
        nodelist: step.nodelist.clone(),
        nodes: step.nodes.len() as u32,
        cpus: totals.cpus as u32,
        tasks: step.tasks,
        tres: view.snapshot.policy.ledger.shown(&step.tres).filtered(|name| *name != TresName::Billing).to_string(),
        tres_options,
        submit_line: step.submit_line.clone(),
        stdin,
        stdout,
        stderr,
        srun_host: origin.host,
        srun_pid: origin.pid,
        distribution: distribution(step).to_owned(),
        network: origin.network,
    }
}

/// Reads `1-4,9` or `2-8:3`, leaving out indexes above `highest`, which also bounds the work.
fn wanted_tasks(text: &str, highest: u32) -> Result<TaskSet, Refusal> {
    let invalid = || Refusal::new("Invalid job array specification").note(format!("cannot read the indexes {text}"));
    let mut runs = Vec::new();
    for item in text.split(',') {
        let (range, stride) = item.split_once(':').unwrap_or((item, "1"));
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let [Ok(first), Ok(last), Ok(stride @ 1..)] = [first, last, stride].map(str::parse::<u32>) else {
            return Err(invalid());
        };
        match stride {
            _ if first > last || runs.len() > 2 * highest as usize + PAGE_WEIGHT => return Err(invalid()),
            1 => runs.push((first, last)),
            _ => runs.extend((first..=last.min(highest)).step_by(stride as usize).map(|index| (index, index))),
        }
    }
    Ok(TaskSet::from_runs(runs))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn indexes_beyond_the_array_cost_nothing() {
        assert_eq!(wanted_tasks("9,0-4294967295:2", 4).unwrap().runs(), [(0, 0), (2, 2), (4, 4), (9, 9)]);
        for text in ["", "5-1", "1-4:0", "x", "1-2-3"] {
            assert!(wanted_tasks(text, 9).is_err(), "{text}");
        }
    }
}
