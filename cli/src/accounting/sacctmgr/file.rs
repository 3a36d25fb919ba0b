//! `sacctmgr dump` and `sacctmgr load`, in Slurm's flat file format.

use conf::units::{format_seconds, parse_megabytes, parse_seconds};
use itertools::Itertools;
use proto::accounting::{Edit, Entity, Listing, Record, Verb, canonical_key, get};

use super::show::fetch;
use super::words::unquote;
use crate::client::Client;
use crate::command::Outcome;
use crate::failure::{self, Failure};
use crate::text::{abbreviates, clean};

const PREAMBLE: &str = "# Read this back with: sacctmgr load FILE\n\
    # Each Account and User line belongs beneath the Parent line before it.\n";

/// The keys of a record that say where it stands, or repeat a part of another key.
fn is_derived(key: &str) -> bool {
    let is_shorthand = key.contains("CPU") || key.contains("Nodes") || key == "GrpMemory";
    is_shorthand
        || ["Name", "Account", "User", "Cluster", "ID", "Parent", "ParentID", "Lineage", "WCKeyIDs"].contains(&key)
}

/// Slurm takes `#` for a comment even between quotes, and has no way to say a quote inside its own kind. It stores
/// either kind as a backtick, so that stands in where a text has both.
fn quoted(text: &str) -> String {
    let text = clean(text).replace('\\', "\\\\").replace('#', "\\#");
    if text.contains('\'') && !text.contains('"') {
        format!("\"{text}\"")
    } else {
        format!("'{}'", text.replace('\'', "`"))
    }
}

/// Slurm's `load` takes GraceTime only in seconds, and sizes only as whole numbers.
fn as_slurm_reads(key: &str, value: &str) -> String {
    if key == "GraceTime"
        && let Ok(Some(seconds)) = parse_seconds(value)
    {
        return seconds.to_string();
    }
    if !key.contains("TRES") {
        return value.to_owned();
    }
    value.split(',').map(|item| whole_memory(item).unwrap_or_else(|| item.to_owned())).join(",")
}

/// `mem=1536M` for `mem=1.50G`. Listings show no other fraction of a size.
fn whole_memory(item: &str) -> Option<String> {
    let (count, unit) = item.strip_prefix("mem=")?.split_once(".50")?;
    let megabytes = |count: &str| parse_megabytes(&format!("{count}{unit}")).ok();
    Some(format!("mem={}M", megabytes(count)? + megabytes("1")? / 2))
}

fn line(kind: &str, name: &str, record: &Record, skipped: &[&str]) -> String {
    let mut line = format!("{kind} - {}", quoted(name));
    for (key, value) in record.iter().filter(|(key, _)| !is_derived(key) && !skipped.contains(&key.as_str())) {
        let key = match key.as_str() {
            "Coordinators" => "Coordinator",
            "MinPrioThreshold" => "MinPrioThresh",
            key => key,
        };
        let value = as_slurm_reads(key, value);
        line += &format!(":{key}={}", if value.parse::<f64>().is_ok() { value } else { quoted(&value) });
    }
    line + "\n"
}

fn write(cluster: &str, qos: &[Record], associations: &[Record]) -> String {
    let mut text = PREAMBLE.to_owned();
    text.extend(qos.iter().map(|record| line("QOS", get(record, "Name"), record, &[])));
    let mut current = "";
    for record in associations {
        let account = get(record, "Account");
        let user = get(record, "User");
        let parent = if user.is_empty() { get(record, "Parent") } else { account };
        if std::mem::replace(&mut current, parent) != parent {
            text += &line("Parent", parent, &Record::new(), &[]);
        }
        text += &match (parent, user) {
            ("", _) => line("Cluster", cluster, record, &["Description", "Organization", "Coordinators", "Flags"]),
            (_, "") => line("Account", account, record, &["Coordinators"]),
            _ => line("User", user, record, &[]),
        };
    }
    text
}

/// The words of `dump` and `load`.
#[derive(Default)]
struct FileArgs {
    file: Option<String>,
    cluster: Option<String>,
    cleans: bool,
}

