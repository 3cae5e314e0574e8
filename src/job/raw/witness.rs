//! Compares a shot's colours with those of the camera's own preview. Few of the cameras that `rawler` knows can be
//! tested here, and this notices a wrong balance, pattern or black level in any of them.

use memchr::memmem::{find, find_iter};
use rawler::imgop::matrix::multiply_row1;

use super::pattern::PERIOD;
use super::tags::Tags;
use super::{Shot, levels, tag};
use crate::measure::probes::quantile;
use crate::picture::metadata::directory::Directory;
use crate::picture::metadata::first_picture;
use crate::picture::{Images, Picture, to_linear};

/// A larger preview takes too long to decode. Nearly every file has a small one.
const MOST_PIXELS: u64 = 2_500_000;
const HEADER_BYTES: usize = 1 << 20;
const CELLS_A_SIDE: usize = 32;
/// Between two casts: a third more red or blue.
const FAR_APART: f32 = 0.3;
/// A camera's curve and its saturation make a preview's cast this many times the shot's.
const CONTRASTS: [f32; 2] = [0.7, 2.5];
pub const WARNING: &str = "its colours are far from those of the camera's own preview, so d4r may have misread \
                           the file: compare the two, and if they differ, convert it to DNG first";

/// A picture's usual red and blue, as logarithms of their ratios to green.
#[derive(Clone, Copy, Debug)]
pub struct Cast([f32; 2]);

impl Cast {
    /// `lights` are linear sRGB. Also gives how much the hues vary.
    fn of(lights: impl Iterator<Item = [f32; 3]>) -> Option<(Self, f32)> {
        let lights = Vec::from_iter(lights);
        let darkest = 0.05 * quantile(lights.iter().map(|rgb| rgb[1]), 0.95);
        let ratios = |rgb: &[f32; 3]| [0, 2].map(|at| (rgb[at] / rgb[1]).clamp(0.1, 10.0).ln());
        let ratios = Vec::from_iter(lights.iter().filter(|rgb| rgb[1] > darkest.max(1e-4)).map(ratios));
        let at = |share| [0, 1].map(|axis| quantile(ratios.iter().map(|pair| pair[axis]), share));
        let spread = (at(0.95)[0] - at(0.05)[0]).max(at(0.95)[1] - at(0.05)[1]);
        // A median would jump between a scene's colours.
        let mean = [0, 1].map(|axis| ratios.iter().map(|pair| pair[axis]).sum::<f32>() / ratios.len() as f32);
        (8 * ratios.len() > CELLS_A_SIDE * CELLS_A_SIDE).then_some((Self(mean), spread))
    }

    /// `None` if there is no preview that says anything: it may be black and white, or an editor's.
    pub fn of_preview(file: &[u8], tags: &Tags) -> Option<Self> {
        let _span = tracing::info_span!("read preview").entered();
        if tags.main.bytes(tag::XMP).is_some_and(|xmp| find(xmp, b"crs:Temperature").is_some()) {
            return None;
        }
        let images = Images::of(&file.into()).directories;
        let starts = images
            .iter()
            .flat_map(|image| [tag::THUMBNAIL[0], tag::STRIP_OFFSETS].map(|tag| image.number(tag)));
        let found = find_iter(&file[..file.len().min(HEADER_BYTES)], b"\xFF\xD8\xFF");
        let starts = starts.flatten().map(|start| start as usize).chain(found).take(16);
        let jpeg = |start: usize| {
            let rest = file.get(start..).filter(|rest| rest.starts_with(b"\xFF\xD8\xFF"))?;
            let size = imagesize::blob_size(rest)
                .ok()
                .filter(|size| (size.width * size.height) as u64 <= MOST_PIXELS);
            let picture =
                Picture::decode(&rest[size.and_then(|_| first_picture(rest))?], MOST_PIXELS, &mut |_, _| {
                    Ok(())
                });
            picture.ok().map(|picture| (picture.size(), picture.rgb()))
        };
        let ([width, height], rgb) = images
            .iter()
            .find_map(|image| plain_thumbnail(file, image))
            .or_else(|| starts.into_iter().find_map(jpeg))?;
        let colours = grid([width, height]).map(|[x, y]| rgb.as_chunks::<3>().0[y * width + x]);
        let unclipped = colours.filter(|rgb| rgb.iter().all(|value| *value < 0.98));
        Self::of(unclipped.map(|rgb| rgb.map(to_linear)))
            .filter(|(_, spread)| *spread > 0.15)
            .map(|(cast, _)| cast)
    }

