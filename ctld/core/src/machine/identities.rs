//! Taking in what was looked up about users and groups, and revoking tokens.

use proto::control::Reply;
use proto::{Caller, Refusal};

use super::Core;
use crate::accounts::Finding;

impl Core {
    /// The waiting jobs that a finding bears on are judged again.
    pub(super) fn learn_identities(&mut self, findings: Vec<Finding>) {
        for finding in findings {
            let known = self.state.ledger.identities();
            if !known.is_news(&finding) {
                continue;
            }
            let uids = match &finding {
                Finding::Person(uid, _) => [Some(*uid), None],
                Finding::User(name, uid) => [known.uid(name), *uid],
                Finding::Group(..) => {
                    self.review_queue();
                    [None, None]
                }
            };
            for uid in uids.into_iter().flatten() {
                self.unassessed.extend(self.state.jobs_of(uid, 0).filter(|job| job.is_pending()).map(|job| job.id));
            }
            self.state.ledger.learn(finding);
        }
    }

    /// Without a uid, everyone's.
    pub(super) fn revoke_tokens(&mut self, caller: &Caller, uid: Option<u32>) -> Result<Reply, Refusal> {
        if uid != Some(caller.uid) && !self.state.is_admin(caller) {
            return Err(Refusal::access_denied().note("only an administrator may revoke other users' tokens"));
        }
        self.state.ledger.revoke_tokens(uid, self.now);
        let whose = uid.map_or_else(|| "every user".to_owned(), |uid| format!("uid {uid}"));
        self.log_change(caller, &format!("revoke the tokens of {whose}"));
        Ok(Reply::Done)
    }
}
