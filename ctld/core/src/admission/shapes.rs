//! Turning what a user asked for into a request for one partition. Equal asks are resolved once and share the result.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use conf::{Config, McsPlugin, McsSelect, PartitionConfig, Select};
use foldhash::fast::RandomState;
use proto::Refusal;
use proto::accounting::Amount;
use select_tres::{Allocation, Ask, Defaults, Rejection, Request, RequestParts, Totals};

use crate::accounts::{Exemptions, PerNode, Tres, TresName};
use crate::nodes::NodeTable;
use crate::policy::Policy;
use crate::refusal::invalid_request;

/// The core never walks these, so their seed decides nothing. It is random because users choose the keys.
pub(crate) type Lookup<K, V> = HashMap<K, V, RandomState>;

/// Past this many entries the cache starts again, which costs only some sharing.
const MOST_CACHED: usize = 4096;

#[derive(Clone)]
pub(super) struct Shape {
    pub request: Arc<Request>,
    /// The least that the request comes to, billed.
    pub tres: Arc<Tres>,
    /// Whether the partition could hold it when empty, once someone has asked.
    pub fits: Arc<OnceLock<Result<(), Rejection>>>,
}

#[derive(Default)]
pub(super) struct Shapes {
    /// By ask, partition, and whether MinNodes and MaxNodes are waived.
    resolved: Lookup<(Arc<Ask>, String, bool, bool), Shape>,
    parts: RequestParts,
}

impl Shapes {
    pub fn clear(&mut self) {
        self.resolved.clear();
    }

    pub fn resolve(
        &mut self,
        policy: &Policy,
        nodes: &NodeTable,
        ask: &Arc<Ask>,
        partition: &PartitionConfig,
        waived: &Exemptions,
    ) -> Result<Shape, Refusal> {
        let key = (ask.clone(), partition.name.clone(), waived.min_nodes, waived.max_nodes);
        if let Some(shape) = self.resolved.get(&key) {
            return Ok(shape.clone());
        }
        let named = nodes.named_in(ask.nodelist().as_deref(), ask.exclude().as_deref(), &policy.config)?;
        let defaults = defaults(&policy.config, partition, waived);
        let mut request = select_tres::resolve_shared(ask, &defaults, &named).map_err(invalid_request)?;
        self.parts.share(&mut request);
        let mut tres = tres_of(&request.totals());
        policy.ledger.bill(&partition.name, &mut tres);
        let shape = Shape { request: Arc::new(request), tres: Arc::new(tres), fits: Arc::default() };
        if self.resolved.len() >= MOST_CACHED {
            self.clear();
        }
        self.resolved.insert(key, shape.clone());
        Ok(shape)
    }
}

pub(crate) fn tres_of(totals: &Totals) -> Tres {
    let mut tres = Tres::of(totals.cpus, totals.memory_mb, totals.nodes.into());
    for gres in totals.gres.iter().filter(|gres| gres.count > 0) {
        tres.set(TresName::gres(&gres.name, gres.kind.as_deref()), gres.count);
    }
    for gpus in &totals.fractions {
        tres.add_fraction(TresName::gres(&gpus.name, gpus.kind.as_deref()), Amount::from_millionths(gpus.count));
    }
    tres
}

pub(crate) fn per_node(allocation: &Allocation) -> PerNode {
    let mut most = Tres::default();
    for share in &allocation.nodes {
        most.raise_to(&tres_of(&Totals::of([share])));
    }
    PerNode { nodes: allocation.nodes.iter().map(|share| share.node).collect(), most }
}

fn defaults(config: &Config, partition: &PartitionConfig, waived: &Exemptions) -> Defaults {
    let select = partition.select(&config.select);
    let plugins = config.extras.device_plugins.iter().map(|plugin| &plugin.name);
    Defaults {
        select: Select { least_loaded: select.least_loaded || partition.least_loaded, ..select },
        sizes: partition.defaults.or(&config.defaults),
        gres_names: config.gres_types.iter().chain(plugins).cloned().collect(),
        max_cpus_per_node: partition.max_cpus_per_node,
        max_cpus_per_socket: partition.max_cpus_per_socket,
        partition: partition.name.to_string(),
        min_nodes: if waived.min_nodes { None } else { Some(partition.min_nodes) },
        max_nodes: if waived.max_nodes { None } else { partition.max_nodes },
        oversubscribe: partition.over_subscribe,
        exclusive_user: partition.exclusive_user,
        exclusive_topology: partition.exclusive_topology,
        topology: partition.topology.clone(),
        label_select: if config.mcs.plugin == McsPlugin::None { McsSelect::Never } else { config.mcs.select },
        may_prefer_unknown: config.scheduler.ignore_prefer_validation,
    }
}
