//! GeoTIFF's map from pixels to the ground.

use super::Geometry;
use super::directory::{Directory, tag};

const RASTER_TYPE_KEY: u64 = 1025;
const PIXEL_IS_POINT: u64 = 2;

pub fn follow(main: &mut Directory, geometry: &Geometry) {
    let is_point = |key: &[u64]| matches!(key, [RASTER_TYPE_KEY, 0, _, PIXEL_IS_POINT]);
    let edge = if main.numbers(tag::GEO_KEYS).chunks(4).any(is_point) { -0.5 } else { 0.0 };
    let (mut scale, mut ties) = (main.doubles(tag::PIXEL_SCALE), main.doubles(tag::TIE_POINTS));
    // Each tie is a column, a row and a level, and the place that they have on the ground.
    for axis in 0..2 {
        if ties.len() == 6 && scale.len() >= 2 {
            // Many readers take the one tie for the corner, so its pixel stays. North is up.
            let step = [scale[0], -scale[1]][axis];
            ties[3 + axis] += step * (geometry.back(axis, edge, ties[axis]) - ties[axis]);
        } else {
            ties.chunks_exact_mut(6).for_each(|tie| tie[axis] = geometry.forward(axis, edge, tie[axis]));
        }
    }
    scale.iter_mut().take(2).enumerate().for_each(|(axis, side)| *side /= geometry.ratio(axis));

    let mut matrix = main.doubles(tag::MODEL_TRANSFORMATION);
    for row in matrix.chunks_exact_mut(4) {
        for axis in 0..2 {
            row[3] += row[axis] * geometry.back(axis, edge, 0.0);
            row[axis] /= geometry.ratio(axis);
        }
    }
    // A satellite's polynomials work on rows and columns less an offset and over a scale.
    let mut polynomials = main.doubles(tag::RATIONAL_POLYNOMIALS);
    if polynomials.len() > 8 {
        for (axis, offset, scale) in [(1, 2, 7), (0, 3, 8)] {
            polynomials[offset] = geometry.forward(axis, -0.5, polynomials[offset]);
            polynomials[scale] *= geometry.ratio(axis);
        }
    }
    let tags = [tag::PIXEL_SCALE, tag::TIE_POINTS, tag::MODEL_TRANSFORMATION, tag::RATIONAL_POLYNOMIALS];
    for (tag, values) in tags.into_iter().zip([scale, ties, matrix, polynomials]) {
        if !values.is_empty() {
            main.set_doubles(tag, &values);
        }
    }
}
