//! Which frames of a stack or a stream share a measure: those that use much the same levels. So a time-lapse is
//! treated evenly, while each of a microscope's channels, and a flash or a dark frame, gets a range of its own.

use serde::{Deserialize, Serialize};

use super::Measure;
use super::probes::{self, Probe, quantile};
use crate::picture::{Depth, Picture, PictureError, Raster};
use crate::{Range, Transfer};

/// Frames of a stack, evenly spread.
const MOST_MEASURED: usize = 32;
/// A range that serves two frames is at most this many times as wide as the narrower one's.
const MOST_WIDENING: f32 = 2.0;

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Levels {
    /// The pages of a document may be of several kinds: a depth, whether grey, and whether linear.
    kind: (Depth, bool, bool),
    ends: [f32; 2],
}

impl Levels {
    fn of(picture: &Picture) -> Self {
        let (layout, probes) = (picture.layout(), probes::sparse(picture.view()));
        let samples = || probes.iter().flat_map(|probe| probe.planes.iter().flatten().copied());
        Self {
            kind: (layout.depth, layout.grey, picture.linear),
            ends: [0.005, 0.995].map(|share| quantile(samples(), share)),
        }
    }

    fn is_like(&self, other: &Self) -> bool {
        let ([low, high], [other_low, other_high]) = (self.ends, other.ends);
        let both = high.max(other_high) - low.min(other_low);
        self.kind == other.kind && both <= MOST_WIDENING * (high - low).min(other_high - other_low)
    }
}

#[derive(Serialize, Deserialize)]
pub enum SharedMeasures {
    None,
    /// Video has a black and a white of its own, and may well begin in the dark.
    One(Measure),
    Groups(Vec<Group>),
}

#[derive(Serialize, Deserialize)]
pub struct Group(Levels, Measure);

/// The probes of a stack's frames so far, so that only one frame is held at a time.
pub struct Measuring {
    frames: usize,
    groups: Vec<(Levels, Vec<Vec<Probe>>)>,
}

impl Measuring {
    pub fn add(&mut self, mut frame: Picture, transfer: Transfer) -> Result<(), PictureError> {
        frame.linear = transfer.is_linear(frame.linear);
        frame.cover_blanks()?;
        let (levels, covered) = (Levels::of(&frame), frame.view().with_hidden_covered()?);
        let probes = probes::share_of_dense(covered.as_ref().map_or(frame.view(), Raster::view), self.frames);
        match self.groups.iter_mut().find(|(first, _)| first.is_like(&levels)) {
            Some((_, members)) => members.push(probes),
            None => self.groups.push((levels, vec![probes])),
        }
        Ok(())
    }

    pub fn finish(self, range: Range) -> SharedMeasures {
        // A frame that is alone is better measured in full when its turn comes.
        let measures =
            self.groups.into_iter().filter(|(_, members)| members.len() > 1).map(|(levels, members)| {
                let (probes, (depth, _, linear)) = (members.concat(), levels.kind);
                Group(levels, Measure::at_probes(&probes, || probes.clone(), (depth, linear), range))
            });
        SharedMeasures::Groups(measures.collect())
    }
}

impl SharedMeasures {
    /// The numbers of those on which a stack of two or more frames is measured.
    pub fn measured_frames(count: usize) -> impl Iterator<Item = usize> {
        let measured = count.min(MOST_MEASURED);
        (0..measured).map(move |step| step * (count - 1) / (measured - 1))
    }

    /// For a stack of `count` frames.
    pub fn measuring(count: usize) -> Measuring {
        Measuring { frames: count.min(MOST_MEASURED), groups: Vec::new() }
    }

    pub fn of_first(picture: &Picture, range: Range) -> Result<Self, PictureError> {
        Ok(Self::Groups(vec![Group(Levels::of(picture), Measure::of(picture, range)?)]))
    }

    /// `None` for a frame that needs its own.
    pub fn of(&self, picture: &Picture) -> Option<&Measure> {
        match self {
            Self::One(measure) => Some(measure),
            Self::Groups(groups) if !groups.is_empty() => {
                let levels = Levels::of(picture);
                groups.iter().find(|Group(first, _)| first.is_like(&levels)).map(|Group(_, measure)| measure)
            }
            _ => None,
        }
    }
}
