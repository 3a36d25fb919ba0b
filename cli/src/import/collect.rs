//! Makes an export, by running Slurm's commands. None of them changes anything.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::fs::{self, DirBuilder, File};
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use itertools::Itertools;
use jiff::Timestamp;
use proto::{JobId, Time};

use super::folder::{self, Folder, name_and_id, setting};
use super::queue::{self, Queue};
use super::report::Part;
use super::{PROGRESS_PERIOD, arguments, cluster, now, past_job, shown};
use crate::command::print;
use crate::failure::{self, Failure};
use crate::sacct_file::write_cell;

const QOS_FORMAT: &str = "format=Name,Priority,GraceTime,Preempt,PreemptExemptTime,PreemptMode,Flags,UsageThreshold,\
    UsageFactor,LimitFactor,GrpTRES,GrpTRESMins,GrpTRESRunMins,GrpJobs,GrpJobsAccrue,GrpSubmit,GrpWall,MaxTRES,\
    MaxTRESPerNode,MaxTRESMins,MaxWall,MaxTRESPU,MaxTRESRunMinsPU,MaxJobsPU,MaxJobsAccruePU,MaxSubmitPU,MaxTRESPA,\
    MaxTRESRunMinsPA,MaxJobsPA,MaxJobsAccruePA,MaxSubmitPA,MinTRES,MinPrioThreshold,Description";
const EVENT_FORMAT: &str = "format=NodeName,Start,End,State,TRES,ClusterNodes,User,Reason";
/// Asked for by state, sacct goes by a job's end, and also lists those that never became eligible.
const END_STATES: &str = "--state=BF,CA,CD,DL,F,NF,OOM,PR,RQ,RS,RV,TO";
/// slurmdbd builds each answer whole in its memory.
const SECONDS_PER_QUERY: Time = 14 * 86_400;
const IDS_PER_QUERY: usize = 500;

/// The export is made under another name, so that a folder of its own name is whole.
pub(super) fn run(path: &Path, since: Option<Time>) -> Result<(), Failure> {
    if path.symlink_metadata().is_ok() {
        return Err(Failure::error(format!("{} exists already", path.display())).note("name a new folder"));
    }
    let mut partial = path.components().collect::<PathBuf>().into_os_string();
    partial.push(format!(".partial-{}", std::process::id()));
    let partial = PathBuf::from(partial);
    // It holds users' scripts and variables.
    DirBuilder::new().mode(0o700).create(&partial).map_err(unwritable(path))?;
    let collected = collect(&partial, since)
        .and_then(|counts| fs::rename(&partial, path).map(|()| counts).map_err(unwritable(path)));
    let (rows, waiting) = collected.inspect_err(|_| drop(fs::remove_dir_all(&partial)))?;
    print(format!("{}: {rows} rows of past jobs and steps, and {waiting} waiting jobs\n", path.display()))
}

fn unwritable(path: &Path) -> impl Fn(io::Error) -> Failure {
    move |cause| Failure::error(format!("cannot write {}: {cause}", path.display()))
}

