//! Shared secrets, and the Noise handshake that they key.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use sha2::{Digest, Sha256};
use snow::HandshakeState;
use snow::resolvers::{DefaultResolver, FallbackResolver, RingResolver};

use super::greeting::{Greeting, Mode};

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

impl std::fmt::Debug for Key {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Key(..)")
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
