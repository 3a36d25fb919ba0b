//! Files of variables, and the order in which a task's variables are laid over each other.

use proto::Environment;
use proto::container::Container;
use proto::stream::Launch;

use crate::plan::Plan;

/// The image may lack the job's locale.
const OF_THE_HOST: [&str; 3] = ["LANG", "LANGUAGE", "LC_ALL"];
const FIRST_PYTORCH_PORT: u32 = 61000;
const PYTORCH_PORTS: u32 = 4536;
/// A PMIx library in the image must pick what the node's server offers.
const PMIX_CHOICES: [(&str, &str); 3] =
    [("PMIX_MCA_ptl", "PMIX_PTL_MODULE"), ("PMIX_MCA_psec", "PMIX_SECURITY_MODE"), ("PMIX_MCA_gds", "PMIX_GDS_MODULE")];

fn is_name(word: &str) -> bool {
    let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    word.starts_with(|first: char| !first.is_ascii_digit()) && word.chars().all(is_allowed)
}

/// Puts in the value of each `${NAME}`. One that is not set is empty.
pub fn expand(mut text: &str, values: &Environment) -> String {
    let mut expanded = String::new();
    while let Some((before, after)) = text.split_once("${") {
        expanded += before;
        match after.split_once('}') {
            Some((name, rest)) if is_name(name) => {
                expanded += &values.get(name).unwrap_or_default().to_string_lossy();
                text = rest;
            }
            _ => {
                expanded += "${";
                text = after;
            }
        }
    }
    expanded + text
}

/// The `NAME=value` lines of /etc/environment or of a file in environ.d.
pub fn parse(text: &str, of_job: &Environment) -> Environment {
    let mut found = Environment::default();
    for line in text.lines() {
        let Some((name, value)) = line.trim_start().split_once('=') else { continue };
        if !is_name(name) || name.starts_with("ENROOT_") {
            continue;
        }
        let within = |quote| value.trim_end().strip_prefix(quote)?.strip_suffix(quote);
        found.set(name, expand(within('"').or(within('\'')).unwrap_or(value), of_job));
    }
    found
}

/// Sets the variables of `--container-env` that the job has.
pub fn keep(container: &Container, of_job: &Environment, variables: &mut Environment) {
    for name in &container.kept_variables {
        if let Some(value) = of_job.get(name) {
            variables.set(name, value);
        }
    }
}

/// `of_container` is what the image, the site and the start-up have set.
pub fn of_task(plan: &Plan, launch: &Launch, of_job: &Environment, of_container: &Environment) -> Environment {
    let mut all = of_job.clone();
    OF_THE_HOST.into_iter().for_each(|name| all.remove(name));
    for (choice, offer) in PMIX_CHOICES {
        if let Some(offered) = of_job.get(offer) {
            all.suggest(choice, offered);
        }
    }
    if of_container.get("PYTORCH_VERSION").is_some() && !plan.is_batch() {
        all.extend(rendezvous(plan, launch));
    }
    all.overlay(of_container);
    if let Some(container) = &launch.container {
        keep(container, of_job, &mut all);
    }
    if all.get("PYTORCH_VERSION").is_some() {
        for (name, source) in [("RANK", "SLURM_PROCID"), ("LOCAL_RANK", "SLURM_LOCALID")] {
            all.set(name, of_job.get(source).unwrap_or_default());
        }
    }
    all
}

/// What torch.distributed needs to find the step's other tasks. The parts of a heterogeneous step are one world.
fn rendezvous(plan: &Plan, launch: &Launch) -> Vec<(&'static str, String)> {
    let nodes = launch.world.as_ref().map_or_else(|| plan.layout(), |world| world.nodes.clone());
    let first_job = launch.world.as_ref().and_then(|world| world.name.split('.').next()?.parse().ok());
    let job = first_job.unwrap_or(plan.start.step.job.job);
    let tasks: usize = nodes.iter().map(|(_, ranks)| ranks.len()).sum();
    let mut variables = vec![
        ("MASTER_ADDR", nodes.first().map_or(&plan.settings.node, |(name, _)| name).clone()),
        ("MASTER_PORT", (FIRST_PYTORCH_PORT + job % PYTORCH_PORTS).to_string()),
        ("WORLD_SIZE", tasks.to_string()),
    ];
    if tasks > nodes.len() {
        variables.push(("OMP_NUM_THREADS", "1".into()));
    }
    variables
}

/// A warning for each NCCL setting of the job's that the image replaces.
pub fn replaced(container: &Container, of_job: &Environment, of_image: &Environment) -> Vec<String> {
    let mut warnings = Vec::new();
    for (name, value) in of_image.iter() {
        let name = name.to_string_lossy().into_owned();
        let differs = of_job.get(&name).is_some_and(|own| own != value);
        if name.starts_with("NCCL_") && differs && !container.kept_variables.contains(&name) {
            let value = value.display();
            warnings
                .push(format!("the image sets {name}={value}; to keep the job's value, add --container-env={name}"));
        }
    }
    warnings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_of_variables_is_read_as_enroot_reads_it() {
        let text =
            "# A=1\r\nB=\"two words\"\r\n C='${JOB}:${NONE}:$JOB:${'\nENROOT_X=1\nexport D=1\n1E=1\n=1\nF=\"\nG=a=b";
        let expected = [("B", "two words"), ("C", "job::$JOB:${"), ("F", "\""), ("G", "a=b")];
        assert_eq!(parse(text, &Environment::from_iter([("JOB", "job")])), Environment::from_iter(expected));
    }
}
