//! The upscaling job: Catmull-Rom enlarges the picture, and the network sharpens and repairs that.
//!
//! It looks at a picture and fits its range as denoising does.

mod alpha;
mod fill;
mod resample;
mod sink;
mod source;

pub use resample::{Axis, catmull_rom};

use crate::Settings;
use crate::denoise::{Curve, JobError, Known, Summary, is_neutral, levels, show_row, tile_rows};
use crate::engine::Runner;
use crate::picture::{Alpha, Crop, Raster, View, ViewMut, nearest};
use sink::{ColourSink, Target};
use source::EnlargedSource;

/// Enlarges `small` to `size`, and writes `area` of that into `large`, which has the same channels at any
/// depth. `run` is called for the colour, and before that for alpha that varies; never if the settings
/// ask for plain Catmull-Rom.
pub fn upscale(
    small: View,
    known: Known,
    size: [usize; 2],
    (area, large): (Crop, ViewMut),
    settings: &Settings,
    run: &mut Runner,
) -> Result<Summary, JobError> {
    settings.check()?;
    let axes = [0, 1].map(|axis| Axis { small: small.size()[axis], large: size[axis] });
    let covered = small.with_hidden_covered()?;
    let look = known.look_at(covered.as_ref().map_or(small, Raster::view), settings.range);
    drop(covered);
    tile_rows::prepare(area.size[0] * area.size[1] * size_of::<[f32; 3]>());

    let mut change = 0.0;
    let mut fill = |area, pixels: ViewMut| {
        change = enlarge(small, axes, &look.fit.curve, Target { area, pixels }, settings, run)?;
        Ok(())
    };
    if look.is_measurement && settings.changes_pixels() {
        levels::keep(&look, size, (area, large), |area| nearest(small, size, area), fill)?;
    } else {
        fill(area, large)?;
    }
    Ok(Summary::new(area.size, look, change))
}

/// Gives the RMS of the network's change.
fn enlarge(
    small: View,
    axes: [Axis; 2],
    curve: &Curve,
    Target { area, pixels: mut large }: Target,
    settings: &Settings,
    run: &mut Runner,
) -> Result<f32, JobError> {
    let filled = small.layout.has_alpha().then(|| fill::filled_colours(small)).transpose()?;
    if filled.is_some() {
        alpha::enlarge(small, axes, Target { area, pixels: large.view_mut() }, settings, run)?;
    }
    let colours = filled.as_ref().map_or(small, Raster::view);
    let part = |x, y, rgb: &[[f32; 3]]| Crop { origin: [x, y], size: [rgb.len(), 1] };
    let load = |y, x, rgb: &mut [[f32; 3]]| show_row(colours.part(part(x, y, rgb)), 0, curve, rgb);
    let load_unseen = |y, x, rgb: &mut [[f32; 3]]| {
        load(y, x, rgb);
        let own = if small.layout.alpha == Alpha::Premultiplied { &small } else { &colours };
        keep_unseen(own.part(part(x, y, rgb)), curve, rgb);
    };
    let may_hold_unseen = small.layout.depth.is_float() || !curve.is_identity();

    let source = EnlargedSource { load: &load, axes, mix: settings.mix(is_neutral(colours)) };
    let mut sink = ColourSink {
        source: &source,
        curve,
        unseen: may_hold_unseen.then_some(&load_unseen),
        target: Target { area, pixels: large.view_mut() },
        changes: (0.0, 0),
    };
    if settings.changes_pixels() {
        run(&source, &mut sink)?;
    } else {
        source.pour_into(&mut sink);
    }
    let change = sink.change();
    if small.layout.alpha == Alpha::Straight {
        alpha::keep_hidden_colour(small, axes, Target { area, pixels: large });
    }
    Ok(change)
}

/// Replaces what the network is shown of a row with the rest: what the curve clips, such as a star, and
/// a premultiplied glow that has no opacity.
fn keep_unseen(row: View, curve: &Curve, rgb: &mut [[f32; 3]]) {
    let layout = row.layout;
    for (shown, pixel) in rgb.iter_mut().zip(layout.values(row.row(0)).chunks_exact(layout.channels())) {
        let (own, opacity) = (layout.rgb(pixel), layout.opacity(pixel));
        let rest = |channel: usize| own[channel] - opacity * curve.inverse(shown[channel], channel);
        *shown = [0, 1, 2].map(|channel| rest(channel).clamp(f32::MIN, f32::MAX));
    }
}
