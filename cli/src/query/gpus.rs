//! `trestle gpus`: a line for each GPU, and draining one.

use itertools::Itertools;
use proto::control::Request;
use proto::query::{DeviceHolder, DeviceInfo};

use super::controller::Controller;
use super::document::Syntax;
use crate::command::{Outcome, print};
use crate::failure::Failure;
use crate::text::{Output, aligned};

#[derive(clap::Args)]
#[command(after_help = DETAILS, override_usage = "trestle gpus [OPTIONS] [drain|resume NODE:INDEX...]")]
pub(crate) struct Gpus {
    #[command(subcommand)]
    action: Option<Action>,
    /// Only the GPUs of these nodes
    #[arg(short = 'w', long, value_name = "HOSTS")]
    nodelist: Option<String>,
    /// Only GPUs that a job of yours could have now
    #[arg(long)]
    free: bool,
    /// Devices of this name, such as a plugin's
    #[arg(long, value_name = "NAME", default_value = gres::GPU, global = true)]
    gres: String,
    /// Why a GPU is drained
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, global = true)]
    reason: Option<String>,
    /// Print no header
    #[arg(long)]
    noheader: bool,
    /// Print JSON, with each GPU's id, files and attributes
    #[arg(long)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Close GPUs to new jobs
    Drain(Devices),
    /// Open GPUs that were drained or left out, and forget their Xids
    Resume(Devices),
}

#[derive(clap::Args)]
struct Devices {
    #[arg(value_name = "NODE:INDEX", required = true)]
    devices: Vec<String>,
}

const DETAILS: &str = "\
A drained GPU takes no new job; the one on it goes on, and so do the node's other GPUs.
A dash stands for a figure that nothing measures.

Examples:
  trestle gpus --free
  trestle gpus drain g1:2 --reason='fan is loud'
  trestle gpus resume g[1-2]:0-3";

const HEADER: [&str; 11] =
    ["NODE", "GPU", "MODEL", "HEALTH", "JOB", "USER", "SHARE", "UTIL", "MEMORY", "POWER", "NOTE"];

impl Gpus {
    pub fn run(self) -> Outcome {
        match (&self.action, &self.reason) {
            (None, None) => list(&self),
            (Some(Action::Drain(named)), Some(reason)) if !reason.trim().is_empty() => {
                set_drain_reason(&self.gres, &named.devices, Some(reason.clone()))
            }
            (Some(Action::Drain(_)), _) => Err(Failure::error("draining a GPU needs --reason")),
            (Some(Action::Resume(named)), None) => set_drain_reason(&self.gres, &named.devices, None),
            (_, Some(_)) => Err(Failure::error("--reason goes only with drain")),
        }
    }
}

fn list(args: &Gpus) -> Outcome {
    let mut devices = Controller::new()?.devices(args.nodelist.clone())?;
    devices.retain(|device| device.name == args.gres && (!args.free || device.is_free));
    if args.json {
        return print(Syntax::JSON.text(&json::devices(&devices))).map(|()| 0);
    }
    let header = (!args.noheader).then(|| HEADER.map(str::to_owned));
    let rows: Vec<_> = header.into_iter().chain(devices.iter().map(row)).collect();
    let mut out = Output::default();
    aligned(&rows).for_each(|line| out.line(&line));
    out.finish()?;
    Ok(0)
}

fn row(device: &DeviceInfo) -> [String; HEADER.len()] {
    let or_dash = |text: String| if text.is_empty() { "-".to_owned() } else { text };
    let holders = |part: fn(&DeviceHolder) -> String| or_dash(device.holders.iter().map(part).join(","));
    let live = device.live.clone().unwrap_or_default();
    let figure =
        |figure: Option<u32>, unit: &str| or_dash(figure.map(|figure| format!("{figure}{unit}")).unwrap_or_default());
    let memory = match (live.memory_used_mb, device.memory_mb) {
        (Some(used), Some(total)) => format!("{used}/{total}M"),
        (Some(used), None) => format!("{used}M"),
        (None, Some(total)) => format!("-/{total}M"),
        (None, None) => "-".to_owned(),
    };
    let foreign = live.foreign_pids.iter().join(",");
    let notes = [
        device.drained.clone(),
        // The story of a repair tells the fault too.
        Some(device.fault.clone()).filter(|fault| !device.drained.as_deref().unwrap_or_default().contains(fault)),
        (!foreign.is_empty()).then(|| format!("used outside any job by pid {foreign}")),
        match device.node_available {
            true if foreign.is_empty() => device.obstacle.clone(),
            true => None,
            false => Some("its node takes no jobs".to_owned()),
        },
    ];
    [
        device.node.clone(),
        device.index.to_string(),
        or_dash(device.model().to_owned()),
        device.condition().to_owned(),
        holders(|holder| holder.job.map_or("?".to_owned(), |job| job.to_string())),
        holders(|holder| if holder.job.is_some() { holder.user.clone() } else { "?".to_owned() }),
        holders(share),
        figure(live.utilization, "%"),
        memory,
        figure(live.power_watts, "W"),
        notes.into_iter().flatten().join("; "),
    ]
}

fn share(holder: &DeviceHolder) -> String {
    if gres::is_sharing(&holder.name) {
        format!("{}:{}/{}", holder.name, holder.units, holder.capacity)
    } else {
        "whole".to_owned()
    }
}

/// Every device is looked up before the first is changed, so that a slip changes nothing.
fn set_drain_reason(name: &str, words: &[String], reason: Option<String>) -> Outcome {
    let mut controller = Controller::new()?;
    let mut chosen = Vec::new();
    for word in words {
        let invalid = || Failure::error(format!("Invalid device {word}"));
        let (hosts, indexes) =
            word.rsplit_once(':').ok_or_else(|| invalid().note("write it as NODE:INDEX, such as g1:0"))?;
        let indexes = conf::units::parse_indexes(indexes).map_err(|cause| invalid().note(cause))?;
        let nodes = conf::hostlist::expand(hosts).map_err(|cause| invalid().note(cause))?;
        let devices = controller.devices(Some(hosts.to_owned()))?;
        for (node, &index) in nodes.iter().flat_map(|node| indexes.iter().map(move |index| (node, index))) {
            let found =
                devices.iter().find(|device| device.node == *node && device.name == name && device.index == index);
            let found = found.ok_or_else(|| invalid().note(format!("{node} has no {name} {index}")))?;
            chosen.push((node.clone(), found.device));
        }
    }
    for (node, device) in chosen {
        controller.control(Request::DrainDevice { node, device, reason: reason.clone() })?;
    }
    Ok(0)
}

#[cfg(test)]
mod tests {
    use proto::device::{Health, LiveUse};

    use super::*;

    #[test]
    fn a_row_tells_holders_use_and_trouble() {
        let holder = |job, units| DeviceHolder { job, user: "ann".into(), name: "shard".into(), units, capacity: 8 };
        let device = DeviceInfo {
            node: "g1".into(),
            type_name: "a100".into(),
            memory_mb: Some(81_920),
            health: Health::Warning,
            fault: "overheating".into(),
            node_available: true,
            holders: vec![holder(Some(7), 2), holder(None, 1)],
            live: Some(LiveUse {
                utilization: Some(93),
                memory_used_mb: Some(512),
                foreign_pids: vec![44],
                ..LiveUse::default()
            }),
            ..DeviceInfo::default()
        };
        assert_eq!(
            row(&device).join("|"),
            "g1|0|a100|warning|7,?|ann,?|shard:2/8,shard:1/8|93%|512/81920M|-|overheating; used outside any job by pid 44"
        );
    }
}
