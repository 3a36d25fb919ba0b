//! Completes an [`Resources`] with the site's defaults and limits.

use std::sync::Arc;

use conf::{McsSelect, OverSubscribe, Select};
use gres::{GPU, Invalid};
use itertools::Itertools;

use super::Request;
use super::counts::{self, Counts};
use super::distribution::Ranks;
use super::options::{Exclusive, Options};
use super::shape::{CommonShape, GresRequest, Memory, Shape, Span, Specialized};
use crate::rejection::Conflict;
use crate::{Ask, NodeId, NodeSet, Resources, Terms};

/// The nodes of an [`Resources`]'s `nodelist` and `exclude`, which the caller looks up.
#[derive(Clone, Debug, Default)]
pub struct Named {
    /// In the order given, repeats included.
    pub required: Vec<NodeId>,
    pub excluded: Vec<NodeId>,
}

/// The rules of one partition, with the cluster's filled in where it has none. Zero is like `None`.
#[derive(Clone, Debug, Default)]
pub struct Defaults {
    /// Without its `memory`, memory is checked against the node's size but not used up.
    pub select: Select,
    /// With no default for memory, a job gets all of a node's.
    pub sizes: conf::Defaults,
    /// Every GRES name that may be asked for: GresTypes, and what plugins offer.
    pub gres_names: Vec<String>,
    /// For all jobs of the partition together.
    pub max_cpus_per_node: Option<u32>,
    pub max_cpus_per_socket: Option<u32>,
    /// The partition's name.
    pub partition: String,
    pub min_nodes: Option<u32>,
    pub max_nodes: Option<u32>,
    pub oversubscribe: OverSubscribe,
    pub exclusive_user: bool,
    pub exclusive_topology: bool,
    /// A name given to [`Cluster::set_named_topology`](crate::Cluster::set_named_topology).
    pub topology: Option<String>,
    pub label_select: McsSelect,
    /// `--prefer` may name a feature that no node has.
    pub may_prefer_unknown: bool,
}

/// Zero stands for unset.
fn nonzero<T: Default + PartialEq>(value: Option<T>) -> Option<T> {
    value.filter(|value| *value != T::default())
}

fn per_cpu(memory: Option<conf::Memory>) -> Option<u64> {
    if let Some(conf::Memory::PerCpu(size @ 1..)) = memory { Some(size) } else { None }
}

fn per_node(memory: Option<conf::Memory>) -> Option<u64> {
    if let Some(conf::Memory::PerNode(size @ 1..)) = memory { Some(size) } else { None }
}

/// FNV-1a, which unlike the standard hasher stays the same from one release to the next.
fn fingerprint(name: &str) -> u32 {
    name.bytes().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

/// The same in 64 bits, where two names that met would let their jobs share nodes.
pub(crate) fn wide_fingerprint(name: &str) -> u64 {
    name.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3))
}

/// Finds malformed values and options that conflict. It needs no configuration, so a command can call it.
pub fn check_resources(ask: &Resources) -> Result<(), Invalid> {
    Options::parse(ask).map(drop)
}

/// Whether it has `--exclusive=mcs`.
pub fn is_exclusive_by_label(ask: &Ask) -> bool {
    ask.exclusive().as_ref().is_some_and(|word| word.eq_ignore_ascii_case("mcs"))
}

/// The ways in which it will not do what it says.
pub fn resource_warnings(ask: &Resources) -> Vec<String> {
    let mut warnings = match ask.ntasks.zip(ask.min_nodes) {
        Some((tasks, nodes)) if tasks < nodes => {
            vec![format!("can't run {tasks} processes on {nodes} nodes, setting nnodes to {tasks}")]
        }
        _ => Vec::new(),
    };
    if (ask.spread_segments || ask.consolidate_segments) && ask.segment.is_none() {
        warnings.push("--spread-segments and --consolidate-segments have no effect without --segment".to_owned());
    }
    warnings
}

/// Derives every count that the options imply, and applies the partition's defaults and limits.
pub fn resolve(ask: &Resources, defaults: &Defaults, named: &Named) -> Result<Request, Invalid> {
    resolve_shared(&Arc::new(ask.clone().into()), defaults, named)
}

/// The same, for a request that keeps no copy of its own.
pub fn resolve_shared(kept: &Arc<Ask>, defaults: &Defaults, named: &Named) -> Result<Request, Invalid> {
    let ask = &kept.to_resources();
    let options = Options::parse(ask)?;
    check_names(&options, defaults)?;
    let request = resolve_options(ask, kept.clone(), &options, defaults, named)?;
    check_gpu_options(ask, &request.shape.gres)?;
    request.with_spares(nonzero(defaults.max_nodes))
}

