//! The cluster-wide values of slurm.conf as text, each with its place, until they are read as their types.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::error::{invalid, nearest, unknown};
use crate::keys::{self, KEYS, Support, UNSUPPORTED_WORDS};
use crate::units::{is_unlimited, items, parse_count, parse_number};
use crate::{Error, Invalid, Note, NoteKind, Place};

/// Keys of which every line counts.
const REPEATABLE: [&str; 5] = ["SlurmctldHost", "Prolog", "Epilog", "PrologSlurmctld", "EpilogSlurmctld"];

/// Words of which Slurm reads the digits that the value starts with, and ignores the rest.
const NUMBERED_WORDS: [&str; 7] = [
    "bf_window",
    "max_array_tasks",
    "max_script_size",
    "max_switch_wait",
    "min_exempt_priority",
    "node_reg_mem_percent",
    "requeue_delay",
];

pub(crate) struct Values {
    file: Place,
    given: BTreeMap<&'static str, Vec<(String, Place)>>,
    pub notes: Vec<Note>,
}

/// A list such as `SchedulerParameters`, in which a word may have a value.
pub(crate) struct Words {
    key: &'static str,
    place: Place,
    found: Vec<(&'static str, String)>,
}

impl Words {
    pub fn has(&self, word: &str) -> bool {
        self.value(word).is_some()
    }

    pub fn value(&self, word: &str) -> Option<&str> {
        self.found.iter().rev().find(|(name, _)| *name == word).map(|(_, value)| value.as_str())
    }

    pub fn number<T: TryFrom<u64>>(&self, word: &str) -> Result<Option<T>, Error> {
        let number = self.value(word).map(parse_number).transpose();
        number.map_err(|why| self.place.error(format!("{}: {word}: {why}", self.key)))
    }
}

/// The number of a cluster-wide key, where `10k` is 10,240.
fn parse_setting<T: TryFrom<u64>>(text: &str) -> Result<T, Invalid> {
    if text.ends_with(['k', 'K']) { parse_number(&parse_count(text)?.to_string()) } else { parse_number(text) }
}

/// `cgroup` from `task/cgroup`.
pub(crate) fn plugin(text: &str) -> &str {
    text.rsplit('/').next().unwrap_or(text)
}

impl Values {
    pub fn new(file: &Path) -> Self {
        Self { file: Place::whole(file), given: BTreeMap::new(), notes: Vec::new() }
    }

    /// False if there is no such key.
    pub fn insert(&mut self, name: &str, value: &str, place: &Place) -> bool {
        let Some(key) = keys::find(name) else { return false };
        let given = self.given.entry(key.name).or_default();
        if let Some((old, earlier)) = given.last().filter(|(old, _)| old != value && !REPEATABLE.contains(&key.name)) {
            let text = format!("{} is set again, which overrides the \"{old}\" of {earlier}", key.name);
            self.notes.push(place.warning(text));
        }
        given.push((value.to_owned(), place.clone()));
        true
    }

    pub fn unknown_key(name: &str) -> Invalid {
        let among = |keys: &[&str]| keys.iter().any(|key| key.eq_ignore_ascii_case(name));
        for (start, keys) in [("NodeName", &crate::node::KEYS[..]), ("PartitionName", &crate::partition::KEYS[..])] {
            if among(keys) {
                let advice = "to continue a line, end it with \\";
                return invalid!("{name} belongs on a line that starts with {start}; {advice}");
            }
        }
        let current = KEYS.iter().filter(|key| key.support != Support::Obsolete).map(|key| key.name);
        unknown("key", name, current.chain(["NodeName", "PartitionName", "NodeSet", "DownNodes", "PowerAction"]))
    }

    fn last(&self, key: &str) -> Option<&(String, Place)> {
        debug_assert!(keys::find(key).is_some_and(|known| known.name == key), "{key}");
        self.given.get(key)?.last()
    }

    pub fn all(&self, key: &str) -> Vec<(String, Place)> {
        self.given.get(key).cloned().unwrap_or_default()
    }

    /// The last value given, unless it is empty.
    pub fn optional(&self, key: &str) -> Option<String> {
        self.last(key).map(|(value, _)| value.clone()).filter(|value| !value.is_empty())
    }

    /// The last value given, else the default.
    pub fn text(&self, key: &str) -> String {
        self.optional(key).unwrap_or_else(|| keys::find(key).map_or("", |key| key.default).to_owned())
    }

    pub fn path(&self, key: &str) -> Option<PathBuf> {
        self.optional(key).map(PathBuf::from)
    }

    pub fn place(&self, key: &str) -> Place {
        self.last(key).map_or(&self.file, |(_, place)| place).clone()
    }

    pub fn note(&mut self, key: &str, kind: NoteKind, text: impl Display) {
        self.notes.push(self.place(key).note(kind, text));
    }

    pub fn warn(&mut self, key: &str, text: impl Display) {
        self.note(key, NoteKind::Warning, text);
    }

    pub fn unsupported(&mut self, key: &str, text: impl Display) {
        self.note(key, NoteKind::Unsupported, text);
    }

    pub fn parse<T>(&self, key: &str, parse: impl FnOnce(&str) -> Result<T, Invalid>) -> Result<T, Error> {
        parse(&self.text(key)).map_err(|why| self.place(key).error(format!("{key}: {why}")))
    }

    pub fn number<T: TryFrom<u64>>(&self, key: &str) -> Result<T, Error> {
        self.parse(key, parse_setting)
    }

