//! The options of qsub, as Torque and PBS Professional have them.

use conf::Invalid;
use conf::units::parse_number;

use super::{Dialect, Translation, size};

#[rustfmt::skip]
pub(super) const DIALECT: Dialect = Dialect {
    prefix: "#PBS",
    options: &[
        ("a", true), ("A", true), ("c", true), ("C", true), ("d", true), ("e", true), ("h", false), ("I", false),
        ("j", true), ("J", true), ("k", true), ("l", true), ("m", true), ("M", true), ("N", true), ("o", true),
        ("p", true), ("P", true), ("q", true), ("r", true), ("S", true), ("t", true), ("u", true), ("v", true),
        ("V", false), ("w", true), ("W", true), ("z", false),
    ],
    aliases: &[
        ("start_time", "a"), ("account", "A"), ("error", "e"), ("hold", "h"), ("join", "j"), ("job_array", "J"),
        ("resource_list", "l"), ("mail_options", "m"), ("mail_user_list", "M"), ("job_name", "N"), ("out", "o"),
        ("priority", "p"), ("destination", "q"), ("variable_list", "v"), ("all_env", "V"), ("attributes", "W"),
    ],
    read,
    finish,
};

fn read(found: &mut Translation, option: &str, value: &str) -> Result<(), Invalid> {
    match option {
        "a" => found.set("begin", start_time(value)),
        "A" => found.set("account", value),
        "d" | "w" => found.set("chdir", value),
        "e" => found.set("error", file(value)),
        "o" => found.set("output", file(value)),
        "h" => found.flag("hold"),
        "j" => {
            found.joined = [("oe", "output"), ("eo", "error")].into_iter().find(|way| way.0 == value).map(|way| way.1)
        }
        "J" | "t" => found.set("array", value),
        "l" => resources(found, value)?,
        "m" => found.set("mail-type", mail_types(value)?),
        "M" => found.set("mail-user", value),
        "N" => found.set("job-name", value),
        "p" => found.set("nice", value),
        "q" => found.set("partition", value.split('@').next().unwrap_or_default()),
        "r" => found.flag(if value.starts_with(['y', 'Y']) { "requeue" } else { "no-requeue" }),
        "v" => {
            let list = found.text("export").map_or_else(|| value.to_owned(), |earlier| format!("{earlier},{value}"));
            found.remove("export");
            found.set("export", list);
        }
        "V" => found.exports_all = true,
        "W" => attribute(found, value)?,
        _ => found.no_effect(format_args!("-{option}")),
    }
    Ok(())
}

/// What depends on several lines, in whichever order they came.
fn finish(found: &mut Translation) {
    if let Some(kept) = found.joined {
        // Without a file of its own, standard error goes to the output's.
        if let Some(file) = found.text(kept) {
            found.set("output", file);
        }
        found.remove("error");
    }
    if found.exports_all
        && let Some(list) = found.text("export")
    {
        found.set("export", format!("ALL,{list}"));
    }
    let number = |name| found.text(name).and_then(|text| text.parse::<u32>().ok());
    if let (Some(cpus), Some(tasks @ 1..)) = (number("mincpus"), number("ntasks-per-node"))
        && cpus > tasks
        && cpus.is_multiple_of(tasks)
    {
        found.set("cpus-per-task", cpus / tasks);
    }
}

/// From `[[[[CC]YY]MM]DD]hhmm[.SS]`. Anything else is left for `--begin` to read.
fn start_time(text: &str) -> String {
    let (digits, seconds) = text.split_once('.').unwrap_or((text, "00"));
    if !digits.bytes().all(|byte| byte.is_ascii_digit()) || ![4, 6, 8, 10, 12].contains(&digits.len()) {
        return text.to_owned();
    }
    let (date, clock) = digits.split_at(digits.len() - 4);
    let clock = format!("{}:{}:{seconds}", &clock[..2], &clock[2..]);
    if date.is_empty() {
        return clock;
    }
    let today = jiff::Zoned::now().strftime("%Y%m%d").to_string();
    let date = format!("{}{date}", &today[..8 - date.len()]);
    format!("{}-{}-{}T{clock}", &date[..4], &date[4..6], &date[6..])
}

/// From `[HOST:]PATH`.
fn file(text: &str) -> String {
    let path = text.split_once(':').filter(|(host, path)| !host.contains('/') && path.starts_with('/'));
    path.map_or(text, |(_, path)| path).replace("${PBS_JOBID}", "%j").replace("$PBS_JOBID", "%j")
}

