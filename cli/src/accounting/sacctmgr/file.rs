//! `sacctmgr dump` and `sacctmgr load`, in Slurm's flat file format.

use ctld::history::json::get;
use ctld::policy::canonical_key;
use proto::accounting::{Edit, Entity, Listing, Record, Verb};

use super::show::fetch;
use super::words::{split_unquoted, unquote};
use crate::accounting::abbreviates;
use crate::client::Client;
use crate::command::Outcome;
use crate::failure::{self, Failure};
use crate::text::clean;

const PREAMBLE: &str = "# Read this back with: sacctmgr load FILE\n\
    # Each Account and User line belongs beneath the Parent line before it.\n";

/// The keys of a record that say where it stands, or repeat a part of another key.
fn is_derived(key: &str) -> bool {
    let is_shorthand = key.contains("CPU") || key.contains("Nodes") || key == "GrpMemory";
    is_shorthand || ["Name", "Account", "User", "Cluster", "ID", "Parent", "ParentID", "Lineage"].contains(&key)
}

fn line(kind: &str, name: &str, record: &Record, skipped: &[&str]) -> String {
    let quoted = |text: &str| format!("'{}'", clean(text).replace('\'', "''"));
    let mut line = format!("{kind} - {}", quoted(name));
    for (key, value) in record.iter().filter(|(key, _)| !is_derived(key) && !skipped.contains(&key.as_str())) {
        let key = if key == "Coordinators" { "Coordinator" } else { key };
        line += &format!(":{key}={}", if value.parse::<f64>().is_ok() { value.clone() } else { quoted(value) });
    }
    line + "\n"
}

fn write(cluster: &str, qos: &[Record], associations: &[Record]) -> String {
    let mut text = PREAMBLE.to_owned();
    text.extend(qos.iter().map(|record| line("QOS", get(record, "Name"), record, &[])));
    let mut current = "";
    for record in associations {
        let (account, user) = (get(record, "Account"), get(record, "User"));
        let parent = if user.is_empty() { get(record, "Parent") } else { account };
        if std::mem::replace(&mut current, parent) != parent {
            text += &line("Parent", parent, &Record::new(), &[]);
        }
        text += &match (parent, user) {
            ("", _) => line("Cluster", cluster, record, &["Description", "Organization", "Coordinators"]),
            (_, "") => line("Account", account, record, &["Coordinators"]),
            _ => line("User", user, record, &[]),
        };
    }
    text
}

/// The words of `dump` and `load`.
#[derive(Default)]
struct Place {
    file: Option<String>,
    cluster: Option<String>,
    cleans: bool,
}

impl Place {
    fn read(words: &[String], loads: bool) -> Result<Self, Failure> {
        let mut place = Self::default();
        for word in words {
            let (slot, value) = match word.split_once('=') {
                Some((key, value)) if abbreviates(key, "File", 1) => (&mut place.file, value),
                Some((key, value)) if abbreviates(key, "Cluster", 3) => (&mut place.cluster, value),
                None if loads && word.eq_ignore_ascii_case("clean") => {
                    place.cleans = true;
                    continue;
                }
                None if loads => (&mut place.file, word.as_str()),
                None => (&mut place.cluster, word.as_str()),
                Some(_) => return Err(Failure::error(format!("Unknown option: {word}"))),
            };
            if slot.replace(unquote(value)).is_some() {
                return Err(Failure::error(format!("Unknown option: {word}")).note("give one file and one cluster"));
            }
        }
        Ok(place)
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
    let (place, mut client) = (Place::read(words, false)?, Client::new()?);
    let cluster = place.own_cluster(&client)?;
    let mut list = |entity| fetch(&mut client, Listing { entity, own_limits_only: true, ..Listing::default() });
    let text = write(&cluster, &list(Entity::Qos)?, &list(Entity::Association)?);
    let path = place.file.unwrap_or_else(|| {
        failure::say(format_args!("No filename given, using ./{cluster}.cfg."));
        format!("./{cluster}.cfg")
    });
    std::fs::write(&path, text).map_err(|cause| Failure::error(format!("Can't open file {path}, {cause}")))?;
    Ok(0)
}

pub(super) fn load(words: &[String]) -> Result<Vec<Edit>, Failure> {
    let place = Place::read(words, true)?;
    let own = place.own_cluster(&Client::new()?)?;
    let path = place.file.as_deref().ok_or_else(|| Failure::error("No filename given, specify one with file=''"))?;
    let bytes = std::fs::read(path).map_err(|cause| Failure::error(format!("Unable to read \"{path}\": {cause}")))?;
    let (mut edits, cluster) = read(path, &String::from_utf8_lossy(&bytes))?;
    if edits.is_empty() {
        return Err(Failure::error(format!("{path} holds no accounts, users or QOS")));
    }
    if let Some(other) = cluster.filter(|name| !name.eq_ignore_ascii_case(&own) && place.cluster.is_none()) {
        failure::warn(format_args!("{path} is of cluster {other}; it is loaded into {own}"));
    }
    if place.cleans {
        let has_qos = edits.iter().any(|edit| edit.entity == Entity::Qos);
        let kinds = [Entity::Association].into_iter().chain(has_qos.then_some(Entity::Qos));
        edits.extend(kinds.map(|entity| Edit { verb: Verb::Prune, entity, ..Edit::default() }));
    }
    Ok(edits)
}

/// The `Key=Value` words after a line's name. Slurm leaves times and typed GRES unquoted, though they hold colons.
fn settings<'a>(pieces: impl Iterator<Item = &'a str>) -> Result<Record, String> {
    let mut record = Record::new();
    for piece in pieces.map(str::trim).filter(|piece| !piece.is_empty()) {
        let word = piece.split_once('=').map(|(key, value)| (key.trim(), value.trim()));
        let last_item = record.last().and_then(|(_, value)| value.rsplit(',').next()).unwrap_or_default();
        let continues_gres = last_item.to_lowercase().starts_with("gres/") && !last_item.contains('=');
        let continues_time = word.is_none() && piece.bytes().all(|byte| byte.is_ascii_digit());
        match (record.last_mut(), word) {
            (Some((_, value)), _) if continues_gres || continues_time => *value += &format!(":{piece}"),
            (_, Some((key, value))) => record.push((key.to_owned(), unquote(value))),
            _ => return Err(format!("\"{piece}\" is not KEY=VALUE")),
        }
    }
    Ok(record)
}

