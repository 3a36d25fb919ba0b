//! What goes into a replay, and what comes out.

use std::collections::BTreeSet;

use proto::accounting::{Amount, Tres, TresName};
use proto::{Refusal, Time};
use trestle_core::Reason;

#[derive(Clone, Debug, Default)]
pub struct PastJob {
    /// As the history has it, such as `7_3`.
    pub id: String,
    pub user: String,
    pub account: Option<String>,
    pub qos: Option<String>,
    pub partition: Option<String>,
    pub constraints: Option<String>,
    /// When it became eligible.
    pub arrival: Time,
    pub run_seconds: i64,
    /// In minutes. Zero is no limit, and nothing is the partition's.
    pub time_limit: Option<u32>,
    pub requested: Tres,
    /// It got more nodes than it asked for, so their number was left open.
    pub was_spread: bool,
    pub timed_out: bool,
}

impl PastJob {
    /// The GPUs among some resources. A site may track them as one, by type, or both.
    pub fn gpus_in(tres: &Tres) -> Amount {
        let typed = tres.amounts().filter(|(name, _)| name.as_str().starts_with("gres/gpu:"));
        let of_all_types = typed.fold(Amount::ZERO, |sum, (_, amount)| sum + amount);
        of_all_types.max(tres.amount(&TresName::gres(gres::GPU, None)))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Finished,
    /// It lost its place, and went back into the queue.
    Requeued,
    /// A limit or a preemption ended it for good, with work left.
    CutShort,
}

/// One wait and one run of a job.
#[derive(Clone, Debug)]
pub struct Attempt {
    /// The job's place among the past jobs.
    pub job: usize,
    pub account: Option<String>,
    pub queued: Time,
    pub start: Time,
    pub end: Time,
    pub gpus: f64,
    pub fate: Fate,
    /// Suspensions count too.
    pub preemptions: usize,
    /// The part of its run that a preemption made worthless.
    pub lost_seconds: i64,
}

/// What the history names and the accounts lack.
#[derive(Debug, Default)]
pub struct Additions {
    pub accounts: BTreeSet<String>,
    /// Users, each with an account.
    pub associations: BTreeSet<(String, String)>,
    /// Associations name these, and nothing defines them. They are made without limits.
    pub undefined_qos: BTreeSet<String>,
    /// Only jobs name these. Those jobs get their default QOS.
    pub unknown_qos: BTreeSet<String>,
}

#[derive(Debug, Default)]
pub struct Schedule {
    /// How many GPUs are in service.
    pub gpus: u64,
    /// A job's attempts are in the order of time.
    pub attempts: Vec<Attempt>,
    pub refused: Vec<(usize, Refusal)>,
    /// The jobs that waited when nothing more happened.
    pub stuck: Vec<(usize, Reason)>,
    /// The jobs that were taken only once their number of nodes was left open.
    pub reshaped: Vec<usize>,
    pub additions: Additions,
    /// About settings of the accounts.
    pub warnings: Vec<String>,
}
