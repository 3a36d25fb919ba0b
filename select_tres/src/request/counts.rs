//! Derives the counts of nodes, tasks and GRES from one another.

use gres::{Amount, GPU};

use super::options::{Options, is_requested};
use super::shape::{Count, GresRequest, Tasks};
use crate::Resources;
use crate::rejection::Conflict;

/// Keeps every product of counts within range. No cluster comes near it.
const MAX_COUNT: u64 = 1 << 30;

pub(crate) struct Counts {
    pub min_nodes: u32,
    pub max_nodes: u32,
    pub tasks: Tasks,
    /// Whether the user gave or implied a number of tasks.
    pub tasks_known: bool,
    /// Given, or implied by the GPU options.
    pub tasks_per_socket: Option<u32>,
    pub gres: Vec<GresRequest>,
}

/// All that was said about one GRES.
#[derive(Default)]
struct Stated {
    name: String,
    kind: Option<String>,
    fraction: Option<u32>,
    job: Option<u64>,
    node: Option<u64>,
    socket: Option<u64>,
    task: Option<u64>,
}

fn stated(options: &Options) -> Result<Vec<Stated>, Conflict> {
    type Slot = fn(&mut Stated) -> &mut Option<u64>;
    let slots: [Slot; 4] = [|own| &mut own.job, |own| &mut own.node, |own| &mut own.socket, |own| &mut own.task];
    let mut all: Vec<Stated> = Vec::new();
    for (items, slot) in options.lists().into_iter().zip(slots) {
        for item in items.iter().filter(|item| is_requested(item)) {
            // An option without a type speaks of the type that another option names.
            let mut kinds =
                options.items().filter(|other| other.name == item.name).filter_map(|other| other.kind.as_ref());
            let kind = item.kind.as_ref().or_else(|| kinds.next());
            let same =
                |other: Option<&String>| other.map(|own| own.to_lowercase()) == kind.map(|own| own.to_lowercase());
            if item.kind.is_none() && !kinds.all(|other| same(Some(other))) {
                return Err(Conflict::Gres(format!("{} does not say which of the types it counts", item.tres(':'))));
            }
            let index =
                all.iter().position(|own| own.name == item.name && same(own.kind.as_ref())).unwrap_or_else(|| {
                    all.push(Stated { name: item.name.clone(), kind: kind.cloned(), ..Stated::default() });
                    all.len() - 1
                });
            *slot(&mut all[index]) = Some(match item.amount {
                Amount::Count(count) => count,
                Amount::Fraction(millionths) => {
                    all[index].fraction = Some(millionths);
                    1
                }
            });
        }
    }
    Ok(all)
}

fn bounded(count: u64, what: &str) -> Result<u32, Conflict> {
    if count > MAX_COUNT {
        return Err(Conflict::Unavailable(format!("{count} {what} are more than any cluster has")));
    }
    Ok(count as u32)
}

fn quotient(whole: u64, whole_is: &str, part: u64, part_is: &str) -> Result<u64, Conflict> {
    if !whole.is_multiple_of(part) {
        return Err(Conflict::Gres(format!("{whole} {whole_is} is not a multiple of {part} {part_is}")));
    }
    Ok(whole / part)
}

/// Records a count that the GPU options imply, which must agree with any that is known.
fn imply(known: &mut Option<u32>, count: u64, what: &str) -> Result<(), Conflict> {
    let count = bounded(count, what)?;
    match known.replace(count) {
        Some(other) if other != count => {
            Err(Conflict::Gres(format!("the GPU options imply {count} {what}, but other options give {other}")))
        }
        _ => Ok(()),
    }
}

/// The counts that are known so far.
struct Known {
    nodes: Option<u32>,
    tasks: Option<u32>,
    /// On every node exactly, unlike `--ntasks-per-node`, which is a limit once there is a total.
    tasks_on_node: Option<u32>,
    tasks_per_socket: Option<u32>,
    sockets: Option<u32>,
}

