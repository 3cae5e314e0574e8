//! Finds the devices, and puts them in the order in which they are tried.

use super::candidate::Candidate;
use super::{Device, DeviceOptions, Kernels};
use crate::backend::Fault;
use crate::backend::cpu::{self, CpuBackend, Products};
#[cfg(feature = "tune")]
use crate::backend::tensor;

const UNTIMED_VARIABLE: &str = "D4R_SKIP_TIMING";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    Cuda,
    Metal,
    Vulkan,
    Cpu,
}

pub struct Found {
    pub device: Device,
    pub name: String,
    pub kind: &'static str,
    pub driver: Option<String>,
    pub memory_bytes: Option<u64>,
    /// A software rasteriser is far slower than the CPU back end, so `auto` passes it by.
    pub software: bool,
    /// Why it has no faster kernels, or none at all.
    pub limitation: Option<String>,
    /// Likely to be fastest first.
    pub candidates: Vec<Candidate>,
}

impl Found {
    /// A device with one set of kernels.
    fn with(candidate: Candidate, kind: &'static str) -> Self {
        Self {
            device: candidate.device,
            name: candidate.device_name.clone(),
            kind,
            driver: candidate.driver.clone(),
            memory_bytes: None,
            software: false,
            limitation: None,
            candidates: vec![candidate],
        }
    }
}

pub type Ladder = Box<dyn Iterator<Item = Candidate> + Send>;

impl Api {
    /// Likely to be fastest first.
    pub const ALL: [Self; 4] = [Self::Cuda, Self::Metal, Self::Vulkan, Self::Cpu];

    pub fn name(self) -> &'static str {
        match self {
            Self::Cuda => "cuda",
            Self::Metal => "metal",
            Self::Vulkan => "vulkan",
            Self::Cpu => "cpu",
        }
    }

    /// Its devices, best first.
    pub fn find(self, kernels: Kernels) -> Result<Vec<Found>, Fault> {
        let found = match self {
            #[cfg(feature = "cuda")]
            Self::Cuda => find_cuda(kernels)?,
            #[cfg(any(target_os = "macos", all(test, target_os = "linux")))]
            Self::Metal => find_metal()?,
            #[cfg(not(any(target_os = "macos", all(test, target_os = "linux"))))]
            Self::Metal => return Err(Fault::Device("Metal needs macOS".into())),
            #[cfg(feature = "vulkan")]
            Self::Vulkan => find_vulkan(kernels)?,
            Self::Cpu => vec![find_cpu(kernels)],
            #[cfg(not(all(feature = "cuda", feature = "vulkan")))]
            _ => return Err(Fault::Device(format!("d4r was built without its `{}` feature", self.name()))),
        };
        if found.is_empty() {
            return Err(Fault::Device("no device was found".into()));
        }
        Ok(found)
    }
}

/// The devices to try, in order: the one that is named, or for [`Device::Auto`] the real ones of `apis`.
/// A slower API is not even loaded until the faster ones have been passed over.
fn choose(
    device: Device,
    apis: &'static [Api],
    kernels: Kernels,
) -> Result<Box<dyn Iterator<Item = Found> + Send>, Fault> {
    let (api, index) = match device {
        Device::Auto => {
            let found = apis.iter().flat_map(move |api| {
                api.find(kernels)
                    .inspect_err(|fault| tracing::info!("{}: {fault}", api.name()))
                    .unwrap_or_default()
            });
            return Ok(Box::new(found.filter(|found| !found.software)));
        }
        Device::Cpu => (Api::Cpu, None),
        Device::Metal => (Api::Metal, None),
        Device::Vulkan(index) => (Api::Vulkan, index),
        Device::Cuda(index) => (Api::Cuda, index),
    };
    let all = api.find(kernels)?;
    let listed =
        all.iter().map(|found| format!("{} ({})", found.device, found.name)).collect::<Vec<_>>().join(", ");
    let found = all.into_iter().find(|found| index.is_none() || found.device == device);
    let found = found.ok_or_else(|| Fault::Device(format!("there is no such device; found {listed}")))?;
    match &found.limitation {
        Some(reason) if found.candidates.is_empty() => return Err(Fault::Device(reason.clone())),
        Some(reason) if kernels == Kernels::Khr => {
            tracing::warn!("{} uses plain shaders: {reason}", found.device)
        }
        _ => {}
    }
    Ok(Box::new(std::iter::once(found)))
}

/// What to denoise on, in the usual order, and whether timing may change that order.
pub fn ladder(options: &DeviceOptions) -> Result<(Ladder, bool), Fault> {
    // Whoever asks for particular Vulkan shaders wants Vulkan.
    let is_free = options.kernels == Kernels::Auto;
    let apis: &[Api] = if is_free { &Api::ALL } else { &[Api::Vulkan, Api::Cpu] };
    let mut devices = choose(options.device, apis, options.kernels)?.peekable();
    let has_rivals = options.device == Device::Auto
        || devices.peek().is_some_and(|named| named.candidates.len() > 1 && !named.software);
    let may_time = std::env::var_os(UNTIMED_VARIABLE).is_none();
    Ok((Box::new(devices.flat_map(|found| found.candidates)), is_free && has_rivals && may_time))
}

