//! Gradients and optimiser steps against PyTorch's, which `tools/make_training_fixtures.py` saved.
//! That script makes the same weights and batches as this file.

use std::collections::BTreeMap;

use safetensors::SafeTensors;

use super::device;
use super::loss::{Batch, Loss};
use super::optimiser::{AdamSettings, Optimiser};
use crate::Model;
use crate::backend::tensor::Weights;
use crate::backend::tensor::tests::{BoxedKernels, on_every_device};
use crate::model::{Shape, Task, model_file};
use crate::squares;

on_every_device!(gradients_match_pytorch, steps_match_adamw, steps_match_adam, passes_its_check);

const SAVED: &[u8] = include_bytes!("../../tests/golden/training.safetensors");
const TOLERANCE: f64 = 1e-3;

/// Multiples of 1/128 within plus or minus 1, times `reach`: exact in f16.
fn values(name: &str, len: usize, reach: f32) -> Vec<f32> {
    let first = u64::from(crc32fast::hash(name.as_bytes())) << 32;
    let draw = |at| squares::draw(0xc8e4_fd15_4ce3_2f6d, first + at) >> 24;
    (0..len as u64).map(|at| reach * (draw(at) as f32 / 128.0 - 1.0)).collect()
}

/// The case's model and crop size.
fn case(name: &str) -> (Model, [usize; 2]) {
    let (_, header) = SafeTensors::read_metadata(SAVED).unwrap();
    let mut cases: BTreeMap<String, (Shape, [usize; 2])> =
        serde_json::from_str(&header.metadata().as_ref().unwrap()["cases"]).unwrap();
    let (shape, size) = cases.remove(name).unwrap();
    let tensor = |(name, dimensions): &(String, Vec<usize>)| {
        let reach = match name.rsplit('.').next() {
            Some("position") => 12.0,
            Some("q_gain") => 2.0,
            _ => 0.25,
        };
        values(name, dimensions.iter().product(), reach)
    };
    let file = model_file(
        Task::Denoise,
        &shape,
        &Vec::from_iter(shape.tensors().iter().map(tensor)),
        &BTreeMap::new(),
    );
    (Model::from_bytes(name, file).unwrap(), size)
}

fn batch(step: usize, [width, height]: [usize; 2]) -> Batch {
    let pixels = |role| {
        values(&format!("{role}{step}"), 2 * width * height * 3, 0.5).iter().map(|x| x + 0.5).collect()
    };
    Batch { noisy: pixels("noisy"), clean: pixels("clean"), sigmas: vec![0.0, 0.125] }
}

/// The saved tensors are folded to a few hundred sums, to which every value contributes.
fn assert_matches(prefix: &str, names: impl Iterator<Item = String>, tensors: &[Vec<f32>]) {
    let (saved, mut worst) = (SafeTensors::deserialize(SAVED).unwrap(), 0.0);
    for (name, values) in names.zip(tensors) {
        let expected: Vec<f32> =
            bytemuck::pod_collect_to_vec(saved.tensor(&format!("{prefix}/{name}")).unwrap().data());
        let folded = |first: usize| {
            values.iter().skip(first).step_by(expected.len()).map(|&x| f64::from(x)).sum::<f64>()
        };
        let error: f64 =
            expected.iter().enumerate().map(|(at, &x)| (folded(at) - f64::from(x)).powi(2)).sum();
        let error = (error / expected.iter().map(|&x| f64::from(x).powi(2)).sum::<f64>()).sqrt();
        assert!(error < TOLERANCE, "{prefix}/{name} has a relative error of {error:.1e}");
        worst = error.max(worst);
    }
    println!("{prefix}: the largest relative error is {worst:.1e}");
}

fn names(model: &Model) -> impl Iterator<Item = String> {
    model.shape().tensors().into_iter().map(|(name, _)| name)
}

