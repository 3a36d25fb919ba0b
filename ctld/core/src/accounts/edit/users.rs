//! Adds, modifies and renames users.

use std::collections::BTreeSet;

use proto::Refusal;
use proto::accounting::{Edit, Entity, Verb};

use super::associations::{line, modify_associations, replace_coordinator, set_association};
use super::editor::{Editor, IN_USE};
use super::wckeys;
use crate::accounts::directory::{AdminLevel, Association, ROOT, User};
use crate::accounts::keys::{Settings, Word};
use crate::accounts::meters::Meter;

/// The settings that are the user's own, and not those of an association.
#[derive(Clone, Copy)]
struct OwnSettings<'a> {
    default_account: Option<Word<'a>>,
    default_wckey: Option<Word<'a>>,
    level: Option<Word<'a>>,
}

impl<'a> OwnSettings<'a> {
    fn take(settings: &mut Settings<'a>) -> Self {
        Self {
            default_account: settings.take("DefaultAccount"),
            default_wckey: settings.take("DefaultWCKey"),
            level: settings.take("AdminLevel"),
        }
    }

    fn has_default(self) -> bool {
        self.default_account.is_some() || self.default_wckey.is_some()
    }
}

/// Whether the edit is one that anyone may make: it names only this user, and sets only their defaults.
pub(super) fn chooses_own_defaults(edit: &Edit, user: &str) -> bool {
    let (Ok(conditions), Ok(settings)) = (Word::read_all(&edit.conditions), Word::read_all(&edit.settings)) else {
        return false;
    };
    let names_user = |word: &Word| matches!(word.key, "Name" | "User") && word.value.eq_ignore_ascii_case(user);
    (edit.verb, edit.entity) == (Verb::Modify, Entity::User)
        && conditions.iter().any(names_user)
        && settings.iter().all(|word| matches!(word.key, "DefaultAccount" | "DefaultWCKey"))
}

pub(super) fn add_users(editor: &mut Editor, mut settings: Settings, ensure: bool) -> Result<(), Refusal> {
    let shown = settings.0.clone();
    let names = editor.take_users(&mut settings, &["Name", "User"])?;
    let own = OwnSettings::take(&mut settings);
    let keys = wckeys::take_keys(&mut settings, own.default_wckey)?;
    let mut accounts = settings.take_lower_names(&["Account"])?;
    let mut partitions = settings.take_lower_names(&["Partition"])?;
    if accounts.is_empty()
        && let Some(word) = own.default_account
    {
        accounts.push(word.value.to_lowercase());
    }
    let example = "for example: sacctmgr add user ada Account=physics";
    if names.is_empty() {
        return Err(Refusal::new("Need name of user to add.").note(example));
    }
    let adds_only_keys = !keys.is_empty() && names.iter().all(|name| editor.ledger.has_user(name));
    if accounts.is_empty() && !adds_only_keys {
        return Err(Refusal::new("Need name of account or wckey to add.").note(example));
    }
    if accounts.is_empty()
        && let Some(word) = settings.0.first()
    {
        return Err(word.misplaced("a wckey"));
    }
    for name in &partitions {
        if !editor.ledger.site.partitions.keys().any(|known| known.eq_ignore_ascii_case(name)) {
            editor.warn(format!("there is no partition {name} at present"));
        }
    }
    if partitions.is_empty() {
        partitions.push(String::new());
    }
    let mut added = Vec::new();
    let mut lines = Vec::new();
    let mut key_lines = Vec::new();
    let mut existing = Vec::new();
    for name in &names {
        let is_new = !editor.ledger.directory.users.contains_key(name);
        let before = lines.len() + key_lines.len();
        if is_new {
            let user = User { default_account: accounts[0].clone(), ..User::default() };
            editor.ledger.directory.users.insert(name.clone(), user);
            added.push(name.clone());
        }
        for (account, partition) in accounts.iter().flat_map(|a| partitions.iter().map(move |p| (a, p))) {
            let parent = editor.account_id(account)?;
            if let Some(found) = editor.ledger.directory.find(name, account, partition).cloned() {
                if ensure {
                    existing.push(found.id);
                } else {
                    editor.warn(format!("{} exists already and was left as it is", found.label()));
                }
                continue;
            }
            let association = editor.ledger.directory.new_association(parent, account, name, partition);
            set_association(editor, &association, &settings.0)?;
            editor.ensured.insert(association.id);
            lines.push(line(editor, &association));
        }
        key_lines.extend(wckeys::add_wckeys(editor, name, &keys)?);
        let has_grown = lines.len() + key_lines.len() > before;
        if (ensure || has_grown) && set_user(editor, name, own, is_new)? && !is_new {
            editor.report_items("Modified users...", vec![name.clone()]);
        }
    }
    if !lines.is_empty() {
        editor.report_items("Adding User(s)", added);
        editor.report_items("Associations =", lines);
        let is_place = |word: &Word| matches!(word.key, "Name" | "User" | "Account" | "Partition");
        editor.report_settings(&shown.into_iter().filter(|word| !is_place(word)).collect::<Vec<_>>());
    }
    editor.report_items("Wckey(s)", key_lines);
    editor.ensured.extend(&existing);
    modify_associations(editor, &existing, settings, Entity::User)
}

