//! Denoising a file, on disk or in memory, as the command line does.

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use crate::engine::{OnProgress, Sink, Source};
use crate::job::Request;
use crate::output::{Guard, Kind, Output};
use crate::picture::{Input, PictureError};
use crate::pipeline::{Recipe, restore};
use crate::{Denoiser, Error, FileOptions, Settings, Summary};

impl Denoiser {
    /// Denoises a picture file into another, with its depth, alpha and metadata. The output appears whole
    /// or not at all. It replaces any picture but the input or a camera's original, and no other kind of
    /// file. `progress` is as for
    /// [`denoise_with_progress`](Self::denoise_with_progress). The pixels' memory is kept for the next
    /// picture of the same size. A stack or a video goes through a frame at a time.
    ///
    /// ```
    /// use d4r::{Denoiser, DeviceOptions, FileOptions, Model, Settings};
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # let (noisy, clean) = (folder.path().join("noisy.png"), folder.path().join("clean.jpg"));
    /// # image::RgbImage::new(64, 48).save(&noisy)?;
    /// let mut denoiser = Denoiser::open(&Model::built_in("fast")?, &DeviceOptions::default())?;
    /// let (settings, options) = (Settings::default(), FileOptions::default());
    /// let go_on = |_| std::ops::ControlFlow::Continue(());
    /// let summary = denoiser.denoise_file(&noisy, &clean, &settings, &options, go_on)?;
    /// summary.warnings.iter().for_each(|warning| eprintln!("{warning}"));
    /// assert!(clean.exists());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn denoise_file(
        &mut self,
        input: impl AsRef<Path>,
        output: impl AsRef<Path>,
        settings: &Settings,
        options: &FileOptions,
        mut progress: impl FnMut(f32) -> ControlFlow<()>,
    ) -> Result<Summary, Error> {
        let (input, output) = (input.as_ref(), output.as_ref());
        let guard = Guard::new(Kind::Picture, true, []);
        guard
            .check(Some(input), output)
            .map_err(|reason| Error::of_file(output, PictureError::Kept(reason)))?;
        options.check(Some(output))?;
        let mut file = Output::file(output, Some(input));
        let open = || Input::of_path(input, options.max_pixels, &mut drop);
        let summary = self
            .restore(open, &mut file, settings, options, &mut progress)
            .map_err(|error| error.in_file(input))?;
        file.finish().map(|()| summary)
    }

    /// Like [`denoise_file`](Self::denoise_file), from the bytes of a file to the bytes of another.
    ///
    /// ```
    /// # use d4r::{Denoiser, DeviceOptions, FileOptions, Format, Model, Settings};
    /// # let mut denoiser = Denoiser::open(&Model::built_in("fast")?, &DeviceOptions::default())?;
    /// let pgm = b"P2 3 2 255  120 131 118  127 122 133 ";
    /// let mut options = FileOptions::default();
    /// options.format = Some(Format::Png);
    /// let go_on = |_| std::ops::ControlFlow::Continue(());
    /// let (png, summary) = denoiser.denoise_encoded(pgm, &Settings::default(), &options, go_on)?;
    /// assert!(png.starts_with(b"\x89PNG") && summary.size == [3, 2]);
    /// # Ok::<(), d4r::Error>(())
    /// ```
    pub fn denoise_encoded(
        &mut self,
        file: &[u8],
        settings: &Settings,
        options: &FileOptions,
        mut progress: impl FnMut(f32) -> ControlFlow<()>,
    ) -> Result<(Vec<u8>, Summary), Error> {
        options.check(None)?;
        let mut result = Vec::new();
        let append = |pieces: &[Vec<u8>]| {
            pieces.iter().for_each(|piece| result.extend_from_slice(piece));
            Ok(())
        };
        let open = || Input::of_bytes(file, options.max_pixels);
        let summary = self.restore(open, &mut Output::pipe(append, None), settings, options, &mut progress);
        let summary = summary.map_err(|error| error.in_file(Path::new("the picture")))?;
        Ok((result, summary))
    }

    fn restore<'a>(
        &mut self,
        open: impl FnOnce() -> Result<Input<'a>, PictureError> + Send,
        output: &mut Output,
        settings: &Settings,
        options: &FileOptions,
        progress: &mut OnProgress,
    ) -> Result<Summary, Error> {
        let recipe = Recipe::new(&self.model, Request::of(settings)?.for_model(&self.model)?, options, false);
        let (threads, denoiser) = (self.threads.clone(), Mutex::new(self));
        let run = |source: &dyn Source, sink: &mut dyn Sink, progress: &mut OnProgress| {
            denoiser.lock().unwrap_or_else(PoisonError::into_inner).run(source, sink, progress).map(drop)
        };
        threads.run(progress, |progress| {
            let input = open()?;
            output.open()?;
            restore(input, output, &recipe, &mut |_| 1, run, progress)
        })
    }
}
