//! The settings of associations and QOS as text, in both directions. sacctmgr and the store use the same words.

use std::collections::BTreeSet;
use std::str::FromStr;

use conf::PreemptMode;
use conf::units::{format_seconds, parse_minutes, parse_seconds};
use itertools::Itertools;
use proto::Refusal;
use proto::accounting::{Record, TresName, exact_size};
use strum::{VariantArray, VariantNames};

use super::directory::{Account, AdminLevel, Association, Qos, QosFlag, QosList, User};
use super::keys::{Operator, Word};
use super::limits::{Count, Limits, Quota, Scope};

/// Older keys, each of which stands for one TRES of a limit.
pub(super) const SHORTHANDS: [(&str, Quota, TresName); 11] = [
    ("GrpCPUs", Quota::Grp, TresName::Cpu),
    ("GrpCPUMins", Quota::GrpMinutes, TresName::Cpu),
    ("GrpCPURunMins", Quota::GrpRunMinutes, TresName::Cpu),
    ("GrpMemory", Quota::Grp, TresName::Mem),
    ("GrpNodes", Quota::Grp, TresName::Node),
    ("MaxCPUsPerJob", Quota::MaxPerJob, TresName::Cpu),
    ("MaxCPUMinsPerJob", Quota::MaxMinutesPerJob, TresName::Cpu),
    ("MaxCPUsPerUser", Quota::MaxPerUser, TresName::Cpu),
    ("MaxNodesPerJob", Quota::MaxPerJob, TresName::Node),
    ("MaxNodesPerUser", Quota::MaxPerUser, TresName::Node),
    ("MinCPUsPerJob", Quota::MinPerJob, TresName::Cpu),
];

/// What Slurm's dumps write for `Fairshare=parent`.
const SHARES_OF_PARENT: &str = "2147483647";

pub(super) const USERS_COORDINATE: &str = "UsersAreCoords";

pub(super) fn put(record: &mut Record, key: &str, value: impl ToString) {
    let value = value.to_string();
    if !value.is_empty() {
        record.push((key.to_owned(), value));
    }
}

fn put_some(record: &mut Record, key: &str, value: Option<impl ToString>) {
    if let Some(value) = value {
        put(record, key, value);
    }
}

fn number<T: FromStr>(word: Word) -> Result<Option<T>, Refusal> {
    if word.clears() {
        return Ok(None);
    }
    word.value.parse().map(Some).map_err(|_| word.bad("give a whole number, or -1 to clear the setting"))
}

fn factor(word: Word) -> Result<Option<f64>, Refusal> {
    match word.value.parse() {
        _ if word.clears() => Ok(None),
        Ok(factor @ 0.0..=1e9) => Ok(Some(factor)),
        _ => Err(word.bad("give a number from 0 up, or -1 to clear it")),
    }
}

/// Applies `=`, `+=` or `-=` to a set. `read` gives the item that a name in lower case stands for.
fn edit_set<T: Ord>(
    set: &mut BTreeSet<T>,
    word: Word,
    read: impl Fn(String) -> Result<T, Refusal>,
) -> Result<(), Refusal> {
    let replaces = word.operator == Operator::Set && !word.value.starts_with(['+', '-']);
    if replaces || word.clears() {
        set.clear();
    }
    for (operator, name) in signed_items(word) {
        if operator == Operator::Remove {
            set.remove(&read(name)?);
        } else {
            set.insert(read(name)?);
        }
    }
    Ok(())
}

/// The names of `Key+=a,b` or `Key=+a,-b` in lower case, each with what is to be done.
pub(super) fn signed_items(word: Word) -> impl Iterator<Item = (Operator, String)> {
    let word = if word.clears() { Word { value: "", ..word } } else { word };
    word.items().map(move |item| match item.split_at_checked(1) {
        Some(("+", name)) => (Operator::Add, name.to_lowercase()),
        Some(("-", name)) => (Operator::Remove, name.to_lowercase()),
        _ => (word.operator, item.to_lowercase()),
    })
}

/// `+=` and `-=` suit only lists.
fn check_operator(word: Word) -> Result<(), Refusal> {
    if word.operator == Operator::Set || matches!(word.key, "QOS" | "Flags" | "Preempt") {
        return Ok(());
    }
    let sign = if word.operator == Operator::Add { '+' } else { '-' };
    let instead = if word.key.contains("TRES") { "; one TRES changes with NAME+=COUNT, as in gres/gpu+=2" } else { "" };
    Err(Refusal::new(format!("Invalid operator '{sign}=' in {}{sign}={}", word.key, word.value))
        .note(format!("{} takes =, not += or -={instead}", word.key)))
}

impl AdminLevel {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let text = text.to_lowercase();
        match text.as_str() {
            "" => None,
            "superuser" => Some(Self::Administrator),
            _ => Self::VARIANTS.iter().copied().find(|level| level.to_string().to_lowercase().starts_with(&text)),
        }
    }
}

