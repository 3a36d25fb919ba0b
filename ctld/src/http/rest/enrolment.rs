//! The routes that add and change accounts, users, associations and QOS. A request is one change of sacctmgr's.

use std::collections::{BTreeSet, HashMap};

use conf::units::format_seconds;
use job::RestForm::{self, List, Text};
use json::history::{ASSOCIATION, Form, QOS, QOS_FLAGS, Setting, TresIds, check_clusters};
use proto::accounting::{Edit, Entity, Listing, Record, Verb, get};
use serde_json::{Value, json};

use super::body::{self, Object, Others};
use super::directory::{change, records, tres_ids, word};
use super::handler::{Reply, listed, object};
use crate::http::context::Context;
use crate::http::response::Problem;

pub(super) const ACCOUNT: &[Setting] = &[
    ("description", "Description", Form::Text),
    ("organization", "Organization", Form::Text),
    ("flags", "Flags", Form::Names),
];

pub(super) const USER: &[Setting] = &[
    ("administrator_level", "AdminLevel", Form::Names),
    ("default.account", "DefaultAccount", Form::Text),
    ("default.wckey", "DefaultWCKey", Form::Text),
];

/// The routes that add users or accounts together with their associations spell the settings in a way of their own.
pub(super) const NEW_USER: &[Setting] = &[
    ("adminlevel", "AdminLevel", Form::Names),
    ("defaultaccount", "DefaultAccount", Form::Text),
    ("defaultwckey", "DefaultWCKey", Form::Text),
];

pub(super) const NEW_ASSOCIATIONS: &[Setting] = &[
    ("accounts", "Account", Form::Names),
    ("clusters", "Cluster", Form::Names),
    ("partitions", "Partition", Form::Names),
    ("users", "User", Form::Names),
    ("wckeys", "WCKeys", Form::Names),
    ("association.comment", "Comment", Form::Text),
    ("association.defaultqos", "DefaultQOS", Form::Text),
    ("association.fairshare", "Fairshare", Form::Shares),
    ("association.grpjobs", "GrpJobs", Form::Count),
    ("association.grpjobsaccrue", "GrpJobsAccrue", Form::Count),
    ("association.grpsubmitjobs", "GrpSubmitJobs", Form::Count),
    ("association.grptres", "GrpTRES", Form::Tres),
    ("association.grptresmins", "GrpTRESMins", Form::Tres),
    ("association.grptresrunmins", "GrpTRESRunMins", Form::Tres),
    ("association.grpwall", "GrpWall", Form::Minutes),
    ("association.maxjobs", "MaxJobs", Form::Count),
    ("association.maxjobsaccrue", "MaxJobsAccrue", Form::Count),
    ("association.maxsubmitjobs", "MaxSubmitJobs", Form::Count),
    ("association.maxtresminsperjob", "MaxTRESMinsPerJob", Form::Tres),
    ("association.maxtresperjob", "MaxTRESPerJob", Form::Tres),
    ("association.maxtrespernode", "MaxTRESPerNode", Form::Tres),
    ("association.maxwalldurationperjob", "MaxWallDurationPerJob", Form::Minutes),
    ("association.minpriothresh", "MinPrioThreshold", Form::Count),
    ("association.parent", "Parent", Form::Text),
    ("association.priority", "Priority", Form::Count),
    ("association.qoslevel", "QOS", Form::Names),
];

const OTHERS_OF_AN_ASSOCIATION: Others = Others {
    no_effect: &[("accounting lineage id", "the controller works it out")],
    refused: &[
        ("flags", "no association has flags"),
        ("max.tres.minutes.total association.maxtresrunmins", "limit the running minutes of the group instead"),
    ],
};

const OTHERS_OF_A_HOLDER: Others = Others {
    no_effect: &[],
    refused: &[
        ("flags", "no user has flags"),
        ("default.qos defaultqos", "name the default QOS in the user's associations"),
    ],
};

const OTHERS_OF_A_QOS: Others = Others { no_effect: &[("id", "a QOS goes by its name")], refused: &[] };

/// One request's edits, as they are gathered.
struct Draft<'a> {
    context: &'a Context,
    ids: TresIds,
    edits: Vec<Edit>,
    warnings: Vec<String>,
}

impl<'a> Draft<'a> {
    fn new(context: &'a Context) -> Result<Self, Problem> {
        Ok(Self { context, ids: tres_ids(context)?, edits: Vec::new(), warnings: Vec::new() })
    }

