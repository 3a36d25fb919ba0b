//! A container's /dev. It grants nothing: the step's cgroup alone decides which devices open.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use proto::Environment;

use super::error::{Doing, Error, Result};
use super::mounts::{Mount, Source};
use super::request::Request;
use super::root::Root;

const BASIC: [&str; 7] = ["null", "zero", "full", "random", "urandom", "tty", "log"];
const LINKS: [(&str, &str); 5] = [
    ("fd", "/proc/self/fd"),
    ("stdin", "/proc/self/fd/0"),
    ("stdout", "/proc/self/fd/1"),
    ("stderr", "/proc/self/fd/2"),
    ("ptmx", "pts/ptmx"),
];
/// How the names in /dev begin: NVIDIA's, with its IMEX channels and GDRCopy, then AMD's and Intel's.
const OF_GPUS: [&str; 5] = ["nvidia", "gdrdrv", "kfd", "dri", "accel"];

/// For ENROOT_RESTRICT_DEV: the basic devices, and those of GPUs if the step has any.
pub fn restricted(root: &Root, request: &Request) -> Result<()> {
    Mount::tmpfs("/dev", "nosuid,noexec,mode=755").apply(root)?;
    for name in BASIC {
        Mount::same(Path::new("/dev").join(name), "nofail").apply(root)?;
    }
    Mount::new(Source::New("devpts".into()), "/dev/pts", "nosuid,noexec,newinstance,ptmxmode=0666").apply(root)?;
    for name in ["/dev/shm", "/dev/mqueue", "/dev/hugepages"] {
        Mount::same(name, "nofail").apply(root)?;
    }
    for (name, target) in LINKS {
        root.entry(Path::new("/dev").join(name)).and_then(|link| symlink(target, link)).doing("make a link in /dev")?;
    }
    if request.has_gpus() {
        for name in names_in(&request.device_path("/dev")) {
            if OF_GPUS.iter().any(|start| name.starts_with(start)) {
                expose(root, request, &Path::new("/dev").join(name))?;
            }
        }
    }
    Ok(())
}

/// Does nothing where the container has the device already.
pub fn expose(root: &Root, request: &Request, path: &Path) -> Result<()> {
    if root.has(path) { Ok(()) } else { Mount::bind(request.device_path(path), path, "nofail").apply(root) }
}

/// The InfiniBand cards that MELLANOX_VISIBLE_DEVICES names. Without it the container's /dev stays as it is.
pub fn infiniband(root: &Root, request: &Request, variables: &Environment) -> Result<()> {
    const FOLDER: &str = "/dev/infiniband";
    let Some(wanted) = request.steering(variables, "MELLANOX_VISIBLE_DEVICES") else { return Ok(()) };
    if wanted == "void" || !request.device_path(FOLDER).is_dir() {
        return Ok(());
    }
    if wanted == "all" {
        return expose(root, request, FOLDER.as_ref());
    }
    let class = request.device_path("/sys/class/infiniband");
    let mut cards = names_in(&class);
    // They are numbered in the order of their PCI addresses.
    cards.sort_by_key(|card| fs::canonicalize(class.join(card)).ok());
    let mut files = vec!["rdma_cm".to_owned()];
    for item in wanted.split(',').filter(|item| *item != "none") {
        let by_number = item.parse().ok().and_then(|number: usize| cards.get(number));
        let card = by_number.or(cards.iter().find(|card| *card == item));
        let device = class.join(card.ok_or_else(|| Error::UnknownCard(item.into()))?).join("device");
        files.extend(["infiniband_verbs", "infiniband_mad"].into_iter().flat_map(|kind| names_in(&device.join(kind))));
    }
    Mount::tmpfs(FOLDER, "nosuid,noexec,mode=755").apply(root)?;
    files.iter().try_for_each(|file| expose(root, request, &Path::new(FOLDER).join(file)))
}

fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().into_string().ok()).collect()
}
