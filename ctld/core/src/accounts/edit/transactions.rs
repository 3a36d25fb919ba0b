//! Says what an edit changed, for `sacctmgr show transactions`. It compares the directory before and after, so that
//! side effects are recorded too.

use std::collections::{BTreeMap, BTreeSet};

use imbl::OrdMap;
use imbl::ordmap::DiffItem;
use proto::Refusal;
use proto::accounting::{Action, Edit, Entity, Record, Transaction};

use super::Editor;
use crate::accounts::directory::{Account, Association, Directory, ROOT_ASSOCIATION, User};
use crate::accounts::fields::put;
use crate::accounts::keys::Word;

/// One account, user, association or QOS, as a transaction tells of it.
#[derive(Clone, Default)]
struct Thing {
    /// The `Where` of its addition, and of its change or removal, in Slurm's forms.
    name: String,
    condition: String,
    settings: Record,
    account: Option<String>,
    user: Option<String>,
}

fn account(name: &str, account: &Account) -> Thing {
    let mut settings = Record::new();
    put(&mut settings, "Description", &account.description);
    put(&mut settings, "Organization", &account.organization);
    Thing { account: Some(name.to_owned()), ..named(name, settings) }
}

fn user(name: &str, user: &User) -> Thing {
    let mut settings = Record::new();
    put(&mut settings, "DefaultAccount", &user.default_account);
    put(&mut settings, "AdminLevel", user.admin.name());
    Thing { user: Some(name.to_owned()), ..named(name, settings) }
}

fn named(name: &str, settings: Record) -> Thing {
    Thing { name: name.to_owned(), condition: format!("name='{name}'"), settings, ..Thing::default() }
}

fn association(directory: &Directory, association: &Association) -> Thing {
    let mut settings = Record::new();
    put(&mut settings, "Account", &association.account);
    put(&mut settings, "User", &association.user);
    put(&mut settings, "Partition", &association.partition);
    if let Some(parent) = directory.association(association.parent).filter(|_| !association.is_user()) {
        put(&mut settings, "Parent", &parent.account);
    }
    settings.extend(association.settings());
    let name = format!("id_assoc={}", association.id);
    let user = association.is_user().then(|| association.user.clone());
    Thing { condition: name.clone(), name, settings, account: Some(association.account.clone()), user }
}

/// `Key=Value` for each setting that is new or different, and `Key=` for each that is gone.
fn differences(old: &[(String, String)], new: &[(String, String)]) -> String {
    let set = new.iter().filter(|word| !old.contains(word)).map(|(key, value)| format!("{key}={value}"));
    let gone = old.iter().filter(|(key, _)| new.iter().all(|word| word.0 != *key)).map(|(key, _)| format!("{key}="));
    set.chain(gone).collect::<Vec<_>>().join(", ")
}

/// The things that one edit touched. Those that were modified alike make one transaction, as do those removed.
#[derive(Default)]
struct Changes {
    added: Vec<(Action, Thing)>,
    others: BTreeMap<(Action, String), Vec<Thing>>,
}

impl Changes {
    fn note(&mut self, action: Action, info: String, thing: Thing) {
        self.others.entry((action, info)).or_default().push(thing);
    }

    /// `read` describes an entry of the old map or, with `true`, of the new.
    fn compare<K: Ord, V: PartialEq>(
        &mut self,
        [add, modify, remove]: [Action; 3],
        (old, new): (&OrdMap<K, V>, &OrdMap<K, V>),
        read: impl Fn(bool, &K, &V) -> Thing,
    ) {
        for difference in old.diff(new) {
            match difference {
                DiffItem::Add(key, value) => self.added.push((add, read(true, key, value))),
                DiffItem::Remove(key, value) => self.note(remove, String::new(), read(false, key, value)),
                DiffItem::Update { old, new } => {
                    let thing = read(true, new.0, new.1);
                    let info = differences(&read(false, old.0, old.1).settings, &thing.settings);
                    if !info.is_empty() {
                        self.note(modify, info, thing);
                    }
                }
            }
        }
    }

