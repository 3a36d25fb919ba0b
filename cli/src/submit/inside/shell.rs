//! `trestle shell`: a step of one task, which sees all that its job has on a node and holds none of it.

use std::ffi::OsString;
use std::io::{self, IsTerminal};

use nix::unistd::{Uid, User, geteuid};
use proto::access::SHELL_STEP;
use proto::container::Container;
use proto::query::JobInfo;
use proto::stream::{Command, Launch, Terminal, ToStep};
use proto::{Bytes, Environment, Resources, StepRequest};

use super::find;
use crate::client::Client;
use crate::command::Outcome;
use crate::one_job;
use crate::submit::relay::{self, Audience, Feed, Printer, Relay, Rules};
use crate::submit::signals::Signals;
use crate::submit::step::{self, Waiting};
use crate::submit::{environment, request};

/// SHELL is read where the task runs, since a container may lack the user's own shell.
const SHELL: [&str; 3] = ["/bin/sh", "-c", "exec \"${SHELL:-/bin/sh}\""];
const PLAIN_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

#[derive(clap::Args)]
#[command(after_help = "\
The shell starts in the job's working folder, with the job's GPUs and limits, and ends with the job.

Examples:
  trestle shell 7
  trestle shell -w n2 7 nvidia-smi")]
pub(crate) struct Shell {
    /// Another of the job's nodes than its first
    #[arg(short = 'w', long, value_name = "NODE")]
    node: Option<String>,
    /// An id such as 7 or 7_3, or the name of one of your jobs
    #[arg(value_name = "JOB")]
    job: String,
    /// What to run; by default, your shell
    #[arg(trailing_var_arg = true)]
    command: Vec<OsString>,
}

impl Shell {
    pub fn run(self) -> Outcome {
        let mut client = Client::new()?;
        let job = find::started(&mut client, &self.job)?;
        let node = find::node(&job, self.node.as_deref())?;
        let mut arguments: Vec<Bytes> = self.command.into_iter().map(Bytes::from).collect();
        if arguments.is_empty() {
            arguments = SHELL.map(Bytes::from).into();
        }
        let has_terminal = io::stdin().is_terminal() && io::stdout().is_terminal();
        let launch = Launch {
            commands: vec![Command { ranks: Vec::new(), arguments }],
            environment: variables(&job).entries(),
            terminal: has_terminal.then(|| Terminal { rank: 0, size: relay::window_size() }),
            container: Some(Box::new(Container { of_the_job: true, ..Container::default() })),
            ..Launch::default()
        };
        enter(
            &mut client,
            &job,
            node,
            launch,
            Rules { raw_terminal: has_terminal, hides_exit_codes: true, ..Rules::default() },
        )
    }
}

/// The owner's own, as srun would pass them on. Root's must not reach a process of another user.
pub(super) fn variables(job: &JobInfo) -> Environment {
    if job.uid == geteuid().as_raw() {
        return environment::for_new_job();
    }
    let mut variables = Environment::from_iter([("PATH", PLAIN_PATH), ("USER", &job.user), ("LOGNAME", &job.user)]);
    variables.extend(std::env::var_os("TERM").map(|terminal| ("TERM", terminal)));
    if let Ok(Some(user)) = User::from_uid(Uid::from_raw(job.uid)) {
        variables.set("HOME", user.dir);
    }
    variables
}

/// Runs the launch's command on one node of a job, with this command's streams.
pub(super) fn enter(client: &mut Client, job: &JobInfo, node: String, launch: Launch, rules: Rules) -> Outcome {
    let silence_limit = client.config().silence_limit();
    let launch = Launch {
        work_dir: job.detail().options.work_dir.clone(),
        umask: environment::current_umask(),
        silence_seconds: Some(silence_limit.as_secs()),
        ..launch
    };
    let request = StepRequest {
        request_id: request::request_id()?,
        job: job.id,
        name: SHELL_STEP.into(),
        submit_line: request::submit_line(),
        own: Resources { ntasks_per_node: Some(1), nodelist: Some(node), ..Resources::default() },
        external_launcher: true,
        overlap: true,
        kill_on_bad_exit: Some(false),
        ..StepRequest::default()
    };
    let rules = Rules { dial_timeout: one_job::timeout(client), silence_limit, quiet: true, ..rules };
    let signals = &Signals::catch()?;
    let grant = step::create(client, request, Waiting { signals, at_most: None, quiet: false })?;
    let openings = vec![ToStep::Launch(Box::new(launch)); grant.nodes.len()];
    Relay::new(&grant, openings, Feed::new(None, Audience::All), Printer::new(None, None, None), rules)
        .run(client, signals)
}