fn mail_types(letters: &str) -> Result<String, Invalid> {
    let word = |letter| match letter {
        'a' => Ok("FAIL"),
        'b' => Ok("BEGIN"),
        'e' => Ok("END"),
        'j' => Ok("ARRAY_TASKS"),
        'n' | 'p' => Ok("NONE"),
        _ => Err(Invalid(format!("'{letter}' is not a, b, e, j or n"))),
    };
    Ok(letters.chars().filter(|letter| *letter != ',').map(word).collect::<Result<Vec<_>, _>>()?.join(","))
}

fn attribute(found: &mut Translation, text: &str) -> Result<(), Invalid> {
    match text.split_once('=') {
        Some(("depend", list)) => found.set("dependency", list),
        Some(("umask", digits)) => {
            let mask = u32::from_str_radix(digits, 8).ok().filter(|mask| *mask <= 0o777);
            found.umask = Some(mask.ok_or_else(|| Invalid("a umask is an octal number up to 777".into()))?);
        }
        _ => found.no_effect(format_args!("-W {text}")),
    }
    Ok(())
}

fn resources(found: &mut Translation, list: &str) -> Result<(), Invalid> {
    for item in list.split(',').map(str::trim).filter(|item| !item.is_empty()) {
        match item.split_once('=').unwrap_or((item, "")) {
            ("nodes", groups) => nodes(found, groups)?,
            ("select", chunk) => select(found, chunk)?,
            (name, value) => resource(found, name, value),
        }
    }
    Ok(())
}

fn resource(found: &mut Translation, name: &str, value: &str) {
    match name {
        "walltime" => found.set("time", value),
        "cput" | "pcput" if found.last("time").is_none() => found.set("time", value),
        "mem" => found.set("mem", size(value, "M")),
        "pmem" => found.set("mem-per-cpu", size(value, "M")),
        "file" => found.set("tmp", size(value, "M")),
        "ncpus" => found.set("mincpus", value),
        "mpiprocs" => found.set("ntasks-per-node", value),
        "procs" => found.set("ntasks", value),
        "gpus" | "ngpus" | "naccelerators" if value == "0" => {}
        "gpus" | "ngpus" => found.set("gpus-per-node", value),
        "naccelerators" => found.set("gres", format!("gpu:{value}")),
        "accelerator" => {
            if value.eq_ignore_ascii_case("true") && found.last("gres").is_none() {
                found.set("gres", "gpu:1");
            }
        }
        "host" | "mppnodes" => found.set("nodelist", value),
        "nice" => found.set("nice", value),
        "proc" | "feature" => found.set("constraint", value),
        _ => found.no_effect(format_args!("-l {name}")),
    }
}

/// `2:ncpus=8:ngpus=1`, with a node for each chunk.
fn select(found: &mut Translation, chunk: &str) -> Result<(), Invalid> {
    if chunk.contains('+') {
        return Err(Invalid("chunks that differ need a heterogeneous job; see #SBATCH hetjob".into()));
    }
    found.set("nodes", 1);
    for part in chunk.split(':') {
        match part.split_once('=') {
            Some((name, value)) => resource(found, name, value),
            None => found.set("nodes", part),
        }
    }
    Ok(())
}

/// `2:ppn=4:gpus=1:fast+node7:ppn=2`.
fn nodes(found: &mut Translation, groups: &str) -> Result<(), Invalid> {
    let mut hosts = Vec::new();
    let mut features = Vec::new();
    let mut node_count = 0u64;
    let mut task_count = 0u64;
    let mut has_tasks = false;
    for group in groups.split('+') {
        let mut parts = group.split(':');
        let first = parts.next().unwrap_or_default();
        let count: u32 = if first.starts_with(|c: char| c.is_ascii_alphabetic()) {
            hosts.push(first);
            1
        } else {
            parse_number(first)?
        };
        let mut tasks_on_each = 1u32;
        for part in parts {
            match part.split_once('=') {
                Some(("ppn", tasks)) => {
                    tasks_on_each = parse_number(tasks)?;
                    has_tasks = true;
                }
                Some((name, value)) => resource(found, name, value),
                None if features.contains(&part) => {}
                None => features.push(part),
            }
        }
        node_count += u64::from(count);
        task_count = task_count.saturating_add(u64::from(count) * u64::from(tasks_on_each));
    }
    found.set("nodes", node_count);
    if has_tasks {
        found.set("ntasks", task_count);
    }
    if !hosts.is_empty() {
        found.set("nodelist", hosts.join(","));
    }
    if !features.is_empty() {
        found.set("constraint", features.join("&"));
    }
    Ok(())
}