/// `kept` is the same as `ask`, for the request to keep.
pub(crate) fn resolve_options(
    ask: &Resources,
    kept: Arc<Ask>,
    options: &Options,
    defaults: &Defaults,
    named: &Named,
) -> Result<Request, Conflict> {
    let Defaults { select, sizes, .. } = defaults;
    let arbitrary = options.distribution.ranks == Ranks::Arbitrary;
    let mut counts = if arbitrary {
        counts::derive(&with_listed_ranks(ask, named)?, options)?
    } else {
        counts::derive(ask, options)?
    };
    let mut span = span(ask, &mut counts, options, named)?;
    span.least_loaded = select.least_loaded;
    span.topology = defaults.topology.as_deref().map_or(0, wide_fingerprint);
    let takes_blocks = defaults.exclusive_topology || options.exclusive == Exclusive::Topology;
    let node_limit = apply_node_limits(&mut span, defaults);

    let jobs_per_cpu = match defaults.oversubscribe {
        OverSubscribe::Force(jobs) => u32::from(jobs).max(1),
        OverSubscribe::Yes(jobs) if ask.oversubscribe => u32::from(jobs).max(1),
        _ => 1,
    };
    let gives_whole_nodes = defaults.oversubscribe == OverSubscribe::Exclusive
        || (defaults.oversubscribe == OverSubscribe::No && select.whole_nodes);
    let has_gpus = counts.gres.iter().any(|wanted| &*wanted.name == GPU);
    let default_cpus = if has_gpus && options.cpus_per_task.is_none() { nonzero(sizes.cpus_per_gpu) } else { None };
    let limits_cpus = nonzero(defaults.max_cpus_per_node).is_some() || nonzero(defaults.max_cpus_per_socket).is_some();
    let kept_for = match defaults.label_select {
        McsSelect::Always => ask.mcs_label.as_deref(),
        McsSelect::OnDemand if options.exclusive == Exclusive::Label => ask.mcs_label.as_deref(),
        _ => None,
    };
    let specialized = ask.core_spec.map(Specialized::Cores).or(ask.thread_spec.map(Specialized::Threads));
    let common = CommonShape {
        tasks_per_socket: counts.tasks_per_socket,
        tasks_per_core: ask.ntasks_per_core.or(select.one_task_per_core.then_some(1)),
        cpus_per_gpu: ask.cpus_per_gpu.or(default_cpus),
        min_cpus: ask.min_cpus_per_node.unwrap_or(1).max(1),
        max_cpus: nonzero(defaults.max_cpus_per_node),
        max_cpus_per_socket: nonzero(defaults.max_cpus_per_socket),
        min_sockets: ask.sockets_per_node.unwrap_or(0),
        min_cores_per_socket: ask.cores_per_socket.unwrap_or(0),
        threads_per_core: options.threads_per_core,
        unit: select.unit,
        overcommit: ask.overcommit,
        whole_node: options.exclusive == Exclusive::Node || gives_whole_nodes || takes_blocks || specialized.is_some(),
        specialized,
        in_job: false,
        max_mem_per_cpu: per_cpu(sizes.max_memory),
        max_mem_per_node: per_node(sizes.max_memory),
        tmp_disk_mb: ask.tmp_disk.unwrap_or(0),
        gres: counts.gres,
        gpu_mem: nonzero(ask.gpu_mem),
        gpu_constraint: options.gpu_constraint.clone(),
        gpu_prefer: options.gpu_prefer.clone(),
        slices: true,
        enforce_binding: options.flags.enforce_binding.or((select.enforce_binding_gres && has_gpus).then_some(true)),
        spread_shares: select.multiple_sharing_gres,
        emptiest_card: select.least_loaded_shared_gres,
        one_task_per_card: options.flags.one_task_per_sharing.unwrap_or(select.one_task_per_sharing_gres),
        distribution: options.distribution,
        terms: Terms {
            shares_cpus: jobs_per_cpu > 1,
            exclusive_user: defaults.exclusive_user || options.exclusive == Exclusive::User,
            mcs_label: kept_for.map(wide_fingerprint),
            untracked_memory: !select.memory,
            cpu_pool: if limits_cpus { Some(fingerprint(&defaults.partition)) } else { None },
            exclusive_topology: takes_blocks.then_some(span.topology),
        },
    };
    let mut shape = Shape {
        tasks: counts.tasks,
        cpus_per_task: options.cpus_per_task.unwrap_or(1),
        memory: memory(ask, sizes, has_gpus),
        common: Arc::new(common),
    };
    apply_memory_limits(&mut shape)?;
    let has_room_to_spare = shape.whole_node || shape.overcommit;
    let packs = options.distribution.pack.unwrap_or(select.pack_nodes && !shape.overcommit);
    let deals = ask.spread_job || span.least_loaded || options.distribution.ranks != Ranks::Block;
    span.even = deals || (has_room_to_spare && !packs);

    let mut request = Request {
        ask: kept,
        shape,
        span: Arc::new(span),
        prefer: Arc::new(options.prefer.clone()),
        may_prefer_unknown: defaults.may_prefer_unknown,
        jobs_per_cpu,
        pack_nodes: select.pack_nodes,
        block_sockets: select.core_default_dist_block,
        node_limit: node_limit.map(Into::into),
        tasks_known: counts.tasks_known,
        working: None,
    };
    request.shape.slices = request.totals().gres_count(GPU) <= 1 || super::binds_one_gpu_to_each_task(ask, options);
    Ok(request)
}

