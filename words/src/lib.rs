//! How a job has ended, in the words that `trestle why` and the web page both use, and the figures in those words.

mod duration;
mod explanation;
mod sentences;
mod size;

pub use duration::compact;
pub use explanation::{Reader, explain, listed};
pub use sentences::predicate;
pub use size::{Unit, megabytes, scaled};
