//! `--multi-prog`: a file that gives each rank its command.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use proto::Bytes;

use crate::failure::Failure;
use crate::submit::{request, script};

pub struct Roles(Vec<Role>);

struct Role {
    /// Inclusive ranges in the order written; none for `*`, which takes the ranks that are left.
    ranks: Vec<(u32, u32)>,
    words: Vec<OsString>,
}

impl Roles {
    /// `extra` are srun's further arguments, which follow each line's own.
    pub fn load(path: &Path, extra: &[OsString]) -> Result<Self, Failure> {
        let text = request::read_file(path).map_err(|error| {
            Failure::error(format!("Could not open multi_prog config file {}", path.display())).note(error)
        })?;
        Self::parse(&text, extra).map_err(|(line, cause)| {
            Failure::error(format!("Line {line} of configuration file {} invalid", path.display())).note(cause)
        })
    }

    fn parse(text: &[u8], extra: &[OsString]) -> Result<Self, (usize, String)> {
        let mut roles: Vec<Role> = Vec::new();
        let mut line = Vec::new();
        let text = text.strip_prefix(script::BYTE_ORDER_MARK).unwrap_or(text);
        for (number, piece) in (1..).zip(text.split(|byte| *byte == b'\n').chain([&b""[..]])) {
            line.extend_from_slice(piece.trim_ascii_end());
            if line.pop_if(|byte| *byte == b'\\').is_some() {
                continue;
            }
            let words =
                script::split(&std::mem::take(&mut line)).map_err(|_| (number, "a quote is not closed".into()))?;
            let Some((ranks, words)) = words.split_first() else { continue };
            let ranks = parse_ranks(&ranks.to_string_lossy()).map_err(|cause| (number, cause))?;
            if words.is_empty() {
                return Err((number, "a command must follow the ranks".into()));
            }
            if let Some((rank, _)) = ranks.iter().find(|range| roles.iter().any(|role| role.overlaps(**range))) {
                return Err((number, format!("an earlier line gives a command to the ranks from {rank}")));
            }
            roles.push(Role { ranks, words: [words, extra].concat() });
        }
        Ok(Self(roles))
    }

    /// How many tasks the file is written for, unless it suits any number.
    pub fn task_count(&self) -> Option<u32> {
        let highest = self.0.iter().flat_map(|role| &role.ranks).map(|(_, last)| last.saturating_add(1)).max();
        highest.filter(|_| self.0.iter().all(|role| !role.ranks.is_empty()))
    }

    /// The rank's command, in which `%t` is the rank and `%o` its place among the line's ranks.
    pub fn command(&self, rank: u32) -> Option<Vec<Bytes>> {
        let named = self.0.iter().find_map(|role| Some((role, role.offset(rank)?)));
        let (role, offset) = named.or_else(|| Some((self.0.iter().find(|role| role.ranks.is_empty())?, rank)))?;
        Some(role.words.iter().map(|word| expand(word.as_bytes(), rank, offset)).collect())
    }
}

impl Role {
    fn overlaps(&self, (first, last): (u32, u32)) -> bool {
        self.ranks.iter().any(|&(low, high)| low <= last && first <= high)
    }

    fn offset(&self, rank: u32) -> Option<u32> {
        let place = self.ranks.iter().position(|&(first, last)| (first..=last).contains(&rank))?;
        let before = self.ranks[..place].iter().fold(0u32, |sum, (first, last)| sum.saturating_add(last - first + 1));
        Some(before.saturating_add(rank - self.ranks[place].0))
    }
}

fn parse_ranks(text: &str) -> Result<Vec<(u32, u32)>, String> {
    if text == "*" {
        return Ok(Vec::new());
    }
    let range = |item: &str| {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        Some((first.parse().ok()?, last.parse().ok()?)).filter(|(first, last)| first <= last && *last < u32::MAX)
    };
    text.split(',')
        .map(range)
        .collect::<Option<_>>()
        .ok_or_else(|| format!("\"{text}\" is not * or ranks such as 0,2-5"))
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
        let text = "\u{feff}# roles\r\n0\tserve 'a b'\r\n1,3-4 work \\\r\n %t/%o\r\n* rest %t";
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
