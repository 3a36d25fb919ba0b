//! `scontrol power`, and `scontrol update` of the nodes that are not powered down.

use conf::ExclusionKey;
use proto::control::{Entity, Request, Settings, Verb};

use super::session::{Keyword, Session, miscounted};
use crate::command::Outcome;
use crate::failure::{self, Failure};

const USAGE: &str = "usage: scontrol power up|down [asap|force] NODES [Reason=TEXT] [Action=NAME]";

/// A change of state by another name.
pub(super) fn power(session: &mut Session, words: &[String]) -> Outcome {
    let refusal = || Failure::error("invalid power request").note(USAGE);
    let mut plain = Vec::new();
    let mut settings = Settings::new();
    for word in words {
        match word.split_once('=') {
            None => plain.push(word),
            Some((key, value)) => {
                let known = [Keyword("Reason", 1), Keyword("Action", 1)].into_iter().find(|known| known.matches(key));
                settings.push((known.ok_or_else(refusal)?.0.to_owned(), value.to_owned()));
            }
        }
    }
    let Some((nodes, how)) = plain.split_last() else { return Err(miscounted("few", "power")) };
    let how = how.iter().map(|word| word.to_uppercase()).collect::<Vec<_>>().join("_");
    if !["UP", "UP_FORCE", "DOWN", "DOWN_ASAP", "DOWN_FORCE"].contains(&how.as_str()) {
        return Err(refusal());
    }
    settings.splice(0..0, [("NodeName".to_owned(), (*nodes).clone()), ("State".to_owned(), format!("POWER_{how}"))]);
    session
        .control(Request::Admin { verb: Verb::Update, entity: Entity::Node, settings }, "scontrol_power_nodes error")
        .map(|_| 0)
}

/// Whether a word of `update` sets SuspendExcNodes, SuspendExcParts or SuspendExcStates.
pub(super) fn is_exclusion(word: &str) -> bool {
    word.split_once('=').is_some_and(|(key, _)| key.trim_end_matches(['+', '-']).parse::<ExclusionKey>().is_ok())
}

pub(super) fn change_exclusions(session: &mut Session, words: &[String]) -> Outcome {
    let mut settings = Settings::new();
    for word in words {
        let Some((key, value)) = word.split_once('=') else {
            return Err(Failure::plain(format!("Invalid input: {word}")).and_plain("Request aborted"));
        };
        settings.push((key.to_owned(), value.to_owned()));
    }
    session.control(Request::SuspendExclusions(settings), "slurm_update error")?.into_iter().for_each(failure::warn);
    Ok(0)
}
