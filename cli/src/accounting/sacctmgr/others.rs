//! `sacctmgr show` for wckeys, problems, reservations and the configuration, and for what Trestle has none of.

use itertools::Itertools;
use proto::accounting::{Entity, Listing, Record, Reply, Request, ReservationRecord, count_of, exact_size, get};
use serde_json::{Value, json};

use super::conditions::{Common, Condition, Context, Read, any_of};
use super::show::fetch;
use crate::accounting::requests::{self, ask, unexpected, yesterday};
use crate::accounting::table::{self, Named, Table, field};
use crate::client::Client;
use crate::command::{Outcome, print};
use crate::failure::Failure;
use crate::options::Args;
use crate::query::document::Syntax;
use crate::text::clean;

/// A listing of records. Each column reads a key, and is a condition too, under the column's names.
struct Plain {
    fields: &'static [Named<&'static str>],
    default_format: &'static str,
    document: Option<fn(&[Record]) -> Value>,
}

impl Plain {
    fn show(&self, args: &Args, words: &[String], list: fn(&mut Client) -> Result<Vec<Record>, Failure>) -> Outcome {
        let mut client = Client::new()?;
        let context = Context::new(&client);
        let common = if self.document.is_some() {
            Common::read_words(words, &context)?
        } else {
            Common::read(args, words, &context)?
        };
        let fields = common.fields(self.fields, self.default_format)?;
        let mut wanted = Vec::new();
        for condition in &common.others {
            let is_named =
                |(names, _): &&Named<&str>| condition.key.is_empty() || names.iter().any(|name| condition.is(name, 1));
            let (_, field) = self.fields.iter().find(is_named).ok_or_else(|| condition.unknown())?;
            wanted.push((field.read, condition));
        }
        let meets = |record: &Record, key: &str, condition: &Condition| {
            condition.items().any(|item| item.eq_ignore_ascii_case(get(record, key)))
        };
        let mut records = list(&mut client)?;
        records.retain(|record| wanted.iter().all(|(key, condition)| meets(record, key, condition)));
        if let Some((syntax, document)) = Syntax::of(args)?.zip(self.document) {
            return syntax.print(&context.cluster, document(&records)).map(|()| 0);
        }
        let mut table = Table::new(args, table::headings(&fields));
        for record in &records {
            table.row(fields.iter().map(|field| get(record, field.read)));
        }
        table.finish().map(|()| 0)
    }
}

fn record<const N: usize>(words: [(&str, &str); N]) -> Record {
    words.map(|(key, value)| (key.to_owned(), value.to_owned())).to_vec()
}

fn all(client: &mut Client, entity: Entity) -> Result<Vec<Record>, Failure> {
    fetch(client, Listing { entity, ..Listing::default() })
}

pub(super) fn wckeys(args: &Args, words: &[String]) -> Outcome {
    const FIELDS: &[Named<&str>] = &[
        (&["WCKeys", "Names"], field("WCKey", 10, "WCKey")),
        (&["Clusters"], field("Cluster", 10, "WCKeyCluster")),
        (&["IDs"], field("ID", 6, "ID")),
        (&["Users"], field("User", 10, "User")),
    ];
    fn document(records: &[Record]) -> Value {
        let wckey = |record: &Record| json::history::wckey(record, get(record, "WCKey"), get(record, "ID"));
        json!({"wckeys": records.iter().map(wckey).collect::<Value>()})
    }
    let plain = Plain { fields: FIELDS, default_format: "WCKey,Cluster,User", document: Some(document) };
    plain.show(args, words, |client| {
        let mut records = Vec::new();
        for user in all(client, Entity::User)? {
            let cluster = client.config().cluster_name.as_str();
            for (key, id) in get(&user, "WCKeys").split_terminator(',').zip(get(&user, "WCKeyIDs").split(',')) {
                records.push(record([
                    ("WCKey", key),
                    ("User", get(&user, "User")),
                    ("ID", id),
                    ("WCKeyCluster", cluster),
                ]));
            }
        }
        records.sort();
        Ok(records)
    })
}

pub(super) fn problems(args: &Args, words: &[String]) -> Outcome {
    const FIELDS: &[Named<&str>] = &[
        (&["Accounts"], field("Account", 10, "Account")),
        (&["Clusters"], field("Cluster", 10, "Cluster")),
        (&["Problem"], field("Problem", 40, "Problem")),
        (&["Users"], field("User", 10, "User")),
    ];
    let plain = Plain { fields: FIELDS, default_format: "Cluster,Account,User,Problem", document: None };
    plain.show(args, words, |client| {
        let mut records = Vec::new();
        let associations = all(client, Entity::Association)?;
        let parents: std::collections::BTreeSet<&str> = associations.iter().map(|it| get(it, "ParentID")).collect();
        for account in associations.iter().filter(|it| get(it, "User").is_empty() && !parents.contains(get(it, "ID"))) {
            let place = |key| (key, get(account, key));
            records.push(record([place("Cluster"), place("Account"), ("Problem", "Account has no users")]));
        }
        for user in all(client, Entity::User)? {
            let name = get(&user, "User");
            if matches!(nix::unistd::User::from_name(name), Ok(None)) {
                records.push(record([("User", name), ("Problem", "User does not have a uid")]));
            }
        }
        Ok(records)
    })
}

