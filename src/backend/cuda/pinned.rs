//! Page-locked host memory, which the copy engines reach while the host does other work.

use std::ops::Range;
use std::sync::Arc;

use cudarc::driver::{CudaStream, sys};
use memmap2::MmapMut;

use crate::backend::{Fault, pages};

/// The driver's own allocator takes small pages on one thread, which is several times slower.
pub struct Pinned {
    /// The one stream that copies to or from it.
    stream: Arc<CudaStream>,
    pages: MmapMut,
}

impl Pinned {
    pub fn new(stream: &Arc<CudaStream>, bytes: usize) -> Result<Self, Fault> {
        let mut pages = pages::allocate(bytes)?;
        stream.context().bind_to_thread()?;
        // SAFETY: the context is current, and `drop` unlocks the pages before they go.
        unsafe { sys::cuMemHostRegister_v2(pages.as_mut_ptr().cast(), bytes, 0) }.result()?;
        Ok(Self { stream: Arc::clone(stream), pages })
    }

    /// # Safety
    /// No copy may be using this part of the memory.
    pub unsafe fn bytes(&mut self, part: Range<usize>) -> &mut [u8] {
        &mut self.pages[part]
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        let _ = self.stream.synchronize();
        // SAFETY: `new` locked the pages, and no copy is left that uses them.
        let _ = unsafe { sys::cuMemHostUnregister(self.pages.as_mut_ptr().cast()) };
    }
}
