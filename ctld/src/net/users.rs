//! Who each user is, and their share of the controller. A user who exceeds it waits or is refused; nobody else is.

use std::collections::HashMap;
use std::ffi::CString;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use nix::unistd::{self, Gid, Group, Uid};
use proto::transport::{Room, UNREACHABLE, connections_per_user};
use proto::{Caller, Code, Refusal};
use tokio::sync::Semaphore;

use super::off_thread;

const REQUESTS_PER_SECOND: u32 = 5_000;
const BURST: u32 = 20_000;
/// How long the user database's answer is believed.
const IDENTITY_LIFE: Duration = Duration::from_secs(60);
const REPORTS_AT_ONCE: usize = 2;

pub(crate) struct Users {
    by_uid: Mutex<HashMap<u32, Arc<User>>>,
    /// Identities from an earlier generation are stale.
    generation: AtomicU64,
    connections: usize,
    views: usize,
}

/// Each of the user's connections holds a reference.
pub(super) struct User {
    pub requests: Room,
    pub replies: Room,
    /// Turns at the three kinds of slow work: large queries, reports on history, and job_submit.lua.
    pub views: Semaphore,
    pub reports: Semaphore,
    pub script: Semaphore,
    /// Nothing for root and SlurmUser.
    pace: Option<Mutex<Pace>>,
    identity: tokio::sync::Mutex<Option<Identity>>,
}

struct Identity {
    caller: Arc<Caller>,
    found: Instant,
    generation: u64,
}

impl Default for Users {
    fn default() -> Self {
        Self {
            by_uid: Mutex::default(),
            generation: AtomicU64::new(0),
            connections: connections_per_user(),
            views: (crate::daemon::cores() / 2).max(1),
        }
    }
}

impl Users {
    /// Counts a connection for as long as the result is held.
    pub(super) fn admit(&self, uid: u32) -> Result<Arc<User>, Refusal> {
        let mut users = self.by_uid.lock().unwrap_or_else(PoisonError::into_inner);
        let user = users.entry(uid).or_insert_with(|| {
            let is_limited = uid != 0 && uid != unistd::geteuid().as_raw();
            Arc::new(User {
                requests: Room::default(),
                replies: Room::default(),
                views: Semaphore::new(self.views),
                reports: Semaphore::new(REPORTS_AT_ONCE),
                script: Semaphore::new(1),
                pace: is_limited.then(|| Mutex::new(Pace(Instant::now()))),
                identity: tokio::sync::Mutex::default(),
            })
        });
        if user.pace.is_some() && Arc::strong_count(user) > self.connections {
            let note = format!("a user may have {} commands connected to the controller", self.connections);
            return Err(Refusal::coded(Code::Unavailable, UNREACHABLE).note(note));
        }
        Ok(Arc::clone(user))
    }

    /// The user database may be remote, so it is asked off this thread, and by one of a user's connections at a time.
    pub(super) async fn identify(&self, user: &User, uid: u32, gid: u32, host: &str) -> Result<Arc<Caller>, Refusal> {
        let generation = self.generation.load(Ordering::Relaxed);
        let mut identity = user.identity.lock().await;
        let is_fresh = |known: &Identity| known.generation == generation && known.found.elapsed() < IDENTITY_LIFE;
        let known = identity.as_ref().filter(|known| known.caller.gid == gid);
        let caller = match known {
            Some(known) if is_fresh(known) => Arc::clone(&known.caller),
            _ => {
                let caller = match (off_thread(move || look_up(uid, gid)).await?, known) {
                    (Ok(caller), _) => Arc::new(Caller { host: host.to_owned(), ..caller }),
                    (Err(_), Some(stale)) => Arc::clone(&stale.caller),
                    (Err(errno), None) => {
                        let note = format!("the controller cannot look up uid {uid}: {}", errno.desc());
                        return Err(Refusal::new("Invalid user id").note(note));
                    }
                };
                *identity = Some(Identity { caller: Arc::clone(&caller), found: Instant::now(), generation });
                caller
            }
        };
        Ok(if caller.host == host { caller } else { Arc::new(Caller { host: host.to_owned(), ..(*caller).clone() }) })
    }

