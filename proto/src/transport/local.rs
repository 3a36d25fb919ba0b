//! Unix sockets, on which the kernel says who is at the other end.

use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::fs::{DirBuilderExt, FileTypeExt, OpenOptionsExt};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::Duration;

use nix::sys::socket::{self, AddressFamily, Backlog, SockFlag, SockType, UnixAddr, getsockopt, sockopt};
use nix::sys::stat::{Mode, umask};

use super::channel::Channel;
use super::handshake::Label;
use crate::{Refusal, Response};

/// The room for a path in `sockaddr_un`.
const LONGEST_PATH: usize = 107;

/// The user and group of the process at the other end.
pub fn peer(socket: &impl AsFd) -> io::Result<(u32, u32)> {
    let credentials = getsockopt(socket, sockopt::PeerCredentials)?;
    Ok((credentials.uid(), credentials.gid()))
}

/// Connects without waiting: a listener with a full backlog gives `WouldBlock`. The socket is non-blocking.
pub fn connect(path: &Path) -> io::Result<UnixStream> {
    let socket = new_socket()?;
    with_address(path, |address| socket::connect(socket.as_raw_fd(), address))?;
    Ok(socket.into())
}

fn new_socket() -> io::Result<OwnedFd> {
    Ok(socket::socket(AddressFamily::Unix, SockType::Stream, SockFlag::SOCK_CLOEXEC | SockFlag::SOCK_NONBLOCK, None)?)
}

/// A path that is too long for a socket address is reached through its folder's descriptor.
fn with_address(path: &Path, call: impl FnOnce(&UnixAddr) -> nix::Result<()>) -> io::Result<()> {
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) if path.as_os_str().len() > LONGEST_PATH => {
            let folder = File::options().read(true).custom_flags(libc::O_PATH).open(folder)?;
            Ok(call(&UnixAddr::new(&Path::new(&format!("/proc/self/fd/{}", folder.as_raw_fd())).join(name))?)?)
        }
        _ => Ok(call(&UnixAddr::new(path)?)?),
    }
}

/// A socket that every user may connect to. Its file goes when it is dropped.
pub struct Listener {
    socket: OwnedFd,
    path: PathBuf,
}

impl Listener {
    /// Takes the place of a socket that a killed daemon left, but not of a live one. It changes the umask for a moment,
    /// so call it before other threads make files.
    pub fn bind(path: &Path) -> io::Result<Self> {
        // A chmod afterwards would follow whatever had been put at the path meanwhile.
        let previous = umask(Mode::empty());
        let bound = Self::bind_openly(path);
        umask(previous);
        bound.map_err(|error| io::Error::new(error.kind(), format!("cannot listen on {}: {error}", path.display())))
    }

    fn bind_openly(path: &Path) -> io::Result<Self> {
        if let Some(folder) = path.parent() {
            fs::DirBuilder::new().recursive(true).mode(0o755).create(folder)?;
        }
        if fs::symlink_metadata(path).is_ok_and(|found| found.file_type().is_socket()) {
            match connect(path) {
                Err(error) if error.kind() == io::ErrorKind::ConnectionRefused => fs::remove_file(path)?,
                _ => return Err(io::Error::new(io::ErrorKind::AddrInUse, "another daemon is listening there")),
            }
        }
        let socket = new_socket()?;
        with_address(path, |address| socket::bind(socket.as_raw_fd(), address))?;
        socket::listen(&socket, Backlog::MAXALLOWABLE)?;
        Ok(Self { socket, path: path.to_owned() })
    }

    /// The same socket, for the current tokio runtime.
    pub fn to_tokio(&self) -> io::Result<tokio::net::UnixListener> {
        tokio::net::UnixListener::from_std(self.socket.try_clone()?.into())
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        // It fails where the daemon has given up root since, and then the next start replaces the file.
        let _ = fs::remove_file(&self.path);
    }
}

/// The next connection, with its user and group. Running out of descriptors is waited out.
pub async fn accept(listener: &tokio::net::UnixListener) -> (OwnedFd, u32, u32) {
    loop {
        let accepted = listener.accept().await.and_then(|(socket, _)| Ok((peer(&socket)?, socket.into_std()?)));
        match accepted {
            Ok(((uid, gid), socket)) => return (socket.into(), uid, gid),
            Err(error) => {
                tracing::error!("cannot accept a command's connection: {error}");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
}

/// Tells a command why it is not served, without waiting for it, so that it cannot keep the descriptor.
pub fn turn_away(socket: OwnedFd, refusal: Refusal) {
    tracing::debug!("a command is turned away: {refusal}");
    let mut channel = Channel::local(socket, Label::default());
    // It fails only if the command has left.
    let _ = channel.queue(&Response::Refused(refusal)).and_then(|()| channel.flush());
}

/// The label with which a daemon tells a command which of the SlurmctldHost lines is answering.
pub fn controller_label(index: usize) -> Label {
    (index as u128).to_be_bytes()
}

pub fn controller_index(label: Label) -> usize {
    usize::try_from(u128::from_be_bytes(label)).unwrap_or(usize::MAX)
}
