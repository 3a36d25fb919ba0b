//! Where a node's or login host's configuration comes from: its own files, or the controller (`--conf-server`).

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, Instant};

use proto::transport::{self, Auth, Backoff, ConfigFiles, Dialer, Key, Munge, Opening};
use service::find_user;

use super::common::{absolute, configuration_path};
use crate::failure::{self, Failure};
use crate::options::{Args, Opt};

const USUAL_PORT: u16 = 6817;
const USUAL_KEY: &str = "/etc/slurm/slurm.key";
/// Commands look here when /etc/slurm has no slurm.conf.
const USUAL_CACHE: &str = "/run/slurm/conf";
const TIMEOUT: Duration = Duration::from_secs(10);
/// Files that are read just because they are there, so a copy must go when the original has.
const OPTIONAL_FILES: [&str; 7] = [
    "cgroup.conf",
    "gres.conf",
    "job_container.conf",
    "plugstack.conf",
    "topology.conf",
    "topology.yaml",
    "trestle.toml",
];

pub(super) const OPTIONS: &[Opt] = &[
    Opt::value("conf-server", "HOST[:PORT],...", "fetch the configuration from the controller"),
    Opt::value("conf-cache", "DIR", "with --conf-server: keep the copy here, not in /run/slurm/conf"),
    Opt::value("key-file", "FILE", "slurm.key, if it is not beside slurm.conf or, with --conf-server, in /etc/slurm"),
    Opt::value("authinfo", "socket=FILE", "with --conf-server: munged's socket"),
];

