//! What a job takes over from the command that starts it: variables, limits and the umask.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use conf::{ClientConfig, Invalid};
use gres::task_bind::MemBind;
use nix::sys::resource::getrlimit;
use nix::sys::stat::{Mode, umask};
use proto::{Environment, Limit};

use super::chosen::Chosen;
use super::{files, values};
use crate::failure::Failure;

/// How the names begin, after `SLURM_`, of the variables that describe one job's request, place or binding.
const OF_A_JOB: &[&str] = &[
    "ACCTG_FREQ",
    "ARRAY_",
    "CORES_PER_SOCKET",
    "CPUS_",
    "CPU_",
    "DISTRIBUTION",
    "DIST_",
    "EXCLUSIVE",
    "EXPORT_ENV",
    "GET_USER_ENV",
    "GPU",
    "GRES",
    "GTIDS",
    "HET_",
    "JOB",
    "LABELIO",
    "LAUNCH_NODE_IPADDR",
    "LOCALID",
    "MEM_",
    "MPI_TYPE",
    "NETWORK",
    "NNODES",
    "NODE",
    "NPROCS",
    "NTASKS",
    "OOM_KILL_STEP",
    "OPEN_MODE",
    "OVERCOMMIT",
    "PMI",
    "PROCID",
    "PTY_",
    "RESTART_COUNT",
    "SHARDS_",
    "SOCKETS_PER_NODE",
    "SPANK__SLURM_SPANK_OPTION_pyxis_",
    "SRUN_COMM_",
    "STEP",
    "SUBMIT_",
    "TASKS_PER_NODE",
    "TASK_PID",
    "THREADS_PER_CORE",
    "TOPOLOGY_",
    "TRES_",
    "UMASK",
    "UNBUFFEREDIO",
    "X11",
];

/// The same, for names without that prefix.
const OF_A_TASK: &[&str] =
    &["PMI_", "PMIX_NAMESPACE", "PMIX_RANK", "PMIX_SERVER_", "SLURMD_NODENAME", "SRUN_CPUS_PER_TASK", "CUDA_MPS_"];

/// This process's variables as a new job is to see them: without those of a job that it runs in.
pub(super) fn for_new_job() -> Environment {
    without_outer_job(std::env::vars_os().collect())
}

fn without_outer_job(mut variables: Environment) -> Environment {
    if variables.get("SLURM_JOB_ID").is_some() {
        variables.retain(|name| !name.to_str().is_some_and(describes_a_job));
    }
    variables
}

pub(super) fn describes_a_job(name: &str) -> bool {
    let (name, prefixes) = name.strip_prefix("SLURM_").map_or((name, OF_A_TASK), |rest| (rest, OF_A_JOB));
    prefixes.iter().any(|prefix| name.starts_with(prefix)) || name.contains("_HET_GROUP_")
}

/// This process's variables as another step of its job is to see them: without those of a task that it runs in.
pub(super) fn for_step() -> Environment {
    let of_a_task = |name: &str| {
        ["PMI_FD", "PMI_RANK", "PMI_SIZE", "PMI_JOBID", "SLURM_STEP_GPUS"].contains(&name)
            || name.starts_with("SLURM_CPU_BIND") && reports_a_binding("SLURM_CPU_BIND")
    };
    let mut variables: Environment = std::env::vars_os().collect();
    variables.retain(|name| !name.to_str().is_some_and(of_a_task));
    variables
}

/// Whether a variable tells a task how it was bound, as opposed to the user asking for a binding by the same name.
pub(super) fn reports_a_binding(name: &str) -> bool {
    let read = |suffix| std::env::var(format!("{name}{suffix}")).ok();
    matches!(name, "SLURM_CPU_BIND" | "SLURM_MEM_BIND")
        && read("")
            .zip(read("_TYPE"))
            .is_some_and(|(whole, kind)| whole.ends_with(&(kind + &read("_LIST").unwrap_or_default())))
}

