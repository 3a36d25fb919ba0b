//! Where `--input`, `--output` and `--error` lead: to srun, to files that it opens, or to files that the nodes open.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use proto::control::Target;
use proto::query::Level;
use proto::stream::{FileNames, Input, Launch, Output, names_task_or_node};
use proto::{Bytes, StepGrant, StepOrigin};

use crate::client::Client;
use crate::failure::Failure;
use crate::submit::chosen::Chosen;
use crate::submit::{jobs, relay};

#[derive(Clone, Debug, PartialEq)]
enum Route {
    All,
    Task(u32),
    Nowhere,
    /// A pattern that gives one name for the whole step.
    FileHere(Bytes),
    FileOnNodes(Bytes),
}

impl Route {
    fn read(value: Bytes) -> Self {
        let text = value.lossy();
        match text.parse() {
            Ok(rank) if !text.starts_with('+') => Self::Task(rank),
            _ if text.is_empty() || text == "-" || text.eq_ignore_ascii_case("all") => Self::All,
            _ if text.eq_ignore_ascii_case("none") || text == "/dev/null" => Self::Nowhere,
            _ if names_task_or_node(&value) => Self::FileOnNodes(value),
            _ => Self::FileHere(value),
        }
    }

    fn output(&self) -> Output {
        match self {
            Self::All | Self::FileHere(_) => Output::Relay,
            Self::Task(rank) => Output::RelayFrom(*rank),
            Self::Nowhere => Output::None,
            Self::FileOnNodes(pattern) => Output::File(pattern.clone()),
        }
    }
}

/// What squeue and scontrol are to show of this srun and its files.
pub fn origin(chosen: &Chosen) -> StepOrigin {
    let folder = crate::submit::request::work_dir(chosen, &std::env::current_dir().unwrap_or_default());
    let file = |option| match chosen.bytes(option).map(Route::read) {
        Some(Route::FileHere(pattern) | Route::FileOnNodes(pattern)) => folder.join(pattern.as_path()).into(),
        _ => Bytes::default(),
    };
    StepOrigin {
        host: service::short_hostname(),
        pid: std::process::id(),
        stdin: file("input"),
        stdout: file("output"),
        stderr: file("error"),
        network: chosen.text("network").unwrap_or_default(),
    }
}

/// Standard input, output and error, in that order.
pub struct Routes([Route; 3]);

/// The files that stand in for srun's own streams, in the same order.
type Files = [Option<File>; 3];

impl Routes {
    /// Beside a task with a terminal, the others are silent unless an option says otherwise.
    pub fn new(chosen: &Chosen, has_terminal: bool) -> Result<Self, Failure> {
        let route = |option| chosen.bytes(option).map(Route::read);
        if chosen.has("async") {
            let output = route("output").unwrap_or_else(|| Route::FileHere("slurm-%J.out".into()));
            let routes = [route("input").unwrap_or(Route::Nowhere), output.clone(), route("error").unwrap_or(output)];
            if routes.iter().any(|route| matches!(route, Route::All | Route::Task(_))) {
                return Err(Failure::error("--async takes only files for --input, --output and --error"));
            }
            return Ok(Self(routes));
        }
        let usual = if has_terminal { Route::Nowhere } else { Route::All };
        let output = route("output").unwrap_or_else(|| usual.clone());
        Ok(Self([route("input").unwrap_or(usual), output.clone(), route("error").unwrap_or(output)]))
    }

    /// For a later part of a heterogeneous step. srun opens only the first part's files, so its nodes open any others.
    pub fn beside(&self, first: &Self) -> Self {
        Self(std::array::from_fn(|stream| match &self.0[stream] {
            Route::FileHere(pattern) if self.0[stream] != first.0[stream] => Route::FileOnNodes(pattern.clone()),
            route => route.clone(),
        }))
    }

