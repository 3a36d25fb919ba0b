//! Whether a request could ever run, and the figure that rules it out.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use super::words;
use crate::fit::Fit;
use crate::fit::matcher::{Attempt, Matcher};
use crate::fit::shortage::{Missing, Shortage};
use crate::node::class::Class;
use crate::node::free::Free;
use crate::request::shape::{GresRequest, Portion};
use crate::search::cover::Pool;
use crate::search::gather::Availability;
use crate::{Bits, Cluster, NodeSet, Rejection, Request, Scope};

/// The request on a node of this class that has `free`, or that is idle.
pub(super) fn fit<'a>(
    request: &'a Request,
    uid: u32,
    class: &Arc<Class>,
    free: Option<Arc<Free>>,
) -> Result<Fit<'a>, Shortage> {
    let matcher = Matcher::new(Attempt::last(request, uid), class, None)?;
    Ok(Fit::new(Rc::new(matcher), free.unwrap_or_else(|| Arc::new(Free::idle(class, &Bits::new())))))
}

pub(super) fn idle_capacity(request: &Request, uid: u32, class: &Arc<Class>) -> Result<Portion, Shortage> {
    fit(request, uid, class, None)?.capacity()
}

fn never(note: String) -> Rejection {
    Rejection::Never { note, first_line: None }
}

impl Cluster {
    /// Whether it would fit if every candidate were up and idle. It fails with `Never`, `UnknownFeature` or `NodeLimit`.
    pub fn could_ever_fit(&self, request: &Request, candidates: &NodeSet) -> Result<(), Rejection> {
        let has = |name: &&str| {
            self.classes.values().any(|own| own.class.spec.features.iter().any(|feature| feature == name))
        };
        if let Some(name) = request.span.constraint.names().into_iter().find(|name| !has(name)) {
            return Err(Rejection::UnknownFeature(name.to_owned()));
        }
        if !request.may_prefer_unknown
            && let Some(name) = request.prefer.names().into_iter().find(|name| !has(name))
        {
            return Err(Rejection::UnknownPreference(name.to_owned()));
        }
        if let Some(note) = &request.node_limit {
            return Err(Rejection::NodeLimit { note: note.to_string() });
        }
        if request.span.segment.is_some() && !self.topology(request.span.topology).is_blocks() {
            return Err(never("--segment needs a block topology, and the partition has no blocks".to_owned()));
        }
        if self.fits_idle(request, candidates) { Ok(()) } else { Err(self.why_never(request, candidates)) }
    }

    /// Like [`could_ever_fit`](Self::could_ever_fit), and `Unavailable` if it cannot do without such nodes.
    pub fn could_fit_available(&self, request: &Request, candidates: &NodeSet) -> Result<(), Rejection> {
        self.could_ever_fit(request, candidates)?;
        if candidates.is_subset(&self.available) || self.fits_idle(request, &candidates.intersection(&self.available)) {
            return Ok(());
        }
        self.check_required(&request.span)?;
        let down = request.span.narrow(candidates).difference(&self.available);
        let mut nodes = NodeSet::new();
        for members in self.classes_of(&down) {
            if idle_capacity(request, 0, &members.class).is_ok() {
                nodes.union_with(&members.nodes.intersection(&down));
            }
        }
        Err(Rejection::Unavailable { nodes: nodes.iter().collect(), required: false })
    }

    /// Whether the request would fit beside or within the scope's fences, if every candidate were up and idle.
    pub fn could_fit_fenced(&self, request: &Request, scope: &Scope) -> bool {
        let scope = Scope { ignore_switches: true, ..*scope };
        self.attempt(Attempt::last(request, 0), &request.span, &scope, Availability::Idle).is_ok()
    }

    fn fits_idle(&self, request: &Request, candidates: &NodeSet) -> bool {
        let scope = Scope { ignore_switches: true, ..Scope::new(candidates, 0) };
        self.attempt(Attempt::last(request, 0), &request.span, &scope, Availability::Idle).is_ok()
    }

