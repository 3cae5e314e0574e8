//! The way of a stack or a stream through a job. Any number of threads each take the next frame, restore it,
//! and wait for its turn to be written. So the order holds, and memory does not grow with the length.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use super::Recipe;
use super::file::{Plan, as_limit};
use super::frame::Company;
use super::reel::{Held, Reel};
use crate::engine::Runner;
use crate::job::Summary;
use crate::measure::{Measure, SharedMeasures};
use crate::model::Purpose;
use crate::output::Output;
use crate::picture::metadata::Lost;
use crate::picture::{Encoding, Format, Frame, FrameCursor, Frames, Layout, Picture, PictureError, Warning};
use crate::{Error, Range};

/// A frame in work then also has a copy of itself and four guides, and keeps others from being freed.
const GROWTH_WITH_NEIGHBOURS: usize = 6;
const NO_SEQUENCE: &str = "it has no axis that is known to be time or depth, so `neighbours` has no effect";

pub struct Film<'a, 'input, 'files> {
    frames: Frames<'input>,
    plan: Plan<'a>,
    encoding: Encoding,
    measures: SharedMeasures,
    reel: Mutex<Reel>,
    /// Whether neighbours were asked of a stack that has none.
    lacks_sequence: bool,
    writing: Mutex<Writing<'a, 'files>>,
    written: Condvar,
    /// Frames, for those who must not wait for a slow write.
    done: AtomicUsize,
}

struct Writing<'a, 'files> {
    output: &'a mut Output<'files>,
    cursor: FrameCursor,
    /// Of the frames so far, or the first failure.
    outcome: Result<Option<Summary>, Error>,
}

/// A restored frame, as far on its way as it can go before its turn.
enum Ready {
    Picture(Box<Picture>),
    Encoded(Vec<Vec<u8>>),
}

