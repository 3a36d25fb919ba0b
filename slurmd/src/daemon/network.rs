//! The link to the controller, and the port on which srun reaches steps.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::os::fd::AsFd;
use std::sync::Arc;
use std::time::Duration;

use nix::sys::socket::{setsockopt, sockopt};
use proto::Wire;
use proto::node::{FromNode, ToNode};
use proto::stream::{PREFACE_LENGTH, read_preface};
use proto::transport::{self, Backoff, Dialer, Reader, Writer};
use tokio::io::AsyncReadExt;
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::Semaphore;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::time::timeout;

use super::host::Event;

const PREFACE_PATIENCE: Duration = Duration::from_secs(10);
/// Connections that have yet to name a step.
const MOST_NAMELESS: usize = 512;
const PAUSE_AFTER_REJECTION: Duration = Duration::from_secs(1);

/// Keeps a link to the controller for as long as the daemon runs.
pub async fn stay_linked(dialer: Dialer, events: UnboundedSender<Event>) {
    let mut backoff = Backoff::default();
    let mut epoch = 0;
    let mut logged = String::new();
    loop {
        let mut link = dialer.node_link(&mut backoff).await;
        let (outbox, queue) = unbounded_channel();
        let _ = events.send(Event::Linked(Some(outbox)));
        let ended = tokio::select! {
            ended = listen(&mut link.reader, &events, &mut backoff, &mut epoch) => ended,
            ended = speak(&mut link.writer, queue) => ended,
        };
        let _ = events.send(Event::Linked(None));
        drop(link);
        match ended {
            Ok(refusal) => {
                if refusal != logged {
                    tracing::error!("{refusal}");
                    logged = refusal;
                }
                tokio::time::sleep(PAUSE_AFTER_REJECTION).await;
            }
            Err(error) => {
                tracing::info!("the link to the controller was lost: {error}");
                if matches!(error, transport::Error::TimedOut) {
                    dialer.pass_over();
                }
            }
        }
        tokio::time::sleep(backoff.pause()).await;
    }
}

/// Ends with an error, or with why the two sides will not work together.
async fn listen(
    reader: &mut Reader,
    events: &UnboundedSender<Event>,
    backoff: &mut Backoff,
    highest: &mut u64,
) -> transport::Result<String> {
    let mut patience = Duration::MAX;
    loop {
        let frame = timeout(patience, reader.receive_frame()).await.map_err(|_| transport::Error::TimedOut)?;
        match ToNode::decode(frame?) {
            Ok(ToNode::Pulse { patience_ms }) => patience = Duration::from_millis(patience_ms.into()),
            Ok(ToNode::Welcome { epoch }) if epoch < *highest => {
                return Ok(format!(
                    "the controller shows epoch {epoch}, below the {highest} that this node has seen; \
                     unless another controller has taken over from it, restart slurmd"
                ));
            }
            Ok(ToNode::Welcome { epoch }) => {
                *highest = epoch;
                backoff.reset();
                tracing::debug!("registered with the controller of epoch {epoch}");
            }
            Ok(ToNode::Rejected(cause)) => return Ok(format!("the controller turned this node away: {cause}")),
            Ok(message) => drop(events.send(Event::Controller(message))),
            Err(error) => tracing::error!("the controller sent a message that this slurmd does not know: {error}"),
        }
    }
}

async fn speak(writer: &mut Writer, mut queue: UnboundedReceiver<FromNode>) -> transport::Result<String> {
    let mut batch = Vec::new();
    while queue.recv_many(&mut batch, 256).await > 0 {
        batch.drain(..).try_for_each(|message| writer.queue(&message))?;
        writer.flush().await?;
    }
    Err(transport::Error::Closed)
}

/// Listens on `address`, or on every address if there is none.
pub fn bind(address: Option<&str>, port: u16) -> io::Result<TcpListener> {
    let candidates: Vec<SocketAddr> = match address {
        Some(address) => (address, port).to_socket_addrs()?.collect(),
        None => vec![(Ipv6Addr::UNSPECIFIED, port).into(), (Ipv4Addr::UNSPECIFIED, port).into()],
    };
    let mut outcome = Err(io::Error::other("the name has no address"));
    for candidate in candidates {
        outcome = outcome.or_else(|_| bind_to(candidate));
    }
    outcome
}

fn bind_to(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    if address.is_ipv6() {
        setsockopt(&socket.as_fd(), sockopt::Ipv6V6Only, &false)?;
    }
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(4096)
}

/// Reads which step each connection is for, and no more. The supervisor checks who is calling.
pub async fn accept_commands(listener: TcpListener, events: UnboundedSender<Event>) {
    let room = Arc::new(Semaphore::new(MOST_NAMELESS));
    while let Ok(place) = Arc::clone(&room).acquire_owned().await {
        let (mut socket, peer) = match listener.accept().await {
            Ok(accepted) => accepted,
            Err(error) => {
                tracing::error!("cannot accept a connection: {error}");
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        let events = events.clone();
        tokio::spawn(async move {
            let mut preface = [0; PREFACE_LENGTH];
            if let Ok(Ok(_)) = timeout(PREFACE_PATIENCE, socket.read_exact(&mut preface)).await
                && let Some(step) = read_preface(&preface)
                && let Ok(socket) = socket.into_std()
            {
                let _ = events.send(Event::Command(step, socket.into()));
            } else {
                tracing::debug!("a connection from {peer} is dropped: it has named no step");
            }
            drop(place);
        });
    }
}
