//! Opens the first device whose gradients agree with the CPU's.

use super::loss::{Batch, Loss};
use crate::backend::Fault;
use crate::backend::tensor::cpu::CpuKernels;
use crate::backend::tensor::{Result, TensorKernels, Weights};
use crate::engine::{tensor_kernels, tuning_devices};
use crate::squares;
use crate::{Device, Error, Model};

pub const NO_VULKAN: &str = "tune has no Vulkan path: use --device cpu, cuda or metal";

pub struct Opened {
    /// Never [`Device::Auto`].
    pub device: Device,
    pub kernels: Box<dyn TensorKernels>,
}

pub fn failure(device: Device, fault: &Fault) -> Error {
    Error::Device { name: device.to_string(), cause: fault.to_string() }
}

pub fn open(wanted: Device, model: &Model) -> std::result::Result<Opened, Error> {
    let mut failed = None;
    for device in tuning_devices(wanted).map_err(|fault| failure(wanted, &fault))? {
        failed.inspect(|error| tracing::warn!("{error}; tuning elsewhere"));
        match checked_kernels(device, model) {
            Ok(kernels) => return Ok(Opened { device, kernels }),
            Err(fault) => failed = Some(failure(device, &fault)),
        }
    }
    Err(failed.expect("there is a device to try"))
}

fn checked_kernels(device: Device, model: &Model) -> Result<Box<dyn TensorKernels>> {
    let kernels = tensor_kernels(device)?;
    if device != Device::Cpu {
        check(&*kernels, model)?;
    }
    Ok(kernels)
}

/// The device also scores its own work, so nothing later would notice wrong arithmetic.
pub fn check(kernels: &dyn TensorKernels, model: &Model) -> Result<()> {
    const SIDE: usize = 24;
    const TOLERANCE: f32 = 0.02;
    let _span = tracing::info_span!("check against the CPU").entered();
    let key = squares::key(0);
    let speckle = |at: usize| 0.4 + 0.2 * squares::draw(key, at as u64) as f32 / u32::MAX as f32;
    let samples = 3 * SIDE * SIDE;
    let batch =
        Batch { noisy: (0..samples).map(speckle).collect(), clean: vec![0.45; samples], sigmas: vec![0.05] };
    let gradients = |kernels: &dyn TensorKernels| {
        let loss = Loss::new(kernels, model.shape(), [SIDE; 2])?;
        let (_, gradients) = loss.with_gradients(&Weights::of_model(kernels, model)?, &batch)?;
        gradients.download(kernels, model.shape()).map(|tensors| tensors.concat())
    };
    let (found, expected) = (gradients(kernels)?, gradients(&CpuKernels::default())?);
    let error: f32 = found.iter().zip(&expected).map(|(found, expected)| (found - expected).powi(2)).sum();
    if error <= TOLERANCE.powi(2) * expected.iter().map(|expected| expected * expected).sum::<f32>() {
        return Ok(());
    }
    Err(Fault::Device("its gradients differ from the CPU's".into()))
}
