//! The signatures of the selector, ahead of their bodies.
#![allow(unused_variables)]

use crate::*;

impl Ask {
    /// Finds malformed values and options that conflict. It needs no configuration, so a command can call it.
    pub fn check(&self) -> Result<(), Invalid> {
        unimplemented!()
    }
    /// Derives every count that the options imply, and applies the partition's defaults and limits.
    pub fn resolve(&self, defaults: &Defaults, named: &Named) -> Result<Request, Invalid> {
        unimplemented!()
    }
}

/// A resolved [`Ask`]. Equal requests are placed alike.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Request(());

/// How much memory is wanted, in MiB.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Memory {
    PerNode(u64),
    PerCpu(u64),
    PerGpu(u64),
    /** `--mem=0`, or no default. */
    All,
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
        unimplemented!()
    }
    /// The least that it can be given. [`Memory::All`] counts as none.
    pub fn totals(&self) -> Totals {
        unimplemented!()
    }
    /// The fewest and the most nodes; the most is `None` where nothing limits it.
    pub fn node_range(&self) -> (u32, Option<u32>) {
        unimplemented!()
    }
    /// The task count if it was given or is implied (SLURM_NTASKS); `None` means one task on each node.
    pub fn ntasks(&self) -> Option<u32> {
        unimplemented!()
    }
    /// `CPUs/Task=`, after MaxMemPerCPU has raised it.
    pub fn cpus_per_task(&self) -> u32 {
        unimplemented!()
    }
    /// `MinCPUsNode=`.
    pub fn min_cpus_per_node(&self) -> u32 {
        unimplemented!()
    }
    /// With defaults applied.
    pub fn memory(&self) -> Memory {
        unimplemented!()
    }
    /// `GresEnforceBind=`: `None` is not shown.
    pub fn enforce_binding(&self) -> Option<bool> {
        unimplemented!()
    }
    /// Whether it takes whole nodes.
    pub fn is_exclusive(&self) -> bool {
        unimplemented!()
    }
    pub fn terms(&self) -> Terms {
        unimplemented!()
    }
    pub fn tres_text(&self) -> TresText {
        unimplemented!()
    }
}

/// Where a request may go, and for whom.
#[derive(Clone, Copy, Debug)]
pub struct Scope<'a> {
    /// The partition's nodes, or a reservation's.
    pub candidates: &'a NodeSet,
    pub uid: u32,
    /// The job has waited as long as its `--switches` allows.
    pub ignore_switches: bool,
    /// The tag of the [`Plan::block`]s that the job may enter: its reservation's.
    pub admitted_to: Option<u64>,
}

impl<'a> Scope<'a> {
    pub fn new(candidates: &'a NodeSet, uid: u32) -> Self {
        Self { candidates, uid, ignore_switches: false, admitted_to: None }
    }
}

/// The network, as far as placement cares.
#[derive(Clone, Debug, Default)]
pub struct Topology(());

impl Topology {
    /// From each switch's level (0 for a leaf) and all the nodes beneath it.
    pub fn tree(switches: Vec<(u32, NodeSet)>) -> Self {
        unimplemented!()
    }
    /// From the base blocks in the order of topology.conf, and `BlockSizes=`, which may be empty.
    pub fn blocks(blocks: Vec<NodeSet>, sizes: &[u32]) -> Self {
        unimplemented!()
    }
}

/// One holder's part of a node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Holding {
    pub holder: Holder,
    pub uid: u32,
    pub share: NodeShare,
    pub terms: Terms,
    pub until: Time,
    /// It keeps its memory and devices, but not its CPUs.
    pub suspended: bool,
}

/// A node and who holds what on it.
#[derive(Clone, Debug)]
pub struct Node(());

impl Node {
    pub fn spec(&self) -> &NodeSpec {
        unimplemented!()
    }
    pub fn status(&self) -> Status {
        unimplemented!()
    }
    /// The places of the devices that get no new jobs.
    pub fn closed(&self) -> &Bits {
        unimplemented!()
    }
    pub fn holdings(&self) -> impl Iterator<Item = &Holding> {
        std::iter::empty()
    }
    /// The CPUs that are not reserved for the system: `CPUEfctv=`.
    pub fn usable_cpus(&self) -> &Bits {
        unimplemented!()
    }
    pub fn used_cpus(&self) -> Bits {
        unimplemented!()
    }
    pub fn used_memory_mb(&self) -> u64 {
        unimplemented!()
    }
    /// The sum of its holdings, for `AllocTRES=`.
    pub fn used(&self) -> Totals {
        unimplemented!()
    }
    /// `Gres=`; empty if it has none.
    pub fn describe_gres(&self) -> String {
        unimplemented!()
    }
    /// `GresUsed=`; empty if it has none.
    pub fn describe_gres_used(&self) -> String {
        unimplemented!()
    }
}

