//! `srun --auto-resume` in a job's script.
//!
//! It asks for the next step as soon as it has one, where the real command waits for that one's end. So only the
//! controller keeps two of them from running at once.

use proto::control::{Reply, Request};
use proto::restart::Resumption;
use proto::{JobId, Response, StepId, StepRequest};
use trestle_core::ClientId;

use crate::world::World;

pub struct Srun {
    /// What the script runs.
    first: StepRequest,
    /// The attempt whose script has last run it.
    attempt: Option<u32>,
    asking: Option<Asking>,
}

struct Asking {
    request: StepRequest,
    client: ClientId,
    generation: u32,
}

impl World {
    /// Has each attempt of the job run an auto-resuming step on all its nodes.
    pub fn auto_resume(&mut self, job: JobId, max_restarts: Option<u32>) {
        let first = StepRequest { job, auto_resume: true, max_restarts, overlap: true, ..StepRequest::default() };
        self.sruns.push(Srun { first, attempt: None, asking: None });
        self.drive_sruns();
    }

    pub fn drive_sruns(&mut self) {
        if !self.is_up() {
            return;
        }
        for mut srun in std::mem::take(&mut self.sruns) {
            let Some(job) = self.snapshot.jobs.get(srun.first.job).cloned() else { continue };
            if job.is_ready() && srun.attempt != Some(job.attempt) {
                srun.attempt = Some(job.attempt);
                self.hang_up(srun.asking.take());
                let request = StepRequest { request_id: self.new_id(), ..srun.first.clone() };
                srun.asking = Some(self.ask(request));
            } else if let Some(asking) = srun.asking.take() {
                srun.asking = if job.is_started() && srun.attempt == Some(job.attempt) {
                    self.follow(asking)
                } else {
                    self.hang_up(Some(asking));
                    None
                };
            }
            self.sruns.push(srun);
        }
    }

    fn hang_up(&mut self, asking: Option<Asking>) {
        if let Some(asking) = asking {
            self.send(trestle_core::Input::ClientGone(asking.client));
        }
    }

    fn ask(&mut self, request: StepRequest) -> Asking {
        let client = self.send_request("root", Request::CreateStep(Box::new(request.clone())));
        self.srun_attempts.insert(client, self.job(request.job).key());
        Asking { request, client, generation: self.generation }
    }

    fn follow(&mut self, asking: Asking) -> Option<Asking> {
        for response in self.responses.remove(&asking.client).unwrap_or_default() {
            match response {
                Response::Control(Reply::Step(grant)) => {
                    let StepId::Number(step) = grant.step.step else { panic!("{} has no number", grant.step) };
                    let resumes = Some(Box::new(Resumption { step, suspicion: None }));
                    let request = StepRequest { request_id: self.new_id(), resumes, ..asking.request.clone() };
                    self.hang_up(Some(asking));
                    return Some(self.ask(request));
                }
                Response::Refused(_) => return None,
                _ => {}
            }
        }
        Some(if asking.generation == self.generation { asking } else { self.ask(asking.request) })
    }
}
