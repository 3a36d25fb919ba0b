//! Turning what a user asked for into a request for one partition. Equal asks are resolved once and share the result.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use conf::{Config, McsPlugin, McsSelect, Memory, PartitionConfig, SelectUnit};
use foldhash::fast::RandomState;
use proto::Refusal;
use proto::accounting::Amount;
use select_tres::{
    Ask, Defaults, Invalid, LabelSelect, Named, NodeId, OverSubscribe, Rejection, Request, Totals, Unit,
};

use super::Core;
use crate::accounts::{Exemptions, Tres, TresName};
use crate::model::{Partition, SpecParts};

/// The core never walks these, so their seed decides nothing. It is random because users choose the keys.
pub(super) type Lookup<K, V> = HashMap<K, V, RandomState>;

/// Past this many entries a cache starts again, which costs only some sharing.
const MOST_CACHED: usize = 4096;

#[derive(Clone)]
pub(super) struct Shape {
    pub request: Arc<Request>,
    /// The least that it comes to, billed.
    pub tres: Arc<Tres>,
    /// Whether the partition could hold it when empty, once someone has asked.
    pub fits: Arc<OnceLock<Result<(), Rejection>>>,
}

#[derive(Default)]
pub(super) struct Shapes {
    pub parts: SpecParts,
    /// By ask, partition, and whether MinNodes and MaxNodes are waived.
    resolved: Lookup<(Arc<Ask>, String, bool, bool), Shape>,
}

impl Shapes {
    /// For when nodes or partitions have changed.
    pub fn forget(&mut self) {
        self.resolved.clear();
    }
}

pub(super) fn refusal_for(invalid: Invalid) -> Refusal {
    Refusal::new(invalid.phrase).note(invalid.note)
}

pub(super) fn tres_of(totals: &Totals) -> Tres {
    let mut tres = Tres::of(totals.cpus, totals.memory_mb, totals.nodes.into());
    for gres in totals.gres.iter().filter(|gres| gres.count > 0) {
        tres.set(TresName::gres(&gres.name, gres.kind.as_deref()), gres.count);
    }
    for gpus in &totals.fractions {
        tres.add_fraction(TresName::gres(&gpus.name, gpus.kind.as_deref()), Amount::from_millionths(gpus.count));
    }
    tres
}

impl Core {
    pub(super) fn shape(
        &mut self,
        ask: &Arc<Ask>,
        partition: &Partition,
        waived: &Exemptions,
    ) -> Result<Shape, Refusal> {
        let key = (ask.clone(), partition.config.name.clone(), waived.min_nodes, waived.max_nodes);
        if let Some(shape) = self.shapes.resolved.get(&key) {
            return Ok(shape.clone());
        }
        let defaults = defaults(&self.state.config, &partition.config, waived);
        let request = select_tres::resolve_shared(ask, &defaults, &self.named(ask)?).map_err(refusal_for)?;
        let mut tres = tres_of(&request.totals());
        self.state.ledger.bill(&partition.config.name, &mut tres);
        let shape = Shape { request: Arc::new(request), tres: Arc::new(tres), fits: Arc::default() };
        if self.shapes.resolved.len() >= MOST_CACHED {
            self.shapes.forget();
        }
        self.shapes.resolved.insert(key, shape.clone());
        Ok(shape)
    }

    pub(super) fn named(&self, ask: &Ask) -> Result<Named, Refusal> {
        let ids = |list: &Option<String>| list.as_deref().map_or(Ok(Vec::new()), |list| self.node_ids(list));
        Ok(Named { required: ids(&ask.nodelist)?, excluded: ids(&ask.exclude)? })
    }

    pub(super) fn node_ids(&self, hostlist: &str) -> Result<Vec<NodeId>, Refusal> {
        // A list may name a node once for each task on it.
        let most = self.state.nodes.len() * self.state.config.jobs.max_tasks_per_node.max(1) as usize;
        let mut ids = Vec::new();
        let listed = conf::hostlist::visit(hostlist, |name| {
            ids.push(*self.state.node_ids.get(name).ok_or_else(|| conf::Invalid(format!("there is no node {name}")))?);
            match ids.len() > most {
                true => Err(conf::Invalid(format!("the list has over {most} names, MaxTasksPerNode for each node"))),
                false => Ok(()),
            }
        });
        listed.map(|()| ids).map_err(|cause| Refusal::new("Invalid node name specified").note(cause.0))
    }
}

fn defaults(config: &Config, partition: &PartitionConfig, waived: &Exemptions) -> Defaults {
    let (select, sizes) = (partition.select(&config.select), partition.defaults.or(&config.defaults));
    let per_cpu = |memory| if let Some(Memory::PerCpu(size)) = memory { Some(size) } else { None };
    let per_node = |memory| if let Some(Memory::PerNode(size)) = memory { Some(size) } else { None };
    let plugins = config.extras.device_plugins.iter().map(|plugin| &plugin.name);
    Defaults {
        unit: match select.unit {
            SelectUnit::Cpu => Unit::Cpu,
            SelectUnit::Core => Unit::Core,
            SelectUnit::Socket => Unit::Socket,
        },
        track_memory: select.memory,
        one_task_per_core: select.one_task_per_core,
        least_loaded: select.least_loaded || partition.least_loaded,
        pack_nodes: select.pack_nodes,
        block_sockets: select.core_default_dist_block,
        enforce_binding: select.enforce_binding_gres,
        spread_shares: select.multiple_sharing_gres,
        one_task_per_sharing: select.one_task_per_sharing_gres,
        gres_names: config.gres_types.iter().chain(plugins).cloned().collect(),
        mem_per_cpu: per_cpu(sizes.memory),
        mem_per_node: per_node(sizes.memory),
        mem_per_gpu: sizes.mem_per_gpu_mb,
        cpus_per_gpu: sizes.cpus_per_gpu,
        max_mem_per_cpu: per_cpu(sizes.max_memory),
        max_mem_per_node: per_node(sizes.max_memory),
        max_cpus_per_node: partition.max_cpus_per_node,
        max_cpus_per_socket: partition.max_cpus_per_socket,
        partition: partition.name.to_string(),
        emptiest_card: select.least_loaded_shared_gres,
        min_nodes: Some(partition.min_nodes).filter(|_| !waived.min_nodes),
        max_nodes: partition.max_nodes.filter(|_| !waived.max_nodes),
        oversubscribe: match partition.over_subscribe {
            conf::OverSubscribe::Exclusive => OverSubscribe::Exclusive,
            conf::OverSubscribe::No if select.whole_nodes => OverSubscribe::Exclusive,
            conf::OverSubscribe::No => OverSubscribe::No,
            conf::OverSubscribe::Yes(jobs) => OverSubscribe::Yes(jobs.into()),
            conf::OverSubscribe::Force(jobs) => OverSubscribe::Force(jobs.into()),
        },
        exclusive_user: partition.exclusive_user,
        label_select: match config.mcs.select {
            _ if config.mcs.plugin == McsPlugin::None => LabelSelect::Never,
            McsSelect::Never => LabelSelect::Never,
            McsSelect::OnDemand => LabelSelect::OnDemand,
            McsSelect::Always => LabelSelect::Always,
        },
    }
}
