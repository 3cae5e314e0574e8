//! Takes one job from its input to its output.

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::OnceLock;
use std::time::Instant;

use super::devices::Turn;
use super::memory::{Budget, Claim};
use super::place::Output;
use super::{Done, Job, Recipe};
use crate::denoise::JobError;
use crate::engine::{Sink, Source};
use crate::model::Task;
use crate::picture::{FileError, Frames, Input};
use crate::restore::{Film, restore_encoded};
use crate::{Device, Error, Summary};

/// The network's share of a picture's progress; encoding gets the rest.
const NETWORK_SHARE: f32 = 0.97;
/// Of one stack or stream: enough to read, convert and write frames while a device is kept busy.
const MOST_FRAMES_AT_ONCE: usize = 8;

type Progress<'a> = dyn FnMut(f32) -> ControlFlow<()> + 'a;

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
    pub fn run(&self, job: &Job, turn: Turn, progress: &mut Progress) -> Result<Option<Done>, FileError> {
        let _span = tracing::info_span!("picture", name = job.input.name()).entered();
        let (started, device) = (Instant::now(), OnceLock::new());
        let modified = job
            .input
            .path()
            .filter(|_| self.recipe.preserve)
            .and_then(|path| path.metadata().ok()?.modified().ok());
        match self.restore(job, turn, &device, progress) {
            Ok((output, summary)) => {
                output.finish(modified)?;
                Ok(Some(Done { summary, device: device.into_inner(), time: started.elapsed() }))
            }
            Err(JobError::Engine(Error::Cancelled)) => Ok(None),
            Err(JobError::Engine(Error::File { name, cause })) => Err(FileError { name, cause }),
            Err(cause) => Err(job.input.error(cause)),
        }
    }

    fn restore(
        &self,
        job: &Job,
        turn: Turn,
        device: &OnceLock<Device>,
        progress: &mut Progress,
    ) -> Result<(Output, Summary), JobError> {
        let Recipe { settings, file: options, .. } = self.recipe;
        let mut _claim = None;
        let bytes = match job
            .input
            .open(options.max_pixels, &mut |bytes| _claim = Some(self.file_budget.claim(bytes)))?
        {
            Input::Picture(bytes) => bytes,
            Input::Frames(frames) => return self.restore_frames(job, frames, &turn, device, progress),
        };
        let mut admit = |task, bytes| _claim = Some(self.admit(task, bytes));
        let run = move |source: &dyn Source, sink: &mut dyn Sink| {
            let _ = device.set(turn.run(source, sink, &mut |share| progress(share * NETWORK_SHARE))?);
            Ok(())
        };
        let (pieces, summary) =
            restore_encoded((bytes, job.output.path()), settings, options, &mut admit, run)?;
        let mut output = self.create(job)?;
        output.append(&pieces).map_err(Error::from)?;
        Ok((output, summary))
    }

    fn restore_frames(
        &self,
        job: &Job,
        frames: Frames,
        turn: &Turn,
        device: &OnceLock<Device>,
        progress: &mut Progress,
    ) -> Result<(Output, Summary), JobError> {
        let Recipe { settings, file: options, .. } = self.recipe;
        job.input.widen_pipe();
        job.output.widen_pipe();
        let (mut output, mut _claim) = (self.create(job)?, None);
        let mut threads = frames
            .count()
            .unwrap_or(usize::MAX)
            .min(rayon::current_num_threads() + 1)
            .min(MOST_FRAMES_AT_ONCE);
        let mut admit = |task, bytes: usize| {
            threads = threads.min(self.pixel_budget.limit() / bytes).max(1);
            _claim = Some(self.admit(task, threads * bytes));
        };
        let mut append = |pieces: &[Vec<u8>]| Ok(output.append(pieces)?);
        let film = Film::open((frames, job.output.path()), settings, options, &mut admit, &mut append)?;
        let work = |progress: &mut Progress| {
            film.work(&mut |source, sink| {
                let _ = device.set(turn.run(source, sink, &mut |share| progress(film.progress(share)))?);
                Ok(())
            })
        };
        std::thread::scope(|scope| {
            (1..threads).for_each(|_| drop(scope.spawn(|| work(&mut |_| ControlFlow::Continue(())))));
            work(progress);
        });
        let summary = film.finish()?;
        Ok((output, summary))
    }

    fn admit(&self, task: Task, bytes: usize) -> Claim<'_> {
        // A mosaic needs the network for its colours, whatever is asked of its noise.
        if self.recipe.settings.changes_pixels() || task == Task::Raw {
            (self.open_devices)(task);
        }
        self.pixel_budget.claim(bytes)
    }

    fn create(&self, Job { input, output }: &Job) -> Result<Output, Error> {
        if let Some(folder) = output.path().and_then(Path::parent).filter(|_| self.recipe.make_folders) {
            std::fs::create_dir_all(folder)
                .map_err(|error| output.error(format_args!("cannot make its folder: {error}")))?;
        }
        Ok(output.create(input)?)
    }
}
