//! Serving a job's logs to whoever has the controller's ticket. [`proto::transport::logs`] describes the exchange.
//!
//! The files are read by a process that has become the job's user. A thread would not do: it could still read the
//! daemon's own memory, through a link to /proc.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::Stdio;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use proto::access::{LogPiece, LogRead, Ticket};
use proto::node::JobOnNode;
use proto::transport::{self, Channel, Key, Link, logs};
use proto::{Bytes, Wire};
use tokio::io::AsyncReadExt;
use tokio::process::{Child, Command};
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::host::Host;
use crate::private_folders::{self, Mount};
use crate::user::User;
use crate::{confine, plan};

const PROOF_PATIENCE: Duration = Duration::from_secs(10);
/// A command that has been silent for longer connects again.
const PATIENCE: Duration = Duration::from_secs(60);
const LARGEST_FRAME: usize = 1 << 20;
const MOST_FOR_A_USER: usize = 128;

/// Bounds the descriptors that strangers can hold.
static UNPROVEN: Semaphore = Semaphore::const_new(256);
/// Each connection holds a reference to its user's entry.
static READERS: Mutex<BTreeMap<u32, Arc<()>>> = Mutex::new(BTreeMap::new());

#[derive(Debug, thiserror::Error)]
enum Refused {
    #[error("the ticket is for node {0}")]
    OtherNode(String),
    #[error("the ticket has expired, or the node's clock is ahead of the controller's")]
    Expired,
    #[error("the ticket is for other files")]
    OtherFile,
    #[error("the job's user reads {MOST_FOR_A_USER} logs there already")]
    TooMany,
}

pub async fn serve(host: Arc<Host>, node: String, socket: OwnedFd) {
    let served = async {
        let (link, ticket) = timeout(PROOF_PATIENCE, prove(&host, socket)).await??;
        answer(&host, &node, link, &ticket).await
    };
    match served.await {
        Ok(()) | Err(transport::Error::Closed) => {}
        Err(error) => tracing::debug!("a connection that reads logs is dropped: {error}"),
    }
}

async fn prove(host: &Host, socket: OwnedFd) -> transport::Result<(Link, Ticket)> {
    let _place = UNPROVEN.try_acquire().map_err(|_| io::Error::other("too many have yet to show a ticket"))?;
    let renewal = host.spool.last_renewal().ok_or_else(|| io::Error::other("no controller has given the secret"))?;
    let mut socket = tokio::net::TcpStream::from_std(socket.into())?;
    let mut digest = logs::Digest::default();
    socket.read_exact(&mut digest).await?;
    let key = Key::from_secret(&logs::secret(&renewal.secret, &digest));
    let mut link = Link::open(Channel::accept(socket.into_std()?, &key)).await?;
    link.reader.set_limit(LARGEST_FRAME);
    let ticket = link.reader.receive_frame().await?;
    if logs::digest(ticket) != digest {
        return Err(transport::Error::Authentication("the ticket is not the one that was announced".into()));
    }
    let ticket = Ticket::decode(ticket)?;
    Ok((link, ticket))
}

async fn answer(host: &Host, node: &str, mut link: Link, ticket: &Ticket) -> transport::Result<()> {
    let readers = Arc::clone(READERS.lock().unwrap_or_else(PoisonError::into_inner).entry(ticket.uid).or_default());
    let is_crowded = Arc::strong_count(&readers) - 1 > MOST_FOR_A_USER;
    let mut reader = None;
    loop {
        let request: LogRead = timeout(PATIENCE, link.reader.receive()).await??;
        let verdict = if is_crowded { Err(Refused::TooMany) } else { check(ticket, node, &request) };
        if let Err(cause) = verdict {
            return link.writer.send(&failed(&cause)).await;
        }
        let (_, file) = match &mut reader {
            Some(reader) => reader,
            None => reader.insert(start_reader(host, ticket).await?),
        };
        file.writer.send(&request).await?;
        let piece = timeout(PATIENCE, file.reader.receive_frame()).await??;
        timeout(PATIENCE, link.writer.send_frame(piece)).await??;
    }
}

