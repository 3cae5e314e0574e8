//! Makes a DNG as bright as its original in editors that disagree about the camera's white level.
//!
//! LibRaw and RawTherapee take a higher one for some cameras than darktable does, and none of them reads a DNG's
//! baseline exposure. But only darktable applies the first list of opcodes. So the samples are stored on the scale
//! of the other two, and a table in that list takes them back to the true one.

use rawler::RawImage;
use rayon::prelude::*;

use super::levels;
use crate::picture::Raster;

/// The white level that LibRaw and RawTherapee take, of the cameras where that has been measured.
const OVERRATED: [(&str, f32); 1] = [("Canon EOS 30D", 4095.0)];
/// At the edge of a blown area, the network leaves a clipped channel just below white.
const CLIPPED: f32 = 0.98;

/// How many times the sensor's range is the one that those editors assume.
#[derive(Clone, Copy)]
pub struct Headroom(f32);

impl Headroom {
    pub fn of(image: &RawImage) -> Option<Self> {
        let (_, assumed) = OVERRATED.iter().find(|(model, _)| *model == image.model)?;
        let (white, black) = (*image.whitelevel.as_vec().first()?, *image.blacklevel.as_vec().first()?);
        let ratio = (assumed - black) / (white - black);
        (1.01..2.0).contains(&ratio).then_some(Self(ratio))
    }

    /// A clipped channel goes on rising with the brightest one, or it would show as pink where the table is ignored.
    /// The table cuts that off again.
    pub fn make_room(self, pixels: &mut Raster, balance: [f32; 3]) {
        pixels.rows_mut().for_each(|(_, row)| {
            for pixel in bytemuck::cast_slice_mut::<_, [u16; 3]>(row) {
                let lights = pixel.map(levels::light);
                let brightest = match lights.iter().all(|light| *light >= CLIPPED) {
                    true => f32::INFINITY,
                    false => (0..3).map(|at| lights[at] * balance[at]).fold(0.0, f32::max),
                };
                let light =
                    |at: usize| if lights[at] < CLIPPED { lights[at] } else { brightest / balance[at] };
                *pixel = [0, 1, 2].map(|at| levels::sample(light(at) / self.0));
            }
        });
    }

    /// A list of one `MapTable` for a picture of this `size`, with these stored levels.
    pub fn opcodes(self, size: [usize; 2], [black, white]: [u16; 2]) -> Vec<u8> {
        const MAP_TABLE: u32 = 7;
        let [black, white] = [black, white].map(f32::from);
        // The last entry stands for all higher samples.
        let count = (black + (white - black) / self.0).ceil() as u32 + 1;
        let entry = |stored: u32| (black + (stored as f32 - black) * self.0).round().clamp(0.0, white) as u16;
        // The area, three planes from the first, and every row and column.
        let parameters = [0, 0, size[1] as u32, size[0] as u32, 0, 3, 1, 1, count];
        let head = [1, MAP_TABLE, super::opcodes::DNG_1_3, 0, 4 * parameters.len() as u32 + 2 * count];
        let words = head.into_iter().chain(parameters).flat_map(u32::to_be_bytes);
        words.chain((0..count).map(entry).flat_map(u16::to_be_bytes)).collect()
    }
}
