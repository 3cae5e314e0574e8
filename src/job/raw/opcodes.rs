//! A DNG's opcodes: the corrections that it leaves to its reader.
//!
//! Those of the first two lists address single sites of the mosaic, which a linear DNG no longer has, so
//! they are applied here. The third list stays in a DNG.

use rawler::{RawImage, RawImageData};
use rayon::prelude::*;

use super::{damaged, tag};
use crate::picture::PictureError;
use crate::picture::metadata::directory::Directory;

/// The version that brought opcodes.
pub const DNG_1_3: u32 = 0x0103_0000;
const BAD_VALUE: usize = 4;
const BAD_PLACES: usize = 5;
const TABLE: usize = 7;
const POLYNOMIAL: usize = 8;
const GAIN_MAP: usize = 9;

/// Big-endian, whatever the file is.
struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    fn bytes<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.0.split_off(..N)?.try_into().ok()
    }

    fn count(&mut self) -> Option<usize> {
        Some(u32::from_be_bytes(self.bytes()?) as usize)
    }

    fn double(&mut self) -> Option<f32> {
        Some(f64::from_be_bytes(self.bytes()?) as f32)
    }

    /// The file has the row first, and this gives the column first.
    fn pair<T>(&mut self, read: impl Fn(&mut Self) -> Option<T>) -> Option<[T; 2]> {
        let (y, x) = (read(self)?, read(self)?);
        Some([x, y])
    }

    fn list(&mut self, count: usize, read: impl Fn(&mut Self) -> Option<f32>) -> Option<Vec<f32>> {
        (0..count).map(|_| read(self)).collect::<Option<Vec<_>>>().filter(|list| !list.is_empty())
    }
}

/// Gives `take` each opcode's number and parameters. It says whether it knows the opcode, or `None` if
/// that is damaged.
fn read_list(
    sensor: &Directory,
    tag: u16,
    lost: &mut Vec<String>,
    mut take: impl FnMut(usize, Reader) -> Option<bool>,
) -> Result<(), PictureError> {
    let Some(mut list) = sensor.bytes(tag).map(Reader) else { return Ok(()) };
    let mut read = || {
        for _ in 0..list.count()? {
            let (number, _version, _flags, length) =
                (list.count()?, list.count()?, list.count()?, list.count()?);
            let name = match number {
                1 | 2 | 14 => "the correction of lens distortion or colour fringes".into(),
                3 => "the correction of vignetting".into(),
                _ => format!("DNG opcode {number}"),
            };
            if !take(number, Reader(list.0.split_off(..length)?))? && !lost.contains(&name) {
                lost.push(name);
            }
        }
        Some(())
    };
    read().ok_or_else(|| damaged("its opcodes cannot be read"))
}

/// Applies the tables of the first list, which are for integers as they are stored.
pub fn map_stored(sensor: &Directory, image: &mut RawImage) -> Result<(), PictureError> {
    let (size, channels, mut steps) = ([image.width, image.height], image.cpp, Vec::new());
    let RawImageData::Integer(samples) = &mut image.data else { return Ok(()) };
    read_list(sensor, tag::OPCODES[0], &mut Vec::new(), |number, reader| {
        if number == TABLE {
            steps.push(Step::read(number, reader, size)?);
        }
        Some(true)
    })?;
    let tables = Corrections { size, steps };
    if !tables.steps.is_empty() {
        samples.par_chunks_mut(size[0] * channels).enumerate().for_each(|(y, row)| {
            let mut shares = Vec::from_iter(row.iter().map(|sample| f32::from(*sample) / 65535.0));
            tables.apply([0, y], channels, &mut shares);
            row.iter_mut().zip(shares).for_each(|(sample, share)| *sample = (share * 65535.0).round() as u16);
        });
    }
    Ok(())
}

/// Gives each site that the first list marks as bad the mean of the nearest good ones of its colour.
pub fn repair_pixels(
    sensor: &Directory,
    image: &mut RawImage,
    lost: &mut Vec<String>,
) -> Result<(), PictureError> {
    let (width, height, mut bad) = (image.width, image.height, Vec::new());
    let is_mapped = matches!(image.data, RawImageData::Integer(_));
    let samples = match &mut image.data {
        RawImageData::Integer(samples) if samples.len() == width * height => &mut samples[..],
        _ => &mut [],
    };
    read_list(sensor, tag::OPCODES[0], lost, |number, mut reader| {
        if samples.is_empty() || !matches!(number, BAD_VALUE | BAD_PLACES) {
            return Some(number == TABLE && is_mapped);
        }
        bad.resize(samples.len(), false);
        let value_or_phase = reader.count()?;
        if number == BAD_VALUE {
            bad.iter_mut()
                .zip(&*samples)
                .for_each(|(bad, sample)| *bad |= usize::from(*sample) == value_or_phase);
            return Some(true);
        }
        let (points, rectangles) = (reader.count()?, reader.count()?);
        for index in 0..points + rectangles {
            let [left, top] = reader.pair(Reader::count)?;
            let [right, bottom] =
                if index < points { [left + 1, top + 1] } else { reader.pair(Reader::count)? };
            for row in bad.chunks_mut(width).take(bottom).skip(top) {
                row.iter_mut().take(right).skip(left).for_each(|bad| *bad = true);
            }
        }
        Some(true)
    })?;
    for at in (0..bad.len()).filter(|at| bad[*at]) {
        let (x, y) = (at % width, at / width);
        let around = [(x.wrapping_sub(2), y), (x + 2, y), (x, y.wrapping_sub(2)), (x, y + 2)];
        let inside = around.into_iter().filter(|&(x, y)| x < width && y < height).map(|(x, y)| y * width + x);
        let (sum, count) = inside
            .filter(|at| !bad[*at])
            .fold((0, 0), |(sum, count), at| (sum + u32::from(samples[at]), count + 1));
        samples[at] = sum.checked_div(count).map_or(samples[at], |mean| mean as u16);
    }
    Ok(())
}

