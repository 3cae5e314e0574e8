//! A picture's samples and its curve as the plain data that a GPU's stages take.

use crate::backend::SampleFormat;
use crate::backend::stages::{self, Coding, Samples};
use crate::measure::{Curve, Tone};
use crate::picture::{Depth, Layout, View, ViewMut};

/// Alpha and the rarer depths are left to the host.
fn coding(layout: &Layout) -> Option<Coding> {
    let format = match layout.depth {
        _ if layout.has_alpha() => return None,
        Depth::U8 => SampleFormat::U8,
        Depth::U16 => SampleFormat::U16,
        Depth::F32 => SampleFormat::F32,
        _ => return None,
    };
    Some(if layout.grey { Coding::Grey(format) } else { Coding::Rgb(format) })
}

pub fn to_read(picture: View<'_>) -> Option<Samples<&[u8]>> {
    Some(Samples {
        coding: coding(&picture.layout)?,
        size: picture.size(),
        planes: vec![(picture.bytes, picture.stride)],
    })
}

pub fn to_write(picture: ViewMut<'_>) -> Option<Samples<&mut [u8]>> {
    Some(Samples {
        coding: coding(&picture.layout)?,
        size: picture.size(),
        planes: vec![(picture.bytes, picture.stride)],
    })
}

pub fn curve(curve: &Curve) -> stages::Curve {
    let Curve { tone, black, gain, noisy_up_to, .. } = *curve;
    let white = if let Tone::Light { white } = tone { Some(white) } else { None };
    stages::Curve::Fitted { white, black, gain, covered: curve.covered.clone(), noisy_up_to }
}
