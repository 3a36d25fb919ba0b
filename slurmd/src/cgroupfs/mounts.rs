//! Which cgroups a process is in, and where they are mounted.

use std::fs;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, PartialEq)]
pub struct Hierarchy {
    /// As /proc lists them, so none for v2.
    pub controllers: Vec<String>,
    pub mount: PathBuf,
    /// The process's cgroup.
    pub folder: PathBuf,
}

impl Hierarchy {
    pub fn is_unified(&self) -> bool {
        self.controllers.is_empty()
    }
}

/// `process` is a pid or `self`. Only what is mounted at or under `top` counts.
pub fn of(process: &str, top: &Path) -> Vec<Hierarchy> {
    let text = |path: String| String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned();
    parse(&text(format!("/proc/{process}/cgroup")), &text("/proc/self/mountinfo".into()), top)
}

fn parse(cgroups: &str, mountinfo: &str, top: &Path) -> Vec<Hierarchy> {
    let hierarchy = |line: &str| {
        let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
        let controllers: Vec<String> = controllers.split(',').filter(|c| !c.is_empty()).map(str::to_owned).collect();
        mountinfo.lines().rev().find_map(|mount| {
            let (place, filesystem) = mount.split_once(" - ")?;
            let [_, _, _, root, mount, ..] = place.split(' ').collect::<Vec<_>>()[..] else { return None };
            let [kind, _, options] = filesystem.split(' ').collect::<Vec<_>>()[..] else { return None };
            let fits = match controllers.first() {
                None => kind == "cgroup2",
                Some(first) => kind == "cgroup" && options.split(',').any(|option| option == first),
            };
            let mount = PathBuf::from(mount);
            if !fits || !mount.starts_with(top) {
                return None;
            }
            let folder = mount.join(Path::new(path).strip_prefix(root).ok()?).components().collect();
            Some(Hierarchy { controllers: controllers.clone(), mount, folder })
        })
    };
    cgroups.lines().filter_map(hierarchy).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_container_s_bind_mount_and_joined_controllers_are_followed() {
        let mounts = "37 36 0:33 /docker/a /sys/fs/cgroup/cpu,memory rw shared:9 - cgroup cgroup rw,cpu,memory\n\
                      46 36 0:42 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n\
                      47 36 0:43 / /mnt/freezer rw - cgroup cgroup rw,freezer";
        let found = parse("4:cpu,memory:/docker/a/b\n3:freezer:/\n0::/", mounts, Path::new("/sys/fs/cgroup"));
        let folders: Vec<_> = found.iter().map(|found| (found.is_unified(), found.folder.to_str().unwrap())).collect();
        assert_eq!(folders, [(false, "/sys/fs/cgroup/cpu,memory/b"), (true, "/sys/fs/cgroup/unified")]);
    }
}