/// Gives the number of rows of history, and of waiting jobs.
fn collect(path: &Path, since: Option<Time>) -> Result<(u64, usize), Failure> {
    let config = String::from_utf8_lossy(&output("scontrol", &["show", "config"])?).into_owned();
    let uid = nix::unistd::geteuid().as_raw();
    if uid != 0 && setting(&config, "SlurmUser").and_then(|user| name_and_id(user).1) != Some(uid) {
        return Err(
            Failure::error("only root and SlurmUser may collect").note("Slurm hides scripts and more from others")
        );
    }
    let save = |name: &str, program: &str, words: &[&str]| write(&path.join(name), &output(program, words)?);
    let has_accounting = setting(&config, "AccountingStorageType").is_some_and(|kind| kind.ends_with("slurmdbd"));
    let mut rows = 0;
    // The history comes first, so that no job which has run is also found waiting.
    if has_accounting {
        let cluster = setting(&config, "ClusterName").unwrap_or_default();
        let dump = format!("file={}", path.join(folder::ACCOUNTS).display());
        output("sacctmgr", &["dump", cluster, &dump])?;
        save(folder::QOS, "sacctmgr", &["-P", "show", "qos", QOS_FORMAT])?;
        let of_cluster = format!("Clusters={cluster}");
        save(folder::EVENTS, "sacctmgr", &["-P", "show", "event", "All_Time", &of_cluster, EVENT_FORMAT])?;
        rows = history(path, since)?;
        save(folder::USAGE, "scontrol", &["show", "assoc_mgr", "flags=assoc,qos"])?;
    }
    save(folder::RESERVATIONS, "scontrol", &["show", "reservation"])?;
    save(folder::NODES, "sinfo", &["-aNR", "-o", "%N|%T|%U|%H|%E"])?;
    // Without -r, squeue lists an array's records as one.
    let listed = output("squeue", &["-ar", "-t", "all", "-O", queue::FORMAT])?;
    write(
        &path.join(folder::QUEUE),
        &listed.split_inclusive(|byte| *byte == b'\n').unique().collect::<Vec<_>>().concat(),
    )?;
    let ids = Vec::from_iter(Queue::read(&Folder::open(path.to_owned())?)?.unwrap_or_default().submitted_ids());
    waiting_jobs(path, &ids, Path::new(setting(&config, "StateSaveLocation").unwrap_or_default()))?;
    if has_accounting && !ids.is_empty() {
        let mut lines = TableFile::create(&path.join(folder::SUBMIT_LINES), vec!["JobIDRaw", "SubmitLine"])?;
        for some in ids.chunks(IDS_PER_QUERY) {
            lines.add(&["-X", "-j", &some.iter().join(",")])?;
        }
    }
    // Last, so that the next id and the time are past those of every job.
    save(folder::CONFIG, "scontrol", &["show", "config"])?;
    Ok((rows, ids.len()))
}

/// Gives the number of rows.
fn history(path: &Path, since: Option<Time>) -> Result<u64, Failure> {
    let offered = String::from_utf8_lossy(&output("sacct", &["--helpformat"])?).into_owned();
    let fields =
        past_job::fields().filter(|field| offered.split_whitespace().any(|own| own.eq_ignore_ascii_case(field)));
    let mut jobs = TableFile::create(&path.join(folder::JOBS), fields.collect())?;
    let events = cluster::events(&Folder::open(path.to_owned())?, &mut Part::default())?;
    let first_event = events.iter().map(|event| event.start).min().unwrap_or(0);
    // Events may have been purged, so the first query has all the time before them.
    let mut start = since.unwrap_or(0).max(86_400);
    let mut end = start.max(first_event);
    let mut last_shown = Instant::now();
    loop {
        let present = now();
        end = (end + SECONDS_PER_QUERY).min(present);
        jobs.add(&["-D", "--noconvert", END_STATES, "-S", &in_utc(start.min(end)), "-E", &in_utc(end)])?;
        if end == present {
            return Ok(jobs.rows);
        }
        start = end + 1;
        if last_shown.elapsed() >= PROGRESS_PERIOD {
            last_shown = Instant::now();
            failure::info(format_args!("{} rows of history, up to {}", jobs.rows, in_utc(end)));
        }
    }
}

fn in_utc(time: Time) -> String {
    Timestamp::from_second(time).unwrap_or_default().strftime("%Y-%m-%dT%H:%M:%S").to_string()
}

fn waiting_jobs(path: &Path, ids: &[JobId], state: &Path) -> Result<(), Failure> {
    let waiting = path.join(folder::WAITING);
    fs::create_dir(&waiting).map_err(unwritable(&waiting))?;
    let mut without_variables = 0;
    let mut commands = BTreeSet::new();
    let mut last_shown = Instant::now();
    for (done, id) in ids.iter().enumerate() {
        let file = |kind: &str| waiting.join(format!("{id}.{kind}"));
        let name = id.to_string();
        // The job may have gone meanwhile. The import then says that it lacks the file.
        let shown = match output("scontrol", &["-a", "show", "job", &name]) {
            Ok(shown) => shown,
            Err(failure) => {
                failure::warn(failure.summary());
                continue;
            }
        };
        write(&file("job"), &shown)?;
        let shown = String::from_utf8_lossy(&shown);
        if shown.contains(" BatchFlag=0 ") {
            continue;
        }
        let records = shown::records(&shown, "JobId");
        commands.extend(records.first().and_then(|record| record.get("Command")).map(str::to_owned));
        match output("scontrol", &["write", "batch_script", &name, "-"]) {
            Ok(script) => write(&file("script"), &script)?,
            Err(failure) => failure::warn(failure.summary()),
        }
        // No command prints a waiting job's variables.
        match fs::read(state.join(format!("hash.{}/job.{id}/environment", id % 10))) {
            Ok(variables) => write(&file("environment"), &variables)?,
            Err(_) => without_variables += 1,
        }
        if last_shown.elapsed() >= PROGRESS_PERIOD {
            last_shown = Instant::now();
            failure::info(format_args!("{done} of {} waiting jobs", ids.len()));
        }
    }
    if without_variables > 0 {
        failure::warn(format_args!(
            "the variables of {without_variables} waiting jobs are not in {}; collect on Slurm's controller to keep them",
            state.display()
        ));
    }
    // The import says which jobs this leaves in doubt.
    let Ok(job_state) = fs::read(state.join("job_state")) else { return Ok(()) };
    let lists = serde_json::json!(arguments::find(&job_state, &commands));
    write(&path.join(folder::ARGUMENTS), format!("{lists:#}\n").as_bytes())
}