/// What `--export` passes on.
pub(super) struct Exported {
    pub variables: Environment,
    /// Whether a batch job starts from the user's login environment, since it is not given the whole of this one.
    pub login: bool,
}

pub(super) fn export(chosen: &Chosen, own: Environment) -> Result<Exported, Failure> {
    let spec = chosen.value("export").unwrap_or(OsStr::new(if chosen.has("export-file") { "NIL" } else { "ALL" }));
    let items = split_items(spec.as_bytes());
    let says = |word: &str| items.iter().any(|item| item.eq_ignore_ascii_case(word.as_bytes()));
    let is_keyword = |item: &[u8]| ["ALL", "NONE", "NIL"].iter().any(|word| item.eq_ignore_ascii_case(word.as_bytes()));
    let mut named = Environment::default();
    for item in items.iter().filter(|item| !is_keyword(item)) {
        let name = OsStr::from_bytes(item);
        match own.get(name) {
            Some(value) => named.set(name, value),
            None => named.add(item),
        }
    }
    let mut variables = own;
    if !says("ALL") {
        variables.retain(|name| name.as_bytes().starts_with(b"SLURM_"));
    }
    if let Some(choice) = chosen.get("export-file") {
        let path = match choice.given.text().parse::<u32>() {
            Ok(0..=2) => return Err(choice.invalid("a descriptor must be 3 or more")),
            Ok(descriptor) => PathBuf::from(format!("/dev/fd/{descriptor}")),
            Err(_) => choice.given.value.clone().unwrap_or_default().into(),
        };
        let bytes =
            files::read(&path).map_err(|error| choice.invalid(format!("cannot read {}: {error}", path.display())))?;
        for entry in bytes.split(|byte| *byte == 0) {
            variables.add(entry);
        }
    }
    variables.overlay(&named);
    Ok(Exported { variables, login: !says("ALL") && !says("NIL") })
}

/// Cuts at commas outside quotes, and drops the quotes. A quote that is never closed is an ordinary character.
fn split_items(mut spec: &[u8]) -> Vec<Vec<u8>> {
    let mut items = Vec::new();
    let mut item = Vec::new();
    while let Some((&byte, rest)) = spec.split_first() {
        spec = rest;
        let opens = matches!(byte, b'"' | b'\'') && matches!(item.last(), None | Some(b'='));
        let closing = if opens { rest.iter().position(|other| *other == byte) } else { None };
        match closing {
            Some(end) => {
                item.extend_from_slice(&rest[..end]);
                spec = &rest[end + 1..];
            }
            _ if byte == b',' => items.push(std::mem::take(&mut item)),
            _ => item.push(byte),
        }
    }
    items.push(item);
    items
}

/// Sets the variables by which a job's options reach the sruns inside it.
pub(super) fn pass_to_steps(chosen: &Chosen, variables: &mut Environment) {
    super::container::pass_to_steps(chosen, variables);
    // Only the names go on: the values are in the job's environment, where its script may change them.
    if let Some(spec) = chosen.value("export") {
        let items = split_items(spec.as_bytes());
        let names: Vec<&[u8]> = items.iter().filter_map(|item| item.split(|byte| *byte == b'=').next()).collect();
        variables.set("SLURM_EXPORT_ENV", OsStr::from_bytes(&names.join(&b',')));
    }
    if let Ok(Some(appends)) = chosen.read("open-mode", values::open_mode) {
        variables.set("SLURM_OPEN_MODE", if appends { "a" } else { "t" });
    }
    if let Ok(Some(binding)) = chosen.read("mem-bind", MemBind::parse) {
        variables.set("SLURM_MEM_BIND_VERBOSE", if binding.verbose { "verbose" } else { "quiet" });
    }
    for (option, name) in [("mem-bind", "SLURM_MEM_BIND"), ("acctg-freq", "SLURM_ACCTG_FREQ")] {
        if let Some(value) = chosen.value(option) {
            variables.set(name, value);
        }
    }
    if chosen.has("x11") {
        variables.set("SLURM_X11", chosen.text("x11").filter(|nodes| !nodes.is_empty()).as_deref().unwrap_or("all"));
    }
}

