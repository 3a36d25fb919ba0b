//! Accounting replies as JSON, in the shapes of Slurm's data parsers.

mod directory;
mod job;
mod search;
mod settings;
mod tres;

pub use directory::{association, listing, qos, shares, wckey, wckeys};
pub use job::{expanded_path, job};
pub use search::{Filters, check_clusters, past_time, selectors, uid_of, user_name};
pub use settings::{ASSOCIATION, Form, QOS, QOS_FLAGS, Setting};
pub use tres::TresIds;
