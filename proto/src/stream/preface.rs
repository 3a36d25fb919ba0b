//! The first bytes on a connection to slurmd, which name a step. They prove nothing; the handshake that follows does.

use crate::{JobKey, StepId, StepKey};

pub const PREFACE_LENGTH: usize = 20;

const MAGIC: u32 = u32::from_be_bytes(*b"TRS1");

pub fn preface(step: StepKey) -> [u8; PREFACE_LENGTH] {
    let (kind, number) = match step.step {
        StepId::Number(number) => (0, number),
        StepId::Batch => (1, 0),
        StepId::Interactive => (2, 0),
    };
    let mut bytes = [0; PREFACE_LENGTH];
    for (place, word) in bytes.chunks_exact_mut(4).zip([MAGIC, step.job.job, step.job.attempt, kind, number]) {
        place.copy_from_slice(&word.to_be_bytes());
    }
    bytes
}

pub fn read_preface(bytes: &[u8; PREFACE_LENGTH]) -> Option<StepKey> {
    let (words, _) = bytes.as_chunks::<4>();
    let [magic, job, attempt, kind, number] = <[[u8; 4]; 5]>::try_from(words).ok()?.map(u32::from_be_bytes);
    let step = match (magic, kind) {
        (MAGIC, 0) => StepId::Number(number),
        (MAGIC, 1) => StepId::Batch,
        (MAGIC, 2) => StepId::Interactive,
        _ => return None,
    };
    Some(StepKey { job: JobKey { job, attempt }, step })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_preface_names_its_step_and_other_bytes_name_none() {
        for step in [StepId::Batch, StepId::Interactive, StepId::Number(u32::MAX)] {
            let key = StepKey { job: JobKey { job: 70001, attempt: 2 }, step };
            assert_eq!(read_preface(&preface(key)), Some(key));
        }
        assert_eq!(read_preface(b"GET / HTTP/1.1\r\nHost"), None);
    }
}
