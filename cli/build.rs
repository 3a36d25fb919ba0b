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
    // Functions that run together lie together, so that few pages are mapped. gold and mold cannot read the script.
    let flags = env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    let has_usual_linker = env::var_os("RUSTC_LINKER").is_none() && !flags.contains("link");
    if is("PROFILE", "release") && has_usual_linker {
        let order = env::current_dir().unwrap_or_default().join("../cli/hot.ld");
        println!("cargo::rerun-if-changed={}", order.display());
        println!("cargo::rustc-link-arg-bins=-T{}", order.display());
    }
}
