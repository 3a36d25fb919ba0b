//! Fair-share and the parts of a priority.

use crate::JobId;

message! {
    /// An empty list lets everything pass.
    pub struct ShareQuery {
        pub accounts: Vec<String>,
        pub users: Vec<String>,
        /// Asks for [`Shares::quotas`] in place of the rows.
        pub quotas_only: bool,
    }

    pub struct Shares {
        pub cluster: String,
        /// In tree order.
        pub rows: Vec<ShareRow>,
        pub quotas: Vec<super::QuotaRow>,
    }

    pub struct ShareRow {
        pub id: u32,
        pub depth: u32,
        pub account: String,
        pub user: String,
        pub partition: String,
        /// Unset for `Fairshare=parent`.
        pub raw_shares: Option<u32>,
        pub norm_shares: f64,
        /// Billing-seconds, decayed.
        pub raw_usage: f64,
        pub norm_usage: f64,
        pub effective_usage: f64,
        pub fair_share: Option<f64>,
        pub level_fair_share: Option<f64>,
        pub minutes_limit: super::TresCounts,
        pub minutes_used: super::TresCounts,
        pub minutes_running: super::TresCounts,
    }

    pub struct PriorityQuery {
        pub jobs: Vec<JobId>,
        pub uids: Vec<u32>,
        pub partitions: Vec<String>,
        pub weights_only: bool,
        /// From the last page's `next`.
        pub from: JobId,
    }

    pub struct PriorityPage {
        pub cluster: String,
        /// The configured weights, in the factors' places.
        pub weights: PriorityRow,
        pub rows: Vec<PriorityRow>,
        pub next: Option<JobId>,
    }

    /// A pending job in one partition. Each factor lies between 0 and 1.
    pub struct PriorityRow {
        pub job: JobId,
        pub partition: String,
        pub user: String,
        pub account: String,
        pub qos_name: String,
        pub priority: u32,
        pub nice: i32,
        pub site_factor: i32,
        pub age: f64,
        pub association: f64,
        pub fair_share: f64,
        pub job_size: f64,
        pub partition_factor: f64,
        pub qos: f64,
        pub tres: Vec<(String, f64)>,
    }
}