/// The soft limits that `--propagate`, or else the site, wants carried over.
pub(super) fn limits(chosen: &Chosen, config: &ClientConfig) -> Result<Vec<Limit>, Failure> {
    let names = chosen.read("propagate", limit_names)?.unwrap_or_else(|| config.propagate_limits.clone());
    let wanted = service::LIMITS.iter().filter(|(name, _)| names.contains(name));
    Ok(wanted
        .filter_map(|(name, which)| Some(Limit { name: (*name).into(), soft: getrlimit(*which).ok()?.0 }))
        .collect())
}

fn limit_names(text: &str) -> Result<Vec<&'static str>, Invalid> {
    let all = conf::RESOURCE_LIMITS;
    let known = |item: &str| {
        let item = item.trim().trim_start_matches("RLIMIT_");
        let found = all.into_iter().find(|name| *name == item);
        found.ok_or_else(|| Invalid(format!("\"{item}\" is not ALL, NONE, {}", all.join(", "))))
    };
    match text.to_ascii_uppercase().as_str() {
        "" | "ALL" => Ok(all.to_vec()),
        "NONE" => Ok(Vec::new()),
        list => list.split(',').map(known).collect(),
    }
}

/// A batch job's. In a task SLURM_UMASK only says how that began, so it is not taken for a wish.
pub(super) fn batch_umask() -> u32 {
    let wanted = std::env::var("SLURM_UMASK").ok().and_then(|text| u32::from_str_radix(&text, 8).ok());
    match wanted {
        Some(mask @ ..=0o777) if std::env::var_os("SLURM_STEP_ID").is_none() => mask,
        _ => current_umask(),
    }
}

pub(super) fn current_umask() -> u32 {
    let mask = umask(Mode::empty());
    umask(mask);
    mask.bits()
}

/// Where a shell would find a file that has any of the permissions in `mode`.
pub(super) fn search_path(name: &OsStr, mode: u32) -> Option<PathBuf> {
    let fits =
        |path: &Path| path.metadata().is_ok_and(|found| found.is_file() && found.permissions().mode() & mode != 0);
    if name.as_bytes().contains(&b'/') {
        return None;
    }
    std::env::split_paths(&std::env::var_os("PATH")?).map(|folder| folder.join(name)).find(|path| fits(path))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::submit::chosen::tests::chosen;

    fn variables(entries: &str) -> Environment {
        entries.split(' ').filter_map(|entry| entry.split_once('=')).collect()
    }

    #[test]
    fn export_picks_variables() {
        for (option, expected, login) in [
            ("", "A=1 B=2 SLURM_CONF=c", false),
            ("--export=none", "SLURM_CONF=c", true),
            ("--export=NIL", "SLURM_CONF=c", false),
            ("--export=A,MISSING,C=x=y", "A=1 C=x=y SLURM_CONF=c", true),
            ("--export=B='3,4',C=it's,ALL", "A=1 B=3,4 C=it's SLURM_CONF=c", false),
        ] {
            let exported = export(&chosen("", &[], option).unwrap(), variables("A=1 B=2 SLURM_CONF=c")).unwrap();
            assert_eq!((exported.variables, exported.login), (variables(expected), login), "{option}");
        }
    }

    #[test]
    fn a_new_job_sheds_only_an_outer_jobs_variables() {
        let typed = "SLURM_CPU_BIND=cores SLURM_MEM_PER_CPU=9 SLURM_CONF=c SLURM_TIME_FORMAT=t PMI_RANK=0 X=1";
        assert_eq!(without_outer_job(variables(typed)), variables(typed));
        let inside = variables(&format!("SLURM_JOB_ID=7 {typed}"));
        assert_eq!(without_outer_job(inside), variables("SLURM_CONF=c SLURM_TIME_FORMAT=t X=1"));
    }
}
