//! The answers to `trestle logs`, `trestle rerun`, and `trestle why` of a job that has ended.

mod endings;
mod logs;
mod rerun;
mod selection;

pub(crate) use endings::{explain, open_cause};
pub(super) use logs::find_logs;
pub(super) use rerun::resubmission;
pub(crate) use selection::{Found, is_batch, visit_visible};
