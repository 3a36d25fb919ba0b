//! Links the program so that it starts quickly, since a command spends longer in the loader than on its work.

use std::env;

fn main() {
    println!("cargo::rerun-if-env-changed=TRESTLE_PIE");
    let is = |name: &str, value: &str| env::var(name).is_ok_and(|set| set.split(',').any(|word| word == value));
    let is_dynamic = !is("CARGO_CFG_TARGET_FEATURE", "crt-static");
    if !(is("CARGO_CFG_TARGET_OS", "linux") && is("CARGO_CFG_TARGET_ENV", "gnu") && is_dynamic) {
        return;
    }
    // With an unwinder of its own, it need not load libgcc_s.
    println!("cargo::rustc-link-arg-bins=-Wl,--whole-archive,-l:libgcc_eh.a,--no-whole-archive");
    // At a fixed address, its tables need no relocation, which would copy a hundred pages in every command.
    if !is("TRESTLE_PIE", "1") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
