//! Says why a request gets nothing: for ever, or for now.

mod never;
pub mod words;

use std::collections::{BTreeMap, BTreeSet};

use self::never::{fit, idle_capacity};
use crate::fit::matcher::Source;
use crate::fit::shortage::{Missing, Shortage};
use crate::search::cover::Pool;
use crate::{Cluster, Holder, Holding, Node, NodeId, Rejection, Request, Scope, Time};

/// What `trestle why` says.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Explanation {
    /// What the request lacks and on how many nodes, and which jobs hold it.
    pub lines: Vec<String>,
    /// The nodes that lack a device, and have one that is closed.
    pub with_closed: Vec<NodeId>,
}

/// The nodes that lack the same thing.
struct ShortNodes {
    /// On the one that comes closest.
    shortage: Shortage,
    nodes: u32,
    holders: BTreeSet<(Time, Holder)>,
}

/// What the candidates that suit the request are doing.
#[derive(Default)]
struct Summary {
    suitable: u32,
    down: u32,
    ready: u32,
    closed_devices: u32,
    with_closed: Vec<NodeId>,
    pool: Pool,
    by_cause: BTreeMap<Missing, ShortNodes>,
}

fn is_in_the_way(request: &Request, uid: u32, node: &Node, holding: &Holding, what: Missing) -> bool {
    match what {
        Missing::Gres(wanted) => {
            fit(request, uid, &node.class, None).is_ok_and(|fit| match &fit.matcher.sources[wanted] {
                Source::Devices(places) | Source::Shares(places) => {
                    holding.share.devices.iter().any(|own| places.contains(own.device))
                }
                Source::Counted(_) => {
                    holding.share.counted.iter().any(|own| own.name == request.shape.gres[wanted].name)
                }
            })
        }
        Missing::Privacy => holding.uid != uid,
        Missing::Label => holding.terms.mcs_label != request.shape.terms.mcs_label,
        Missing::Memory | Missing::Locality => true,
        _ => !holding.suspended,
    }
}

impl Cluster {
    /// Why the request does not fit now. `name` gives a holder's job id as users write it.
    pub fn explain(&self, request: &Request, scope: &Scope, name: &dyn Fn(Holder) -> String) -> Explanation {
        let only = |line: String| Explanation { lines: vec![line], ..Explanation::default() };
        if let Err(rejection) = self.could_ever_fit(request, scope.candidates) {
            return only(format!("It can never run here: {}.", rejection.note()));
        }
        match self.place(request, scope) {
            Ok(_) => return only("What it needs is free now.".to_owned()),
            Err(Rejection::Switches) => {
                return only("The free nodes span more switches than --switches allows.".to_owned());
            }
            Err(Rejection::Unavailable { nodes, .. }) => {
                return only(format!("{} of the nodes that it names are down or drained.", nodes.len()));
            }
            Err(_) => {}
        }
        let Request { shape, span, .. } = request;
        let summary = self.summarize(request, scope);
        let at_least = if span.max > span.min { "at least " } else { "" };
        let Summary { suitable, ready, .. } = summary;
        let nodes = words::count(span.min, "node");
        let mut lines =
            vec![format!("It needs {at_least}{nodes}. Of the {suitable} that suit it, {ready} can take its part now.")];
        for (slot, need) in shape.need().into_iter().enumerate() {
            let most = summary.pool.most(slot, span.max);
            if span.max > 1 && most < need.into() {
                let asked = words::total(shape, slot, need.into());
                lines.push(format!("It asks for {asked}; there is room for {}.", words::total(shape, slot, most)));
            }
        }
        for short in summary.by_cause.into_values() {
            let (need, have) = words::need_and_have(shape, short.shortage);
            let have = have.map(|have| format!("; at most {have} free")).unwrap_or_default();
            let jobs = words::list(short.holders.iter().map(|(_, holder)| name(*holder)));
            let held = match short.holders.len() {
                0 => String::new(),
                1 => format!(" Job {jobs} is in the way."),
                _ => format!(" Jobs {jobs} are in the way."),
            };
            lines.push(format!("On {} it lacks {need}{have}.{held}", words::count(short.nodes, "node")));
        }
        if summary.down > 0 {
            lines.push(format!("Down or drained: {}.", words::count(summary.down, "node")));
        }
        if summary.closed_devices > 0 {
            lines.push(format!("Closed to new jobs: {}.", words::count(summary.closed_devices, "device")));
        }
        let apart = self.kept_apart(request, Time::MIN).common(&span.narrow(scope.candidates));
        if apart > 0 {
            let nodes = words::count(apart, "node");
            lines.push(format!("--exclusive=topo keeps it and other jobs in different blocks, which closes {nodes}."));
        }
        let any_will_do = self.topology(span.topology).is_flat() && !span.contiguous && span.constraint.is_plain();
        if summary.ready >= span.min && !any_will_do {
            lines.push("The free nodes do not meet --constraint, --contiguous or the topology together.".to_owned());
        }
        Explanation { lines, with_closed: summary.with_closed }
    }

    fn summarize(&self, request: &Request, scope: &Scope) -> Summary {
        let even = request.shape.even_share(request.span.min);
        let candidates = request.span.narrow(scope.candidates);
        let mut summary = Summary::default();
        for members in self.classes_of(&candidates) {
            let Ok(largest) = idle_capacity(request, scope.uid, &members.class) else { continue };
            let share: Vec<u32> = even.iter().zip(&largest).map(|(even, largest)| *even.min(largest)).collect();
            for id in members.nodes.intersection(&candidates).iter() {
                let Some(node) = self.node(id) else { continue };
                summary.suitable += 1;
                if !node.is_available() {
                    summary.down += 1;
                    continue;
                }
                let Ok(fit) = fit(request, scope.uid, &node.class, Some(node.free.clone())) else { continue };
                if let Ok(capacity) = fit.capacity() {
                    summary.pool.add(&capacity, 1);
                }
                let Err(shortage) = fit.check(&share) else {
                    summary.ready += 1;
                    continue;
                };
                if matches!(shortage.what, Missing::Gres(_)) && !node.closed.is_empty() {
                    summary.closed_devices += node.closed.len();
                    summary.with_closed.push(id);
                }
                let new = ShortNodes { shortage, nodes: 0, holders: BTreeSet::new() };
                let short = summary.by_cause.entry(shortage.what).or_insert(new);
                short.nodes += 1;
                short.shortage = std::cmp::max_by_key(short.shortage, shortage, |shortage| shortage.have);
                let holdings =
                    node.holdings().filter(|holding| is_in_the_way(request, scope.uid, node, holding, shortage.what));
                short.holders.extend(holdings.map(|holding| (holding.until, holding.holder)));
            }
        }
        summary
    }
}
