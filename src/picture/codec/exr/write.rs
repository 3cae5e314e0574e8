//! Writes ZIP scan lines, with each channel in the part and under the name that it had.

use std::io::Cursor;

use exr::block::UncompressedBlock;
use exr::block::writer::ChunksWriter;
use exr::compression::Compression;
use exr::math::Vec2;
use exr::meta::BlockDescription;
use exr::meta::attribute::{self, AttributeValue, ChannelDescription, IntegerBounds, LineOrder};
use exr::meta::header::{Header, LayerAttributes};

use super::{AUTHOR, sample_type_of};
use crate::picture::codec::{Pieces, mark};
use crate::picture::metadata::{ExrHeaders, Text};
use crate::picture::{Picture, Raster, View};

/// One channel of some pixels.
struct Samples<'a> {
    part: usize,
    name: attribute::Text,
    pixels: View<'a>,
    channel: usize,
}

pub fn encode(picture: &mut Picture) -> Result<Pieces, String> {
    let (layout, metadata) = (picture.layout, &mut picture.metadata);
    let ExrHeaders { parts: old_headers, main_part, prefix, primaries } =
        metadata.exr.take().unwrap_or_default();
    let (authors, comments): (Vec<_>, _) = metadata.text.drain(..).partition(|text| text.key == AUTHOR);
    let text = |bytes: &[u8]| attribute::Text::from_slice_unchecked(bytes);
    let join = |lines: Vec<Vec<u8>>| (!lines.is_empty()).then(|| text(&lines.join(&b'\n')));
    // Names were read as Latin-1.
    let name = |name: &str| text(&name.chars().map(|letter| letter as u8).collect::<Vec<_>>());

    let names = if layout.grey { &["Y", "A"][..] } else { &["R", "G", "B", "A"] };
    let pixels = Raster::packed(layout, &picture.samples[..]);
    let own = (0..layout.channels()).map(|channel| Samples {
        part: main_part,
        name: name(&format!("{prefix}{}", names[channel])),
        pixels,
        channel,
    });
    let others = metadata.channels.iter().map(|other| Samples {
        part: other.part,
        name: name(&other.name),
        pixels: other.plane.view(),
        channel: 0,
    });
    // A file lists its channels by name.
    let mut all: Vec<_> = own.chain(others).collect();
    all.sort_by(|one, other| (one.part, &one.name).cmp(&(other.part, &other.name)));
    let parts: Vec<_> = all.chunk_by(|one, other| one.part == other.part).collect();

    let headers = parts.iter().map(|part| {
        let mut header = header(part, old_headers.get(part[0].part));
        header.shared_attributes.chromaticities = primaries.or(header.shared_attributes.chromaticities);
        if part[0].part == main_part {
            header.own_attributes.owner = join(authors.iter().map(|text| text.value.clone()).collect());
            header.own_attributes.comments = join(comments.iter().map(Text::as_comment).collect());
            let mark = metadata.mark.as_ref().map(|mark| AttributeValue::Text(text(mark.as_bytes())));
            header.own_attributes.other.extend(mark.map(|mark| (name(mark::EXR_ATTRIBUTE), mark)));
        }
        header
    });
    let mut file = Cursor::new(Vec::new());
    exr::block::write(&mut file, headers.collect(), true, |meta, writer| {
        let blocks = meta.collect_ordered_blocks(|index| {
            UncompressedBlock::from_lines(&meta.headers[index.layer].channels, index, |line| {
                let Samples { pixels, channel, .. } = &parts[index.layer][line.location.channel];
                let bytes = pixels.layout.depth.bytes();
                let row = pixels.row(line.location.position.1).chunks_exact(pixels.layout.pixel_bytes());
                for (sample, pixel) in line.value.chunks_exact_mut(bytes).zip(row) {
                    sample.copy_from_slice(&pixel[channel * bytes..][..bytes]);
                }
            })
        });
        writer.on_progress(|_| ()).compress_all_blocks_parallel(&meta, blocks)
    })
    .map_err(|error| error.to_string())?;
    Ok(vec![file.into_inner()])
}

fn header(part: &[Samples], old: Option<&Header>) -> Header {
    let [width, height] = part[0].pixels.size();
    let size = Vec2(width, height);
    let describe = |samples: &Samples| {
        ChannelDescription::named(samples.name.clone(), sample_type_of(samples.pixels.layout.depth))
    };
    let mut header = Header::new("".into(), size, part.iter().map(describe).collect()).with_encoding(
        Compression::ZIP16,
        BlockDescription::ScanLines,
        LineOrder::Increasing,
    );
    header.own_attributes = LayerAttributes::default();
    if let Some(old) = old.cloned() {
        (header.own_attributes, header.shared_attributes) = (old.own_attributes, old.shared_attributes);
        if old.layer_size != size {
            return header
                .with_position(Vec2(0, 0))
                .with_display_window(IntegerBounds::from_dimensions(size));
        }
    }
    header
}
