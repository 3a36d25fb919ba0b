//! The program's entry.

use std::process::ExitCode;

/// With a long queue, glibc's allocator takes half of the controller's time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    trestle::run().into()
}
