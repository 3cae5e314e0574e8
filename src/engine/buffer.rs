//! The kinds of sample that callers use, and the plain canvas on which back ends are checked.

use crate::backend::{Canvas, Rect, SampleFormat};

mod sealed {
    pub trait Sealed: bytemuck::Pod + Send + Sync {}
}

/// `u8`, `u16`, or `f32` with white at 1.
pub trait Sample: sealed::Sealed {}

impl sealed::Sealed for u8 {}
impl sealed::Sealed for u16 {}
impl sealed::Sealed for f32 {}

impl Sample for u8 {}
impl Sample for u16 {}
impl Sample for f32 {}

pub struct RgbBuffer<'a, S> {
    size: [usize; 2],
    noisy: &'a [S],
    pub clean: Vec<S>,
    /// Each guide is the picture moved up by this many more rows.
    guide_step: usize,
}

impl<'a, S: Sample> RgbBuffer<'a, S> {
    pub fn new(noisy: &'a [S], size: [usize; 2]) -> Self {
        Self { size, noisy, clean: bytemuck::zeroed_vec(noisy.len()), guide_step: 1 }
    }

    pub fn with_guide_step(self, guide_step: usize) -> Self {
        Self { guide_step, ..self }
    }
}

impl<S: Sample> Canvas for RgbBuffer<'_, S> {
    fn format(&self) -> SampleFormat {
        match size_of::<S>() {
            1 => SampleFormat::U8,
            2 => SampleFormat::U16,
            _ => SampleFormat::F32,
        }
    }

    fn read(&self, area: Rect, pictures: usize, rgb: &mut [u8]) {
        let [width, height] = self.size;
        let rows = rgb.chunks_mut(self.format().row_bytes(area.width)).take(pictures * area.height);
        for (at, row) in rows.enumerate() {
            let y = (area.y + at / pictures + at % pictures * self.guide_step) % height;
            let samples: &[u8] =
                bytemuck::cast_slice(&self.noisy[3 * (y * width + area.x)..][..3 * area.width]);
            row[..samples.len()].copy_from_slice(samples);
        }
    }

    fn write(&mut self, area: Rect, rgb: &[u8]) {
        let rows = rgb.chunks(self.format().row_bytes(area.width));
        for (row, line) in rows.zip(self.clean.chunks_mut(3 * self.size[0]).skip(area.y).take(area.height)) {
            let samples: &mut [u8] = bytemuck::cast_slice_mut(&mut line[3 * area.x..][..3 * area.width]);
            samples.copy_from_slice(&row[..samples.len()]);
        }
    }
}
