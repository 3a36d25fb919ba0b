//! sdiag: what the controller has done since it started.

use std::cmp::Reverse;

use proto::control::Request;
use proto::query::{Diagnostics, RequestCount};

use super::controller::{self, Controller};
use super::document::{self, Syntax};
use super::listing;
use crate::command::{Command, Outcome, print};
use crate::options::{Args, CLUSTERS, Opt};
use crate::text::{Clock, clean};

pub(super) const COMMAND: Command = Command {
    name: "sdiag",
    about: "Show the controller's counters and how long scheduling takes",
    options: &[OPTIONS, document::OPTIONS],
    details: "Counters run from the controller's start, or the last reset. 'Agent queue' counts messages that wait\n\
              to go to nodes, and 'DBD Agent queue' changes that wait to be committed.",
    run,
    ..Command::SLURM
};

const OPTIONS: &[Opt] = &[
    Opt::flag("a,all", "show the counters, which is the default"),
    Opt::flag("r,reset", "start the counters again; for operators"),
    Opt::flag("i,sort-by-id", "list requests by their type's or user's number, not the most frequent first"),
    Opt::flag("t,sort-by-time", "list first the requests that took longest in all"),
    Opt::flag("T,sort-by-time2", "list first the requests that took longest on average"),
    CLUSTERS,
];

fn run(args: &Args) -> Outcome {
    listing::refuse_operands(args)?;
    let syntax = Syntax::of(args)?;
    let mut controller = Controller::new()?;
    if args.has("reset") {
        let refused = |refusal| controller::failure("slurm_reset_statistics", &refusal).status(255);
        controller.control(Request::ResetStatistics).map_err(refused)?;
        return print("Reset scheduling statistics\n").map(|()| 0);
    }
    let mut diagnostics = controller.diagnostics()?;
    for requests in [&mut diagnostics.requests_by_type, &mut diagnostics.requests_by_user] {
        match args.iter().rfind(|given| given.name.starts_with("sort-by")).map(|given| given.name) {
            Some("sort-by-id") => requests.sort_by_key(|total| total.id),
            Some("sort-by-time") => requests.sort_by_key(|total| Reverse(total.micros)),
            Some(_) => requests.sort_by_key(|total| Reverse(total.mean_micros())),
            None => {}
        }
    }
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
        format!(
            "\tTotal backfilled jobs (since last slurm start): {}",
            counters.backfilled_since_start.max(*backfilled)
        ),
        format!("\tTotal backfilled jobs (since last stats cycle start): {backfilled}"),
        format!("\tTotal cycles: {}", backfill.cycles),
        format!("\tLast cycle when: {}", backfill.last_when.map_or("N/A".to_owned(), moment)),
        format!("\tLast cycle: {}", backfill.last_micros),
        format!("\tMax cycle:  {}", backfill.max_micros),
        format!("\tMean cycle: {}", backfill.mean_micros),
        format!("\tLast depth cycle: {}", backfill.last_depth),
        format!("\tDepth Mean: {}", backfill.mean_depth()),
        format!("\tLast queue length: {}\n", backfill.last_queue_length),
        format!("Remote Procedure Call statistics by message type\n{}", requests(&counters.requests_by_type, 40, 5)),
        format!("Remote Procedure Call statistics by user\n{}", requests(&counters.requests_by_user, 16, 8)),
    ];
    lines.join("\n")
}

fn requests(totals: &[RequestCount], name_width: usize, id_width: usize) -> String {
    let mut text = String::new();
    for total in totals {
        let RequestCount { name, id, count, micros } = total;
        text += &format!("\t{:<name_width$}({id:>id_width$}) ", clean(name));
        text += &format!("count:{count:<6} ave_time:{:<6} total_time:{micros}\n", total.mean_micros());
    }
    text
}