    /// Each as a GET shows it, but with only its own limits, by its name in lower case.
    fn existing(&self, entity: Entity, list: &str) -> Result<HashMap<String, Value>, Problem> {
        let listing = Listing { entity, with_associations: true, own_limits_only: true, ..Listing::default() };
        let mut body = json::history::listing(entity, &records(self.context, listing)?, &self.ids);
        let Value::Array(items) = body[list].take() else { return Ok(HashMap::new()) };
        Ok(items.into_iter().map(|item| (identity(&item), item)).collect())
    }

    fn settings(
        &mut self,
        item: &Object,
        table: &[Setting],
        others: &Others,
        present: &Value,
    ) -> Result<Record, Problem> {
        let names: Vec<&str> = table.iter().map(|setting| setting.0).collect();
        let mut settings = Record::new();
        for (place, value) in body::given(item, &names, others, present, &mut self.warnings)? {
            let (name, key, form) = table[place];
            let Some(text) = self.text(name, form, value)? else { continue };
            let is_clearing = text.is_empty() || text == "Not Set";
            // A user always has these two, and what is new has nothing to clear.
            if is_clearing && (present.is_null() || key == "AdminLevel" || key == "DefaultAccount") {
                continue;
            }
            // The list takes the place of the old one, which sacctmgr would add to.
            if form == Form::Tres && !present.is_null() {
                settings.push(word(key, ""));
            }
            settings.push(word(key, text));
        }
        Ok(settings)
    }

    /// As sacctmgr takes it.
    fn text(&self, name: &str, form: Form, value: &Value) -> Result<Option<String>, Problem> {
        let count = || body::read(name, RestForm::Minutes, value);
        let words = || body::read(name, List, value).map(Option::unwrap_or_default);
        Ok(match form {
            Form::Text => body::read(name, Text, value)?,
            Form::Names if name == "flags" => Some(words()?).filter(|list| !list.is_empty()),
            Form::Names => Some(words()?),
            Form::Count | Form::Minutes | Form::Factor | Form::Shares | Form::Seconds => count()?,
            Form::SecondsOrInfinite => count()?.map(|text| text.parse().map_or(text, format_seconds)),
            Form::Tres => Some(body::tres(name, value, &self.ids)?),
            Form::Flags => qos_flags(&words()?.to_uppercase()),
            Form::Modes => Some(words()?.to_lowercase().replace("disabled", "cluster")),
        })
    }

    fn push(&mut self, verb: Verb, entity: Entity, conditions: Record, settings: Record) {
        self.edits.push(Edit { verb, entity, conditions, settings, origin: None });
    }

