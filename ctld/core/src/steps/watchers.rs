//! Commands that follow a job: sbatch --wait, srun and salloc.

use std::collections::BTreeSet;

use proto::JobId;
use proto::control::Event;

use crate::context::Context;
use crate::io::ClientId;
use crate::timers::Timer;

#[derive(Default)]
pub(crate) struct Watchers {
    by_job: BTreeSet<(JobId, ClientId)>,
    by_client: BTreeSet<(ClientId, JobId)>,
}

impl Watchers {
    pub fn add(&mut self, cx: &mut Context, client: ClientId, job: JobId) {
        self.by_job.insert((job, client));
        self.by_client.insert((client, job));
        cx.timers.set(Timer::Unwatched(job), None);
    }

    fn of(&self, job: JobId) -> impl Iterator<Item = ClientId> + '_ {
        self.by_job.range((job, 0)..=(job, ClientId::MAX)).map(|&(_, client)| client)
    }

    pub fn is_watched(&self, job: JobId) -> bool {
        self.of(job).next().is_some()
    }

    pub fn tell(&self, cx: &mut Context, job: JobId, event: &Event) {
        for client in self.of(job) {
            cx.tell_client(client, event.clone());
        }
    }

    /// Tells a job's watchers of its end, and lets them go.
    pub fn dismiss(&mut self, cx: &mut Context, job: JobId, event: &Event) {
        self.tell(cx, job, event);
        for client in self.of(job).collect::<Vec<_>>() {
            self.by_job.remove(&(job, client));
            self.by_client.remove(&(client, job));
        }
    }

    /// Gives the jobs that the command watched.
    pub fn remove(&mut self, client: ClientId) -> Vec<JobId> {
        let jobs: Vec<JobId> = self.by_client.range((client, 0)..=(client, JobId::MAX)).map(|&(_, job)| job).collect();
        for &job in &jobs {
            self.by_job.remove(&(job, client));
            self.by_client.remove(&(client, job));
        }
        jobs
    }
}
