//! Makes metadata follow a crop or an enlargement. What is measured in pixels gets the new ones, or is dropped
//! with a warning. The size in print stays.

use super::directory::{Directory, RATIONAL, SHORT, rational, tag};
use super::{Lost, Metadata, Unit, geotiff};
use crate::picture::Crop;

/// The map from a picture's stored pixels to its result's: it is enlarged to `whole`, and `area` is cut from that.
#[derive(Clone, Copy)]
pub struct Geometry {
    pub from: [usize; 2],
    pub whole: [usize; 2],
    pub area: Crop,
}

impl Geometry {
    pub fn crop(from: [usize; 2], area: Crop) -> Self {
        Self { from, whole: from, area }
    }

    pub fn cuts(&self) -> bool {
        self.area.size != self.whole
    }

    pub fn enlarges(&self) -> bool {
        self.from != self.whole
    }

    pub fn ratio(&self, axis: usize) -> f64 {
        self.whole[axis] as f64 / self.from[axis] as f64
    }

    /// Where a place goes. Each convention has its own number for the picture's first `edge`: 0 where pixels
    /// lie between whole numbers, -0.5 where the first one's centre is 0, and 0.5 where that is 1.
    pub fn forward(&self, axis: usize, edge: f64, old: f64) -> f64 {
        (old - edge) * self.ratio(axis) - self.area.origin[axis] as f64 + edge
    }

    pub fn back(&self, axis: usize, edge: f64, new: f64) -> f64 {
        (new - edge + self.area.origin[axis] as f64) / self.ratio(axis) + edge
    }

    /// For formats that count rows from the bottom.
    pub fn upside_down(mut self) -> Self {
        self.area.origin[1] = self.whole[1] - self.area.origin[1] - self.area.size[1];
        self
    }
}

impl Metadata {
    pub fn follow(&mut self, geometry: &Geometry) {
        if !geometry.cuts() && !geometry.enlarges() {
            return;
        }
        let ratios = [0, 1].map(|axis| geometry.ratio(axis));
        // Once multiplied, an encoder's default could no longer be told from a choice.
        self.resolution = self.resolution.and(self.any_resolution());
        if let Some(resolution) = self.resolution.as_mut().filter(|it| it.unit != Unit::None) {
            resolution.pixels = [0, 1].map(|axis| resolution.pixels[axis] * ratios[axis]);
        }
        self.drop_previews(geometry.cuts());
        self.edit_exif(|metadata, main| metadata.follow_in_tags(main, geometry));
        self.follow_in_xmp(geometry);
        self.follow_in_resources(geometry);
        self.follow_in_fits(geometry);
        self.png_chunks
            .retain_mut(|(kind, data)| kind != b"sCAL" || scale_pixel_size(data, ratios).is_some());
        #[cfg(feature = "exr")]
        self.exr.iter_mut().for_each(|headers| headers.follow(geometry));
        if !geometry.cuts() {
            // Nothing is lost that the picture does not show.
            self.lost.retain(|lost| !matches!(lost, Lost::ExifThumbnail | Lost::Previews));
        }
    }

    /// The same for a TIFF directory that is written as it is. Gives what is lost.
    pub fn follow_directory(main: &mut Directory, geometry: &Geometry) -> Vec<Lost> {
        let mut metadata = Self::default();
        let mut blocks = [tag::XMP, tag::IPTC, tag::PHOTOSHOP].map(|tag| (tag, main.fields.remove(&tag)));
        let [xmp, iptc, photoshop] = blocks.each_ref().map(|(_, field)| Some(field.as_ref()?.bytes.clone()));
        (metadata.xmp, metadata.iptc, metadata.photoshop) = (xmp, iptc, photoshop.unwrap_or_default());
        metadata.follow(geometry);
        metadata.follow_in_tags(main, geometry);
        let photoshop = Some(metadata.photoshop).filter(|bytes| !bytes.is_empty());
        for ((tag, old), new) in blocks.iter_mut().zip([metadata.xmp, metadata.iptc, photoshop]) {
            old.take().zip(new).into_iter().for_each(|(old, new)| main.set_bytes(*tag, old.kind, new));
        }
        metadata.lost
    }

    fn follow_in_tags(&mut self, main: &mut Directory, geometry: &Geometry) {
        self.drop_previews_in(main, geometry.cuts());
        main.set_sizes(geometry.area.size);
        scale_densities(main, [tag::X_RESOLUTION, tag::Y_RESOLUTION], geometry);
        if let Some(shot) = main.children.get_mut(&tag::EXIF) {
            scale_densities(shot, [tag::FOCAL_PLANE_X_RESOLUTION, tag::FOCAL_PLANE_Y_RESOLUTION], geometry);
            for tag in [tag::SUBJECT_AREA, tag::SUBJECT_LOCATION] {
                self.move_subject(shot, tag, geometry);
            }
        }
        geotiff::follow(main, geometry);
        self.follow_in_descriptions(main, geometry);
    }

    /// The tag holds a centre, and perhaps a diameter or two sides.
    fn move_subject(&mut self, shot: &mut Directory, tag: u16, geometry: &Geometry) {
        let moved = shot.numbers(tag).into_iter().enumerate().map(|(index, old)| {
            let axis = index % 2;
            let new = if index < 2 {
                geometry.forward(axis, 0.0, old as f64)
            } else {
                old as f64 * geometry.ratio(axis)
            };
            let most = if index < 2 { geometry.area.size[axis].min(65535) } else { 65535 };
            (0.0..=most as f64).contains(&new).then_some(new.round() as u64)
        });
        match (moved.collect::<Option<Vec<_>>>(), shot.fields.remove(&tag)) {
            (Some(numbers), Some(_)) => shot.set_numbers(tag, SHORT, &numbers),
            (None, _) => self.lose(Lost::Regions),
            _ => {}
        }
    }
}

fn scale_densities(directory: &mut Directory, tags: [u16; 2], geometry: &Geometry) {
    for (axis, tag) in tags.into_iter().enumerate().filter(|_| geometry.enlarges()) {
        if let [above, below @ 1..=u64::MAX] = directory.numbers(tag)[..] {
            directory.set_numbers(
                tag,
                RATIONAL,
                &rational(above as f64 / below as f64 * geometry.ratio(axis)),
            );
        }
    }
}

/// PNG's `sCAL` is a unit, and a pixel's sides as text with a zero between.
fn scale_pixel_size(data: &mut Vec<u8>, ratios: [f64; 2]) -> Option<()> {
    let (width, height) = str::from_utf8(data.get(1..)?).ok()?.split_once('\0')?;
    let sides =
        format!("{}\0{}", width.parse::<f64>().ok()? / ratios[0], height.parse::<f64>().ok()? / ratios[1]);
    data.splice(1.., sides.bytes());
    Some(())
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
        let area = Crop { origin: [0, 0], size: [120, 90] };
        metadata.follow(&Geometry { from: [80, 60], whole: area.size, area });
        assert_eq!(String::from_utf8(metadata.xmp.unwrap()).unwrap(), xmp("120", "108/1"));
        assert_eq!(metadata.photoshop, resources(108));
    }
}
