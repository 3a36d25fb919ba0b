//! Turns files into lines of `Key=Value` pairs: comments, continuations and `Include`.

use std::io;
use std::path::{Path, PathBuf};

use crate::error::invalid;
use crate::{Error, Invalid, Note, Place, bounded};

const MAX_INCLUDE_DEPTH: usize = 16;
const MAX_INCLUDES: usize = 20_000;

#[derive(Clone, Copy)]
pub(crate) enum Files<'a> {
    Disk,
    /// Names and contents.
    Memory(&'a [(&'a str, &'a str)]),
}

/// A line without its comment, joined to those that continue it.
pub(crate) struct Line<'a> {
    text: &'a str,
    pub place: &'a Place,
}

impl<'a> Line<'a> {
    pub fn pairs(&self) -> Result<Vec<(&'a str, &'a str)>, Error> {
        split_pairs(self.text).map_err(|why| self.place.error(why))
    }

    /// Whether the line as a whole describes nodes, a partition or a power action.
    pub fn is_record(&self) -> bool {
        let kinds = ["NodeName", "PartitionName", "NodeSet", "DownNodes", "PowerAction", "FrontendName"];
        kinds.iter().any(|key| self.starts_with(key))
    }

    fn starts_with(&self, key: &str) -> bool {
        let start = self.text.split_at_checked(key.len());
        start.is_some_and(|(word, rest)| word.eq_ignore_ascii_case(key) && rest.trim_start().starts_with('='))
    }

    fn included(&self) -> Option<&'a str> {
        let (word, rest) = self.text.split_at_checked("Include".len())?;
        (word.eq_ignore_ascii_case("Include") && rest.starts_with([' ', '\t'])).then(|| rest.trim().trim_matches('"'))
    }
}

type Visit<'v> = dyn FnMut(&Line<'_>) -> Result<(), Error> + 'v;

pub(crate) struct Reader<'a> {
    source: Files<'a>,
    /// Every file read so far.
    pub files: Vec<PathBuf>,
    pub notes: Vec<Note>,
    /// What `%c` stands for in an `Include`.
    cluster_name: Option<String>,
    open: Vec<PathBuf>,
    bytes_read: u64,
}

impl<'a> Reader<'a> {
    pub fn new(source: Files<'a>) -> Self {
        Self { source, files: Vec::new(), notes: Vec::new(), cluster_name: None, open: Vec::new(), bytes_read: 0 }
    }

    pub fn read(&mut self, path: &Path, visit: &mut Visit<'_>) -> Result<(), Error> {
        let text = self.fetch(path).map_err(|error| Place::whole(path).error(error))?;
        self.scan(path, &text, visit)
    }

    pub fn read_if_there(&mut self, path: &Path, visit: &mut Visit<'_>) -> Result<(), Error> {
        self.text_if_there(path)?.map_or(Ok(()), |text| self.scan(path, &text, visit))
    }

