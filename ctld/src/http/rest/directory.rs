//! The routes that list and delete accounts, users, associations and QOS, and those of shares, TRES and the cluster.

use itertools::Itertools;
use json::history::TresIds;
use proto::accounting::{self, Change, Edit, Entity, Listing, Record, ShareQuery, Verb, get};
use proto::query::NodeQuery;
use proto::{Refusal, Request, Response};
use serde_json::{Value, json};

use super::body::one_name;
use super::handler::{Parameter, Reply, is_on};
use crate::http::context::Context;
use crate::http::response::{Problem, unexpected};
use crate::view;

const ONLY_DEFAULTS: &str = "Filter to only defaults";
const SUB_ACCOUNTS: &str = "Include sub acct information";
const OWN_LIMITS: [&str; 2] = ["Exclude limits from parents", "Include the raw QOS or delta_qos"];

pub(super) const OF_ACCOUNTS: &[Parameter] = &[
    ("description", "Only those with one of these descriptions"),
    ("WithAssociations", "true adds the associations"),
    ("WithCoordinators", "The coordinators are always given"),
];

pub(super) const OF_ONE_HOLDER: &[Parameter] =
    &[("with_assocs", "true adds the associations"), ("with_coords", "The coordinators are always given")];

pub(super) const OF_USERS: &[Parameter] = &[
    ("admin_level", "Only those of this level"),
    ("default_account", "Only those with one of these default accounts"),
    ("default_wckey", "Only those with one of these default wckeys"),
    OF_ONE_HOLDER[0],
    OF_ONE_HOLDER[1],
];

pub(super) const OF_ASSOCIATIONS: &[Parameter] = &[
    ("account", "Only those of these accounts"),
    ("cluster", "This cluster's name"),
    ("default_qos", "Only those with one of these as their default QOS"),
    ("id", "Only those with these ids"),
    ("parent_account", "Only the accounts right beneath these"),
    ("partition", "Only those of these partitions"),
    ("qos", "Only those that may use one of these"),
    ("user", "Only those of these users"),
    (ONLY_DEFAULTS, "true leaves only each user's association with their default account"),
    (SUB_ACCOUNTS, "true adds all that lies beneath"),
    (OWN_LIMITS[0], "true leaves out the limits and QOS that are only inherited"),
    (OWN_LIMITS[1], "The same"),
];

pub(super) const OF_QOS: &[Parameter] = &[
    ("description", "Only those with one of these descriptions"),
    ("id", "Only those with these ids"),
    ("name", "Only those of these names"),
    ("preempt_mode", "Only those with this mode"),
];

pub(super) const OF_WCKEYS: &[Parameter] = &[
    ("cluster", "This cluster's name"),
    ("id", "Only those with these ids"),
    ("name", "Only those of these names"),
    ("user", "Only those of these users"),
    ("only_defaults", "true leaves only each user's default"),
];

pub(super) const OF_SHARES: &[Parameter] =
    &[("accounts", "As sshare --accounts"), ("users", "As sshare --users; by default, all that the caller may see")];

/// The parameters that are conditions, with sacctmgr's keys.
const CONDITIONS: [(&str, &str); 14] = [
    ("account", "Account"),
    ("admin_level", "AdminLevel"),
    ("cluster", "Cluster"),
    ("default_account", "DefaultAccount"),
    ("default_qos", "DefaultQOS"),
    ("default_wckey", "DefaultWCKey"),
    ("description", "Description"),
    ("id", "ID"),
    ("name", "Name"),
    ("parent_account", "Parent"),
    ("partition", "Partition"),
    ("preempt_mode", "PreemptMode"),
    ("qos", "QOS"),
    ("user", "User"),
];

pub(super) fn word(key: &str, value: impl Into<String>) -> (String, String) {
    (key.to_owned(), value.into())
}

/// Only those that PrivateData lets the caller see.
pub(super) fn records(context: &Context, listing: Listing) -> Result<Vec<Record>, Refusal> {
    match context.history(accounting::Request::List(listing))? {
        accounting::Reply::Records(records) => Ok(records),
        _ => Err(unexpected()),
    }
}

pub(super) fn tres_ids(context: &Context) -> Result<TresIds, Refusal> {
    Ok(TresIds::new(&records(context, Listing { entity: Entity::Tres, ..Listing::default() })?))
}

/// Makes all of the edits or none, with the caller's rights. Gives the lines that sacctmgr would print.
pub(super) fn change(context: &Context, edits: Vec<Edit>, warnings: &mut Vec<String>) -> Result<Vec<String>, Refusal> {
    let request = Request::Accounting(accounting::Request::Change(Change { edits, ..Change::default() }));
    match context.server.portal.call(&context.caller, &request, warnings)? {
        Response::Accounting(accounting::Reply::Changed(changed)) => {
            warnings.extend(changed.warnings);
            Ok(changed.lines)
        }
        _ => Err(unexpected()),
    }
}

