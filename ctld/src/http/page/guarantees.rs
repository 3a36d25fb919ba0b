//! What `trestle quota` lists.

use serde_json::{Value, json};

use crate::http::context::Context;
use crate::http::response::Problem;

pub(super) fn list(context: &Context) -> Result<String, Problem> {
    let rows = crate::history::quotas(&context.snapshot, &context.caller).into_iter().map(|row| {
        let [guarantee, share, used, borrowed, lent] = row.amounts().map(|amount| amount.to_f64());
        json!({
            "account": row.account,
            "tres": row.tres,
            "guarantee": guarantee,
            "share": share,
            "used": used,
            "borrowed": borrowed,
            "lent": lent,
        })
    });
    let private = context.view().private;
    Ok(json!({"rows": rows.collect::<Value>(), "only_own": private.usage || private.accounts}).to_string())
}