impl Account {
    /// Without its coordinators.
    pub fn settings(&self) -> Record {
        let mut record = Record::new();
        put(&mut record, "Description", &self.description);
        put(&mut record, "Organization", &self.organization);
        put_some(&mut record, "Flags", self.users_coordinate.then_some(USERS_COORDINATE));
        record
    }

    pub fn set_flags(&mut self, word: Word) -> Result<(), Refusal> {
        if word.clears() {
            self.users_coordinate = false;
        }
        for (operator, name) in signed_items(word) {
            let is_set = match name.as_str() {
                "usersarecoords" => true,
                "nousersarecoords" | "none" => false,
                _ => {
                    return Err(word.bad(format!("an account's flags are {USERS_COORDINATE} and No{USERS_COORDINATE}")));
                }
            };
            self.users_coordinate = is_set && operator != Operator::Remove;
        }
        Ok(())
    }
}

impl User {
    pub fn settings(&self) -> Record {
        let mut record = Record::new();
        put(&mut record, "DefaultAccount", &self.default_account);
        put(&mut record, "AdminLevel", self.admin);
        put(&mut record, "DefaultWCKey", &self.default_wckey);
        put(&mut record, "WCKeys", self.wckeys.keys().join(","));
        put(&mut record, "WCKeyIDs", self.wckeys.values().join(","));
        record
    }
}

impl Limits {
    /// False if the key names no limit that this kind of holder has.
    fn set(&mut self, word: Word, of_qos: bool) -> Result<bool, Refusal> {
        let is_named = |count: &Count| [true, false].iter().any(|&of_qos| count.key(of_qos) == word.key);
        if let Some(count) = Count::ALL.into_iter().find(is_named) {
            if !of_qos && count.scope() == Scope::Account {
                return Ok(false);
            }
            let value = if count.is_minutes() && !word.clears() {
                parse_minutes(word.value).map_err(|cause| word.bad(cause))?
            } else {
                number::<u32>(word)?
            };
            match value {
                Some(value) => self.counts.insert(count, value.into()),
                None => self.counts.remove(&count),
            };
            return Ok(true);
        }
        let shorthand = SHORTHANDS.into_iter().find(|(key, ..)| *key == word.key);
        let named = Quota::ALL.into_iter().find(|quota| quota.key() == word.key);
        let quota = named.or(shorthand.as_ref().map(|&(_, quota, _)| quota));
        let Some(quota) = quota.filter(|quota| of_qos || !quota.is_only_for_qos()) else { return Ok(false) };
        let mut tres = self.quotas.remove(&quota).unwrap_or_default();
        match shorthand {
            Some((.., name)) => word.edit_tres(&mut tres, name, Operator::Set, word.value)?,
            None if word.clears() => return Ok(true),
            None => {
                for item in word.tres_items() {
                    let (name, operator, count) = item?;
                    word.edit_tres(&mut tres, name, operator, count)?;
                }
            }
        }
        if !tres.is_empty() {
            self.quotas.insert(quota, tres);
        }
        Ok(true)
    }

    pub fn describe(&self, record: &mut Record, of_qos: bool) {
        for (count, &value) in &self.counts {
            let text = if count.is_minutes() { format_seconds(value * 60) } else { value.to_string() };
            put(record, count.key(of_qos), text);
        }
        for (quota, tres) in &self.quotas {
            put(record, quota.key(), tres.sorted_text(exact_size));
        }
    }
}

impl QosList {
    fn edit(&mut self, word: Word) -> Result<(), Refusal> {
        let items: Vec<_> = signed_items(word).collect();
        let whole = items.iter().filter(|(operator, _)| *operator == Operator::Set).count();
        if whole == items.len() {
            let own = items.into_iter().map(|(_, name)| name).collect::<BTreeSet<_>>();
            *self = Self { own: if own.is_empty() { None } else { Some(own) }, ..Self::default() };
            return Ok(());
        }
        if whole > 0 {
            return Err(word.bad("give either the whole list, or only names with + or - before them"));
        }
        for (operator, name) in items {
            let adds = operator == Operator::Add;
            let Some(own) = &mut self.own else {
                let (to, from) =
                    if adds { (&mut self.added, &mut self.removed) } else { (&mut self.removed, &mut self.added) };
                from.remove(&name);
                to.insert(name);
                continue;
            };
            if adds {
                own.insert(name);
            } else if own.remove(&name) && own.is_empty() {
                return Err(word.bad("no QOS would be left; QOS='' returns to the parent's list"));
            }
        }
        Ok(())
    }

    fn text(&self) -> String {
        let added = self.added.iter().map(|name| format!("+{name}"));
        let removed = self.removed.iter().map(|name| format!("-{name}"));
        self.own.as_ref().map_or_else(|| added.chain(removed).join(","), |own| own.iter().join(","))
    }
}