    /// `None` if it is unset or unlimited.
    pub fn limit(&self, key: &str) -> Result<Option<u32>, Error> {
        let none = |text: &str| text.is_empty() || is_unlimited(text) || text.eq_ignore_ascii_case("NONE");
        self.parse(key, |text| if none(text) { Ok(None) } else { parse_setting(text).map(Some) })
    }

    /// Reads a list that Slurm keeps adding words to. Those not among `honoured` draw a note.
    pub fn words(&mut self, key: &'static str, honoured: &[&'static str]) -> Result<Words, Error> {
        self.list(key, honoured, None)
    }

    /// Reads a list whose words are all known: `honoured`, `ignored` or unsupported. Another is an error.
    pub fn flags(
        &mut self,
        key: &'static str,
        honoured: &[&'static str],
        ignored: &[&'static str],
    ) -> Result<Words, Error> {
        self.list(key, honoured, Some(ignored))
    }

    fn list(
        &mut self,
        key: &'static str,
        honoured: &[&'static str],
        ignored: Option<&[&'static str]>,
    ) -> Result<Words, Error> {
        let mut words = Words { key, place: self.place(key), found: Vec::new() };
        let mut without_effect = Vec::new();
        let text = self.text(key);
        for item in items(&text) {
            let (name, value) = item.split_once('=').unwrap_or((item, ""));
            let is = |known: &str| known.eq_ignore_ascii_case(name);
            let is_plural = |known: &str| known.strip_suffix('s').is_some_and(is);
            if let Some(word) = honoured.iter().find(|known| is(known)) {
                let value = if NUMBERED_WORDS.contains(word) { self.leading_digits(key, word, value) } else { value };
                words.found.push((word, value.to_owned()));
            } else if let Some(word) = honoured.iter().find(|known| is_plural(known)) {
                self.warn(key, format!("{key}: \"{name}\" is read as {word}"));
                words.found.push((word, value.to_owned()));
            } else if let Some((_, word, why)) = UNSUPPORTED_WORDS.iter().find(|(of, word, _)| *of == key && is(word)) {
                self.unsupported(key, format!("{key}={word}: {why}"));
            } else if let Some(ignored) = ignored.filter(|ignored| !ignored.iter().any(|known| is(known))) {
                let why = unknown("word", name, honoured.iter().chain(ignored).copied());
                return Err(words.place.error(format!("{key}: {why}")));
            } else if ignored.is_none()
                && let Some(word) = nearest(name, honoured.iter().copied(), 2)
            {
                self.warn(key, format!("{key}: \"{name}\" has no effect; did you mean {word}?"));
            } else {
                without_effect.push(item);
            }
        }
        if !without_effect.is_empty() {
            self.note(key, NoteKind::NoEffect, format!("{key}={}", without_effect.join(",")));
        }
        Ok(words)
    }

    /// A value that starts with no digit is left whole, to be refused.
    fn leading_digits<'v>(&mut self, key: &str, word: &str, value: &'v str) -> &'v str {
        let digits = &value[..value.bytes().take_while(u8::is_ascii_digit).count()];
        if digits.is_empty() || digits == value {
            return value;
        }
        self.warn(
            key,
            format!("{key}: {word}={value} is read as {word}={digits}, as in Slurm; it takes a plain number"),
        );
        digits
    }

    /// Notes each given key that is not honoured.
    pub fn note_unhonoured(&mut self) {
        for key in KEYS {
            let Some((value, _)) = self.last(key.name) else { continue };
            let off = ["", "none", "no", "0", "false"].iter().any(|word| word.eq_ignore_ascii_case(plugin(value)));
            let is_always_done = key.name == "AcctGatherEnergyType" && plugin(value).eq_ignore_ascii_case("gpu");
            let asks_nothing =
                (off && !value.ends_with('/')) || value.eq_ignore_ascii_case(key.default) || is_always_done;
            let (kind, text) = match key.support {
                Support::Honoured => continue,
                Support::Unsupported(_) if asks_nothing => continue,
                Support::Unsupported(why) => (NoteKind::Unsupported, format!("{}: {why}", key.name)),
                Support::NoEffect(why) => (NoteKind::NoEffect, format!("{}: {why}", key.name)),
                Support::Obsolete => (NoteKind::Warning, format!("{} is obsolete and has no effect", key.name)),
            };
            self.note(key.name, kind, text);
        }
    }

    /// For `scontrol show config`. What may hold a password is left out, since anybody may ask.
    pub fn listing(&self) -> Vec<(&'static str, String)> {
        const MAY_BE_SECRET: [&str; 4] = ["Pass", "Parameters", "Params", "Loc"];
        const OLD_SPELLINGS: [&str; 7] = [
            "AccountingStoreJobComment",
            "BackupAddr",
            "BackupController",
            "ControlAddr",
            "ControlMachine",
            "DefCpuPerGPU",
            "DefMemPerGPU",
        ];
        let listed = |key: &&keys::Key| match key.support {
            // For a server it is an address.
            Support::Honoured if key.name == "JobCompLoc" => self.text(key.name).starts_with('/'),
            Support::Honoured => !OLD_SPELLINGS.contains(&key.name),
            Support::Obsolete => false,
            _ => self.given.contains_key(key.name) && !MAY_BE_SECRET.iter().any(|end| key.name.ends_with(end)),
        };
        let shown = |key: &keys::Key| {
            let all = || self.all(key.name).into_iter().map(|(value, _)| value).join(",");
            let value = if REPEATABLE.contains(&key.name) { all() } else { self.text(key.name) };
            (key.name, if value.is_empty() { "(null)".to_owned() } else { value })
        };
        KEYS.iter().filter(listed).map(shown).collect()
    }
}
