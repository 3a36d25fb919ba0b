//! Accounting replies as JSON, in the shapes of Slurm's data parser v0.0.44.

mod directory;
mod job;
mod search;
mod tres;

pub use directory::{listing, share};
pub use job::{expanded_path, job};
pub use search::{Filters, check_clusters, past_time, selectors, uid_of, user_name};
pub use tres::TresIds;
