//! Reads and makes ICC profiles.

use moxcms::{
    Chromaticity, CicpProfile, ColorPrimaries, ColorProfile, LocalizableString, Matrix3d, MatrixCoefficients,
    ProfileText, ToneCurveEvaluator, ToneReprCurve, TransferCharacteristics, Vector3d, XyY,
};

use super::colour::{CICP_HLG, CICP_PQ, CICP_SRGB, CICP_VIDEO, Recode, Space};

/// The signals of ITU-R BT.2408 for the white of paper.
const PQ_WHITE: f32 = 0.580_69;
const HLG_WHITE: f32 = 0.75;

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

fn coded_transfer(profile: &ColorProfile) -> Option<u8> {
    profile.cicp.map(|cicp| cicp.transfer_characteristics as u8)
}

/// A grey profile has no room for the `transfer`'s number.
pub fn light_curve(icc: &[u8], transfer: Option<u8>) -> Option<Box<Recode>> {
    let profile = ColorProfile::new_from_slice(icc).ok()?;
    Some(match transfer.or(coded_transfer(&profile)) {
        Some(CICP_PQ) => Box::new(|signal| pq_light(signal.max(0.0)) / pq_light(PQ_WHITE)),
        Some(CICP_HLG) => Box::new(|signal| hlg_light(signal) / hlg_light(HLG_WHITE)),
        _ => {
            let curve = profile.green_trc.or(profile.gray_trc)?.make_linear_evaluator().ok()?;
            Box::new(move |sample| curve.evaluate_value(sample))
        }
    })
}

/// Of white, red, green and blue, as they are under D65. `None` for sRGB's, and for a profile made of tables.
pub fn chromaticities(icc: &[u8]) -> Option<[f32; 8]> {
    const SRGB_TO_XYZ: [[f64; 3]; 3] = [
        [0.412_391, 0.357_584, 0.180_481],
        [0.212_639, 0.715_169, 0.072_192],
        [0.019_331, 0.119_195, 0.950_532],
    ];
    let to_srgb = from_srgb(&ColorProfile::new_from_slice(icc).ok()?)?.inverse();
    let is_srgb = (0..9).all(|at| (to_srgb.v[at / 3][at % 3] - f64::from(at % 4 == 0)).abs() < 0.005);
    let to_xyz = Matrix3d { v: SRGB_TO_XYZ }.mat_mul(to_srgb);
    let corners = [[1.0; 3], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]]
        .map(|v| to_xyz.mul_vector(Vector3d { v }).v);
    (!is_srgb).then(|| {
        std::array::from_fn(|at| (corners[at / 2][at % 2] / corners[at / 2].iter().sum::<f64>()) as f32)
    })
}

/// Between the two spaces' light.
fn from_srgb(profile: &ColorProfile) -> Option<Matrix3d> {
    profile.red_trc.as_ref()?;
    let matrix = profile.colorant_matrix().inverse().mat_mul(ColorProfile::new_srgb().colorant_matrix());
    matrix.v.as_flattened().iter().all(|value| value.is_finite()).then_some(matrix)
}

/// From light in sRGB's primaries, inside their gamut or not, to a profile's samples.
pub struct LightCoder {
    matrix: [[f32; 3]; 3],
    curves: Vec<Box<dyn ToneCurveEvaluator + Send + Sync>>,
    transfer: Option<u8>,
    /// Of a light of 1.
    nits: f32,
}

impl LightCoder {
    /// `None` for a profile made of tables.
    pub fn new(icc: &[u8], nits: f32) -> Option<Self> {
        let profile = ColorProfile::new_from_slice(icc).ok()?;
        let curves = [&profile.red_trc, &profile.green_trc, &profile.blue_trc].into_iter();
        let curves =
            curves.map(|curve| curve.as_ref()?.make_gamma_evaluator().ok()).collect::<Option<_>>()?;
        Some(Self {
            matrix: from_srgb(&profile)?.to_f32().v,
            curves,
            transfer: coded_transfer(&profile),
            nits,
        })
    }

    pub fn code(&self, [red, green, blue]: [f32; 3]) -> [f32; 3] {
        let light = self.matrix.map(|row| row[0] * red + row[1] * green + row[2] * blue);
        match self.transfer {
            Some(CICP_PQ) => light.map(|light| pq_signal(light.max(0.0) * self.nits / 10_000.0)),
            Some(CICP_HLG) => {
                // HLG holds the scene's light, which a display of this peak raises to a power.
                let power = 1.2 * 1.111f32.powf((self.nits / 1000.0).log2());
                let luminance = (0.2126 * red + 0.7152 * green + 0.0722 * blue).max(1e-9);
                light.map(|light| hlg_signal(light.max(0.0) * luminance.powf(1.0 / power - 1.0)))
            }
            // Floats may go beyond the curve's ends.
            _ => [0, 1, 2].map(|at| {
                let inside = light[at].clamp(0.0, 1.0);
                self.curves[at].evaluate_value(inside) + light[at] - inside
            }),
        }
    }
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
        CICP_PQ => (pq_light, PQ_WHITE),
        CICP_HLG => (hlg_light, HLG_WHITE),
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

fn pq_signal(light: f32) -> f32 {
    let root = light.powf(0.159_301_76);
    ((0.835_937_5 + 18.851_563 * root) / (1.0 + 18.6875 * root)).powf(78.84375)
}

fn hlg_signal(light: f32) -> f32 {
    if light <= 1.0 / 12.0 {
        (3.0 * light).sqrt()
    } else {
        0.178_832_77 * (12.0 * light - 0.284_668_92).ln() + 0.559_910_7
    }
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
