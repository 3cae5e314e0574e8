//! The FITS cards that are measured in pixels: above all the sky coordinates (WCS).

use super::fits::{Card, FitsHeader, card, keyword, with_value};
use super::{Geometry, Lost, Metadata};

/// FITS puts the first pixel's centre at 1.
const EDGE: f64 = 0.5;
/// How the keywords begin that cannot follow: tables of distortion, plate solutions, and parts of the detector.
const FIXED: [&str; 17] = [
    "CPDIS", "CQDIS", "CPERR", "DP1", "DP2", "DQ1", "DQ2", "D2IM", "PLTRA", "PLTDEC", "AMD", "PPO", "CNPIX",
    "DATASEC", "TRIMSEC", "BIASSEC", "CCDSEC",
];

impl Metadata {
    pub(super) fn follow_in_fits(&mut self, geometry: &Geometry) {
        let Some(old) = self.fits.take() else { return };
        let geometry = if old.is_top_down() { *geometry } else { geometry.upside_down() };
        let mut cards = Vec::new();
        for own in old.cards.iter().chain(&implied(&old)) {
            let value = FitsHeader::number_of(own);
            match value.and_then(|value| followed(keyword(own), value, &geometry)) {
                _ if FIXED.iter().any(|start| keyword(own).starts_with(start)) => self.lose(Lost::PixelCards),
                Some(new) if Some(new) != value => cards.push(with_value(own, format_args!("{new:.14E}"))),
                _ => cards.push(*own),
            }
        }
        self.fits = Some(FitsHeader { cards, before: old.before.clone(), after: old.after.clone() }.into());
    }
}

/// The cards that coordinates leave out because they have their default values.
fn implied(header: &FitsHeader) -> Vec<Card> {
    let has = |start: &str| header.cards.iter().any(|card| keyword(card).starts_with(start));
    let defaults =
        [("CRPIX", 0.0), ("CDELT", 1.0)].into_iter().filter(|(name, _)| *name == "CRPIX" || !has("CD1_"));
    let cards = defaults.flat_map(|(name, value)| [1, 2].map(|axis| (format!("{name}{axis}"), value)));
    let is_implied = |(name, _): &(String, f64)| has("CRVAL") && header.text(name).is_none();
    cards.filter(is_implied).map(|(name, value)| card(&name, format_args!("{value:.1}"))).collect()
}

/// `None` for a card that has nothing to do with pixels.
fn followed(keyword: &str, old: f64, geometry: &Geometry) -> Option<f64> {
    let (name, rest) =
        keyword.split_at(keyword.find(|letter: char| letter.is_ascii_digit()).unwrap_or(keyword.len()));
    // A letter at the end names a further set of coordinates.
    let numbers = rest.trim_end_matches(|letter: char| letter.is_ascii_uppercase()).split('_');
    let numbers = Vec::from_iter(numbers.map_while(|number| number.parse::<u8>().ok()));
    let ratio = |axis: u8| if matches!(axis, 1 | 2) { geometry.ratio(usize::from(axis) - 1) } else { 1.0 };
    Some(match (name, &numbers[..]) {
        ("CRPIX" | "LTV", &[axis @ (1 | 2)]) => geometry.forward(usize::from(axis) - 1, EDGE, old),
        ("CDELT" | "PIXSIZE", &[axis]) | ("CD", &[_, axis]) => old / ratio(axis),
        ("PC", &[world, axis]) => old * ratio(world) / ratio(axis),
        ("LTM", &[axis, _]) => old * ratio(axis),
        // SIP's polynomials take and give pixels.
        ("A_" | "AP_" | "B_" | "BP_", &[across, down]) => {
            let own = if name.starts_with('A') { 1 } else { 2 };
            old * ratio(own) / ratio(1).powi(across.into()) / ratio(2).powi(down.into())
        }
        ("A_DMAX", _) => old * ratio(1),
        ("B_DMAX", _) => old * ratio(2),
        ("XPIXSZ" | "XPIXELSZ" | "PIXSCALE" | "SECPIX" | "SCALE", []) => old / ratio(1),
        ("YPIXSZ" | "YPIXELSZ", []) => old / ratio(2),
        _ => return None,
    })
}