    pub fn forget_identities(&self) {
        self.generation.fetch_add(1, Ordering::Relaxed);
    }
}

impl User {
    pub fn count_request(&self) -> Result<(), Refusal> {
        let allows = |pace: &Mutex<Pace>| pace.lock().unwrap_or_else(PoisonError::into_inner).allows(Instant::now());
        if self.pace.as_ref().is_none_or(allows) {
            return Ok(());
        }
        Err(Refusal::coded(Code::Unavailable, "Rate limit exceeded, please retry momentarily")
            .note(format!("a user may make {REQUESTS_PER_SECOND} requests a second, after a burst of {BURST}")))
    }
}

/// When the requests so far would have been over, had they come at the allowed rate.
struct Pace(Instant);

impl Pace {
    fn allows(&mut self, now: Instant) -> bool {
        let interval = Duration::from_secs(1) / REQUESTS_PER_SECOND;
        let next = self.0.max(now) + interval;
        let allowed = next <= now + interval * BURST;
        if allowed {
            self.0 = next;
        }
        allowed
    }
}

/// A user or group that the database does not have goes by its number.
fn look_up(uid: u32, gid: u32) -> nix::Result<Caller> {
    let group_name = |gid: Gid| Group::from_gid(gid).ok().flatten().map_or_else(|| gid.to_string(), |group| group.name);
    let entry = match unistd::User::from_uid(Uid::from_raw(uid)) {
        // Some sources say "no such user" with these.
        Err(nix::Error::ENOENT | nix::Error::ESRCH) => None,
        found => found?,
    };
    let mut gids = match &entry {
        Some(entry) => unistd::getgrouplist(&CString::new(entry.name.as_str()).unwrap_or_default(), entry.gid)?,
        None => Vec::new(),
    };
    let gid = Gid::from_raw(gid);
    if !gids.contains(&gid) {
        gids.push(gid);
    }
    Ok(Caller {
        uid,
        gid: gid.as_raw(),
        user: entry.map_or_else(|| uid.to_string(), |entry| entry.name),
        group: group_name(gid),
        groups: gids.into_iter().map(group_name).collect(),
        host: String::new(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const STRANGER: u32 = 3_999_999_999;

    #[test]
    fn a_burst_passes_and_then_only_the_rate() {
        let start = Instant::now();
        let mut pace = Pace(start);
        let mut passed = |at: Instant| (0..2 * BURST).filter(|_| pace.allows(at)).count() as u32;
        assert_eq!(passed(start), BURST);
        assert_eq!(passed(start + Duration::from_secs(1)), REQUESTS_PER_SECOND);
        assert_eq!(passed(start + Duration::from_secs(3600)), BURST);
    }

    #[test]
    fn connections_are_counted_for_each_user() {
        let users = Users { connections: 2, ..Users::default() };
        let mut held = vec![users.admit(STRANGER).unwrap(), users.admit(STRANGER).unwrap()];
        assert_eq!(users.admit(STRANGER).err().map(|refusal| refusal.code), Some(Code::Unavailable));
        assert!(users.admit(STRANGER - 1).is_ok());
        held.pop();
        assert!(users.admit(STRANGER).is_ok());
        let roots: Vec<_> = (0..3).map(|_| users.admit(0)).collect();
        assert!(roots.iter().all(Result::is_ok));
    }

    #[test]
    fn a_user_without_an_entry_goes_by_number() {
        let caller = look_up(STRANGER, STRANGER).unwrap();
        assert_eq!([caller.user.as_str(), caller.group.as_str()], ["3999999999"; 2]);
        assert_eq!(look_up(0, 0).unwrap().user, "root");
    }
}
