//! plugstack.conf. No plugin is loaded, but the keys on pyxis's line apply to the containers that are built in.

use std::path::{Path, PathBuf};

use crate::error::{invalid, unknown};
use crate::lexer::Reader;
use crate::units::parse_bool;
use crate::values::Values;
use crate::{ClientConfig, Error, Invalid, Note, NoteKind, Place};

const KEYS: [&str; 7] = [
    "runtime_path",
    "execute_entrypoint",
    "container_scope",
    "sbatch_support",
    "use_enroot_load",
    "use_squashfuse",
    "importer",
];
const MAX_INCLUDE_DEPTH: usize = 8;

#[derive(Clone, Debug, PartialEq)]
pub struct Pyxis {
    pub execute_entrypoint: bool,
    /// `container_scope=job`.
    pub names_end_with_job: bool,
    pub sbatch_support: bool,
    pub use_squashfuse: bool,
    pub importer: Option<PathBuf>,
}

impl Default for Pyxis {
    fn default() -> Self {
        Self {
            execute_entrypoint: false,
            names_end_with_job: false,
            sbatch_support: true,
            use_squashfuse: true,
            importer: None,
        }
    }
}

impl Pyxis {
    pub(crate) fn read(
        reader: &mut Reader<'_>,
        client: &ClientConfig,
        values: &Values,
        notes: &mut Vec<Note>,
    ) -> Result<Self, Error> {
        let name = values.optional("PlugStackConfig").unwrap_or_else(|| "plugstack.conf".into());
        let mut pyxis = Self::default();
        pyxis.read_file(reader, &client.beside(&name), notes, 0)?;
        Ok(pyxis)
    }

    fn read_file(
        &mut self,
        reader: &mut Reader<'_>,
        path: &Path,
        notes: &mut Vec<Note>,
        depth: usize,
    ) -> Result<(), Error> {
        let Some(text) = reader.text_if_there(path)? else { return Ok(()) };
        for (line, number) in text.lines().zip(1..) {
            let place = Place { file: path.into(), line: number };
            let words: Vec<&str> = line.split('#').next().unwrap_or_default().split_whitespace().collect();
            let Some((first, rest)) = words.split_first() else { continue };
            match (first.to_lowercase().as_str(), rest) {
                ("include", [pattern]) => {
                    for file in included(path, pattern).map_err(|cause| place.error(cause))? {
                        if depth == MAX_INCLUDE_DEPTH {
                            return Err(place.error(format!("include goes deeper than {MAX_INCLUDE_DEPTH} files")));
                        }
                        if !reader.files.contains(&file) {
                            self.read_file(reader, &file, notes, depth + 1)?;
                        }
                    }
                }
                ("required" | "optional", [plugin, settings @ ..]) if plugin.ends_with("spank_pyxis.so") => {
                    for setting in settings {
                        match self.set(setting) {
                            Ok(None) => {}
                            Ok(Some(why)) => notes.push(place.note(NoteKind::NoEffect, format!("{setting}: {why}"))),
                            Err(cause) => notes.push(place.warning(format!("{setting} is passed over: {cause}"))),
                        }
                    }
                }
                ("required" | "optional", [plugin, ..]) => {
                    notes.push(place.note(NoteKind::Unsupported, format!("{plugin}: SPANK plugins are not loaded")));
                }
                _ => {
                    notes.push(place.warning("the line is not `required PLUGIN`, `optional PLUGIN` or `include FILES`"))
                }
            }
        }
        Ok(())
    }

    /// Gives the reason if the setting has no effect.
    fn set(&mut self, setting: &str) -> Result<Option<&'static str>, Invalid> {
        let (key, value) = setting.split_once('=').ok_or_else(|| invalid!("\"{setting}\" is not KEY=VALUE"))?;
        match (key.to_lowercase().as_str(), value.to_lowercase().as_str()) {
            ("execute_entrypoint", _) => self.execute_entrypoint = parse_bool(value)?,
            ("sbatch_support", _) => self.sbatch_support = parse_bool(value)?,
            ("use_squashfuse", _) => self.use_squashfuse = parse_bool(value)?,
            ("container_scope", scope @ ("job" | "global")) => self.names_end_with_job = scope == "job",
            ("container_scope", _) => return Err(invalid!("container_scope is job or global, not \"{value}\"")),
            ("importer", _) => self.importer = Some(value.into()),
            ("runtime_path" | "use_enroot_load", _) => return Ok(Some("no temporary squashfs file is made")),
            ("remap_root", _) => return Ok(Some("set ENROOT_REMAP_ROOT in enroot.conf")),
            _ => return Err(unknown("key of pyxis", key, KEYS)),
        }
        Ok(None)
    }
}

fn included(from: &Path, pattern: &str) -> Result<Vec<PathBuf>, Invalid> {
    let folder = glob::Pattern::escape(&from.with_file_name("").to_string_lossy());
    let files = glob::glob(&Path::new(&folder).join(pattern).to_string_lossy());
    Ok(files.map_err(|error| invalid!("include {pattern}: {error}"))?.flatten().filter(|file| file.is_file()).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Config;

    fn load(text: &str) -> Config {
        Config::from_texts(&[("slurm.conf", "NodeName=n1"), ("plugstack.conf", text)]).unwrap()
    }

    #[test]
    fn the_line_of_pyxis_is_honoured_however_it_was_saved() {
        let line =
            "required /lib/spank_pyxis.so execute_entrypoint=1 container_scope=job importer=/Get use_squashfuse=0";
        let expected = Pyxis {
            execute_entrypoint: true,
            names_end_with_job: true,
            sbatch_support: true,
            use_squashfuse: false,
            importer: Some("/Get".into()),
        };
        for text in [line.to_owned(), format!("\u{feff}# site\r\n {} # why\r\n", line.replace(' ', "\t"))] {
            assert_eq!(load(&text).pyxis, expected);
        }
    }

    #[test]
    fn what_is_not_honoured_is_named() {
        let config = load("optional x11.so\nrequired spank_pyxis.so runtime_path=/run/x container_scop=job\nrequired");
        let notes: Vec<String> = config.notes.iter().map(ToString::to_string).collect();
        for expected in [
            "plugstack.conf:1: unsupported: x11.so",
            "plugstack.conf:2: no effect: runtime_path",
            "did you mean container_scope?",
            "plugstack.conf:3: warning",
        ] {
            assert!(notes.iter().any(|note| note.contains(expected)), "{expected} in {notes:#?}");
        }
    }
}
