//! PNG's text chunks, and the XMP, EXIF and IPTC that travel in them.

use super::chunks::chunk;
use super::deflate;
use crate::picture::metadata::{Metadata, Text};

const XMP_KEY: &str = "XML:com.adobe.xmp";
/// ImageMagick's way to carry any block as hexadecimal text, which exiv2 and ExifTool share.
const RAW_PROFILE: &str = "Raw profile type ";

pub fn split_at_zero(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let at = bytes.iter().position(|byte| *byte == 0)?;
    Some((&bytes[..at], &bytes[at + 1..]))
}

/// PNG defines keys, and the text of `tEXt` and `zTXt`, as Latin-1.
fn from_latin1(bytes: &[u8]) -> String {
    bytes.iter().copied().map(char::from).collect()
}

pub fn read(metadata: &mut Metadata, kind: &[u8; 4], data: &[u8], allowance: &mut usize) -> Option<()> {
    let (key, rest) = split_at_zero(data)?;
    let key = from_latin1(key);
    let stored = match kind {
        b"tEXt" => rest.to_vec(),
        b"zTXt" => deflate::decompress(rest.get(1..)?, allowance)?,
        _ => {
            let ([compressed, _], rest) = rest.split_first_chunk()?;
            // A language tag and a translated key come first.
            let value = split_at_zero(split_at_zero(rest)?.1)?.1;
            if *compressed == 0 { value.to_vec() } else { deflate::decompress(value, allowance)? }
        }
    };
    match key.strip_prefix(RAW_PROFILE).map(str::to_ascii_lowercase).as_deref() {
        _ if key == XMP_KEY => metadata.xmp = Some(stored),
        Some("exif" | "app1" | "xmp" | "iptc" | "8bim") => read_raw_profile(metadata, &key, &stored)?,
        _ => {
            let value = if kind == b"iTXt" { stored } else { from_latin1(&stored).into_bytes() };
            metadata.text.push(Text { key, value, png_chunk: Some((*kind, data.to_vec())) });
        }
    }
    Some(())
}

/// The text is the profile's name, its length, and its bytes.
fn read_raw_profile(metadata: &mut Metadata, key: &str, text: &[u8]) -> Option<()> {
    let words = std::str::from_utf8(text).ok()?.trim_start().split_once('\n')?.1.split_ascii_whitespace();
    let digits: Option<Vec<u32>> =
        words.skip(1).flat_map(str::chars).map(|digit| digit.to_digit(16)).collect();
    let bytes: Vec<u8> = digits?.chunks_exact(2).map(|pair| (pair[0] * 16 + pair[1]) as u8).collect();
    if bytes.starts_with(b"8BIM") {
        metadata.read_resources(&bytes);
    } else if key.ends_with("iptc") {
        metadata.iptc = Some(bytes);
    } else if key.ends_with("xmp") || bytes.starts_with(b"http:") {
        metadata.xmp = Some(bytes[bytes.iter().position(|byte| *byte == b'<')?..].to_vec());
    } else {
        metadata.set_exif(&bytes);
    }
    Some(())
}

pub fn write(metadata: &mut Metadata) -> Result<Vec<Vec<u8>>, String> {
    let mut chunks = Vec::new();
    chunks.extend(metadata.xmp.take().map(|xmp| chunk(b"iTXt", &[XMP_KEY.as_bytes(), &[0; 5], &xmp])));
    let name = if metadata.iptc.is_some() { "iptc" } else { "8bim" };
    let resources = metadata.take_resources();
    if !resources.is_empty() {
        let mut digits = String::new();
        for line in resources.chunks(36) {
            let halves = line.iter().flat_map(|byte| [byte >> 4, byte & 15]);
            digits.extend(halves.filter_map(|half| char::from_digit(half.into(), 16)).chain(['\n']));
        }
        let text = deflate::compress(format!("\n{name}\n{:8}\n{digits}", resources.len()).as_bytes())?;
        chunks.push(chunk(b"zTXt", &[RAW_PROFILE.as_bytes(), name.as_bytes(), &[0, 0], &text]));
    }
    for Text { key, value, png_chunk } in metadata.text.drain(..) {
        chunks.push(match png_chunk {
            Some((kind, data)) => chunk(&kind, &[&data]),
            // Other formats' comments keep their bytes. `tEXt` takes any, but would garble UTF-8.
            None if !value.is_ascii() && str::from_utf8(&value).is_ok() => {
                chunk(b"iTXt", &[key.as_bytes(), &[0; 5], &value])
            }
            None => chunk(b"tEXt", &[key.as_bytes(), &[0], &value]),
        });
    }
    Ok(chunks)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_keeps_its_bytes_whatever_their_encoding() {
        let mut metadata = Metadata::default();
        let own = [(b"tEXt", &b"Titl\xe9\0caf\xe9"[..]), (b"iTXt", "Title\0\0\0de\0Titel\0Größe".as_bytes())];
        own.iter().for_each(|(kind, data)| read(&mut metadata, kind, data, &mut 0).unwrap());
        let comments = Vec::from_iter(metadata.text.iter().map(Text::as_comment));
        assert_eq!(comments, ["Titlé: café".as_bytes(), "Title: Größe".as_bytes()]);

        metadata.text.extend([Text::new("A", b"caf\xe9"), Text::new("B", "夜景")]);
        let foreign = [(b"tEXt", &b"A\0caf\xe9"[..]), (b"iTXt", "B\0\0\0\0\0夜景".as_bytes())];
        let expected = own.iter().chain(&foreign).map(|(kind, data)| chunk(kind, &[data]));
        assert_eq!(write(&mut metadata).unwrap(), Vec::from_iter(expected));
    }
}
