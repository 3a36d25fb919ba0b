//! The pass before the main one. It starts the jobs that are within their accounts' guarantees, or has borrowers give way
//! to them. Then it offers what is idle to the jobs that would borrow from their siblings.

use std::collections::BTreeSet;
use std::sync::Arc;

use select_tres::NodeSet;

use super::pass::place_now;
use super::queue::{Turn, Wake};
use super::start::Start;
use super::{Scheduler, preemption, reclaiming, stalls};
use crate::accounts::{Circle, Tres};
use crate::admission::{Counting, Stake};
use crate::capacity::KeptLicenses;
use crate::model::{Demand, Gang};
use crate::site::Site;
use crate::timers::Timers;

/// After so many of a circle's buckets have not fitted, the rest are left to the main pass.
const MOST_MISFITS: usize = 16;
/// A search that fails has looked at every borrower, so it counts as one more misfit for so many of them.
const BORROWERS_PER_MISFIT: usize = 2000;

/// How far the pass has come. It is at the first of `circles`.
pub(crate) struct OwnersPass {
    circles: BTreeSet<Circle>,
    cursor: Option<Turn>,
    misfits: usize,
}

enum Attempt {
    Starts(Start),
    /// It does not go first, or something other than room holds it back.
    Passed,
    /// It goes first, and its victims are leaving.
    Earmarked,
    Misfit,
}

/// The test of whether a gang goes first.
#[derive(Clone, Copy)]
struct Right<'a> {
    site: &'a Site<'a>,
    gang: &'a Gang,
    circle: Circle,
    counting: Counting,
}

impl Right<'_> {
    /// Where one of its jobs may go on the strength of it.
    fn nodes(self, demand: &Demand) -> NodeSet {
        let loans = self.site.admission.loans();
        let has_other_parts = self.gang.parts().len() > 1;
        loans.nodes_where(demand, &self.site.open_nodes(demand), |tres| {
            let stake = loans.stake(demand, tres, self.counting);
            match self.circle {
                _ if stake == Stake::Outside => has_other_parts,
                Circle::Owners(_) => stake == Stake::Owned,
                Circle::Siblings(_, family) => loans.family_covers(family, tres),
            }
        })
    }

    /// Going by what the gang asks for.
    fn may_hold(self) -> bool {
        let asked = self.gang.one_of_each().map(|demand| (demand.as_ref(), demand.tres.as_ref()));
        let is_too_much = matches!(self.circle, Circle::Owners(_))
            && self.gang.parts().len() > 1
            && self.site.admission.loans().stakes(asked, self.counting).contains(&Stake::Borrowed);
        !is_too_much && self.gang.parts().iter().all(|part| part.iter().any(|demand| !self.nodes(demand).is_empty()))
    }

    /// Going by what it would get.
    fn holds_for(self, start: &Start) -> bool {
        let loans = self.site.admission.loans();
        let given = start.launches.iter().map(|launch| (launch.demand.as_ref(), &launch.placement.tres));
        match self.circle {
            Circle::Owners(_) => {
                let stakes = loans.stakes(given, self.counting);
                stakes.contains(&Stake::Owned) && !stakes.contains(&Stake::Borrowed)
            }
            Circle::Siblings(_, family) => {
                let mut sum = Tres::default();
                given.for_each(|(_, tres)| sum.add_all(tres));
                loans.family_covers(family, &sum)
            }
        }
    }
}

impl Scheduler {
    /// For a circle that may have more room.
    pub fn share_eased(&mut self, circle: Circle) {
        if let Circle::Owners(account) = circle
            && self.queue.stalled_count(Wake::Share(account)) > 0
        {
            self.wake(Wake::Share(account));
        }
        self.queue.circles.due.insert(circle);
        self.is_pass_due = true;
    }

    pub fn take_earmarks_changed(&mut self) -> bool {
        std::mem::take(&mut self.earmarks.have_changed)
    }

    /// What each job would get that has had borrowers give way.
    pub fn owners_earmarks(&self) -> impl Iterator<Item = (&Arc<Demand>, &Tres)> {
        let starts = self.earmarks.all().map(|earmark| &earmark.start).filter(|start| start.reclaims);
        starts.flat_map(|start| &start.launches).map(|launch| (&launch.demand, &launch.placement.tres))
    }

    pub fn begin_owners_pass(&mut self) -> OwnersPass {
        let mut circles = std::mem::take(&mut self.queue.circles.due);
        circles.append(&mut self.queue.circles.blocked);
        OwnersPass { circles, cursor: None, misfits: 0 }
    }

    /// Call it after the main pass, which may have brought more jobs within their guarantees.
    pub fn recall_owners(&mut self) {
        self.is_pass_due |= !self.queue.circles.due.is_empty();
    }

