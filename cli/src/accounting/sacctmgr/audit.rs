//! `sacctmgr show transactions` and `show event`. The controller picks the period, and the other conditions are
//! tried here.

use std::collections::BTreeSet;

use conf::units::format_seconds;
use itertools::Itertools;
use json::history::uid_of;
use proto::Time;
use proto::accounting::node_state::{BASE, DOWN, DRAIN, FAIL, FUTURE, IDLE, NOT_RESPONDING, POWERED_DOWN};
use proto::accounting::{Action, Event, IncidentKind, Reply, Request, Transaction, Tres, count_of, exact_size};
use strum::IntoEnumIterator;

use super::conditions::{Common, Condition, Context, Read, any_of};
use crate::accounting::requests::{ask, unexpected, yesterday};
use crate::accounting::table::{self, Named, Table, field};
use crate::client::Client;
use crate::command::Outcome;
use crate::failure::Failure;
use crate::options::{Args, number};
use crate::text::abbreviates;

#[rustfmt::skip]
const TRANSACTION_FIELDS: &[Named<Read<Transaction>>] = &[
    (&["Accounts", "Acct"], field("Account", 10, |row, _| row.accounts.join(","))),
    (&["Action"], field("Action", 20, |row, _| row.action.to_string())),
    (&["ActionRaw"], field("ActionRaw", 10, |row, _| u32::from(row.action).to_string())),
    (&["Actor"], field("Actor", 10, |row, _| row.actor.clone())),
    (&["Clusters"], field("Cluster", 10, |_, context| context.cluster.clone())),
    (&["ID"], field("ID", 6, |row, _| row.id.to_string())),
    (&["Info"], field("Info", 20, |row, _| row.info.clone())),
    (&["TimeStamp"], field("Time", 19, |row, context| context.clock.format(row.time))),
    (&["Users"], field("User", 10, |row, _| row.users.join(","))),
    (&["Where"], field("Where", 20, |row, _| row.target.clone())),
];

#[derive(Default)]
struct TransactionFilter {
    ids: Vec<u64>,
    actions: Vec<Action>,
    actors: Vec<String>,
    accounts: Vec<String>,
    users: Vec<String>,
    with_associations: bool,
}

fn action(name: &str) -> Result<Action, Failure> {
    Action::iter().find(|action| action.to_string().eq_ignore_ascii_case(name)).ok_or_else(|| {
        let known = Action::iter().join(", ");
        Failure::error(format!("You gave a bad action '{name}'.")).note(format!("the actions are: {known}"))
    })
}