/// Those of the first kind that has any.
#[cfg(feature = "python")]
pub fn gpus() -> Vec<Device> {
    let usable = |api: Api| {
        let found = api.find(Kernels::Auto).unwrap_or_default().into_iter();
        Vec::from_iter(
            found.filter(|found| !found.software && !found.candidates.is_empty()).map(|found| found.device),
        )
    };
    [Api::Cuda, Api::Metal, Api::Vulkan]
        .into_iter()
        .map(usable)
        .find(|gpus| !gpus.is_empty())
        .unwrap_or_default()
}

/// What to tune on, in order. Never empty.
#[cfg(feature = "tune")]
pub fn tuning_devices(device: Device) -> Result<impl Iterator<Item = Device>, Fault> {
    Ok(choose(device, &[Api::Cuda, Api::Metal, Api::Cpu], Kernels::Auto)?.map(|found| found.device))
}

#[cfg(feature = "tune")]
pub fn tensor_kernels(device: Device) -> Result<Box<dyn tensor::TensorKernels>, Fault> {
    match device {
        Device::Cpu => Ok(Box::new(tensor::cpu::CpuKernels::default())),
        #[cfg(feature = "cuda")]
        Device::Cuda(index) => tensor::cuda::kernels(index.unwrap_or(0)),
        #[cfg(target_os = "macos")]
        Device::Metal => tensor::metal::kernels(),
        _ => Err(Fault::Device("it has no kernels for tuning".into())),
    }
}

fn find_cpu(kernels: Kernels) -> Found {
    let products = if kernels == Kernels::Plain { Products::Floats } else { Products::Pairs };
    let candidate = Candidate {
        device: Device::Cpu,
        device_name: cpu::processor(),
        driver: None,
        kernels: cpu::describe(products),
        started: None,
        identity: None,
        open: Box::new(move |model, _| Ok(Box::new(CpuBackend::new(model, products)))),
    };
    Found::with(candidate, "CPU")
}

#[cfg(feature = "vulkan")]
fn find_vulkan(kernels: Kernels) -> Result<Vec<Found>, Fault> {
    use crate::backend::vulkan::{self, VulkanBackend};
    let mut adapters = vulkan::adapters()?;
    adapters.sort_by_key(|adapter| std::cmp::Reverse(adapter.rank()));
    let describe = |adapter: vulkan::Adapter| {
        let device = Device::Vulkan(Some(adapter.index));
        let offer = adapter.offer(kernels != Kernels::Plain, kernels == Kernels::Auto);
        let candidate = |flavour: vulkan::Flavour| {
            let adapter = adapter.clone();
            Candidate {
                device,
                device_name: adapter.name.clone(),
                driver: Some(adapter.driver.clone()),
                kernels: flavour.to_string(),
                started: None,
                identity: Some(format!("{} {:08x}", adapter.identity(), vulkan::code_checksum(flavour))),
                open: Box::new(move |model, cached| {
                    Ok(Box::new(VulkanBackend::new(&adapter, flavour, model, cached)?))
                }),
            }
        };
        Found {
            device,
            candidates: offer.flavours.into_iter().map(candidate).collect(),
            limitation: offer.missing.map(str::to_owned),
            kind: adapter.kind(),
            software: adapter.is_software(),
            memory_bytes: Some(adapter.memory_bytes),
            driver: Some(adapter.driver),
            name: adapter.name,
        }
    };
    Ok(adapters.into_iter().map(describe).collect())
}

#[cfg(feature = "cuda")]
fn find_cuda(kernels: Kernels) -> Result<Vec<Found>, Fault> {
    use crate::backend::cuda::{self, CudaBackend};
    let describe = |info: cuda::driver::DeviceInfo| {
        let (index, device) = (info.index, Device::Cuda(Some(info.index)));
        let tuning = kernels != Kernels::Plain;
        let driver = format!("CUDA {}.{}", info.driver.0, info.driver.1);
        let candidate = Candidate {
            device,
            device_name: info.name.clone(),
            driver: Some(driver.clone()),
            kernels: if info.is_hopper() && !tuning {
                "tensor cores, without Hopper's products"
            } else {
                "tensor cores"
            }
            .into(),
            started: None,
            identity: Some(format!("{} {driver} {:08x}", info.name, cuda::code_checksum())),
            open: Box::new(move |model, _| Ok(Box::new(CudaBackend::new(index, model, tuning)?))),
        };
        let mut found = Found::with(candidate, "GPU");
        found.memory_bytes = Some(info.memory_bytes as u64);
        if let Err(fault) = info.check() {
            (found.candidates, found.limitation) = (Vec::new(), Some(fault.to_string()));
        }
        found
    };
    Ok(cuda::driver::devices()?.into_iter().map(describe).collect())
}

#[cfg(any(target_os = "macos", all(test, target_os = "linux")))]
fn find_metal() -> Result<Vec<Found>, Fault> {
    use crate::backend::metal::{self, Gpu, MetalBackend};
    let info = Gpu::open()?.info;
    let candidate = Candidate {
        device: Device::Metal,
        device_name: info.name.clone(),
        driver: Some(info.driver.clone()),
        kernels: "SIMD-group matrices".into(),
        started: None,
        identity: Some(format!("{} {} {:08x}", info.name, info.driver, metal::code_checksum())),
        open: Box::new(|model, _| Ok(Box::new(MetalBackend::new(Gpu::open()?, model)?))),
    };
    let found = Found::with(candidate, "GPU");
    // Elsewhere it is the tests' stand-in.
    Ok(vec![Found { memory_bytes: Some(info.memory_bytes), software: !cfg!(target_os = "macos"), ..found }])
}
