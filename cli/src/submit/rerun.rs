//! `trestle rerun`: submits an ended job again, with some options changed.

use std::ffi::OsString;
use std::path::Path;
use std::time::{Duration, Instant};

use job::Value;
use nix::unistd::{self, Gid, Uid};
use proto::access::Resubmission;
use proto::container::Container;
use proto::control::Target;
use proto::transport::Backoff;
use proto::{Batch, Code, Component, Environment, JobKind, Request, Response, Submission, accounting};

use super::chosen::{Chosen, EXCLUSIVE};
use super::watch::LONGEST_PAUSE;
use super::{container, environment, het, request, sbatch, soonest, values};
use crate::client::Client;
use crate::command::Outcome;
use crate::failure::Failure;
use crate::one_job;

/// How long a job that has just been cancelled is waited for. KillWait is half of this by default.
const CLEANING_PATIENCE: Duration = Duration::from_secs(60);
/// Each says how many GPUs the job has, so a new one would contradict an old one.
const GPU_COUNTS: &[&str] = &["gpus", "gpus-per-node", "gpus-per-socket", "gpus-per-task"];

#[derive(clap::Args)]
#[command(after_help = "\
The job runs the script that it was submitted with, in the same folder and environment. It does not
wait for its old dependencies or begin time.

Examples:
  trestle rerun 7 --mem=64G
  trestle rerun 8 --failed --time=2:00:00")]
pub(crate) struct Rerun {
    /// Of an array, only the tasks that have ended without completing
    #[arg(long)]
    failed: bool,
    /// An id such as 7, 7_3 or 7_[1-4], and options of sbatch that take the place of the job's own
    #[arg(value_name = "JOB [OPTIONS]", required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    words: Vec<OsString>,
}

impl Rerun {
    pub fn run(mut self) -> Outcome {
        let only_failed = self.words.extract_if(.., |word| *word == "--failed").count() > 0 || self.failed;
        let (target, changes) = read_words(self.words)?;
        let mut client = soonest::client_of_job(&changes[0])?;
        let Resubmission { uid, gid, mut components, mut batch } = fetch(&mut client, &target, only_failed)?;
        if changes.len() > components.len() {
            return Err(Failure::error(format!("job {target} has no component {}", components.len())));
        }
        for (component, chosen) in components.iter_mut().zip(&changes) {
            change_request(component, chosen)?;
        }
        change_batch(&mut batch, &changes[0], &client)?;
        change_container(&mut batch, &changes[0], components[0].options.work_dir.as_path())?;
        if uid != unistd::geteuid().as_raw() {
            become_owner(uid, gid)?;
            client = Client::with_config(client.config().clone());
        }
        let Component { resources, options } = components.remove(0);
        let submission = Submission {
            request_id: request::request_id()?,
            kind: JobKind::Batch,
            resources,
            options,
            components,
            batch: Some(batch),
            watch: changes[0].has("wait"),
            ..Submission::default()
        };
        sbatch::send(&mut client, &changes[0], submission)
    }
}

/// The job, and the options for each component, of which there is at least one.
fn read_words(mut words: Vec<OsString>) -> Result<(Target, Vec<Chosen>), Failure> {
    let command = &sbatch::COMMAND;
    // Options may come before the job too. They end at the first operand.
    let operands = command.grammar().parse(words.clone())?.operands;
    let job = operands.first().ok_or_else(|| Failure::error("name the job to run again"))?;
    let target = one_job::parse(&job.to_string_lossy())?;
    words.remove(words.len() - operands.len());
    let mut changes = Vec::new();
    for line in het::split(command, &command.grammar().parse(words)?)? {
        if let Some(word) = line.operands.first() {
            return Err(Failure::error(format!("unexpected '{}': only options may follow the job", word.display())));
        }
        if let Some(name) = ["wrap", "help", "usage", "version"].into_iter().find(|name| line.has(name)) {
            return Err(Failure::error(format!("--{name} changes no job; see 'trestle rerun --help'")));
        }
        // The job already has what SBATCH_* variables said when it was submitted.
        let mut chosen = Chosen::gather_from(command, Vec::new(), &line, &|_| None);
        chosen.settle(command)?;
        changes.push(chosen);
    }
    Ok((target, changes))
}

fn fetch(client: &mut Client, target: &Target, only_failed: bool) -> Result<Resubmission, Failure> {
    let request = Request::Accounting(accounting::Request::Rerun { job: target.clone(), only_failed });
    let began = Instant::now();
    let mut backoff = Backoff::up_to(LONGEST_PAUSE);
    loop {
        match client.call(&request) {
            Ok(Response::Accounting(accounting::Reply::Resubmission(kept))) => return Ok(*kept),
            Ok(_) => return Err(one_job::unexpected().into()),
            Err(refusal) if refusal.code == Code::Busy && began.elapsed() < CLEANING_PATIENCE => {
                std::thread::sleep(backoff.pause());
            }
            Err(refusal) => return Err(one_job::refused(target, &refusal)),
        }
    }
}

fn change_request(request: &mut Component, chosen: &Chosen) -> Result<(), Failure> {
    let old = &request.options;
    let mut options = request::job_options(chosen, &old.name, request::current_dir()?)?;
    sbatch::name_files(&mut options, chosen);
    options.submit_dir = old.submit_dir.clone();
    if !chosen.has("chdir") {
        options.work_dir = old.work_dir.clone();
    }
    let resources = request::resources(chosen)?;
    if GPU_COUNTS.iter().any(|name| chosen.has(name)) {
        request.resources.gres = request.resources.gres.as_deref().and_then(without_gpus);
    }
    if chosen.has("nodes") {
        request.resources.node_counts = None;
    }
    let has_gpus_as_gres = resources.gres.as_deref().is_some_and(|list| list.split(',').any(is_gpu));
    for option in job::OPTIONS {
        let Some(field) = option.field else { continue };
        let value = option.get(&resources, &options);
        // An empty option, or one that excludes this one, takes the old value back.
        let is_displaced = |name| displaces(chosen, name) || (has_gpus_as_gres && GPU_COUNTS.contains(&name));
        if value != Value::Unset || option.flag_name().is_some_and(is_displaced) {
            (field.set)(&mut request.resources, &mut request.options, value).map_err(Failure::error)?;
        }
    }
    Ok(())
}

