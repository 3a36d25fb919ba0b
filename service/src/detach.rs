//! Going into the background, and telling whoever started the daemon that it is ready.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};

use nix::unistd::{self, ForkResult};

use crate::log;

/// A daemon between its start and being ready. Until then its errors reach the terminal.
#[derive(Debug)]
pub struct Startup {
    parent: Option<io::PipeWriter>,
}

impl Startup {
    /// For `-D`.
    pub fn foreground() -> Self {
        Self { parent: None }
    }

    /// Returns in a child with a session of its own. The parent exits with 0 once the child is ready, and with 1 if it
    /// dies first. Call it before any thread is started.
    pub fn background() -> io::Result<Self> {
        let (mut reader, writer) = io::pipe()?;
        // SAFETY: the process has one thread, so the child may go on as usual.
        if let ForkResult::Parent { .. } = unsafe { unistd::fork() }? {
            drop(writer);
            std::process::exit(reader.read_exact(&mut [0]).is_err().into());
        }
        unistd::setsid()?;
        Ok(Self { parent: Some(writer) })
    }

    /// Releases the parent or notifies systemd. A detached daemon lets go of its terminal here.
    pub fn ready(self) -> io::Result<()> {
        if let Err(error) = notify_systemd() {
            tracing::warn!("cannot notify systemd: {error}");
        }
        self.detach()
    }

    /// Releases the parent and lets go of the standard streams, if this is in the background.
    pub fn detach(self) -> io::Result<()> {
        let Some(mut parent) = self.parent else { return Ok(()) };
        let null = File::options().read(true).write(true).open("/dev/null")?;
        unistd::dup2_stdin(&null)?;
        unistd::dup2_stdout(&null)?;
        unistd::dup2_stderr(&null)?;
        log::leave_terminal();
        // The parent may have been interrupted, which is no reason to stop.
        let _ = parent.write_all(&[0]);
        Ok(())
    }
}

fn notify_systemd() -> io::Result<()> {
    let Some(place) = std::env::var_os("NOTIFY_SOCKET") else { return Ok(()) };
    let address = match place.as_bytes() {
        [b'@', name @ ..] => SocketAddr::from_abstract_name(name)?,
        _ => SocketAddr::from_pathname(&place)?,
    };
    UnixDatagram::unbound()?.send_to_addr(b"READY=1", &address).map(drop)
}
