//! sstat: what running steps have used so far.

use json::history::selectors;
use proto::accounting::{JobQuery, JobRecord, Row, StepRecord};
use proto::{JobId, Response, StepId, Usage, control};

use super::fields::{Cells, FIELDS, Notation};
use super::requests::{each_page, filters, unexpected};
use super::table::{self, Table};
use crate::client::Client;
use crate::command::{Command, Outcome, print};
use crate::failure::Failure;
use crate::options::{Args, CLUSTERS, Opt};

const DEFAULT_FORMAT: &str = "JobID,MaxVMSize,MaxVMSizeNode,MaxVMSizeTask,AveVMSize,MaxRSS,MaxRSSNode,MaxRSSTask,AveRSS,\
    MaxPages,MaxPagesNode,MaxPagesTask,AvePages,MinCPU,MinCPUNode,MinCPUTask,AveCPU,NTasks,AveCPUFreq,ReqCPUFreqMin,\
    ReqCPUFreqMax,ReqCPUFreqGov,ConsumedEnergy,MaxDiskRead,MaxDiskReadNode,MaxDiskReadTask,AveDiskRead,MaxDiskWrite,\
    MaxDiskWriteNode,MaxDiskWriteTask,AveDiskWrite,TRESUsageInAve,TRESUsageInMax,TRESUsageInMaxNode,TRESUsageInMaxTask,\
    TRESUsageInMin,TRESUsageInMinNode,TRESUsageInMinTask,TRESUsageInTot,TRESUsageOutAve,TRESUsageOutMax,\
    TRESUsageOutMaxNode,TRESUsageOutMaxTask,TRESUsageOutMin,TRESUsageOutMinNode,TRESUsageOutMinTask,TRESUsageOutTot";

const OPTIONS: &[Opt] = &[
    Opt::value("j,jobs", "JOBS", "the jobs or steps, such as 7,8.0,9.batch"),
    Opt::flag("a,allsteps", "every running step, not only the first"),
    Opt::value("o,format,fields", "FIELDS", "the columns, as for sacct"),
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

/// Asks a running step's nodes, and fills in what they say.
pub(super) fn measure(client: &mut Client, job: JobId, step: &mut StepRecord) -> Result<(), Failure> {
    let request = proto::Request::Control(control::Request::StepUsage { job, step: step.id });
    let Response::Control(control::Reply::Usage(nodes)) = client.call(&request)? else { return Err(unexpected()) };
    let nodes: Vec<(&str, &Usage)> = nodes.iter().map(|(name, usage)| (name.as_str(), usage)).collect();
    step.measured = proto::accounting::measure(&nodes, step.tasks);
    Ok(())
}

fn run(args: &Args) -> Outcome {
    if args.has("helpformat") {
        return print(table::field_list(FIELDS)).map(|()| 0);
    }
    let mut wanted = filters(args).jobs("jobs")?;
    for item in args.words().iter().flat_map(|word| word.split(',')) {
        wanted.extend(selectors(item)?);
    }
    if wanted.is_empty() {
        return Err(Failure::error("You didn't give me any jobs to stat."));
    }
    let format = Some(args.list("format").join(",")).filter(|format| !format.is_empty());
    let fields = table::choose(FIELDS, format.as_deref().unwrap_or(DEFAULT_FORMAT))?;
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
        if jobs.iter().all(|job| job.steps.is_empty()) {
            Failure::error(format!("no steps running for job {}", selector.job))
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
            for mut step in steps {
                match measure(&mut client, job.id, &mut step) {
                    Ok(()) => {
                        let row = Row { job: &job, step: Some(&step), cluster: &cluster, now };
                        table.row(fields.iter().map(|field| (field.read)(Cells(row), &notation)));
                    }
                    Err(failure) => status = failure.report(),
                }
            }
        }
    }
    table.finish().map(|()| status)
}