    pub fn text_if_there(&mut self, path: &Path) -> Result<Option<String>, Error> {
        match self.fetch(path) {
            Ok(text) => Ok(Some(text)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(Place::whole(path).error(error)),
        }
    }

    pub fn exists(&self, path: &Path) -> bool {
        matches!(self.source, Files::Disk) && path.exists()
    }

    fn fetch(&mut self, path: &Path) -> io::Result<String> {
        let text = match self.source {
            Files::Memory(files) => {
                let (_, text) = files.iter().find(|(name, _)| path.ends_with(name)).ok_or(io::ErrorKind::NotFound)?;
                bounded::tidy((*text).to_owned())
            }
            Files::Disk => bounded::read_text(path)?,
        };
        self.bytes_read += text.len() as u64;
        if self.bytes_read > bounded::MAX_BYTES {
            let limit = bounded::MAX_BYTES >> 20;
            let cause = format!("the configuration's files together are over the limit of {limit} MiB");
            return Err(io::Error::other(cause));
        }
        self.files.push(path.to_owned());
        Ok(text)
    }

    fn scan(&mut self, path: &Path, text: &str, visit: &mut Visit<'_>) -> Result<(), Error> {
        self.open.push(path.to_owned());
        let mut place = Place::whole(path);
        let mut joined = String::new();
        // The last, empty line ends a continuation that the file leaves open.
        for (raw, number) in text.lines().chain([""]).zip(1..) {
            if joined.is_empty() {
                place.line = number;
            }
            push_without_comment(&mut joined, raw);
            joined.truncate(joined.trim_end().len());
            if joined.ends_with('\\') {
                joined.pop();
                continue;
            }
            let line = Line { text: joined.trim_start(), place: &place };
            if let Some(name) = line.included() {
                self.include(path, name, &place, visit)?;
            } else if !line.text.is_empty() {
                if line.starts_with("ClusterName") {
                    self.cluster_name = line.pairs()?.first().map(|(_, name)| name.to_lowercase());
                }
                visit(&line)?;
            }
            joined.clear();
        }
        self.open.pop();
        Ok(())
    }

    fn include(&mut self, from: &Path, name: &str, place: &Place, visit: &mut Visit<'_>) -> Result<(), Error> {
        if name.contains('*') {
            self.notes.push(place.warning(format!("Include {name} is skipped, as in Slurm: it takes no patterns")));
            return Ok(());
        }
        let name = match &self.cluster_name {
            Some(cluster) => name.replace("%c", cluster),
            None if name.contains("%c") => return Err(place.error("Include uses %c before ClusterName is set")),
            None => name.to_owned(),
        };
        let path = from.with_file_name("").join(name);
        if self.open.contains(&path) {
            return Err(place.error(format!("{} includes itself", path.display())));
        }
        if self.open.len() > MAX_INCLUDE_DEPTH {
            return Err(place.error(format!("Include goes deeper than the limit of {MAX_INCLUDE_DEPTH} files")));
        }
        if self.files.len() > MAX_INCLUDES {
            return Err(place.error(format!("more files are included than the limit of {MAX_INCLUDES}")));
        }
        let text = self.fetch(&path).map_err(|error| place.error(format!("Include {}: {error}", path.display())))?;
        self.scan(&path, &text, visit)
    }
}

/// `\#` is a `#` that starts no comment.
fn push_without_comment(to: &mut String, mut line: &str) {
    while let Some((before, after)) = line.split_once('#') {
        let Some(before) = before.strip_suffix('\\') else { return to.push_str(before) };
        to.push_str(before);
        to.push('#');
        line = after;
    }
    to.push_str(line);
}

/// Cuts `A=1 B = "two words"` into keys and values.
pub fn split_pairs(text: &str) -> Result<Vec<(&str, &str)>, Invalid> {
    fn key_at(text: &str) -> Option<(&str, &str)> {
        let end = text.find(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_' && letter != '.')?;
        let value = text[end..].trim_start().strip_prefix('=')?;
        if end == 0 { None } else { Some((&text[..end], value)) }
    }
    let mut pairs: Vec<(&str, &str)> = Vec::new();
    let mut rest = text.trim_start();
    while !rest.is_empty() {
        let Some((key, after)) = key_at(rest) else {
            let word = rest.split_whitespace().next().unwrap_or(rest);
            return Err(match pairs.last() {
                Some((key, value)) if value.ends_with(',') || word.starts_with(',') => {
                    invalid!("the list of {key} has a blank before \"{word}\"; take it out")
                }
                Some((key, _)) => {
                    invalid!("\"{word}\" is not KEY=VALUE; if it is part of {key}, put the value in double quotes")
                }
                None => invalid!("\"{word}\" is not KEY=VALUE"),
            });
        };
        let start = after.trim_start();
        let unclosed = || invalid!("the quote after {key}= is not closed");
        let quoted = start.strip_prefix('"').map(|inner| inner.split_once('"').ok_or_else(unclosed));
        let (value, left) = match quoted.transpose()? {
            Some((value, left)) if left.is_empty() || left.starts_with(char::is_whitespace) => (value, left),
            // In `Nodes= State=UP` the first value is empty, but `PriorityWeightTRES = cpu=1` is one pair.
            _ if start.len() < after.len() && !pairs.is_empty() && key_at(start).is_some() => ("", start),
            _ => start.split_at(start.find(char::is_whitespace).unwrap_or(start.len())),
        };
        pairs.push((key, value));
        rest = left.trim_start();
    }
    Ok(pairs)
}
