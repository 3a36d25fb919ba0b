//! One mount in a container.

use std::ffi::OsString;
use std::fs;
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use nix::mount::{MntFlags, MsFlags, mount, umount2};
use nix::sys::statvfs::{FsFlags, statvfs};

use super::error::{Doing, Error, Result};
use super::root::Root;

const RESTRICTIONS: [(&str, &str, MsFlags, FsFlags); 4] = [
    ("ro", "rw", MsFlags::MS_RDONLY, FsFlags::ST_RDONLY),
    ("nosuid", "suid", MsFlags::MS_NOSUID, FsFlags::ST_NOSUID),
    ("nodev", "dev", MsFlags::MS_NODEV, FsFlags::ST_NODEV),
    ("noexec", "exec", MsFlags::MS_NOEXEC, FsFlags::ST_NOEXEC),
];
/// Each may have an `r` before it, for the mounts beneath too.
const PROPAGATIONS: [(&str, MsFlags); 4] = [
    ("private", MsFlags::MS_PRIVATE),
    ("slave", MsFlags::MS_SLAVE),
    ("shared", MsFlags::MS_SHARED),
    ("unbindable", MsFlags::MS_UNBINDABLE),
];
/// A user namespace may not change how a bind records times of access.
const WITHOUT_EFFECT: [&str; 11] =
    ["", "defaults", "auto", "silent", "loud", "bind", "rbind", "relatime", "noatime", "nodiratime", "strictatime"];

#[derive(Debug, PartialEq)]
pub enum Source {
    /// A folder, file or device of the host, with the mounts beneath it.
    Host(PathBuf),
    /// A new file system of this type.
    New(String),
    /// What is mounted at the target is taken away.
    Detach,
}

#[derive(Debug, PartialEq)]
pub struct Mount {
    pub source: Source,
    pub target: PathBuf,
    /// As in fstab.
    pub options: Vec<String>,
}

/// A mount's options, sorted by how they are applied.
struct Options<'a> {
    restrictions: MsFlags,
    propagation: Option<MsFlags>,
    may_fail: bool,
    /// For the file system itself.
    others: Vec<&'a str>,
}

impl Mount {
    pub fn new(source: Source, target: impl AsRef<Path>, options: &str) -> Self {
        Self { source, target: target.as_ref().to_owned(), options: options.split(',').map(str::to_owned).collect() }
    }

    pub fn bind(source: impl AsRef<Path>, target: impl AsRef<Path>, options: &str) -> Self {
        Self::new(Source::Host(source.as_ref().to_owned()), target, options)
    }

    /// The host's, at its own path.
    pub fn same(path: impl AsRef<Path>, options: &str) -> Self {
        Self::bind(&path, &path, options)
    }

    pub fn tmpfs(target: impl AsRef<Path>, options: &str) -> Self {
        Self::new(Source::New("tmpfs".into()), target, options)
    }

    /// An item of `--container-mounts`.
    pub fn asked(asked: &proto::container::Mount, work_dir: &Path) -> Self {
        let source = match &*asked.source {
            b"tmpfs" => Source::New("tmpfs".into()),
            b"umount" => Source::Detach,
            _ => Source::Host(work_dir.join(asked.source.as_path()).components().collect()),
        };
        let target = asked.target.as_ref().unwrap_or(&asked.source);
        Self { source, target: target.as_path().to_owned(), options: asked.flags.clone() }
    }

    /// The target is made if it is missing.
    pub fn apply(&self, root: &Root) -> Result<()> {
        let options = self.sorted_options();
        let target = self.target.display();
        let outcome = match (&self.source, options.others.first()) {
            (Source::Host(_), Some(&flag)) => {
                Err(Error::UnknownFlag { target: self.target.clone(), flag: flag.into() })
            }
            (Source::Host(source), None) => {
                self.bind_to(root, source, &options).doing(format_args!("mount {} at {target}", source.display()))
            }
            (Source::New(kind), _) => {
                self.create(root, kind, &options).doing(format_args!("mount a {kind} at {target}"))
            }
            (Source::Detach, _) => {
                let detach = |place: PathBuf| Ok(umount2(&place, MntFlags::MNT_DETACH)?);
                root.resolve(&self.target).and_then(detach).doing(format_args!("take away the mount at {target}"))
            }
        };
        if options.may_fail { Ok(()) } else { outcome }
    }

