//! File name patterns, as in `--output=%x-%j.out`.

use crate::{Bytes, JobId, Sluid, StepId};

/// Numbers are padded to this many digits at most.
const MAX_WIDTH: usize = 10;

/// What the letters of a pattern stand for.
#[derive(Clone, Copy, Debug, Default)]
pub struct FileNames<'a> {
    pub job: JobId,
    pub sluid: Option<Sluid>,
    pub step: StepId,
    /// The array's id and this task's index.
    pub array: Option<(JobId, u32)>,
    pub restarts: u32,
    pub job_name: &'a str,
    pub user: &'a str,
    pub node: &'a str,
    pub node_index: u32,
    pub rank: u32,
}

/// Whether the name differs by task or node, so that the nodes open it rather than srun.
pub fn names_task_or_node(pattern: &[u8]) -> bool {
    let task = FileNames::default();
    let other = FileNames { node: "other", node_index: 1, rank: 1, ..task };
    task.expand(pattern) != other.expand(pattern)
}

impl FileNames<'_> {
    /// A backslash anywhere turns the letters off and is dropped; two stand for one.
    pub fn expand(&self, mut pattern: &[u8]) -> Bytes {
        let has_letters = !pattern.contains(&b'\\');
        let mut name = Vec::new();
        while let Some(&byte) = pattern.split_off_first() {
            if byte == b'\\' {
                name.extend(pattern.split_off_first());
            } else if byte == b'%'
                && has_letters
                && let Some((value, rest)) = self.read_letter(pattern)
            {
                name.extend(value.bytes());
                pattern = rest;
            } else {
                name.push(byte);
            }
        }
        name.into()
    }

    /// What the width and the letter after a `%` stand for, and the text that follows them.
    fn read_letter<'a>(&self, text: &'a [u8]) -> Option<(String, &'a [u8])> {
        let (digits, rest) = text.split_at(text.iter().position(|byte| !byte.is_ascii_digit())?);
        let width = digits.iter().fold(0, |width, digit| (width * 10 + usize::from(digit - b'0')).min(MAX_WIDTH));
        Some((self.value(rest[0], width)?, &rest[1..]))
    }

    fn value(&self, letter: u8, width: usize) -> Option<String> {
        let padded = |number: u32| format!("{number:0width$}");
        // Outside an array Slurm prints its "no value" number for a script's index.
        let (array, index) =
            self.array.unwrap_or((self.job, if self.step == StepId::Batch { u32::MAX - 1 } else { 0 }));
        Some(match (letter, self.step) {
            (b'%', _) => "%".to_owned(),
            (b'A', _) => padded(array),
            (b'a', _) => padded(index),
            (b'b', _) => padded(index % 10),
            (b'j', _) | (b'J', StepId::Batch) => padded(self.job),
            (b'J', step) => format!("{}.{step}", padded(self.job)),
            (b'N', _) => self.node.to_owned(),
            (b'n', _) => padded(self.node_index),
            (b'r', _) => padded(self.restarts),
            (b'S', _) => self.sluid?.to_string(),
            (b's', StepId::Number(number)) => padded(number),
            (b's', step) => step.to_string(),
            (b't', _) => padded(self.rank),
            (b'u', _) => self.user.to_owned(),
            (b'x', _) => self.job_name.to_owned(),
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TASK: FileNames = FileNames {
        job: 128,
        sluid: None,
        step: StepId::Number(3),
        array: Some((120, 17)),
        restarts: 1,
        job_name: "fit %j",
        user: "ada",
        node: "g2",
        node_index: 1,
        rank: 5,
    };

    fn expand(names: FileNames, pattern: &str) -> String {
        names.expand(pattern.as_bytes()).lossy().into_owned()
    }

    #[test]
    fn every_letter_expands() {
        assert_eq!(expand(TASK, "%A_%a %b %j %J %s %N %n %r %t %u %x"), "120_17 7 128 128.3 3 g2 1 1 5 ada fit %j");
        let batch = FileNames { step: StepId::Batch, array: None, ..TASK };
        assert_eq!(expand(batch, "%J %s %A %a"), "128 batch 128 4294967294");
    }

    #[test]
    fn widths_pad_numbers_only_and_are_capped() {
        assert_eq!(expand(TASK, "%4j-%2t-%5u-%99999999999999999999999n"), "0128-05-ada-0000000001");
    }

    #[test]
    fn the_rest_stays_as_typed() {
        assert_eq!(expand(TASK, "100%% %3q %"), "100% %3q %");
        assert_eq!(expand(TASK, r"a\%j-%t\\"), r"a%j-%t\");
    }

    #[test]
    fn only_task_and_node_letters_move_a_file_to_the_nodes() {
        assert!(["%t", "a%2n", "%j/%N"].iter().all(|pattern| names_task_or_node(pattern.as_bytes())));
        assert!(!["%j.%s", "%%t", r"\%t"].iter().any(|pattern| names_task_or_node(pattern.as_bytes())));
    }
}
