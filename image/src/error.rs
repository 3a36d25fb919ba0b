//! Why an image cannot be had. Each message names the cause, and the remedy where there is one.

use std::io;
use std::path::{Path, PathBuf};

use crate::progress::Size;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Name(#[from] conf::Invalid),
    #[error("there is no image file {}; check the path, and that this node can see it", .0.display())]
    NoFile(PathBuf),
    #[error("cannot {action} {}: {source}", path.display())]
    Io { action: &'static str, path: PathBuf, source: io::Error },
    #[error("{key} is \"{value}\", which is not {wanted}; correct it in enroot.conf or the environment")]
    Setting { key: String, value: String, wanted: &'static str },
    #[error("cannot expand {what}: {said}")]
    Expansion { what: String, said: String },
    #[error("cannot use the folder {}: {source}; set {key} in enroot.conf to one that each user may write", path.display())]
    Folder { key: &'static str, path: PathBuf, source: io::Error },
    #[error("{} is not a folder of this user's; remove it, or set {key} in enroot.conf", path.display())]
    ForeignFolder { key: &'static str, path: PathBuf },
    #[error("{}, line {line}: expected \"machine HOST login NAME password SECRET\"", file.display())]
    Credentials { file: PathBuf, line: usize },
    #[error("{} has no password for {login} at {host}; add \"machine {host} login {login} password SECRET\"", file.display())]
    NoPassword { file: PathBuf, host: String, login: String },
    #[error("{host} refused the login {login} for {image}; check the image's name, and the password in {}", file.display())]
    LoginRefused { host: String, login: String, image: String, file: PathBuf },
    #[error(
        "{image} does not exist, or needs a login; for a login, add \"machine {host} login NAME password SECRET\" to {}",
        file.display()
    )]
    LoginNeeded { host: String, image: String, file: PathBuf },
    #[error("the registry has no image {0}; check its name and tag")]
    NoImage(String),
    #[error(
        "cannot reach {url}: {cause}; check the name and the proxy variables. \
         HTTPS is used, unless enroot.conf sets ENROOT_ALLOW_HTTP"
    )]
    Unreachable { url: String, cause: String },
    #[error("{url} answered with status {status}{said}")]
    Status { url: String, status: u16, said: String },
    #[error("cannot understand {what}: {why}")]
    Malformed { what: String, why: String },
    #[error("{image} is not built for linux/{wanted}, only for {found}; use an image for this architecture")]
    Architecture { image: String, wanted: String, found: String },
    #[error("wrong digest: {what} should be {expected}, but what arrived is {found}; push the image again")]
    WrongDigest { what: &'static str, expected: String, found: String },
    #[error("layer {layer} is refused: \"{}\" leads outside the image's root; build the image again", path.display())]
    Escapes { layer: String, path: PathBuf },
    #[error("cannot unpack layer {layer}: {source}")]
    Layer { layer: String, source: io::Error },
    #[error("{} is not a squashfs file; make one with \"trestle image import\"", .0.display())]
    NotSquashfs(PathBuf),
    #[error("{} is not a regular file, so no image is written in its place", .0.display())]
    NotRegular(PathBuf),
    #[error("{} is damaged: {why}; copy or import it again", path.display())]
    Damaged { path: PathBuf, why: String },
    #[error("{program} is not installed on this node; install {package}")]
    NoTool { program: String, package: &'static str },
    #[error("{program} failed: {said}")]
    Tool { program: String, said: String },
    #[error(
        "the image cache {} is full: it may hold {limit}, and what is in use cannot go; \
         raise TRESTLE_CACHE_SIZE in enroot.conf",
        folder.display()
    )]
    OverLimit { folder: PathBuf, limit: Size },
    #[error(
        "the image cache {} is full: no space is left on its file system; free some, or move {key} in enroot.conf",
        folder.display()
    )]
    DiskFull { key: &'static str, folder: PathBuf },
}

impl Error {
    /// For `map_err`.
    pub(crate) fn io<E: Into<io::Error>>(action: &'static str, path: &Path) -> impl FnOnce(E) -> Self {
        move |source| Self::Io { action, path: path.to_owned(), source: source.into() }
    }

    pub(crate) fn malformed(what: impl ToString, why: impl ToString) -> Self {
        Self::Malformed { what: what.to_string(), why: why.to_string() }
    }
}
