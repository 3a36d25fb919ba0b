//! sattach: joins the streams of a step that runs.

use std::time::Duration;

use itertools::Itertools;
use proto::stream::ToStep;
use proto::{StepGrant, StepId};

use super::chosen::Chosen;
use super::jobs::{self, failed};
use super::refusals;
use super::relay::{self, Audience, Feed, Printer, Relay, Rules};
use super::signals::Signals;
use crate::client::Client;
use crate::command::{Command, Outcome, print};
use crate::failure::Failure;
use crate::options::{Args, Opt};

pub(super) const COMMAND: Command = Command {
    name: "sattach",
    about: "Attach to the input and output of a running step",
    operands: "JOB.STEP",
    options: &[&[
        Opt::flag("l,label", "start each line of output with the task's rank"),
        Opt::flag("layout", "print the step's nodes and tasks, and do not attach"),
        Opt::value("output-filter", "RANK", "show only this task's standard output"),
        Opt::value("error-filter", "RANK", "show only this task's standard error"),
        Opt::value("input-filter", "RANK", "refused: input goes to the tasks that srun's --input chose").refused(),
        Opt::flag("pty", "pass every key to the terminal of a step that was started with --pty"),
        Opt::flag("Q,quiet", "print only errors and warnings"),
        Opt::flag("v,verbose", "list the options in force"),
        Opt::flag("u,usage", "show a brief usage message"),
    ]],
    details: "Ctrl-C detaches and leaves the step running. The end of piped input ends the tasks' input.",
    run,
    ..Command::SLURM
};

fn run(args: &Args) -> Outcome {
    let mut chosen = Chosen::gather(&COMMAND, Vec::new(), args);
    chosen.settle(&COMMAND)?;
    let usage = |cause: String| Failure::error("Failed to parse stepid from command line options").note(cause);
    let target = match args.words().as_slice() {
        [word] => jobs::parse_target(word).map_err(|cause| refusals::of_job_id(word).note(cause))?,
        _ => return Err(Failure::error("too many parameters").note("name one step, such as 7.0")),
    };
    let step =
        target.step.ok_or_else(|| usage(format!("name a step, such as {}.0; 'squeue -s' lists them", target.job)))?;
    if matches!(step, StepId::Batch | StepId::Extern) {
        return Err(
            Failure::error("Cannot be used with extern or batch steps").note("'trestle logs' shows a script's output")
        );
    }
    let only = [chosen.number("output-filter", 0)?, chosen.number("error-filter", 0)?];
    let mut client = Client::new()?;
    let grant = jobs::resolve(&mut client, &target)
        .and_then(|job| jobs::running_step(&mut client, job, step))
        .map_err(|refusal| failed("Could not get job step info", refusal))?;
    if chosen.has("layout") {
        return print(layout(&grant)).map(|()| 0);
    }

    let mut printer = Printer::new(None, None, chosen.has("label").then(|| relay::task_count(&grant)));
    printer.only = only;
    let rules = Rules {
        dial_timeout: Duration::from_secs(client.config().message_timeout_secs.into()),
        silence_limit: client.config().silence_limit(),
        quiet: chosen.has("quiet"),
        raw_terminal: chosen.has("pty"),
        attached: true,
        ..Rules::default()
    };
    let openings = vec![ToStep::Attach; grant.nodes.len()];
    Relay::new(&grant, openings, Feed::new(None, Audience::All), printer, rules).run(&mut client, &Signals::catch()?)
}

fn layout(grant: &StepGrant) -> String {
    let tasks = relay::task_count(grant);
    let nodes = grant.nodes.len();
    let names = conf::hostlist::compress(grant.nodes.iter().map(|node| &node.name));
    let mut text = format!("Job step layout:\n\t{tasks} tasks, {nodes} nodes ({names})\n\n");
    for (index, node) in grant.nodes.iter().enumerate() {
        let ranks = node.ranks.iter().join(" ");
        text += &format!("\tNode {index} ({}), {} task(s): {ranks}\n", node.name, node.ranks.len());
    }
    text
}
