//! Takes one file of a run from its input to its output.

use std::fs::File;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::time::Instant;

use super::devices::Turn;
use super::memory::{Budget, Claim};
use super::{Done, Ending, Entry};
use crate::Error;
use crate::engine::{OnProgress, Sink, Source};
use crate::model::{Purpose, Task};
use crate::output::{Guard, Origin};
use crate::picture::{FileError, Input, PictureError, Store};
use crate::pipeline::{Need, Recipe, restore};

/// The network's share of a picture's progress; encoding gets the rest.
const NETWORK_SHARE: f32 = 0.97;
/// Of one stack or stream: enough to read, convert and write frames while a device is kept busy.
const MOST_FRAMES_AT_ONCE: usize = 8;

pub struct Worker<'a> {
    pub recipe: &'a Recipe,
    /// Only in a folder run. A single output has been checked beforehand.
    pub guard: Option<&'a Guard>,
    /// For files that wait to be decoded, and for decoded pictures. With one budget for both, files
    /// could fill it and leave no room to decode any.
    pub file_budget: &'a Budget,
    pub pixel_budget: &'a Budget,
    /// Counts those that the run has written.
    pub frames: &'a AtomicUsize,
    /// Called before decoding, so that the devices open meanwhile; never for a file refused by its header.
    pub open_devices: &'a dyn Fn(Purpose),
}

impl Worker<'_> {
    /// `None` if `progress` breaks, and then nothing is written.
    pub fn run(&self, entry: &Entry, turn: Turn, progress: &mut OnProgress) -> Option<Ending> {
        let _span = tracing::info_span!("picture", name = entry.input.name()).entered();
        if let (Some(guard), Some(input), Some(output)) =
            (self.guard, entry.input.path(), entry.output.path())
        {
            match guard.check(Some(input), output) {
                Ok(Some(origin)) if !guard.overwrite && self.would_repeat(origin, input) => {
                    return Some(Ending::UpToDate);
                }
                Ok(_) => {}
                Err(reason) => return Some(Ending::Kept(reason)),
            }
        }
        match self.restore(entry, turn, progress) {
            Ok(done) => Some(Ending::Done(done.into())),
            Err(Error::Cancelled) => None,
            Err(cause @ Error::Input(PictureError::NoFfmpeg)) => Some(Ending::Left(entry.input.error(cause))),
            Err(Error::File { name, cause }) => {
                Some(Ending::Failed(FileError { name, cause: cause.to_string() }))
            }
            Err(cause) => Some(Ending::Failed(entry.input.error(cause))),
        }
    }

    fn would_repeat(&self, made_from: Origin, input: &Path) -> bool {
        let content = || {
            let file = File::open(input).and_then(Store::of_file).ok()?;
            Some(self.recipe.file.sidecars(Some(input), &file).digest(file.digest().ok()?))
        };
        (made_from.name, made_from.recipe) == (Origin::name_of(Some(input)), self.recipe.digest())
            && input.is_file()
            && content() == Some(made_from.content)
    }

    fn restore(&self, entry: &Entry, turn: Turn, progress: &mut OnProgress) -> Result<Done, Error> {
        let (started, device) = (Instant::now(), &OnceLock::new());
        let mut output = entry.output.output(&entry.input);
        output.frames = Some(self.frames);
        output.makes_folder = self.guard.is_some();
        let preserved = entry.input.path().filter(|_| self.recipe.preserve);
        output.modified = preserved.and_then(|path| path.metadata().ok()?.modified().ok());

        let mut _claim = None;
        let mut wait = |bytes| _claim = Some(self.file_budget.claim(bytes));
        let input = entry.input.open(self.recipe.file.max_pixels, &mut wait)?;
        if matches!(input, Input::Frames(_)) {
            entry.input.widen_pipe();
            entry.output.widen_pipe();
        }
        let mut admit = |need| {
            let (claim, frames) = self.admit(need);
            _claim = Some(claim);
            frames
        };
        let run = move |source: &dyn Source, sink: &mut dyn Sink, progress: &mut OnProgress| {
            turn.run(source, sink, progress).map(|used| _ = device.set(used))
        };
        let mut progress = |share| progress(share * NETWORK_SHARE);
        let summary = restore(input, &mut output, self.recipe, &mut admit, run, &mut progress)?;
        output.finish()?;
        Ok(Done { summary, device: device.get().copied(), time: started.elapsed() })
    }

    fn admit(&self, Need { purpose, bytes, frames }: Need) -> (Claim<'_>, usize) {
        // A mosaic needs the network for its colours, whatever is asked of its noise.
        if self.recipe.request.blend.changes_pixels() || purpose.task() == Task::Raw {
            (self.open_devices)(purpose);
        }
        let most = MOST_FRAMES_AT_ONCE.min(rayon::current_num_threads() + 1);
        let frames = frames.min(most).min(self.pixel_budget.limit() / bytes.max(1)).max(1);
        (self.pixel_budget.claim(frames * bytes), frames)
    }
}
