//! Telling commands on this host what runs here. [`proto::node_status`] describes the exchange.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use proto::Wire;
use proto::node_status::{LocalStep, NodeStatus, StepProcess};
use proto::transport::local::{self, Listener};
use tokio::io::AsyncWriteExt;
use tokio::net::UnixStream;
use tokio::time::timeout;

use super::host::Host;
use crate::journal::History;
use crate::processes::Table;

/// Callers are served in turn, so that none can make the daemon busy. One that does not read is given this long.
const PATIENCE: Duration = Duration::from_secs(1);

/// `daemon` has all but the steps. Under `PrivateData=jobs`, a user is told only of their own.
pub async fn serve(listener: Listener, host: Arc<Host>, daemon: NodeStatus) -> io::Result<()> {
    let socket = listener.to_tokio()?;
    loop {
        let (caller, uid, _) = local::accept(&socket).await;
        let steps = host.blocking(move |host| steps(host, uid)).await;
        let mut bytes = Vec::new();
        let told = async {
            NodeStatus { steps, ..daemon.clone() }.encode_into(&mut bytes).map_err(io::Error::other)?;
            timeout(PATIENCE, UnixStream::from_std(caller.into())?.write_all(&bytes)).await?
        };
        if let Err(error) = told.await {
            tracing::debug!("a command of uid {uid} was not told the node's status: {error}");
        }
    }
}

fn steps(host: &Host, uid: u32) -> Vec<LocalStep> {
    let sees_all = uid == 0 || host.with(|configured| !configured.are_jobs_private);
    let table = Table::read();
    let mut keys = host.spool.steps();
    keys.sort();
    let mut steps = Vec::new();
    for key in keys {
        let History { plan: Some(plan), sessions, tasks, end: None } = host.spool.history(key) else { continue };
        if !sees_all && plan.user.uid != uid {
            continue;
        }
        let ranks = plan.ranks();
        let task_of = |pid: u32| {
            let place = tasks.iter().position(|task| *task == pid)?;
            Some((place as u32, *ranks.get(place)?))
        };
        // The supervisor adopts orphans, so all that the step has started descends from it.
        let family = table.families(sessions.first().into_iter().flat_map(|&supervisor| table.children(supervisor)));
        let living = family.into_iter().filter(|process| !process.dead);
        let mut processes: Vec<_> =
            living.map(|process| StepProcess { pid: process.pid, task: task_of(process.pid) }).collect();
        processes.sort_by_key(|process| (process.task.is_none(), process.task, process.pid));
        steps.push(LocalStep { key, processes });
    }
    steps
}
