//! The memory that holds a tile's feature maps, and the views through which threads share it.

use std::marker::PhantomData;

use bytemuck::Pod;
use memmap2::MmapMut;

use crate::backend::{Fault, FeatureMap, pages};
use crate::model::WINDOW;

/// Memory that is kept from one picture to the next, since fresh pages are slow to touch.
#[derive(Default)]
pub struct Pages(Option<MmapMut>);

impl Pages {
    /// Page-aligned room for `count` values, holding whatever was there before.
    pub fn reserve<T: Pod>(&mut self, count: usize) -> Result<&mut [T], Fault> {
        let bytes = count.checked_mul(size_of::<T>()).ok_or(Fault::OutOfMemory)?;
        let pages = match self.0.take().filter(|pages| pages.len() >= bytes) {
            Some(pages) => pages,
            None => pages::allocate(bytes)?,
        };
        Ok(bytemuck::cast_slice_mut(&mut self.0.insert(pages)[..bytes]))
    }
}

/// An arena that all the windows of a pass read and write at once.
pub struct SharedArena<'a> {
    start: *mut f32,
    values: usize,
    borrow: PhantomData<&'a mut [f32]>,
}

// SAFETY: every access is an unsafe call, whose caller rules out races.
unsafe impl Sync for SharedArena<'_> {}

impl<'a> SharedArena<'a> {
    pub fn new(arena: &'a mut [f32]) -> Self {
        Self { start: arena.as_mut_ptr(), values: arena.len(), borrow: PhantomData }
    }

    /// # Safety
    /// Nothing may write to `map` while the result lives.
    pub unsafe fn read(&self, map: FeatureMap) -> Tokens<'_> {
        assert!(map.offset + map.values() <= self.values);
        // SAFETY: the range is inside the arena, and the caller rules out writes.
        let values = unsafe { std::slice::from_raw_parts(self.start.add(map.offset), map.values()) };
        Tokens { map: FeatureMap { offset: 0, ..map }, values }
    }

    /// Asks for a window's row of tokens from (`x`, `y`) to be brought into the cache.
    pub fn prefetch(&self, map: &FeatureMap, x: isize, y: isize) {
        const LINE_VALUES: usize = 16;
        let (Ok(x), Ok(y)) = (usize::try_from(x), usize::try_from(y)) else { return };
        if map.area.contains(x, y) {
            let first = self.start.wrapping_add(map.index(x, y));
            (0..WINDOW * map.channels)
                .step_by(LINE_VALUES)
                .for_each(|at| prefetch_line(first.wrapping_add(at)));
        }
    }

    /// The token at (`x`, `y`), if `map` holds it.
    ///
    /// # Safety
    /// Nothing else may read or write that token while the result lives.
    #[expect(clippy::mut_from_ref, reason = "the caller owns the token")]
    #[inline(always)]
    pub unsafe fn token_mut(&self, map: &FeatureMap, x: isize, y: isize) -> Option<&mut [f32]> {
        let (x, y) = (usize::try_from(x).ok()?, usize::try_from(y).ok()?);
        if !map.area.contains(x, y) {
            return None;
        }
        let index = map.index(x, y);
        assert!(index + map.channels <= self.values);
        // SAFETY: the range is inside the arena, and the caller rules out other access.
        Some(unsafe { std::slice::from_raw_parts_mut(self.start.add(index), map.channels) })
    }
}

fn prefetch_line(_address: *const f32) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: SSE is part of x86-64, and a prefetch may name any address.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(_address.cast());
    }
}

/// A feature map that is being read.
#[derive(Clone, Copy)]
pub struct Tokens<'a> {
    pub map: FeatureMap,
    pub values: &'a [f32],
}

impl<'a> Tokens<'a> {
    #[inline(always)]
    pub fn token(&self, x: usize, y: usize) -> &'a [f32] {
        debug_assert!(self.map.area.contains(x, y));
        &self.values[self.map.index(x, y)..][..self.map.channels]
    }
}
