//! From tables of radii to DNG's `WarpRectilinear`, which has a polynomial for each colour.

use super::radius;
use crate::job::raw::opcodes::DNG_1_3;
use crate::picture::Crop;

const WARP_RECTILINEAR: u32 = 1;
/// A reader that lacks the opcode may still open the file.
const OPTIONAL: u32 = 1;
const TERMS: usize = 4;
/// How far a polynomial may be from its table, as a share of the corner's radius: 7 pixels of 24 million.
const MOST_ERROR: f64 = 0.002;

/// Pairs of a radius and a factor, with straight lines between them.
pub struct Curve(Vec<[f64; 2]>);

impl Curve {
    /// `None` for what no lens has.
    pub fn new(knots: impl Iterator<Item = [f64; 2]>) -> Option<Self> {
        let knots = Vec::from_iter(knots);
        let is_sound = knots.len() > TERMS
            && knots.iter().all(|[at, factor]| (0.0..2.0).contains(at) && (0.6..1.4).contains(factor))
            && knots
                .is_sorted_by(|[one, first], [other, second]| one < other && one * first < other * second)
            && knots[knots.len() - 1][0] > 0.7;
        is_sound.then_some(Self(knots))
    }

    fn at(&self, radius: f64) -> f64 {
        let after = self.0.partition_point(|[at, _]| *at < radius).clamp(1, self.0.len() - 1);
        let [[from, first], [to, second]] = [self.0[after - 1], self.0[after]];
        first + (second - first) * ((radius - from) / (to - from)).clamp(0.0, 1.0)
    }

    /// The corrected radius that lands at the frame's corner: the largest that leaves no edge of the frame empty.
    fn reach(&self, frame: [usize; 2]) -> f64 {
        let on_sensor = Self(self.0.iter().map(|[at, factor]| [at * factor, *factor]).collect());
        let nearest_edge = frame[0].min(frame[1]) as f64 / 2.0 / radius(frame);
        let edges = (0..=64).map(|step| nearest_edge + (1.0 - nearest_edge) * f64::from(step) / 64.0);
        edges.map(|edge| on_sensor.at(edge).recip()).fold(self.0[self.0.len() - 1][0], f64::min)
    }
}

/// For red, green and blue: the weights of r, r³, r⁵ and r⁷ in the radius on the sensor, where r is 1 at the frame's corner.
pub struct Warp([[f64; TERMS]; 3]);

impl Warp {
    /// `None` if no polynomial is near enough.
    pub fn fitted(distortion: Option<Curve>, fringes: Option<[Curve; 2]>, frame: [usize; 2]) -> Option<Self> {
        let plain = || Curve::new(fringes.as_ref()?[0].0.iter().map(|[at, _]| [*at, 1.0]));
        let reach = distortion.as_ref().map_or(1.0, |curve| curve.reach(frame));
        let Curve(knots) = distortion.or_else(plain)?;
        let colour = |fringe: Option<&Curve>| {
            let point = |&[at, factor]: &[f64; 2]| {
                [at / reach, at * factor * fringe.map_or(1.0, |fringe| fringe.at(at * factor))]
            };
            least_squares(&Vec::from_iter(knots.iter().map(point)))
        };
        let [red, blue] = [0, 1].map(|at| fringes.as_ref().map(|both| &both[at]));
        Some(Self([colour(red)?, colour(None)?, colour(blue)?]))
    }

    /// A list of this one opcode. It counts in the `active` area, whose farthest pixel has a radius of 1.
    pub fn opcodes(&self, active: [usize; 2], frame: Crop) -> Vec<u8> {
        let last = active.map(|side| (side - 1) as f64);
        let centre = [0, 1].map(|axis| frame.origin[axis] as f64 + (frame.size[axis] - 1) as f64 / 2.0);
        let [across, down] = [0, 1].map(|axis| centre[axis].max(last[axis] - centre[axis]));
        let ratio = across.hypot(down) / radius(frame.size);
        let mut numbers = Vec::new();
        for weights in self.0 {
            numbers.extend((0..).zip(weights).map(|(term, weight)| weight * ratio.powi(2 * term)));
            // No tangential part.
            numbers.extend([0.0; 2]);
        }
        numbers.extend([0, 1].map(|axis| centre[axis] / last[axis]));
        let head =
            [1, WARP_RECTILINEAR, DNG_1_3, OPTIONAL, 4 + 8 * numbers.len() as u32, self.0.len() as u32];
        head.into_iter()
            .flat_map(u32::to_be_bytes)
            .chain(numbers.into_iter().flat_map(f64::to_be_bytes))
            .collect()
    }
}

/// The weights of the odd powers that come nearest to the points, if that is near enough.
fn least_squares(points: &[[f64; 2]]) -> Option<[f64; TERMS]> {
    let power = |at: f64, term: usize| at.powi(2 * term as i32 + 1);
    // The normal equations, each with its right side last. They are positive definite, and so need no pivoting.
    let mut rows: [[f64; TERMS + 1]; TERMS] = std::array::from_fn(|row| {
        std::array::from_fn(|column| {
            let other = |&[at, value]: &[f64; 2]| if column < TERMS { power(at, column) } else { value };
            points.iter().map(|point| power(point[0], row) * other(point)).sum()
        })
    });
    for term in 0..TERMS {
        let pivot = rows[term].map(|value| value / rows[term][term]);
        rows = rows.map(|row| std::array::from_fn(|column| row[column] - row[term] * pivot[column]));
        rows[term] = pivot;
    }
    let weights = rows.map(|row| row[TERMS]);
    let fitted = |at| (0..TERMS).map(|term| weights[term] * power(at, term)).sum::<f64>();
    points.iter().all(|&[at, value]| (fitted(at) - value).abs() < MOST_ERROR).then_some(weights)
}
