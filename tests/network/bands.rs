//! A large tile travels to a GPU and back in bands of rows, and a small one whole.

use d4r::{Device, Kernels, Settings};

use crate::cases::Backend;
use crate::gpus;
use crate::support::pictures::Picture;
use crate::support::weights::{Shape, Weights};

fn check(backend: &Backend, [width, height]: [usize; 2]) {
    let model = Weights::random(&Shape { mlp: 2, ..Shape::new(&[32], &[2], &[]) }, 1).model();
    // Two pictures take turns, so that a band that is read too early would be the other's.
    let upright = Picture::synthetic(width, height);
    let flipped = Picture { rgb: upright.rgb.iter().rev().copied().collect(), ..upright };
    let mut denoisers = [None, Some(400)].map(|tile| backend.open_tiled(&model, tile));
    for picture in [upright, flipped] {
        let [banded, whole] = denoisers.each_mut().map(|denoiser| {
            let rgb = denoiser.denoise(&picture.rgb, width, height, &Settings::default()).unwrap();
            Picture { rgb, ..picture }
        });
        banded.assert_near(&whole, 0.001, "in bands");
    }
}

#[test]
#[ignore = "needs Vulkan"]
fn vulkan_plain() {
    check(&gpus::find(Device::Vulkan(None), Kernels::Plain, "plain shaders"), [701, 803]);
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn gpu_nvidia() {
    check(&gpus::find(Device::Vulkan(None), Kernels::Auto, "NVIDIA's layout"), [2001, 1503]);
    check(&gpus::find(Device::Cuda(None), Kernels::Auto, "tensor cores"), [2001, 1503]);
}
