//! `--json` and `--yaml`.

use json::{Parser, Version};
use serde_json::Value;

use crate::command::print;
use crate::failure::{self, Failure};
use crate::options::{Args, Opt};
use crate::text::is_harmful;

pub(crate) const OPTIONS: &[Opt] = &[
    Opt::optional("json", "VERSION", "print JSON, as Slurm's data parser of this version does; list names them"),
    Opt::optional("yaml", "VERSION", "print the same document as YAML"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Syntax {
    is_yaml: bool,
    parser: Parser,
}

impl Syntax {
    /// For documents of Trestle's own.
    pub const JSON: Self = Self { is_yaml: false, parser: Parser { version: Version::V45, is_complex: false } };

    /// The syntax that was asked for, if any. `--json=list` is answered here, and ends the command.
    pub fn of(args: &Args) -> Result<Option<Self>, Failure> {
        let Some(given) = args.iter().rfind(|given| matches!(given.name, "json" | "yaml")) else { return Ok(None) };
        let names = Version::ALL.map(Version::name);
        let text = given.text();
        if text.eq_ignore_ascii_case("list") {
            failure::say("Possible data_parser plugins:");
            print(names.map(|name| format!("data_parser/{name}\n")).concat())?;
            return Err(Failure::silent(0));
        }
        let parser = Parser::parse(&text).ok_or_else(|| {
            Failure::error(format!("{text} is not a data parser that is available"))
                .note(format!("there are {}, and +complex may follow each", names.join(", ")))
        })?;
        Ok(Some(Self { is_yaml: given.name == "yaml", parser }))
    }

    /// Prints a body with the `meta`, `errors` and `warnings` that Slurm's documents have.
    pub fn print(self, cluster: &str, body: Value) -> Result<(), Failure> {
        let command = std::env::args_os().map(|word| word.to_string_lossy().into_owned()).collect();
        let user = nix::unistd::User::from_uid(nix::unistd::geteuid()).ok().flatten().map(|user| user.name);
        let group = nix::unistd::Group::from_gid(nix::unistd::getegid()).ok().flatten().map(|group| group.name);
        let origin = json::Origin {
            cluster,
            user: &user.unwrap_or_default(),
            group: &group.unwrap_or_default(),
            command,
            parser: self.parser,
            now: jiff::Timestamp::now().as_second(),
        };
        print(self.text(&json::document(body, &origin)))
    }

    pub fn text(self, document: &Value) -> String {
        let is_compact = std::env::var("SLURM_JSON").is_ok_and(|layout| layout.eq_ignore_ascii_case("compact"));
        let text = match (self.is_yaml, is_compact) {
            (true, _) => format!("---{}", yaml(document, 0)),
            (false, true) => document.to_string(),
            (false, false) => format!("{document:#}"),
        };
        escape_harmful(text) + "\n"
    }
}

/// JSON escapes only the first 32 control characters; the others can steer a terminal too. They occur only in strings.
fn escape_harmful(text: String) -> String {
    let mut escaped = String::new();
    for c in text.chars() {
        if c != '\n' && is_harmful(c) { escaped += &format!("\\u{:04x}", u32::from(c)) } else { escaped.push(c) }
    }
    escaped
}

/// Scalars are written as in JSON, which YAML accepts. Keys are Trestle's own, and need no quotes.
fn yaml(value: &Value, indent: usize) -> String {
    let line = |lead: &str, value| format!("\n{:indent$}{lead}{}", "", yaml(value, indent + 2));
    match value {
        Value::Object(map) if !map.is_empty() => map.iter().map(|(key, item)| line(&format!("{key}:"), item)).collect(),
        Value::Array(items) if !items.is_empty() => items.iter().map(|item| line("-", item)).collect(),
        _ => format!(" {value}"),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn json_holds_no_raw_control_character_and_reads_back() {
        let document = json!({"name": "a\n\x1b\u{9b}\u{202e}é"});
        let text = Syntax::JSON.text(&document);
        assert_eq!(text, "{\n  \"name\": \"a\\n\\u001b\\u009b\\u202eé\"\n}\n");
        assert_eq!(serde_json::from_str::<Value>(&text).unwrap(), document);
    }

    #[test]
    fn yaml_nests_by_indentation() {
        let document = json!({"jobs": [{"id": 1, "name": "a: b"}], "errors": []});
        assert_eq!(
            Syntax { is_yaml: true, ..Syntax::JSON }.text(&document),
            "---\njobs:\n  -\n    id: 1\n    name: \"a: b\"\nerrors: []\n"
        );
    }
}
