//! Works out what a waiting job asks for.
//!
//! What scontrol shows comes first, since it has the site's job_submit plugin and later updates in it. What sbatch was
//! given supplies the options that scontrol does not show, and tells a value that was asked for from a default.

use itertools::Itertools;
use jiff::tz::TimeZone;
use proto::accounting::{TresName, parse_count};
use proto::{Batch, Component};

use super::shown::Record;
use crate::failure::Failure;
use crate::options::Given;
use crate::sacct_file::parse_time;
use crate::submit::described;

/// The keys that show an option's value as it could be typed.
const PLAIN: [(&str, &str); 20] = [
    ("JobName", "job-name"),
    ("Partition", "partition"),
    ("Account", "account"),
    ("QOS", "qos"),
    ("MCS_label", "mcs-label"),
    ("Reservation", "reservation"),
    ("Comment", "comment"),
    ("Extra", "extra"),
    ("TimeMin", "time-min"),
    ("WorkDir", "chdir"),
    ("ReqNodeList", "nodelist"),
    ("ExcNodeList", "exclude"),
    ("Features", "constraint"),
    ("Prefer", "prefer"),
    ("Licenses", "licenses"),
    ("Network", "network"),
    ("MailUser", "mail-user"),
    ("MailType", "mail-type"),
    ("NtasksPerTRES", "ntasks-per-gpu"),
    ("Switches", "switches"),
];

/// Options that have done their work, or whose outcome is read from other keys.
const SPENT: [&str; 14] = [
    "array",
    "begin",
    "deadline",
    "dependency",
    "gid",
    "hold",
    "no-requeue",
    "nodefile",
    "priority",
    "reboot",
    "requeue",
    "uid",
    "verbose",
    "wrap",
];

/// What stands for `%a` in the file names of an array's waiting tasks.
const NO_TASK: &str = "4294967294";
/// What stands for `%N` in the file names of a job that has no node yet.
const NO_NODE: &str = "(null)";

struct Options(Vec<Given>);

impl Options {
    fn has(&self, name: &str) -> bool {
        self.0.iter().any(|given| given.name == name)
    }

    fn remove(&mut self, names: &[&str]) {
        self.0.retain(|given| !names.contains(&given.name));
    }

    /// Without a value, the option is removed.
    fn set(&mut self, name: &'static str, value: Option<impl ToString>) {
        self.remove(&[name]);
        self.0.extend(value.map(|value| Given { name, value: Some(value.to_string().into()) }));
    }

    fn switch(&mut self, name: &'static str, is_on: bool) {
        self.remove(&[name]);
        if is_on {
            self.0.push(Given { name, value: None });
        }
    }

    /// Sets a count that was typed, or that is not what it would be anyway.
    fn set_count(&mut self, name: &'static str, shown: Option<u32>, implied: u32) {
        let is_typed = self.has(name);
        self.set(name, shown.filter(|&count| count > 0 && (is_typed || count != implied)));
    }

    fn words(&self) -> Vec<String> {
        let word = |given: &Given| match given.value {
            Some(_) => format!("--{}={}", given.name, given.text()),
            None => format!("--{}", given.name),
        };
        self.0.iter().map(word).collect()
    }
}

/// Also gives the batch, with what the options add to it.
pub(super) fn of(
    shown: &Record,
    typed: &[Given],
    batch: Batch,
    zone: &TimeZone,
) -> Result<(Component, Batch), Failure> {
    let mut options = Options(typed.to_vec());
    options.remove(&SPENT);
    for (key, name) in PLAIN {
        options.set(name, shown.get(key));
    }
    options.set("time", shown.get("TimeLimit").filter(|limit| *limit != "Partition_Limit"));
    // A star marks the user's default.
    options.set("wckey", shown.get("WCKey").filter(|key| !key.starts_with('*')));
    // A job is judged as its owner's, who may not raise a priority.
    options.set("nice", shown.number("Nice").filter(|nice| *nice > 0));
    options.set("dependency", dependency(shown));
    options.set("tmp", shown.get("MinTmpDiskNode").filter(|size| *size != "0").map(whole_size));
    options.switch(if shown.get("Requeue") == Some("0") { "no-requeue" } else { "requeue" }, true);
    options.switch("contiguous", shown.get("Contiguous") == Some("1"));
    set_sharing(&mut options, shown);
    set_counts(&mut options, shown);
    set_memory(&mut options, shown);
    set_devices(&mut options, shown);
    set_files(&mut options, shown);

    let submission = described(options.words(), batch)?;
    let mut request = Component { resources: submission.resources, options: submission.options };
    let time = |key| shown.get(key).and_then(|text| parse_time(text, zone));
    request.options.begin = time("EligibleTime").filter(|begin| *begin > super::now());
    request.options.deadline = time("Deadline");
    if shown.get("Priority") == Some("0") {
        let is_by_admin = shown.get("Reason") == Some("JobHeldAdmin");
        request.options.held_by_site = is_by_admin;
        request.options.hold = !is_by_admin;
    }
    Ok((request, submission.batch.unwrap_or_default()))
}

