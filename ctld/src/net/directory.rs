//! Who callers are, and keeping the core's ids for users and groups in step with the host's user database.
//!
//! The database may be slow or offline. A caller with an older answer does not wait long, and that answer is kept.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use conf::Config;
use nix::errno::Errno;
use proto::accounting::{self, Change, canonical_key};
use proto::control::{Entity, JobAction, Request, Settings, Target};
use proto::{Caller, Refusal};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use trestle_core::accounts::{Finding, Person};
use trestle_core::{Input, Snapshot};

use super::blocking::{Cache, LOOKUP_TIMEOUT, off_thread};
use super::lookups;
use crate::hub::Hub;

/// How long a user's groups are believed, unless GroupUpdateTime is shorter.
const LONGEST_LIFE: Duration = Duration::from_secs(60);
/// How long it is believed that there is no such user.
const ABSENCE_LIFE: Duration = Duration::from_secs(5);
/// How long an administrator's command waits for the names that it brings in.
const ADMIN_TIMEOUT: Duration = Duration::from_secs(3);
const NAMES_AT_ONCE: usize = 64;
const NAME_THREADS: usize = 4;

/// A name that a rule holds.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Name {
    Group(String),
    User(String),
}

pub(super) struct Directory {
    hub: Arc<Hub>,
    people: Cache<u32, Result<Option<Arc<Person>>, Errno>>,
    /// For commands that run under another group than their user's primary one.
    group_names: Cache<u32, Option<String>>,
    /// For the users that tokens name.
    uids: Cache<String, Option<u32>>,
    name_threads: Semaphore,
}

impl Directory {
    pub(super) fn new(hub: Arc<Hub>) -> Arc<Self> {
        Arc::new(Self {
            hub,
            people: Cache::default(),
            group_names: Cache::default(),
            uids: Cache::default(),
            name_threads: Semaphore::new(NAME_THREADS),
        })
    }

    fn life(&self) -> Duration {
        name_period(&self.hub.config()).map_or(LONGEST_LIFE, |period| period.min(LONGEST_LIFE))
    }

    /// A user or group that the database does not have goes by its number.
    pub(super) async fn identify(&self, uid: u32, gid: u32, host: &str) -> Result<Arc<Caller>, Refusal> {
        let person = self.person(uid, self.life()).await?;
        let group = match &person {
            Some(person) if person.gid == gid => Some(person.group.clone()),
            _ => {
                let last = self.group_names.last(&gid).flatten();
                let look_up = move || lookups::group_name(gid).or(last);
                self.group_names.get(gid, self.life(), true, look_up).await.flatten()
            }
        };
        Ok(Arc::new(Caller {
            uid,
            gid,
            user: person.as_ref().map_or_else(|| uid.to_string(), |person| person.name.clone()),
            group: group.unwrap_or_else(|| gid.to_string()),
            groups: person.map(|person| person.groups.clone()).unwrap_or_default(),
            host: host.to_owned(),
        }))
    }

    /// The user whom a token or its bearer names, under their primary group.
    pub(super) async fn identify_name(&self, name: &str, host: &str) -> Result<Arc<Caller>, Refusal> {
        let snapshot = self.hub.snapshot();
        let key = name.to_owned();
        let last = self.uids.last(&key).unwrap_or_else(|| snapshot.policy.ledger.identities().person_named(name));
        let life = if last.is_some() { self.life() } else { Duration::ZERO };
        let found = self.uids.get(key.clone(), life, last.is_some(), move || lookups::uid(&key, last)).await;
        let unknown = || Refusal::new("Invalid user id").note(format!("there is no user {name}"));
        let uid = found.unwrap_or(last).or_else(|| name.parse().ok()).ok_or_else(unknown)?;
        let person = self.person(uid, self.life()).await?.ok_or_else(unknown)?;
        self.identify(uid, person.gid, host).await
    }

    pub(super) fn remembered(&self, uid: u32) -> Option<Arc<Person>> {
        match self.people.last(&uid) {
            Some(Ok(Some(person))) => Some(person),
            _ => self.hub.snapshot().policy.ledger.identities().person(uid).cloned(),
        }
    }

