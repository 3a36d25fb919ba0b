//! Turns the options in force into what the controller is asked for.

use std::ffi::OsString;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use conf::{Invalid, hostlist, units};
use job::{JobOption, Kind, Reader, Value};
use proto::{Bytes, Component, JobOptions, Resources};

use super::chosen::{Choice, Chosen};
use super::{checks, files, script, values};
use crate::failure::{self, Failure};

/// The resources or else the other options, as far as their rows say how to read them.
fn read_fields(chosen: &Chosen, of_resources: bool) -> Result<Component, Failure> {
    let mut request = Component::default();
    for option in job::OPTIONS {
        let Some(field) = option.field.filter(|field| field.is_resource == of_resources) else { continue };
        let Some(choice) = option.flag_name().and_then(|name| chosen.get(name)) else { continue };
        if let Some(value) = read_value(chosen, option, choice.given.name)? {
            (field.set)(&mut request.resources, &mut request.options, value).map_err(|cause| choice.invalid(cause))?;
        }
    }
    Ok(request)
}

fn read_value(chosen: &Chosen, option: &JobOption, name: &str) -> Result<Option<Value>, Failure> {
    let number = |number: u32| Value::Number(number.into());
    Ok(match (option.reader, option.kind) {
        (Reader::Command, _) => None,
        (Reader::Function(parse), _) => chosen.read(name, parse)?,
        (_, Kind::Flag) => chosen.read(name, values::switch)?.map(Value::Flag),
        (_, Kind::Count) => chosen.number(name, 1)?.map(number),
        (_, Kind::Number) => chosen.number(name, 0)?.map(number),
        (_, Kind::Megabytes) => {
            chosen.read(name, units::parse_megabytes)?.map(|size| Value::Number(size.cast_signed()))
        }
        (_, Kind::Minutes) => chosen.read(name, values::time_limit)?.map(number),
        (_, Kind::Time | Kind::Deadline) => chosen.read(name, values::point_in_time)?.map(Value::Number),
        _ => chosen.text(name).map(|text| Value::Text(text.into())),
    })
}

pub(super) fn resources(chosen: &Chosen) -> Result<Resources, Failure> {
    let counts = chosen.get("nodes").map(listed_counts).transpose()?.flatten();
    let (min_nodes, max_nodes) = match &counts {
        Some(counts) => (counts.first().copied(), counts.last().copied()),
        None => chosen.get("nodes").map(nodes).transpose()?.unzip(),
    };
    let accelerators = chosen.read("accel-bind", accelerator_binding)?.flatten();
    let [sockets, cores, threads] = chosen.read("extra-node-info", values::node_shape)?.unwrap_or_default();
    let read = read_fields(chosen, true)?.resources;
    Ok(Resources {
        min_nodes,
        max_nodes,
        node_counts: counts.map(units::format_indexes),
        gpu_bind: read.gpu_bind.or(accelerators.map(str::to_owned)),
        sockets_per_node: read.sockets_per_node.or(sockets),
        cores_per_socket: read.cores_per_socket.or(cores),
        threads_per_core: read.threads_per_core.or(threads),
        hint: hint(chosen),
        nodelist: chosen.last_of(&["nodelist", "nodefile"]).map(hosts).transpose()?.flatten(),
        exclude: chosen.get("exclude").map(hosts).transpose()?.flatten(),
        switches: chosen.read("switches", values::switches)?.map(|(count, _)| count).filter(|count| *count > 0),
        ..read
    })
}

/// [`resources`], with the nodes from SLURM_HOSTFILE, a line for each task, unless an option names some.
pub(super) fn own_resources(chosen: &Chosen) -> Result<Resources, Failure> {
    let mut resources = resources(chosen)?;
    if let Some(path) = std::env::var_os("SLURM_HOSTFILE").filter(|path| !path.is_empty())
        && resources.nodelist.is_none()
    {
        let list = host_file(Path::new(&path)).map_err(|cause| Failure::error("Invalid SLURM_HOSTFILE").note(cause))?;
        resources.nodelist = Some(list);
        resources.distribution.get_or_insert_with(|| "arbitrary".into());
    }
    checks::check(chosen, &resources)?;
    Ok(resources)
}

/// Catches words that would be taken for the script or program, and are surely meant as something else.
pub(super) fn check_operands(operands: &[OsString]) -> Result<(), Failure> {
    let Some(first) = operands.first().map(|word| word.to_string_lossy()) else { return Ok(()) };
    match script::wrong_dash(&first) {
        Some(cause) if !Path::new(&operands[0]).exists() => {
            Err(Failure::error(format!("unrecognized option '{first}'")).note(cause).status(255))
        }
        _ => Ok(()),
    }
}

