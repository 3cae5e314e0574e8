//! The arguments of the stages' kernel, laid out as `shaders/stages/interface.h` declares them.

use bytemuck::{Pod, Zeroable};

use super::lines::Lines;
use super::{Coding, Curve, Spread, Stages};
use crate::backend::Rect;

pub const RECIPE_BYTES: usize = size_of::<Recipe>();

fn words(bytes: usize) -> u32 {
    (bytes / size_of::<u32>()) as u32
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct LinesArgument {
    area: [u32; 4],
    first: u32,
    sample_bytes: u32,
    channels: u32,
    halvings: [u32; 2],
    row_words: u32,
    chroma_words: u32,
    line_words: u32,
    picture_words: u32,
    gain: f32,
    shifts: [f32; 2],
    largest_code: f32,
}

impl LinesArgument {
    /// They begin `start` bytes into their buffer.
    pub fn new(lines: &Lines, start: usize) -> Self {
        let (Rect { x, y, width, height }, sample_bytes) = (lines.area, lines.coding.sample_bytes());
        let largest = |bits: u32| if bits == 32 { 1.0 } else { ((1 << bits) - 1) as f32 };
        let white = largest(8 * sample_bytes as u32);
        let (channels, gain, shifts, largest_code) = match lines.coding {
            Coding::Grey(_) => (1, white.recip(), [0.0; 2], white),
            Coding::Rgb(_) => (3, white.recip(), [0.0; 2], white),
            Coding::YCbCr { bits, gain, shifts, .. } => (0, gain, shifts, largest(bits)),
        };
        Self {
            area: [x, y, width, height].map(|value| value as u32),
            first: words(start),
            sample_bytes: sample_bytes as u32,
            channels,
            halvings: lines.coding.halvings().map(|count| count as u32),
            row_words: words(lines.pitch(0)),
            chroma_words: words(lines.pitch(1)),
            line_words: words(lines.line_bytes()),
            picture_words: words(lines.bytes()),
            gain,
            shifts,
            largest_code,
        }
    }
}

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct CurveArgument {
    kind: u32,
    white: f32,
    noisy_up_to: f32,
    slope: f32,
    lift: f32,
    black: [f32; 3],
    gain: [f32; 3],
    lowest: [f32; 3],
    highest: [f32; 3],
}

impl From<&Curve> for CurveArgument {
    fn from(curve: &Curve) -> Self {
        match *curve {
            Curve::Straight => Self::default(),
            Curve::Fitted { white, black, gain, ref covered, noisy_up_to } => Self {
                kind: 1,
                white: white.unwrap_or(0.0),
                // A driver may assume that floats are finite.
                noisy_up_to: noisy_up_to.min(1e30),
                black,
                gain: [gain; 3],
                lowest: covered.each_ref().map(|range| range.start().max(f32::MIN)),
                highest: covered.each_ref().map(|range| range.end().min(f32::MAX)),
                ..Self::default()
            },
            Curve::Sensor { black, gains, slope, lift } => {
                Self { kind: 2, slope, lift, black: [black; 3], gain: gains, ..Self::default() }
            }
        }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Recipe {
    /// The file's own samples, the estimate, the result, and what goes back.
    lines: [LinesArgument; 4],
    curve: CurveArgument,
    spread: u32,
    size: [u32; 2],
    margin: [u32; 2],
    is_x_trans: u32,
    pictures: u32,
    neighbours: u32,
    way_back: u32,
}

impl Recipe {
    pub fn new(stages: &Stages, lines: [LinesArgument; 4], pictures: usize) -> Self {
        let (spread, margin, is_x_trans) = match stages.spread {
            Spread::AsItIs(_) => (0, [0; 2], false),
            Spread::Enlarge(_) => (1, [0; 2], false),
            Spread::Interpolate { margin, is_x_trans, .. } => (2, margin, is_x_trans),
        };
        Self {
            lines,
            curve: (&stages.curve).into(),
            spread,
            size: stages.own.size.map(|side| side as u32),
            margin: margin.map(|sites| sites as u32),
            is_x_trans: is_x_trans.into(),
            pictures: pictures as u32,
            neighbours: stages.neighbours().len() as u32,
            way_back: stages.finished.is_some().into(),
        }
    }
}

/// Floats that follow the recipe, one plane below the other.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Planes {
    pub first: u32,
    pub size: [u32; 2],
}

#[derive(Clone, Copy)]
pub enum Kind {
    Estimate,
    Finish,
    Brightness,
    Halve,
    Tent,
    Products,
    Stretch,
    Pulls,
    Refine,
    Median,
}

/// Each must end before the next begins.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Launch {
    pub(super) kind: u32,
    pub(super) threads: [u32; 4],
    pub(super) to: Planes,
    pub(super) from: Planes,
    pub(super) products: Planes,
    pub(super) level: Planes,
}

impl Launch {
    pub(super) fn new(kind: Kind, across: usize, rows: std::ops::Range<usize>) -> Self {
        let threads = [0, rows.start, across, rows.len()].map(|value| value as u32);
        Self { kind: kind as u32, threads, ..Self::default() }
    }

    /// A workgroup has 32x4 threads.
    pub fn workgroups(&self) -> [u32; 2] {
        [self.threads[2].div_ceil(32), self.threads[3].div_ceil(4)]
    }
}
