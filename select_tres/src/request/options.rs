//! Reads the text of an [`Resources`], and finds the options that exclude each other.

use gres::{Amount, Conditions, Flags, GPU, GpuBind, GpuFreq, Invalid, Item, MPS};

use super::constraint::Constraint;
use super::distribution::Distribution;
use crate::Resources;
use crate::rejection::BAD_NODE_COUNT;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Exclusive {
    #[default]
    No,
    Node,
    User,
    Label,
    Topology,
}

/// An [`Resources`]'s text, parsed.
#[derive(Clone, Debug, Default)]
pub(crate) struct Options {
    pub per_job: Vec<Item>,
    pub per_node: Vec<Item>,
    pub per_socket: Vec<Item>,
    pub per_task: Vec<Item>,
    pub cpus_per_task: Option<u32>,
    pub threads_per_core: Option<u32>,
    pub flags: Flags,
    /// By GRES name.
    pub binds: Vec<(String, GpuBind)>,
    pub gpu_constraint: Conditions,
    pub gpu_prefer: Conditions,
    pub constraint: Constraint,
    pub prefer: Constraint,
    pub distribution: Distribution,
    pub exclusive: Exclusive,
}

fn exclusive_pair(first: &str, second: &str) -> Invalid {
    Invalid::new(format!("{first} and {second} are mutually exclusive"), "give one of them")
}

fn parsed<T: Default>(text: &Option<String>, parse: impl FnOnce(&str) -> Result<T, Invalid>) -> Result<T, Invalid> {
    text.as_deref().filter(|text| !text.is_empty()).map_or_else(|| Ok(T::default()), parse)
}

pub(crate) fn is_requested(item: &Item) -> bool {
    item.amount != Amount::Count(0)
}

impl Options {
    pub fn parse(ask: &Resources) -> Result<Self, Invalid> {
        check_numbers(ask)?;
        let gpus = |option, text| parsed(text, |text| gres::parse_gpus(option, text));
        let has_gpu = |items: &[Item]| items.iter().any(|item| item.name == GPU);

        let mut per_node = parsed(&ask.gres, gres::parse_gres)?;
        let gpus_per_node = gpus("--gpus-per-node", &ask.gpus_per_node)?;
        if has_gpu(&per_node) && !gpus_per_node.is_empty() {
            return Err(exclusive_pair("--gres=gpu", "--gpus-per-node"));
        }
        per_node.splice(..0, gpus_per_node);

        let (cpus, mut per_task) = parsed(&ask.tres_per_task, gres::parse_tres_per_task)?;
        let gpus_per_task = gpus("--gpus-per-task", &ask.gpus_per_task)?;
        if !gpus_per_task.iter().all(|item| per_task.contains(item)) {
            if has_gpu(&per_task) {
                return Err(exclusive_pair("--gpus-per-task", "--tres-per-task=gres/gpu"));
            }
            per_task.splice(..0, gpus_per_task);
        }
        if cpus.zip(ask.cpus_per_task).is_some_and(|(listed, own)| listed != own) {
            return Err(exclusive_pair("--cpus-per-task", "--tres-per-task=cpu"));
        }

        let mut binds = parsed(&ask.tres_bind, GpuBind::parse_tres)?;
        if let Some(bind) = parsed(&ask.gpu_bind, |text| GpuBind::parse(text).map(Some))? {
            if binds.iter().any(|(name, own)| name == GPU && *own != bind) {
                return Err(exclusive_pair("--gpu-bind", "--tres-bind=gres/gpu"));
            }
            binds.retain(|(name, _)| name != GPU);
            binds.push((GPU.to_owned(), bind));
        }
        parsed(&ask.gpu_freq, |text| GpuFreq::parse(text).map(Some))?;

        let hinted = parsed(&ask.hint, hinted_threads)?;
        let hinted = if ask.ntasks_per_core.is_none() { hinted } else { None };
        let options = Self {
            per_job: gpus("--gpus", &ask.gpus)?,
            per_node,
            per_socket: gpus("--gpus-per-socket", &ask.gpus_per_socket)?,
            per_task,
            cpus_per_task: ask.cpus_per_task.or(cpus),
            threads_per_core: ask.threads_per_core.or(hinted),
            flags: parsed(&ask.gres_flags, Flags::parse)?,
            binds,
            gpu_constraint: parsed(&ask.gpu_constraint, |text| Conditions::parse("--gpu-constraint", text))?,
            gpu_prefer: parsed(&ask.gpu_prefer, |text| Conditions::parse("--gpu-prefer", text))?,
            constraint: Constraint::parse("--constraint", ask.constraint.as_deref())?,
            prefer: Constraint::parse("--prefer", ask.prefer.as_deref())?,
            distribution: Distribution::parse(ask.distribution.as_deref())?,
            exclusive: exclusive(ask.exclusive.as_deref())?,
        };
        options.check_pairs(ask)?;
        options.check_gres(ask)?;
        Ok(options)
    }

    /// By job, node, socket and task.
    pub fn lists(&self) -> [&[Item]; 4] {
        [&self.per_job, &self.per_node, &self.per_socket, &self.per_task]
    }

    /// Every entry whose count is not zero.
    pub fn items(&self) -> impl Iterator<Item = &Item> {
        self.lists().into_iter().flatten().filter(|item| is_requested(item))
    }

