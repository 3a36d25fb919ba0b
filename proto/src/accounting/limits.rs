//! Each limit beside what counts against it: `scontrol show assoc_mgr`.

use super::Record;

message! {
    /// An empty list lets every record pass.
    pub struct LimitsQuery {
        pub with_users: bool,
        pub with_associations: bool,
        pub with_qos: bool,
        pub users: Vec<String>,
        pub accounts: Vec<String>,
        pub qos: Vec<String>,
    }

    pub struct LimitsReport {
        /// Every TRES, in the order of their ids.
        pub tres: Vec<String>,
        /// As `sacctmgr show user` has them, with `UID` where that is known.
        pub users: Vec<Record>,
        pub associations: Vec<AssociationLimits>,
        pub qos: Vec<QosLimits>,
    }

    pub struct AssociationLimits {
        /// As `sacctmgr show association` has it, with `UID` where that is known.
        pub settings: Record,
        pub gauges: Gauges,
        pub norm_shares: f64,
        /// The shares of the association and its siblings together.
        pub level_shares: u64,
        pub fair_share: f64,
        /// Billing-seconds, decayed.
        pub raw_usage: f64,
        pub norm_usage: f64,
        pub effective_usage: f64,
    }

    pub struct QosLimits {
        /// As `sacctmgr show qos` has it.
        pub settings: Record,
        pub gauges: Gauges,
        pub raw_usage: f64,
        /// Those that have jobs in the QOS.
        pub accounts: Vec<(String, Gauges)>,
        /// Likewise, each with its uid.
        pub users: Vec<(String, u32, Gauges)>,
    }

    /// In jobs, minutes, or the TRES's own unit.
    pub struct Gauge {
        /// The limit's key in sacctmgr.
        pub key: String,
        /// Empty for a limit that is one number.
        pub tres: String,
        pub limit: Option<u64>,
        pub used: f64,
    }
}

/// A gauge that has neither a limit nor any use is left out.
pub type Gauges = Vec<Gauge>;
