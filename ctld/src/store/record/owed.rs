//! Mail and epilogs that are due.

use proto::{Bytes, JobId};
use trestle_core::{Mail, Owed};

mirror!(MailRecord of Mail { subject: String, recipients: String, });

mirror!(OwedRecord of Owed {
    number: u64,
    job: JobId,
    environment: Vec<(String, Bytes)>,
    ;
    mail: Option<MailRecord> = |mail: &Option<Mail>| mail.as_ref().map(Into::into),
        |mail: Option<MailRecord>| mail.map(Into::into),
});
