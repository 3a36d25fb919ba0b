//! A task's way into its step's container.

use std::io::{self, Write};
use std::path::Path;

use proto::Environment;
use proto::stream::Launch;

use super::error::{Doing, Result};
use super::namespaces::Handles;
use super::store::Record;
use super::{filter, variables};
use crate::plan::Plan;

/// Call it as the user. The task keeps its cgroup, binding, limits and descriptors.
pub fn enter(plan: &Plan, launch: &Launch, record: &Path, is_first: bool, environment: &mut Environment) -> Result<()> {
    let record = Record::read(record).doing("read the container's record")?;
    let namespaces = Handles::of(record.keeper, &record.unshared).doing("find the container")?;
    namespaces.join_user()?;
    namespaces.join_others()?;
    filter::install().doing("install the seccomp filter")?;
    let asked = launch.container.as_ref().and_then(|container| container.work_dir.as_ref());
    let folder = Path::new("/").join(asked.unwrap_or(&record.folder).as_path());
    std::env::set_current_dir(&folder).doing(format_args!("enter {} in the container", folder.display()))?;
    *environment = variables::of_task(plan, launch, environment, &record.environment());
    environment.set("PWD", folder);
    if is_first {
        let notes: String = record.notes.iter().map(|note| format!("{note}\n")).collect();
        let _ = io::stderr().write_all(notes.as_bytes());
    }
    Ok(())
}