/// The counts of a `--nodes` that lists them.
fn listed_counts(choice: &Choice) -> Result<Option<Vec<u32>>, Failure> {
    let text = choice.given.text();
    if !text.contains([',', ':']) {
        return Ok(None);
    }
    let counts = conf::node_counts::parse(&text).map_err(|cause| bad_node_count(choice, cause))?;
    for item in text.split(',') {
        if let Some((range, stride)) = item.split_once(':')
            && let (Ok((first, end)), Ok(stride)) = (values::node_range(range), stride.parse())
            && end.saturating_sub(first).is_multiple_of(stride)
            && !counts.contains(&end)
        {
            failure::warn(format!("--nodes={item} stops short of {end}, as in Slurm; add ,{end} to allow it"));
        }
    }
    Ok(Some(counts))
}

/// Slurm names the part that is no number, if there is one.
fn bad_node_count(choice: &Choice, cause: Invalid) -> Failure {
    let text = choice.given.text();
    let part = text.split([',', '-', ':']).find(|part| !part.is_empty() && units::parse_count(part).is_err());
    choice.refuse(format!("\"{}\" is not a valid node count", part.unwrap_or(&text)), cause)
}

fn nodes(choice: &Choice) -> Result<(u32, u32), Failure> {
    let (min, max) = values::node_range(choice.given.text().trim()).map_err(|cause| bad_node_count(choice, cause))?;
    if max < min {
        let phrase = format!("Maximum node count {max} is less than minimum node count {min}");
        return Err(choice.refuse(phrase, "a range is written MIN-MAX"));
    }
    Ok((min, max))
}

/// The `--gpu-bind` that `--accel-bind` stands for.
fn accelerator_binding(letters: &str) -> Result<Option<&'static str>, Invalid> {
    if letters.is_empty() || !letters.chars().all(|letter| "gnv".contains(letter)) {
        return Err(Invalid(format!("\"{letters}\" is not made of g, n and v")));
    }
    if letters.contains('n') {
        failure::warn("--accel-bind=n has no effect: tasks are not bound to network cards");
    }
    Ok(match (letters.contains('g'), letters.contains('v')) {
        (true, true) => Some("verbose,closest"),
        (true, false) => Some("closest"),
        (false, true) => Some("verbose"),
        (false, false) => None,
    })
}

fn hint(chosen: &Chosen) -> Option<String> {
    let hint = chosen.get("hint")?;
    let rival = chosen.last_of(&["ntasks-per-core", "threads-per-core", "extra-node-info"]);
    let Some(rival) = rival.filter(|rival| hint.is_variable() || !rival.is_variable()) else {
        return chosen.text("hint");
    };
    if !hint.is_variable() {
        failure::warn(format!("--hint is ignored: it is mutually exclusive with --{}", rival.given.name));
    }
    None
}

fn hosts(choice: &Choice) -> Result<Option<String>, Failure> {
    let text = choice.given.text();
    let list = match &choice.given.value {
        Some(path) if choice.given.name == "nodefile" || text.contains('/') => {
            if let Err(error) = std::fs::metadata(path) {
                let failure = Failure::error(format!("slurm_allocate_resources error opening file {text}, {error}"));
                return Err(choice.explain(failure.status(if choice.given.name == "nodefile" { 255 } else { 1 }), ""));
            }
            host_file(Path::new(path)).map_err(|cause| choice.invalid(cause))?
        }
        _ => text,
    };
    let names = hostlist::expand(&list)
        .map_err(|cause| choice.explain(Failure::fatal("Invalid node list specified"), cause))?;
    Ok(if names.is_empty() { None } else { Some(list) })
}

/// The hosts of a file, in order: lists on any number of lines, with `#` comments and `NAME*COUNT` for repeats.
fn host_file(path: &Path) -> Result<String, Invalid> {
    let bytes = files::read_text(path).map_err(|error| Invalid(format!("cannot read {}: {error}", path.display())))?;
    let mut list = String::new();
    let mut hosts = 0usize;
    for (number, line) in (1..).zip(String::from_utf8_lossy(&bytes).lines()) {
        let at_line = |cause: &dyn Display| Invalid(format!("line {number} of {}: {cause}", path.display()));
        let line = line.split('#').next().unwrap_or_default();
        if let Some(odd) = line.chars().find(|c| !c.is_ascii()) {
            return Err(at_line(&format_args!("U+{:04X} is no part of a host's name", u32::from(odd))));
        }
        for item in hostlist::split(line).map_err(|cause| at_line(&cause))? {
            let (name, count) = item.split_once('*').unwrap_or((item, "1"));
            let count: usize = count.parse().map_err(|_| at_line(&format_args!("\"{item}\" has a bad count")))?;
            hosts = hosts.saturating_add(count);
            if hosts > hostlist::MAX_HOSTS || list.len() + (name.len() + 1) * count > files::MAX_FILE {
                let size = files::MAX_FILE >> 20;
                return Err(at_line(&format_args!(
                    "the list is longer than {} hosts or {size} MiB",
                    hostlist::MAX_HOSTS
                )));
            }
            list.push_str(&format!("{name},").repeat(count));
        }
    }
    match list.pop() {
        Some(_) => Ok(list),
        None => Err(Invalid(format!("{} names no host", path.display()))),
    }
}

