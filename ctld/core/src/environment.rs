//! The `SLURM_*` variables of a job and of a step.

use std::fmt::Display;

use conf::units::format_repeats;
use proto::{Bytes, StepId, StepRequest};
use select_tres::Memory;

use crate::model::{Job, Run, Step};
use crate::site::Site;

/// Makes the launchers of MPICH, Intel MPI and Open MPI start their helpers through srun, outside the job's counts.
const LAUNCHERS: [(&str, &str); 6] = [
    ("HYDRA_BOOTSTRAP", "slurm"),
    ("I_MPI_HYDRA_BOOTSTRAP", "slurm"),
    ("HYDRA_LAUNCHER_EXTRA_ARGS", "--external-launcher"),
    ("I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS", "--external-launcher"),
    ("OMPI_MCA_plm_slurm_args", "--external-launcher"),
    ("PRTE_MCA_plm_slurm_args", "--external-launcher"),
];

/// These are not repeated for each component of a heterogeneous job.
const OF_THE_WHOLE: [&str; 4] = ["SLURM_CLUSTER_NAME", "SLURM_SUBMIT_DIR", "SLURM_SUBMIT_HOST", "SLURM_RESTART_COUNT"];

#[derive(Default)]
struct Variables(Vec<(String, Bytes)>);

impl Variables {
    fn set(&mut self, name: &str, value: impl Display) {
        self.set_bytes(name, value.to_string().into());
    }

    fn set_bytes(&mut self, name: &str, value: Bytes) {
        self.0.push((["SLURM_", name].concat(), value));
    }

    fn set_if(&mut self, name: &str, value: Option<impl Display>) {
        if let Some(value) = value {
            self.set(name, value);
        }
    }

    fn set_both(&mut self, names: [&str; 2], value: impl Display) {
        for name in names {
            self.set(name, &value);
        }
    }
}

pub(crate) fn launcher_variables() -> impl Iterator<Item = (String, Bytes)> {
    LAUNCHERS.into_iter().map(|(name, value)| (name.into(), value.into()))
}

/// What a step lays over its job's variables.
pub(crate) fn step_variables(job: &Job, step: &Step, request: &StepRequest) -> Vec<(String, Option<Bytes>)> {
    let mut variables = Variables::default();
    let layout = &step.layout;
    if let StepId::Number(number) = step.key.step {
        let per_node = format_repeats(layout.tasks.iter().map(|tasks| tasks.len() as u32));
        variables.set_both(["STEP_ID", "STEPID"], number);
        variables.set("STEP_NODELIST", &step.nodelist);
        variables.set("STEP_NUM_NODES", layout.tasks.len());
        variables.set("STEP_NUM_TASKS", step.tasks);
        variables.set("STEP_TASKS_PER_NODE", &per_node);
        if !request.preserve_environment && !request.external_launcher {
            variables.set_both(["NTASKS", "NPROCS"], step.tasks);
            variables.set("NNODES", layout.tasks.len());
            variables.set("TASKS_PER_NODE", per_node);
            variables.set_if("CPUS_PER_TASK", layout.cpus_per_task);
        }
    }
    // Frameworks look for rank 0 on the first node of the job's list.
    if request.whole_job && step.nodes.first() != Some(&0) {
        variables.set_both(["JOB_NODELIST", "NODELIST"], &step.nodelist);
        variables
            .set("JOB_CPUS_PER_NODE", format_repeats(layout.allocation.nodes.iter().map(|share| share.cpus.len())));
    }
    // Launchers derive a port or a name from the id, which must then be the same in every component.
    if job.is_later_component() {
        variables.set_both(["JOB_ID", "JOBID"], job.first_component());
    }
    variables.0.into_iter().map(|(name, value)| (name, Some(value))).collect()
}

pub(crate) fn job_variables(site: &Site, job: &Job) -> Vec<(String, Bytes)> {
    let mut variables = Variables(own_variables(site, job));
    variables.set("JOB_GROUP", &job.spec.owner.group);
    if let Some(het) = job.spec.het {
        variables.set("HET_SIZE", het.size);
        variables.set("HET_JOB_ID", het.job);
        variables.set("HET_JOB_OFFSET", het.offset);
        for (component, offset) in site.jobs.gang(job).zip(0..) {
            let own = own_variables(site, component).into_iter().filter(|(name, _)| !OF_THE_WHOLE.contains(&&**name));
            variables.0.extend(own.map(|(name, value)| (format!("{name}_HET_GROUP_{offset}"), value)));
        }
    }
    variables.0
}

/// Linux starts no program with a variable of 128 KiB, its name included.
const LONGEST_VALUE: usize = (128 << 10) - 64;

