//! What a phone or an editor puts after a JPEG's end, and the tags that announce it.

use std::sync::Arc;

use memchr::memmem::{find, find_iter};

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
        if let Some(xmp) = &mut self.xmp {
            ANNOUNCEMENTS.iter().for_each(|name| remove_properties(xmp, name.as_bytes()));
        }
    }
}

/// A property is an attribute or an element, and its name begins with `prefix`.
fn remove_properties(xmp: &mut Vec<u8>, prefix: &[u8]) {
    let (mut kept, mut done) = (Vec::with_capacity(xmp.len()), 0);
    for at in find_iter(xmp, prefix).filter(|at| *at > 0) {
        let is_element = xmp[at - 1] == b'<';
        if at > done && (is_element || xmp[at - 1].is_ascii_whitespace()) {
            let Some(length) = property_length(&xmp[at..], is_element) else { break };
            kept.extend(&xmp[done..at - 1]);
            done = at + length;
        }
    }
    kept.extend(&xmp[done..]);
    *xmp = kept;
}

/// `text` begins with the property's name.
fn property_length(text: &[u8], is_element: bool) -> Option<usize> {
    let name = &text[..text.iter().position(|byte| byte.is_ascii_whitespace() || b"=/>".contains(byte))?];
    let after = |from: usize, end: &[u8]| Some(from + find(&text[from..], end)? + end.len());
    if is_element {
        let opened = after(0, b">")?;
        if text[..opened].ends_with(b"/>") {
            Some(opened)
        } else {
            after(opened, &[b"</", name, b">"].concat())
        }
    } else {
        let value = text[name.len()..].trim_ascii_start().strip_prefix(b"=")?.trim_ascii_start();
        after(text.len() - value.len() + 1, value.get(..1).filter(|quote| matches!(quote, [b'"' | b'\'']))?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn properties_go_in_each_of_their_spellings() {
        let mut xmp =
            br#"<d a:b="1" x:v = '<2>' ax:v="3"><x:w><x:y/></x:w><x:z k="1"/><a:c>x:4</a:c></d>"#.to_vec();
        remove_properties(&mut xmp, b"x:");
        assert_eq!(xmp, br#"<d a:b="1" ax:v="3"><a:c>x:4</a:c></d>"#);
    }
}
