//! A process's variables in one buffer. They are copied several times on a task's way, and a map would allocate twice
//! for each of them every time.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;

use crate::Bytes;

/// Reading or removing one variable takes time in proportion to their number; setting one does not.
#[derive(Clone, Default)]
pub struct Environment {
    /// Each `NAME=value` and a NUL, as exec wants it.
    bytes: Vec<u8>,
    /// In the order that they were set. The last of a name counts.
    entries: Vec<Entry>,
}

#[derive(Clone, Copy)]
struct Entry {
    start: usize,
    equals: usize,
    end: usize,
}

impl Entry {
    fn name(self, bytes: &[u8]) -> &OsStr {
        OsStr::from_bytes(&bytes[self.start..self.equals])
    }

    fn value(self, bytes: &[u8]) -> &OsStr {
        OsStr::from_bytes(&bytes[self.equals + 1..self.end])
    }
}

impl Environment {
    /// Room for a usual job's.
    pub fn roomy() -> Self {
        Self { bytes: Vec::with_capacity(6 << 10), entries: Vec::with_capacity(160) }
    }

    pub fn get(&self, name: impl AsRef<OsStr>) -> Option<&OsStr> {
        let name = name.as_ref();
        self.entries.iter().rfind(|entry| entry.name(&self.bytes) == name).map(|entry| entry.value(&self.bytes))
    }

    pub fn set(&mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) {
        self.push(name.as_ref().as_bytes(), value.as_ref().as_bytes());
    }

    /// Sets a variable that has no value yet.
    pub fn suggest(&mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) {
        if self.get(&name).is_none() {
            self.set(name, value);
        }
    }

    /// Takes `NAME=value`, and passes over anything else.
    pub fn add(&mut self, entry: &[u8]) {
        if let Some(equals) = entry.iter().position(|&byte| byte == b'=') {
            self.push(&entry[..equals], &entry[equals + 1..]);
        }
    }

    fn push(&mut self, name: &[u8], value: &[u8]) {
        if !name.is_empty() {
            let (start, equals) = (self.bytes.len(), self.bytes.len() + name.len());
            [name, b"=", value, b"\0"].into_iter().for_each(|part| self.bytes.extend_from_slice(part));
            self.entries.push(Entry { start, equals, end: self.bytes.len() - 1 });
        }
    }

    pub fn remove(&mut self, name: impl AsRef<OsStr>) {
        self.retain(|other| other != name.as_ref());
    }

    pub fn retain(&mut self, wanted: impl Fn(&OsStr) -> bool) {
        self.entries.retain(|entry| wanted(entry.name(&self.bytes)));
    }

    /// Sets all that `other` has.
    pub fn overlay(&mut self, other: &Self) {
        other.entries.iter().for_each(|entry| self.set(entry.name(&other.bytes), entry.value(&other.bytes)));
    }

    /// By name.
    pub fn iter(&self) -> impl Iterator<Item = (&OsStr, &OsStr)> {
        self.in_force().map(|entry| (entry.name(&self.bytes), entry.value(&self.bytes)))
    }

    /// As messages carry them.
    pub fn entries(&self) -> Vec<Bytes> {
        self.in_force().map(|entry| self.bytes[entry.start..entry.end].into()).collect()
    }

    /// As exec takes them, which leaves out those that hold a NUL.
    pub fn c_strings(&self) -> Vec<&CStr> {
        let mut all = Vec::with_capacity(self.entries.len());
        all.extend(self.in_force().filter_map(|it| CStr::from_bytes_with_nul(&self.bytes[it.start..=it.end]).ok()));
        all
    }

    fn in_force(&self) -> impl Iterator<Item = Entry> {
        let name = |&at: &usize| self.entries[at].name(&self.bytes);
        let mut order: Vec<usize> = (0..self.entries.len()).collect();
        order.sort_unstable_by(|a, b| name(a).cmp(name(b)).then(b.cmp(a)));
        order.dedup_by(|a, b| name(a) == name(b));
        order.into_iter().map(|at| self.entries[at])
    }
}

impl<N: AsRef<OsStr>, V: AsRef<OsStr>> Extend<(N, V)> for Environment {
    fn extend<I: IntoIterator<Item = (N, V)>>(&mut self, pairs: I) {
        pairs.into_iter().for_each(|(name, value)| self.set(name, value));
    }
}

impl<N: AsRef<OsStr>, V: AsRef<OsStr>> FromIterator<(N, V)> for Environment {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(pairs: I) -> Self {
        let mut all = Self::default();
        all.extend(pairs);
        all
    }
}

impl PartialEq for Environment {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl std::fmt::Debug for Environment {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;

    use super::*;

    #[test]
    fn what_is_no_variable_does_not_reach_exec() {
        let mut all = Environment::default();
        [&b"B=x=y"[..], b"bare", b"=nameless", b"NUL=a\0b", b"A="].into_iter().for_each(|entry| all.add(entry));
        assert_eq!(all.c_strings(), [c"A=", c"B=x=y"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn it_acts_as_a_map(edits in prop::collection::vec((0..3, "[AB1]{1,2}", "[a=]{0,2}"), 0..40)) {
            let (mut all, mut map) = (Environment::default(), BTreeMap::new());
            for (verb, name, value) in &edits {
                let (name, value) = (OsStr::new(name), OsStr::new(value));
                match verb {
                    0 => {
                        all.set(name, value);
                        map.insert(name, value);
                    }
                    1 => {
                        all.suggest(name, value);
                        map.entry(name).or_insert(value);
                    }
                    _ => {
                        all.remove(name);
                        map.remove(name);
                    }
                }
                prop_assert_eq!(all.get(name), map.get(name).copied());
            }
            prop_assert!(all.iter().eq(map));
        }
    }
}