/// Each term of `afterok:7(unfulfilled),afterany:8_*(failed)`, with its state.
fn terms(shown: &Record) -> impl Iterator<Item = (&str, &str)> {
    let terms = shown.get("Dependency").unwrap_or_default().split_terminator([',', '?']);
    terms.map(|term| term.trim_end_matches(')').split_once('(').unwrap_or((term, "")))
}

fn dependency(shown: &Record) -> Option<String> {
    let is_any = shown.get("Dependency")?.contains('?');
    let mut open = terms(shown).filter(|(_, state)| *state != "fulfilled").map(|(term, _)| term);
    Some(open.join(if is_any { "?" } else { "," })).filter(|text| !text.is_empty())
}

pub(super) fn failed_terms(shown: &Record) -> Vec<String> {
    terms(shown).filter(|(_, state)| *state == "failed").map(|(term, _)| term.to_owned()).collect()
}

/// Slurm shows some sizes with a fraction, as `1.50G`, which sbatch does not take.
fn whole_size(text: &str) -> String {
    let megabytes = parse_count(&TresName::Mem, text);
    megabytes.map_or_else(|| text.to_owned(), |megabytes| format!("{megabytes}M"))
}

fn set_sharing(options: &mut Options, shown: &Record) {
    let sharing = shown.get("OverSubscribe").unwrap_or("OK");
    // Newer releases say under a key of its own whether a job is exclusive.
    let exclusive = match shown.get("Exclusive") {
        Some(word) => word,
        None if sharing == "NO" => "NODE",
        None => sharing,
    };
    options.switch("exclusive", exclusive == "NODE");
    if ["USER", "MCS", "TOPO"].contains(&exclusive) {
        options.set("exclusive", Some(exclusive.to_lowercase()));
    }
    options.switch("oversubscribe", sharing == "YES" && !options.has("exclusive"));
}

fn set_counts(options: &mut Options, shown: &Record) {
    // The low end that is shown is an estimate, and newer releases work a high end out from the tasks.
    let requested = shown.get("ReqTRES").or(shown.get("TRES")).unwrap_or_default();
    let least: Option<u32> = requested.split(',').find_map(|item| item.strip_prefix("node=")?.parse().ok());
    let mut nodes = 1;
    if let Some((low, high)) = shown.get("NumNodes").and_then(|range| range.split_once('-')) {
        let low = least.into_iter().chain(low.parse().ok()).min().unwrap_or(1);
        if options.has("nodes") || (low > 1 && high.parse() == Ok(low)) {
            nodes = low;
            options.set("nodes", Some(format!("{low}-{high}")));
        }
    }

    let per_node = shown.get("NtasksPerN:B:S:C").and_then(|counts| counts.split(':').next()?.parse::<u32>().ok());
    let tasks_per_node = per_node.unwrap_or(0).max(1);
    let follows_gpus = options.has("ntasks-per-gpu");
    if !follows_gpus {
        options.set_count("ntasks-per-node", per_node, 0);
    }
    if !follows_gpus || options.has("ntasks") {
        options.set_count("ntasks", shown.number("NumTasks"), nodes.saturating_mul(tasks_per_node));
    }

    match per_gpu(shown, "CpusPerTres") {
        Some(cpus) if !options.has("cpus-per-task") => options.set("cpus-per-gpu", Some(cpus)),
        _ => {
            options.remove(&["cpus-per-gpu"]);
            options.set_count("cpus-per-task", shown.number("CPUs/Task"), 1);
        }
    }
    // Slurm raises this one by itself, to fit the memory and the tasks.
    if options.has("mincpus") {
        options.set("mincpus", shown.number("MinCPUsNode"));
    }
}

