//! How a command ends when it does not succeed.

use std::path::Path;

use crate::output::Kept;

#[derive(Debug)]
pub enum Failure {
    /// Wrong usage: exit status 2.
    Usage(String),
    /// Something failed: exit status 1.
    Failed(String),
}

pub type Outcome = Result<(), Failure>;

impl<E: std::error::Error> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Failed(with_flags(&error.to_string()))
    }
}

/// Why `output` was not written, and what to do about it.
pub fn kept(output: &Path, reason: Kept) -> String {
    let advice = if reason.yields_to_overwrite() { "--overwrite replaces it" } else { "choose another OUT" };
    format!("{}: {reason}; {advice}", output.display())
}

/// The library's messages name its settings in backticks. Here they are flags.
pub fn with_flags(message: &str) -> String {
    let settings = [
        "crop",
        "depth",
        "duration",
        "encoder",
        "start",
        "exposure",
        "format",
        "look",
        "max_pixels",
        "model",
        "neighbours",
        "quality",
        "sigma",
        "strength",
        "white_balance",
    ];
    let as_flag = |text: String, name: &&str| {
        text.replace(&format!("`{name}`"), &format!("--{}", name.replace('_', "-")))
    };
    settings.iter().fold(message.into(), as_flag)
}

/// For an error that the arguments alone have caused.
pub fn usage(error: impl ToString) -> Failure {
    Failure::Usage(with_flags(&error.to_string()))
}
