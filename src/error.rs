//! The library's one error type.

use std::path::Path;

use crate::{Format, Look, PictureError};

/// Why a model, a device or a picture could not be used.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A model file is missing, damaged, of an unsupported shape, or for another task.
    #[error("model {name}: {cause}")]
    #[non_exhaustive]
    Model {
        /// The model's name or path.
        name: String,
        /// What is wrong with it.
        cause: String,
    },
    /// A device is missing or failed, and there was nothing to step down to.
    #[error("device {name}: {cause}")]
    #[non_exhaustive]
    Device {
        /// The device, as [`Device`](crate::Device) prints it.
        name: String,
        /// What went wrong.
        cause: String,
    },
    /// A setting is not usable.
    #[error(transparent)]
    Setting(#[from] SettingError),
    /// The pixels are not usable.
    #[error(transparent)]
    Input(#[from] PictureError),
    /// The progress callback asked to stop.
    #[error("cancelled")]
    Cancelled,
    /// A picture file cannot be read or written.
    #[error("{name}: {cause}")]
    #[non_exhaustive]
    File {
        /// The file's path.
        name: String,
        /// What is wrong with it.
        cause: PictureError,
    },
}

impl Error {
    pub(crate) fn of_file(path: &Path, cause: PictureError) -> Self {
        Self::File { name: path.display().to_string(), cause }
    }

    /// Gives a fault in the pixels the name of their file.
    pub(crate) fn in_file(self, path: &Path) -> Self {
        if let Self::Input(cause) = self { Self::of_file(path, cause) } else { self }
    }
}

/// What is wrong with a field of [`Settings`](crate::Settings), [`FileOptions`](crate::FileOptions) or
/// [`DeviceOptions`](crate::DeviceOptions).
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message says what its fields are")]
pub enum SettingError {
    #[error("{setting} is {value}, expected {least} to {most}")]
    OutOfRange { setting: &'static str, value: f32, least: f32, most: f32 },
    #[error("this job takes no sigma: to remove more noise, denoise first")]
    SigmaOutsideDenoising,
    #[error("`upscale` and `deblur` are both set: do one after the other")]
    TwoJobs,
    #[error("the model {model} has only the look {}: name a tier, or leave `look` out", .own.name())]
    OtherLook { model: String, own: Look },
    #[error("the model {model} reads one frame at a time: name a tier, or leave `neighbours` out")]
    NoGuides { model: String },
    #[error("{}x{} would be scaled by {factor}, and d4r enlarges from 1 to 4 times", size[0], size[1])]
    Factor { size: [usize; 2], factor: f32 },
    #[error("{} is only read: d4r writes {}", .0.name(), crate::picture::WRITTEN_FORMATS)]
    OnlyRead(Format),
    #[error("`{0}` is not a device: use auto, cpu, vulkan[:N], cuda[:N] or metal")]
    UnknownDevice(String),
    #[error("{0:?} is not the name of an encoder")]
    UnknownEncoder(String),
    #[error("the memory limit is too low: the smallest tiles of this model need {} MiB", needed_bytes.div_ceil(1 << 20))]
    MemoryLimit { needed_bytes: usize },
}
