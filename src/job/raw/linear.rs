//! Files whose pixels have all their colours already, which are denoised like any linear picture.

use rayon::prelude::*;

use super::{Restored, Shot, levels};
use crate::Error;
use crate::engine::Runner;
use crate::job::Summary;
use crate::job::{Request, Work};
use crate::measure::Known;
use crate::picture::{Crop, Depth, Geometry};

pub fn restore(
    shot: &Shot,
    area: Crop,
    request: &Request,
    run: &mut Runner,
) -> Result<(Restored, Summary), Error> {
    let (samples, grey) = (shot.samples.view(), shot.samples.layout.grey);
    let balance = shot.colour.balance[..samples.layout.colours()].repeat(samples.layout.width);
    let mut noisy = levels::blank(samples.size(), grey, Depth::F32)?;
    noisy.rows_mut().for_each(|(y, row)| {
        let lights =
            levels::row(&samples, y).iter().zip(&balance).map(|(sample, gain)| levels::light(*sample) * gain);
        bytemuck::cast_slice_mut(row).iter_mut().zip(lights).for_each(|(to, light)| *to = light);
    });
    let mut clean = noisy.part(area).copy(Depth::F32)?;
    let (known, geometry) = (Known { linear: true, ..Known::default() }, Geometry::crop(noisy.size(), area));
    let summary = request.fill(
        Work { input: noisy.view(), neighbours: &[], known, geometry, result: clean.view_mut() },
        run,
    )?;
    drop(noisy);

    let mut pixels = samples.part(area).copy(Depth::U16)?;
    pixels.rows_mut().for_each(|(y, row)| {
        let lights = bytemuck::cast_slice::<_, f32>(clean.row(y)).iter().zip(&balance);
        for (sample, (light, gain)) in bytemuck::cast_slice_mut(row).iter_mut().zip(lights) {
            // An editor knows a blown highlight by the white level.
            *sample = if *sample == levels::WHITE { levels::WHITE } else { levels::sample(light / gain) };
        }
    });
    Ok((Restored { pixels, origin: area.origin }, summary))
}
