//! `--x11`: an X display on the node's loopback, which `supervisor::display` leads to srun.

use std::net::{Ipv4Addr, TcpListener};
use std::ops::Range;

use proto::stream::Launch;

use super::stage::{Stage, TaskSetup};
use crate::plan::Failure;
use crate::supervisor::step::Step;

const PORT_OF_DISPLAY_ZERO: u16 = 6000;
/// Lower numbers are left to the node's own X servers.
const NUMBERS: Range<u16> = 10..1000;

pub struct Display;

impl Stage for Display {
    fn prepare(&mut self, step: &mut Step, launch: &Launch, tasks: &mut [TaskSetup]) -> Result<(), Failure> {
        let Some(nodes) = launch.display else { return Ok(()) };
        if !step.plan.settings.forwards_x11 {
            return Err(Failure::Launch("X11 forwarding not available: the site has not set PrologFlags=X11".into()));
        }
        if !nodes.includes(step.plan.start.node_index as usize, step.plan.layout().len()) {
            return Ok(());
        }
        for number in NUMBERS {
            let Ok(listener) = TcpListener::bind((Ipv4Addr::LOCALHOST, PORT_OF_DISPLAY_ZERO + number)) else {
                continue;
            };
            step.display = Some(listener);
            // "localhost" could lead to the same port of ::1, where anyone may listen.
            tasks.iter_mut().for_each(|task| task.environment.set("DISPLAY", format!("127.0.0.1:{number}.0")));
            return Ok(());
        }
        Err(Failure::Launch(format!("{} has no X display left", step.plan.settings.node)))
    }

    fn undo(&mut self, step: &mut Step) {
        step.display = None;
    }
}
