//! A user's crontab. Each entry is one job, which is requeued for its next time whenever it ends.

use conf::Config;
use conf::cron::Schedule;
use proto::{JobId, Time};

use super::job::Job;

#[derive(Clone, Debug, Default)]
pub struct Crontab {
    pub uid: u32,
    pub text: String,
    /// Each entry's job, with the numbers of its lines.
    pub entries: Vec<(JobId, Vec<u32>)>,
}

impl Crontab {
    /// With the job's entry commented out. Nothing if it has none.
    pub(crate) fn without(&self, job: JobId) -> Option<Self> {
        let mut entries = self.entries.clone();
        let (_, disabled) = entries.remove(entries.iter().position(|(id, _)| *id == job)?);
        let mut text = String::new();
        for (line, number) in self.text.split_inclusive('\n').zip(1..) {
            if disabled.contains(&number) {
                text += "#DISABLED: ";
            }
            text += line;
        }
        Some(Self { uid: self.uid, text, entries })
    }
}

impl Job {
    /// For a crontab's job: its first time later than `after`.
    pub(crate) fn next_round(&self, after: Time, config: &Config) -> Option<Time> {
        self.details().crontab.as_ref()?.parse::<Schedule>().ok()?.next(after, &config.time_zone)
    }

    /// Whether it runs again however it ends, short of being cancelled.
    pub fn recurs(&self) -> bool {
        self.details().service.is_some() || self.details().crontab.is_some()
    }
}
