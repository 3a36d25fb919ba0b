//! The node's spool folder.
//!
//! `private/` holds a journal (`NAME.step`) and a socket (`NAME.sock`) for each step, and `NAME.job` for each job whose
//! epilog is yet to run. That may be a second name of its batch step's journal. Beside it are the folders that steps must be able to reach.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use nix::fcntl::{Flock, FlockArg};
use nix::sys::socket::{self, AddressFamily, Backlog, SockFlag, SockType, UnixAddr};
use proto::node::JobOnNode;
use proto::{JobKey, StepId, StepKey};
use serde::{Deserialize, Serialize};

use crate::journal::Journal;
use crate::plan::{Plan, SCRIPT};

pub struct Spool {
    root: PathBuf,
    private: PathBuf,
    /// `private`, which also gives sockets a short address.
    locked: Flock<File>,
    /// What is found here was left since the host last booted.
    pub same_boot: bool,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct JobRecord {
    pub job: JobOnNode,
    /// The prolog has succeeded.
    pub prepared: bool,
}

impl Spool {
    pub fn open(root: &Path) -> io::Result<Self> {
        let root = std::path::absolute(root)?;
        let private = root.join("private");
        make_passable(&root)?;
        DirBuilder::new().recursive(true).mode(0o700).create(&private)?;
        let locked = Flock::lock(File::open(&private)?, FlockArg::LockExclusiveNonblock)
            .map_err(|_| io::Error::other("another slurmd uses it; put %n in SlurmdSpoolDir"))?;
        let same_boot = fs::read_to_string(private.join("boot")).is_ok_and(|last| last == this_boot());
        Ok(Self { root, private, locked, same_boot })
    }

    /// Call it once what an earlier boot left has been dealt with.
    pub fn note_boot(&self) -> io::Result<()> {
        fs::write(self.private.join("boot"), this_boot())
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn journal(&self, step: StepKey) -> PathBuf {
        self.private.join(format!("{}.step", step_name(step)))
    }

    /// A batch script has the path that Slurm gives it, since scripts look at `$0`.
    pub fn folder(&self, step: StepKey) -> PathBuf {
        match (step.step, step.job.attempt) {
            (StepId::Batch, 0) => self.root.join(format!("job{:05}", step.job.job)),
            _ => self.root.join(format!("job{}", step_name(step))),
        }
    }

    pub fn write_script(&self, plan: &Plan, script: &[u8]) -> io::Result<()> {
        let folder = plan.folder.as_path();
        if let Err(error) = fs::create_dir(folder) {
            fs::remove_dir_all(folder).map_err(|_| error)?;
            fs::create_dir(folder)?;
        }
        fs::set_permissions(folder, Permissions::from_mode(0o711))?;
        let mut file = File::options().write(true).create_new(true).mode(0o500).open(plan.script())?;
        plan.user.take_over(&file);
        file.write_all(script)
    }

    fn address(&self, step: StepKey) -> io::Result<UnixAddr> {
        Ok(UnixAddr::new(format!("/proc/self/fd/{}/{}.sock", self.locked.as_raw_fd(), step_name(step)).as_str())?)
    }

    pub fn listen(&self, step: StepKey) -> io::Result<OwnedFd> {
        let listener = new_socket()?;
        socket::bind(listener.as_raw_fd(), &self.address(step)?)?;
        socket::listen(&listener, Backlog::new(16)?)?;
        Ok(listener)
    }

    /// It succeeds for as long as the step's supervisor lives, or is about to.
    pub fn connect(&self, step: StepKey) -> io::Result<OwnedFd> {
        let connection = new_socket()?;
        socket::connect(connection.as_raw_fd(), &self.address(step)?)?;
        Ok(connection)
    }

    /// The journal goes last, so that the rest is found again if the daemon is killed.
    pub fn remove_step(&self, step: StepKey) {
        let (folder, journal) = (self.folder(step), self.journal(step));
        if step.step == StepId::Batch {
            let _ = fs::remove_file(folder.join(SCRIPT));
        }
        if fs::remove_dir(&folder).is_err_and(|error| error.kind() != io::ErrorKind::NotFound) {
            let _ = fs::remove_dir_all(folder);
        }
        let _ = fs::remove_file(journal.with_extension("sock"));
        let _ = fs::remove_file(journal);
    }

    pub fn steps(&self) -> Vec<StepKey> {
        self.names(".step").iter().filter_map(|name| parse_step_name(name)).collect()
    }

    fn job_file(&self, job: JobKey) -> PathBuf {
        self.private.join(format!("{}.{}.job", job.job, job.attempt))
    }

    pub fn save_job(&self, record: &JobRecord) -> io::Result<()> {
        let path = self.job_file(record.job.key);
        let draft = path.with_extension("draft");
        fs::write(&draft, rmp_serde::to_vec_named(record).map_err(io::Error::other)?)?;
        fs::rename(draft, path)
    }

    /// Keeps the step's journal as the record of its job, unless that has one.
    pub fn save_job_of(&self, step: StepKey) -> io::Result<()> {
        match fs::hard_link(self.journal(step), self.job_file(step.job)) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
            // Not every file system has links.
            linked => linked.or_else(|_| fs::copy(self.journal(step), self.job_file(step.job)).map(drop)),
        }
    }

    pub fn remove_job(&self, job: JobKey) {
        let _ = fs::remove_file(self.job_file(job));
    }