/// The records that the path and the parameters choose.
fn chosen(context: &Context, entity: Entity) -> Result<Vec<Record>, Problem> {
    let mut conditions = Vec::new();
    if !context.subject.is_empty() {
        conditions.push(word("Name", one_name(context.subject.clone())?));
    }
    for (parameter, key) in CONDITIONS {
        let values = context.list(parameter);
        if !values.is_empty() {
            let list = values.join(",");
            conditions.push(word(key, if key == "PreemptMode" { list.replace("DISABLED", "cluster") } else { list }));
        }
    }
    let listing = Listing {
        entity,
        conditions,
        with_associations: is_on(context, "with_assocs")? || is_on(context, "WithAssociations")?,
        with_sub_accounts: is_on(context, SUB_ACCOUNTS)?,
        own_limits_only: is_on(context, OWN_LIMITS[0])? || is_on(context, OWN_LIMITS[1])?,
    };
    let mut found = records(context, listing)?;
    if is_on(context, ONLY_DEFAULTS)? {
        found.retain(|record| get(record, "DefaultAccount") == get(record, "Account"));
    }
    let client = &context.snapshot.config.client;
    if let (Entity::Cluster, Some(record), Some(controller)) = (entity, found.first_mut(), client.controllers.first()) {
        let nodes = view::nodes(&context.view(), &NodeQuery { all: true, ..NodeQuery::default() }).unwrap_or_default();
        record.push(word("NodeNames", conf::hostlist::compress(nodes.nodes.iter().map(|node| &node.name))));
        record
            .extend([word("ControlHost", &controller.address), word("ControlPort", client.slurmctld_port.to_string())]);
    }
    Ok(found)
}

/// As in slurmrestd, to find nothing is no error.
fn answer<'a>(body: Value, is_empty: bool) -> Reply<'a> {
    let warnings = if is_empty { vec!["nothing was found".to_owned()] } else { Vec::new() };
    Reply { body, warnings, jobs: None }
}

fn list<'a>(context: &Context, entity: Entity) -> Result<Reply<'a>, Problem> {
    let found = chosen(context, entity)?;
    Ok(answer(json::history::listing(entity, &found, &tres_ids(context)?), found.is_empty()))
}

pub(super) fn accounts(context: &Context) -> Result<Reply<'_>, Problem> {
    list(context, Entity::Account)
}

pub(super) fn users(context: &Context) -> Result<Reply<'_>, Problem> {
    list(context, Entity::User)
}

pub(super) fn associations(context: &Context) -> Result<Reply<'_>, Problem> {
    list(context, Entity::Association)
}

pub(super) fn qos(context: &Context) -> Result<Reply<'_>, Problem> {
    list(context, Entity::Qos)
}

pub(super) fn tres(context: &Context) -> Result<Reply<'_>, Problem> {
    list(context, Entity::Tres)
}

pub(super) fn clusters(context: &Context) -> Result<Reply<'_>, Problem> {
    list(context, Entity::Cluster)
}

/// The wckeys that the path's id and the parameters choose.
fn chosen_wckeys(context: &Context) -> Result<Vec<Value>, Problem> {
    let only_defaults = is_on(context, "only_defaults")?;
    let meets = |wckey: &Value, field: &str| {
        let own = wckey[field].as_str().map_or_else(|| wckey[field].to_string(), str::to_owned);
        let wanted = if field == "id" && !context.subject.is_empty() {
            vec![context.subject.clone()]
        } else {
            context.list(field)
        };
        wanted.is_empty() || wanted.iter().any(|item| item.eq_ignore_ascii_case(&own))
    };
    let mut found = Vec::new();
    for user in records(context, Listing { entity: Entity::User, ..Listing::default() })? {
        let wckeys = json::history::wckeys(&user).into_iter();
        found.extend(wckeys.filter(|wckey| !only_defaults || wckey["name"] == get(&user, "DefaultWCKey")));
    }
    found.retain(|wckey| ["cluster", "id", "name", "user"].iter().all(|field| meets(wckey, field)));
    Ok(found)
}

pub(super) fn wckeys(context: &Context) -> Result<Reply<'_>, Problem> {
    let found = chosen_wckeys(context)?;
    Ok(answer(json!({"wckeys": found}), found.is_empty()))
}

