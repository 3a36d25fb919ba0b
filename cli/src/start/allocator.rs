//! The system's allocator, or mimalloc for the daemons. With a long queue, glibc's takes half of the controller's time.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicBool, Ordering};

use mimalloc::MiMalloc;

static USES_MIMALLOC: AtomicBool = AtomicBool::new(false);

#[global_allocator]
static ALLOCATOR: Chosen = Chosen;

struct Chosen;

/// Call it before anything is allocated.
pub(super) fn choose_mimalloc() {
    USES_MIMALLOC.store(true, Ordering::Relaxed);
}

macro_rules! forward {
    ($method:ident($($argument:ident: $type:ty),*) -> $result:ty) => {
        unsafe fn $method(&self, $($argument: $type),*) -> $result {
            // SAFETY: the caller keeps the trait's rules, which are the same for both.
            unsafe {
                if USES_MIMALLOC.load(Ordering::Relaxed) {
                    MiMalloc.$method($($argument),*)
                } else {
                    System.$method($($argument),*)
                }
            }
        }
    };
}

// SAFETY: the choice is made before the first allocation, so each block goes back to where it came from.
unsafe impl GlobalAlloc for Chosen {
    forward!(alloc(layout: Layout) -> *mut u8);
    forward!(alloc_zeroed(layout: Layout) -> *mut u8);
    forward!(realloc(block: *mut u8, layout: Layout, size: usize) -> *mut u8);
    forward!(dealloc(block: *mut u8, layout: Layout) -> ());
}