    pub fn jobs(&self) -> Vec<JobRecord> {
        let read = |name: &String| {
            let path = self.private.join(format!("{name}.job"));
            let plan = || Journal::open(&path).ok()?.read().ok()?.plan;
            let record = rmp_serde::from_slice(&fs::read(&path).ok()?);
            let record =
                record.or_else(|_| plan().map(|plan| JobRecord { job: plan.start.job, prepared: true }).ok_or(()));
            record.inspect_err(|()| drop(fs::remove_file(&path))).ok()
        };
        self.names(".job").iter().filter_map(read).collect()
    }

    fn names(&self, suffix: &str) -> Vec<String> {
        let entries = fs::read_dir(&self.private).into_iter().flatten().flatten();
        entries.filter_map(|entry| Some(entry.file_name().to_str()?.strip_suffix(suffix)?.to_owned())).collect()
    }
}

/// Changes whenever pids start afresh, which in a container is with each new first process.
fn this_boot() -> String {
    let read = |path| fs::read_to_string(path).unwrap_or_default();
    let first = read("/proc/1/stat");
    let started = first.rsplit(')').next().and_then(|fields| fields.split_ascii_whitespace().nth(19));
    read("/proc/sys/kernel/random/boot_id") + started.unwrap_or_default()
}

/// Makes the folders that are missing so that users can reach their scripts, whatever the daemon's umask.
fn make_passable(folder: &Path) -> io::Result<()> {
    if folder.is_dir() {
        return Ok(());
    }
    folder.parent().map_or(Ok(()), make_passable)?;
    fs::create_dir_all(folder)?;
    fs::set_permissions(folder, Permissions::from_mode(0o755))
}

fn new_socket() -> io::Result<OwnedFd> {
    let flags = SockFlag::SOCK_CLOEXEC | SockFlag::SOCK_NONBLOCK;
    Ok(socket::socket(AddressFamily::Unix, SockType::SeqPacket, flags, None)?)
}

fn step_name(step: StepKey) -> String {
    format!("{}.{}.{}", step.job.job, step.job.attempt, step.step)
}

fn parse_step_name(name: &str) -> Option<StepKey> {
    let mut words = name.splitn(3, '.');
    let job = JobKey { job: words.next()?.parse().ok()?, attempt: words.next()?.parse().ok()? };
    let step = match words.next()? {
        "batch" => StepId::Batch,
        "interactive" => StepId::Interactive,
        number => StepId::Number(number.parse().ok()?),
    };
    Some(StepKey { job, step })
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::formats::{formats, keeps};
    use crate::journal::{Entry, Journal};

    #[test]
    fn steps_are_found_again_under_a_path_too_long_for_a_socket() {
        let folder = tempfile::tempdir().unwrap();
        let spool = Spool::open(&folder.path().join("x".repeat(200))).unwrap();
        for step in [StepId::Batch, StepId::Interactive, StepId::Number(3)] {
            let key = StepKey { job: JobKey { job: 9, attempt: 2 }, step };
            fs::write(spool.journal(key), "").unwrap();
            let _listener = spool.listen(key).unwrap();
            spool.connect(key).unwrap();
            assert_eq!(spool.steps(), [key]);
            spool.remove_step(key);
        }
        assert_eq!(fs::read_dir(&spool.private).unwrap().count(), 0);
    }

    #[test]
    fn the_spool_of_every_format_is_read_whole() {
        for format in formats() {
            let folder = tempfile::tempdir().unwrap();
            let spool = Spool::open(folder.path()).unwrap();
            let mut files = BTreeMap::new();
            for entry in fs::read_dir(format.join("spool")).unwrap().map(Result::unwrap) {
                let (path, bytes) = (spool.private.join(entry.file_name()), fs::read(entry.path()).unwrap());
                fs::write(&path, &bytes).unwrap();
                files.insert(path, bytes);
            }
            for record in spool.jobs() {
                let stored = files.remove(&spool.job_file(record.job.key)).unwrap();
                assert!(keeps(&stored, &rmp_serde::to_vec_named(&record).unwrap()), "{:?}", record.job.key);
            }
            for step in spool.steps() {
                let history = Journal::open(&spool.journal(step)).unwrap().read().unwrap();
                assert_eq!(history.plan.as_ref().map(|plan| plan.start.step), Some(step));
                let (plan, end) = (history.plan.map(Entry::Plan), history.end.map(Entry::Ended));
                let stored = files.remove(&spool.journal(step)).unwrap();
                let mut rest = stored.as_slice();
                for entry in plan.into_iter().chain(history.sessions.into_iter().map(Entry::Session)).chain(end) {
                    let (size, after) = rest.split_first_chunk().unwrap();
                    let (stored, after) = after.split_at(u32::from_be_bytes(*size) as usize);
                    assert!(keeps(stored, &rmp_serde::to_vec_named(&entry).unwrap()), "step {step}");
                    rest = after;
                }
                assert!(rest.is_empty(), "an entry of step {step} was passed over");
            }
            assert!(files.is_empty(), "these were not found: {:?}", files.keys());
        }
    }

    #[test]
    fn two_daemons_cannot_share_a_spool() {
        let folder = tempfile::tempdir().unwrap();
        let _first = Spool::open(folder.path()).unwrap();
        assert!(Spool::open(folder.path()).is_err_and(|error| error.to_string().contains("%n")));
    }
}
