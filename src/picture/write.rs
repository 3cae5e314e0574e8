//! From a picture to a file's bytes, with a warning for all that the file cannot hold.

use std::ops::Range;

use super::{Depth, Format, Layout, Picture, PictureError, Warning, codec};

#[derive(Clone, Copy, Debug)]
pub struct Encoding {
    pub format: Format,
    /// Bits a sample; otherwise the picture's own, or the nearest that the format holds.
    pub bits: Option<u8>,
    pub quality: Option<u8>,
    /// Keep only the metadata that is needed to show the picture right.
    pub strip: bool,
}

/// A picture's place among the frames of its output file.
#[derive(Clone, Debug)]
pub struct FrameCursor {
    pub index: usize,
    /// A stream does not say how many frames it has.
    pub count: Option<usize>,
    /// The bytes that the earlier frames took.
    pub offset: usize,
    /// As the first page of a TIFF has settled it.
    pub(super) big_tiff: bool,
    /// That of a FITS file's first frame.
    pub(super) layout: Option<Layout>,
    /// A stretch of the input that is to follow this frame as it is.
    pub rest: Range<usize>,
}

impl FrameCursor {
    pub fn first_of(count: Option<usize>) -> Self {
        Self { index: 0, count, offset: 0, big_tiff: false, layout: None, rest: 0..0 }
    }
}

impl Encoding {
    pub fn new(format: Format) -> Self {
        Self { format, bits: None, quality: None, strip: false }
    }

    /// The depth at which a picture of depth `own` is written.
    pub fn depth(&self, own: Depth) -> Result<Depth, PictureError> {
        let held = self.format.depths().iter().copied();
        let fitting =
            held.filter(|depth| self.bits.is_none_or(|bits| depth.bytes() * 8 == usize::from(bits)));
        let keeping =
            fitting.clone().find(|depth| *depth == own).or(fitting.clone().find(|depth| depth.holds(own)));
        let nearest = keeping.or_else(|| match self.bits {
            Some(_) => fitting.clone().next(),
            None => fitting.clone().next_back(),
        });
        nearest.ok_or_else(|| {
            let held: Vec<_> = self.format.depths().iter().map(|depth| depth.name()).collect();
            PictureError::DoesNotFit {
                what: format!("`depth` {}", self.bits.unwrap_or_default()),
                format: self.format,
                holds: format!("{} samples", held.join(" or ")),
            }
        })
    }

    /// Whether it holds the frame of this `number`, from an `input` that has `count` frames or is a stream.
    pub fn check_frames(
        &self,
        input: Format,
        count: Option<usize>,
        number: usize,
    ) -> Result<(), PictureError> {
        let format = self.format;
        let (what, holds) = match count {
            _ if input == Format::Y4m && format != input => {
                ("Y4M video".into(), "pictures: write Y4M, or pipe PNG frames")
            }
            Some(count @ 2..) if !matches!(format, Format::Tiff | Format::Fits) => {
                (format!("a stack of {count} frames"), "one picture: write a TIFF or FITS")
            }
            None if number > 0 && !format.flows() => {
                ("a stream".into(), "no frames of unknown number: write PNG, PNM or JPEG")
            }
            _ => return Ok(()),
        };
        Err(PictureError::DoesNotFit { what, format, holds: holds.into() })
    }

    pub fn check_size(&self, [width, height]: [usize; 2]) -> Result<(), PictureError> {
        let (format, longest) = (self.format, self.format.longest_side());
        if format == Format::Dng {
            return Err(PictureError::unsupported(
                "a DNG of a developed picture",
                "only a camera RAW file becomes one",
            ));
        } else if width.max(height) > longest {
            let (what, holds) = (format!("{width}x{height}"), format!("{longest} pixels a side"));
            return Err(PictureError::DoesNotFit { what, format, holds });
        }
        Ok(())
    }
}

impl Picture {
    /// The file, in pieces to be joined.
    pub fn encode(
        self,
        encoding: &Encoding,
        warnings: &mut Vec<Warning>,
    ) -> Result<Vec<Vec<u8>>, PictureError> {
        self.encode_frame(encoding, &mut FrameCursor::first_of(Some(1)), warnings)
    }

    /// This frame's share of a file. `cursor` moves on to the next frame.
    pub fn encode_frame(
        mut self,
        encoding: &Encoding,
        cursor: &mut FrameCursor,
        warnings: &mut Vec<Warning>,
    ) -> Result<Vec<Vec<u8>>, PictureError> {
        let _span = tracing::info_span!("encode").entered();
        let format = encoding.format;
        encoding.check_size(self.size())?;
        warnings.append(&mut self.warnings);
        let size = self.size();
        self.metadata.fit_channels(format == self.origin.format, size);
        if format != Format::Jpeg || encoding.strip {
            self.metadata.lose_trailer();
        }
        if encoding.quality.is_some() && format != Format::Jpeg {
            warnings.push(Warning::QualityIgnored(format));
        }
        // Viewers of other formats often ignore an EXIF orientation.
        let keeps_orientation = format == self.origin.format || matches!(format, Format::Jpeg | Format::Tiff);
        if encoding.strip || !keeps_orientation {
            self = self.upright()?;
        }
        if encoding.strip {
            self.metadata.strip();
        }
        if encoding.bits.is_some() {
            self.origin.white_level = None;
        }
        let depth = encoding.depth(self.origin.depth)?;
        self = self.conform(format, depth, encoding.bits.is_some(), warnings)?;
        let pieces = codec::encode(&mut self, encoding, cursor)?;
        cursor.index += 1;
        cursor.offset += pieces.iter().map(Vec::len).sum::<usize>();
        warnings.extend(self.metadata.has_planes_elsewhere.then_some(Warning::PlanesElsewhere));
        let lost = self.metadata.into_left_over();
        if !lost.is_empty() {
            warnings.push(Warning::NotKept { format, lost });
        }
        Ok(pieces)
    }
}
