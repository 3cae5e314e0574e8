//! JPEG XL, through `jxl-oxide`.

use bytemuck::cast_slice_mut;
use jxl_oxide::image::BitDepth;
use jxl_oxide::{AllocTracker, AuxBoxData, InitializeResult, JxlImage, JxlThreadPool};
use memchr::memmem::find;

use super::Allocate;
use crate::picture::metadata::Lost;
use crate::picture::{Alpha, Depth, Format, Layout, Picture, PictureError};

/// A still picture may be made of layers, each of which can be as large as the whole.
const MOST_LAYERS: usize = 64;
/// What the decoder may take: this much, and more for each pixel.
const LEAST_BYTES: usize = 128 << 20;
const BYTES_PER_PIXEL: usize = 128;

pub fn decode(bytes: &[u8], allocate: &mut Allocate) -> Result<Picture, PictureError> {
    let fail = |error| PictureError::damaged(Format::JpegXl, error);
    let memory = AllocTracker::with_limit(LEAST_BYTES + 2 * bytes.len());
    let builder = JxlImage::builder().pool(JxlThreadPool::rayon_global()).alloc_tracker(memory.clone());
    // `read` would stop at the pixels' end, and metadata may follow them.
    let mut start = builder.build_uninit();
    start.feed_bytes(bytes).map_err(fail)?;
    let InitializeResult::Initialized(mut image) = start.try_init().map_err(fail)? else {
        return Err(fail("it ends too early".into()));
    };
    image.finalize().map_err(fail)?;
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
    let frame = image.render_frame(0).map_err(fail)?;
    let written = match depth {
        Depth::U8 => frame.stream().write_to_buffer(&mut picture.samples),
        Depth::U16 => frame.stream().write_to_buffer::<u16>(cast_slice_mut(&mut picture.samples)),
        _ => frame.stream().write_to_buffer::<f32>(cast_slice_mut(&mut picture.samples)),
    };
    if written * depth.bytes() != layout.bytes() {
        return Err(fail("its channels are not those of its header".into()));
    }

    let (size, metadata) = (picture.size(), &mut picture.metadata);
    match image.rendered_cicp() {
        // Floats without a profile would be taken for linear.
        Some([primaries, transfer, ..]) if !depth.is_float() => {
            metadata.set_coded_space(primaries, transfer, layout.grey)
        }
        _ => metadata.icc = Some(image.rendered_icc()),
    }
    if let AuxBoxData::Data(exif) = image.aux_boxes().first_exif().map_err(fail)? {
        metadata.set_exif(exif.payload().get(exif.tiff_header_offset() as usize..).unwrap_or_default());
    }
    if let AuxBoxData::Data(xmp) = image.aux_boxes().first_xml() {
        metadata.xmp = Some(xmp.to_vec());
    }
    metadata.unannounce();
    metadata.set_turned_already(size);
    for channel in header.ec_info.iter().filter(|channel| !channel.is_alpha()) {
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
