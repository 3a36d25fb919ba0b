//! enroot's settings, as they are for one user.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::error::{Error, Result};
use crate::tools;
pub use crate::tools::Variables;

pub(crate) const CACHE_PATH: &str = "ENROOT_CACHE_PATH";
pub(crate) const DATA_PATH: &str = "ENROOT_DATA_PATH";
const RUNTIME_PATH: &str = "ENROOT_RUNTIME_PATH";
const TEMP_PATH: &str = "ENROOT_TEMP_PATH";
const ALLOW_HTTP: &str = "ENROOT_ALLOW_HTTP";
const CACHE_SIZE: &str = "TRESTLE_CACHE_SIZE";
/// Has a squashfs file unpacked into the cache, even where it could be mounted.
pub const UNPACK: &str = "TRESTLE_UNPACK_IMAGE";

/// A job's variable of one of these names does not count.
const SITE_ONLY: [&str; 10] = [
    CACHE_PATH,
    DATA_PATH,
    RUNTIME_PATH,
    TEMP_PATH,
    ALLOW_HTTP,
    CACHE_SIZE,
    "ENROOT_SYSCONF_PATH",
    "ENROOT_CONNECT_TIMEOUT",
    "ENROOT_MAX_CONNECTIONS",
    "ENROOT_TRANSFER_RETRIES",
];

/// On the node's own disk, unlike a home folder.
const DEFAULT_PATH: &str = "/var/tmp";

/// The folder of the site's enroot.conf.
pub fn site_folder(slurm_conf: &Path) -> PathBuf {
    if let Some(folder) = std::env::var_os("ENROOT_SYSCONF_PATH")
        && !folder.is_empty()
    {
        return folder.into();
    }
    match slurm_conf.parent() {
        Some(folder) if folder.join("enroot.conf").exists() => folder.to_owned(),
        _ => "/etc/enroot".into(),
    }
}

