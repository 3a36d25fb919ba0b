//! Checking everything that is kept up to date piecemeal against the same worked out afresh.

use std::fmt::Debug;
use std::sync::Arc;

use select_tres::NodeId;

use super::Core;
use super::timers::Timer;
use crate::model::Job;

fn same<T: PartialEq + Debug>(what: &str, kept: T, fresh: T) -> Result<(), String> {
    if kept == fresh { Ok(()) } else { Err(format!("{what}: kept as {kept:?}, and worked out afresh as {fresh:?}")) }
}

impl Core {
    /// Names the first index that differs from a recomputation. It costs a pass over everything, so it is for tests.
    pub fn audit(&mut self) -> Result<(), String> {
        let saved = self.export();
        let mut fresh = Self::build(self.state.config.clone(), saved, self.now_ms)?;
        let names = |core: &Self| core.state.nodes.iter().map(|node| node.name.clone()).collect::<Vec<_>>();
        same("unfinished jobs", &self.state.unfinished, &fresh.state.unfinished)?;
        same("jobs by user", &self.state.by_user, &fresh.state.by_user)?;
        same("arrays", &self.state.arrays, &fresh.state.arrays)?;
        same("licenses", &self.state.licenses, &fresh.state.licenses)?;
        same("running jobs", &self.tallies.running, &fresh.tallies.running)?;
        same("leaving jobs", &self.tallies.leaving, &fresh.tallies.leaving)?;
        // A node that joined later stands last until the next restart.
        if names(self) == names(&fresh) {
            let lingering = |core: &Self| {
                let known = core.sessions.lingering.iter().filter(|(_, job)| core.state.jobs.contains_key(job));
                known.copied().collect::<Vec<_>>()
            };
            same("lingering attempts", lingering(self), lingering(&fresh))?;
            same("positions", &self.positions, &fresh.positions)?;
            (0..self.state.nodes.len() as NodeId).try_for_each(|id| self.audit_node(&fresh, id))?;
        }
        if self.scheduler.is_reviewing() {
            return Ok(());
        }
        same("the queue is consistent", self.queue.is_consistent(&self.state), true)?;
        fresh.settle();
        let is_current = |job: &Arc<Job>| self.timers.get(Timer::Job(job.id)).is_none_or(|due| due > self.now);
        for job in self.state.jobs.values().filter(|job| is_current(job) && self.state.components(job).all(is_current))
        {
            let standing = |core: &Self| core.job(job.id).map(|job| (job.state, job.reason.clone(), job.buckets.len()));
            same(&format!("job {}", job.id), standing(self), standing(&fresh))?;
        }
        Ok(())
    }

    fn audit_node(&self, fresh: &Self, id: NodeId) -> Result<(), String> {
        let jobs = |core: &Self| core.state.node(id).map(|node| (node.jobs.clone(), node.completing));
        let holdings = |core: &Self| {
            let holdings = core.state.cluster.node(id).into_iter().flat_map(|node| node.holdings());
            let mut held: Vec<_> = holdings.map(|it| (it.holder, it.share.clone(), it.until, it.suspended)).collect();
            held.sort_by_key(|(holder, ..)| *holder);
            held
        };
        same(&format!("the jobs on {}", self.node_name(id)), jobs(self), jobs(fresh))?;
        same(&format!("what is held on {}", self.node_name(id)), holdings(self), holdings(fresh))
    }
}
