//! Slurm's option grammar, which is GNU getopt's, driven by tables that also yield `--help`.

use std::ffi::{OsStr, OsString};
use std::str::FromStr;

pub(crate) use job::{CLUSTERS, Opt, Takes};
use lexopt::Arg;

use crate::failure::{Failure, program};

/// One use of an option.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Given {
    /// The option's [`Opt::name`], however it was spelt.
    pub name: &'static str,
    pub value: Option<OsString>,
}

impl Given {
    /// The value as text, with invalid UTF-8 replaced; empty if there is none.
    pub(crate) fn text(&self) -> String {
        self.value.as_deref().unwrap_or_default().to_string_lossy().into_owned()
    }
}

/// A parsed command line. Options are looked up by [`Opt::name`].
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Args {
    given: Vec<Given>,
    pub operands: Vec<OsString>,
}

impl Args {
    /// Every option, in the order given.
    pub(crate) fn iter(&self) -> impl DoubleEndedIterator<Item = &Given> {
        self.given.iter()
    }

    /// As if the option had been given last, as by a command at a prompt.
    pub(crate) fn set(&mut self, name: &'static str, value: Option<&str>) {
        self.given.push(Given { name, value: value.map(OsString::from) });
    }

    pub(crate) fn unset(&mut self, name: &str) {
        self.given.retain(|given| given.name != name);
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.count(name) > 0
    }

    pub(crate) fn count(&self, name: &str) -> usize {
        self.iter().filter(|given| given.name == name).count()
    }

    /// The value of the option's last use.
    pub(crate) fn value(&self, name: &str) -> Option<&OsStr> {
        self.iter().rfind(|given| given.name == name)?.value.as_deref()
    }

    /// [`Self::value`] as text, with invalid UTF-8 replaced.
    pub(crate) fn text(&self, name: &str) -> Option<String> {
        self.value(name).map(|value| value.to_string_lossy().into_owned())
    }

    /// The comma-separated items of all the option's uses: `-j 1,2 -j 3` gives three.
    pub(crate) fn list(&self, name: &str) -> Vec<String> {
        let texts: Vec<String> = self.iter().filter(|given| given.name == name).map(Given::text).collect();
        let items = texts.iter().flat_map(|text| text.split(',')).map(str::trim);
        items.filter(|item| !item.is_empty()).map(str::to_owned).collect()
    }

    /// [`Self::value`] as a number.
    pub(crate) fn number<T: FromStr>(&self, name: &str) -> Result<Option<T>, Failure> {
        self.text(name).map(|text| number(name, &text)).transpose()
    }

    /// The operands as text, with invalid UTF-8 replaced.
    pub(crate) fn words(&self) -> Vec<String> {
        self.operands.iter().map(|word| word.to_string_lossy().into_owned()).collect()
    }
}

/// Reads the value of `--name` as a number, or fails with Slurm's phrase.
pub(crate) fn number<T: FromStr>(name: &str, text: &str) -> Result<T, Failure> {
    text.trim().parse().map_err(|_| {
        let digits = !text.is_empty() && text.trim().bytes().all(|byte| byte.is_ascii_digit());
        Failure::error(format!("Invalid numeric value \"{text}\" for --{name}.")).note(if digits {
            "the number is out of range"
        } else {
            "a whole number is expected"
        })
    })
}

/// Options that every command has, unless its own tables take the name.
const STANDARD: &[Opt] = &[
    Opt::flag("h,help", "show this help"),
    Opt::flag("usage", "show a brief usage message"),
    Opt::flag("V,version", "show the Slurm version that Trestle matches"),
];

#[derive(Clone, Copy)]
enum Spelling {
    Short(char),
    Long(&'static str),
}

#[derive(Clone, Copy)]
pub(crate) struct Grammar {
    pub tables: &'static [&'static [Opt]],
    /// Adds that command's job options, and ends all options at the first operand, as for `srun PROGRAM -x`.
    pub submits: Option<job::Command>,
}

