//! A job's [`JobOptions`] as the controller keeps them, in memory and on disk.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use serde::{Deserialize, Serialize, Serializer};

use crate::bytes::Bytes;
use crate::request::JobOptions;
use crate::value::{Time, WarningSignal};

/// What tends to differ from one of a user's jobs to the next. It dereferences to the rest, which many jobs share.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "Stored")]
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

/// A `common` row needs no line here. A `special` one is spelt out.
macro_rules! declare_details {
    (
        options {$(
            special $special:ident: $special_type:ty $(as $kept:ident: $kept_type:ty)? = $special_row:expr;
            $(common $field:ident: $type:ty = $row:expr;)*
        )*}
        $($other_sections:tt)*
    ) => {
        #[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
        pub struct Common {
            /// At least one.
            pub partitions: Vec<String>,
            pub requeue: bool,
            pub kill_on_invalid_dependency: bool,
            pub licenses: Vec<(String, u32)>,
            pub signal: Option<WarningSignal>,
            $($(pub $field: $type,)*)*
        }

        message! {
            /// On disk, one flat record has the fields of [`Details`] and of its [`Common`].
            pub struct Stored {
                $($(pub $kept: $kept_type,)? $(pub $field: $type,)*)*
                pub signal: Option<WarningSignal>,
            }
        }

        impl Serialize for Details {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                let stored = Stored {
                    $($($kept: Clone::clone(&self.$kept),)? $($field: Clone::clone(&self.$field),)*)*
                    signal: self.signal,
                };
                stored.serialize(serializer)
            }
        }

        impl From<Stored> for Details {
            fn from(stored: Stored) -> Self {
                let Stored { name, asked_time_limit, dependency, submit_line, stdout, stderr, .. } = stored;
                let common = Arc::new(Common {
                    partitions: stored.partitions,
                    requeue: stored.requeue,
                    kill_on_invalid_dependency: stored.kill_on_invalid_dependency,
                    licenses: stored.licenses,
                    signal: stored.signal,
                    $($($field: stored.$field,)*)*
                });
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
                    signal: options.signal,
                    $($($field: options.$field,)*)*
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
                    signal: self.signal,
                    $($($field: Clone::clone(&self.$field),)*)*
                    ..JobOptions::default()
                }
            }
        }
    };
}

table!(declare_details);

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