    fn compare_coordinators(&mut self, old: &Directory, new: &Directory) {
        for difference in old.accounts.diff(&new.accounts) {
            let DiffItem::Update { old: (name, before), new: (_, after) } = difference else { continue };
            let coordinator = |user: &String| Thing {
                name: user.clone(),
                condition: format!("(user='{user}') && (acct='{name}')"),
                settings: vec![("Account".to_owned(), name.clone())],
                account: Some(name.clone()),
                user: Some(user.clone()),
            };
            for user in after.coordinators.difference(&before.coordinators) {
                self.added.push((Action::AddCoordinators, coordinator(user)));
            }
            for user in before.coordinators.difference(&after.coordinators) {
                self.note(Action::RemoveCoordinators, String::new(), coordinator(user));
            }
        }
    }

    fn between(old: &Directory, new: &Directory) -> Self {
        use Action::*;
        let mut changes = Self::default();
        changes.compare([AddQos, ModifyQos, RemoveQos], (&old.qos, &new.qos), |_, _, qos| {
            named(&qos.name, qos.settings())
        });
        changes.compare(
            [AddAccounts, ModifyAccounts, RemoveAccounts],
            (&old.accounts, &new.accounts),
            |_, name, it| account(name, it),
        );
        changes.compare([AddUsers, ModifyUsers, RemoveUsers], (&old.users, &new.users), |_, name, it| user(name, it));
        changes.compare(
            [AddAssociations, ModifyAssociations, RemoveAssociations],
            (&old.associations, &new.associations),
            |is_new, _, it| association(if is_new { new } else { old }, it),
        );
        changes.compare_coordinators(old, new);
        changes
    }

    fn into_transactions(self) -> impl Iterator<Item = Transaction> {
        let added = self.added.into_iter().map(|(action, thing)| Transaction {
            action,
            target: thing.name,
            info: differences(&[], &thing.settings),
            accounts: Vec::from_iter(thing.account),
            users: Vec::from_iter(thing.user),
            ..Transaction::default()
        });
        let others = self.others.into_iter().map(|((action, info), things)| {
            let conditions = things.iter().map(|thing| thing.condition.as_str()).collect::<Vec<_>>().join(" || ");
            let accounts: BTreeSet<String> = things.iter().filter_map(|thing| thing.account.clone()).collect();
            let users: BTreeSet<String> = things.iter().filter_map(|thing| thing.user.clone()).collect();
            Transaction {
                action,
                target: if info.is_empty() { conditions } else { format!("({conditions})") },
                info,
                accounts: Vec::from_iter(accounts),
                users: Vec::from_iter(users),
                ..Transaction::default()
            }
        });
        added.chain(others)
    }
}

impl Editor<'_> {
    pub(super) fn edit_and_record(&mut self, edit: &Edit) -> Result<(), Refusal> {
        let before = self.ledger.directory.clone();
        let reset = self.usage_reset_by(edit)?;
        self.edit(edit)?;
        let mut changes = Changes::between(&before, &self.ledger.directory);
        for (action, thing) in reset {
            changes.note(action, "RawUsage=0".to_owned(), thing);
        }
        for transaction in changes.into_transactions() {
            self.ledger.transactions.push(Transaction { time: self.now, actor: self.user.to_owned(), ..transaction });
        }
        Ok(())
    }

    /// What `RawUsage=0` applies to. Usage is not in the directory, so no comparison shows that.
    fn usage_reset_by(&self, edit: &Edit) -> Result<Vec<(Action, Thing)>, Refusal> {
        if !Word::read_all(&edit.settings)?.iter().any(|word| word.key == "RawUsage") {
            return Ok(Vec::new());
        }
        let conditions = Word::read_all(&edit.conditions)?;
        let ids = match edit.entity {
            Entity::Qos => {
                let selected = self.ledger.select_qos(&conditions).into_iter();
                return Ok(selected.map(|qos| (Action::ModifyQos, named(&qos.name, Record::new()))).collect());
            }
            Entity::Cluster => vec![ROOT_ASSOCIATION],
            entity => self.selected(entity, &conditions),
        };
        let directory = &self.ledger.directory;
        let selected = ids.into_iter().filter_map(|id| directory.association(id));
        Ok(selected.map(|it| (Action::ModifyAssociations, association(directory, it))).collect())
    }
}