    /// Makes the list of `holder`'s coordinators, or of the accounts that it coordinates, the one that is given.
    fn coordinators(
        &mut self,
        holder: &(String, String),
        wanted: Option<Value>,
        present: &Value,
    ) -> Result<(), Problem> {
        let Some(wanted) = wanted.filter(|list| !list.is_null()) else { return Ok(()) };
        let names = |list: &Value| -> Option<BTreeSet<String>> {
            let direct = list.as_array()?.iter().filter(|item| item["direct"] != false);
            direct.map(|item| Some(item["name"].as_str()?.to_owned())).collect()
        };
        let wanted = names(&wanted).ok_or_else(|| Problem::bad(r#"coordinators must be like [{"name": "ada"}]"#))?;
        let before = names(&present["coordinators"]).unwrap_or_default();
        let other = if holder.0 == "Account" { "User" } else { "Account" };
        for name in wanted.difference(&before) {
            self.push(Verb::Add, Entity::Coordinator, Record::new(), vec![holder.clone(), word(other, name)]);
        }
        for name in before.difference(&wanted) {
            self.push(Verb::Delete, Entity::Coordinator, vec![holder.clone(), word(other, name)], Record::new());
        }
        Ok(())
    }

    /// Adds those of an account's or a user's list of associations that it lacks. None is ever deleted so.
    fn memberships(&mut self, field: &str, name: &str, list: Vec<Object>, present: &Value) -> Result<(), Problem> {
        let before = present["associations"].as_array().map_or(&[][..], Vec::as_slice);
        for mut association in list {
            association.insert(field.to_owned(), name.into());
            if !before.iter().any(|own| own.as_object() == Some(&association)) {
                self.association(association, &Value::Null)?;
            }
        }
        Ok(())
    }

    fn association(&mut self, mut item: Object, present: &Value) -> Result<(), Problem> {
        let account = body::take_name(&mut item, "account")?;
        let account = account.ok_or_else(|| Problem::bad("an association needs an account"))?;
        let user = body::take_name(&mut item, "user")?;
        let parent = body::take_name(&mut item, "parent_account")?;
        let mut settings = vec![word("Account", &account)];
        settings.extend(body::take_name(&mut item, "cluster")?.map(|name| word("Cluster", name)));
        settings.extend(body::take_name(&mut item, "partition")?.map(|name| word("Partition", name)));
        let is_default = body::take_flag(&mut item, "is_default")? == Some(true);
        match &user {
            Some(user) if is_default => settings.extend([word("User", user), word("DefaultAccount", account)]),
            Some(user) => settings.push(word("User", user)),
            None => settings.extend(parent.map(|name| word("Parent", name))),
        }
        settings.extend(self.settings(&item, ASSOCIATION, &OTHERS_OF_AN_ASSOCIATION, present)?);
        let entity = if user.is_some() { Entity::User } else { Entity::Account };
        self.push(Verb::Ensure, entity, Record::new(), settings);
        Ok(())
    }

    fn user(&mut self, mut item: Object, existing: &HashMap<String, Value>) -> Result<(), Problem> {
        let name = required_name(&mut item, "a user")?;
        let old_name = body::take_name(&mut item, "old_name")?.filter(|old| *old != name);
        let present = &existing.get(&old_name.as_ref().unwrap_or(&name).to_lowercase()).cloned().unwrap_or_default();
        if let Some(old) = old_name {
            if present.is_null() {
                return Err(Problem::missing(format!("there is no user {old} to rename")));
            }
            self.push(Verb::Modify, Entity::User, vec![word("Name", old)], vec![word("NewName", &name)]);
        }
        let associations = body::take_objects(&mut item, "associations")?;
        let coordinated = item.remove("coordinators");
        let wckeys = body::take_objects(&mut item, "wckeys")?;
        let wckeys: Vec<&str> = wckeys.iter().filter_map(|wckey| wckey.get("name")?.as_str()).collect();
        let mut settings = self.settings(&item, USER, &OTHERS_OF_A_HOLDER, present)?;
        let is_member = !present.is_null() || !associations.is_empty();
        self.memberships("user", &name, associations, present)?;
        if !is_member && get(&settings, "DefaultAccount").is_empty() {
            let is_ordinary = settings.iter().all(|(key, text)| key == "AdminLevel" && text == "None");
            if !is_ordinary || !wckeys.is_empty() || coordinated.as_ref().is_some_and(|list| !body::is_blank(list)) {
                return Err(Problem::bad(format!("{name} is in no account; give default.account or associations too")));
            }
            self.warnings.push(format!("{name} is not stored until an association is posted for that user"));
            return Ok(());
        }
        if !wckeys.is_empty() {
            // The keys go first, since the default must be one of them.
            let keys = word("WCKeys", wckeys.join(","));
            if is_member {
                self.push(Verb::Ensure, Entity::User, Record::new(), vec![word("Name", &name), keys]);
            } else {
                settings.push(keys);
            }
        }
        if !is_member {
            settings.push(word("Name", &name));
            self.push(Verb::Add, Entity::User, Record::new(), settings);
        } else if !settings.is_empty() {
            self.push(Verb::Modify, Entity::User, vec![word("Name", &name)], settings);
        }
        self.coordinators(&word("User", name), coordinated, present)
    }

    fn wckey(&mut self, user: &str, key: &str) {
        self.push(Verb::Ensure, Entity::User, Record::new(), vec![word("Name", user), word("WCKeys", key)]);
    }

    /// Nothing has been changed before this. The lines that sacctmgr would print go under `key`, if there is one.
    fn finish<'r>(mut self, key: Option<&str>) -> Result<Reply<'r>, Problem> {
        let mut lines = Vec::new();
        if !self.edits.is_empty() || !self.context.snapshot.policy.manages_accounts(&self.context.caller) {
            lines = change(self.context, self.edits, &mut self.warnings)?;
        }
        let text: String = lines.into_iter().map(|line| line + "\n").collect();
        Ok(Reply { body: key.map(|key| json!({key: text})).unwrap_or_default(), warnings: self.warnings, jobs: None })
    }
}

/// What tells an item from the others of its kind: its name, or an association's three.
fn identity(item: &Value) -> String {
    let text = |key: &str| item[key].as_str().unwrap_or_default().to_lowercase();
    if item["name"].is_string() { text("name") } else { ["account", "user", "partition"].map(text).join("|") }
}

fn required_name(item: &mut Object, what: &str) -> Result<String, Problem> {
    body::take_name(item, "name")?.ok_or_else(|| Problem::bad(format!("{what} needs a name")))
}

/// Beside `ADD` or `REMOVE` the others edit the list, and otherwise they replace it.
fn qos_flags(list: &str) -> Option<String> {
    let (orders, flags): (Vec<&str>, Vec<&str>) =
        list.split_terminator(',').partition(|flag| ["ADD", "REMOVE", "NOT_SET"].contains(flag));
    let sign = match orders.first() {
        Some(_) if flags.is_empty() => return None,
        Some(&"ADD") => "+",
        Some(&"REMOVE") => "-",
        _ => "",
    };
    let typed = |flag: &str| {
        let known = QOS_FLAGS.iter().find(|(_, own)| *own == flag);
        format!("{sign}{}", known.map_or(flag, |(typed, _)| typed))
    };
    Some(flags.into_iter().map(typed).collect::<Vec<_>>().join(","))
}

pub(super) fn put_accounts(context: &Context) -> Result<Reply<'_>, Problem> {
    let mut draft = Draft::new(context)?;
    let existing = draft.existing(Entity::Account, "accounts")?;
    for mut item in listed(context, "accounts")? {
        let name = required_name(&mut item, "an account")?;
        let present = existing.get(&name.to_lowercase()).unwrap_or(&Value::Null);
        let associations = body::take_objects(&mut item, "associations")?;
        let coordinators = item.remove("coordinators");
        let mut settings = draft.settings(&item, ACCOUNT, &OTHERS_OF_A_HOLDER, present)?;
        if present.is_null() || !settings.is_empty() {
            settings.push(word("Name", &name));
            draft.push(Verb::Ensure, Entity::Account, Record::new(), settings);
        }
        draft.memberships("account", &name, associations, present)?;
        draft.coordinators(&word("Account", name), coordinators, present)?;
    }
    draft.finish(None)
}

pub(super) fn put_users(context: &Context) -> Result<Reply<'_>, Problem> {
    let mut draft = Draft::new(context)?;
    let existing = draft.existing(Entity::User, "users")?;
    for item in listed(context, "users")? {
        draft.user(item, &existing)?;
    }
    draft.finish(None)
}