impl Known {
    fn learn(&mut self, own: &mut Stated) -> Result<(), Conflict> {
        if let Some(socket) = own.socket {
            if let Some(node) = own.node {
                imply(&mut self.sockets, quotient(node, "per node", socket, "per socket")?, "sockets on each node")?;
            }
            own.node = self.sockets.map(|sockets| socket.saturating_mul(sockets.into()));
            if let Some(task) = own.task {
                let tasks = quotient(socket, "per socket", task, "per task")?;
                imply(&mut self.tasks_per_socket, tasks, "tasks on each socket")?;
            }
            if let Some(job) = own.job {
                quotient(job, "GPUs", socket, "per socket")?;
            }
        }
        if let Some((node, task)) = own.node.zip(own.task) {
            imply(&mut self.tasks_on_node, quotient(node, "per node", task, "per task")?, "tasks on each node")?;
        }
        if let Some((job, node)) = own.job.zip(own.node) {
            if job < node {
                let line = "Failed to ensure --gpus >= --gres=gpu/--gpus-per-node >= --gpus-per-socket";
                return Err(Conflict::GpuCounts(line, format!("{job} GPUs is not a multiple of {node} per node")));
            }
            imply(&mut self.nodes, quotient(job, "GPUs", node, "per node")?, "nodes")?;
        }
        if let Some((job, task)) = own.job.zip(own.task) {
            if !job.is_multiple_of(task) {
                let line = "Failed to validate job spec, --gpus not multiple of --gpus-per-task";
                return Err(Conflict::GpuCounts(line, format!("{job} GPUs is not a multiple of {task} per task")));
            }
            imply(&mut self.tasks, job / task, "tasks")?;
        }
        Ok(())
    }

    /// `--ntasks-per-gpu` gives the tasks from the GPUs, or else the GPUs from the tasks.
    fn learn_tasks_per_gpu(&mut self, all: &mut Vec<Stated>, per_gpu: u32) -> Result<(), Conflict> {
        if !all.iter().any(|own| own.name == GPU) {
            let Some(tasks) = self.tasks else {
                return Err(Conflict::Gres("--ntasks-per-gpu needs a number of GPUs or tasks".into()));
            };
            let job = Some(quotient(tasks.into(), "tasks", per_gpu.into(), "per GPU")?);
            all.push(Stated { name: GPU.to_owned(), job, ..Stated::default() });
        }
        let tasks = |count: fn(&Stated) -> Option<u64>| {
            let mut gpus = all.iter().filter(|own| own.name == GPU);
            gpus.try_fold(0u64, |sum, own| Some(sum.saturating_add(count(own)?.saturating_mul(per_gpu.into()))))
        };
        match (tasks(|own| own.node), tasks(|own| own.job)) {
            (Some(tasks), _) => imply(&mut self.tasks_on_node, tasks, "tasks on each node"),
            (None, Some(tasks)) if all.iter().all(|own| own.name != GPU || own.node.is_none()) => {
                imply(&mut self.tasks, tasks, "tasks")
            }
            _ => Err(Conflict::Gres("--ntasks-per-gpu needs all GPUs to be counted in the same way".into())),
        }
    }
}

fn gres(all: Vec<Stated>) -> Result<Vec<GresRequest>, Conflict> {
    let mut slot = 0;
    let wanted = |own: Stated| {
        let per_socket = own.socket.map(|count| bounded(count, "GPUs")).transpose()?;
        let count = match (own.node, own.task, own.job) {
            (Some(count), ..) => Count::Node(count),
            (_, Some(count), _) => Count::Task(count),
            (_, _, Some(count)) => {
                slot += 1;
                let batch = per_socket.unwrap_or(1);
                Count::Job { total: bounded(count, "GPUs")? / batch, batch, slot }
            }
            _ => Count::Socket(own.socket.unwrap_or(1)),
        };
        Ok(GresRequest {
            name: own.name.into(),
            kind: own.kind.map(Into::into),
            count,
            per_socket,
            fraction: own.fraction,
        })
    };
    all.into_iter().map(wanted).collect()
}

