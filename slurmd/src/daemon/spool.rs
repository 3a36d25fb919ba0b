//! The node's spool folder.
//!
//! `private/` holds a journal (`NAME.step`) and a socket (`NAME.sock`) for each step, and `NAME.job` for each job whose
//! epilog is yet to run. That may be a second name of its batch step's journal. Beside it are the folders that steps
//! must be able to reach.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use nix::fcntl::{Flock, FlockArg};
use nix::sys::socket::{self, AddressFamily, Backlog, SockFlag, SockType, UnixAddr};
use proto::lease::Renewal;
use proto::node::JobOnNode;
use proto::{JobKey, StepId, StepKey};
use serde::{Deserialize, Serialize};

use crate::journal::{History, Journal};
use crate::plan::Plan;
use crate::private_folders::JobFolders;

const FOLDER_MODE: u32 = 0o711;
const SCRIPT_MODE: u32 = 0o500;

pub struct Spool {
    pub root: PathBuf,
    private: PathBuf,
    /// `private`, which also gives sockets a short address.
    locked: Flock<File>,
    /// What is found here was left since the host last booted.
    pub same_boot: bool,
    /// Stays the same for as long as this folder and this boot do.
    pub id: u64,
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
        let spool = Self { root, private, locked, same_boot, id };
        // An older daemon kept files of ended steps under such names.
        for name in spool.names(".spare") {
            let path = spool.private.join(name + ".spare");
            let _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
        }
        Ok(spool)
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

    pub fn journal(&self, step: StepKey) -> PathBuf {
        self.private.join(format!("{}.step", step_name(step)))
    }

    /// An older daemon used journals twice, so after a crash of the host one may hold what an earlier step wrote.
    pub fn history(&self, step: StepKey) -> History {
        let history = Journal::open(&self.journal(step)).and_then(|mut journal| journal.read()).unwrap_or_default();
        let is_own = history.plan.as_ref().is_none_or(|plan| plan.start.step == step);
        let end = history.end.filter(|end| end.step == step);
        if is_own { History { end, ..history } } else { History { end, ..History::default() } }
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
        fs::set_permissions(folder, Permissions::from_mode(FOLDER_MODE))?;
        let mut file = File::options().write(true).create_new(true).mode(SCRIPT_MODE).open(plan.script())?;
        plan.user.chown(&file);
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
        let _ = fs::remove_dir_all(self.folder(step));
        for kind in ["sock", "passwd", "group"] {
            let _ = fs::remove_file(self.journal(step).with_extension(kind));
        }
        let _ = fs::remove_file(self.journal(step));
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

    pub fn save_job_folders(&self, job: JobKey, folders: &JobFolders) -> io::Result<()> {
        let bytes = rmp_serde::to_vec_named(folders).map_err(io::Error::other)?;
        fs::write(self.job_file(job).with_extension("folders"), bytes)
    }

    pub fn job_folders(&self, job: JobKey) -> Option<JobFolders> {
        rmp_serde::from_slice(&fs::read(self.job_file(job).with_extension("folders")).ok()?).ok()
    }

    pub fn remove_job(&self, job: JobKey) {
        let _ = fs::remove_file(self.job_file(job).with_extension("folders"));
        let _ = fs::remove_file(self.job_file(job));
    }

    pub fn jobs(&self) -> Vec<JobRecord> {
        let mut records = Vec::new();
        for name in self.names(".job") {
            let path = self.private.join(format!("{name}.job"));
            match read_job(&path) {
                // As with a journal, a crash of the host may have left it with an earlier job's content.
                Some(record) if self.job_file(record.job.key) == path => records.push(record),
                _ => _ = fs::remove_file(&path),
            }
        }
        records
    }

    fn names(&self, suffix: &str) -> Vec<String> {
        let entries = fs::read_dir(&self.private).into_iter().flatten().flatten();
        entries.filter_map(|entry| Some(entry.file_name().to_str()?.strip_suffix(suffix)?.to_owned())).collect()
    }
}

/// The file is a record, or a batch step's journal.
fn read_job(path: &Path) -> Option<JobRecord> {
    if let Ok(record) = rmp_serde::from_slice(&fs::read(path).ok()?) {
        return Some(record);
    }
    let plan = Journal::open(path).ok()?.read().ok()?.plan?;
    Some(JobRecord { job: plan.start.job, prepared: true })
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
    if let Some(parent) = folder.parent() {
        make_passable(parent)?;
    }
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

/// The journals of the extern steps in a spool, for a process other than its daemon.
pub fn extern_journals(root: &Path) -> io::Result<Vec<PathBuf>> {
    let mut journals = Vec::new();
    for entry in fs::read_dir(root.join("private"))? {
        let path = entry?.path();
        if path.to_string_lossy().ends_with(".extern.step") {
            journals.push(path);
        }
    }
    Ok(journals)
}

fn parse_step_name(name: &str) -> Option<StepKey> {
    let mut words = name.splitn(3, '.');
    let job = JobKey { job: words.next()?.parse().ok()?, attempt: words.next()?.parse().ok()? };
    let step = StepId::parse(words.next()?)?;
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
        plan.folder = spool.folder(plan.start.step).into();
        plan.user.uid = nix::unistd::geteuid().as_raw();
        plan
    }

    #[test]
    fn a_script_is_written_afresh_over_what_an_earlier_job_left() {
        let folder = tempfile::tempdir().unwrap();
        let spool = Spool::open(folder.path()).unwrap();
        let plan = batch_plan(&spool, 1);
        spool.write_script(&plan, b"old").unwrap();
        fs::write(plan.script().with_file_name("litter"), "").unwrap();
        spool.write_script(&plan, b"new").unwrap();
        let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
        assert_eq!((fs::read(plan.script()).unwrap(), mode(&plan.script())), (b"new".to_vec(), 0o500));
        let folder = plan.folder.as_path();
        assert_eq!((folder.read_dir().unwrap().count(), mode(folder)), (1, 0o711));
        spool.remove_step(plan.start.step);
        assert!(!folder.exists());
    }

    #[test]
    fn a_journal_is_the_record_of_its_own_job_alone() {
        let folder = tempfile::tempdir().unwrap();
        let spool = Spool::open(folder.path()).unwrap();
        let plan = batch_plan(&spool, 1);
        let first = plan.start.step;
        let second = batch_plan(&spool, 2).start.step;
        Journal::create(&spool.journal(first)).unwrap().add(&Entry::Plan(plan.into())).unwrap();
        let stored = fs::read(spool.journal(first)).unwrap();
        spool.save_job_of(first).unwrap();
        spool.remove_step(first);
        assert_eq!(spool.jobs().len(), 1);
        spool.remove_job(first.job);
        assert_eq!(spool.jobs().len(), 0);

        fs::write(spool.journal(second), stored).unwrap();
        assert!(spool.history(second).plan.is_none(), "another step's plan was believed");
        spool.save_job_of(second).unwrap();
        assert!(spool.jobs().is_empty() && !spool.job_file(second.job).exists(), "another job's record was believed");
    }

    #[test]
    fn the_spare_files_of_an_older_daemon_are_removed() {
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
                let sessions = history.sessions.into_iter().map(Entry::Session);
                let tasks = (!history.tasks.is_empty()).then_some(Entry::Tasks(history.tasks));
                for entry in plan.into_iter().chain(sessions).chain(tasks).chain(end) {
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
