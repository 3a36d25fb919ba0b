//! The ledger as rows for the store. A row is a list of sacctmgr's `Key=Value` words, so it outlives changes to the
//! types here.

use std::sync::Arc;

use conf::Config;
use imbl::OrdMap;
use imbl::ordmap::DiffItem;
use itertools::Itertools;
use proto::accounting::{Record, TresName};
use proto::{Refusal, Time};

use super::directory::{Account, AdminLevel, Association, Directory, Qos, User};
use super::fields::{USERS_COORDINATE, put};
use super::identities::{Finding, Identities, Person};
use super::keys::Word;
use super::ledger::Ledger;
use super::meters::{Measure, Meter, Used};

/// A key, and its new content or else its removal.
pub type Row = (String, Option<Vec<u8>>);

const WALL: &str = "wall";

#[derive(Debug, thiserror::Error)]
#[error("the stored accounting record {key} {cause}")]
pub struct RestoreError {
    key: String,
    cause: BadRow,
}

#[derive(Debug, thiserror::Error)]
enum BadRow {
    #[error("is damaged: {0}")]
    Damaged(#[from] rmp_serde::decode::Error),
    #[error("has \"{0}\" in place of a number")]
    NotANumber(String),
    #[error("cannot be read: {0}")]
    BadSetting(Refusal),
    #[error("is of an unknown kind")]
    UnknownKind,
}

fn row(key: String, record: Option<Record>) -> Row {
    // Encoding strings into a vector cannot fail.
    (key, record.map(|record| rmp_serde::to_vec(&record).unwrap_or_default()))
}

fn record<const N: usize>(words: [(&str, String); N], rest: Record) -> Record {
    words.into_iter().map(|(key, value)| (key.to_owned(), value)).chain(rest).collect()
}

fn changes<K, V>(rows: &mut Vec<Row>, kind: &str, old: &OrdMap<K, V>, new: &OrdMap<K, V>, write: fn(&V) -> Record)
where
    K: Ord + std::fmt::Display,
    V: PartialEq,
{
    rows.extend(old.diff(new).map(|change| match change {
        DiffItem::Add(key, value) | DiffItem::Update { new: (key, value), .. } => {
            row(format!("{kind}/{key}"), Some(write(value)))
        }
        DiffItem::Remove(key, _) => row(format!("{kind}/{key}"), None),
    }));
}

pub(super) fn of_directory(old: &Directory, new: &Directory, rows: &mut Vec<Row>) {
    changes(rows, "account", &old.accounts, &new.accounts, |account| {
        let mut record = account.settings();
        put(&mut record, "Coordinators", account.coordinators.iter().join(","));
        record
    });
    changes(rows, "user", &old.users, &new.users, User::settings);
    changes(rows, "association", &old.associations, &new.associations, |association| {
        let place = [
            ("ParentID", association.parent.to_string()),
            ("Account", association.account.clone()),
            ("User", association.user.clone()),
            ("Partition", association.partition.clone()),
        ];
        record(place, association.settings())
    });
    changes(rows, "qos", &old.qos, &new.qos, |qos| record([("Name", qos.name.clone())], qos.settings()));
    let ids = [("association", new.last_association.to_string()), ("qos", new.last_qos.to_string())];
    let mut ids = record(ids, vec![]);
    if new.last_wckey > 0 {
        put(&mut ids, "wckey", new.last_wckey);
    }
    rows.push(row("last/ids".to_owned(), Some(ids)));
}

fn of_identities(old: &Identities, new: &Identities, rows: &mut Vec<Row>) {
    fn number(value: &impl ToString) -> Record {
        record([("value", value.to_string())], vec![])
    }
    changes(rows, "uid", &old.uids, &new.uids, number);
    changes(rows, "gid", &old.gids, &new.gids, number);
    changes(rows, "person", &old.people, &new.people, |person| {
        let words = [
            ("Name", person.name.clone()),
            ("GID", person.gid.to_string()),
            ("Group", person.group.clone()),
            ("Groups", person.groups.iter().join(",")),
            ("Home", person.home.clone()),
            ("Shell", person.shell.clone()),
        ];
        let mut record = record(words, vec![]);
        if !person.group_names.is_empty() {
            record.push(("GroupNames".into(), person.group_names.join(":")));
        }
        record
    });
    changes(rows, "revoked", &old.revoked, &new.revoked, number);
    if old.all_revoked != new.all_revoked {
        rows.push(row("revoked/all".to_owned(), new.all_revoked.as_ref().map(number)));
    }
}

fn used_record(used: &Used) -> Record {
    let name = |measure: &Measure| match measure {
        Measure::Wall => WALL.to_owned(),
        Measure::Tres(name) => name.to_string(),
    };
    used.iter().map(|(measure, seconds)| (name(measure), seconds.to_string())).collect()
}

fn parse<T: std::str::FromStr>(text: &str) -> Result<T, BadRow> {
    text.parse().map_err(|_| BadRow::NotANumber(text.to_owned()))
}

fn apply_settings(record: &Record, mut set: impl FnMut(Word<'_>) -> Result<bool, Refusal>) -> Result<(), BadRow> {
    for word in record {
        Word::read(word).and_then(&mut set).map_err(BadRow::BadSetting)?;
    }
    Ok(())
}

impl Ledger {
    /// What has changed since the last call.
    pub fn take_dirty(&mut self) -> Vec<Row> {
        let mut rows = Vec::new();
        if let Some(stored) = self.stored.take() {
            of_directory(&stored, &self.directory, &mut rows);
        }
        if let Some(stored) = self.stored_identities.take() {
            of_identities(&stored, &self.identities, &mut rows);
        }
        while let Some(meter) = self.meters.dirty.remove_min() {
            let key = match meter {
                Meter::Association(id) => format!("association-use/{id}"),
                Meter::Qos(id) => format!("qos-use/{id}"),
                _ => continue,
            };
            rows.push(row(key, self.meters.used.get(&meter).map(|used| used_record(used))));
        }
        if self.stored_settlement != self.meters.settled && self.is_active() {
            self.stored_settlement = self.meters.settled;
            let time = record([("time", self.meters.settled.to_string())], vec![]);
            rows.push(row("last/settlement".to_owned(), Some(time)));
        }
        rows
    }

    /// From the rows that [`Self::take_dirty`] gave out, or from none. Call [`Self::configure`] next, then replay
    /// [`Self::count_submitted`] and [`Self::started`] for the jobs that live on.
    pub fn restore(config: Arc<Config>, rows: &[(String, Vec<u8>)], now: Time) -> Result<Self, RestoreError> {
        let mut ledger = Self::new(config);
        ledger.meters.settled = now;
        for (key, bytes) in rows {
            read(&mut ledger, key, bytes).map_err(|cause| RestoreError { key: key.clone(), cause })?;
        }
        ledger.reset_usage_if_told();
        ledger.rank();
        Ok(ledger)
    }
}

fn read(ledger: &mut Ledger, key: &str, bytes: &[u8]) -> Result<(), BadRow> {
    let Ledger { directory, identities, meters, stored_settlement, .. } = ledger;
    let record: Record = rmp_serde::from_slice(bytes)?;
    let get = |name: &str| proto::accounting::get(&record, name);
    match key.split_once('/').unwrap_or((key, "")) {
        ("account", name) => {
            let account = Account {
                description: get("Description").into(),
                organization: get("Organization").into(),
                coordinators: get("Coordinators").split_terminator(',').map(str::to_owned).collect(),
                users_coordinate: get("Flags") == USERS_COORDINATE,
            };
            directory.accounts.insert(name.into(), Arc::new(account));
        }
        ("user", name) => {
            let ids = get("WCKeyIDs").split_terminator(',').map(parse).collect::<Result<Vec<u32>, _>>()?;
            let user = User {
                default_account: get("DefaultAccount").into(),
                admin: AdminLevel::parse(get("AdminLevel")).unwrap_or_default(),
                wckeys: get("WCKeys").split_terminator(',').map(str::to_owned).zip(ids).collect(),
                default_wckey: get("DefaultWCKey").into(),
            };
            directory.users.insert(name.into(), user);
        }
        ("association", id) => {
            let mut association = Association {
                id: parse(id)?,
                parent: parse(get("ParentID"))?,
                account: get("Account").into(),
                user: get("User").into(),
                partition: get("Partition").into(),
                ..Association::default()
            };
            apply_settings(&record, |word| association.set(word))?;
            directory.put(association);
        }
        ("qos", id) => {
            let mut qos = Qos { id: parse(id)?, name: get("Name").into(), ..Qos::default() };
            apply_settings(&record, |word| qos.set(word))?;
            directory.qos.insert(qos.id, Arc::new(qos));
        }
        ("uid", name) => identities.note(Finding::User(name.into(), Some(parse(get("value"))?))),
        ("gid", name) => identities.note(Finding::Group(name.into(), Some(parse(get("value"))?))),
        ("person", uid) => {
            let person = Person {
                name: get("Name").into(),
                gid: parse(get("GID"))?,
                group: get("Group").into(),
                groups: get("Groups").split_terminator(',').map(parse).collect::<Result<_, _>>()?,
                group_names: get("GroupNames").split_terminator(':').map(str::to_owned).collect(),
                home: get("Home").into(),
                shell: get("Shell").into(),
            };
            identities.note(Finding::Person(parse(uid)?, Arc::new(person)));
        }
        ("revoked", "all") => identities.all_revoked = Some(parse(get("value"))?),
        ("revoked", uid) => {
            identities.revoked.insert(parse(uid)?, parse(get("value"))?);
        }
        ("last", "ids") => {
            directory.last_association = parse(get("association"))?;
            directory.last_qos = parse(get("qos"))?;
            if !get("wckey").is_empty() {
                directory.last_wckey = parse(get("wckey"))?;
            }
            directory.edited = true;
        }
        ("last", "settlement") => {
            meters.settled = parse(get("time"))?;
            *stored_settlement = meters.settled;
        }
        (kind @ ("association-use" | "qos-use"), id) => {
            let meter = if kind == "qos-use" { Meter::Qos(parse(id)?) } else { Meter::Association(parse(id)?) };
            let measure = |name: &str| if name == WALL { Measure::Wall } else { Measure::Tres(TresName::new(name)) };
            let used = record.iter().map(|(name, seconds)| Ok((measure(name), parse(seconds)?)));
            meters.used.insert(meter, Arc::new(used.collect::<Result<_, BadRow>>()?));
        }
        _ => return Err(BadRow::UnknownKind),
    }
    Ok(())
}
