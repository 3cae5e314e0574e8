//! The mark's text: a statement for people, and a last line of digests for d4r.
//!
//! ```text
//! d4r-mark d4r 0.3.0 denoise, model photo, sigma 15
//! d4r-mark 1:NAME:CONTENT:RECIPE:SEAL
//! ```
//!
//! Files keep it for years, so neither the last line's form nor its digests may change within version 1.

use std::path::Path;

use twox_hash::XxHash3_64;

use crate::picture::MARK_PREFIX;

/// How the last line begins.
pub(super) const START: &str = "d4r-mark 1:";
/// Encoders write this, and the writer fills it in.
pub(super) const BLANK: &str = "d4r-mark 1:00000000:0000000000000000:0000000000000000:0000000000000000";
/// What a FITS comment holds.
const LONGEST_LINE: usize = 72;

/// Digests of what a file was made from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    /// The input's name without its folder.
    pub name: u32,
    pub content: u64,
    /// The task, the model and the settings.
    pub recipe: u64,
}

impl Origin {
    /// A pipe has no name.
    pub fn name_of(input: Option<&Path>) -> u32 {
        let name = input.and_then(Path::file_name);
        name.map_or(0, |name| XxHash3_64::oneshot(name.as_encoded_bytes()) as u32)
    }

    /// The last line, up to its seal.
    pub(super) fn head(self) -> String {
        format!("{START}{:08x}:{:016x}:{:016x}:", self.name, self.content, self.recipe)
    }

    pub(super) fn parse(line: &[u8]) -> Option<Self> {
        let mut numbers = str::from_utf8(line).ok()?.strip_prefix(START)?.split(':');
        let mut next = || u64::from_str_radix(numbers.next()?, 16).ok();
        Some(Self { name: next()?.try_into().ok()?, content: next()?, recipe: next()? })
    }
}

/// The whole mark, with its last line blank. `request` is ASCII, and holds none of the user's own text.
pub fn text(request: &str) -> String {
    let mut lines = vec![format!("{MARK_PREFIX}d4r {}", env!("CARGO_PKG_VERSION"))];
    for phrase in request.split_inclusive(',').map(str::trim) {
        match lines.last_mut().filter(|line| line.len() + phrase.len() < LONGEST_LINE) {
            Some(line) => line.extend([" ", phrase]),
            None => lines.push(format!("{MARK_PREFIX}{phrase:.0$}", LONGEST_LINE - MARK_PREFIX.len())),
        }
    }
    lines.push(BLANK.into());
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_fits_a_fits_card() {
        let mark =
            text(&format!("denoise, {}sigma 0.{}1", "crop 800x600+2000+1000, ".repeat(9), "0".repeat(80)));
        assert!(
            mark.lines().all(|line| line.starts_with(MARK_PREFIX) && line.len() <= LONGEST_LINE),
            "{mark}"
        );
        assert_eq!(mark.matches("crop 800x600+2000+1000").count(), 9);
    }
}
