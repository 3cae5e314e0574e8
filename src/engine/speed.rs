//! Times each set of kernels once, remembers the result, and puts the fastest first.
//!
//! What a device advertises says little: its matrices may be emulated, and an old integrated GPU may lose to the CPU.

use std::time::{Duration, Instant};

use super::buffer::RgbBuffer;
use super::cache::Cache;
use super::candidate::{Candidate, test_picture};
use super::survey::Ladder;
use super::tiling::{Request, Tiler};
use super::{Device, UNMIXED};
use crate::Model;
use crate::backend::{Backend, Fault, Run, SampleFormat};

/// Multiply-adds a second. Here the codecs set the pace, so compiling further kernels would never pay.
const FAST_ENOUGH: f64 = 10e12;
/// A lead smaller than this may be chance, and leaves the usual order.
const CLEAR_LEAD: f64 = 1.1;
/// The picture grows until a run is long enough to fill the device.
const SIDES: [usize; 5] = [128, 256, 512, 1024, 2048];
const LONG_RUN: Duration = Duration::from_millis(15);
/// An idle GPU needs about this long to raise its clock.
const TOTAL: Duration = Duration::from_millis(200);

/// Candidates that cannot start stay ahead of the fastest if they were, so that their faults are reported.
pub fn fastest_first(mut ladder: Ladder, model: &Model, max_memory: Option<usize>, cache: &Cache) -> Ladder {
    let (mut ranked, mut failed, mut failed_since) = (Vec::<(Candidate, f64)>::new(), Vec::new(), Vec::new());
    for mut candidate in ladder.by_ref() {
        let unrivalled = candidate.device == Device::Cpu && ranked.is_empty();
        let speed = match remembered(&candidate, model, cache) {
            _ if unrivalled => Ok(None),
            Some(speed) => Ok(Some(speed)),
            None => measure(&mut candidate, model, max_memory, FAST_ENOUGH, cache),
        };
        let speed = match speed {
            Ok(speed) => speed.unwrap_or(f64::INFINITY),
            Err(fault) => {
                failed_since.push(Candidate { started: Some(Err(fault)), ..candidate });
                continue;
            }
        };
        let place = ranked.iter().position(|(_, other)| speed > CLEAR_LEAD * other).unwrap_or(ranked.len());
        ranked.insert(place, (candidate, speed));
        // Only the first is started next, and with this model.
        ranked[1..].iter_mut().for_each(|(slower, _)| slower.started = None);
        if place == 0 {
            failed.append(&mut failed_since);
        }
        if speed >= FAST_ENOUGH {
            break;
        }
    }
    if ranked.is_empty() {
        failed = failed_since;
    }
    Box::new(failed.into_iter().chain(ranked.into_iter().map(|(candidate, _)| candidate)).chain(ladder))
}

/// Checks and times the candidate anew, for later runs too. In megapixels a second, with transfers.
pub fn measure_again(candidate: &mut Candidate, model: &Model) -> Result<Option<f64>, Fault> {
    let speed = measure(candidate, model, None, f64::INFINITY, &Cache::of_user())?;
    candidate.started = None;
    Ok(speed.map(|speed| speed / model.shape().macs_per_pixel() / 1e6))
}

fn key(candidate: &Candidate, model: &Model) -> String {
    format!("speed {} {:?}", candidate.cache_name(), model.shape())
}

fn remembered(candidate: &Candidate, model: &Model, cache: &Cache) -> Option<f64> {
    cache.read(&key(candidate, model))?.try_into().ok().map(f64::from_le_bytes)
}

pub(super) fn remember(candidate: &Candidate, model: &Model, speed: f64, cache: &Cache) {
    cache.write(&key(candidate, model), &speed.to_le_bytes());
}

/// In multiply-adds a second, or nothing if no picture fits the memory. Leaves the candidate started.
fn measure(
    candidate: &mut Candidate,
    model: &Model,
    max_memory: Option<usize>,
    enough: f64,
    cache: &Cache,
) -> Result<Option<f64>, Fault> {
    let mut backend = candidate.start(model, cache)?;
    let speed = best_speed(backend.as_mut(), model, max_memory, enough)?;
    candidate.started = Some(Ok(backend));
    Ok(speed.inspect(|&speed| {
        tracing::info!("{}: {:.2} TFLOP/s", candidate.description(), 2.0 * speed / 1e12);
        remember(candidate, model, speed, cache);
    }))
}

fn best_speed(
    backend: &mut dyn Backend,
    model: &Model,
    max_memory: Option<usize>,
    enough: f64,
) -> Result<Option<f64>, Fault> {
    let _span = tracing::info_span!("measure speed").entered();
    let (tiler, limits, start) = (Tiler::new(model.shape()), backend.limits(), Instant::now());
    let memory_bytes = max_memory.unwrap_or(limits.memory_bytes);
    let mut best: Option<f64> = None;
    for side in SIDES {
        let request @ Request { picture, .. } = Request::whole([side; 2], SampleFormat::U8, memory_bytes);
        let Ok(plan) = &tiler.plan(&request, &limits) else { break };
        let run =
            Run { plan, embed_bias: &model.embed_bias(0.0), mix: UNMIXED, stages: None, in_bands: true };
        let noisy = test_picture(picture);
        let mut canvas = RgbBuffer::new(&noisy, picture);
        // The first run makes the buffers.
        for runs in 1.. {
            let begun = Instant::now();
            match backend.run(&run, &mut canvas, &mut |_| Ok(())) {
                Err(Fault::OutOfMemory) => return Ok(best),
                other => other?,
            };
            let time = begun.elapsed();
            let speed = best.unwrap_or(0.0).max(plan.macs(tiler.layers()) as f64 / time.as_secs_f64());
            best = Some(speed);
            let can_grow = time < LONG_RUN && side != SIDES[SIDES.len() - 1];
            if speed >= enough || runs > 1 && !can_grow && start.elapsed() > TOTAL {
                return Ok(best);
            } else if runs > 1 && can_grow {
                break;
            }
        }
    }
    Ok(best)
}
