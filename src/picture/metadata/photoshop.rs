//! Photoshop's image resources, which is where JPEG and PNG keep IPTC.

use super::{Lost, Metadata};

const SIGNATURE: &[u8] = b"8BIM";
const IPTC: [u8; 2] = [4, 4];
const RESOLUTION: [u8; 2] = [3, 0xED];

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

    /// Photoshop believes this before any other resolution. Each axis has eight bytes, which start with
    /// the number in fixed point.
    pub(super) fn scale_photoshop_resolution(&mut self, ratios: [f64; 2]) {
        let mut end = 0;
        while let Some((id, data, length)) = self.photoshop.get(end..).and_then(first_resource) {
            end += length;
            if id == RESOLUTION && data.len() == 16 {
                for (axis, ratio) in
                    self.photoshop[end - 16..end].as_chunks_mut::<8>().0.iter_mut().zip(ratios)
                {
                    let old = u32::from_be_bytes([axis[0], axis[1], axis[2], axis[3]]);
                    axis[..4].copy_from_slice(&((f64::from(old) * ratio).round() as u32).to_be_bytes());
                }
            }
        }
    }

    /// IPTC and the other resources as one block, empty if there are none.
    pub fn take_resources(&mut self) -> Vec<u8> {
        let mut bytes = self.iptc.take().map_or(Vec::new(), |iptc| {
            let length = (iptc.len() as u32).to_be_bytes();
            [SIGNATURE, &IPTC, &[0, 0], &length, &iptc, &[0][..iptc.len() % 2]].concat()
        });
        bytes.append(&mut self.photoshop);
        bytes
    }
}

/// Its id, its data and its whole length. The name and the data are each padded to an even length.
fn first_resource(bytes: &[u8]) -> Option<([u8; 2], &[u8], usize)> {
    let (id, rest) = bytes.strip_prefix(SIGNATURE)?.split_first_chunk()?;
    let name_bytes = (usize::from(*rest.first()?) + 1).next_multiple_of(2);
    let (length, rest) = rest.get(name_bytes..)?.split_first_chunk()?;
    let data = rest.get(..u32::from_be_bytes(*length) as usize)?;
    Some((*id, data, bytes.len() - rest.len() + data.len().next_multiple_of(2)))
}
