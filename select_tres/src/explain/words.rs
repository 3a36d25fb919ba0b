//! The words in which shortages are told.

use gres::{GPU, MILLION};
use itertools::Itertools;

use crate::fit::shortage::{Missing, Shortage};
use crate::request::shape::{Count, GresRequest, Shape};

/// `1 node`, `2 nodes`.
pub(crate) fn count(number: impl Into<u64>, noun: &str) -> String {
    let number = number.into();
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Up to eight items, and how many more there are.
pub(crate) fn list(items: impl IntoIterator<Item = String>) -> String {
    let mut items = items.into_iter();
    let shown = items.by_ref().take(8).join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// `2 a100 GPUs with cc>=8.0`, `40 of gres/mps`.
pub(crate) fn amount(shape: &Shape, wanted: &GresRequest, number: u64) -> String {
    let kind = wanted.kind.as_ref().map(|kind| format!("{kind} ")).unwrap_or_default();
    let what = match wanted.fraction {
        Some(part) if number == 1 => format!("{} of one {kind}GPU", f64::from(part) / f64::from(MILLION)),
        Some(part) => format!("{number} times {} of one {kind}GPU", f64::from(part) / f64::from(MILLION)),
        None if &*wanted.name == GPU => count(number, &format!("{kind}GPU")),
        None => format!("{} of gres/{}", gres::text::count(number), wanted.label()),
    };
    let memory = shape.gpu_mem.map(|least| format!("memory>={least}M"));
    let others = (!shape.gpu_constraint.is_empty()).then(|| shape.gpu_constraint.to_string());
    let conditions: Vec<String> = memory.into_iter().chain(others).collect();
    if conditions.is_empty() || !wanted.is_on_gpu() { what } else { format!("{what} with {}", conditions.join(",")) }
}

/// What a node must have and this one does not, such as `4 CPUs`; and what it has instead, where that is a figure.
pub(crate) fn need_and_have(shape: &Shape, shortage: Shortage) -> (String, Option<String>) {
    let Shortage { what, need, have } = shortage;
    let figure = |needed: String| (needed, Some(have.to_string()));
    let size = |what: &str| (format!("{need}M of {what}"), Some(format!("{have}M")));
    let plain = |what: &str| (what.to_owned(), None);
    match what {
        Missing::Features => plain("the features of --constraint"),
        Missing::Sockets => figure(count(need, "socket")),
        Missing::CoresPerSocket => figure(format!("{} per socket", count(need, "core"))),
        Missing::ThreadsPerCore => figure(format!("{} per core", count(need, "thread"))),
        Missing::TmpDisk => size("temporary disk"),
        Missing::Gres(wanted) => {
            let wanted = &shape.gres[wanted];
            let is_on_one_card =
                wanted.is_share() && wanted.fraction.is_none() && !shape.spread_shares && &*wanted.name != gres::TILE;
            let suffix = if is_on_one_card { " on one GPU" } else { "" };
            (format!("{}{suffix}", amount(shape, wanted, need)), Some(gres::text::count(have)))
        }
        Missing::Privacy => plain("to be clear of other users' jobs"),
        Missing::Label => plain("to be clear of jobs that an MCS label sets apart from it"),
        Missing::WholeNode => plain("every CPU"),
        Missing::Overcommit => figure(format!("room for {}", count(need, "task"))),
        Missing::Cpus => figure(count(need, "CPU")),
        Missing::CpuAllowance => figure(format!("{} within the partition's limits", count(need, "CPU"))),
        Missing::Memory => size("memory"),
        Missing::MemoryAllowance => size("memory within MaxMemPerNode"),
        Missing::TasksPerSocket => figure(format!("room for {} under --ntasks-per-socket", count(need, "task"))),
        Missing::Locality if shape.enforce_binding == Some(true) => {
            plain("all its CPUs beside its GPUs (enforce-binding)")
        }
        Missing::Locality => plain("its GPUs on sockets as --gpus-per-socket says"),
    }
}

/// What the amount in a slot of a portion counts.
pub(crate) fn total(shape: &Shape, slot: usize, number: u64) -> String {
    let found = shape.gres.iter().find_map(|wanted| match wanted.count {
        Count::Job { slot: own, batch, .. } if own == slot => Some(amount(shape, wanted, number * u64::from(batch))),
        _ => None,
    });
    found.unwrap_or_else(|| count(number, "task"))
}
