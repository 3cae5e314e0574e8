//! One test body for every implementation of the kernels.

mod kernels;
#[cfg(target_os = "linux")]
pub mod stand_in;

use super::cuda::CudaLauncher;
use super::shaders::Shaders;
use super::{TensorKernels, squares};
use crate::backend::cuda::driver::{self, Gpu};

pub type BoxedKernels = Box<dyn TensorKernels>;

/// Makes a test of each `fn(BoxedKernels)` for each implementation. Those named `cuda` and `metal` need the hardware.
macro_rules! on_every_device {
    ($($test:ident),* $(,)?) => {
        on_every_device!(@ cpu, Some(Box::new($crate::backend::tensor::cpu::CpuKernels::default())), $($test)*);
        on_every_device!(@ cuda, $crate::backend::tensor::tests::cuda(), $($test)*);
        #[cfg(target_os = "macos")]
        on_every_device!(@ metal, $crate::backend::tensor::tests::metal(), $($test)*);
        #[cfg(target_os = "linux")]
        on_every_device!(@ cu_stand_in, Some($crate::backend::tensor::tests::stand_in::cuda()), $($test)*);
        #[cfg(target_os = "linux")]
        on_every_device!(@ metal_stand_in, Some($crate::backend::tensor::tests::stand_in::metal(None)), $($test)*);
    };
    (@ $device:ident, $open:expr, $($test:ident)*) => {
        mod $device {
            $(#[test]
            fn $test() {
                let kernels: Option<$crate::backend::tensor::tests::BoxedKernels> = $open;
                kernels.map(super::$test);
            })*
        }
    };
}
pub(crate) use on_every_device;

pub fn cuda() -> Option<BoxedKernels> {
    let usable =
        driver::devices().and_then(|devices| devices.first().map(|device| device.check()).transpose());
    usable.inspect_err(|reason| eprintln!("skipped: {reason}")).ok().flatten()?;
    Some(Box::new(Shaders::new(CudaLauncher::new(Gpu::open(0).unwrap()).unwrap())))
}

#[cfg(target_os = "macos")]
pub fn metal() -> Option<BoxedKernels> {
    crate::backend::metal::device().inspect_err(|reason| eprintln!("skipped: {reason}")).ok()?;
    Some(crate::backend::metal::kernels().unwrap())
}

/// Uniform within plus or minus `reach`.
pub fn random(seed: u64, len: usize, reach: f32) -> Vec<f32> {
    let key = squares::key(seed);
    (0..len as u64).map(|at| reach * (squares::draw(key, at) as i32 as f32 / i32::MAX as f32)).collect()
}
