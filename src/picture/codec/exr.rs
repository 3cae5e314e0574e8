//! OpenEXR, through the `exr` crate's blocks, so that no second copy of the picture is made.

use std::io::Cursor;

use exr::block::UncompressedBlock;
use exr::block::reader::ChunksReader;
use exr::block::writer::ChunksWriter;
use exr::compression::Compression;
use exr::math::Vec2;
use exr::meta::BlockDescription;
use exr::meta::attribute::{self, ChannelDescription, ChannelList, IntegerBounds, LineOrder, SampleType};
use exr::meta::header::{Header, LayerAttributes};
use half::f16;

use super::{Allocate, Pieces};
use crate::picture::metadata::{Lost, Text};
use crate::picture::{Alpha, Depth, Format, Layout, Picture, PictureError};

const AUTHOR: &str = "Author";

pub fn decode(bytes: &[u8], allocate: &mut Allocate) -> Result<Picture, PictureError> {
    let fail = |error| match error {
        exr::error::Error::NotSupported(what) => {
            PictureError::unsupported(format_args!("OpenEXR with this ({what})"), None)
        }
        error => PictureError::damaged(Format::Exr, error),
    };
    let reader = exr::block::read(Cursor::new(bytes), false).map_err(fail)?;
    let mut header = match reader.headers() {
        [header] if !header.deep => header.clone(),
        [_] => return Err(PictureError::unsupported("deep OpenEXR", None)),
        parts => {
            let what = format!("OpenEXR of {} parts", parts.len());
            return Err(PictureError::unsupported(what, "export one part a file"));
        }
    };
    let list = &header.channels.list;
    let wanted = find_channels(list)
        .ok_or_else(|| PictureError::unsupported("OpenEXR without float R, G and B or Y channels", None))?;
    let all_half = wanted.iter().all(|index| list[*index].sample_type == SampleType::F16);
    let size = [header.layer_size.0, header.layer_size.1].map(|side| side as u32);
    let mut layout =
        Layout::with_channels(size, wanted.len(), if all_half { Depth::F16 } else { Depth::F32 });
    if layout.has_alpha() {
        layout.alpha = Alpha::Premultiplied;
    }
    let mut picture = allocate(layout)?;

    let mut decoded = 0;
    let blocks = reader.filter_chunks(false, |_, _, block| block.level == Vec2(0, 0)).map_err(fail)?;
    let place = |_: &_, block: UncompressedBlock| {
        for line in block.lines(&header.channels) {
            let Some(channel) = wanted.iter().position(|index| *index == line.location.channel) else {
                continue;
            };
            let values: Vec<f32> = match list[line.location.channel].sample_type {
                SampleType::F16 => {
                    line.read_samples::<f16>().map(|v| v.map(f32::from)).collect::<Result<_, _>>()?
                }
                _ => line.read_samples().collect::<Result<_, _>>()?,
            };
            let Vec2(x, y) = line.location.position;
            let pixels = &mut picture.samples[(y * layout.width + x) * layout.pixel_bytes()..];
            for (pixel, value) in pixels.chunks_exact_mut(layout.pixel_bytes()).zip(&values) {
                layout.depth.store(&[*value], &mut pixel[channel * layout.depth.bytes()..]);
            }
            decoded += values.len();
        }
        Ok(())
    };
    blocks.decompress_parallel(false, place).map_err(fail)?;
    if decoded * layout.depth.bytes() != layout.bytes() {
        return Err(PictureError::damaged(Format::Exr, "some of its rows are missing"));
    }

    let metadata = &mut picture.metadata;
    for (_, channel) in list.iter().enumerate().filter(|(index, _)| !wanted.contains(index)) {
        metadata.lose(Lost::NamedChannel(channel.name.to_string()));
    }
    let attributes = &mut header.own_attributes;
    for (key, value) in [(Text::COMMENT, attributes.comments.take()), (AUTHOR, attributes.owner.take())] {
        metadata.text.extend(value.map(|value| Text::new(key, value.bytes())));
    }
    metadata.exr_header = Some(Box::new(header));
    Ok(picture)
}

