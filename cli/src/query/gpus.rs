//! `trestle gpus`: a line for each GPU, and draining one.

use proto::control::Request;
use proto::query::{DeviceHolder, DeviceInfo};

use super::controller::Controller;
use super::document::Syntax;
use crate::command::{Command, Outcome, print};
use crate::failure::Failure;
use crate::options::{Args, Opt};
use crate::text::{Align, Column, Output, clean};

pub(super) const COMMAND: Command = Command {
    name: "gpus",
    about: "List each GPU with its health, holder and live use, or drain one",
    operands: "[drain|resume NODE:INDEX...]",
    options: &[OPTIONS],
    details: DETAILS,
    run,
    ..Command::OWN
};

const OPTIONS: &[Opt] = &[
    Opt::value("w,nodelist", "HOSTS", "only the GPUs of these nodes"),
    Opt::flag("free", "only GPUs that a job could have now"),
    Opt::value("gres", "NAME", "devices of this name instead of gpu, such as a plugin's"),
    Opt::value("reason", "TEXT", "why a GPU is drained"),
    Opt::flag("noheader", "print no header"),
    Opt::flag("json", "print JSON, with each GPU's id, files and attributes"),
];

const DETAILS: &str = "\
A drained GPU takes no new job; the one on it goes on, and so do the node's other GPUs.
A dash stands for a figure that nothing measures.

Examples:
  trestle gpus --free
  trestle gpus drain g1:2 --reason='fan is loud'
  trestle gpus resume g[1-2]:0-3";

const HEADER: [&str; 11] =
    ["NODE", "GPU", "MODEL", "HEALTH", "JOB", "USER", "SHARE", "UTIL", "MEMORY", "POWER", "NOTE"];

fn run(args: &Args) -> Outcome {
    let name = args.text("gres").unwrap_or_else(|| gres::GPU.to_owned());
    let words = args.words();
    match (words.split_first().map(|(verb, devices)| (verb.as_str(), devices)), args.text("reason")) {
        (None, None) => list(args, &name),
        (Some(("drain", devices @ [_, ..])), Some(reason)) if !reason.trim().is_empty() => {
            close(&name, devices, Some(reason))
        }
        (Some(("drain", [_, ..])), _) => Err(Failure::error("draining a GPU needs --reason")),
        (Some(("resume", devices @ [_, ..])), None) => close(&name, devices, None),
        _ => Err(Failure::error("unexpected arguments")
            .note("usage: trestle gpus [drain NODE:INDEX... --reason=TEXT | resume NODE:INDEX...]")),
    }
}

fn list(args: &Args, name: &str) -> Outcome {
    let mut devices = Controller::new()?.devices(args.text("nodelist"))?;
    devices.retain(|device| device.name == name && (!args.has("free") || device.is_free()));
    if args.has("json") {
        return print(Syntax::Json.text(&json::devices(&devices))).map(|()| 0);
    }
    let header = (!args.has("noheader")).then(|| HEADER.map(str::to_owned));
    let rows: Vec<_> = header.into_iter().chain(devices.iter().map(row)).collect();
    let width = |place: usize| rows.iter().map(|row| clean(&row[place]).chars().count()).max().unwrap_or(0);
    let columns: Vec<_> = (0..HEADER.len()).map(|place| Column::new(width(place), Align::Left)).collect();
    let mut out = Output::default();
    for row in &rows {
        let mut line = String::new();
        for (column, cell) in columns.iter().zip(row) {
            column.push(&mut line, cell);
            line.push_str("  ");
        }
        out.line(line.trim_end());
    }
    out.finish()?;
    Ok(0)
}

fn row(device: &DeviceInfo) -> [String; HEADER.len()] {
    let or_dash = |text: String| if text.is_empty() { "-".to_owned() } else { text };
    let holders =
        |part: fn(&DeviceHolder) -> String| or_dash(device.holders.iter().map(part).collect::<Vec<_>>().join(","));
    let live = device.live.clone().unwrap_or_default();
    let figure =
        |figure: Option<u32>, unit: &str| or_dash(figure.map(|figure| format!("{figure}{unit}")).unwrap_or_default());
    let memory = match (live.memory_used_mb, device.memory_mb) {
        (Some(used), Some(total)) => format!("{used}/{total}M"),
        (Some(used), None) => format!("{used}M"),
        (None, Some(total)) => format!("-/{total}M"),
        (None, None) => "-".to_owned(),
    };
    let foreign: Vec<_> = live.foreign_pids.iter().map(u32::to_string).collect();
    let notes = [
        device.drained.clone(),
        Some(device.fault.clone()).filter(|fault| !fault.is_empty()),
        (!foreign.is_empty()).then(|| format!("used outside any job by pid {}", foreign.join(","))),
        (!device.node_available).then(|| "its node takes no jobs".to_owned()),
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
        notes.into_iter().flatten().collect::<Vec<_>>().join("; "),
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
fn close(name: &str, words: &[String], reason: Option<String>) -> Outcome {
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