impl Association {
    /// False if an association has no such setting.
    pub fn set(&mut self, word: Word) -> Result<bool, Refusal> {
        check_operator(word)?;
        match word.key {
            "Fairshare" if word.value.eq_ignore_ascii_case("parent") || word.value == SHARES_OF_PARENT => {
                self.shares = None;
            }
            "Fairshare" => self.shares = number(word)?.or(Some(1)),
            "Priority" => self.priority = number(word)?,
            "QOS" => self.qos.edit(word)?,
            "DefaultQOS" if word.clears() => self.default_qos = None,
            "DefaultQOS" => self.default_qos = Some(word.value.to_lowercase()),
            "Comment" => word.value.clone_into(&mut self.comment),
            "GuaranteedTRES" => self.set_guarantee(word)?,
            _ => return self.limits.set(word, false),
        }
        Ok(true)
    }

    /// What the association sets itself.
    pub fn settings(&self) -> Record {
        let mut record = Record::new();
        put(&mut record, "Fairshare", self.shares.map_or_else(|| "parent".to_owned(), |shares| shares.to_string()));
        put_some(&mut record, "Priority", self.priority);
        put(&mut record, "QOS", self.qos.text());
        put_some(&mut record, "DefaultQOS", self.default_qos.as_ref());
        put(&mut record, "Comment", &self.comment);
        put(&mut record, "GuaranteedTRES", self.guarantee.sorted_text(exact_size));
        self.limits.describe(&mut record, false);
        record
    }
}

impl Qos {
    /// False if a QOS has no such setting.
    pub fn set(&mut self, word: Word) -> Result<bool, Refusal> {
        check_operator(word)?;
        let duration =
            || if word.clears() { Ok(None) } else { parse_seconds(word.value).map_err(|cause| word.bad(cause)) };
        let unknown_flag = || {
            Refusal::new(format!("Unknown QOS flag used in: '{}'", word.value))
                .note(format!("the flags are: {}", QosFlag::VARIANTS.join(", ")))
        };
        match word.key {
            "Description" => word.value.clone_into(&mut self.description),
            "Priority" => self.priority = number(word)?.unwrap_or(0),
            "Flags" => edit_set(&mut self.flags, word, |name| name.parse().map_err(|_| unknown_flag()))?,
            "Preempt" => edit_set(&mut self.preempts, word, Ok)?,
            "PreemptMode" => self.set_preempt_mode(word)?,
            "GraceTime" if word.value.contains(':') => self.grace_seconds = duration()?.unwrap_or(0),
            "GraceTime" => self.grace_seconds = number::<u32>(word)?.unwrap_or(0).into(),
            "PreemptExemptTime" => self.exempt_seconds = duration()?,
            "UsageFactor" => self.usage_factor = factor(word)?,
            "UsageThreshold" => self.usage_threshold = factor(word)?,
            "LimitFactor" => self.limit_factor = factor(word)?,
            _ => return self.limits.set(word, true),
        }
        Ok(true)
    }

    fn set_preempt_mode(&mut self, word: Word) -> Result<(), Refusal> {
        self.preempt_mode = None;
        self.preempts_within = false;
        for (_, typed) in signed_items(word) {
            let is_open = self.preempt_mode.is_none();
            match typed.as_str() {
                // Slurm stores OFF as no choice, so that the cluster's mode holds.
                "off" | "gang" => {}
                "cluster" if is_open => {}
                "cancel" if is_open => self.preempt_mode = Some(PreemptMode::Cancel),
                "requeue" if is_open => self.preempt_mode = Some(PreemptMode::Requeue),
                "suspend" if is_open => self.preempt_mode = Some(PreemptMode::Suspend),
                "within" => self.preempts_within = true,
                _ => return Err(word.bad("give one of cluster, cancel, requeue and suspend, with or without within")),
            }
        }
        Ok(())
    }

    pub fn settings(&self) -> Record {
        let mut record = Record::new();
        put(&mut record, "Description", &self.description);
        put(&mut record, "Priority", self.priority);
        put(&mut record, "Flags", self.flags.iter().join(","));
        put(&mut record, "Preempt", self.preempts.iter().join(","));
        let mode = self.preempt_mode.map_or("cluster", PreemptMode::name).to_lowercase();
        let within = if self.preempts_within { "within," } else { "" };
        put(&mut record, "PreemptMode", format!("{within}{mode}"));
        put(&mut record, "GraceTime", format_seconds(self.grace_seconds));
        put_some(&mut record, "PreemptExemptTime", self.exempt_seconds.map(format_seconds));
        put(&mut record, "UsageFactor", self.usage_factor.unwrap_or(1.0));
        put_some(&mut record, "UsageThreshold", self.usage_threshold);
        put_some(&mut record, "LimitFactor", self.limit_factor);
        self.limits.describe(&mut record, true);
        record
    }
}
