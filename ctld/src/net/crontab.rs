//! What happens to a crontab before the core sees it: whose it may be, and for each entry what a submission goes through.

use std::sync::Arc;

use proto::crontab::{CrontabUpdate, MOST_ENTRIES};
use proto::{Caller, Refusal};
use trestle_core::Payload;

use super::server::Server;
use super::submit;
use super::users::User;
use crate::view;

/// Gives the crontab's owner, and each entry's `batch`. `size` and `messages` are as for a submission.
pub(super) async fn prepare(
    server: &Server,
    user: &User,
    caller: Arc<Caller>,
    update: &mut CrontabUpdate,
    size: usize,
    messages: &mut Vec<String>,
) -> Result<(Arc<Caller>, Vec<Arc<Payload>>), Refusal> {
    // A crontab from before it was turned off can still be removed.
    if update.text.is_some() || !update.entries.is_empty() {
        view::require_scrontab(&server.hub.config())?;
    }
    submit::within("the crontab", size, submit::MAX_REST)?;
    if update.entries.len() > MOST_ENTRIES {
        return Err(Refusal::new("Insane message length").note(format!("a crontab may have {MOST_ENTRIES} entries")));
    }
    let mut owner = caller;
    if update.uid != owner.uid {
        if !server.hub.snapshot().policy.owns_cluster(&owner) {
            return Err(Refusal::access_denied().note("only root and SlurmUser may change another user's crontab"));
        }
        tracing::info!("change by {}({}) on {}: crontab of uid {}", owner.user, owner.uid, owner.host, update.uid);
        owner = server.directory.identify_name(&update.uid.to_string(), &owner.host).await?;
        // Somebody's name may be a number.
        if owner.uid != update.uid {
            return Err(Refusal::new("Invalid user id").note(format!("{} is also a user's name", update.uid)));
        }
    }
    server.directory.introduce(owner.uid);
    let mut payloads = Vec::new();
    for entry in &mut update.entries {
        let job = Box::new(std::mem::take(&mut entry.job));
        let prepared = submit::prepare(server, user, &owner, job, true, size, messages).await;
        let (job, payload) = prepared.map_err(|refusal| refusal.note(entry.place()))?;
        payloads.push(payload.ok_or_else(|| Refusal::new("Job script not specified").note(entry.place()))?);
        entry.job = *job;
    }
    Ok((owner, payloads))
}
