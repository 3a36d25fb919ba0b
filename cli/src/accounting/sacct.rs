//! sacct: jobs and steps, past and present.

use itertools::Itertools;
use proto::accounting::{JobQuery, JobRecord, Reply, Request, Row};
use proto::{JobState, Time};

use super::fields::{Cells, FIELDS, Notation};
use super::requests::{ask, each_page, filters, tres_ids, unexpected};
use super::table::{self, Table};
use crate::client::Client;
use crate::command::{Command, Outcome, print};
use crate::failure::{self, Failure};
use crate::options::{Args, CLUSTERS, Opt};
use crate::query::document::{self, Syntax};
use crate::text::clean;

const DEFAULT_FORMAT: &str = "JobID,JobName,Partition,Account,AllocCPUS,State,ExitCode";
const BRIEF_FORMAT: &str = "JobID,State,ExitCode";
const LONG_FORMAT: &str = "JobID,JobIDRaw,JobName,Partition,MaxVMSize,MaxVMSizeNode,MaxVMSizeTask,AveVMSize,MaxRSS,\
    MaxRSSNode,MaxRSSTask,AveRSS,MaxPages,MaxPagesNode,MaxPagesTask,AvePages,MinCPU,MinCPUNode,MinCPUTask,AveCPU,NTasks,\
    AllocCPUS,Elapsed,State,ExitCode,AveCPUFreq,ReqCPUFreqMin,ReqCPUFreqMax,ReqCPUFreqGov,ReqMem,ConsumedEnergy,\
    MaxDiskRead,MaxDiskReadNode,MaxDiskReadTask,AveDiskRead,MaxDiskWrite,MaxDiskWriteNode,MaxDiskWriteTask,AveDiskWrite,\
    ReqTRES,AllocTRES,TRESUsageInAve,TRESUsageInMax,TRESUsageInMaxNode,TRESUsageInMaxTask,TRESUsageInMin,\
    TRESUsageInMinNode,TRESUsageInMinTask,TRESUsageInTot,TRESUsageOutMax,TRESUsageOutMaxNode,TRESUsageOutMaxTask,\
    TRESUsageOutAve,TRESUsageOutTot";

const FILTERS: &[Opt] = &[
    Opt::value("j,jobs", "JOBS", "only these jobs or steps, such as 7,8_3,9.batch"),
    Opt::flag("a,allusers", "the jobs of every user"),
    Opt::value("u,user,uid,users", "USERS", "only the jobs of these users"),
    Opt::value("g,group,gid", "GROUPS", "only the jobs of these groups"),
    Opt::value("A,accounts", "ACCOUNTS", "only jobs in these accounts"),
    Opt::value("x,associations", "IDS", "only jobs of these associations"),
    Opt::value("r,partition", "NAMES", "only jobs in these partitions"),
    Opt::value("q,qos", "NAMES", "only jobs with these QOS"),
    Opt::value("name", "NAMES", "only jobs with these names"),
    Opt::value("W,wckeys", "KEYS", "only jobs with these wckeys"),
    Opt::value("C,constraints", "FEATURES", "only jobs that asked for all these features"),
    Opt::value("R,reason", "REASONS", "only jobs that wait for these reasons"),
    Opt::value("F,flags", "FLAGS", "only jobs started by SchedMain or by SchedBackfill"),
    Opt::value("N,nodelist", "NODES", "only jobs that ran on any of these nodes"),
    Opt::value("I,ncpus", "MIN[-MAX]", "only jobs with this many CPUs"),
    Opt::value("i,nnodes", "MIN[-MAX]", "only jobs with this many nodes"),
    Opt::value("k,timelimit-min", "TIME", "only jobs with this time limit or, with -K, at least this"),
    Opt::value("K,timelimit-max", "TIME", "only jobs with at most this time limit"),
    Opt::value("s,state", "STATES", "only jobs that were in these states during the period"),
    Opt::value("S,starttime", "TIME", "the period's start: by default midnight, now with -s, and ever with -j"),
    Opt::value("E,endtime", "TIME", "the period's end"),
    Opt::flag("D,duplicates", "every attempt of a requeued job"),
    Opt::flag("X,allocations", "jobs without their steps"),
];

