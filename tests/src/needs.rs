//! What a test needs of the machine. Start one with `if !have_root() || !have_program("jq") { return; }`.

use std::io::Write;

/// Says that the running test, or a part of it, is skipped. With `TRESTLE_TEST_NO_SKIP` set, fails it instead.
#[track_caller]
pub fn skip(why: &str) {
    assert!(std::env::var_os("TRESTLE_TEST_NO_SKIP").is_none(), "TRESTLE_TEST_NO_SKIP is set, and {why}");
    let line = format!("SKIPPED {}: {why}\n", std::thread::current().name().unwrap_or("a test"));
    // Unlike eprintln!, this is shown even though the test passes.
    std::io::stderr().write_all(line.as_bytes()).expect("standard error");
}

pub fn is_root() -> bool {
    nix::unistd::geteuid().is_root()
}

#[track_caller]
pub fn have_root() -> bool {
    if !is_root() {
        skip("it needs root");
    }
    is_root()
}

#[track_caller]
pub fn have_program(name: &str) -> bool {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let found = std::env::split_paths(&path).any(|folder| folder.join(name).is_file());
    if !found {
        skip(&format!("it needs {name}, which is not on PATH"));
    }
    found
}
