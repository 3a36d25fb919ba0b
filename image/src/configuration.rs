//! An image's configuration, written into its root as the files by which a squashfs image carries it.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::error::{Error, Result};
use crate::layer::Root;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Configuration {
    pub architecture: String,
    config: Option<Process>,
}

/// Docker writes `null` for what is empty.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Process {
    env: Option<Vec<String>>,
    working_dir: Option<String>,
    entrypoint: Option<Vec<String>>,
    cmd: Option<Vec<String>>,
    volumes: Option<BTreeMap<String, IgnoredAny>>,
}

impl Configuration {
    pub fn parse(json: &[u8]) -> Result<Self> {
        serde_json::from_slice(json).map_err(|error| Error::malformed("the image's configuration", error))
    }

    pub fn write_into(&self, root: &Root) -> Result<()> {
        let empty = Process::default();
        let process = self.config.as_ref().unwrap_or(&empty);
        if let Some(folder) = &process.working_dir {
            // A root may be read-only, or have no mkdir. If this fails, a mount may yet supply the folder.
            let _ = root.resolve(folder.as_ref());
        }
        root.write("etc/environment", &process.environment())?;
        root.write("etc/fstab", &process.fstab())?;
        root.write("etc/rc.local", "# /etc/rc reads this before it becomes the entrypoint.\n")?;
        root.write("etc/rc", &process.rc())
    }
}

impl Process {
    fn environment(&self) -> String {
        let mut text = String::new();
        for (name, value) in self.env.iter().flatten().filter_map(|variable| variable.split_once('=')) {
            // The file has a line for each, and its reader takes one pair of quotes away.
            let value = value.replace('\n', " ");
            let quote = if value.starts_with(['"', '\'']) { "\"" } else { "" };
            text += &format!("{}={quote}{value}{quote}\n", name.replace('\n', " "));
        }
        text
    }

    fn fstab(&self) -> String {
        let mut text = String::new();
        for volume in self.volumes.iter().flat_map(BTreeMap::keys) {
            let is_plain = !volume.contains(['\n', '\t', '\\', '$']) && !volume.split('/').any(|part| part == "..");
            if volume.starts_with('/') && is_plain {
                let path = volume.replace(' ', "\\040");
                text += &format!("${{ENROOT_ROOTFS}}{path} {path} none x-create=dir,bind,rw,nosuid,nodev\n");
            }
        }
        text
    }

    fn rc(&self) -> String {
        let words =
            |list: &Option<Vec<String>>| list.iter().flatten().map(|word| quoted(word) + " ").collect::<String>();
        let folder = quoted(self.working_dir.as_deref().filter(|folder| !folder.is_empty()).unwrap_or("/"));
        format!(
            "mkdir -p {folder} 2>/dev/null\ncd {folder} || exit 1\nunset OLDPWD\n\
             if [ -s /etc/rc.local ]; then . /etc/rc.local; fi\n\
             if [ $# -eq 0 ]; then set -- {}; fi\nexec {}\"$@\"\n",
            words(&self.cmd),
            words(&self.entrypoint),
        )
    }
}

fn quoted(word: &str) -> String {
    format!("'{}'", word.replace('\'', "'\\''"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_images_text_stays_text() {
        let folder = tempfile::tempdir().unwrap();
        let work = folder.path().join("it's $(here)");
        let json = serde_json::json!({"config": {
            "Env": ["A=b c", "QUOTED='x'", "LINES=1\nB=2"], "WorkingDir": work, "Volumes": {"/a b": {}, "/../c": {}},
            "Entrypoint": ["sh", "-c", "echo \"$PWD\" \"$@\"", "-"], "Cmd": ["$HOME", "'"],
        }});
        let process = Configuration::parse(json.to_string().as_bytes()).unwrap().config.unwrap();
        assert_eq!(process.environment(), "A=b c\nQUOTED=\"'x'\"\nLINES=1 B=2\n");
        assert_eq!(process.fstab(), "${ENROOT_ROOTFS}/a\\040b /a\\040b none x-create=dir,bind,rw,nosuid,nodev\n");
        // Run here, it must not read this host's own file.
        let script = process.rc().replace("/etc/rc.local", "./absent");
        let run = |words: &[&str]| std::process::Command::new("sh").args(["-c", &script, "rc"]).args(words).output();
        assert_eq!(run(&[]).unwrap().stdout, format!("{} $HOME '\n", work.display()).as_bytes());
        assert_eq!(run(&["given"]).unwrap().stdout, format!("{} given\n", work.display()).as_bytes());
    }
}
