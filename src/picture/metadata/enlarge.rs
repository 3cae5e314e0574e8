//! Makes metadata describe an enlarged picture: its new size in pixels, and the same size in print.

use memchr::memmem::find_iter;

use super::directory::{Directory, rational, tag};
use super::{Metadata, Unit};

/// Each holds a number of pixels, or of pixels for each unit of length: across, then down.
const XMP_NAMES: [[&str; 2]; 4] = [
    ["tiff:ImageWidth", "tiff:ImageLength"],
    ["exif:PixelXDimension", "exif:PixelYDimension"],
    ["tiff:XResolution", "tiff:YResolution"],
    ["exif:FocalPlaneXResolution", "exif:FocalPlaneYResolution"],
];

impl Metadata {
    pub fn enlarge(&mut self, from: [usize; 2], to: [usize; 2]) {
        let ratios = [0, 1].map(|axis| to[axis] as f64 / from[axis] as f64);
        // Once multiplied, an encoder's default could no longer be told from a choice.
        self.resolution = self.resolution.and(self.any_resolution());
        if let Some(resolution) = self.resolution.as_mut().filter(|it| it.unit != Unit::None) {
            resolution.pixels = [0, 1].map(|axis| resolution.pixels[axis] * ratios[axis]);
        }
        if self.exif_directory().is_some_and(|main| main.describes_layout()) {
            self.set_size(to);
        }
        self.enlarge_exif(to, ratios);
        self.scale_photoshop_resolution(ratios);
        if let Some(xmp) = &mut self.xmp {
            for (name, ratio) in XMP_NAMES.into_iter().flat_map(|names| names.into_iter().zip(ratios)) {
                scale_xmp_property(xmp, name, ratio);
            }
        }
        #[cfg(feature = "exr")]
        self.exr.iter_mut().for_each(|headers| headers.enlarge(to, ratios));
    }

    /// In place, so that the thumbnail and maker notes stay.
    fn enlarge_exif(&mut self, size: [usize; 2], ratios: [f64; 2]) {
        let (Some(main), Some(block)) = (self.exif_directory(), &mut self.exif) else { return };
        let shot = main.children.get(&tag::EXIF).cloned().unwrap_or_default();
        let mut fits = true;
        let mut update = |directory: &Directory, sides: [u16; 2], densities: [u16; 2]| {
            for axis in 0..2 {
                fits &= directory.overwrite(block, sides[axis], &[size[axis] as u64]);
                if let [above, below @ 1..=u64::MAX] = directory.numbers(densities[axis])[..] {
                    let density = above as f64 / below as f64 * ratios[axis];
                    directory.overwrite(block, densities[axis], &rational(density));
                }
            }
        };
        update(&main, [tag::WIDTH, tag::HEIGHT], [tag::X_RESOLUTION, tag::Y_RESOLUTION]);
        let focal_plane = [tag::FOCAL_PLANE_X_RESOLUTION, tag::FOCAL_PLANE_Y_RESOLUTION];
        update(&shot, [tag::PIXEL_WIDTH, tag::PIXEL_HEIGHT], focal_plane);
        if !fits {
            self.set_size(size);
        }
    }
}

/// The value is an integer or a fraction, in an attribute or in an element.
fn scale_xmp_property(xmp: &mut Vec<u8>, name: &str, ratio: f64) {
    let value = |at: usize| {
        let after = at + name.len();
        let start = after + xmp[after..].iter().position(|byte| !b"=\"'> ".contains(byte))?;
        let length = xmp[start..].iter().position(|byte| !byte.is_ascii_digit() && *byte != b'/')?;
        let text = str::from_utf8(&xmp[start..start + length]).ok()?;
        let scaled = match text.split_once('/') {
            Some((above, below)) => {
                let [above, below] =
                    rational(above.parse::<f64>().ok()? / below.parse::<f64>().ok()? * ratio);
                format!("{above}/{below}")
            }
            None => (text.parse::<f64>().ok()? * ratio).round().to_string(),
        };
        Some((start..start + length, scaled))
    };
    if let Some((place, scaled)) = find_iter(xmp, name).find_map(value) {
        xmp.splice(place, scaled.bytes());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn xmp_and_photoshop_resources_follow() {
        let xmp = |width: &str, density: &str| {
            format!("<a tiff:ImageWidth='{width}'><tiff:YResolution>{density}</tiff:YResolution></a>")
        };
        let resources = |per_inch: u8| {
            let axis = [0, per_inch, 0, 0, 0, 1, 0, 1];
            [b"8BIM\x03\xF3\0\0\0\0\0\x01\x07\0", &b"8BIM\x03\xED\0\0\0\0\0\x10"[..], &axis, &axis].concat()
        };
        let mut metadata = Metadata {
            xmp: Some(xmp("80", "720/10").into()),
            photoshop: resources(72),
            ..Metadata::default()
        };
        metadata.enlarge([80, 60], [120, 90]);
        assert_eq!(String::from_utf8(metadata.xmp.unwrap()).unwrap(), xmp("120", "108/1"));
        assert_eq!(metadata.photoshop, resources(108));
    }
}
