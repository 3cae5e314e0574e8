//! The colour filters over a sensor's sites, and the plain way to fill in the colours that a site lacks.

use std::array::from_fn;
use std::ops::Range;

pub use crate::backend::stages::PERIOD;
use crate::backend::stages::Spread;
use crate::picture::Crop;

pub const GREEN: usize = 1;
const X_TRANS: [&[u8; PERIOD]; PERIOD] = [b"GGRGGB", b"GGBGGR", b"BRGRBG", b"GGBGGR", b"GGRGGB", b"RBGBRG"];
const BAYER: [&[u8; PERIOD]; 2] = [b"RGRGRG", b"GBGBGB"];

/// What each of the 3x3 sites around gives to red, green and blue. The fourth fills a vector.
type Weights = [[[f32; 4]; 3]; 3];

pub struct Pattern {
    /// By row and column: 0 for red, 1 for green and 2 for blue.
    colours: [[usize; PERIOD]; PERIOD],
    weights: Box<[[Weights; PERIOD]; PERIOD]>,
    pub is_x_trans: bool,
    /// The columns and rows that a Bayer mosaic lacks at its start, if red is to be at the top left.
    pub margin: [usize; 2],
}

impl Pattern {
    /// `colour` takes a column and a row within `size`. `None` unless that is Bayer or X-Trans, in any phase.
    pub fn new([width, height]: [usize; 2], colour: impl Fn(usize, usize) -> usize) -> Option<Self> {
        let phase_of = |rows: &[&[u8; PERIOD]]| {
            let period = rows.len();
            let fits = [width, height].iter().all(|side| *side > 0 && side.is_multiple_of(period));
            let mut phases = (0..period * period).map(|at| [at % period, at / period]);
            phases.find(|[left, top]| {
                let agrees =
                    |x, y| b"RGB".get(colour(x, y)) == Some(&rows[(top + y) % period][(left + x) % period]);
                fits && (0..height).all(|y| (0..width).all(|x| agrees(x, y)))
            })
        };
        let bayer = phase_of(&BAYER);
        bayer.or_else(|| phase_of(&X_TRANS))?;
        let colours = from_fn(|y| from_fn(|x| colour(x % width, y % height)));
        let weights = Box::new(from_fn(|y| from_fn(|x| weights(&colours, x, y))));
        Some(Self { colours, weights, is_x_trans: bayer.is_none(), margin: bayer.unwrap_or([0, 0]) })
    }

    /// The colours of row `y`, from column `x` on.
    pub fn colours(&self, x: usize, y: usize) -> impl Iterator<Item = usize> {
        self.colours[y % PERIOD].iter().copied().cycle().skip(x % PERIOD)
    }

    /// [`Self::interpolate`] as plain data.
    pub fn spread(&self) -> Spread<'_> {
        Spread::Interpolate { colours: &self.colours, is_x_trans: self.is_x_trans, margin: self.margin }
    }

    /// The first site and the step of a square grid of green sites.
    pub fn green_grid(&self) -> ([usize; 2], usize) {
        let column = self.colours[0].iter().position(|colour| *colour == GREEN).unwrap_or(0);
        ([column, 0], if self.is_x_trans { 3 } else { 2 })
    }

    /// Fills a row of pixels from `[x, y]` rightwards. A site keeps its own value, and each other colour is
    /// the weighted mean of its sites among the 3x3 around. `sites` appends the values of some columns of a row.
    pub fn interpolate(
        &self,
        size: [usize; 2],
        [x, y]: [isize; 2],
        rgb: &mut [[f32; 3]],
        sites: impl Fn(Range<usize>, usize, &mut Vec<f32>),
    ) {
        let lines = [y - 1, y, y + 1].map(|y| {
            let mut line = Vec::with_capacity(rgb.len() + 2);
            while line.len() < rgb.len() + 2 {
                let next = [x - 1 + line.len() as isize, y];
                let ([first, row], count) = match inside(next, size) {
                    Some(site) => (site, rgb.len() + 2 - line.len()),
                    None => (self.stand_in(next, size), 1),
                };
                sites(first..(first + count).min(size[0]), row, &mut line);
            }
            line
        });
        let weights = self.weights[phase(y)].iter().cycle().skip(phase(x));
        let around = lines[0].windows(3).zip(lines[1].windows(3)).zip(lines[2].windows(3));
        for ((pixel, weights), ((above, level), below)) in rgb.iter_mut().zip(weights).zip(around) {
            let weigh = |weights: &[[f32; 4]; 3], line: &[f32]| -> [f32; 4] {
                from_fn(|lane| {
                    weights[0][lane] * line[0] + weights[1][lane] * line[1] + weights[2][lane] * line[2]
                })
            };
            let sums = [weigh(&weights[0], above), weigh(&weights[1], level), weigh(&weights[2], below)];
            *pixel = from_fn(|colour| sums[0][colour] + sums[1][colour] + sums[2][colour]);
        }
    }

    /// Beyond an edge the pattern goes on by whole periods. Bayer's sites take the values of a period further
    /// in, which mirrors them. X-Trans's period is too long for that, so they take the nearest of their colour.
    fn stand_in(&self, [x, y]: [isize; 2], size: [usize; 2]) -> [usize; 2] {
        let (step, reach) = if self.is_x_trans { (1, 3) } else { (2, 2) };
        let offsets = || (-reach..=reach).step_by(step);
        let colour = |x: isize, y: isize| self.colours[phase(y)][phase(x)];
        let around = offsets().flat_map(|down| offsets().map(move |across| (across, down)));
        let alike = around.filter(|(across, down)| colour(x + across, y + down) == colour(x, y));
        let sites = alike.filter_map(|(across, down)| {
            Some((across * across + down * down, inside([x + across, y + down], size)?))
        });
        sites.min().expect("a mosaic is at least a period wide and high").1
    }
}

fn phase(at: isize) -> usize {
    at.rem_euclid(PERIOD as isize) as usize
}

fn inside([x, y]: [isize; 2], [width, height]: [usize; 2]) -> Option<[usize; 2]> {
    Some([x.try_into().ok()?, y.try_into().ok()?]).filter(|[x, y]| *x < width && *y < height)
}

fn weights(colours: &[[usize; PERIOD]; PERIOD], x: usize, y: usize) -> Weights {
    const TENT: [f32; 3] = [1.0, 2.0, 1.0];
    let colour_at = |column: usize, row: usize| {
        colours[(y + row + PERIOD - 1) % PERIOD][(x + column + PERIOD - 1) % PERIOD]
    };
    let share = |column: usize, row: usize, colour: usize| {
        let counts = colour_at(column, row) == colour && (colours[y][x] != colour || (column, row) == (1, 1));
        if counts { TENT[column] * TENT[row] } else { 0.0 }
    };
    let total = |colour| (0..9).map(|at| share(at % 3, at / 3, colour)).sum::<f32>().max(1.0);
    from_fn(|row| from_fn(|column| from_fn(|colour| share(column, row, colour) / total(colour))))
}

/// An area with all the sites that interpolating it reads.
pub fn surroundings(Crop { origin, size }: Crop, mosaic: [usize; 2]) -> Crop {
    let start = origin.map(|at| at.saturating_sub(PERIOD));
    let size = [0, 1].map(|axis| (origin[axis] + size[axis] + PERIOD).min(mosaic[axis]) - start[axis]);
    Crop { origin: start, size }
}
