//! The programs that power nodes up and down from the controller, and reboot them.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::sync::Arc;

use conf::{PowerAction, hostlist};
use serde_json::json;
use tempfile::NamedTempFile;
use trestle_core::{PowerProgram, Snapshot};

use super::program;

/// The core times the nodes, not the program, which may go on for as long as they take.
pub(super) async fn run(snapshot: Arc<Snapshot>, program: PowerProgram, action: PowerAction, nodelist: String) {
    let config = Arc::clone(&snapshot.config);
    let key = match (&action.name, program) {
        (Some(name), _) => &*format!("PowerAction {name}"),
        (None, PowerProgram::Resume) => "ResumeProgram",
        (None, PowerProgram::Suspend) => "SuspendProgram",
        (None, PowerProgram::ResumeFail) => "ResumeFailProgram",
        (None, PowerProgram::Reboot) => "RebootProgram",
    };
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
    let (path, arguments) = action.words();
    let mut command = program::command(&config, path.as_ref(), &environment);
    command.args(arguments).arg(&nodelist);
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
        let ask = job.spec.ask.to_resources();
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
            "exclusive": job.request.exclusive_word(),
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
