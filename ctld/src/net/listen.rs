//! Accepting connections, and finding out what each is for.

use std::collections::BTreeMap;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, ToSocketAddrs};
use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use conf::Config;
use nix::sys::socket::{self, AddressFamily, Backlog, SockFlag, SockType, SockaddrStorage, setsockopt, sockopt};
use proto::transport::{self, Channel, Dialer, Error, Link, Opening, Peer, local};
use service::short_hostname;
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::blocking::off_thread;
use super::command::Origin;
use super::server::Server;
use super::{command, configless, node};
use crate::clock;

/// How long a peer has to prove itself.
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a daemon's spare link is kept without a command on it.
const IDLE_TIMEOUT: Duration = Duration::from_secs(300);
const LONGEST_HOST_NAME: usize = 255;

/// Opens SlurmctldPort on every address, or under `NoCtldInAddrAny` on this controller's own.
pub(crate) fn bind(config: &Config, place: usize) -> io::Result<TcpListener> {
    let port = config.client.slurmctld_port;
    let bound = || {
        if config.daemons.slurmctld_listens_on_any {
            return match bind_to((Ipv6Addr::UNSPECIFIED, port).into()) {
                Err(error) if error.kind() != io::ErrorKind::AddrInUse => bind_to((Ipv4Addr::UNSPECIFIED, port).into()),
                bound => bound,
            };
        }
        let addresses = (config.client.controllers[place].address.as_str(), port).to_socket_addrs()?;
        bind_to(addresses.min_by_key(SocketAddr::is_ipv6).ok_or(io::ErrorKind::AddrNotAvailable)?)
    };
    bound().map_err(|error| io::Error::new(error.kind(), format!("cannot listen on port {port}: {error}")))
}

/// With the longest backlog that the kernel allows, since every node dials at once after a restart.
fn bind_to(address: SocketAddr) -> io::Result<TcpListener> {
    let family = if address.is_ipv6() { AddressFamily::Inet6 } else { AddressFamily::Inet };
    let socket = socket::socket(family, SockType::Stream, SockFlag::SOCK_CLOEXEC | SockFlag::SOCK_NONBLOCK, None)?;
    setsockopt(&socket, sockopt::ReuseAddr, &true)?;
    if address.is_ipv6() {
        setsockopt(&socket, sockopt::Ipv6V6Only, &false)?;
    }
    socket::bind(socket.as_raw_fd(), &SockaddrStorage::from(address))?;
    socket::listen(&socket, Backlog::MAXALLOWABLE)?;
    Ok(socket.into())
}

