//! The limits that an association or a QOS can carry, and Slurm's word for being held by each.

use std::collections::BTreeMap;

use proto::accounting::{Tres, TresName};

/// Whose jobs a limit counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Scope {
    /// Each job alone.
    Job,
    /// All jobs of the QOS, or beneath the association.
    Group,
    User,
    Account,
}

/// Declares a kind of limit: each one with its scope and its key in sacctmgr, in the order that they are checked.
macro_rules! limits {
    ($(#[$doc:meta])* $kind:ident { $($limit:ident: $scope:ident, $key:literal;)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub(super) enum $kind { $($limit,)* }

        impl $kind {
            pub const ALL: [Self; [$($key,)*].len()] = [$(Self::$limit,)*];
            const KEYS: &[&str] = &[$($key,)*];

            pub fn scope(self) -> Scope {
                match self { $(Self::$limit => Scope::$scope,)* }
            }
        }
    };
}

limits! {
    /// A limit that is one number: of jobs or minutes, or a priority.
    Count {
        GrpJobs: Group, "GrpJobs";
        GrpSubmit: Group, "GrpSubmitJobs";
        GrpWall: Group, "GrpWall";
        MaxJobs: User, "MaxJobs";
        MaxJobsPerAccount: Account, "MaxJobsPerAccount";
        MaxSubmit: User, "MaxSubmitJobs";
        MaxSubmitPerAccount: Account, "MaxSubmitJobsPerAccount";
        MaxWall: Job, "MaxWallDurationPerJob";
        GrpAccrue: Group, "GrpJobsAccrue";
        MaxAccrue: User, "MaxJobsAccrue";
        MaxAccruePerAccount: Account, "MaxJobsAccruePerAccount";
        MinPriorityToReserve: Job, "MinPrioThreshold";
    }
}

limits! {
    /// A limit with a number for each TRES.
    Quota {
        MaxPerJob: Job, "MaxTRESPerJob";
        MaxPerNode: Job, "MaxTRESPerNode";
        MaxMinutesPerJob: Job, "MaxTRESMinsPerJob";
        MinPerJob: Job, "MinTRESPerJob";
        GrpMinutes: Group, "GrpTRESMins";
        Grp: Group, "GrpTRES";
        GrpRunMinutes: Group, "GrpTRESRunMins";
        MaxPerAccount: Account, "MaxTRESPerAccount";
        MaxPerUser: User, "MaxTRESPerUser";
        RunMinutesPerAccount: Account, "MaxTRESRunMinsPerAccount";
        RunMinutesPerUser: User, "MaxTRESRunMinsPerUser";
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Limits {
    pub counts: BTreeMap<Count, u64>,
    pub quotas: BTreeMap<Quota, Tres>,
}

impl Count {
    pub fn is_minutes(self) -> bool {
        matches!(self, Self::GrpWall | Self::MaxWall)
    }

    /// Its key in sacctmgr.
    pub fn key(self, of_qos: bool) -> &'static str {
        match self {
            Self::MaxJobs if of_qos => "MaxJobsPerUser",
            Self::MaxSubmit if of_qos => "MaxSubmitJobsPerUser",
            Self::MaxAccrue if of_qos => "MaxJobsAccruePerUser",
            _ => Self::KEYS[self as usize],
        }
    }

    pub fn reason(self, of_qos: bool) -> &'static str {
        let (association, qos) = match self {
            Self::GrpJobs => ("AssocGrpJobsLimit", "QOSGrpJobsLimit"),
            Self::GrpSubmit => ("AssocGrpSubmitJobsLimit", "QOSGrpSubmitJobsLimit"),
            Self::GrpWall => ("AssocGrpWallLimit", "QOSGrpWallLimit"),
            Self::MaxJobs => ("AssocMaxJobsLimit", "QOSMaxJobsPerUserLimit"),
            Self::MaxJobsPerAccount => return "MaxJobsPerAccount",
            Self::MaxSubmit => ("AssocMaxSubmitJobLimit", "QOSMaxSubmitJobPerUserLimit"),
            Self::MaxSubmitPerAccount => return "MaxSubmitJobsPerAccount",
            Self::MaxWall => ("AssocMaxWallDurationPerJobLimit", "QOSMaxWallDurationPerJobLimit"),
            // These keep no job from starting.
            Self::GrpAccrue | Self::MaxAccrue | Self::MaxAccruePerAccount | Self::MinPriorityToReserve => {
                return "Priority";
            }
        };
        if of_qos { qos } else { association }
    }
}

impl Quota {
    pub fn is_minutes(self) -> bool {
        self.key().contains("Mins")
    }

    pub fn is_only_for_qos(self) -> bool {
        self == Self::MinPerJob || matches!(self.scope(), Scope::User | Scope::Account)
    }

    pub fn key(self) -> &'static str {
        Self::KEYS[self as usize]
    }

    /// Slurm's words are regular but for CPUs, memory and nodes, which have the spellings matched here.
    pub fn reason(self, of_qos: bool, name: &TresName) -> String {
        let owner = if of_qos { "QOS" } else { "Assoc" };
        let what = match (name, self) {
            (TresName::Cpu, Self::GrpMinutes | Self::GrpRunMinutes) => "CPU",
            (TresName::Cpu, _) => "Cpu",
            (TresName::Mem, _) if of_qos && self != Self::Grp => "Memory",
            (TresName::Mem, _) => "Mem",
            (TresName::Energy, _) => "Energy",
            (TresName::Node, _) => "Node",
            (TresName::Billing, _) => "Billing",
            _ if name.split().0 == "gres" => "GRES",
            _ if name.split().0 == "license" => "License",
            _ => "Unknown",
        };
        let suffix = match (name, self) {
            (TresName::Cpu, Self::MinPerJob) => "NotSatisfied",
            (TresName::Cpu, Self::GrpMinutes | Self::GrpRunMinutes | Self::MaxMinutesPerJob)
            | (TresName::Cpu | TresName::Mem | TresName::Node, Self::Grp)
            | (TresName::Cpu | TresName::Node, Self::MaxPerJob | Self::MaxPerUser) => "Limit",
            _ => "",
        };
        match self {
            Self::MaxPerJob => format!("{owner}Max{what}PerJob{suffix}"),
            Self::MaxPerNode => format!("{owner}Max{what}PerNode"),
            Self::MaxMinutesPerJob => format!("{owner}Max{what}MinutesPerJob{suffix}"),
            Self::MinPerJob => format!("QOSMin{what}{suffix}"),
            Self::GrpMinutes => format!("{owner}Grp{what}Minutes{suffix}"),
            Self::Grp => format!("{owner}Grp{what}{suffix}"),
            Self::GrpRunMinutes => format!("{owner}Grp{what}RunMinutes{suffix}"),
            Self::MaxPerAccount => format!("Max{what}PerAccount"),
            Self::MaxPerUser => format!("QOSMax{what}PerUser{suffix}"),
            Self::RunMinutesPerAccount => format!("Max{what}RunMinsPerAccount"),
            Self::RunMinutesPerUser => format!("Max{what}RunMinsPerUser"),
        }
    }
}

impl Limits {
    pub fn is_empty(&self) -> bool {
        self.counts.is_empty() && self.quotas.is_empty()
    }

    /// Takes from an ancestor the `Max` limits that this association does not set itself.
    pub fn inherit(&mut self, ancestor: &Self) {
        for (&count, &value) in ancestor.counts.iter().filter(|(count, _)| count.scope() != Scope::Group) {
            self.counts.entry(count).or_insert(value);
        }
        for (&quota, inherited) in ancestor.quotas.iter().filter(|(quota, _)| quota.scope() != Scope::Group) {
            let own = self.quotas.entry(quota).or_default();
            for (name, value) in inherited.counts() {
                own.set(name.clone(), own.find(name).unwrap_or(value));
            }
        }
    }
}
