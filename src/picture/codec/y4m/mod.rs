//! YUV4MPEG2, in which ffmpeg pipes video: a line of text, and for each frame a line and its planes.

mod colour;
mod planes;

use std::io::{BufRead, Read};
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use super::{Allocate, Pieces};
use crate::picture::metadata::Geometry;
use crate::picture::read::check_size;
use crate::picture::{
    Buffer, Crop, Depth, Format, FrameCursor, Layout, Parts, Picture, PictureError, Raster,
};

const LONGEST_LINE: u64 = 4096;

#[derive(Clone)]
pub struct Header {
    /// The line's words but for the size.
    words: String,
    size: [usize; 2],
    /// How often chroma's columns and rows are halved; `None` for grey.
    halvings: Option<[usize; 2]>,
    bits: u32,
    full_range: bool,
    /// Whether the rows are two fields, taken at different times.
    interlaced: bool,
    /// Whether a chroma sample lies on its first pixel, across and down, and not in the middle of its pixels.
    cosited: [bool; 2],
}

/// A frame as it was read, or as it will be written.
#[derive(Clone)]
pub struct Frame<B = Shared> {
    header: Header,
    planes: B,
}

/// A frame is also its neighbours' neighbour.
#[derive(Clone)]
pub struct Shared {
    planes: Arc<Buffer>,
    rgb: Arc<OnceLock<Result<Raster, PictureError>>>,
}

impl Deref for Shared {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.planes
    }
}

/// What it takes to write a picture as the frame that it was.
pub struct Coding {
    header: Header,
    clipped: Vec<colour::Clipped>,
}

fn fail(cause: &str) -> PictureError {
    PictureError::damaged(Format::Y4m, cause)
}

fn read_line(stream: &mut dyn BufRead) -> Result<String, PictureError> {
    let mut line = Vec::new();
    stream.take(LONGEST_LINE).read_until(b'\n', &mut line)?;
    line.pop_if(|last| *last == b'\n').ok_or_else(|| fail("a header does not end"))?;
    Ok(String::from_utf8_lossy(&line).into_owned())
}

impl Header {
    pub fn read(stream: &mut dyn BufRead, max_pixels: u64) -> Result<Self, PictureError> {
        let line = read_line(stream)?;
        let field = |letter: char| line.split(' ').find_map(|word| word.strip_prefix(letter));
        let [Some(width), Some(height)] = ['W', 'H'].map(|letter| field(letter)?.parse().ok()) else {
            return Err(fail("it gives no size"));
        };
        check_size([width, height], max_pixels)?;
        let colour = field('C').unwrap_or("420");
        let kinds = [
            ("mono", None),
            ("411", Some([2, 0])),
            ("420", Some([1, 1])),
            ("422", Some([1, 0])),
            ("444", Some([0, 0])),
        ];
        let (halvings, bits) = (kinds.into_iter())
            .find_map(|(name, halvings)| match colour.strip_prefix(name)? {
                "" | "jpeg" | "mpeg2" | "paldv" => Some((halvings, 8)),
                bits => Some((
                    halvings,
                    bits.trim_start_matches('p').parse().ok().filter(|bits| (8..=16).contains(bits))?,
                )),
            })
            .ok_or_else(|| {
                PictureError::unsupported(format!("Y4M of colour {colour}"), "give ffmpeg -pix_fmt yuv420p")
            })?;
        let words = line
            .split(' ')
            .skip(1)
            .filter(|word| !word.starts_with(['W', 'H']))
            .flat_map(|word| [" ", word])
            .collect();
        Ok(Self {
            words,
            size: [width, height],
            halvings,
            bits,
            full_range: line.contains("XCOLORRANGE=FULL"),
            interlaced: matches!(field('I'), Some("t" | "b" | "m")) && height % 2 == 0,
            cosited: [!matches!(colour, "420" | "420jpeg"), colour == "420paldv"],
        })
    }

    /// Frames a second.
    pub fn rate(&self) -> Option<f64> {
        let (frames, seconds) =
            self.words.split(' ').find_map(|word| word.strip_prefix('F')?.split_once(':'))?;
        let rate = f64::from(frames.parse::<u32>().ok()?) / f64::from(seconds.parse::<u32>().ok()?);
        rate.is_normal().then_some(rate)
    }

    /// `None` at the stream's end.
    pub fn read_frame(&self, stream: &mut dyn BufRead) -> Result<Option<Frame>, PictureError> {
        if stream.fill_buf()?.is_empty() {
            return Ok(None);
        } else if !read_line(stream)?.starts_with("FRAME") {
            return Err(fail("a frame does not begin where it should"));
        }
        let _span = tracing::debug_span!("read").entered();
        let mut planes = Buffer::to_overwrite(self.frame_bytes())?;
        stream.read_exact(&mut planes).map_err(|_| fail("it ends within a frame"))?;
        Ok(Some(Frame {
            header: self.clone(),
            planes: Shared { planes: planes.into(), rgb: Arc::default() },
        }))
    }

