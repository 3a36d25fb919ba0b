//! squeue: lists jobs or their steps.

mod jobs;
mod steps;

use proto::JobState;
use proto::control::{JobFilter, Target};
use proto::query::{JobInfo, JobList, JobQuery, Level, StepInfo};

use self::jobs::JobRow;
use super::controller::Controller;
use super::document::{self, Syntax};
use super::format::{Order, describe_fields};
use super::listing::{self, items, setting, variable};
use super::selection;
use crate::command::{Command, Outcome, print};
use crate::failure::Failure;
use crate::options::{Args, Given, Opt};

pub(super) const COMMAND: Command = Command {
    name: "squeue",
    about: "List the jobs that wait or run",
    options: &[OPTIONS, listing::OPTIONS, document::OPTIONS, listing::ONE_CLUSTER],
    details: DETAILS,
    run,
    ..Command::SLURM
};

const OPTIONS: &[Opt] = &[
    Opt::optional("j,jobs", "IDS", "only these jobs: 7, 7_3 or 7_[1-4]"),
    Opt::flag("me", "only your own jobs"),
    Opt::value("u,user,users", "USERS", "only these users' jobs"),
    Opt::value("t,states", "STATES", "only jobs in these states, or all; by default, those that have not ended"),
    Opt::value("p,partition,partitions", "NAMES", "only jobs in these partitions"),
    Opt::value("n,name", "NAMES", "only jobs with these names"),
    Opt::value("A,account,accounts", "NAMES", "only jobs charged to these accounts"),
    Opt::value("q,qos", "NAMES", "only jobs with these QOS"),
    Opt::value("R,reservation", "NAME", "only jobs in this reservation"),
    Opt::value("L,licenses", "NAMES", "only jobs that ask for one of these licenses"),
    Opt::value("w,nodelist,nodes,node", "HOSTS", "only jobs on these nodes"),
    Opt::flag("a,all", "also jobs in partitions that are hidden or closed to you"),
    Opt::flag("hide", "leave those out, which is the default"),
    Opt::optional("s,steps", "IDS", "list steps instead of jobs: all, or these"),
    Opt::flag("r,array", "give each task of an array a line"),
    Opt::flag("P,priority", "give a waiting job a line for each of its partitions"),
    Opt::flag("start", "show when and where waiting jobs are planned to start"),
    Opt::flag("only-job-state", "show only ids and states"),
    Opt::flag("expand-patterns", "no effect: file name patterns are always expanded"),
];

const DETAILS: &str = "\
Common fields, as -o letter and -O name:
  %i JobArrayID   %j Name        %u UserName   %P Partition   %T State     %t StateCompact
  %M TimeUsed     %l TimeLimit   %D NumNodes   %C NumCPUs     %m MinMemory %b tres-per-node
  %N NodeList     %r Reason      %S StartTime  %Q PriorityLong             tres-alloc

Variables, which options override: SQUEUE_FORMAT, SQUEUE_FORMAT2, SQUEUE_SORT, SQUEUE_STATES,
SQUEUE_USERS, SQUEUE_PARTITION, SQUEUE_ACCOUNT, SQUEUE_QOS, SQUEUE_NAMES, SQUEUE_LICENSES,
SQUEUE_ALL, SQUEUE_ARRAY, SQUEUE_PRIORITY and SLURM_TIME_FORMAT.

Examples:
  squeue --me --start
  squeue -t R -O JobID,UserName,tres-alloc:60

'trestle why JOB' explains a wait.";

const DEFAULT_FORMAT: &str = "%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R";
const LONG_FORMAT: &str = "%.18i %.9P %.8j %.8u %.8T %.10M %.9l %.6D %R";
const START_FORMAT: &str = "%.18i %.9P %.8j %.8u %.2t %.19S %.6D %20Y %R";
const STATE_FORMAT: &str = "%.18i %.2t";
const STEP_FORMAT: &str = "%.15i %.8j %.9P %.8u %.9M %N";

