//! Reading a crontab's lines: comments, variables, `#SCRON` options and entries.

use std::collections::BTreeMap;
use std::ffi::OsString;

use conf::cron::Schedule;
use proto::crontab::MOST_ENTRIES;

use crate::failure::Failure;
use crate::submit::words;

const DIRECTIVE: &str = "#SCRON";
const LONGEST_COMMAND: usize = 64 << 10;
/// Options are weighed against each other, which takes time.
const MOST_WORDS: usize = 1000;

#[derive(Debug, Default, PartialEq)]
pub(super) struct Entry {
    /// The words of each of its `#SCRON` lines, by the line's number.
    pub options: Vec<(u32, Vec<OsString>)>,
    pub line: u32,
    pub schedule: String,
    /// With the crontab's variables filled in.
    pub command: String,
}

pub(super) fn at_line(failure: Failure, number: u32) -> Failure {
    failure.note(format!("on line {number} of the crontab")).status(1)
}

pub(super) fn entries(text: &str) -> Result<Vec<Entry>, Failure> {
    let mut entries = Vec::new();
    let mut options = Vec::new();
    let mut word_count = 0;
    let mut variables = BTreeMap::new();
    for (line, number) in text.lines().map(str::trim).zip(1..) {
        let invalid = |cause: &dyn std::fmt::Display| {
            at_line(Failure::error("There are errors in your crontab").note(cause), number)
        };
        if let Some(rest) = line.strip_prefix(DIRECTIVE).filter(|rest| rest.starts_with(char::is_whitespace)) {
            let words = words::split(rest.as_bytes()).map_err(|cause| invalid(&cause))?;
            word_count += words.len().max(1);
            if word_count > MOST_WORDS {
                return Err(invalid(&format_args!("an entry's options may have {MOST_WORDS} words")));
            }
            options.push((number, words));
        } else if line.is_empty() || line.starts_with('#') {
            continue;
        } else if let Some((name, value)) = assignment(line) {
            variables.insert(name, value);
        } else {
            let (schedule, command) = split_fields(line, if line.starts_with('@') { 1 } else { 5 });
            schedule.parse::<Schedule>().map_err(|cause| invalid(&cause))?;
            if command.is_empty() {
                return Err(invalid(&"the entry has no command"));
            }
            if entries.len() >= MOST_ENTRIES {
                return Err(invalid(&format_args!("a crontab may have {MOST_ENTRIES} entries")));
            }
            let too_long = || invalid(&format_args!("a command may have {LONGEST_COMMAND} bytes"));
            let command = expand(command, &variables).ok_or_else(too_long)?;
            word_count = 0;
            entries.push(Entry { options: std::mem::take(&mut options), line: number, schedule, command });
        }
    }
    Ok(entries)
}

/// So many fields with one blank between them, and the rest of the line.
fn split_fields(line: &str, count: usize) -> (String, &str) {
    let mut fields = Vec::new();
    let mut rest = line;
    while fields.len() < count && !rest.is_empty() {
        let (field, after) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
        fields.push(field);
        rest = after.trim_start();
    }
    (fields.join(" "), rest)
}

fn is_in_name(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

/// `NAME=value`, of which the value may be in quotes.
fn assignment(line: &str) -> Option<(&str, &str)> {
    let (name, value) = line.split_once('=')?;
    let name = name.trim_end();
    let value = value.trim_start();
    if !name.starts_with(|first: char| !first.is_ascii_digit()) || !name.chars().all(is_in_name) {
        return None;
    }
    let unquoted = ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote));
    Some((name, unquoted.unwrap_or(value)))
}

/// Fills in each `$NAME` that the crontab has set, and leaves any other to the shell. Nothing if it grows too long.
fn expand(command: &str, variables: &BTreeMap<&str, &str>) -> Option<String> {
    let mut pieces = command.split('$');
    let mut expanded = pieces.next()?.to_owned();
    for piece in pieces {
        let (name, rest) = piece.split_at(piece.find(|letter| !is_in_name(letter)).unwrap_or(piece.len()));
        match variables.get(name) {
            Some(value) => expanded.extend([value, rest]),
            None => expanded.extend(["$", piece]),
        }
        if expanded.len() > LONGEST_COMMAND {
            break;
        }
    }
    (expanded.len() <= LONGEST_COMMAND).then_some(expanded)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_hold_for_one_entry_and_variables_for_all_that_follow() {
        let text = "#SCRON -J 'a b'\nDIR = \"/my dir\"\n# note\n  #SCRON\t-t 5\n1  2 *\t* mon  $DIR/x $DIRS a=b\n\n@daily y $DIR";
        let [first, second] = &entries(text).unwrap()[..] else { panic!() };
        assert_eq!(first.options, [(1, vec!["-J".into(), "a b".into()]), (4, vec!["-t".into(), "5".into()])]);
        assert_eq!((first.line, &*first.schedule, &*first.command), (5, "1 2 * * mon", "/my dir/x $DIRS a=b"));
        assert_eq!(
            *second,
            Entry { options: Vec::new(), line: 7, schedule: "@daily".into(), command: "y /my dir".into() }
        );
    }

    #[test]
    fn a_fault_is_named_with_its_line() {
        let growing = format!("A={}\n@daily {}", "x".repeat(1000), "$A".repeat(1000));
        for (text, cause) in [
            ("\n61 * * * * x", "\"61\" is no minute"),
            ("\n* * * * *", "no command"),
            ("\nhello", "five time fields"),
            (&growing, "a command may have"),
        ] {
            let failure = entries(text).unwrap_err().to_string();
            assert!(failure.contains(cause) && failure.contains("on line 2"), "{failure}");
        }
    }
}