impl FileArgs {
    fn read(words: &[String], loads: bool) -> Result<Self, Failure> {
        let mut given = Self::default();
        for word in words {
            let (slot, value) = match word.split_once('=') {
                Some((key, value)) if abbreviates(key, "File", 1) => (&mut given.file, value),
                Some((key, value)) if abbreviates(key, "Cluster", 3) => (&mut given.cluster, value),
                None if loads && word.eq_ignore_ascii_case("clean") => {
                    given.cleans = true;
                    continue;
                }
                None if loads => (&mut given.file, word.as_str()),
                None => (&mut given.cluster, word.as_str()),
                Some(_) => return Err(Failure::error(format!("Unknown option: {word}"))),
            };
            if slot.replace(unquote(value)).is_some() {
                return Err(Failure::error(format!("Unknown option: {word}")).note("give one file and one cluster"));
            }
        }
        Ok(given)
    }

    fn own_cluster(&self, client: &Client) -> Result<String, Failure> {
        let own = &client.config().cluster_name;
        match self.cluster.as_ref().filter(|name| !name.eq_ignore_ascii_case(own)) {
            Some(other) => {
                Err(Failure::error(format!("Cluster {other} doesn't exist.")).note(format!("this is {own}")))
            }
            None => Ok(own.clone()),
        }
    }
}

pub(super) fn dump(words: &[String]) -> Outcome {
    let given = FileArgs::read(words, false)?;
    let mut client = Client::new()?;
    let cluster = given.own_cluster(&client)?;
    let mut list = |entity| fetch(&mut client, Listing { entity, own_limits_only: true, ..Listing::default() });
    let text = write(&cluster, &list(Entity::Qos)?, &list(Entity::Association)?);
    let path = given.file.unwrap_or_else(|| {
        failure::say(format_args!("No filename given, using ./{cluster}.cfg."));
        format!("./{cluster}.cfg")
    });
    std::fs::write(&path, text).map_err(|cause| Failure::error(format!("Can't open file {path}, {cause}")))?;
    Ok(0)
}

pub(super) fn load(words: &[String]) -> Result<Vec<Edit>, Failure> {
    let given = FileArgs::read(words, true)?;
    let own = given.own_cluster(&Client::new()?)?;
    let path = given.file.as_deref().ok_or_else(|| Failure::error("No filename given, specify one with file=''"))?;
    let text = conf::bounded::read_text(path);
    let text = text.map_err(|cause| Failure::error(format!("Unable to read \"{path}\": {cause}")))?;
    let (mut edits, cluster) = read(path, &text)?;
    if edits.is_empty() {
        return Err(Failure::error(format!("{path} holds no accounts, users or QOS")));
    }
    if let Some(other) = cluster.filter(|name| !name.eq_ignore_ascii_case(&own) && given.cluster.is_none()) {
        failure::warn(format_args!("{path} is of cluster {other}; it is loaded into {own}"));
    }
    if given.cleans {
        let has_qos = edits.iter().any(|edit| edit.entity == Entity::Qos);
        let prune = |entity| Edit { verb: Verb::Prune, entity, ..Edit::default() };
        edits.push(prune(Entity::Association));
        if has_qos {
            edits.push(prune(Entity::Qos));
        }
    }
    Ok(edits)
}

#[derive(Debug, thiserror::Error)]
enum BadLine {
    #[error("a line has the form KIND - 'NAME':KEY=VALUE")]
    Form,
    #[error("\"{0}\" is none of Cluster, QOS, Parent, Account and User")]
    Kind(String),
    #[error("\"{0}\" is not KEY=VALUE")]
    NoSetting(String),
    #[error("the quote before {0:.40} is not closed")]
    OpenQuote(String),
    #[error("it is not clear where the quote before {0:.40} ends; put a text with an apostrophe in double quotes")]
    UnclearQuote(String),
    #[error("{0:.40} starts with a curly quote; use ' or \"")]
    CurlyQuote(String),
}

/// Whether a value may end here: before a colon, a comment or the line's end.
fn is_boundary(rest: &str) -> bool {
    rest.trim_start().chars().next().is_none_or(|next| next == ':' || next == '#')
}

