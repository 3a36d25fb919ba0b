//! What a change by sacctmgr means for the jobs that there are.

use std::collections::BTreeSet;

use imbl::ordmap::DiffItem;

use super::directory::Association;
use super::ledger::Ledger;
use super::meters::Meter;

#[derive(Default)]
pub(crate) struct Difference {
    /// Any job may stand otherwise than before.
    pub concerns_all: bool,
    /// Otherwise, only the jobs of these users may.
    users: BTreeSet<String>,
    /// Of what has been deleted, and of the associations of users who have been renamed.
    pub(super) gone: Vec<Meter>,
    pub(super) renamed: Vec<Meter>,
    /// An account has another parent.
    pub(super) has_moved: bool,
}

impl Difference {
    pub fn between(old: &Ledger, new: &Ledger) -> Self {
        let mut difference = Self { concerns_all: old.is_active() != new.is_active(), ..Self::default() };
        for change in old.directory.qos.diff(&new.directory.qos) {
            difference.concerns_all = true;
            if let DiffItem::Remove(&id, _) = change {
                difference.gone.push(Meter::Qos(id));
            }
        }
        for change in old.directory.users.diff(&new.directory.users) {
            let (DiffItem::Add(name, _) | DiffItem::Remove(name, _) | DiffItem::Update { new: (name, _), .. }) = change;
            difference.users.insert(name.clone());
        }
        for change in old.directory.associations.diff(&new.directory.associations) {
            match change {
                // No job stands in an account until its user has an association there.
                DiffItem::Add(_, added) if !added.is_user() && added.guarantee.is_empty() => {}
                DiffItem::Add(_, added) => difference.note(added),
                DiffItem::Remove(&id, removed) => {
                    difference.note(removed);
                    difference.gone.push(Meter::Association(id));
                }
                DiffItem::Update { old: (&id, before), new: (_, after) } => {
                    difference.note(before);
                    difference.note(after);
                    difference.has_moved |= before.parent != after.parent;
                    if before.user != after.user {
                        difference.renamed.push(Meter::Association(id));
                    }
                }
            }
        }
        difference
    }

    fn note(&mut self, association: &Association) {
        if !association.is_user() || !association.guarantee.is_empty() {
            self.concerns_all = true;
        } else if !self.users.contains(&association.user) {
            self.users.insert(association.user.clone());
        }
    }

    /// `name` is what the user database calls the uid.
    pub fn concerns(&self, ledger: &Ledger, uid: u32, name: &str) -> bool {
        self.users.contains(name) || ledger.identities.names_of(uid).any(|name| self.users.contains(name))
    }
}

impl Ledger {
    /// Whether the accounts give each job the priority that the other's do.
    pub(crate) fn ranks_as(&self, other: &Self) -> bool {
        let factors = |ledger: &Self| -> Vec<(u32, f64)> {
            ledger.shares.iter().filter_map(|(&id, share)| Some((id, share.factor?))).collect()
        };
        self.top_association_priority == other.top_association_priority
            && self.top_qos_priority == other.top_qos_priority
            && factors(self) == factors(other)
    }
}
