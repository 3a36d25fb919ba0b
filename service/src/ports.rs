//! Whose TCP sockets are on this host. Unlike a Unix socket, a TCP connection does not say who is at its other end.

use std::net::{IpAddr, SocketAddr};
use std::{fs, io};

const LISTENING: &str = "0A";

#[derive(Debug, PartialEq)]
struct Socket {
    local: SocketAddr,
    remote: SocketAddr,
    is_listening: bool,
    uid: u32,
}

/// The user whose socket is connected from `from` to `to`. Nothing once that has been closed.
pub fn connecting_user(from: SocketAddr, to: SocketAddr) -> io::Result<Option<u32>> {
    let is_meant = |socket: &Socket| socket.local == canonical(from) && socket.remote == canonical(to);
    // The kernel may leave a row out of a table that changes while it is read.
    for _ in 0..3 {
        if let Some(socket) = sockets()?.into_iter().find(is_meant) {
            return Ok(Some(socket.uid));
        }
    }
    Ok(None)
}

/// The users whose sockets may take a connection to this address.
pub fn listening_users(address: SocketAddr) -> io::Result<Vec<u32>> {
    let address = canonical(address);
    let takes_it = |socket: &Socket| {
        let is_for_any = socket.local.ip().is_unspecified() && socket.local.port() == address.port();
        socket.is_listening && (is_for_any || socket.local == address)
    };
    Ok(sockets()?.into_iter().filter(takes_it).map(|socket| socket.uid).collect())
}

fn canonical(address: SocketAddr) -> SocketAddr {
    SocketAddr::new(address.ip().to_canonical(), address.port())
}

fn sockets() -> io::Result<Vec<Socket>> {
    let mut table = fs::read_to_string("/proc/net/tcp")?;
    // It is missing where IPv6 is.
    table += &fs::read_to_string("/proc/net/tcp6").unwrap_or_default();
    Ok(table.lines().filter_map(read_row).collect())
}

fn read_row(row: &str) -> Option<Socket> {
    let columns: Vec<&str> = row.split_whitespace().collect();
    let [_, local, remote, state, _, _, _, uid, _, inode, ..] = columns[..] else { return None };
    // A socket that no process has any more is shown as root's, whoever made it.
    if inode == "0" {
        return None;
    }
    Some(Socket {
        local: read_address(local)?,
        remote: read_address(remote)?,
        is_listening: state == LISTENING,
        uid: uid.parse().ok()?,
    })
}

/// Each four bytes of the address are shown as a number in the host's byte order.
fn read_address(text: &str) -> Option<SocketAddr> {
    let (host, port) = text.split_once(':')?;
    let mut bytes = Vec::new();
    for start in (0..host.len()).step_by(8) {
        bytes.extend(u32::from_str_radix(host.get(start..start + 8)?, 16).ok()?.to_ne_bytes());
    }
    let host = match <[u8; 4]>::try_from(&bytes[..]) {
        Ok(bytes) => IpAddr::from(bytes),
        Err(_) => IpAddr::from(<[u8; 16]>::try_from(&bytes[..]).ok()?),
    };
    Some(canonical(SocketAddr::new(host, u16::from_str_radix(port, 16).ok()?)))
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, TcpStream};

    use super::*;

    #[test]
    fn both_ends_of_a_connection_have_their_user_and_a_closed_one_has_none() {
        let uid = nix::unistd::geteuid().as_raw();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let to = listener.local_addr().unwrap();
        let socket = TcpStream::connect(to).unwrap();
        assert_eq!(listening_users(to).unwrap(), [uid]);
        assert_eq!(connecting_user(socket.local_addr().unwrap(), to).unwrap(), Some(uid));
        let closed = "3: 0100007F:9C40 0100007F:22B8 05 00000000:00000000 03:00001770 00000000 0 0 0 3 0";
        assert_eq!(read_row(closed), None);
    }
}
