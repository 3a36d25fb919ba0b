//! A batch job's script and environment.

use proto::Batch;
use sha2::{Digest, Sha256};

/// What a batch job's node needs, ready to be stored. Hashing it is left to the thread that received it.
#[derive(Debug)]
pub struct Payload {
    pub script: Blob,
    pub environment: Blob,
    /// Without its script and environment.
    pub rest: Batch,
}

#[derive(Debug)]
pub struct Blob {
    pub hash: [u8; 32],
    pub bytes: Vec<u8>,
}

impl Blob {
    pub fn new(bytes: Vec<u8>) -> Self {
        Self { hash: Sha256::digest(&bytes).into(), bytes }
    }
}

impl Payload {
    pub fn new(mut batch: Batch) -> Self {
        let script = std::mem::take(&mut batch.script);
        let environment = std::mem::take(&mut batch.environment);
        let entries: Vec<&[u8]> = environment.iter().map(|entry| &entry[..]).collect();
        // A variable cannot hold a NUL.
        Self { environment: Blob::new(entries.join(&0)), script: Blob::new(script.0), rest: batch }
    }
}