    fn check_pairs(&self, ask: &Resources) -> Result<(), Invalid> {
        if [ask.mem_per_node, ask.mem_per_cpu, ask.mem_per_gpu].iter().flatten().count() > 1 {
            return Err(exclusive_pair("--mem, --mem-per-cpu,", "--mem-per-gpu"));
        }
        let by_gpu = ask.ntasks_per_gpu.is_some();
        let pairs = [
            (ask.cpus_per_gpu.is_some() && self.cpus_per_task.is_some(), "--cpus-per-gpu", "--cpus-per-task"),
            (by_gpu && self.per_task.iter().any(|item| item.name == GPU), "--ntasks-per-gpu", "--gpus-per-task"),
            (by_gpu && !self.per_socket.is_empty(), "--ntasks-per-gpu", "--gpus-per-socket"),
            (by_gpu && ask.ntasks_per_node.is_some(), "--ntasks-per-gpu", "--ntasks-per-node"),
            (ask.core_spec.is_some() && ask.thread_spec.is_some(), "--core-spec", "--thread-spec"),
            (ask.oversubscribe && self.exclusive == Exclusive::Node, "--exclusive", "--oversubscribe"),
        ];
        match pairs.into_iter().find(|(conflicts, ..)| *conflicts) {
            Some((_, first, second)) => Err(exclusive_pair(first, second)),
            None => Ok(()),
        }
    }

    fn check_gres(&self, ask: &Resources) -> Result<(), Invalid> {
        for list in self.lists() {
            let typed = |name: &str| list.iter().any(|item| item.name == name && item.kind.is_some());
            if let Some(item) = list.iter().find(|item| item.kind.is_none() && typed(&item.name)) {
                let phrase = "Invalid GRES specification (with and without type identification)";
                return Err(Invalid::new(phrase, format!("give every {} a type, or none", item.name)));
            }
        }
        let is_part = |item: &&Item| gres::is_sharing(&item.name) || matches!(item.amount, Amount::Fraction(_));
        if let Some(part) = self.items().find(is_part) {
            let other = |item: &&Item| !std::ptr::eq(*item, part) && (item.name == GPU || is_part(item));
            if let Some(other) = self.items().find(other) {
                let part = part.tres(':');
                let other = other.tres(':');
                return Err(Invalid::gres(format!("{part} is a part of a GPU, and cannot be combined with {other}")));
            }
            if self.per_socket.iter().any(is_requested) {
                return Err(Invalid::gres("--gpus-per-socket takes whole GPUs"));
            }
            if ask.gpu_power.is_some() || (part.name == MPS && ask.gpu_freq.is_some()) {
                return Err(Invalid::gres("a job that shares its GPU cannot set the GPU's clocks or power"));
            }
        }
        Ok(())
    }
}

fn check_numbers(ask: &Resources) -> Result<(), Invalid> {
    let counts = [
        ("--ntasks", ask.ntasks),
        ("--ntasks-per-node", ask.ntasks_per_node),
        ("--ntasks-per-socket", ask.ntasks_per_socket),
        ("--ntasks-per-core", ask.ntasks_per_core),
        ("--ntasks-per-gpu", ask.ntasks_per_gpu),
        ("--cpus-per-task", ask.cpus_per_task),
        ("--cpus-per-gpu", ask.cpus_per_gpu),
        ("--sockets-per-node", ask.sockets_per_node),
        ("--cores-per-socket", ask.cores_per_socket),
        ("--threads-per-core", ask.threads_per_core),
        ("--segment", ask.segment),
    ];
    if let Some((option, _)) = counts.into_iter().find(|(_, count)| *count == Some(0)) {
        return Err(Invalid::new(format!("Invalid numeric value \"0\" for {option}."), "it must be at least 1"));
    }
    if ask.max_nodes.or(ask.min_nodes) == Some(0) {
        return Err(Invalid::new(BAD_NODE_COUNT, "--nodes must be at least 1"));
    }
    match ask.min_nodes.zip(ask.max_nodes) {
        Some((min, max)) if min > max => {
            Err(Invalid::new(BAD_NODE_COUNT, format!("the range {min}-{max} runs backwards")))
        }
        _ => Ok(()),
    }
}

fn hinted_threads(hint: &str) -> Result<Option<u32>, Invalid> {
    hint.split(',').try_fold(None, |_, word| match word.trim().to_ascii_lowercase().as_str() {
        "nomultithread" | "compute_bound" | "memory_bound" => Ok(Some(1)),
        "multithread" => Ok(None),
        _ => Err(Invalid::new(
            format!("unrecognized --hint argument \"{}\", see --hint=help", word.escape_debug()),
            "the hints are compute_bound, memory_bound, multithread and nomultithread",
        )),
    })
}

fn exclusive(word: Option<&str>) -> Result<Exclusive, Invalid> {
    match word.map(str::to_ascii_lowercase).as_deref() {
        None => Ok(Exclusive::No),
        Some("" | "exclusive") => Ok(Exclusive::Node),
        Some("user") => Ok(Exclusive::User),
        Some("mcs") => Ok(Exclusive::Label),
        Some("topo") => Ok(Exclusive::Topology),
        Some(other) => Err(Invalid::new(
            "Invalid --exclusive specification",
            format!("'{}' is not supported; give --exclusive, --exclusive=user, =mcs or =topo", other.escape_debug()),
        )),
    }
}
