//! Where a deep picture is perfectly smooth, as a height map or a rendered ramp is, Catmull-Rom is exact to a
//! count. The network's own errors are some tens of counts, and would show as stripes. So its change is left out.

use rayon::prelude::*;

use crate::measure::{Curve, show_row};
use crate::picture::{Alpha, Buffer, Depth, Layout, PictureError, Raster, View};

/// Fourth differences, in levels of 255, between which the change fades in. Noise of 0.06 levels gives the second.
const ROUGHNESS: [f32; 2] = [0.1, 0.5];
/// How far a rough pixel's change reaches.
const REACH: usize = 2;

/// For each small pixel, the share of the change that is applied. `None` if that is all of it everywhere.
pub fn shares(small: View, curve: &Curve) -> Result<Option<Raster>, PictureError> {
    const BAND: usize = 64;
    let (_span, [width, height]) = (tracing::info_span!("find smooth areas").entered(), small.size());
    if width.min(height) < 5 {
        return Ok(None);
    }
    let mut rough = vec![0u8; width * height];
    rough.par_chunks_mut(BAND * width).enumerate().for_each(|(band, rows)| {
        // A pixel near an edge takes the nearest five that there are.
        let start = |at: usize, side: usize| at.saturating_sub(2).min(side - 5);
        let first = start(band * BAND, height);
        let shown = (first..height.min(first + BAND + 4)).map(|y| {
            let mut row = vec![[0.0; 3]; width];
            show_row(small, y, curve, &mut row);
            row
        });
        let shown = Vec::from_iter(shown);
        for (row, y) in rows.chunks_mut(width).zip(band * BAND..) {
            let (own, column) = (&shown[y - first], &shown[start(y, height) - first..][..5]);
            for (x, share) in row.iter_mut().enumerate() {
                let across = &own[start(x, width)..][..5];
                let roughness = fourth_difference(|at| across[at]).max(fourth_difference(|at| column[at][x]));
                *share = (255.0 * (255.0 * roughness - ROUGHNESS[0]) / (ROUGHNESS[1] - ROUGHNESS[0])) as u8;
            }
        }
    });
    let layout = Layout { width, height, grey: true, alpha: Alpha::None, depth: Depth::U8 };
    let mut shares = Raster::packed(layout, Buffer::zeroed(layout.bytes())?);
    let around = |at: usize, side: usize| at.saturating_sub(REACH)..side.min(at + REACH + 1);
    shares.rows_mut().for_each(|(y, row)| {
        let mut most = vec![0; width];
        for other in around(y, height) {
            most.iter_mut().zip(&rough[other * width..]).for_each(|(most, share)| *most = *share.max(most));
        }
        row.iter_mut()
            .enumerate()
            .for_each(|(x, share)| *share = most[around(x, width)].iter().copied().fold(0, u8::max));
    });
    Ok(shares.bytes.iter().any(|share| *share < u8::MAX).then_some(shares))
}

/// The largest among the channels.
fn fourth_difference(pixel: impl Fn(usize) -> [f32; 3]) -> f32 {
    let [a, b, c, d, e] = std::array::from_fn(pixel);
    (0..3).map(|at| (a[at] + e[at] - 4.0 * (b[at] + d[at]) + 6.0 * c[at]).abs()).fold(0.0, f32::max)
}
