//! A shape of job, as the mix counts it.

use crate::Request;
use crate::request::constraint::Constraint;
use crate::request::shape::GresRequest;

/// One node's part of a job with GPUs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Sample {
    pub cpus: u32,
    pub memory_mb: u64,
    /// How many of `wanted`.
    pub count: u64,
    pub wanted: GresRequest,
    pub constraint: Constraint,
}

impl Sample {
    pub fn of(request: &Request) -> Option<Self> {
        let shape = &request.shape;
        let wanted = shape.gres.iter().find(|wanted| wanted.is_on_gpu())?;
        let portion: Vec<u32> = shape.need().iter().map(|need| need.div_ceil(request.span.min)).collect();
        let gpus = shape.gpus(&portion, u32::MAX);
        let cpus = shape.cpus(shape.tasks_in(&portion), gpus);
        let memory_mb = if shape.terms.untracked_memory { 0 } else { shape.memory.total(1, cpus, gpus).unwrap_or(0) };
        let count = if wanted.fraction.is_some() { 1 } else { shape.amount(wanted, &portion, u32::MAX) };
        let constraint = request.span.constraint.clone();
        Some(Self { cpus: u32::try_from(cpus).ok()?, memory_mb, count, wanted: wanted.clone(), constraint })
    }
}
