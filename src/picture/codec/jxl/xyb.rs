//! The colours of a lossy JPEG XL, which are stored as XYB.
//!
//! `jxl-oxide` squeezes them into sRGB's gamut on its way to any other space, and maps bright pictures' tones.
//! So d4r takes the XYB, and makes the file's own space of it.

use jxl_oxide::color::{ColourEncoding, Primaries, WhitePoint};
use jxl_oxide::{EnumColourEncoding, JxlImage, RenderingIntent};

use crate::picture::metadata::{CICP_BT2020, CICP_SRGB, LightCoder, Space, profile_of};
use crate::picture::{Picture, Warning};

/// XYB's light is 1 at this many nits.
const XYB_NITS: f32 = 255.0;

pub struct Way {
    bias: [f32; 3],
    /// To light in sRGB's primaries, with the picture's peak at 1.
    matrix: [[f32; 3]; 3],
    coder: LightCoder,
    /// Among all the channels.
    alpha: Option<usize>,
}

impl Way {
    /// `None` where the library's own way is right. Otherwise asks the image for XYB, and corrects the profile.
    pub fn of(image: &mut JxlImage, picture: &mut Picture) -> Option<Self> {
        let header = &image.image_header().metadata;
        let (nits, opsin) = (header.tone_mapping.intensity_target, &header.opsin_inverse_matrix);
        let is_plain = matches!(&header.colour_encoding, ColourEncoding::Enum(space)
            if (space.primaries, space.white_point) == (Primaries::Srgb, WhitePoint::D65) && nits <= XYB_NITS);
        if !header.xyb_encoded || is_plain || picture.is_grey() {
            return None;
        }
        // The library blends layers in the final space.
        if !image.frame_header(0).is_some_and(|frame| frame.resets_canvas && frame.is_last) {
            picture.warnings.push(Warning::GamutClipped);
            return None;
        }
        let own = image.original_icc().map(<[u8]>::to_vec).or(picture.metadata.icc.clone());
        let wide = || profile_of(&Space::Coded { primaries: CICP_BT2020, transfer: CICP_SRGB }, false);
        let usable = |icc: Vec<u8>| Some((LightCoder::new(&icc, nits)?, icc));
        let (coder, icc) = usable(own.unwrap_or_else(|| image.rendered_icc())).or_else(|| usable(wide()?))?;
        picture.metadata.icc = Some(icc);
        let way = Self {
            bias: opsin.opsin_bias,
            matrix: opsin.inv_mat.map(|row| row.map(|weight| weight * XYB_NITS / nits)),
            coder,
            alpha: header.ec_info.iter().position(|channel| channel.is_alpha()).map(|at| 3 + at),
        };
        image.request_color_encoding(EnumColourEncoding::xyb(RenderingIntent::Perceptual));
        Some(way)
    }

    /// A row's colours, each followed by its alpha if there is one.
    pub fn samples<'a>(&self, pixels: impl Iterator<Item = &'a [f32]>) -> Vec<f32> {
        let roots = self.bias.map(f32::cbrt);
        let colour = |pixel: &[f32]| {
            let compressed = [pixel[1] + pixel[0], pixel[1] - pixel[0], pixel[2]];
            let [long, middle, short] =
                [0, 1, 2].map(|at| (compressed[at] - roots[at]).powi(3) + self.bias[at]);
            self.coder.code(self.matrix.map(|row| row[0] * long + row[1] * middle + row[2] * short))
        };
        pixels.flat_map(|pixel| colour(pixel).into_iter().chain(self.alpha.map(|at| pixel[at]))).collect()
    }
}
