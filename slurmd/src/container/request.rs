//! All that a step's container is made from.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use proto::Environment;
use proto::container::Container;
use proto::stream::Launch;

use super::error::Result;
use crate::container_site::ContainerSite;
use crate::plan::Plan;

pub struct Request<'a> {
    pub plan: &'a Plan,
    pub launch: &'a Launch,
    pub container: &'a Container,
    /// Those of the node's first task.
    pub variables: &'a Environment,
    pub supervisor: u32,
}

impl Request<'_> {
    pub(super) fn site(&self) -> &ContainerSite {
        &self.plan.settings.containers
    }

    /// enroot.conf, as it reads for this user and job.
    pub(super) fn settings(&self) -> Result<image::Settings> {
        let mut variables = self.variables.clone();
        variables.set("HOME", self.home());
        let variables = variables.iter().map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        let mut settings = image::Settings::for_step(self.site().folder.as_path(), variables)?;
        settings.importer = self.site().importer.as_ref().map(|program| program.as_path().to_owned());
        settings.use_squashfuse = self.site().use_squashfuse;
        Ok(settings)
    }

    /// On the host.
    pub(super) fn home(&self) -> &Path {
        let of_job = self.variables.get("HOME").filter(|home| !home.is_empty());
        of_job.map_or(self.plan.user.home.as_path(), Path::new)
    }

    /// Where relative paths on the host count from.
    pub(super) fn work_dir(&self) -> &Path {
        self.launch.work_dir.as_path()
    }

    /// Such as `/dev/kfd`, where the node has it.
    pub(super) fn device_path(&self, path: impl AsRef<Path>) -> PathBuf {
        let path = path.as_ref();
        self.site().device_root.as_path().join(path.strip_prefix("/").unwrap_or(path))
    }

    pub(super) fn has_gpus(&self) -> bool {
        let mut devices = self.plan.start.share.devices.iter();
        devices.any(|device| ["gpu", "mps", "shard", "tile"].contains(&device.name.as_str()))
    }

    /// For the variables that steer devices, the job's value counts before the container's.
    pub(super) fn steering<'a>(&'a self, of_container: &'a Environment, name: &str) -> Option<&'a str> {
        self.variables.get(name).or(of_container.get(name)).and_then(OsStr::to_str).filter(|value| !value.is_empty())
    }
}
