//! What is being fitted, and to what.

use std::rc::Rc;
use std::sync::Arc;

use super::matcher::Matcher;
use crate::Bits;
use crate::node::class::Class;
use crate::node::free::{Card, Free};
use crate::request::shape::Shape;

/// A shape set against one state of one class of nodes.
#[derive(Clone)]
pub(crate) struct Fit<'a> {
    pub matcher: Rc<Matcher<'a>>,
    pub free: Arc<Free>,
    pub(super) cpu_units: Bits,
}

impl<'a> Fit<'a> {
    pub fn new(matcher: Rc<Matcher<'a>>, free: Arc<Free>) -> Self {
        Self { cpu_units: matcher.cpu_units(&free), matcher, free }
    }

    pub fn shape(&self) -> &'a Shape {
        self.matcher.shape
    }

    pub fn class(&self) -> &Class {
        &self.matcher.class
    }

    pub(super) fn idle<'b>(&'b self, places: &'b Bits) -> impl Iterator<Item = u32> + 'b {
        places.iter().filter(|place| self.free.cards[*place as usize] == Card::Idle)
    }

    /// How many conditions of `--gpu-prefer` the device fails.
    pub(super) fn misses(&self, place: u32) -> u32 {
        let device = self.class().device(place);
        if device.is_gpu() { self.shape().gpu_prefer.misses(device) } else { 0 }
    }

    /// Whether it matters which devices go with which cores.
    pub fn is_particular(&self) -> bool {
        let shape = self.shape();
        shape.enforce_binding == Some(true) || shape.gres.iter().any(|wanted| wanted.per_socket.is_some())
    }
}
