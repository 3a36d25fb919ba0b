//! Telling someone who waits how far a pull has come.

use std::fmt;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

const FIRST_REPORT: Duration = Duration::from_secs(1);
const BETWEEN_REPORTS: Duration = Duration::from_millis(250);

/// Bytes, shown in the unit that suits them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size(pub u64);

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (shift, unit) = match self.0 {
            0..0x10_0000 => (10, "KiB"),
            0x10_0000..0x4000_0000 => (20, "MiB"),
            _ => (30, "GiB"),
        };
        write!(f, "{:.1} {unit}", self.0 as f64 / f64::from(1 << shift))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// Another process of the user's is fetching the same thing.
    Waiting,
    Downloading {
        done: Size,
        total: Size,
    },
    UnpackingLayer {
        number: usize,
        of: usize,
    },
    UnpackingFile {
        seconds: u64,
    },
}

impl fmt::Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Waiting => write!(f, "waiting for another pull of the image"),
            Self::Downloading { done, total } => write!(f, "downloading the image: {done} of {total}"),
            Self::UnpackingLayer { number, of } => write!(f, "unpacking the image: layer {number} of {of}"),
            Self::UnpackingFile { seconds } => write!(f, "unpacking the image: {seconds} s"),
        }
    }
}

/// Passes on a few reports a second, and none from work that is quick.
pub(crate) struct Reporter<'a> {
    show: &'a (dyn Fn(Progress) + Sync),
    next: Mutex<Instant>,
}

impl<'a> Reporter<'a> {
    pub fn new(show: &'a (dyn Fn(Progress) + Sync)) -> Self {
        Self { show, next: Mutex::new(Instant::now() + FIRST_REPORT) }
    }

    pub fn report(&self, progress: Progress) {
        let mut next = self.next.lock().unwrap_or_else(PoisonError::into_inner);
        if Instant::now() >= *next {
            *next = Instant::now() + BETWEEN_REPORTS;
            (self.show)(progress);
        }
    }
}
