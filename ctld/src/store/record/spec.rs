//! A job's description. Its options are stored as `job/src/table.rs` says.

use std::sync::Arc;

use proto::{HetPart, JobId, Resources};
use trestle_core::{Details, Owner, Spec};

use super::words::{KindWord, word};

mirror!(OwnerRecord of Owner { uid: u32, gid: u32, user: String, group: String, groups: Vec<String>, });

mirror!(HetRecord of HetPart { job: JobId, offset: u32, size: u32, });

mirror!(SpecRecord of Spec {
    request_id: u64,
    submit_host: String,
    ;
    kind: KindWord = word, Into::into,
    het: Option<HetRecord> = |het: &Option<HetPart>| het.as_ref().map(Into::into),
        |het: Option<HetRecord>| het.map(Into::into),
    owner: OwnerRecord = |owner: &Arc<Owner>| owner.as_ref().into(), |owner: OwnerRecord| Arc::new(owner.into()),
    ask: Resources = Resources::clone, Arc::new,
    details: Details = Details::clone, std::convert::identity,
});
