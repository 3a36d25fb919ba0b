//! A job's description: what was submitted, and how an update changes it.

mod sharing;
mod spec;

pub use sharing::SpecParts;
pub use spec::{Common, Details, Owner, Spec};
