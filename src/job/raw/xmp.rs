//! Joins a shot's sidecars with its own XMP, as far as they hold for the result. That goes inside the result, where
//! editors look first, so no sidecar is ever written.

use memchr::memmem::find;

use super::{Shot, tag};
use crate::job::Request;
use crate::picture::metadata::directory::BYTE;
use crate::picture::metadata::properties::{self, Property};
use crate::picture::metadata::xml;
use crate::picture::{Format, Sidecars};

/// Lightroom's edits.
const CAMERA_RAW: &str = "http://ns.adobe.com/camera-raw-settings/1.0/";
const DARKTABLE: &str = "http://darktable.sf.net/";
const TIFF: &str = "http://ns.adobe.com/tiff/1.0/";
/// These tell of the file that the packet was written for.
const OF_THE_OLD_FILE: [(&str, &[&str]); 7] = [
    (TIFF, &["Orientation", "ImageWidth", "ImageLength", "BitsPerSample", "Compression"]),
    ("http://ns.adobe.com/exif/1.0/", &["PixelXDimension", "PixelYDimension", "CFAPattern", "ColorSpace"]),
    ("http://ns.adobe.com/photoshop/1.0/", &["SidecarForExtension", "EmbeddedXMPDigest", "ICCProfile"]),
    ("http://ns.adobe.com/xap/1.0/", &["Thumbnails"]),
    ("http://ns.adobe.com/xap/1.0/mm/", &["DocumentID", "InstanceID"]),
    ("http://purl.org/dc/elements/1.1/", &["format"]),
    (CAMERA_RAW, &["RawFileName"]),
];

/// What decides whether a property holds.
struct Destination {
    is_dng: bool,
    is_cropped: bool,
    has_new_balance: bool,
    /// The shot's own.
    orientation: u64,
}

/// Whether a property stays, and what to tell the user if not.
enum Fate {
    Stays,
    Goes,
    IsLost(&'static str),
}

impl Shot {
    pub fn take_sidecars(&mut self, sidecars: &Sidecars, format: Format, request: &Request) {
        let mut texts = Vec::new();
        for sidecar in &sidecars.0 {
            let fault = match sidecar.content.as_deref().map(str::from_utf8) {
                Ok(Ok(text)) if properties::descriptions(text).is_some() => {
                    texts.push(text);
                    continue;
                }
                Ok(Ok(_)) => "is damaged or no XMP".into(),
                Ok(Err(_)) => "is damaged or not in UTF-8".into(),
                Err(cause) => format!("cannot be read: {cause}"),
            };
            self.lost.push(format!("the sidecar {} (it {fault})", sidecar.path.display()));
        }
        let own = self.tags.main.bytes(tag::XMP);
        if texts.is_empty() && own.is_none_or(|own| find(own, CAMERA_RAW.as_bytes()).is_none()) {
            return;
        }
        let own = own.map(xml::text).filter(|own| !own.trim().is_empty());
        texts.extend(own.as_deref());
        let (texts, mut all) = (properties::with_shared_prefixes(&texts), Vec::new());
        for text in &texts {
            match properties::descriptions(text) {
                Some(found) => all.extend(found),
                None => self.lost.push("damaged XMP".into()),
            }
        }
        let destination = Destination {
            is_dng: format == Format::Dng,
            is_cropped: request.crop.is_some(),
            has_new_balance: request.development.balance.is_some(),
            orientation: self.tags.main.number(tag::ORIENTATION).unwrap_or(1),
        };
        for description in &mut all {
            description.properties.retain_mut(|property| match destination.fate(property) {
                Fate::Stays => true,
                Fate::IsLost(what) if !self.lost.iter().any(|known| known == what) => {
                    self.lost.push(what.into());
                    false
                }
                _ => false,
            });
        }
        self.tags.main.set_bytes(tag::XMP, BYTE, properties::packet(&all).into());
    }
}

impl Destination {
    fn fate(&self, property: &mut Property) -> Fate {
        let is_old = |(namespace, names): &(&str, &[&str])| {
            *namespace == property.namespace && names.contains(&property.name())
        };
        match (property.namespace, property.name()) {
            (TIFF, "Orientation") if property.value != self.orientation.to_string() => {
                Fate::IsLost("the rotation that was set in an editor")
            }
            _ if OF_THE_OLD_FILE.iter().any(is_old) => Fate::Goes,
            (DARKTABLE, "colorlabels") => Fate::Stays,
            // Its history starts from the mosaic's levels, and its masks count from another corner than a DNG's.
            (DARKTABLE, "history") if property.xml.contains(":operation") => {
                Fate::IsLost("darktable's edits")
            }
            (DARKTABLE, _) => Fate::Goes,
            (CAMERA_RAW, _) => self.fate_of_edit(property),
            // A developed picture is turned upright.
            (_, "Regions" | "RegionInfo" | "ImageRegion") if !self.is_dng && self.orientation != 1 => {
                Fate::IsLost("the faces or regions that were marked on the old pixels")
            }
            _ => Fate::Stays,
        }
    }

    fn fate_of_edit(&self, property: &mut Property) -> Fate {
        match property.name() {
            // They are for the camera's light, and their places count in shares of the whole frame.
            _ if !self.is_dng || self.is_cropped => Fate::IsLost("Lightroom's edits"),
            "WhiteBalance" | "Temperature" | "Tint" if self.has_new_balance => Fate::Goes,
            // Without a value, Lightroom would take its default.
            "LuminanceSmoothing" | "ColorNoiseReduction" => {
                property.set_number(0);
                Fate::Stays
            }
            name if name == "FilterList" || name.starts_with("Enhance") => {
                Fate::IsLost("Lightroom's Denoise and other enhancements")
            }
            _ => Fate::Stays,
        }
    }
}
