//! Denoising a file, on disk or in memory, as the command line does.

use std::ops::ControlFlow;
use std::path::Path;

use crate::denoise::JobError;
use crate::picture::{FileError, Input, NewFile};
use crate::restore::{Append, Film, restore_encoded};
use crate::{Denoiser, Error, FileOptions, Settings, Summary};

impl Denoiser {
    /// Denoises a picture file into another, with its depth, alpha and metadata. The output is replaced,
    /// and appears whole or not at all; it may not be the input. `progress` is as for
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
        // Opening a named pipe to compare it would wait for its other end.
        if input.is_file() && output.is_file() && same_file::is_same_file(input, output).unwrap_or(false) {
            return Err(FileError::new(output, "it is the input, which is never written to").into());
        }
        options.check(Some(output))?;
        let opened = Input::of_path(input, options.max_pixels, &mut drop)
            .map_err(|cause| FileError::new(input, cause))?;
        let mut file = NewFile::create(output, Some(input))?;
        let mut append = |pieces: &[Vec<u8>]| Ok(file.append(pieces)?);
        let summary = (self.restore((opened, Some(output)), settings, options, &mut progress, &mut append))
            .map_err(|error| named(error, input))?;
        file.finish(None)?;
        Ok(summary)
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
        let mut append = |pieces: &[Vec<u8>]| {
            pieces.iter().for_each(|piece| result.extend_from_slice(piece));
            Ok(())
        };
        let summary = (Input::of_bytes(file, options.max_pixels).map_err(JobError::from))
            .and_then(|input| self.restore((input, None), settings, options, &mut progress, &mut append))
            .map_err(|error| named(error, Path::new("the picture")))?;
        Ok((result, summary))
    }

    fn restore(
        &mut self,
        (input, output): (Input, Option<&Path>),
        settings: &Settings,
        options: &FileOptions,
        progress: &mut dyn FnMut(f32) -> ControlFlow<()>,
        append: &mut Append,
    ) -> Result<Summary, JobError> {
        match input {
            Input::Picture(bytes) => {
                let (pieces, summary) = restore_encoded(
                    (bytes, output),
                    settings,
                    options,
                    &mut |_, _| (),
                    self.runner(progress),
                )?;
                Ok(append(&pieces).map(|()| summary)?)
            }
            Input::Frames(frames) => {
                let film = Film::open((frames, output), settings, options, &mut |_, _| (), append)?;
                film.work(&mut self.runner(&mut |share| progress(film.progress(share))));
                film.finish()
            }
        }
    }
}

fn named(error: JobError, input: &Path) -> Error {
    match error {
        JobError::Engine(error) => error,
        JobError::Picture(cause) => FileError::new(input, cause).into(),
    }
}
