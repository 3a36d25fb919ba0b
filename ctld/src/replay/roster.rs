//! Completes a site's accounts with what its history names. Users leave, and their jobs stay in the history.

use std::collections::{BTreeSet, HashMap};

use proto::accounting::{Edit, Entity, get};

use super::past::{Additions, PastJob};

const ROOT: &str = "root";
const FIRST_UID: u32 = 100_000;

/// Stands in for the user database. sacctmgr keeps names in lower case, so each user has that name too.
pub(super) fn uids(jobs: &[PastJob]) -> HashMap<String, u32> {
    let mut uids = HashMap::from([(ROOT.to_owned(), 0)]);
    for job in jobs {
        let unused = FIRST_UID + uids.len() as u32;
        let uid = *uids.entry(job.user.to_lowercase()).or_insert(unused);
        uids.insert(job.user.clone(), uid);
    }
    uids
}

/// The edits that give every job an association.
pub(super) fn complete(given: &[Edit], jobs: &[PastJob]) -> (Vec<Edit>, Additions) {
    let additions = lacking(given, jobs);
    let add = |entity, settings: &[(&str, &str)]| Edit {
        entity,
        settings: settings.iter().map(|&(key, value)| (key.into(), value.into())).collect(),
        ..Edit::default()
    };
    let mut edits = Vec::from_iter(additions.undefined_qos.iter().map(|name| add(Entity::Qos, &[("Name", name)])));
    edits.extend_from_slice(given);
    edits.extend(additions.accounts.iter().map(|name| add(Entity::Account, &[("Name", name)])));
    for (user, account) in &additions.associations {
        edits.push(add(Entity::User, &[("Name", user), ("Account", account)]));
    }
    (edits, additions)
}

fn lacking(given: &[Edit], jobs: &[PastJob]) -> Additions {
    let of = |entity| given.iter().filter(move |edit| edit.entity == entity);
    let lower = |edit: &Edit, key| get(&edit.settings, key).to_lowercase();
    let names = |entity, built_in: &str| -> BTreeSet<String> {
        of(entity).map(|edit| lower(edit, "Name")).chain([built_in.to_owned()]).collect()
    };
    let accounts = names(Entity::Account, ROOT);
    let users = names(Entity::User, ROOT);
    let qos = names(Entity::Qos, "normal");
    let mut associations = BTreeSet::from([(ROOT.to_owned(), ROOT.to_owned())]);
    associations.extend(of(Entity::User).map(|edit| (lower(edit, "Name"), lower(edit, "Account"))));

    // Older releases of Slurm dump no QOS, though their associations name them.
    let mut additions = Additions { undefined_qos: &named_qos(given) - &qos, ..Additions::default() };
    for job in jobs {
        if let Some(name) = &job.qos
            && !qos.contains(name)
            && !additions.undefined_qos.contains(name)
        {
            additions.unknown_qos.insert(name.clone());
        }
        let user = job.user.to_lowercase();
        if job.account.is_none() && users.contains(&user) {
            continue;
        }
        let account = job.account.as_deref().unwrap_or(ROOT).to_owned();
        if !accounts.contains(&account) {
            additions.accounts.insert(account.clone());
        }
        if associations.insert((user, account.clone())) {
            additions.associations.insert((job.user.clone(), account));
        }
    }
    additions
}

fn named_qos(edits: &[Edit]) -> BTreeSet<String> {
    let names_qos = |key: &str| ["QOS", "QosLevel", "DefaultQOS"].iter().any(|known| known.eq_ignore_ascii_case(key));
    let lists = edits.iter().flat_map(|edit| &edit.settings).filter(|(key, _)| names_qos(key));
    let names = lists.flat_map(|(_, list)| list.split(',')).map(|name| name.trim().trim_start_matches(['+', '-']));
    names.filter(|name| !name.is_empty()).map(str::to_lowercase).collect()
}
