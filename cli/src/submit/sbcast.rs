//! sbcast: copies a file to a job's nodes, through a step that holds no resources and whose tasks write their input.

use std::collections::BTreeSet;
use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use conf::hostlist;
use proto::control::Target;
use proto::query::JobInfo;
use proto::stream::{FileCopy, Launch, ToStep};
use proto::{Code, JobId, JobState, Refusal, Resources, StepRequest};

use super::chosen::Chosen;
use super::jobs::{self, failed};
use super::relay::{Audience, Feed, Printer, Relay, Rules};
use super::signals::Signals;
use super::step::{self, Waiting};
use super::{environment, request};
use crate::client::Client;
use crate::client::working::Working;
use crate::command::{Command, Outcome};
use crate::failure::Failure;
use crate::options::{Args, Opt};

pub(super) const COMMAND: Command = Command {
    name: "sbcast",
    about: "Copy a file to every node of a job",
    operands: "SOURCE DESTINATION",
    options: &[&[
        Opt::value("j,jobid", "JOB[.STEP]", "copy to this job's nodes, or this step's, instead of the current job's"),
        Opt::value("w,nodelist", "HOSTS", "copy only to these of the job's nodes"),
        Opt::flag("f,force", "replace a file that exists"),
        Opt::flag("p,preserve", "keep the file's times"),
        Opt::value("t,timeout", "SECS", "how long to wait for a node to answer"),
        Opt::flag("v,verbose", "list the options in force"),
        Opt::optional("C,compress", "TYPE", "no effect: the file is sent as it is").no_effect(),
        Opt::value("F,treewidth,fanout", "N", "no effect: the file goes straight to each node").no_effect(),
        Opt::value("s,size", "SIZE", "no effect: the file is streamed").no_effect(),
        Opt::optional("send-libs", "yes|no", "no effect: only the file itself is copied").no_effect(),
        Opt::value("exclude", "PATHS", "no effect: only the file itself is copied").no_effect(),
        Opt::flag("Z,no-allocation", "refused: files are copied only within a job").refused(),
    ]],
    details: "DESTINATION may be a folder, and may hold patterns such as %j and %N.\n\n\
              Example:\n  sbcast model.bin /tmp/model.bin",
    run,
    ..Command::SLURM
};

fn run(args: &Args) -> Outcome {
    let mut chosen = Chosen::gather(&COMMAND, Vec::new(), args);
    chosen.settle(&COMMAND)?;
    let [source, destination] = args.operands.as_slice() else {
        return Err(Failure::plain(format!("Need two file names, have {} names", args.operands.len()))
            .note("usage: sbcast [OPTIONS...] SOURCE DESTINATION"));
    };
    let target = chosen.read("jobid", jobs::parse_target)?.ok_or_else(|| {
        Failure::error("Need a job id to run this command.  Run from within a Slurm job or use the --jobid option.")
    })?;
    if chosen.text("jobid") == std::env::var("SLURM_JOB_ID").ok() {
        Working::follow_job();
    }
    let mut client = Client::new()?;
    let unknown = |refusal| failed(format_args!("Slurm job {target} lookup error"), refusal).status(255);
    // If the controller is away, asking for the step waits for it.
    let mut found = match jobs::look_up(&mut client, vec![Target { step: None, ..target.clone() }]) {
        Err(refusal) if refusal.code == Code::UnknownJob => {
            return Err(Failure::error(format!("Failed to load JobId={}: '{refusal}'", target.job)));
        }
        found => found.unwrap_or_default(),
    };
    if !found.is_empty() && found.iter().all(|job| job.state == JobState::Pending) {
        return Err(unknown(Refusal::new("Job is pending execution")));
    }
    let job = jobs::resolve(&mut client, &target).map_err(unknown)?;
    let mut nodes = chosen.text("nodelist");
    if let Some(step) = target.step
        && nodes.is_none()
    {
        let grant = jobs::running_step(&mut client, job, step).map_err(unknown)?;
        nodes = Some(hostlist::compress(grant.nodes.iter().map(|node| &node.name)));
    }
    if target.tasks.is_some() || target.offset.is_some() || target.step.is_some() {
        found.clear();
    }
    let waiting = Waiting { signals: &Signals::catch()?, at_most: None, quiet: true };
    let mut status = 0;
    for (job, nodes) in by_component(&found, nodes.as_deref()).unwrap_or_else(|| vec![(job, nodes.clone())]) {
        let copy = Copy {
            nodes,
            force: chosen.has("force"),
            preserve: chosen.has("preserve"),
            timeout_secs: chosen.number("timeout", 1)?,
        };
        status = status.max(copy.run(source.as_ref(), destination.as_ref(), &mut client, job, waiting)?);
    }
    Ok(status)
}

