mod clouds;
mod files;
mod languages;
mod meaning;
mod notes;
mod values;

use crate::Config;

#[track_caller]
fn load(slurm_conf: &str) -> Config {
    Config::from_text(slurm_conf).unwrap()
}

/// The error, without the folder.
#[track_caller]
fn refusal(files: &[(&str, &str)]) -> String {
    Config::from_texts(files).unwrap_err().to_string().replace("/etc/slurm/", "")
}

fn names(config: &Config, expression: &str) -> String {
    let selector = config.selector(expression).unwrap();
    crate::hostlist::compress(config.nodes.iter().filter(|node| selector.matches(node)).map(|node| &node.name))
}
