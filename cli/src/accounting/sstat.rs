//! sstat: what running steps have used so far.

use itertools::Itertools;
use json::history::selectors;
use proto::accounting::{JobQuery, JobRecord, Row, StepRecord};
use proto::{JobId, Response, StepId, Usage, control};

use super::fields::{Cells, FIELDS, Notation, Read};
use super::requests::{each_page, filters, unexpected};
use super::table::{self, Field, Table, field};
use crate::client::Client;
use crate::command::{Command, Outcome, print};
use crate::failure::{self, Failure};
use crate::options::{Args, CLUSTERS, Opt};

const DEFAULT_FORMAT: &str = "JobID,AllocTRES,MaxVMSize,MaxVMSizeNode,MaxVMSizeTask,AveVMSize,MaxRSS,MaxRSSNode,\
    MaxRSSTask,AveRSS,\
    MaxPages,MaxPagesNode,MaxPagesTask,AvePages,MinCPU,MinCPUNode,MinCPUTask,AveCPU,NTasks,AveCPUFreq,ReqCPUFreqMin,\
    ReqCPUFreqMax,ReqCPUFreqGov,ConsumedEnergy,MaxDiskRead,MaxDiskReadNode,MaxDiskReadTask,AveDiskRead,MaxDiskWrite,\
    MaxDiskWriteNode,MaxDiskWriteTask,AveDiskWrite,TRESUsageInAve,TRESUsageInMax,TRESUsageInMaxNode,TRESUsageInMaxTask,\
    TRESUsageInMin,TRESUsageInMinNode,TRESUsageInMinTask,TRESUsageInTot,TRESUsageOutAve,TRESUsageOutMax,\
    TRESUsageOutMaxNode,TRESUsageOutMaxTask,TRESUsageOutMin,TRESUsageOutMinNode,TRESUsageOutMinTask,TRESUsageOutTot";

const OPTIONS: &[Opt] = &[
    Opt::value("j,jobs", "JOBS", "the jobs or steps, such as 7,8.0,9.batch"),
    Opt::flag("a,allsteps", "every running step, not only the first"),
    Opt::value("o,format,fields", "FIELDS", "the columns, as for sacct"),
    Opt::flag("i,pidformat", "list the processes on each node"),
    Opt::flag("v,verbose", "say which steps are asked"),
    Opt::flag("e,helpformat", "list the fields"),
    Opt::flag("noconvert", "print sizes in bytes"),
    Opt::value("units", "KMGTP", "print sizes in this unit"),
    CLUSTERS,
];

pub(super) const COMMAND: Command = Command {
    name: "sstat",
    about: "Show what running steps have used so far",
    operands: "[JOB[.STEP]...]",
    options: &[OPTIONS, table::OPTIONS],
    details: "Example:\n  sstat -a -j 7 -o JobID,MaxRSS,TRESUsageInAve%90\n",
    run,
    ..Command::SLURM
};

/// sacct's, with those that only a running step has.
fn all_fields() -> Vec<Field<Read>> {
    let own: [Field<Read>; 2] = [
        field("Nodelist", 20, |row, _| row.nodes().to_owned()),
        field("Pids", 20, |row, _| row.measured().map(|measured| measured.pids.iter().join(",")).unwrap_or_default()),
    ];
    let shared = FIELDS.iter().filter(|field| field.name != "NodeList").map(|field| Field { ..*field });
    shared.chain(own).sorted_by_key(|field| field.name.to_lowercase()).collect()
}

fn ask_nodes(client: &mut Client, job: JobId, step: StepId) -> Result<Vec<(String, Usage)>, Failure> {
    match client.call(&proto::Request::Control(control::Request::StepUsage { job, step }))? {
        Response::Control(control::Reply::Usage(nodes)) => Ok(nodes),
        _ => Err(unexpected()),
    }
}

/// Asks a running step's nodes, and fills in what they say.
pub(super) fn measure(client: &mut Client, job: JobId, step: &mut StepRecord) -> Result<(), Failure> {
    let nodes = ask_nodes(client, job, step.id)?;
    let nodes: Vec<(&str, &Usage)> = nodes.iter().map(|(name, usage)| (name.as_str(), usage)).collect();
    step.measured = proto::accounting::measure(&nodes, step.tasks);
    Ok(())
}

/// The step as measured or, `by_node`, its part on each node.
fn rows(client: &mut Client, job: JobId, mut step: StepRecord, by_node: bool) -> Result<Vec<StepRecord>, Failure> {
    if !by_node {
        measure(client, job, &mut step)?;
        return Ok(vec![step]);
    }
    let nodes = ask_nodes(client, job, step.id)?;
    let tasks = step.tasks.div_ceil(nodes.len().max(1) as u32);
    let part = |(name, usage): (String, Usage)| {
        let measured = proto::accounting::measure(&[(name.as_str(), &usage)], tasks);
        StepRecord { nodes: name, tasks, measured, ..step.clone() }
    };
    Ok(nodes.into_iter().map(part).collect())
}

fn run(args: &Args) -> Outcome {
    if args.has("helpformat") {
        return print(table::field_list(&all_fields())).map(|()| 0);
    }
    let mut wanted = filters(args).jobs("jobs")?;
    for item in args.words().iter().flat_map(|word| word.split(',')) {
        wanted.extend(selectors(item)?);
    }
    if wanted.is_empty() {
        return Err(Failure::error("You didn't give me any jobs to stat."));
    }
    let mut format = args.list("format");
    if args.has("pidformat") {
        format.push("JobID,Nodelist,Pids".to_owned());
    } else if format.is_empty() {
        format.push(DEFAULT_FORMAT.to_owned());
    }
    let fields = table::choose(&all_fields(), &format.join(","))?;
    let notation = Notation::of(args)?;
    let mut client = Client::new()?;
    let cluster = client.config().cluster_name.clone();
    let mut status = 0;
    let mut table = Table::new(args, table::headings(&fields));
    for selector in wanted {
        let mut jobs = Vec::<JobRecord>::new();
        let mut now = 0;
        each_page(&mut client, JobQuery { jobs: vec![selector], steps: true, ..JobQuery::default() }, |page| {
            now = page.now;
            jobs.extend(page.jobs);
        })?;
        for job in &mut jobs {
            job.steps.retain(|step| step.end.is_none());
        }
        if jobs.is_empty() && selector.step.is_none() {
            Failure::error(format!("couldn't get steps for JobId={}", selector.job)).note("no such job").report();
        } else if jobs.iter().all(|job| job.steps.is_empty()) {
            Failure::error(format!("No steps running for JobId={}", selector.job))
                .note("sacct shows finished steps")
                .report();
        }
        for mut job in jobs {
            let mut steps = std::mem::take(&mut job.steps);
            if !args.has("allsteps") {
                // The first of srun's steps is where the work is; the script stands in if there is none.
                steps.sort_by_key(|step| !matches!(step.id, StepId::Number(_)));
                steps.truncate(1);
            }
            for step in steps {
                if args.has("verbose") {
                    failure::info(format_args!("asking {} about StepId={}.{}", step.nodes, job.id, step.id));
                }
                let measured = rows(&mut client, job.id, step, args.has("pidformat")).unwrap_or_else(|failure| {
                    status = failure.report();
                    Vec::new()
                });
                for step in &measured {
                    let row = Row { job: &job, step: Some(step), cluster: &cluster, now };
                    table.row(fields.iter().map(|field| (field.read)(Cells(row), &notation)));
                }
            }
        }
    }
    table.finish().map(|()| status)
}
