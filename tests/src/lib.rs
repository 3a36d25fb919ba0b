//! Starts throw-away clusters of real daemons on loopback, for the tests in `e2e/`.

mod builder;
pub mod cases;
mod cluster;
mod needs;
mod random;
mod shell;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

pub use builder::Builder;
pub use cluster::Cluster;
pub use needs::{have_program, have_root, is_root, skip};
pub use random::Random;
pub use shell::{Output, run};

/// How long anything is waited for. It is reached only by a test that fails.
pub const PATIENCE: Duration = Duration::from_secs(90);

/// The binary under test: `TRESTLE_BINARY`, else the one built with the tests.
pub fn binary() -> PathBuf {
    let built = || {
        let test = std::env::current_exe().expect("the test's own path");
        test.ancestors().nth(2).expect("the test lies in a deps folder").join("trestle-under-test")
    };
    std::env::var_os("TRESTLE_BINARY").map_or_else(built, PathBuf::from)
}

/// A path in the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("").join(path)
}

/// A folder that any user can enter, holding the binary as `trestle`. It is removed when dropped.
pub fn scratch() -> tempfile::TempDir {
    use std::os::unix::fs::PermissionsExt;
    let folder = tempfile::Builder::new().prefix("lab-").tempdir().expect("a scratch folder");
    std::fs::set_permissions(folder.path(), PermissionsExt::from_mode(0o755)).expect("our own folder");
    let copy = folder.path().join("trestle");
    if std::fs::hard_link(binary(), &copy).is_err() {
        // A copy written by this process could be held open by another thread's child, and then could not be run.
        run(std::process::Command::new("cp").arg(binary()).arg(&copy)).success();
    }
    folder
}

/// Returns once `ready` is true, and fails the test if that takes longer than [`PATIENCE`].
#[track_caller]
pub fn wait_until(what: &str, ready: impl FnMut() -> bool) {
    assert!(comes_true(PATIENCE, ready), "gave up waiting for {what}");
}

pub(crate) fn comes_true(within: Duration, mut ready: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !ready() {
        if start.elapsed() > within {
            return false;
        }
        std::thread::sleep((start.elapsed() / 4).clamp(Duration::from_millis(5), Duration::from_millis(100)));
    }
    true
}

/// An unused port below the ephemeral range, which no other test of this process is given.
pub fn free_port() -> u16 {
    static NEXT: LazyLock<AtomicU32> =
        LazyLock::new(|| AtomicU32::new(getrandom::u32().expect("a random number") % 20_000));
    loop {
        let port = (10_000 + NEXT.fetch_add(1, Ordering::Relaxed) % 20_000) as u16;
        if is_free(port) {
            return port;
        }
    }
}

/// Binds without listening, so that a copy briefly inherited by another thread's child keeps no daemon out.
fn is_free(port: u16) -> bool {
    use nix::sys::socket::{AddressFamily, SockFlag, SockType, SockaddrIn, bind, setsockopt, socket, sockopt};
    use std::os::fd::AsRawFd;
    let probe = socket(AddressFamily::Inet, SockType::Stream, SockFlag::SOCK_CLOEXEC, None).expect("a socket");
    setsockopt(&probe, sockopt::ReuseAddr, &true).expect("our own socket");
    bind(probe.as_raw_fd(), &SockaddrIn::new(127, 0, 0, 1, port)).is_ok()
}
