//! The tuning loop: steps on random crops, scores on held-out ones, and keeps the best model.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::Path;

use super::data::{CROP_DRAWS, Data};
use super::device::{self, Opened};
use super::loss::{Batch, Loss};
use super::optimiser::{AdamSettings, Optimiser};
use crate::backend::Fault;
use crate::backend::tensor::{Draw, TensorKernels, Weights};
use crate::model::model_file;
use crate::squares;
use crate::{Device, Error, Model, score};

const PEAK_RATE: f32 = 4e-4;
/// The share of the steps over which the rate rises. It then falls to zero in a straight line.
const WARM_UP: f32 = 0.05;
const ADAM: AdamSettings = AdamSettings {
    betas: [0.9, 0.99],
    epsilon: 1e-12,
    l2: 0.0,
    decoupled: 0.01,
    largest_norm: 0.02,
    position_boost: 30.0,
};
/// How often in a run the held-out crops are scored.
const SCORINGS: usize = 20;

pub struct Options {
    pub device: Device,
    pub steps: usize,
    pub seed: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct Status {
    pub device: Device,
    /// Steps done.
    pub step: usize,
    /// The root of the recent mean squared error, on the 0..255 scale.
    pub loss: f32,
    /// The held-out PSNR, if it was measured after this step.
    pub psnr: Option<f64>,
}

pub struct Tuned {
    /// The best model seen, which is the starting one if `best_step` is 0.
    pub model: Model,
    pub best_step: usize,
    pub first_psnr: f64,
    pub best_psnr: f64,
    /// Why the run ended early, if it did: [`Error::Cancelled`], or a device that failed.
    pub cut_short: Option<Error>,
}

/// `progress` is called before the first step and after each, and may end the run.
pub fn tune(
    model: &Model,
    data: &Data,
    options: &Options,
    progress: &mut (dyn FnMut(Status) -> ControlFlow<()> + Send),
) -> Result<Tuned, Error> {
    // On one of rayon's own threads, the CPU's many short kernels start without waking another.
    rayon::scope(|_| tune_on(&device::open(options.device, model)?, model, data, options, progress))
}

pub(super) fn tune_on(
    &Opened { device, ref kernels }: &Opened,
    model: &Model,
    data: &Data,
    options: &Options,
    progress: &mut dyn FnMut(Status) -> ControlFlow<()>,
) -> Result<Tuned, Error> {
    let _span = tracing::info_span!("tune").entered();
    let failure = |fault| match fault {
        Fault::Cancelled => Error::Cancelled,
        fault => device::failure(device, &fault),
    };
    let mut tuner = Tuner::new(&**kernels, device, model, data).map_err(failure)?;
    let cut_short = tuner.run(options, progress).err().map(failure);
    Ok(Tuned { cut_short, ..tuner.best })
}

struct Tuner<'a> {
    kernels: &'a dyn TensorKernels,
    device: Device,
    data: &'a Data,
    held_out: HeldOut<'a>,
    best: Tuned,
}

impl<'a> Tuner<'a> {
    fn new(
        kernels: &'a dyn TensorKernels,
        device: Device,
        model: &Model,
        data: &'a Data,
    ) -> Result<Self, Fault> {
        let (size, crops) = data.scored_crops();
        let held_out = HeldOut { kernels, loss: Loss::new(kernels, model.shape(), size)?, crops };
        let psnr = held_out.psnr(model)?;
        if psnr.is_nan() {
            return Err(Fault::NonFinite);
        }
        let best =
            Tuned { model: model.clone(), best_step: 0, first_psnr: psnr, best_psnr: psnr, cut_short: None };
        Ok(Self { kernels, device, data, held_out, best })
    }

