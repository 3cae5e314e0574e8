//! The decode, denoise, encode pipeline.
//!
//! Each of several threads takes one job at a time through all three steps, and borrows a device for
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
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

pub use folder::{Listing, Selection, Shard};
pub use names::output_name;
pub use place::Place;
pub use standard_output::write_standard_output;

use crate::picture::FileError;
use crate::{Device, DeviceOptions, Error, FileOptions, Model, Settings, Summary};
use devices::Turn;
use memory::Budget;
use worker::Worker;

/// Pictures in flight may take this much for each thread.
const BYTES_PER_THREAD: usize = 128 << 20;
/// Enough for three 24-megapixel pictures, one in each step.
const LEAST_BYTES: usize = 512 << 20;

/// One picture to be taken through the network: where its source reads, and where its sink is written.
#[derive(Clone, Debug)]
pub struct Job {
    pub input: Place,
    pub output: Place,
}

/// What all jobs of a run share.
pub struct Recipe {
    pub settings: Settings,
    pub file: FileOptions,
    /// Whether an output's folder is made when it is missing.
    pub make_folders: bool,
    /// Whether an output gets its input's modification time.
    pub preserve: bool,
}

pub struct Done {
    pub summary: Summary,
    /// `None` if the settings leave nothing for the network to do.
    pub device: Option<Device>,
    pub time: Duration,
}

pub enum Event {
    /// Some picture has advanced by this share of itself.
    Advanced(f32),
    Finished(Job, Box<Result<Done, FileError>>),
}

/// Takes each job as a thread comes free, so `jobs` may be endless, or wait for more. Calls `observe` on
/// this thread; if that breaks, no more jobs are taken, and those still in the network are dropped,
/// although a wait inside `jobs` is not cut short.
/// A picture that fails is an event. An error is [`Error::Cancelled`], or a device that does not open.
pub fn run(
    jobs: impl Iterator<Item = Job> + Send,
    recipe: &Recipe,
    model: &Model,
    devices: &[DeviceOptions],
    observe: &mut dyn FnMut(Event) -> ControlFlow<()>,
) -> Result<(), Error> {
    let threads = rayon::current_num_threads();
    let pixel_bytes = (threads * BYTES_PER_THREAD).max(LEAST_BYTES);
    let (file_budget, pixel_budget) = (&Budget::new(pixel_bytes / 2), &Budget::new(pixel_bytes));
    let (turn, offer) = Turn::new(devices.len());
    let (unopened, ended) = (&Mutex::new(Some(offer)), &OnceLock::new());

    // The devices close when the last turn is gone, which is while the last pictures are encoded.
    let queue = Mutex::new(Some((jobs, turn)));
    let next_job = || {
        let mut queue = queue.lock().ok()?;
        let (mut jobs, turn) = queue.take().filter(|_| ended.get().is_none())?;
        let next = (jobs.next()?, turn.clone());
        *queue = Some((jobs, turn));
        Some(next)
    };

    let (tell, events) = crossbeam_channel::unbounded();
    std::thread::scope(|scope| {
        let open_devices = move |task| {
            let Some(offer) = unopened.lock().ok().and_then(|mut offer| offer.take()) else { return };
            for options in devices {
                let offer = offer.clone();
                // The failure is recorded before the offer goes, which is what wakes the waiting pictures.
                scope.spawn(move || {
                    devices::lend(model, task, options, &offer).map_err(|error| ended.set(error).is_ok())
                });
            }
        };
        for _ in 0..threads + devices.len() {
            let tell = tell.clone();
            scope.spawn(move || {
                let worker = Worker { recipe, file_budget, pixel_budget, open_devices: &open_devices };
                for (job, turn) in std::iter::from_fn(next_job) {
                    let mut share = 0.0;
                    let mut advance_to = |new: f32| {
                        let _ = tell.send(Event::Advanced(new - std::mem::replace(&mut share, new)));
                        if ended.get().is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
                    };
                    let result = contain_panic(|| worker.run(&job, turn, &mut advance_to));
                    if let Some(result) =
                        result.unwrap_or_else(|cause| Err(job.input.error(cause))).transpose()
                    {
                        let _ = advance_to(1.0);
                        let _ = tell.send(Event::Finished(job, Box::new(result)));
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