/// Every node, and who holds what until when. A clone costs nothing and shares its parts.
#[derive(Clone, Debug, Default)]
pub struct Cluster(());

/// A job that may be preempted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Preemptable {
    pub holder: Holder,
    /// It would only be suspended, which frees its CPUs alone.
    pub suspend: bool,
}

/// What `trestle why` says.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Explanation {
    /// What the request lacks and on how many nodes, and which jobs hold it.
    pub lines: Vec<String>,
    /// Those in the way, the first to end first.
    pub holders: Vec<Holder>,
}

impl Cluster {
    pub fn new() -> Self {
        Self::default()
    }
    /// Adds a node, which is [`Status::Unavailable`] at first, or changes one. What is held on it stays held.
    pub fn set_node(&mut self, id: NodeId, spec: NodeSpec) {
        unimplemented!()
    }
    /// Forgets the node and what was held on it.
    pub fn remove_node(&mut self, id: NodeId) {
        unimplemented!()
    }
    pub fn set_status(&mut self, id: NodeId, status: Status) {
        unimplemented!()
    }
    /// Replaces the set of devices, by place, that get no new jobs.
    pub fn set_closed(&mut self, id: NodeId, places: &[u32]) {
        unimplemented!()
    }
    pub fn set_topology(&mut self, topology: Topology) {
        unimplemented!()
    }
    pub fn node(&self, id: NodeId) -> Option<&Node> {
        unimplemented!()
    }

    /// Takes an allocation out of what is free, replacing whatever the holder had. It is not checked, so a stored
    /// one can be held again: parts that the nodes no longer have are ignored.
    pub fn hold(&mut self, holder: Holder, uid: u32, allocation: &Allocation, until: Time) {
        unimplemented!()
    }
    pub fn release(&mut self, holder: Holder) {
        unimplemented!()
    }
    pub fn release_node(&mut self, holder: Holder, node: NodeId) {
        unimplemented!()
    }
    pub fn set_end(&mut self, holder: Holder, until: Time) {
        unimplemented!()
    }
    /// Frees the holder's CPUs, and nothing else.
    pub fn suspend(&mut self, holder: Holder) {
        unimplemented!()
    }
    /// Whether nobody else has the CPUs of this suspended holder.
    pub fn can_resume(&self, holder: Holder) -> bool {
        unimplemented!()
    }
    pub fn resume(&mut self, holder: Holder) {
        unimplemented!()
    }

    /// Counts a submitted request toward the mix of shapes that placement keeps room for. Call it once for each
    /// submission, also one that is then refused as busy.
    pub fn observe(&mut self, request: &Request) {
        unimplemented!()
    }
    /// Keeps the mix that another cluster has learnt, across a reconfiguration.
    pub fn adopt_mix(&mut self, earlier: &Self) {
        unimplemented!()
    }
    /// The best placement now. It fails with `Busy`, `Switches`, or `Unavailable` for a node that the job named;
    /// the next two tell whether waiting can help.
    pub fn place(&self, request: &Request, scope: &Scope) -> Result<Allocation, Rejection> {
        unimplemented!()
    }
    /// Whether it would fit if every candidate were up and idle. It fails with `Never`, `UnknownFeature` or `NodeLimit`.
    pub fn could_ever_fit(&self, request: &Request, candidates: &NodeSet) -> Result<(), Rejection> {
        unimplemented!()
    }
    /// Like [`could_ever_fit`](Self::could_ever_fit), and `Unavailable` if it cannot do without such nodes.
    pub fn could_fit_available(&self, request: &Request, candidates: &NodeSet) -> Result<(), Rejection> {
        unimplemented!()
    }
    /// Whether this node, as it is now, could take any part of the request. If not, freeing it has not helped.
    pub fn could_help(&self, request: &Request, node: NodeId) -> bool {
        unimplemented!()
    }
    /// Why the request does not fit now. `name` gives a holder's job id as users write it.
    pub fn explain(&self, request: &Request, scope: &Scope, name: &dyn Fn(Holder) -> String) -> Explanation {
        unimplemented!()
    }
    /// As few of `preemptable`, which has the most expendable first, as must give way, and where the request would
    /// then go. `None` if it would not fit even without all of them.
    pub fn victims(
        &self,
        request: &Request,
        scope: &Scope,
        preemptable: &[Preemptable],
    ) -> Option<(Vec<Holder>, Allocation)> {
        unimplemented!()
    }
    /// Gives a step its part of a job, and each of its tasks its CPUs and devices.
    pub fn place_step(&self, step: &StepAsk) -> Result<StepLayout, StepError> {
        unimplemented!()
    }
}