async fn accept(port: &tokio::net::TcpListener) -> (OwnedFd, IpAddr) {
    loop {
        match port.accept().await.and_then(|(socket, peer)| Ok((socket.into_std()?, peer))) {
            Ok((socket, peer)) => return (socket.into(), peer.ip().to_canonical()),
            Err(error) => {
                tracing::error!("cannot accept a connection: {error}");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
}

/// While another controller serves: sends those who dial on to the next address, and passes local commands to it.
pub(crate) async fn stand_by(port: &TcpListener, socket: Option<&local::Listener>, dialer: &Dialer) -> io::Result<()> {
    let port = tokio::net::TcpListener::from_std(port.try_clone()?)?;
    let turn_away = async {
        loop {
            let (_, address) = accept(&port).await;
            tracing::trace!("the connection from {address} is closed, because this controller stands by");
        }
    };
    let Some(socket) = socket else { return turn_away.await };
    tokio::select! {
        result = turn_away => result,
        result = transport::forward(socket, dialer.clone()) => result,
    }
}

/// Accepts connections until the result is dropped.
pub(crate) fn listen(
    server: &Arc<Server>,
    port: &TcpListener,
    socket: Option<&local::Listener>,
) -> io::Result<JoinSet<()>> {
    let port = tokio::net::TcpListener::from_std(port.try_clone()?)?;
    let socket = socket.map(local::Listener::to_tokio).transpose()?;
    let server = Arc::clone(server);
    let mut listeners = JoinSet::new();
    listeners.spawn(async move {
        server.directory.catch_up().await;
        let mut tasks = JoinSet::new();
        tasks.spawn(Arc::clone(&server.directory).follow());
        tasks.spawn(super::import::clean_up(Arc::clone(&server.hub), Arc::clone(&server.importing)));
        tasks.spawn(accept_remote(Arc::clone(&server), port));
        if let Some(socket) = socket {
            tasks.spawn(accept_local(server, socket));
        }
        while tasks.join_next().await.is_some() {}
    });
    Ok(listeners)
}

async fn accept_local(server: Arc<Server>, listener: tokio::net::UnixListener) {
    let host: Arc<str> = short_hostname().into();
    loop {
        let (socket, uid, gid) = local::accept(&listener).await;
        let user = match server.users.admit(uid) {
            Ok(user) => user,
            Err(refusal) => {
                local::turn_away(socket, refusal);
                continue;
            }
        };
        let server = Arc::clone(&server);
        let host = Arc::clone(&host);
        tokio::spawn(async move {
            let channel = Channel::local(socket, local::controller_label(server.place));
            let serve = async {
                let mut link = timeout(HANDSHAKE_TIMEOUT, Link::open(channel)).await??;
                command::serve(&server, &mut link, Ok(user), Origin { uid, gid, host: &host, address: None }).await
            };
            match serve.await {
                Ok(()) | Err(Error::Closed) => {}
                Err(error) => tracing::debug!("a command of uid {uid} was cut off: {error}"),
            }
        });
    }
}

/// Strangers cannot use up the descriptors: past a bound, each new one pushes out the one that has waited longest.
async fn accept_remote(server: Arc<Server>, listener: tokio::net::TcpListener) {
    let most = (transport::connections_per_user() / 2).min(8192);
    let mut unproven: BTreeMap<u64, oneshot::Sender<()>> = BTreeMap::new();
    for serial in 0u64.. {
        let (socket, address) = accept(&listener).await;
        if serial.is_multiple_of(64) {
            unproven.retain(|_, waiting| !waiting.is_closed());
        }
        if unproven.len() >= most {
            unproven.pop_first();
        }
        let (sender, pushed_out) = oneshot::channel();
        unproven.insert(serial, sender);
        let server = Arc::clone(&server);
        tokio::spawn(async move {
            // Boxed, so that a node's long-lived task does not keep the room that the handshake needed.
            let proved = tokio::select! {
                proved = timeout(HANDSHAKE_TIMEOUT, Box::pin(server.auth.accept(socket))) => proved.ok(),
                _ = pushed_out => None,
            };
            let served = match proved.unwrap_or(Err(Error::TimedOut)) {
                Ok((link, peer, opening)) => serve_remote(&server, link, peer, opening, address).await,
                Err(error) => Err(error),
            };
            match served {
                Ok(()) | Err(Error::Closed) => {}
                Err(error @ (Error::Authentication(_) | Error::Version { .. })) => {
                    log_refusal(&server, &format!("{}, from {address}: {error}", transport::NOT_AUTHENTIC));
                }
                Err(error) => tracing::debug!("the connection from {address} was cut off: {error}"),
            }
        });
    }
}

async fn serve_remote(
    server: &Server,
    mut link: Link,
    peer: Peer,
    mut opening: Opening,
    from: IpAddr,
) -> transport::Result<()> {
    loop {
        match opening {
            Opening::Node => {
                check_node(server, peer).await?;
                return node::serve(server, link, from).await;
            }
            Opening::Configuration => {
                let config = server.hub.config();
                let is_daemon = check_node(server, peer).await.is_ok();
                let files =
                    off_thread(move || configless::files(&config, is_daemon)).await.map_err(io::Error::other)?;
                return timeout(HANDSHAKE_TIMEOUT, link.writer.send(&files)).await?;
            }
            Opening::Command { host, .. } if host.len() > LONGEST_HOST_NAME => return Err(Error::Foreign),
            Opening::Command { uid, gid, host } => {
                let origin = match peer {
                    Peer::KeyHolder => Origin { uid, gid, host: &host, address: None },
                    Peer::User { uid, gid, origin } => {
                        // munged's own address survives NAT, but on many hosts it knows only a loopback one.
                        let is_real_address = !origin.is_loopback() && !origin.is_unspecified();
                        let address = if is_real_address { origin.into() } else { from };
                        Origin { uid, gid, host: &host, address: Some(address) }
                    }
                };
                Box::pin(command::serve(server, &mut link, server.users.admit(origin.uid), origin)).await?;
            }
        }
        // Only a daemon uses a link again; a user's idle one would count against no limit.
        if peer != Peer::KeyHolder {
            return Ok(());
        }
        opening = timeout(IDLE_TIMEOUT, link.reader.receive()).await??;
    }
}

async fn check_node(server: &Server, peer: Peer) -> transport::Result<()> {
    let Peer::User { uid: uid @ 1.., .. } = peer else { return Ok(()) };
    let name = server.hub.config().client.slurmd_user.clone();
    match server.directory.identify_name(&name, "").await {
        Ok(user) if user.uid == uid => Ok(()),
        _ => Err(Error::Authentication(format!("uid {uid} is not SlurmdUser, and cannot be a node"))),
    }
}

/// At most ten lines a second, so that a stranger cannot fill the disk through the log.
fn log_refusal(server: &Server, text: &str) {
    let tick = clock::now() / 100;
    if server.last_refusal.swap(tick, Ordering::Relaxed) != tick {
        tracing::error!("{text}");
    }
}