/// The indices of the colour channels and of alpha: the unnamed layer's, or else the first layer's with colour.
fn find_channels(list: &[ChannelDescription]) -> Option<Vec<usize>> {
    let names: Vec<String> = list.iter().map(|channel| channel.name.to_string()).collect();
    let find = |layer: &str, name: &str| {
        let index = names.iter().position(|each| each.strip_prefix(layer) == Some(name))?;
        (list[index].sample_type != SampleType::U32).then_some(index)
    };
    let in_layer = |layer: &str| {
        let rgb: Option<Vec<_>> = ["R", "G", "B"].iter().map(|name| find(layer, name)).collect();
        let colours = rgb.or_else(|| Some(vec![find(layer, "Y").filter(|_| layer.is_empty())?]))?;
        Some(colours.into_iter().chain(find(layer, "A")).collect())
    };
    in_layer("").or_else(|| names.iter().filter_map(|name| name.strip_suffix('R')).find_map(in_layer))
}

pub fn encode(picture: &mut Picture) -> Result<Pieces, String> {
    let layout = picture.layout;
    let sample_type = if layout.depth == Depth::F16 { SampleType::F16 } else { SampleType::F32 };
    // A file lists its channels by name.
    let names = if layout.grey { &["Y", "A"][..] } else { &["R", "G", "B", "A"] };
    let mut order: Vec<usize> = (0..layout.channels()).collect();
    order.sort_by_key(|channel| names[*channel]);
    let channels = order.iter().map(|channel| ChannelDescription::named(names[*channel], sample_type));
    let size = Vec2(layout.width, layout.height);
    let mut header = Header::new("".into(), size, channels.collect()).with_encoding(
        Compression::ZIP16,
        BlockDescription::ScanLines,
        LineOrder::Increasing,
    );
    header.own_attributes = LayerAttributes::default();
    if let Some(old) = picture.metadata.exr_header.take() {
        (header.own_attributes, header.shared_attributes) = (old.own_attributes, old.shared_attributes);
        if old.layer_size != size {
            header =
                header.with_position(Vec2(0, 0)).with_display_window(IntegerBounds::from_dimensions(size));
        }
    }
    let (authors, others): (Vec<_>, _) = picture.metadata.text.drain(..).partition(|text| text.key == AUTHOR);
    let join = |lines: Vec<Vec<u8>>| {
        (!lines.is_empty()).then(|| attribute::Text::from_slice_unchecked(&lines.join(&b'\n')))
    };
    header.own_attributes.owner = join(authors.into_iter().map(|text| text.value).collect());
    header.own_attributes.comments = join(others.iter().map(Text::as_comment).collect());

    let mut file = Cursor::new(Vec::new());
    let list = header.channels.clone();
    exr::block::write(&mut file, vec![header].into(), true, |meta, writer| {
        let blocks = meta.collect_ordered_blocks(|index| block(picture, &list, &order, index));
        writer.on_progress(|_| ()).compress_all_blocks_parallel(&meta, blocks)
    })
    .map_err(|error| error.to_string())?;
    Ok(vec![file.into_inner()])
}

fn block(
    picture: &Picture,
    list: &ChannelList,
    order: &[usize],
    index: exr::block::BlockIndex,
) -> UncompressedBlock {
    let (layout, bytes) = (picture.layout, picture.layout.depth.bytes());
    UncompressedBlock::from_lines(list, index, |line| {
        let (Vec2(x, y), first) = (line.location.position, order[line.location.channel] * bytes);
        let pixels = picture.pixels(x, y, line.location.sample_count).chunks_exact(layout.pixel_bytes());
        for (sample, pixel) in line.value.chunks_exact_mut(bytes).zip(pixels) {
            sample.copy_from_slice(&pixel[first..first + bytes]);
        }
    })
}