fn write(path: &Path, bytes: &[u8]) -> Result<(), Failure> {
    fs::write(path, bytes).map_err(unwritable(path))
}

/// One of Slurm's commands, with none of the variables that narrow or reshape what it prints.
fn slurm(program: &str, words: &[&str]) -> Command {
    let mut command = Command::new(program);
    let steers = |name: &str| {
        ["SACCT", "SCONTROL_", "SINFO_", "SQUEUE_", "SLURM_CLUSTERS"].iter().any(|it| name.starts_with(it))
    };
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(steers)) {
        command.env_remove(name);
    }
    command.env("TZ", "UTC").env("SLURM_TIME_FORMAT", "%s").env("SLURM_BITSTR_LEN", "0");
    command.args(words).stdin(Stdio::null());
    command
}

fn failed(program: &str, words: &[&str], cause: impl Display) -> Failure {
    Failure::error(format!("{program} {:.60} has failed", words.join(" "))).note(cause)
}

fn output(program: &str, words: &[&str]) -> Result<Vec<u8>, Failure> {
    let unstarted = |cause| failed(program, words, cause).note("Slurm's commands must be on PATH");
    let output = slurm(program, words).output().map_err(unstarted)?;
    if output.status.success() {
        Ok(output.stdout)
    } else {
        Err(failed(program, words, String::from_utf8_lossy(&output.stderr).trim()))
    }
}

/// What several runs of sacct print, as one table. Slurm prints a `|` or a line break in a job's name as it is, so it
/// is asked for a delimiter that no user can have foreseen.
struct TableFile {
    path: PathBuf,
    file: BufWriter<File>,
    fields: Vec<&'static str>,
    delimiter: String,
    rows: u64,
}

impl TableFile {
    fn create(path: &Path, fields: Vec<&'static str>) -> Result<Self, Failure> {
        let random = getrandom::u64().map_err(|cause| Failure::error(format!("cannot get random bytes: {cause}")))?;
        let mut file = BufWriter::new(File::create(path).map_err(unwritable(path))?);
        writeln!(file, "{}", fields.join("|")).map_err(unwritable(path))?;
        Ok(Self { path: path.to_owned(), file, fields, delimiter: format!("<{random:x}>"), rows: 0 })
    }

    fn add(&mut self, words: &[&str]) -> Result<(), Failure> {
        let fails = |cause: io::Error| failed("sacct", words, cause);
        let mut command = slurm("sacct", &["-anp", "--delimiter", &self.delimiter, "-o", &self.fields.join(",")]);
        let mut sacct = command.args(words).stdout(Stdio::piped()).spawn().map_err(fails)?;
        let copied = sacct.stdout.take().map_or(Ok(()), |printed| self.copy(BufReader::new(printed)));
        let status = sacct.wait().map_err(fails)?;
        copied.map_err(unwritable(&self.path))?;
        if status.success() { Ok(()) } else { Err(failed("sacct", words, status)) }
    }

    /// With -p, the last field has a delimiter behind it too.
    fn copy(&mut self, mut printed: impl BufRead) -> io::Result<()> {
        let mut field = Vec::new();
        let mut line = Vec::new();
        let mut count = 0;
        while printed.read_until(b'>', &mut field)? > 0 {
            let Some(text) = field.strip_suffix(self.delimiter.as_bytes()) else { continue };
            write_cell(&mut line, if count == 0 { text.trim_ascii_start() } else { text });
            field.clear();
            count = (count + 1) % self.fields.len();
            line.push(if count == 0 { b'\n' } else { b'|' });
            if count == 0 {
                self.file.write_all(&line)?;
                self.rows += 1;
                line.clear();
            }
        }
        self.file.flush()
    }
}