fn with_listed_ranks(ask: &Resources, named: &Named) -> Result<Resources, Conflict> {
    let ranks = named.required.len() as u32;
    let nodes = named.required.iter().copied().collect::<NodeSet>().len();
    if ranks == 0 || ask.ntasks.is_some_and(|tasks| tasks != ranks) {
        let note = format!("--distribution=arbitrary needs a node for each task, and the list has {ranks}");
        return Err(Conflict::NodeCount(note));
    }
    Ok(Resources { ntasks: Some(ranks), min_nodes: Some(nodes), max_nodes: Some(nodes), ..ask.clone() })
}

fn span(ask: &Resources, counts: &mut Counts, options: &Options, named: &Named) -> Result<Span, Conflict> {
    let mut required = named.required.iter().copied().sorted().dedup().collect_vec();
    let excluded = named.excluded.iter().copied().sorted().dedup().collect_vec();
    let mut among = Vec::new();
    if required.iter().any(|node| excluded.binary_search(node).is_ok()) {
        return Err(Conflict::NodeName("--nodelist and --exclude name the same node".into()));
    }
    if required.len() > counts.max_nodes as usize {
        among = std::mem::take(&mut required);
    }
    counts.at_least(required.len() as u32, "--nodelist names")?;
    counts.at_least(options.constraint.counted_nodes(), "--constraint counts")?;
    if let Some(segment) = ask.segment
        && counts.min_nodes > segment
        && !counts.min_nodes.is_multiple_of(segment)
    {
        let note = format!("{} nodes do not divide into segments of {segment}", counts.min_nodes);
        return Err(Conflict::NodeCount(note));
    }
    let sizes = listed_sizes(ask, counts)?;
    let is_range = ask.max_nodes.is_some_and(|max| max > ask.min_nodes.unwrap_or(1)) && !ask.use_min_nodes;
    let ranks = if options.distribution.ranks == Ranks::Arbitrary { named.required.clone() } else { Vec::new() };
    Ok(Span {
        min: counts.min_nodes,
        max: counts.max_nodes,
        greedy: is_range || (ask.spread_job && counts.max_nodes < u32::MAX),
        sizes,
        required,
        among,
        excluded,
        ranks,
        constraint: options.constraint.clone(),
        contiguous: ask.contiguous,
        switches: nonzero(ask.switches),
        segment: ask.segment,
        spread_segments: ask.spread_segments,
        consolidate_segments: ask.consolidate_segments,
        ..Span::default()
    })
}

/// Those of the counts in `--nodes` that the other options allow. The range is narrowed to them.
fn listed_sizes(ask: &Resources, counts: &mut Counts) -> Result<Vec<u32>, Conflict> {
    let Some(text) = &ask.node_counts else { return Ok(Vec::new()) };
    let mut sizes = conf::node_counts::parse(text).map_err(|cause| Conflict::NodeCount(cause.0))?;
    sizes.retain(|size| (counts.min_nodes..=counts.max_nodes).contains(size));
    let (Some(&least), Some(&most)) = (sizes.first(), sizes.last()) else {
        let Counts { min_nodes, max_nodes, .. } = counts;
        return Err(Conflict::NodeCount(format!(
            "--nodes lists {text}, and other options need {min_nodes} to {max_nodes}"
        )));
    };
    counts.min_nodes = least;
    counts.max_nodes = most;
    Ok(sizes)
}

