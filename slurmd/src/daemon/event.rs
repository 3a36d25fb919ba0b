//! What the daemon's tasks tell its loop.

use std::os::fd::OwnedFd;

use proto::node::{FromNode, StepEnd, ToNode};
use proto::{JobKey, StepKey};
use tokio::sync::mpsc::UnboundedSender;

use crate::lease::Controllers;

pub enum Event {
    /// The link to the controller is up, or down.
    Linked(Option<UnboundedSender<FromNode>>),
    Controller(ToNode),
    /// For the controller, and of no use later.
    Forward(FromNode),
    Command(StepKey, OwnedFd),
    Prepared(JobKey, Option<String>),
    StepStuck(StepKey, Vec<u32>),
    StepEnded(Box<StepEnd>),
    Released(JobKey, Option<String>),
    ControllersFound(Controllers),
    /// An inquiry is over, with the time at which no controller served if it has shown that.
    Inquired(Option<u64>),
}
