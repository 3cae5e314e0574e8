//! One test body for every implementation of the kernels.

mod kernels;
#[cfg(target_os = "linux")]
pub mod stand_in;

use super::TensorKernels;
pub use crate::Device;
use crate::squares;

pub type BoxedKernels = Box<dyn TensorKernels>;

/// Makes a test of each `fn(BoxedKernels)` for each implementation.
macro_rules! on_every_device {
    ($($test:ident),* $(,)?) => {
        on_every_device!(@module cpu, [#[test]], on(Device::Cpu), $($test)*);
        on_every_device!(
            @module gpu_nvidia_cuda, [#[test] #[ignore = "needs an NVIDIA GPU"]], on(Device::Cuda(None)), $($test)*
        );
        #[cfg(target_os = "macos")]
        on_every_device!(@module gpu_apple, [#[test] #[ignore = "needs an Apple GPU"]], on(Device::Metal), $($test)*);
        #[cfg(target_os = "linux")]
        on_every_device!(@module cuda_stand_in, [#[test]], stand_in::cuda(), $($test)*);
        #[cfg(target_os = "linux")]
        on_every_device!(@module metal_stand_in, [#[test]], stand_in::metal(None), $($test)*);
    };
    (@module $device:ident, $attributes:tt, $open:expr, $($test:ident)*) => {
        mod $device {
            use $crate::backend::tensor::tests::*;
            $(on_every_device!(@test $attributes, $open, $test);)*
        }
    };
    (@test [$($attribute:tt)+], $open:expr, $test:ident) => {
        $($attribute)+
        fn $test() {
            super::$test($open);
        }
    };
}
pub(crate) use on_every_device;

pub fn on(device: Device) -> BoxedKernels {
    crate::engine::tensor_kernels(device).unwrap()
}

/// Uniform within plus or minus `reach`.
pub fn random(seed: u64, len: usize, reach: f32) -> Vec<f32> {
    let key = squares::key(seed);
    (0..len as u64).map(|at| reach * (squares::draw(key, at) as i32 as f32 / i32::MAX as f32)).collect()
}
