//! The answers to `trestle logs`, `trestle rerun`, and `trestle why` of a job that has ended.

mod endings;
mod logs;
mod rerun;
mod selection;

pub(super) use endings::explain;
pub(super) use logs::find_logs;
pub(super) use rerun::resubmission;
