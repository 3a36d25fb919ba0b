//! Why a request was refused.

use serde::{Deserialize, Serialize};

message! {
    /// Slurm's phrase, which scripts match, and the particulars, which people read.
    #[derive(Eq, thiserror::Error)]
    #[error("{phrase}")]
    pub struct Refusal {
        pub code: Code,
        pub phrase: String,
        /// What Slurm prints on an error line before the phrase: mostly a limit's name, such as `QOSMaxGRESPerJob`.
        pub limit: Option<String>,
        pub notes: Vec<String>,
    }
}

/// The refusals that a command treats specially.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Code {
    UnknownJob,
    /// The job or step has ended.
    AlreadyDone,
    AccessDenied,
    /// The resources exist but are taken, and the request would not wait.
    Busy,
    /// The controller could not commit; the same request may be sent again.
    Unavailable,
    /// The job has not started.
    Pending,
    /// The request's words make no sense, whatever the cluster is like.
    Malformed,
    /// The site's script has refused it, with a phrase of its own choice.
    Scripted,
    #[default]
    #[serde(other)]
    Other,
}

impl Refusal {
    pub fn new(phrase: impl Into<String>) -> Self {
        Self { phrase: phrase.into(), ..Self::default() }
    }

    pub fn coded(code: Code, phrase: impl Into<String>) -> Self {
        Self { code, ..Self::new(phrase) }
    }

    #[must_use]
    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    pub fn unknown_job() -> Self {
        Self::coded(Code::UnknownJob, "Invalid job id specified")
    }

    pub fn already_done() -> Self {
        Self::coded(Code::AlreadyDone, "Job/step already completing or completed")
    }

    pub fn access_denied() -> Self {
        Self::coded(Code::AccessDenied, "Access/permission denied")
    }

    pub fn busy() -> Self {
        Self::coded(Code::Busy, "Requested nodes are busy")
    }
}
