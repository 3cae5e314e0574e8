//! Finding and opening CUDA devices. The driver is loaded at run time, so it may be missing.

use std::sync::Arc;

use cudarc::driver::sys::{self, CUdevice_attribute, CUresult};
use cudarc::driver::{CudaContext, CudaModule, CudaStream, DriverError, result};
use cudarc::nvrtc::Ptx;

use crate::backend::Fault;

/// The modules' PTX is for this compute capability, and the driver can compile it for any newer one.
const OLDEST_CAPABILITY: (i32, i32) = (8, 0);
/// cudarc panics on a missing symbol, and an older driver lacks some.
const OLDEST_DRIVER: (i32, i32) = (12, 0);

#[derive(Clone, Debug)]
pub struct DeviceInfo {
    pub index: usize,
    pub name: String,
    /// Major and minor.
    pub capability: (i32, i32),
    pub memory_bytes: usize,
    /// The newest CUDA version that the driver supports: major and minor.
    pub driver: (i32, i32),
}

impl DeviceInfo {
    pub fn is_hopper(&self) -> bool {
        self.capability == (9, 0)
    }

    /// Says why the kernels cannot run on this device, if they cannot.
    pub fn check(&self) -> Result<(), Fault> {
        require("compute capability", self.capability, OLDEST_CAPABILITY)
    }
}

fn require(what: &str, found: (i32, i32), oldest: (i32, i32)) -> Result<(), Fault> {
    if found >= oldest {
        return Ok(());
    }
    Err(Fault::Device(format!("{what} is {}.{}, and d4r needs {}.{}", found.0, found.1, oldest.0, oldest.1)))
}

impl From<DriverError> for Fault {
    fn from(error: DriverError) -> Self {
        if error.0 == CUresult::CUDA_ERROR_OUT_OF_MEMORY {
            return Self::OutOfMemory;
        }
        let text = error.error_string().map_or("CUDA failed".into(), |text| text.to_string_lossy());
        Self::Device(format!("{text} ({:?})", error.0))
    }
}

/// Every CUDA device, without creating a context; or why there is none.
pub fn devices() -> Result<Vec<DeviceInfo>, Fault> {
    // SAFETY: this loads the system's CUDA driver, whose initialisers we have to trust.
    if !unsafe { sys::is_culib_present() } {
        return Err(Fault::Device("no NVIDIA driver is installed".into()));
    }
    let mut version = 0;
    // SAFETY: the call writes one integer, and is allowed before `cuInit`.
    unsafe { sys::cuDriverGetVersion(&mut version) }.result()?;
    let driver = (version / 1000, version % 1000 / 10);
    require("the driver's CUDA version", driver, OLDEST_DRIVER)?;
    result::init()?;
    (0..result::device::get_count()?).map(|index| describe(index, driver)).collect()
}

fn describe(index: i32, driver: (i32, i32)) -> Result<DeviceInfo, Fault> {
    let device = result::device::get(index)?;
    // SAFETY: the driver has just given out `device`.
    let (major, minor, memory_bytes) = unsafe {
        let attribute = |name| result::device::get_attribute(device, name);
        (
            attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
            attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
            result::device::total_mem(device)?,
        )
    };
    let name = result::device::get_name(device)?;
    Ok(DeviceInfo { index: index as usize, name, capability: (major, minor), memory_bytes, driver })
}

/// An open device, with a stream of its own.
pub struct Gpu {
    pub info: DeviceInfo,
    pub stream: Arc<CudaStream>,
}

impl Gpu {
    /// Work on `stream` runs in order. Work on any further stream must be ordered by hand.
    pub fn open(index: usize) -> Result<Self, Fault> {
        let found = devices()?;
        let count = found.len();
        let missing = || Fault::Device(format!("no CUDA device has index {index}: {count} found"));
        let info = found.into_iter().nth(index).ok_or_else(missing)?;
        info.check()?;
        let context = CudaContext::new(index)?;
        // SAFETY: memory is used on the one stream that allocates it. Tracking would cost two
        // events for each buffer of each launch.
        unsafe { context.disable_event_tracking() };
        Ok(Self { info, stream: context.new_stream()? })
    }

    /// The driver takes this device's machine code from a fat binary, or compiles the PTX in it.
    pub fn load(&self, fat_binary: &[u8]) -> Result<Arc<CudaModule>, Fault> {
        let _span = tracing::info_span!("load kernels").entered();
        Ok(self.stream.context().load_module(Ptx::from_binary(fat_binary.to_vec()))?)
    }
}
