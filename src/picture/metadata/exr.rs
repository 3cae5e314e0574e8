//! What an OpenEXR file's headers say beside the layout of its pixels.

use exr::meta::header::{Header, ImageAttributes, LayerAttributes};

#[derive(Clone, Default)]
pub struct ExrHeaders {
    pub parts: Vec<Header>,
    /// Where the picture lay, and what its channels' names began with.
    pub main_part: usize,
    pub prefix: String,
}

impl ExrHeaders {
    /// Keeps only what names and places the pixels, and gives their colour.
    pub fn strip(&mut self) {
        for Header { shared_attributes: shared, own_attributes: own, .. } in &mut self.parts {
            let ImageAttributes { display_window, pixel_aspect, chromaticities, .. } = *shared;
            *shared =
                ImageAttributes { pixel_aspect, chromaticities, ..ImageAttributes::new(display_window) };
            let placed = LayerAttributes::default().with_position(own.layer_position);
            *own = LayerAttributes { layer_name: own.layer_name.take(), ..placed };
        }
    }

    /// Whether they say anything that another format would lose.
    pub fn have_attributes(&self) -> bool {
        let header = &self.parts[self.main_part];
        header.own_attributes != LayerAttributes::default()
            || header.shared_attributes != ImageAttributes::with_size(header.layer_size)
    }
}
