//! The decode, denoise, encode pipeline.
//!
//! Each of several threads takes one file at a time through all three steps, and borrows a device for
//! the middle one. So the steps of different pictures overlap.

mod devices;
mod folder;
mod list;
mod memory;
mod names;
mod place;
mod standard_output;
#[cfg(test)]
mod tests;
mod walk;
mod worker;

use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

pub use folder::{Listing, Selection, Shard};
pub use names::output_name;
pub use place::Place;
pub use standard_output::write_standard_output;

use crate::output::{Guard, Kept};
use crate::picture::{FileError, Spares};
use crate::pipeline::Recipe;
use crate::{Device, DeviceOptions, Error, Summary};
use devices::Turn;
use memory::Budget;
use worker::Worker;

/// Pictures in flight may take this much for each thread.
const BYTES_PER_THREAD: usize = 128 << 20;
/// Enough for three 24-megapixel pictures, one in each step.
const LEAST_BYTES: usize = 512 << 20;

/// One file of a run.
#[derive(Clone, Debug)]
pub struct Entry {
    pub input: Place,
    pub output: Place,
}

pub enum Ending {
    Done(Box<Done>),
    /// Its output was made from this input, by this recipe.
    UpToDate,
    /// Another file has its output's place.
    Kept(Kept),
    /// A video, for want of ffmpeg.
    Left(FileError),
    Failed(FileError),
}

pub struct Done {
    pub summary: Summary,
    /// `None` if the settings leave nothing for the network to do.
    pub device: Option<Device>,
    pub time: Duration,
}

pub enum Event {
    /// Some picture has advanced by this share of itself, and so many frames of the run have been written.
    Advanced {
        share: f32,
        frames: usize,
    },
    Finished(Entry, Ending),
}

/// Takes each entry as a thread comes free, so `entries` may be endless, or wait for more. Calls `observe` on
/// this thread; if that breaks, no more are taken, and those still in the network are dropped,
/// although a wait inside `entries` is not cut short. With a `guard`, outputs are checked as their turn comes.
/// A picture that fails is an event. An error is [`Error::Cancelled`], or a device that does not open.
pub fn run(
    entries: impl Iterator<Item = Entry> + Send,
    recipe: &Recipe,
    guard: Option<&Guard>,
    devices: &[DeviceOptions],
    observe: &mut dyn FnMut(Event) -> ControlFlow<()>,
) -> Result<(), Error> {
    let threads = rayon::current_num_threads();
    let pixel_bytes = (threads * BYTES_PER_THREAD).max(LEAST_BYTES);
    let (file_budget, pixel_budget) = (&Budget::new(pixel_bytes / 2), &Budget::new(pixel_bytes));
    let (is_one_file, spares) = (entries.size_hint().1 == Some(1), &Spares::default());
    let frames = &AtomicUsize::new(0);
    let (turn, offer) = Turn::new(devices.len());
    let (unopened, ended) = (&Mutex::new(Some(offer)), &OnceLock::new());

    // The devices close when the last turn is gone, which is while the last pictures are encoded.
    let queue = Mutex::new(Some((entries, turn)));
    let next_entry = || {
        let mut queue = queue.lock().ok()?;
        let (mut entries, turn) = queue.take().filter(|_| ended.get().is_none())?;
        let next = (entries.next()?, turn.clone());
        *queue = Some((entries, turn));
        Some(next)
    };

    let (tell, events) = crossbeam_channel::unbounded();
    std::thread::scope(|scope| {
        let open_devices = move |purpose| {
            let Some(offer) = unopened.lock().ok().and_then(|mut offer| offer.take()) else { return };
            for options in devices {
                let offer = offer.clone();
                // The failure is recorded before the offer goes, which is what wakes the waiting pictures.
                scope.spawn(move || {
                    devices::lend(&recipe.model, purpose, options, is_one_file, &offer)
                        .map_err(|error| ended.set(error).is_ok())
                });
            }
        };
        for _ in 0..threads + devices.len() {
            let tell = tell.clone();
            scope.spawn(move || {
                spares.serve_this_thread();
                let worker =
                    Worker { recipe, guard, file_budget, pixel_budget, frames, open_devices: &open_devices };
                for (entry, turn) in std::iter::from_fn(next_entry) {
                    let mut share = 0.0;
                    let mut advance_to = |new: f32| {
                        let (share, frames) =
                            (new - std::mem::replace(&mut share, new), frames.load(Ordering::Relaxed));
                        let _ = tell.send(Event::Advanced { share, frames });
                        if ended.get().is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
                    };
                    let ending = contain_panic(|| worker.run(&entry, turn, &mut advance_to));
                    if let Some(ending) =
                        ending.unwrap_or_else(|cause| Some(Ending::Failed(entry.input.error(cause))))
                    {
                        let _ = advance_to(1.0);
                        let _ = tell.send(Event::Finished(entry, ending));
                    }
                }
            });
        }
        drop(tell);
        for event in events {
            if observe(event).is_break() {
                let _ = ended.set(Error::Cancelled);
            }
        }
    });
    ended.get().cloned().map_or(Ok(()), Err)
}

#[derive(Debug, thiserror::Error)]
#[error("an internal error, which is a bug in d4r")]
struct Panic;

/// A bug that one file sets off, here or in a codec, must not end or hang the whole run.
fn contain_panic<T>(work: impl FnOnce() -> T) -> Result<T, Panic> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|_| Panic)
}
