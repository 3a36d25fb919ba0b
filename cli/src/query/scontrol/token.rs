//! `scontrol token`.

use proto::control::Request;

use super::{Keyword, Session};
use crate::command::{Outcome, print};
use crate::failure::Failure;

pub(super) fn token(session: &mut Session, words: &[String]) -> Outcome {
    let (mut user, mut seconds) = (None, None);
    for word in words {
        let invalid = |cause: &str| Failure::error(format!("Invalid option: {word}")).note(cause);
        match word.split_once('=') {
            Some((key, name)) if Keyword("username", 4).matches(key) => user = Some(name.to_owned()),
            Some((key, span)) if Keyword("lifespan", 4).matches(key) => {
                let is_endless = ["infinite", "unlimited"].iter().any(|word| span.eq_ignore_ascii_case(word));
                let span = if is_endless { Some(u32::MAX) } else { span.parse().ok().filter(|span| *span > 0) };
                seconds = Some(span.ok_or_else(|| invalid("a lifespan is a number of seconds, or infinite"))?);
            }
            _ => return Err(invalid("usage: scontrol token [username=USER] [lifespan=SECONDS]")),
        }
    }
    let token = session.order(Request::Token { user, seconds }, "slurm_fetch_token error")?.concat();
    print(format!("SLURM_JWT={token}\n")).map(|()| 0)
}
