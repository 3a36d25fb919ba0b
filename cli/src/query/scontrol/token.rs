//! `scontrol token`.

use proto::control::Request;

use super::session::{Keyword, Session};
use crate::command::{Outcome, print};
use crate::failure::Failure;
use crate::query::selection;

pub(super) fn token(session: &mut Session, words: &[String]) -> Outcome {
    if let Some((first, rest)) = words.split_first()
        && first.eq_ignore_ascii_case("revoke")
    {
        return revoke(session, rest);
    }
    let mut user = None;
    let mut seconds = None;
    for word in words {
        let invalid = |cause: &str| Failure::error(format!("Invalid option: {word}")).note(cause);
        match word.split_once('=') {
            Some((key, name)) if Keyword("username", 4).matches(key) => user = Some(name.to_owned()),
            Some((key, span)) if Keyword("lifespan", 4).matches(key) => {
                let is_endless = ["infinite", "unlimited"].iter().any(|word| span.eq_ignore_ascii_case(word));
                let span = if is_endless { Some(u32::MAX) } else { span.parse().ok().filter(|span| *span > 0) };
                seconds = Some(span.ok_or_else(|| invalid("a lifespan is a number of seconds, or infinite"))?);
            }
            _ => return Err(invalid("usage: scontrol token [username=USER] [lifespan=SECONDS], or token revoke")),
        }
    }
    let token = session.control(Request::Token { user, seconds }, "slurm_fetch_token error")?.concat();
    print(format!("SLURM_JWT={token}\n")).map(|()| 0)
}

fn revoke(session: &mut Session, words: &[String]) -> Outcome {
    let invalid = || {
        Failure::error(format!("Invalid option: {}", words.join(" ")))
            .note("usage: scontrol token revoke [username=USER | all]")
    };
    let uid = match words {
        [] => Some(selection::own_uid()),
        [word] if word.eq_ignore_ascii_case("all") => None,
        [word] => match word.split_once('=') {
            Some((key, name)) if Keyword("username", 4).matches(key) => {
                Some(selection::uid(name).ok_or_else(|| Failure::error(format!("Invalid user id: {name}")))?)
            }
            _ => return Err(invalid()),
        },
        _ => return Err(invalid()),
    };
    session.control(Request::RevokeTokens { uid }, "cannot revoke tokens").map(|_| 0)
}
