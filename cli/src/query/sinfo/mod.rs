//! sinfo: lists partitions and the state of their nodes.

mod document;
mod fields;
mod group;
mod state;

use conf::units::format_seconds;
use proto::query::{NodeFlag, NodeQuery, ReservationInfo};

use self::group::{Group, Splits};
use super::cell::Style;
use super::controller::Controller;
use super::document::Syntax;
use super::format::{Layout, Order, describe_fields};
use super::listing::{self, items, setting, variable};
use crate::command::{Command, Outcome, print};
use crate::failure::Failure;
use crate::options::{Args, Opt};
use crate::text::{Clock, Output, clean};

pub(super) const COMMAND: Command = Command {
    name: "sinfo",
    about: "List partitions and the state of their nodes",
    options: &[OPTIONS, listing::OPTIONS, super::document::OPTIONS, listing::ONE_CLUSTER],
    details: DETAILS,
    run,
    ..Command::SLURM
};

const OPTIONS: &[Opt] = &[
    Opt::flag("N,Node", "give each node a line for each of its partitions"),
    Opt::flag("s,summarize", "give each partition one line"),
    Opt::flag("R,list-reasons", "list why nodes are down or drained"),
    Opt::flag("T,reservation", "list reservations instead"),
    Opt::value("p,partition,partitions", "NAMES", "only these partitions"),
    Opt::value("n,nodes", "HOSTS", "only these nodes"),
    Opt::value("t,states", "STATES", "only nodes in one of these states; A&B needs both, and ~A or !A is not A"),
    Opt::flag("d,dead", "only nodes that do not respond"),
    Opt::flag("r,responding", "only nodes that respond"),
    Opt::flag("a,all", "also partitions that are hidden or closed to you"),
    Opt::flag("hide", "leave those out, which is the default"),
    Opt::flag("F,future", "also nodes in state FUTURE"),
    Opt::flag("e,exact", "put nodes of different sizes on different lines"),
];

const DETAILS: &str = "\
Nodes share a line when they agree in the chosen fields. Common fields, as -o letter and -O name:
  %P Partition    %l Time        %D Nodes      %N NodeList    %T StateLong   %E Reason
  %c CPUs         %C CPUsState   %m Memory     %f Features    %G Gres        GresUsed

Marks after a state: * not responding, ~ powered down, # powering up, % powering down,
! to be powered down, $ in maintenance, + jobs completing.

Variables, which options override: SINFO_FORMAT, SINFO_PARTITION, SINFO_SORT, SINFO_ALL and
SINFO_FUTURE.

Example:
  sinfo -N -O NodeList,Gres:30,GresUsed:30

'trestle gpus' lists each GPU.";

const DEFAULT_FORMAT: &str = "%#P %.5a %.10l %.6D %.6t %N";

fn preset(args: &Args) -> Option<&'static str> {
    let (short, long) = if args.has("summarize") {
        return Some("%#P %.5a %.10l %.16F %N");
    } else if args.has("Node") {
        (Some("%#N %.6D %.#P %6t"), "%#N %.6D %.#P %.11T %4c %.8z %.6m %.8d %.6w %.8f %20E")
    } else if args.has("list-reasons") {
        (Some("%20E %9u %19H %N"), "%20E %12U %19H %6t %N")
    } else {
        (None, "%#P %.5a %.10l %.10s %.4r %.8h %.10g %.6D %.11T %.11i %N")
    };
    if args.has("long") { Some(long) } else { short }
}