/// The opcodes of one list that change each sample by itself.
pub struct Corrections {
    /// Of the active area.
    size: [usize; 2],
    steps: Vec<Step>,
}

struct Step {
    start: [usize; 2],
    end: [usize; 2],
    pitch: [usize; 2],
    channels: std::ops::Range<usize>,
    change: Change,
}

enum Change {
    Table(Vec<f32>),
    Polynomial(Vec<f32>),
    Gains(GainMap),
}

/// A grid over the picture, whose sides count as 1.
struct GainMap {
    points: [usize; 2],
    spacing: [f32; 2],
    origin: [f32; 2],
    planes: usize,
    gains: Vec<f32>,
}

impl Corrections {
    pub fn read(
        sensor: &Directory,
        tag: u16,
        size: [usize; 2],
        lost: &mut Vec<String>,
    ) -> Result<Self, PictureError> {
        let mut steps = Vec::new();
        read_list(sensor, tag, lost, |number, reader| {
            let is_known = matches!(number, TABLE | POLYNOMIAL | GAIN_MAP);
            if is_known {
                steps.push(Step::read(number, reader, size)?);
            }
            Some(is_known)
        })?;
        Ok(Self { size, steps })
    }

    /// `lights` are pixels of the active area, from `[left, y]` rightwards.
    pub fn apply(&self, [left, y]: [usize; 2], channels: usize, lights: &mut [f32]) {
        let centre = |at: usize, axis: usize| (at as f32 + 0.5) / self.size[axis] as f32;
        let has_row = |step: &&Step| {
            (step.start[1]..step.end[1]).contains(&y) && (y - step.start[1]).is_multiple_of(step.pitch[1])
        };
        for step in self.steps.iter().filter(has_row) {
            for channel in step.channels.start..step.channels.end.min(channels) {
                let columns = step.start[0]..step.end[0].min(left + lights.len() / channels);
                let columns = columns.step_by(step.pitch[0]).filter(|x| *x >= left);
                let change = |change: &dyn Fn(usize, f32) -> f32| {
                    for x in columns {
                        let light = &mut lights[(x - left) * channels + channel];
                        *light = change(x, *light).min(1.0);
                    }
                };
                match &step.change {
                    Change::Table(table) => {
                        change(&|_, light| table[((light * 65535.0 + 0.5) as usize).min(table.len() - 1)]);
                    }
                    Change::Polynomial(terms) => {
                        change(&|_, light| terms.iter().rev().fold(0.0, |sum, term| sum * light + term));
                    }
                    Change::Gains(map) => {
                        let gains = map.row(centre(y, 1), channel);
                        change(&|x, light| light * map.between(0, centre(x, 0), |column| gains[column]));
                    }
                }
            }
        }
    }
}

impl Step {
    fn read(number: usize, mut reader: Reader, size: [usize; 2]) -> Option<Self> {
        let (start, end) = (reader.pair(Reader::count)?, reader.pair(Reader::count)?);
        let (channel, channels) = (reader.count()?, reader.count()?);
        let pitch = reader.pair(Reader::count).filter(|pitch| !pitch.contains(&0))?;
        let change = if number == GAIN_MAP {
            let points = reader.pair(Reader::count)?;
            let (spacing, origin) = (reader.pair(Reader::double)?, reader.pair(Reader::double)?);
            let planes = reader.count()?;
            let count = points[0].checked_mul(points[1])?.checked_mul(planes)?;
            let gains = reader.list(count, |reader| reader.bytes().map(f32::from_be_bytes))?;
            Change::Gains(GainMap { points, spacing, origin, planes, gains })
        } else if number == TABLE {
            let count = reader.count()?;
            Change::Table(
                reader
                    .list(count, |reader| Some(f32::from(u16::from_be_bytes(reader.bytes()?)) / 65535.0))?,
            )
        } else {
            let degree = reader.count().filter(|degree| *degree <= 8)?;
            Change::Polynomial(reader.list(degree + 1, Reader::double)?)
        };
        // An empty area stands for the whole picture.
        let end = if start == end { size } else { end };
        Some(Self { start, end, pitch, channels: channel..channel + channels, change })
    }
}

impl GainMap {
    /// The gain in each column of the grid, at this height.
    fn row(&self, height: f32, channel: usize) -> Vec<f32> {
        let gain = |x, y| self.gains[(y * self.points[0] + x) * self.planes + channel.min(self.planes - 1)];
        (0..self.points[0]).map(|x| self.between(1, height, |y| gain(x, y))).collect()
    }

    fn between(&self, axis: usize, place: f32, gain: impl Fn(usize) -> f32) -> f32 {
        let last = self.points[axis] - 1;
        let at = if last == 0 {
            0.0
        } else {
            ((place - self.origin[axis]) / self.spacing[axis]).clamp(0.0, last as f32)
        };
        let before = at as usize;
        gain(before) + (gain((before + 1).min(last)) - gain(before)) * (at - before as f32)
    }
}
