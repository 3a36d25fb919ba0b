//! Laying a tar file over a root. No name in it, and no link that it makes, can reach anything outside that root.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, SystemTime};

use tar::{Archive, Entry, EntryType};

use crate::error::{Error, Result};
use crate::tree::remove_tree;

const WHITEOUT: &[u8] = b".wh.";
const OPAQUE: &[u8] = b".wh..wh..opq";
/// As many as the kernel follows.
const MOST_LINKS: usize = 40;

/// A folder that nothing else writes to meanwhile, so a path that has been resolved stays so.
pub(crate) struct Root {
    folder: PathBuf,
    /// What the present layer has made, and the folders above that. Its whiteouts spare these.
    fresh: HashSet<PathBuf>,
    layer: String,
    bytes: u64,
}

impl Root {
    pub fn create(folder: PathBuf) -> Result<Self> {
        make_folder(&folder, 0o755).map_err(Error::io("create", &folder))?;
        Ok(Self { folder, fresh: HashSet::new(), layer: String::new(), bytes: 0 })
    }

    /// `admit` is told, before each file, how many bytes the root will then have been given.
    pub fn apply(&mut self, layer: &str, source: impl Read, admit: impl Fn(u64) -> Result<()>) -> Result<()> {
        layer.clone_into(&mut self.layer);
        self.fresh.clear();
        let mut archive = Archive::new(decompressed(source).map_err(|error| self.failed(error))?);
        for entry in archive.entries().map_err(|error| self.failed(error))? {
            let mut entry = entry.map_err(|error| self.failed(error))?;
            self.bytes = self.bytes.saturating_add(entry.size());
            admit(self.bytes)?;
            self.add(&mut entry)?;
        }
        Ok(())
    }

    /// Writes a file of Trestle's own, in the place of whatever the image has there.
    pub fn write(&self, name: &str, text: &str) -> Result<()> {
        let path = self.place(Path::new(name))?;
        let written = remove_tree(&path).and_then(|()| fs::write(&path, text)).and_then(|()| set_mode(&path, 0o644));
        written.map_err(Error::io("write", &path))
    }

    /// Where a name leads, following links as if the root were `/`. Missing folders are made, but not for a link.
    pub fn resolve(&self, name: &Path) -> Result<PathBuf> {
        let mut path = self.folder.clone();
        let mut links = 0;
        // The parts that are still to go, the next one last, each with whether a link gave it.
        let mut parts: Vec<(OsString, bool)> =
            self.parts(name)?.into_iter().rev().map(|it| (it.into(), false)).collect();
        while let Some((part, is_from_link)) = parts.pop() {
            if part == "/" {
                path.clone_from(&self.folder);
            } else if part == ".." && path != self.folder {
                path.pop();
            } else if part != ".." && part != "." {
                path.push(part);
                match fs::symlink_metadata(&path) {
                    Ok(found) if found.is_symlink() && links < MOST_LINKS => {
                        links += 1;
                        let target = fs::read_link(&path).map_err(|error| self.failed(error))?;
                        parts.extend(target.iter().rev().map(|part| (part.to_owned(), true)));
                        path.pop();
                    }
                    Ok(found) if found.is_symlink() => return Err(self.escapes(name)),
                    Ok(_) => {}
                    Err(_) if is_from_link => return Err(self.escapes(name)),
                    Err(_) => make_folder(&path, 0o755).map_err(|error| self.failed_at(name, error))?,
                }
            }
        }
        Ok(path)
    }

    /// As `resolve`, but the last part is neither followed nor made.
    fn place(&self, name: &Path) -> Result<PathBuf> {
        match self.parts(name)?.split_last() {
            Some((last, above)) => match self.resolve(&above.iter().collect::<PathBuf>()) {
                Err(Error::Escapes { .. }) => Err(self.escapes(name)),
                folder => Ok(folder?.join(last)),
            },
            None => Err(self.escapes(name)),
        }
    }

