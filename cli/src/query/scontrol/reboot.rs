//! `scontrol reboot` and `cancel_reboot`, which are changes of a node's state by other names.

use proto::control::{Entity, Request, Settings, Verb};

use super::session::{Keyword, Session};
use crate::command::Outcome;
use crate::failure::Failure;

const USAGE: &str = "usage: scontrol reboot [ASAP] [nextstate=RESUME|DOWN] [reason=TEXT] [action=NAME] ALL|NODES";

pub(super) fn reboot(session: &mut Session, words: &[String]) -> Outcome {
    update(session, settings(words)?, "scontrol_reboot_nodes error")
}

pub(super) fn cancel(session: &mut Session, words: &[String]) -> Outcome {
    let settings = vec![("NodeName".to_owned(), words.concat()), ("State".to_owned(), "CANCEL_REBOOT".to_owned())];
    update(session, settings, "slurm_update error")
}

fn update(session: &mut Session, settings: Settings, lead: &str) -> Outcome {
    session.control(Request::Admin { verb: Verb::Update, entity: Entity::Node, settings }, lead).map(|_| 0)
}

fn settings(words: &[String]) -> Result<Settings, Failure> {
    let mut state = "REBOOT";
    let mut nodes = None;
    let mut settings = Vec::new();
    for word in words {
        match word.split_once('=') {
            Some((key, "")) if Keyword("Reason", 3).matches(key) => return Err(Failure::plain("missing reason")),
            Some((key, text)) if Keyword("Reason", 3).matches(key) => settings.push(("Reason", text)),
            Some((key, name)) if Keyword("Action", 3).matches(key) => settings.push(("Action", name)),
            Some((key, next)) if Keyword("NextState", 4).matches(key) => {
                if !["DOWN", "RESUME"].iter().any(|known| known.eq_ignore_ascii_case(next)) {
                    return Err(Failure::plain(format!("Invalid state: {next}")).note("Valid states: DOWN, RESUME"));
                }
                settings.push(("NextState", next));
            }
            None if word.eq_ignore_ascii_case("ASAP") => state = "REBOOT_ASAP",
            None if nodes.is_none() => nodes = Some(word.as_str()),
            _ => return Err(Failure::plain(format!("invalid reboot argument:{word}")).note(USAGE)),
        }
    }
    let nodes = nodes.ok_or_else(|| Failure::plain("Missing node list. Specify ALL|<NodeList>").note(USAGE))?;
    let all = [("NodeName", nodes), ("State", state)].into_iter().chain(settings);
    Ok(all.map(|(key, value)| (key.to_owned(), value.to_owned())).collect())
}
