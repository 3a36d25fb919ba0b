//! The keys of sacctmgr, which may be cut short and typed in any letter case.

/// Each key's spellings, the canonical one first. A word that several begin with means the earliest.
const KEYS: &[&[&str]] = &[
    &["Account", "Accounts", "Acct"],
    &["AdminLevel"],
    &["Cluster", "Clusters"],
    &["Coordinators"],
    &["Comment"],
    &["ControlHost"],
    &["ControlPort"],
    &["Description"],
    &["DefaultAccount", "DefAcct"],
    &["DefaultQOS", "DefQOS"],
    &["DefaultWCKey"],
    &["Fairshare", "Shares"],
    &["Flags"],
    &["GraceTime"],
    &["GrpCPUs"],
    &["GrpCPUMins"],
    &["GrpCPURunMins"],
    &["GrpJobs"],
    &["GrpJobsAccrue"],
    &["GrpMemory"],
    &["GrpNodes"],
    &["GrpSubmitJobs"],
    &["GrpTRES"],
    &["GrpTRESMins"],
    &["GrpTRESRunMins"],
    &["GrpWall"],
    &["GuaranteedTRES"],
    &["ID", "IDs"],
    &["Lineage"],
    &["LimitFactor"],
    &["MaxCPUsPerJob"],
    &["MaxCPUMinsPerJob"],
    &["MaxCPUsPerUser", "MaxCPUsPU"],
    &["MaxJobs"],
    &["MaxJobsPerUser", "MaxJobsPU"],
    &["MaxJobsPerAccount", "MaxJobsPerAcct", "MaxJobsPA"],
    &["MaxJobsAccrue"],
    &["MaxJobsAccruePerUser", "MaxJobsAccruePU"],
    &["MaxJobsAccruePerAccount", "MaxJobsAccruePA"],
    &["MaxNodesPerJob"],
    &["MaxNodesPerUser", "MaxNodesPU"],
    &["MaxSubmitJobs"],
    &["MaxSubmitJobsPerUser", "MaxSubmitJobsPU", "MaxSubmitPU"],
    &["MaxSubmitJobsPerAccount", "MaxSubmitJobsPerAcct", "MaxSubmitJobsPA", "MaxSubmitPA"],
    &["MaxTRESPerJob", "MaxTRESPJ"],
    &["MaxTRESPerNode", "MaxTRESPN"],
    &["MaxTRESPerUser", "MaxTRESPU"],
    &["MaxTRESPerAccount", "MaxTRESPerAcct", "MaxTRESPA"],
    &["MaxTRESMinsPerJob", "MaxTRESMinsPJ"],
    &["MaxTRESRunMinsPerUser", "MaxTRESRunMinsPU"],
    &["MaxTRESRunMinsPerAccount", "MaxTRESRunMinsPerAcct", "MaxTRESRunMinsPA"],
    &["MaxWallDurationPerJob"],
    &["MinCPUsPerJob"],
    &["MinPrioThreshold"],
    &["MinTRESPerJob"],
    &["Name", "Names"],
    &["NewName"],
    &["NodeCount"],
    &["Organization", "Organizations"],
    &["Partition", "Partitions"],
    &["Parent", "ParentName", "Parents"],
    &["ParentID"],
    &["Priority"],
    &["Preempt"],
    &["PreemptMode"],
    &["PreemptExemptTime"],
    &["QOS", "QOSLevel"],
    &["RawUsage"],
    &["RPC"],
    &["TRES"],
    &["Type"],
    &["User", "Users"],
    &["UsageFactor"],
    &["UsageThreshold"],
    &["WCKeys"],
];

/// The name under which a key of sacctmgr appears in records.
pub fn canonical_key(typed: &str) -> Option<&'static str> {
    if typed.is_empty() {
        return None;
    }
    let find = |fits: &dyn Fn(&str) -> bool| KEYS.iter().find(|all| all.iter().any(|key| fits(key))).map(|all| all[0]);
    let begins = |key: &str| key.get(..typed.len()).is_some_and(|start| start.eq_ignore_ascii_case(typed));
    find(&|key| key.eq_ignore_ascii_case(typed)).or_else(|| find(&begins))
}

/// Every canonical key.
pub fn all_keys() -> impl Iterator<Item = &'static str> {
    KEYS.iter().map(|spellings| spellings[0])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_keys_mean_what_they_do_in_slurm() {
        for (typed, key) in [
            ("maxwall", "MaxWallDurationPerJob"),
            ("MaxTRES", "MaxTRESPerJob"),
            ("maxtrespu", "MaxTRESPerUser"),
            ("MaxSubmit", "MaxSubmitJobs"),
            ("GrpTRES", "GrpTRES"),
            ("share", "Fairshare"),
            ("part", "Partition"),
            ("admin", "AdminLevel"),
        ] {
            assert_eq!(canonical_key(typed), Some(key));
        }
        assert_eq!([canonical_key(""), canonical_key("MaxGPUs"), canonical_key("é")], [None; 3]);
    }
}