pub(super) fn delete_wckey(context: &Context) -> Result<Reply<'_>, Problem> {
    let Some(wckey) = chosen_wckeys(context)?.pop() else { return Ok(answer(json!({"deleted_wckeys": []}), true)) };
    let text = |field: &str| wckey[field].as_str().unwrap_or_default();
    let conditions = vec![word("Name", text("user")), word("WCKeys", text("name"))];
    let mut warnings = Vec::new();
    change(
        context,
        vec![Edit { verb: Verb::Delete, entity: Entity::User, conditions, ..Edit::default() }],
        &mut warnings,
    )?;
    Ok(Reply { body: json!({"deleted_wckeys": [text("name")]}), warnings, jobs: None })
}

pub(super) const EVERYTHING: [Entity; 5] =
    [Entity::Cluster, Entity::Account, Entity::User, Entity::Qos, Entity::Association];

pub(super) fn everything(context: &Context) -> Result<Reply<'_>, Problem> {
    let mut body = json!({"tres": tres(context)?.body["TRES"], "wckeys": chosen_wckeys(context)?});
    for entity in EVERYTHING {
        body = json::merged(body, list(context, entity)?.body);
    }
    Ok(body.into())
}

pub(super) fn shares(context: &Context) -> Result<Reply<'_>, Problem> {
    let query = ShareQuery { accounts: context.list("accounts"), users: context.list("users"), quotas_only: false };
    let accounting::Reply::Shares(shares) = context.history(accounting::Request::Shares(query))? else {
        return Err(unexpected().into());
    };
    Ok(json::history::shares(&shares.rows, &shares.cluster).into())
}

/// Deletes what the path names, and lists it under `key`.
fn delete_named<'a>(context: &Context, entity: Entity, key: &str) -> Result<Reply<'a>, Problem> {
    let name = one_name(context.subject.clone())?;
    let edit = Edit { verb: Verb::Delete, entity, conditions: vec![word("Name", &name)], ..Edit::default() };
    let mut warnings = Vec::new();
    let is_missing = change(context, vec![edit], &mut warnings)?.is_empty();
    let mut reply = answer(json!({key: if is_missing { Vec::new() } else { vec![name] }}), is_missing);
    reply.warnings.extend(warnings);
    Ok(reply)
}

pub(super) fn delete_account(context: &Context) -> Result<Reply<'_>, Problem> {
    delete_named(context, Entity::Account, "removed_accounts")
}

pub(super) fn delete_user(context: &Context) -> Result<Reply<'_>, Problem> {
    delete_named(context, Entity::User, "removed_users")
}

pub(super) fn delete_qos(context: &Context) -> Result<Reply<'_>, Problem> {
    delete_named(context, Entity::Qos, "removed_qos")
}

pub(super) fn delete_association(context: &Context) -> Result<Reply<'_>, Problem> {
    delete_at_most(context, 1)
}

pub(super) fn delete_associations(context: &Context) -> Result<Reply<'_>, Problem> {
    delete_at_most(context, usize::MAX)
}

/// An account's association takes with it all that lies beneath, which counts towards `most`.
fn delete_at_most<'a>(context: &Context, most: usize) -> Result<Reply<'a>, Problem> {
    // An empty value, as from a variable that was not set, must not widen the choice.
    if let Some((name, _)) = context.parameters.iter().find(|(name, _)| context.list(name).is_empty()) {
        return Err(Problem::bad(format!("the parameter {name} is empty")));
    }
    if CONDITIONS.iter().all(|(name, _)| *name == "cluster" || context.parameter(name).is_none()) {
        return Err(Problem::bad("No conditions given to remove, not executing."));
    }
    let ids = chosen(context, Entity::Association)?.iter().map(|record| get(record, "ID")).join(",");
    if ids.is_empty() {
        return Ok(answer(json!({"removed_associations": []}), true));
    }
    let (entity, conditions) = (Entity::Association, vec![word("ID", ids)]);
    let beneath = Listing { entity, conditions: conditions.clone(), with_sub_accounts: true, ..Listing::default() };
    let removed = records(context, beneath)?;
    if removed.len() > most {
        return Err(Problem::bad(format!("{} associations would be deleted, and not one", removed.len())));
    }
    let mut warnings = Vec::new();
    change(context, vec![Edit { verb: Verb::Delete, entity, conditions, ..Edit::default() }], &mut warnings)?;
    let body = json!({"removed_associations": removed.iter().map(association_line).collect::<Value>()});
    Ok(Reply { body, warnings, jobs: None })
}

/// `C = lab A = physics U = ada`.
fn association_line(record: &Record) -> String {
    let parts = [("C", "Cluster"), ("A", "Account"), ("U", "User"), ("P", "Partition")];
    let parts = parts.map(|(letter, key)| (letter, get(record, key))).into_iter().filter(|(_, name)| !name.is_empty());
    parts.map(|(letter, name)| format!("{letter} = {name:<10}")).join(" ").trim_end().to_owned()
}
