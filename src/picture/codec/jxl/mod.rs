//! JPEG XL, through `jxl-oxide`.

mod xyb;

use bytemuck::cast_slice_mut;
use jxl_oxide::color::{ColourEncoding, WhitePoint};
use jxl_oxide::image::BitDepth;
use jxl_oxide::{AllocTracker, AuxBoxData, InitializeResult, JxlImage, JxlThreadPool};
use memchr::memmem::find;
use rayon::prelude::*;

use super::Allocate;
use crate::picture::metadata::{Lost, Metadata};
use crate::picture::{Alpha, Depth, Format, Layout, Picture, PictureError};

/// A still picture may be made of layers, each of which can be as large as the whole.
const MOST_LAYERS: usize = 64;
/// What the decoder may take: this much, and more for each pixel.
const LEAST_BYTES: usize = 128 << 20;
const BYTES_PER_PIXEL: usize = 128;

fn fail(error: Box<dyn std::error::Error + Send + Sync>) -> PictureError {
    PictureError::damaged(Format::JpegXl, error)
}

fn open(bytes: &[u8], pool: JxlThreadPool, memory: &AllocTracker) -> Result<JxlImage, PictureError> {
    let builder = JxlImage::builder().pool(pool).alloc_tracker(memory.clone());
    // `read` would stop at the pixels' end, and metadata may follow them.
    let mut start = builder.build_uninit();
    start.feed_bytes(bytes).map_err(fail)?;
    let InitializeResult::Initialized(mut image) = start.try_init().map_err(fail)? else {
        return Err(fail("it ends too early".into()));
    };
    image.finalize().map_err(fail)?;
    Ok(image)
}

pub fn decode(bytes: &[u8], allocate: &mut Allocate) -> Result<Picture, PictureError> {
    let memory = AllocTracker::with_limit(LEAST_BYTES + 2 * bytes.len());
    let mut image = open(bytes, JxlThreadPool::rayon_global(), &memory)?;
    // A thread that waits for another frame blocks, and may have taken that job while it was in the middle of
    // the very frame that it waits for. With one thread, frames are rendered in order.
    if image.num_loaded_frames() > 1 {
        drop(image);
        image = open(bytes, JxlThreadPool::none(), &memory)?;
    }
    let (header, kind) = (&image.image_header().metadata, image.pixel_format());
    if kind.has_black() {
        return Err(PictureError::unsupported("CMYK JPEG XL", "convert it to RGB with its profile first"));
    } else if image.num_loaded_keyframes() > 1 {
        return Err(PictureError::unsupported(
            format!("animated JPEG XL ({} frames)", image.num_loaded_keyframes()),
            None,
        ));
    } else if image.num_loaded_frames() > MOST_LAYERS {
        return Err(PictureError::BeyondLimit(format!("it is beyond the limit of {MOST_LAYERS} layers")));
    }
    let depth = match header.bit_depth {
        BitDepth::IntegerSample { bits_per_sample: ..=8 } => Depth::U8,
        BitDepth::IntegerSample { bits_per_sample: ..=16 } => Depth::U16,
        _ => Depth::F32,
    };
    let mut layout = Layout::with_channels([image.width(), image.height()], kind.channels(), depth);
    if header.ec_info.iter().find_map(|channel| channel.alpha_associated()) == Some(true) {
        layout.alpha = Alpha::Premultiplied;
    }
    let mut picture = allocate(layout)?;
    if !image.is_loading_done() {
        return Err(fail("it ends too early".into()));
    }
    memory.expand_limit(BYTES_PER_PIXEL * layout.width * layout.height);
    describe_colour(&image, &layout, &mut picture.metadata);
    let own_way = xyb::Way::of(&mut image, &mut picture);
    let frame = image.render_frame(0).map_err(fail)?;
    let written = match (own_way, depth) {
        (Some(way), _) => {
            let values = frame.image_all_channels();
            let rows = values.buf().par_chunks(layout.width * values.channels());
            picture.view_mut().rows_mut().zip(rows).for_each(|((_, row), xyb)| {
                depth.store(&way.samples(xyb.chunks_exact(values.channels())), row);
            });
            values.width() * values.height() * layout.channels()
        }
        (_, Depth::U8) => frame.stream().write_to_buffer(&mut picture.samples),
        (_, Depth::U16) => frame.stream().write_to_buffer::<u16>(cast_slice_mut(&mut picture.samples)),
        _ => frame.stream().write_to_buffer::<f32>(cast_slice_mut(&mut picture.samples)),
    };
    if written * depth.bytes() != layout.bytes() {
        return Err(fail("its channels are not those of its header".into()));
    }

    let (size, metadata) = (picture.size(), &mut picture.metadata);
    if let AuxBoxData::Data(exif) = image.aux_boxes().first_exif().map_err(fail)? {
        metadata.set_exif(exif.payload().get(exif.tiff_header_offset() as usize..).unwrap_or_default());
    }
    if let AuxBoxData::Data(xmp) = image.aux_boxes().first_xml() {
        metadata.xmp = Some(xmp.to_vec());
    }
    metadata.unannounce();
    metadata.set_turned_already(size);
    for channel in image.image_header().metadata.ec_info.iter().filter(|channel| !channel.is_alpha()) {
        metadata.lose(Lost::Channel(if channel.name.is_empty() {
            format!("{:?}", channel.ty)
        } else {
            channel.name.to_string()
        }));
    }
    if find(bytes, b"jhgm\0").is_some() {
        metadata.lose(Lost::GainMap);
    }
    Ok(picture)
}

fn describe_colour(image: &JxlImage, layout: &Layout, metadata: &mut Metadata) {
    const CINEMA_P3: u8 = 11;
    const DISPLAY_P3: u8 = 12;
    let header = &image.image_header().metadata;
    let coded = match &header.colour_encoding {
        // The library's numbers take no account of the white.
        ColourEncoding::Enum(space) => match (space.cicp(), space.white_point) {
            (Some([CINEMA_P3, transfer, ..]), WhitePoint::D65) => Some([DISPLAY_P3, transfer]),
            (Some([primaries, transfer, ..]), WhitePoint::D65)
            | (Some([primaries @ CINEMA_P3, transfer, ..]), WhitePoint::Dci) => Some([primaries, transfer]),
            _ => None,
        },
        ColourEncoding::IccProfile(_) => None,
    };
    match coded {
        // Floats without a profile would be taken for linear.
        Some([primaries, transfer]) if !layout.depth.is_float() => {
            metadata.set_coded_space(primaries, transfer, layout.grey)
        }
        _ => metadata.icc = Some(image.rendered_icc()),
    }
}