pub(super) fn put_associations(context: &Context) -> Result<Reply<'_>, Problem> {
    let mut draft = Draft::new(context)?;
    let existing = draft.existing(Entity::Association, "associations")?;
    for item in listed(context, "associations")? {
        let present = existing.get(&identity(&item.clone().into())).unwrap_or(&Value::Null);
        draft.association(item, present)?;
    }
    draft.finish(None)
}

pub(super) fn put_qos(context: &Context) -> Result<Reply<'_>, Problem> {
    let mut draft = Draft::new(context)?;
    let existing = draft.existing(Entity::Qos, "qos")?;
    for mut item in listed(context, "qos")? {
        let name = required_name(&mut item, "a QOS")?;
        let present = existing.get(&name.to_lowercase()).unwrap_or(&Value::Null);
        let mut settings = draft.settings(&item, QOS, &OTHERS_OF_A_QOS, present)?;
        settings.push(word("Name", name));
        draft.push(Verb::Ensure, Entity::Qos, Record::new(), settings);
    }
    draft.finish(None)
}

pub(super) fn put_wckeys(context: &Context) -> Result<Reply<'_>, Problem> {
    const OTHERS: Others =
        Others { no_effect: &[("accounting flags id", "the controller works it out")], refused: &[] };
    let mut draft = Draft::new(context)?;
    for mut item in listed(context, "wckeys")? {
        let name = required_name(&mut item, "a wckey")?;
        let user = body::take_name(&mut item, "user")?.ok_or_else(|| Problem::bad("a wckey needs a user"))?;
        if let Some(cluster) = body::take_name(&mut item, "cluster")? {
            check_clusters(&cluster, &context.snapshot.config.client).map_err(Problem::bad_filter)?;
        }
        draft.settings(&item, &[], &OTHERS, &Value::Null)?;
        draft.wckey(&user, &name);
    }
    draft.finish(None)
}

pub(super) fn add_accounts(context: &Context) -> Result<Reply<'_>, Problem> {
    add(context, Entity::Account, "account", ACCOUNT)?.finish(Some("added_accounts"))
}

pub(super) fn add_users(context: &Context) -> Result<Reply<'_>, Problem> {
    add(context, Entity::User, "user", NEW_USER)?.finish(Some("added_users"))
}

/// As `sacctmgr add`. What is said of the accounts or users themselves is under `field`.
fn add<'a>(context: &'a Context, entity: Entity, field: &str, table: &[Setting]) -> Result<Draft<'a>, Problem> {
    let mut draft = Draft::new(context)?;
    let mut request = object(context)?;
    let mut settings = Record::new();
    for part in body::take_objects(&mut request, "association_condition")? {
        settings.extend(draft.settings(&part, NEW_ASSOCIATIONS, &OTHERS_OF_AN_ASSOCIATION, &Value::Null)?);
    }
    for part in body::take_objects(&mut request, field)? {
        settings.extend(draft.settings(&part, table, &OTHERS_OF_A_HOLDER, &Value::Null)?);
    }
    body::expect_no_more(request)?;
    draft.push(Verb::Add, entity, Record::new(), settings);
    Ok(draft)
}
