//! A picture as the engine's canvas. Grey, alpha and transfer curves are dealt with tile by tile.

use std::sync::LazyLock;

use rayon::prelude::*;

use crate::backend::{Canvas, Rect, SampleFormat};
use crate::picture::{Alpha, Crop, Curve, Depth, Layout, Picture};

/// A device waits for its tiles, so they must not queue behind other pictures' encoding.
static TILE_THREADS: LazyLock<Option<rayon::ThreadPool>> =
    LazyLock::new(|| rayon::ThreadPoolBuilder::new().num_threads(rayon::current_num_threads()).build().ok());

/// Less than this is not worth waking a thread for.
const TASK_BYTES: usize = 1 << 20;

pub struct Retouch {
    noisy: Picture,
    /// Begins as a copy of `area`, so alpha and hidden colour are already in place.
    clean: Picture,
    area: Crop,
    curve: Curve,
}

impl Retouch {
    /// The result will be `area` of the picture at `depth`.
    pub fn new(
        mut noisy: Picture,
        area: Crop,
        depth: Depth,
        warnings: &mut Vec<String>,
    ) -> Result<Self, crate::picture::PictureError> {
        let _span = tracing::info_span!("prepare").entered();
        match noisy.replace_non_finite() {
            0 => {}
            1 => warnings.push("1 non-finite pixel (NaN or infinity) was replaced by its neighbour".into()),
            count => warnings.push(format!(
                "{count} non-finite pixels (NaN or infinity) were replaced by their neighbours"
            )),
        }
        let (clean, curve) = (noisy.part(area, depth)?, Curve::of(&noisy));
        noisy.cover_hidden();
        LazyLock::force(&TILE_THREADS);
        Ok(Self { noisy, clean, area, curve })
    }

    pub fn area(&self) -> Rect {
        let Crop { origin: [x, y], size: [width, height] } = self.area;
        Rect { x, y, width, height }
    }

    pub fn into_clean(self) -> Picture {
        self.clean
    }
}

impl Canvas for Retouch {
    fn size(&self) -> [usize; 2] {
        self.noisy.size()
    }

    /// Integers that need no arithmetic travel as they are.
    fn format(&self) -> SampleFormat {
        let Layout { depth, alpha, .. } = self.noisy.layout();
        let plain = !self.noisy.linear && alpha != Alpha::Premultiplied && depth == self.clean.layout().depth;
        match depth {
            Depth::U8 if plain => SampleFormat::U8,
            Depth::U16 if plain => SampleFormat::U16,
            _ => SampleFormat::F32,
        }
    }

    fn is_grey(&self) -> bool {
        self.noisy.is_grey()
    }

    fn read(&self, area: Rect, rgb: &mut [u8]) {
        let (format, layout) = (self.format(), self.noisy.layout());
        for_each_row(&mut rgb[..format.bytes(area)], format.row_bytes(area.width), |row, rgb| {
            let pixels = self.noisy.pixels(area.x, area.y + row, area.width);
            match format {
                SampleFormat::U8 => spread::<1>(&layout, pixels, rgb),
                SampleFormat::U16 => spread::<2>(&layout, pixels, rgb),
                SampleFormat::F32 => encode(&layout, &self.curve, pixels, bytemuck::cast_slice_mut(rgb)),
            }
        });
    }

    fn write(&mut self, area: Rect, rgb: &[u8]) {
        let (format, layout) = (self.format(), self.clean.layout());
        let (x, y) = (area.x - self.area.origin[0], area.y - self.area.origin[1]);
        let rows =
            &mut self.clean.samples_mut()[y * layout.row_bytes()..][..area.height * layout.row_bytes()];
        for_each_row(rows, layout.row_bytes(), |row, pixels| {
            let pixels = &mut pixels[x * layout.pixel_bytes()..][..area.width * layout.pixel_bytes()];
            let rgb = &rgb[row * format.row_bytes(area.width)..][..area.width * format.pixel_bytes()];
            match format {
                SampleFormat::U8 => gather::<1>(&layout, rgb, pixels),
                SampleFormat::U16 => gather::<2>(&layout, rgb, pixels),
                SampleFormat::F32 => {
                    let noisy = self.noisy.values(area.x, area.y + row, area.width);
                    add_change(&layout, &self.curve, &noisy, bytemuck::cast_slice(rgb), pixels);
                }
            }
        });
    }
}

