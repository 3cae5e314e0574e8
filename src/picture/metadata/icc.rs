//! Reads and makes ICC profiles.

use moxcms::{ColorProfile, TransferCharacteristics};

pub fn profile_is_linear(icc: &[u8]) -> Option<bool> {
    let profile = ColorProfile::new_from_slice(icc).ok()?;
    let Some(curve) = profile.green_trc.or(profile.gray_trc) else {
        // Profiles made of tables describe printers and scanners, whose values are not linear.
        return Some(
            profile.cicp.is_some_and(|c| c.transfer_characteristics == TransferCharacteristics::Linear),
        );
    };
    let curve = curve.make_linear_evaluator().ok()?;
    Some([0.25, 0.5].into_iter().all(|value| (curve.evaluate_value(value) - value).abs() < 0.02))
}

/// Marks float samples as display-encoded.
pub fn srgb_profile(grey: bool) -> Option<Vec<u8>> {
    let mut profile = ColorProfile::new_srgb();
    if grey {
        let curve = profile.green_trc;
        profile = ColorProfile::new_gray_with_gamma(2.2);
        profile.gray_trc = curve;
    }
    let mut bytes = profile.encode().ok()?;
    // The header's date would make each run's output differ: 2000-01-01.
    bytes.get_mut(24..36)?.copy_from_slice(&[7, 208, 0, 1, 0, 1, 0, 0, 0, 0, 0, 0]);
    Some(bytes)
}
