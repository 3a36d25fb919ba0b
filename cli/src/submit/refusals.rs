//! Slurm's first line and status for a value that cannot be read, and for options that exclude each other.

use crate::failure::Failure;

pub(super) fn of_value(name: &str, text: &str) -> Failure {
    let usual = format!("Invalid --{name} specification");
    let is_number = |text: &str| text.trim().parse::<i64>().is_ok();
    match name {
        "begin" | "deadline" => {
            Failure::plain(format!("Invalid time specification (pos=0): {text}")).and_error(usual).status(255)
        }
        "nice" if is_number(text) => Failure::error("Invalid --nice value, out of range (+/- 2147483645)").status(255),
        "priority" if text.starts_with('-') => Failure::error("Priority must be >= 0").status(255),
        "acctg-freq" => Failure::error(format!("{usual}: {text}")).status(255),
        "switches" | "kill-on-bad-exit" | "wait-all-nodes" if !is_number(before(text, '@')) => {
            not_a_number(before(text, '@'), &format!("--{name}"))
        }
        "immediate" => not_a_number(text, name),
        "extra-node-info" => {
            let mut parts = text.split(':').zip(["first", "second", "third"]);
            match parts.find(|(part, _)| !matches!(*part, "" | "*") && !is_number(before(part, '-'))) {
                Some((part, place)) => not_a_number(part, &format!("{place} arg of -B")),
                None => Failure::error(usual).status(255),
            }
        }
        "propagate" => {
            let is_known = |item: &&str| conf::RESOURCE_LIMITS.iter().any(|known| known.eq_ignore_ascii_case(item));
            let unknown = text.split(',').find(|item| !is_known(item)).unwrap_or(text);
            Failure::error(format!("Bad rlimit name: {unknown}")).and_error(format!("--propagate={text} is not valid."))
        }
        "export-file" => Failure::error(format!("Could not open user environment file {text}")),
        "mem-bind" => of_binding(name, text).status(255),
        "cpu-bind" => of_binding(name, text).and_fatal("Failed to parse --cpu-bind= values."),
        "jobid" => of_job_id(text),
        _ => Failure::error(usual).status(255),
    }
}

fn before(text: &str, separator: char) -> &str {
    text.split_once(separator).map_or(text, |(start, _)| start)
}

pub(super) fn not_a_number(text: &str, what: &str) -> Failure {
    if text.parse::<u64>().is_ok_and(|number| i32::try_from(number).is_err()) {
        return Failure::error(format!("Numeric argument ({text}) too large for {what}."));
    }
    Failure::error(format!("Invalid numeric value \"{text}\" for {what}."))
}

fn of_binding(name: &str, text: &str) -> Failure {
    let (kinds, list) = text.split_once(':').unwrap_or((text, ""));
    let kind = kinds.rsplit(',').next().unwrap_or_default();
    let takes_list = kind.starts_with("map_") || kind.starts_with("mask_");
    let is_digit = |c: char| c.is_ascii_digit() || c == '*' || (kind.starts_with("mask_") && c.is_ascii_hexdigit());
    let offence = |item: &str| item.trim_start_matches("0x").chars().find(|c| !is_digit(*c));
    let offender = list.split(',').find_map(|item| Some((item, offence(item)?)));
    Failure::error(match offender {
        _ if takes_list && list.is_empty() => format!("missing list for \"--{name}={kind}:<list>\""),
        Some((item, c)) if takes_list => format!("Failed to validate number: {item}, the offending character is {c}"),
        _ => format!("unrecognized --{name} argument \"{text}\""),
    })
}

pub(super) fn of_job_id(text: &str) -> Failure {
    let cause = if !text.trim_start_matches('0').starts_with(|c: char| c.is_ascii_digit()) {
        "JobID can not be zero"
    } else if text.contains('.') {
        "StepID includes unexpected non-numeric characters"
    } else {
        "JobID includes unexpected non-numeric characters"
    };
    Failure::fatal(format!("Bad job/step specified: {text}: {cause}"))
}

/// For a group of `chosen::EXCLUSIVE`.
pub(super) fn of_rivals(group: &[&str]) -> Failure {
    match group {
        ["mem", ..] => Failure::fatal("--mem, --mem-per-cpu, and --mem-per-gpu are mutually exclusive."),
        ["cpus-per-task", _] => {
            Failure::fatal("--cpus-per-task, --tres-per-task=cpu:#, and --cpus-per-gpu are mutually exclusive")
        }
        ["ntasks-per-gpu", other] => {
            Failure::fatal(format!("--{other} is mutually exclusive with --ntasks-per-gpu and SLURM_NTASKS_PER_GPU"))
        }
        [_, "oversubscribe"] => Failure::fatal("--exclusive and --oversubscribe options are mutually exclusive"),
        [_, "overlap"] => Failure::error("--exclusive and --overlap are mutually exclusive"),
        // The misspelling is Slurm's.
        ["core-spec", _] => Failure::fatal("-S/--core-spec and --thred-spec options are mutually exclusive"),
        _ => Failure::error(format!("--{} are mutually exclusive.", group.join(" and --"))),
    }
}
