//! What a restored mosaic takes back from the sensor's samples: some of their noise, and their clipping.

use rayon::prelude::*;

use super::pattern::Pattern;
use super::{Restored, levels};
use crate::job::Blend;
use crate::picture::View;

/// The network has taken a clipped site for a hot one if it has pulled it below this light.
const HOT_BELOW: f32 = 0.8;

/// Adds the noise that the blend asks to keep. That is what each site lost, spread over the pixels
/// around it. It holds none of the scene, so no zippers come back with it.
pub fn keep_noise(mosaic: View, pattern: &Pattern, balance: [f32; 3], restored: &mut Restored, blend: Blend) {
    if blend == Blend::FULL {
        return;
    }
    let _span = tracing::info_span!("keep noise").entered();
    let ([left, top], size @ [width, height]) = (restored.origin, restored.pixels.size());
    let (clean, mut noise) = (restored.pixels.view(), vec![0.0; width * height]);
    noise.par_chunks_mut(width).enumerate().for_each(|(y, noise)| {
        let sites = levels::row(&mosaic, top + y)[left..].iter().zip(pattern.colours(left, top + y));
        let pixels = levels::row(&clean, y).chunks_exact(3);
        for ((noise, (sample, colour)), pixel) in noise.iter_mut().zip(sites).zip(pixels) {
            *noise = levels::light(*sample) - levels::light(pixel[colour]);
        }
    });

    // Brightness and colour are told apart under the white balance.
    let removed = blend.mix(false);
    let kept: [[f32; 3]; 3] = std::array::from_fn(|to| {
        std::array::from_fn(|from| (f32::from(to == from) - removed[to][from]) * balance[from] / balance[to])
    });
    restored.pixels.rows_mut().for_each(|(y, row)| {
        let mut spread = vec![[0.0; 3]; width];
        pattern.interpolate(
            mosaic.size(),
            [left as isize, (top + y) as isize],
            &mut spread,
            |columns, y, line| {
                // Only the outermost pixels, which nobody has asked for, reach beyond the restored ones.
                let within =
                    |at: usize, start: usize, axis: usize| at.saturating_sub(start).min(size[axis] - 1);
                let noise = &noise[within(y, top, 1) * width..];
                line.extend(columns.map(|x| noise[within(x, left, 0)]));
            },
        );
        for (pixel, [red, green, blue]) in bytemuck::cast_slice_mut::<_, [u16; 3]>(row).iter_mut().zip(spread)
        {
            for (sample, [r, g, b]) in pixel.iter_mut().zip(kept) {
                *sample = levels::sample(levels::light(*sample) + r * red + g * green + b * blue);
            }
        }
    });
}

/// Puts a channel back at the white level where all its nearest sites were clipped. An editor knows a blown
/// highlight by that level, and shows it pink otherwise.
pub fn keep_clipping(mosaic: View, pattern: &Pattern, restored: &mut Restored) {
    let _span = tracing::info_span!("keep clipping").entered();
    let ([left, top], size @ [_, height]) = (restored.origin, mosaic.size());
    let has_clipped: Vec<_> =
        (0..height).into_par_iter().map(|y| levels::row(&mosaic, y).contains(&levels::WHITE)).collect();
    let is_near_clipping = |y: usize| has_clipped[y.saturating_sub(1)..height.min(y + 2)].contains(&true);
    restored.pixels.rows_mut().filter(|(y, _)| is_near_clipping(top + y)).for_each(|(y, row)| {
        let samples: &mut [u16] = bytemuck::cast_slice_mut(row);
        let mut shares = vec![[0.0; 3]; samples.len() / 3];
        pattern.interpolate(size, [left as isize, (top + y) as isize], &mut shares, |columns, y, line| {
            line.extend(
                levels::row(&mosaic, y)[columns].iter().map(|sample| f32::from(*sample == levels::WHITE)),
            );
        });
        for (sample, share) in samples.iter_mut().zip(shares.as_flattened()) {
            let is_clipped = (*share > 0.99) & (*sample > levels::sample(HOT_BELOW));
            *sample = if is_clipped { levels::WHITE } else { *sample };
        }
    });
}