/// The amount in `gres/gpu:2`, which may be a partition's default.
fn per_gpu<'a>(shown: &'a Record, key: &str) -> Option<&'a str> {
    shown.get(key)?.rsplit([':', '=']).next()
}

fn set_memory(options: &mut Options, shown: &Record) {
    let has_other = options.has("mem") || options.has("mem-per-cpu");
    let has_per_node = options.has("mem");
    options.remove(&["mem", "mem-per-cpu", "mem-per-gpu"]);
    match (per_gpu(shown, "MemPerTres"), shown.get("MinMemoryCPU"), shown.get("MinMemoryNode")) {
        (Some(size), ..) if !has_other => options.set("mem-per-gpu", Some(whole_size(size))),
        (_, Some(size), _) => options.set("mem-per-cpu", Some(whole_size(size))),
        // Zero is also shown for a job that has asked for nothing.
        (.., Some(size)) if size != "0" || has_per_node => options.set("mem", Some(whole_size(size))),
        _ => {}
    }
}

/// The GPUs in a list such as `gres/gpu:a100:2,gres/nic=1`, as `--gpus` takes them, and the rest as `--gres` does.
fn devices(shown: &Record, key: &str) -> (Option<String>, Vec<String>) {
    let mut gpus = Vec::new();
    let mut others = Vec::new();
    for item in shown.get(key).unwrap_or_default().split_terminator(',') {
        let item = item.strip_prefix("gres/").or(item.strip_prefix("gres:")).unwrap_or(item).replace('=', ":");
        match item.split_once(':') {
            Some(("gpu", rest)) if is_counted(rest) => gpus.push(rest.to_owned()),
            Some(("gpu", kind)) => gpus.push(format!("{kind}:1")),
            None if item == "gpu" => gpus.push("1".to_owned()),
            _ => others.push(item),
        }
    }
    (if gpus.is_empty() { None } else { Some(gpus.join(",")) }, others)
}

/// Whether `2` or `a100:2` ends in a count, as `a100` does not.
fn is_counted(gpus: &str) -> bool {
    gpus.rsplit(':').next().is_some_and(|count| count.parse::<u32>().is_ok())
}

fn set_devices(options: &mut Options, shown: &Record) {
    options.set("gpus", devices(shown, "TresPerJob").0);
    options.set("gpus-per-socket", devices(shown, "TresPerSocket").0);
    if !options.has("tres-per-task") {
        options.set("gpus-per-task", devices(shown, "TresPerTask").0);
    }
    let (gpus, mut others) = devices(shown, "TresPerNode");
    if options.has("gpus-per-node") {
        options.set("gpus-per-node", gpus);
    } else {
        others.extend(gpus.iter().flat_map(|list| list.split(',')).map(|item| format!("gpu:{item}")));
    }
    options.set("gres", Some(others.join(",")).filter(|list| !list.is_empty()));
}

