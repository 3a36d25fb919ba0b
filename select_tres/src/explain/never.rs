//! Whether a request could ever run, and the figure that rules it out.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use super::words;
use crate::fit::Fit;
use crate::fit::lack::{Lack, Missing};
use crate::fit::matcher::Matcher;
use crate::node::class::Class;
use crate::node::free::Free;
use crate::request::shape::Want;
use crate::search::cover::{Pool, even_share};
use crate::search::supply::Supply;
use crate::{Bits, Cluster, NodeId, NodeSet, Rejection, Request, Scope};

/// The request on a node of this class that has `free`, or that is idle.
pub(super) fn fit<'a>(
    request: &'a Request,
    uid: u32,
    class: &Arc<Class>,
    free: Option<Arc<Free>>,
) -> Result<Fit<'a>, Lack> {
    let matcher = Matcher::new(request.last_attempt(uid), class, None)?;
    Ok(Fit::new(Rc::new(matcher), free.unwrap_or_else(|| Arc::new(Free::idle(class, &Bits::new())))))
}

fn never(note: String) -> Rejection {
    Rejection::Never { note, memory: false }
}

impl Cluster {
    /// Whether it would fit if every candidate were up and idle. It fails with `Never`, `UnknownFeature` or `NodeLimit`.
    pub fn could_ever_fit(&self, request: &Request, candidates: &NodeSet) -> Result<(), Rejection> {
        let has = |name: &&str| {
            self.classes.values().any(|own| own.class.spec.features.iter().any(|feature| feature == name))
        };
        if let Some(name) =
            request.span.constraint.names().into_iter().chain(request.prefer.names()).find(|name| !has(name))
        {
            return Err(Rejection::UnknownFeature(name.to_owned()));
        }
        if let Some(note) = &request.node_limit {
            return Err(Rejection::NodeLimit { note: note.clone() });
        }
        if request.span.segment.is_some() && !self.topology.is_blocks() {
            return Err(never("--segment needs TopologyPlugin=topology/block".to_owned()));
        }
        if self.fits_idle(request, candidates) { Ok(()) } else { Err(self.why_never(request, candidates)) }
    }

    /// Like [`could_ever_fit`](Self::could_ever_fit), and `Unavailable` if it cannot do without such nodes.
    pub fn could_fit_available(&self, request: &Request, candidates: &NodeSet) -> Result<(), Rejection> {
        self.could_ever_fit(request, candidates)?;
        if candidates.is_subset(&self.available) || self.fits_idle(request, &candidates.intersection(&self.available)) {
            return Ok(());
        }
        let named: Vec<NodeId> =
            request.span.required.iter().copied().filter(|id| !self.available.contains(*id)).collect();
        if !named.is_empty() {
            return Err(Rejection::Unavailable { nodes: named, required: true });
        }
        let down = request.span.narrow(candidates).difference(&self.available);
        let mut nodes = NodeSet::new();
        for members in self.classes.values().filter(|members| members.nodes.intersects(&down)) {
            if fit(request, 0, &members.class, None).and_then(|fit| fit.capacity()).is_ok() {
                nodes.union_with(&members.nodes.intersection(&down));
            }
        }
        Err(Rejection::Unavailable { nodes: nodes.iter().collect(), required: false })
    }

    fn fits_idle(&self, request: &Request, candidates: &NodeSet) -> bool {
        let scope = Scope { ignore_switches: true, ..Scope::new(candidates, 0) };
        self.attempt(request.last_attempt(0), &request.span, &scope, Supply::Idle).is_ok()
    }

