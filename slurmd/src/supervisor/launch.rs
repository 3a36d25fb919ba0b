//! Starting a step's tasks.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::rc::Rc;

use nix::sys::stat::{Mode, umask};
use proto::Environment;
use proto::node::EndCause;
use proto::stream::{self, Command, FileNames, FromStep, Launch, Stream};
use proto::transport::Channel;

use super::child::{self, describe};
use super::environment;
use super::program::{self, End, Recipe, Wiring};
use super::{Helper, Mpi, Supervisor, Task, files, streams};
use crate::journal::Entry;
use crate::plan::{Failure, Plan};
use crate::{confine, mpi, packet};

/// A batch script is a step of one task, whose streams are files. Its variables stay in the plan.
pub(super) fn of_batch(plan: &Plan) -> Option<Launch> {
    let batch = plan.start.batch.as_ref()?;
    let payload = &batch.payload;
    let arguments = [plan.script().into()].into_iter().chain(payload.arguments.iter().cloned()).collect();
    let no_input = batch.stdin.is_empty() || *batch.stdin == *b"/dev/null";
    Some(Launch {
        commands: vec![Command { ranks: Vec::new(), arguments }],
        work_dir: plan.start.job.work_dir.clone(),
        umask: payload.umask,
        limits: payload.limits.clone(),
        stdin: if no_input { stream::Input::None } else { stream::Input::File(batch.stdin.clone()) },
        stdout: stream::Output::File(batch.stdout.clone()),
        stderr: stream::Output::File(batch.stderr.as_ref().unwrap_or(&batch.stdout).clone()),
        append: payload.append,
        sample_seconds: payload.sample_seconds,
        ..Launch::default()
    })
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Launch(format!("cannot start a task: {}", describe(&error)))
    }
}

impl Supervisor {
    pub(super) fn start(&mut self, launch: &Rc<Launch>) {
        let ranks: Vec<u32> = match self.plan.start.tasks.as_slice() {
            tasks if self.plan.start.batch.is_none() => tasks.iter().map(|task| task.rank).collect(),
            _ => vec![0],
        };
        self.notice_file = ranks.first().and_then(|&rank| self.output_file(launch, &launch.stderr, rank));
        let outcome = self.failure.clone().map_or_else(|| self.start_tasks(launch, &ranks), Err);
        self.started = true;
        match &outcome {
            Err(failure) if self.tasks.is_empty() && self.plan.start.batch.is_none() => {
                self.clients.tell_launcher(&FromStep::Failed(failure.cause().to_owned()));
            }
            Err(failure) => {
                self.announce_failure(failure);
                self.kill_now();
            }
            Ok(()) => {}
        }
        // A step that was ended while it started has not failed.
        self.failure = outcome.err().filter(|_| self.ending.is_none());
        self.plan_sample();
        if self.ending.is_none() && (self.suspended || self.fence.is_frozen) {
            self.stop_tasks();
        }
    }

    fn start_tasks(&mut self, launch: &Rc<Launch>, ranks: &[u32]) -> Result<(), Failure> {
        let truncate = self.empty_shared_files(launch, ranks)?;
        let mut sockets = self.start_mpi(launch, ranks.len())?.into_iter();
        self.check_start()?;

        let mut shared = environment::of_node(&self.plan, launch);
        if let Some(address) = self.clients.launcher_address() {
            environment::set(&mut shared, "SLURM_LAUNCH_NODE_IPADDR", address);
        }
        let environments = std::iter::repeat_n(shared, ranks.len()).zip(ranks).enumerate();
        let recipes =
            environments.map(|(local_id, (environment, &rank))| self.recipe(launch, local_id, rank, environment));
        for (mut recipe, &rank) in recipes.collect::<Result<Vec<_>, _>>()?.into_iter().zip(ranks) {
            let wiring = Wiring { inherited: sockets.next(), ..self.wire(launch, rank, truncate)? };
            if let Some(socket) = &wiring.inherited {
                environment::set(&mut recipe.environment, "PMI_FD", socket.as_raw_fd());
            }
            let pid = child::fork(|| program::run(&self.plan, launch, &mut recipe, &wiring, self.failures.1.as_fd()))?;
            self.has_children = true;
            self.tasks.push(Task { rank, pid, recipe, status: None, exit: None });
            if wiring.terminal {
                let _ = self.journal.add(&Entry::Session(pid));
            }
        }
        Ok(())
    }

    /// Whether anything that came while the supervisor waited stands against starting.
    fn check_start(&self) -> Result<(), Failure> {
        match (&self.failure, self.ending) {
            (Some(failure), _) => Err(failure.clone()),
            (None, Some(EndCause::TaskFailure)) => Err(Failure::Launch("a task failed on another node".into())),
            (None, Some(_)) => Err(Failure::Launch("the step was ended before its tasks started".into())),
            (None, None) => Ok(()),
        }
    }

