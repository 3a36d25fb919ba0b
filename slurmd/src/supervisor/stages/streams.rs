//! Each task's standard streams: pipes or a terminal that lead to srun, or files.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};

use proto::stream::{Input, Launch, Output, Stream};

use super::stage::{Stage, Target, TaskSetup};
use crate::plan::{Failure, Plan};
use crate::supervisor::children::Helper;
use crate::supervisor::files::{self, path_of};
use crate::supervisor::fork::{describe, redirect, say};
use crate::supervisor::step::Step;
use crate::supervisor::streams;

#[derive(Default)]
pub struct Streams {
    /// The step's one task empties its output files as it opens them.
    task_truncates: bool,
}

impl Stage for Streams {
    /// A file with several writers must be emptied before any of them starts.
    fn prepare(&mut self, step: &mut Step, launch: &Launch, tasks: &mut [TaskSetup]) -> Result<(), Failure> {
        let plan = &step.plan;
        let is_requeued = plan.start.step.job.attempt > 0;
        if launch.append.unwrap_or(plan.settings.file_append || is_requeued) {
            return Ok(());
        }
        self.task_truncates = tasks.len() == 1 && !launch.label;
        let mut paths = BTreeMap::new();
        for (number, output) in [(2, &launch.stderr), (1, &launch.stdout)] {
            if let Output::File(pattern) = output {
                paths.extend(tasks.iter().map(|task| (path_of(plan, launch, pattern, task.rank), number)));
            }
        }
        if self.task_truncates || paths.is_empty() {
            return Ok(());
        }
        let kept = [step.children.failure_socket()];
        Ok(step.children.start_helper_as(&plan.user, Helper::Writer, &kept, || {
            files::set_umask(launch.umask);
            for (path, &number) in &paths {
                files::open_output(path, true).map_err(|error| cannot_open(number, path, &error))?;
            }
            Ok(0)
        })?)
    }

    fn is_ready(&self, step: &Step) -> bool {
        !step.children.has_helper(Helper::Writer)
    }

    fn before_fork(&self, step: &mut Step, launch: &Launch, task: &mut TaskSetup) -> Result<(), Failure> {
        let rank = task.rank;
        if let Some(terminal) = launch.terminal
            && terminal.rank == rank
        {
            let theirs = step.streams.open_terminal(rank, terminal.size)?;
            step.plan.user.chown(&theirs);
            task.streams = [theirs.try_clone()?, theirs.try_clone()?, theirs].map(Target::Open);
            task.has_terminal = true;
        } else {
            task.streams = [
                connect_input(step, launch, rank)?,
                connect_output(step, launch, rank, Stream::Stdout)?,
                connect_output(step, launch, rank, Stream::Stderr)?,
            ];
        }
        Ok(())
    }

    fn enter(&self, _: &Plan, _: &Launch, task: &mut TaskSetup) -> Result<(), Failure> {
        for (number, target) in task.streams.iter().enumerate() {
            match target {
                Target::Null => {}
                Target::Open(file) => redirect(number, file)
                    .map_err(|error| Failure::Node(format!("cannot pass a stream to a task: {}", describe(&error))))?,
                Target::File(path) => {
                    self.open_file(number, path, &task.streams[1])
                        .map_err(|error| cannot_open(number, path, &error))?;
                }
            }
        }
        if task.has_terminal {
            // SAFETY: TIOCSCTTY takes a number, not a pointer.
            unsafe { libc::ioctl(0, libc::TIOCSCTTY, 0) };
        }
        task.notes.iter().for_each(|note| say(note));
        Ok(())
    }

    fn undo(&mut self, step: &mut Step) {
        step.streams.close_outputs(&mut step.clients);
    }
}

impl Streams {
    fn open_file(&self, number: usize, path: &Path, stdout: &Target) -> io::Result<()> {
        match (number, stdout) {
            (0, _) => redirect(number, File::open(path)?),
            (2, Target::File(stdout)) if stdout == path => redirect(number, io::stdout()),
            _ => redirect(number, files::open_output(path, self.task_truncates)?),
        }
    }
}

/// The first task's standard error, if that is a file.
pub fn notice_file(plan: &Plan, launch: &Launch) -> Option<PathBuf> {
    let Output::File(pattern) = &launch.stderr else { return None };
    Some(path_of(plan, launch, pattern, *plan.ranks().first()?))
}

fn connect_input(step: &mut Step, launch: &Launch, rank: u32) -> io::Result<Target> {
    match &launch.stdin {
        Input::File(pattern) => Ok(Target::File(path_of(&step.plan, launch, pattern, rank))),
        Input::None => Ok(Target::Null),
        Input::RelayTo(reader) if *reader != rank => Ok(Target::Null),
        Input::Relay | Input::RelayTo(_) => {
            let (theirs, ours) = pipe(&step.plan)?;
            step.streams.input.add_reader(rank, ours, false);
            Ok(Target::Open(theirs))
        }
    }
}

fn connect_output(step: &mut Step, launch: &Launch, rank: u32, stream: Stream) -> io::Result<Target> {
    let plan = &step.plan;
    let (number, output) = if stream == Stream::Stdout { (1, &launch.stdout) } else { (2, &launch.stderr) };
    match output {
        Output::None => Ok(Target::Null),
        Output::RelayFrom(writer) if *writer != rank => Ok(Target::Null),
        Output::Relay | Output::RelayFrom(_) => {
            let is_unbuffered = launch.unbuffered && stream == Stream::Stdout;
            let ends = if is_unbuffered { streams::unbuffered_pipe().or_else(|_| pipe(plan)) } else { pipe(plan) };
            let (ours, theirs) = ends?;
            if is_unbuffered {
                plan.user.chown(&theirs);
            }
            step.streams.add_output(rank, stream, ours, !launch.unbuffered);
            Ok(Target::Open(theirs))
        }
        Output::File(pattern) if launch.label => {
            let path = path_of(plan, launch, pattern, rank);
            let last_rank = plan.layout().into_iter().flat_map(|(_, ranks)| ranks).max().unwrap_or(rank);
            let width = (last_rank + launch.rank_offset()).to_string().len();
            let label = format!("{:width$}: ", rank + launch.rank_offset());
            let (source, theirs) = pipe(plan)?;
            let kept = [source.as_raw_fd(), step.children.failure_socket()];
            step.children.start_helper_as(&plan.user, Helper::Writer, &kept, || {
                files::set_umask(launch.umask);
                let file = files::open_output(&path, false).map_err(|error| cannot_open(number, &path, &error))?;
                Ok(files::label_lines(File::from(source), &label, file).is_err().into())
            })?;
            Ok(Target::Open(theirs))
        }
        Output::File(pattern) => Ok(Target::File(path_of(plan, launch, pattern, rank))),
    }
}

/// The end to read, then the end to write.
fn pipe(plan: &Plan) -> io::Result<(OwnedFd, OwnedFd)> {
    let (reader, writer) = io::pipe()?;
    plan.user.chown(&reader);
    Ok((reader.into(), writer.into()))
}

fn cannot_open(number: usize, path: &Path, error: &io::Error) -> Failure {
    let name = ["stdin", "stdout", "stderr"][number];
    Failure::Launch(format!("Could not open {name} file {:.4096}: {}", path.to_string_lossy(), describe(error)))
}
