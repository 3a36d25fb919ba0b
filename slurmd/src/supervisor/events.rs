//! One turn of a supervisor's loop: what the daemon, commands and the MPI server say.

use std::io;
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use std::rc::Rc;
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::socket::{SockFlag, accept4};
use proto::node::EndCause;
use proto::stream::{FromStep, ToStep};

use super::clients::{ClientId, Role};
use super::step::Delivery;
use super::{Supervisor, streams};
use crate::mpi::FromServer;
use crate::packet::{self, Packet};
use crate::plan::{Failure, Order, Report};

#[derive(Clone, Copy)]
enum Source {
    Daemon,
    Listener,
    Client(ClientId),
    Output(usize),
    Input,
    Mpi,
    Children,
}

impl Supervisor {
    /// Writes whatever can be written now.
    pub(super) fn flush(&mut self) {
        if self.started {
            self.input.advance(&mut |from, size| self.clients.input_taken(from, size));
        }
        if self.mpi.as_mut().is_some_and(|mpi| mpi.channel.flush().is_err()) {
            self.mpi = None;
        }
        self.clients.flush();
        if self.clients.take_launcher_lost() {
            if self.terminal.is_some() {
                self.signal_all(libc::SIGHUP);
            }
            self.terminate(EndCause::Cancelled);
        }
    }

    pub(super) fn turn(&mut self, deadline: Option<Instant>) {
        for source in self.wait([deadline, self.next_timer()].into_iter().flatten().min()) {
            match source {
                Source::Daemon => self.hear_daemon(),
                Source::Listener => self.accept_daemon(),
                Source::Client(id) => self.hear_client(id),
                Source::Output(index) => drop(self.outputs[index].read(&mut |message| self.clients.broadcast(message))),
                Source::Input => {}
                Source::Mpi => self.hear_mpi(),
                Source::Children => self.reap(),
            }
        }
        self.run_timers();
    }

    fn wait(&self, deadline: Option<Instant>) -> Vec<Source> {
        let readable = PollFlags::POLLIN;
        let mut watched = Vec::new();
        watched.extend(self.daemon.iter().map(|socket| (Source::Daemon, socket.as_fd(), readable)));
        watched.extend(self.listener.iter().map(|socket| (Source::Listener, socket.as_fd(), readable)));
        watched.extend(self.clients.interests().map(|(id, socket, events)| (Source::Client(id), socket, events)));
        watched.extend(self.input.blocked().map(|sink| (Source::Input, sink, PollFlags::POLLOUT)));
        if self.clients.has_room() {
            let outputs = self.outputs.iter().enumerate();
            watched.extend(outputs.filter_map(|(index, it)| Some((Source::Output(index), it.source()?, readable))));
        }
        watched.extend(self.mpi.iter().map(|mpi| (Source::Mpi, mpi.channel.as_fd(), mpi.channel.interest())));
        watched.push((Source::Children, self.child_signals.as_fd(), readable));

        let mut polled: Vec<PollFd> = watched.iter().map(|&(_, file, events)| PollFd::new(file, events)).collect();
        let timeout = deadline.map_or(PollTimeout::NONE, |deadline| {
            let millis = deadline.saturating_duration_since(Instant::now()).as_micros().div_ceil(1000);
            PollTimeout::try_from(millis).unwrap_or(PollTimeout::MAX)
        });
        let _ = poll(&mut polled, timeout);
        watched.iter().zip(&polled).filter(|(_, it)| it.any() != Some(false)).map(|(&(source, ..), _)| source).collect()
    }

    /// A daemon that has started anew takes the place of the one before.
    fn accept_daemon(&mut self) {
        let flags = SockFlag::SOCK_CLOEXEC | SockFlag::SOCK_NONBLOCK;
        let Some(Ok(socket)) = self.listener.as_ref().map(|listener| accept4(listener.as_raw_fd(), flags)) else {
            return;
        };
        // SAFETY: accept4 has just made the descriptor.
        self.daemon = Some(unsafe { OwnedFd::from_raw_fd(socket) });
        self.report(&Report::Present(std::process::id()));
        if let Some(pids) = self.stuck.clone() {
            self.report(&Report::Stuck(pids));
        }
    }