fn memory(ask: &Resources, sizes: &conf::Defaults, has_gpus: bool) -> Memory {
    let own = [
        Memory::named_by(ask),
        if has_gpus { nonzero(sizes.mem_per_gpu_mb).map(Memory::PerGpu) } else { None },
        per_cpu(sizes.memory).map(Memory::PerCpu),
        per_node(sizes.memory).map(Memory::PerNode),
        // With a limit and no default, the limit is the default.
        per_cpu(sizes.max_memory).map(Memory::PerCpu),
    ];
    match own.into_iter().flatten().next() {
        None | Some(Memory::PerNode(0) | Memory::PerCpu(0) | Memory::PerGpu(0)) => Memory::All,
        Some(memory) => memory,
    }
}

/// Options that describe GPUs need some to describe.
fn check_gpu_options(ask: &Resources, gres: &[GresRequest]) -> Result<(), Invalid> {
    let counted = gres.iter().any(|wanted| &*wanted.name == GPU);
    let any = gres.iter().any(GresRequest::is_on_gpu);
    let needs_gpus = |option: &str| Invalid::gres(format!("{option} needs a request for GPUs, such as --gpus=1"));
    let per_gpu = [("cpus", ask.cpus_per_gpu.map(u64::from)), ("mem", ask.mem_per_gpu)];
    if !counted && let Some((what, Some(amount))) = per_gpu.into_iter().find(|(_, amount)| amount.is_some()) {
        let line = format!("Requested {what}_per_tres=gres/gpu:{amount} but did not request any GPU.");
        return Err(needs_gpus(&format!("--{what}-per-gpu")).after(line));
    }
    let options = [
        ("--gpu-mem", ask.gpu_mem.is_some() && !any),
        ("--gpu-constraint", ask.gpu_constraint.is_some() && !any),
        ("--gpu-prefer", ask.gpu_prefer.is_some() && !any),
    ];
    match options.into_iter().find(|(_, idle)| *idle) {
        Some((option, _)) => Err(needs_gpus(option)),
        None => Ok(()),
    }
}

fn check_names(options: &Options, defaults: &Defaults) -> Result<(), Invalid> {
    let Some(unknown) = options.items().find(|item| !defaults.gres_names.contains(&item.name)) else { return Ok(()) };
    let known = if defaults.gres_names.is_empty() { "none".to_owned() } else { defaults.gres_names.join(", ") };
    Err(Invalid::gres(format!("this cluster has no resource called {}; it has {known}", unknown.name)))
}

fn apply_node_limits(span: &mut Span, defaults: &Defaults) -> Option<String> {
    let least = defaults.min_nodes.unwrap_or(0);
    let most = nonzero(defaults.max_nodes).unwrap_or(u32::MAX);
    if span.min > most {
        return Some(format!("it needs {} nodes, and the partition's MaxNodes is {most}", span.min));
    }
    if span.max < least || least > most {
        return Some(format!("it can use {} nodes, and the partition's MinNodes is {least}", span.max));
    }
    if !span.sizes.is_empty() && !span.sizes.iter().any(|size| (least..=most).contains(size)) {
        return Some("none of the counts in --nodes is within the partition's MinNodes and MaxNodes".to_owned());
    }
    span.sizes.retain(|size| (least..=most).contains(size));
    span.min = span.sizes.first().copied().unwrap_or(span.min.max(least));
    span.max = span.sizes.last().copied().unwrap_or(span.max.min(most));
    None
}

/// Memory above MaxMemPerCPU is paid for with more CPUs.
fn apply_memory_limits(shape: &mut Shape) -> Result<(), Conflict> {
    match (shape.memory, shape.max_mem_per_cpu, shape.max_mem_per_node) {
        (Memory::PerNode(memory), _, Some(most)) if memory > most => {
            let note = format!("{memory}M was requested on each node, and MaxMemPerNode is {most}M");
            return Err(Conflict::Memory(note));
        }
        (Memory::PerCpu(memory), Some(most), _) if memory > most => {
            let factor = memory.div_ceil(most);
            let scaled = |cpus: u32| u32::try_from(factor.saturating_mul(cpus.into())).unwrap_or(u32::MAX);
            shape.memory = Memory::PerCpu(memory.div_ceil(factor));
            shape.cpus_per_task = scaled(shape.cpus_per_task);
            shape.cpus_per_gpu = shape.cpus_per_gpu.map(scaled);
        }
        _ => {}
    }
    Ok(())
}
