//! Page-locked host memory, which the copy engines reach while the host does other work.

use std::sync::Arc;

use cudarc::driver::{CudaStream, result};

use crate::backend::Fault;

/// Unlike cudarc's own, this memory is cached: the host reads it at full speed.
pub struct Pinned {
    /// The one stream that copies to or from it.
    stream: Arc<CudaStream>,
    start: *mut u8,
    bytes: usize,
}

// SAFETY: the memory has one owner, and is not tied to a thread.
unsafe impl Send for Pinned {}

impl Pinned {
    pub fn new(stream: &Arc<CudaStream>, bytes: usize) -> Result<Self, Fault> {
        stream.context().bind_to_thread()?;
        // SAFETY: the context is current, and `drop` frees the memory.
        let start: *mut u8 = unsafe { result::malloc_host(bytes, 0) }?.cast();
        // SAFETY: the driver mapped this many bytes. It does not promise to clear them.
        unsafe { start.write_bytes(0, bytes) };
        Ok(Self { stream: Arc::clone(stream), start, bytes })
    }

    /// # Safety
    /// No copy may be using the memory.
    pub unsafe fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: `new` cleared this many bytes, and `&mut self` makes this the only slice.
        unsafe { std::slice::from_raw_parts_mut(self.start, self.bytes) }
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        let _ = self.stream.synchronize();
        // SAFETY: the memory came from `malloc_host`, and no copy is left that uses it.
        let _ = unsafe { result::free_host(self.start.cast()) };
    }
}
