//! The queue's order again, for the jobs of each account that has a guarantee.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::sync::Arc;

use super::status::BucketId;
use crate::accounts::{Circle, Place};
use crate::model::Gang;
use crate::site::Site;

/// `T` is a bucket's turn.
pub(super) struct Circles<T> {
    listed: BTreeMap<BucketId, (T, Arc<Place>)>,
    orders: BTreeMap<Circle, BTreeSet<T>>,
    /// Those with a job that may go first, and has not been looked at.
    pub due: BTreeSet<Circle>,
    /// Those with a job that goes first, and did not fit.
    pub blocked: BTreeSet<Circle>,
}

impl<T> Default for Circles<T> {
    fn default() -> Self {
        Self { listed: BTreeMap::new(), orders: BTreeMap::new(), due: BTreeSet::new(), blocked: BTreeSet::new() }
    }
}

impl<T: Copy + Ord> Circles<T> {
    /// Lists a bucket under its turn, or nowhere if it has none.
    pub fn place(&mut self, site: &Site, id: BucketId, gang: &Gang, turn: Option<T>) {
        let before = self.listed.remove(&id);
        if let Some((turn, place)) = &before {
            for circle in &place.circles {
                self.orders.entry(*circle).or_default().remove(turn);
            }
        }
        let loans = site.admission.loans();
        let Some((turn, demand)) = turn.zip(gang.demands().find(|demand| loans.bear_on(demand))) else { return };
        let place = loans.guarantees().place(demand.standing.association);
        for &circle in &place.circles {
            self.orders.entry(circle).or_default().insert(turn);
        }
        if before.is_none_or(|(earlier, old)| turn < earlier || !Arc::ptr_eq(&old, place)) {
            self.due.extend(&place.circles);
        }
        self.listed.insert(id, (turn, place.clone()));
    }

    pub fn next(&self, circle: Circle, cursor: Option<T>) -> Option<T> {
        let range = (cursor.map_or(Bound::Unbounded, Bound::Excluded), Bound::Unbounded);
        self.orders.get(&circle)?.range(range).next().copied()
    }
}
