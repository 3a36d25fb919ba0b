//! What Slurm's commands refuse by themselves, with a line and a status of their own. The controller would refuse most of
//! it too.

use gres::Invalid;
use proto::Resources;

use super::chosen::Chosen;
use super::values;
use crate::failure::Failure;

const NOT_PER_TASK: [&str; 8] = ["mem", "energy", "node", "billing", "fs", "vmem", "pages", "bb"];

/// `ask` is what the options have come to.
pub(super) fn check(chosen: &Chosen, ask: &Resources) -> Result<(), Failure> {
    check_grammars(chosen, ask)?;
    check_per_task(ask)?;
    if ask.gpus_per_node.is_some() && items(&ask.gres).any(|item| resource(item) == "gpu") {
        return Err(Failure::fatal("--gpus-per-node and --gres=gpu are mutually exclusive."));
    }
    if ask.relative.is_some() && (chosen.has("nodelist") || chosen.has("exclude")) {
        return Err(Failure::error("-r,--relative not allowed with -w,--nodelist or -x,--exclude."));
    }
    if let Some((segment, nodes)) = ask.segment.zip(ask.min_nodes)
        && nodes > segment
        && !nodes.is_multiple_of(segment)
    {
        return Err(Failure::fatal(format!(
            "--segment={segment} does not fit the job size ({nodes}): node count must be evenly divisible by segment size"
        )));
    }
    let is_arbitrary = ask.distribution.as_ref().is_some_and(|text| text.starts_with("arbitrary"));
    if is_arbitrary && ask.nodelist.is_none() {
        let phrase = "With Arbitrary distribution you need to specify a nodelist or hostfile with the -w option";
        return Err(Failure::error(phrase));
    }
    chosen.read("wait-all-nodes", values::zero_or_one)?;
    Ok(())
}

fn items(list: &Option<String>) -> impl Iterator<Item = &str> {
    list.iter().flat_map(|list| list.split(',')).map(str::trim)
}

/// `gpu` of `gres/gpu:a100=2`.
fn resource(item: &str) -> &str {
    item.trim_start_matches("gres/").split([':', '=', '/']).next().unwrap_or_default()
}

/// The selector reads each of these options alone, so that its complaint is about that one.
fn check_grammars(chosen: &Chosen, ask: &Resources) -> Result<(), Failure> {
    let none = Resources::default;
    let options = [
        ("gpu-bind", Resources { gpu_bind: ask.gpu_bind.clone(), ..none() }),
        ("gpu-freq", Resources { gpu_freq: ask.gpu_freq.clone(), ..none() }),
        ("gres-flags", Resources { gres_flags: ask.gres_flags.clone(), ..none() }),
        ("hint", Resources { hint: ask.hint.clone(), ..none() }),
        ("distribution", Resources { distribution: ask.distribution.clone(), ..none() }),
    ];
    for (name, alone) in options {
        let Some(choice) = chosen.get(name) else { continue };
        let Err(Invalid { phrase, note, .. }) = select_tres::check_resources(&alone) else { continue };
        let text = choice.given.text();
        let failure = match name {
            "hint" => Failure::error(phrase),
            "gpu-freq" => Failure::error(format!("Invalid --gpu-freq argument: gpu:{text}")).status(255),
            "distribution" if text.starts_with("plane") => {
                Failure::error("Invalid plane size or size not specified").and_error(phrase).status(255)
            }
            _ => Failure::error(phrase).status(255),
        };
        return Err(choice.explain(failure, note));
    }
    Ok(())
}

fn check_per_task(ask: &Resources) -> Result<(), Failure> {
    let both = |tres: &str, option: &str| {
        Failure::fatal(format!("You can not have --tres-per-task={tres}= and --{option} please use one or the other"))
    };
    for item in items(&ask.tres_per_task) {
        let count = item.rsplit([':', '=']).next().unwrap_or_default();
        match resource(item) {
            name if NOT_PER_TASK.contains(&name) && item.starts_with(name) => {
                return Err(Failure::fatal(format!("Invalid TRES for --tres-per-task: {name}")));
            }
            "cpu" if count == "0" => return Err(Failure::fatal("Invalid --tres-per-task=cpu=0")),
            "cpu" if ask.cpus_per_task.is_some_and(|cpus| count.parse() != Ok(cpus)) => {
                return Err(both("cpu", "cpus-per-task"));
            }
            "gpu" if ask.gpus_per_task.as_ref().is_some_and(|gpus| !gpus.contains(count)) => {
                return Err(both("gres/gpu", "gpus-per-task"));
            }
            _ => {}
        }
    }
    Ok(())
}