    async fn person(&self, uid: u32, life: Duration) -> Result<Option<Arc<Person>>, Refusal> {
        let remembered = self.remembered(uid);
        let hub = Arc::downgrade(&self.hub);
        let life = if remembered.is_some() { life } else { life.min(ABSENCE_LIFE) };
        let last = remembered.clone();
        let names_all_groups = self.hub.config().sends_names;
        let look_up = move || {
            let person = match lookups::person(uid, names_all_groups) {
                Ok(Some(person)) => Arc::new(person),
                _ if last.is_some() => return Ok(last),
                Ok(None) => return Ok(None),
                Err(errno) => return Err(errno),
            };
            let Some(snapshot) = hub.upgrade().map(|hub| hub.snapshot()) else { return Ok(Some(person)) };
            let mut findings = lookups::names_of(&snapshot.policy.ledger, uid, &person.name);
            // Those who only ask questions are not worth a commit.
            if snapshot.jobs.of_user(uid, 0).next().is_some() {
                findings.push(Finding::Person(uid, Arc::clone(&person)));
            }
            if let Some(hub) = hub.upgrade() {
                send_news(&hub, findings);
            }
            Ok(Some(person))
        };
        match self.people.get(uid, life, remembered.is_some(), look_up).await {
            Some(Ok(Some(person))) => Ok(Some(person)),
            Some(Err(errno)) if remembered.is_none() => {
                let note = format!("the controller cannot look up uid {uid}: {}", errno.desc());
                Err(Refusal::new("Invalid user id").note(note))
            }
            _ => Ok(remembered),
        }
    }

    /// Tells the core who a user is, ahead of their submission.
    pub(super) fn introduce(&self, uid: u32) {
        if let Some(person) = self.remembered(uid) {
            send_news(&self.hub, vec![Finding::Person(uid, person)]);
        }
    }

    /// Keeps the ids current, for as long as the controller serves.
    pub(super) async fn follow(self: Arc<Self>) {
        let rules = async {
            loop {
                sleep(self.life()).await;
                self.refresh(rule_names(&self.hub.snapshot())).await;
            }
        };
        let accounts = async {
            loop {
                self.resolve(account_names(&self.hub.snapshot())).await;
                sleep(name_period(&self.hub.config()).unwrap_or(Duration::MAX)).await;
            }
        };
        tokio::join!(rules, accounts);
    }

    /// Before the first connection, so that no job starts on what was true when the last controller stopped.
    pub(super) async fn catch_up(self: &Arc<Self>) {
        self.refresh_within(LOOKUP_TIMEOUT, rule_names(&self.hub.snapshot())).await;
    }

    /// Before the core is given a new configuration.
    pub(super) async fn reconfigure(self: &Arc<Self>, config: &Config) {
        self.people.expire();
        self.group_names.expire();
        self.uids.expire();
        let snapshot = self.hub.snapshot();
        let mut names = rule_names(&snapshot);
        names.extend(config.partitions.iter().flat_map(allowed_groups));
        names.extend(label_groups(config));
        let accounts = account_names(&snapshot);
        tokio::join!(self.refresh_within(ADMIN_TIMEOUT, names), self.resolve_within(ADMIN_TIMEOUT, accounts));
    }

    /// Looks up what the core will need to judge a request.
    pub(super) async fn prepare(self: &Arc<Self>, caller: &Caller, request: &Request) {
        match request {
            Request::Admin { entity, settings, .. } if self.hub.snapshot().policy.is_operator(caller) => {
                self.prepare_rule(*entity, settings).await;
            }
            Request::Jobs {
                targets,
                action: JobAction::Release | JobAction::Requeue { .. } | JobAction::SpecialExit | JobAction::Update(_),
                ..
            } => {
                let _ = timeout(LOOKUP_TIMEOUT, self.prepare_jobs(caller, targets)).await;
            }
            _ => {}
        }
    }

    /// A job that is about to be let loose is judged on the groups that its user has at this moment.
    async fn prepare_jobs(&self, caller: &Caller, targets: &[Target]) {
        let snapshot = self.hub.snapshot();
        if !rule_names(&snapshot).iter().any(|name| matches!(name, Name::Group(_))) {
            return;
        }
        let mut owners = BTreeSet::from([caller.uid]);
        if snapshot.policy.manages_accounts(caller) {
            owners = targets.iter().filter_map(|target| snapshot.jobs.get(target.job)).map(|job| job.uid()).collect();
        }
        drop(snapshot);
        for uid in owners {
            let _ = self.person(uid, Duration::ZERO).await;
        }
    }

    /// A rule's new names are judged on fresh groups.
    async fn prepare_rule(self: &Arc<Self>, entity: Entity, settings: &Settings) {
        let mut names = BTreeSet::new();
        for (key, list) in settings {
            let name = match (entity, key.trim_end_matches(['+', '-']).to_ascii_lowercase().as_str()) {
                (Entity::Partition, "allowgroups") | (Entity::Reservation, "group" | "groups") => Name::Group,
                (Entity::Reservation, "user" | "users") => Name::User,
                _ => continue,
            };
            names.extend(list.split(',').map(|item| name(item.trim().trim_start_matches(['+', '-']).to_owned())));
        }
        if !names.is_empty() {
            self.people.expire();
            self.refresh_within(ADMIN_TIMEOUT, names).await;
        }
    }

