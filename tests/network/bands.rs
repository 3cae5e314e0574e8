//! A large tile of integers travels to a GPU and back in bands of rows, and a small one whole.

use d4r::{Device, Kernels, Range, Settings};

use crate::cases::Backend;
use crate::gpus;
use crate::support::pictures::Picture;
use crate::support::weights::{Shape, Weights};

fn check(backend: &Backend, [width, height]: [usize; 2]) {
    let model = Weights::random(&Shape { mlp: 2, ..Shape::new(&[32], &[2], &[]) }, 1).model();
    // Two pictures take turns, so that a band that is read too early would be the other's.
    let upright: Vec<u16> =
        Picture::synthetic(width, height).rgb.iter().map(|value| (value * 65535.0) as u16).collect();
    let flipped: Vec<u16> = upright.iter().rev().copied().collect();
    let mut denoisers = [None, Some(600)].map(|tile| backend.open_tiled(&model, tile));
    let mut settings = Settings::default();
    settings.range = Range::Full;
    for noisy in [upright, flipped] {
        let [banded, whole] =
            denoisers.each_mut().map(|denoiser| denoiser.denoise(&noisy, width, height, &settings).unwrap());
        assert!(banded == whole && banded != noisy);
    }
}

#[test]
#[ignore = "needs Vulkan"]
fn vulkan_plain() {
    check(&gpus::find(Device::Vulkan(None), Kernels::Plain, "plain shaders"), [701, 1503]);
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn gpu_nvidia() {
    check(&gpus::find(Device::Vulkan(None), Kernels::Auto, "NVIDIA's layout"), [2001, 1503]);
    check(&gpus::find(Device::Cuda(None), Kernels::Auto, "tensor cores"), [2001, 1503]);
}
