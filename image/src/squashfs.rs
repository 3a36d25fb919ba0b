//! Squashfs files: checking, mounting, unpacking and writing them, with the programs of squashfuse and squashfs-tools.

use std::fs::{self, File};
use std::io::Read;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use nix::mount::{MntFlags, MsFlags, mount, umount2};
use nix::sys::signal::SigSet;
use nix::unistd::{getegid, geteuid};

use crate::cache::Cache;
use crate::digest::Digest;
use crate::error::{Error, Result};
use crate::progress::{Progress, Reporter, Size};
use crate::settings::Settings;
use crate::tools::{self, Variables};

const TOOLS: &str = "squashfs-tools";
const FUSE: &str = "/dev/fuse";

/// A file that looks whole, and that the user can read.
#[derive(Debug)]
pub(crate) struct Squashfs {
    path: PathBuf,
    file: File,
    /// False if root reads it only by its privilege, which a user namespace takes away.
    pub is_open_to_user: bool,
    pub bytes: u64,
    /// Changes whenever the file does.
    pub key: String,
}

impl Squashfs {
    pub fn open(path: &Path) -> Result<Self> {
        // A named pipe would otherwise block.
        let opened = File::options().read(true).custom_flags(nix::libc::O_NONBLOCK).open(path);
        let mut file = opened.map_err(|error| match error.kind() {
            std::io::ErrorKind::NotFound => Error::NoFile(path.to_owned()),
            _ => Error::io("open the image", path)(error),
        })?;
        let found = file.metadata().map_err(Error::io("examine", path))?;
        let mut magic_and_more = [0; 40];
        let mut length = [0; 8];
        let is_read = found.is_file() && file.read_exact(&mut magic_and_more).and(file.read_exact(&mut length)).is_ok();
        if !is_read || !magic_and_more.starts_with(b"hsqs") {
            return Err(Error::NotSquashfs(path.to_owned()));
        }
        let length = u64::from_le_bytes(length);
        if found.len() < length {
            let why = format!("it is cut short, at {} of {}", Size(found.len()), Size(length));
            return Err(Error::Damaged { path: path.to_owned(), why });
        }
        let times = [found.mtime(), found.mtime_nsec(), found.ctime(), found.ctime_nsec()];
        let identity = format!("{} {} {} {times:?} {magic_and_more:?}", found.dev(), found.ino(), found.len());
        let key = format!("file-{}", Digest::of(identity.as_bytes()).file_name());
        let is_open_to_user = !geteuid().is_root() || found.uid() == 0 || found.mode() & 0o044 == 0o044;
        Ok(Self { path: path.to_owned(), file, is_open_to_user, bytes: found.len(), key })
    }

    pub fn unpack(&self, root: &Path, reporter: &Reporter) -> Result<()> {
        let mut command = system_tool("unsquashfs");
        // Its queues count against the step's memory, and are 256 MiB each unless told.
        command.args(["-no-progress", "-no-xattrs", "-da", "32", "-fr", "32", "-processors", &processors()]);
        command.arg("-d").arg(root).arg(&self.path);
        let began = Instant::now();
        let (running, ended) = mpsc::channel::<()>();
        let output = std::thread::scope(|scope| {
            scope.spawn(move || {
                while ended.recv_timeout(Duration::from_secs(1)) == Err(RecvTimeoutError::Timeout) {
                    reporter.report(Progress::UnpackingFile { seconds: began.elapsed().as_secs() });
                }
            });
            let output = tools::run(&mut command, TOOLS);
            drop(running);
            output
        })?;
        match output.status.code() {
            // 2 is for what it could do without, such as the device files that a user cannot make.
            Some(0 | 2) => Ok(()),
            Some(_) => Err(self.damaged(tools::complaint(&output))),
            None => Err(Error::Tool { program: "unsquashfs".into(), said: tools::complaint(&output) }),
        }
    }

