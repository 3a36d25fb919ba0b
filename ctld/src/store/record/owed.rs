//! Runs of EpilogSlurmctld and MailProg that are due. The core knows nothing of them.

use proto::{Bytes, JobId};

// Numbers rise in the order in which the runs came due. An epilog has no `mail`.
record!(Owed { number: u64, job: JobId, environment: Vec<(String, Bytes)>, mail: Option<Mail> });

record!(Mail { subject: String, recipients: String });
