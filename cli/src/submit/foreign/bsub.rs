//! The options of LSF's bsub.

use conf::Invalid;

use super::{Dialect, Translation, size};

#[rustfmt::skip]
pub(super) const DIALECT: Dialect = Dialect {
    prefix: "#BSUB",
    options: &[
        ("B", false), ("c", true), ("cwd", true), ("e", true), ("eo", true), ("gpu", true), ("H", false), ("i", true),
        ("J", true), ("m", true), ("M", true), ("n", true), ("N", false), ("nnodes", true), ("o", true), ("oo", true),
        ("P", true), ("q", true), ("r", false), ("R", true), ("rn", false), ("u", true), ("W", true), ("x", false),
    ],
    aliases: &[
        ("cwd", "cwd"), ("error_file", "e"), ("job_name", "J"), ("hostname", "m"), ("memory_limit", "M"),
        ("output_file", "o"), ("queue_name", "q"), ("time", "W"), ("exclusive", "x"),
    ],
    read,
    finish: |_| {},
};

fn read(found: &mut Translation, option: &str, value: &str) -> Result<(), Invalid> {
    let list = || value.split_whitespace().collect::<Vec<_>>().join(",");
    let file = || value.replace("%I", "%a");
    match option {
        "B" => found.set("mail-type", "BEGIN"),
        "N" => found.set("mail-type", "END,FAIL"),
        // Slurm reads -c so too, though to LSF it is a limit on CPU time.
        "c" | "cwd" => found.set("chdir", value),
        "e" | "eo" => found.set("error", file()),
        "o" | "oo" => found.set("output", file()),
        "i" => found.set("input", file()),
        "gpu" => gpus(found, value),
        "H" => found.flag("hold"),
        "J" => found.set("job-name", value),
        "m" => found.set("nodelist", list()),
        "M" => found.set("mem-per-cpu", size(value, "K")),
        // Of MIN,MAX, the greater.
        "n" => found.set("ntasks", value.rsplit(',').next().unwrap_or_default()),
        "nnodes" => found.set("nodes", value),
        "P" => found.set("account", value),
        "q" => found.set("partition", list()),
        "r" => found.flag("requeue"),
        "rn" => found.flag("no-requeue"),
        "R" => requirements(found, value),
        "u" => found.set("mail-user", value),
        // [HOURS:]MINUTES.
        "W" if value.matches(':').count() == 1 => found.set("time", format!("{value}:00")),
        "W" => found.set("time", value),
        "x" => found.flag("exclusive"),
        _ => found.no_effect(format_args!("-{option}")),
    }
    Ok(())
}

/// `num=2:mode=exclusive_process`, or `-` for one GPU.
fn gpus(found: &mut Translation, text: &str) {
    let mut asked = ("gpus-per-node", "1");
    for part in text.split(':').filter(|part| *part != "-") {
        match part.strip_prefix("num=").map(|count| count.split_once('/').unwrap_or((count, "host"))) {
            Some((count, "task")) => asked = ("gpus-per-task", count),
            Some((count, _)) => asked = ("gpus-per-node", count),
            None => found.no_effect(format_args!("-gpu {part}")),
        }
    }
    found.set(asked.0, asked.1);
}

/// Sections such as `span[ptile=4] select[fast]`.
fn requirements(found: &mut Translation, text: &str) {
    for section in text.split_inclusive(']').map(str::trim).filter(|section| !section.is_empty()) {
        match section.strip_prefix("span[").and_then(|rest| rest.strip_suffix(']')?.split_once('=')) {
            Some(("ptile", tasks)) => found.set("ntasks-per-node", tasks),
            Some(("hosts", "1")) => found.set("nodes", 1),
            _ => found.no_effect(format_args!("-R {section}")),
        }
    }
}
