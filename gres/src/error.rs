//! Why a request was turned down.

pub const INVALID_GRES: &str = "Invalid generic resource (gres) specification";

/// Slurm's phrase, which scripts match, and the cause in our own words.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{phrase}: {note}")]
pub struct Invalid {
    pub phrase: String,
    pub note: String,
    /// A line that Slurm prints before the phrase.
    pub first_line: Option<String>,
}

impl Invalid {
    pub fn new(phrase: impl Into<String>, note: impl Into<String>) -> Self {
        Self { phrase: phrase.into(), note: note.into(), first_line: None }
    }

    #[must_use]
    pub fn after(self, first_line: impl Into<String>) -> Self {
        Self { first_line: Some(first_line.into()), ..self }
    }

    /// With the phrase [`INVALID_GRES`].
    pub fn gres(note: impl Into<String>) -> Self {
        Self::new(INVALID_GRES, note)
    }
}
