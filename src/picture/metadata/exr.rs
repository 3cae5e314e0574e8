//! What an OpenEXR header says beside the layout of its pixels.

use exr::meta::header::{Header, ImageAttributes, LayerAttributes};

/// Only what places the pixels and gives their colour.
pub fn bare_header(header: &Header) -> Header {
    let ImageAttributes { display_window, pixel_aspect, chromaticities, .. } = header.shared_attributes;
    Header {
        shared_attributes: ImageAttributes {
            pixel_aspect,
            chromaticities,
            ..ImageAttributes::new(display_window)
        },
        own_attributes: LayerAttributes::default().with_position(header.own_attributes.layer_position),
        ..header.clone()
    }
}

/// Whether the header says anything that another format would lose.
pub fn has_attributes(header: &Header) -> bool {
    header.own_attributes != LayerAttributes::default()
        || header.shared_attributes != ImageAttributes::with_size(header.layer_size)
}