/// The keys for where images are kept, with their values before any shell has expanded them.
pub fn paths_as_written(site: &Path) -> Result<[(&'static str, PathBuf); 2]> {
    let lines = settings_in(&files_in(site))?;
    Ok([CACHE_PATH, DATA_PATH].map(|wanted| {
        let value = lines.iter().rfind(|(key, _)| key == wanted).map(|(_, value)| value.replace(['"', '\''], ""));
        (wanted, value.as_deref().unwrap_or(DEFAULT_PATH).into())
    }))
}

#[derive(Clone, Debug)]
pub struct Settings {
    pub site_folder: PathBuf,
    pub user_folder: PathBuf,
    pub cache_path: PathBuf,
    pub data_path: PathBuf,
    pub runtime_path: PathBuf,
    pub temp_path: PathBuf,
    pub rootfs_writable: bool,
    pub remap_root: bool,
    pub mount_home: bool,
    pub restrict_dev: bool,
    pub login_shell: bool,
    pub allow_http: bool,
    /// Commands replace and remove without being told to.
    pub forces: bool,
    /// A program that turns a reference into a squashfs file.
    pub importer: Option<PathBuf>,
    /// Mount a squashfs file where FUSE allows it, instead of unpacking it.
    pub use_squashfuse: bool,
    /// Asked for by a job that is there to fill the cache.
    pub(crate) always_unpacks: bool,
    /// As registries name it, such as `amd64`.
    pub(crate) architecture: String,
    pub(crate) cache_bytes: Option<u64>,
    pub(crate) connections: usize,
    pub(crate) retries: u32,
    pub(crate) connect_timeout: Duration,
    pub(crate) squash_options: String,
    /// The user's variables, with every setting laid over them.
    pub(crate) environment: Variables,
    /// Of the folders that are this user's on this host. The settings' paths may be shared by users and hosts alike.
    private_name: String,
}

impl Settings {
    /// The job's variables beat the site's files, except for paths and transfers.
    pub fn for_step(site: &Path, mut job: Variables) -> Result<Self> {
        job.retain(|name, _| !SITE_ONLY.iter().any(|key| name == key));
        Self::for_command(site, job)
    }

    /// Every variable beats the site's files.
    pub fn for_command(site: &Path, mut environment: Variables) -> Result<Self> {
        let files = files_in(site);
        lay_over(&files, &mut environment)?;
        let values = Values(&environment);
        let host = nix::unistd::gethostname().unwrap_or_default();
        let private_name = format!("trestle-{}-{}", nix::unistd::geteuid(), host.display());
        let home = values.get("HOME").map_or(Path::new("/"), Path::new);
        let config_home = values.get("XDG_CONFIG_HOME").map_or_else(|| home.join(".config"), PathBuf::from);
        let data_path = values.path(DATA_PATH, DEFAULT_PATH)?;
        let mut settings = Self {
            site_folder: site.to_owned(),
            user_folder: values.get("ENROOT_CONFIG_PATH").map_or_else(|| config_home.join("enroot"), PathBuf::from),
            cache_path: values.path(CACHE_PATH, DEFAULT_PATH)?,
            runtime_path: values.path(RUNTIME_PATH, data_path.join(&private_name))?,
            temp_path: values.path(TEMP_PATH, "/tmp")?,
            data_path,
            rootfs_writable: values.switch("ENROOT_ROOTFS_WRITABLE", files.is_empty())?,
            remap_root: values.switch("ENROOT_REMAP_ROOT", false)?,
            mount_home: values.switch("ENROOT_MOUNT_HOME", false)?,
            restrict_dev: values.switch("ENROOT_RESTRICT_DEV", false)?,
            // It may also name a shell.
            login_shell: values.switch("ENROOT_LOGIN_SHELL", true).unwrap_or(true),
            allow_http: values.switch(ALLOW_HTTP, false)?,
            forces: values.switch("ENROOT_FORCE_OVERRIDE", false)?,
            importer: None,
            use_squashfuse: true,
            always_unpacks: values.switch(UNPACK, false)?,
            architecture: String::new(),
            cache_bytes: values
                .read(CACHE_SIZE, "a size such as 200G", conf::units::parse_megabytes)?
                .map(|mb| mb << 20),
            connections: values.number("ENROOT_MAX_CONNECTIONS")?.unwrap_or(10),
            retries: values.number("ENROOT_TRANSFER_RETRIES")?.unwrap_or(2),
            connect_timeout: Duration::from_secs(values.number::<u32>("ENROOT_CONNECT_TIMEOUT")?.unwrap_or(30).into()),
            squash_options: values.text("ENROOT_SQUASH_OPTIONS").unwrap_or_else(|| "-comp lzo -noD".to_owned()),
            private_name,
            environment,
        };
        settings.set_architecture(std::env::consts::ARCH);
        let paths = [
            ("ENROOT_SYSCONF_PATH", &settings.site_folder),
            ("ENROOT_CONFIG_PATH", &settings.user_folder),
            (CACHE_PATH, &settings.cache_path),
            (DATA_PATH, &settings.data_path),
            (RUNTIME_PATH, &settings.runtime_path),
            (TEMP_PATH, &settings.temp_path),
        ];
        settings.environment.extend(paths.map(|(key, path)| (key.into(), path.into())));
        Ok(settings)
    }

    /// Takes the kernel's name for it, or a registry's.
    pub fn set_architecture(&mut self, name: &str) {
        let name = match name {
            "x86_64" => "amd64",
            "aarch64" => "arm64",
            "powerpc64" => "ppc64le",
            other => other,
        };
        name.clone_into(&mut self.architecture);
    }

    /// Every `ENROOT_*` setting, for hooks.
    pub fn variables(&self) -> impl Iterator<Item = (&str, &OsStr)> {
        let named = self.environment.iter().filter_map(|(name, value)| Some((name.to_str()?, value.as_os_str())));
        named.filter(|(name, _)| name.starts_with("ENROOT_"))
    }

    /// Where a node keeps the user's containers, a folder for each. It is made if need be.
    pub fn containers_folder(&self, node: &str) -> Result<PathBuf> {
        self.private_folder(DATA_PATH, &format!("containers/{node}"))
    }

    /// False if the user has never had a container on this host. It makes no folder.
    pub fn may_have_containers(&self) -> bool {
        self.data_path.join(&self.private_name).exists()
    }

    pub(crate) fn variable(&self, name: &str) -> Option<String> {
        Values(&self.environment).text(name)
    }

    /// A folder beneath [`CACHE_PATH`] or [`DATA_PATH`] that no other user can enter. It is made if need be.
    pub(crate) fn private_folder(&self, key: &'static str, name: &str) -> Result<PathBuf> {
        let base = if key == CACHE_PATH { &self.cache_path } else { &self.data_path };
        let path = base.join(&self.private_name);
        let unusable = |source| Error::Folder { key, path: path.clone(), source };
        fs::create_dir_all(base).map_err(unusable)?;
        match DirBuilder::new().mode(0o700).create(&path) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(unusable(error)),
            _ => {}
        }
        let found = fs::symlink_metadata(&path).map_err(unusable)?;
        if !found.is_dir() || found.uid() != nix::unistd::geteuid().as_raw() {
            return Err(Error::ForeignFolder { key, path });
        }
        if found.mode() & 0o777 != 0o700 {
            fs::set_permissions(&path, PermissionsExt::from_mode(0o700)).map_err(unusable)?;
        }
        fs::create_dir_all(path.join(name)).map_err(unusable)?;
        Ok(path.join(name))
    }
}

