//! `trestle logs`: prints a job's files, which are read on its node.

mod position;
pub(super) mod source;

use std::collections::HashMap;
use std::io::{self, Write};
use std::time::{Duration, Instant};

use conf::TaskSet;
use proto::access::{self, LogFiles};
use proto::control::Target;
use proto::transport::logs::LONGEST_PIECE;
use proto::{Bytes, Code, JobState, Refusal, Request, Response, Time, accounting, query};

use self::position::Position;
use self::source::{Cause, Source, Unreadable};
use crate::client::Client;
use crate::command::{Outcome, print};
use crate::failure::{self, Failure};
use crate::one_job::{self, refused};

const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// How often the files are asked for though the job's state seems the same, since tickets expire.
const REFRESH: Duration = Duration::from_secs(30);
/// How long a job that has started is given to open its files.
const OPENING: Duration = Duration::from_secs(3);

#[derive(clap::Args)]
#[command(after_help = "\
The job's output file goes to standard output, and a separate error file to standard error.

Examples:
  trestle logs -f 7
  trestle logs 7_3 2>&1 | tail")]
pub(crate) struct Logs {
    /// Wait for the job to start, and print what it writes until it has ended
    #[arg(short, long)]
    follow: bool,
    /// An id such as 7, or 7_3 for an array's task. An array's id stands for each task in turn
    #[arg(value_name = "JOB")]
    job: String,
}

impl Logs {
    pub fn run(self) -> Outcome {
        let target = one_job::parse(&self.job)?;
        let mut client = Client::new()?;
        let logs = ask(&mut client, &target).map_err(|refusal| refused(&target, &refusal))?;
        if logs.tasks.is_empty() {
            return Printer::new(&mut client, target, self.follow).run(logs).map(|()| 0);
        }
        let tasks = TaskSet::from_runs(if self.follow { logs.tasks } else { logs.started_tasks });
        if tasks.is_empty() {
            return Err(not_started(&target));
        }
        let mut status = 0;
        for task in tasks.iter() {
            let task = Target { job: target.job, tasks: Some(task.to_string()), ..Target::default() };
            print(format!("==> {task} <==\n"))?;
            let logs = ask(&mut client, &task).map_err(|refusal| refused(&task, &refusal))?;
            if let Err(failure) = Printer::new(&mut client, task, self.follow).run(logs) {
                status = failure.report();
            }
        }
        Ok(status)
    }
}

fn ask(client: &mut Client, target: &Target) -> Result<access::Logs, Refusal> {
    match client.call(&Request::Accounting(accounting::Request::Logs(target.clone())))? {
        Response::Accounting(accounting::Reply::Logs(logs)) => Ok(logs),
        _ => Err(one_job::unexpected()),
    }
}

fn not_started(target: &Target) -> Failure {
    Failure::error(format!("job {target} has not started; with -f this waits for it"))
}

/// Why some of an attempt's files were not printed.
enum Stopped {
    Unreadable(Unreadable),
    Output(io::Error),
}

/// Prints one job.
struct Printer<'a> {
    client: &'a mut Client,
    target: Target,
    follows: bool,
    /// By path. A requeued job goes on writing to the same files, unless their names say otherwise.
    positions: HashMap<Bytes, Position>,
    /// The attempts before this one have been printed to their ends.
    next_attempt: u32,
    /// Of the attempt that is being printed, and since when.
    source: Option<(Source, Instant)>,
    state: Option<JobState>,
    asked: Instant,
    last_news: Instant,
}

impl<'a> Printer<'a> {
    fn new(client: &'a mut Client, target: Target, follows: bool) -> Self {
        let now = Instant::now();
        let positions = HashMap::new();
        Self {
            client,
            target,
            follows,
            positions,
            next_attempt: 0,
            source: None,
            state: None,
            asked: now,
            last_news: now,
        }
    }

    fn run(mut self, mut logs: access::Logs) -> Result<(), Failure> {
        // An earlier attempt's node need not be asked for a file that the last attempt has too.
        if let Some(last) = logs.attempts.last()
            && logs.attempts.iter().all(|files| files.output == last.output && files.error == last.error)
        {
            self.next_attempt = last.attempt;
        }
        loop {
            let is_printed = self.print_attempts(&logs)?;
            if is_printed && (logs.is_over || !self.follows) {
                break;
            }
            std::thread::sleep((self.last_news.elapsed() / 10).clamp(SHORTEST_PAUSE, LONGEST_PAUSE));
            match self.refresh(&mut logs) {
                Err(refusal) if refusal.code == Code::Unavailable => self.client.check_contact()?,
                outcome => outcome.map_err(|refusal| refused(&self.target, &refusal))?,
            }
        }
        match (logs.attempts.is_empty(), logs.is_over) {
            (false, _) => Ok(()),
            (true, false) => Err(not_started(&self.target)),
            (true, true) => Err(Failure::error(format!("job {} has no log: it ended before it started", self.target))),
        }
    }