    fn why_never(&self, request: &Request, candidates: &NodeSet) -> Rejection {
        let Request { shape, span, .. } = request;
        if !span.required.iter().all(|id| candidates.contains(*id)) {
            return never("--nodelist names a node that is not in the partition or reservation".to_owned());
        }
        let required: NodeSet = span.required.iter().copied().collect();
        let nodes = span.narrow(candidates);
        // On at most so many nodes, one of them must take this much.
        let share = shape.even_share(span.max.min(nodes.len()));
        let mut pool = Pool::default();
        let mut shortages = Vec::new();
        let mut any_takes_share = false;
        for members in self.classes_of(&nodes) {
            match idle_capacity(request, 0, &members.class) {
                Ok(capacity) => pool.add(&capacity, members.nodes.common(&nodes)),
                Err(shortage) if members.nodes.intersects(&required) => {
                    let named = members.nodes.intersection(&required);
                    return self.too_small(request, shortage, &named, "a node of --nodelist has");
                }
                Err(_) => {}
            }
            match fit(request, 0, &members.class, None).and_then(|fit| fit.check(&share)) {
                Ok(()) => any_takes_share = true,
                Err(shortage) => shortages.push(shortage),
            }
        }
        let closest = shortages.into_iter().max_by_key(|shortage| (shortage.what, shortage.have));
        let is_about_one_node = !any_takes_share && (pool.nodes() == 0 || span.max <= nodes.len());
        if is_about_one_node && let Some(shortage) = closest {
            return self.too_small(request, shortage, &nodes, "the nodes that otherwise suit it have");
        }
        if pool.nodes() < span.min {
            let needed = words::count(span.min, "node");
            return never(format!("it needs {needed}, and {} can take a part of it", pool.nodes()));
        }
        for (slot, need) in shape.need().into_iter().enumerate() {
            let most = pool.most(slot, span.max);
            if most < need.into() {
                let need = words::total(shape, slot, need.into());
                let most = words::total(shape, slot, most);
                let nodes = words::count(span.max.min(pool.nodes()), "node");
                return never(format!("it asks for {need}, and the {nodes} that it could use can take {most}"));
            }
        }
        let note = "no set of nodes meets all of its counts together with --constraint, --contiguous and the topology";
        never(note.to_owned())
    }

    fn too_small(&self, request: &Request, shortage: Shortage, nodes: &NodeSet, who_has: &str) -> Rejection {
        let note = match (words::need_and_have(&request.shape, shortage), shortage.what) {
            ((need, _), Missing::Gres(wanted)) if shortage.have == 0 => {
                format!("it needs {need} on a node; {}", self.on_offer(request, &request.shape.gres[wanted], nodes))
            }
            ((need, Some(have)), _) => format!("it needs {need} on a node; {who_has} at most {have}"),
            ((need, None), _) => format!("it needs {need}, which no node that it could use can give"),
        };
        let shape = &request.shape;
        let first_line = match shortage.what {
            Missing::Memory | Missing::MemoryAllowance => Some("Memory specification can not be satisfied"),
            Missing::TmpDisk => Some("Temporary disk specification can not be satisfied"),
            Missing::Sockets | Missing::CoresPerSocket | Missing::ThreadsPerCore => {
                Some("Socket, core and/or thread specification can not be satisfied")
            }
            Missing::Cpus if shape.cpus(shape.tasks_in(&shape.least()), 0) > shortage.have => {
                Some("CPU count per node can not be satisfied")
            }
            _ => None,
        };
        Rejection::Never { note, first_line }
    }

    /// What there is instead of a GRES that no node has as it was described.
    fn on_offer(&self, request: &Request, wanted: &GresRequest, nodes: &NodeSet) -> String {
        let shape = &request.shape;
        let tested: BTreeSet<&str> =
            shape.gpu_mem.map(|_| "memory").into_iter().chain(shape.gpu_constraint.attributes()).collect();
        let mut offers = BTreeSet::new();
        for members in self.classes_of(nodes) {
            let inventory = &members.class.spec.inventory;
            for device in &inventory.devices {
                let is_of_use = if wanted.is_share() { wanted.can_share(device) } else { device.name == *wanted.name };
                if !is_of_use {
                    continue;
                }
                let value = |name: &&str| format!(" {name}={}", device.attribute(name).unwrap_or("unknown".into()));
                let slice = if device.slice && wanted.kind.is_none() {
                    " (MIG, given only by type or one to a task)"
                } else {
                    ""
                };
                let label = gres::text::label(&wanted.name, device.kind.as_deref());
                offers.insert(format!("{label}{}{slice}", tested.iter().map(value).collect::<String>()));
            }
            let counted = inventory.counted.iter().filter(|own| own.name == *wanted.name && !wanted.is_share());
            offers.extend(counted.map(|own| gres::text::label(&own.name, own.kind.as_deref())));
        }
        if !offers.is_empty() {
            format!("the nodes that it could use have {}", words::list(offers))
        } else if wanted.fraction.is_some() {
            "a fraction needs gres/shard or gres/mps, which no node that it could use has".to_owned()
        } else {
            "the nodes that it could use have none".to_owned()
        }
    }
}
