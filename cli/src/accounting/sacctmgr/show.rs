//! `sacctmgr show`.

use proto::accounting::{Entity, Listing, Record, Reply, Request, all_keys, canonical_key, get};

use super::others;
use super::words::Words;
use crate::accounting::requests::{ask, tres_ids, unexpected};
use crate::accounting::table::{Table, format_items, unknown_key};
use crate::client::Client;
use crate::command::Outcome;
use crate::failure::Failure;
use crate::options::Args;
use crate::query::document::Syntax;

/// The keys whose heading is not their name, or whose width is not 10.
const COLUMNS: &[(&str, &str, i32)] = &[
    ("AdminLevel", "Admin", 9),
    ("Comment", "Comment", 20),
    ("ControlHost", "ControlHost", 15),
    ("ControlPort", "ControlPort", 12),
    ("Coordinators", "Coord Accounts", 20),
    ("DefaultAccount", "Def Acct", 10),
    ("DefaultQOS", "Def QOS", 9),
    ("DefaultWCKey", "Def WCKey", 10),
    ("Description", "Descr", 20),
    ("Fairshare", "Share", 9),
    ("Flags", "Flags", 40),
    ("GrpCPUs", "GrpCPUs", 8),
    ("GrpCPUMins", "GrpCPUMins", 11),
    ("GrpCPURunMins", "GrpCPURunMins", 13),
    ("GrpJobs", "GrpJobs", 7),
    ("GrpJobsAccrue", "GrpJobsAccrue", 13),
    ("GrpMemory", "GrpMem", 7),
    ("GrpNodes", "GrpNodes", 8),
    ("GrpSubmitJobs", "GrpSubmit", 9),
    ("GrpTRES", "GrpTRES", 13),
    ("GrpTRESMins", "GrpTRESMins", 13),
    ("GrpTRESRunMins", "GrpTRESRunMins", 13),
    ("GrpWall", "GrpWall", 11),
    ("GuaranteedTRES", "GuaranteedTRES", 20),
    ("ID", "ID", 6),
    ("LimitFactor", "LimitFactor", 11),
    ("Lineage", "Lineage", -20),
    ("MaxCPUsPerJob", "MaxCPUs", 8),
    ("MaxCPUMinsPerJob", "MaxCPUMins", 11),
    ("MaxCPUsPerUser", "MaxCPUsPU", 9),
    ("MaxJobs", "MaxJobs", 7),
    ("MaxJobsAccrue", "MaxJobsAccrue", 13),
    ("MaxJobsAccruePerAccount", "MaxJobsAccruePA", 15),
    ("MaxJobsAccruePerUser", "MaxJobsAccruePU", 15),
    ("MaxJobsPerAccount", "MaxJobsPA", 9),
    ("MaxJobsPerUser", "MaxJobsPU", 9),
    ("MaxNodesPerJob", "MaxNodes", 8),
    ("MaxNodesPerUser", "MaxNodesPU", 10),
    ("MaxSubmitJobs", "MaxSubmit", 9),
    ("MaxSubmitJobsPerAccount", "MaxSubmitPA", 11),
    ("MaxSubmitJobsPerUser", "MaxSubmitPU", 11),
    ("MaxTRESMinsPerJob", "MaxTRESMins", 13),
    ("MaxTRESPerAccount", "MaxTRESPA", 13),
    ("MaxTRESPerJob", "MaxTRES", 13),
    ("MaxTRESPerNode", "MaxTRESPerNode", 14),
    ("MaxTRESPerUser", "MaxTRESPU", 13),
    ("MaxTRESRunMinsPerAccount", "MaxTRESRunMinsPA", 16),
    ("MaxTRESRunMinsPerUser", "MaxTRESRunMinsPU", 16),
    ("MaxWallDurationPerJob", "MaxWall", 11),
    ("MinCPUsPerJob", "MinCPUs", 8),
    ("MinPrioThreshold", "MinPrioThres", 12),
    ("MinTRESPerJob", "MinTRES", 13),
    ("NodeCount", "NodeCount", 9),
    ("Organization", "Org", 20),
    ("Parent", "ParentName", 10),
    ("ParentID", "ParentID", 8),
    ("PreemptExemptTime", "PreemptExemptTime", 19),
    ("PreemptMode", "PreemptMode", 11),
    ("QOS", "QOS", 20),
    ("RPC", "RPC", 5),
    ("TRES", "TRES", 20),
    ("Type", "Type", 8),
    ("UsageFactor", "UsageFactor", 11),
    ("UsageThreshold", "UsageThres", 10),
];

