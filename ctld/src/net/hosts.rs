//! The host that a command runs on, where no daemon vouches for it.

use std::net::{IpAddr, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use nix::ifaddrs::getifaddrs;
use nix::sys::socket::SockaddrStorage;
use service::short_hostname;
use trestle_core::{Snapshot, short_name};

use super::blocking::Cache;

const LIFE: Duration = Duration::from_secs(60);
/// A name that did not lead to the address may have met a passing fault of DNS.
const MISMATCH_LIFE: Duration = Duration::from_secs(5);

/// Whether a name leads to an address.
#[derive(Default)]
pub(super) struct Hosts(Cache<(String, IpAddr), bool>);

impl Hosts {
    /// The name that the command gave if that leads to the address that it came from, and else the address.
    pub async fn name(&self, snapshot: Arc<Snapshot>, claimed: &str, address: IpAddr) -> String {
        if is_own(address) {
            return short_hostname();
        }
        let key = (short_name(claimed).to_owned(), address);
        let name = key.0.clone();
        let was_proven = self.0.last(&key) == Some(true);
        let look_up = move || {
            let resolve = |host: &str| (host, 0).to_socket_addrs().into_iter().flatten();
            let mut found = spellings(&snapshot, &name).into_iter().flat_map(resolve).peekable();
            // Without any answer DNS may be away.
            if found.peek().is_none() { was_proven } else { found.any(|own| own.ip().to_canonical() == address) }
        };
        let life = if was_proven { LIFE } else { MISMATCH_LIFE };
        match self.0.get(key.clone(), life, was_proven, look_up).await {
            Some(true) => key.0,
            _ => address.to_string(),
        }
    }
}

fn is_own(address: IpAddr) -> bool {
    let of = |own: SockaddrStorage| {
        let v4 = own.as_sockaddr_in().map(|own| IpAddr::from(own.ip()));
        v4.or(own.as_sockaddr_in6().map(|own| own.ip().into()))
    };
    address.is_loopback()
        || getifaddrs().into_iter().flatten().any(|interface| interface.address.and_then(of) == Some(address))
}

/// A short name, and what the configuration says of the host that has it. A domain that the user gave is never used.
fn spellings<'a>(snapshot: &'a Snapshot, name: &'a str) -> Vec<&'a str> {
    let listed = snapshot.policy.partitions.iter().flat_map(|partition| partition.config.alloc_nodes.iter().flatten());
    let mut all: Vec<&str> = listed.map(String::as_str).filter(|host| short_name(host) == name).collect();
    all.push(name);
    all.extend(snapshot.nodes.named(name).map(|node| node.config.address.as_str()));
    all.dedup();
    all
}