/// States of Slurm's that no job here is ever in. Scripts name them, so they are accepted and match nothing.
const FOREIGN_STATES: &str = "EXPEDITING RESIZING RS RESV_DEL_HOLD RD REQUEUE_FED RF REQUEUE_HOLD RH REVOKED RV SIGNALING \
                              SI STAGE_OUT SO";

fn run(args: &Args) -> Outcome {
    let of_steps = args.has("steps");
    if args.has("helpformat") {
        return print(if of_steps { describe_fields::<StepInfo>() } else { describe_fields::<JobRow>() }).map(|()| 0);
    }
    if args.has("helpstate") {
        return print(JobState::ALL.map(|state| format!("{:<4}{}\n", state.compact(), state.name())).concat())
            .map(|()| 0);
    }
    let query = query(args)?;
    let syntax = Syntax::of(args)?;
    let mut controller = Controller::new()?;
    match (syntax, of_steps) {
        (None, false) => list_jobs(args, &mut controller, query),
        (None, true) => list_steps(args, &mut controller, &query),
        (Some(syntax), false) if args.has("only-job-state") => {
            let list = load(args, &mut controller, &JobQuery { level: Level::Detail, ..query })?;
            syntax.print(&controller.cluster(), json::job_states(&list.jobs)).map(|()| 0)
        }
        (Some(syntax), false) => {
            let list = load(args, &mut controller, &JobQuery { level: Level::Shares, ..query })?;
            syntax.print(&controller.cluster(), json::jobs(&list)).map(|()| 0)
        }
        (Some(syntax), true) => {
            syntax.print(&controller.cluster(), json::steps(&controller.steps(&query)?)).map(|()| 0)
        }
    }
}

fn list_jobs(args: &Args, controller: &mut Controller, mut query: JobQuery) -> Outcome {
    let presets = [("only-job-state", STATE_FORMAT), ("start", START_FORMAT), ("long", LONG_FORMAT)];
    let preset = presets.into_iter().find(|(option, _)| args.has(option)).map(|(_, format)| format);
    let layout = listing::layout::<JobRow>(args, "SQUEUE", preset, DEFAULT_FORMAT)?;
    let default_order = if args.has("start") { "S" } else { "P,t,-p" };
    let order = Order::<JobRow>::parse(setting(args, "sort", "SQUEUE_SORT").as_deref().unwrap_or(default_order))?;
    let each_task = args.has("array") || variable("SQUEUE_ARRAY").is_some();
    let each_partition = args.has("priority") || variable("SQUEUE_PRIORITY").is_some();
    let levels = layout.fields().map(|field| field.tag).chain(order.tags());
    let least = if each_partition { Level::Detail } else { Level::Summary };
    query.level = levels.fold(least, Level::max);
    query.grouped = true;
    listing::repeat(args, &controller.cluster(), |out, style| {
        let mut list = load(args, controller, &query)?;
        if each_partition {
            list.jobs = jobs::by_partition(list.jobs, &query.filter.partitions);
        }
        layout.print(out, &order.sort(&jobs::rows(list, each_task)), !args.has("noheader"), style);
        Ok(())
    })
}

fn list_steps(args: &Args, controller: &mut Controller, query: &JobQuery) -> Outcome {
    // The variables hold formats for jobs, whose letters steps may not have.
    let layout = listing::layout::<StepInfo>(args, "SQUEUE", Some(STEP_FORMAT), STEP_FORMAT)?;
    let order = Order::<StepInfo>::parse(args.text("sort").as_deref().unwrap_or("P,i"))?;
    listing::repeat(args, &controller.cluster(), |out, style| {
        layout.print(out, &order.sort(&controller.steps(query)?), !args.has("noheader"), style);
        Ok(())
    })
}

