//! What an OpenEXR file's headers say beside the layout of its pixels.

use exr::math::Vec2;
use exr::meta::attribute::{Chromaticities, IntegerBounds};
use exr::meta::header::{Header, ImageAttributes, LayerAttributes};

use super::{Geometry, Metadata, Space, icc};
use crate::picture::Format;

#[derive(Clone, Default)]
pub struct ExrHeaders {
    pub parts: Vec<Header>,
    /// Where the picture lay, and what its channels' names began with.
    pub main_part: usize,
    pub prefix: String,
    /// For a picture that comes from another format.
    pub primaries: Option<Chromaticities>,
}

impl Metadata {
    /// OpenEXR states its primaries as numbers, and other formats in a profile.
    pub fn move_primaries(&mut self, output: Format, grey: bool, is_linear: bool) {
        if output == Format::Exr && self.exr.is_none() {
            let numbers = self.icc.as_deref().and_then(icc::chromaticities);
            let primaries = numbers.map(|numbers| {
                let [white, red, green, blue] = [0, 2, 4, 6].map(|at| Vec2(numbers[at], numbers[at + 1]));
                Chromaticities { red, green, blue, white }
            });
            self.exr = Some(ExrHeaders { primaries, ..ExrHeaders::default() });
        } else if let Some(headers) = self.exr.as_mut().filter(|_| output.holds_photo_metadata())
            && let Some(Chromaticities { red, green, blue, white }) =
                headers.parts[headers.main_part].shared_attributes.chromaticities.take()
        {
            let chromaticities =
                [white, red, green, blue].map(|Vec2(x, y)| [x, y]).as_flattened().try_into().ok();
            self.icc =
                icc::profile_of(&Space::Measured { gamma: is_linear.then_some(1.0), chromaticities }, grey);
        }
    }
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

    /// Keeps the pixels' place in the frame, and the frame's size in print.
    pub fn follow(&mut self, geometry: &Geometry) {
        let ([width, height], ratios) = (geometry.whole, [0, 1].map(|axis| geometry.ratio(axis)));
        let times = |Vec2(x, y): Vec2<i32>| {
            Vec2((f64::from(x) * ratios[0]).round() as i32, (f64::from(y) * ratios[1]).round() as i32)
        };
        for Header { shared_attributes: shared, own_attributes: own, layer_size, .. } in &mut self.parts {
            let (frame, size) = (shared.display_window.position, times(shared.display_window.size.to_i32()));
            shared.display_window = IntegerBounds::new(times(frame), (size.0 as usize, size.1 as usize));
            own.layer_position = times(own.layer_position);
            own.horizontal_density = own.horizontal_density.map(|density| density * ratios[0] as f32);
            own.preview = None;
            *layer_size = Vec2(width, height);
        }
    }

    /// Whether they say anything that another format would lose.
    pub fn have_attributes(&self) -> bool {
        let header = &self.parts[self.main_part];
        header.own_attributes != LayerAttributes::default()
            || header.shared_attributes != ImageAttributes::with_size(header.layer_size)
    }
}