/// Divides the wanted nodes among the components of a heterogeneous job, so that each node gets one copy. Nothing for
/// another job, or if some of those nodes are not its own.
fn by_component(jobs: &[JobInfo], wanted: Option<&str>) -> Option<Vec<(JobId, Option<String>)>> {
    let wanted: Option<BTreeSet<String>> = wanted.map(hostlist::expand).transpose().ok()?.map(BTreeSet::from_iter);
    let mut served = BTreeSet::new();
    let mut parts = Vec::new();
    for job in jobs.iter().filter(|job| job.het.is_some() && job.state.is_running()) {
        let mut nodes = hostlist::expand(&job.nodelist).ok()?;
        nodes.retain(|node| wanted.as_ref().is_none_or(|wanted| wanted.contains(node)) && served.insert(node.clone()));
        if !nodes.is_empty() {
            parts.push((job.id, Some(hostlist::compress(&nodes))));
        }
    }
    (!parts.is_empty() && wanted.is_none_or(|wanted| wanted == served)).then_some(parts)
}

/// How a file is to be copied.
#[derive(Default)]
pub(super) struct Copy {
    /// All of the job's, if unset.
    pub nodes: Option<String>,
    pub force: bool,
    pub preserve: bool,
    pub timeout_secs: Option<u32>,
}

impl Copy {
    pub fn run(self, from: &Path, to: &Path, client: &mut Client, job: JobId, waiting: Waiting<'_>) -> Outcome {
        let cannot = |cause: &dyn std::fmt::Display| {
            Failure::error(format!("Can't open `{}`: {cause}", from.display())).status(255)
        };
        let found = from.metadata().map_err(|error| cannot(&error))?;
        if !found.is_file() {
            return Err(cannot(&"it is not a regular file"));
        }
        let file = File::open(from).map_err(|error| cannot(&error))?;
        let silence_limit = client.config().silence_limit();
        let launch = Launch {
            copy: Some(FileCopy {
                path: to.to_owned().into(),
                source_name: from.file_name().unwrap_or_default().to_owned().into(),
                size: found.size(),
                mode: found.mode() & 0o777,
                force: self.force,
                times: self.preserve.then(|| (found.atime(), found.mtime())),
            }),
            work_dir: request::current_dir()?.into(),
            umask: environment::current_umask(),
            silence_seconds: Some(silence_limit.as_secs()),
            ..Launch::default()
        };
        let request = StepRequest {
            request_id: request::request_id()?,
            job,
            name: "sbcast".into(),
            submit_line: request::submit_line(),
            own: Resources { ntasks_per_node: Some(1), nodelist: self.nodes, ..Resources::default() },
            external_launcher: true,
            overlap: true,
            kill_on_bad_exit: Some(false),
            ..StepRequest::default()
        };
        let timeout = self.timeout_secs.unwrap_or(client.config().message_timeout_secs);
        let rules = Rules {
            dial_timeout: Duration::from_secs(timeout.into()),
            silence_limit,
            quiet: true,
            hides_exit_codes: true,
            ..Rules::default()
        };
        let grant = step::create(client, request, waiting)?;
        let openings = vec![ToStep::Launch(Box::new(launch)); grant.nodes.len()];
        let feed = Feed::new(Some(file), Audience::All);
        Relay::new(&grant, openings, feed, Printer::new(None, None, None), rules).run(client, waiting.signals)
    }
}