    /// Each field has rows of chroma to itself.
    fn chroma_row(&self, y: usize) -> usize {
        match self.halvings {
            Some([_, 1]) if self.interlaced => (y / 4 * 2 + y % 2).min(self.plane_shape(1)[1] - 1),
            halvings => y >> halvings.unwrap_or_default()[1],
        }
    }

    /// A plane's bytes in a row, and its rows.
    fn plane_shape(&self, plane: usize) -> [usize; 2] {
        let Some(halvings) = (if plane == 0 { Some([0, 0]) } else { self.halvings }) else { return [0, 0] };
        let [width, height] = [0, 1].map(|axis| self.size[axis].div_ceil(1 << halvings[axis]));
        [width * self.bits.div_ceil(8) as usize, height]
    }

    fn plane_bytes(&self, plane: usize) -> usize {
        self.plane_shape(plane).iter().product()
    }

    fn frame_bytes(&self) -> usize {
        self.plane_bytes(0) + 2 * self.plane_bytes(1)
    }

    /// What comes before the planes of the frame with this number.
    fn lines(&self, number: usize) -> Vec<u8> {
        let Self { size: [width, height], words, .. } = self;
        let first =
            if number == 0 { format!("YUV4MPEG2 W{width} H{height}{words}\n") } else { String::new() };
        (first + "FRAME\n").into_bytes()
    }
}

impl Coding {
    /// Its sides are best multiples of these.
    pub fn size_steps(&self) -> [usize; 2] {
        let [across, down] = self.header.halvings.unwrap_or_default();
        [1 << across, 1 << (down + usize::from(self.header.interlaced))]
    }
}

impl Frame {
    pub fn decode(self, allocate: &mut Allocate) -> Result<Picture, PictureError> {
        let channels = if self.header.halvings.is_some() { 3 } else { 1 };
        let mut picture =
            allocate(Layout::with_channels(self.header.size.map(|side| side as u32), channels, Depth::U16))?;
        let clipped = self.fill(&mut picture);
        picture.origin.parts = self.header.interlaced.then_some(Parts::Fields);
        picture.origin.video = Some(Arc::new(Coding { header: self.header, clipped }));
        Ok(picture)
    }
}

pub fn encode(picture: &Picture, cursor: &FrameCursor) -> Result<Pieces, String> {
    let own = picture.origin.video.as_deref().ok_or("it is written only from a Y4M input")?;
    let header @ Header { size: [width, height], .. } =
        &Header { size: picture.size(), ..own.header.clone() };
    let geometry = picture
        .origin
        .geometry
        .unwrap_or(Geometry::crop(header.size, Crop { origin: [0, 0], size: header.size }));
    let Crop { origin: [left, top], .. } = geometry.area;
    let columns = [left, left + width].map(|x| (x * picture.layout.colours()) as u32);
    let in_area = |row: &colour::Clipped| {
        let within = row.iter().filter(|(at, _)| (columns[0]..columns[1]).contains(at));
        within.map(|(at, excess)| (at - columns[0], *excess)).collect()
    };
    let rows = if geometry.enlarges() { &[] } else { &own.clipped[top..top + height] };
    let clipped: &Vec<colour::Clipped> = &Vec::from_iter(rows.iter().map(in_area));
    // Chroma was read as if it lay in the middle of its pixels, and an enlargement has made that error grow.
    let shift = [0, 1].map(|axis| {
        let pixels = 1 << header.halvings.unwrap_or_default()[axis];
        let error = if header.cosited[axis] && !(axis == 1 && header.interlaced) {
            f64::from(pixels - 1) / 2.0
        } else {
            0.0
        };
        (error * (geometry.ratio(axis) - 1.0)) as f32
    });
    let colours = |y: usize| {
        let mut values = picture.values(0, y, *width);
        clipped.get(y).into_iter().flatten().for_each(|(at, excess)| values[*at as usize] += excess);
        values
    };
    let [luma, cb, cr] = colour::planes(header, colours, shift);
    // A crop that begins at an odd row begins in the other field.
    let words = match top % 2 {
        1 if header.words.contains(" It") => header.words.replace(" It", " Ib"),
        1 => header.words.replace(" Ib", " It"),
        _ => header.words.clone(),
    };
    Ok(vec![Header { words, ..header.clone() }.lines(cursor.index), luma, cb, cr])
}
