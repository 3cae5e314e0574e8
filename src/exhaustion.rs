//! Survives a decoder that believes a damaged header, and asks for more memory than there is.
//!
//! Rust ends the process when an allocation fails, and an allocator may not unwind. So such a decoder gets a
//! thread of its own, which owns all that it uses. If that thread is refused memory, it reports so and sleeps
//! for good. This takes a program that has chosen [`Allocator`]; in any other, work simply runs.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{SyncSender, sync_channel};

/// The lack of less than this is not one file's fault.
const LEAST_BYTES: usize = 64 << 20;

/// The most that a watched thread gets at once; 0 if there is no [`Allocator`] to watch it.
static MOST_BYTES: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// Takes the size that was refused. It needs no destructor, whose registration would allocate.
    static REPORT: Cell<Option<&'static SyncSender<Option<usize>>>> = const { Cell::new(None) };
}

/// The system's, but for watched threads.
pub struct Allocator;

impl Allocator {
    /// For the program whose allocator this is.
    pub fn start_watching() {
        // Under a cap, one huge block that is granted would leave none for the other threads.
        #[cfg(unix)]
        let cap = rustix::process::getrlimit(rustix::process::Resource::As).current;
        #[cfg(not(unix))]
        let cap: Option<u64> = None;
        MOST_BYTES.store(cap.map_or(usize::MAX, |cap| (cap / 4) as usize), Ordering::Relaxed);
    }

    fn watch(bytes: usize, allocate: impl FnOnce() -> *mut u8) -> *mut u8 {
        let Some(report) = (bytes >= LEAST_BYTES).then(|| REPORT.get()).flatten() else { return allocate() };
        let block = (bytes <= MOST_BYTES.load(Ordering::Relaxed)).then(allocate);
        block.filter(|block| !block.is_null()).unwrap_or_else(|| {
            let _ = report.send(Some(bytes));
            loop {
                std::thread::park();
            }
        })
    }
}

// SAFETY: every block comes from `System` and goes back to it, and nothing here unwinds.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        Self::watch(layout.size(), || unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        Self::watch(layout.size(), || unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        // SAFETY: as above.
        Self::watch(bytes, || unsafe { System.realloc(block, layout, bytes) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }
}

/// The outer error is the number of bytes that `work` was refused, and the inner one its panic.
pub fn watched<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<std::thread::Result<T>, usize> {
    if MOST_BYTES.load(Ordering::Relaxed) == 0 {
        return Ok(catch_unwind(AssertUnwindSafe(work)));
    }
    let (report, ending) = sync_channel(1);
    let thread = std::thread::spawn(move || {
        // SAFETY: the reference is taken back before `report` goes, and if `work` never returns, neither goes.
        REPORT.set(Some(unsafe { &*std::ptr::from_ref(&report) }));
        let result = catch_unwind(AssertUnwindSafe(work));
        REPORT.set(None);
        let _ = report.send(None);
        result
    });
    match ending.recv() {
        Ok(Some(bytes)) => Err(bytes),
        _ => Ok(thread.join().and_then(|result| result)),
    }
}