fn displaces(chosen: &Chosen, name: &str) -> bool {
    let rivals = EXCLUSIVE.iter().copied().chain([GPU_COUNTS]).filter(|group| group.contains(&name));
    chosen.has(name) || rivals.flatten().any(|rival| chosen.has(rival))
}

fn is_gpu(gres: &str) -> bool {
    let gres = gres.strip_prefix("gres/").or(gres.strip_prefix("gres:")).unwrap_or(gres);
    gres.split([':', '=']).next().is_some_and(|name| name.eq_ignore_ascii_case("gpu"))
}

fn without_gpus(list: &str) -> Option<String> {
    let others: Vec<&str> = list.split(',').filter(|gres| !is_gpu(gres)).collect();
    if others.is_empty() { None } else { Some(others.join(",")) }
}

fn change_batch(batch: &mut Batch, chosen: &Chosen, client: &Client) -> Result<(), Failure> {
    let mut variables = variables_of(batch);
    if chosen.has("export") || chosen.has("export-file") {
        let exported = environment::export(chosen, variables)?;
        variables = exported.variables;
        batch.login_environment |= exported.login;
    }
    environment::pass_to_steps(chosen, &mut variables);
    batch.environment = variables.entries();
    batch.login_environment |= chosen.has("get-user-env");
    if chosen.has("propagate") {
        batch.limits = environment::limits(chosen, client.config())?;
    }
    batch.append = chosen.read("open-mode", values::open_mode)?.or(batch.append);
    batch.sample_seconds = chosen.read("acctg-freq", values::sample_seconds)?.unwrap_or(batch.sample_seconds);
    chosen.read("mem-bind", gres::task_bind::MemBind::parse).map(drop)
}

fn change_container(batch: &mut Batch, chosen: &Chosen, work_dir: &Path) -> Result<(), Failure> {
    let submit_dir = request::current_dir()?;
    let changed = match batch.container.take() {
        Some(old) => Some(Box::new(laid_over(container::read(chosen, &submit_dir)?, *old))),
        None => container::of_script(chosen, &submit_dir)?,
    };
    if let Some(changed) = &changed {
        let mut variables = variables_of(batch);
        container::pass_from_script(changed, work_dir, &mut variables);
        batch.environment = variables.entries();
    }
    batch.container = changed;
    Ok(())
}

fn laid_over(new: Container, old: Container) -> Container {
    fn list<T>(new: Vec<T>, old: Vec<T>) -> Vec<T> {
        if new.is_empty() { old } else { new }
    }
    Container {
        image: new.image.or(old.image),
        mode: if new.name.is_some() { new.mode } else { old.mode },
        name: new.name.or(old.name),
        mounts: list(new.mounts, old.mounts),
        work_dir: new.work_dir.or(old.work_dir),
        save: new.save.or(old.save),
        mount_home: new.mount_home.or(old.mount_home),
        remap_root: new.remap_root.or(old.remap_root),
        writable: new.writable.or(old.writable),
        entrypoint: new.entrypoint.or(old.entrypoint),
        entrypoint_log: new.entrypoint_log || old.entrypoint_log,
        kept_variables: list(new.kept_variables, old.kept_variables),
        unshare: list(new.unshare, old.unshare),
        ..old
    }
}

fn variables_of(batch: &Batch) -> Environment {
    let mut variables = Environment::default();
    batch.environment.iter().for_each(|entry| variables.add(entry));
    variables
}

/// A job runs as whoever submits it, and a user's script must never run as root.
fn become_owner(uid: u32, gid: u32) -> Result<(), Failure> {
    unistd::setgroups(&[])
        .and_then(|()| unistd::setgid(Gid::from_raw(gid)))
        .and_then(|()| unistd::setuid(Uid::from_raw(uid)))
        .map_err(|errno| Failure::error(format!("cannot become uid {uid}, whose job it is: {}", errno.desc())))
}

#[cfg(test)]
mod tests {
    use proto::{JobOptions, Resources};

    use super::*;

    fn changed(old: &Component, words: &str) -> Component {
        let (_, changes) = read_words(words.split(' ').map(OsString::from).collect()).unwrap();
        let mut request = old.clone();
        change_request(&mut request, &changes[0]).unwrap();
        request.options.submit_line = Default::default();
        request.options.submit_session = 0;
        request
    }

    #[test]
    fn options_replace_their_own_values_and_their_rivals_and_nothing_else() {
        let resources = Resources {
            mem_per_cpu: Some(100),
            gpus_per_node: Some("2".into()),
            exclude: Some("n1".into()),
            ntasks: Some(4),
            ..Resources::default()
        };
        let options =
            JobOptions { name: "fit".into(), work_dir: "/w".into(), stdout: Some("o".into()), ..JobOptions::default() };
        let old = Component { resources, options };
        assert_eq!(changed(&old, "7"), old);
        let new = changed(&old, "--mem=1G 7 -G4 --exclude= -t5");
        let resources =
            Resources { mem_per_node: Some(1024), gpus: Some("4".into()), ntasks: Some(4), ..Resources::default() };
        assert_eq!(new, Component { resources, options: JobOptions { time_limit: Some(5), ..old.options } });
    }
}
