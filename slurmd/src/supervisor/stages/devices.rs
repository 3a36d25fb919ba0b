//! Telling each task which devices are its own. The daemon has reserved them, and takes them back in `Host::close`,
//! since only it may call their drivers.

use proto::stream::Launch;

use super::stage::{Stage, TaskSetup};
use crate::plan::Failure;
use crate::supervisor::step::Step;

pub struct Devices;

impl Stage for Devices {
    fn prepare(&mut self, step: &mut Step, _: &Launch, tasks: &mut [TaskSetup]) -> Result<(), Failure> {
        let confinement = &step.plan.confinement;
        let grant = &confinement.grant;
        for task in tasks {
            if task.local_id == 0 {
                task.notes.splice(..0, grant.notes.iter().cloned());
            }
            let closest = task.binding.chosen_cores.as_ref().and_then(|cores| grant.closest(cores));
            let given = confinement.tasks.get(task.local_id).map(|(_, devices)| devices.clone());
            if let Some(note) = grant.set_variables(&closest.or(given).unwrap_or_default(), &mut task.environment) {
                task.notes.push(note);
            }
        }
        Ok(())
    }
}
