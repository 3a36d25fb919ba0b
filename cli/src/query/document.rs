//! `--json` and `--yaml`.

use serde_json::Value;

use crate::command::print;
use crate::failure::Failure;
use crate::options::{Args, Opt};
use crate::text::is_harmful;

pub(crate) const OPTIONS: &[Opt] = &[
    Opt::optional("json", "VERSION", "print JSON, in the shape of Slurm's data parser v0.0.44"),
    Opt::optional("yaml", "VERSION", "print the same document as YAML"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Syntax {
    Json,
    Yaml,
}

impl Syntax {
    /// The syntax that was asked for, if any.
    pub fn of(args: &Args) -> Result<Option<Self>, Failure> {
        let Some(given) = args.iter().rfind(|given| matches!(given.name, "json" | "yaml")) else { return Ok(None) };
        match given.text().trim_start_matches("data_parser/") {
            "" | "latest" | json::VERSION => Ok(Some(if given.name == "json" { Self::Json } else { Self::Yaml })),
            other => Err(Failure::error(format!("{other} is not a data parser that is available"))
                .note(format!("the only one is {}", json::VERSION))),
        }
    }

    /// Prints a body with the `meta`, `errors` and `warnings` that Slurm's documents have.
    pub fn print(self, cluster: &str, body: Value) -> Result<(), Failure> {
        let command = std::env::args_os().map(|word| word.to_string_lossy().into_owned()).collect();
        let user = nix::unistd::User::from_uid(nix::unistd::geteuid()).ok().flatten().map(|user| user.name);
        let group = nix::unistd::Group::from_gid(nix::unistd::getegid()).ok().flatten().map(|group| group.name);
        let origin =
            json::Origin { cluster, user: &user.unwrap_or_default(), group: &group.unwrap_or_default(), command };
        print(self.text(&json::document(body, &origin)))
    }

    pub fn text(self, document: &Value) -> String {
        let text = match self {
            Self::Json => format!("{document:#}"),
            Self::Yaml => format!("---{}", yaml(document, 0)),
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
        let text = Syntax::Json.text(&document);
        assert_eq!(text, "{\n  \"name\": \"a\\n\\u001b\\u009b\\u202eé\"\n}\n");
        assert_eq!(serde_json::from_str::<Value>(&text).unwrap(), document);
    }

    #[test]
    fn yaml_nests_by_indentation() {
        let document = json!({"jobs": [{"id": 1, "name": "a: b"}], "errors": []});
        assert_eq!(Syntax::Yaml.text(&document), "---\njobs:\n  -\n    id: 1\n    name: \"a: b\"\nerrors: []\n");
    }
}
