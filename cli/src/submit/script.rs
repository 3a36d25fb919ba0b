//! Reading a batch script and its `#SBATCH` lines.

use std::ffi::OsString;

use super::files;
use super::words::{self, SplitError};
use crate::failure::Failure;
use crate::options::{Given, Grammar};

const DIRECTIVE: &[u8] = b"#SBATCH";
/// In all of a script's directives. Options are weighed against each other, which takes time.
pub(super) const MOST_WORDS: usize = 10_000;

/// The script as it will run: without a byte-order mark, and with Unix line ends if it was saved with others.
pub(super) fn clean(raw: &[u8]) -> Result<Vec<u8>, Failure> {
    if files::is_utf_16(raw) {
        return Err(not_a_script().note(files::UTF_16));
    }
    let raw = files::without_mark(raw);
    if raw.is_empty() {
        return Err(Failure::error("Batch script is empty!"));
    }
    if raw.trim_ascii().is_empty() {
        return Err(Failure::error("Batch script contains only whitespace!"));
    }
    if !raw.starts_with(b"#!") {
        let late = raw.trim_ascii_start().starts_with(b"#!");
        return Err(not_a_script().note(if late {
            "blanks or empty lines come before the #!; it must be the very first thing in the file"
        } else {
            "start the file with #!/bin/bash, or use --wrap to run a command"
        }));
    }
    if raw.contains(&0) {
        return Err(Failure::error("The Slurm controller does not allow scripts that")
            .and_error("contain a NULL character '\\0'.")
            .note("to run a binary, use --wrap or call it from a script"));
    }
    // The first line says how the file was saved. In a Unix script every carriage return is data.
    let first_line = raw.split_inclusive(|byte| *byte == b'\n').next().unwrap_or_default();
    if !first_line.contains(&b'\r') {
        return Ok(raw.to_vec());
    }
    let is_old_mac = !first_line.ends_with(b"\n") || first_line.trim_ascii_end().contains(&b'\r');
    Ok(files::with_unix_line_ends(raw, is_old_mac))
}

fn not_a_script() -> Failure {
    Failure::error("This does not look like a batch script.  The first")
        .and_error("line must start with #! followed by the path to an interpreter.")
        .and_error("For instance: #!/bin/sh")
}

/// What a script's directives say.
#[derive(Debug, Default)]
pub(super) struct Directives {
    /// Each option with its line number.
    pub options: Vec<(usize, Given)>,
    /// The lines at which the later components of a heterogeneous job begin.
    pub breaks: Vec<usize>,
    pub warnings: Vec<String>,
}

pub(super) fn directives(script: &[u8], grammar: Grammar) -> Result<Directives, Failure> {
    let mut found = Directives::default();
    let mut lines = (1..).zip(script.split(|byte| *byte == b'\n')).peekable();
    // Slurm reads all directives as one command line, so an option's value may be on the next one.
    let mut unfinished: Option<(usize, Vec<OsString>)> = None;
    let is_header = |line: &[u8]| matches!(line.trim_ascii().first(), None | Some(b'#'));
    let mut word_count = 0;
    while let Some((number, line)) = lines.next_if(|(_, line)| is_header(line)) {
        let Some(rest) = line.strip_prefix(DIRECTIVE).or_else(|| line.strip_prefix(b"#SLURM ")) else {
            if let Some(cause) = near_miss(line) {
                found.warnings.push(format!("line {number} is read as a comment: {cause}"));
            }
            continue;
        };
        let mut words = words::split(rest.strip_suffix(b"\r").unwrap_or(rest))
            .map_err(|error| at_line(unreadable(&error, rest), number, line))?;
        word_count += words.len();
        if word_count > MOST_WORDS {
            let failure = Failure::error(format!("The script's directives have more than {MOST_WORDS} words"));
            return Err(at_line(failure, number, line));
        }
        if words.is_empty() {
            continue;
        }
        let is_break = |word: &OsString| word.eq_ignore_ascii_case("hetjob") || word.eq_ignore_ascii_case("packjob");
        if unfinished.is_none() && matches!(&words[..], [word] if is_break(word)) {
            found.breaks.push(number);
            continue;
        }
        if let Some((first, mut earlier)) = unfinished.take() {
            found.warnings.push(format!("the last option on line {first} takes its value from line {number}"));
            earlier.append(&mut words);
            words = earlier;
        }
        check_words(&words).map_err(|failure| at_line(failure, number, line))?;
        match grammar.parse(words.clone()) {
            Ok(args) => match args.words().first() {
                None => found.options.extend(args.iter().map(|given| (number, given.clone()))),
                Some(word) => return Err(at_line(word_without_option(word), number, line)),
            },
            Err(_) if grammar.parse([words.as_slice(), &["value".into()]].concat()).is_ok() => {
                unfinished = Some((number, words));
            }
            Err(failure) => return Err(at_line(failure, number, line)),
        }
    }
    if let Some((number, words)) = unfinished {
        grammar.parse(words).map_err(|failure| failure.note(format!("on line {number} of the script")).status(255))?;
    }
    if let Some((command, _)) = lines.peek().copied() {
        found.warnings.extend(too_late(outside_here_documents(lines.clone()), command));
        found.warnings.extend(pasted_carriage_return(outside_here_documents(lines)));
    }
    Ok(found)
}

