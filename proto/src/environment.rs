//! A process's variables.

use std::collections::BTreeMap;
use std::ffi::{CString, OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use crate::Bytes;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Environment(BTreeMap<OsString, OsString>);

impl Environment {
    pub fn get(&self, name: impl AsRef<OsStr>) -> Option<&OsStr> {
        self.0.get(name.as_ref()).map(OsString::as_os_str)
    }

    /// An empty name is passed over.
    pub fn set(&mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) {
        if !name.as_ref().is_empty() {
            self.0.insert(name.as_ref().into(), value.as_ref().into());
        }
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
            self.set(OsStr::from_bytes(&entry[..equals]), OsStr::from_bytes(&entry[equals + 1..]));
        }
    }

    pub fn remove(&mut self, name: impl AsRef<OsStr>) {
        self.0.remove(name.as_ref());
    }

    pub fn retain(&mut self, wanted: impl Fn(&OsStr) -> bool) {
        self.0.retain(|name, _| wanted(name));
    }

    /// Sets all that `other` has.
    pub fn overlay(&mut self, other: &Self) {
        self.extend(other.iter());
    }

    /// By name.
    pub fn iter(&self) -> impl Iterator<Item = (&OsStr, &OsStr)> {
        self.0.iter().map(|(name, value)| (name.as_os_str(), value.as_os_str()))
    }

    /// Each `NAME=value`, as messages carry them.
    pub fn entries(&self) -> Vec<Bytes> {
        self.iter().map(|(name, value)| [name.as_bytes(), b"=", value.as_bytes()].concat().into()).collect()
    }

    /// As exec takes them, which leaves out those that hold a NUL.
    pub fn c_strings(&self) -> Vec<CString> {
        self.entries().into_iter().filter_map(|entry| CString::new(entry.0).ok()).collect()
    }
}

impl<N: AsRef<OsStr>, V: AsRef<OsStr>> Extend<(N, V)> for Environment {
    fn extend<I: IntoIterator<Item = (N, V)>>(&mut self, pairs: I) {
        for (name, value) in pairs {
            self.set(name, value);
        }
    }
}

impl<N: AsRef<OsStr>, V: AsRef<OsStr>> FromIterator<(N, V)> for Environment {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(pairs: I) -> Self {
        let mut all = Self::default();
        all.extend(pairs);
        all
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn what_is_no_variable_does_not_reach_exec() {
        let mut all = Environment::default();
        for entry in [&b"B=x=y"[..], b"bare", b"=nameless", b"NUL=a\0b", b"A="] {
            all.add(entry);
        }
        assert_eq!(all.c_strings(), [c"A=", c"B=x=y"].map(CString::from));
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
