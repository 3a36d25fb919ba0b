//! The shapes of the jobs that the cluster has been seeing.

mod stranding;

use std::cmp::Reverse;
use std::sync::Arc;

use imbl::OrdMap;
use itertools::Itertools;

use self::stranding::Sample;
pub(crate) use self::stranding::{Leftover, Stranding};
use crate::Request;
use crate::node::class::{Class, Members};

/// How many shapes are counted, and how many of the commonest are used.
const MAX_SAMPLES: usize = 256;
const USED_SAMPLES: usize = 64;
/// Until so many jobs have been seen, placement fills the fullest node.
const WARM_UP: u64 = 200;
/// Weights halve after this many jobs.
const HALF_LIFE: u64 = 4096;
const MIN_REFRESH: u64 = 64;
/// What one job adds to its shape's weight.
const JOB: u32 = 16;

#[derive(Clone, Debug, Default)]
pub(crate) struct JobMix {
    samples: Arc<Vec<(Arc<Sample>, u32)>>,
    seen: u64,
    refresh_at: u64,
    by_class: OrdMap<u32, (Arc<Class>, Arc<Stranding>)>,
}

impl JobMix {
    pub fn observe(&mut self, request: &Request, classes: &OrdMap<u32, Arc<Members>>) {
        let Some(sample) = Sample::of(request) else { return };
        let samples = Arc::make_mut(&mut self.samples);
        if let Some((_, weight)) = samples.iter_mut().find(|(own, _)| **own == sample) {
            *weight += JOB;
        } else {
            if samples.len() == MAX_SAMPLES {
                let rarest = samples.iter().position_min_by_key(|(_, weight)| *weight).unwrap_or(0);
                samples.remove(rarest);
            }
            samples.push((Arc::new(sample), JOB));
        }
        self.seen += 1;
        if self.seen.is_multiple_of(HALF_LIFE) {
            for (_, weight) in samples.iter_mut() {
                *weight /= 2;
            }
            samples.retain(|(_, weight)| *weight > 0);
        }
        if self.seen >= self.refresh_at {
            self.refresh(classes);
        }
    }

    /// Costs a pass over the classes, so it is done the less often the more there are.
    pub fn refresh(&mut self, classes: &OrdMap<u32, Arc<Members>>) {
        if self.seen < WARM_UP {
            return;
        }
        self.refresh_at = self.seen + MIN_REFRESH.max(4 * classes.len() as u64);
        let samples = self.samples.iter().map(|(sample, weight)| (&**sample, *weight));
        let commonest = samples.sorted_by_key(|(_, weight)| Reverse(*weight)).take(USED_SAMPLES).collect_vec();
        let with_gpus = classes.values().map(|members| &members.class).filter(|class| !class.gpus.is_empty());
        self.by_class =
            with_gpus.map(|class| (class.id, (class.clone(), Arc::new(Stranding::new(class, &commonest))))).collect();
    }

    /// `None` for a class that came after the last refresh.
    pub fn stranding(&self, class: &Arc<Class>) -> Option<&Stranding> {
        self.by_class.get(&class.id).filter(|(own, _)| Arc::ptr_eq(own, class)).map(|(_, stranding)| &**stranding)
    }
}