    fn hear_daemon(&mut self) {
        match self.daemon.as_ref().map(packet::receive) {
            Some(Ok(Packet::Message(order, descriptors))) => self.obey(order, descriptors),
            Some(Ok(Packet::Unknown)) => {}
            Some(Err(error)) if error.kind() == io::ErrorKind::WouldBlock => {}
            _ => self.daemon = None,
        }
    }

    fn obey(&mut self, order: Order, descriptors: Vec<OwnedFd>) {
        match order {
            Order::Serve => {
                for socket in descriptors {
                    let id = self.clients.admit(socket, &self.plan.start.secret);
                    self.hear_client(id);
                }
            }
            Order::Signal { signal, children, whole_job, grace_secs } => {
                self.deliver(Delivery { signal, children, whole_job, grace_secs });
            }
            Order::End(cause) => self.terminate(cause),
            Order::Present => drop(self.report(&Report::Present(std::process::id()))),
            Order::Take => {}
            Order::Renew(lease) => self.renew(lease),
            Order::Extend(seen_ms) => self.fence.extend(seen_ms),
            Order::Suspend => self.suspend(),
            Order::Resume => self.resume(),
            Order::Notify(text) => self.notice(&text),
            Order::Measure(token) => {
                let usage = self.sample();
                self.report(&Report::Measured(token, Box::new(usage)));
            }
        }
    }

    fn hear_client(&mut self, id: ClientId) {
        for message in self.clients.read(id) {
            match (self.clients.role(id), message) {
                (Some(Role::Unproven), opening) => self.greet(id, opening),
                (None | Some(Role::Dismissed), _) => {}
                (_, ToStep::Input(data)) => self.input.push(id, data.0),
                (_, ToStep::Resize(size)) => self.terminal.iter().for_each(|terminal| streams::resize(terminal, size)),
                (_, ToStep::Signal(signal)) => self.deliver(Delivery { signal, ..Delivery::default() }),
                (_, ToStep::Terminate(cause)) => self.terminate(cause),
                (Some(Role::Launcher), ToStep::EndOfInput) => self.input.end(),
                (Some(Role::Launcher), message @ ToStep::Peers(_)) => match &mut self.mpi {
                    Some(mpi) => drop(mpi.channel.queue(&message)),
                    None if !self.started => self.early_peers.push(message),
                    None => {}
                },
                _ => {}
            }
        }
    }

    fn greet(&mut self, id: ClientId, opening: ToStep) {
        let refusal = match opening {
            ToStep::Launch(launch) if self.launch.is_none() => {
                if let Some(seconds) = launch.silence_seconds {
                    self.clients.limit_silence(Duration::from_secs(seconds));
                }
                self.launch = Some(Rc::from(launch));
                return self.clients.appoint(id, Role::Launcher);
            }
            ToStep::Attach if self.started && self.plan.start.batch.is_none() => {
                self.clients.send(id, &self.started_message());
                return self.clients.appoint(id, Role::Watcher);
            }
            ToStep::Launch(_) => "has been launched already",
            ToStep::Attach if self.started => "is a batch script, whose output goes to files",
            _ => "has not been launched yet",
        };
        self.clients.send(id, &FromStep::Failed(format!("step {} {refusal}", self.plan.start.step)));
        self.clients.dismiss(id);
    }

    pub(super) fn hear_mpi(&mut self) {
        let Some(mut mpi) = self.mpi.take() else { return };
        if mpi.channel.fill().is_err() {
            return;
        }
        while let Some(message) = FromServer::take(&mut mpi.channel) {
            match message {
                FromServer::Ready(environments) => mpi.environments = Some(environments),
                FromServer::Failed(cause) => drop(self.failure.get_or_insert(Failure::Launch(cause))),
                FromServer::Peers(message) => self.clients.tell_launcher(&FromStep::Peers(message)),
                FromServer::Active(rank, true) => drop(mpi.active.insert(rank)),
                FromServer::Active(rank, false) => drop(mpi.active.remove(&rank)),
                FromServer::Abort { rank, code, message } => {
                    mpi.active.clear();
                    // What the task said of its reasons comes first.
                    self.drain_outputs_of(rank);
                    self.clients.tell_launcher(&FromStep::Abort { rank, code, message });
                }
            }
        }
        self.mpi = Some(mpi);
    }
}