fn set_user(editor: &mut Editor, name: &str, own: OwnSettings, is_new: bool) -> Result<bool, Refusal> {
    let old = editor.ledger.directory.users.get(name).cloned().unwrap_or_default();
    let mut new = old.clone();
    if let Some(word) = own.default_account {
        new.default_account = word.value.to_lowercase();
    }
    if let Some(word) = own.default_wckey {
        new.default_wckey = wckeys::default_key(name, &old, word)?;
    }
    if let Some(word) = own.level {
        new.admin = AdminLevel::parse(word.value).ok_or_else(|| word.bad("give None, Operator or Administrator"))?;
    }
    if new.admin != old.admin {
        editor.needs(new.admin.max(old.admin))?;
    }
    let has_new_default = new.default_account != old.default_account || new.default_wckey != old.default_wckey;
    if has_new_default && !is_new && name != editor.user {
        editor.needs(AdminLevel::Operator)?;
    }
    editor.ledger.directory.users.insert(name.to_owned(), new.clone());
    Ok(new != old)
}

pub(super) fn modify_users(editor: &mut Editor, ids: &[u32], mut settings: Settings) -> Result<(), Refusal> {
    let names: BTreeSet<String> = ids.iter().map(|&id| editor.association(id).user).collect();
    let own = OwnSettings::take(&mut settings);
    // Also where nothing would change, or the answer would tell what PrivateData hides.
    if own.level.is_some() || (own.has_default() && names.iter().any(|name| name != editor.user)) {
        editor.needs(AdminLevel::Operator)?;
    }
    let is_reported = editor.reports_unchanged && (own.has_default() || own.level.is_some());
    let new_name = editor.take_users(&mut settings, &["NewName"])?.pop();
    if new_name.is_some() && names.len() > 1 {
        return Err(Refusal::new("NewName needs conditions that only one user meets"));
    }
    let mut changed = Vec::new();
    for name in names {
        if set_user(editor, &name, own, false)? || is_reported || new_name.is_some() {
            changed.push(name.clone());
        }
        if let Some(new_name) = &new_name {
            rename_user(editor, &name, new_name)?;
        }
    }
    editor.report_items("Modified users...", changed);
    modify_associations(editor, ids, settings, Entity::User)
}

fn rename_user(editor: &mut Editor, old: &str, new: &str) -> Result<(), Refusal> {
    editor.needs(editor.ledger.admin_level(old).max(AdminLevel::Operator))?;
    let directory = &mut editor.ledger.directory;
    if old == ROOT || directory.users.contains_key(new) {
        let cause = if old == ROOT { "root keeps its name".to_owned() } else { format!("{new} exists already") };
        return Err(Refusal::new(format!("User {old} cannot be renamed")).note(cause));
    }
    for association in directory.of_user(old).cloned().collect::<Vec<_>>() {
        if editor.ledger.meters.is_in_use(Meter::Association(association.id)) {
            return Err(Refusal::new(IN_USE).note(format!("{} has jobs", association.label())));
        }
        directory.remove(association.id);
        directory.put(Association { user: new.to_owned(), ..association });
    }
    let user = directory.users.remove(old).unwrap_or_default();
    directory.users.insert(new.to_owned(), user);
    replace_coordinator(editor, old, Some(new));
    Ok(())
}