    fn recipe(
        &self,
        launch: &Launch,
        local_id: usize,
        rank: u32,
        mut environment: Environment,
    ) -> Result<Recipe, Failure> {
        let command = launch.commands.iter().find(|command| command.ranks.is_empty() || command.ranks.contains(&rank));
        let arguments = command.map(|command| command.arguments.clone()).unwrap_or_default();
        if arguments.is_empty() && launch.copy.is_none() {
            return Err(Failure::Launch(format!("No executable program specified for task {rank}")));
        }
        environment::set(&mut environment, "SLURM_PROCID", rank + environment::offsets(launch).1);
        environment::set(&mut environment, "SLURM_LOCALID", local_id);
        let from_mpi = self.mpi.as_ref().and_then(|mpi| mpi.environments.as_ref()?.get(local_id));
        from_mpi.into_iter().flatten().for_each(|entry| environment.add(entry));
        let entry =
            self.plan.cage.task(local_id, launch.cpu_bind.as_deref(), launch.mem_bind.as_deref(), &mut environment);
        let copy_to = launch.copy.as_ref().map(|copy| self.path_of(launch, &copy.path, rank));
        Ok(Recipe { arguments, environment, entry: entry.map_err(Failure::Launch)?, copy_to })
    }

    fn path_of(&self, launch: &Launch, pattern: &[u8], rank: u32) -> PathBuf {
        let start = &self.plan.start;
        let names = FileNames {
            job: start.step.job.job,
            step: start.step.step,
            array: start.job.array,
            restarts: start.step.job.attempt,
            job_name: &start.job.name,
            user: &start.job.user,
            node: &self.plan.settings.node,
            node_index: start.node_index,
            rank: rank + environment::offsets(launch).1,
        };
        launch.work_dir.as_path().join(names.expand(pattern).as_path())
    }

    fn output_file(&self, launch: &Launch, output: &stream::Output, rank: u32) -> Option<PathBuf> {
        let stream::Output::File(pattern) = output else { return None };
        Some(self.path_of(launch, pattern, rank))
    }

    /// A file with several writers must be emptied before any of them starts. Gives whether that is left to the tasks.
    fn empty_shared_files(&mut self, launch: &Launch, ranks: &[u32]) -> Result<bool, Failure> {
        let requeued = self.plan.start.step.job.attempt > 0;
        if launch.append.unwrap_or(self.plan.settings.file_append || requeued) {
            return Ok(false);
        }
        if ranks.len() == 1 && !launch.label {
            return Ok(true);
        }
        let mut paths = BTreeMap::new();
        for (stream, output) in [(2, &launch.stderr), (1, &launch.stdout)] {
            paths.extend(ranks.iter().filter_map(|&rank| Some((self.output_file(launch, output, rank)?, stream))));
        }
        if !paths.is_empty() {
            let failures = self.failures.1.try_clone()?;
            self.start_helper(Helper::Writer, &[failures.as_raw_fd()], || {
                umask(Mode::from_bits_truncate(launch.umask));
                let failed = paths.iter().find_map(|(path, &stream)| {
                    files::open_output(path, true).err().map(|error| program::cannot_open(stream, path, &error))
                });
                failed.map(|failure| packet::send(&failures, &failure, &[])).is_some().into()
            })?;
            self.until(None, |step| !step.has_helper(Helper::Writer) || step.ending.is_some());
        }
        Ok(false)
    }

    fn wire(&mut self, launch: &Launch, rank: u32, truncate: bool) -> io::Result<Wiring> {
        if let Some(terminal) = launch.terminal.filter(|terminal| terminal.rank == rank) {
            let (ours, theirs) = streams::terminal(terminal.size)?;
            self.plan.user.take_over(&theirs);
            self.input.add_reader(rank, ours.try_clone()?, true);
            self.outputs.push(streams::Output::new(rank, Stream::Stdout, ours.try_clone()?, false));
            self.terminal = Some(ours);
            let streams = [theirs.try_clone()?, theirs.try_clone()?, theirs].map(End::Open);
            return Ok(Wiring { streams, terminal: true, inherited: None });
        }
        let stdin = match &launch.stdin {
            stream::Input::File(pattern) => End::File { path: self.path_of(launch, pattern, rank), truncate: false },
            stream::Input::None => End::Null,
            stream::Input::RelayTo(reader) if *reader != rank => End::Null,
            stream::Input::Relay | stream::Input::RelayTo(_) => {
                let (theirs, ours) = self.pipe()?;
                self.input.add_reader(rank, ours, false);
                End::Open(theirs)
            }
        };
        let stdout = self.wire_output(launch, rank, Stream::Stdout, truncate)?;
        let stderr = self.wire_output(launch, rank, Stream::Stderr, truncate)?;
        Ok(Wiring { streams: [stdin, stdout, stderr], terminal: false, inherited: None })
    }

