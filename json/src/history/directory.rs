//! Accounts, users, associations, QOS and shares.

use proto::accounting::{Entity, Record, ShareRow, get};
use serde_json::{Value, json};

use super::settings::{self, ASSOCIATION, QOS, names, whole};
use super::tres::TresIds;
use crate::{limit, merged, number};

fn short_association(record: &Record) -> Value {
    let text = |key| get(record, key);
    json!({
        "account": text("Account"), "cluster": text("Cluster"), "partition": text("Partition"), "user": text("User"),
        "id": whole(record, "ID"),
    })
}

pub fn wckey(user: &Record, name: &str, id: &str) -> Value {
    json!({
        "accounting": [], "cluster": get(user, "WCKeyCluster"), "id": id.parse::<u32>().unwrap_or(0), "name": name,
        "user": get(user, "User"), "flags": [],
    })
}

pub fn wckeys(user: &Record) -> Vec<Value> {
    names(user, "WCKeys").into_iter().zip(names(user, "WCKeyIDs")).map(|(name, id)| wckey(user, name, id)).collect()
}

/// An account or a user, from the records of its associations.
fn holder(entity: Entity, records: &[Record]) -> Value {
    let Some(first) = records.first() else { return Value::Null };
    let associations: Value = records.iter().filter(|record| whole(record, "ID") > 0).map(short_association).collect();
    let named = names(first, "Coordinators");
    let coordinator = |name: &str| json!({"name": name, "direct": named.contains(&name)});
    let coordinators: Value = names(first, "AllCoordinators").into_iter().map(coordinator).collect();
    match entity {
        Entity::User => json!({
            "administrator_level": [get(first, "AdminLevel")],
            "associations": associations,
            "coordinators": coordinators,
            "default": {"account": get(first, "DefaultAccount"), "wckey": get(first, "DefaultWCKey"), "qos": 0},
            "flags": ["NONE"],
            "name": get(first, "User"),
            "old_name": "",
            "wckeys": wckeys(first),
        }),
        _ => json!({
            "associations": associations,
            "coordinators": coordinators,
            "description": get(first, "Description"),
            "name": get(first, "Account"),
            "organization": get(first, "Organization"),
            "flags": names(first, "Flags"),
        }),
    }
}

pub fn association(record: &Record, ids: &TresIds) -> Value {
    let is_default = !get(record, "User").is_empty() && get(record, "DefaultAccount") == get(record, "Account");
    let mut own = merged(short_association(record), settings::show(ASSOCIATION, record, ids));
    // Slurm has this limit in its documents, and no way to set it.
    own["max"]["tres"]["minutes"]["total"] = json!([]);
    let place = json!({
        "accounting": [],
        "flags": [],
        "is_default": is_default,
        "lineage": get(record, "Lineage"),
        "parent_account": get(record, "Parent"),
    });
    merged(own, place)
}

pub fn qos(record: &Record, ids: &TresIds) -> Value {
    merged(json!({"id": whole(record, "ID"), "name": get(record, "Name")}), settings::show(QOS, record, ids))
}

fn tres(record: &Record) -> Value {
    json!({"type": get(record, "Type"), "name": get(record, "Name"), "id": whole(record, "ID"), "count": 0})
}

fn cluster(record: &Record, ids: &TresIds) -> Value {
    json!({
        "controller": {"host": get(record, "ControlHost"), "port": whole(record, "ControlPort")},
        "flags": [],
        "name": get(record, "Cluster"),
        "nodes": get(record, "NodeNames"),
        "rpc_version": whole(record, "RPC"),
        "associations": {"root": short_association(record)},
        "tres": ids.limit(record, "TRES"),
    })
}

fn share(row: &ShareRow, parent: &str, cluster: &str) -> Value {
    let list = |counts: &[(String, u64)], scale: u64| -> Value {
        counts
            .iter()
            .map(|(name, count)| json!({"name": name, "value": number(Some(count.saturating_mul(scale)))}))
            .collect()
    };
    let used: Value = row.minutes_used.iter().map(|(name, count)| json!({"name": name, "value": count * 60})).collect();
    let is_user = !row.user.is_empty();
    json!({
        "id": row.id,
        "cluster": cluster,
        "name": if is_user { &row.user } else { &row.account },
        "parent": if is_user { &row.account } else { parent },
        "partition": row.partition,
        "shares_normalized": number(Some(row.norm_shares)),
        "shares": number(row.raw_shares),
        "tres": {"run_seconds": list(&row.minutes_running, 60), "group_minutes": list(&row.minutes_limit, 1), "usage": used},
        "effective_usage": number(Some(row.effective_usage)),
        "usage_normalized": number(Some(row.norm_usage)),
        "usage": row.raw_usage as u64,
        "fairshare": {"factor": number(row.fair_share), "level": limit(row.level_fair_share.filter(|level| level.is_finite()))},
        "type": [if is_user { "USER" } else { "ASSOCIATION" }],
    })
}

/// The body for rows in tree order.
pub fn shares<'a>(rows: impl IntoIterator<Item = &'a ShareRow>, cluster: &str) -> Value {
    let mut above = Vec::<&ShareRow>::new();
    let mut entries = Vec::new();
    let mut total = 0;
    for row in rows {
        above.retain(|other| other.depth < row.depth);
        let parent = above.last().filter(|parent| parent.depth + 1 == row.depth).map_or("", |parent| &parent.account);
        entries.push(share(row, parent, cluster));
        total += u64::from(row.raw_shares.unwrap_or(0));
        if row.user.is_empty() {
            above.push(row);
        }
    }
    json!({"shares": {"shares": entries, "total_shares": total}})
}

/// The body for the records of `sacctmgr show`.
pub fn listing(entity: Entity, records: &[Record], ids: &TresIds) -> Value {
    let each = |build: fn(&Record, &TresIds) -> Value| records.iter().map(|record| build(record, ids)).collect();
    let holders = |key| records.chunk_by(|a, b| get(a, key) == get(b, key)).map(|own| holder(entity, own)).collect();
    let (name, list): (&str, Value) = match entity {
        Entity::Account | Entity::Coordinator => ("accounts", holders("Account")),
        Entity::User => ("users", holders("User")),
        Entity::Association => ("associations", each(association)),
        Entity::Cluster => ("clusters", each(cluster)),
        Entity::Qos => ("qos", each(qos)),
        Entity::Tres => ("TRES", each(|record, _| tres(record))),
    };
    [(name, list)].into_iter().collect()
}
