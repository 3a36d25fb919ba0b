//! `trestle replay`: runs a site's history under one configuration after another, and compares them.

mod data;
mod history;
mod page;
mod report;
mod summary;

use std::fs::File;
use std::io::{self, BufReader};
use std::num::NonZeroU32;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use conf::Config;
use ctld::replay::Setup;
use history::{History, HistoryError};
use itertools::Itertools;
use jiff::tz::TimeZone;
use proto::accounting::Edit;
use report::{Report, Trial};
use summary::Summary;

use crate::accounting::read_dump;
use crate::command::{Outcome, print};
use crate::failure::{self, Failure};

const PROGRESS_PERIOD: Duration = Duration::from_secs(3);

#[derive(clap::Args)]
#[command(after_help = DETAILS)]
pub(crate) struct Replay {
    /// A slurm.conf or its folder; give one for each configuration to compare
    #[arg(long, required = true, value_name = "PATH")]
    conf: Vec<PathBuf>,
    /// What sacctmgr dump wrote; give one for all configurations, or one for each in their order
    #[arg(long, value_name = "DUMP")]
    accounts: Vec<PathBuf>,
    /// Take jobs to save their work this often, such as 30 (minutes), so that a preempted one loses only the rest
    #[arg(long, value_name = "TIME", value_parser = checkpoint_period)]
    checkpoint: Option<NonZeroU32>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Also write a web page with plots
    #[arg(long, value_name = "PAGE")]
    html: Option<PathBuf>,
    /// Also write when each job started and ended under each configuration
    #[arg(long, value_name = "LIST")]
    schedule: Option<PathBuf>,
    /// What sacct -P printed, with its header; - is standard input
    file: PathBuf,
}

const DETAILS: &str = "\
No daemon is needed, and nothing is changed. FILE needs the fields JobID, User, Partition, Submit, ElapsedRaw, Timelimit,
ReqTRES and State. With Start too, what really happened is shown beside the replays.

Example:
  sacct -aXDP -S now-60days >jobs.txt \\
      -o JobID,User,Account,QOS,Partition,Submit,Eligible,Start,ElapsedRaw,Timelimit,ReqTRES,AllocTRES,State,Constraints
  trestle replay --conf /etc/slurm --conf proposed --accounts cluster.cfg --html report.html jobs.txt";

fn checkpoint_period(text: &str) -> Result<NonZeroU32, &'static str> {
    let seconds = conf::units::parse_seconds(text).ok().flatten().and_then(|seconds| u32::try_from(seconds).ok());
    seconds.and_then(NonZeroU32::new).ok_or("give a time such as 30 (minutes) or 4:00:00")
}

impl Replay {
    pub fn run(self) -> Outcome {
        let setups = self.setups()?;
        self.check_outputs(&setups)?;
        let history = self.history()?;
        let mut trials = Vec::new();
        for (name, setup) in self.names().into_iter().zip(setups) {
            trials.push(try_out(name, setup, &history)?);
        }
        // A history does not say how large its cluster was.
        let gpus = trials.first().map_or(0, |trial| trial.summary.gpus);
        let recorded = history.recorded.as_ref().map(|attempts| Summary::of(&history.jobs, attempts, gpus));
        self.show(&Report { history, recorded, trials }).map(|()| 0)
    }

    fn dump_for(&self, place: usize) -> Option<&PathBuf> {
        self.accounts.get(place).or(self.accounts.first())
    }

    fn setups(&self) -> Result<Vec<Setup>, Failure> {
        if self.accounts.len() > 1 && self.accounts.len() != self.conf.len() {
            return Err(Failure::error("give --accounts once, or once for each --conf"));
        }
        let mut setups = Vec::new();
        for (place, path) in self.conf.iter().enumerate() {
            let path = if path.is_dir() { path.join("slurm.conf") } else { path.clone() };
            let config = Config::load_from(&path).map_err(Failure::error)?;
            let accounts = self.dump_for(place).map(|path| accounts(path)).transpose()?.unwrap_or_default();
            setups.push(Setup { config, accounts, checkpoint_seconds: self.checkpoint });
        }
        Ok(setups)
    }

