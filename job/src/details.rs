//! A job's [`JobOptions`] as the controller keeps them, in memory and on disk.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::bytes::Bytes;
use crate::request::JobOptions;
use crate::value::{Time, WarningSignal};

/// What tends to differ from one of a user's jobs to the next. It dereferences to the rest, which many jobs share.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub struct Details {
    pub name: String,
    /// In minutes, as asked for: zero is no limit, and nothing leaves it to the defaults.
    pub asked_time_limit: Option<u32>,
    /// As typed, for the job's environment.
    pub dependency: Option<String>,
    pub submit_line: Bytes,
    pub stdout: Option<Bytes>,
    pub stderr: Option<Bytes>,
    pub common: Arc<Common>,
}

/// Picks the rows that are marked `common`. Those marked `special` are spelt out below, or kept by the job itself.
macro_rules! pick_common {
    (
        options { $(special $other:ident: $of:ty = $its:expr; $(common $field:ident: $type:ty = $row:expr;)*)* }
        $($other_sections:tt)*
    ) => {
        declare_common!($($($field: $type,)*)*);
    };
}

macro_rules! declare_common {
    ($($field:ident: $type:ty,)*) => {
        #[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
        pub struct Common {
            /// At least one.
            pub partitions: Vec<String>,
            pub requeue: bool,
            pub kill_on_invalid_dependency: bool,
            pub licenses: Vec<(String, u32)>,
            $(pub $field: $type,)*
        }

        message! {
            /// On disk, one flat record has the fields of [`Details`] and of its [`Common`].
            pub struct Stored {
                pub name: String,
                pub asked_time_limit: Option<u32>,
                pub dependency: Option<String>,
                pub submit_line: Bytes,
                pub stdout: Option<Bytes>,
                pub stderr: Option<Bytes>,
                pub partitions: Vec<String>,
                pub requeue: bool,
                pub kill_on_invalid_dependency: bool,
                pub licenses: Vec<(String, u32)>,
                $(pub $field: $type,)*
            }
        }

        impl From<Details> for Stored {
            fn from(details: Details) -> Self {
                let Details { name, asked_time_limit, dependency, submit_line, stdout, stderr, common } = details;
                let Common { partitions, requeue, kill_on_invalid_dependency, licenses, $($field),* } =
                    Arc::unwrap_or_clone(common);
                Self {
                    name, asked_time_limit, dependency, submit_line, stdout, stderr,
                    partitions, requeue, kill_on_invalid_dependency, licenses, $($field),*
                }
            }
        }

        impl From<Stored> for Details {
            fn from(stored: Stored) -> Self {
                let Stored {
                    name, asked_time_limit, dependency, submit_line, stdout, stderr,
                    partitions, requeue, kill_on_invalid_dependency, licenses, $($field),*
                } = stored;
                let common = Arc::new(Common { partitions, requeue, kill_on_invalid_dependency, licenses, $($field),* });
                Self { name, asked_time_limit, dependency, submit_line, stdout, stderr, common }
            }
        }

        impl Details {
            /// From options that have the site's defaults filled in. `licenses` are theirs, once read.
            pub fn new(options: JobOptions, licenses: Vec<(String, u32)>) -> Self {
                let JobOptions { name, time_limit, dependency, submit_line, stdout, stderr, .. } = options;
                let partitions = options.partition.iter().flat_map(|list| list.split(','));
                let common = Arc::new(Common {
                    partitions: partitions.filter(|name| !name.is_empty()).map(str::to_owned).collect(),
                    requeue: options.requeue == Some(true),
                    kill_on_invalid_dependency: options.kill_on_invalid_dependency == Some(true),
                    licenses,
                    $($field: options.$field,)*
                });
                Self { name, asked_time_limit: time_limit, dependency, submit_line, stdout, stderr, common }
            }

            /// Without those that the job keeps itself: its start time, hold and array.
            pub fn to_options(&self) -> JobOptions {
                JobOptions {
                    name: self.name.clone(),
                    time_limit: self.asked_time_limit,
                    dependency: self.dependency.clone(),
                    submit_line: self.submit_line.clone(),
                    stdout: self.stdout.clone(),
                    stderr: self.stderr.clone(),
                    partition: Some(self.partitions.join(",")),
                    requeue: Some(self.requeue),
                    kill_on_invalid_dependency: Some(self.kill_on_invalid_dependency),
                    licenses: self.license_list(),
                    $($field: Clone::clone(&self.$field),)*
                    ..JobOptions::default()
                }
            }
        }
    };
}

table!(pick_common);

impl Details {
    /// The least time that the user has said the job needs. A limit that came from a default is cut to fit a deadline.
    pub fn least_minutes(&self) -> u32 {
        self.time_min.or(self.asked_time_limit).unwrap_or(0)
    }

    /// `solver:2,viewer:1`.
    fn license_list(&self) -> Option<String> {
        let items: Vec<String> = self.licenses.iter().map(|(name, count)| format!("{name}:{count}")).collect();
        if items.is_empty() { None } else { Some(items.join(",")) }
    }
}

impl Deref for Details {
    type Target = Common;

    fn deref(&self) -> &Common {
        &self.common
    }
}

impl DerefMut for Details {
    fn deref_mut(&mut self) -> &mut Common {
        Arc::make_mut(&mut self.common)
    }
}
