//! Tells how much noise a picture had, how much went, and how to remove more.

use crate::{Settings, Summary};

/// To three digits, of which a faint sky's level needs more after the point than a photo's.
pub fn rounded(level: f32) -> f64 {
    to_digits(level, 3)
}

pub fn to_digits(level: f32, digits: usize) -> f64 {
    format!("{level:.*e}", digits - 1).parse().unwrap_or_default()
}

pub fn levels_line(summary: &Summary, settings: &Settings) -> String {
    let [noise, removed] = [summary.noise, summary.removed].map(|level| to_digits(level, 2));
    if settings.upscale.is_some() {
        let [width, height] = summary.size;
        return format!("{width}x{height}; noise {noise}, changed {removed} (of 255)");
    }
    let levels = format!("noise {noise}, removed {removed} (of 255)");
    if !summary.needs_advice(settings) {
        return levels;
    }
    let sigma = to_digits(summary.stronger_sigma(settings), 2);
    format!("{levels}: nearly unchanged; to remove more, try --sigma {sigma}")
}
