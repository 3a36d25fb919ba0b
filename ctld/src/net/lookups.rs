//! Questions to the host's user database. All of them block.
//!
//! A database that is offline may say "not found". So an id that a name had is given up only on evidence: the name
//! has another id, or the id has another name.

use std::ffi::CString;

use itertools::Itertools;
use nix::errno::Errno;
use nix::unistd::{Gid, Group, Uid, User, getgrouplist};
use trestle_core::accounts::{Finding, Identities, Ledger, Person};

/// Some sources say "not found" with an error.
fn entry<T>(found: nix::Result<Option<T>>) -> nix::Result<Option<T>> {
    match found {
        Err(Errno::ENOENT | Errno::ESRCH) => Ok(None),
        found => found,
    }
}

/// `known` is the uid that the name had. It may also be that of a user whose name this is in lower case.
pub(super) fn uid(name: &str, known: Option<u32>) -> Option<u32> {
    match entry(User::from_name(name)) {
        Ok(Some(user)) => Some(user.uid.as_raw()),
        Ok(None) => match User::from_uid(Uid::from_raw(known?)) {
            Ok(Some(user)) if user.name.to_lowercase() != name => None,
            _ => known,
        },
        Err(_) => known,
    }
}

pub(super) fn gid(name: &str, known: Option<u32>) -> Option<u32> {
    match entry(Group::from_name(name)) {
        Ok(Some(group)) => Some(group.gid.as_raw()),
        Ok(None) if group_name(known?).is_some() => None,
        _ => known,
    }
}

pub(super) fn group_name(gid: u32) -> Option<String> {
    Group::from_gid(Gid::from_raw(gid)).ok().flatten().map(|group| group.name)
}

/// There may be hundreds of groups and each name is a look-up, so only the primary one is named unless all must be.
pub(super) fn person(uid: u32, names_all_groups: bool) -> nix::Result<Option<Person>> {
    let Some(user) = entry(User::from_uid(Uid::from_raw(uid)))? else { return Ok(None) };
    let name = CString::new(user.name.as_str()).map_err(|_| Errno::EINVAL)?;
    let groups: Vec<u32> = getgrouplist(&name, user.gid)?.into_iter().map(Gid::as_raw).sorted().dedup().collect();
    let gid = user.gid.as_raw();
    let name_of = |gid: u32| group_name(gid).unwrap_or_else(|| gid.to_string());
    Ok(Some(Person {
        name: user.name,
        gid,
        group: name_of(gid),
        group_names: if names_all_groups { groups.iter().copied().map(name_of).collect() } else { Vec::new() },
        groups,
        home: user.dir.to_string_lossy().into_owned(),
        shell: user.shell.to_string_lossy().into_owned(),
    }))
}

/// Checks the names that may stand for a user, so that a uid which has changed hands does not bring rights along.
pub(super) fn names_of(ledger: &Ledger, own_uid: u32, own_name: &str) -> Vec<Finding> {
    let known: &Identities = ledger.identities();
    let others = known.names_of(own_uid).filter(|name| *name != own_name);
    let mut findings: Vec<_> = others.map(|name| Finding::User(name.to_owned(), uid(name, Some(own_uid)))).collect();
    if known.uid(own_name).is_some() || ledger.has_user(own_name) {
        findings.push(Finding::User(own_name.to_owned(), uid(own_name, Some(own_uid))));
    }
    // sacctmgr keeps names in lower case, which the database need not accept.
    let lower = own_name.to_lowercase();
    if lower != own_name && ledger.has_user(&lower) && known.uid(&lower).is_none() {
        let found = uid(&lower, Some(own_uid));
        findings.push(Finding::User(lower, found));
    }
    findings
}
