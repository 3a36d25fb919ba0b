//! From an image's name to files that a container can run on.

use std::ffi::OsStr;
use std::os::fd::BorrowedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use conf::image_name::{Name, Reference};

use crate::cache::{Cache, Held, Listed, Removal, Wanted};
use crate::digest::Digest;
use crate::error::Result;
use crate::layer::Root;
use crate::progress::{Progress, Reporter};
use crate::pull::Pull;
use crate::registry::Registry;
use crate::settings::Settings;
use crate::squashfs::{self, Squashfs};
use crate::{daemon, tools};

/// Within an entry of the cache.
const ROOT: &str = "root";
/// How many names a node reports for each user.
const MOST_NAMES: usize = 32;

#[derive(Clone, Copy, Default)]
pub struct Want<'a> {
    /// Unpacked, even if it could be mounted.
    pub folder: bool,
    /// What the name's tag was found to mean.
    pub digest: Option<&'a str>,
}

/// A root whose configuration is in its /etc/environment, /etc/fstab and /etc/rc. It must not be written to.
#[derive(Debug)]
pub struct Image {
    /// Empty for a file.
    pub digest: String,
    source: Source,
}

#[derive(Debug)]
enum Source {
    Cached(Held),
    File(Squashfs),
}

impl Image {
    /// The root, for an overlay. A file is mounted on `mount_point`, so the caller must be in its own namespaces.
    pub fn lower(&self, mount_point: &Path) -> Result<PathBuf> {
        match &self.source {
            Source::Cached(held) => Ok(held.folder.join(ROOT)),
            Source::File(file) => file.mount(mount_point).map(|()| mount_point.to_owned()),
        }
    }

    /// The root stays in the cache while any process has this open.
    pub fn hold(&self) -> Option<BorrowedFd<'_>> {
        match &self.source {
            Source::Cached(held) => Some(held.descriptor()),
            Source::File(_) => None,
        }
    }
}

/// What a tag means at this moment.
pub fn resolve(settings: &Settings, reference: &Reference) -> Result<Digest> {
    Registry::new(settings, reference)?.resolve()
}

pub fn fetch(settings: &Settings, name: &Name, want: Want, progress: &(dyn Fn(Progress) + Sync)) -> Result<Image> {
    let reporter = Reporter::new(progress);
    let pinned = want.digest.map(|digest| Digest::try_from(digest.to_owned())).transpose()?;
    let image = match (name, &settings.importer) {
        (Name::File(path), _) => from_file(settings, path, want.folder || settings.always_unpacks, &reporter),
        (_, Some(importer)) => from_importer(settings, importer, name, &reporter),
        (Name::Registry(reference), None) => from_registry(settings, reference, pinned, &reporter),
        (Name::Daemon { program, name }, None) => from_daemon(settings, program, name, &reporter),
    }?;
    if let Source::Cached(held) = &image.source {
        held.add_name(&name.to_string());
    }
    Ok(image)
}

fn from_file(settings: &Settings, path: &Path, needs_folder: bool, reporter: &Reporter) -> Result<Image> {
    let file = Squashfs::open(path)?;
    let cache = Cache::of_roots(settings)?;
    let source = if let Some(held) = cache.find(&file.key)? {
        Source::Cached(held)
    } else if !needs_folder && settings.use_squashfuse && file.is_open_to_user && squashfs::can_mount() {
        Source::File(file)
    } else {
        let wanted = Wanted { key: &file.key, digest: "", bytes: file.bytes };
        Source::Cached(cache.obtain(&wanted, reporter, |folder| file.unpack(&folder.join(ROOT), reporter))?)
    };
    Ok(Image { digest: String::new(), source })
}

/// The file is unpacked, so that the site's program can have it back at once.
fn from_importer(settings: &Settings, importer: &Path, name: &Name, reporter: &Reporter) -> Result<Image> {
    let run = |words: &[&str]| tools::output(tools::command(importer, &settings.environment).args(words), "it");
    let uri = match name {
        Name::Registry(Reference { login: Some(login), .. }) => format!("docker://{login}@{name}"),
        Name::Registry(_) => format!("docker://{name}"),
        _ => name.to_string(),
    };
    let unpack =
        |printed: Vec<u8>| from_file(settings, OsStr::from_bytes(printed.trim_ascii()).as_ref(), true, reporter);
    let image = run(&["get", &uri]).and_then(unpack);
    // The step has its files, whatever becomes of the importer's copy.
    let _ = run(&["release"]);
    image
}

fn from_registry(settings: &Settings, from: &Reference, pinned: Option<Digest>, reporter: &Reporter) -> Result<Image> {
    let registry = Registry::new(settings, from)?;
    let digest = match pinned {
        Some(digest) => digest,
        None => registry.resolve()?,
    };
    let pull = Pull { settings, registry: &registry, reporter };
    from_layers(settings, &digest, reporter, |cache, _, root| {
        pull.unpack(&digest, root, |bytes| cache.check_size(bytes))
    })
}

fn from_daemon(settings: &Settings, program: &'static str, name: &str, reporter: &Reporter) -> Result<Image> {
    let id = daemon::identify(settings, program, name)?;
    from_layers(settings, &id, reporter, |cache, folder, root| {
        daemon::unpack(settings, (program, &id), &folder.join("saved"), root, |bytes| cache.check_size(bytes))
    })
}

fn from_layers(
    settings: &Settings,
    digest: &Digest,
    reporter: &Reporter,
    unpack: impl Fn(&Cache, &Path, &mut Root) -> Result<()>,
) -> Result<Image> {
    let cache = Cache::of_roots(settings)?;
    // An index has one digest for all its architectures.
    let key = format!("{}-{}", digest.file_name(), settings.architecture.replace(['/', '.'], "-"));
    let digest = digest.to_string();
    let build = |folder: &Path| unpack(&cache, folder, &mut Root::create(folder.join(ROOT))?);
    let held = cache.obtain(&Wanted { key: &key, digest: &digest, bytes: 0 }, reporter, build)?;
    Ok(Image { digest, source: Source::Cached(held) })
}

/// Writes an image as a squashfs file, and gives its digest.
pub fn import(settings: &Settings, name: &Name, file: &Path, progress: &(dyn Fn(Progress) + Sync)) -> Result<String> {
    let image = fetch(settings, name, Want { folder: true, digest: None }, progress)?;
    squashfs::save(settings, &image.lower(Path::new(""))?, file)?;
    Ok(image.digest)
}

/// The user's unpacked images on this host, the latest used first.
pub fn cached(settings: &Settings) -> Result<Vec<Listed>> {
    Cache::of_roots(settings)?.list()
}

/// The names of the images that were used last, as [`Name`] spells them.
pub fn cached_names(settings: &Settings) -> Vec<String> {
    cached(settings).into_iter().flatten().flat_map(|image| image.names).take(MOST_NAMES).collect()
}

/// Removes those of the images that nothing uses, and with them the downloaded layers that no pull is using.
pub fn remove(settings: &Settings, images: &[Listed]) -> Result<Vec<Removal>> {
    Cache::of_layers(settings)?.clear()?;
    images.iter().map(Listed::remove).collect()
}