pub(super) fn at_line(failure: Failure, number: usize, line: &[u8]) -> Failure {
    let line: String = String::from_utf8_lossy(line).trim_end().chars().take(200).collect();
    failure.note(format!("line {number} of the script: {line}")).status(255)
}

pub(super) fn unreadable(error: &SplitError, line: &[u8]) -> Failure {
    let line: String = String::from_utf8_lossy(line).chars().take(200).collect();
    match error {
        SplitError::Unmatched(quote) => Failure::error(format!("Unmatched `{quote}` in [{line}]")),
        SplitError::Lookalike(_) => {
            Failure::error(format!("Invalid directive found in batch script: {}", line.trim_ascii())).note(error)
        }
    }
}

fn word_without_option(word: &str) -> Failure {
    let failure = Failure::error(format!("Invalid directive found in batch script: {word}"));
    match word {
        "hetjob" | "packjob" | ":" => failure.note("a line with just #SBATCH hetjob begins the next component"),
        _ => failure
            .note("this word belongs to no option; put quotes around a value with blanks, and # before a comment"),
    }
}

/// Catches what a word processor or a habit from another language does to options.
fn check_words(words: &[OsString]) -> Result<(), Failure> {
    let words: Vec<_> = words.iter().map(|word| word.to_string_lossy()).collect();
    let mut previous = "";
    for word in &words {
        let follows_name = previous.starts_with('-') && !previous.contains('=');
        let follows_equals = previous.starts_with("--") && previous.find('=') == Some(previous.len() - 1);
        let has_blank_by_equals = (follows_name && word.starts_with('=')) || (follows_equals && !word.starts_with('-'));
        let invalid = || Failure::error(format!("Invalid directive found in batch script: {word}"));
        if let Some(cause) = wrong_dash(word)
            && (!follows_name || word.contains('='))
        {
            return Err(invalid().note(cause));
        }
        if has_blank_by_equals {
            return Err(
                invalid().note(format!("remove the blanks around '=' after {}", previous.trim_end_matches('=')))
            );
        }
        previous = word;
    }
    Ok(())
}

/// Explains a word that starts with a typographic dash in place of hyphens.
pub(super) fn wrong_dash(word: &str) -> Option<String> {
    let name = match word.trim_start_matches('-').chars().next()? {
        '\u{2013}' => "an en dash",
        '\u{2014}' => "an em dash",
        '\u{2212}' => "a minus sign",
        '\u{2010}'..='\u{2012}' => "a typographic hyphen",
        _ => return None,
    };
    Some(format!("'{word}' starts with {name}, as pasted from a document; type plain hyphens (- or --)"))
}

