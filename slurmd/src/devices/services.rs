//! Processes that hold a context on a GPU which is free for jobs all the same.

use gres::backend::{Process, Stats};

/// NVIDIA's own services, and those of a desktop.
const SERVICES: [&str; 20] = [
    "nvidia-cuda-mps-server",
    "nvidia-persistenced",
    "nvidia-powerd",
    "nvidia-gridd",
    "nvidia-imex",
    "nv-fabricmanager",
    "nv-hostengine",
    "nvvs",
    "dcgm-exporter",
    "X",
    "Xorg",
    "Xwayland",
    "gnome-shell",
    "gnome-remote-desktop-daemon",
    "snapd-desktop-integration",
    "xdg-desktop-portal",
    "kwin_x11",
    "kwin_wayland",
    "plasmashell",
    "dcvagent",
];

/// The kernel cuts a process's name to this many bytes.
const NAME_BYTES: usize = 15;
/// A process that only draws, and holds less than this, is taken for a window on a desktop.
const WINDOW_MB: u64 = 1024;

/// `others` are the names that the site adds.
pub(super) fn is_service(process: &Process, stats: &Stats, others: &[String]) -> bool {
    if stats.drawing.contains(&process.pid) && process.memory_mb.is_none_or(|held| held < WINDOW_MB) {
        return true;
    }
    let Ok(own) = std::fs::read(format!("/proc/{}/comm", process.pid)) else { return false };
    let mut names = SERVICES.into_iter().chain(others.iter().map(String::as_str));
    names.any(|name| name.as_bytes()[..name.len().min(NAME_BYTES)] == *own.trim_ascii_end())
}
