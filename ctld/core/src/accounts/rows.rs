//! The ledger as rows for the store. A row is a list of sacctmgr's `Key=Value` words, so it outlives changes to the
//! types here.

use std::sync::Arc;

use imbl::OrdMap;
use imbl::ordmap::DiffItem;
use proto::accounting::Record;

use super::Ledger;
use super::directory::{Account, AdminLevel, Association, Directory, Qos, User};
use super::fields::{joined, put};
use super::identities::{Finding, Identities, Person};
use super::keys::Word;
use super::meters::{Measure, Meter, Used};
use super::tres::TresName;

/// A key, and its new content or else its removal.
pub type Row = (String, Option<Vec<u8>>);

const WALL: &str = "wall";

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

fn directory_rows(old: &Directory, new: &Directory, rows: &mut Vec<Row>) {
    changes(rows, "account", &old.accounts, &new.accounts, |account| {
        let mut record = Record::new();
        put(&mut record, "Description", &account.description);
        put(&mut record, "Organization", &account.organization);
        put(&mut record, "Coordinators", joined(&account.coordinators));
        record
    });
    changes(rows, "user", &old.users, &new.users, |user| {
        record([("DefaultAccount", user.default_account.clone()), ("AdminLevel", user.admin.name().into())], vec![])
    });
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
    rows.push(row("last/ids".to_owned(), Some(record(ids, vec![]))));
}

fn identity_rows(old: &Identities, new: &Identities, rows: &mut Vec<Row>) {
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
            ("Groups", joined(person.groups.iter().map(u32::to_string))),
            ("Home", person.home.clone()),
            ("Shell", person.shell.clone()),
        ];
        record(words, vec![])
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

fn parse<T: std::str::FromStr>(text: &str) -> Result<T, String> {
    text.parse().map_err(|_| format!("has \"{text}\" in place of a number"))
}

impl Ledger {
    /// What has changed since the last call.
    pub fn take_dirty(&mut self) -> Vec<Row> {
        let mut rows = Vec::new();
        if let Some(stored) = self.stored.take() {
            directory_rows(&stored, &self.directory, &mut rows);
        }
        if let Some(stored) = self.stored_identities.take() {
            identity_rows(&stored, &self.identities, &mut rows);
        }
        if !self.meters.dirty.is_empty() {
            for meter in std::mem::take(&mut self.meters.dirty) {
                let key = match meter {
                    Meter::Association(id) => format!("association-use/{id}"),
                    Meter::Qos(id) => format!("qos-use/{id}"),
                    _ => continue,
                };
                rows.push(row(key, self.meters.used.get(&meter).map(|used| used_record(used))));
            }
        }
        if self.stored_settlement != self.meters.settled && self.is_active() {
            self.stored_settlement = self.meters.settled;
            let time = [("time", self.meters.settled.to_string())];
            rows.push(row("last/settlement".to_owned(), Some(record(time, vec![]))));
        }
        rows
    }

    pub(super) fn read_row(&mut self, key: &str, bytes: &[u8]) -> Result<(), String> {
        let record: Record = rmp_serde::from_slice(bytes).map_err(|cause| format!("is damaged: {cause}"))?;
        let get = |name: &str| record.iter().find(|(key, _)| key == name).map_or("", |(_, value)| value.as_str());
        let settle = |set: &mut dyn FnMut(Word<'_>) -> Result<bool, proto::Refusal>| {
            let outcome = record.iter().try_for_each(|word| set(Word::read(word)?).map(drop));
            outcome.map_err(|refusal| format!("cannot be read: {refusal}"))
        };
        let directory = &mut self.directory;
        match key.split_once('/').unwrap_or((key, "")) {
            ("account", name) => {
                let account = Account {
                    description: get("Description").into(),
                    organization: get("Organization").into(),
                    coordinators: get("Coordinators").split_terminator(',').map(str::to_owned).collect(),
                };
                directory.accounts.insert(name.into(), Arc::new(account));
            }
            ("user", name) => {
                let admin = AdminLevel::parse(get("AdminLevel")).unwrap_or_default();
                directory.users.insert(name.into(), User { default_account: get("DefaultAccount").into(), admin });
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
                settle(&mut |word| association.set(word))?;
                directory.put(association);
            }
            ("qos", id) => {
                let mut qos = Qos { id: parse(id)?, name: get("Name").into(), ..Qos::default() };
                settle(&mut |word| qos.set(word))?;
                directory.qos.insert(qos.id, Arc::new(qos));
            }
            ("uid", name) => self.identities.note(Finding::User(name.into(), Some(parse(get("value"))?))),
            ("gid", name) => self.identities.note(Finding::Group(name.into(), Some(parse(get("value"))?))),
            ("person", uid) => {
                let person = Person {
                    name: get("Name").into(),
                    gid: parse(get("GID"))?,
                    group: get("Group").into(),
                    groups: get("Groups").split_terminator(',').map(parse).collect::<Result<_, _>>()?,
                    home: get("Home").into(),
                    shell: get("Shell").into(),
                };
                self.identities.note(Finding::Person(parse(uid)?, Arc::new(person)));
            }
            ("revoked", "all") => self.identities.all_revoked = Some(parse(get("value"))?),
            ("revoked", uid) => drop(self.identities.revoked.insert(parse(uid)?, parse(get("value"))?)),
            ("last", "ids") => {
                (directory.last_association, directory.last_qos) = (parse(get("association"))?, parse(get("qos"))?);
                directory.edited = true;
            }
            ("last", "settlement") => {
                self.meters.settled = parse(get("time"))?;
                self.stored_settlement = self.meters.settled;
            }
            (kind @ ("association-use" | "qos-use"), id) => {
                let meter = if kind == "qos-use" { Meter::Qos(parse(id)?) } else { Meter::Association(parse(id)?) };
                let measure =
                    |name: &str| if name == WALL { Measure::Wall } else { Measure::Tres(TresName::new(name)) };
                let used = record.iter().map(|(name, seconds)| Ok((measure(name), parse(seconds)?)));
                self.meters.used.insert(meter, Arc::new(used.collect::<Result<_, String>>()?));
            }
            _ => return Err("is of an unknown kind".to_owned()),
        }
        Ok(())
    }
}
