//! What a phone or an editor puts after a JPEG's end, and the tags that announce it.

use std::sync::Arc;

use memchr::memmem::find;

use super::previews::holds_picture;
use super::xml::Change;
use super::{Lost, Metadata};
use crate::picture::Format;

pub const ISO_GAIN_MAP: &[u8] = b"urn:iso:std:iso:ts:21496:-1";

/// The beginnings of the XMP names that declare a gain map or a video.
const ANNOUNCEMENTS: [&str; 10] = [
    "Container:Directory",
    "GContainer:Directory",
    "GCamera:MicroVideo",
    "GCamera:MotionPhoto",
    "Camera:MicroVideo",
    "Camera:MotionPhoto",
    "hdrgm:",
    "xmlns:hdrgm",
    "HDRGainMap:",
    "xmlns:HDRGainMap",
];

#[derive(Clone)]
pub struct Trailer {
    pub bytes: Arc<[u8]>,
    /// Where it began in its file.
    pub offset: usize,
    /// The MPF segment that lists its pictures, and where that segment's data began.
    pub index: Option<(Vec<u8>, usize)>,
    /// The segment that announces an ISO gain map.
    pub gain_map_mark: Option<Vec<u8>>,
}

impl Trailer {
    pub(super) fn is_only_previews(&self, xmp: Option<&[u8]>) -> bool {
        let contents = self.contents(xmp.unwrap_or_default());
        matches!(contents[..], [Lost::TrailingPictures | Lost::Trailer(_)]) && holds_picture(&self.bytes)
    }

    fn contents(&self, xmp: &[u8]) -> Vec<Lost> {
        let has =
            |signs: &[&[u8]]| signs.iter().any(|sign| find(&self.bytes, sign).or(find(xmp, sign)).is_some());
        let kinds = [
            (has(&[b"hdrgm:", b"HDRGainMap", b"hdrgainmap", ISO_GAIN_MAP]), Lost::GainMap),
            (has(&[b"ftypmp4", b"ftypiso", b"ftypqt", b"MotionPhoto_Data"]), Lost::MotionVideo),
            (has(&[b"AXS!", b"AXS*"]) && has(&[b"IPTC"]) || has(&[b"cbipcbbl"]), Lost::TrailingCaption),
        ];
        let known: Vec<_> = kinds.into_iter().filter_map(|(found, kind)| found.then_some(kind)).collect();
        match self.index {
            _ if !known.is_empty() => known,
            Some(_) => vec![Lost::TrailingPictures],
            None => vec![Lost::Trailer(self.bytes.len())],
        }
    }
}

impl Metadata {
    /// For what follows the picture in a format that has no use for it.
    pub fn lose_rest_of_file(&mut self, rest: &[u8]) {
        if Format::of_content(rest.trim_ascii_start()).is_ok() {
            self.lose(Lost::LaterPictures);
        } else if !rest.iter().all(|byte| *byte == 0 || byte.is_ascii_whitespace()) {
            self.lose(Lost::Trailer(rest.len()));
        }
    }

    pub fn announces_trailer(&self) -> bool {
        self.xmp
            .as_ref()
            .is_some_and(|xmp| ANNOUNCEMENTS.iter().any(|name| find(xmp, name.as_bytes()).is_some()))
    }

    pub fn lose_trailer(&mut self) {
        if let Some(trailer) = self.trailer.take() {
            trailer
                .contents(self.xmp.as_deref().unwrap_or_default())
                .into_iter()
                .for_each(|what| self.lose(what));
            self.unannounce();
        }
    }

    /// Takes out of the XMP what would make a viewer look for a gain map or a video.
    pub fn unannounce(&mut self) {
        if self.announces_trailer() {
            let announces = |name: &str| ANNOUNCEMENTS.iter().any(|start| name.starts_with(start));
            self.edit_xmp(|_, item, _| if announces(item.name) { Change::Remove } else { Change::Keep });
        }
    }
}
