//! What `trestle check` says of the site's enroot folder on this host.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use conf::{Config, Note, NoteKind, Place};
use proto::Environment;

use super::fstab::Table;
use super::hooks::{self, USUAL_LIBRARY};
use super::programs;

/// The keys of enroot.conf that tune what Trestle does otherwise, without `ENROOT_`, and why.
const WITHOUT_EFFECT: [(&str, &str); 7] = [
    ("RUNTIME_PATH", "a step's files are beneath ENROOT_DATA_PATH"),
    ("GZIP_PROGRAM", "layers are unpacked without other programs"),
    ("ZSTD_OPTIONS", "layers are kept as they came"),
    ("MAX_PROCESSORS", "a step's own CPUs do its unpacking"),
    ("TRANSFER_TIMEOUT", "a pull fails when its registry falls silent"),
    ("NATIVE_OVERLAYFS", "the kernel's overlay is always used"),
    ("BUNDLE_", "no bundles are made"),
];

pub fn notes(config: &Config) -> Vec<Note> {
    let site = image::site_folder(&config.path);
    let mut notes = notes_on(&site);
    notes.extend(on_private_folders(config, &site));
    notes
}

fn on_private_folders(config: &Config, site: &Path) -> Vec<Note> {
    let of_nodes = config.nodes.iter().filter_map(|node| config.logins.folders_of(&node.name, &node.hostname));
    let private: BTreeSet<PathBuf> = of_nodes.flat_map(|private| private.folders).collect();
    let mut notes = Vec::new();
    for (key, path) in image::paths_as_written(site).into_iter().flatten() {
        if let Some(folder) = private.iter().find(|folder| path.starts_with(folder)) {
            let text = format!(
                "{key} is within {}, which is private, so no job finds the images of another; set it in enroot.conf",
                folder.display()
            );
            let place = Place { file: config.beside("job_container.conf").into(), line: 0 };
            notes.push(Note { kind: NoteKind::Warning, place, text });
        }
    }
    notes
}

fn notes_on(site: &Path) -> Vec<Note> {
    let mut notes = Vec::new();
    let mut add = |file: &Path, line, kind, text: String| {
        notes.push(Note { kind, place: Place { file: file.into(), line }, text });
    };
    for file in [site.join("enroot.conf")].into_iter().chain(hooks::files_in(&site.join("enroot.conf.d"), "conf")) {
        for (line, number) in hooks::read(&file).unwrap_or_default().lines().zip(1..) {
            let line = line.trim().to_uppercase();
            let Some(key) = line.split([' ', '\t', '=']).next().and_then(|it| it.strip_prefix("ENROOT_")) else {
                continue;
            };
            if let Some((_, why)) = WITHOUT_EFFECT.iter().find(|(start, _)| key.starts_with(start)) {
                add(&file, number, NoteKind::NoEffect, format!("ENROOT_{}: {why}", key.escape_debug()));
            } else if key == "ALLOW_SUPERUSER" || key.starts_with("UNSHARE_") {
                add(&file, number, NoteKind::Unsupported, format!("ENROOT_{} is not read", key.escape_debug()));
            }
        }
    }
    for file in hooks::files_in(&site.join("mounts.d"), "fstab") {
        let table = Table { name: "line", variables: &Environment::default(), work_dir: site, is_of_image: false };
        if let Err(error) = hooks::read(&file).and_then(|text| table.parse(&text)) {
            add(&file, 0, NoteKind::Unsupported, format!("no container will start: {error}"));
        }
    }
    let has_enroot = Path::new(USUAL_LIBRARY).is_dir();
    for file in hooks::files_in(&site.join("hooks.d"), "sh") {
        let text = hooks::read(&file).unwrap_or_default();
        if hooks::is_built_in(&file) {
            let text = "what enroot's hook of this name does is built in; to run a changed one, rename it";
            add(&file, 0, NoteKind::NoEffect, text.into());
        } else if !programs::is_executable(&file) {
            add(&file, 0, NoteKind::Warning, "the hook is not run, since it is not executable".into());
        } else if !has_enroot && ["ENROOT_LIBRARY_PATH", "enroot-mount"].iter().any(|word| text.contains(word)) {
            let text = "the hook needs enroot's own files, which this host lacks; append to $ENROOT_MOUNTS instead";
            add(&file, 0, NoteKind::Unsupported, text.into());
        }
    }
    notes
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn what_is_not_honoured_is_named() {
        let site = tempfile::tempdir().unwrap();
        for (name, text) in [
            ("enroot.conf", "ENROOT_REMAP_ROOT y\r\n# ENROOT_GZIP_PROGRAM x\r\nENROOT_ZSTD_OPTIONS\t-1\r\n"),
            ("mounts.d/a.fstab", "/a\nserver:/b /b nfs defaults\n"),
            ("hooks.d/a.sh", ""),
        ] {
            let file = site.path().join(name);
            fs::create_dir_all(file.parent().unwrap()).and_then(|()| fs::write(file, text)).unwrap();
        }
        let found: Vec<_> = notes_on(site.path()).into_iter().map(|note| (note.kind, note.place.line)).collect();
        assert_eq!(found, [(NoteKind::NoEffect, 3), (NoteKind::Unsupported, 0), (NoteKind::Warning, 0)]);
    }
}
