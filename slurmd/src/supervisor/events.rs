//! The supervisor's loop: what the daemon, commands, tasks and the MPI server say.

use std::os::fd::{AsFd, OwnedFd};
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use proto::stream::{FromStep, ToStep};

use super::clients::{ClientId, Role};
use super::step::Step;
use crate::plan::{Delivery, Order, Report};

/// How long epilogs and the last output may take, at least, in a step that is being ended.
const LAST_WORDS: Duration = Duration::from_secs(5);

#[derive(Clone, Copy)]
enum Source {
    Daemon,
    Listener,
    Client(ClientId),
    Output(usize),
    Input,
    Mpi,
    Prober,
    Container,
    Children,
}

/// False if the deadline came before `done` held.
pub fn serve_until(step: &mut Step, deadline: Option<Instant>, done: impl Fn(&Step) -> bool) -> bool {
    loop {
        step.flush();
        if done(step) {
            return true;
        }
        if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            return false;
        }
        for source in wait(step, deadline.into_iter().chain(step.next_timer()).min()) {
            match source {
                Source::Daemon => hear_daemon(step),
                Source::Listener => step.daemon.accept(),
                Source::Client(id) => hear_client(step, id),
                Source::Output(index) => step.streams.read(index, &mut step.clients),
                Source::Input => {}
                Source::Mpi => step.hear_mpi(),
                Source::Prober => step.replica.hear_prober(&step.plan, &mut step.children, &mut step.daemon),
                Source::Container => {
                    if let Some(progress) = step.container.hear() {
                        step.clients.tell_launcher(&FromStep::Notice(progress));
                    }
                }
                Source::Children => step.reap(),
            }
        }
        step.run_timers();
    }
}

/// Waits for something that the user controls, and so not for long once the step is being ended.
pub fn serve_while_user_may_delay(step: &mut Step, is_pending: impl Fn(&Step) -> bool) {
    serve_until(step, None, |step| !is_pending(step) || step.is_ending());
    let deadline = Instant::now() + step.plan.settings.kill_wait().max(LAST_WORDS);
    serve_until(step, Some(deadline), |step| !is_pending(step));
}

fn wait(step: &Step, deadline: Option<Instant>) -> Vec<Source> {
    let readable = PollFlags::POLLIN;
    let mut watched = Vec::new();
    watched.extend(step.daemon.connection.iter().map(|socket| (Source::Daemon, socket.as_fd(), readable)));
    watched.extend(step.daemon.listener.iter().map(|socket| (Source::Listener, socket.as_fd(), readable)));
    watched.extend(step.clients.interests().map(|(id, socket, events)| (Source::Client(id), socket, events)));
    watched.extend(step.streams.input.blocked().map(|sink| (Source::Input, sink, PollFlags::POLLOUT)));
    if step.clients.has_room() {
        watched.extend(step.streams.sources().map(|(index, source)| (Source::Output(index), source, readable)));
    }
    if let Some(channel) = &step.mpi.channel {
        watched.push((Source::Mpi, channel.as_fd(), channel.interest()));
    }
    watched.extend(step.replica.source().map(|pipe| (Source::Prober, pipe, readable)));
    watched.extend(step.container.socket.iter().map(|socket| (Source::Container, socket.as_fd(), readable)));
    watched.push((Source::Children, step.children.as_fd(), readable));

    let mut polled: Vec<PollFd> = watched.iter().map(|&(_, file, events)| PollFd::new(file, events)).collect();
    let timeout = deadline.map_or(PollTimeout::NONE, |deadline| {
        let millis = deadline.saturating_duration_since(Instant::now()).as_micros().div_ceil(1000);
        PollTimeout::try_from(millis).unwrap_or(PollTimeout::MAX)
    });
    let _ = poll(&mut polled, timeout);
    let ready = watched.iter().zip(&polled).filter(|(_, polled)| polled.any() != Some(false));
    ready.map(|(&(source, ..), _)| source).collect()
}

fn hear_daemon(step: &mut Step) {
    let Some((order, descriptors)) = step.daemon.receive() else { return };
    match order {
        Order::Serve => admit(step, descriptors),
        Order::Signal(delivery) => step.deliver(delivery),
        Order::End(cause) => step.terminate(cause),
        Order::Present => step.daemon.introduce(),
        Order::Take => {}
        Order::Renew(lease) => step.renew_lease(lease),
        Order::Extend(seen_ms) => step.lease.extend(seen_ms),
        Order::Suspend => step.suspend(),
        Order::Resume => step.resume(),
        Order::Notify(text) => step.notice(&text),
        Order::Examine(token) => step.report_activity(token),
        Order::Measure(token) => {
            let usage = proto::Usage { pids: super::usage::pids(&step.children), ..step.sample() };
            step.daemon.report(&Report::Measured(token, Box::new(usage)));
        }
    }
}

fn admit(step: &mut Step, sockets: Vec<OwnedFd>) {
    for socket in sockets {
        let id = step.clients.admit(socket, &step.plan.start.secret);
        hear_client(step, id);
    }
}

fn hear_client(step: &mut Step, id: ClientId) {
    for message in step.clients.read(id) {
        match (step.clients.role(id), message) {
            (Some(Role::Unproven), opening) => greet(step, id, opening),
            (None | Some(Role::Dismissed), _) => {}
            (_, ToStep::Input(data)) => step.streams.input.push(id, data.0),
            (_, ToStep::Resize(size)) => step.streams.resize(size),
            (_, ToStep::Signal(signal)) => step.deliver(Delivery { signal, ..Delivery::default() }),
            (_, ToStep::Terminate(cause)) => step.terminate(cause),
            (_, ToStep::EndOfInput) => step.streams.input.end(),
            (Some(Role::Launcher), message @ ToStep::Peers(_)) => step.mpi.forward(message, step.has_started),
            _ => {}
        }
    }
}

fn greet(step: &mut Step, id: ClientId, opening: ToStep) {
    let refusal = match opening {
        ToStep::Launch(launch) if step.launch.is_none() => {
            if let Some(seconds) = launch.silence_seconds {
                step.clients.limit_silence(Duration::from_secs(seconds));
            }
            step.launch = Some(launch.into());
            return step.clients.appoint(id, Role::Launcher);
        }
        ToStep::Attach if step.has_started && !step.plan.is_batch() => {
            step.clients.send(id, &FromStep::Started(step.children.describe_tasks()));
            return step.clients.appoint(id, Role::Watcher);
        }
        ToStep::AwaitDisplay => return super::display::await_program(step, id),
        ToStep::Connect(port) => return super::tunnel::open(step, id, port),
        ToStep::Launch(_) => "has been launched already",
        ToStep::Attach if step.has_started => "is a batch script, whose output goes to files",
        _ => "has not been launched yet",
    };
    step.clients.send(id, &FromStep::Failed(format!("step {} {refusal}", step.plan.start.step)));
    step.clients.dismiss(id);
}