    /// Before a change by sacctmgr.
    pub(super) async fn prepare_accounts(self: &Arc<Self>, change: &Change) {
        let edits = change.edits.iter().filter(|edit| edit.entity == accounting::Entity::User);
        let lists = edits
            .flat_map(|edit| &edit.settings)
            .filter(|(key, _)| matches!(canonical_key(key), Some("Name" | "User" | "NewName")));
        let typed = lists.flat_map(|(_, list)| list.split(',')).map(str::trim);
        let names: BTreeSet<Name> =
            typed.flat_map(|name| [Name::User(name.to_owned()), Name::User(name.to_lowercase())]).collect();
        if !names.is_empty() {
            self.people.expire();
            self.resolve_within(ADMIN_TIMEOUT, names).await;
        }
    }

    /// What is not done in time goes on.
    async fn refresh_within(self: &Arc<Self>, limit: Duration, names: BTreeSet<Name>) {
        let directory = Arc::clone(self);
        let _ = timeout(limit, tokio::spawn(async move { directory.refresh(names).await })).await;
    }

    async fn resolve_within(self: &Arc<Self>, limit: Duration, names: BTreeSet<Name>) {
        let directory = Arc::clone(self);
        let _ = timeout(limit, tokio::spawn(async move { directory.resolve(names).await })).await;
    }

    /// Resolves the names, and looks up everyone who has a job. A finished one counts, since it can be requeued.
    async fn refresh(&self, names: BTreeSet<Name>) {
        let people = async {
            let uids = self.hub.snapshot().jobs.users();
            for uid in uids {
                let _ = timeout(LOOKUP_TIMEOUT, self.person(uid, Duration::ZERO)).await;
            }
        };
        tokio::join!(self.resolve(names), people);
    }

    async fn resolve(&self, names: BTreeSet<Name>) {
        for names in Vec::from_iter(names).chunks(NAMES_AT_ONCE) {
            let _thread = self.name_threads.acquire().await;
            let names = names.to_vec();
            let known = self.hub.snapshot().policy.ledger.identities().clone();
            let look_up = move |name| match name {
                Name::User(name) => Finding::User(name.clone(), lookups::uid(&name, known.uid(&name))),
                Name::Group(name) => Finding::Group(name.clone(), lookups::gid(&name, known.gid(&name))),
            };
            if let Ok(findings) = off_thread(move || names.into_iter().map(look_up).collect()).await {
                send_news(&self.hub, findings);
            }
        }
    }
}

fn send_news(hub: &Hub, mut findings: Vec<Finding>) {
    let snapshot = hub.snapshot();
    findings.retain(|finding| snapshot.policy.ledger.identities().is_news(finding));
    if !findings.is_empty() {
        hub.input(Input::Identities(findings));
    }
}

/// GroupUpdateTime, unless that is zero.
fn name_period(config: &Config) -> Option<Duration> {
    let seconds = config.daemons.group_update_secs;
    if seconds == 0 { None } else { Some(Duration::from_secs(seconds.into())) }
}

fn allowed_groups(partition: &conf::PartitionConfig) -> impl Iterator<Item = Name> {
    partition.allow_groups.iter().flatten().cloned().map(Name::Group)
}

fn label_groups(config: &Config) -> impl Iterator<Item = Name> {
    config.mcs.groups.iter().cloned().map(Name::Group)
}

/// SlurmUser, and the names in MCSParameters, partitions and reservations.
fn rule_names(snapshot: &Snapshot) -> BTreeSet<Name> {
    let mut names = BTreeSet::from([Name::User(snapshot.config.client.slurm_user.clone())]);
    names.extend(snapshot.policy.partitions.iter().flat_map(|partition| allowed_groups(&partition.config)));
    names.extend(label_groups(&snapshot.config));
    let unsigned = |name: &String| name.trim_start_matches('-').to_owned();
    for reservation in snapshot.reservations.values() {
        names.extend(reservation.users.iter().map(unsigned).map(Name::User));
        names.extend(reservation.groups.iter().map(unsigned).map(Name::Group));
    }
    names
}

fn account_names(snapshot: &Snapshot) -> BTreeSet<Name> {
    snapshot.policy.ledger.user_names().cloned().map(Name::User).collect()
}