    fn wire_output(&mut self, launch: &Launch, rank: u32, stream: Stream, truncate: bool) -> io::Result<End> {
        let (number, output) = if stream == Stream::Stdout { (1, &launch.stdout) } else { (2, &launch.stderr) };
        match output {
            stream::Output::None => Ok(End::Null),
            stream::Output::RelayFrom(writer) if *writer != rank => Ok(End::Null),
            stream::Output::Relay | stream::Output::RelayFrom(_) => {
                let terminal = (launch.unbuffered && stream == Stream::Stdout).then(streams::unbuffered_pipe);
                let terminal = terminal.and_then(Result::ok).inspect(|(_, theirs)| self.plan.user.take_over(theirs));
                let (ours, theirs) = terminal.map_or_else(|| self.pipe(), Ok)?;
                self.outputs.push(streams::Output::new(rank, stream, ours, !launch.unbuffered));
                Ok(End::Open(theirs))
            }
            stream::Output::File(pattern) if launch.label => {
                let path = self.path_of(launch, pattern, rank);
                let last = self.plan.start.layout.iter().flat_map(|(_, ranks)| ranks).max().unwrap_or(&rank);
                let offset = environment::offsets(launch).1;
                let label = format!("{:1$}: ", rank + offset, (last + offset).to_string().len());
                let ((source, theirs), failures) = (self.pipe()?, self.failures.1.try_clone()?);
                self.start_helper(Helper::Writer, &[source.as_raw_fd(), failures.as_raw_fd()], || {
                    umask(Mode::from_bits_truncate(launch.umask));
                    match files::open_output(&path, false) {
                        Ok(file) => files::label_lines(std::fs::File::from(source), &label, file).is_err().into(),
                        Err(error) => {
                            packet::send(&failures, &program::cannot_open(number, &path, &error), &[]).map_or(1, |()| 1)
                        }
                    }
                })?;
                Ok(End::Open(theirs))
            }
            stream::Output::File(pattern) => Ok(End::File { path: self.path_of(launch, pattern, rank), truncate }),
        }
    }

    /// The end to read, then the end to write.
    fn pipe(&self) -> io::Result<(OwnedFd, OwnedFd)> {
        let (reader, writer) = io::pipe()?;
        self.plan.user.take_over(&reader);
        Ok((reader.into(), writer.into()))
    }

    /// Starts the server that `--mpi` asks for, and gives the sockets that the tasks are to inherit.
    fn start_mpi(&mut self, launch: &Launch, tasks: usize) -> Result<Vec<OwnedFd>, Failure> {
        let (mut served, mut inherited) = (Vec::new(), Vec::new());
        match launch.mpi {
            stream::Mpi::None => return Ok(inherited),
            stream::Mpi::Pmi2 => {
                for _ in 0..tasks {
                    let (ours, theirs) = UnixStream::pair()?;
                    served.push(ours);
                    inherited.push(theirs.into());
                }
            }
            stream::Mpi::Pmix => {
                let folder = self.plan.folder.as_path();
                std::os::unix::fs::DirBuilderExt::mode(&mut std::fs::DirBuilder::new(), 0o700).create(folder)?;
                self.plan.user.take_over(std::fs::File::open(folder)?);
            }
        }
        let (ours, theirs) = UnixStream::pair()?;
        let kept: Vec<RawFd> = served.iter().chain([&theirs]).map(AsRawFd::as_raw_fd).collect();
        let plan = Rc::clone(&self.plan);
        self.start_helper(Helper::Mpi, &kept, || mpi::serve(&plan, launch, theirs, served).is_err().into())?;
        let mut channel = Channel::plain(ours);
        self.early_peers.drain(..).for_each(|message| drop(channel.queue(&message)));
        self.mpi = Some(Mpi { channel, environments: None, active: Default::default() });
        self.until(None, |step| {
            step.ending.is_some() || step.mpi.as_ref().is_none_or(|mpi| mpi.environments.is_some())
        });
        self.check_start()?;
        self.mpi.as_ref().map(|_| inherited).ok_or_else(|| Failure::Launch("the MPI server ended as it started".into()))
    }

    /// Runs `work` in a child that has become the user, and has only the `kept` descriptors.
    pub(super) fn start_helper(&mut self, kind: Helper, kept: &[RawFd], work: impl FnOnce() -> u8) -> io::Result<()> {
        let pid = child::fork(|| {
            child::close_all_but(kept);
            confine::reset_process();
            self.plan.user.assume().map_or(1, |()| work())
        })?;
        self.has_children = true;
        self.helpers.insert(pid, kind);
        Ok(())
    }
}