fn run(args: &Args) -> Outcome {
    if args.has("helpformat") {
        return print(describe_fields::<Group>()).map(|()| 0);
    }
    if args.has("helpstate") {
        return print(state::names().flat_map(|name| [name, "\n"]).collect::<String>()).map(|()| 0);
    }
    listing::refuse_operands(args)?;
    let syntax = Syntax::of(args)?;
    let header = !args.has("noheader");
    let selection = Selection::new(args)?;
    let default_order = if args.has("Node") { "N" } else { "#P,-t" };
    let order = Order::<Group>::parse(setting(args, "sort", "SINFO_SORT").as_deref().unwrap_or(default_order))?;
    let mut controller = Controller::new()?;
    let cluster = controller.cluster();
    match (syntax, args.has("reservation")) {
        (None, false) => {
            let layout = listing::layout(args, "SINFO", preset(args), DEFAULT_FORMAT)?;
            listing::repeat(args, &cluster, |out, style| {
                layout.print(out, &order.sort(&selection.groups(&mut controller, &layout, style)?), header, style);
                Ok(())
            })
        }
        (None, true) => listing::repeat(args, &cluster, |out, style| {
            print_reservations(out, &controller.reservations()?, header, &style.clock);
            Ok(())
        }),
        (Some(syntax), false) => {
            let style = Style { clock: Clock::from_environment(), convert_sizes: false };
            let selection = Selection { exact: true, ..selection };
            let groups = selection.groups(&mut controller, &Layout::long(document::FIELDS)?, &style)?;
            syntax.print(&cluster, document::body(&order.sort(&groups))).map(|()| 0)
        }
        (Some(syntax), true) => syntax.print(&cluster, json::reservations(&controller.reservations()?)).map(|()| 0),
    }
}

/// Which nodes to show, and how finely.
struct Selection {
    query: NodeQuery,
    partitions: Vec<String>,
    states: state::Filter,
    responding: Option<bool>,
    exact: bool,
    each_node: bool,
}

impl Selection {
    fn new(args: &Args) -> Result<Self, Failure> {
        let partitions = items(setting(args, "partition", "SINFO_PARTITION"));
        let default_states = if args.has("list-reasons") { "down,drain,fail" } else { "" };
        let query = NodeQuery {
            nodes: args.text("nodes"),
            all: listing::shows_hidden(args, "SINFO_ALL") || !partitions.is_empty(),
            future: args.has("future") || variable("SINFO_FUTURE").is_some(),
        };
        let liveness = args.iter().rfind(|given| matches!(given.name, "dead" | "responding"));
        Ok(Self {
            query,
            partitions,
            states: state::Filter::parse(args.text("states").as_deref().unwrap_or(default_states))?,
            responding: liveness.map(|given| given.name == "responding"),
            exact: args.has("exact"),
            each_node: args.has("Node"),
        })
    }

    fn groups(
        &self,
        controller: &mut Controller,
        layout: &Layout<Group>,
        style: &Style,
    ) -> Result<Vec<Group>, Failure> {
        let mut list = controller.nodes(&self.query)?;
        if list.partitions.is_empty() {
            // PrivateData may be hiding them, which this request reports.
            list.partitions = controller.partitions(self.query.all)?;
        }
        list.partitions.retain(|partition| self.partitions.is_empty() || self.partitions.contains(&partition.name));
        list.nodes.retain(|node| {
            self.states.admits(node) && self.responding != Some(node.state.has(NodeFlag::NotResponding))
        });
        let splits = |tag| tag != Splits::Never && (self.exact || tag != Splits::IfExact);
        let fields: Vec<_> = layout.fields().filter(|field| splits(field.tag)).collect();
        Ok(group::groups(list, &fields, self.each_node, style))
    }
}

fn print_reservations(out: &mut Output, reservations: &[ReservationInfo], header: bool, clock: &Clock) {
    if reservations.is_empty() && header {
        return out.line("No reservations in the system");
    }
    let width = reservations.iter().map(|reservation| clean(&reservation.name).chars().count()).fold(9, usize::max);
    let mut line = |[name, state, start, end, duration, nodes]: [&str; 6]| {
        out.line(&format!("{name:<width$}  {state:>8}  {start:>19}  {end:>19}  {duration:>11}  {nodes}"));
    };
    if header {
        line(["RESV_NAME", "STATE", "START_TIME", "END_TIME", "DURATION", "NODELIST"]);
    }
    for reservation in reservations {
        let start = clock.format(reservation.start);
        let end = clock.format(reservation.end);
        let duration = format_seconds(reservation.end.abs_diff(reservation.start));
        line([&clean(&reservation.name), reservation.state(), &start, &end, &duration, &clean(&reservation.nodelist)]);
    }
}
