//! What a job's steps and ssh logins share on a node: the extern step, and the private folders of job_container.conf.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use crate::error::{invalid, unknown};
use crate::lexer::Reader;
use crate::units::{choose, items, parse_bool};
use crate::values::{Values, Words, plugin};
use crate::{ClientConfig, Error, Invalid, NodePath, Note, NoteKind, Place, hostlist};

const HONOURED: [&str; 5] = ["AutoBasePath", "BasePath", "Dirs", "InitScript", "NodeName"];
const OTHERS: [(&str, NoteKind, &str); 6] = [
    ("CloneNSEpilog", NoteKind::Unsupported, "it is not run; use Epilog"),
    ("CloneNSEpilog_Wait", NoteKind::NoEffect, "CloneNSEpilog is not run"),
    ("CloneNSScript", NoteKind::Unsupported, "it is not run; use InitScript or TaskProlog"),
    ("CloneNSScript_Wait", NoteKind::NoEffect, "CloneNSScript is not run"),
    ("EntireStepInNS", NoteKind::NoEffect, "all of a step sees the private folders"),
    ("Shared", NoteKind::NoEffect, "what the host mounts later, as autofs does, always shows in jobs"),
];

#[derive(Clone, Debug, PartialEq)]
pub struct Logins {
    /// `PrologFlags=Contain`, which private folders and `X11` imply.
    pub extern_step: bool,
    /// `PrologFlags=X11`.
    pub forwards_x11: bool,
    pub private_folders: Option<FolderTable>,
}

/// The lines of job_container.conf.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FolderTable {
    of_all: Settings,
    of_node: BTreeMap<String, Settings>,
}

/// What one node makes private.
#[derive(Clone, Debug, PartialEq)]
pub struct PrivateFolders {
    /// Where the jobs' files really lie.
    pub base: PathBuf,
    pub creates_base: bool,
    pub folders: Vec<PathBuf>,
    pub init_script: Option<PathBuf>,
}

#[derive(Clone, Debug, Default, PartialEq)]
struct Settings {
    base: Option<String>,
    creates_base: Option<bool>,
    folders: Option<Vec<PathBuf>>,
    init_script: Option<PathBuf>,
}

impl Logins {
    pub(crate) fn read(
        reader: &mut Reader<'_>,
        client: &ClientConfig,
        values: &mut Values,
        prolog_flags: &Words,
    ) -> Result<Self, Error> {
        let key = if values.optional("NamespaceType").is_some() { "NamespaceType" } else { "JobContainerType" };
        let kinds = [("", false), ("none", false), ("tmpfs", true), ("linux", true)];
        let is_private = values.parse(key, |text| choose(plugin(text), &kinds))?;
        let path = client.beside("job_container.conf");
        let is_linux = plugin(&values.text(key)).eq_ignore_ascii_case("linux");
        if is_linux {
            let text = "namespace/linux: jobs get the private folders of job_container.conf, and no other namespace";
            values.unsupported(key, text);
        }
        let mut private_folders = None;
        if is_private {
            let table = FolderTable::read(reader, &path, &mut values.notes)?;
            if table.lacks_base() {
                values.warn(key, format!("{key}: no slurmd starts until job_container.conf gives a BasePath"));
            }
            private_folders = Some(table);
        }
        let forwards_x11 = prolog_flags.has("X11");
        let extern_step = is_private || forwards_x11 || prolog_flags.has("Contain");
        Ok(Self { extern_step, forwards_x11, private_folders })
    }

    /// Nothing for a node without a `BasePath`, or with `BasePath=none`.
    pub fn folders_of(&self, node: &str, host: &str) -> Option<PrivateFolders> {
        let FolderTable { of_all, of_node } = self.private_folders.as_ref()?;
        let own = of_node.get(node).unwrap_or(of_all);
        let base = own.base.as_ref().or(of_all.base.as_ref())?;
        if base.eq_ignore_ascii_case("none") {
            return None;
        }
        let folders = own.folders.as_ref().or(of_all.folders.as_ref());
        Some(PrivateFolders {
            base: NodePath(base.clone()).expand(node, host),
            creates_base: own.creates_base.or(of_all.creates_base).unwrap_or(false),
            folders: folders.cloned().unwrap_or_else(|| vec!["/tmp".into(), "/dev/shm".into()]),
            init_script: own.init_script.as_ref().or(of_all.init_script.as_ref()).cloned(),
        })
    }
}

impl FolderTable {
    pub fn lacks_base(&self) -> bool {
        self.of_all.base.is_none() && self.of_node.values().all(|node| node.base.is_none())
    }

