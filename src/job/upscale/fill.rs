//! Gives clear and faint pixels the colour of the visible ones nearest to them.
//!
//! Their own colour is often black or left over, and enlarging would mix it into an outline as a fringe.
//! The picture is halved until one pixel is left. On the way back, a pixel that is much fainter than
//! the half-size picture at its place is topped up from that.

use rayon::prelude::*;

use crate::picture::{Alpha, Buffer, Depth, Layout, PictureError, Raster, View};

/// A pixel is topped up to this share of the opacity around it.
const LEAST_SHARE: f32 = 0.5;

/// Red, green and blue, each multiplied by the opacity, and the opacity.
type Paint = [f32; 4];
type Rows = Vec<Vec<Paint>>;

/// The colour alone, not multiplied by alpha.
pub fn filled_colours(picture: View) -> Result<Raster, PictureError> {
    let _span = tracing::info_span!("fill").entered();
    let own = picture.layout;
    let paints = |y: usize| -> Vec<Paint> {
        let paint = |pixel: &[f32]| {
            let opacity = own.opacity(pixel).max(0.0);
            let factor = if own.alpha == Alpha::Premultiplied && opacity > 0.0 { 1.0 } else { opacity };
            let [red, green, blue] = own.rgb(pixel).map(|value| value * factor);
            [red, green, blue, opacity]
        };
        own.values(picture.row(y)).chunks_exact(own.channels()).map(paint).collect()
    };
    let half = filled_half(own.height, &paints);

    let depth = if own.alpha == Alpha::Premultiplied { Depth::F32 } else { own.depth };
    let layout = Layout { alpha: Alpha::None, depth, ..own };
    let mut filled = Raster::packed(layout, Buffer::zeroed(layout.bytes())?);
    filled.rows_mut().for_each(|(y, row)| {
        let (mut paints, mut colours) = (paints(y), vec![0.0; own.width * own.colours()]);
        top_up(&mut paints, y, &half);
        for (colour, paint) in colours.chunks_exact_mut(own.colours()).zip(paints) {
            let straight = paint.map(|value| value / paint[3]).map(|v| if v.is_finite() { v } else { 0.0 });
            colour.iter_mut().zip(straight).for_each(|(value, straight)| *value = straight);
        }
        depth.store(&colours, row);
    });
    Ok(filled)
}

fn filled_half(height: usize, row: &(dyn Fn(usize) -> Vec<Paint> + Sync)) -> Rows {
    let halve = |y: usize| {
        let [upper, lower] = [2 * y, (2 * y + 1).min(height - 1)].map(row);
        let mean = |pair: &[Paint]| blend(pair[0], pair[pair.len() - 1], 0.5);
        upper.chunks(2).zip(lower.chunks(2)).map(|(a, b)| blend(mean(a), mean(b), 0.5)).collect()
    };
    let mut half: Rows = (0..height.div_ceil(2)).into_par_iter().map(halve).collect();
    if half.len() > 1 || half[0].len() > 1 {
        let quarter = filled_half(half.len(), &|y| half[y].clone());
        half.par_iter_mut().enumerate().for_each(|(y, row)| top_up(row, y, &quarter));
    }
    half
}

fn top_up(row: &mut [Paint], y: usize, half: &Rows) {
    // A pixel's centre is a quarter of the way from its own half-size pixel to this one.
    let other = |at: usize, count: usize| (at / 2 + at % 2 * 2).saturating_sub(1).min(count - 1);
    let (near, far) = (&half[y / 2], &half[other(y, half.len())]);
    for (x, paint) in row.iter_mut().enumerate().filter(|(_, paint)| paint[3] < LEAST_SHARE) {
        let across = |row: &[Paint]| blend(row[x / 2], row[other(x, row.len())], 0.25);
        let around = blend(across(near), across(far), 0.25);
        let share = LEAST_SHARE - paint[3] / around[3];
        if share > 0.0 {
            *paint = std::array::from_fn(|at| paint[at] + share * around[at]);
        }
    }
}

fn blend(from: Paint, to: Paint, share: f32) -> Paint {
    std::array::from_fn(|at| (1.0 - share) * from[at] + share * to[at])
}