/// Reads a name or a value, and leaves `rest` at what follows it. `\#` and `\\` stand for `#` and `\`, and a doubled
/// quote for one. A quote that no boundary follows is an apostrophe.
fn take_value(rest: &mut &str) -> Result<String, BadLine> {
    let start = rest.trim_start();
    if start.starts_with(['‘', '’', '“', '”']) {
        return Err(BadLine::CurlyQuote(start.to_owned()));
    }
    let quote = start.chars().next().filter(|first| matches!(first, '\'' | '"'));
    let inside = &start[quote.map_or(0, char::len_utf8)..];
    let mut value = String::new();
    let mut has_apostrophe = false;
    let mut chars = inside.chars();
    loop {
        *rest = chars.as_str();
        let Some(c) = chars.next() else { break };
        let after = chars.as_str();
        match c {
            '\\' if after.starts_with(['\\', '#']) => value.extend(chars.next()),
            ':' | '#' if quote.is_none() => break,
            _ if Some(c) != quote => value.push(c),
            _ if after.starts_with(c) => value.extend(chars.next()),
            _ if !is_boundary(after) => {
                has_apostrophe = true;
                value.push(c);
            }
            // A quote that was left open would otherwise swallow the settings up to the next one.
            _ if has_apostrophe && value.contains(':') && value.contains('=') => {
                return Err(BadLine::UnclearQuote(inside.to_owned()));
            }
            _ => {
                *rest = after.trim_start();
                return Ok(value);
            }
        }
    }
    if quote.is_some() { Err(BadLine::OpenQuote(inside.to_owned())) } else { Ok(value.trim_end().to_owned()) }
}

/// The `:Key=Value` words after a line's name. Slurm leaves times and typed GRES unquoted, though they hold colons.
fn settings(mut rest: &str) -> Result<Record, BadLine> {
    let mut record = Record::new();
    while let Some(after_colon) = rest.strip_prefix(':') {
        rest = after_colon.trim_start();
        let piece = rest.split([':', '#']).next().unwrap_or_default();
        let is_digits = piece.trim_end().bytes().all(|byte| byte.is_ascii_digit());
        let continues = |key: &str, value: &str| {
            let last_item = value.rsplit(',').next().unwrap_or_default();
            let key = key.to_lowercase();
            let in_gres = key.contains("tres") && last_item.contains('/') && !last_item.contains('=');
            in_gres || (is_digits && (key.contains("wall") || key.contains("time")))
        };
        match (record.last_mut(), piece.split_once('=')) {
            _ if piece.is_empty() => {}
            (Some((key, value)), _) if continues(key, value) => *value += &format!(":{}", take_value(&mut rest)?),
            (_, Some((key, _))) => {
                rest = &rest[key.len() + 1..];
                record.push((key.trim().to_owned(), take_value(&mut rest)?));
            }
            (_, None) => return Err(BadLine::NoSetting(piece.trim().to_owned())),
        }
    }
    Ok(record)
}

/// Each line with its number, joined to those that a backslash at its end continues it with.
fn joined_lines(text: &str) -> Vec<(usize, String)> {
    let mut lines = Vec::<(usize, String)>::new();
    let mut is_continued = false;
    for (line, number) in text.lines().map(str::trim).zip(1..) {
        if line.starts_with('#') {
            continue;
        }
        let backslashes = line.len() - line.trim_end_matches('\\').len();
        let own = &line[..line.len() - backslashes % 2];
        match lines.last_mut() {
            Some((_, before)) if is_continued => before.push_str(own),
            _ if line.is_empty() => {}
            _ => lines.push((number, own.to_owned())),
        }
        is_continued = backslashes % 2 == 1;
    }
    lines
}

