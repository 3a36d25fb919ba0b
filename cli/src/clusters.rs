//! `-M` for the commands that query and control: runs the command on each cluster that it names.

use std::num::NonZeroU32;
use std::time::Duration;

use conf::ClientConfig;

use crate::client::Client;
use crate::client::working::{self, Working};
use crate::failure::Failure;
use crate::options::Args;
use crate::text::Output;

/// Any other works on one cluster at a time.
const FOR_SEVERAL: [&str; 6] = ["squeue", "sinfo", "scancel", "sacct", "sshare", "sreport"];

/// `run` is the command `name`, which has the option.
pub(crate) fn run_on_each(name: &str, args: &Args, run: fn(&Args) -> Result<u8, Failure>) -> Result<u8, Failure> {
    let list = if args.has("allclusters") || args.has("all_clusters") {
        "all".to_owned()
    } else if args.has("clusters") {
        args.list("clusters").join(",")
    } else {
        match std::env::var("SLURM_CLUSTERS") {
            Ok(list) if !list.is_empty() && !args.has("local") && !["sstat", "seff"].contains(&name) => list,
            _ => return run(args),
        }
    };
    let clusters = if FOR_SEVERAL.contains(&name) { working::named(&list)? } else { vec![working::only(&list)?] };
    if let [only] = &clusters[..] {
        return run_on(name, args, run, only, true, false);
    }
    let interval = args.number::<NonZeroU32>("iterate")?;
    loop {
        let status = run_on_those_that_answer(name, args, run, &clusters);
        let Some(seconds) = interval else { return Ok(status) };
        if !print_line("")? {
            return Ok(status);
        }
        std::thread::sleep(Duration::from_secs(seconds.get().into()));
    }
}

fn run_on_those_that_answer(
    name: &str,
    args: &Args,
    run: fn(&Args) -> Result<u8, Failure>,
    clusters: &[ClientConfig],
) -> u8 {
    let mut answering = Vec::new();
    for (config, answer) in clusters.iter().zip(working::ask_all(clusters, |config| Client::with_config(config).ping()))
    {
        match answer {
            Ok(_) => answering.push(config),
            Err(refusal) => working::warn_of_absence(config, &refusal),
        }
    }
    if answering.is_empty() {
        return Failure::error(proto::transport::UNREACHABLE).note("none of the clusters answers").report();
    }
    // A listing is of use without a cluster, but that cluster's jobs have not been cancelled.
    let mut status = u8::from(name == "scancel" && answering.len() < clusters.len());
    for (index, config) in answering.into_iter().enumerate() {
        let outcome = run_on(name, args, run, config, index == 0, true);
        status = status.max(outcome.unwrap_or_else(|failure| failure.report()));
    }
    status
}

fn run_on(
    name: &str,
    args: &Args,
    run: fn(&Args) -> Result<u8, Failure>,
    config: &ClientConfig,
    is_first: bool,
    is_one_of_several: bool,
) -> Result<u8, Failure> {
    let cluster = &config.cluster_name;
    Working { name: Some(cluster.clone()), is_first, is_one_of_several }.set();
    let mut args = args.clone();
    args.set("clusters", Some(cluster));
    match name {
        // All clusters' rows make one table.
        "sacct" if !is_first => args.set("noheader", None),
        "sshare" if !args.has("json") && !args.has("yaml") => {
            print_line(&format!("{}CLUSTER: {cluster}", if is_first { "" } else { "\n" }))?;
        }
        _ => {}
    }
    run(&args)
}

/// False if the reader has gone.
fn print_line(text: &str) -> Result<bool, Failure> {
    let mut out = Output::default();
    out.line(text);
    Ok(out.finish()?)
}
