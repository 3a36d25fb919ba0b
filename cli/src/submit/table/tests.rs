//! Keeps the tables, the code that reads them and docs/options.md in step.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use job::{JobOption, OPTIONS, Reader, Support};

use super::variables;
use crate::options::{Opt, Takes};
use crate::submit::chosen::Chosen;
use crate::submit::{COMMANDS, container_variables, sattach, sbcast};

const HEADING: &str = "| Option | Commands | Variables | `scontrol update` | Meaning |\n|---|---|---|---|---|\n";

fn spelling(option: &Opt) -> String {
    let value = match option.takes {
        Takes::Nothing => String::new(),
        Takes::Value(name) => format!("={name}"),
        Takes::Optional(name) => format!("[={name}]"),
    };
    let longs = option.longs().map(|name| format!("`--{name}{}`", if name == option.name() { &value } else { "" }));
    option.shorts().map(|letter| format!("`-{letter}`")).chain(longs).collect::<Vec<_>>().join(", ")
}

fn line(option: &JobOption, flag: &Opt) -> String {
    let commands: Vec<String> = option.commands.iter().map(|command| format!("{command:?}").to_lowercase()).collect();
    let commands = if commands.len() == 3 { "all".to_owned() } else { commands.join(", ") };
    let variables: Vec<String> = option.variables.iter().map(|name| format!("`{name}`")).collect();
    let update = match option.update_key().zip(option.update) {
        Some((key, (_, job::Phase::Waiting))) => format!("`{key}`, while pending"),
        Some((key, (_, job::Phase::Started))) => format!("`{key}`, until it ends"),
        Some((key, (_, job::Phase::Ended))) => format!("`{key}`"),
        None => String::new(),
    };
    let meaning = flag.help.replace("no effect: ", "**No effect:** ").replace("refused: ", "**Refused:** ");
    let cells = [spelling(flag), commands, variables.join(", "), update, meaning];
    format!("| {} |\n", cells.map(|cell| cell.replace('|', "\\|")).join(" | "))
}

fn table() -> String {
    let mut lines = BTreeMap::new();
    for option in OPTIONS {
        if let Some(flag) = &option.flag {
            lines.insert((flag.name(), flag.help), line(option, flag));
        }
    }
    HEADING.to_owned() + &lines.into_values().collect::<String>()
}

#[test]
fn the_manual_lists_every_option_as_it_is() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/options.md");
    let page = fs::read_to_string(&path).unwrap();
    let expected = page[..page.find("| Option | Commands |").unwrap()].to_owned() + &table();
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return fs::write(path, expected).unwrap();
    }
    assert!(page == expected, "docs/options.md is out of date; run this test with UPDATE_DOCS=1");
}

fn sources(folder: &Path) -> String {
    let read = |path: &Path| {
        if path.ends_with("table") {
            String::new()
        } else if path.is_dir() {
            sources(path)
        } else {
            fs::read_to_string(path).unwrap().split("#[cfg(test)]").next().unwrap().to_owned()
        }
    };
    fs::read_dir(folder).unwrap().map(|entry| read(&entry.unwrap().path())).collect()
}

#[test]
fn an_option_that_claims_an_effect_is_read_somewhere() {
    let code = sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src/submit"));
    for option in OPTIONS.iter().filter(|option| option.flag.is_some_and(|flag| flag.support == Support::Honoured)) {
        let Some(name) = option.flag_name() else { continue };
        let fills_its_field = option.field.is_some() && !matches!(option.reader, Reader::Command);
        assert!(fills_its_field || code.contains(&format!("\"{name}\"")), "nothing reads --{name}");
    }
}

#[test]
fn every_variable_sets_an_option_of_its_command() {
    let mut read = Vec::new();
    for command in COMMANDS {
        for (variable, name) in variables(command) {
            let has_flag = command.grammar().options().any(|flag| flag.name() == name);
            assert!(has_flag, "{variable} sets --{name}, which {} lacks", command.name);
            read.push(variable);
        }
    }
    let of_containers = container_variables::given(job::Command::Sbatch, &|_| Some("1".into()));
    read.extend(of_containers.into_iter().map(|(variable, _)| variable));
    for variable in OPTIONS.iter().flat_map(|option| option.variables) {
        assert!(read.iter().any(|name| name.ends_with(variable.trim_start_matches('*'))), "nothing reads {variable}");
    }
}

#[test]
fn a_flag_is_supported_as_its_help_says() {
    for flag in COMMANDS.iter().flat_map(|command| command.grammar().options()) {
        assert_eq!(flag.support == Support::NoEffect, flag.help.starts_with("no effect: "), "{flag:?}");
        assert_eq!(flag.support == Support::Refused, flag.help.starts_with("refused: "), "{flag:?}");
    }
}

#[test]
fn commands_with_tables_of_their_own_refuse_flags_too() {
    for (command, word) in [(&sbcast::COMMAND, "--no-allocation"), (&sattach::COMMAND, "--input-filter=1")] {
        let args = command.grammar().parse(vec![word.into()]).unwrap();
        let failure = Chosen::gather_from(command, Vec::new(), &args, &|_| None).settle(command).unwrap_err();
        assert!(failure.to_string().contains("is not supported"), "{failure}");
    }
}
