//! Reads and makes ICC profiles.

use moxcms::{
    Chromaticity, CicpProfile, ColorPrimaries, ColorProfile, LocalizableString, MatrixCoefficients,
    ProfileText, ToneReprCurve, TransferCharacteristics, XyY,
};

use super::colour::{CICP_SRGB, CICP_VIDEO, Space};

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
    encode(ColorProfile::new_srgb(), grey)
}

pub fn with_srgb_curve(icc: &[u8]) -> Option<Vec<u8>> {
    let (own, mut profile) = (ColorProfile::new_from_slice(icc).ok()?, ColorProfile::new_srgb());
    own.red_trc?;
    [profile.red_colorant, profile.green_colorant, profile.blue_colorant] =
        [own.red_colorant, own.green_colorant, own.blue_colorant];
    profile.cicp = None;
    encode(profile, false)
}

pub fn profile_of(space: &Space, grey: bool) -> Option<Vec<u8>> {
    let mut profile = ColorProfile::new_srgb();
    let (name, curve) = match *space {
        Space::Coded { primaries, transfer } => {
            let cicp = CicpProfile {
                color_primaries: primaries.try_into().ok()?,
                transfer_characteristics: transfer.try_into().ok()?,
                matrix_coefficients: MatrixCoefficients::Identity,
                full_range: true,
            };
            ColorPrimaries::try_from(cicp.color_primaries).ok()?;
            profile = ColorProfile::new_from_cicp(cicp);
            profile.cicp = Some(cicp);
            (format!("CICP {primaries}/{transfer}"), Some(coded_curve(transfer)?))
        }
        Space::Measured { gamma, chromaticities } => {
            gamma.is_none_or(|gamma| (0.1..10.0).contains(&gamma)).then_some(())?;
            profile.cicp = None;
            if let Some([x, y, primaries @ ..]) = chromaticities {
                let [red, green, blue] =
                    [0, 2, 4].map(|at| Chromaticity::new(primaries[at], primaries[at + 1]));
                let white = XyY { x: x.into(), y: y.into(), yb: 1.0 };
                profile.update_rgb_colorimetry(white, ColorPrimaries { red, green, blue });
            }
            (
                format!("Gamma {:.2}", gamma.unwrap_or(2.2)),
                gamma.map(|gamma| ToneReprCurve::Parametric(vec![gamma])),
            )
        }
    };
    if curve.is_some() {
        [profile.red_trc, profile.green_trc, profile.blue_trc] = [curve.clone(), curve.clone(), curve];
    }
    profile.description =
        Some(ProfileText::Localizable(vec![LocalizableString::new("en".into(), "US".into(), name)]));
    encode(profile, grey)
}

/// A viewer that knows HDR goes by the profile's CICP tag. Others go by this curve, so it reaches 1 at
/// the white of paper, not at the brightest highlight.
fn coded_curve(transfer: u8) -> Option<ToneReprCurve> {
    let (light, paper_white): (fn(f32) -> f32, f32) = match transfer {
        16 => (pq_light, 0.58),
        18 => (hlg_light, 0.75),
        _ if transfer == CICP_SRGB || CICP_VIDEO.contains(&transfer) => {
            return ColorProfile::new_srgb().green_trc;
        }
        _ => return TransferCharacteristics::try_from(transfer).ok()?.try_into().ok(),
    };
    let level = |step: u16| (65535.0 * light(f32::from(step) / 1023.0) / light(paper_white)).round() as u16;
    Some(ToneReprCurve::Lut((0..1024).map(level).collect()))
}

/// The two curves of ITU-R BT.2100.
fn pq_light(signal: f32) -> f32 {
    let root = signal.powf(1.0 / 78.84375);
    ((root - 0.835_937_5).max(0.0) / (18.851_563 - 18.6875 * root)).powf(1.0 / 0.159_301_76)
}

fn hlg_light(signal: f32) -> f32 {
    if signal <= 0.5 {
        signal * signal / 3.0
    } else {
        (((signal - 0.559_910_7) / 0.178_832_77).exp() + 0.284_668_92) / 12.0
    }
}

fn encode(mut profile: ColorProfile, grey: bool) -> Option<Vec<u8>> {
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