/// A comment that was surely meant as a directive. `##SBATCH` and `# SBATCH` are how people turn one off.
fn near_miss(line: &[u8]) -> Option<&'static str> {
    let text = line.trim_ascii_start();
    let (word, rest) = text.split_at_checked(DIRECTIVE.len())?;
    if !word.eq_ignore_ascii_case(DIRECTIVE) || !rest.trim_ascii_start().starts_with(b"-") {
        return None;
    }
    Some(if word == DIRECTIVE { "#SBATCH must start in the first column" } else { "#SBATCH must be in capitals" })
}

/// What is in a here-document is data, or belongs to another script.
pub(super) fn outside_here_documents<'a>(
    lines: impl Iterator<Item = (usize, &'a [u8])>,
) -> impl Iterator<Item = (usize, &'a [u8])> {
    let mut terminator: Option<&[u8]> = None;
    lines.filter(move |(_, line)| {
        let is_outside = terminator.is_none();
        match terminator {
            Some(word) if line.trim_ascii() == word => terminator = None,
            Some(_) => {}
            None => terminator = here_document(line),
        }
        is_outside
    })
}

/// A warning about a command that was pasted into a Unix script with its CRLF.
fn pasted_carriage_return<'a>(mut lines: impl Iterator<Item = (usize, &'a [u8])>) -> Option<String> {
    let (number, _) = lines.find(|(_, line)| line.ends_with(b"\r") && !line.trim_ascii().starts_with(b"#"))?;
    Some(format!("line {number} ends in CRLF and the first line does not, so the carriage return stays part of it"))
}

/// A warning about directives after the first command.
fn too_late<'a>(lines: impl Iterator<Item = (usize, &'a [u8])>, command: usize) -> Option<String> {
    let late: Vec<usize> = lines.filter(|(_, line)| line.starts_with(DIRECTIVE)).map(|(number, _)| number).collect();
    let (first, others) = late.split_first()?;
    let others = match others {
        [] => String::new(),
        [second] => format!(", and so is that on line {second}"),
        [.., last] => format!(", and so are {} more, up to line {last}", others.len()),
    };
    Some(format!(
        "the #SBATCH on line {first} is ignored{others}: directives end at the first command, on line {command}"
    ))
}

