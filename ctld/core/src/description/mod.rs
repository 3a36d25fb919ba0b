//! A job's description: what was submitted, and how an update changes it.

mod sharing;
mod spec;
mod update;

pub use job::{Common, Details, Facts, Phase};
pub use sharing::SpecParts;
pub use spec::{Owner, Site, Spec};
pub use update::Update;