impl Grammar {
    /// The command's own options, then the standard ones.
    pub(crate) fn options(self) -> impl Iterator<Item = &'static Opt> {
        let of_jobs = move || self.submits.into_iter().flat_map(job::flags_of).map(|(_, flag)| flag);
        let own = move || self.tables.iter().copied().flatten().chain(of_jobs());
        own().chain(STANDARD.iter().filter(move |standard| own().all(|option| option.name() != standard.name())))
    }

    /// Those that `--help` shows, each with its letter unless the command uses that for something else.
    pub(crate) fn listed(self) -> impl Iterator<Item = (&'static Opt, Option<char>)> {
        let listed = self.options().filter(|option| !option.help.is_empty());
        listed.map(move |option| (option, option.shorts().find(|letter| self.short(*letter) == Some(option))))
    }

    /// The option that `-letter` means.
    fn short(self, letter: char) -> Option<&'static Opt> {
        self.options().find(|option| option.shorts().any(|short| short == letter))
    }

    pub(crate) fn parse(self, words: Vec<OsString>) -> Result<Args, Failure> {
        let mut parser = lexopt::Parser::from_args(words);
        parser.set_short_equals(false);
        let mut args = Args::default();
        while let Some(arg) = parser.next().map_err(complaint)? {
            let (option, spelling) = match arg {
                Arg::Short(letter) => {
                    let unknown = || complaint(format!("invalid option -- '{letter}'"));
                    (self.short(letter).ok_or_else(unknown)?, Spelling::Short(letter))
                }
                Arg::Long(name) => self.long(name).map(|(option, name)| (option, Spelling::Long(name)))?,
                Arg::Value(operand) => {
                    args.operands.push(operand);
                    if self.submits.is_some() {
                        args.operands.extend(parser.raw_args().map_err(complaint)?);
                    }
                    continue;
                }
            };
            let value = match (option.takes, spelling) {
                (Takes::Nothing, Spelling::Long(name)) if parser.optional_value().is_some() => {
                    return Err(complaint(format!("option '--{name}' doesn't allow an argument")));
                }
                (Takes::Nothing, _) => None,
                (Takes::Optional(_), _) => parser.optional_value(),
                (Takes::Value(_), _) => Some(parser.value().map_err(|_| match spelling {
                    Spelling::Long(name) => complaint(format!("option '--{name}' requires an argument")),
                    Spelling::Short(letter) => complaint(format!("option requires an argument -- '{letter}'")),
                })?),
            };
            args.given.push(Given { name: option.name(), value });
        }
        Ok(args)
    }

    /// The option that `--typed` means, and its full name. A prefix will do if only one option has it.
    fn long(self, typed: &str) -> Result<(&'static Opt, &'static str), Failure> {
        let names = || self.options().flat_map(|option| option.longs().map(move |name| (option, name)));
        if let Some(exact) = names().find(|(_, name)| *name == typed) {
            return Ok(exact);
        }
        let matches: Vec<_> = names().filter(|(_, name)| !typed.is_empty() && name.starts_with(typed)).collect();
        match matches.as_slice() {
            [] => {
                let near = nearest(typed, names().map(|(_, name)| name));
                Err(complaint(format!("unrecognized option '--{typed}'"))
                    .note(near.map(|name| format!("did you mean --{name}?")).unwrap_or_default()))
            }
            [first, rest @ ..] if rest.iter().all(|other| other.0 == first.0) => Ok(*first),
            _ => {
                let names: String = matches.iter().map(|(_, name)| format!(" '--{name}'")).collect();
                Err(complaint(format!("option '--{typed}' is ambiguous; possibilities:{names}")))
            }
        }
    }
}

fn complaint(text: impl std::fmt::Display) -> Failure {
    Failure::plain(format_args!("{}: {text}", program()))
}

/// The name that `typed` is most likely a misspelling of.
pub(crate) fn nearest<'a>(typed: &str, names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    conf::nearest(typed, names, (typed.len() / 3).clamp(1, 3))
}

#[cfg(test)]
mod tests {
    use std::os::unix::ffi::OsStringExt;

    use super::*;

    const TABLE: &[Opt] = &[
        Opt::flag("h,noheader", "-"),
        Opt::flag("a,all", "-"),
        Opt::value("o,format", "F", "-"),
        Opt::value("t,states,state", "S", "-"),
        Opt::value("gpus", "N", "-"),
        Opt::value("gpus-per-node", "N", "-"),
        Opt::optional("I,immediate", "S", "-"),
    ];
    const MIXED: Grammar = Grammar { tables: &[TABLE], submits: None };

    fn read(grammar: Grammar, words: &[&str]) -> String {
        match grammar.parse(words.iter().map(OsString::from).collect()) {
            Ok(args) => {
                let options = args.iter().map(|given| format!("{}={}", given.name, given.text()));
                options.chain(args.words()).collect::<Vec<_>>().join("|")
            }
            Err(failure) => failure.to_string(),
        }
    }

    #[test]
    fn accepts_getopt_forms() {
        for (words, expected) in [
            (&["-aho%P"][..], "all=|noheader=|format=%P"),
            (&["-o %A", "-o", "-h", "-o=x"], "format= %A|format=-h|format==x"),
            (&["--form", "x", "--format=", "--st=R"], "format=x|format=|states=R"),
            (&["--gpus=1", "--gpus-p=2"], "gpus=1|gpus-per-node=2"),
            (&["-I", "5", "-I5", "--imm=6"], "immediate=|immediate=5|immediate=6|5"),
            (&["7", "--all", "-", "--", "-h"], "all=|7|-|-h"),
            (&["--help", "-V"], "help=|version="),
        ] {
            assert_eq!(read(MIXED, words), expected);
        }
    }

    #[test]
    fn can_stop_at_the_first_operand() {
        let grammar = Grammar { submits: Some(job::Command::Srun), ..MIXED };
        assert_eq!(read(grammar, &["-a", "ls", "-l", "--", "--all"]), "all=|ls|-l|--|--all");
        assert_eq!(read(grammar, &["--", "-a", "-h"]), "-a|-h");
    }

    #[test]
    fn refuses_with_getopt_phrases() {
        for (word, expected) in [
            ("-z", "invalid option -- 'z'"),
            ("-o", "option requires an argument -- 'o'"),
            ("--form", "option '--format' requires an argument"),
            ("--all=1", "option '--all' doesn't allow an argument"),
            ("--gpu=1", "option '--gpu' is ambiguous; possibilities: '--gpus' '--gpus-per-node'"),
            ("--fromat", "unrecognized option '--fromat'\ntrestle: note: did you mean --format?"),
        ] {
            assert_eq!(read(MIXED, &[word]), format!("trestle: {expected}"));
        }
    }

    #[test]
    fn keeps_bytes() {
        let args = MIXED.parse(vec![OsString::from_vec(b"-o\xff".to_vec())]).unwrap();
        assert_eq!(args.value("format").unwrap().as_encoded_bytes(), b"\xff");
    }
}
