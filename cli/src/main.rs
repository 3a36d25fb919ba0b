//! The program's entry. With glibc, `start` provides it.

#![cfg_attr(target_env = "gnu", no_main)]

#[cfg(target_env = "gnu")]
mod start;

#[cfg(not(target_env = "gnu"))]
fn main() -> std::process::ExitCode {
    trestle::run().into()
}