    fn parts<'a>(&self, name: &'a Path) -> Result<Vec<&'a OsStr>> {
        let mut parts = Vec::new();
        for component in name.components() {
            match component {
                Component::Normal(part) => parts.push(part),
                Component::ParentDir => return Err(self.escapes(name)),
                _ => {}
            }
        }
        Ok(parts)
    }

    fn add(&mut self, entry: &mut Entry<impl Read>) -> Result<()> {
        let name = PathBuf::from(OsStr::from_bytes(&entry.path_bytes()));
        let kind = entry.header().entry_type();
        let parts = self.parts(&name)?;
        let is_device = matches!(kind, EntryType::Block | EntryType::Char) || (parts.len() > 1 && parts[0] == "dev");
        let Some(last) = parts.last().map(|last| last.as_bytes()) else { return Ok(()) };
        if is_device || kind.is_pax_global_extensions() {
            return Ok(());
        }
        let path = self.place(&name)?;
        let outcome = if last == OPAQUE {
            let folder = path.parent().unwrap_or(&self.folder).to_owned();
            self.note(&folder);
            self.white_out(folder)
        } else if let Some(hidden) = last.strip_prefix(WHITEOUT) {
            if matches!(hidden, b"" | b"." | b"..") {
                return Err(self.escapes(&name));
            }
            self.white_out(path.with_file_name(OsStr::from_bytes(hidden)))
        } else if kind.is_hard_link() {
            let original = self.place(&link_target(entry))?;
            self.note(&path);
            if original == path { Ok(()) } else { hard_link(&original, &path) }
        } else {
            self.note(&path);
            create(entry, &path)
        };
        outcome.map_err(|error| self.failed_at(&name, error))
    }

    fn note(&mut self, path: &Path) {
        for path in path.ancestors() {
            if !self.fresh.insert(path.to_owned()) {
                break;
            }
        }
    }

    /// Removes what earlier layers put at or beneath a path.
    fn white_out(&self, path: PathBuf) -> io::Result<()> {
        let mut paths = vec![path];
        while let Some(path) = paths.pop() {
            if !self.fresh.contains(&path) {
                remove_tree(&path)?;
            } else if is_folder(&path) {
                for entry in fs::read_dir(&path)? {
                    paths.push(entry?.path());
                }
            }
        }
        Ok(())
    }

    fn escapes(&self, name: &Path) -> Error {
        Error::Escapes { layer: self.layer.clone(), path: name.to_owned() }
    }

    fn failed(&self, source: io::Error) -> Error {
        Error::Layer { layer: self.layer.clone(), source }
    }

    fn failed_at(&self, name: &Path, error: io::Error) -> Error {
        self.failed(io::Error::new(error.kind(), format!("{}: {error}", name.display())))
    }
}

/// By its first bytes, since registries' media types are often wrong.
fn decompressed<'a>(source: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
    let mut source = BufReader::with_capacity(1 << 17, source);
    Ok(match source.fill_buf()? {
        [0x1f, 0x8b, ..] => Box::new(BufReader::with_capacity(1 << 17, flate2::bufread::MultiGzDecoder::new(source))),
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            Box::new(zstd::Decoder::with_buffer(source)?)
        }
        _ => Box::new(source),
    })
}

/// Everything belongs to the user, who can always read it, and nothing is setuid.
fn create(entry: &mut Entry<impl Read>, path: &Path) -> io::Result<()> {
    let mode = entry.header().mode()? & 0o1777;
    let kind = entry.header().entry_type();
    if kind.is_dir() && is_folder(path) {
        return set_mode(path, mode | 0o700);
    }
    remove_tree(path)?;
    match kind {
        EntryType::Directory => make_folder(path, mode | 0o700),
        EntryType::Symlink => symlink(link_target(entry), path),
        EntryType::Fifo => nix::unistd::mkfifo(path, nix::sys::stat::Mode::empty())
            .map_err(io::Error::from)
            .and_then(|()| set_mode(path, mode | 0o400)),
        _ => {
            let mut writer = io::BufWriter::with_capacity(1 << 16, File::create_new(path)?);
            if io::copy(entry, &mut writer)? != entry.size() {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            let file = writer.into_inner()?;
            file.set_permissions(PermissionsExt::from_mode(mode | 0o400))?;
            // Python compares it with what its compiled files record.
            let seconds = Duration::from_secs(entry.header().mtime().unwrap_or(0));
            file.set_modified(SystemTime::UNIX_EPOCH.checked_add(seconds).unwrap_or(SystemTime::UNIX_EPOCH))
        }
    }
}

/// Removing what is at `path` may take away a folder above `original`, but puts no link in its place.
fn hard_link(original: &Path, path: &Path) -> io::Result<()> {
    remove_tree(path)?;
    fs::hard_link(original, path)
}

fn link_target(entry: &Entry<impl Read>) -> PathBuf {
    OsStr::from_bytes(&entry.link_name_bytes().unwrap_or_default()).into()
}

fn is_folder(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok_and(|found| found.is_dir())
}

fn make_folder(path: &Path, mode: u32) -> io::Result<()> {
    fs::create_dir(path)?;
    set_mode(path, mode)
}

fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, PermissionsExt::from_mode(mode))
}

#[cfg(test)]
pub(crate) mod tests;
