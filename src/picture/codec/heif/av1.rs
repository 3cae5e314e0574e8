//! AVIF's tiles, through `re_rav1d`: the `rav1d` decoder with a safe interface.

use re_rav1d::pixel::YUVRange;
use re_rav1d::{Decoder, Error, PixelLayout, PlanarImageComponent, Settings};

use super::Fault;
use super::planes::{Matrix, Planes};

/// A tile that `is_alone` gets all threads.
pub fn decode(stream: Vec<u8>, most_pixels: usize, is_alone: bool) -> Result<Planes, Fault> {
    let fail = |_| Fault::from("a tile cannot be decoded");
    if stream.is_empty() {
        return Err("a tile is empty".into());
    }
    let mut settings = Settings::new();
    settings.set_n_threads(if is_alone { rayon::current_num_threads().min(16) as u32 } else { 1 });
    settings.set_max_frame_delay(1);
    settings.set_all_layers(false);
    settings.set_frame_size_limit(most_pixels.try_into().unwrap_or(u32::MAX));
    let mut decoder = Decoder::with_settings(&settings).map_err(fail)?;
    decoder
        .send_data(stream, None, None, None)
        .or_else(|error| if error == Error::Again { Ok(()) } else { Err(error) })
        .map_err(fail)?;
    let frame = decoder.get_picture().map_err(fail)?;

    let (layout, width) = (frame.pixel_layout(), frame.width() as usize);
    let halved = [layout != PixelLayout::I444, layout == PixelLayout::I420];
    let chroma_width =
        if layout == PixelLayout::I400 { 0 } else { width.div_ceil(1 + usize::from(halved[0])) };
    let plane = |(component, width): (PlanarImageComponent, usize)| {
        let mut samples = Vec::new();
        if width > 0 {
            for row in frame.plane(component).chunks(frame.stride(component) as usize) {
                match frame.bit_depth() {
                    8 => samples.extend(row[..width].iter().copied().map(u16::from)),
                    _ => samples.extend(row.as_chunks().0[..width].iter().copied().map(u16::from_ne_bytes)),
                }
            }
        }
        samples
    };
    use PlanarImageComponent::{U, V, Y};
    Ok(Planes {
        samples: [(Y, width), (U, chroma_width), (V, chroma_width)].map(plane),
        widths: [width, chroma_width],
        halved,
        bits: frame.bit_depth() as u8,
        matrix: Matrix {
            code: frame.matrix_coefficients() as u16,
            full_range: frame.color_range() == YUVRange::Full,
        },
    })
}