    fn read(reader: &mut Reader<'_>, path: &Path, notes: &mut Vec<Note>) -> Result<Self, Error> {
        let mut table = Self::default();
        reader.read_if_there(path, &mut |line| {
            let pairs = line.pairs()?;
            let nodes = pairs.iter().find(|(key, _)| key.eq_ignore_ascii_case("NodeName"));
            let Some((_, nodes)) = nodes else { return table.of_all.read(&pairs, line.place, notes) };
            let mut settings = Settings::default();
            settings.read(&pairs, line.place, notes)?;
            for node in hostlist::expand(nodes).map_err(|why| line.place.error(format!("NodeName: {why}")))? {
                if table.of_node.insert(node.clone(), settings.clone()).is_some() {
                    return Err(line.place.error(format!("node {node} has a line already")));
                }
            }
            Ok(())
        })?;
        Ok(table)
    }
}

impl Settings {
    fn read(&mut self, pairs: &[(&str, &str)], place: &Place, notes: &mut Vec<Note>) -> Result<(), Error> {
        for &(key, value) in pairs {
            if let Some(key) = HONOURED.iter().find(|known| known.eq_ignore_ascii_case(key)) {
                self.set(key, value).map_err(|why| place.error(format!("{key}: {why}")))?;
            } else if let Some((key, kind, why)) = OTHERS.iter().find(|(known, ..)| known.eq_ignore_ascii_case(key)) {
                notes.push(place.note(*kind, format!("{key}: {why}")));
            } else {
                return Err(place.error(unknown("key", key, HONOURED)));
            }
        }
        Ok(())
    }

    fn set(&mut self, key: &str, value: &str) -> Result<(), Invalid> {
        match key {
            "AutoBasePath" => self.creates_base = Some(parse_bool(value)?),
            "BasePath" => {
                if !value.eq_ignore_ascii_case("none") {
                    plain_path(value)?;
                }
                self.base = Some(value.to_owned());
            }
            "Dirs" => self.folders = Some(separate_folders(value)?),
            "InitScript" => self.init_script = Some(plain_path(value)?),
            _ => {}
        }
        Ok(())
    }
}

fn plain_path(text: &str) -> Result<PathBuf, Invalid> {
    let path = Path::new(text);
    if !path.is_absolute() || path.parent().is_none() || path.components().any(|part| part == Component::ParentDir) {
        return Err(invalid!("\"{text}\" is not a full path beneath /"));
    }
    Ok(path.components().collect())
}

/// One within another would be hidden by it.
fn separate_folders(list: &str) -> Result<Vec<PathBuf>, Invalid> {
    let mut folders: Vec<PathBuf> = Vec::new();
    for item in items(list) {
        let folder = plain_path(item)?;
        if let Some(other) = folders.iter().find(|other| other.starts_with(&folder) || folder.starts_with(other)) {
            return Err(invalid!("{} and {} overlap", other.display(), folder.display()));
        }
        folders.push(folder);
    }
    if folders.is_empty() {
        return Err(invalid!("it names no folder"));
    }
    Ok(folders)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Config;

    fn read(file: &str) -> Result<Config, Error> {
        Config::from_texts(&[("slurm.conf", "NamespaceType=namespace/tmpfs"), ("job_container.conf", file)])
    }

    #[test]
    fn a_nodes_line_overrides_only_what_it_gives() {
        let file = "\u{feff}autobasepath=true\r\nBasePath=/scratch/%n\r\nNodeName=g[1-2]\tDirs=/var/tmp/\r\n\
                    NodeName=login BasePath=none";
        let logins = read(file).unwrap().logins;
        assert!(logins.extern_step);
        let expected = PrivateFolders {
            base: "/scratch/g2".into(),
            creates_base: true,
            folders: vec!["/var/tmp".into()],
            init_script: None,
        };
        assert_eq!(logins.folders_of("g2", "host"), Some(expected));
        assert_eq!(logins.folders_of("c1", "host").unwrap().folders, [Path::new("/tmp"), Path::new("/dev/shm")]);
        assert_eq!(logins.folders_of("login", "host"), None);
    }

    #[test]
    fn a_faulty_line_is_refused_with_its_cause() {
        for (file, cause) in [
            ("BasePath=scratch", "job_container.conf:1: BasePath: \"scratch\" is not a full path"),
            ("BasePath=/s Dirs=/tmp,/tmp/a", "/tmp and /tmp/a overlap"),
            ("BasePath=/s Dirs=/", "not a full path"),
            ("BasePath=/s Dir=/tmp", "did you mean Dirs?"),
            ("NodeName=a BasePath=/s\nNodeName=a BasePath=/t", "job_container.conf:2: node a has a line already"),
        ] {
            let error = read(file).unwrap_err().to_string();
            assert!(error.contains(cause), "{file}: {error}");
        }
    }
}
