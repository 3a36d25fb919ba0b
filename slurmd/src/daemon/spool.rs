//! The node's spool folder.
//!
//! `private/` holds a journal (`NAME.step`) and a socket (`NAME.sock`) for each step, and `NAME.job` for each job whose
//! epilog is yet to run. That may be a second name of its batch step's journal. Beside it are the folders that steps
//! must be able to reach. Journals, sockets and the folders of scripts become [spares](super::spares) after their use.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use nix::fcntl::{Flock, FlockArg};
use nix::sys::socket::{self, AddressFamily, Backlog, SockFlag, SockType, UnixAddr};
use proto::lease::Renewal;
use proto::node::JobOnNode;
use proto::{JobKey, StepId, StepKey};
use serde::{Deserialize, Serialize};

use super::spares::{self, Shelf, Spare};
use crate::journal::{History, Journal};
use crate::plan::{Plan, SCRIPT};

const FOLDER_MODE: u32 = 0o711;
const SCRIPT_MODE: u32 = 0o500;

pub struct Spool {
    root: PathBuf,
    private: PathBuf,
    /// `private`, which also gives sockets a short address.
    locked: Flock<File>,
    /// What is found here was left since the host last booted.
    pub same_boot: bool,
    /// Stays the same for as long as this folder and this boot do.
    pub id: u64,
    spares: Mutex<Spares>,
}

