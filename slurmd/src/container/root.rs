//! A container's root while it is put together: its files, paths beneath it, and the change to it.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Component, Path, PathBuf};
use std::process::Command;

use nix::errno::Errno;
use nix::mount::{MntFlags, MsFlags, mount, umount2};
use nix::unistd::{chdir, pivot_root};

use super::error::{Doing, Result};
use super::programs;

const MOST_LINKS: usize = 40;

pub struct Root(pub PathBuf);

impl Root {
    /// The image with a throw-away layer on top. That layer is in `folder`, which must be able to hold one.
    pub fn overlay(image: &Path, folder: &Path) -> io::Result<Self> {
        // Short names spare the options any escapes.
        chdir(folder)?;
        symlink(image, "lower")?;
        for name in ["upper", "work", "overlay"] {
            fs::create_dir(name)?;
        }
        // Without `volatile`, the step's end would sync the whole file system.
        let options = "lowerdir=lower,upperdir=upper,workdir=work,userxattr,volatile";
        mount(Some("overlay"), "overlay", Some("overlay"), MsFlags::empty(), Some(options))?;
        Ok(Self(folder.join("overlay")))
    }

    /// The files of a plain folder, which keeps what is written.
    pub fn plain(files: &Path, folder: &Path) -> Result<Self> {
        let place = folder.join("root");
        fs::create_dir(&place).doing(format_args!("create {}", place.display()))?;
        mount(Some(files), &place, None::<&str>, MsFlags::MS_BIND, None::<&str>)
            .doing(format_args!("mount {}", files.display()))?;
        Ok(Self(place))
    }

    /// Where the host has a path of the container. Links are followed as they would be inside, and what is missing is
    /// taken as it stands.
    pub fn resolve(&self, path: impl AsRef<Path>) -> io::Result<PathBuf> {
        let parts = |path: &Path| -> Vec<OsString> {
            let counts = |part: &Component| matches!(part, Component::Normal(_) | Component::ParentDir);
            path.components().filter(counts).rev().map(|part| part.as_os_str().to_owned()).collect()
        };
        let mut left = parts(path.as_ref());
        let mut reached = self.0.clone();
        let mut links = 0;
        while let Some(part) = left.pop() {
            if part == ".." {
                if reached != self.0 {
                    reached.pop();
                } else if links == 0 {
                    return Err(io::Error::other("it leads out of the container"));
                }
                continue;
            }
            reached.push(part);
            let Ok(target) = fs::read_link(&reached) else { continue };
            links += 1;
            if links > MOST_LINKS {
                return Err(Errno::ELOOP.into());
            }
            reached.pop();
            if target.is_absolute() {
                reached.clone_from(&self.0);
            }
            left.extend(parts(&target));
        }
        Ok(reached)
    }

    /// The same, but a link at the very end is not followed.
    pub fn entry(&self, path: impl AsRef<Path>) -> io::Result<PathBuf> {
        let path = path.as_ref();
        Ok(self.make_folder(path.parent().unwrap_or(path))?.join(path.file_name().unwrap_or_default()))
    }

    pub fn make_folder(&self, path: impl AsRef<Path>) -> io::Result<PathBuf> {
        let folder = self.resolve(path)?;
        fs::create_dir_all(&folder)?;
        Ok(folder)
    }

    /// One that exists is left as it is.
    pub fn make_file(&self, path: impl AsRef<Path>) -> io::Result<PathBuf> {
        let file = self.resolve(path)?;
        if !file.exists() {
            fs::create_dir_all(file.parent().unwrap_or(&file))?;
            File::create_new(&file)?;
        }
        Ok(file)
    }

    pub fn has(&self, path: impl AsRef<Path>) -> bool {
        self.resolve(path).is_ok_and(|path| path.exists())
    }

    /// A file that is missing reads as empty.
    pub fn read(&self, path: &str) -> Result<String> {
        match self.resolve(path).and_then(conf::bounded::read_text) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
            read => read.doing(format_args!("read the image's {path}")),
        }
    }

    /// By renaming, since another step may be reading the file.
    pub fn replace(&self, path: &str, content: &[u8]) -> Result<()> {
        let write = || {
            let file = self.entry(path)?;
            let draft = file.with_file_name(format!(".trestle-{}", std::process::id()));
            fs::write(&draft, content)?;
            fs::rename(draft, file)
        };
        write().doing(format_args!("write the container's {path}"))
    }

    /// Makes it the root of the mount namespace, and lets go of the host's.
    pub fn enter(self) -> Result<()> {
        chdir(&self.0)
            .and_then(|()| pivot_root(".", "."))
            .and_then(|()| umount2(".", MntFlags::MNT_DETACH))
            .and_then(|()| chdir("/"))
            .doing("change to the container's root")
    }
}

/// `to` must not exist. Where the file system can share blocks between files, no data is copied.
pub fn copy(image: &Path, to: &Path) -> Result<()> {
    programs::run(Command::new("cp").args(["-a", "--reflink=auto", "-T", "--"]).arg(image).arg(to))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn links_and_dots_stay_beneath_the_root() {
        let folder = tempfile::tempdir().unwrap();
        let root = Root(folder.path().to_owned());
        root.make_folder("/var").unwrap();
        for (link, target) in [("var/run", "/run"), ("var/up", "../../../etc"), ("loop", "loop")] {
            symlink(target, root.0.join(link)).unwrap();
        }
        for (path, expected) in [("/var/run/x", "run/x"), ("./var/up/passwd", "etc/passwd"), ("/var/../a", "a")] {
            assert_eq!(root.resolve(path).unwrap(), root.0.join(expected));
        }
        assert!(root.resolve("/var/../../etc").unwrap_err().to_string().contains("leads out"));
        assert!(root.resolve("/loop").is_err());
    }
}
