//! What the metadata says of the samples' transfer curve.

use super::Metadata;

/// The number that a `cICP` chunk has for the linear curve.
const CICP_LINEAR: u8 = 8;

/// The PNG chunks that say how samples are to be shown.
pub const PNG_CHUNKS: [&[u8; 4]; 6] = [b"sRGB", b"gAMA", b"cHRM", b"cICP", b"mDCV", b"cLLI"];

impl Metadata {
    /// `None` if it does not say. The order of precedence is PNG's.
    pub fn says_linear(&self) -> Option<bool> {
        let chunk =
            |wanted| self.png_chunks.iter().find(|(kind, _)| kind == wanted).map(|(_, data)| &data[..]);
        let coded = chunk(b"cICP").and_then(|data| data.get(1));
        (coded.map(|&transfer| transfer == CICP_LINEAR))
            .or_else(|| super::icc::profile_is_linear(self.icc.as_ref()?))
            .or_else(|| chunk(b"sRGB").map(|_| false))
            .or_else(|| chunk(b"gAMA").map(|gamma| gamma == 100_000u32.to_be_bytes()))
    }
}
