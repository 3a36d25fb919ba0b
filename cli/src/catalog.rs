//! Slurm's commands and daemons, which have getopt's grammar and can be run by their own names.

use std::ffi::OsStr;

use crate::command::Command;
use crate::{accounting, daemons, query, submit};

/// In the order that `trestle --help` lists them.
pub(crate) fn commands() -> impl Iterator<Item = &'static Command> {
    [submit::COMMANDS, query::COMMANDS, accounting::COMMANDS, daemons::COMMANDS].into_iter().flatten()
}

pub(crate) fn find(name: &OsStr) -> Option<&'static Command> {
    commands().find(|command| name == command.name)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    #[test]
    fn no_name_is_declared_twice() {
        let mut names = BTreeSet::new();
        for command in super::commands() {
            assert!(names.insert(command.name), "{} is declared twice", command.name);
            let mut spellings = BTreeSet::new();
            for name in command.options.iter().copied().flatten().flat_map(|option| option.names()) {
                assert!(spellings.insert(name), "{} declares {name} twice", command.name);
            }
        }
    }
}