/// The weakest first.
fn files_in(site: &Path) -> Vec<PathBuf> {
    let listing = fs::read_dir(site.join("enroot.conf.d")).into_iter().flatten().flatten();
    let mut files: Vec<PathBuf> = listing.map(|entry| entry.path()).collect();
    files.retain(|file| file.extension() == Some(OsStr::new("conf")));
    files.sort();
    files.insert(0, site.join("enroot.conf"));
    files.retain(|file| file.exists());
    files
}

fn settings_in(files: &[PathBuf]) -> Result<Vec<(String, String)>> {
    let mut lines = Vec::new();
    for file in files {
        let text = conf::bounded::read_text(file).map_err(Error::io("read", file))?;
        lines.extend(text.lines().filter_map(setting_in));
    }
    Ok(lines)
}

/// Adds the files' settings that the environment lacks. One shell expands them all, so a value may use those above it.
fn lay_over(files: &[PathBuf], environment: &mut Variables) -> Result<()> {
    let mut lines = settings_in(files)?;
    lines.retain(|(key, _)| !environment.contains_key(OsStr::new(key)));
    let is_plain = |value: &str| value.chars().all(|letter| letter.is_alphanumeric() || "/._- ".contains(letter));
    let values: Vec<OsString> = if lines.iter().all(|(_, value)| is_plain(value)) {
        lines.iter().map(|(_, value)| value.into()).collect()
    } else {
        let assign = |(key, value): &(String, String)| {
            format!("set -- {value}\nexport {key}=\"$*\"\nprintf '%s\\0' \"${key}\"\n")
        };
        let script: String = lines.iter().map(assign).collect();
        let what = format!("the values of {}", files[0].display());
        let printed = tools::expand(&script, environment, what)?;
        printed.split(|byte| *byte == 0).map(|value| OsString::from_vec(value.to_vec())).collect()
    };
    let settings: BTreeMap<OsString, OsString> = lines.into_iter().map(|(key, _)| key.into()).zip(values).collect();
    environment.extend(settings);
    Ok(())
}

fn setting_in(line: &str) -> Option<(String, String)> {
    let is_gap = |letter: char| letter.is_whitespace() || letter == '=';
    let (key, value) = line.trim().split_once(is_gap)?;
    let key = key.to_ascii_uppercase();
    let is_name = key.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    let is_setting = is_name && (key.starts_with("ENROOT_") || key == CACHE_SIZE || key == UNPACK);
    is_setting.then(|| (key, value.trim_start_matches(is_gap).to_owned()))
}

/// An empty value counts as none.
struct Values<'a>(&'a Variables);

