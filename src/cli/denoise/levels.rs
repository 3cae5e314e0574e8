//! Tells how much noise a picture had, how much went, and how to remove more.

use crate::Summary;
use crate::model::Task;

/// To three digits, of which a faint sky's level needs more after the point than a photo's.
pub fn rounded(level: f32) -> f64 {
    to_digits(level, 3)
}

pub fn to_digits(level: f32, digits: usize) -> f64 {
    format!("{level:.*e}", digits - 1).parse().unwrap_or_default()
}

pub fn levels_line(summary: &Summary) -> String {
    let ([noise, removed], [width, height]) =
        ([summary.noise, summary.removed].map(|level| to_digits(level, 2)), summary.size);
    let look = summary.look.map_or(String::new(), |look| format!(", {} look", look.name()));
    let levels = match summary.task {
        Task::Denoise | Task::Raw => format!("noise {noise}, removed {removed} (of 255)"),
        Task::Deblur => {
            let found = match summary.blur {
                Some(0) => "already sharp, so only denoised; ".into(),
                Some(length) => format!("blur of up to {length} pixels; "),
                None => String::new(),
            };
            format!("{found}noise {noise}, changed {removed} (of 255)")
        }
        Task::Upscale => format!("{width}x{height}{look}; noise {noise}, changed {removed} (of 255)"),
    };
    let levels = if summary.neighbours { format!("with neighbours: {levels}") } else { levels };
    match summary.stronger_sigma {
        Some(sigma) => {
            format!("{levels}: nearly unchanged; to remove more, try --sigma {}", to_digits(sigma, 2))
        }
        None => levels,
    }
}