    /// The caller must be able to mount. squashfuse becomes its child, and serves until the caller ends.
    pub fn mount(&self, point: &Path) -> Result<()> {
        let fuse = open_fuse().map_err(Error::io("open", Path::new(FUSE)))?;
        let (uid, gid) = (geteuid(), getegid());
        // Mounted here, since a program that is not root in the namespace loses the right to as it starts.
        let options = format!("fd={},rootmode=40000,user_id={uid},group_id={gid},allow_other", fuse.as_raw_fd());
        let flags = MsFlags::MS_RDONLY | MsFlags::MS_NOSUID | MsFlags::MS_NODEV;
        mount(Some("squashfuse"), point, Some("fuse"), flags, Some(&*options)).map_err(Error::io("mount", point))?;
        let served = self.serve(fuse, point);
        if served.is_err() {
            let _ = umount2(point, MntFlags::MNT_DETACH);
        }
        served
    }

    fn serve(&self, fuse: File, point: &Path) -> Result<()> {
        // Nothing in the file changes, so the kernel may remember all that it learns.
        let remember = "kernel_cache,entry_timeout=86400,attr_timeout=86400,negative_timeout=86400";
        let mut command = system_tool("squashfuse");
        command.args(["-f", "-o", &format!("uid={},gid={},{remember}", geteuid(), getegid())]);
        // By its descriptor, since root may have lost the way through other users' folders.
        let image = self.file.try_clone().map_err(Error::io("open the image", &self.path))?;
        command.args(["/dev/fd/0", "/dev/fd/1"]).stdin(image).stdout(fuse).stderr(Stdio::piped()).current_dir("/");
        // SAFETY: setting the mask is a plain system call. It lets tasks read their files while they handle a signal
        // that the whole step was sent.
        unsafe { command.pre_exec(|| Ok(SigSet::all().thread_block()?)) };
        tools::tie_to_caller(&mut command);
        let mut server = command.spawn().map_err(|error| tools::not_started(&command, "squashfuse", &error))?;
        // With the last copy of the device closed here, a server that dies ends the wait below.
        drop(command);
        if fs::read_dir(point).and_then(|mut entries| entries.next().transpose()).is_ok() {
            return Ok(());
        }
        let _ = server.kill();
        let output = server.wait_with_output().map_err(Error::io("mount", &self.path))?;
        Err(self.damaged(tools::complaint(&output)))
    }

    fn damaged(&self, why: String) -> Error {
        Error::Damaged { path: self.path.clone(), why }
    }
}

pub(crate) fn can_mount() -> bool {
    open_fuse().is_ok() && tools::is_installed("squashfuse")
}

fn open_fuse() -> std::io::Result<File> {
    File::options().read(true).write(true).open(FUSE)
}

/// It has none of the job's variables, whose libraries and programs are meant for the image.
fn system_tool(program: &str) -> Command {
    tools::command(program, &Variables::new())
}

/// The programs would count the node's, not the step's.
fn processors() -> String {
    std::thread::available_parallelism().map_or(1, usize::from).to_string()
}

/// Packs `root` as enroot would. `file` is replaced whole, or left as it was.
pub fn save(settings: &Settings, root: &Path, file: &Path) -> Result<()> {
    let file = std::path::absolute(file).map_err(Error::io("write", file))?;
    // The rename would replace even a device.
    if file.metadata().is_ok_and(|found| !found.is_file()) {
        return Err(Error::NotRegular(file));
    }
    let folder = file.parent().unwrap_or(&file);
    let mut builder = tempfile::Builder::new();
    builder.prefix(".trestle-saving-").permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    let partial = builder.tempfile_in(folder).map_err(Error::io("write in", folder))?;
    let write = || {
        let mut command = system_tool("mksquashfs");
        command.arg(root).arg(partial.path()).args(["-noappend", "-all-root", "-no-progress", "-no-xattrs"]);
        command.args(["-exit-on-error", "-mem", "64M", "-processors", &processors()]);
        tools::output(command.args(settings.squash_options.split_whitespace()), TOOLS)?;
        partial.as_file().sync_all().and_then(|()| fs::rename(&partial, &file)).map_err(Error::io("write", &file))
    };
    match Cache::of_roots(settings) {
        Ok(cache) => cache.guard(partial.path(), write),
        // Saving does not need a cache that works.
        Err(_) => write(),
    }
}
