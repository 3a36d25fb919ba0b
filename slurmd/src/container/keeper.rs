//! The process that builds or joins a step's container, and holds its namespaces until the supervisor lets it go.

use std::fs::{self, File};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use nix::mount::{MntFlags, MsFlags, umount2};
use proto::container::NameMode;
use proto::stream::Mpi;
use proto::{Bytes, Environment, StepId};
use rustix::mount::{MoveMountFlags, OpenTreeFlags, move_mount, open_tree};

use super::error::{Doing, Error, Result};
use super::layout::Layout;
use super::link::{Ready, Report};
use super::namespaces::Handles;
use super::request::Request;
use super::root::{self, Root};
use super::startup::StartUp;
use super::store::{Record, Running, Store};
use super::{accounts, mounts, namespaces, variables};
use crate::{cgroupfs, packet};

/// In a named container's root: the image that it was made from.
pub(super) const ORIGIN: &str = ".trestle-image";
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

/// Gives an exit status.
pub fn keep(request: &Request, socket: &OwnedFd) -> u8 {
    let mut held = Held::default();
    match start(request, socket, &mut held) {
        Ok(ready) => Report::Ready(ready).send(socket),
        Err(cause) => {
            Report::failed(cause).send(socket);
            return 1;
        }
    }
    // The supervisor says nothing, and closes its end when the tasks have ended.
    let _ = packet::receive::<()>(socket);
    if let Some(folder) = &held.lent_folder {
        let _ = umount2(folder, MntFlags::MNT_DETACH);
        let _ = fs::remove_dir(folder);
    }
    0
}

/// What must last for as long as the container.
#[derive(Default)]
struct Held {
    locks: Vec<File>,
    stand_in: Option<UnixStream>,
    image: Option<image::Image>,
    /// A folder of this step's that is mounted in another's container.
    lent_folder: Option<PathBuf>,
}

/// Where a step's container comes from.
enum Origin {
    Running(Box<Running>),
    /// The folder of a name.
    Files,
    Image(Bytes),
}

fn start(request: &Request, socket: &OwnedFd, held: &mut Held) -> Result<Ready> {
    if request.container.of_the_job {
        // A user who can have no containers has none that runs.
        let settings = match request.settings() {
            Ok(settings) if settings.may_have_containers() => settings,
            _ => return Ok(Ready::default()),
        };
        let Ok(store) = Store::open(&settings, request) else { return Ok(Ready::default()) };
        let mut running = store.running(|record| record.step.job == request.plan.start.step.job);
        running.sort_by_key(|running| running.record.step.step == StepId::Batch);
        let Some(running) = running.pop() else { return Ok(Ready::default()) };
        let keeper = Keeper { request, settings, store, socket, held, name: None, warnings: Vec::new() };
        return keeper.run(Origin::Running(Box::new(running)));
    }
    let settings = request.settings()?;
    let store = Store::open(&settings, request)?;
    let job = request.plan.start.step.job.job;
    let prefix = if request.site().names_end_with_job { format!("pyxis_{job}") } else { "pyxis".to_owned() };
    let name = request.container.name.as_ref().map(|name| format!("{prefix}_{name}"));
    let _turn = name.as_ref().map(|name| store.lock_name(name)).transpose()?;
    let keeper = Keeper { request, settings, store, socket, held, name, warnings: Vec::new() };
    let origin = keeper.origin()?;
    keeper.run(origin)
}

struct Keeper<'a> {
    request: &'a Request<'a>,
    settings: image::Settings,
    store: Store,
    socket: &'a OwnedFd,
    held: &'a mut Held,
    /// Of a named container's folder.
    name: Option<String>,
    warnings: Vec<String>,
}

