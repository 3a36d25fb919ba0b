//! From what the user said to what must be placed.

pub mod constraint;
mod counts;
pub mod distribution;
pub mod options;
pub mod resolve;
pub mod shape;

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use gres::{Amount, Binding, GPU, GpuBind, Item};
use job::Interner;

use self::constraint::Constraint;
use self::options::Options;
use self::shape::{CommonShape, Count, GresRequest, Memory, Shape, Span, Tasks};
use crate::{Ask, NodeSet, Resources, Terms, Totals};

/// A resolved [`Resources`]. Equal requests are placed alike.
///
/// A queue may hold millions that differ in a number or two, so the large parts can be shared, by [`RequestParts`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    ask: Arc<Ask>,
    pub(crate) shape: Shape,
    pub(crate) span: Arc<Span>,
    pub(crate) prefer: Arc<Constraint>,
    pub(crate) may_prefer_unknown: bool,
    /// The most jobs that it lets on one CPU, itself included.
    pub(crate) jobs_per_cpu: u32,
    pub(crate) pack_nodes: bool,
    pub(crate) block_sockets: bool,
    /// Why the partition's MinNodes or MaxNodes rules it out.
    pub(crate) node_limit: Option<Box<str>>,
    tasks_known: bool,
    /// If this has spares added: the same without them.
    pub(crate) working: Option<Arc<Request>>,
}

/// What was asked for tells nearly all requests apart.
impl Hash for Request {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.ask.hash(state);
    }
}

/// Keeps one copy of each part that requests have in common.
#[derive(Default)]
pub struct RequestParts {
    shapes: Interner<CommonShape>,
    spans: Interner<Span>,
    preferences: Interner<Constraint>,
}

impl RequestParts {
    pub fn share(&mut self, request: &mut Request) {
        self.shapes.share(&mut request.shape.common);
        self.spans.share(&mut request.span);
        self.preferences.share(&mut request.prefer);
    }
}

/// A request's `Tres*` fields as scontrol shows them; `None` is not shown.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TresText {
    pub per_job: Option<String>,
    pub per_node: Option<String>,
    pub per_socket: Option<String>,
    pub per_task: Option<String>,
    pub cpus_per_tres: Option<String>,
    pub mem_per_tres: Option<String>,
    pub bind: Option<String>,
    pub freq: Option<String>,
}

impl Request {
    pub fn ask(&self) -> &Ask {
        &self.ask
    }

    /// The least that it can be given. [`Memory::All`] counts as none. A fraction of a GPU is not rounded to units,
    /// which depend on the card.
    pub fn totals(&self) -> Totals {
        let shape = &self.shape;
        let nodes = u64::from(self.span.min);
        let tasks = match shape.tasks {
            Tasks::PerNode(each) => u64::from(each) * nodes,
            _ => shape.tasks_in(&shape.need()).into(),
        };
        let mut totals = Totals { nodes: self.span.min, tasks, ..Totals::default() };
        let mut gpus = 0u64;
        for wanted in &shape.gres {
            let count = match wanted.count {
                Count::Node(each) => each.saturating_mul(nodes),
                Count::Task(each) => each.saturating_mul(tasks),
                Count::Job { total, batch, .. } => u64::from(total) * u64::from(batch),
                Count::Socket(each) => {
                    each.saturating_mul(shape.tasks_per_socket.map_or(0, |most| tasks.div_ceil(most.into())).max(nodes))
                }
            };
            gpus = gpus.saturating_add(if &*wanted.name == GPU { count } else { 0 });
            match wanted.fraction {
                Some(millionths) => totals.add_fraction(wanted.kind.as_ref(), count.saturating_mul(millionths.into())),
                None => totals.add_gres(&wanted.name, wanted.kind.as_ref(), count),
            }
        }
        let for_tasks = if shape.overcommit { nodes } else { tasks }.saturating_mul(shape.cpus_per_task.into());
        let for_gpus = gpus.saturating_mul(shape.cpus_per_gpu.unwrap_or(0).into());
        totals.cpus = for_tasks.max(for_gpus).max(nodes * u64::from(self.min_cpus_per_node()));
        totals.memory_mb = shape.memory.total(nodes, totals.cpus, gpus).unwrap_or(0);
        totals
    }

    /// The fewest and the most nodes; the most is `None` where nothing limits it.
    pub fn node_range(&self) -> (u32, Option<u32>) {
        (self.span.min, Some(self.span.max).filter(|max| *max < u32::MAX))
    }

    /// The task count on the fewest nodes, if it was given or is implied (SLURM_NTASKS); `None` means one task on
    /// each node. With a range of nodes, the allocation has the final count.
    pub fn ntasks(&self) -> Option<u32> {
        if self.tasks_known { Some(u32::try_from(self.totals().tasks).unwrap_or(u32::MAX)) } else { None }
    }

    /// `CPUs/Task=`, which `--cpus-per-gpu` sets too if GPUs are counted by the task.
    pub fn cpus_of_each_task(&self) -> u32 {
        let of_each_task = |wanted: &GresRequest| match wanted.count {
            Count::Task(count) if &*wanted.name == GPU => count,
            _ => 0,
        };
        let gpus = self.shape.gres.iter().map(of_each_task).fold(0, u64::saturating_add);
        let cpus = gpus.saturating_mul(self.shape.cpus_per_gpu.unwrap_or(0).into());
        u32::try_from(cpus).unwrap_or(u32::MAX).max(self.shape.cpus_per_task)
    }

