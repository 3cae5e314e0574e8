//! Memory for samples: aligned for any depth, refused rather than fatal when there is none, and reused.

use std::cell::RefCell;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, Weak};

use memmap2::MmapMut;
use rayon::prelude::*;

use super::PictureError;

/// Page faults on fresh memory rival the cost of decoding, and a folder's pictures tend to be of one
/// size. Spares are freed as soon as another size is wanted, so they never raise the peak.
#[derive(Clone, Default)]
pub struct Spares(Arc<Mutex<Vec<MmapMut>>>);

thread_local! {
    static SPARES: RefCell<Weak<Mutex<Vec<MmapMut>>>> = const { RefCell::new(Weak::new()) };
}

impl Spares {
    /// For as long as they last, this thread's buffers come from them and go back to them.
    pub fn serve_this_thread(&self) {
        SPARES.set(Arc::downgrade(&self.0));
    }
}

const COPY_BYTES: usize = 4 << 20;

pub struct Buffer(Option<MmapMut>);

impl Buffer {
    pub fn zeroed(bytes: usize) -> Result<Self, PictureError> {
        let (mut buffer, used) = Self::take(bytes)?;
        if used {
            buffer.fill(0);
        }
        Ok(buffer)
    }

    pub fn copy_of(bytes: &[u8]) -> Result<Self, PictureError> {
        let (mut buffer, _) = Self::take(bytes.len())?;
        let pieces = buffer.par_chunks_mut(COPY_BYTES).zip(bytes.par_chunks(COPY_BYTES));
        pieces.for_each(|(to, from)| to.copy_from_slice(from));
        Ok(buffer)
    }

    /// Also says whether the memory has been used before.
    fn take(bytes: usize) -> Result<(Self, bool), PictureError> {
        if let Some(Ok(mut spares)) = SPARES.with_borrow(Weak::upgrade).as_deref().map(Mutex::lock) {
            match spares.iter().position(|spare| spare.len() == bytes) {
                Some(index) => return Ok((Self(Some(spares.swap_remove(index))), true)),
                None => spares.clear(),
            }
        }
        let map = MmapMut::map_anon(bytes).map_err(|_| PictureError::OutOfMemory { bytes })?;
        #[cfg(target_os = "linux")]
        let _ = map.advise(memmap2::Advice::HugePage);
        Ok((Self(Some(map)), false))
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // A huge spare would sit beside the encoded file, and is cheap to fault in by comparison.
        let map = self.0.take().filter(|map| map.len() <= 400 << 20);
        if let Some(Ok(mut spares)) = SPARES.with_borrow(Weak::upgrade).as_deref().map(Mutex::lock) {
            spares.extend(map);
        }
    }
}

impl Deref for Buffer {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        self.0.as_deref().unwrap_or_default()
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [u8] {
        self.0.as_deref_mut().unwrap_or_default()
    }
}
