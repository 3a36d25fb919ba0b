//! Where the arguments of a waiting job's script begin and end.
//!
//! Slurm's commands print them without quotes. Its file of job state has them apart, as a count and then each word with
//! its length and a NUL. The rest of that file differs between releases, so the lists are found by this form alone.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::folder::{ARGUMENTS, Folder};
use crate::failure::Failure;

/// A script's path, and then its arguments.
type Words = Vec<String>;

/// The lists that begin with the script of one of these `Command=` values, and have arguments.
pub(super) fn find(job_state: &[u8], commands: &BTreeSet<String>) -> BTreeSet<Words> {
    let is_script = |path: &String| commands.range(path.clone()..).next().is_some_and(|it| it.starts_with(path));
    let lists = (0..job_state.len()).filter_map(|start| list_at(&job_state[start..]));
    lists.filter(|words| !words[0].is_empty() && is_script(&words[0])).collect()
}

fn list_at(bytes: &[u8]) -> Option<Words> {
    let (count, mut rest) = number_at(bytes).filter(|(count, _)| *count >= 2)?;
    let mut words = Vec::new();
    for _ in 0..count {
        let (length, after) = number_at(rest)?;
        let (word, after) = after.split_at_checked(length)?;
        words.push(std::ffi::CStr::from_bytes_with_nul(word).ok()?.to_string_lossy().into_owned());
        rest = after;
    }
    Some(words)
}

fn number_at(bytes: &[u8]) -> Option<(usize, &[u8])> {
    let (number, rest) = bytes.split_first_chunk()?;
    Some((u32::from_be_bytes(*number) as usize, rest))
}

/// The lists of an export, by their arguments as Slurm prints them.
pub(super) struct Arguments(BTreeMap<String, Vec<Words>>);

impl Arguments {
    pub fn read(folder: &Folder) -> Result<Self, Failure> {
        let Some(text) = folder.text(ARGUMENTS)? else { return Ok(Self::of(Vec::new())) };
        serde_json::from_str(&text).map(Self::of).map_err(|cause| folder.unusable(ARGUMENTS, cause))
    }

    fn of(lists: Vec<Words>) -> Self {
        let mut by_line: BTreeMap<String, Vec<Words>> = BTreeMap::new();
        for words in lists.into_iter().filter(|words| words.len() > 1) {
            by_line.entry(line_of(&words[1..])).or_default().push(words);
        }
        Self(by_line)
    }

    /// The arguments that were printed as `pieces` with spaces between them. Nothing if that cannot be told.
    pub fn of_script(&self, path: &str, pieces: &[String]) -> Option<Words> {
        let lists = self.0.get(&line_of(pieces)).into_iter().flatten().filter(|words| words[0] == path);
        match lists.map(|words| &words[1..]).unique().at_most_one().ok()? {
            Some(arguments) if !pieces.is_empty() => Some(arguments.to_vec()),
            _ if pieces.len() <= 1 => Some(pieces.to_vec()),
            _ => None,
        }
    }
}

/// Spaces at its end may have been cut off.
fn line_of(words: &[String]) -> String {
    words.join(" ").trim_end().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn packed(words: &[&str]) -> Vec<u8> {
        let mut bytes = (words.len() as u32).to_be_bytes().to_vec();
        for word in words {
            bytes.extend((word.len() as u32 + 1).to_be_bytes());
            bytes.extend(word.bytes().chain([0]));
        }
        bytes
    }

    fn told(state: &[&[&str]], printed: &str) -> Option<Words> {
        let file: Vec<u8> = state.iter().flat_map(|words| [vec![0, 0, 0, 9, 255], packed(words)].concat()).collect();
        let lists = find(&file, &BTreeSet::from(["/s.sh".to_owned()]));
        let pieces: Words = printed.split(' ').map(str::to_owned).collect();
        Arguments::of(lists.into_iter().collect()).of_script("/s.sh", &pieces)
    }

    #[test]
    fn quoted_and_empty_arguments_come_back_whole() {
        let state: &[&[&str]] = &[&["/other.sh", "a", "b c"], &["/s.sh", "a b", "c", ""], &["/s.sh", "x", "y"]];
        assert_eq!(told(state, "a b c").unwrap(), ["a b", "c", ""]);
        assert_eq!(told(state, "x y").unwrap(), ["x", "y"]);
    }

    #[test]
    fn nothing_is_guessed() {
        assert_eq!(told(&[], "a b"), None);
        assert_eq!(told(&[&["/s.sh", "a b"], &["/s.sh", "a", "b"]], "a b"), None);
        assert_eq!(told(&[], "a").unwrap(), ["a"]);
    }
}
