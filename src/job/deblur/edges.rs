//! How wide a picture's edges are, in squares on an even grid.

use rayon::prelude::*;

use crate::measure::probes::quantile;
use crate::measure::{Curve, show_row};
use crate::picture::{Crop, View};

const SIDE: usize = 32;
const MOST_SQUARES: usize = 4096;
/// With less contrast, noise would pass for an edge.
const LEAST_CONTRAST: f32 = 20.0 / 255.0;
/// The median width in Kodak's sharp photos is at most this. With 3 pixels of blur it is more.
const SHARP_MEDIAN: f32 = 3.2;
/// The same for the narrowest quarter.
const SHARP_QUARTILE: f32 = 2.85;
/// Blur that the network knows at full size leaves edges narrower than this.
const SMEARED_MEDIAN: f32 = 9.0;
/// A picture gets a window for each so many windows that it could hold, and at most three.
const AREA_PER_WINDOW: usize = 8;

pub enum Sharpness {
    /// Or without any edge.
    Sharp,
    PartlySharp,
    Blurred,
    Smeared,
}

struct Square {
    origin: [usize; 2],
    contrast: f32,
    /// The contrast over the steepest step, in pixels.
    width: f32,
}

/// The half of the squares that have the most contrast, the sharpest first.
pub struct Edges {
    squares: Vec<Square>,
    size: [usize; 2],
}

impl Edges {
    pub fn of(picture: View, curve: &Curve) -> Self {
        let size @ [width, height] = picture.size();
        let step = (width * height / MOST_SQUARES).isqrt().max(SIDE);
        let starts = |side: usize| (0..side.saturating_sub(SIDE)).step_by(step);
        let origins = Vec::from_iter(starts(height).flat_map(|y| starts(width).map(move |x| [x, y])));
        let mut squares: Vec<_> =
            origins.into_par_iter().map(|origin| Square::at(picture, curve, origin)).collect();
        let least = quantile(squares.iter().map(|square| square.contrast), 0.5).max(LEAST_CONTRAST);
        squares.retain(|square| square.contrast >= least);
        squares.sort_by(|one, other| one.width.total_cmp(&other.width));
        Self { squares, size }
    }

    pub fn sharpness(&self) -> Sharpness {
        let width = |share| quantile(self.squares.iter().map(|square| square.width), share);
        if width(0.5) < SHARP_MEDIAN {
            Sharpness::Sharp
        } else if width(0.25) < SHARP_QUARTILE {
            Sharpness::PartlySharp
        } else if width(0.5) > SMEARED_MEDIAN {
            Sharpness::Smeared
        } else {
            Sharpness::Blurred
        }
    }

    /// Of at most `side` pixels, each around as many of the sharper squares as can be had. A picture that is not
    /// [`Sharpness::Sharp`] has at least one.
    pub fn sharpest_windows(&self, side: usize) -> Vec<Crop> {
        let size = self.size.map(|own| own.min(side));
        let around = |centre: &[usize; 2]| Crop {
            origin: [0, 1].map(|at| centre[at].saturating_sub(size[at] / 2).min(self.size[at] - size[at])),
            size,
        };
        let holds = |window: &Crop, place: &[usize; 2]| {
            (0..2).all(|at| (window.origin[at]..window.origin[at] + size[at]).contains(&place[at]))
        };
        let mut left = Vec::from_iter(self.squares.iter().map(|square| square.origin));
        left.truncate(left.len().div_ceil(2));
        let count = (self.size[0] * self.size[1] / (AREA_PER_WINDOW * side * side)).clamp(1, 3);
        let next = || {
            let held = |window: &Crop| left.iter().filter(|place| holds(window, place)).count();
            let window = left.iter().map(around).max_by_key(held)?;
            left.retain(|place| !holds(&window, place));
            Some(window)
        };
        std::iter::from_fn(next).take(count).collect()
    }
}

impl Square {
    fn at(picture: View, curve: &Curve, origin: [usize; 2]) -> Self {
        let part = picture.part(Crop { origin, size: [SIDE + 1; 2] });
        let rows: [[f32; SIDE + 1]; SIDE + 1] = std::array::from_fn(|y| {
            let mut rgb = [[0.0; 3]; SIDE + 1];
            show_row(part, y, curve, &mut rgb);
            rgb.map(|[red, green, blue]| 0.299 * red + 0.587 * green + 0.114 * blue)
        });
        // Means of four pixels, and the fourth largest of anything, keep noise out.
        let mean =
            |x: usize, y: usize| (rows[y][x] + rows[y][x + 1] + rows[y + 1][x] + rows[y + 1][x + 1]) / 4.0;
        let places = |across: usize| (0..SIDE).flat_map(move |y| (0..across).map(move |x| (x, y)));
        let high = 1.0 - 3.0 / (SIDE * SIDE) as f32;
        let [dark, bright] =
            [1.0 - high, high].map(|share| quantile(places(SIDE).map(|(x, y)| mean(x, y)), share));
        let across = quantile(places(SIDE - 1).map(|(x, y)| (mean(x + 1, y) - mean(x, y)).abs()), high);
        let down = quantile(places(SIDE - 1).map(|(y, x)| (mean(x, y + 1) - mean(x, y)).abs()), high);
        Self { origin, contrast: bright - dark, width: (bright - dark) / across.max(down) }
    }
}
