//! The library's one error type.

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
        /// The device, as `--device` names it.
        name: String,
        /// What went wrong.
        cause: String,
    },
    /// The pixels or the settings are not usable.
    #[error("{0}")]
    Input(String),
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
        cause: String,
    },
}