fn for_each_row(bytes: &mut [u8], row_bytes: usize, each: impl Fn(usize, &mut [u8]) + Sync) {
    let each = |(row, bytes)| each(row, bytes);
    match TILE_THREADS.as_ref().filter(|_| bytes.len() > TASK_BYTES) {
        Some(threads) => threads.install(|| {
            bytes
                .par_chunks_mut(row_bytes)
                .enumerate()
                .with_min_len(TASK_BYTES.div_ceil(row_bytes))
                .for_each(each);
        }),
        None => bytes.chunks_mut(row_bytes).enumerate().for_each(each),
    }
}

/// Samples of `N` bytes as RGB.
fn spread<const N: usize>(layout: &Layout, pixels: &[u8], rgb: &mut [u8]) {
    if layout.channels() == 3 {
        return rgb[..pixels.len()].copy_from_slice(pixels);
    }
    let pixels = pixels.as_chunks::<N>().0.chunks_exact(layout.channels());
    for (rgb, pixel) in rgb.as_chunks_mut::<N>().0.as_chunks_mut().0.iter_mut().zip(pixels) {
        *rgb = layout.rgb(pixel);
    }
}

/// RGB samples of `N` bytes into the visible pixels.
fn gather<const N: usize>(layout: &Layout, rgb: &[u8], pixels: &mut [u8]) {
    if layout.channels() == 3 {
        return pixels.copy_from_slice(rgb);
    }
    let pixels = pixels.as_chunks_mut::<N>().0.chunks_exact_mut(layout.channels());
    for (pixel, rgb) in pixels.zip(rgb.as_chunks::<N>().0.chunks_exact(3)) {
        match pixel {
            [_, alpha] | [_, _, _, alpha] if *alpha == [0; N] => {}
            [grey] | [grey, _] => *grey = rgb[0],
            _ => pixel[..3].copy_from_slice(rgb),
        }
    }
}

/// What a pixel's colour has been multiplied by.
fn coverage(layout: &Layout, pixel: &[f32]) -> f32 {
    let opacity = layout.opacity(pixel);
    if layout.alpha == Alpha::Premultiplied && opacity > 0.0 { opacity } else { 1.0 }
}

fn encode(layout: &Layout, curve: &Curve, pixels: &[u8], rgb: &mut [[f32; 3]]) {
    for (rgb, pixel) in rgb.iter_mut().zip(layout.values(pixels).chunks_exact(layout.channels())) {
        let coverage = coverage(layout, pixel);
        *rgb = layout.rgb(pixel).map(|value| curve.forward(value / coverage));
    }
}

/// The change goes onto the original samples, so their precision is not that of the network.
fn add_change(layout: &Layout, curve: &Curve, noisy: &[f32], rgb: &[[f32; 3]], pixels: &mut [u8]) {
    let (mut values, channels) = (layout.values(pixels), layout.channels());
    let bounded = layout.alpha == Alpha::Premultiplied && !layout.depth.is_float();
    for ((pixel, noisy), rgb) in values.chunks_exact_mut(channels).zip(noisy.chunks_exact(channels)).zip(rgb)
    {
        if layout.opacity(pixel) > 0.0 {
            let coverage = coverage(layout, noisy);
            for ((value, noisy), clean) in pixel.iter_mut().zip(noisy).zip(&rgb[..layout.colours()]) {
                let changed = noisy + coverage * curve.change(noisy / coverage, *clean);
                *value = if bounded { changed.min(coverage.max(*noisy)) } else { changed };
            }
        }
    }
    layout.depth.store(&values, pixels);
}
