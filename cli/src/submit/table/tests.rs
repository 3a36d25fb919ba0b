//! Keeps the tables, the code that reads them and docs/options.md in step.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use super::*;
use crate::options::Takes;

const COMMANDS: [(&str, &[&[Opt]]); 3] = [("sbatch", SBATCH), ("srun", SRUN), ("salloc", SALLOC)];
const HEADING: &str = "| Option | Commands | Variables | Meaning |\n|---|---|---|---|\n";

fn options() -> impl Iterator<Item = (&'static str, &'static Opt)> {
    COMMANDS.into_iter().flat_map(|(name, tables)| tables.iter().copied().flatten().map(move |option| (name, option)))
}

fn spelling(option: &Opt) -> String {
    let value = match option.takes {
        Takes::Nothing => String::new(),
        Takes::Value(name) => format!("={name}"),
        Takes::Optional(name) => format!("[={name}]"),
    };
    let longs = option.longs().map(|name| format!("`--{name}{}`", if name == option.name() { &value } else { "" }));
    option.shorts().map(|letter| format!("`-{letter}`")).chain(longs).collect::<Vec<_>>().join(", ")
}

/// `*_NAME` stands for a variable that each command reads after its own prefix.
fn setters(commands: &[&str], option: &Opt) -> String {
    let prefixed = VARIABLES.iter().filter(|(_, name)| *name == option.name()).map(|(suffix, _)| *suffix);
    let mut names: Vec<_> = prefixed.clone().map(|suffix| format!("`*_{suffix}`")).collect();
    for (variable, _) in
        commands.iter().flat_map(|command| variables(command)).filter(|(_, name)| *name == option.name())
    {
        let is_listed = prefixed.clone().any(|suffix| variable.split_once('_').is_some_and(|(_, rest)| rest == suffix));
        names.extend((!is_listed).then(|| format!("`{variable}`")));
    }
    names.join(", ")
}

fn table() -> String {
    let mut rows: BTreeMap<_, (&Opt, Vec<&str>)> = BTreeMap::new();
    for (command, option) in options() {
        rows.entry((option.name(), option.help)).or_insert((option, Vec::new())).1.push(command);
    }
    let row = |(option, commands): &(&Opt, Vec<&str>)| {
        let users = if commands.len() == COMMANDS.len() { "all".to_owned() } else { commands.join(", ") };
        let meaning = option.help.replace(NO_EFFECT, "**No effect:** ").replace(REFUSED, "**Refused:** ");
        let cells = [spelling(option), users, setters(commands, option), meaning];
        format!("| {} |\n", cells.map(|cell| cell.replace('|', "\\|")).join(" | "))
    };
    rows.values().map(row).fold(HEADING.to_owned(), |table, row| table + &row)
}

#[test]
fn the_manual_lists_every_option_as_it_is() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/options.md");
    let page = fs::read_to_string(&path).unwrap();
    let expected = page[..page.find(HEADING).unwrap()].to_owned() + &table();
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return fs::write(path, expected).unwrap();
    }
    assert!(page == expected, "docs/options.md is out of date; run this test with UPDATE_DOCS=1");
}

fn sources(folder: &Path) -> String {
    let read = |path: &Path| match path.is_dir() {
        true if path.ends_with("table") => String::new(),
        true => sources(path),
        false => fs::read_to_string(path).unwrap().split("#[cfg(test)]").next().unwrap().to_owned(),
    };
    fs::read_dir(folder).unwrap().map(|entry| read(&entry.unwrap().path())).collect()
}

#[test]
fn an_option_that_claims_an_effect_is_read_somewhere() {
    let code = sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src/submit"));
    for (_, option) in
        options().filter(|(_, option)| ![NO_EFFECT, REFUSED].iter().any(|no| option.help.starts_with(no)))
    {
        assert!(code.contains(&format!("\"{}\"", option.name())), "nothing reads --{}", option.name());
    }
}

#[test]
fn every_variable_sets_an_option_of_its_command() {
    for (command, tables) in COMMANDS {
        for (variable, name) in variables(command) {
            assert!(tables.iter().any(|table| lists(table, name)), "{variable} sets --{name}, which {command} lacks");
            assert!(variable.starts_with('S'), "{variable} would not be looked for");
        }
    }
}
