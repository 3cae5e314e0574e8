//! What a caller chooses of a device.

use std::fmt;
use std::str::FromStr;

use crate::{Error, SettingError};

/// Where the network runs. Parses from and prints as `auto`, `cpu`, `vulkan[:N]`, `cuda[:N]` or `metal`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Device {
    /// The fastest of the CPU and the real GPUs that pass their check, as timed at first use.
    #[default]
    Auto,
    /// The processor, with [`DeviceOptions::threads`] threads.
    Cpu,
    /// The Vulkan device with this index, or the best one, which may be a software rasteriser.
    Vulkan(Option<usize>),
    /// The CUDA device with this index, or the first.
    Cuda(Option<usize>),
    /// The system's default Metal device.
    Metal,
}

impl FromStr for Device {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let (kind, index) = match text.split_once(':') {
            Some((kind, index)) => (kind, index.parse().map(Some)),
            None => (text, Ok(None)),
        };
        match (kind, index) {
            ("auto", Ok(None)) => Ok(Self::Auto),
            ("cpu", Ok(None)) => Ok(Self::Cpu),
            ("metal", Ok(None)) => Ok(Self::Metal),
            ("vulkan", Ok(index)) => Ok(Self::Vulkan(index)),
            ("cuda", Ok(index)) => Ok(Self::Cuda(index)),
            _ => Err(SettingError::UnknownDevice(text.into()).into()),
        }
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (kind, index) = match *self {
            Self::Auto => ("auto", None),
            Self::Cpu => ("cpu", None),
            Self::Vulkan(index) => ("vulkan", index),
            Self::Cuda(index) => ("cuda", index),
            Self::Metal => ("metal", None),
        };
        f.write_str(kind)?;
        index.map_or(Ok(()), |index| write!(f, ":{index}"))
    }
}

/// Which kernels may be used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kernels {
    /// The fastest that the device offers.
    #[default]
    Auto,
    /// `VK_KHR_cooperative_matrix` with nothing that is particular to a vendor.
    Khr,
    /// No cooperative matrices, nor the query for them. On CUDA, nothing particular to Hopper; on the CPU, everything in f32.
    Plain,
}

/// How a [`Denoiser`](crate::Denoiser) is opened. Start from the default and set fields.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DeviceOptions {
    /// A device other than [`Device::Auto`] is never swapped for another.
    pub device: Device,
    /// Metal has only one set.
    pub kernels: Kernels,
    /// The longest side of a tile in pixels, halo included; raised to the model's minimum.
    pub tile: Option<usize>,
    /// Bytes of working memory for tiles, beyond the picture itself, for each task that is used.
    pub max_memory: Option<usize>,
    /// The denoiser's own, for codecs and the CPU's network. Without it, one for each core.
    pub threads: Option<usize>,
}
