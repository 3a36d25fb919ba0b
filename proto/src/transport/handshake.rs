//! The greeting that opens every connection, shared secrets, and the Noise handshake that they key.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use sha2::{Digest, Sha256};
use snow::HandshakeState;
use snow::resolvers::{DefaultResolver, FallbackResolver, RingResolver};

use super::error::{Error, Result};

const MAGIC: [u8; 8] = *b"Trestle\n";
const OLDEST: u16 = 1;
const NEWEST: u16 = 1;

/// Room in a greeting for what a daemon tells a local command about itself.
pub type Label = [u8; 16];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mode {
    Plain = 0,
    Keyed = 1,
    /// Encrypted, with munge credentials to follow.
    Munge = 2,
}

impl Mode {
    fn describe(byte: u8) -> &'static str {
        match byte {
            0 => "a local socket",
            1 => "auth/slurm",
            2 => "auth/munge",
            _ => "an unknown AuthType",
        }
    }
}

/// The magic word, the oldest and newest version spoken, the mode, three spare bytes and the label.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Greeting(pub [u8; Self::LEN]);

impl Greeting {
    pub const LEN: usize = 32;

    pub(super) fn new(mode: Mode, label: Label) -> Self {
        let mut bytes = [0; Self::LEN];
        bytes[..8].copy_from_slice(&MAGIC);
        bytes[8..10].copy_from_slice(&OLDEST.to_be_bytes());
        bytes[10..12].copy_from_slice(&NEWEST.to_be_bytes());
        bytes[12] = mode as u8;
        bytes[16..].copy_from_slice(&label);
        Self(bytes)
    }

    /// Nothing if these bytes are not a greeting.
    pub fn label(&self) -> Option<Label> {
        self.0.strip_prefix(&MAGIC)?.last_chunk().copied()
    }

    /// Checks that the two sides have a version in common, and the same mode.
    pub(super) fn agree(&self, own: &Self) -> Result<()> {
        self.label().ok_or(Error::Foreign)?;
        let oldest = u16::from_be_bytes([self.0[8], self.0[9]]);
        let newest = u16::from_be_bytes([self.0[10], self.0[11]]);
        if oldest > NEWEST || newest < OLDEST {
            return Err(Error::Version { oldest, newest });
        }
        if self.0[12] != own.0[12] {
            let theirs = Mode::describe(self.0[12]);
            let ours = Mode::describe(own.0[12]);
            return Err(Error::Authentication(format!("the peer uses {theirs}, and this side {ours}")));
        }
        Ok(())
    }
}

/// Fresh keys for each connection, so that neither a recording nor a later theft of the secret opens it.
const PATTERN: &str = "Noise_NNpsk0_25519_ChaChaPoly_BLAKE2s";
const SHORTEST_FILE: usize = 16;
const LONGEST_FILE: u64 = 1 << 20;

#[derive(Clone)]
pub struct Key {
    secret: [u8; 32],
    pub(super) mode: Mode,
}

impl Key {
    /// The key of a step's streams.
    pub fn from_secret(secret: &[u8]) -> Self {
        Self::derive(b"step", secret, Mode::Keyed)
    }

    /// Reads slurm.key, which must be closed to other users.
    pub fn from_file(path: &Path) -> io::Result<Self> {
        let read = || {
            let file = File::open(path)?;
            let mode = file.metadata()?.mode() & 0o777;
            if mode & 0o007 != 0 {
                return Err(io::Error::other(format!("it is open to all users (mode {mode:04o}); make it 0600")));
            }
            let mut bytes = Vec::new();
            file.take(LONGEST_FILE + 1).read_to_end(&mut bytes)?;
            if bytes.len() as u64 > LONGEST_FILE {
                return Err(io::Error::other(format!("it holds more than {LONGEST_FILE} bytes")));
            }
            if bytes.len() < SHORTEST_FILE {
                return Err(io::Error::other(format!("it holds fewer than {SHORTEST_FILE} bytes")));
            }
            Ok(Self::derive(b"cluster", &bytes, Mode::Keyed))
        };
        read().map_err(|error| io::Error::new(error.kind(), format!("cannot use the key {}: {error}", path.display())))
    }

    /// Known to all: it gives encryption alone, and munge credentials prove who holds each end.
    pub fn for_munge() -> Self {
        Self::derive(b"munge", b"", Mode::Munge)
    }

    fn derive(purpose: &[u8], secret: &[u8], mode: Mode) -> Self {
        let digest =
            Sha256::new().chain_update(b"trestle ").chain_update(purpose).chain_update([0]).chain_update(secret);
        Self { secret: digest.finalize().into(), mode }
    }

    /// `greeting` is the dialling side's.
    pub(super) fn handshake(&self, greeting: &Greeting, dialling: bool) -> Result<HandshakeState, snow::Error> {
        // ring has the faster cipher, and snow's own resolver has what ring's lacks.
        let resolver = FallbackResolver::new(Box::new(RingResolver), Box::new(DefaultResolver));
        let builder = snow::Builder::with_resolver(PATTERN.parse()?, Box::new(resolver));
        let builder = builder.prologue(&greeting.0)?.psk(0, &self.secret)?;
        if dialling { builder.build_initiator() } else { builder.build_responder() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_handshake_agrees_with_another_implementation_of_its_primitives() {
        let (key, greeting) = (Key::from_secret(b"one"), Greeting::new(Mode::Keyed, Default::default()));
        let (mut record, mut text) = ([0; 256], [0; 256]);
        for dialling in [true, false] {
            let ours = key.handshake(&greeting, dialling).unwrap();
            let theirs = snow::Builder::new(PATTERN.parse().unwrap());
            let theirs = theirs.prologue(&greeting.0).unwrap().psk(0, &key.secret).unwrap();
            let (mut first, mut second) = if dialling {
                (ours, theirs.build_responder().unwrap())
            } else {
                (theirs.build_initiator().unwrap(), ours)
            };
            let size = first.write_message(&[], &mut record).unwrap();
            second.read_message(&record[..size], &mut text).unwrap();
            let size = second.write_message(b"answer", &mut record).unwrap();
            let size = first.read_message(&record[..size], &mut text).unwrap();
            assert_eq!(&text[..size], b"answer");
            assert_eq!(first.get_handshake_hash(), second.get_handshake_hash());
        }
    }
}