/// The file's edits, and the cluster that it names.
fn read(path: &str, text: &str) -> Result<(Vec<Edit>, Option<String>), Failure> {
    let (mut edits, mut cluster, mut parent) = (Vec::new(), None, "root".to_owned());
    for (index, line) in text.trim_start_matches('\u{feff}').lines().enumerate() {
        let origin = format!("{path}:{}", index + 1);
        let bad = |cause: String| {
            Failure::error(format!("Misformatted line at {origin}")).note(cause).note("nothing was changed")
        };
        let line = split_unquoted(line, |c| c == '#').next().unwrap_or_default().trim();
        if line.is_empty() {
            continue;
        }
        let (kind, rest) =
            line.split_once('-').ok_or_else(|| bad("a line has the form KIND - 'NAME':KEY=VALUE".into()))?;
        let mut pieces = split_unquoted(rest, |c| c == ':');
        let name = unquote(pieces.next().unwrap_or_default().trim());
        let mut settings = settings(pieces).map_err(bad)?;
        let mut push = |entity, settings: Record| {
            edits.push(Edit {
                verb: Verb::Ensure,
                entity,
                conditions: Record::new(),
                settings,
                origin: Some(origin.clone()),
            });
        };
        let word = |key: &str, value: &str| (key.to_owned(), value.to_owned());
        match kind.trim().to_lowercase().as_str() {
            "parent" => parent = name,
            "cluster" | "machine" => {
                push(Entity::Cluster, settings);
                cluster = Some(name);
            }
            "qos" => push(Entity::Qos, [vec![word("Name", &name)], settings].concat()),
            "account" | "project" => {
                push(Entity::Account, [vec![word("Name", &name), word("Parent", &parent)], settings].concat())
            }
            "user" => {
                for (_, accounts) in settings.extract_if(.., |(key, _)| canonical_key(key) == Some("Coordinators")) {
                    push(Entity::Coordinator, vec![word("Name", &name), word("Account", &accounts)]);
                }
                push(Entity::User, [vec![word("Name", &name), word("Account", &parent)], settings].concat());
            }
            other => return Err(bad(format!("\"{other}\" is none of Cluster, QOS, Parent, Account and User"))),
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
        let text = "\u{feff}# tree\r\nCluster - 'old':Fairshare=1\r\nparent - root\r\n\
            Account - 'a-b':Description='x: #1':GrpTRES=cpu=2,gres/gpu:a100=4:MaxWall=1-02:00:00 # note\r\n\
            Parent - 'a-b'\n\tUser - 'ada':Coordinator='a-b':QOS='+high'\nQOS - 'high':Priority=5\n";
        let expected = [
            "Qos Name=high Priority=5",
            "Cluster Fairshare=1",
            "Account Name=a-b Parent=root Description=x: #1 GrpTRES=cpu=2,gres/gpu:a100=4 MaxWall=1-02:00:00",
            "User Name=ada Account=a-b QOS=+high",
            "Coordinator Name=ada Account=a-b",
        ];
        assert_eq!(summary(text), expected);
    }

    #[test]
    fn a_bad_line_is_named() {
        for text in ["\nAcount - 'a'", "\nAccount 'a'", "\nAccount - 'a':Fairshare"] {
            assert!(read("f", text).unwrap_err().to_string().contains("f:2"), "{text}");
        }
    }
}
