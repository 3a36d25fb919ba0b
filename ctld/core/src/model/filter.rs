//! The filters that squeue and scancel read alike. They differ on names and states, which each checks itself.

use proto::control::JobFilter;
use select_tres::NodeSet;

use super::job::Job;
use super::reservation::reservation_names;

impl Job {
    /// `nodes` are those that the filter names.
    pub fn passes(&self, filter: &JobFilter, nodes: Option<&NodeSet>) -> bool {
        let details = self.details();
        let is_in_partition = |name: &String| filter.partitions.contains(name);
        let is_listed = |name: &str| filter.reservations.iter().any(|listed| listed == name);
        (filter.uids.is_empty() || filter.uids.contains(&self.uid()))
            && (filter.partitions.is_empty() || self.partitions().iter().any(is_in_partition))
            && (filter.reservations.is_empty() || reservation_names(self.shown_reservation()).any(is_listed))
            && allows_in_any_case(&filter.accounts, details.account.as_deref())
            && allows_in_any_case(&filter.qos, details.qos.as_deref())
            && allows_in_any_case(&filter.wckeys, details.wckey.as_deref())
            && nodes.is_none_or(|nodes| self.is_on_any(nodes))
    }

    fn is_on_any(&self, nodes: &NodeSet) -> bool {
        self.run().is_some_and(|run| run.placement.allocation.nodes.iter().any(|share| nodes.contains(share.node)))
    }
}

fn allows_in_any_case(list: &[String], value: Option<&str>) -> bool {
    list.is_empty() || value.is_some_and(|value| list.iter().any(|item| item.eq_ignore_ascii_case(value)))
}
