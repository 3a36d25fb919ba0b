//! Which started jobs are within their accounts' guarantees, and which borrow.
//!
//! This file keeps the books. `stakes.rs` says what a waiting job would be, `rooms.rs` where jobs should go, and
//! `reclaimable.rs` who gives way. Without guarantees the books are empty, and nothing is entered.

mod reclaimable;
mod rooms;
mod stakes;
mod supply;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use proto::accounting::QuotaRow;
use proto::{JobId, Time};
pub(crate) use reclaimable::{Reclaimable, ReclaimingOrder};
use select_tres::NodeId;
pub(crate) use stakes::{Counting, Stake};
use supply::{Occupied, Supply};

use crate::accounts::{Circle, Draw, Guarantees, Place, Standing, Tally, Tres};
use crate::jobs::JobTable;
use crate::model::{Demand, Job, Node};

/// A job's start and its id.
type Age = (Time, JobId);

#[derive(Clone)]
struct Entry {
    place: Arc<Place>,
    age: Age,
    /// Its part of the guaranteed TRES, and the same as its account's guarantee divides it.
    held: Tres,
    draw: Draw,
    nodes: Vec<NodeId>,
    borrows: bool,
}

/// The jobs that draw on one account's guarantee.
#[derive(Clone, Default)]
struct Share {
    held: Tres,
    /// Sums of [`Draw::own`].
    owned: Tres,
    borrowed: Tres,
    owners: BTreeSet<Age>,
    owners_nodes: Occupied,
    /// Where one of a size cannot be promoted, neither can another.
    borrowers: BTreeMap<Draw, BTreeSet<Age>>,
}

/// What waiting owners have earmarks for, by account.
type Coming = BTreeMap<u32, Vec<(Arc<Demand>, Tres)>>;

#[derive(Clone, Default)]
pub(crate) struct Loans {
    guarantees: Arc<Guarantees>,
    supply: Supply,
    /// Shared, so that a copy for an explanation costs little.
    entries: BTreeMap<JobId, Arc<Entry>>,
    shares: BTreeMap<u32, Share>,
    /// What is held beneath each account that has guarantees beneath it.
    families: BTreeMap<u32, Tres>,
    /// The sum of the owners' [`Draw::other`].
    others_owned: Tres,
    borrowers: BTreeSet<Age>,
    borrowers_nodes: Occupied,
    owners_nodes: Occupied,
    coming: Coming,
    /// These may have more room than when they were last settled.
    eased: BTreeSet<Circle>,
    /// These may have become borrowers, or have stopped being so.
    moved: BTreeSet<JobId>,
}

/// What [`Loans::settle`] has changed.
pub(crate) struct LoanChanges {
    pub eased: BTreeSet<Circle>,
    pub moved: BTreeSet<JobId>,
}

