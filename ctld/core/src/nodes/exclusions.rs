//! The nodes that are not powered down for being idle, and scontrol's changes to them.

use std::collections::BTreeSet;
use std::sync::Arc;

use conf::{Config, ExclusionKey, Exclusions, NodeState, hostlist};
use proto::Refusal;
use proto::control::Settings;
use select_tres::{NodeId, NodeSet};

use super::Nodes;
use crate::change::Change;
use crate::context::Context;
use crate::model::{Node, Power};
use crate::refusal::Refused;
use crate::settings::{self, Setting};

/// slurm.conf's, with the values that scontrol has set in their place.
pub(super) fn in_force(config: &Config, edits: &Settings) -> Exclusions {
    let mut exclusions = config.power.exclusions.clone();
    for (key, value) in edits {
        // Each was checked when it was given.
        if let Ok(key) = key.parse() {
            let _ = exclusions.set(key, value);
        }
    }
    exclusions
}

impl Nodes {
    pub fn exclusions(&self) -> &Exclusions {
        &self.power.exclusions
    }

    /// Works out which nodes the exclusions stand for.
    pub(super) fn index_exclusions(&mut self) {
        let Exclusions { nodes, partitions, .. } = &self.power.exclusions;
        let listed = nodes.iter().map(|(nodes, count)| (self.matching(nodes, &self.config), *count));
        let partitions = self.partitions.iter().filter(|partition| partitions.contains(&partition.config.name));
        self.power.kept_up = listed.chain(partitions.map(|partition| (partition.nodes.clone(), None))).collect();
    }

    pub(super) fn stays_up(&self, node: &Node) -> bool {
        let is_in_state = |state: &&str| match *state {
            "DOWN" => node.is_down(),
            "DRAIN" => node.drain,
            "FAIL" => node.failing,
            "NOT_RESPONDING" => !node.responding,
            "DYNAMIC_NORM" => node.dynamic.is_some(),
            "CLOUD" => node.config.state == NodeState::Cloud,
            _ => false,
        };
        let is_idle = |id: &NodeId| {
            self.get(*id).is_some_and(|node| node.power == Power::On && node.jobs.is_empty() && node.takes_jobs())
        };
        let keeps_it = |(set, count): &(NodeSet, Option<u32>)| {
            set.contains(node.id) && count.is_none_or(|count| set.iter().filter(is_idle).nth(count as usize).is_none())
        };
        self.power.exclusions.states.iter().any(is_in_state) || self.power.kept_up.iter().any(keeps_it)
    }

    /// `scontrol update SuspendExcNodes+=n1` and its like. If one word is refused, none applies. It gives warnings.
    pub fn change_exclusions(&mut self, cx: &mut Context, settings: &Settings) -> Result<Vec<String>, Refusal> {
        let mut edits = self.exclusion_edits().to_vec();
        let mut warnings = Vec::new();
        for setting in settings::read(settings) {
            let key: ExclusionKey = setting.key.parse().map_err(|_| setting.unknown("power saving"))?;
            let mut text = setting.text().unwrap_or_default();
            let mut given = Exclusions::default();
            given.set(key, &text).map_err(|cause| setting.invalid(cause))?;
            if setting.sign != Some('-') {
                warnings.extend(self.unknown_names(&given));
            }
            if setting.sign.is_some() {
                let present = self.written(&edits, key);
                text = match key {
                    ExclusionKey::Nodes => self.edited_nodes(&setting, present, &text)?,
                    _ => edited_words(&setting, key, present, &text),
                };
            }
            edits.retain(|(earlier, _)| earlier != key.name());
            edits.push((key.name().to_owned(), text));
        }
        cx.store(Change::Exclusions(edits.clone()));
        self.power.exclusions = in_force(&self.config, &edits);
        self.table.exclusion_edits = Arc::new(edits);
        self.index_exclusions();
        // A node that had to stay up may be long overdue.
        for node in self.iter() {
            self.set_power_timer(cx, node.id);
        }
        Ok(warnings)
    }

    /// The key's value as scontrol, or else slurm.conf, gave it.
    fn written<'a>(&'a self, edits: &'a Settings, key: ExclusionKey) -> &'a str {
        let edited = edits.iter().find(|(own, _)| own == key.name()).map(|(_, text)| text.as_str());
        let configured = self.config.listing.iter().find(|(own, _)| *own == key.name()).map(|(_, text)| text.as_str());
        edited.or(configured).filter(|text| *text != "(null)").unwrap_or_default()
    }

    /// They may be still to come. But if they are mistyped, the nodes that were meant are not kept up.
    fn unknown_names(&self, given: &Exclusions) -> Vec<String> {
        let mut warnings = Vec::new();
        for selector in given.nodes.iter().filter_map(|(expression, _)| self.config.selector(expression).ok()) {
            let unknown = hostlist::compress_sorted(selector.names().filter(|name| self.id_of(name).is_none()));
            if !unknown.is_empty() {
                warnings.push(format!("there is no node {unknown} at present"));
            }
        }
        for name in &given.partitions {
            if self.partitions.iter().all(|partition| partition.config.name != *name) {
                warnings.push(format!("there is no partition {name} at present"));
            }
        }
        warnings
    }

    /// The list after a `+=` or `-=`.
    fn edited_nodes(&self, setting: &Setting, present: &str, given: &str) -> Result<String, Refusal> {
        if present.contains(':') || given.contains(':') {
            return Err(Refused::NodeName.note("a list with counts can only be replaced whole, with SuspendExcNodes="));
        }
        let expand = |list: &str| hostlist::expand(list).map_err(|cause| setting.invalid(cause));
        if setting.sign == Some('+') {
            return Ok(hostlist::compress_sorted(expand(&format!("{present},{given}"))?));
        }
        let removed: BTreeSet<String> = expand(given)?.into_iter().collect();
        let left = hostlist::compress_sorted(expand(present)?.into_iter().filter(|name| !removed.contains(name)));
        let named = self.matching(given, &self.config);
        let still_kept = self.matching(&left, &self.config);
        // A node set may hold some of them, and is then written out without those.
        if still_kept.intersection(&named).is_empty() {
            Ok(left)
        } else {
            Ok(self.hostlist(still_kept.difference(&named).iter()))
        }
    }
}

/// A list of partitions or states after a `+=` or `-=`.
fn edited_words(setting: &Setting, key: ExclusionKey, present: &str, given: &str) -> String {
    let is_same = |a: &str, b: &str| a == b || (key == ExclusionKey::States && a.eq_ignore_ascii_case(b));
    let mut words: BTreeSet<&str> = present.split(',').collect();
    words.retain(|word| !given.split(',').any(|own| is_same(own, word)));
    if setting.sign == Some('+') {
        words.extend(given.split(','));
    }
    words.remove("");
    Vec::from_iter(words).join(",")
}
