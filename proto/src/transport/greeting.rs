//! The first bytes on every connection.

use super::error::{Error, Result};

const MAGIC: [u8; 8] = *b"Trestle\n";
const OLDEST: u16 = 1;
const NEWEST: u16 = 1;

/// MemoryBudget in a greeting for what a daemon tells a local command about itself.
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
