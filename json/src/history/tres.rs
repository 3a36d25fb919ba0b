//! Lists of TRES.

use std::collections::BTreeMap;

use proto::accounting::{Amount, Record, TresName, get, parse_count};
use serde_json::{Value, json};

/// The numbers that Slurm's JSON gives to TRES.
#[derive(Default)]
pub struct TresIds(BTreeMap<String, u32>);

impl TresIds {
    /// From the records of `sacctmgr show tres`.
    pub fn new(records: &[Record]) -> Self {
        let entry = |record: &Record| {
            let name = format!("{}/{}", get(record, "Type"), get(record, "Name"));
            (name.trim_end_matches('/').to_owned(), get(record, "ID").parse().unwrap_or(0))
        };
        Self(records.iter().map(entry).collect())
    }

    /// In the order of their numbers.
    pub fn names(&self) -> Vec<String> {
        let mut names: Vec<String> = self.0.keys().cloned().collect();
        names.sort_by_key(|name| self.0[name]);
        names
    }

    pub fn name_of(&self, id: u64) -> Option<&str> {
        self.0.iter().find(|(_, own)| u64::from(**own) == id).map(|(name, _)| name.as_str())
    }

    pub(super) fn one(&self, full_name: &str, count: impl Into<Amount>) -> Value {
        let (kind, name) = full_name.split_once('/').unwrap_or((full_name, ""));
        json!({"type": kind, "name": name, "id": self.0.get(full_name).unwrap_or(&0), "count": count.into()})
    }

    pub(super) fn list(&self, counts: &[(String, impl Into<Amount> + Copy)]) -> Value {
        counts.iter().map(|(name, count)| self.one(name, *count)).collect()
    }

    /// From sacctmgr's text, such as `cpu=4,mem=2G`.
    pub(super) fn limit(&self, record: &Record, key: &str) -> Value {
        let pairs = get(record, key).split(',').filter_map(|item| item.split_once('='));
        let count = |name: &str, text| parse_count(&TresName::new(name), text).unwrap_or(0);
        pairs.map(|(name, text)| self.one(name, count(name, text))).collect()
    }
}
