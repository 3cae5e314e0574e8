//! Pixel stages: a job's source and sink as plain data, for a GPU. The host then only copies the file's own
//! samples, and `shaders/stages` does the rest. The job's own `read` and `write` are the CPU's form of the same.

mod arguments;
mod lines;
mod motion;
mod tile;

use std::ops::RangeInclusive;

pub use arguments::Launch;
#[cfg(any(target_os = "macos", all(test, target_os = "linux")))]
pub use arguments::RECIPE_BYTES;
pub use motion::{CELL, ROUNDS, SMALLEST_LEVEL};
pub use tile::StagedTile;

use super::SampleFormat;

/// Both patterns of colour filters repeat after this many sites.
pub const PERIOD: usize = 6;

/// How samples hold their pixels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Coding {
    Grey(SampleFormat),
    Rgb(SampleFormat),
    /// In three planes, by BT.709's matrix.
    YCbCr {
        bits: u32,
        /// How often chroma's columns and rows are halved.
        halvings: [usize; 2],
        /// A code times this, plus luma's or chroma's shift, has white at 1.
        gain: f32,
        shifts: [f32; 2],
    },
}

#[derive(Clone)]
pub struct Samples<B> {
    pub coding: Coding,
    pub size: [usize; 2],
    /// Each with the bytes from the start of one row to the start of the next.
    pub planes: Vec<(B, usize)>,
}

/// From the file's values to the network's.
#[derive(Clone)]
pub enum Curve {
    Straight,
    /// As `measure::Curve` has it. `white` is there for linear light.
    Fitted {
        white: Option<f32>,
        black: [f32; 3],
        gain: f32,
        covered: [RangeInclusive<f32>; 3],
        noisy_up_to: f32,
    },
    /// `lift + slope * asinh((value - black) * gain)`, with a gain for each colour.
    Sensor {
        black: f32,
        gains: [f32; 3],
        slope: f32,
        lift: f32,
    },
}

/// What one pixel of an enlargement takes from a run of small ones.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Taps {
    pub first: u32,
    pub weights: [f32; 4],
}

/// From the file's samples to the estimate's pixels.
pub enum Spread<'a> {
    /// One to one. These neighbours, which may be none, are warped onto the picture as its guides.
    AsItIs(Vec<Samples<&'a [u8]>>),
    /// For each column, and for each row.
    Enlarge([Vec<Taps>; 2]),
    /// A mosaic, whose sites have these colours by row and column. Its first site is the estimate's pixel `margin`.
    Interpolate { colours: &'a [[usize; PERIOD]; PERIOD], is_x_trans: bool, margin: [usize; 2] },
}

pub struct Stages<'a> {
    pub own: Samples<&'a [u8]>,
    pub curve: Curve,
    pub spread: Spread<'a>,
    /// The sink's, if the device is to take the result back through the curve. Otherwise it leaves as RGB.
    pub finished: Option<Coding>,
}

impl<'a> Stages<'a> {
    pub fn new(own: Samples<&'a [u8]>, curve: Curve, spread: Spread<'a>) -> Self {
        Self { own, curve, spread, finished: None }
    }

    /// With neighbours, every tile has the same whole frames and their motion. They travel at once, and only once.
    pub fn has_whole_frames(&self) -> bool {
        !self.neighbours().is_empty()
    }

    pub fn neighbours(&self) -> &[Samples<&'a [u8]>] {
        if let Spread::AsItIs(neighbours) = &self.spread { neighbours } else { &[] }
    }
}