    /// `--html jobs.txt` is an easy slip, and must not cost the history.
    fn check_outputs(&self, setups: &[Setup]) -> Result<(), Failure> {
        let identity = |path: &PathBuf| path.metadata().ok().filter(|it| it.is_file()).map(|it| (it.dev(), it.ino()));
        let inputs = setups.iter().flat_map(|setup| &setup.config.files).chain(&self.accounts).chain([&self.file]);
        let inputs: Vec<_> = inputs.filter_map(identity).collect();
        for output in self.html.iter().chain(&self.schedule) {
            if identity(output).is_some_and(|own| inputs.contains(&own)) {
                return Err(Failure::error(format!("{} is an input, and would be overwritten", output.display())));
            }
        }
        Ok(())
    }

    /// The shortest names that tell the configurations apart.
    fn names(&self) -> Vec<String> {
        let last_part = |path: &Path| path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned();
        let short = |path: &PathBuf| match path.parent() {
            Some(folder) if path.ends_with("slurm.conf") && folder.file_name().is_some() => last_part(folder),
            _ => last_part(path),
        };
        let choices: [Vec<String>; 3] = [
            self.conf.iter().map(short).collect(),
            self.accounts.iter().map(short).collect(),
            self.conf.iter().map(|path| path.display().to_string()).collect(),
        ];
        let numbered =
            || self.conf.iter().zip(1..).map(|(path, number)| format!("{} #{number}", short(path))).collect();
        let will_do = |names: &Vec<String>| names.len() == self.conf.len() && names.iter().all_unique();
        choices.into_iter().find(will_do).unwrap_or_else(numbered)
    }

    fn history(&self) -> Result<History, Failure> {
        let zone = TimeZone::system();
        let name = self.file.display();
        let history = if self.file == Path::new("-") {
            History::read(io::stdin().lock(), &zone)
        } else {
            let file = File::open(&self.file).map_err(|cause| HistoryError::File(cause.into()));
            file.and_then(|file| History::read(BufReader::new(file), &zone))
        };
        let history = history.map_err(|cause| Failure::error(format!("cannot replay {name}: {cause}")))?;
        if history.jobs.is_empty() {
            let causes = report::unused_rows(&history).join("\n");
            return Err(Failure::error(format!("{name} has no job that can be replayed")).note(causes));
        }
        Ok(history)
    }

    fn show(&self, report: &Report) -> Result<(), Failure> {
        let write = |path: &Path, text: String| {
            std::fs::write(path, text)
                .map_err(|cause| Failure::error(format!("cannot write {}: {cause}", path.display())))
        };
        // A long run's figures are printed even if a file cannot be written, and the other way round.
        let page = self.html.as_ref().map(|path| write(path, page::page(report, &self.file.to_string_lossy())));
        let schedule = self.schedule.as_ref().map(|path| write(path, data::attempts(report)));
        if self.json {
            report.remarks().iter().for_each(failure::info);
            print(format!("{:#}\n", data::document(report)))?;
        } else {
            print(report.text())?;
        }
        page.into_iter().chain(schedule).collect()
    }
}

fn accounts(path: &Path) -> Result<Vec<Edit>, Failure> {
    let name = path.to_string_lossy();
    let text =
        conf::bounded::read_text(path).map_err(|cause| Failure::error(format!("cannot read {name}: {cause}")))?;
    Ok(read_dump(&name, &text)?.0)
}

fn try_out(name: String, setup: Setup, history: &History) -> Result<Trial, Failure> {
    let total = history.jobs.len();
    let mut last_shown = Instant::now();
    let progress = |done: usize| {
        if last_shown.elapsed() >= PROGRESS_PERIOD {
            last_shown = Instant::now();
            failure::info(format_args!("{name}: {done} of {total} jobs ({}%)", done * 100 / total));
        }
    };
    let schedule = ctld::replay::run(setup, &history.jobs, progress);
    let schedule = schedule.map_err(|cause| Failure::error(format!("cannot replay under {name}")).note(cause))?;
    let summary = Summary::of(&history.jobs, &schedule.attempts, schedule.gpus);
    Ok(Trial { name, schedule, summary })
}