impl Values<'_> {
    fn get(&self, key: &str) -> Option<&OsStr> {
        self.0.get(OsStr::new(key)).map(OsString::as_os_str).filter(|value| !value.is_empty())
    }

    fn text(&self, key: &str) -> Option<String> {
        Some(self.get(key)?.to_string_lossy().into_owned())
    }

    fn read<T, E>(
        &self,
        key: &str,
        wanted: &'static str,
        parse: impl Fn(&str) -> std::result::Result<T, E>,
    ) -> Result<Option<T>> {
        let Some(value) = self.text(key) else { return Ok(None) };
        parse(&value).map(Some).map_err(|_| Error::Setting { key: key.to_owned(), value, wanted })
    }

    fn switch(&self, key: &str, default: bool) -> Result<bool> {
        Ok(self.read(key, "yes or no", conf::units::parse_bool)?.unwrap_or(default))
    }

    fn number<T: TryFrom<u64>>(&self, key: &str) -> Result<Option<T>> {
        self.read(key, "a whole number", conf::units::parse_number)
    }

    fn path(&self, key: &str, default: impl Into<PathBuf>) -> Result<PathBuf> {
        let path = self.get(key).map_or_else(|| default.into(), PathBuf::from);
        if path.is_absolute() {
            return Ok(path);
        }
        Err(Error::Setting { key: key.to_owned(), value: path.display().to_string(), wanted: "an absolute path" })
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    fn variables(pairs: &[(&str, &str)]) -> Variables {
        pairs.iter().map(|(name, value)| (name.into(), value.into())).collect()
    }

    /// Settings that keep everything in `folder`, with more lines of enroot.conf.
    pub(crate) fn within(folder: &Path, lines: &str) -> Settings {
        let text = format!("ENROOT_CACHE_PATH {0}/cache\nENROOT_DATA_PATH {0}/data\n{lines}", folder.display());
        fs::write(folder.join("enroot.conf"), text).unwrap();
        Settings::for_step(folder, variables(&[("HOME", folder.to_str().unwrap())])).unwrap()
    }

    #[test]
    fn a_root_is_writable_only_by_default_where_the_site_has_no_file() {
        let site = tempfile::tempdir().unwrap();
        assert!(Settings::for_step(site.path(), Variables::new()).unwrap().rootfs_writable);
        assert!(!within(site.path(), "").rootfs_writable);
    }

    #[test]
    fn values_are_expanded_and_later_files_win() {
        let site = tempfile::tempdir().unwrap();
        fs::create_dir(site.path().join("enroot.conf.d")).unwrap();
        fs::write(site.path().join("enroot.conf.d/10.conf"), "ENROOT_MOUNT_HOME=Yes").unwrap();
        let text = "\u{feff}ENROOT_DATA_PATH\t/d/$(id -u)  # mine\r\n#ENROOT_REMAP_ROOT y\r\nENROOT_MOUNT_HOME n\r\n\
                    enroot_cache_path \"${ENROOT_DATA_PATH}/a b\"\r\nENROOT_CONFIG_PATH ${HOME}/e\r\n";
        fs::write(site.path().join("enroot.conf"), text).unwrap();
        let settings = Settings::for_step(site.path(), variables(&[("HOME", "/h")])).unwrap();
        assert_eq!(settings.cache_path, Path::new(&format!("/d/{}/a b", nix::unistd::geteuid())));
        assert_eq!(settings.user_folder, Path::new("/h/e"));
        assert!(settings.mount_home && !settings.remap_root);
    }

    #[test]
    fn a_job_may_change_switches_but_not_paths_or_the_protocol() {
        let site = tempfile::tempdir().unwrap();
        let before = within(site.path(), "ENROOT_REMAP_ROOT no");
        let job = variables(&[("ENROOT_REMAP_ROOT", "y"), (ALLOW_HTTP, "y"), (DATA_PATH, "/x")]);
        let step = Settings::for_step(site.path(), job.clone()).unwrap();
        assert!(step.remap_root && !step.allow_http && step.data_path == before.data_path);
        assert!(Settings::for_command(site.path(), job).unwrap().allow_http);
    }

    #[test]
    fn a_wrong_value_is_named() {
        let site = tempfile::tempdir().unwrap();
        for (line, phrase) in [
            ("ENROOT_ALLOW_HTTP perhaps", "ENROOT_ALLOW_HTTP is \"perhaps\""),
            ("TRESTLE_CACHE_SIZE lots", "not a size"),
            ("ENROOT_DATA_PATH data", "not an absolute path"),
            ("ENROOT_DATA_PATH $(", "cannot expand the values of"),
        ] {
            fs::write(site.path().join("enroot.conf"), line).unwrap();
            let error = Settings::for_step(site.path(), Variables::new()).unwrap_err().to_string();
            assert!(error.contains(phrase), "{error}");
        }
    }

    #[test]
    fn a_link_in_the_place_of_the_private_folder_is_refused() {
        let site = tempfile::tempdir().unwrap();
        let settings = within(site.path(), "");
        fs::create_dir(&settings.data_path).unwrap();
        std::os::unix::fs::symlink(site.path(), settings.data_path.join(&settings.private_name)).unwrap();
        assert!(matches!(settings.containers_folder("n1"), Err(Error::ForeignFolder { .. })));
    }
}
