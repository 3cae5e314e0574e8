//! The XMP properties that depend on the pixels: sizes, panoramas, regions, previews, and what announces a trailer.

use super::directory::rational;
use super::previews::spells_picture;
use super::xml::{self, Change, Item, local};
use super::{Geometry, Lost, Metadata};

/// Properties in pixels, across and then down, by their names without a prefix.
const SIDES: [[&str; 2]; 3] = [
    ["ImageWidth", "ImageLength"],
    ["PixelXDimension", "PixelYDimension"],
    ["CroppedAreaImageWidthPixels", "CroppedAreaImageHeightPixels"],
];
const GROWING: [[&str; 2]; 5] = [
    ["XResolution", "YResolution"],
    ["FocalPlaneXResolution", "FocalPlaneYResolution"],
    ["FullPanoWidthPixels", "FullPanoHeightPixels"],
    ["LargestValidInteriorRectLeft", "LargestValidInteriorRectTop"],
    ["LargestValidInteriorRectWidth", "LargestValidInteriorRectHeight"],
];
const PANORAMA_CORNER: [&str; 2] = ["CroppedAreaLeftPixels", "CroppedAreaTopPixels"];
/// Faces and the like. They count in shares of the picture, so only a crop moves them.
const REGIONS: [&str; 3] = ["Regions", "RegionInfo", "ImageRegion"];
/// Google's depth maps and unblurred copies.
const COPIES: [&str; 4] = ["GDepth:", "GImage:", "GFocus:", "xmpNote:HasExtendedXMP"];
/// A value this long without a space is coded data, such as a mask.
const LONGEST_WORD: usize = 1024;

impl Metadata {
    /// XMP that is no XML cannot be kept true, and goes.
    pub(super) fn edit_xmp(&mut self, mut decide: impl FnMut(&mut Self, &Item, &[Item]) -> Change) {
        let Some(old) = self.xmp.take() else { return };
        let text = xml::text(&old);
        let Some(items) = xml::items(&text) else { return self.lose(Lost::DamagedXmp) };
        let edited = xml::edit(&text, &items, |item| decide(self, item, &items));
        self.xmp = Some(if edited == text { old } else { edited.into_bytes() });
    }

    pub(super) fn follow_in_xmp(&mut self, geometry: &Geometry) {
        let mut panorama_scales = None;
        self.edit_xmp(|metadata, item, all| {
            if let Some(lost) = cannot_follow(item, geometry) {
                metadata.lose(lost);
                return Change::Remove;
            }
            // A panorama that was resized carelessly still counts in its former pixels.
            let scales = *panorama_scales.get_or_insert_with(|| {
                [0, 1].map(|axis| {
                    let stated = all.iter().find(|item| local(item.name) == SIDES[2][axis]);
                    let stated =
                        stated.and_then(|item| item.value.parse::<f64>().ok()).filter(|side| *side > 0.0);
                    stated.map_or(1.0, |side| geometry.from[axis] as f64 / side)
                })
            });
            followed(item, geometry, scales).map_or(Change::Keep, Change::Set)
        });
    }
}

fn cannot_follow(item: &Item, geometry: &Geometry) -> Option<Lost> {
    let (name, is_crop) = (local(item.name), geometry.cuts());
    let is_copy = COPIES.iter().any(|start| item.name.starts_with(start));
    let is_coded = item.value.len() > LONGEST_WORD && !item.value.contains(' ');
    match name {
        _ if is_copy => is_crop.then_some(Lost::DepthMap),
        "Thumbnails" | "PageInfo" => Some(Lost::Previews),
        _ if spells_picture(item.value.as_bytes()) => Some(Lost::Previews),
        // IPTC's may count in pixels.
        "ImageRegion" => Some(Lost::Regions),
        _ if is_crop && (REGIONS.contains(&name) || name.starts_with("LargestValidInteriorRect")) => {
            Some(Lost::Regions)
        }
        _ => (is_crop && is_coded).then_some(Lost::UnknownTags),
    }
}

/// The value is an integer or a fraction.
fn followed(item: &Item, geometry: &Geometry, panorama_scales: [f64; 2]) -> Option<String> {
    let name = local(item.name);
    let axis_in =
        |pairs: &[[&str; 2]]| pairs.iter().find_map(|pair| pair.iter().position(|each| *each == name));
    let (above, below) =
        item.value.split_once('/').map_or((item.value, None), |(above, below)| (above, Some(below)));
    let old = above.parse::<f64>().ok()? / below.map_or(Ok(1.0), str::parse).ok()?;
    let in_pixels =
        |axis: usize| if item.name.starts_with("GPano") { old * panorama_scales[axis] } else { old };
    let is_frame_of_regions = local(item.parent) == "AppliedToDimensions";
    let new = if let Some(axis) = axis_in(&SIDES) {
        // A depth map has a size of its own.
        (!item.name.starts_with("GDepth")).then_some(geometry.area.size[axis] as f64)?
    } else if let Some(axis) = axis_in(&GROWING).or(axis_in(&[["w", "h"]]).filter(|_| is_frame_of_regions)) {
        in_pixels(axis) * geometry.ratio(axis)
    } else {
        let axis = axis_in(&[PANORAMA_CORNER])?;
        in_pixels(axis) * geometry.ratio(axis) + geometry.area.origin[axis] as f64
    };
    let [above, denominator] = rational(new);
    (new != old)
        .then(|| if below.is_some() { format!("{above}/{denominator}") } else { new.round().to_string() })
}
