//! `sacctmgr modify job`. The jobs may have left the queue long ago, so the shell has found them in the history.

use proto::accounting::{Reply, Transaction};
use proto::{Caller, Response};

use crate::change::{HistoryEntry, JobAmendment};
use crate::io::{ClientId, Effect};
use crate::owners::Owners;

/// The answer leaves once the amendment is stored.
pub(crate) fn store(core: &mut Owners, client: ClientId, caller: &Caller, checked: JobAmendment) {
    let JobAmendment { attempts, amendment, transaction, report } = checked;
    if core.admission.is_operator(caller) {
        core.cx
            .log_change(caller, &format!("sacctmgr modify job where {} set {}", transaction.target, transaction.info));
    }
    core.cx.tell_history(HistoryEntry::Amendment(attempts, Box::new(amendment)));
    core.cx.tell_history(HistoryEntry::Transaction(Transaction { time: core.cx.now, ..transaction }));
    core.cx.effect(Effect::Client(client, Response::Accounting(Reply::Changed(report))));
}