/// The word that ends a here-document which `line` opens.
fn here_document(line: &[u8]) -> Option<&[u8]> {
    if line.trim_ascii().starts_with(b"#") {
        return None;
    }
    let start = line.windows(2).position(|pair| pair == b"<<")?;
    let rest = &line[start + 2..];
    let rest = &rest[rest.iter().position(|byte| !b"- \t'\"\\".contains(byte))?..];
    let word = rest.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_').next()?;
    if word.first()?.is_ascii_digit() { None } else { Some(word) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(body: &str) -> Result<Directives, String> {
        let grammar = crate::submit::sbatch::COMMAND.grammar();
        let script = clean(format!("#!/bin/sh\n{body}").as_bytes()).unwrap();
        directives(&script, grammar).map_err(|failure| failure.to_string())
    }

    fn options(body: &str) -> Vec<String> {
        read(body)
            .unwrap()
            .options
            .iter()
            .map(|(line, given)| format!("{line}:{}={}", given.name, given.text()))
            .collect()
    }

    const PIECES: &[&str] = &[
        "\n#SBATCH ",
        "\n#SBATCH",
        "\n",
        "\r",
        " ",
        "\t",
        "-J",
        "-n2",
        "--time",
        "--",
        "-",
        "=",
        "x",
        "\"",
        "'",
        "\\",
        "#",
        ":",
        "é",
        "\u{2013}",
        "\u{a0}",
        "cat <<",
        "E",
        "\n# sbatch -",
    ];

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..proptest::test_runner::Config::with_cases(2000)
        })]

        #[test]
        fn any_header_reads_alike_with_either_line_end(pieces in proptest::collection::vec(proptest::sample::select(PIECES), 0..12)) {
            let body = format!("#SBATCH {}\n", pieces.concat());
            proptest::prop_assume!(!body.contains("\r\n"));
            let saved = format!("#!/bin/sh\n{body}");
            proptest::prop_assert_eq!(clean(saved.replace('\n', "\r\n").as_bytes()), clean(saved.as_bytes()));
            let _ = read(&body);
        }

        #[test]
        fn a_quoted_value_arrives_as_it_was_written(value in "[^'\\\\\\n\\r\\x00]{1,20}") {
            proptest::prop_assert_eq!(options(&format!("#SBATCH --comment='{value}'\n")), [format!("2:comment={value}")]);
        }
    }

    #[test]
    fn other_line_ends_and_a_mark_read_like_a_clean_script() {
        for raw in ["\u{feff}#!/bin/sh\r\ntrue\r\n", "#!/bin/sh\rtrue\r", "#!/bin/sh\r\r\ntrue\r\r\n"] {
            assert_eq!(clean(raw.as_bytes()).unwrap(), b"#!/bin/sh\ntrue\n");
        }
        assert_eq!(clean(b"#!/bin/sh\necho 'a\rb'\n").unwrap(), b"#!/bin/sh\necho 'a\rb'\n");
    }

    #[test]
    fn a_unix_script_keeps_its_carriage_returns_and_is_warned_of_one_after_a_command() {
        let data = "cat <<END\na,b\r\nEND\n";
        assert!(clean(format!("#!/bin/sh\n{data}").as_bytes()).unwrap().ends_with(data.as_bytes()));
        assert!(read(data).unwrap().warnings.is_empty());
        assert!(read("# pasted\r\ncd data\r\n").unwrap().warnings[0].starts_with("line 3 ends in CRLF"));
    }

    #[test]
    fn curly_quotes_pass_as_text() {
        let body = "#SBATCH -J Ann\u{2019}s --comment='\u{201c}a\u{201d}' # \u{201c}\n";
        assert_eq!(options(body), ["2:job-name=Ann\u{2019}s", "2:comment=\u{201c}a\u{201d}"]);
    }

    #[test]
    fn quotes_escapes_and_comments() {
        let body = "#SBATCH -J 'a #b' # isn't\n\n#SBATCH\t-o \"F-\"%j\\ x#y\n##SBATCH -n2\n#SBATCH\n#SBATCH --tasks 2";
        assert_eq!(options(body), ["2:job-name=a #b", "4:output=F-%j x", "7:ntasks-per-node=2"]);
    }

    #[test]
    fn a_value_on_the_next_line_is_taken_with_a_warning() {
        let body = "#SBATCH --mail-user\n#SBATCH -n2\n";
        assert_eq!(options(body), ["3:mail-user=-n2"]);
        assert_eq!(read(body).unwrap().warnings, ["the last option on line 2 takes its value from line 3"]);
        assert!(read("#SBATCH --mail-user\n").unwrap_err().contains("requires an argument"));
    }

    #[test]
    fn mistakes_are_named_with_their_line() {
        for (line, cause) in [
            ("\u{2013}-time=5", "an en dash"),
            ("-N1 \u{2014}time=5", "an em dash"),
            ("--time = 5", "blanks around '=' after --time"),
            ("--time= 5", "blanks around '=' after --time"),
            ("--time =5", "blanks around '=' after --time"),
            ("--time\u{a0}5", "no-break space"),
            ("-J a\u{a0}--time=5", "no-break space"),
            ("-J a\u{200b}", "invisible character"),
            ("--output=\u{201c}result\u{201d}", "curly quote"),
            ("-J \u{2019}a b\u{2019}", "curly quote"),
            ("-J 'open", "Unmatched"),
            ("-J two words", "Invalid directive found in batch script: words"),
            ("hetjob -n1", "a line with just #SBATCH hetjob"),
        ] {
            let message = read(&format!("#SBATCH {line}\n")).unwrap_err();
            assert!(message.contains(cause) && message.contains("line 2"), "{message}");
        }
    }

    #[test]
    fn ignored_directives_draw_a_warning_outside_here_documents() {
        let found = read(" #SBATCH -n1\ncat <<-'END'\n#SBATCH -n2\nEND\n#SBATCH -n3\n").unwrap();
        assert!(found.options.is_empty());
        assert_eq!(
            found.warnings,
            [
                "line 2 is read as a comment: #SBATCH must start in the first column",
                "the #SBATCH on line 6 is ignored: directives end at the first command, on line 3"
            ]
        );
    }
}
