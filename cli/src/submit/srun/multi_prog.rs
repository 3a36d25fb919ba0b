//! `--multi-prog`: a file that gives each rank its command.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use proto::Bytes;

use crate::failure::Failure;
use crate::submit::files;
use crate::submit::words::{self, SplitError};

#[derive(Debug, thiserror::Error)]
enum LineError {
    #[error("{0}")]
    Words(SplitError),
    #[error("\"{0}\" is not * or ranks such as 0,2-5")]
    Ranks(String),
    #[error("a command must follow the ranks")]
    NoCommand,
    #[error("some of the ranks from {0} have been given a command already")]
    Overlap(u32),
}

#[derive(Default)]
pub struct Roles {
    path: PathBuf,
    commands: Vec<Vec<OsString>>,
    /// By first rank. None overlap.
    ranges: BTreeMap<u32, Range>,
    /// The command of `*`, which takes the ranks that are left.
    rest: Option<usize>,
    /// srun's further arguments, which follow each line's own.
    extra: Vec<OsString>,
}

struct Range {
    last: u32,
    command: usize,
    /// How many ranks its line names before it.
    offset: u32,
}

impl Roles {
    pub fn load(path: &Path, extra: &[OsString]) -> Result<Self, Failure> {
        let text = files::read_text(path).map_err(|error| {
            Failure::error(format!("Could not open multi_prog config file {}", path.display())).note(error)
        })?;
        let mut roles = Self::parse(&text, extra).map_err(|(line, cause)| {
            Failure::error(format!("Line {line} of configuration file {} invalid", path.display())).note(cause)
        })?;
        roles.path = path.to_owned();
        if roles.commands.is_empty() {
            return Err(roles.no_record(0).note("it gives no rank a command"));
        }
        Ok(roles)
    }

    pub fn no_record(&self, rank: u32) -> Failure {
        Failure::error(format!("Configuration file {} invalid, no record for task id {rank}", self.path.display()))
    }

    fn parse(text: &[u8], extra: &[OsString]) -> Result<Self, (usize, LineError)> {
        let mut roles = Self { extra: extra.to_vec(), ..Self::default() };
        let mut line = Vec::new();
        for (number, piece) in (1..).zip(text.split(|byte| *byte == b'\n').chain([&b""[..]])) {
            line.extend_from_slice(piece.trim_ascii_end());
            if line.pop_if(|byte| *byte == b'\\').is_none() {
                roles.add(&std::mem::take(&mut line)).map_err(|cause| (number, cause))?;
            }
        }
        Ok(roles)
    }

    fn add(&mut self, line: &[u8]) -> Result<(), LineError> {
        let words = words::split(line).map_err(LineError::Words)?;
        let Some((ranks, words)) = words.split_first() else { return Ok(()) };
        let ranks = parse_ranks(&ranks.to_string_lossy())?;
        if words.is_empty() {
            return Err(LineError::NoCommand);
        }
        let command = self.commands.len();
        self.commands.push(words.to_vec());
        if ranks.is_empty() {
            self.rest.get_or_insert(command);
        }
        let mut offset = 0;
        for (first, last) in ranks {
            if self.ranges.range(..=last).next_back().is_some_and(|(_, before)| before.last >= first) {
                return Err(LineError::Overlap(first));
            }
            self.ranges.insert(first, Range { last, command, offset });
            offset += last - first + 1;
        }
        Ok(())
    }

    /// How many tasks the file is written for, unless it suits any number.
    pub fn task_count(&self) -> Option<u32> {
        if self.rest.is_some() {
            return None;
        }
        self.ranges.last_key_value().map(|(_, range)| range.last + 1)
    }

    /// The rank's command, in which `%t` is the rank and `%o` its place among the line's ranks.
    pub fn command(&self, rank: u32) -> Option<Vec<Bytes>> {
        let (command, offset) = match self.ranges.range(..=rank).next_back() {
            Some((first, range)) if rank <= range.last => (range.command, range.offset + (rank - first)),
            _ => (self.rest?, rank),
        };
        let words = self.commands[command].iter().chain(&self.extra);
        Some(words.map(|word| expand(word.as_bytes(), rank, offset)).collect())
    }
}

fn parse_ranks(text: &str) -> Result<Vec<(u32, u32)>, LineError> {
    if text == "*" {
        return Ok(Vec::new());
    }
    let range = |item: &str| {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        Some((first.parse().ok()?, last.parse().ok()?)).filter(|(first, last)| first <= last && *last < u32::MAX)
    };
    text.split(',').map(range).collect::<Option<_>>().ok_or_else(|| LineError::Ranks(text.to_owned()))
}

fn expand(mut word: &[u8], rank: u32, offset: u32) -> Bytes {
    let mut expanded = Vec::new();
    while let Some((&byte, rest)) = word.split_first() {
        word = match (byte, rest) {
            (b'%', [letter @ (b't' | b'o'), rest @ ..]) => {
                expanded.extend(if *letter == b't' { rank } else { offset }.to_string().bytes());
                rest
            }
            _ => {
                expanded.push(byte);
                rest
            }
        };
    }
    expanded.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn command(roles: &Roles, rank: u32) -> Option<String> {
        Some(roles.command(rank)?.iter().map(Bytes::lossy).collect::<Vec<_>>().join("|"))
    }

    #[test]
    fn each_rank_gets_its_line() {
        let text = "# roles\r\n0\tserve 'a b'\r\n1,3-4 work \\\r\n %t/%o\r\n* rest %t";
        let roles = Roles::parse(text.as_bytes(), &["x".into()]).unwrap();
        let commands = [0, 1, 2, 4].map(|rank| command(&roles, rank).unwrap());
        assert_eq!(commands, ["serve|a b|x", "work|1/0|x", "rest|2|x", "work|4/2|x"]);
        assert_eq!(roles.task_count(), None);
    }

    #[test]
    fn a_file_without_a_star_counts_its_tasks() {
        let roles = Roles::parse(b"0 a\n2-3 b\n", &[]).unwrap();
        assert_eq!((roles.task_count(), command(&roles, 1)), (Some(4), None));
    }

    #[test]
    fn a_bad_line_is_named() {
        for text in ["0 a\n0-1 b", "0 a\nx b", "0 a\n1", "0 a\n3-1 b", "0 a\n1 'b"] {
            assert_eq!(Roles::parse(text.as_bytes(), &[]).err().map(|(line, _)| line), Some(2), "{text}");
        }
    }
}