impl TransactionFilter {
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

pub(super) fn show_transactions(args: &Args, words: &[String]) -> Outcome {
    let mut client = Client::new()?;
    let context = Context::new(&client);
    let common = Common::read(args, words, &context)?;
    let filter = TransactionFilter::read(&common.others)?;
    let more = if filter.with_associations { "User,Account,Cluster" } else { "" };
    let fields = common.fields(TRANSACTION_FIELDS, &format!("Time,Action,Actor,Where,Info,{more}"))?;
    let mut table = Table::new(args, table::headings(&fields));
    let mut query = common.query(0);
    loop {
        let Reply::Transactions(page) = ask(&mut client, Request::Transactions(query))? else {
            return Err(unexpected());
        };
        for transaction in page.transactions.iter().filter(|transaction| filter.passes(transaction)) {
            table.row(fields.iter().map(|field| (field.read)(transaction, &context)));
        }
        let Some(next) = page.next else { return table.finish().map(|()| 0) };
        query.from = next;
    }
}

/// The words of `States=`.
const STATES: [(&str, u32); 7] = [
    ("DOWN", DOWN),
    ("DRAIN", DRAIN),
    ("FAIL", FAIL),
    ("FUTURE", FUTURE),
    ("IDLE", IDLE),
    ("NOT_RESPONDING", NOT_RESPONDING),
    ("POWERED_DOWN", POWERED_DOWN),
];

#[rustfmt::skip]
const EVENT_FIELDS: &[Named<Read<Event>>] = &[
    (&["Clusters"], field("Cluster", 10, |_, context| context.cluster.clone())),
    (&["ClusterNodes"], field("Cluster Nodes", 20, |row, _| row.cluster_nodes.clone())),
    (&["CPUCount"], field("CPU Cnt", 7, |row, _| count_of(&row.tres, "cpu").to_string())),
    (&["Duration"], field("Duration", 13, duration)),
    (&["Event"], field("Event", 7, |row, _| if row.node.is_some() { "Node" } else { "Cluster" }.to_owned())),
    (&["EventRaw"], field("EventRaw", 8, |row, _| if row.node.is_some() { "2" } else { "1" }.to_owned())),
    (&["NodeName"], field("NodeName", -15, |row, _| row.node.clone().unwrap_or_default())),
    (&["Reason"], field("Reason", 30, |row, _| row.reason.clone())),
    (&["TimeStart", "Start"], field("TimeStart", 19, |row, context| context.clock.format(row.start))),
    (&["TimeEnd", "End"], field("TimeEnd", 19, |row, context| context.clock.format_or(row.end, "Unknown"))),
    (&["State"], field("State", 6, |row, _| state(row))),
    (&["StateRaw"], field("StateRaw", 8, |row, _| row.state.to_string())),
    (&["TRES"], field("TRES", 20, |row, _| Tres::from_counts(&row.tres).sorted_text(exact_size))),
    (&["User"], field("User", 10, |row, _| row.uid.map(|uid| format!("{}({uid})", row.user)).unwrap_or_default())),
];

fn duration(event: &Event, context: &Context) -> String {
    format_seconds((event.end.unwrap_or(context.now) - event.start).max(0).unsigned_abs())
}

/// `wanted` is a base state or a flag.
fn is_in(event: &Event, wanted: u32) -> bool {
    if wanted <= BASE { event.state & BASE == wanted } else { event.state & wanted != 0 }
}

fn state(event: &Event) -> String {
    if let Some(incident) = &event.incident {
        return if incident.kind == IncidentKind::Fault { "FAULT" } else { "REPAIR" }.to_owned();
    }
    let first = |words: &[(u32, &'static str)]| {
        words.iter().find(|(state, _)| is_in(event, *state)).map_or("", |(_, word)| word)
    };
    let word = first(&[(DRAIN, "DRAIN"), (FAIL, "FAIL"), (DOWN, "DOWN"), (FUTURE, "FUTR"), (IDLE, "IDLE")]);
    format!("{word}{}", first(&[(POWERED_DOWN, "~"), (NOT_RESPONDING, "*")]))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Cluster,
    Node,
}

#[derive(Default)]
struct EventFilter {
    kinds: Vec<Kind>,
    nodes: BTreeSet<String>,
    states: Vec<u32>,
    reasons: Vec<String>,
    uids: Vec<u32>,
    least_cpus: u64,
    most_cpus: Option<u64>,
    only_open: bool,
    all_time: bool,
}

fn kind(word: &str) -> Result<Kind, Failure> {
    let found = [("Cluster", Kind::Cluster), ("Node", Kind::Node)].into_iter().find(|row| abbreviates(word, row.0, 1));
    let unknown = || Failure::plain(format!(" Unknown event type: '{word}'  Valid events are Cluster and Node."));
    found.map(|(_, kind)| kind).ok_or_else(unknown)
}

fn state_number(word: &str) -> Result<u32, Failure> {
    STATES.iter().find(|(name, _)| abbreviates(word, name, 3)).map(|&(_, state)| state).ok_or_else(|| {
        let known = STATES.map(|(name, _)| name).join(", ");
        Failure::plain(format!("Invalid state: {word}")).note(format!("the states of events are: {known}"))
    })
}

impl EventFilter {
    fn read(conditions: &[Condition]) -> Result<Self, Failure> {
        let mut filter = Self::default();
        for condition in conditions {
            if condition.is_switch("All_Time") {
                filter.all_time = true;
            } else if condition.key.is_empty() || condition.is("Events", 1) {
                filter.kinds.extend(condition.each(kind)?);
            } else if condition.is("Nodes", 1) || condition.is("NodeName", 5) {
                let names = conf::hostlist::expand(&condition.value);
                filter.nodes.extend(names.map_err(|cause| Failure::error("Invalid node name specified").note(cause))?);
            } else if condition.is("States", 4) {
                filter.states.extend(condition.each(state_number)?);
            } else if condition.is("Reasons", 1) {
                filter.reasons.extend(condition.items().map(|reason| reason.to_lowercase()));
            } else if condition.is("Users", 1) {
                filter.uids.extend(condition.each(|name| Ok(uid_of(name)?))?);
            } else if condition.is("MinCPUs", 2) {
                filter.least_cpus = number("MinCPUs", &condition.value)?;
            } else if condition.is("MaxCPUs", 2) {
                filter.most_cpus = Some(number("MaxCPUs", &condition.value)?);
            } else if condition.is("CondFlags", 2) && condition.value.eq_ignore_ascii_case("Open") {
                filter.only_open = true;
            } else {
                return Err(condition.unknown());
            }
        }
        Ok(filter)
    }

    fn passes(&self, event: &Event) -> bool {
        let kind = if event.node.is_some() { Kind::Node } else { Kind::Cluster };
        let cpus = count_of(&event.tres, "cpu");
        // A fault of a whole node is listed already, as the time that the node was out of service.
        let is_listed =
            event.incident.as_ref().is_none_or(|it| !it.card.is_empty() && it.kind != IncidentKind::JobHurt);
        is_listed
            && any_of(&self.kinds, |&wanted| wanted == kind)
            && (self.nodes.is_empty() || event.node.as_ref().is_some_and(|node| self.nodes.contains(node)))
            && any_of(&self.states, |&state| is_in(event, state))
            && any_of(&self.reasons, |part| event.reason.to_lowercase().contains(part))
            && any_of(&self.uids, |&uid| event.uid == Some(uid))
            && (self.least_cpus..=self.most_cpus.unwrap_or(u64::MAX)).contains(&cpus)
            && (!self.only_open || (kind == Kind::Node && event.end.is_none()))
    }
}

pub(super) fn show_events(args: &Args, words: &[String]) -> Outcome {
    let mut client = Client::new()?;
    let mut context = Context::new(&client);
    let common = Common::read(args, words, &context)?;
    let filter = EventFilter::read(&common.others)?;
    let default_format = match filter.kinds[..] {
        [Kind::Cluster] => "Cluster,TRES,Start,End,ClusterNodes",
        _ => "Cluster,NodeName,Start,End,State,Reason,User",
    };
    let fields = common.fields(EVENT_FIELDS, default_format)?;
    let default_start = if filter.all_time {
        0
    } else if filter.states.is_empty() {
        yesterday(context.now)?
    } else {
        // Only what goes on lasts until then.
        Time::MAX
    };
    let mut query = common.query(default_start);
    let mut events = Vec::new();
    loop {
        let Reply::Events(page) = ask(&mut client, Request::Events(query))? else { return Err(unexpected()) };
        context.now = page.now;
        events.extend(page.events.into_iter().filter(|event| filter.passes(event)));
        let Some(next) = page.next else { break };
        query.from = next;
    }
    // Each node's stay in the order of time.
    events.sort_by(|a, b| a.node.cmp(&b.node));
    let mut table = Table::new(args, table::headings(&fields));
    for event in &events {
        table.row(fields.iter().map(|field| (field.read)(event, &context)));
    }
    table.finish().map(|()| 0)
}
