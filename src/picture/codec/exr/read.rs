//! Reads the main layer into a picture, and each other channel into a plane of its own.

use std::collections::BTreeMap;
use std::io::Cursor;

use exr::block::UncompressedBlock;
use exr::block::reader::ChunksReader;
use exr::math::Vec2;
use exr::meta::BlockDescription;
use exr::meta::attribute::LevelMode;
use exr::meta::header::Header;

use super::layer::{Layer, find_main};
use super::{AUTHOR, depth_of};
use crate::picture::codec::{Allocate, mark};
use crate::picture::metadata::{Channel, ExrHeaders, Lost, Text};
use crate::picture::{Alpha, Buffer, Depth, Format, Layout, Picture, PictureError, Raster, Warning};

const MOST_CHANNELS: usize = 1024;
/// Of all channels together, for each pixel of the picture: 256 floats.
const MOST_PIXEL_BYTES: usize = 1024;
const MOST_BYTES: usize = 16 << 30;

pub fn decode(bytes: &[u8], allocate: &mut Allocate) -> Result<Picture, PictureError> {
    let fail = |error| match error {
        exr::error::Error::NotSupported(what) => {
            let what = what.trim_end_matches(" not supported yet");
            PictureError::unsupported(format_args!("this kind of OpenEXR ({what})"), None)
        }
        error => PictureError::damaged(Format::Exr, error),
    };
    let reader = exr::block::read(Cursor::new(bytes), false).map_err(fail)?;
    let mut headers = reader.headers().to_vec();
    for header in &mut headers {
        header.own_attributes.other.retain(|name, _| !name.eq(mark::EXR_ATTRIBUTE));
    }
    if headers.iter().any(|header| header.deep) {
        return Err(PictureError::unsupported("deep OpenEXR", None));
    } else if headers.iter().map(|header| header.channels.list.len()).sum::<usize>() > MOST_CHANNELS {
        return Err(PictureError::BeyondLimit(format!("it is beyond the limit of {MOST_CHANNELS} channels")));
    }
    let main = find_main(&headers)
        .ok_or_else(|| PictureError::unsupported("OpenEXR without float R, G and B or Y channels", None))?;
    let (header, size) = (&headers[main.part], headers[main.part].layer_size);
    let depths = main.channels.iter().map(|index| depth_of(header.channels.list[*index].sample_type));
    let depth = if depths.clone().all(|depth| depth == Depth::F16) { Depth::F16 } else { Depth::F32 };
    let mut layout = Layout::with_channels([size.0 as u32, size.1 as u32], main.channels.len(), depth);
    if layout.has_alpha() {
        layout.alpha = Alpha::Premultiplied;
    }
    let mut picture = allocate(layout)?;
    let mut others = other_channels(&headers, &main)?;

    let mut missing = (main.channels.len() + others.len()) * size.area();
    let wanted =
        |block: exr::block::BlockIndex| block.level == Vec2(0, 0) && headers[block.layer].layer_size == size;
    let blocks = reader.filter_chunks(false, |_, _, block| wanted(block)).map_err(fail)?;
    let place = |_: &_, block: UncompressedBlock| {
        let (part, channels) = (block.index.layer, &headers[block.index.layer].channels);
        for line in block.lines(channels).filter(|_| wanted(block.index)) {
            let (index, Vec2(x, y)) = (line.location.channel, line.location.position);
            let (first, own) = (y * layout.width + x, depth_of(channels.list[index].sample_type));
            if let Some(Channel { plane, .. }) = others.get_mut(&(part, index)) {
                plane.bytes[first * own.bytes()..][..line.value.len()].copy_from_slice(line.value);
            } else if let Some(channel) = main.channels.iter().position(|each| *each == index) {
                let pixels =
                    picture.samples[first * layout.pixel_bytes()..].chunks_exact_mut(layout.pixel_bytes());
                for (pixel, sample) in pixels.zip(line.value.chunks_exact(own.bytes())) {
                    let place = &mut pixel[channel * depth.bytes()..][..depth.bytes()];
                    match own == depth {
                        true => place.copy_from_slice(sample),
                        false => {
                            depth.store(&[bytemuck::pod_read_unaligned::<half::f16>(sample).into()], place)
                        }
                    }
                }
            }
            missing = missing.wrapping_sub(line.location.sample_count);
        }
        Ok(())
    };
    blocks.decompress_parallel(false, place).map_err(fail)?;
    if missing != 0 {
        return Err(PictureError::damaged(Format::Exr, "some of its rows are missing"));
    }
    picture.metadata.channels = others.into_values().collect();
    describe(&mut picture, headers, main);
    Ok(picture)
}

/// Blank planes, by part and index. Parts of another size than the picture's get none.
fn other_channels(
    headers: &[Header],
    main: &Layer,
) -> Result<BTreeMap<(usize, usize), Channel>, PictureError> {
    let size = headers[main.part].layer_size;
    let parts = headers.iter().enumerate().filter(|(_, header)| header.layer_size == size);
    let pixel_bytes: usize = parts.clone().map(|(_, header)| header.channels.bytes_per_pixel).sum();
    if pixel_bytes > MOST_PIXEL_BYTES || pixel_bytes * size.area() > MOST_BYTES {
        return Err(PictureError::BeyondLimit(format!(
            "its layers are beyond the limit of {MOST_PIXEL_BYTES} bytes a pixel, or of {} GB",
            MOST_BYTES >> 30
        )));
    }
    let mut others = BTreeMap::new();
    for (part, header) in parts {
        let is_other = |(index, _): &(usize, _)| part != main.part || !main.channels.contains(index);
        for (index, channel) in header.channels.list.iter().enumerate().filter(is_other) {
            let layout =
                Layout::with_channels([size.0 as u32, size.1 as u32], 1, depth_of(channel.sample_type));
            let plane = Raster::packed(layout, Buffer::zeroed(layout.bytes())?);
            others.insert((part, index), Channel { name: channel.name.to_string(), part, plane });
        }
    }
    Ok(others)
}

fn describe(picture: &mut Picture, mut parts: Vec<Header>, main: Layer) {
    let (metadata, size) = (&mut picture.metadata, parts[main.part].layer_size);
    let name = |header: &Header| {
        header.own_attributes.layer_name.as_ref().map(ToString::to_string).unwrap_or_default()
    };
    for header in &parts {
        if header.layer_size != size {
            metadata.lose(Lost::ExrPart(name(header)));
        } else if matches!(header.blocks, BlockDescription::Tiles(tiles) if tiles.level_mode != LevelMode::Singular)
        {
            metadata.lose(Lost::SmallerLevels);
        }
    }
    if !main.is_certain {
        let name = main.prefix.strip_suffix('.').map_or(name(&parts[main.part]), String::from);
        picture.warnings.push(Warning::OnlyDenoised(format!("the layer {name}")));
    }
    let attributes = &mut parts[main.part].own_attributes;
    for (key, value) in [(Text::COMMENT, attributes.comments.take()), (AUTHOR, attributes.owner.take())] {
        metadata.text.extend(value.map(|value| Text::new(key, value.bytes())));
    }
    metadata.exr = Some(ExrHeaders { parts, main_part: main.part, prefix: main.prefix, primaries: None });
}
