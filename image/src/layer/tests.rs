use std::io::Write;
use std::os::unix::fs::MetadataExt;

use super::*;

/// A tar file from words: `name/` is a folder, `name->target` and `name=>target` are soft and hard links, and
/// `name:text` or `name` is a file. Names are written as they are, however wrong.
pub(crate) fn tar_of(words: &str) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for word in words.split_whitespace() {
        let (kind, name, target, text) = match (word.split_once("->"), word.split_once("=>"), word.split_once(':')) {
            (Some((name, target)), ..) => (EntryType::Symlink, name, target, ""),
            (_, Some((name, target)), _) => (EntryType::Link, name, target, ""),
            (.., Some((name, text))) => (EntryType::Regular, name, "", text),
            _ if word.ends_with('/') => (EntryType::Directory, word, "", ""),
            _ => (EntryType::Regular, word, "", ""),
        };
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.as_old_mut().linkname[..target.len()].copy_from_slice(target.as_bytes());
        header.set_entry_type(kind);
        header.set_mode(0o4111);
        header.set_mtime(1000);
        header.set_size(text.len() as u64);
        header.set_cksum();
        builder.append(&header, text.as_bytes()).unwrap();
    }
    builder.into_inner().unwrap()
}

fn unpack(folder: &Path, layers: &[&str]) -> Result<()> {
    let mut root = Root::create(folder.join("root"))?;
    layers.iter().try_for_each(|words| root.apply("test", &*tar_of(words), |_| Ok(())))
}

fn listing(folder: &Path) -> String {
    let found = std::process::Command::new("find").arg(folder).args(["-mindepth", "1", "-printf", "%P\n"]).output();
    let text = String::from_utf8(found.unwrap().stdout).unwrap();
    let mut names: Vec<&str> = text.lines().collect();
    names.sort_unstable();
    names.join(" ")
}

#[test]
fn later_layers_change_earlier_ones() {
    for (layers, expected) in [
        (["a/gone a/kept b/c/d", "a/.wh.gone .wh.b .wh.absent"], "a a/kept"),
        (["a/old a/b/old", "a/.wh..wh..opq a/new"], "a a/new"),
        (["a/old a/b/old", "a/b/new a/.wh..wh..opq"], "a a/b a/b/new"),
        (["a/old", "a/new .wh.a"], "a a/new"),
        (["a b/c", "a/ a/in b"], "a a/in b"),
        (["a/old", "./.wh..wh..opq b"], "b"),
        (["dev/ dev/null dev/pts/", "/absolute"], "absolute dev"),
        (["usr/lib/ lib->/usr/lib up->../../usr", "lib/a up/b"], "lib up usr usr/b usr/lib usr/lib/a"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        unpack(folder.path(), &layers).unwrap();
        assert_eq!(listing(&folder.path().join("root")), expected, "{layers:?}");
    }
}

#[test]
fn files_keep_their_links_and_times_but_not_setuid() {
    let folder = tempfile::tempdir().unwrap();
    unpack(folder.path(), &["a:first b=>a", "c=>./b a:second"]).unwrap();
    let path = |name: &str| folder.path().join("root").join(name);
    assert_eq!(["a", "b", "c"].map(|name| fs::read_to_string(path(name)).unwrap()), ["second", "first", "first"]);
    let found = fs::metadata(path("c")).unwrap();
    assert_eq!((found.nlink(), found.mode() & 0o7777, found.mtime()), (2, 0o511, 1000));
}

#[test]
fn nothing_outside_the_root_is_touched() {
    for (words, is_refused) in [
        ("../outside/new", true),
        ("a/../../outside/file:changed", true),
        ("link->OUTSIDE link/new", true),
        ("link->../outside link/file:changed", true),
        ("link->OUTSIDE link/.wh.file", true),
        ("link->OUTSIDE link/.wh..wh..opq", true),
        ("link->OUTSIDE hard=>link/file", true),
        ("hard=>../outside/file", true),
        (".wh...", true),
        ("loop->loop loop/file", true),
        ("link->OUTSIDE/file link:changed", false),
        ("link->OUTSIDE link/ link/file:changed", false),
        ("link->OUTSIDE/file hard=>link hard:changed", false),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let outside = folder.path().join("outside");
        fs::create_dir(&outside).unwrap();
        fs::write(outside.join("file"), "kept").unwrap();
        let outcome = unpack(folder.path(), &[&words.replace("OUTSIDE", outside.to_str().unwrap())]);
        assert!(if is_refused { matches!(outcome, Err(Error::Escapes { .. })) } else { outcome.is_ok() }, "{words}");
        assert_eq!(listing(&outside), "file", "{words}");
        assert_eq!(fs::read_to_string(outside.join("file")).unwrap(), "kept", "{words}");
    }
}

#[test]
fn each_compression_is_read_and_a_layer_cut_short_is_refused() {
    let plain = tar_of("file:text");
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(&plain).unwrap();
    for packed in [gzip.finish().unwrap(), zstd::encode_all(&*plain, 1).unwrap(), plain[..1024].to_vec()] {
        let folder = tempfile::tempdir().unwrap();
        let mut root = Root::create(folder.path().join("root")).unwrap();
        root.apply("whole", &*packed, |_| Ok(())).unwrap();
        assert_eq!(fs::read_to_string(folder.path().join("root/file")).unwrap(), "text");
        let cut = root.apply("cut", &packed[..packed.len() / 2 + 2], |_| Ok(()));
        assert!(matches!(cut, Err(Error::Layer { .. })), "{cut:?}");
    }
}