/// A cluster is in no federation.
pub(super) fn federations(args: &Args, words: &[String]) -> Outcome {
    const FIELDS: &[Named<&str>] = &[
        (&["Federations", "Names"], field("Federation", 10, "Federation")),
        (&["Clusters"], field("Cluster", 10, "Cluster")),
        (&["ID"], field("ID", 2, "ID")),
        (&["Features"], field("Features", 20, "Features")),
        (&["FedState"], field("FedState", 12, "FedState")),
    ];
    let plain = Plain { fields: FIELDS, default_format: "Federation,Cluster,ID,Features,FedState", document: None };
    plain.show(args, words, |_| Ok(Vec::new()))
}

/// All licenses are in slurm.conf, so none is a resource.
pub(super) fn resources(args: &Args, words: &[String]) -> Outcome {
    const FIELDS: &[Named<&str>] = &[
        (&["Names"], field("Name", 10, "Name")),
        (&["Server"], field("Server", 10, "Server")),
        (&["Type"], field("Type", 8, "Type")),
        (&["Count"], field("Count", 6, "Count")),
        (&["LastConsumed"], field("LastConsumed", 12, "LastConsumed")),
        (&["Allocated"], field("Allocated", 9, "Allocated")),
        (&["ServerType"], field("ServerType", 10, "ServerType")),
        (&["Flags"], field("Flags", 20, "Flags")),
    ];
    let default_format = "Name,Server,Type,Count,LastConsumed,Allocated,ServerType,Flags";
    Plain { fields: FIELDS, default_format, document: None }.show(args, words, |_| Ok(Vec::new()))
}

/// The queue and the history are one database, so no job can be open in one and unknown to the other.
pub(super) fn runaway_jobs(_: &Args, _: &[String]) -> Outcome {
    let mut client = Client::new()?;
    client.ping()?;
    print(format!("Runaway Jobs: No runaway jobs found on cluster {}\n", client.config().cluster_name)).map(|()| 0)
}

pub(super) fn settings(client: &mut Client) -> Result<Record, Failure> {
    match ask(client, Request::Settings)? {
        Reply::Records(mut records) => records.pop().ok_or_else(unexpected),
        _ => Err(unexpected()),
    }
}

pub(super) fn configuration(args: &Args, words: &[String]) -> Outcome {
    let mut client = Client::new()?;
    let context = Context::new(&client);
    if let Some(condition) = Common::read(args, words, &context)?.others.first() {
        return Err(condition.unknown());
    }
    let mut text = format!("Configuration data as of {}\n", context.clock.format(context.now));
    for (key, value) in settings(&mut client)? {
        text += &format!("{key:<22} = {}\n", clean(&value));
    }
    print(text).map(|()| 0)
}

#[rustfmt::skip]
const RESERVATION_FIELDS: &[Named<Read<ReservationRecord>>] = &[
    (&["Associations", "Assocs"], field("Assocs", 10, |row, _| row.associations.iter().join(","))),
    (&["Clusters"], field("Cluster", 10, |_, context| context.cluster.clone())),
    (&["Flags"], field("Flags", 20, |row, _| row.flags.clone())),
    (&["ID"], field("ID", 6, |row, _| row.id.to_string())),
    (&["Name"], field("Name", 15, |row, _| row.name.clone())),
    (&["NodeNames"], field("NodeName", -15, |row, _| row.nodes.clone())),
    (&["TimeStart", "Start"], field("TimeStart", 19, |row, context| context.clock.format(row.start))),
    (&["TimeEnd", "End"], field("TimeEnd", 19, |row, context| context.clock.format(row.end))),
    (&["TRES"], field("TRES", 30, |row, _| row.shown_tres().sorted_text(exact_size))),
    (&["UnusedWall"], field("UnusedWall", 10, |row, context| format!("{:.6}", unused_seconds(row, context)))),
];

/// The time so far, less the part of it that its jobs' CPUs come to.
fn unused_seconds(reservation: &ReservationRecord, context: &Context) -> f64 {
    let used = count_of(&reservation.allocated, "cpu") as f64 / count_of(&reservation.tres, "cpu").max(1) as f64;
    (reservation.seconds(context.now) as f64 - used).max(0.0)
}

pub(super) fn reservations(args: &Args, words: &[String]) -> Outcome {
    let mut client = Client::new()?;
    let mut context = Context::new(&client);
    let common = Common::read(args, words, &context)?;
    let fields = common.fields(RESERVATION_FIELDS, "Cluster,Name,TRES,Start,End,UnusedWall")?;
    let mut names = Vec::new();
    let mut ids = Vec::new();
    let mut nodes = None;
    for condition in &common.others {
        if condition.key.is_empty() || condition.is("Names", 2) {
            names.extend(condition.items());
        } else if condition.is("IDs", 1) {
            ids.extend(condition.each(|id| crate::options::number::<u32>("ID", id))?);
        } else if condition.is("Nodes", 2) {
            nodes = Some(condition.value.as_str());
        } else {
            return Err(condition.unknown());
        }
    }
    let period = common.query(yesterday(context.now)?);
    let report = requests::reservations(&mut client, period.start, period.end, &names, nodes)?;
    context.now = report.now;
    let mut table = Table::new(args, table::headings(&fields));
    for reservation in report.reservations.iter().filter(|it| any_of(&ids, |&id| id == it.id)) {
        table.row(fields.iter().map(|field| (field.read)(reservation, &context)));
    }
    table.finish().map(|()| 0)
}
