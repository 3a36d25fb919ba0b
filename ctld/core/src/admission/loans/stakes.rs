//! Whether a job that has yet to start would be an owner or a borrower.

use proto::accounting::Amount;
use select_tres::NodeSet;

use super::Loans;
use crate::accounts::{Circle, Draw, Guaranteed, Tres, TresName};
use crate::model::Demand;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stake {
    /// It takes nothing that anybody is guaranteed, or it runs in a reservation.
    Outside,
    Owned,
    Borrowed,
}

/// What counts as taken of a share, beside its owners and the earmarks of other demands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Counting {
    /// Nothing more: for whether a job would be an owner.
    Owners,
    /// Its borrowers: for whether a job goes first.
    Borrowers,
    /// Those, and the earmarks of its own demand: for whether it may reclaim.
    Earmarks,
}

impl Loans {
    /// Whether a job with this demand could take anything that is guaranteed.
    pub fn bear_on(&self, demand: &Demand) -> bool {
        let is_taken = |Guaranteed { name, untyped }: &Guaranteed| {
            demand.request.is_exclusive() || demand.tres.amount(untyped.as_ref().unwrap_or(name)) > Amount::ZERO
        };
        demand.lane.reservation.is_none() && self.guarantees.names().iter().any(is_taken)
    }

    fn taken(&self, account: u32, counting: Counting, demand: Option<&Demand>) -> Tres {
        let mut taken = Tres::default();
        if let Some(share) = self.shares.get(&account) {
            taken.add_all(&share.owned);
            if counting != Counting::Owners {
                taken.add_all(&share.borrowed);
            }
        }
        for (other, tres) in self.coming.get(&account).into_iter().flatten() {
            if counting == Counting::Earmarks || demand != Some(other.as_ref()) {
                taken.add_all(tres);
            }
        }
        taken
    }

    fn fits(&self, account: u32, draw: &Draw, taken: &Draw) -> bool {
        let guarantees = &self.guarantees;
        let is_in_share = |(name, amount): (&TresName, Amount)| {
            Some(taken.own.amount(name) + amount) <= guarantees.share(account, name)
        };
        let is_unpromised =
            |(name, amount): (&TresName, Amount)| taken.other.amount(name) + amount <= guarantees.unpromised(name);
        !draw.own.is_empty() && draw.own.amounts().all(is_in_share) && draw.other.amounts().all(is_unpromised)
    }

    /// For a job that has started.
    pub(super) fn has_room(&self, account: u32, draw: &Draw) -> bool {
        let taken = Draw { own: self.taken(account, Counting::Owners, None), other: self.others_owned.clone() };
        self.fits(account, draw, &taken)
    }

    /// For jobs that start together, each with what it gets.
    pub fn stakes<'a>(&self, jobs: impl IntoIterator<Item = (&'a Demand, &'a Tres)>, counting: Counting) -> Vec<Stake> {
        let mut earlier: Vec<(u32, Draw)> = Vec::new();
        let mut stakes = Vec::new();
        for (demand, tres) in jobs {
            let account = self.guarantees.place(demand.standing.association).share;
            let draw = self.guarantees.draw(account, tres);
            if draw.is_empty() || demand.lane.reservation.is_some() {
                stakes.push(Stake::Outside);
                continue;
            }
            let mut taken = Draw { own: self.taken(account, counting, Some(demand)), other: self.others_owned.clone() };
            for (other, theirs) in &earlier {
                taken.other.add_all(&theirs.other);
                if *other == account {
                    taken.own.add_all(&theirs.own);
                }
            }
            stakes.push(if self.fits(account, &draw, &taken) { Stake::Owned } else { Stake::Borrowed });
            earlier.push((account, draw));
        }
        stakes
    }

    pub fn stake(&self, demand: &Demand, tres: &Tres, counting: Counting) -> Stake {
        self.stakes([(demand, tres)], counting)[0]
    }

    /// Whether the accounts beneath this one would still be within the sum of their guarantees, with this much more.
    pub fn family_covers(&self, account: u32, more: &Tres) -> bool {
        let held = self.families.get(&account);
        let mut named = 0;
        for (name, amount) in self.guarantees.part_of(more).amounts() {
            let Some(share) = self.guarantees.family_share(account, name) else { continue };
            if held.map_or(Amount::ZERO, |held| held.amount(name)) + amount > share {
                return false;
            }
            named += 1;
        }
        named > 0
    }

    /// False if no job of the circle can go first, whatever it asks for.
    pub fn leave_room_for(&self, circle: Circle) -> bool {
        self.guarantees.names().iter().any(|Guaranteed { name, .. }| match circle {
            Circle::Owners(account) => {
                let held = self.shares.get(&account).map_or(Amount::ZERO, |share| share.held.amount(name));
                Some(held) < self.guarantees.share(account, name)
            }
            Circle::Siblings(_, account) => {
                let held = self.families.get(&account).map_or(Amount::ZERO, |held| held.amount(name));
                Some(held) < self.guarantees.family_share(account, name)
            }
        })
    }

    /// Those of the nodes where the least that the job would get passes a test. What it gets depends on the node if it
    /// names no type of GPU, or takes whole nodes.
    pub fn nodes_where(&self, demand: &Demand, nodes: &NodeSet, passes: impl Fn(&Tres) -> bool) -> NodeSet {
        let asked = &demand.tres;
        let mut open = NodeSet::new();
        let mut plain_nodes = nodes.clone();
        for Guaranteed { name, untyped } in self.guarantees.names() {
            let Some(gres) = name.gres_name() else { continue };
            let is_type = |other: &TresName| other.gres_name() == Some(gres) && other.as_str().contains(':');
            let plain = untyped.as_ref().unwrap_or(name);
            let mut amount = asked.amount(plain);
            if amount == Amount::ZERO && demand.request.is_exclusive() {
                amount = 1.into();
            }
            let is_named = asked.amount(name) > Amount::ZERO || asked.amounts().any(|(other, _)| is_type(other));
            let Some(with_it) = self.supply.nodes_with.get(name) else { continue };
            if is_named || amount == Amount::ZERO {
                continue;
            }
            let mut there = Tres::clone(asked);
            for name in [name, plain] {
                there.add_amount(name.clone(), amount.saturating_sub(there.amount(name)));
            }
            plain_nodes.subtract(with_it);
            if passes(&there) {
                open.union_with(&nodes.intersection(with_it));
            }
        }
        if passes(asked) {
            open.union_with(&plain_nodes);
        }
        open
    }

    /// Whether a job would have this stake on some of the nodes, with its account's borrowers counted.
    pub fn would_be(&self, stake: Stake, demand: &Demand, nodes: &NodeSet) -> bool {
        !self.nodes_where(demand, nodes, |tres| self.stake(demand, tres, Counting::Borrowers) == stake).is_empty()
    }

    /// For a job that may not borrow: those of the nodes where it need not, unless that is all of them.
    pub fn without_borrowing(&self, demand: &Demand, nodes: &NodeSet) -> Option<NodeSet> {
        if demand.may_borrow || !self.bear_on(demand) {
            return None;
        }
        let open =
            self.nodes_where(demand, nodes, |tres| self.stake(demand, tres, Counting::Owners) != Stake::Borrowed);
        if nodes.is_subset(&open) { None } else { Some(open) }
    }
}