    fn why_never(&self, request: &Request, candidates: &NodeSet) -> Rejection {
        let (shape, span) = (&request.shape, &request.span);
        if !span.required.iter().all(|id| candidates.contains(*id)) {
            return never("--nodelist names a node that is not in the partition or reservation".to_owned());
        }
        let (need, required): (_, NodeSet) = (shape.need(), span.required.iter().copied().collect());
        let nodes = span.narrow(candidates);
        let classes = || self.classes.values().filter(|members| members.nodes.intersects(&nodes));
        // On at most so many nodes, one of them must take this much.
        let share = even_share(&need, &need, span.max.min(nodes.len()));
        let (mut pool, mut lacks, mut any_takes_share) = (Pool::default(), Vec::new(), false);
        for members in classes() {
            let fit = fit(request, 0, &members.class, None);
            match fit.as_ref().map_err(|lack| *lack).and_then(Fit::capacity) {
                Ok(capacity) => pool.add(&capacity, members.nodes.common(&nodes)),
                Err(lack) if members.nodes.intersects(&required) => {
                    return self.shortage(
                        request,
                        lack,
                        &members.nodes.intersection(&required),
                        "a node of --nodelist has",
                    );
                }
                Err(_) => {}
            }
            match fit.and_then(|fit| fit.check(&share)) {
                Ok(()) => any_takes_share = true,
                Err(lack) => lacks.push(lack),
            }
        }
        let closest = lacks.into_iter().max_by_key(|lack| (lack.what, lack.have));
        if let Some(lack) = closest.filter(|_| !any_takes_share && (pool.nodes() == 0 || span.max <= nodes.len())) {
            return self.shortage(request, lack, &nodes, "the nodes that otherwise suit it have");
        }
        if pool.nodes() < span.min {
            return never(format!(
                "it needs {}, and {} can take a part of it",
                words::count(span.min, "node"),
                pool.nodes()
            ));
        }
        if let Some((slot, need)) =
            need.iter().enumerate().find(|(slot, need)| pool.most(*slot, span.max) < u64::from(**need))
        {
            let (need, most) =
                (words::total(shape, slot, (*need).into()), words::total(shape, slot, pool.most(slot, span.max)));
            let nodes = words::count(span.max.min(pool.nodes()), "node");
            return never(format!("it asks for {need}, and the {nodes} that it could use can take {most}"));
        }
        never(
            "no set of nodes meets all of its counts together with --constraint, --contiguous and the topology"
                .to_owned(),
        )
    }

    fn shortage(&self, request: &Request, lack: Lack, nodes: &NodeSet, who_has: &str) -> Rejection {
        let note = match (words::shortage(&request.shape, lack), lack.what) {
            ((need, _), Missing::Gres(want)) if lack.have == 0 => {
                format!("it needs {need} on a node; {}", self.on_offer(request, &request.shape.wants[want], nodes))
            }
            ((need, Some(have)), _) => format!("it needs {need} on a node; {who_has} at most {have}"),
            ((need, None), _) => format!("it needs {need}, which no node that it could use can give"),
        };
        Rejection::Never { note, memory: matches!(lack.what, Missing::Memory | Missing::MemoryAllowance) }
    }

    /// What there is instead of a GRES that no node has as it was described.
    fn on_offer(&self, request: &Request, want: &Want, nodes: &NodeSet) -> String {
        let shape = &request.shape;
        let tested: BTreeSet<&str> =
            shape.gpu_mem.map(|_| "memory").into_iter().chain(shape.gpu_constraint.attributes()).collect();
        let mut offers = BTreeSet::new();
        for members in self.classes.values().filter(|members| members.nodes.intersects(nodes)) {
            let inventory = &members.class.spec.inventory;
            let is_divisible = |device: &gres::Device| device.sharings.iter().any(|own| want.accepts(&own.name));
            let devices = inventory.devices.iter();
            for device in devices.filter(|own| if want.is_share() { is_divisible(own) } else { own.name == *want.name })
            {
                let value = |name: &&str| format!(" {name}={}", device.attribute(name).unwrap_or("unknown".into()));
                let slice =
                    if device.slice && want.kind.is_none() { " (MIG, given only by type or singly)" } else { "" };
                let label = gres::text::label(&want.name, device.kind.as_deref());
                offers.insert(format!("{label}{}{slice}", tested.iter().map(value).collect::<String>()));
            }
            let counted = inventory.counted.iter().filter(|own| own.name == *want.name && !want.is_share());
            offers.extend(counted.map(|own| gres::text::label(&own.name, own.kind.as_deref())));
        }
        match (offers.is_empty(), want.fraction) {
            (true, Some(_)) => {
                "a fraction needs gres/shard or gres/mps, which no node that it could use has".to_owned()
            }
            (true, None) => "the nodes that it could use have none".to_owned(),
            (false, _) => format!("the nodes that it could use have {}", words::list(offers)),
        }
    }
}