/// The file's edits, and the cluster that it names.
pub(crate) fn read(path: &str, text: &str) -> Result<(Vec<Edit>, Option<String>), Failure> {
    let mut edits = Vec::new();
    let mut cluster = None;
    let mut parent = "root".to_owned();
    for (number, line) in joined_lines(text) {
        let origin = format!("{path}:{number}");
        let bad = |cause: BadLine| {
            Failure::error(format!("Misformatted line at {origin}")).note(cause.to_string()).note("nothing was changed")
        };
        let (kind, mut rest) = line.split_once('-').ok_or(BadLine::Form).map_err(bad)?;
        let name = take_value(&mut rest).map_err(bad)?;
        let mut settings = settings(rest).map_err(bad)?;
        let mut push = |entity, named: &[(&str, &str)], settings: Record| {
            let settings = named.iter().map(|&(key, value)| (key.into(), value.into())).chain(settings).collect();
            edits.push(Edit { verb: Verb::Ensure, entity, settings, origin: Some(origin.clone()), ..Edit::default() });
        };
        match kind.trim().to_lowercase().as_str() {
            "parent" => parent = name,
            "cluster" | "machine" => {
                push(Entity::Cluster, &[], settings);
                cluster = Some(name);
            }
            "qos" => {
                // Slurm dumps this time in seconds, though a bare number means minutes everywhere else.
                for (key, value) in &mut settings {
                    if canonical_key(key) == Some("PreemptExemptTime")
                        && let Ok(seconds) = value.parse()
                    {
                        *value = format_seconds(seconds);
                    }
                }
                push(Entity::Qos, &[("Name", &name)], settings);
            }
            // The root has no parent, whatever line it stands under.
            "account" | "project" if name.eq_ignore_ascii_case("root") => {
                push(Entity::Account, &[("Name", &name)], settings);
            }
            "account" | "project" => push(Entity::Account, &[("Name", &name), ("Parent", &parent)], settings),
            "user" => {
                for (_, accounts) in settings.extract_if(.., |(key, _)| canonical_key(key) == Some("Coordinators")) {
                    push(Entity::Coordinator, &[("Name", &name), ("Account", &accounts)], Record::new());
                }
                push(Entity::User, &[("Name", &name), ("Account", &parent)], settings);
            }
            other => return Err(bad(BadLine::Kind(other.to_owned()))),
        }
    }
    // A QOS must exist before the tree names it, and a coordinator's accounts may come later in the file.
    edits.sort_by_key(|edit| (edit.entity != Entity::Qos, edit.entity == Entity::Coordinator));
    Ok((edits, cluster))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn summary(text: &str) -> Vec<String> {
        let words =
            |edit: &Edit| edit.settings.iter().map(|(key, value)| format!(" {key}={value}")).collect::<String>();
        read("f", text).unwrap().0.iter().map(|edit| format!("{:?}{}", edit.entity, words(edit))).collect()
    }

    #[test]
    fn reads_a_file_as_people_save_it() {
        let text = "# tree\r\nCluster - 'old':Fairshare=1\r\nparent - root\r\n\
            Account - 'a-b':Description='x: #1':GrpTRES=cpu=2,gres/gpu:a100=4:MaxWall=1-02:00:00 # note\r\n\
            Parent - 'a-b'\n\tUser - 'ada':Coordinator='a-b':QOS='+high'\nQOS - 'high':PreemptExemptTime=330\n";
        let expected = [
            "Qos Name=high PreemptExemptTime=00:05:30",
            "Cluster Fairshare=1",
            "Account Name=a-b Parent=root Description=x: #1 GrpTRES=cpu=2,gres/gpu:a100=4 MaxWall=1-02:00:00",
            "User Name=ada Account=a-b QOS=+high",
            "Coordinator Name=ada Account=a-b",
        ];
        assert_eq!(summary(text), expected);
    }

    #[test]
    fn no_text_swallows_the_limit_after_it() {
        for (written, meant) in [
            ("'o'neil lab'", "o'neil lab"),
            ("o'neil", "o'neil"),
            ("'it''s: #1'", "it's: #1"),
            ("'gres/gpu'", "gres/gpu"),
            ("''", ""),
            (&quoted(r"it's: #1 \"), r"it's: #1 \"),
            (&quoted("\"a\":b='c'"), "\"a\":b=`c`"),
        ] {
            let read = summary(&format!("Account - a:Description={written}:\\\n  GrpJobs=6:Org='x' # it's"));
            assert_eq!(read, [format!("Account Name=a Parent=root Description={meant} GrpJobs=6 Org=x")]);
        }
    }

    #[test]
    fn a_bad_line_is_named() {
        for text in [
            "\nAcount - 'a'",
            "\nAccount 'a'",
            "\nAccount - 'a':Fairshare",
            "\nAccount - 'a':Description='lab:GrpJobs=6",
            "\nAccount - 'a':Description='lab:GrpJobs=6:Org='x'",
            "\nAccount - 'a':Description='students'':GrpJobs=6:Org='x'",
            "\nAccount - ‘a’",
        ] {
            assert!(read("f", text).unwrap_err().to_string().contains("f:2"), "{text}");
        }
    }
}
