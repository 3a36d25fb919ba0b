//! The one question that nodes ask each other: do you hear a controller?

use std::net::{TcpStream, ToSocketAddrs};
use std::os::fd::OwnedFd;
use std::time::{Duration, Instant};

use proto::Bytes;
use proto::lease::{QUESTION, Renewal, Testimony, Witness};
use proto::stream::preface;
use proto::transport::{self, Channel, Key, Link};
use tokio::sync::Semaphore;

const YES: &[u8] = b"yes";
const NO: &[u8] = b"no";
const LONGEST_PATIENCE: Duration = Duration::from_secs(3);

/// Bounds the descriptors that strangers can hold.
static ANSWERING: Semaphore = Semaphore::const_new(256);

/// Asks them all at once. It blocks.
pub fn ask_all(renewal: &Renewal, patience: Duration) -> Testimony {
    let key = Key::from_secret(&renewal.secret);
    let patience = patience.min(LONGEST_PATIENCE);
    let answers: Vec<bool> = std::thread::scope(|scope| {
        let asking: Vec<_> = renewal.witnesses.iter().map(|it| scope.spawn(|| ask(it, &key, patience))).collect();
        asking.into_iter().filter_map(|thread| thread.join().ok()?.ok()).collect()
    });
    let in_touch = answers.iter().filter(|&&hears| hears).count();
    Testimony { asked: renewal.witnesses.len(), in_touch, out_of_touch: answers.len() - in_touch }
}

fn ask(witness: &Witness, key: &Key, patience: Duration) -> transport::Result<bool> {
    let resolve = |host: &str| (host, witness.port).to_socket_addrs();
    let addresses = match (resolve(&witness.address), &witness.fallback_address) {
        (Err(_), Some(fallback)) => resolve(fallback)?,
        (found, _) => found?,
    };
    let mut sockets = addresses.filter_map(|address| TcpStream::connect_timeout(&address, patience).ok());
    let mut channel = Channel::dial(sockets.next().ok_or(transport::Error::TimedOut)?, key, &preface(QUESTION))?;
    let deadline = Some(Instant::now() + patience);
    channel.open(deadline)?;
    Ok(channel.receive_frame(deadline)? != NO)
}

pub async fn answer(socket: OwnedFd, secret: Bytes, is_in_touch: bool) {
    let Ok(_place) = ANSWERING.try_acquire() else {
        return tracing::debug!("another node's question is dropped: too many are being answered");
    };
    let answer = async {
        let mut link = Link::open(Channel::accept(socket, &Key::from_secret(&secret))).await?;
        link.writer.send_frame(if is_in_touch { YES } else { NO }).await
    };
    if let Ok(Err(error)) = tokio::time::timeout(LONGEST_PATIENCE, answer).await {
        tracing::debug!("another node's question was not answered: {error}");
    }
}
