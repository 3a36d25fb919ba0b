//! The text of PMI-1 and PMI-2.
//!
//! A PMI-1 message is a line of `key=value` words. A PMI-2 message is six characters of length, then `key=value;`
//! pairs in which a semicolon is doubled. A client opens in the first form, and may ask for the second.

use std::fmt::Write;

const LENGTH_DIGITS: usize = 6;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Version {
    #[default]
    One,
    Two,
}

#[derive(Debug, Default, PartialEq)]
pub struct Request(Vec<(String, String)>);

impl Request {
    /// Takes a message from the front of `buffer`, if one is there whole.
    pub fn take(buffer: &mut Vec<u8>, version: Version) -> Option<Self> {
        let (start, end) = match version {
            Version::One => (0, buffer.iter().position(|&byte| byte == b'\n')? + 1),
            Version::Two => {
                let length: usize = std::str::from_utf8(buffer.get(..LENGTH_DIGITS)?).ok()?.trim().parse().ok()?;
                (LENGTH_DIGITS, LENGTH_DIGITS + length)
            }
        };
        let text = String::from_utf8_lossy(buffer.get(start..end)?).into_owned();
        buffer.drain(..end);
        Some(if version == Version::One { Self::from_line(&text) } else { Self::from_pairs(&text) })
    }

    fn from_line(line: &str) -> Self {
        let mut pairs = Vec::new();
        let mut rest = line.trim_end_matches('\n');
        while let Some((key, after)) = rest.trim_start().split_once('=') {
            // These come last, and may hold blanks.
            let to_the_end = matches!(key, "value" | "message" | "error_msg");
            let (value, after) = if to_the_end { (after, "") } else { after.split_once(' ').unwrap_or((after, "")) };
            pairs.push((key.to_owned(), value.to_owned()));
            rest = after;
        }
        Self(pairs)
    }

    fn from_pairs(text: &str) -> Self {
        let mut pairs = Vec::new();
        let mut pair = String::new();
        let mut letters = text.chars().peekable();
        while let Some(letter) = letters.next() {
            if letter != ';' || letters.next_if_eq(&';').is_some() {
                pair.push(letter);
            } else if let Some((key, value)) = std::mem::take(&mut pair).split_once('=') {
                pairs.push((key.to_owned(), value.to_owned()));
            }
        }
        Self(pairs)
    }

    /// Empty if the key is missing.
    pub fn get(&self, key: &str) -> &str {
        self.0.iter().find(|(name, _)| name == key).map_or("", |(_, value)| value)
    }
}

pub fn format(version: Version, pairs: &[(&str, &str)]) -> String {
    let mut text = String::new();
    for (key, value) in pairs {
        let _ = match version {
            Version::One => write!(text, "{}{key}={value}", if text.is_empty() { "" } else { " " }),
            Version::Two => write!(text, "{key}={};", value.replace(';', ";;")),
        };
    }
    if version == Version::One { text + "\n" } else { format!("{:<LENGTH_DIGITS$}{text}", text.len()) }
}

/// The value of `PMI_process_mapping`: blocks of (first node, nodes, ranks on each), which a client repeats as needed.
pub fn process_mapping(rank_nodes: &[u32]) -> String {
    let mut blocks: Vec<(u32, u32, usize)> = Vec::new();
    for run in rank_nodes.chunk_by(|a, b| a == b) {
        match blocks.last_mut() {
            Some((first, nodes, ranks)) if *first + *nodes == run[0] && *ranks == run.len() => *nodes += 1,
            _ => blocks.push((run[0], 1, run.len())),
        }
    }
    let mut text = "(vector".to_owned();
    let mut covered = 0;
    for (first, nodes, ranks) in blocks {
        let _ = write!(text, ",({first},{nodes},{ranks})");
        covered += nodes as usize * ranks;
        if rank_nodes[covered..].iter().zip(rank_nodes).all(|(later, earlier)| later == earlier) {
            break;
        }
    }
    text + ")"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_are_read_only_when_whole_and_keep_their_values() {
        for version in [Version::One, Version::Two] {
            let bytes = format(version, &[("cmd", "put"), ("key", "k"), ("value", "a b;=c;")]).into_bytes();
            assert_eq!(Request::take(&mut bytes[..bytes.len() - 1].to_vec(), version), None);
            let mut buffer = bytes.repeat(2);
            let request = Request::take(&mut buffer, version).unwrap();
            assert_eq!(["cmd", "key", "value", "other"].map(|key| request.get(key)), ["put", "k", "a b;=c;", ""]);
            assert_eq!(buffer, bytes);
        }
    }

    #[test]
    fn a_mapping_is_as_short_as_its_pattern() {
        assert_eq!(process_mapping(&[0, 0, 1, 1]), "(vector,(0,2,2))");
        assert_eq!(process_mapping(&[0, 1, 2, 0, 1, 2, 0]), "(vector,(0,3,1))");
        assert_eq!(process_mapping(&[0, 0, 0, 1, 2]), "(vector,(0,1,3),(1,2,1))");
        assert_eq!(process_mapping(&[0, 0, 1, 1, 0, 1]), "(vector,(0,2,2),(0,2,1))");
    }
}
