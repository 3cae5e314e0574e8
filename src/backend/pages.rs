//! Large buffers of host memory, made quickly.

use memmap2::MmapMut;
use rayon::prelude::*;

use super::{Fault, staging};

/// Zeroed and page-aligned.
pub fn allocate(bytes: usize) -> Result<MmapMut, Fault> {
    const PAGE: usize = 4 << 10;
    const LARGE_PAGE: usize = 2 << 20;
    let mut pages = MmapMut::map_anon(bytes).map_err(|_| Fault::OutOfMemory)?;
    // Large pages spare most page faults, but are only a wish.
    #[cfg(target_os = "linux")]
    let _ = pages.advise(memmap2::Advice::HugePage);
    // Buffers are written from front to back, so all threads would wait for the same fresh page in turn.
    // Here each thread faults in pages of its own.
    let first_boundary = pages.as_ptr().align_offset(LARGE_PAGE).min(bytes);
    let large_pages = pages[first_boundary..].par_chunks_mut(LARGE_PAGE);
    let touch = |large: &mut [u8]| large.iter_mut().step_by(PAGE).for_each(|byte| *byte = 0);
    if let Some(threads) = staging::threads(bytes) {
        threads.install(|| large_pages.for_each(touch));
    }
    Ok(pages)
}
