//! The supervisor's end of the way to slurmd, which may stop and start again at any moment.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::{UnixListener, UnixStream};

use proto::service::Endpoint;

use crate::packet::{self, Packet};
use crate::plan::{Order, Report};

pub struct DaemonLink {
    pub listener: Option<UnixListener>,
    pub connection: Option<UnixStream>,
    /// Processes that have outlived SIGKILL. Each new daemon is told.
    stuck: Vec<u32>,
    /// Of a service's replica. Each introduction repeats it.
    endpoint: Option<Endpoint>,
}

impl DaemonLink {
    /// The daemon that started this process has connected already.
    pub fn new(listener: OwnedFd) -> Self {
        let mut link = Self { listener: Some(listener.into()), connection: None, stuck: Vec::new(), endpoint: None };
        link.accept();
        link
    }

    pub fn is_connected(&self) -> bool {
        self.connection.is_some()
    }

    /// A daemon that has started anew takes the place of the one before.
    pub fn accept(&mut self) {
        let Some(Ok((socket, _))) = self.listener.as_ref().map(UnixListener::accept) else { return };
        let _ = socket.set_nonblocking(true);
        self.connection = Some(socket);
        self.introduce();
        if self.has_reported_stuck() {
            self.report(&Report::Stuck(self.stuck.clone()));
        }
    }

    pub fn introduce(&mut self) {
        self.report(&Report::Present(std::process::id()));
        if let Some(endpoint) = self.endpoint {
            self.report(&Report::Serving(endpoint));
        }
    }

    pub fn receive(&mut self) -> Option<(Order, Vec<OwnedFd>)> {
        match packet::receive(self.connection.as_ref()?) {
            Ok(Packet::Message(order, descriptors)) => return Some((order, descriptors)),
            Ok(Packet::Unknown) => {}
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            Ok(Packet::Closed) | Err(_) => self.connection = None,
        }
        None
    }

    /// False if no daemon is there to take it.
    pub fn report(&mut self, report: &Report) -> bool {
        match report {
            Report::Stuck(pids) => self.stuck.clone_from(pids),
            Report::Serving(endpoint) => self.endpoint = Some(*endpoint),
            Report::Ended(_) => self.stuck.clear(),
            _ => {}
        }
        self.connection.take_if(|daemon| packet::send(daemon, report, &[]).is_err());
        self.is_connected()
    }

    pub fn has_reported_stuck(&self) -> bool {
        !self.stuck.is_empty()
    }

    pub fn close(&mut self) {
        self.listener = None;
        self.connection = None;
    }
}