    fn run(
        &mut self,
        options: &Options,
        progress: &mut dyn FnMut(Status) -> ControlFlow<()>,
    ) -> Result<(), Fault> {
        let Self { kernels, device, data, .. } = *self;
        let start = self.best.model.clone();
        // A GPU needs a large batch to be busy; a CPU gains more from many small steps.
        let (mut crops, side) = if device == Device::Cpu { (4, 96) } else { (8, 128) };
        let (size, key) = (data.crop_size(side), squares::key(options.seed));
        let loss = Loss::new(kernels, start.shape(), size)?;
        let mut weights = Weights::of_model(kernels, &start)?;
        let mut optimiser = Optimiser::new(kernels, start.shape(), ADAM)?;
        let mut status = Status { device, step: 0, loss: 0.0, psnr: Some(self.best.first_psnr) };
        let (mut drawn, mut mean_square) = (0, 0.0);
        while progress(status).is_continue() {
            if status.step == options.steps {
                return Ok(());
            }
            let draws =
                kernels.download_words(&kernels.random(Draw::U32, key, drawn, crops * CROP_DRAWS)?)?;
            drawn += draws.len() as u64;
            status.psnr = None;
            let (square, gradients) = match loss.with_gradients(&weights, &data.batch(size, &draws)) {
                Err(Fault::OutOfMemory) if crops > 1 => {
                    crops /= 2;
                    kernels.pool().clear();
                    tracing::warn!("device {device} is out of memory; tuning with {crops} crops a step");
                    continue;
                }
                outcome => outcome?,
            };
            optimiser.step(&mut weights, &gradients, rate(status.step, options.steps))?;
            status.step += 1;
            mean_square += (square - mean_square) / status.step.min(20) as f32;
            status.loss = 255.0 * mean_square.sqrt();
            if (options.steps - status.step).is_multiple_of(options.steps.div_ceil(SCORINGS)) {
                status.psnr = Some(self.consider(&weights, status.step)?);
            }
        }
        if status.psnr.is_none() {
            self.consider(&weights, status.step)?;
        }
        if status.step == options.steps { Ok(()) } else { Err(Fault::Cancelled) }
    }

    /// Scores the weights as a file would hold them, in f16, and keeps them if they are the best so far.
    fn consider(&mut self, weights: &Weights, step: usize) -> Result<f64, Fault> {
        let shape = self.best.model.shape();
        let file = model_file(
            self.best.model.task(),
            shape,
            &weights.download(self.kernels, shape)?,
            &BTreeMap::new(),
        );
        // Weights beyond f16's range make no valid file.
        let Ok(model) = Model::from_bytes("tuned", file) else { return Ok(f64::NAN) };
        let psnr = self.held_out.psnr(&model)?;
        if psnr > self.best.best_psnr {
            (self.best.model, self.best.best_psnr, self.best.best_step) = (model, psnr, step);
        }
        Ok(psnr)
    }
}

fn rate(step: usize, steps: usize) -> f32 {
    let done = (step as f32 + 0.5) / steps as f32;
    PEAK_RATE * (done / WARM_UP).min((1.0 - done) / (1.0 - WARM_UP))
}

struct HeldOut<'a> {
    kernels: &'a dyn TensorKernels,
    loss: Loss<'a>,
    crops: Vec<Batch>,
}

impl HeldOut<'_> {
    /// The mean of the crops' PSNR, blind.
    fn psnr(&self, model: &Model) -> Result<f64, Fault> {
        let weights = Weights::of_model(self.kernels, model)?;
        let mut sum = 0.0;
        for crop in &self.crops {
            sum += score::psnr(&self.loss.denoise(&weights, crop)?, &crop.clean);
        }
        Ok(sum / self.crops.len() as f64)
    }
}

impl Tuned {
    /// The model's file, with its origin. Of the starting model's notes only the licence still holds.
    pub fn file(&self, [name, mark]: [&str; 2], start: &Model, data: &Data, options: &Options) -> Vec<u8> {
        let Self { model, best_step, first_psnr, best_psnr, .. } = self;
        // A whole path could tell others about the user's disk.
        let start_name = Path::new(start.name()).file_name().unwrap_or_default().to_string_lossy();
        let (version, pairs, Options { steps, seed, .. }) =
            (env!("CARGO_PKG_VERSION"), data.pairs(), options);
        let mut notes = start.notes().clone();
        notes.retain(|key, _| key == "licence" || key == "license");
        notes.extend(
            [
                ("name", name.to_owned()),
                ("mark", mark.to_owned()),
                ("tuned_from", format!("{start_name} (CRC-32 {:08x})", crc32fast::hash(start.file_bytes()))),
                (
                    "training",
                    format!("d4r {version} tune: step {best_step} of {steps}, seed {seed}, pairs: {pairs}"),
                ),
                ("scores", format!("held-out PSNR {best_psnr:.2} dB, from {first_psnr:.2} dB")),
            ]
            .map(|(key, note)| (key.to_owned(), note)),
        );
        model_file(model.task(), model.shape(), &model.tensors(), &notes)
    }
}