#[derive(Debug, thiserror::Error)]
pub(super) enum FetchError {
    #[error(transparent)]
    Transport(#[from] transport::Error),
    #[error("{0}")]
    Refused(String),
    #[error("the controller sent a file named \"{0}\"")]
    BadName(String),
    #[error("cannot write {0}: {1}")]
    Write(PathBuf, io::Error),
    #[error("cannot remove {0}: {1}")]
    Remove(&'static str, io::Error),
}

pub(super) struct Source {
    /// Of slurm.conf, or of its copy.
    path: PathBuf,
    pub key: PathBuf,
    /// For the first fetch, before the configuration says how to reach the controller.
    server: Option<Dialer>,
}

impl Source {
    pub fn new(args: &Args) -> Result<Self, Failure> {
        let key = args.value("key-file").map(PathBuf::from).map(absolute);
        let Some(servers) = args.text("conf-server") else {
            if let Some(name) = ["conf-cache", "authinfo"].into_iter().find(|name| args.has(name)) {
                return Err(Failure::error(format!("--{name} needs --conf-server")));
            }
            let path = configuration_path(args);
            return Ok(Self { key: key.unwrap_or_else(|| path.with_file_name("slurm.key")), path, server: None });
        };
        if args.has("f") {
            return Err(Failure::error("-f and --conf-server are mutually exclusive"));
        }
        let addresses = servers.split(',').map(address).collect::<Option<_>>();
        let addresses =
            addresses.ok_or_else(|| Failure::error(format!("--conf-server={servers} is not HOST[:PORT]")))?;
        let has_key = key.is_some() || (!args.has("authinfo") && Path::new(USUAL_KEY).exists());
        let key = key.unwrap_or_else(|| USUAL_KEY.into());
        let auth = if has_key { Key::from_file(&key).map(Auth::Key) } else { munge(args.text("authinfo")) };
        let auth = auth.map_err(|error| Failure::error(transport::NOT_AUTHENTIC).note(error))?;
        let cache = absolute(args.value("conf-cache").map_or_else(|| USUAL_CACHE.into(), PathBuf::from));
        Ok(Self { path: cache.join("slurm.conf"), key, server: Some(Dialer::new(addresses, auth, TIMEOUT)) })
    }

    pub fn is_remote(&self) -> bool {
        self.server.is_some()
    }

    /// The path of slurm.conf, after waiting for the controller if it has to be fetched.
    pub fn first(&self) -> Result<PathBuf, Failure> {
        let Some(server) = &self.server else { return Ok(self.path.clone()) };
        let mut backoff = Backoff::default();
        let mut warned = false;
        loop {
            match self.refresh(server) {
                Ok(path) => return Ok(path),
                Err(FetchError::Transport(error)) if error.is_transient() => {
                    if !warned {
                        failure::warn(format_args!("waiting for the controller: {error}"));
                        warned = true;
                    }
                    std::thread::sleep(backoff.pause());
                }
                Err(cause) => return Err(Failure::error("Unable to fetch the configuration").note(cause)),
            }
        }
    }

    /// The path of slurm.conf, after fetching it once more if it is a copy.
    pub fn refresh(&self, dialer: &Dialer) -> Result<PathBuf, FetchError> {
        if self.is_remote() {
            let mut channel = dialer.connect()?;
            channel.queue(&Opening::Configuration)?;
            self.keep(channel.receive(Some(Instant::now() + TIMEOUT))?)?;
        }
        Ok(self.path.clone())
    }

    fn keep(&self, ConfigFiles { files, refusal }: ConfigFiles) -> Result<(), FetchError> {
        if let Some(refusal) = refusal {
            return Err(FetchError::Refused(refusal));
        }
        for file in &files {
            if !Path::new(&file.name).components().all(|part| matches!(part, Component::Normal(_))) {
                return Err(FetchError::BadName(file.name.clone()));
            }
            let path = self.path.with_file_name(&file.name);
            let mode = if file.executable { 0o755 } else { 0o644 };
            let mode = if file.private { mode & 0o700 } else { mode };
            replace(&path, &file.content, mode).map_err(|error| FetchError::Write(path, error))?;
        }
        for name in OPTIONAL_FILES.into_iter().filter(|name| files.iter().all(|file| file.name != *name)) {
            if let Err(error) = fs::remove_file(self.path.with_file_name(name))
                && error.kind() != io::ErrorKind::NotFound
            {
                return Err(FetchError::Remove(name, error));
            }
        }
        Ok(())
    }
}

/// `HOST` or `HOST:PORT`. The host may be an IPv6 address in brackets. Both may also be as slurm.conf has them:
/// `NAME(ADDRESS)`, and a range of ports, on the first of which the controller listens.
fn address(text: &str) -> Option<(String, u16)> {
    let (host, port) = match text.rsplit_once(':') {
        Some((host, port)) if !text.ends_with([']', ')']) => (host, port.split('-').next()?.parse().ok()?),
        _ => (text, USUAL_PORT),
    };
    let host = host.strip_suffix(')').and_then(|named| named.split_once('(')).map_or(host, |(_, address)| address);
    let host = host.trim_matches(['[', ']']);
    if host.is_empty() { None } else { Some((host.to_owned(), port)) }
}

/// SlurmUser is not known yet. Beside root, the controller may be the user `slurm`, as packages make it, or this one.
fn munge(authinfo: Option<String>) -> io::Result<Auth> {
    let socket = authinfo.map(|text| PathBuf::from(text.strip_prefix("socket=").unwrap_or(&text)));
    let own = nix::unistd::geteuid();
    let controller = if own.is_root() { find_user("slurm").map_or(own, |user| user.uid) } else { own };
    Ok(Auth::Munge { munge: Munge::load(socket.as_deref())?, controller_uid: controller.as_raw() })
}

/// By renaming, so that a command never reads half a file. The umask has no say in who can read it.
fn replace(path: &Path, content: &[u8], mode: u32) -> io::Result<()> {
    let missing: Vec<&Path> = path.ancestors().skip(1).take_while(|folder| !folder.exists()).collect();
    for folder in missing.into_iter().rev() {
        fs::create_dir_all(folder)?;
        fs::set_permissions(folder, Permissions::from_mode(0o755))?;
    }
    let fresh = path.with_file_name(format!(".fetched-{:x}", getrandom::u64().unwrap_or(0)));
    let mut file = File::create_new(&fresh)?;
    file.set_permissions(Permissions::from_mode(mode))?;
    file.write_all(content)?;
    fs::rename(fresh, path)
}

#[cfg(test)]
mod tests {
    use proto::transport::ConfigFile;

    use super::*;

    #[test]
    fn a_server_is_a_host_and_maybe_a_port() {
        let parsed = ["ctl", "ctl:7000", "[::1]", "[::1]:7000"].map(|text| address(text).unwrap());
        assert_eq!(
            parsed,
            [("ctl", 6817), ("ctl", 7000), ("::1", 6817), ("::1", 7000)].map(|(h, p)| (h.to_owned(), p))
        );
        assert_eq!(address("ctl(10.0.0.2):6820-6830"), Some(("10.0.0.2".to_owned(), 6820)));
        assert_eq!(["", ":7000", "ctl:port"].map(address), [None, None, None]);
    }

    #[test]
    fn the_copy_follows_the_original_and_stays_in_its_folder() {
        let folder = tempfile::tempdir().unwrap();
        let source = Source { path: folder.path().join("conf/slurm.conf"), key: PathBuf::new(), server: None };
        let keep = |names: &[&str]| {
            let files = names.iter().map(|&name| ConfigFile { name: name.into(), ..ConfigFile::default() });
            source.keep(ConfigFiles { files: files.collect(), refusal: None })
        };
        keep(&["slurm.conf", "gres.conf", "parts/nodes.conf"]).unwrap();
        assert!(folder.path().join("conf/parts/nodes.conf").exists());
        keep(&["slurm.conf"]).unwrap();
        assert!(!folder.path().join("conf/gres.conf").exists());
        assert!(keep(&["../outside"]).is_err());
        assert!(!folder.path().join("outside").exists());
    }
}
