//! Finds a FITS file's picture, and reads it a frame at a time.

use std::sync::Arc;

use rayon::prelude::*;

use super::{BLOCK_BYTES, DEPTHS, checksum, flip, storage};
use crate::picture::codec::Allocate;
use crate::picture::metadata::Lost;
use crate::picture::metadata::fits::{FitsHeader, keyword};
use crate::picture::read::check_frames;
use crate::picture::{Alpha, Format, Layout, Parts, Picture, PictureError, Store, Warning};

pub fn decode(bytes: &[u8], allocate: &mut Allocate) -> Result<Picture, PictureError> {
    let file = Store::from(bytes);
    let cube = Cube::find(&file)?;
    if cube.frames > 1 {
        return Err(PictureError::Stack(cube.frames));
    }
    let mut picture = cube.decode(&file, 0, allocate)?;
    if !cube.header.after.is_empty() {
        picture.metadata.lose(Lost::FitsParts);
    }
    Ok(picture)
}

pub struct Cube {
    header: Arc<FitsHeader>,
    /// Of one frame.
    layout: Layout,
    pub frames: usize,
    /// Where its data begins.
    start: usize,
    warnings: Vec<Warning>,
}

fn fail(cause: &str) -> PictureError {
    PictureError::damaged(Format::Fits, cause)
}

struct Part {
    header: FitsHeader,
    axes: Vec<usize>,
    data: usize,
    end: usize,
}

impl Part {
    fn read(file: &Store, mut at: usize) -> Option<Self> {
        let mut header = FitsHeader::default();
        loop {
            let block = file.get(at, BLOCK_BYTES)?;
            at += BLOCK_BYTES;
            let (cards, known) = (block.as_chunks().0, header.cards.len());
            header.cards.extend(cards.iter().take_while(|card| keyword(card) != "END"));
            if header.cards.len() - known < cards.len() {
                break;
            }
            // Without an END, this is data.
            cards
                .iter()
                .all(|card| card[..8].iter().all(|byte| (b' '..=b'~').contains(byte)))
                .then_some(())?;
        }
        let axes = header.axes()?;
        let samples = axes
            .iter()
            .try_fold(usize::from(!axes.is_empty()), |product, length| product.checked_mul(*length))?;
        let sample_bytes = usize::from(header.number::<i8>("BITPIX")?.unsigned_abs() / 8);
        let bytes = samples.checked_add(header.number("PCOUNT").unwrap_or(0))?.checked_mul(sample_bytes)?;
        // Some writers leave out the last padding.
        let end = at.checked_add(bytes).filter(|end| *end <= file.length())?.next_multiple_of(BLOCK_BYTES);
        Some(Self { header, axes, data: at, end: end.min(file.length()) })
    }

    fn is_picture(&self) -> bool {
        self.axes.len() >= 2
            && !self.axes.contains(&0)
            && self.header.text("XTENSION").is_none_or(|kind| kind == "IMAGE")
    }
}

impl Cube {
    pub fn find(file: &Store) -> Result<Self, PictureError> {
        let mut at = 0;
        let Part { mut header, axes, data, end } = loop {
            if at == file.length() {
                return Err(PictureError::unsupported("FITS without a picture", None));
            }
            match Part::read(file, at)
                .ok_or_else(|| fail("a header cannot be read, or its data ends too early"))?
            {
                part if part.is_picture() => break part,
                part if part.header.text("ZIMAGE") == Some("T") => {
                    return Err(PictureError::unsupported("tile-compressed FITS", "unpack it with funpack"));
                }
                part => at = part.end,
            }
        };
        let (bits, zero) = (header.number("BITPIX"), header.number("BZERO").unwrap_or(0.0));
        let (depth, ..) = (DEPTHS
            .into_iter()
            .find(|(_, own_bits, own_zero)| Some(*own_bits) == bits && [0.0, zero].contains(own_zero)))
        .ok_or_else(|| fail("its BITPIX makes no sense"))?;
        let grey = axes.get(2) != Some(&3);
        if grey && header.text("BAYERPAT").is_some_and(|pattern| pattern.contains('G')) {
            return Err(PictureError::unsupported(
                "FITS with a colour sensor's mosaic (BAYERPAT)",
                "debayer it first",
            ));
        }
        let layout = Layout { width: axes[0], height: axes[1], grey, alpha: Alpha::None, depth };
        let frames = axes[2..].iter().product::<usize>() / layout.colours();
        check_frames(frames)?;
        header.before = file.get(0, at).ok_or(PictureError::Changed)?.into_owned();
        header.after = end..file.length();
        let mut later = std::iter::successors(Part::read(file, end), |part| Part::read(file, part.end));
        let mut warnings = Vec::from_iter(checksum::check(file, &header, [at, data, end])?);
        if later.any(|part| part.is_picture()) {
            warnings.push(Warning::OnlyDenoised("the first image of the file".into()));
        }
        Ok(Self { header: header.into(), layout, frames, start: data, warnings })
    }

    /// Those that count frames, slowest first. FITS has no agreed names for them.
    pub fn axes(&self) -> Vec<(char, usize)> {
        let of_frames =
            self.header.axes().unwrap_or_default().into_iter().skip(if self.layout.grey { 2 } else { 3 });
        of_frames.rev().map(|length| ('Q', length)).collect()
    }

    pub fn decode(
        &self,
        file: &Store,
        index: usize,
        allocate: &mut Allocate,
    ) -> Result<Picture, PictureError> {
        let Layout { width, height, depth, .. } = self.layout;
        let (size, colours) = (depth.bytes(), self.layout.colours());
        // The limits are applied before anything is read.
        let mut picture = allocate(self.layout)?;
        let stored = file
            .get(self.start + index * self.layout.bytes(), self.layout.bytes())
            .ok_or(PictureError::Changed)?;
        let row = |y: usize, plane: usize| {
            let y = if self.header.is_top_down() { y } else { height - 1 - y };
            &stored[(plane * height + y) * width * size..][..width * size]
        };
        let layout = picture.layout;
        picture.samples.par_chunks_mut(layout.row_bytes()).enumerate().for_each(|(y, pixels)| {
            let planes: Vec<_> = (0..colours).map(|plane| row(y, plane)).collect();
            for (plane, stored) in planes.iter().enumerate() {
                let mut samples = stored.to_vec();
                flip(&mut samples, depth);
                depth.reorder(&mut samples, true);
                for (pixel, sample) in
                    pixels.chunks_exact_mut(layout.pixel_bytes()).zip(samples.chunks_exact(size))
                {
                    pixel[plane * size..][..size].copy_from_slice(sample);
                }
            }
        });
        picture.metadata.fits = Some(self.header.clone());
        picture.warnings.clone_from(&self.warnings);
        if let Some(stored) = self.header.number::<f64>("BLANK").filter(|_| !depth.is_float()) {
            picture.set_blank_level(stored + storage(depth).1);
        }
        // An axis of wavelengths or of times may have three steps too.
        let has_third_axis =
            self.header.text("CTYPE3").is_some_and(|kind| !kind.is_empty() && !kind.starts_with("RGB"));
        picture.origin.parts = (colours == 3 && has_third_axis).then_some(Parts::Planes);
        picture.origin.is_measurement = true;
        Ok(picture)
    }
}