fn default_format(words: &Words, with_associations: bool, tracks_wckeys: bool) -> String {
    let (own, more) = match words.entity {
        Entity::Account | Entity::Coordinator => (
            "Account,Description,Organization",
            "Cluster,Parent,User,Share,Priority,GrpJobs,GrpNodes,GrpCPUs,GrpMem,GrpSubmit,GrpWall,GrpCPUMins,MaxJobs,\
             MaxNodes,MaxCPUs,MaxSubmit,MaxWall,MaxCPUMins,QOS,DefaultQOS",
        ),
        Entity::User => (
            if tracks_wckeys {
                "User,DefaultAccount,DefaultWCKey,AdminLevel"
            } else {
                "User,DefaultAccount,AdminLevel"
            },
            "Cluster,Account,Partition,Share,Priority,MaxJobs,MaxNodes,MaxCPUs,MaxSubmit,MaxWall,MaxCPUMins,QOS,\
             DefaultQOS",
        ),
        Entity::Association if words.has("WOLimits") => ("Cluster,Account,User,Partition", ""),
        Entity::Association => (
            "Cluster,Account,User,Partition,Share,Priority,GrpJobs,GrpTRES,GrpSubmit,GrpWall,GrpTRESMins,MaxJobs,\
             MaxTRES,MaxTRESPerNode,MaxSubmit,MaxWall,MaxTRESMins,QOS,DefaultQOS,GrpTRESRunMins",
            "",
        ),
        Entity::Cluster if words.has("WOLimits") => ("Cluster,ControlHost,ControlPort,RPC", ""),
        Entity::Cluster => (
            "Cluster,ControlHost,ControlPort,RPC,Share,GrpJobs,GrpTRES,GrpSubmit,MaxJobs,MaxTRES,MaxSubmit,MaxWall,QOS,\
             DefaultQOS",
            "",
        ),
        Entity::Qos => (
            "Name,Priority,GraceTime,Preempt,PreemptExemptTime,PreemptMode,Flags,UsageThres,UsageFactor,GrpTRES,\
             GrpTRESMins,GrpTRESRunMins,GrpJobs,GrpSubmit,GrpWall,MaxTRES,MaxTRESPerNode,MaxTRESMins,MaxWall,MaxTRESPU,\
             MaxJobsPU,MaxSubmitPU,MaxTRESPA,MaxTRESRunMinsPA,MaxTRESRunMinsPU,MaxJobsPA,MaxSubmitPA,MinTRES",
            "",
        ),
        Entity::Tres => ("Type,Name%15,ID", ""),
    };
    let coordinators =
        if words.has("WithCoordinators") || words.entity == Entity::Coordinator { "Coordinators" } else { "" };
    format!("{own},{},{coordinators}", if with_associations { more } else { "" })
}

fn cell(record: &Record, key: &str, words: &Words) -> String {
    let either = |other| Some(get(record, key)).filter(|value| !value.is_empty()).unwrap_or(get(record, other));
    match (key, words.entity) {
        ("UsageFactor" | "UsageThreshold" | "LimitFactor", _) => {
            return get(record, key).parse().map(|factor: f64| format!("{factor:.6}")).unwrap_or_default();
        }
        ("Account", _) if words.has("Tree") => {
            let depth = get(record, "Lineage").matches('/').count().saturating_sub(1);
            return " ".repeat(depth) + get(record, key);
        }
        ("Name", Entity::User) => get(record, "User"),
        ("Name", Entity::Account | Entity::Association) => get(record, "Account"),
        ("Coordinators", Entity::Account | Entity::Coordinator | Entity::User) => get(record, "AllCoordinators"),
        ("Flags", Entity::Account) if get(record, key).is_empty() => "None",
        ("MaxJobsAccrue", _) => either("MaxJobsAccruePerUser"),
        ("QOS", Entity::Qos) => get(record, "Name"),
        ("MaxJobs", _) => either("MaxJobsPerUser"),
        ("MaxJobsPerUser", _) => either("MaxJobs"),
        ("MaxSubmitJobs", _) => either("MaxSubmitJobsPerUser"),
        ("MaxSubmitJobsPerUser", _) => either("MaxSubmitJobs"),
        _ => get(record, key),
    }
    .to_owned()
}

pub(super) fn fetch(client: &mut Client, listing: Listing) -> Result<Vec<Record>, Failure> {
    let is_cluster = listing.entity == Entity::Cluster;
    let Reply::Records(mut records) = ask(client, Request::List(listing))? else { return Err(unexpected()) };
    let config = client.config();
    if is_cluster && let (Some(record), Some(controller)) = (records.first_mut(), config.controllers.first()) {
        record.push(("ControlHost".into(), controller.address.clone()));
        record.push(("ControlPort".into(), config.slurmctld_port.to_string()));
    }
    Ok(records)
}

pub(super) fn run(args: &Args, words: &Words) -> Outcome {
    let with_associations = words.has("WithAssociations") || args.has("associations");
    let mut keys = Vec::new();
    let mut headings = Vec::new();
    let mut client = Client::new()?;
    let format = words.format.clone().unwrap_or_else(|| {
        let mut tracks = || others::settings(&mut client).is_ok_and(|settings| get(&settings, "TrackWCKey") == "Yes");
        let tracks_wckeys = words.entity == Entity::User && (words.has("WithWCKeys") || tracks());
        default_format(words, with_associations, tracks_wckeys)
    });
    for (typed, width) in format_items(&format)? {
        let key = canonical_key(typed).ok_or_else(|| unknown_key(typed, all_keys()))?;
        let (_, heading, own) = COLUMNS.iter().find(|column| column.0 == key).copied().unwrap_or((key, key, 10));
        keys.push(key);
        headings.push((heading, width.unwrap_or(if key == "Account" && words.has("Tree") { -20 } else { own })));
    }
    let syntax = Syntax::of(args)?;
    let listing = Listing {
        entity: words.entity,
        conditions: words.conditions.clone(),
        with_associations,
        with_sub_accounts: words.has("WithSubAccounts"),
        own_limits_only: ["WOPLimits", "WOPInfo", "WithRawQOSLevel"].iter().any(|switch| words.has(switch)),
    };
    let mut records = fetch(&mut client, listing)?;
    if words.has("WithFederation") {
        crate::failure::warn("WithFed has no effect: the cluster is in no federation");
    }
    if words.has("WithDeleted") {
        crate::failure::warn("WithDeleted has no effect: what is deleted is not kept");
    }
    if words.has("OnlyDefaults") {
        records.retain(|record| get(record, "DefaultAccount") == get(record, "Account"));
    }
    if let Some(syntax) = syntax {
        let body = json::history::listing(words.entity, &records, &tres_ids(&mut client)?);
        return syntax.print(&client.config().cluster_name, body).map(|()| 0);
    }
    let mut table = Table::new(args, headings);
    for record in &records {
        table.row(keys.iter().map(|key| cell(record, key, words)));
    }
    table.finish().map(|()| 0)
}
