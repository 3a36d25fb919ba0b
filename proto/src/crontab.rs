//! A user's crontab, as scrontab sends it.

use crate::Submission;

/// The controller checks each entry, and job_submit.lua may too, while the user waits.
pub const MOST_ENTRIES: usize = 500;

message! {
    /// Replaces the whole crontab and all its jobs, or else nothing.
    pub struct CrontabUpdate {
        pub uid: u32,
        /// Unset to remove it.
        pub text: Option<String>,
        pub entries: Vec<CronEntry>,
    }

    pub struct CronEntry {
        /// Five time fields, or a word such as `@daily`.
        pub schedule: String,
        /// The numbers, from 1, of its `#SCRON` lines and then of its own.
        pub lines: Vec<u32>,
        pub job: Submission,
    }
}

impl CronEntry {
    /// For a refusal's note.
    pub fn place(&self) -> String {
        format!("this concerns the entry on line {} of the crontab", self.lines.last().unwrap_or(&0))
    }
}
