//! The two directions of a connection: frames in, frames out.
//!
//! A frame is a 32-bit length and that many bytes. On an encrypted connection the stream of frames is cut into Noise
//! records, each a 16-bit length and the ciphertext.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::sync::Arc;

use nix::errno::Errno;
use nix::sys::socket::{MsgFlags, recv, send};
use snow::StatelessTransportState;

use super::error::{Error, Result};
use crate::Wire;

/// The largest frame that is accepted, unless the receiver sets another limit.
pub const MAX_FRAME: usize = 32 << 20;

/// The most values in one request. One byte on the wire can take dozens once it is decoded.
pub const MAX_VALUES: usize = 1_000_000;

/// The largest reply that a command accepts.
pub const MAX_REPLY: usize = 1 << 30;

const HEADER: usize = 4;
const TAG: usize = 16;
const RECORD: usize = u16::MAX as usize - TAG;
const SMALLEST_READ: usize = 8 << 10;
const LARGEST_READ: usize = 256 << 10;
/// An empty buffer above this size is given back.
const KEPT_CAPACITY: usize = 128 << 10;

/// Bytes that are appended at one end and taken from the other.
#[derive(Default)]
pub(super) struct Buffer {
    bytes: Vec<u8>,
    start: usize,
}

impl Buffer {
    pub fn unread(&self) -> &[u8] {
        &self.bytes[self.start..]
    }

    pub fn take(&mut self, count: usize) -> &[u8] {
        self.start += count;
        &self.bytes[self.start - count..self.start]
    }

    /// Takes a record, once all of it is here.
    pub fn take_record(&mut self) -> Option<&[u8]> {
        let (header, rest) = self.unread().split_first_chunk()?;
        let size = usize::from(u16::from_be_bytes(*header));
        if rest.len() < size {
            return None;
        }
        Some(&self.take(2 + size)[2..])
    }

    pub fn tail(&mut self) -> &mut Vec<u8> {
        self.compact();
        &mut self.bytes
    }

    fn release_if_empty(&mut self) {
        if self.unread().is_empty() {
            *self = Self::default();
        }
    }

    fn compact(&mut self) {
        if self.start == self.bytes.len() && self.bytes.capacity() > KEPT_CAPACITY {
            *self = Self::default();
        } else if self.start > 0 && self.start >= self.bytes.len() / 2 {
            self.bytes.drain(..self.start);
            self.start = 0;
        }
    }
}

pub(super) struct Cipher {
    pub keys: Arc<StatelessTransportState>,
    pub nonce: u64,
}

pub(super) struct Incoming {
    /// As read from the socket.
    pub raw: Buffer,
    opened: Buffer,
    pub cipher: Option<Cipher>,
    pub limit: usize,
}

impl Default for Incoming {
    fn default() -> Self {
        Self { raw: Buffer::default(), opened: Buffer::default(), cipher: None, limit: MAX_FRAME }
    }
}

impl Incoming {
    /// Reads once, without blocking. False if there was nothing to read.
    pub fn read_from(&mut self, socket: BorrowedFd<'_>) -> Result<bool> {
        // Room follows what has arrived, never what the peer has announced.
        let room = (self.raw.unread().len() + self.opened.unread().len()).clamp(SMALLEST_READ, LARGEST_READ);
        self.opened.compact();
        let bytes = self.raw.tail();
        let start = bytes.len();
        bytes.resize(bytes.capacity().clamp(start + room, start + LARGEST_READ), 0);
        let received = recv(socket.as_raw_fd(), &mut bytes[start..], MsgFlags::MSG_DONTWAIT);
        bytes.truncate(start + received.unwrap_or(0));
        match received {
            Ok(0) => Err(Error::Closed),
            Ok(_) => Ok(true),
            Err(Errno::EAGAIN) => Ok(false),
            Err(errno) => Err(io::Error::from(errno).into()),
        }
    }

    /// For a connection that is about to wait, and may be one of thousands.
    pub fn release_buffers(&mut self) {
        self.raw.release_if_empty();
        self.opened.release_if_empty();
    }

