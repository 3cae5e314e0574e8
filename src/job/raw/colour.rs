//! What a camera's red, green and blue mean.

use std::fmt;

use rawler::imgop::matrix::{
    IDENTITY_MATRIX_3, multiply, multiply_row1, normalize, pseudo_inverse, transform_1d,
};
use rawler::imgop::xyz::{CIE_1931_TRISTIMULUS_D65, Illuminant, SRGB_TO_XYZ_D65, xy_to_XYZ};

use super::tag;
use super::tags::reals;
use crate::picture::metadata::directory::Directory;

pub type Matrix = [[f32; 3]; 3];

pub struct Colour {
    /// The gains that make a grey thing grey, with green's at 1.
    pub balance: [f32; 3],
    /// From balanced camera colours to linear sRGB.
    pub to_srgb: Matrix,
    pub warnings: Vec<Missing>,
}

pub enum Missing {
    Balance,
    Matrix,
}

impl Colour {
    pub fn of(main: &Directory, is_monochrome: bool) -> Self {
        let mut colour = Self { balance: [1.0; 3], to_srgb: IDENTITY_MATRIX_3, warnings: Vec::new() };
        if is_monochrome {
            return colour;
        }
        let from_xyz = daylight_matrix(main);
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
}

/// From XYZ to the camera's colours: the one of a DNG's two matrices that is for the cooler light.
fn daylight_matrix(main: &Directory) -> Option<Matrix> {
    use Illuminant::{A, D65, IsoStudioTungsten, Tungsten};
    let rank = |slot: &usize| {
        let is = |light: Illuminant| main.number(tag::ILLUMINANTS[*slot]) == Some(light as u64);
        (!(is(A) || is(Tungsten) || is(IsoStudioTungsten)), is(D65))
    };
    let slot = (0..2).filter(|slot| main.has(tag::COLOUR_MATRICES[*slot])).max_by_key(rank)?;
    let mut matrix: Matrix = transform_1d(&reals(main, tag::COLOUR_MATRICES[slot]))?;
    for (row, gain) in matrix.iter_mut().zip(reals(main, tag::ANALOG_BALANCE)) {
        *row = row.map(|value| value * gain);
    }
    Some(matrix)
}

impl fmt::Display for Missing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Balance => "the file has no white balance: daylight is assumed",
            Self::Matrix => "the file has no colour matrix: the camera's colours are taken for sRGB",
        })
    }
}
