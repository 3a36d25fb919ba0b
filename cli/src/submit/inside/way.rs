//! The way to a job's ports: through the supervisor of one of its steps. Only finding it takes the controller.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use proto::control::Target;
use proto::query::{self, JobQuery};
use proto::stream::{FromStep, ToStep, preface};
use proto::transport::{self, Channel, Key, tunnel};
use proto::{JobState, Request, Response, StepGrant};

use super::find;
use crate::client::Client;
use crate::failure::Failure;
use crate::one_job::{self, refused};
use crate::submit::jobs;

pub(super) struct Way {
    target: Target,
    node: Option<String>,
    timeout: Duration,
    state: Mutex<State>,
}

struct State {
    client: Client,
    /// With the one node that is meant.
    grant: Option<StepGrant>,
}

impl Way {
    pub fn new(client: Client, target: Target, node: Option<String>) -> Self {
        Self { target, node, timeout: one_job::timeout(&client), state: Mutex::new(State { client, grant: None }) }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A tunnel to the port.
    pub fn open(&self, port: u16) -> Result<Channel, Failure> {
        let mut grant = self.grant()?;
        let mut outcome = self.dial(&grant, port);
        // The step may have ended, or the job may have been requeued.
        if outcome.is_err() {
            self.state().grant = None;
            grant = self.grant()?;
            outcome = self.dial(&grant, port);
        }
        let cause = match outcome {
            Ok((channel, FromStep::Connected)) => return Ok(channel),
            Ok((_, FromStep::Failed(cause))) => cause,
            Ok(_) => "the step's answer does not fit the request".into(),
            Err(error) => error.to_string(),
        };
        Err(Failure::error(format!("cannot reach port {port} on {}: {cause}", grant.nodes[0].name)))
    }

    fn dial(&self, grant: &StepGrant, port: u16) -> transport::Result<(Channel, FromStep)> {
        let socket = tunnel::connect_to_node(&grant.nodes[0], self.timeout)?;
        let mut channel = Channel::dial(socket, &Key::from_secret(&grant.secret), &preface(grant.step))?;
        let deadline = Some(Instant::now() + self.timeout);
        channel.send(&ToStep::Connect(port), deadline)?;
        let answer = channel.receive(deadline)?;
        Ok((channel, answer))
    }

    fn grant(&self) -> Result<StepGrant, Failure> {
        let mut state = self.state();
        let grant = match state.grant.take() {
            Some(grant) => grant,
            None => self.find(&mut state.client)?,
        };
        Ok(state.grant.insert(grant).clone())
    }

    /// The script or the oldest step is the most likely to last.
    fn find(&self, client: &mut Client) -> Result<StepGrant, Failure> {
        let target = &self.target;
        let (_, job) = find::active(client, &target.to_string())?;
        if job.state == JobState::Pending {
            return Err(Failure::error(format!("job {target} is pending")));
        }
        let node = find::node(&job, self.node.as_deref())?;
        let query = JobQuery { targets: vec![target.clone()], all: true, ..JobQuery::default() };
        let steps = match client.call(&Request::Query(query::Request::Steps(Box::new(query))))? {
            Response::Query(query::Reply::Steps(steps)) => steps,
            _ => return Err(one_job::unexpected().into()),
        };
        let runs_there = |nodes: &str| conf::hostlist::expand(nodes).is_ok_and(|nodes| nodes.contains(&node));
        let step =
            steps.iter().filter(|step| step.job == job.id && runs_there(&step.nodelist)).map(|step| step.step).min();
        let idle = || Failure::error(format!("job {target} runs nothing on {node}"));
        let mut grant =
            jobs::running_step(client, job.id, step.ok_or_else(idle)?).map_err(|refusal| refused(target, &refusal))?;
        grant.nodes.retain(|own| own.name == node);
        if grant.nodes.is_empty() { Err(idle()) } else { Ok(grant) }
    }
}
