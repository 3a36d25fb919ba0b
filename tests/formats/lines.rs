//! Checks files of stored messages, for the tests of the wire and for those of slurmd, whose types are private.
//!
//! A line is a type and its MessagePack in hex. To add one, write the message as JSON, and the check fails with its line.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

pub enum Stored<'a> {
    Json(&'a str),
    Bytes(&'a [u8]),
}

/// Reads a message of the named type, and writes it as this build does.
type Rewrite = fn(&str, Stored) -> Result<Vec<u8>, String>;

/// The folder of each format.
pub fn formats() -> Vec<PathBuf> {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("tests").join("formats")).unwrap();
    entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()).collect()
}

/// Every message in each format's `file` must come out `whole`, and together they must hold every variant.
pub fn check(file: &str, rewrite: Rewrite, whole: fn(&[u8], &[u8]) -> bool) {
    let (mut unseen, mut new_lines) = (Unseen::default(), String::new());
    for path in formats().iter().map(|folder| folder.join(file)) {
        for (line, number) in fs::read_to_string(&path).unwrap().lines().zip(1..) {
            let (place, (kind, text)) = (format!("{}:{number}", path.display()), line.split_once(' ').unwrap());
            let again = |stored| rewrite(kind, stored).unwrap_or_else(|error| panic!("{place}: {error}"));
            if text.starts_with(['{', '"']) {
                new_lines += &format!("{kind} {}\n", hex(&again(Stored::Json(text))));
                continue;
            }
            let byte = |at| u8::from_str_radix(&text[at..at + 2], 16).unwrap();
            let bytes: Vec<u8> = (0..text.len()).step_by(2).map(byte).collect();
            let written = again(Stored::Bytes(&bytes));
            assert!(whole(&bytes, &written), "{place} came out as {}", written.escape_ascii());
            unseen.strike_out(&written, |bytes| rewrite(kind, Stored::Bytes(bytes)));
        }
    }
    assert!(new_lines.is_empty(), "replace the JSON in {file} with:\n{new_lines}");
    assert!(!unseen.0.is_empty(), "serde's error no longer lists an enum's variants");
    unseen.0.retain(|_, variants| !variants.is_empty());
    assert!(unseen.0.is_empty(), "add lines to {file} for these variants of these enums: {:#?}", unseen.0);
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The variants that no message has had yet, under the list of all those of their enum.
#[derive(Default)]
struct Unseen(BTreeMap<String, BTreeSet<String>>);

impl Unseen {
    /// Misspells each capitalised word in turn. If it was a variant, serde's error lists all that could stand there,
    /// so enums are found at any depth without a list of them. One with `#[serde(other)]` gives no error.
    fn strike_out(&mut self, message: &[u8], rewrite: impl Fn(&[u8]) -> Result<Vec<u8>, String>) {
        const SHORT_STRING: u8 = 0xa0;
        for at in 0..message.len() {
            let length = usize::from(message[at].wrapping_sub(SHORT_STRING));
            let Some((word, after)) = message[at + 1..].split_at_checked(length) else { continue };
            if length >= 32 || !word.first().is_some_and(u8::is_ascii_uppercase) {
                continue;
            }
            let with = |other: &str| {
                rewrite(&[&message[..at], &[SHORT_STRING + other.len() as u8], other.as_bytes(), after].concat())
            };
            let error = with("?").err().unwrap_or_default();
            let Some((_, all)) = error.split_once("unknown variant `?`, expected ") else { continue };
            let variants = || all.split('`').skip(1).step_by(2).map(String::from).collect();
            // A field's default is left out, so no message can have it.
            let is_default = |variant: &str| with(variant).is_ok_and(|written| written.len() + length < message.len());
            let unseen = self.0.entry(all.to_owned()).or_insert_with(variants);
            unseen.retain(|variant| variant.as_bytes() != word && !is_default(variant));
        }
    }
}
