//! Photoshop's image resources, which is where JPEG and PNG keep IPTC.

use super::previews::{holds_picture, spells_picture};
use super::{Geometry, Lost, Metadata};

const SIGNATURE: &[u8] = b"8BIM";
const IPTC: u16 = 1028;
const RESOLUTION: u16 = 1005;
const THUMBNAILS: [u16; 2] = [1033, 1036];
/// Guides and slices, which count in pixels.
const PLACED: [u16; 2] = [1032, 1050];
/// They count in shares of the picture, and outline what it shows.
const PATHS: std::ops::Range<u16> = 2000..3000;

impl Metadata {
    pub fn read_resources(&mut self, mut bytes: &[u8]) {
        while let Some((id, data, length)) = first_resource(bytes) {
            let (whole, rest) = bytes.split_at(length.min(bytes.len()));
            if id == IPTC {
                self.iptc = Some(data.to_vec());
            } else {
                self.photoshop.extend(whole);
                self.photoshop.resize(self.photoshop.len() + length - whole.len(), 0);
            }
            bytes = rest;
        }
        if bytes.iter().any(|byte| *byte != 0) {
            self.lose(Lost::DamagedPhotoshopResources);
        }
    }

    pub(super) fn follow_in_resources(&mut self, geometry: &Geometry) {
        let old = std::mem::take(&mut self.photoshop);
        let mut rest = &old[..];
        while let Some((id, data, length)) = first_resource(rest) {
            let whole;
            (whole, rest) = rest.split_at(length.min(rest.len()));
            if THUMBNAILS.contains(&id) || holds_picture(data) || spells_picture(data) {
                self.lose(Lost::Previews);
            } else if PLACED.contains(&id) || PATHS.contains(&id) && geometry.cuts() {
                // Photoshop writes guides and slices even where there are none.
                (PATHS.contains(&id) || id == PLACED[0] && data.len() > 16).then(|| self.lose(Lost::Regions));
            } else {
                self.photoshop.extend(whole);
                if id == RESOLUTION && data.len() == 16 {
                    self.scale_resolution(geometry);
                }
            }
        }
    }

    /// Photoshop believes this, the last resource so far, before any other resolution. Each axis has eight
    /// bytes, which start with the number in fixed point.
    fn scale_resolution(&mut self, geometry: &Geometry) {
        for (axis, bytes) in self.photoshop.rchunks_exact_mut(8).take(2).rev().enumerate() {
            let old = u32::from_be_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]);
            bytes[..4]
                .copy_from_slice(&((f64::from(old) * geometry.ratio(axis)).round() as u32).to_be_bytes());
        }
    }

    /// IPTC and the other resources as one block, empty if there are none.
    pub fn take_resources(&mut self) -> Vec<u8> {
        let mut bytes = self.iptc.take().map_or(Vec::new(), |iptc| {
            let length = (iptc.len() as u32).to_be_bytes();
            [SIGNATURE, &IPTC.to_be_bytes(), &[0, 0], &length, &iptc, &[0][..iptc.len() % 2]].concat()
        });
        bytes.append(&mut self.photoshop);
        bytes
    }
}

/// Its id, its data and its whole length. The name and the data are each padded to an even length.
fn first_resource(bytes: &[u8]) -> Option<(u16, &[u8], usize)> {
    let (id, rest) = bytes.strip_prefix(SIGNATURE)?.split_first_chunk()?;
    let name_bytes = (usize::from(*rest.first()?) + 1).next_multiple_of(2);
    let (length, rest) = rest.get(name_bytes..)?.split_first_chunk()?;
    let data = rest.get(..u32::from_be_bytes(*length) as usize)?;
    Some((u16::from_be_bytes(*id), data, bytes.len() - rest.len() + data.len().next_multiple_of(2)))
}