fn own_variables(site: &Site, job: &Job) -> Vec<(String, Bytes)> {
    let mut variables = Variables::default();
    let details = job.details();
    variables.set_both(["JOB_ID", "JOBID"], job.id);
    variables.set("JOB_SLUID", job.sluid());
    variables.set("JOB_NAME", &details.name);
    variables.set("JOB_EXCLUSIVE", job.request.exclusive_word());
    variables.set("JOB_OVERSUBSCRIBE", job.request.oversubscribe_word());
    variables.set("CLUSTER_NAME", &site.config.cluster_name);
    variables.set("JOB_PARTITION", job.partition());
    variables.set_bytes("SUBMIT_DIR", details.submit_dir.clone());
    variables.set("SUBMIT_HOST", &job.spec.submit_host);
    let mut options = proto::JobOptions { reservation: job.reservation().map(Into::into), ..details.to_options() };
    options.dependency.take_if(|text| text.len() > LONGEST_VALUE);
    variables.0.extend(job::exported_variables(&job.spec.ask.to_resources(), &options));
    variables.set_if("RESTART_COUNT", (job.restart_count() > 0).then(|| job.restart_count()));
    if let Some(array) = site.jobs.array_of(job) {
        variables.set("ARRAY_JOB_ID", array.id);
        variables.set_if("ARRAY_TASK_ID", job.task_index());
        variables.set("ARRAY_TASK_MIN", array.first);
        variables.set("ARRAY_TASK_MAX", array.last);
        variables.set("ARRAY_TASK_STEP", array.stride);
        variables.set("ARRAY_TASK_COUNT", array.count);
    }
    if let Some(run) = job.run() {
        allocation_variables(&mut variables, site, job, run);
        option_variables(&mut variables, job, site.config.select.core_default_dist_block);
    }
    variables.0
}

fn allocation_variables(variables: &mut Variables, site: &Site, job: &Job, run: &Run) {
    const YEAR_SECONDS: i64 = 365 * 24 * 3600;
    let allocation = site.cluster().for_steps(&job.request, &run.placement.allocation);
    let shares = &allocation.nodes;
    variables.set_both(["JOB_NODELIST", "NODELIST"], &run.placement.nodelist);
    variables.set_both(["JOB_NUM_NODES", "NNODES"], shares.len());
    variables.set("JOB_CPUS_PER_NODE", format_repeats(shares.iter().map(|share| share.cpus.len())));
    let cpus_per_task = job.request.cpus_per_task().max(1);
    // Without a task count, launchers read this as the room that there is.
    let room = |share: &select_tres::NodeShare| (share.cpus.len() / cpus_per_task).max(1);
    let tasks = shares.iter().map(|share| if job.request.ntasks().is_some() { share.tasks } else { room(share) });
    variables.set("TASKS_PER_NODE", format_repeats(tasks));
    if job.request.ntasks().is_some() {
        variables.set_both(["NTASKS", "NPROCS"], shares.iter().map(|share| u64::from(share.tasks)).sum::<u64>());
    }
    variables.set("JOB_START_TIME", run.start);
    variables.set("JOB_END_TIME", job.limit_time().unwrap_or(run.start + YEAR_SECONDS));
}

fn option_variables(variables: &mut Variables, job: &Job, block_sockets: bool) {
    let ask = job.spec.ask.to_resources();
    let request = &job.request;
    match request.memory() {
        Memory::PerNode(size) => variables.set("MEM_PER_NODE", size),
        Memory::PerCpu(size) => variables.set("MEM_PER_CPU", size),
        Memory::PerGpu(size) => variables.set("MEM_PER_GPU", size),
        Memory::All => variables.set_if("MEM_PER_NODE", ask.mem_per_node),
    }
    let names_cpus =
        ask.cpus_per_task.is_some() || ask.tres_per_task.as_ref().is_some_and(|text| text.contains("cpu="));
    variables.set_if("CPUS_PER_TASK", names_cpus.then(|| request.cpus_per_task()));
    let tres = request.tres_text();
    variables.set_if("TRES_PER_TASK", tres.per_task);
    variables.set_if("TRES_BIND", tres.bind);
    if let Some(text) = &ask.distribution {
        let (distribution, plane_size) = spell_out(text, block_sockets);
        variables.set("DISTRIBUTION", distribution);
        variables.set_if("DIST_PLANESIZE", plane_size);
    }
}

/// A `--distribution` with each `*` replaced by what it stands for, and with the size of its planes apart.
fn spell_out(text: &str, block_sockets: bool) -> (String, Option<&str>) {
    let mut plane_size = None;
    let mut parts = Vec::new();
    for part in text.split(',') {
        let mut levels: Vec<&str> = Vec::new();
        for level in part.trim().split(':') {
            let word = match (level.split_once('='), &levels[..]) {
                (Some((plane, size)), _) => {
                    plane_size = Some(size);
                    plane
                }
                _ if level != "*" => level,
                (_, []) => "block",
                (_, [_]) if block_sockets => "block",
                (_, [_]) => "cyclic",
                (_, [.., sockets]) => sockets,
            };
            levels.push(word);
        }
        parts.push(levels.join(":"));
    }
    (parts.join(","), plane_size)
}