const OUTPUT: &[Opt] = &[
    Opt::value("o,format,fields", "FIELDS", "the columns, as in JobID,JobName%30; SACCT_FORMAT is the default"),
    Opt::flag("b,brief", "the columns JobID, State and ExitCode"),
    Opt::flag("l,long", "columns for all that was measured"),
    Opt::flag("e,helpformat", "list the fields"),
    Opt::flag("helpstate", "list the states"),
    Opt::value("delimiter", "TEXT", "what -p and -P use in place of |"),
    Opt::value("units", "KMGTP", "print sizes in this unit"),
    Opt::flag("noconvert", "print sizes in the unit that they are kept in"),
    Opt::flag("array", "a row for each task of a pending array"),
    Opt::optional("whole-hetjob", "yes|no", "with -j, every component of a heterogeneous job, or only those named"),
    Opt::flag("T,truncate", "cut start and end times to the period"),
    Opt::flag("expand-patterns", "print StdOut, StdErr and StdIn as paths"),
    Opt::flag("B,batch-script", "print the scripts of the jobs of -j"),
    Opt::flag("env-vars", "print the environments of the jobs of -j"),
    Opt::flag("v,verbose", "say which period is searched"),
    CLUSTERS,
    Opt::flag("L,allclusters", "the jobs of all clusters"),
    Opt::flag("c,completion", ""),
    Opt::value("f,file", "FILE", ""),
    Opt::flag("local", ""),
    Opt::flag("federation", ""),
    Opt::flag("use-local-uid", ""),
];

pub(super) const COMMAND: Command = Command {
    name: "sacct",
    about: "Show jobs and steps, past and present, and what they used",
    options: &[FILTERS, OUTPUT, table::OPTIONS, document::OPTIONS],
    details: "Examples:\n  sacct -j 7 -o JobID,State,Elapsed,MaxRSS,AllocTRES%60\n  sacct -aX -S now-7days -E now -s failed,timeout\n",
    run,
    ..Command::SLURM
};

fn run(args: &Args) -> Outcome {
    if args.has("helpformat") {
        return print(table::field_list(FIELDS)).map(|()| 0);
    }
    if args.has("helpstate") {
        return print(JobState::ALL.map(|state| format!("{}\n", state.name())).concat()).map(|()| 0);
    }
    if let Some(word) = args.words().first() {
        return Err(Failure::error(format!("Unknown arguments: {word}")).note("jobs are named with -j"));
    }
    if args.has("completion") || args.has("file") {
        return Err(Failure::error("--completion and --file are not supported")
            .note("the history has every job that a completion log has; leave the option out"));
    }
    let notation = Notation::of(args)?;
    let mut query = filters(args).query(notation.clock.now())?;
    if !args.has("allusers") && query.uids.is_empty() && query.jobs.is_empty() && service::own_ids().0 != 0 {
        query.uids.push(service::own_ids().0);
    }
    let fields = table::choose(FIELDS, &format(args))?;
    let postprocess = Postprocess::of(args, &query)?;
    if args.has("verbose") {
        let start = notation.clock.format_or(query.start, "Epoch 0");
        let end = notation.clock.format_or(query.end, "now");
        failure::info(format_args!("Jobs eligible in the time window from {start} to {end}"));
    }
    let mut client = Client::new()?;
    if args.has("whole-hetjob") && !query.jobs.is_empty() {
        regroup(&mut client, &mut query, &args.text("whole-hetjob").unwrap_or_default())?;
    }
    if args.has("batch-script") || args.has("env-vars") {
        return print_stored(&mut client, query, args);
    }
    if let Some(syntax) = Syntax::of(args)? {
        let ids = tres_ids(&mut client)?;
        let mut jobs = Vec::new();
        each_page(&mut client, query, |page| {
            for job in page.jobs.into_iter().flat_map(|job| postprocess.apply(job, page.now)) {
                let row = Row { job: &job, step: None, cluster: &page.cluster, now: page.now };
                jobs.push(json::history::job(row, &ids));
            }
        })?;
        return syntax.print(&client.config().cluster_name, [("jobs", jobs)].into_iter().collect()).map(|()| 0);
    }
    let mut table = Table::new(args, table::headings(&fields));
    let selectors = query.jobs.clone();
    let names_steps = query.steps && selectors.iter().any(|selector| selector.step.is_some());
    each_page(&mut client, query, |page| {
        for job in page.jobs.into_iter().flat_map(|job| postprocess.apply(job, page.now)) {
            let mut print_row = |step| {
                let row = Row { job: &job, step, cluster: &page.cluster, now: page.now };
                table.row(fields.iter().map(|field| (field.read)(Cells(row), &notation)));
            };
            if !names_steps || selectors.iter().any(|selector| selector.step.is_none() && selector.names(&job)) {
                print_row(None);
            }
            for step in &job.steps {
                print_row(Some(step));
            }
        }
    })?;
    table.finish().map(|()| 0)
}

