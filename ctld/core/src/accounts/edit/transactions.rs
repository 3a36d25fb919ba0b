//! Says what an edit changed, for `sacctmgr show transactions`. The directory is compared before and after, so that
//! side effects are recorded too.

use std::collections::BTreeMap;
use std::sync::Arc;

use imbl::OrdMap;
use imbl::ordmap::DiffItem;
use itertools::Itertools;
use proto::accounting::{Action, Entity, Record, Transaction};

use crate::accounts::directory::{Account, Association, Directory, User};
use crate::accounts::fields::put;

const RESET: &str = "RawUsage=0";

/// One account, user, association or QOS, as a transaction tells of it.
#[derive(Clone, Default)]
struct Subject {
    /// The `Where` of its addition, and of its change or removal, in Slurm's forms.
    name: String,
    condition: String,
    settings: Record,
    account: Option<String>,
    user: Option<String>,
}

fn account(name: &str, account: &Account) -> Subject {
    Subject { account: Some(name.to_owned()), ..named(name, account.settings()) }
}

fn user(name: &str, user: &User) -> Subject {
    Subject { user: Some(name.to_owned()), ..named(name, user.settings()) }
}

fn named(name: &str, settings: Record) -> Subject {
    Subject { name: name.to_owned(), condition: format!("name='{name}'"), settings, ..Subject::default() }
}

fn association(directory: &Directory, association: &Association) -> Subject {
    let mut settings = Record::new();
    put(&mut settings, "Account", &association.account);
    put(&mut settings, "User", &association.user);
    put(&mut settings, "Partition", &association.partition);
    put(&mut settings, "Parent", directory.parent_name(association));
    settings.extend(association.settings());
    let name = format!("id_assoc={}", association.id);
    let user = if association.is_user() { Some(association.user.clone()) } else { None };
    Subject { condition: name.clone(), name, settings, account: Some(association.account.clone()), user }
}

/// `Key=Value` for each setting that is new or different, and `Key=` for each that is gone.
fn differences(old: &[(String, String)], new: &[(String, String)]) -> String {
    let set = new.iter().filter(|word| !old.contains(word)).map(|(key, value)| format!("{key}={value}"));
    let gone = old.iter().filter(|(key, _)| new.iter().all(|word| word.0 != *key)).map(|(key, _)| format!("{key}="));
    set.chain(gone).join(", ")
}

/// The subjects that one edit changed. Those that were modified alike make one transaction, as do those removed.
#[derive(Default)]
pub(super) struct Changes {
    added: Vec<(Action, Subject)>,
    others: BTreeMap<(Action, String), Vec<Subject>>,
}

impl Changes {
    fn note(&mut self, action: Action, info: String, subject: Subject) {
        self.others.entry((action, info)).or_default().push(subject);
    }

    /// `read` describes an entry of the old map or, with `true`, of the new.
    fn compare<K: Ord, V: PartialEq>(
        &mut self,
        [add, modify, remove]: [Action; 3],
        old: &OrdMap<K, V>,
        new: &OrdMap<K, V>,
        read: impl Fn(bool, &K, &V) -> Subject,
    ) {
        for difference in old.diff(new) {
            match difference {
                DiffItem::Add(key, value) => self.added.push((add, read(true, key, value))),
                DiffItem::Remove(key, value) => self.note(remove, String::new(), read(false, key, value)),
                DiffItem::Update { old, new } => {
                    let subject = read(true, new.0, new.1);
                    let info = differences(&read(false, old.0, old.1).settings, &subject.settings);
                    if !info.is_empty() {
                        self.note(modify, info, subject);
                    }
                }
            }
        }
    }

    fn compare_coordinators(&mut self, old: &Directory, new: &Directory) {
        for difference in old.accounts.diff(&new.accounts) {
            let DiffItem::Update { old: (name, before), new: (_, after) } = difference else { continue };
            let coordinator = |user: &String| Subject {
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

    /// `ids` are those of QOS if `entity` says so, and else of associations.
    pub fn note_resets(&mut self, directory: &Directory, entity: Entity, ids: &[u32]) {
        for &id in ids {
            if entity == Entity::Qos
                && let Some(qos) = directory.qos(id)
            {
                self.note(Action::ModifyQos, RESET.to_owned(), named(&qos.name, Record::new()));
            } else if let Some(reset) = directory.association(id) {
                self.note(Action::ModifyAssociations, RESET.to_owned(), association(directory, reset));
            }
        }
    }

    pub fn compare_directories(&mut self, old: &Directory, new: &Directory) {
        use Action::*;
        let actions = [AddQos, ModifyQos, RemoveQos];
        self.compare(actions, &old.qos, &new.qos, |_, _, qos| named(&qos.name, qos.settings()));
        let actions = [AddAccounts, ModifyAccounts, RemoveAccounts];
        self.compare(actions, &old.accounts, &new.accounts, |_, name, entry| account(name, entry));
        let actions = [AddUsers, ModifyUsers, RemoveUsers];
        self.compare(actions, &old.users, &new.users, |_, name, entry| user(name, entry));
        let actions = [AddAssociations, ModifyAssociations, RemoveAssociations];
        let read = |is_new, _: &u32, entry: &Arc<Association>| association(if is_new { new } else { old }, entry);
        self.compare(actions, &old.associations, &new.associations, read);
        self.compare_coordinators(old, new);
    }

    pub fn into_transactions(self) -> impl Iterator<Item = Transaction> {
        let added = self.added.into_iter().map(|(action, subject)| Transaction {
            action,
            target: subject.name,
            info: differences(&[], &subject.settings),
            accounts: Vec::from_iter(subject.account),
            users: Vec::from_iter(subject.user),
            ..Transaction::default()
        });
        let others = self.others.into_iter().map(|((action, info), subjects)| {
            let conditions = subjects.iter().map(|subject| subject.condition.as_str()).join(" || ");
            Transaction {
                action,
                target: if info.is_empty() { conditions } else { format!("({conditions})") },
                info,
                accounts: subjects.iter().filter_map(|subject| subject.account.clone()).sorted().dedup().collect(),
                users: subjects.iter().filter_map(|subject| subject.user.clone()).sorted().dedup().collect(),
                ..Transaction::default()
            }
        });
        added.chain(others)
    }
}