/// An unknown job is an error only when it is the one that was asked for.
fn load(args: &Args, controller: &mut Controller, query: &JobQuery) -> Result<JobList, Failure> {
    let mut list = if query.targets.len() > 1 { controller.known_jobs(query) } else { controller.jobs(query) }?;
    // To the controller a job in SPECIAL_EXIT is pending, so the two are told apart here.
    let words = items(setting(args, "states", "SQUEUE_STATES"));
    if !words.is_empty() && !query.filter.states.is_empty() {
        let wants_special = words.iter().any(|word| is_special_exit(word));
        let wants_pending = words.iter().any(|word| JobState::parse(word) == Some(JobState::Pending));
        let is_wanted = |job: &JobInfo| {
            if job.special_exit { wants_special } else { wants_pending || job.state != JobState::Pending }
        };
        list.jobs.retain(is_wanted);
        list.groups.retain(|group| is_wanted(&group.like));
    }
    Ok(list)
}

fn is_special_exit(word: &str) -> bool {
    ["SPECIAL_EXIT", "SE"].iter().any(|name| name.eq_ignore_ascii_case(word))
}

fn query(args: &Args) -> Result<JobQuery, Failure> {
    let list = |option, name| items(setting(args, option, name));
    let uid = |user: &String| selection::uid(user).ok_or_else(|| Failure::error(format!("Invalid user: {user}")));
    let uids = match args.iter().rfind(|given| matches!(given.name, "me" | "user")) {
        Some(given) if given.name == "me" => vec![selection::own_uid()],
        _ => list("user", "SQUEUE_USERS").iter().map(uid).collect::<Result<_, _>>()?,
    };
    let filter = JobFilter {
        uids,
        names: list("name", "SQUEUE_NAMES"),
        partitions: list("partition", "SQUEUE_PARTITION"),
        accounts: list("account", "SQUEUE_ACCOUNT"),
        qos: list("qos", "SQUEUE_QOS"),
        reservations: items(args.text("reservation")),
        wckeys: Vec::new(),
        cron: false,
        states: states(&list("states", "SQUEUE_STATES"), args.has("start"))?,
        nodes: args.text("nodelist").map(|nodes| if nodes == "localhost" { service::short_hostname() } else { nodes }),
    };
    let targets = targets(args)?;
    let all = listing::shows_hidden(args, "SQUEUE_ALL") || !targets.is_empty() || !filter.partitions.is_empty();
    Ok(JobQuery { targets, filter, licenses: list("licenses", "SQUEUE_LICENSES"), all, ..JobQuery::default() })
}

/// The values of `-j` and `-s` are optional, so one that follows a blank arrives as an operand.
fn targets(args: &Args) -> Result<Vec<Target>, Failure> {
    if !args.has("jobs") && !args.has("steps") {
        listing::refuse_operands(args)?;
    }
    let values = args.iter().filter(|given| matches!(given.name, "jobs" | "steps")).map(Given::text);
    let lists: Vec<String> = values.chain(args.words()).collect();
    selection::targets(&lists, |text| Failure::error(format!("Invalid job id: {text}")))
}

fn states(words: &[String], only_waiting: bool) -> Result<Vec<JobState>, Failure> {
    if words.iter().any(|word| word.eq_ignore_ascii_case("all")) {
        return Ok(Vec::new());
    }
    if words.is_empty() {
        let wanted = |state: &JobState| if only_waiting { *state == JobState::Pending } else { state.is_active() };
        return Ok(JobState::ALL.into_iter().filter(wanted).collect());
    }
    let read = |word: &String| {
        if is_special_exit(word) {
            return Ok(JobState::Pending);
        }
        let is_foreign = FOREIGN_STATES.split(' ').any(|state| state.eq_ignore_ascii_case(word));
        // Only the history has requeued attempts, so that state stands for all that match nothing.
        JobState::parse(word).or(is_foreign.then_some(JobState::Requeued)).ok_or_else(|| {
            Failure::error(format!("Invalid job state specified: {word}"))
                .and_error(format!("Valid job states include: {}", JobState::ALL.map(JobState::name).join(",")))
        })
    };
    words.iter().map(read).collect()
}
