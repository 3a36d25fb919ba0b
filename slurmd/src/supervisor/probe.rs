//! Asking a replica whether it is ready. This runs in a process of the job's user, and reaches no other host or port.

use std::io::{self, Read, Write};
use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpStream, ToSocketAddrs, UdpSocket};
use std::time::Duration;

use proto::service::Probe;

const PATIENCE: Duration = Duration::from_secs(5);
const PAUSE_UNTIL_READY: Duration = Duration::from_millis(250);
const PAUSE_ONCE_READY: Duration = Duration::from_secs(2);
/// A replica that was ready stays so until this many probes in a row have failed.
const MOST_FAILURES: u32 = 3;
/// How much of an answer is read, so that the server does not see its client hang up.
const LONGEST_ANSWER: u64 = 1 << 20;

/// Writes a byte to `verdicts` for each change, until that is closed. `host` is where clients are told to go.
pub fn keep_probing(probe: &Probe, host: &str, port: u16, mut verdicts: impl Write) {
    let addresses = own_addresses(host, port);
    let mut failures = MOST_FAILURES;
    loop {
        let was_ready = failures < MOST_FAILURES;
        let has_passed = addresses.iter().any(|&address| passes(probe, address).unwrap_or(false));
        failures = if has_passed { 0 } else { MOST_FAILURES.min(failures + 1) };
        let is_ready = failures < MOST_FAILURES;
        if is_ready != was_ready && verdicts.write_all(&[is_ready.into()]).is_err() {
            return;
        }
        std::thread::sleep(if is_ready { PAUSE_ONCE_READY } else { PAUSE_UNTIL_READY });
    }
}

/// Those of the node's addresses that this host has, as binding to them shows; behind NAT, the loopback address.
fn own_addresses(host: &str, port: u16) -> Vec<SocketAddr> {
    let mut addresses: Vec<_> = (host, port).to_socket_addrs().into_iter().flatten().collect();
    addresses.retain(|address| UdpSocket::bind((address.ip(), 0)).is_ok());
    if addresses.is_empty() {
        addresses.push(SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), port));
    }
    addresses
}

/// A redirect passes, and is not followed.
fn passes(probe: &Probe, address: SocketAddr) -> io::Result<bool> {
    let mut stream = TcpStream::connect_timeout(&address, PATIENCE)?;
    let Probe::Http(path) = probe else { return Ok(true) };
    stream.set_read_timeout(Some(PATIENCE))?;
    stream.set_write_timeout(Some(PATIENCE))?;
    let request = format!("GET {path} HTTP/1.1\r\nHost: {address}\r\nUser-Agent: trestle\r\nConnection: close\r\n\r\n");
    stream.write_all(request.as_bytes())?;
    let mut start = [0; "HTTP/1.1 200".len()];
    stream.read_exact(&mut start)?;
    stream.set_read_timeout(Some(PAUSE_UNTIL_READY))?;
    let _ = io::copy(&mut stream.take(LONGEST_ANSWER), &mut io::sink());
    Ok(matches!(start, [b'H', b'T', b'T', b'P', b'/', _, _, _, b' ', b'2' | b'3', _, _]))
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader};
    use std::net::TcpListener;

    use super::*;

    #[test]
    fn only_a_status_from_200_to_399_passes() {
        let server = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let address = server.local_addr().unwrap();
        for (answer, is_ready) in [
            ("HTTP/1.0 200 OK\r\n\r\nfine", true),
            ("HTTP/1.1 302 Found\r\nLocation: /other\r\n\r\n", true),
            ("HTTP/1.1 503 Loading\r\n\r\n", false),
            ("some other 200 protocol\r\n", false),
            ("", false),
        ] {
            let prober = std::thread::spawn(move || passes(&Probe::Http("/up".into()), address).unwrap_or(false));
            let (mut client, _) = server.accept().unwrap();
            let lines = BufReader::new(&client).lines().map(Result::unwrap);
            let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            assert_eq!(head[0], "GET /up HTTP/1.1");
            client.write_all(answer.as_bytes()).unwrap();
            drop(client);
            assert_eq!(prober.join().unwrap(), is_ready, "{answer}");
        }
    }
}
