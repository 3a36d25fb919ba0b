//! Measures the core's work without a clock, by what it allocates. A pass that only reads is not seen.

use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;

use mimalloc::MiMalloc;

/// Filling so many bytes takes about as long as allocating does.
const BYTES_PER_UNIT: usize = 512;
/// The most for one input, one slice, or one handing over of output. A release build takes some tens of ms for it.
const BOUND: u64 = 500_000;

thread_local! {
    static DONE: Cell<u64> = const { Cell::new(0) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: every call is passed on unchanged, and counting allocates nothing.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        DONE.set(DONE.get() + 1 + (layout.size() / BYTES_PER_UNIT) as u64);
        // SAFETY: the caller's promises are those that this call asks for.
        unsafe { MiMalloc.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the pointer came from `alloc`, and so from the same allocator.
        unsafe { MiMalloc.dealloc(pointer, layout) }
    }
}

/// What the core has done since this was last reset.
#[derive(Clone, Copy, Debug, Default)]
pub struct Work {
    pub total: u64,
    /// The most that anybody had to wait behind.
    pub longest: u64,
}

impl Work {
    /// Makes one call of the core, and fails if that does more than any one may.
    pub fn bounded<T>(&mut self, call: impl FnOnce() -> T) -> T {
        let before = DONE.get();
        let outcome = call();
        let done = DONE.get() - before;
        assert!(done <= BOUND, "one call of the core did {done} units of work, and the bound is {BOUND}");
        self.total += done;
        self.longest = self.longest.max(done);
        outcome
    }
}
