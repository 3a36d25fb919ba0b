//! Whose a process is. A supervisor adopts its step's orphans, so it is an ancestor of every process of the step.

use std::fs;

/// Deeper than any real tree. It ends a walk that pid reuse has turned into a loop.
const MAX_DEPTH: usize = 256;

/// A process's name, which the kernel cuts to 15 bytes, and its parent.
fn status(pid: u32) -> Option<(String, u32)> {
    let stat = String::from_utf8_lossy(&fs::read(format!("/proc/{pid}/stat")).ok()?).into_owned();
    let (name, rest) = stat.split_once('(')?.1.rsplit_once(')')?;
    Some((name.to_owned(), rest.split_whitespace().nth(1)?.parse().ok()?))
}

/// The process and its ancestors. Empty if it is gone, or in a pid namespace that cannot be seen from here.
pub(super) fn ancestry(mut pid: u32) -> Vec<u32> {
    let mut ancestry = Vec::new();
    while ancestry.len() < MAX_DEPTH
        && let Some((_, parent)) = status(pid)
    {
        ancestry.push(pid);
        pid = parent;
    }
    ancestry
}

/// NVIDIA's own services hold contexts on GPUs that are free for jobs.
pub(super) fn is_driver_service(pid: u32) -> bool {
    status(pid).is_some_and(|(name, _)| ["nvidia-cuda-mps", "nv-hostengine", "nvvs"].contains(&name.as_str()))
}
