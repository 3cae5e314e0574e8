//! What a camera's red, green and blue mean.

use std::fmt;

use rawler::imgop::matrix::{
    IDENTITY_MATRIX_3, multiply, multiply_row1, normalize, pseudo_inverse, transform_1d,
};
use rawler::imgop::xyz::{CIE_1931_TRISTIMULUS_D65, Illuminant, SRGB_TO_XYZ_D65, xy_to_XYZ};

use super::tag;
use super::tags::reals;
use crate::WhiteBalance;
use crate::picture::metadata::directory::Directory;

pub type Matrix = [[f32; 3]; 3];

pub struct Colour {
    /// The gains that make a grey thing grey, with green's at 1.
    pub balance: [f32; 3],
    /// From balanced camera colours to linear sRGB.
    pub to_srgb: Matrix,
    pub warnings: Vec<Missing>,
    /// From XYZ to the camera's colours, under tungsten light and in daylight.
    matrices: Option<[Matrix; 2]>,
}

pub enum Missing {
    Balance,
    Matrix,
}

impl Colour {
    pub fn of(main: &Directory, is_monochrome: bool) -> Self {
        let mut colour =
            Self { balance: [1.0; 3], to_srgb: IDENTITY_MATRIX_3, warnings: Vec::new(), matrices: None };
        if is_monochrome {
            return colour;
        }
        colour.matrices = matrices(main);
        let from_xyz = colour.matrices.map(|[_, daylight]| daylight);
        // A matrix whose rows are scaled to keep white is the same under any balance.
        let to_srgb = from_xyz.map(|matrix| pseudo_inverse(normalize(multiply(&matrix, &SRGB_TO_XYZ_D65))));
        match to_srgb.filter(|matrix| matrix.as_flattened().iter().all(|value| value.is_finite())) {
            Some(matrix) => colour.to_srgb = matrix,
            None => colour.warnings.push(Missing::Matrix),
        }

        let balance = |neutral: [f32; 3]| {
            Some(neutral.map(|channel| neutral[1] / channel))
                .filter(|gains| gains.iter().all(|gain| (0.01..100.0).contains(gain)))
        };
        let under = |white: [f32; 3]| balance(multiply_row1(&from_xyz?, &white));
        let as_shot = match (&reals(main, tag::AS_SHOT_NEUTRAL)[..], &reals(main, tag::AS_SHOT_WHITE_XY)[..])
        {
            (&[red, green, blue], _) => balance([red, green, blue]),
            (_, &[x, y]) if x > 0.0 && y > 0.0 => under(xy_to_XYZ(x, y)),
            _ => None,
        };
        colour.warnings.extend(as_shot.is_none().then_some(Missing::Balance));
        colour.balance = as_shot.or_else(|| under(CIE_1931_TRISTIMULUS_D65)).unwrap_or([1.0; 3]);
        colour
    }

    /// The gains, with green's at 1, for the user's choice or else as shot.
    pub fn balance_for(&self, choice: Option<WhiteBalance>) -> [f32; 3] {
        const TUNGSTEN: f32 = 2856.0;
        const DAYLIGHT: f32 = 6504.0;
        let gains = match choice {
            None => return self.balance,
            Some(WhiteBalance::Gains(gains)) => gains,
            Some(WhiteBalance::Kelvins(kelvins)) => {
                let [warm, cold] = self.matrices.unwrap_or([pseudo_inverse(SRGB_TO_XYZ_D65); 2]);
                let share = ((kelvins.recip() - DAYLIGHT.recip()) / (TUNGSTEN.recip() - DAYLIGHT.recip()))
                    .clamp(0.0, 1.0);
                let [warm, cold] = [warm, cold].map(|matrix| multiply_row1(&matrix, &white_of(kelvins)));
                [0, 1, 2].map(|at| (cold[at] + share * (warm[at] - cold[at])).max(0.02).recip())
            }
        };
        gains.map(|gain| gain / gains[1])
    }
}

/// XYZ of a lamp, or from 4,000 K on of daylight: the cubics of Kim and others, and of the CIE.
fn white_of(kelvins: f32) -> [f32; 3] {
    let cubic = |at: f32, weights: [f32; 4]| weights.iter().fold(0.0, |sum, weight| sum * at + weight);
    let x = cubic(
        1000.0 / kelvins,
        match kelvins {
            ..4000.0 => [-0.266_123_9, -0.234_358_9, 0.877_695_6, 0.179_91],
            ..7000.0 => [-4.607, 2.9678, 0.099_11, 0.244_063],
            _ => [-2.0064, 1.9018, 0.247_48, 0.237_04],
        },
    );
    let lamp = cubic(x, [-0.954_947_6, -1.374_185_9, 2.091_37, -0.167_488_67]);
    // Daylight is a little greener, and the one curve passes into the other.
    let share = ((kelvins - 4000.0) / 1000.0).clamp(0.0, 1.0);
    xy_to_XYZ(x, lamp + share * (cubic(x, [0.0, -3.0, 2.87, -0.275]) - lamp))
}

/// From XYZ to the camera's colours: for the warmest light that the file has, and for the one nearest to daylight.
fn matrices(main: &Directory) -> Option<[Matrix; 2]> {
    use Illuminant::{A, D65, IsoStudioTungsten, Tungsten};
    let rank = |slot: &usize| {
        let is = |light: Illuminant| main.number(tag::ILLUMINANTS[*slot]) == Some(light as u64);
        (!(is(A) || is(Tungsten) || is(IsoStudioTungsten)), is(D65))
    };
    let slots = || (0..2).filter(|slot| main.has(tag::COLOUR_MATRICES[*slot]));
    let read = |slot: usize| {
        let mut matrix: Matrix = transform_1d(&reals(main, tag::COLOUR_MATRICES[slot]))?;
        for (row, gain) in matrix.iter_mut().zip(reals(main, tag::ANALOG_BALANCE)) {
            *row = row.map(|value| value * gain);
        }
        Some(matrix)
    };
    let daylight = read(slots().max_by_key(rank)?)?;
    Some([slots().find(|slot| !rank(slot).0).and_then(read).unwrap_or(daylight), daylight])
}

impl fmt::Display for Missing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Balance => "the file has no white balance: daylight is assumed",
            Self::Matrix => "the file has no colour matrix: the camera's colours are taken for sRGB",
        })
    }
}
