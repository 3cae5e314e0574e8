//! What the metadata says of the samples' colour space.

use super::Metadata;

/// Numbers that ITU-T H.273 gives to primaries and curves, as in a `cICP` chunk.
pub const CICP_BT709: u8 = 1;
pub const CICP_BT2020: u8 = 9;
pub const CICP_SRGB: u8 = 13;
pub const CICP_LINEAR: u8 = 8;
pub const CICP_PQ: u8 = 16;
pub const CICP_HLG: u8 = 18;
/// Viewers show stills that name one of these curves as sRGB.
pub const CICP_VIDEO: [u8; 4] = [1, 6, 14, 15];

/// The PNG chunks that say how samples are to be shown.
pub const PNG_CHUNKS: [&[u8; 4]; 6] = [b"sRGB", b"gAMA", b"cHRM", b"cICP", b"mDCV", b"cLLI"];

/// From one coding of a sample to another.
pub type Recode = dyn Fn(f32) -> f32 + Send + Sync;

/// A colour space that is given by numbers in place of a profile.
pub enum Space {
    Coded {
        primaries: u8,
        transfer: u8,
    },
    /// What is not given is sRGB's. The chromaticities are x and y of white, red, green and blue.
    Measured {
        gamma: Option<f32>,
        chromaticities: Option<[f32; 8]>,
    },
}

impl Metadata {
    fn png_chunk(&self, wanted: &[u8; 4]) -> Option<&[u8]> {
        self.png_chunks.iter().find(|(kind, _)| kind == wanted).map(|(_, data)| &data[..])
    }

    /// `None` if it does not say. The order of precedence is PNG's.
    pub fn says_linear(&self) -> Option<bool> {
        let coded = self.png_chunk(b"cICP").and_then(|data| data.get(1));
        (coded.map(|&transfer| transfer == CICP_LINEAR))
            .or_else(|| super::icc::profile_is_linear(self.icc.as_ref()?))
            .or_else(|| self.png_chunk(b"sRGB").map(|_| false))
            .or_else(|| self.png_chunk(b"gAMA").map(|gamma| gamma == 100_000u32.to_be_bytes()))
    }

    /// From a file that numbers its colour space as H.273 does. The profile is for all that read no numbers.
    pub fn set_coded_space(&mut self, primaries: u8, transfer: u8, grey: bool) {
        const UNSPECIFIED: u8 = 2;
        let primaries = if primaries == UNSPECIFIED { CICP_BT709 } else { primaries };
        let transfer =
            if transfer == UNSPECIFIED || CICP_VIDEO.contains(&transfer) { CICP_SRGB } else { transfer };
        if (primaries, transfer) != (CICP_BT709, CICP_SRGB) {
            self.icc = super::icc::profile_of(&Space::Coded { primaries, transfer }, grey);
            self.png_chunks.push((*b"cICP", vec![primaries, transfer, 0, 1]));
        }
    }

    /// For other formats, which hold none of PNG's colour chunks. sRGB needs no profile.
    pub fn turn_png_colour_into_profile(&mut self, grey: bool) {
        if let Some(space) = self.png_space().filter(|_| self.icc.is_none()) {
            // Numbers that make no sense are left to be named in a warning.
            let Some(profile) = super::icc::profile_of(&space, grey) else { return };
            self.icc = Some(profile);
        }
        self.png_chunks.retain(|(kind, _)| !matches!(kind, b"cICP" | b"gAMA" | b"cHRM"));
    }

    /// From samples to light, with the white of paper at 1. `None` if the file says nothing that d4r can use.
    pub fn light_curve(&mut self, grey: bool) -> Option<Box<Recode>> {
        // PNG's numbers go before its profile.
        let transfer = self.png_chunk(b"cICP").and_then(|data| data.get(1).copied());
        if transfer.is_some() {
            self.icc = None;
        }
        self.turn_png_colour_into_profile(grey);
        super::icc::light_curve(self.icc.as_ref()?, transfer)
    }

    /// `None` for sRGB.
    fn png_space(&self) -> Option<Space> {
        const SRGB: [f32; 8] = [0.3127, 0.329, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06];
        if let Some(&[primaries, transfer, ..]) = self.png_chunk(b"cICP") {
            return ((primaries, transfer) != (CICP_BT709, CICP_SRGB))
                .then_some(Space::Coded { primaries, transfer });
        }
        let numbers = |kind| -> Vec<f32> {
            let numbers = self.png_chunk(kind).unwrap_or_default().as_chunks().0;
            numbers.iter().map(|number| u32::from_be_bytes(*number) as f32 / 1e5).collect()
        };
        let gamma =
            numbers(b"gAMA").first().map(|inverse| 1.0 / inverse).filter(|gamma| (gamma - 2.2).abs() > 0.03);
        let differ = |own: &[f32; 8]| own.iter().zip(SRGB).any(|(own, usual)| (own - usual).abs() > 0.002);
        let chromaticities = numbers(b"cHRM").try_into().ok().filter(differ);
        let is_srgb = self.png_chunk(b"sRGB").is_some() || gamma.is_none() && chromaticities.is_none();
        (!is_srgb).then_some(Space::Measured { gamma, chromaticities })
    }
}
