//! Changes samples into what an output format can hold, so that they still show the same picture.

use std::sync::atomic::{AtomicBool, Ordering};

use rayon::prelude::*;

use super::metadata::{Lost, Recode, srgb_profile};
use super::transfer::{to_display, to_linear};
use super::{Alpha, Buffer, Depth, Format, Layout, Picture, PictureError, Warning};

impl Picture {
    /// A depth that was `chosen` by the user is no cause for a warning.
    pub(super) fn conform(
        mut self,
        format: Format,
        depth: Depth,
        chosen: bool,
        warnings: &mut Vec<Warning>,
    ) -> Result<Self, PictureError> {
        self = self.conform_blanks(format, depth.is_float())?;
        let from = self.layout;
        let alpha = match (from.alpha, format) {
            _ if !from.has_alpha() || !format.holds_alpha() => Alpha::None,
            (_, Format::Exr) => Alpha::Premultiplied,
            (own, Format::Tiff) => own,
            _ => Alpha::Straight,
        };
        let to = Layout {
            depth,
            alpha,
            grey: from.grey && format != Format::WebP && !(format == Format::Bmp && from.has_alpha()),
            ..from
        };
        if from.has_alpha() && !to.has_alpha() {
            warnings.push(Warning::AlphaFlattened(format));
        }
        if from.grey && !to.grey {
            warnings.push(Warning::GreyAsRgb(format));
            self.metadata.icc.take().inspect(|_| self.metadata.lose(Lost::GreyIcc));
        }
        if !depth.holds(self.origin.depth) && !chosen {
            warnings.push(Warning::DepthCut { format, own: self.origin.depth, written: depth });
        }

        if format != Format::Png && format.holds_photo_metadata() {
            self.metadata.turn_png_colour_into_profile(to.grey);
        }

        // With no profile to say otherwise, readers take floats for linear and integers for sRGB.
        let described = self.metadata.icc.is_some() && format.holds_photo_metadata();
        let loses_curve = !format.holds_photo_metadata() && self.metadata.says_linear() == Some(true);
        let mut recode: Option<Box<Recode>> = None;
        if self.linear && (from.depth.is_float() || loses_curve) && !depth.is_float() && !described {
            warnings.push(Warning::LinearAsSrgb);
            recode = Some(Box::new(to_display));
        } else if !self.linear && format == Format::Exr && self.origin.format != Format::Exr {
            recode = Some(self.metadata.light_curve(to.grey).unwrap_or(Box::new(to_linear)));
        } else if !self.linear
            && depth.is_float()
            && !self.origin.depth.is_float()
            && !described
            && format == Format::Tiff
        {
            self.metadata.icc = srgb_profile(to.grey);
        }
        #[cfg(feature = "exr")]
        self.metadata.move_primaries(format, to.grey, self.linear && recode.is_none());
        if to == from && recode.is_none() {
            return Ok(self);
        }

        let clipped = AtomicBool::new(false);
        let mut samples = Buffer::zeroed(to.bytes())?;
        samples.par_chunks_mut(to.row_bytes()).enumerate().for_each(|(y, row)| {
            let (own, mut values) = (self.values(0, y, to.width), vec![0.0; to.width * to.channels()]);
            for (own, pixel) in own.chunks_exact(from.channels()).zip(values.chunks_exact_mut(to.channels()))
            {
                convert_pixel(&from, own, &to, pixel, recode.as_deref());
            }
            if !from.depth.is_unsigned()
                && depth.is_unsigned()
                && values.iter().any(|v| !(-0.001..=1.001).contains(v))
            {
                clipped.store(true, Ordering::Relaxed);
            }
            depth.store(&values, row);
        });
        if clipped.into_inner() {
            warnings.push(Warning::Clipped { format, depth });
        }
        Ok(Self { layout: to, samples, ..self })
    }
}

fn convert_pixel(from: &Layout, own: &[f32], to: &Layout, pixel: &mut [f32], recode: Option<&Recode>) {
    let opacity = from.opacity(own);
    let divided = from.alpha == Alpha::Premultiplied && (to.alpha != from.alpha || recode.is_some());
    for (value, own) in pixel.iter_mut().zip(from.rgb(own)).take(to.colours()) {
        let straight = if divided && opacity > 0.0 { own / opacity } else { own };
        let straight = recode.map_or(straight, |recode| recode(straight));
        *value = match to.alpha {
            Alpha::None => straight * opacity + (1.0 - opacity),
            Alpha::Premultiplied if divided || from.alpha == Alpha::Straight => straight * opacity,
            _ => straight,
        };
    }
    if to.has_alpha() {
        pixel[to.colours()] = opacity;
    }
}
