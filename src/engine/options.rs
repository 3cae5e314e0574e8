//! What a caller chooses: the device, its limits, and how a picture is denoised.

use std::fmt;
use std::str::FromStr;

use crate::model::Task;
use crate::{Crop, Error, Scale};

/// Where the network runs. Parses from and prints as `auto`, `cpu`, `vulkan[:N]`, `cuda[:N]` or `metal`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Device {
    /// The fastest of the CPU and the real GPUs that pass their check, as timed at first use.
    #[default]
    Auto,
    /// All of rayon's threads.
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
            _ => Err(Error::Input(format!(
                "`{text}` is not a device: use auto, cpu, vulkan[:N], cuda[:N] or metal"
            ))),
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

/// Which kernels may be used, on Vulkan and on the CPU.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kernels {
    /// The fastest that the device offers.
    #[default]
    Auto,
    /// `VK_KHR_cooperative_matrix` with nothing that is particular to a vendor.
    Khr,
    /// No cooperative matrices, nor the query for them. On the CPU, everything in f32.
    Plain,
}

/// How a [`Denoiser`](crate::Denoiser) is opened. Start from the default and set fields.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DeviceOptions {
    /// A device other than [`Device::Auto`] is never swapped for another.
    pub device: Device,
    /// Matters on Vulkan only.
    pub kernels: Kernels,
    /// The longest side of a tile in pixels, halo included; raised to the model's minimum.
    pub tile: Option<usize>,
    /// Bytes of working memory for tiles, beyond the picture itself, for each task that is used.
    pub max_memory: Option<usize>,
}

/// Which samples are black and white to the network. [`Settings`] has an example.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Range {
    /// A picture that uses a small part of its samples' range, or floats far beyond 0 to 1, is fitted
    /// into the network's range and back. Ordinary photos and all 8-bit pictures are left as they are.
    #[default]
    Auto,
    /// The samples' whole range, which for floats is 0 to 1, whatever part the picture uses.
    Full,
}

/// How samples are encoded. [`Settings`] has an example.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Transfer {
    /// As a file's colour profile says, and linear for a float file without one. A caller's own pixels
    /// are taken for display-encoded.
    #[default]
    Auto,
    /// For a display, as sRGB is.
    Display,
    /// In proportion to light.
    Linear,
}

impl Transfer {
    pub(crate) fn is_linear(self, own: bool) -> bool {
        if self == Self::Auto { own } else { self == Self::Linear }
    }
}

/// How one picture is denoised. Start from the default and set fields.
///
/// ```
/// use d4r::{Range, Settings, Transfer};
///
/// let mut settings = Settings::default();
/// settings.luma = 0.7; // keeps some grain
/// settings.transfer = Transfer::Linear;
/// settings.range = Range::Full;
/// settings.crop = "800x600+100+50".parse().ok();
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// The noise's deviation in the picture's own display values, with white at 255, whether or not its
    /// range is fitted. Without it the network estimates the noise. A higher value removes more.
    pub sigma: Option<f32>,
    /// How much of the network's change is applied, from 0 to 1.
    pub strength: f32,
    /// The same for the change in brightness alone.
    pub luma: f32,
    /// The same for the change in colour alone.
    pub chroma: f32,
    /// Only this part of the upright picture, exactly as it would be in the whole result.
    pub crop: Option<Crop>,
    /// Whether the picture's range is fitted.
    pub range: Range,
    /// Whether the samples are linear.
    pub transfer: Transfer,
    /// Enlarges the picture as it is repaired, with an upscaling model. [`crop`](Self::crop) is then a part
    /// of the enlarged picture, a [`strength`](Self::strength) of 0 gives plain Catmull-Rom, and there can
    /// be no [`sigma`](Self::sigma). [`Scale`] has an example.
    pub upscale: Option<Scale>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            sigma: None,
            strength: 1.0,
            luma: 1.0,
            chroma: 1.0,
            crop: None,
            range: Range::Auto,
            transfer: Transfer::Auto,
            upscale: None,
        }
    }
}

impl Settings {
    pub(crate) fn check(&self) -> Result<(), Error> {
        let ranges = [
            ("sigma", self.sigma.unwrap_or(0.0), 255.0),
            ("strength", self.strength, 1.0),
            ("luma", self.luma, 1.0),
            ("chroma", self.chroma, 1.0),
        ];
        match ranges.iter().find(|(_, value, most)| !(0.0..=*most).contains(value)) {
            Some((name, value, most)) => {
                Err(Error::Input(format!("{name} is {value}, expected 0 to {most}")))
            }
            None if self.sigma.is_some() && self.upscale.is_some() => {
                Err(Error::Input("upscaling takes no sigma: to remove more noise, denoise first".into()))
            }
            None => Ok(()),
        }
    }

    /// For a picture that is not RAW.
    pub(crate) fn task(&self) -> Task {
        if self.upscale.is_some() { Task::Upscale } else { Task::Denoise }
    }

    /// The whole result's size for an upright picture of this size.
    pub(crate) fn whole_size(&self, size: [usize; 2]) -> Result<[usize; 2], Error> {
        self.upscale.map_or(Ok(size), |scale| scale.apply(size))
    }

    pub(crate) fn changes_pixels(&self) -> bool {
        self.strength > 0.0 && (self.luma > 0.0 || self.chroma > 0.0)
    }

    pub(crate) fn is_held_back(&self) -> bool {
        self.strength < 1.0 || self.luma < 1.0 || self.chroma < 1.0
    }

    /// The matrix from the network's RGB change to the change that is applied. Grey stays grey.
    pub(crate) fn mix(&self, grey: bool) -> [[f32; 3]; 3] {
        let (brightness, chroma) =
            if grey { ([1.0 / 3.0; 3], 0.0) } else { ([0.299, 0.587, 0.114], self.chroma) };
        std::array::from_fn(|row| {
            std::array::from_fn(|column| {
                let own = if row == column { chroma } else { 0.0 };
                self.strength * (own + (self.luma - chroma) * brightness[column])
            })
        })
    }
}