#[derive(Default)]
struct Spares {
    /// They are empty.
    journals: Shelf<Spare>,
    /// Each still holds its script.
    folders: Shelf<Spare>,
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
        let stored_id = fs::read_to_string(private.join("id")).ok().and_then(|text| text.parse().ok());
        let id = match stored_id {
            Some(id) if same_boot => id,
            _ => getrandom::u64().map_err(|error| io::Error::other(error.to_string()))?.max(1),
        };
        let spool = Self { root, private, locked, same_boot, id, spares: Mutex::default() };
        for name in spool.names(spares::SUFFIX) {
            drop(Spare::at(spool.private.join(name + spares::SUFFIX)));
        }
        Ok(spool)
    }

    fn spares(&self) -> MutexGuard<'_, Spares> {
        self.spares.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn has_spares(&self) -> bool {
        let spares = self.spares();
        !spares.journals.is_empty() || !spares.folders.is_empty()
    }

    pub fn drop_stale_spares(&self) {
        let mut spares = self.spares();
        spares.journals.drop_stale();
        spares.folders.drop_stale();
    }

    /// Call it once what an earlier boot left has been dealt with.
    pub fn note_boot(&self) -> io::Result<()> {
        self.note("id", self.id.to_string().as_bytes())?;
        self.note("boot", this_boot().as_bytes())
    }

    /// For a daemon that starts while the controller is away, and has to ask witnesses.
    pub fn save_renewal(&self, renewal: &Renewal) -> io::Result<()> {
        let timeless = Renewal { sent_ms: 0, ..renewal.clone() };
        self.note("renewal", &rmp_serde::to_vec_named(&timeless).map_err(io::Error::other)?)
    }

    pub fn last_renewal(&self) -> Option<Renewal> {
        rmp_serde::from_slice(&fs::read(self.private.join("renewal")).ok()?).ok()
    }

    /// Leaves a file alone that says so already, since a full disk or a kill could leave it empty.
    fn note(&self, name: &str, content: &[u8]) -> io::Result<()> {
        let path = self.private.join(name);
        if fs::read(&path).is_ok_and(|old| old == content) { Ok(()) } else { fs::write(path, content) }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn journal(&self, step: StepKey) -> PathBuf {
        self.private.join(format!("{}.step", step_name(step)))
    }

    pub fn create_journal(&self, step: StepKey) -> io::Result<Journal> {
        let (path, spare) = (self.journal(step), self.spares().journals.take(|_| true));
        if spare.is_some_and(|spare| spare.rename(&path)) { Journal::open(&path) } else { Journal::create(&path) }
    }

    /// After a crash of the host, a journal may hold what it did under an earlier name. That counts for nothing.
    pub fn history(&self, step: StepKey) -> History {
        let history = Journal::open(&self.journal(step)).and_then(|mut journal| journal.read()).unwrap_or_default();
        let is_own = history.plan.as_ref().is_none_or(|plan| plan.start.step == step);
        let end = history.end.filter(|end| end.step == step);
        if is_own { History { end, ..history } } else { History { end, ..History::default() } }
    }

    /// Removes one name of a journal. With its last, it becomes a spare.
    fn retire_journal(&self, path: &Path) {
        match fs::symlink_metadata(path).map(|file| file.nlink()) {
            Ok(1) => match Spare::set_aside(path, &self.private) {
                // Closing it while it is empty keeps ext4 and XFS from writing its next content out at once.
                Ok(spare) if File::create(spare.path()).is_ok() => self.spares().journals.put(spare),
                Ok(_) => {}
                Err(_) => drop(fs::remove_file(path)),
            },
            Ok(_) => drop(fs::remove_file(path)),
            Err(_) => {}
        }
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
        let spare = self.spares().folders.take(|_| true);
        if spare.is_some_and(|spare| holds_only_a_script(spare.path()).unwrap_or(false) && spare.rename(folder)) {
            if holds_script(plan, script).unwrap_or(false) {
                return Ok(());
            }
            fs::remove_file(plan.script())?;
        } else {
            if let Err(error) = fs::create_dir(folder) {
                fs::remove_dir_all(folder).map_err(|_| error)?;
                fs::create_dir(folder)?;
            }
            fs::set_permissions(folder, Permissions::from_mode(FOLDER_MODE))?;
        }
        let mut file = File::options().write(true).create_new(true).mode(SCRIPT_MODE).open(plan.script())?;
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

    fn socket(&self, step: StepKey) -> PathBuf {
        self.private.join(format!("{}.sock", step_name(step)))
    }

    /// For a supervisor that goes on listening after its step.
    pub fn set_socket_aside(&self, step: StepKey) -> io::Result<Spare> {
        Spare::set_aside(&self.socket(step), &self.private)
    }

    pub fn reuse_socket(&self, socket: Spare, step: StepKey) -> bool {
        socket.rename(&self.socket(step))
    }

    pub fn remove_socket(&self, step: StepKey) {
        let _ = fs::remove_file(self.socket(step));
    }

    /// The journal goes last, so that the rest is found again if the daemon is killed.
    pub fn remove_step(&self, step: StepKey) {
        let folder = self.folder(step);
        match (step.step == StepId::Batch).then(|| Spare::set_aside(&folder, &self.private)) {
            Some(Ok(spare)) => self.spares().folders.put(spare),
            _ => drop(fs::remove_dir_all(folder)),
        }
        self.remove_socket(step);
        self.retire_journal(&self.journal(step));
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
        let bytes = rmp_serde::to_vec_named(record).map_err(io::Error::other)?;
        File::options().write(true).create(true).truncate(true).mode(0o600).open(&draft)?.write_all(&bytes)?;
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
        self.retire_journal(&self.job_file(job));
    }

    pub fn jobs(&self) -> Vec<JobRecord> {
        let read = |name: &String| {
            let path = self.private.join(format!("{name}.job"));
            let plan = || Journal::open(&path).ok()?.read().ok()?.plan;
            let record = rmp_serde::from_slice(&fs::read(&path).ok()?);
            let record =
                record.or_else(|_| plan().map(|plan| JobRecord { job: plan.start.job, prepared: true }).ok_or(()));
            // As with a journal, a crash of the host may have left it with an earlier job's content.
            let record = record.ok().filter(|record| self.job_file(record.job.key) == path);
            if record.is_none() {
                let _ = fs::remove_file(&path);
            }
            record
        };
        self.names(".job").iter().filter_map(read).collect()
    }

    fn names(&self, suffix: &str) -> Vec<String> {
        let entries = fs::read_dir(&self.private).into_iter().flatten().flatten();
        entries.filter_map(|entry| Some(entry.file_name().to_str()?.strip_suffix(suffix)?.to_owned())).collect()
    }
}

/// Whether a script's folder is as it was made. A job of root, or of the daemon's own user, may have changed it.
fn holds_only_a_script(folder: &Path) -> io::Result<bool> {
    let found = fs::symlink_metadata(folder)?;
    if (found.uid(), found.mode()) != (nix::unistd::geteuid().as_raw(), libc::S_IFDIR | FOLDER_MODE) {
        return Ok(false);
    }
    let entries = fs::read_dir(folder)?.take(2).collect::<io::Result<Vec<_>>>()?;
    Ok(matches!(&entries[..], [only] if only.file_name() == SCRIPT && only.file_type()?.is_file()))
}

/// Whether the plan's script is just what writing it would give. An earlier job has owned the file, and may have changed
/// it, linked it or taken a lease on it.
fn holds_script(plan: &Plan, script: &[u8]) -> io::Result<bool> {
    let mut file = File::options().read(true).custom_flags(libc::O_NONBLOCK | libc::O_NOFOLLOW).open(plan.script())?;
    let found = file.metadata()?;
    let expected = (plan.user.uid, libc::S_IFREG | SCRIPT_MODE, 1, script.len() as u64);
    if (found.uid(), found.mode(), found.nlink(), found.len()) != expected {
        return Ok(false);
    }
    let mut text = vec![0; script.len()];
    file.read_exact(&mut text)?;
    Ok(text == script)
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
        let private = spool.private.clone();
        drop(spool);
        assert_eq!(fs::read_dir(private).unwrap().count(), 0);
    }

    fn batch_plan(spool: &Spool, job: u32) -> Plan {
        let mut plan = Plan::default();
        plan.start.job.key = JobKey { job, attempt: 0 };
        plan.start.step = StepKey { job: plan.start.job.key, step: StepId::Batch };
        (plan.folder, plan.user.uid) = (spool.folder(plan.start.step).into(), nix::unistd::geteuid().as_raw());
        plan
    }

    #[test]
    fn a_script_is_used_again_only_as_it_was_written() {
        let folder = tempfile::tempdir().unwrap();
        let (spool, kept) = (Spool::open(folder.path()).unwrap(), folder.path().join("kept"));
        let chmod = |path: &Path, mode| fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
        let edit = |path: &Path| (chmod(path, 0o700), fs::write(path, "evil").unwrap(), chmod(path, 0o500)).0;
        type Meddling<'a> = &'a dyn Fn(&Path);
        let cases: [(Meddling, &str, bool); 9] = [
            (&|_| {}, "same", true),
            (&|_| {}, "else", false),
            (&edit, "same", false),
            (&|path| chmod(path, 0o555), "same", false),
            (&|path| fs::hard_link(path, &kept).unwrap(), "same", false),
            (&|path| fs::write(path.with_file_name("litter"), "").unwrap(), "same", false),
            (&|path| chmod(path.parent().unwrap(), 0o700), "same", false),
            (&|path| fs::remove_file(path).unwrap(), "same", false),
            (&|path| fs::remove_file(path).and_then(|()| fs::create_dir(path)).unwrap(), "same", false),
        ];
        for (meddle, next, is_reused) in cases {
            let (first, second) = (batch_plan(&spool, 1), batch_plan(&spool, 2));
            spool.write_script(&first, b"same").unwrap();
            let old = File::open(first.script()).unwrap();
            meddle(&first.script());
            spool.remove_step(first.start.step);
            assert!(!first.folder.as_path().exists());

            spool.write_script(&second, next.as_bytes()).unwrap();
            let new = second.script().metadata().unwrap();
            assert_eq!((fs::read_to_string(second.script()).unwrap().as_str(), new.mode() & 0o777), (next, 0o500));
            assert_eq!(new.ino() == old.metadata().unwrap().ino(), is_reused);
            let folder = second.folder.as_path();
            assert_eq!((folder.read_dir().unwrap().count(), folder.metadata().unwrap().mode() & 0o777), (1, 0o711));
            spool.remove_step(second.start.step);
        }
        assert_eq!(fs::read(kept).unwrap(), b"same");
    }

    #[test]
    fn a_journal_is_used_again_empty_and_not_while_it_is_the_record_of_a_job() {
        let folder = tempfile::tempdir().unwrap();
        let spool = Spool::open(folder.path()).unwrap();
        let plan = batch_plan(&spool, 1);
        let (first, second) = (plan.start.step, batch_plan(&spool, 2).start.step);
        spool.create_journal(first).unwrap().add(&Entry::Plan(plan.into())).unwrap();
        let stored = fs::read(spool.journal(first)).unwrap();
        spool.save_job_of(first).unwrap();
        spool.remove_step(first);
        assert_eq!((spool.has_spares(), spool.jobs().len()), (false, 1));
        spool.remove_job(first.job);
        assert_eq!((spool.has_spares(), spool.jobs().len()), (true, 0));

        assert!(spool.create_journal(second).unwrap().read().unwrap().plan.is_none());
        assert_eq!((spool.has_spares(), spool.steps()), (false, vec![second]));
        fs::write(spool.journal(second), stored).unwrap();
        assert!(spool.history(second).plan.is_none(), "another step's plan was believed");
        spool.save_job_of(second).unwrap();
        assert!(spool.jobs().is_empty() && !spool.job_file(second.job).exists(), "another job's record was believed");
    }

    #[test]
    fn the_spares_of_a_daemon_that_was_killed_are_removed() {
        let folder = tempfile::tempdir().unwrap();
        let private = folder.path().join("private");
        fs::create_dir_all(private.join("7.spare")).unwrap();
        ["7.spare/slurm_script", "8.spare"].into_iter().for_each(|name| fs::write(private.join(name), "").unwrap());
        let _spool = Spool::open(folder.path()).unwrap();
        assert_eq!(fs::read_dir(private).unwrap().count(), 0);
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
                let journal = files.get(&spool.journal(StepKey { job: record.job.key, step: StepId::Batch }));
                if journal != Some(&stored) {
                    assert!(keeps(&stored, &rmp_serde::to_vec_named(&record).unwrap()), "{:?}", record.job.key);
                }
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