impl Keeper<'_> {
    fn named_folder(&self) -> Option<PathBuf> {
        Some(self.store.folder.join(self.name.as_ref()?))
    }

    fn origin(&self) -> Result<Origin> {
        let container = self.request.container;
        let given = container.name.clone().unwrap_or_default();
        let is_known = self.named_folder().is_some_and(|folder| folder.is_dir());
        let is_meant =
            |record: &Record| if is_known { record.name == self.name } else { record.step.to_string() == given };
        let running = if self.name.is_some() { self.store.running(is_meant).into_iter().next() } else { None };
        match (container.mode, running, &container.image) {
            (NameMode::Create, running, _) if is_known || running.is_some() => Err(Error::NameTaken(given)),
            (NameMode::Auto | NameMode::Exec, Some(running), _) => Ok(Origin::Running(Box::new(running))),
            (NameMode::Exec, None, _) => Err(Error::NotRunning(given)),
            _ if is_known => Ok(Origin::Files),
            (_, _, Some(image)) => Ok(Origin::Image(image.clone())),
            (_, _, None) => Err(Error::UnknownName(given)),
        }
    }

    fn run(mut self, origin: Origin) -> Result<Ready> {
        let container = self.request.container;
        let file = self.store.begin()?;
        if !matches!(origin, Origin::Image(_)) {
            self.hold_named_folder();
        }
        let (mut record, root) = match origin {
            Origin::Running(running) => self.join(*running)?,
            Origin::Files => self.build(None)?,
            Origin::Image(image) => self.build(Some(&image))?,
        };
        if let Some(folder) = &container.work_dir {
            let folder = Path::new("/").join(folder.as_path());
            std::env::set_current_dir(&folder).doing(format_args!("enter {} in the container", folder.display()))?;
        }
        record.step = self.request.plan.start.step;
        record.keeper = std::process::id();
        record.notes.splice(..0, self.warnings.iter().map(|text| format!("slurmstepd: warning: {text}")));
        record.write(&file)?;
        self.held.locks.push(file);
        Ok(Ready {
            record: Some(self.store.record_path().into()),
            root: root.map(Bytes::from),
            ends_with_job: record.name.is_some() && self.request.site().names_end_with_job,
            is_remapped: record.is_remapped,
        })
    }

    /// The lock tells `enroot remove` that the container is in use.
    fn hold_named_folder(&mut self) {
        let Some(folder) = self.named_folder() else { return };
        self.held.locks.extend(File::open(&folder).into_iter().filter(|folder| folder.lock_shared().is_ok()));
        if let Some(asked) = &self.request.container.image
            && let Ok(origin) = fs::read(folder.join(ORIGIN))
            && origin != *self.full_name(asked)
        {
            let (asked, origin) = (asked.lossy(), String::from_utf8_lossy(&origin));
            let name = self.name.as_deref().unwrap_or_default();
            self.warnings.push(format!("{asked} is not used: {name} exists, made from {origin}; see `enroot remove`"));
        }
    }

    fn full_name(&self, image: &Bytes) -> Bytes {
        let file: PathBuf = self.request.work_dir().join(image.as_path()).components().collect();
        if image.starts_with(b".") || file.is_file() { file.into() } else { image.clone() }
    }

    fn join(&mut self, running: Running) -> Result<(Record, Option<PathBuf>)> {
        let Request { container, launch, plan, .. } = self.request;
        let Running { record, namespaces } = running;
        if let Some(&shared) = container.unshare.iter().find(|namespace| !record.unshared.contains(namespace)) {
            return Err(Error::SharedNamespace(shared));
        }
        let root = record.name.as_ref().map(|name| self.store.folder.join(name));
        if container.save.is_some() && root.is_none() {
            return Err(Error::NothingToSave);
        }
        // An srun in a batch script repeats the script's mounts by itself.
        let is_script = record.step.step == StepId::Batch && record.step.job == plan.start.step.job;
        if !container.mounts.is_empty() && !is_script {
            self.warnings.push("--container-mounts is ignored, since the step joins a running container".into());
        }
        namespaces.join_user()?;
        // The script and PMIx's sockets are in the step's folder in the spool, which the container lacks.
        let folder = plan.folder.as_path();
        let mut lent = None;
        if launch.mpi == Mpi::Pmix || plan.is_batch() {
            namespaces::create_mount()?;
            let flags = OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC;
            lent = Some(open_tree(rustix::fs::CWD, folder, flags).doing(format_args!("open {}", folder.display()))?);
        }
        namespaces.join_others()?;
        if let Some(tree) = lent {
            let flags = MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH | MoveMountFlags::MOVE_MOUNT_T_SYMLINKS;
            make_mount_point(folder, &namespaces)?;
            move_mount(tree.as_fd(), "", rustix::fs::CWD, folder, flags)
                .doing(format_args!("mount {} in the running container", folder.display()))?;
            self.held.lent_folder = Some(folder.to_owned());
        }
        Ok((Record { notes: Vec::new(), ..record }, root))
    }

    /// From the image, or else from the name's files. Gives the folder that has the container's files, if one does.
    fn build(&mut self, image: Option<&Bytes>) -> Result<(Record, Option<PathBuf>)> {
        let request = self.request;
        let container = request.container;
        let folder = self.store.step_folder.clone();
        if let Some(image) = image {
            self.fetch(image)?;
        }
        let group = accounts::group_name(request.plan.user.gid);
        let cgroups = cgroupfs::mounts::of("self", "/sys".as_ref());
        let open = |folder: &Path| File::open(folder).doing(format_args!("open {}", folder.display()));
        let (steps_own, of_names) = (open(&folder)?, open(&self.store.folder)?);

        let is_remapped = container.remap_root.unwrap_or(self.settings.remap_root);
        namespaces::create_user(is_remapped)?;
        namespaces::create_mount()?;
        namespaces::create_others(&container.unshare)?;
        let (root, files) = self.mount_root(image)?;
        // Hooks start where the step would on the host.
        let _ = std::env::set_current_dir(request.work_dir());
        let login = accounts::add(&root, request, &group, is_remapped)?;
        let layout =
            Layout { request, settings: &self.settings, root: &root, is_remapped, folder: &folder, cgroups: &cgroups };
        let of_container = layout.apply(&mut self.warnings)?;
        let runs_entrypoint = container.entrypoint.unwrap_or(request.site().execute_entrypoint);
        let start_up = StartUp::prepare(&root, &folder, runs_entrypoint, self.settings.login_shell)?;
        if !container.writable.unwrap_or(self.settings.rootfs_writable) {
            mounts::restrict(&root.0, MsFlags::MS_RDONLY).doing("make the root read-only")?;
        }
        root.enter()?;

        let mut seen = of_container.clone();
        variables::keep(container, request.variables, &mut seen);
        let started = start_up.run(&login, seen)?;
        self.held.stand_in = started.stand_in;
        // Only a container that has started gets its name.
        if let (Some(name), Some(_)) = (&self.name, image) {
            rustix::fs::renameat(steps_own, "files", of_names, name.as_str()).doing(format_args!("create {name}"))?;
        }
        let shows_output = container.entrypoint_log && !started.output.is_empty();
        let record = Record {
            name: self.name.clone(),
            is_remapped,
            unshared: container.unshare.clone(),
            variables: without_kept(request, started.variables, &of_container).entries(),
            folder: started.folder.into(),
            notes: if shows_output { vec![started.output] } else { Vec::new() },
            ..Record::default()
        };
        Ok((record, self.named_folder().or(files)))
    }

    /// A container that outlasts its step, or is to be saved, has files of its own.
    fn needs_copy(&self) -> bool {
        self.name.is_some() || self.request.container.save.is_some()
    }

    fn fetch(&mut self, image: &Bytes) -> Result<()> {
        let Request { container, launch, plan, .. } = self.request;
        let name = image::Name::parse(image.as_os_str(), self.request.work_dir())?;
        let (began, socket) = (Instant::now(), self.socket);
        let next_line = Mutex::new(began);
        let show = |progress: image::Progress| {
            let Ok(mut next) = next_line.lock() else { return };
            if container.show_progress && plan.start.node_index == 0 && *next <= Instant::now() {
                *next = Instant::now() + began.elapsed().min(LONGEST_PAUSE);
                Report::Progress(format!("slurmstepd: {}: {progress}", plan.settings.node)).send(socket);
            }
        };
        let want = image::Want { folder: self.needs_copy(), digest: launch.image_digest.as_deref() };
        let fetched = image::fetch(&self.settings, &name, want, &show)?;
        if !fetched.digest.is_empty() {
            Report::Digest(fetched.digest.clone()).send(socket);
        }
        if !plan.private_folders.iter().any(|private| self.store.folder.starts_with(&private.target)) {
            Report::CachedImages(image::cached_names(&self.settings)).send(socket);
        } else if self.name.is_some() && !self.request.site().names_end_with_job {
            self.warnings.push("the container ends with its job, since ENROOT_DATA_PATH is private to that".into());
        }
        self.held.image = Some(fetched);
        Ok(())
    }

    fn mount_root(&mut self, name: Option<&Bytes>) -> Result<(Root, Option<PathBuf>)> {
        let folder = &self.store.step_folder;
        let (Some(name), Some(image)) = (name, &self.held.image) else {
            return Ok((Root::plain(&self.named_folder().unwrap_or_default(), folder)?, None));
        };
        let mount_point = folder.join("image");
        fs::create_dir(&mount_point).doing(format_args!("create {}", mount_point.display()))?;
        let lower = image.lower(&mount_point)?;
        // Network file systems cannot hold an overlay's top layer, and before Linux 5.11 a user cannot mount one.
        if !self.needs_copy()
            && let Ok(root) = Root::overlay(&lower, folder)
        {
            return Ok((root, None));
        }
        let files = folder.join("files");
        root::copy(&lower, &files)?;
        let root = Root::plain(&files, folder)?;
        if self.name.is_some() {
            root.replace(&format!("/{ORIGIN}"), &self.full_name(name))?;
            self.held.locks.extend(File::open(&files).into_iter().filter(|files| files.lock_shared().is_ok()));
        }
        Ok((root, Some(files)))
    }
}

/// In a running container. Its root may be read-only, so this is done in a copy of its mounts that no task sees.
fn make_mount_point(folder: &Path, container: &Handles) -> Result<()> {
    namespaces::create_mount()?;
    mounts::allow_writes("/".as_ref())
        .and_then(|()| fs::create_dir_all(folder))
        .doing(format_args!("create {} in the running container", folder.display()))?;
    container.join_others()
}

/// `--container-env` is this step's alone, and each task has its own values. A step that joins must not get them.
fn without_kept(request: &Request, mut started: Environment, of_container: &Environment) -> Environment {
    for name in &request.container.kept_variables {
        match of_container.get(name) {
            _ if request.variables.get(name).is_none() => {}
            Some(value) => started.set(name, value),
            None => started.remove(name),
        }
    }
    started
}