/// A panic has been turned into a failure by then.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<'a, 'input, 'files> Film<'a, 'input, 'files> {
    /// Reads the first frame, and measures the range. `admit` is told the purpose and the bytes of one frame's
    /// pixels, before any are allocated.
    pub fn open(
        frames: Frames<'input>,
        plan: Plan<'a>,
        admit: &mut dyn FnMut(Purpose, usize),
        output: &'a mut Output<'files>,
    ) -> Result<Self, Error> {
        let Recipe { request, file: options, model, .. } = plan.recipe;
        let wants_neighbours = |format| {
            request.neighbours.unwrap_or(format == Format::Y4m)
                && model.takes_neighbours()
                && request.blend.changes_pixels()
        };
        let first = frames.take(0)?.ok_or(PictureError::NoFrames)?;
        let planes = first.planes();
        let mut first = frames.decode(first, options.max_pixels, &mut |format, layout| {
            plan.encoding(format, layout).check_frames(format, frames.count(), 0)?;
            plan.bytes_needed(format, layout).map_err(as_limit).map(|bytes| {
                if wants_neighbours(format) {
                    admit(Purpose::Neighbours, bytes + GROWTH_WITH_NEIGHBOURS * layout.bytes())
                } else {
                    admit(
                        request.job.likely_purpose(format == Format::Y4m || frames.count() > Some(1)),
                        bytes,
                    )
                }
            })
        })?;
        first.linear = request.transfer.is_linear(first.linear);
        let measures = match frames.count() {
            Some(count @ 2..) => {
                let mut measuring = SharedMeasures::measuring(count);
                for number in SharedMeasures::measured_frames(count) {
                    let frame =
                        frames.decode(Frame::InStack(number), options.max_pixels, &mut |_, _| Ok(()))?;
                    measuring.add(frame, request.transfer)?;
                }
                measuring.finish(request.range)
            }
            Some(_) => SharedMeasures::None,
            None if first.format() == Format::Y4m => SharedMeasures::One(Measure::of(&first, Range::Full)?),
            None => SharedMeasures::of_first(&first, request.range)?,
        };
        output.origin.content = frames.digest()?;
        let sequence = wants_neighbours(first.format()).then(|| frames.sequence());
        Ok(Self {
            encoding: plan.encoding(first.format(), &first.layout()),
            plan,
            measures,
            reel: Reel::new(first, planes, sequence.flatten()).into(),
            lacks_sequence: sequence == Some(None) && frames.count() > Some(1),
            writing: Writing { output, cursor: FrameCursor::first_of(frames.count()), outcome: Ok(None) }
                .into(),
            written: Condvar::new(),
            done: AtomicUsize::new(0),
            frames,
        })
    }

    /// From 0 to 1, when the next frame is done by `share`. A stream counts as its first frame.
    pub fn progress(&self, share: f32) -> f32 {
        ((self.done.load(Ordering::Relaxed) as f32 + share) / self.frames.count().unwrap_or(1) as f32)
            .min(1.0)
    }

    /// Returns when there are no more frames, or one has failed.
    pub fn work(&self, run: &mut Runner) {
        let _others = WakeOnPanic(&self.writing, &self.written);
        let take = || lock(&self.reel).take(&self.frames);
        while let Some((frame, neighbours)) = take() {
            let (number, restored) = (frame.number, self.restore(frame, neighbours, run));
            let is_early = |writing: &mut Writing| writing.outcome.is_ok() && writing.cursor.index < number;
            let mut writing = self
                .written
                .wait_while(lock(&self.writing), is_early)
                .unwrap_or_else(PoisonError::into_inner);
            if writing.outcome.is_ok()
                && let Err(error) = restored.and_then(|restored| self.write(&mut writing, restored))
            {
                writing.outcome = Err(match error {
                    Error::Input(cause) if number > 0 => {
                        PictureError::InFrame(number + 1, cause.into()).into()
                    }
                    other => other,
                });
            }
            self.done.store(writing.cursor.index, Ordering::Relaxed);
            self.written.notify_all();
            if writing.outcome.is_err() {
                return;
            }
        }
    }

    fn restore(
        &self,
        frame: Arc<Held>,
        neighbours: Vec<Arc<Held>>,
        run: &mut Runner,
    ) -> Result<(Ready, Summary), Error> {
        #[cfg(feature = "y4m")]
        if let Some(restored) =
            super::planes::restore(&frame, &neighbours, &self.plan, &self.encoding, &self.measures, run)
        {
            return restored.map(|(pieces, summary)| (Ready::Encoded(pieces), summary));
        }
        let decode = &|frame: Frame, number| {
            let mut admit = |format, layout: &Layout| {
                self.encoding.check_frames(format, self.frames.count(), number)?;
                self.plan.bytes_needed(format, layout).map_err(as_limit).map(drop)
            };
            self.frames.decode(frame, self.plan.recipe.file.max_pixels, &mut admit)
        };
        let (number, picture) = (frame.number, frame.into_picture(decode)?);
        // A damaged one fails when its own turn comes.
        let neighbours = &Vec::from_iter(neighbours.iter().filter_map(|frame| frame.picture(decode).ok()));
        let company = Company { measures: &self.measures, neighbours };
        let (picture, mut summary) = self.plan.restore(picture, &self.encoding, company, run)?;
        Ok((self.ready(picture, number, &mut summary)?, summary))
    }

    /// A stack's frame holds its place in the file. A stream's does not, so those are encoded side by side.
    fn ready(&self, picture: Picture, number: usize, summary: &mut Summary) -> Result<Ready, PictureError> {
        if !self.encoding.format.flows() {
            return Ok(Ready::Picture(picture.into()));
        }
        let mut cursor = FrameCursor::first_of(self.frames.count());
        cursor.index = number;
        self.encode(picture, &mut cursor, summary).map(Ready::Encoded)
    }

    fn encode(
        &self,
        picture: Picture,
        cursor: &mut FrameCursor,
        summary: &mut Summary,
    ) -> Result<Vec<Vec<u8>>, PictureError> {
        let mut losses = Vec::new();
        let pieces = picture.encode_frame(&self.encoding, cursor, &mut losses)?;
        summary.warnings.extend(losses.iter().map(ToString::to_string));
        Ok(pieces)
    }

    fn write(&self, writing: &mut Writing, (frame, mut summary): (Ready, Summary)) -> Result<(), Error> {
        let pieces = match frame {
            Ready::Picture(picture) => self.encode(*picture, &mut writing.cursor, &mut summary)?,
            Ready::Encoded(pieces) => {
                writing.cursor.index += 1;
                pieces
            }
        };
        writing.output.append(pieces)?;
        writing.output.frames.inspect(|count| _ = count.fetch_add(1, Ordering::Relaxed));
        for piece in self.frames.stretch(std::mem::take(&mut writing.cursor.rest)) {
            writing.output.append(vec![piece?])?;
        }
        if let Ok(whole) = &mut writing.outcome {
            *whole = whole.take().into_iter().chain([summary]).reduce(Summary::with_next);
        }
        Ok(())
    }

    /// When all threads' work has returned.
    pub fn finish(self) -> Result<Summary, Error> {
        let Writing { outcome, output, .. } =
            self.writing.into_inner().unwrap_or_else(PoisonError::into_inner);
        if self.frames.count().is_none() {
            output.origin.content = self.frames.digest()?;
        }
        let (mut summary, stray) = (outcome?.ok_or(PictureError::NoFrames)?, self.frames.stray_bytes());
        let lost = Warning::NotKept { format: self.encoding.format, lost: vec![Lost::Trailer(stray)] };
        summary.warnings.extend((stray > 0).then(|| lost.to_string()));
        summary.warnings.extend(self.lacks_sequence.then(|| NO_SEQUENCE.into()));
        Ok(summary)
    }
}

/// A frame that is never written would leave those after it waiting.
struct WakeOnPanic<'f, 'a, 'files>(&'f Mutex<Writing<'a, 'files>>, &'f Condvar);

impl Drop for WakeOnPanic<'_, '_, '_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            lock(self.0).outcome = Err(Error::Cancelled);
            self.1.notify_all();
        }
    }
}
