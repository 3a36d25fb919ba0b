//! Reading and editing accounts, users and QOS.

use serde::{Deserialize, Serialize};

/// `Key=Value` words of sacctmgr. A key may end in `+` or `-`.
pub type Record = Vec<(String, String)>;

/// Empty if the record lacks the key.
pub fn get<'a>(record: &'a [(String, String)], key: &str) -> &'a str {
    record.iter().find(|(known, _)| known == key).map_or("", |(_, value)| value)
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Verb {
    #[default]
    Add,
    Modify,
    Delete,
    /// Adds what is missing and modifies the rest, as `sacctmgr load` does.
    Ensure,
    /// Deletes whatever of this kind the change's `Ensure` edits did not name.
    Prune,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Entity {
    #[default]
    Account,
    Association,
    Cluster,
    Coordinator,
    Qos,
    Tres,
    User,
}

message! {
    /// Edits that are applied in order, all or none.
    pub struct Change {
        pub edits: Vec<Edit>,
        /// Say what would happen and change nothing.
        pub dry_run: bool,
    }

    pub struct Edit {
        pub verb: Verb,
        pub entity: Entity,
        /// What follows `where`. An addition has none.
        pub conditions: Record,
        pub settings: Record,
        /// Where the edit was written, such as `tree.cfg:12`, for messages.
        pub origin: Option<String>,
    }

    pub struct Changed {
        /// What was done, for the admin to read. Empty if nothing was.
        pub lines: Vec<String>,
        pub warnings: Vec<String>,
    }

    pub struct Listing {
        pub entity: Entity,
        pub conditions: Record,
        /// A record for each association of the accounts or users.
        pub with_associations: bool,
        pub with_sub_accounts: bool,
        /// Leave out the limits and QOS that an association only inherits.
        pub own_limits_only: bool,
    }
}
