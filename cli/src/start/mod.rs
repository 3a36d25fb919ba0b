//! Starts a command with as little done as can be.
//!
//! Rust's usual entry reads /proc/self/maps and maps a stack for signals, and mimalloc sets itself up in a constructor.
//! Together they would take a quarter of a command's time, and only slurmctld and slurmd have a use for mimalloc. So every
//! other command runs from a constructor that comes before that one.

mod allocator;
mod math;

use std::ffi::{CStr, c_char, c_int};
use std::io::Write;
use std::os::fd::{AsRawFd, IntoRawFd};

use nix::fcntl::{OFlag, open};
use nix::sys::stat::Mode;

// SAFETY: glibc calls the entries of this section with these arguments, once the C library is ready. The standard
// library has taken note of the arguments at priority 99, and mimalloc's is 101 or later.
#[used]
#[unsafe(link_section = ".init_array.00100")]
static BEFORE_MIMALLOC: extern "C" fn(c_int, *const *const c_char) = begin;

extern "C" fn begin(count: c_int, words: *const *const c_char) {
    // SAFETY: there are `count` words, and each ends in a NUL.
    let word = |index: usize| (index < count as usize).then(|| unsafe { CStr::from_ptr(*words.add(index)) }.to_bytes());
    let program = word(0).and_then(|path| path.rsplit(|byte| *byte == b'/').next());
    if [program, word(1)].iter().any(|word| matches!(word, Some(b"slurmctld" | b"slurmd"))) {
        allocator::choose_mimalloc();
    } else {
        // SAFETY: it takes no pointer. Output has been flushed, and the handlers that it skips would only free memory.
        unsafe { libc::_exit(main()) }
    }
}

// SAFETY: under `no_main` nothing else has this name.
#[unsafe(no_mangle)]
extern "C" fn main() -> c_int {
    // SAFETY: no handler is installed.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };
    fill_closed_streams();
    let status = std::panic::catch_unwind(trestle::run).unwrap_or(101);
    let _ = std::io::stdout().flush();
    status.into()
}

/// The next socket would take the place of a closed stream, and get its output.
fn fill_closed_streams() {
    // SAFETY: F_GETFD takes no pointer.
    if (0..3).any(|stream| unsafe { libc::fcntl(stream, libc::F_GETFD) } < 0) {
        while let Some(stream) = open("/dev/null", OFlag::O_RDWR, Mode::empty()).ok().filter(|it| it.as_raw_fd() < 3) {
            let _ = stream.into_raw_fd();
        }
    }
}
