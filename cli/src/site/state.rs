//! `trestle backup`, `trestle restore` and `trestle move-state`.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use conf::Config;
use ctld::store::{self, Restored, Source, StoreError};
use proto::control::{self, Reply};
use proto::{Request, Response};

use crate::client::Client;
use crate::command::{Outcome, print};
use crate::failure::{Failure, warn};

#[derive(clap::Args)]
#[command(after_help = "\
For administrators, on any host of the cluster. The copy is of one moment, and scheduling goes on
meanwhile. It holds the queue, users' scripts and environments, the accounts and all history, so
only its owner may read it. An earlier FILE is replaced once the copy is whole and checked.")]
pub(crate) struct Backup {
    /// Where the copy goes
    file: PathBuf,
}

#[derive(clap::Args)]
#[command(after_help = "\
Stop every slurmctld, then run it on a controller's host as root or SlurmUser. FILE is checked
first, and goes to StateSaveLocation or, if trestle.toml names it, to PostgreSQL.

Accounts, QOS, reservations and partitions come from FILE. The queue, the nodes, usage and later
history are taken from the state that is replaced, so no job is lost or runs again. If that state
cannot be read, the jobs of FILE come back held, since they may have run.")]
pub(crate) struct Restore {
    /// The backup
    file: PathBuf,
    /// Set aside the state that is there, and take its place
    #[arg(long)]
    replace: bool,
    /// Bring the queue back as it was, and hold no job
    #[arg(long)]
    as_is: bool,
    /// Leave out the jobs whose records in FILE are damaged
    #[arg(long)]
    salvage: bool,
    /// Give out no job id below N
    #[arg(long, value_name = "N")]
    next_job_id: Option<u32>,
}

#[derive(clap::Args)]
#[command(after_help = "\
Stop every slurmctld, name the database in trestle.toml, then run it on a controller's host as
root or SlurmUser. Running jobs go on.")]
pub(crate) struct MoveState {
    /// Set aside the state that is there, and take its place
    #[arg(long)]
    replace: bool,
}

impl Backup {
    pub fn run(self) -> Outcome {
        let path = self.file;
        if fs::metadata(&path).is_ok_and(|found| !found.is_file()) {
            return Err(Failure::error(format!("{} is not a plain file", path.display())));
        }
        let mut client = Client::new()?;
        let mut partial = path.clone().into_os_string();
        partial.push(format!(".partial-{}", std::process::id()));
        let (size, faults) =
            fetch(&mut client, partial.as_ref(), &path).inspect_err(|_| drop(fs::remove_file(&partial)))?;
        print(format!("{}: {size} bytes\n", path.display()))?;
        if faults.is_empty() {
            return Ok(0);
        }
        Err(Failure::error("the backup is saved, but parts of the state are damaged").note(faults.join("\n")))
    }
}

/// Gives the size, and the damage that a restore can bear.
fn fetch(client: &mut Client, partial: &Path, path: &Path) -> Result<(u64, Vec<String>), Failure> {
    let unwritable = |error: io::Error| Failure::error(format!("cannot write {}: {error}", path.display()));
    let mut file = File::options().write(true).create_new(true).mode(0o600).open(partial).map_err(unwritable)?;
    let mut offset = 0;
    loop {
        let Response::Control(Reply::Piece(piece)) =
            client.call(&Request::Control(control::Request::Backup { offset }))?
        else {
            return Err(Failure::error("Unexpected message received"));
        };
        if piece.is_empty() {
            break;
        }
        file.write_all(&piece).map_err(unwritable)?;
        offset += piece.len() as u64;
    }
    file.sync_all().map_err(unwritable)?;
    let faults = store::inspect(partial).map_err(|error| match error {
        StoreError::Damaged { cause, .. } => {
            Failure::error(format!("the cluster's state is damaged, so {} is not written", path.display()))
                .note(cause)
                .note("put an earlier backup in place with `trestle restore --replace FILE`")
        }
        error => Failure::error(error),
    })?;
    fs::rename(partial, path).map_err(unwritable)?;
    let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    File::open(folder).and_then(|folder| folder.sync_all()).map_err(unwritable)?;
    Ok((offset, faults))
}

impl Restore {
    pub fn run(self) -> Outcome {
        // Before root is given up, since SlurmUser may not be able to read the file.
        let mut source = Source::open(&self.file).map_err(Failure::error)?;
        source.is_taken_as_is = self.as_is;
        source.is_salvaged = self.salvage;
        let config = as_slurm_user()?;
        let next_job_id = self.next_job_id.unwrap_or(0);
        if next_job_id > config.jobs.max_job_id {
            return Err(Failure::error(format!("--next-job-id is above MaxJobId, {}", config.jobs.max_job_id)));
        }
        report("restored", store::restore(&config, source, self.replace, next_job_id))
    }
}

impl MoveState {
    pub fn run(self) -> Outcome {
        let config = as_slurm_user()?;
        if config.extras.state.postgresql.is_none() {
            return Err(Failure::error("trestle.toml names no database").note("set postgresql in its [state] table"));
        }
        report("moved", store::move_to_postgres(&config, self.replace))
    }
}

/// So that the files, and the tables in PostgreSQL, belong to the user that the controller runs as.
fn as_slurm_user() -> Result<Config, Failure> {
    let config = Config::load_from(&conf::locate())?;
    service::find_user(&config.client.slurm_user)
        .and_then(|user| service::become_user(&user))
        .map_err(|error| Failure::error("only root and SlurmUser may replace the state").note(error))?;
    Ok(config)
}

fn report(verb: &str, outcome: Result<Restored, StoreError>) -> Outcome {
    let Restored { jobs, next_job_id, kept, unknown, held, forgotten, faults, lost } =
        outcome.map_err(|error| match error {
            StoreError::Locked(_) => Failure::error(error).note("stop every slurmctld first; running jobs go on"),
            error => Failure::error(error),
        })?;
    faults.iter().for_each(warn);
    for job in &lost {
        warn(format!("job {job} is lost, and ended if it still runs"));
    }
    if let Some(why) = unknown {
        warn(format!("{why}, so what became of the jobs is unknown; {held} are held, since they may have run"));
    }
    match forgotten.len() {
        0 => {}
        1 => warn(format!("job {} is forgotten, and ended if it still runs", forgotten.start)),
        _ => warn(format!(
            "jobs {} to {} are forgotten, and ended if they still run",
            forgotten.start,
            forgotten.end - 1
        )),
    }
    let kept: String = kept.iter().map(|path| format!("the former state is kept in {}\n", path.display())).collect();
    print(format!("{verb} the state: {jobs} jobs in the queue, next job id {}\n{kept}", next_job_id.max(1)))?;
    Ok(0)
}