fn gradients_match_pytorch(k: BoxedKernels) {
    for name in ["mixed", "deep", "small"] {
        let (model, size) = case(name);
        let weights = Weights::of_model(&*k, &model).unwrap();
        let loss = Loss::new(&*k, model.shape(), size).unwrap();
        let (loss, gradients) = loss.with_gradients(&weights, &batch(0, size)).unwrap();
        assert_matches(name, ["loss".to_owned()].into_iter(), &[vec![loss]]);
        assert_matches(name, names(&model), &gradients.download(&*k, model.shape()).unwrap());
    }
}

fn ten_steps(k: &BoxedKernels, optimiser_name: &str, l2: f32, decoupled: f32) {
    let (model, size) = case("small");
    let settings = AdamSettings {
        betas: [0.9, 0.99],
        epsilon: 1e-4,
        l2,
        decoupled,
        largest_norm: 0.5,
        position_boost: 3.0,
    };
    let mut weights = Weights::of_model(&**k, &model).unwrap();
    let mut optimiser = Optimiser::new(&**k, model.shape(), settings).unwrap();
    let loss = Loss::new(&**k, model.shape(), size).unwrap();
    for step in 0..10 {
        let (_, gradients) = loss.with_gradients(&weights, &batch(step, size)).unwrap();
        optimiser.step(&mut weights, &gradients, 1e-3 * (step + 1) as f32).unwrap();
    }
    // The changes are compared, since the weights themselves would agree with no step at all.
    let mut changes = weights.download(&**k, model.shape()).unwrap();
    for (name, change) in names(&model).zip(&mut changes) {
        change.iter_mut().zip(model.tensor(&name)).for_each(|(value, start)| *value -= start);
    }
    assert_matches(optimiser_name, names(&model), &changes);
}

fn steps_match_adamw(k: BoxedKernels) {
    ten_steps(&k, "adamw", 0.0, 0.1);
}

fn steps_match_adam(k: BoxedKernels) {
    ten_steps(&k, "adam", 0.01, 0.0);
}

fn passes_its_check(k: BoxedKernels) {
    device::check(&*k, &Model::built_in("fast").unwrap()).unwrap();
}

#[cfg(target_os = "linux")]
mod flawed_devices {
    use std::ops::ControlFlow;

    use super::*;
    use crate::Device;
    use crate::backend::tensor::tests::stand_in::{self, Flaw};
    use crate::train::tuner::tune_on;
    use crate::train::{Data, Options, Pair, Tuned};

    fn one_step(flaw: Flaw) -> Tuned {
        let opened = device::Opened { device: Device::Metal, kernels: stand_in::metal(Some(flaw)) };
        let (mut data, clean) = (Data::new(1), vec![0.5; 64 * 64 * 3]);
        let noisy = values("noise", clean.len(), 0.1).iter().map(|noise| 0.5 + noise).collect();
        data.add(Pair { size: [64, 64], noisy, clean }).unwrap();
        let options = Options { device: Device::Metal, steps: 1, seed: 0 };
        tune_on(&opened, &case("small").0, &data, &options, &mut |_| ControlFlow::Continue(())).unwrap()
    }

    #[test]
    fn wrong_arithmetic_fails_the_check() {
        let fault = device::check(&*stand_in::metal(Some(Flaw::Skips("gelu_backward"))), &case("small").0);
        assert_eq!(fault.unwrap_err().to_string(), "its gradients differ from the CPU's");
    }

    #[test]
    fn little_memory_shrinks_the_batch() {
        // One crop's Q, K and V just fit.
        let tuned = one_step(Flaw::LongestBuffer(150_000));
        assert!(tuned.cut_short.is_none() && tuned.best_step == 1 && tuned.best_psnr > tuned.first_psnr);
    }

    #[test]
    fn a_lost_device_leaves_the_best_model_so_far() {
        let tuned = one_step(Flaw::LostAt("gelu_backward"));
        assert_eq!(tuned.cut_short.unwrap().to_string(), "device metal: lost");
        assert!(tuned.model.file_bytes() == case("small").0.file_bytes());
    }
}