    pub fn tell_nodes(&self, launch: &mut Launch) {
        launch.stdin = match &self.0[0] {
            Route::All | Route::FileHere(_) => Input::Relay,
            Route::Task(rank) => Input::RelayTo(*rank),
            Route::Nowhere => Input::None,
            Route::FileOnNodes(pattern) => Input::File(pattern.clone()),
        };
        launch.stdout = self.0[1].output();
        launch.stderr = self.0[2].output();
    }

    pub fn open(&self, client: &Client, grant: &StepGrant, folder: &Path, append: bool) -> Result<Files, Failure> {
        let tasks = relay::task_count(grant);
        let mut paths = [None, None, None];
        for ((route, path), option) in self.0.iter().zip(&mut paths).zip(["input", "output", "error"]) {
            match route {
                Route::FileHere(pattern) => *path = Some(folder.join(expand(pattern, client, grant)?)),
                Route::Task(rank) if *rank as usize >= tasks => {
                    return Err(Failure::error(format!("Invalid --{option} specification"))
                        .note(format!("the step has no task {rank}; for a file of that name, write ./{rank}")));
                }
                _ => {}
            }
        }
        let [input, output, error] = paths;
        let open = |stream, path: Option<PathBuf>, how: &dyn Fn(&Path) -> io::Result<File>| {
            let cannot = |path: &Path, error| {
                Failure::error(format!("Could not open {stream} file: {error}")).note(path.display())
            };
            path.map(|path| how(&path).map_err(|error| cannot(&path, error))).transpose()
        };
        Ok([
            open("stdin", input, &|path| File::open(path))?,
            open("stdout", output, &|path| create(path, append))?,
            open("stderr", error, &|path| create(path, append))?,
        ])
    }
}

/// Writes always go to the end, so that streams and steps that share a file do not overwrite each other.
fn create(path: &Path, append: bool) -> io::Result<File> {
    // Opened afresh, these would get an offset of their own.
    match path.to_str() {
        Some("/dev/stdout") => return Ok(io::stdout().as_fd().try_clone_to_owned()?.into()),
        Some("/dev/stderr") => return Ok(io::stderr().as_fd().try_clone_to_owned()?.into()),
        _ => {}
    }
    if let Some(folder) = path.parent().filter(|folder| !folder.exists()) {
        fs::create_dir_all(folder)?;
    }
    let file = File::options().create(true).append(true).open(path)?;
    let found = file.metadata()?;
    if !append && found.is_file() && found.size() > 0 {
        file.set_len(0)?;
    }
    Ok(file)
}

fn expand(pattern: &Bytes, client: &Client, grant: &StepGrant) -> Result<PathBuf, Failure> {
    let key = grant.step.job;
    let mut job = None;
    if pattern.contains(&b'%') {
        let target = Target { job: key.job, ..Target::default() };
        let level = if pattern.contains(&b'S') { Level::Detail } else { Level::Summary };
        let found = jobs::look_up_at(&mut Client::with_config(client.config().clone()), vec![target], level)?;
        job = found.into_iter().find(|job| job.id == key.job);
    }
    let job = job.unwrap_or_default();
    let names = FileNames {
        job: key.job,
        sluid: job.detail().sluid,
        step: grant.step.step,
        array: job.array.and_then(|part| Some((part.job, part.tasks.first()?.0))),
        restarts: key.attempt,
        job_name: &job.name,
        user: &job.user,
        ..FileNames::default()
    };
    Ok(names.expand(pattern).as_path().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_differs_by_task_is_left_to_the_nodes() {
        let routes = ["ALL", "none", "3", "%j.out", "%j-%t.out"].map(|text| Route::read(text.into()));
        let files = [Route::FileHere("%j.out".into()), Route::FileOnNodes("%j-%t.out".into())];
        assert_eq!(routes[..3], [Route::All, Route::Nowhere, Route::Task(3)]);
        assert_eq!(routes[3..], files);
    }
}
