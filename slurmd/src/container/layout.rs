//! What is mounted in a new container and which variables it sets, in order. Each mount may cover those before it.

use std::fs;
use std::path::Path;

use proto::Environment;
use proto::container::Namespace;
use proto::stream::Mpi;

use super::error::Result;
use super::fstab::Table;
use super::mounts::{Mount, Source};
use super::request::Request;
use super::root::Root;
use super::{cdi, commands, devices, hooks, nvidia, programs, variables};
use crate::cgroupfs::mounts::Hierarchy;

const STOCK_TABLES: [&str; 2] = ["/10-system.fstab", "/20-config.fstab"];
/// Their lines for these would undo what [`Layout::mount_system`] has done.
const BUILT_IN: [&str; 5] = ["/proc", "/sys", "/dev", "/dev/shm", "/etc/localtime"];

pub struct Layout<'a> {
    pub request: &'a Request<'a>,
    pub settings: &'a image::Settings,
    pub root: &'a Root,
    pub is_remapped: bool,
    /// The step's own.
    pub folder: &'a Path,
    /// As they were before the cgroup namespace.
    pub cgroups: &'a [Hierarchy],
}

impl Layout<'_> {
    /// Gives the variables of the image, the site, the user's files and the hooks.
    pub fn apply(&self, warnings: &mut Vec<String>) -> Result<Environment> {
        let Self { request, settings, root, .. } = *self;
        let container = request.container;
        let mut of_host = request.variables.clone();
        of_host.extend(settings.variables());
        of_host.set("ENROOT_ROOTFS", &root.0);
        of_host.set("ENROOT_PID", std::process::id().to_string());

        let mut variables = variables::parse(&root.read("/etc/environment")?, &of_host);
        warnings.extend(variables::replaced(container, request.variables, &variables));
        for file in hooks::files(settings, "environ.d", "env") {
            variables.overlay(&variables::parse(&hooks::read(&file)?, &of_host));
        }

        let of_image = root.read("/etc/fstab")?;
        self.mount_system()?;
        self.mount_table("the image's /etc/fstab", &of_image, &of_host, true)?;
        for file in hooks::files(settings, "mounts.d", "fstab") {
            self.mount_table(&file.to_string_lossy(), &hooks::read(&file)?, &of_host, false)?;
        }
        if container.mount_home.unwrap_or(settings.mount_home) {
            let inside = if self.is_remapped { Path::new("/root") } else { request.home() };
            Mount::bind(request.home(), inside, "").apply(root)?;
            variables.set("HOME", inside);
        }
        let of_hooks = hooks::run(settings, self.folder, &of_host, &mut variables)?;
        self.mount_table("ENROOT_MOUNTS", &of_hooks, &of_host, false)?;
        self.add_drivers(&mut variables, warnings)?;
        devices::infiniband(root, request, &variables)?;
        if request.plan.is_batch()
            && let Err(error) = commands::provide(root, request)
        {
            warnings.push(format!("srun and the other commands are missing in the container: {error}"));
        }
        for asked in &container.mounts {
            Mount::asked(asked, request.work_dir()).apply(root)?;
        }
        if request.plan.is_batch() {
            Mount::same(request.plan.script(), "ro").apply(root)?;
        }
        if request.launch.mpi == Mpi::Pmix {
            Mount::same(request.plan.folder.as_path(), "").apply(root)?;
        }
        Ok(variables)
    }

    fn mount_table(&self, name: &str, text: &str, variables: &Environment, is_of_image: bool) -> Result<()> {
        let table = Table { name, variables, work_dir: self.request.work_dir(), is_of_image };
        let mut mounts = table.parse(text)?;
        // Sites add their own lines to the files that enroot installs.
        if STOCK_TABLES.iter().any(|stock| name.ends_with(stock)) {
            mounts.retain(|mount| !BUILT_IN.iter().any(|target| mount.target == Path::new(target)));
        }
        mounts.iter().try_for_each(|mount| mount.apply(self.root))
    }

    /// What every container has.
    fn mount_system(&self) -> Result<()> {
        let root = self.root;
        let unshared = &self.request.container.unshare;
        self.copy_time_zone()?;
        Mount::same("/proc", "").apply(root)?;
        Mount::same("/sys", "ro").apply(root)?;
        if unshared.contains(&Namespace::Net) {
            Mount::new(Source::New("sysfs".into()), "/sys", "ro,nosuid,nodev,noexec,nofail").apply(root)?;
        }
        // Runtimes size themselves by the limits at the top of each hierarchy, which the namespace says is the step's.
        for cgroup in self.cgroups.iter().filter(|cgroup| cgroup.folder != cgroup.mount) {
            Mount::bind(&cgroup.folder, &cgroup.mount, "ro,nofail").apply(root)?;
        }
        if self.settings.restrict_dev {
            devices::restricted(root, self.request)?;
        } else {
            Mount::same("/dev", "").apply(root)?;
        }
        if unshared.contains(&Namespace::Ipc) {
            Mount::tmpfs("/dev/shm", "nosuid,nodev,mode=1777").apply(root)?;
            if root.has("/dev/mqueue") {
                Mount::new(Source::New("mqueue".into()), "/dev/mqueue", "nosuid,nodev,noexec").apply(root)?;
            }
        }
        for (folder, mode) in [("/tmp", "1777"), ("/var/run", "755"), ("/var/lock", "1777")] {
            Mount::tmpfs(folder, &format!("nosuid,nodev,mode={mode}")).apply(root)?;
        }
        for file in ["/etc/hosts", "/etc/hostname", "/etc/resolv.conf", "/etc/machine-id"] {
            Mount::same(file, "ro,nofail").apply(root)?;
        }
        Ok(())
    }

    /// A mount would follow the image's link and hide one of its zones, and would keep tzdata from being installed.
    fn copy_time_zone(&self) -> Result<()> {
        const FILE: &str = "/etc/localtime";
        match fs::read(FILE) {
            Ok(zone) if self.root.resolve(FILE).and_then(conf::bounded::read).ok().as_ref() != Some(&zone) => {
                self.root.replace(FILE, &zone)
            }
            _ => Ok(()),
        }
    }

    fn add_drivers(&self, variables: &mut Environment, warnings: &mut Vec<String>) -> Result<()> {
        let Self { request, root, .. } = *self;
        if !request.has_gpus() {
            return Ok(());
        }
        let mut specifications = cdi::of_gpus(request, warnings);
        let of_nvidia = specifications.remove(cdi::NVIDIA);
        if nvidia::is_wanted(request, variables) {
            if let Some(program) = programs::find(nvidia::PROGRAM) {
                nvidia::configure(&program, root, request, variables)?;
            } else if let Some(specification) = of_nvidia {
                specification.apply(root, self.folder, variables)?;
            } else if request.device_path("/proc/driver/nvidia").exists() {
                warnings.push(format!(
                    "the container lacks NVIDIA's driver: {} has neither {} nor a CDI file for {}",
                    request.plan.settings.node,
                    nvidia::PROGRAM,
                    cdi::NVIDIA
                ));
            }
        }
        if let Some(pipes) = request.variables.get("CUDA_MPS_PIPE_DIRECTORY") {
            Mount::same(pipes, "nofail").apply(root)?;
        }
        specifications.values().try_for_each(|specification| specification.apply(root, self.folder, variables))
    }
}
