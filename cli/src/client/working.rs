//! Which cluster a command works on, and asking several clusters at once.

use std::sync::{Mutex, PoisonError, mpsc};
use std::time::{Duration, Instant};

use conf::ClientConfig;
use itertools::Itertools;
use nix::sys::signal::SigSet;
use proto::transport::TIMED_OUT;
use proto::{Code, Refusal};

use crate::failure::Failure;

/// How long one of several clusters may keep a command waiting, unless MessageTimeout is less.
const PATIENCE: Duration = Duration::from_secs(5);

/// Set as the command starts, and between its runs for several clusters.
static WORKING: Mutex<Working> = Mutex::new(Working { name: None, is_first: true, is_one_of_several: false });

#[derive(Clone)]
pub(crate) struct Working {
    /// Nothing, or a name that trestle.toml lacks, stands for the cluster of slurm.conf.
    pub name: Option<String>,
    pub is_first: bool,
    pub is_one_of_several: bool,
}

impl Working {
    pub fn get() -> Self {
        WORKING.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn set(self) {
        *WORKING.lock().unwrap_or_else(PoisonError::into_inner) = self;
    }

    /// For a command that acts on the job that it runs in, which salloc may have had from another cluster.
    pub fn follow_job() {
        Self { name: std::env::var("SLURM_CLUSTER_NAME").ok(), is_first: true, is_one_of_several: false }.set();
    }

    pub(super) fn config() -> Result<ClientConfig, Failure> {
        let own = ClientConfig::load()?;
        let Some(name) = Self::get().name.filter(|name| *name != own.cluster_name) else { return Ok(own) };
        let other = own.other_clusters()?.into_iter().find(|other| other.name == name);
        Ok(other.map(|other| own.aimed_at(&other)).unwrap_or(own))
    }
}

/// The clusters in a value of `-M`, in its order. There is at least one.
pub(crate) fn named(list: &str) -> Result<Vec<ClientConfig>, Failure> {
    let own = ClientConfig::load()?;
    let names = list.split(',').map(|name| name.trim().to_lowercase()).filter(|name| !name.is_empty());
    let names: Vec<String> = names.unique().collect();
    if names.iter().all(|name| *name == own.cluster_name) {
        return Ok(vec![own]);
    }
    let mut known: Vec<ClientConfig> = own.other_clusters()?.iter().map(|other| own.aimed_at(other)).collect();
    known.push(own);
    known.sort_by(|a, b| a.cluster_name.cmp(&b.cluster_name));
    if names.iter().any(|name| name == "all" || name == "-1") {
        return Ok(known);
    }
    let find = |name: &String| {
        known.iter().find(|config| config.cluster_name == *name).cloned().ok_or_else(|| {
            let names = known.iter().map(|config| &config.cluster_name).join(", ");
            Failure::error(format!("No cluster '{name}' known by database."))
                .note(format!("the clusters are {names}; [[cluster]] in trestle.toml adds one"))
        })
    };
    names.iter().map(find).collect()
}

/// The same for a command that can work on only one.
pub(crate) fn only(list: &str) -> Result<ClientConfig, Failure> {
    named(list)?.into_iter().exactly_one().map_err(|_| {
        let program = crate::failure::program();
        Failure::plain(format!("{program}: fatal: Only one cluster can be used at a time with {program}"))
    })
}

/// Each cluster's answer, in their order. However many are away, this takes one bounded wait.
pub(crate) fn ask_all<T: Send + 'static>(
    clusters: &[ClientConfig],
    ask: impl Fn(ClientConfig) -> Result<T, Refusal> + Clone + Send + 'static,
) -> Vec<Result<T, Refusal>> {
    let patience = clusters.iter().map(super::message_timeout).fold(PATIENCE, Duration::min);
    let deadline = Instant::now() + patience;
    let begin = |config: &ClientConfig| {
        let (sender, answer) = mpsc::channel();
        let config = config.clone();
        let ask = ask.clone();
        // One that is late is left behind, where it must not take the signals that the command goes on to wait for.
        let asking = std::thread::Builder::new().spawn(move || {
            let _ = SigSet::all().thread_block();
            let _ = sender.send(ask(config));
        });
        asking.map(|_| answer).map_err(|error| Refusal::new("Unable to start a thread").note(error.to_string()))
    };
    let answers: Vec<_> = clusters.iter().map(begin).collect();
    let late = || Refusal::coded(Code::Unavailable, TIMED_OUT).note(format!("no answer in {} s", patience.as_secs()));
    let left = || deadline.saturating_duration_since(Instant::now());
    answers.into_iter().map(|answer| answer?.recv_timeout(left()).map_err(|_| late())?).collect()
}

/// A refusal on one line.
pub(crate) fn cause(refusal: &Refusal) -> String {
    if refusal.notes.is_empty() { refusal.phrase.clone() } else { format!("{refusal} ({})", refusal.notes.join("; ")) }
}

pub(crate) fn warn_of_absence(config: &ClientConfig, refusal: &Refusal) {
    crate::failure::warn(format_args!("cluster {} is left out: {}", config.cluster_name, cause(refusal)));
}
