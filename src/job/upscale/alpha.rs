//! Enlarges alpha as a grey picture of its own, so that an outline gets as sharp as the colour's edges.

use bytemuck::cast_slice;
use rayon::prelude::*;

use super::sink::{Target, result_row};
use super::source::EnlargedSource;
use crate::Error;
use crate::backend::{Rect, SampleFormat};
use crate::engine::{Runner, Sink};
use crate::job::Blend;
use crate::job::tile_rows;
use crate::model::Task;
use crate::picture::resample::{Axis, Recent, Resampler, catmull_rom};
use crate::picture::{Crop, View};

fn opacities(picture: View, y: usize) -> Vec<f32> {
    let layout = picture.layout;
    layout.values(picture.row(y)).chunks_exact(layout.channels()).map(|pixel| layout.opacity(pixel)).collect()
}

pub fn enlarge(
    small: View,
    axes: [Axis; 2],
    target: Target,
    blend: Blend,
    run: &mut Runner,
) -> Result<(), Error> {
    let load = |y: usize, x: usize, rgb: &mut [[f32; 3]]| {
        let row = opacities(small.part(Crop { origin: [x, y], size: [rgb.len(), 1] }), 0);
        rgb.iter_mut().zip(row).for_each(|(grey, opacity)| *grey = [opacity.clamp(0.0, 1.0); 3]);
    };
    let source = EnlargedSource {
        load: &load,
        shown: None,
        axes,
        purpose: Task::Upscale.into(),
        mix: Blend::FULL.mix(true),
    };
    let strength = blend.strength * blend.luma;
    let mut sink = AlphaSink { small, source: &source, strength, target };
    // Screenshots and the like have alpha that is the same everywhere.
    let first = opacities(small, 0)[0];
    let varies = |y| opacities(small, y).iter().any(|opacity| *opacity != first);
    let is_enlarged = axes.iter().any(|axis| axis.large > axis.small);
    if strength > 0.0 && is_enlarged && (0..small.layout.height).into_par_iter().any(varies) {
        return run(&source, &mut sink);
    }
    source.pour_into(&mut sink);
    Ok(())
}

/// A texture may keep colour under its clear pixels. The network has not seen that, so it is plainly enlarged.
pub fn keep_hidden_colour(small: View, axes: [Axis; 2], Target { area, pixels }: Target) {
    let load = |y: usize, x: usize, rgb: &mut [[f32; 3]]| {
        let colours = small.part(Crop { origin: [x, y], size: [rgb.len(), 1] }).colours(0);
        let own = colours.chunks_exact(small.layout.colours());
        rgb.iter_mut().zip(own).for_each(|(rgb, colour)| *rgb = small.layout.rgb(colour));
    };
    let ([left, top], layout) = (area.origin, pixels.layout);
    let resampler = Resampler::new(&load, catmull_rom, axes, left..left + layout.width);
    let scratch = || (Recent::default(), vec![0.0; 3 * layout.width]);
    tile_rows::for_each_with(pixels, scratch, |(recent, plain), y, row| {
        let values = layout.values(row);
        let pixels = values.chunks_exact(layout.channels()).enumerate();
        let mut hidden = pixels.filter(|(_, pixel)| layout.opacity(pixel) == 0.0).peekable();
        if hidden.peek().is_some() {
            resampler.row(top + y, recent, plain);
        }
        for (x, _) in hidden {
            layout.depth.store(&plain[3 * x..][..layout.colours()], &mut row[x * layout.pixel_bytes()..]);
        }
    });
}

/// Keeps each value between those of the small pixels around it. So what was opaque or clear stays
/// exactly so, and an outline has no halo.
struct AlphaSink<'a> {
    small: View<'a>,
    source: &'a EnlargedSource<'a>,
    /// Applied after the bounds, so that the result is in proportion to it.
    strength: f32,
    target: Target<'a>,
}

impl Sink for AlphaSink<'_> {
    fn area(&self) -> Rect {
        self.target.rect()
    }

    fn write(&mut self, area: Rect, _: SampleFormat, rgb: &[u8]) {
        let Self { small, source, strength, .. } = *self;
        let ([across, down], columns) = (source.axes, area.x..area.x + area.width);
        let resampler = source.resampler(columns.clone());
        let neighbours: Vec<_> = columns.map(|x| across.neighbours(x)).collect();
        let tile = self.target.tile(area);
        let layout = tile.layout;
        let scratch = || (Recent::default(), vec![0.0; 3 * area.width]);
        tile_rows::for_each_with(tile, scratch, |(recent, estimate), row, pixels| {
            resampler.row(area.y + row, recent, estimate);
            let [above, below] = down.neighbours(area.y + row).map(|y| opacities(small, y));
            let [plain, sharp] = [estimate, result_row(area, rgb, row)].map(cast_slice::<_, [f32; 3]>);
            let mut values = vec![0.0; area.width * layout.channels()];
            for (x, pixel) in values.chunks_exact_mut(layout.channels()).enumerate() {
                let [left, right] = neighbours[x];
                let least = above[left].min(above[right]).min(below[left].min(below[right]));
                let most = above[left].max(above[right]).max(below[left].max(below[right]));
                let [plain, sharp] = [plain[x][0], sharp[x][0]].map(|value| value.max(least).min(most));
                pixel[layout.colours()] = plain + strength * (sharp - plain);
            }
            layout.depth.store(&values, pixels);
        });
    }
}