fn check(ticket: &Ticket, node: &str, request: &LogRead) -> Result<(), Refused> {
    if ticket.node != node {
        return Err(Refused::OtherNode(ticket.node.clone()));
    }
    if plan::now() > ticket.expires {
        return Err(Refused::Expired);
    }
    if ticket.paths.contains(&request.path) { Ok(()) } else { Err(Refused::OtherFile) }
}

fn failed(cause: &dyn std::error::Error) -> LogPiece {
    LogPiece { failure: Some(cause.to_string()), ..LogPiece::default() }
}

/// The process is killed when it is dropped.
async fn start_reader(host: &Host, ticket: &Ticket) -> transport::Result<(Child, Link)> {
    let owner = JobOnNode { uid: ticket.uid, gid: ticket.gid, groups: ticket.groups.clone(), ..JobOnNode::default() };
    let user = host.users.find(&owner).await;
    let folders = ticket.job.and_then(|job| host.spool.job_folders(job)).unwrap_or_default();
    let (ours, theirs) = UnixStream::pair()?;
    let mut command = Command::new("/proc/self/exe");
    command.arg0("trestle").arg("log-reader").env_clear().current_dir("/").kill_on_drop(true);
    let child = command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    let mut link = Link::open(Channel::plain(ours)).await?;
    link.writer.queue_frame(&rmp_serde::to_vec_named(&(user, folders.mounts)).map_err(io::Error::other)?)?;
    Ok((child, link))
}

/// The reader's own life. Its standard input is a socket, which names the user and the job's private folders, and
/// then brings requests.
pub fn read_logs() -> u8 {
    matches!(read_as_user(), Err(error) if !matches!(error, transport::Error::Closed)).into()
}

fn read_as_user() -> transport::Result<()> {
    let mut channel = Channel::plain(io::stdin().as_fd().try_clone_to_owned()?);
    let (user, mounts): (User, Vec<Mount>) =
        rmp_serde::from_slice(channel.receive_frame(None)?).map_err(io::Error::other)?;
    // The folders may just have gone with their job, whose other files can still be read.
    let is_private = !mounts.is_empty() && private_folders::enter(&mounts).is_ok();
    let mut kept = HashMap::new();
    confine::reset_process();
    let assumed = user.assume();
    loop {
        let request = channel.receive(None)?;
        let piece = match &assumed {
            Ok(()) if is_private => read_and_keep(&mut kept, &request).unwrap_or_else(logs::unreadable),
            Ok(()) => logs::read_here(&request),
            Err(cause) => failed(cause),
        };
        channel.send(&piece, None)?;
    }
}

/// A private file is deleted as its job ends, and whoever follows it must still get its last lines.
fn read_and_keep(kept: &mut HashMap<Bytes, File>, request: &LogRead) -> io::Result<LogPiece> {
    let file = match logs::open(request.path.as_path()) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => kept.remove(&request.path).ok_or(error)?,
        opened => opened?,
    };
    let piece = logs::read_open(&file, request);
    kept.insert(request.path.clone(), file);
    piece
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ticket_opens_its_own_files_on_its_own_node_for_a_while() {
        let ticket =
            Ticket { node: "n1".into(), expires: plan::now() + 600, paths: vec!["/out".into()], ..Ticket::default() };
        let read = |path: &str| LogRead { path: path.into(), ..LogRead::default() };
        assert!(check(&ticket, "n1", &read("/out")).is_ok());
        assert!(matches!(check(&ticket, "n1", &read("/other")), Err(Refused::OtherFile)));
        assert!(matches!(check(&ticket, "n2", &read("/out")), Err(Refused::OtherNode(_))));
        assert!(matches!(check(&Ticket { expires: 1, ..ticket }, "n1", &read("/out")), Err(Refused::Expired)));
    }
}
