use std::sync::atomic::{AtomicUsize, Ordering};

use super::*;
use crate::settings::tests::within;

const MIB: usize = 1 << 20;

fn obtain(cache: &Cache, key: &str, build: impl Fn(&Path) -> Result<()>) -> Result<Held> {
    cache.obtain(&Wanted { key, digest: key, bytes: 0 }, &Reporter::new(&|_| {}), build)
}

fn add(cache: &Cache, key: &str, bytes: usize) -> Result<Held> {
    obtain(cache, key, |folder| fs::write(folder.join("file"), vec![1; bytes]).map_err(Error::io("write", folder)))
}

/// A program that another test starts meanwhile has a copy of the descriptor for a moment, so closing is not enough.
fn release(held: Held) {
    held.lock.unlock().unwrap();
}

fn on_disk(cache: &Cache) -> String {
    let mut names: Vec<_> = fs::read_dir(&cache.folder).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    names.sort();
    names.join(" ".as_ref()).into_string().unwrap()
}

#[test]
fn eight_at_once_build_one_entry() {
    let site = tempfile::tempdir().unwrap();
    let cache = Cache::of_roots(&within(site.path(), "")).unwrap();
    let builds = AtomicUsize::new(0);
    let build = |_: &Path| {
        builds.fetch_add(1, Ordering::Relaxed);
        Ok(())
    };
    let _held: Vec<Held> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..8).map(|_| scope.spawn(|| obtain(&cache, "a", build).unwrap())).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    assert_eq!(builds.into_inner(), 1);
}

#[test]
fn the_longest_unused_goes_and_what_is_held_stays() {
    let site = tempfile::tempdir().unwrap();
    let cache = Cache::of_roots(&within(site.path(), "TRESTLE_CACHE_SIZE 9M")).unwrap();
    let _held = add(&cache, "held", 2 * MIB).unwrap();
    for (age, key) in [(1, "newest"), (3, "old"), (2, "new")] {
        let entry = add(&cache, key, 2 * MIB).unwrap();
        entry.lock.set_modified(SystemTime::now() - Duration::from_secs(age * 1000)).unwrap();
        release(entry);
    }
    let _last = add(&cache, "last", 2 * MIB).unwrap();
    assert_eq!(on_disk(&cache), "held last new newest");
    assert!(matches!(add(&cache, "vast", 10 * MIB), Err(Error::OverLimit { .. })));
    assert_eq!(on_disk(&cache), "held last new newest");
    assert!(matches!(add(&cache, "large", 6 * MIB), Err(Error::OverLimit { .. })));
    add(&cache, "large", 4 * MIB).unwrap();
    assert_eq!(on_disk(&cache), "held large last");
}

#[test]
fn what_a_killed_process_left_is_neither_used_nor_kept() {
    let site = tempfile::tempdir().unwrap();
    let cache = Cache::of_roots(&within(site.path(), "")).unwrap();
    let saving = site.path().join("saving");
    fs::write(&saving, "").unwrap();
    for folder in ["a.partial/half", "b.partial"] {
        fs::create_dir_all(cache.folder.join(folder)).unwrap();
    }
    std::os::unix::fs::symlink(&saving, cache.folder.join("b.partial").join(LEFTOVER)).unwrap();
    assert!(!add(&cache, "a", 1).unwrap().folder.join("half").exists());
    assert_eq!(on_disk(&cache), "a");
    assert!(!saving.exists());
}

#[test]
fn an_entry_of_an_earlier_boot_is_built_again() {
    let site = tempfile::tempdir().unwrap();
    let mut cache = Cache::of_roots(&within(site.path(), "")).unwrap();
    release(add(&cache, "a", 1).unwrap());
    release(add(&cache, "b", 1).unwrap());
    cache.boot = "another".into();
    assert!(cache.list().unwrap().is_empty());
    assert_eq!(fs::read(add(&cache, "a", 2).unwrap().folder.join("file")).unwrap().len(), 2);
    assert_eq!(on_disk(&cache), "a");
}