    /// The size of the next frame, once all of it is here.
    pub fn complete(&mut self) -> Result<Option<usize>> {
        if let Some(cipher) = &mut self.cipher {
            while let Some(record) = self.raw.take_record() {
                let bytes = self.opened.tail();
                let start = bytes.len();
                bytes.resize(start + record.len(), 0);
                let opened = cipher.keys.read_message(cipher.nonce, record, &mut bytes[start..]);
                bytes.truncate(start + opened.as_ref().unwrap_or(&0));
                opened.map_err(|_| Error::Authentication("a message was changed on its way".into()))?;
                cipher.nonce += 1;
            }
        }
        let Some(size) = self.announced() else { return Ok(None) };
        if size > self.limit {
            return Err(Error::TooLarge { size, limit: self.limit });
        }
        let is_whole = self.frames().unread().len() - HEADER >= size;
        Ok(is_whole.then_some(size))
    }

    /// The size of the next frame, once its header is here.
    pub fn announced(&mut self) -> Option<usize> {
        self.frames().unread().first_chunk().map(|header| u32::from_be_bytes(*header) as usize)
    }

    /// Takes the frame that `complete` has found.
    pub fn take(&mut self, size: usize) -> &[u8] {
        &self.frames().take(HEADER + size)[HEADER..]
    }

    fn frames(&mut self) -> &mut Buffer {
        if self.cipher.is_some() { &mut self.opened } else { &mut self.raw }
    }
}

#[derive(Default)]
pub(super) struct Outgoing {
    /// Ready for the socket.
    pub raw: Buffer,
    /// Frames that have yet to be encrypted.
    unsealed: Buffer,
    /// Set from the start, so that frames are held back until there is a cipher.
    pub encrypted: bool,
    pub cipher: Option<Cipher>,
}

impl Outgoing {
    pub fn push<T: Wire>(&mut self, message: &T) -> Result<()> {
        self.push_with(|bytes| Ok(message.encode_into(bytes)?))
    }

    pub fn push_frame(&mut self, frame: &[u8]) -> Result<()> {
        self.push_with(|bytes| {
            bytes.extend_from_slice(frame);
            Ok(())
        })
    }

    fn push_with(&mut self, write: impl FnOnce(&mut Vec<u8>) -> Result<()>) -> Result<()> {
        let bytes = if self.encrypted { self.unsealed.tail() } else { self.raw.tail() };
        let start = bytes.len();
        bytes.extend_from_slice(&[0; HEADER]);
        let size = write(bytes).and_then(|()| {
            let size = bytes.len() - start - HEADER;
            u32::try_from(size).map_err(|_| Error::TooLarge { size, limit: u32::MAX as usize })
        });
        let size = size.inspect_err(|_| bytes.truncate(start))?;
        bytes[start..start + HEADER].copy_from_slice(&size.to_be_bytes());
        Ok(())
    }

    pub fn queued(&self) -> usize {
        self.raw.unread().len() + self.unsealed.unread().len()
    }

    pub fn release_buffers(&mut self) {
        self.raw.release_if_empty();
        self.unsealed.release_if_empty();
    }

    pub fn can_write(&self) -> bool {
        !self.raw.unread().is_empty() || (self.cipher.is_some() && !self.unsealed.unread().is_empty())
    }

    /// Writes until the socket is full, or nothing more can be sent for now.
    pub fn write_to(&mut self, socket: BorrowedFd<'_>) -> Result<()> {
        while self.can_write() {
            self.seal()?;
            match send(socket.as_raw_fd(), self.raw.unread(), MsgFlags::MSG_DONTWAIT | MsgFlags::MSG_NOSIGNAL) {
                Ok(count) => self.raw.start += count,
                Err(Errno::EAGAIN) => return Ok(()),
                Err(errno) => return Err(io::Error::from(errno).into()),
            }
        }
        self.raw.compact();
        self.unsealed.compact();
        Ok(())
    }

    /// Encrypts one record at a time, so that a large frame is not held twice.
    fn seal(&mut self) -> Result<()> {
        let size = self.unsealed.unread().len().min(RECORD);
        let Some(cipher) = &mut self.cipher else { return Ok(()) };
        if size == 0 || self.raw.unread().len() >= RECORD {
            return Ok(());
        }
        let bytes = self.raw.tail();
        bytes.extend_from_slice(&((size + TAG) as u16).to_be_bytes());
        let start = bytes.len();
        bytes.resize(start + size + TAG, 0);
        let sealed = cipher.keys.write_message(cipher.nonce, self.unsealed.take(size), &mut bytes[start..]);
        sealed.map_err(|error| Error::Io(io::Error::other(error.to_string())))?;
        cipher.nonce += 1;
        Ok(())
    }
}