    fn sorted_options(&self) -> Options<'_> {
        let mut sorted = Options { restrictions: MsFlags::empty(), propagation: None, may_fail: false, others: vec![] };
        for word in self.options.iter().map(String::as_str) {
            let restriction = RESTRICTIONS.iter().find(|(on, off, ..)| word == *on || word == *off);
            let propagation = PROPAGATIONS.iter().find(|(name, _)| word.strip_prefix('r').unwrap_or(word) == *name);
            if let Some(&(on, _, flag, _)) = restriction {
                sorted.restrictions.set(flag, word == on);
            } else if let Some(&(name, flag)) = propagation {
                sorted.propagation = Some(if word == name { flag } else { flag | MsFlags::MS_REC });
            } else if word == "nofail" {
                sorted.may_fail = true;
            } else if !word.starts_with("x-") && !WITHOUT_EFFECT.contains(&word) {
                sorted.others.push(word);
            }
        }
        sorted
    }

    fn bind_to(&self, root: &Root, source: &Path, options: &Options) -> io::Result<()> {
        let is_folder = source.metadata()?.is_dir();
        let place = if is_folder { root.make_folder(&self.target)? } else { root.make_file(&self.target)? };
        mount(Some(source), &place, None::<&str>, MsFlags::MS_BIND | MsFlags::MS_REC, None::<&str>)?;
        if !options.restrictions.is_empty() {
            restrict(&place, options.restrictions)?;
        }
        if is_folder && options.restrictions.contains(MsFlags::MS_RDONLY) {
            for beneath in mounted_beneath(&place)? {
                // One that is covered, or that the user may not reach, cannot be written either.
                let _ = restrict(&beneath, options.restrictions);
            }
        }
        propagate(&place, options)
    }

    fn create(&self, root: &Root, kind: &str, options: &Options) -> io::Result<()> {
        let place = root.make_folder(&self.target)?;
        mount(Some(kind), &place, Some(kind), options.restrictions, Some(options.others.join(",").as_str()))?;
        propagate(&place, options)
    }
}

fn propagate(place: &Path, options: &Options) -> io::Result<()> {
    let Some(flags) = options.propagation else { return Ok(()) };
    Ok(mount(None::<&str>, place, None::<&str>, flags, None::<&str>)?)
}

/// Adds to the restrictions that the mount has, since a user namespace may not lift those of the host.
pub fn restrict(place: &Path, flags: MsFlags) -> io::Result<()> {
    remount(place, restrictions_of(place)? | flags)
}

/// For a mount that the container itself has made read-only.
pub fn allow_writes(place: &Path) -> io::Result<()> {
    remount(place, restrictions_of(place)? - MsFlags::MS_RDONLY)
}

fn restrictions_of(place: &Path) -> io::Result<MsFlags> {
    let present = statvfs(place)?.flags();
    let mut flags = MsFlags::empty();
    for (_, _, flag, shown_as) in RESTRICTIONS {
        flags.set(flag, present.contains(shown_as));
    }
    Ok(flags)
}

fn remount(place: &Path, flags: MsFlags) -> io::Result<()> {
    Ok(mount(None::<&str>, place, None::<&str>, flags | MsFlags::MS_BIND | MsFlags::MS_REMOUNT, None::<&str>)?)
}

fn mounted_beneath(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let table = fs::read("/proc/self/mountinfo")?;
    let places = table.split(|&byte| byte == b'\n').filter_map(|line| line.split(|&byte| byte == b' ').nth(4));
    Ok(places.map(unescape).filter(|place| place.starts_with(folder) && place != folder).collect())
}

/// Tables of mounts write a blank as `\040`.
pub fn unescape(mut text: &[u8]) -> PathBuf {
    let mut bytes = Vec::new();
    while let Some((&first, rest)) = text.split_first() {
        let octal = rest.get(..3).and_then(|digits| u8::from_str_radix(str::from_utf8(digits).ok()?, 8).ok());
        match octal {
            Some(byte) if first == b'\\' => {
                bytes.push(byte);
                text = &rest[3..];
            }
            _ => {
                bytes.push(first);
                text = rest;
            }
        }
    }
    OsString::from_vec(bytes).into()
}
