//! Which frames of a stack or a stream share a measure: those that use much the same levels. So a time-lapse is
//! treated evenly, while each of a microscope's channels, and a flash or a dark frame, gets a range of its own.

use super::Measure;
use super::probes::{self, Probe, quantile};
use crate::Range;
use crate::picture::{Depth, Picture, PictureError, Raster};

/// A range that serves two frames is at most this many times as wide as the narrower one's.
const MOST_WIDENING: f32 = 2.0;

#[derive(Clone, Copy)]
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

pub enum SharedMeasures {
    None,
    /// Video has a black and a white of its own, and may well begin in the dark.
    One(Measure),
    Groups(Vec<Group>),
}

pub struct Group(Levels, Measure);

impl SharedMeasures {
    /// From `count` frames, with their blanks covered, of which only one is held at a time.
    pub fn of_stack(
        frames: impl Iterator<Item = Result<Picture, PictureError>>,
        count: usize,
        range: Range,
    ) -> Result<Self, PictureError> {
        let mut groups: Vec<(Levels, Vec<Vec<Probe>>)> = Vec::new();
        for frame in frames {
            let frame = frame?;
            let (levels, covered) = (Levels::of(&frame), frame.view().with_hidden_covered()?);
            let probes = probes::share_of_dense(covered.as_ref().map_or(frame.view(), Raster::view), count);
            match groups.iter_mut().find(|(first, _)| first.is_like(&levels)) {
                Some((_, members)) => members.push(probes),
                None => groups.push((levels, vec![probes])),
            }
        }
        // A frame that is alone is better measured in full when its turn comes.
        let measures =
            groups.into_iter().filter(|(_, members)| members.len() > 1).map(|(levels, members)| {
                let (probes, (depth, _, linear)) = (members.concat(), levels.kind);
                Group(levels, Measure::at_probes(&probes, || probes.clone(), (depth, linear), range))
            });
        Ok(Self::Groups(measures.collect()))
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
