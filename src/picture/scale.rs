//! How much a picture is enlarged.

use crate::{Error, SettingError};

/// How much a picture is enlarged: from 1 to 4 times. At 1 it is only repaired.
///
/// ```
/// use d4r::{Denoiser, DeviceOptions, Model, Scale, Settings};
///
/// let mut denoiser = Denoiser::open(&Model::built_in("fast")?, &DeviceOptions::default())?;
/// let (scale, mut settings) = (Scale::By(1.5), Settings::default());
/// settings.upscale = Some(scale);
/// let large = denoiser.denoise(&[128u8; 40 * 30 * 3], 40, 30, &settings)?;
/// assert_eq!(scale.apply([40, 30])?, [60, 45]);
/// assert_eq!(large.len(), 60 * 45 * 3);
/// # Ok::<(), d4r::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Scale {
    /// By this factor. The sides are rounded to whole pixels.
    By(f64),
    /// Until the upright picture just fits this width and height. One of them may be `usize::MAX`.
    ToFit([usize; 2]),
}

impl Scale {
    pub(crate) const FACTORS: std::ops::RangeInclusive<f64> = 1.0..=4.0;

    /// Whatever the picture's size.
    pub(crate) fn most_factor(self) -> f64 {
        if let Self::By(factor) = self { factor.min(*Self::FACTORS.end()) } else { *Self::FACTORS.end() }
    }

    /// The width and height that a picture of this size gets.
    pub fn apply(self, size @ [width, height]: [usize; 2]) -> Result<[usize; 2], Error> {
        let factor = match self {
            Self::By(factor) => factor,
            Self::ToFit([across, down]) => (across as f64 / width as f64).min(down as f64 / height as f64),
        };
        if !Self::FACTORS.contains(&factor) {
            return Err(SettingError::Factor { size, factor: factor as f32 }.into());
        }
        Ok(size.map(|side| (side as f64 * factor).round() as usize))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fit_meets_one_side_exactly_and_stays_within_the_other() {
        assert_eq!(Scale::ToFit([3840, 2160]).apply([1001, 751]).unwrap(), [2879, 2160]);
        assert_eq!(Scale::ToFit([1999, usize::MAX]).apply([701, 333]).unwrap(), [1999, 950]);
        for refused in [Scale::ToFit([99, 999]), Scale::ToFit([401, 401]), Scale::By(f64::NAN)] {
            assert!(refused.apply([100, 100]).is_err());
        }
    }
}
