//! `sacctmgr show transactions`.

use proto::accounting::{Action, Reply, Request, Transaction};

use super::conditions::{Common, Condition, any_of};
use crate::accounting::requests::{ask, unexpected};
use crate::accounting::table::{self, Field, Table, field};
use crate::client::Client;
use crate::command::Outcome;
use crate::failure::Failure;
use crate::options::{Args, number};
use crate::text::Clock;

/// Reads a cell, given the cluster's name too.
type Read = fn(&Transaction, &Clock, &str) -> String;

#[rustfmt::skip]
const FIELDS: &[(&[&str], Field<Read>)] = &[
    (&["Accounts", "Acct"], field("Account", 10, |row, _, _| row.accounts.join(","))),
    (&["Action"], field("Action", 20, |row, _, _| row.action.name().to_owned())),
    (&["ActionRaw"], field("ActionRaw", 10, |row, _, _| u32::from(row.action).to_string())),
    (&["Actor"], field("Actor", 10, |row, _, _| row.actor.clone())),
    (&["Clusters"], field("Cluster", 10, |_, _, cluster| cluster.to_owned())),
    (&["ID"], field("ID", 6, |row, _, _| row.id.to_string())),
    (&["Info"], field("Info", 20, |row, _, _| row.info.clone())),
    (&["TimeStamp"], field("Time", 19, |row, clock, _| clock.format(row.time))),
    (&["Users"], field("User", 10, |row, _, _| row.users.join(","))),
    (&["Where"], field("Where", 20, |row, _, _| row.target.clone())),
];

#[derive(Default)]
struct Filter {
    ids: Vec<u64>,
    actions: Vec<Action>,
    actors: Vec<String>,
    accounts: Vec<String>,
    users: Vec<String>,
    with_associations: bool,
}

fn action(name: &str) -> Result<Action, Failure> {
    Action::ALL.into_iter().find(|action| action.name().eq_ignore_ascii_case(name)).ok_or_else(|| {
        let known = Action::ALL.map(Action::name).join(", ");
        Failure::error(format!("You gave a bad action '{name}'.")).note(format!("the actions are: {known}"))
    })
}

impl Filter {
    fn read(conditions: &[Condition]) -> Result<Self, Failure> {
        let mut filter = Self::default();
        for condition in conditions {
            if condition.is_switch("WithAssocInfo") || condition.is_switch("WithAssociations") {
                filter.with_associations = true;
            } else if condition.key.is_empty() || condition.is("IDs", 1) || condition.is("Txn", 1) {
                filter.ids.extend(condition.each(|id| number::<u64>("ID", id))?);
            } else if condition.is("Accounts", 3) {
                filter.accounts.extend(condition.items().map(|name| name.to_lowercase()));
            } else if condition.is("Actions", 4) {
                filter.actions.extend(condition.each(action)?);
            } else if condition.is("Actors", 4) {
                filter.actors.extend(condition.items());
            } else if condition.is("Users", 1) {
                filter.users.extend(condition.items());
            } else {
                return Err(condition.unknown());
            }
        }
        Ok(filter)
    }

    fn passes(&self, transaction: &Transaction) -> bool {
        any_of(&self.ids, |&id| id == transaction.id)
            && any_of(&self.actions, |&action| action == transaction.action)
            && any_of(&self.actors, |actor| *actor == transaction.actor)
            && any_of(&self.accounts, |account| transaction.accounts.contains(account))
            && any_of(&self.users, |user| transaction.users.contains(user))
    }
}

pub fn show_transactions(args: &Args, words: &[String]) -> Outcome {
    let clock = Clock::from_environment();
    let mut client = Client::new()?;
    let cluster = client.config().cluster_name.clone();
    let common = Common::read(args, words, &cluster, clock.now())?;
    let filter = Filter::read(&common.others)?;
    let more = if filter.with_associations { "User,Account,Cluster" } else { "" };
    let fields = common.fields(FIELDS, &format!("Time,Action,Actor,Where,Info,{more}"))?;
    let mut table = Table::new(args, table::headings(&fields));
    let mut query = common.query(0);
    loop {
        let Reply::Transactions(page) = ask(&mut client, Request::Transactions(query))? else {
            return Err(unexpected());
        };
        for transaction in page.transactions.iter().filter(|transaction| filter.passes(transaction)) {
            table.row(fields.iter().map(|field| (field.read)(transaction, &clock, &cluster)));
        }
        let Some(next) = page.next else { return table.finish().map(|()| 0) };
        query.from = next;
    }
}