    /// The job's state costs the controller next to nothing, so the rest is asked for only when that changes.
    fn refresh(&mut self, logs: &mut access::Logs) -> Result<(), Refusal> {
        let jobs = query::JobQuery { targets: vec![self.target.clone()], ..query::JobQuery::default() };
        let state = match one_job::list(self.client, jobs) {
            Err(refusal) if refusal.code == Code::UnknownJob => None,
            found => found?.first().map(|job| job.state),
        };
        let is_waiting = state == Some(JobState::Pending);
        let has_live_attempt = logs.attempts.last().is_some_and(|files| !files.is_over);
        if state != self.state || is_waiting == has_live_attempt || self.asked.elapsed() > REFRESH {
            *logs = ask(self.client, &self.target)?;
            self.asked = Instant::now();
        }
        self.state = state;
        Ok(())
    }

    /// False if a file cannot be read yet.
    fn print_attempts(&mut self, logs: &access::Logs) -> Result<bool, Failure> {
        for (place, files) in logs.attempts.iter().enumerate() {
            if files.attempt < self.next_attempt {
                continue;
            }
            if files.output.is_none() && files.error.is_none() {
                return Err(Failure::error(format!("job {} has no log: its output goes to /dev/null", self.target)));
            }
            let (mut source, since) = match self.source.take() {
                Some((source, since)) if source.files.attempt == files.attempt => (source, since),
                _ => (Source::new(files.clone(), one_job::timeout(self.client)), Instant::now()),
            };
            source.files = files.clone();
            let is_opening = !files.is_over && since.elapsed() < OPENING;
            let outcome = self.print_files(&mut source, is_opening);
            self.source = Some((source, since));
            let is_last = place + 1 == logs.attempts.len() && (logs.is_over || !self.follows || !files.is_over);
            let may_mend = is_opening || (self.follows && !files.is_over);
            match outcome {
                Ok(()) => {}
                Err(Stopped::Output(error)) => return Err(error.into()),
                Err(Stopped::Unreadable(file)) if may_mend && !matches!(file.cause, Cause::Refused(_)) => {
                    return Ok(false);
                }
                Err(Stopped::Unreadable(file)) if is_last => return Err(Failure::error(file)),
                Err(Stopped::Unreadable(file)) => failure::warn(file),
            }
            if files.is_over {
                self.next_attempt = files.attempt + 1;
            }
        }
        Ok(true)
    }

    fn print_files(&mut self, source: &mut Source, is_opening: bool) -> Result<(), Stopped> {
        let LogFiles { output, error, start, .. } = source.files.clone();
        // Until the job has emptied it, a file may hold an earlier job's output.
        let stale_before = if is_opening && self.follows { start } else { Time::MIN };
        let of_output = output.map_or(Ok(()), |path| self.print_file(source, path, stale_before, &mut io::stdout()));
        let of_error = error.map_or(Ok(()), |path| self.print_file(source, path, stale_before, &mut io::stderr()));
        of_output.and(of_error)
    }

    /// Prints up to the size that the file has at the first read, since the job may write faster than this reads.
    fn print_file(
        &mut self,
        source: &mut Source,
        path: Bytes,
        stale_before: Time,
        out: &mut dyn Write,
    ) -> Result<(), Stopped> {
        let position = self.positions.entry(path.clone()).or_default();
        let mut end = u64::MAX;
        while position.printed() < end {
            let piece = source.read(&path, position.next_offset(), LONGEST_PIECE).map_err(Stopped::Unreadable)?;
            if piece.modified < stale_before {
                break;
            }
            end = end.min(piece.size);
            let Some(new) = position.take(&piece.data) else { continue };
            if new.is_empty() {
                break;
            }
            self.last_news = Instant::now();
            out.write_all(new).and_then(|()| out.flush()).map_err(Stopped::Output)?;
        }
        Ok(())
    }
}
