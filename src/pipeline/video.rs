//! A video file's way: its frames are a stream like any other, between a decoder and an encoder.

use std::fs::File;
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering};

use super::Recipe;
use crate::engine::OnProgress;
use crate::job::{Job, Summary};
use crate::output::Output;
use crate::picture::{Input, Store};
use crate::video::{Clip, Container, Decoder, Encoder, Target};
use crate::{Error, FileOptions, PictureError, Scale};

/// Takes an input through a job, as [`restore`](super::restore) does.
pub type Restore<'a> = dyn FnMut(Input, &mut Output, &Recipe, &mut OnProgress) -> Result<Summary, Error> + 'a;

pub fn restore_video(
    path: &Path,
    output: &mut Output,
    recipe: &Recipe,
    restore: &mut Restore,
    progress: &mut OnProgress,
) -> Result<Summary, Error> {
    let Recipe { request, file: FileOptions { video: options, strip, max_pixels, .. }, .. } = recipe;
    let container = output.path().and_then(Container::of_path).ok_or(PictureError::VideoToPicture)?;
    let clip = Clip::of(path)?;
    output.origin.content = Store::of_file(File::open(path).map_err(PictureError::from)?)
        .map_err(PictureError::from)?
        .digest()?;
    // A crop and a size count on the upright picture, and few players turn a Matroska file.
    let is_cropped = request.crop.is_some();
    let upright = is_cropped
        || !container.has_boxes()
        || matches!(request.job, Job::Upscale(job) if matches!(job.scale, Scale::ToFit(_)));
    let same_size = (request.job.most_growth() == 1.0).then(|| clip.size());
    let is_odd = request
        .crop
        .map(|crop| crop.size)
        .or(same_size)
        .is_some_and(|size| size.iter().any(|side| side % 2 == 1));
    let target =
        Target { path: &output.lend()?, container, options, strip: *strip, is_cropped, is_odd, upright };
    let mut encoder = Encoder::start(&clip, &target)?;
    let (mut decoder, frames) = Decoder::start(&clip, options, upright)?;

    let (mut size, reached) = (None, AtomicU32::new(0));
    let write = |frame: &[Vec<u8>]| {
        let Some((line, planes)) = frame.split_first() else { return Ok(()) };
        encoder.write(*size.get_or_insert_with(|| size_in(line)), decoder.next_time()?, planes)?;
        reached.store(decoder.progress().to_bits(), Ordering::Relaxed);
        Ok(())
    };
    // A folder's options for pictures are not for its videos.
    let plain = Recipe::new(
        &recipe.model,
        *request,
        &FileOptions { max_pixels: *max_pixels, ..Default::default() },
        false,
    );
    let restored = Input::of_pipe(frames, *max_pixels).map_err(Error::from).and_then(|frames| {
        let mut progress = |_| progress(f32::from_bits(reached.load(Ordering::Relaxed)));
        let mut pipe = Output::pipe(write, None);
        pipe.frames = output.frames;
        restore(frames, &mut pipe, &plain, &mut progress)
    });
    let mut summary = match restored {
        // Only the decoder knows why it gave no frame.
        Err(Error::Input(PictureError::EmptyFile | PictureError::NoFrames)) => {
            return Err(decoder.finish().err().unwrap_or(PictureError::NoFrames).into());
        }
        restored => restored?,
    };
    summary.warnings.extend(decoder.finish()?);
    encoder.finish()?;
    summary.warnings.append(&mut encoder.warnings);
    output.take_back()?;
    output.append(vec![container.padding(&recipe.mark(&summary))])?;
    Ok(summary)
}

/// From the header that d4r has written.
fn size_in(line: &[u8]) -> [usize; 2] {
    let line = String::from_utf8_lossy(line);
    ['W', 'H']
        .map(|letter| line.split(' ').find_map(|word| word.strip_prefix(letter)?.parse().ok()).unwrap_or(0))
}
