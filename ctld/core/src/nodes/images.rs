//! Which container images each user has in the cache of each node. It is a hint, and is not stored.

use std::collections::BTreeMap;
use std::ffi::OsStr;

use conf::image_name::Name;
use select_tres::{NodeId, NodeSet};

use crate::model::Job;

#[derive(Default)]
pub(crate) struct CachedImages {
    /// By user and name.
    holders: BTreeMap<(u32, String), NodeSet>,
    /// What each node last said of each user.
    said: BTreeMap<NodeId, BTreeMap<u32, Vec<String>>>,
}

impl CachedImages {
    pub fn copy_to_read(&self) -> Self {
        Self { holders: self.holders.clone(), ..Self::default() }
    }

    pub fn replace(&mut self, node: NodeId, uid: u32, names: Vec<String>) {
        let said = self.said.entry(node).or_default().entry(uid).or_default();
        for name in std::mem::replace(said, names) {
            let key = (uid, name);
            if let Some(holders) = self.holders.get_mut(&key) {
                holders.remove(node);
                if holders.is_empty() {
                    self.holders.remove(&key);
                }
            }
        }
        for name in said {
            self.holders.entry((uid, name.clone())).or_default().insert(node);
        }
    }

    /// For a node that has registered, and perhaps been rebooted.
    pub fn replace_all(&mut self, node: NodeId, by_user: Vec<(u32, Vec<String>)>) {
        let users: Vec<u32> = self.said.get(&node).into_iter().flat_map(BTreeMap::keys).copied().collect();
        for (uid, names) in users.into_iter().map(|uid| (uid, Vec::new())).chain(by_user) {
            self.replace(node, uid, names);
        }
    }

    /// The nodes on which the job's user has the job's image.
    pub fn holders_for(&self, job: &Job) -> Option<&NodeSet> {
        let details = job.details();
        let name = Name::parse(OsStr::new(details.container_image.as_ref()?), details.work_dir.as_path()).ok()?;
        self.holders.get(&(job.uid(), name.to_string()))
    }
}
