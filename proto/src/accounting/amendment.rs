//! `sacctmgr modify job`: changes to what the history says of jobs.

use super::{JobQuery, JobRecord};
use crate::Exit;

message! {
    pub struct AmendJobs {
        pub jobs: JobQuery,
        pub amendment: Amendment,
        /// Say what would happen and change nothing.
        pub dry_run: bool,
    }

    /// What is unset stays as it is.
    pub struct Amendment {
        pub comment: Option<String>,
        pub admin_comment: Option<String>,
        pub system_comment: Option<String>,
        pub extra: Option<String>,
        pub wckey: Option<String>,
        pub derived_exit: Option<Exit>,
    }
}

impl Amendment {
    /// The texts that it sets, under sacctmgr's keys.
    pub fn texts(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let all = [
            ("Comment", &self.comment),
            ("AdminComment", &self.admin_comment),
            ("SystemComment", &self.system_comment),
            ("Extra", &self.extra),
            ("WCKey", &self.wckey),
        ];
        all.into_iter().filter_map(|(key, text)| Some((key, text.as_deref()?)))
    }

    /// With what only an earlier amendment sets.
    #[must_use]
    pub fn after(self, earlier: Self) -> Self {
        Self {
            comment: self.comment.or(earlier.comment),
            admin_comment: self.admin_comment.or(earlier.admin_comment),
            system_comment: self.system_comment.or(earlier.system_comment),
            extra: self.extra.or(earlier.extra),
            wckey: self.wckey.or(earlier.wckey),
            derived_exit: self.derived_exit.or(earlier.derived_exit),
        }
    }

    pub fn apply(self, job: &mut JobRecord) {
        for (text, field) in [
            (self.comment, &mut job.comment),
            (self.admin_comment, &mut job.admin_comment),
            (self.system_comment, &mut job.system_comment),
            (self.extra, &mut job.extra),
            (self.wckey, &mut job.wckey),
        ] {
            if let Some(text) = text {
                *field = text;
            }
        }
        job.derived_exit = self.derived_exit.unwrap_or(job.derived_exit);
    }
}
