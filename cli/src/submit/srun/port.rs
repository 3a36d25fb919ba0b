//! SLURM_SRUN_COMM_PORT. srun dials its nodes and listens nowhere, but programs take this number as one that is the same
//! in all of a step's tasks and differs between steps.

use std::os::fd::{AsRawFd, OwnedFd};

use nix::sys::socket::{AddressFamily, SockFlag, SockType, SockaddrIn, bind, getsockname, socket};

/// A port that is bound for as long as this lives, and refuses every connection.
pub(super) struct HeldPort {
    pub number: u16,
    _socket: OwnedFd,
}

impl HeldPort {
    pub fn take() -> nix::Result<Self> {
        let socket = socket(AddressFamily::Inet, SockType::Stream, SockFlag::SOCK_CLOEXEC, None)?;
        bind(socket.as_raw_fd(), &SockaddrIn::new(0, 0, 0, 0, 0))?;
        let address: SockaddrIn = getsockname(socket.as_raw_fd())?;
        Ok(Self { number: address.port(), _socket: socket })
    }
}
