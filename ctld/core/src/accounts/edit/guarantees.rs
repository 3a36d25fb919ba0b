//! Refuses a change that would promise more than there is.

use itertools::Itertools;
use proto::Refusal;
use proto::accounting::{TresName, exact_size};

use super::editor::Editor;
use crate::accounts::directory::{AdminLevel, Directory, ROOT_ASSOCIATION};
use crate::accounts::guarantees::{Promise, promises, sums_of_types, untyped};

fn shown(name: &TresName, count: u64) -> String {
    if *name == TresName::Mem { format!("mem={}", exact_size(count)) } else { format!("{name}={count}") }
}

fn too_much(holder: &str, name: &TresName, promised: u64, there: u64) -> Refusal {
    Refusal::new(format!("More {name} would be guaranteed than {holder} has")).note(format!(
        "the guarantees would come to {}, and {holder} has {}",
        shown(name, promised),
        shown(name, there)
    ))
}

/// A cluster that has become smaller than its promises stands in the way of no change that does not add to them.
pub(super) fn check(editor: &Editor, before: &Directory) -> Result<(), Refusal> {
    let directory = &editor.ledger.directory;
    let new = promises(directory);
    let Some(root) = new.get(&ROOT_ASSOCIATION) else { return Ok(()) };
    let old = promises(before);
    let none = Promise::default();
    for (&id, promise) in &new {
        let earlier = old.get(&id).unwrap_or(&none);
        let gives_more = promise.beneath.counts().any(|(name, count)| count > earlier.beneath.get(name));
        if gives_more && editor.level < AdminLevel::Operator && !directory.coordinates(editor.user, id) {
            return Err(Refusal::access_denied().note("a coordinator may only divide their own account's guarantee"));
        }
        check_names(editor, promise, earlier)?;
        check_children(promise)?;
    }
    let promised_before = &old.get(&ROOT_ASSOCIATION).unwrap_or(&none).total;
    for (name, count) in root.total.counts() {
        let there = editor.ledger.site.capacity.get(name);
        if count > there && count > promised_before.get(name) {
            return Err(too_much("the cluster", name, count, there));
        }
    }
    Ok(())
}

fn check_names(editor: &Editor, promise: &Promise, earlier: &Promise) -> Result<(), Refusal> {
    let capacity = &editor.ledger.site.capacity;
    for (name, _) in promise.set.counts() {
        if earlier.set.find(name).is_none() && capacity.find(name).is_none() {
            let gres = capacity.counts().map(|(name, _)| name).filter(|name| name.gres_name().is_some());
            let known = [&TresName::Cpu, &TresName::Mem].into_iter().chain(gres).join(",");
            return Err(Refusal::new(format!("Invalid TRES in GuaranteedTRES: {name}"))
                .note(format!("the cluster has: {known}")));
        }
    }
    Ok(())
}

/// An account without a guarantee sets no bound.
fn check_children(promise: &Promise) -> Result<(), Refusal> {
    if promise.set.is_empty() {
        return Ok(());
    }
    let by_type = sums_of_types(&promise.beneath);
    for (name, count) in promise.beneath.counts() {
        let is_within = match (promise.set.find(name), untyped(name)) {
            (Some(most), _) => count <= most,
            // Any type may be promised out of a guarantee that names none.
            (None, Some(plain)) => promise.set.find(&plain).is_some(),
            (None, None) => count <= by_type.get(name),
        };
        if !is_within {
            return Err(too_much(&format!("account {}", promise.account), name, count, promise.set.get(name)));
        }
    }
    Ok(())
}
