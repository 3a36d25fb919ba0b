//! `--x11`: leading the X programs of a step's nodes to this host's display.

use std::io::{self, Write};
use std::net::TcpStream;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use conf::Invalid;
use proto::stream::{DisplayNodes, FromStep, ToStep, preface};
use proto::transport::{self, Backoff, Channel, Key, tunnel};
use proto::{StepGrant, StepNode};

use super::chosen::{Chosen, Source};
use crate::failure::{self, Failure};

const PORT_OF_DISPLAY_ZERO: u16 = 6000;
const COOKIE_KIND: &str = "MIT-MAGIC-COOKIE-1";
const DIAL_TIMEOUT: Duration = Duration::from_secs(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Forwarding {
    pub nodes: DisplayNodes,
    display: Arc<Display>,
}

struct Display {
    /// Empty for this host's own socket.
    host: String,
    number: u16,
    /// Empty if xauth has none.
    cookie: Vec<u8>,
}

impl Forwarding {
    /// Nothing if it is not asked for. A job passes the option on to sruns that may have no display, and these go without.
    pub fn chosen(chosen: &Chosen) -> Result<Option<Self>, Failure> {
        let Some(nodes) = chosen.read("x11", read_nodes)? else { return Ok(None) };
        let is_inherited = chosen.last_of(&["x11"]).is_some_and(|choice| matches!(choice.source, Source::Variable(_)));
        let name = std::env::var("DISPLAY").unwrap_or_default();
        if name.is_empty() && is_inherited {
            return Ok(None);
        }
        if name.is_empty() {
            return Err(Failure::error("No DISPLAY variable set, cannot setup x11 forwarding.")
                .note("log in with ssh -X")
                .status(255));
        }
        let unreadable = || Failure::error("Error parsing DISPLAY environment variable").note(format!("it is {name}"));
        let (host, number) = read_name(&name).ok_or_else(unreadable)?;
        let display = Display { host: host.to_owned(), number, cookie: cookie_of(&name).unwrap_or_default() };
        Ok(Some(Self { nodes, display: Arc::new(display) }))
    }

    /// For one part of a step. It goes on until this command exits.
    pub fn start(&self, grant: &StepGrant) {
        for (index, node) in grant.nodes.iter().enumerate() {
            if self.nodes.includes(index, grant.nodes.len()) {
                let display = Arc::clone(&self.display);
                let key = Key::from_secret(&grant.secret);
                let preface = preface(grant.step);
                let node = node.clone();
                thread::spawn(move || serve(&display, &node, &key, &preface));
            }
        }
    }
}

fn read_nodes(text: &str) -> Result<DisplayNodes, Invalid> {
    match text.to_ascii_lowercase().as_str() {
        "" | "all" => Ok(DisplayNodes::All),
        "first" | "batch" => Ok(DisplayNodes::First),
        "last" => Ok(DisplayNodes::Last),
        _ => Err(Invalid(format!("\"{text}\" is not all, batch, first or last"))),
    }
}

/// `HOST:NUMBER.SCREEN`, of which only the number is required.
fn read_name(name: &str) -> Option<(&str, u16)> {
    let (host, rest) = name.rsplit_once(':')?;
    let number: u16 = rest.split('.').next()?.parse().ok()?;
    number.checked_add(PORT_OF_DISPLAY_ZERO)?;
    Some((if host == "unix" { "" } else { host }, number))
}

fn cookie_of(display: &str) -> Option<Vec<u8>> {
    let listed = Command::new("xauth").args(["list", display]).stdin(Stdio::null()).output().ok()?;
    let listed = String::from_utf8_lossy(&listed.stdout);
    let digits = listed.split_whitespace().skip_while(|word| *word != COOKIE_KIND).nth(1)?;
    (0..digits.len()).step_by(2).map(|at| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok()).collect()
}

/// One connection always waits at the node. Until the tasks have started there, it is turned away.
fn serve(display: &Arc<Display>, node: &StepNode, key: &Key, preface: &[u8]) {
    let mut backoff = Backoff::up_to(LONGEST_PAUSE);
    loop {
        let Ok((channel, FromStep::DisplayOpened(start))) = await_program(node, key, preface) else {
            thread::sleep(backoff.pause());
            continue;
        };
        backoff.reset();
        let display = Arc::clone(display);
        thread::spawn(move || match display.open(&start) {
            // A program that ends cuts its connection off, which is no news.
            Ok(socket) => drop(tunnel::carry(channel, socket)),
            Err(error) => {
                failure::warn(format_args!("cannot open display {}:{}: {error}", display.host, display.number))
            }
        });
    }
}

fn await_program(node: &StepNode, key: &Key, preface: &[u8]) -> transport::Result<(Channel, FromStep)> {
    let mut channel = Channel::dial(tunnel::connect_to_node(node, DIAL_TIMEOUT)?, key, preface)?;
    channel.send(&ToStep::AwaitDisplay, None)?;
    let answer = channel.receive(None)?;
    Ok((channel, answer))
}

impl Display {
    fn open(&self, start: &[u8]) -> io::Result<OwnedFd> {
        let greeting = greeting(start, &self.cookie);
        if self.host.is_empty() {
            let mut socket = UnixStream::connect(format!("/tmp/.X11-unix/X{}", self.number))?;
            socket.write_all(&greeting)?;
            return Ok(socket.into());
        }
        let mut socket = TcpStream::connect((self.host.as_str(), PORT_OF_DISPLAY_ZERO + self.number))?;
        socket.write_all(&greeting)?;
        Ok(socket.into())
    }
}

/// The program's own `start`, then the lengths of the authority's kind and data, and those, each padded to four bytes.
fn greeting(start: &[u8], cookie: &[u8]) -> Vec<u8> {
    let kind = if cookie.is_empty() { "" } else { COOKIE_KIND }.as_bytes();
    let write_length = if start.starts_with(b"B") { u16::to_be_bytes } else { u16::to_le_bytes };
    let mut bytes = start.to_vec();
    for length in [kind.len(), cookie.len(), 0] {
        bytes.extend(write_length(length as u16));
    }
    for field in [kind, cookie] {
        bytes.extend(field);
        bytes.resize(bytes.len().next_multiple_of(4), 0);
    }
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn displays_are_read_as_x_names_them() {
        let names = [":0", "unix:1.0", "localhost:10.0", "wayland-0", "host:60000"];
        assert_eq!(names.map(read_name), [Some(("", 0)), Some(("", 1)), Some(("localhost", 10)), None, None]);
    }

    #[test]
    fn the_greeting_keeps_the_programs_byte_order() {
        assert_eq!(greeting(b"B\0\0\x0b\0\0", b"ab"), b"B\0\0\x0b\0\0\0\x12\0\x02\0\0MIT-MAGIC-COOKIE-1\0\0ab\0\0");
        assert_eq!(greeting(b"l\0\x0b\0\0\0", b""), b"l\0\x0b\0\0\0\0\0\0\0\0\0");
    }
}