    /// Given, or implied by `--hint`.
    pub fn threads_per_core(&self) -> Option<u32> {
        self.shape.threads_per_core
    }

    /// `Exclusive=`.
    pub fn exclusive_word(&self) -> &'static str {
        match self.terms() {
            Terms { exclusive_topology: Some(_), .. } => "TOPO",
            _ if self.is_exclusive() => "NODE",
            Terms { exclusive_user: true, .. } => "USER",
            _ if resolve::is_exclusive_by_label(self.ask()) => "MCS",
            _ => "NO",
        }
    }

    /// `OverSubscribe=`.
    pub fn oversubscribe_word(&self) -> &'static str {
        match (*self.ask.oversubscribe(), self.terms().shares_cpus) {
            (true, _) => "YES",
            (false, true) => "OK",
            (false, false) => "NO",
        }
    }

    /// After MaxMemPerCPU has raised it.
    pub fn cpus_per_task(&self) -> u32 {
        self.shape.cpus_per_task
    }

    /// `MinCPUsNode=`.
    pub fn min_cpus_per_node(&self) -> u32 {
        let tasks = match self.shape.tasks {
            Tasks::Total { count, most } if Some(count) == most.checked_mul(self.span.max) => most,
            _ => self.shape.tasks_in(&self.shape.least()),
        };
        let charged = if self.shape.overcommit { 1 } else { tasks };
        let for_tasks = charged.saturating_mul(self.cpus_of_each_task());
        u32::try_from(self.shape.cpus(tasks, 0)).unwrap_or(u32::MAX).max(for_tasks)
    }

    /// With defaults applied.
    pub fn memory(&self) -> Memory {
        self.shape.memory
    }

    /// `GresEnforceBind=`: `None` is not shown.
    pub fn enforce_binding(&self) -> Option<bool> {
        self.shape.enforce_binding
    }

    /// Whether it takes whole nodes.
    pub fn is_exclusive(&self) -> bool {
        self.shape.whole_node
    }

    /// The candidates that `--nodelist` and `--exclude` leave.
    pub fn narrow(&self, candidates: &NodeSet) -> NodeSet {
        self.span.narrow(candidates).into_owned()
    }

    pub fn terms(&self) -> Terms {
        self.shape.terms
    }

    pub fn tres_text(&self) -> TresText {
        tres_text(&self.ask.to_resources())
    }
}

/// The `Tres*` fields of a job or step with these options. Malformed options show nothing.
pub fn tres_text(ask: &Resources) -> TresText {
    let options = Options::parse(ask).unwrap_or_default();
    let joined = |parts: Vec<String>, separator| (!parts.is_empty()).then(|| parts.join(separator));
    let list = |items: &[Item]| joined(items.iter().map(|item| item.tres(':')).collect(), ",");
    let cpus = options.cpus_per_task.map(|cpus| format!("cpu={cpus}"));
    let per_task = cpus.into_iter().chain(options.per_task.iter().map(|item| item.tres('='))).collect();
    let mut binds = Vec::new();
    let listed = ask.tres_bind.as_deref().unwrap_or_default();
    if !listed.contains("gpu:")
        && let Some(bind) = gpu_bind(ask, &options)
    {
        binds.push(format!("gres/gpu:{bind}"));
    }
    if !listed.is_empty() {
        binds.push(listed.to_owned());
    }
    TresText {
        per_job: list(&options.per_job),
        per_node: list(&options.per_node),
        per_socket: list(&options.per_socket),
        per_task: joined(per_task, ","),
        cpus_per_tres: ask.cpus_per_gpu.map(|cpus| format!("gres/gpu:{cpus}")),
        mem_per_tres: ask.mem_per_gpu.map(|memory| format!("gres/gpu:{memory}")),
        bind: joined(binds, "+"),
        freq: ask.gpu_freq.as_ref().map(|freq| format!("gpu:{freq}")),
    }
}

/// The GPU binding that was given or is implied, as `--gpu-bind` would give it.
pub(crate) fn gpu_bind(ask: &Resources, options: &Options) -> Option<String> {
    let mut listed = ask.tres_bind.iter().flat_map(|text| text.split('+'));
    let given =
        ask.gpu_bind.as_deref().or_else(|| listed.find_map(|entry| entry.trim().get(5..)?.strip_prefix("gpu:")));
    let whole = |item: &Item| match item.amount {
        Amount::Count(count) if item.name == GPU => count,
        _ => 0,
    };
    let per_task = options.per_task.iter().map(whole).fold(0, u64::saturating_add);
    let implied = match ask.ntasks_per_gpu {
        Some(tasks) => Some(format!("single:{tasks}")),
        None => (per_task > 0).then(|| format!("per_task:{per_task}")),
    };
    match (given.filter(|text| !text.is_empty()), implied) {
        (Some("verbose"), Some(implied)) => Some(format!("verbose,{implied}")),
        (given, implied) => given.map(str::to_owned).or(implied),
    }
}

/// Whether its GPUs are counted by the task, and no task sees more than one.
fn binds_one_gpu_to_each_task(ask: &Resources, options: &Options) -> bool {
    let counts_by_task = ask.ntasks_per_gpu.is_some() || options.per_task.iter().any(|item| item.name == GPU);
    let bind = gpu_bind(ask, options).and_then(|text| GpuBind::parse(&text).ok());
    counts_by_task && bind.is_some_and(|bind| matches!(bind.binding, Binding::PerTask(1) | Binding::Single(_)))
}
