//! sdiag: what the controller has done since it started.

use proto::query::Diagnostics;

use super::controller::Controller;
use super::document::{self, Syntax};
use super::listing;
use crate::command::{Command, Outcome, print};
use crate::failure::Failure;
use crate::options::{Args, CLUSTERS, Opt};
use crate::text::Clock;

pub(super) const COMMAND: Command = Command {
    name: "sdiag",
    about: "Show the controller's counters and how long scheduling takes",
    options: &[OPTIONS, document::OPTIONS],
    details: "Counters run from the controller's start. 'Agent queue' counts messages that wait to go to nodes, and\n\
              'DBD Agent queue' changes that wait to be committed.",
    run,
    ..Command::SLURM
};

const OPTIONS: &[Opt] = &[
    Opt::flag("a,all", "show the counters, which is the default"),
    Opt::flag("r,reset", ""),
    Opt::flag("i,sort-by-id,t,sort-by-time,T,sort-by-time2", "no effect: requests are not counted by type"),
    CLUSTERS,
];

fn run(args: &Args) -> Outcome {
    listing::refuse_operands(args)?;
    if args.has("reset") {
        return Err(Failure::error("--reset is not supported").note("the counters start again with the controller"));
    }
    let syntax = Syntax::of(args)?;
    let mut controller = Controller::new()?;
    let diagnostics = controller.diagnostics()?;
    match syntax {
        Some(syntax) => syntax.print(&controller.cluster(), json::diagnostics(&diagnostics))?,
        None => print(report(&diagnostics, &Clock::from_environment()))?,
    }
    Ok(0)
}

/// Monitoring tools match these labels, and tell the two schedulers' apart by their order.
fn report(counters: &Diagnostics, clock: &Clock) -> String {
    let Diagnostics { server_threads, connections, node_queue, store_queue, main, backfill, .. } = counters;
    let Diagnostics { submitted, started, completed, cancelled, failed, pending, running, backfilled, .. } = counters;
    let moment = |time| format!("{} ({time})", clock.banner(time));
    let now = moment(counters.now);
    let since = moment(counters.since);
    let rule = "*".repeat(55);
    let lines = [
        format!("{rule}\nsdiag output at {now}\nData since      {since}\n{rule}"),
        format!("Server thread count:  {server_threads}"),
        format!("Connection count:     {connections}"),
        format!("Agent queue size:     {node_queue}"),
        format!("DBD Agent queue size: {store_queue}\n"),
        format!("Jobs submitted: {submitted}"),
        format!("Jobs started:   {started}"),
        format!("Jobs completed: {completed}"),
        format!("Jobs canceled:  {cancelled}"),
        format!("Jobs failed:    {failed}\n"),
        format!("Job states ts:  {now}"),
        format!("Jobs pending:   {pending}"),
        format!("Jobs running:   {running}\n"),
        "Main schedule statistics (microseconds):".to_owned(),
        format!("\tLast cycle:   {}", main.last_micros),
        format!("\tMax cycle:    {}", main.max_micros),
        format!("\tTotal cycles: {}", main.cycles),
        format!("\tMean cycle:   {}", main.mean_micros),
        format!("\tMean depth cycle:  {}", main.mean_depth()),
        format!("\tCycles per minute: {}", counters.cycles_per_minute()),
        format!("\tLast queue length: {}\n", main.last_queue_length),
        "Backfilling stats".to_owned(),
        format!("\tTotal backfilled jobs (since last slurm start): {backfilled}"),
        format!("\tTotal backfilled jobs (since last stats cycle start): {backfilled}"),
        format!("\tTotal cycles: {}", backfill.cycles),
        format!("\tLast cycle when: {}", backfill.last_when.map_or("N/A".to_owned(), moment)),
        format!("\tLast cycle: {}", backfill.last_micros),
        format!("\tMax cycle:  {}", backfill.max_micros),
        format!("\tMean cycle: {}", backfill.mean_micros),
        format!("\tLast depth cycle: {}", backfill.last_depth),
        format!("\tDepth Mean: {}", backfill.mean_depth()),
        format!("\tLast queue length: {}\n", backfill.last_queue_length),
    ];
    lines.join("\n")
}
