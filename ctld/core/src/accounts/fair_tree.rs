//! Ranks users by Fair Tree.
//!
//! Siblings are ordered by their share over their usage, and the tree is walked in that order. So every user of an
//! account that is owed more ranks above every user of one that is owed less.

use std::collections::BTreeMap;

use super::directory::{Association, Directory, ROOT_ASSOCIATION};
use super::meters::{BILLING, Meter, Meters};

/// An association's place among its siblings.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Share {
    pub shares: f64,
    pub usage: f64,
    /// Shares over usage.
    pub level: f64,
    /// For a user, their rank over the number of users.
    pub factor: Option<f64>,
}

/// By association.
pub(super) fn rank(directory: &Directory, meters: &Meters) -> BTreeMap<u32, Share> {
    // The children of an account with `Fairshare=parent` compete with that account's siblings.
    let mut children: BTreeMap<u32, Vec<&Association>> = BTreeMap::new();
    for association in directory.associations.values().filter(|a| a.is_user() || a.shares.is_some()) {
        if let Some(parent) = directory.lineage(association.parent).find(|a| a.shares.is_some() || a.parent == 0) {
            children.entry(parent.id).or_default().push(association);
        }
    }
    let raw_usage = |id| meters.used(Meter::Association(id), &BILLING, meters.settled);
    let mut shares = BTreeMap::from([(ROOT_ASSOCIATION, Share { usage: 1.0, ..Share::default() })]);
    for siblings in children.values() {
        let all_shares: f64 = siblings.iter().filter_map(|a| a.shares).map(f64::from).sum();
        let all_usage: f64 = siblings.iter().map(|a| raw_usage(a.id)).sum();
        for association in siblings {
            let usage = if all_usage > 0.0 { raw_usage(association.id) / all_usage } else { 0.0 };
            let (part, level) = match association.shares {
                None => (0.0, f64::INFINITY),
                Some(0) => (0.0, 0.0),
                Some(own) => (f64::from(own) / all_shares, f64::from(own) / all_shares / usage),
            };
            shares.insert(association.id, Share { shares: part, usage, level, factor: None });
        }
    }
    let users = directory.associations.values().filter(|a| a.is_user()).count();
    let mut rank = users;
    // Each entry holds associations that tie. Tied accounts are opened together, and tied users share a rank, which is
    // also that of the best users beneath those accounts.
    let mut stack: Vec<Vec<&Association>> = vec![directory.association(ROOT_ASSOCIATION).into_iter().collect()];
    while let Some(tied) = stack.pop() {
        let level = |association: &Association| shares.get(&association.id).map_or(0.0, |share| share.level);
        let mut below: Vec<&Association> = tied.iter().filter_map(|a| children.get(&a.id)).flatten().copied().collect();
        below.sort_by(|a, b| level(a).total_cmp(&level(b)));
        stack.extend(below.chunk_by(|a, b| level(a) == level(b)).map(<[_]>::to_vec));
        let tied_users = tied.into_iter().filter(|a| a.is_user());
        if !below.is_empty()
            && let Some(best) = stack.last_mut()
        {
            best.extend(tied_users);
            continue;
        }
        let factor = rank as f64 / users as f64;
        for user in tied_users {
            shares.entry(user.id).or_default().factor = Some(factor);
            rank -= 1;
        }
    }
    shares
}
