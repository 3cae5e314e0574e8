//! Takes one job from its input to its output.

use std::ops::ControlFlow;
use std::path::Path;
use std::time::Instant;

use super::devices::Turn;
use super::memory::Budget;
use super::{Done, Job, Recipe};
use crate::Error;
use crate::denoise::JobError;
use crate::engine::{Sink, Source};
use crate::model::Task;
use crate::picture::FileError;
use crate::restore::restore_encoded;

/// The network's share of a picture's progress; encoding gets the rest.
const NETWORK_SHARE: f32 = 0.97;

pub struct Worker<'a> {
    pub recipe: &'a Recipe,
    /// For files that wait to be decoded, and for decoded pictures. With one budget for both, files
    /// could fill it and leave no room to decode any.
    pub file_budget: &'a Budget,
    pub pixel_budget: &'a Budget,
    /// Called before decoding, so that the devices open meanwhile; never for a file refused by its header.
    pub open_devices: &'a dyn Fn(Task),
}

impl Worker<'_> {
    /// `None` if `progress` breaks, and then nothing is written.
    pub fn run(
        &self,
        Job { input, output }: &Job,
        turn: Turn,
        progress: &mut dyn FnMut(f32) -> ControlFlow<()>,
    ) -> Result<Option<Done>, FileError> {
        let _span = tracing::info_span!("picture", name = input.name()).entered();
        let (started, Recipe { settings, file: options, make_folders }) = (Instant::now(), self.recipe);
        let file_bytes = input.path().and_then(|path| path.metadata().ok()).map_or(0, |file| file.len());
        let mut _claim = self.file_budget.claim(file_bytes as usize);
        let bytes = input.read_picture(options.max_pixels).map_err(|cause| input.error(cause))?;

        let mut admit = |task, bytes| {
            // A mosaic needs the network for its colours, whatever is asked of its noise.
            if settings.changes_pixels() || task == Task::Raw {
                (self.open_devices)(task);
            }
            _claim = self.pixel_budget.claim(bytes);
        };
        let mut device = None;
        let used = &mut device;
        let run = move |source: &dyn Source, sink: &mut dyn Sink| {
            *used = Some(turn.run(source, sink, &mut |share| progress(share * NETWORK_SHARE))?);
            Ok(())
        };
        let result = restore_encoded((bytes, output.path()), settings, options, &mut admit, run);
        let (pieces, summary) = match result {
            Err(JobError::Engine(Error::Cancelled)) => return Ok(None),
            result => result.map_err(|cause| input.error(cause))?,
        };

        if let Some(folder) = output.path().and_then(Path::parent).filter(|_| *make_folders) {
            std::fs::create_dir_all(folder)
                .map_err(|error| output.error(format_args!("cannot make its folder: {error}")))?;
        }
        output.write(&pieces)?;
        Ok(Some(Done { summary, device, time: started.elapsed() }))
    }
}
