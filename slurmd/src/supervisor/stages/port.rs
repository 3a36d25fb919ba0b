//! Giving a service's script its `TRESTLE_PORT`.

use proto::stream::Launch;

use super::stage::{Stage, TaskSetup};
use crate::plan::Failure;
use crate::supervisor::environment;
use crate::supervisor::step::Step;

pub struct Port;

impl Stage for Port {
    fn prepare(&mut self, step: &mut Step, _: &Launch, tasks: &mut [TaskSetup]) -> Result<(), Failure> {
        if step.plan.start.batch.as_ref().is_some_and(|batch| batch.is_replica) {
            let port = step.replica.claim_port(&step.plan)?;
            for task in tasks {
                environment::set(&mut task.environment, "TRESTLE_PORT", port);
            }
        }
        Ok(())
    }
}
