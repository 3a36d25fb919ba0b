//! Sorts the words of a sacctmgr command into conditions, settings and switches.

use proto::accounting::{Entity, Record, Verb};

use crate::failure::Failure;
use crate::text::abbreviates;

const ENTITIES: [(&str, Entity); 8] = [
    ("accounts", Entity::Account),
    ("acct", Entity::Account),
    ("associations", Entity::Association),
    ("clusters", Entity::Cluster),
    ("coordinators", Entity::Coordinator),
    ("qos", Entity::Qos),
    ("tres", Entity::Tres),
    ("users", Entity::User),
];

/// The switches of `show`, each with the fewest letters that name it.
const SWITCHES: [(&str, usize); 12] = [
    ("WithAssociations", 5),
    ("WithCoordinators", 5),
    ("WithSubAccounts", 5),
    ("WithRawQOSLevel", 5),
    ("WithDeleted", 5),
    ("WithFederation", 5),
    ("WithWCKeys", 5),
    ("WOLimits", 3),
    ("WOPLimits", 4),
    ("WOPInfo", 4),
    ("OnlyDefaults", 5),
    ("Tree", 4),
];

#[derive(Debug, Default, PartialEq)]
pub(super) struct Words {
    pub entity: Entity,
    pub conditions: Record,
    pub settings: Record,
    pub format: Option<String>,
    switches: Vec<&'static str>,
}

/// The text without the quotes around it. Inside them, a doubled quote stands for one.
pub(super) fn unquote(text: &str) -> String {
    let inside = |quote: &str| Some(text.strip_prefix(quote)?.strip_suffix(quote)?.replace(&quote.repeat(2), quote));
    inside("'").or_else(|| inside("\"")).unwrap_or_else(|| text.to_owned())
}

impl Words {
    /// Reads what follows the verb; `show` has none.
    pub fn read(verb: Option<Verb>, words: &[String]) -> Result<Self, Failure> {
        let typed = words.first().map_or("", String::as_str);
        let Some(&(_, entity)) = ENTITIES.iter().find(|(name, _)| abbreviates(typed, name, 1)) else {
            let command = match verb {
                None => "list",
                Some(Verb::Modify) => "modify",
                Some(Verb::Delete) => "delete",
                Some(_) => "add",
            };
            let failure = Failure::plain(format!("No valid entity in {command} command"));
            return Err(failure.note("sacctmgr --help lists the entities"));
        };
        Self::after_entity(entity, verb, &words[1..])
    }

    pub fn after_entity(entity: Entity, verb: Option<Verb>, words: &[String]) -> Result<Self, Failure> {
        let mut all = Self { entity, ..Self::default() };
        let mut is_setting = verb == Some(Verb::Add);
        let mut bare: Vec<String> = Vec::new();
        for word in words {
            let switch = SWITCHES.iter().find(|(name, least)| verb.is_none() && abbreviates(word, name, *least));
            match (word.split_once('='), switch) {
                (Some((key, value)), _) if verb.is_none() && abbreviates(key, "Format", 2) => {
                    *all.format.get_or_insert_default() += &format!(",{}", unquote(value));
                }
                (Some((key, value)), _) => {
                    let record = if is_setting { &mut all.settings } else { &mut all.conditions };
                    record.push((key.to_owned(), unquote(value)));
                }
                (None, Some((name, _))) => all.switches.push(name),
                _ if word.eq_ignore_ascii_case("where") => is_setting = verb == Some(Verb::Add),
                _ if word.eq_ignore_ascii_case("set") && matches!(verb, Some(Verb::Add | Verb::Modify)) => {
                    is_setting = true
                }
                _ if is_setting && verb == Some(Verb::Modify) => {
                    return Err(
                        Failure::error(format!("Unknown option: {word}")).note("after 'set' come KEY=VALUE words")
                    );
                }
                _ => bare.push(unquote(word)),
            }
        }
        if !bare.is_empty() {
            let key = if matches!(entity, Entity::Association | Entity::Tres) { "ID" } else { "Name" };
            let record = if verb == Some(Verb::Add) { &mut all.settings } else { &mut all.conditions };
            record.push((key.to_owned(), bare.join(",")));
        }
        Ok(all)
    }

    pub fn has(&self, switch: &str) -> bool {
        self.switches.contains(&switch)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::accounting::prompt::split_line;

    fn read(verb: Option<Verb>, line: &str) -> Result<String, Failure> {
        let words = Words::read(verb, &split_line(line).unwrap())?;
        let text = |record: &Record| record.iter().map(|(key, value)| format!("{key}={value};")).collect::<String>();
        Ok(format!("{:?} {} / {} {:?}", words.entity, text(&words.conditions), text(&words.settings), words.switches))
    }

    #[test]
    fn set_and_where_come_in_either_order() {
        let expected = Ok("User Name=ada; / QOS+=high; []".to_owned());
        assert_eq!(read(Some(Verb::Modify), "user ada set QOS+=high"), expected);
        assert_eq!(read(Some(Verb::Modify), "u SET QOS+=high Where Name=ada"), expected);
        assert!(read(Some(Verb::Modify), "user set ada").is_err());
    }

    #[test]
    fn bare_words_are_names_unless_they_are_switches() {
        assert_eq!(read(None, "acc a b withassoc"), Ok("Account Name=a,b; /  [\"WithAssociations\"]".into()));
        assert_eq!(
            read(Some(Verb::Add), "acc tree Desc='it''s ours'"),
            Ok("Account  / Desc=it's ours;Name=tree; []".into())
        );
        assert!(read(None, "").is_err());
    }
}
