//! From an opened input to an output. The library and every command that writes pictures come this way.

use std::ops::ControlFlow;

use super::Recipe;
use super::file::{Encoded, Plan};
use super::film::Film;
use super::video::restore_video;
use crate::engine::{OnProgress, Sink, Source};
use crate::job::Summary;
use crate::model::Purpose;
use crate::output::Output;
use crate::picture::{Input, Spares, Store};
use crate::video::Container;
use crate::{Error, PictureError};

const ALONE: &str =
    "`neighbours` has no effect on a file of one frame: join the frames in a stack or a video";

/// What a file is about to allocate.
pub struct Need {
    /// What its first network is likely to be for.
    pub purpose: Purpose,
    /// For each frame in work.
    pub bytes: usize,
    /// No more can be in work at once.
    pub frames: usize,
}

/// Leaves `output` to be finished. `admit` may wait, and says how many frames to work on at once. `run` takes
/// a source through a device; it is dropped before a picture is encoded, so the device can close meanwhile.
pub fn restore(
    input: Input,
    output: &mut Output,
    recipe: &Recipe,
    admit: &mut dyn FnMut(Need) -> usize,
    run: impl Fn(&dyn Source, &mut dyn Sink, &mut OnProgress) -> Result<(), Error> + Sync,
    progress: &mut OnProgress,
) -> Result<Summary, Error> {
    output.origin.recipe = recipe.digest();
    let is_for_video = output.path().and_then(Container::of_path).is_some();
    let input = match (input, output.source) {
        (Input::Frames(frames), Some(path)) if is_for_video && frames.is_y4m() && path.is_file() => {
            Input::Video(path.into())
        }
        (input, _) => input,
    };
    match input {
        Input::Video(path) => {
            let mut frames =
                |input: Input, output: &mut Output, recipe: &Recipe, progress: &mut OnProgress| {
                    restore_own_format(input, output, recipe, admit, &run, progress)
                };
            restore_video(&path, output, recipe, &mut frames, progress)
        }
        _ if is_for_video => Err(PictureError::PictureToVideo.into()),
        _ => restore_own_format(input, output, recipe, admit, run, progress),
    }
}

fn restore_own_format(
    input: Input,
    output: &mut Output,
    recipe: &Recipe,
    admit: &mut dyn FnMut(Need) -> usize,
    run: impl Fn(&dyn Source, &mut dyn Sink, &mut OnProgress) -> Result<(), Error> + Sync,
    progress: &mut OnProgress,
) -> Result<Summary, Error> {
    let plan = Plan { recipe, output: output.path() };
    match input {
        Input::Video(_) => unreachable!("a video comes here as its frames"),
        Input::Picture(bytes) => {
            let sidecars = recipe.file.sidecars(output.source, &Store::from(&*bytes));
            output.origin.content = sidecars.digest(Store::from(&*bytes).digest()?);
            let mut admit = |purpose, bytes| _ = admit(Need { purpose, bytes, frames: 1 });
            let run = move |source: &dyn Source, sink: &mut dyn Sink| run(source, sink, progress);
            let Encoded { pieces, mut summary } = plan.restore_file(bytes, &sidecars, &mut admit, run)?;
            summary.warnings.extend((recipe.request.neighbours == Some(true)).then(|| ALONE.into()));
            output.append(pieces)?;
            Ok(summary)
        }
        Input::Frames(mut frames) => {
            output.open()?;
            if let Some(seconds) = recipe.file.video.part() {
                frames.cut(seconds)?;
            }
            let (count, mut threads) = (frames.count().unwrap_or(usize::MAX), 1);
            let mut admit = |purpose, bytes| threads = admit(Need { purpose, bytes, frames: count });
            let film = Film::open(frames, plan, &mut admit, output)?;
            let work = |progress: &mut OnProgress| {
                film.work(&mut |source, sink| run(source, sink, &mut |share| progress(film.progress(share))))
            };
            std::thread::scope(|scope| {
                for spares in std::iter::repeat_n(Spares::of_this_thread(), threads - 1) {
                    scope.spawn(move || {
                        spares.iter().for_each(Spares::serve_this_thread);
                        work(&mut |_| ControlFlow::Continue(()))
                    });
                }
                work(progress);
            });
            film.finish()
        }
    }
}