impl Loans {
    /// `nodes` come with whether they are in service.
    pub(super) fn new<'a>(guarantees: Guarantees, nodes: impl Iterator<Item = (&'a Node, bool)>) -> Self {
        let eased = guarantees.circles().collect();
        let mut loans = Self { guarantees: Arc::new(guarantees), eased, ..Self::default() };
        for (node, is_in_service) in nodes {
            loans.follow_node(node, is_in_service);
        }
        loans
    }

    pub fn guarantees(&self) -> &Arc<Guarantees> {
        &self.guarantees
    }

    pub fn is_active(&self) -> bool {
        !self.guarantees.is_empty()
    }

    pub fn borrower_count(&self) -> usize {
        self.borrowers.len()
    }

    pub fn borrows(&self, job: JobId) -> bool {
        self.entries.get(&job).is_some_and(|entry| entry.borrows)
    }

    /// Whether the job runs within its account's guarantee.
    pub fn owns(&self, job: JobId) -> bool {
        self.entries.get(&job).is_some_and(|entry| !entry.borrows && !entry.draw.own.is_empty())
    }

    /// The rows of `trestle quota` for the account whose guarantee such a job draws on.
    pub fn rows_for(&self, standing: Standing) -> Vec<QuotaRow> {
        let mut tally = Tally::at_present(Guarantees::clone(&self.guarantees));
        for (&account, share) in &self.shares {
            tally.add_held(account, "", &share.held);
        }
        let account = self.guarantees.account_name(self.guarantees.place(standing.association).share);
        tally.finish().into_iter().filter(|row| Some(row.account.as_str()) == account).collect()
    }

    pub(super) fn follow_node(&mut self, node: &Node, is_in_service: bool) {
        if self.is_active() {
            self.supply.follow(&self.guarantees, node, is_in_service);
        }
    }

    /// Books a job that holds resources. One that may not borrow is never a borrower, even beyond the guarantee.
    pub(super) fn enter(&mut self, job: &Job) {
        let Some(run) = job.run() else { return };
        if run.borrows {
            self.moved.insert(job.id);
        }
        if !self.is_active() || job.reservation().is_some() {
            return;
        }
        let held = self.guarantees.part_of(&run.placement.tres);
        if held.is_empty() {
            return;
        }
        let place = self.guarantees.place(job.standing.association).clone();
        let draw = self.guarantees.draw(place.share, &held);
        let borrows = (run.borrows || job.spec.may_borrow()) && !self.has_room(place.share, &draw);
        let nodes = run.nodes_at(&run.held).collect();
        self.book(Entry { place, age: (run.start, job.id), held, draw, nodes, borrows });
    }

    pub(super) fn leave(&mut self, job: JobId) {
        let Some(entry) = self.unbook(job) else { return };
        self.eased.extend(&entry.place.circles);
        if !entry.borrows && !entry.draw.other.is_empty() {
            self.eased.extend(self.guarantees.circles());
        }
    }

    fn book(&mut self, entry: Entry) {
        let share = self.shares.entry(entry.place.share).or_default();
        share.held.add_all(&entry.held);
        if entry.borrows {
            share.borrowed.add_all(&entry.draw.own);
            share.borrowers.entry(entry.draw.clone()).or_default().insert(entry.age);
            self.borrowers.insert(entry.age);
            self.borrowers_nodes.add(&entry.nodes);
        } else {
            share.owned.add_all(&entry.draw.own);
            share.owners.insert(entry.age);
            share.owners_nodes.add(&entry.nodes);
            self.owners_nodes.add(&entry.nodes);
            self.others_owned.add_all(&entry.draw.other);
        }
        for family in families(&entry.place) {
            self.families.entry(family).or_default().add_all(&entry.held);
        }
        self.moved.insert(entry.age.1);
        self.entries.insert(entry.age.1, Arc::new(entry));
    }

    fn unbook(&mut self, job: JobId) -> Option<Entry> {
        let entry = Arc::unwrap_or_clone(self.entries.remove(&job)?);
        let share = self.shares.entry(entry.place.share).or_default();
        share.held.subtract_all(&entry.held);
        if entry.borrows {
            share.borrowed.subtract_all(&entry.draw.own);
            if let Some(alike) = share.borrowers.get_mut(&entry.draw) {
                alike.remove(&entry.age);
                if alike.is_empty() {
                    share.borrowers.remove(&entry.draw);
                }
            }
            self.borrowers.remove(&entry.age);
            self.borrowers_nodes.remove(&entry.nodes);
        } else {
            share.owned.subtract_all(&entry.draw.own);
            share.owners.remove(&entry.age);
            share.owners_nodes.remove(&entry.nodes);
            self.owners_nodes.remove(&entry.nodes);
            self.others_owned.subtract_all(&entry.draw.other);
        }
        for family in families(&entry.place) {
            self.families.entry(family).or_default().subtract_all(&entry.held);
        }
        Some(entry)
    }

    fn set_borrows(&mut self, job: JobId, borrows: bool) {
        if let Some(entry) = self.unbook(job) {
            self.book(Entry { borrows, ..entry });
        }
    }

    /// Keeps room in their guarantees for the waiting owners whose victims are leaving.
    pub(super) fn expect<'a>(&mut self, earmarked: impl Iterator<Item = (&'a Arc<Demand>, &'a Tres)>) {
        let mut coming = Coming::new();
        for (demand, tres) in earmarked {
            let account = self.guarantees.place(demand.standing.association).share;
            coming.entry(account).or_default().push((demand.clone(), self.guarantees.draw(account, tres).own));
        }
        for (&account, before) in &self.coming {
            if coming.get(&account).is_none_or(|now| !now.starts_with(before)) {
                self.eased.insert(Circle::Owners(account));
            }
        }
        self.coming = coming;
    }

    /// Shrinks or restores the guarantees. Nodes that have yet to dial after a start shrink nothing.
    pub(super) fn follow_supply(&mut self, jobs: &JobTable, awaits_nodes: bool) {
        let mut in_service = self.supply.total.clone();
        if awaits_nodes {
            in_service.raise_to(self.guarantees.promised());
        }
        if in_service == *self.guarantees.in_service() {
            return;
        }
        Arc::make_mut(&mut self.guarantees).set_in_service(in_service);
        self.eased.extend(self.guarantees.circles());
        for account in Vec::from_iter(self.shares.keys().copied()) {
            self.demote(account, jobs);
        }
    }

    /// Makes borrowers of the youngest jobs that the account's share no longer covers.
    fn demote(&mut self, account: u32, jobs: &JobTable) {
        let Some(share) = self.shares.get(&account) else { return };
        if !self.is_overdrawn(account, &Draw { own: share.owned.clone(), other: self.others_owned.clone() }) {
            return;
        }
        for (_, id) in Vec::from_iter(share.owners.iter().rev().copied()) {
            let is_in_excess = self.entries.get(&id).is_some_and(|entry| self.is_overdrawn(account, &entry.draw));
            if is_in_excess && jobs.get(id).is_some_and(|job| job.spec.may_borrow()) {
                self.set_borrows(id, true);
            }
        }
    }

    /// Whether the owners have too much of anything that the draw names.
    fn is_overdrawn(&self, account: u32, draw: &Draw) -> bool {
        let guarantees = &self.guarantees;
        let Some(share) = self.shares.get(&account) else { return false };
        draw.own.amounts().any(|(name, _)| Some(share.owned.amount(name)) > guarantees.share(account, name))
            || draw.other.amounts().any(|(name, _)| self.others_owned.amount(name) > guarantees.unpromised(name))
    }

    /// Promotes the borrowers that there is room for, the oldest first.
    pub(super) fn settle(&mut self, jobs: &JobTable) -> LoanChanges {
        let eased = std::mem::take(&mut self.eased);
        for &circle in &eased {
            while let Circle::Owners(account) = circle
                && let Some((_, id)) = self.next_to_promote(account, jobs)
            {
                self.set_borrows(id, false);
            }
        }
        LoanChanges { eased, moved: std::mem::take(&mut self.moved) }
    }

    fn next_to_promote(&self, account: u32, jobs: &JobTable) -> Option<Age> {
        let fitting = self.shares.get(&account)?.borrowers.iter().filter(|(draw, _)| self.has_room(account, draw));
        fitting.filter_map(|(_, alike)| alike.iter().copied().find(|&(_, id)| stays(jobs, id))).min()
    }
}

/// Whether a started job is not on its way out.
fn stays(jobs: &JobTable, id: JobId) -> bool {
    jobs.get(id).is_some_and(|job| job.is_started() && job.notice().is_none())
}

fn families(place: &Place) -> impl Iterator<Item = u32> {
    place.circles.iter().filter_map(|circle| match *circle {
        Circle::Siblings(_, account) => Some(account),
        Circle::Owners(_) => None,
    })
}
