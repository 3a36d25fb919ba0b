//! ResumeProgram, SuspendProgram and ResumeFailProgram.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::sync::Arc;

use conf::hostlist;
use serde_json::json;
use tempfile::NamedTempFile;
use trestle_core::{PowerProgram, Snapshot};

use super::program;

/// The core times the nodes, not the program, which may go on for as long as they take.
pub(super) async fn run(snapshot: Arc<Snapshot>, program: PowerProgram, nodelist: String) {
    let config = Arc::clone(&snapshot.config);
    let (key, path) = match program {
        PowerProgram::Resume => ("ResumeProgram", &config.power.resume_program),
        PowerProgram::Suspend => ("SuspendProgram", &config.power.suspend_program),
        PowerProgram::ResumeFail => ("ResumeFailProgram", &config.power.resume_fail_program),
        PowerProgram::Reboot => ("RebootProgram", &config.power.reboot_program),
    };
    let Some(path) = path else { return };
    tracing::info!("{key} is run for {nodelist}");
    let mut environment = Vec::new();
    // The file must last as long as the program.
    let mut _file = None;
    if program == PowerProgram::Resume {
        let nodes = nodelist.clone();
        let written = tokio::task::spawn_blocking(move || resume_file(&snapshot, &nodes)).await;
        match written.unwrap_or_else(|error| Err(error.into())) {
            Ok(file) => {
                environment.push(("SLURM_RESUME_FILE".to_owned(), file.path().to_owned().into()));
                _file = Some(file);
            }
            Err(error) => tracing::error!("cannot write SLURM_RESUME_FILE: {error}"),
        }
    } else {
        drop(snapshot);
    }
    let mut command = program::command(&config, path, &environment);
    command.arg(&nodelist);
    if let Err(failure) = program::run(command, None).await {
        tracing::error!("{key} failed for {nodelist}: {failure}");
    }
}

/// Says which jobs the nodes are wanted for. Only SlurmUser can read the file, which is removed when dropped.
fn resume_file(snapshot: &Snapshot, nodelist: &str) -> io::Result<NamedTempFile> {
    let resumed: BTreeSet<String> = hostlist::expand(nodelist).map_err(io::Error::other)?.into_iter().collect();
    let nodes = resumed.iter().filter_map(|name| snapshot.nodes.named(name));
    let ids: BTreeSet<_> = nodes.flat_map(|node| &node.jobs).collect();
    let jobs = ids.into_iter().filter_map(|id| {
        let job = snapshot.jobs.get(*id)?;
        let placement = &job.run()?.placement;
        let ask = &job.spec.ask;
        let own = placement.nodes.iter().map(|name| &**name).filter(|name| resumed.contains(*name));
        let sharing = match ask.exclusive.as_deref() {
            Some("user") => "USER",
            Some("mcs") => "MCS",
            Some("topo") => "TOPO",
            Some(_) => "NO",
            None if ask.oversubscribe => "YES",
            None => "OK",
        };
        Some(json!({
            "extra": job.details().extra,
            "job_id": job.id,
            "features": ask.constraint,
            "nodes_alloc": placement.nodelist,
            "nodes_resume": hostlist::compress(own),
            "oversubscribe": sharing,
            "partition": placement.partition,
            "reservation": job.reservation(),
        }))
    });
    let text = json!({ "all_nodes_resume": nodelist, "jobs": jobs.collect::<Vec<_>>() }).to_string();
    let mut file = tempfile::Builder::new().prefix("trestle-resume-").suffix(".json").tempfile()?;
    file.write_all(text.as_bytes())?;
    Ok(file)
}