/// Promises about the future: starts planned for waiting jobs, and nodes set aside for reservations.
/// Every interval includes its start and excludes its end.
#[derive(Clone, Debug, Default)]
pub struct Plan(());

impl Plan {
    pub fn new() -> Self {
        Self::default()
    }
    pub fn is_empty(&self) -> bool {
        unimplemented!()
    }
    /// Keeps an allocation free for a job that starts later.
    pub fn reserve(&mut self, uid: u32, allocation: &Allocation, start: Time, end: Time) {
        unimplemented!()
    }
    /// Keeps whole nodes from every job whose [`Scope::admitted_to`] is not `tag`.
    pub fn block(&mut self, tag: u64, nodes: &NodeSet, start: Time, end: Time) {
        unimplemented!()
    }
    /// Like [`Cluster::place`], for a job that runs from `now` to `end` and must break no promise.
    pub fn place(
        &self,
        cluster: &Cluster,
        request: &Request,
        scope: &Scope,
        now: Time,
        end: Time,
    ) -> Result<Allocation, Rejection> {
        unimplemented!()
    }
    /// The first time from `now` on at which the request fits for `duration`, and where. A holder that has outlived
    /// its end is expected to go in a second. The time is [`FOREVER`] or later behind jobs without a limit.
    pub fn earliest(
        &self,
        cluster: &Cluster,
        request: &Request,
        scope: &Scope,
        now: Time,
        duration: i64,
    ) -> Option<(Time, Allocation)> {
        unimplemented!()
    }
    /// The longest duration from `shortest` to `longest` for which the request fits now, and where.
    pub fn longest_now(
        &self,
        cluster: &Cluster,
        request: &Request,
        scope: &Scope,
        now: Time,
        shortest: i64,
        longest: i64,
    ) -> Option<(i64, Allocation)> {
        unimplemented!()
    }
}

/// A step's request, and the job that it is part of.
#[derive(Clone, Copy, Debug)]
pub struct StepAsk<'a> {
    pub job: &'a Request,
    pub allocation: &'a Allocation,
    /// The job's running steps, each with an id of the caller's and its [`StepLayout::held`].
    pub running: &'a [(u64, &'a Allocation)],
    /// What srun's command line says.
    pub own: &'a Ask,
    /// What its variables say.
    pub inherited: &'a Ask,
    /// The nodes of `own`'s lists, or else of `inherited`'s.
    pub named: &'a Named,
    /// The job was made for this step, which takes it as it was asked for.
    pub whole_job: bool,
    pub exact: bool,
    pub whole: bool,
    pub overlap: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StepLayout {
    /// What the step may use. Where it named no memory, that is all of the job's.
    pub allocation: Allocation,
    /// What it keeps from other steps: nothing with `--overlap`, and memory only if it named some.
    pub held: Allocation,
    /// The tasks on each node of `allocation`, by rising rank.
    pub tasks: Vec<Vec<Task>>,
    /// If it was given or inherited.
    pub cpus_per_task: Option<u32>,
    /// The GPU binding in force, as `--gpu-bind` would give it.
    pub gpu_bind: Option<String>,
    /// The `--gpu-freq` and `--gpu-power` in force.
    pub gpu_freq: Option<String>,
    pub gpu_power: Option<u32>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Task {
    pub rank: u32,
    pub cpus: Bits,
    /// By place. Without a binding these are all of the step's devices on the node.
    pub devices: Vec<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StepError {
    /// It fits once some of these running steps have ended.
    Busy(Vec<u64>),
    /// It can never run in this job.
    Refused(Invalid),
}