    pub fn disagrees_with(self, shot: &Shot) -> bool {
        let (frame, colours) = (shot.samples.part(shot.frame), shot.samples.layout.colours());
        let light = |[left, top]: [usize; 2]| {
            let mut sums = [[0.0; 2]; 3];
            for y in top..top + PERIOD {
                let [x, site_row] = [shot.frame.origin[0] + left, shot.frame.origin[1] + y];
                let channels: Vec<_> = match &shot.pattern {
                    Some(pattern) => pattern.colours(x, site_row).take(PERIOD).collect(),
                    None => [0, 1, 2].repeat(PERIOD),
                };
                for (sample, channel) in levels::row(&frame, y)[left * colours..].iter().zip(channels) {
                    let [sum, count] = sums[channel];
                    sums[channel] =
                        [sum + levels::light(Some(*sample).filter(|it| *it < levels::WHITE)?), count + 1.0];
                }
            }
            let camera = [0, 1, 2].map(|at| sums[at][0] / sums[at][1] * shot.colour.balance[at]);
            Some(multiply_row1(&shot.colour.to_srgb, &camera))
        };
        let has_colour =
            (shot.pattern.is_some() || colours == 3) && frame.size().iter().all(|side| *side > PERIOD);
        let own =
            has_colour.then(|| Self::of(grid(frame.size().map(|side| side - PERIOD)).filter_map(light)));
        let Some((Self(own), _)) = own.flatten() else { return false };
        let [red, blue] = self.0;
        let nearest = (own[0] * red + own[1] * blue) / (red * red + blue * blue).max(1e-6);
        let share = nearest.clamp(1.0 / CONTRASTS[1], 1.0 / CONTRASTS[0]);
        tracing::debug!("the shot's cast is {own:?}, and its preview's {:?}", self.0);
        (own[0] - share * red).hypot(own[1] - share * blue) > FAR_APART
    }
}

fn grid(size: [usize; 2]) -> impl Iterator<Item = [usize; 2]> {
    let place = move |cell: usize, axis: usize| (2 * cell + 1) * size[axis] / (2 * CELLS_A_SIDE);
    (0..CELLS_A_SIDE * CELLS_A_SIDE)
        .map(move |cell| [place(cell % CELLS_A_SIDE, 0), place(cell / CELLS_A_SIDE, 1)])
}

/// Uncompressed RGB of 8 bits, as NEF and DNG have it.
fn plain_thumbnail(file: &[u8], image: &Directory) -> Option<([usize; 2], Vec<f32>)> {
    let tags = [tag::COMPRESSION, tag::PHOTOMETRIC, tag::BITS_PER_SAMPLE, tag::SAMPLES_PER_PIXEL];
    (tags.map(|tag| image.number(tag)) == [1, 2, 8, 3].map(Some)).then_some(())?;
    let [width, height] = [image.number(tag::WIDTH)?, image.number(tag::HEIGHT)?].map(|side| side as usize);
    let pixels = width.checked_mul(height).filter(|pixels| (1..=MOST_PIXELS as usize).contains(pixels))?;
    let samples = file.get(image.number(tag::STRIP_OFFSETS)? as usize..)?.get(..3 * pixels)?;
    Some(([width, height], samples.iter().map(|sample| f32::from(*sample) / 255.0).collect()))
}