pub(crate) fn derive(ask: &Resources, options: &Options) -> Result<Counts, Conflict> {
    let mut all = stated(options)?;
    let mut known = Known {
        nodes: None,
        tasks: ask.ntasks,
        tasks_on_node: None,
        tasks_per_socket: ask.ntasks_per_socket,
        sockets: ask.sockets_per_node,
    };
    for own in &mut all {
        known.learn(own)?;
    }
    if let Some(per_gpu) = ask.ntasks_per_gpu {
        known.learn_tasks_per_gpu(&mut all, per_gpu)?;
    }
    if let Some(each) = known.tasks_on_node {
        imply(&mut { ask.ntasks_per_node }, each.into(), "tasks on each node")?;
        if let Some(tasks) = known.tasks {
            imply(&mut known.nodes, quotient(tasks.into(), "tasks", each.into(), "per node")?, "nodes")?;
        }
    }
    let gres = gres(all)?;

    let mut min_nodes = ask.min_nodes.unwrap_or(1).max(1);
    let mut max_nodes = ask.max_nodes.or(ask.min_nodes).unwrap_or(u32::MAX);
    if let Some(nodes) = known.nodes {
        imply(&mut Some(nodes.clamp(min_nodes, max_nodes)), nodes.into(), "nodes")?;
        min_nodes = nodes;
        max_nodes = nodes;
    }
    bounded(min_nodes.into(), "nodes")?;

    let per_socket = known.tasks_per_socket.zip(known.sockets).map(|(tasks, sockets)| tasks.saturating_mul(sockets));
    let per_node = known.tasks_on_node.or(ask.ntasks_per_node);
    let tasks = match (known.tasks_on_node, known.tasks, ask.ntasks_per_gpu) {
        (Some(each), ..) => Tasks::PerNode(each),
        (None, _, Some(per_gpu)) => Tasks::PerGpu(per_gpu),
        (None, None, None) => Tasks::PerNode(bounded(per_node.or(per_socket).unwrap_or(1).into(), "tasks")?),
        (None, Some(count), None) => {
            let most = per_node.unwrap_or(count).min(bounded(count.into(), "tasks")?);
            if count.div_ceil(most) > max_nodes {
                let note = format!("{count} tasks do not go on {max_nodes} nodes at {most} on each");
                return Err(Conflict::Unavailable(note));
            }
            if count < min_nodes && (ask.ntasks.is_none() || known.nodes.is_some()) {
                return Err(Conflict::Gres(format!("{count} tasks are too few for {min_nodes} nodes")));
            }
            min_nodes = min_nodes.min(count).max(count.div_ceil(most));
            max_nodes = max_nodes.min(count);
            Tasks::Total { count, most }
        }
    };
    for wanted in &gres {
        if let Count::Job { total, .. } = wanted.count {
            if total < min_nodes {
                let label = wanted.label();
                let note =
                    format!("each of {min_nodes} nodes needs a share of {label}, and there is enough for {total}");
                return Err(Conflict::GpuCounts("Failed to validate job spec, --gpus < -N", note));
            }
            max_nodes = max_nodes.min(total);
        }
    }
    let tasks_known = known.tasks.or(per_node).or(per_socket).is_some();
    Ok(Counts { min_nodes, max_nodes, tasks, tasks_known, tasks_per_socket: known.tasks_per_socket, gres })
}

impl Counts {
    /// Raises the least number of nodes, for the reason that `why` gives.
    pub fn at_least(&mut self, nodes: u32, why: &str) -> Result<(), Conflict> {
        if nodes > self.max_nodes {
            let note = format!("{why} {nodes} nodes, but other options allow {}", self.max_nodes);
            return Err(Conflict::NodeCount(note));
        }
        self.min_nodes = self.min_nodes.max(nodes);
        Ok(())
    }
}
