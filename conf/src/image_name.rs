//! What `--container-image` may say.

use std::ffi::OsStr;
use std::fmt;
use std::path::{Path, PathBuf};

use crate::error::{Invalid, invalid};

const DOCKER_HUB: &str = "registry-1.docker.io";
pub const DOCKER_HUB_NAMES: [&str; 3] = [DOCKER_HUB, "docker.io", "index.docker.io"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Name {
    /// A squashfs file.
    File(PathBuf),
    Registry(Reference),
    /// An image that `docker` or `podman` holds on this host.
    Daemon {
        program: &'static str,
        name: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reference {
    pub login: Option<String>,
    /// A host, perhaps with a port.
    pub registry: String,
    pub repository: String,
    pub tag: String,
    /// It counts instead of the tag.
    pub digest: Option<String>,
}

impl Name {
    /// A relative path counts from `folder`. A name such as `train.sqsh` is a file too.
    pub fn parse(text: &OsStr, folder: &Path) -> Result<Self, Invalid> {
        let lossy = text.to_string_lossy();
        let is_squashfs = lossy.ends_with(".sqsh") || lossy.ends_with(".squashfs");
        let is_marked = lossy.contains("://") || lossy.contains('#');
        if lossy.starts_with(['/', '.']) || (is_squashfs && !is_marked) {
            return Ok(Self::File(folder.join(text).components().collect()));
        }
        let invalid = |why| invalid!("invalid image name {lossy:?}: {why}");
        let (program, name) = match lossy.split_once("://") {
            None => return Reference::parse(&lossy).map(Self::Registry).map_err(invalid),
            Some(("docker", rest)) => return Reference::parse(rest).map(Self::Registry).map_err(invalid),
            Some(("dockerd", name)) => ("docker", name),
            Some(("podman", name)) => ("podman", name),
            Some(_) => return Err(invalid("it may start with docker://, dockerd:// or podman://")),
        };
        if !name.starts_with(|first: char| first.is_ascii_alphanumeric()) {
            return Err(invalid("a name starts with a letter or a digit"));
        }
        Ok(Self::Daemon { program, name: name.to_owned() })
    }
}

/// `sha256:HEX` or `sha512:HEX`.
pub fn is_digest(text: &str) -> bool {
    let (algorithm, hex) = text.split_once(':').unwrap_or_default();
    let has_length = matches!((algorithm, hex.len()), ("sha256", 64) | ("sha512", 128));
    has_length && hex.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

/// One spelling for all that mean the same. It leaves the login out.
impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::Registry(reference) => reference.fmt(f),
            Self::Daemon { program: "docker", name } => write!(f, "dockerd://{name}"),
            Self::Daemon { program, name } => write!(f, "{program}://{name}"),
        }
    }
}

impl Reference {
    fn parse(text: &str) -> Result<Self, &'static str> {
        let (rest, digest) = match text.rsplit_once('@') {
            Some((rest, digest)) if is_digest(digest) => (rest, Some(digest.to_owned())),
            Some((_, digest)) if digest.starts_with("sha256:") => {
                return Err("a digest is sha256: and 64 lower-case hexadecimal digits");
            }
            _ => (text, None),
        };
        let (login, rest) = match rest.rsplit_once('@') {
            Some(("", _)) => return Err("the login before @ is empty"),
            Some((login, rest)) => (Some(login.to_owned()), rest),
            None => (None, rest),
        };
        let (registry, rest) = match (rest.split_once('#'), rest.split_once('/')) {
            (Some(parts), _) => parts,
            (None, Some((first, rest))) if first.contains(['.', ':']) => (first, rest),
            _ => (DOCKER_HUB, rest),
        };
        let (repository, tag) = rest.split_once(':').unwrap_or((rest, "latest"));
        if !is_made_of(registry, ".-_:[]") {
            return Err("a registry is a host's name, perhaps with a port");
        }
        let is_part = |part: &str| is_made_of(part, "._-") && !part.starts_with('.');
        if !repository.split('/').all(is_part) || repository.contains(char::is_uppercase) {
            return Err("a repository has only lower-case letters, digits and . _ - /; a file starts with / or ./");
        }
        if !is_part(tag) {
            return Err("a tag has only letters, digits and . _ -");
        }
        let mut registry = registry.to_ascii_lowercase();
        let mut repository = repository.to_owned();
        if DOCKER_HUB_NAMES.contains(&registry.as_str()) {
            registry = DOCKER_HUB.to_owned();
            if !repository.contains('/') {
                repository.insert_str(0, "library/");
            }
        }
        Ok(Self { login, registry, repository, tag: tag.to_owned(), digest })
    }
}

fn is_made_of(text: &str, marks: &str) -> bool {
    !text.is_empty() && text.chars().all(|letter| letter.is_ascii_alphanumeric() || marks.contains(letter))
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let registry = if self.registry == DOCKER_HUB { "docker.io" } else { &self.registry };
        match &self.digest {
            Some(digest) => write!(f, "{registry}#{}@{digest}", self.repository),
            None => write!(f, "{registry}#{}:{}", self.repository, self.tag),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Name, Invalid> {
        Name::parse(text.as_ref(), Path::new("/absent"))
    }

    #[test]
    fn each_spelling_names_its_registry_repository_and_version() {
        let hex = "0123456789abcdef".repeat(4);
        for (text, expected) in [
            ("ubuntu", "docker.io#library/ubuntu:latest"),
            ("team/tool:1.2", "docker.io#team/tool:1.2"),
            ("index.docker.io/ubuntu", "docker.io#library/ubuntu:latest"),
            ("registry.example#team/tool:1.2", "registry.example#team/tool:1.2"),
            ("docker://Registry.example/team/tool:V1", "registry.example#team/tool:V1"),
            ("head:5000#tool", "head:5000#tool:latest"),
            ("head:5000/tool", "head:5000#tool:latest"),
            ("[::1]:5000/tool", "[::1]:5000#tool:latest"),
            ("localhost/tool", "docker.io#localhost/tool:latest"),
            ("localhost#tool", "localhost#tool:latest"),
            ("tool@sha256:HEX", "docker.io#library/tool@sha256:HEX"),
            ("ann@head#tool:1.2@sha256:HEX", "head#tool@sha256:HEX"),
            ("head#odd.sqsh", "head#odd.sqsh:latest"),
            ("dockerd://tool:1", "dockerd://tool:1"),
            ("./a/./b.sqsh", "/absent/a/b.sqsh"),
            ("Train+1.sqsh", "/absent/Train+1.sqsh"),
            ("/images/any", "/images/any"),
        ] {
            assert_eq!(parse(&text.replace("HEX", &hex)).unwrap().to_string(), expected.replace("HEX", &hex));
        }
    }

    #[test]
    fn a_login_may_hold_dollars_and_at_signs() {
        for login in ["ann", "$oauthtoken", "ann@site.example"] {
            let Ok(Name::Registry(reference)) = parse(&format!("{login}@registry.example#tool")) else { panic!() };
            assert_eq!(reference.login.as_deref(), Some(login));
        }
    }

    #[test]
    fn ill_formed_names_are_refused() {
        for text in ["", "Tool", "a//b", "a/../b", "a:", "a:b?c", "a@sha256:12", "@a", "#a", "ftp://a", "dockerd://-x"]
        {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}