    /// Goes on to the next start. Nothing once the pass is over, or the budget is spent.
    pub fn next_owner(
        &mut self,
        site: &Site,
        timers: &mut Timers,
        pass: &mut OwnersPass,
        budget: &mut i64,
    ) -> Option<Start> {
        while let Some(&circle) = pass.circles.first() {
            if *budget <= 0 {
                self.queue.circles.due.append(&mut pass.circles);
                return None;
            }
            let goes_on = pass.misfits < MOST_MISFITS && site.admission.loans().leave_room_for(circle);
            let next = if goes_on { self.queue.circles.next(circle, pass.cursor) } else { None };
            let Some(turn) = next else {
                pass.circles.pop_first();
                pass.cursor = None;
                pass.misfits = 0;
                continue;
            };
            match self.attempt_first(site, timers, circle, turn) {
                // The cursor stays, because an array keeps its turn when one of its tasks starts or gets an earmark.
                Attempt::Starts(start) => {
                    *budget -= start.cost(site);
                    return Some(start);
                }
                Attempt::Passed => {}
                Attempt::Earmarked => {
                    self.queue.circles.blocked.insert(circle);
                }
                Attempt::Misfit => {
                    self.queue.circles.blocked.insert(circle);
                    let has_searched = matches!(circle, Circle::Owners(_));
                    let borrowers = if has_searched { site.admission.loans().borrower_count() } else { 0 };
                    pass.misfits += 1 + borrowers / BORROWERS_PER_MISFIT;
                }
            }
            pass.cursor = Some(turn);
        }
        None
    }

    fn attempt_first(&mut self, site: &Site, timers: &mut Timers, circle: Circle, turn: Turn) -> Attempt {
        let Some(gang) = self.queue.gang(turn.bucket) else { return Attempt::Passed };
        let right = Right { site, gang: &gang, circle, counting: Counting::Borrowers };
        if !right.may_hold() || self.stall(site, turn.bucket, stalls::policy(site, &gang)) {
            return Attempt::Passed;
        }
        let is_earmarked = !self.earmarks.of(turn.job()).is_empty();
        let may_start_now = is_earmarked
            || (self.has_licenses_after_earmarks(site, &gang)
                && Right { counting: Counting::Earmarks, ..right }.may_hold());
        if may_start_now
            && site.capacity.has_licenses(&gang, &KeptLicenses::default(), site.now)
            && let Some(assignments) = place_now(site, timers, turn, &gang, |_, demand| right.nodes(demand))
            && let Ok(start) = Start::new(site, turn, assignments, false)
            && right.holds_for(&start)
        {
            self.status.stalled.remove(&turn.bucket);
            return Attempt::Starts(start);
        }
        match circle {
            Circle::Owners(_) => self.reclaim(timers, Right { counting: Counting::Earmarks, ..right }, turn),
            Circle::Siblings(..) => Attempt::Misfit,
        }
    }

    fn has_licenses_after_earmarks(&self, site: &Site, gang: &Gang) -> bool {
        if gang.one_of_each().all(|demand| demand.licenses.is_empty()) {
            return true;
        }
        let mut kept = KeptLicenses::default();
        for earmark in self.earmarks.all() {
            kept.keep_for(earmark.start.launches.iter().map(|launch| &launch.demand));
        }
        site.capacity.has_licenses(gang, &kept, site.now)
    }

    /// Looks for borrowers to give way to the first job of the bucket that has no earmark.
    fn reclaim(&mut self, timers: &mut Timers, right: Right, head: Turn) -> Attempt {
        let Right { site, gang, .. } = right;
        let mut entries = self.queue.bucket(head.bucket).into_iter().flat_map(|bucket| &bucket.jobs);
        let entry = entries.find(|entry| !self.earmarks.cover(site, entry.job));
        let turn = entry.and_then(|entry| self.queue.turn_of(site, entry.job, head.bucket));
        let Some(turn) = turn else { return Attempt::Earmarked };
        if !right.may_hold() {
            return Attempt::Earmarked;
        }
        // After a restart, a node that has yet to dial may be idle, or have victims that are leaving already.
        if site.awaits_nodes()
            || !self.has_licenses_after_earmarks(site, gang)
            || !preemption::may_start_after_earmarks(site, &self.earmarks, turn, gang)
            || self.failed_reclaims.put_off(site, timers, turn.bucket)
        {
            return Attempt::Misfit;
        }
        match reclaiming::for_turn(site, turn, gang, |demand| right.nodes(demand)) {
            Some(start) if right.holds_for(&start) => {
                self.status.stalled.remove(&turn.bucket);
                Attempt::Starts(start)
            }
            _ => {
                self.failed_reclaims.note(site, turn.bucket);
                Attempt::Misfit
            }
        }
    }
}
