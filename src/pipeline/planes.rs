//! The short way of a video's frame that is only denoised: from planes to planes, with no picture between.

use std::sync::Arc;

use super::file::Plan;
use super::reel::Held;
use crate::Error;
use crate::engine::Runner;
use crate::job::{Development, Job, Summary};
use crate::measure::SharedMeasures;
use crate::picture::{Crop, Encoding, Format, Frame, VideoFrame};

/// A frame's part of the stream, in pieces to be joined.
type Restored = (Vec<Vec<u8>>, Summary);

fn planes(held: &Held) -> Option<&VideoFrame> {
    if let Some(Frame::Video(frame)) = &held.planes { Some(frame) } else { None }
}

/// `None` if the frame must go as a picture.
pub fn restore(
    held: &Held,
    neighbours: &[Arc<Held>],
    plan: &Plan,
    encoding: &Encoding,
    measures: &SharedMeasures,
    run: &mut Runner,
) -> Option<Result<Restored, Error>> {
    let (request, frame) = (&plan.recipe.request, planes(held)?);
    let (Job::Denoise(job), SharedMeasures::One(measure)) = (request.job, measures) else { return None };
    let area = Crop::within(request.crop, frame.size()).ok().filter(|area| frame.is_whole_chroma(*area))?;
    let is_plain = measure.fit.curve.is_identity() && request.development == Development::default();
    (is_plain && encoding.format == Format::Y4m && request.blend.changes_pixels()).then(|| {
        let neighbours = Vec::from_iter(neighbours.iter().filter_map(|held| planes(held)));
        let (clean, summary) = job.fill_planes((frame, &neighbours), area, measure, request.blend, run)?;
        Ok((clean.encode(held.number), summary))
    })
}
