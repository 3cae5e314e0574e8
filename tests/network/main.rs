//! The same cases on every back end, against the golden results and a plain reference.

mod bands;
mod cases;
mod gpus;
mod shapes;
mod stages;
#[path = "../support/mod.rs"]
mod support;
mod yardsticks;

use cases::{Backend, on_backend};
use d4r::{Device, Kernels};

// Each row is a module of tests. The tolerance is in 8-bit levels: 0.05 for f32 arithmetic, 0.2 for 16-bit
// integers, and 0.6 for f16. CI has lavapipe, so it needs no GPU but for those named `gpu_`.
const CPU_TOLERANCE: f32 = if cfg!(target_arch = "aarch64") { 0.6 } else { 0.2 };
on_backend!(cpu, Backend { device: Device::Cpu, kernels: Kernels::Auto, tolerance: CPU_TOLERANCE });
on_backend!(cpu_plain, Backend { device: Device::Cpu, kernels: Kernels::Plain, tolerance: 0.05 });
on_backend!(
    vulkan_khr,
    gpus::find(Device::Vulkan(None), Kernels::Khr, "VK_KHR_cooperative_matrix"),
    "needs Vulkan with cooperative matrices"
);
on_backend!(vulkan_plain, gpus::find(Device::Vulkan(None), Kernels::Plain, "plain shaders"), "needs Vulkan");
on_backend!(
    gpu_nvidia_vulkan,
    gpus::find(Device::Vulkan(None), Kernels::Auto, "NVIDIA's layout"),
    "needs an NVIDIA GPU"
);
on_backend!(
    gpu_nvidia_cuda,
    gpus::find(Device::Cuda(None), Kernels::Auto, "tensor cores"),
    "needs an NVIDIA GPU"
);
on_backend!(
    gpu_nvidia_cuda_plain,
    gpus::find(Device::Cuda(None), Kernels::Plain, "tensor cores"),
    "needs an NVIDIA GPU"
);
#[cfg(target_os = "macos")]
on_backend!(gpu_apple, gpus::find(Device::Metal, Kernels::Auto, "SIMD-group"), "needs an Apple GPU");