/// Makes each selector that names part of a heterogeneous job name all of it or, for `no`, just one component.
fn regroup(client: &mut Client, query: &mut JobQuery, answer: &str) -> Result<(), Failure> {
    let whole = match answer.to_lowercase().as_str() {
        "" | "yes" | "y" => true,
        "no" | "n" => false,
        _ => return Err(Failure::error(format!("Invalid --whole-hetjob value \"{answer}\"")).note("write yes or no")),
    };
    let mut selectors = query.jobs.clone();
    each_page(client, JobQuery { steps: false, ..query.clone() }, |page| {
        for job in page.jobs.iter().filter(|job| job.het_id.is_some()) {
            for selector in selectors.iter_mut().filter(|selector| selector.names(job)) {
                if whole || selector.job == job.id {
                    selector.job = job.family();
                    selector.offset = if whole { None } else { job.het_offset() };
                }
            }
        }
    })?;
    query.jobs = selectors;
    Ok(())
}

fn format(args: &Args) -> String {
    let mut parts = args.iter().filter_map(|given| match given.name {
        "format" => Some(given.text()),
        "brief" => Some(BRIEF_FORMAT.to_owned()),
        "long" => Some(LONG_FORMAT.to_owned()),
        _ => None,
    });
    let given = parts.join(",");
    if !given.is_empty() {
        return given;
    }
    std::env::var("SACCT_FORMAT").ok().filter(|format| !format.is_empty()).unwrap_or(DEFAULT_FORMAT.to_owned())
}

/// What the command does to records before it prints them.
struct Postprocess {
    unfolds: bool,
    /// The period to cut times to.
    period: Option<(Time, Time)>,
    flags: Vec<String>,
}

impl Postprocess {
    fn of(args: &Args, query: &JobQuery) -> Result<Self, Failure> {
        let flags = args.list("flags");
        let known = ["SchedMain", "SchedBackfill", "SchedSubmit", "StartReceived"];
        if let Some(flag) = flags.iter().find(|flag| !known.iter().any(|name| name.eq_ignore_ascii_case(flag))) {
            return Err(Failure::error(format!("Invalid job flag: {flag}")).note(known.join(", ")));
        }
        let period = args.has("truncate").then(|| (query.start.unwrap_or(0), query.end.unwrap_or(Time::MAX)));
        Ok(Self { unfolds: args.has("array"), period, flags })
    }

    fn apply(&self, mut job: JobRecord, now: Time) -> Vec<JobRecord> {
        let own = Row { job: &job, step: None, cluster: "", now }.flags();
        let has_flag = |flag: &String| own.iter().any(|name| name.eq_ignore_ascii_case(flag));
        if !self.flags.is_empty() && !self.flags.iter().any(has_flag) {
            return Vec::new();
        }
        if let Some((from, to)) = self.period {
            job.truncate(from, to, now);
        }
        let folded = if self.unfolds { job.array_pending.as_deref() } else { None };
        let tasks = folded.and_then(|text| conf::TaskSet::parse(text.split('%').next()?, u32::MAX).ok());
        let Some(tasks) = tasks else { return vec![job] };
        tasks.iter().map(|task| JobRecord { array_task: Some(task), array_pending: None, ..job.clone() }).collect()
    }
}

fn print_stored(client: &mut Client, query: JobQuery, args: &Args) -> Outcome {
    let environment = args.has("env-vars");
    if environment && args.has("batch-script") {
        return Err(Failure::error("Options --batch-script and --env-vars are mutually exclusive"));
    }
    if query.jobs.is_empty() {
        let what = if environment { "environments" } else { "scripts" };
        let phrase = format!("When requesting job {what} you must also request specific jobs with the '-j' option.");
        return Err(Failure::error(phrase));
    }
    let mut jobs = Vec::new();
    each_page(client, JobQuery { steps: false, ..query }, |page| {
        let id = |job| Row { job, step: None, cluster: "", now: 0 }.id();
        jobs.extend(page.jobs.iter().map(|job| (job.family(), id(job))));
    })?;
    for (job, id) in jobs {
        let Reply::Text(text) = ask(client, Request::Stored { job, environment })? else { return Err(unexpected()) };
        if !args.has("noheader") {
            let title = if environment { "Environment used for" } else { "Batch Script for" };
            print(format!("{title} {id}\n{}\n", "-".repeat(80)))?;
        }
        match text {
            Some(text) if std::io::IsTerminal::is_terminal(&std::io::stdout()) => {
                let line = |line: &str| line.split('\t').map(clean).join("\t") + "\n";
                print(text.lossy().lines().map(line).collect::<String>())?;
            }
            Some(text) => print([&text[..], if text.ends_with(b"\n") { b"" } else { b"\n" }].concat())?,
            None => {
                print("NONE\n")?;
                let flag = if environment { "job_env" } else { "job_script" };
                failure::hint(format_args!("it is kept only for batch jobs, under AccountingStoreFlags={flag}"));
            }
        }
    }
    Ok(0)
}
