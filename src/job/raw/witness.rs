//! Compares a shot with the camera's own preview: for the tones of a developed picture, and as a check. Few of the cameras that `rawler` knows can be
//! tested here, and this notices a wrong balance, pattern or black level in any of them.

use memchr::memmem::{find, find_iter};
use rawler::imgop::matrix::multiply_row1;

use super::pattern::PERIOD;
use super::tags::Tags;
use super::tone::{SHARES, Tone};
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
struct Cast([f32; 2]);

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

    fn is_far_from(self, preview: Self) -> bool {
        let (Self(own), Self([red, blue])) = (self, preview);
        let nearest = (own[0] * red + own[1] * blue) / (red * red + blue * blue).max(1e-6);
        let share = nearest.clamp(1.0 / CONTRASTS[1], 1.0 / CONTRASTS[0]);
        tracing::debug!("the shot's cast is {own:?}, and its preview's {:?}", preview.0);
        (own[0] - share * red).hypot(own[1] - share * blue) > FAR_APART
    }
}

pub struct Preview {
    size: [usize; 2],
    rgb: Vec<f32>,
}

impl Preview {
    /// `None` for an editor's, which may look like anything.
    pub fn find(file: &[u8], tags: &Tags) -> Option<Self> {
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
        let (size, rgb) = images
            .iter()
            .find_map(|image| plain_thumbnail(file, image))
            .or_else(|| starts.into_iter().find_map(jpeg))?;
        Some(Self { size, rgb })
    }

    pub fn compare(&self, shot: &mut Shot) {
        let (own, seen) = (shot_cells(shot), self.cells(shot.frame.size));
        let unclipped =
            |cells: &[Cell]| Cast::of(cells.iter().filter(|cell| !cell.is_clipped).map(|cell| cell.light));
        // A preview in black and white, toned or not, says nothing of colours.
        if let Some(((own, _), (seen, 0.15..))) = unclipped(&own).zip(unclipped(&seen)) {
            shot.is_unlike_its_preview = !shot.is_monochrome() && own.is_far_from(seen);
        }
        let seen = SHARES.map(|share| quantile(seen.iter().map(Cell::luminance), share));
        let is_usable = !own.is_empty() && seen[1] > 0.0 && !shot.is_unlike_its_preview;
        shot.tone = is_usable.then(|| Tone::fitted(&Vec::from_iter(own.iter().map(Cell::luminance)), seen));
        tracing::debug!("{:?}", shot.tone);
    }

    /// Without the black bars that fit a frame of this size into a thumbnail.
    fn cells(&self, frame: [usize; 2]) -> Vec<Cell> {
        let [width, height] = self.size;
        let [long, short] = [frame[0].max(frame[1]), frame[0].min(frame[1])];
        let [across, down] = if width < height { [short, long] } else { [long, short] };
        let size = [width.min(height * across / down).max(1), height.min(width * down / across).max(1)];
        let cell = |[x, y]: [usize; 2]| {
            let rgb =
                self.rgb.as_chunks::<3>().0[(y + (height - size[1]) / 2) * width + x + (width - size[0]) / 2];
            Cell { light: rgb.map(to_linear), is_clipped: rgb.iter().any(|value| *value >= 0.98) }
        };
        grid(size).map(cell).collect()
    }
}

struct Cell {
    /// In sRGB's primaries, with white at 1.
    light: [f32; 3],
    is_clipped: bool,
}

impl Cell {
    fn luminance(&self) -> f32 {
        0.2126 * self.light[0] + 0.7152 * self.light[1] + 0.0722 * self.light[2]
    }
}

/// Each is the mean of one period of the mosaic.
fn shot_cells(shot: &Shot) -> Vec<Cell> {
    let (frame, colours) = (shot.samples.part(shot.frame), shot.samples.layout.colours());
    let ceiling = shot.colour.balance.into_iter().fold(1.0, f32::min);
    let cell = |[left, top]: [usize; 2]| {
        let (mut sums, mut is_clipped) = ([[0.0; 2]; 3], false);
        for y in top..top + PERIOD {
            let channels: Vec<_> = match &shot.pattern {
                Some(pattern) => pattern
                    .colours(shot.frame.origin[0] + left, shot.frame.origin[1] + y)
                    .take(PERIOD)
                    .collect(),
                None => [0, 1, 2].repeat(PERIOD * colours / 3),
            };
            for (sample, channel) in levels::row(&frame, y)[left * colours..].iter().zip(channels) {
                sums[channel] = [sums[channel][0] + levels::light(*sample), sums[channel][1] + 1.0];
                is_clipped |= *sample == levels::WHITE;
            }
        }
        let camera = [0, 1, 2].map(|at| sums[at][0] / sums[at][1] * shot.colour.balance[at] / ceiling);
        Cell { light: multiply_row1(&shot.colour.to_srgb, &camera), is_clipped }
    };
    let has_room = frame.size().iter().all(|side| *side > PERIOD);
    has_room.then(|| grid(frame.size().map(|side| side - PERIOD)).map(cell)).into_iter().flatten().collect()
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
