//! The chunks of a PNG that are not pixels.

use super::{deflate, text};
use crate::picture::codec::mark;
use crate::picture::metadata::{Lost, Metadata, Resolution, Unit};
use crate::picture::{Format, PictureError};

pub const SIGNATURE: &[u8] = b"\x89PNG\r\n\x1a\n";
/// What a file's compressed profiles and text may expand to, together.
const EXPANDED_BYTES: usize = 16 << 20;

pub fn chunk(kind: &[u8; 4], parts: &[&[u8]]) -> Vec<u8> {
    let length: usize = parts.iter().map(|part| part.len()).sum();
    let mut bytes = Vec::with_capacity(length + 12);
    bytes.extend((length as u32).to_be_bytes());
    bytes.extend(kind);
    parts.iter().for_each(|part| bytes.extend_from_slice(part));
    bytes.extend(crc32fast::hash(&bytes[4..]).to_be_bytes());
    bytes
}

/// Takes the first chunk off `rest`: its kind and data, and its checksum.
fn split_off_chunk<'a>(rest: &mut &'a [u8]) -> Option<(&'a [u8], &'a [u8])> {
    let length = u32::from_be_bytes(rest.split_off(..4)?.try_into().ok()?) as usize;
    Some((rest.split_off(..length + 4)?, rest.split_off(..4)?))
}

pub fn read_metadata(file: &[u8]) -> Result<Metadata, PictureError> {
    let (mut metadata, mut allowance) = (Metadata::default(), EXPANDED_BYTES);
    let mut rest = &file[SIGNATURE.len()..];
    loop {
        let cut_short = || PictureError::damaged(Format::Png, "it ends too early");
        let (checked, checksum) = split_off_chunk(&mut rest).ok_or_else(cut_short)?;
        let (kind, data) = checked.split_first_chunk().ok_or_else(cut_short)?;
        match kind {
            b"IEND" => {
                metadata.lose_rest_of_file(rest);
                return Ok(metadata);
            }
            // These are pixels, or describe how this one file stores them.
            b"IHDR" | b"PLTE" | b"IDAT" | b"tRNS" | b"hIST" | b"iDOT" | mark::PNG_CHUNK => {}
            _ => {
                let intact = crc32fast::hash(checked).to_be_bytes() == *checksum;
                if !intact || read_chunk(&mut metadata, kind, data, &mut allowance).is_none() {
                    metadata.lose(Lost::DamagedPngChunk(*kind));
                }
                if allowance == 0 {
                    let limit = EXPANDED_BYTES >> 20;
                    return Err(PictureError::BeyondLimit(format!(
                        "its compressed metadata is beyond the limit of {limit} MB"
                    )));
                }
            }
        }
    }
}

fn read_chunk(metadata: &mut Metadata, kind: &[u8; 4], data: &[u8], allowance: &mut usize) -> Option<()> {
    // A lower-case last letter allows a chunk to be copied when the pixels change.
    let safe_to_copy = kind[0].is_ascii_lowercase() && kind[3].is_ascii_lowercase();
    match kind {
        b"iCCP" => {
            metadata.icc = Some(deflate::decompress(text::split_at_zero(data)?.1.get(1..)?, allowance)?)
        }
        b"eXIf" => metadata.set_exif(data),
        b"tEXt" | b"zTXt" | b"iTXt" => text::read(metadata, kind, data, allowance)?,
        b"pHYs" => {
            let (&[x, y], &[is_metric]) = data.as_chunks() else { return None };
            let counts = [x, y].map(|count| u32::from_be_bytes(count).into());
            metadata.resolution = if is_metric == 1 {
                Resolution::per_metre(counts)
            } else {
                Resolution::new(counts, Unit::None)
            };
        }
        b"gmAP" | b"gdAT" => metadata.lose(Lost::GainMap),
        b"sRGB" | b"gAMA" | b"cHRM" | b"cICP" | b"mDCV" | b"cLLI" | b"sBIT" | b"bKGD" | b"tIME" | b"sCAL" => {
            metadata.png_chunks.push((*kind, data.to_vec()));
        }
        _ if safe_to_copy => metadata.png_chunks.push((*kind, data.to_vec())),
        _ => metadata.lose(Lost::PngChunk(*kind)),
    }
    Some(())
}

/// Drops the chunks that are only valid for one colour type and depth.
pub fn drop_sample_hints(metadata: &mut Metadata) {
    metadata.png_chunks.retain(|(kind, _)| !matches!(kind, b"sBIT" | b"bKGD"));
}

pub fn write_metadata(metadata: &mut Metadata) -> Result<Vec<u8>, String> {
    let mut chunks = Vec::new();
    if let Some(icc) = metadata.icc.take() {
        chunks.push(chunk(b"iCCP", &[b"ICC profile\0\0", &deflate::compress(&icc)?]));
    }
    chunks.extend(metadata.png_chunks.drain(..).map(|(kind, data)| chunk(&kind, &[&data])));
    if let Some(resolution) = metadata.any_resolution() {
        let is_metric = resolution.unit != Unit::None;
        let [x, y] = resolution
            .in_metres()
            .unwrap_or(resolution.pixels.map(|count| count.round() as u32))
            .map(u32::to_be_bytes);
        chunks.push(chunk(b"pHYs", &[&x, &y, &[is_metric.into()]]));
        metadata.resolution = None;
    }
    chunks.extend(metadata.exif.take().map(|exif| chunk(b"eXIf", &[&exif])));
    chunks.extend(text::write(metadata)?);
    Ok(chunks.concat())
}