/// scontrol shows the names with their patterns filled in. That is right for the job's id, which stays. It is wrong for
/// an array's tasks, and for a `%` that is meant as it is, which the node would fill in again.
fn set_files(options: &mut Options, shown: &Record) {
    let array = shown.get("ArrayJobId");
    let task = shown.get("ArrayTaskId").filter(|task| task.parse::<u32>().is_ok()).unwrap_or(NO_TASK);
    let name = match array {
        Some(array) => format!("{array}_{task}"),
        None => shown.get("JobId").unwrap_or_default().to_owned(),
    };
    let default = format!("{}/slurm-{name}.out", shown.get("WorkDir").unwrap_or_default());
    let output = shown.get("StdOut");
    let error = shown.get("StdErr").filter(|path| Some(*path) != output);
    let input = shown.get("StdIn").filter(|path| *path != "/dev/null");
    let name_has_percent = shown.get("JobName").is_some_and(|name| name.contains('%'));
    let has_plain_percent = |pattern: &str| {
        pattern.contains("%%") || pattern.contains('\\') || (name_has_percent && pattern.contains("%x"))
    };
    for (option, path) in [("output", output.filter(|path| *path != default)), ("error", error), ("input", input)] {
        let typed = options.0.iter().rfind(|given| given.name == option).map(Given::text);
        if typed.is_some_and(|pattern| array.is_some() || has_plain_percent(&pattern)) {
            continue;
        }
        options.set(option, path.map(|path| path.replace(NO_TASK, "%a").replace(NO_NODE, "%N")));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::import::shown::records;

    fn asked(lines: &str, typed: &[(&'static str, &str)]) -> Component {
        let text = format!("JobId=7 JobName=n\n   WorkDir=/w\n   {}\n", lines.replace(" | ", "\n   "));
        let typed: Vec<Given> = typed.iter().map(|&(name, value)| Given { name, value: Some(value.into()) }).collect();
        let batch = Batch { script: "#!/bin/sh\n".into(), ..Batch::default() };
        of(&records(&text, "JobId")[0], &typed, batch, &TimeZone::UTC).unwrap().0
    }

    #[test]
    fn what_slurm_has_only_worked_out_is_not_asked_for() {
        let shown = "NumNodes=1-4 NumTasks=1 CPUs/Task=1 MinCPUsNode=1 MinMemoryNode=0 NtasksPerN:B:S:C=0:0:*:* \
                     OverSubscribe=OK | StdOut=/w/slurm-7.out | StdErr=/w/slurm-7.out | StdIn=/dev/null";
        let request = asked(shown, &[]);
        assert_eq!(request.resources, proto::Resources::default());
        assert_eq!([request.options.stdout, request.options.stderr, request.options.stdin], [None, None, None]);
    }

    #[test]
    fn an_update_beats_what_was_typed() {
        let shown = "NumNodes=2-4 ReqTRES=cpu=8,node=1 NumTasks=2 CPUs/Task=4 MinMemoryNode=1.50G TimeLimit=00:20:00";
        let request = asked(
            shown,
            &[("nodes", "8"), ("mem-per-cpu", "1G"), ("time", "5"), ("qos", "top"), ("hint", "nomultithread")],
        );
        let resources = request.resources;
        assert_eq!(
            [resources.min_nodes, resources.max_nodes, resources.ntasks, resources.cpus_per_task],
            [1, 4, 2, 4].map(Some)
        );
        assert_eq!((resources.mem_per_node, resources.mem_per_cpu), (Some(1536), None));
        assert_eq!((request.options.time_limit, request.options.qos), (Some(20), None));
        assert_eq!(resources.hint.as_deref(), Some("nomultithread"));
    }

    #[test]
    fn a_file_name_is_filled_in_once_and_with_its_node() {
        for (typed, shown, expected) in [
            ("%N-%j.out", "/w/(null)-7.out", "/w/%N-7.out"),
            ("50%%just.out", "/w/50%just.out", "50%%just.out"),
            ("a\\%j.out", "/w/a%j.out", "a\\%j.out"),
            ("%j.out", "/w/updated.out", "/w/updated.out"),
        ] {
            let request = asked(&format!("StdOut={shown}"), &[("output", typed)]);
            assert_eq!(request.options.stdout, Some(expected.into()), "{typed}");
        }
    }

    #[test]
    fn gpus_are_read_as_each_release_shows_them() {
        for (shown, gres) in [
            ("gpu:2", "gpu:2"),
            ("gres:gpu:a100:2", "gpu:a100:2"),
            ("gres/gpu:a100", "gpu:a100:1"),
            ("gres/gpu=2,gres/nic:1", "nic:1,gpu:2"),
        ] {
            assert_eq!(asked(&format!("TresPerNode={shown}"), &[]).resources.gres.as_deref(), Some(gres));
        }
        let per_task = asked("TresPerTask=cpu=2,gres/gpu=1 CPUs/Task=2", &[]).resources;
        assert_eq!((per_task.gpus_per_task.as_deref(), per_task.cpus_per_task), (Some("1"), Some(2)));
    }
}