/// `name` is the job's unless an option gives one.
pub(super) fn job_options(chosen: &Chosen, name: &str, submit_dir: PathBuf) -> Result<JobOptions, Failure> {
    let mut mail_types = Vec::new();
    for choice in chosen.all("mail-type") {
        values::add_mail_types(&mut mail_types, &choice.given.text()).map_err(|cause| choice.invalid(cause))?;
    }
    let read = read_fields(chosen, false)?.options;
    Ok(JobOptions {
        name: if read.name.is_empty() { name.to_owned() } else { read.name },
        requeue: chosen.last_of(&["requeue", "no-requeue"]).map(|choice| choice.given.name == "requeue"),
        expedite: is_expedited(chosen)?,
        borrow: chosen.last_of(&["borrow", "no-borrow"]).map(|choice| choice.given.name == "borrow"),
        signal: chosen.read("signal", values::warning_signal)?,
        mail_types,
        switch_wait: chosen.read("switches", values::switches)?.and_then(|(_, seconds)| seconds),
        work_dir: work_dir(chosen, &submit_dir).into(),
        submit_dir: submit_dir.into(),
        submit_line: submit_line(),
        submit_session: nix::unistd::getsid(None).map_or(0, |session| session.as_raw().unsigned_abs()),
        ..read
    })
}

pub(super) fn hang_timeout(chosen: &Chosen) -> Result<Option<u32>, Failure> {
    let seconds = chosen.read("hang-timeout", units::parse_seconds)?;
    Ok(seconds.map(|seconds| seconds.unwrap_or(0).try_into().unwrap_or(u32::MAX)))
}

/// Slurm's documents spell the mode in two ways.
fn is_expedited(chosen: &Chosen) -> Result<bool, Failure> {
    let choice = chosen.last_of(&["requeue", "no-requeue"]);
    let Some(choice) = choice.filter(|choice| choice.given.value.is_some()) else { return Ok(false) };
    match choice.given.text().to_ascii_lowercase().as_str() {
        "expedite" | "expedited" => Ok(true),
        "" => Ok(false),
        _ => Err(choice.invalid("the only mode is expedite")),
    }
}

pub(super) fn current_dir() -> Result<PathBuf, Failure> {
    std::env::current_dir()
        .map_err(|error| Failure::error(format!("getcwd failed: {error}")).note("change to a directory that exists"))
}

pub(super) fn work_dir(chosen: &Chosen, current: &Path) -> PathBuf {
    current.join(chosen.value("chdir").unwrap_or_default()).components().collect()
}

/// The last part of a program's path, which names its job or step.
pub(super) fn base_name(program: &OsString) -> String {
    Path::new(program).file_name().unwrap_or(program).to_string_lossy().into_owned()
}

pub(super) fn submit_line() -> Bytes {
    std::env::args_os().collect::<Vec<_>>().join(" ".as_ref()).into()
}

/// Names a request, so that the controller knows a retry from a new one.
pub(super) fn request_id() -> Result<u64, Failure> {
    getrandom::u64().map_err(|error| Failure::error(format!("cannot get random bytes: {error}")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::submit::chosen::tests::chosen;

    #[test]
    fn options_become_resources_and_nothing_is_derived() {
        let asked = resources(&chosen("-N2-4 --mem=2G", &[("SBATCH_GPUS", "a100:2")], "-B 2:4 --exclusive").unwrap());
        let expected = Resources {
            min_nodes: Some(2),
            max_nodes: Some(4),
            mem_per_node: Some(2048),
            gpus: Some("a100:2".into()),
            sockets_per_node: Some(2),
            cores_per_socket: Some(4),
            exclusive: Some(String::new()),
            ..Resources::default()
        };
        assert_eq!(asked, Ok(expected));
    }

    #[test]
    fn a_bad_value_is_traced_to_its_source() {
        let message = resources(&chosen("", &[("SBATCH_MEM_PER_NODE", "lots")], "").unwrap()).unwrap_err().to_string();
        assert!(
            message.contains("Invalid --mem specification") && message.contains("SBATCH_MEM_PER_NODE"),
            "{message}"
        );
    }

    #[test]
    fn the_last_of_two_opposites_wins() {
        let chosen = chosen("--requeue --nice", &[], "--no-requeue -t UNLIMITED").unwrap();
        let options = job_options(&chosen, "x", "/".into()).unwrap();
        assert_eq!((options.requeue, options.nice, options.time_limit), (Some(false), 100, Some(0)));
    }

    #[test]
    fn a_host_file_keeps_order_and_repeats() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "\u{feff}b*2 # first\r\n\r\na[1,3], c\r\n").unwrap();
        assert_eq!(host_file(file.path()).unwrap(), "b,b,a[1,3],c");
    }
}
