//! HEIC and AVIF: one container, whose picture is a tile or a grid of tiles in HEVC or AV1.

#[cfg(feature = "avif")]
mod av1;
mod extras;
#[cfg(feature = "heic")]
mod hevc;
mod planes;

use heifer_isobmff::boxes::Property;
use heifer_isobmff::{BoxIter, HeifFile, ItemId};
use rayon::prelude::*;

use super::Allocate;
use crate::picture::read::check_tiles;
use crate::picture::{Alpha, Crop, Depth, Format, Layout, Picture, PictureError};
use planes::{Matrix, Planes};

/// The list of tiles takes 50 KB for 200 megapixels, and time in the square of its length.
const MOST_INDEX_BYTES: usize = 1 << 20;

enum Fault {
    Damaged(String),
    Other(PictureError),
}

impl From<heifer_isobmff::Error> for Fault {
    fn from(error: heifer_isobmff::Error) -> Self {
        Self::Damaged(error.to_string())
    }
}

impl From<PictureError> for Fault {
    fn from(error: PictureError) -> Self {
        Self::Other(error)
    }
}

impl From<&str> for Fault {
    fn from(cause: &str) -> Self {
        Self::Damaged(cause.into())
    }
}

pub fn decode(format: Format, bytes: &[u8], allocate: &mut Allocate) -> Result<Picture, PictureError> {
    decode_primary(format, bytes, allocate).map_err(|fault| match fault {
        Fault::Damaged(cause) => PictureError::damaged(format, cause),
        Fault::Other(error) => error,
    })
}

fn decode_primary(format: Format, bytes: &[u8], allocate: &mut Allocate) -> Result<Picture, Fault> {
    // Phones append data that is no box.
    let mut length = 0;
    for each in BoxIter::new(bytes).map_while(Result::ok) {
        length += each.header.header_size as usize + each.content.len();
        match &each.header.box_type.0 {
            b"moov" => {
                return Err(PictureError::unsupported(format!("animated {}", format.name()), None).into());
            }
            b"meta" if each.content.len() > MOST_INDEX_BYTES => {
                let limit = MOST_INDEX_BYTES >> 20;
                return Err(PictureError::BeyondLimit(format!(
                    "its index is beyond the limit of {limit} MB"
                ))
                .into());
            }
            _ => {}
        }
    }
    let file = HeifFile::parse(&bytes[..length])?;
    let colour = Grid::of(&file, file.primary_id)?;
    let alpha = extras::alpha(&file).map(|id| Grid::of(&file, id)).transpose()?;
    if alpha.as_ref().is_some_and(|alpha| alpha.size != colour.size) {
        return Err(PictureError::unsupported("alpha of another size than the picture", None).into());
    }
    let (grey, deep) = grey_and_deep(&file, colour.tiles[0])?;
    let [width, height] = colour.size;
    let mut picture = allocate(Layout {
        width,
        height,
        grey,
        alpha: match alpha {
            None => Alpha::None,
            Some(_) if file.referenced_items(file.primary_id, b"prem").is_empty() => Alpha::Straight,
            Some(_) => Alpha::Premultiplied,
        },
        depth: if deep { Depth::U16 } else { Depth::U8 },
    })?;
    let space = extras::coded_space(&file, [file.primary_id, colour.tiles[0]]);
    let colours = picture.layout.colours();
    colour.draw(&file, space.map(|space| space.matrix), &mut picture, 0..colours)?;
    if let Some(alpha) = alpha {
        alpha.draw(&file, None, &mut picture, colours..colours + 1)?;
    }
    for property in file.item_properties(file.primary_id)? {
        picture = transform(picture, property)?;
    }
    extras::describe(&mut picture, &file, space, bytes)?;
    Ok(picture)
}

fn grey_and_deep(file: &HeifFile, tile: ItemId) -> Result<(bool, bool), Fault> {
    let from = |property: &Property| match property {
        Property::HevcConfig(config) => Some((config.chroma_format == 0, config.bit_depth_luma > 8)),
        Property::Unknown(kind, config) if kind.0 == *b"av1C" => {
            config.get(2).map(|flags| (flags & 16 != 0, flags & 64 != 0))
        }
        _ => None,
    };
    let kind = file.item(tile)?.item_type;
    let unknown = || {
        PictureError::unsupported(format!("a HEIF picture of type {kind}"), "export a TIFF, PNG or JPEG")
            .into()
    };
    file.item_properties(tile)?.find_map(from).ok_or_else(unknown)
}

/// Crops and turns are applied in the order in which the file lists them.
fn transform(picture: Picture, property: &Property) -> Result<Picture, PictureError> {
    match *property {
        Property::Rotation(quarters @ 1..=3) => picture.turned_as([8, 3, 6][usize::from(quarters) - 1]),
        Property::Mirror(top_to_bottom) => picture.turned_as(if top_to_bottom { 4 } else { 2 }),
        Property::CleanAperture { width, height, horiz_offset, vert_offset } => {
            let size = [width, height].map(|(above, below)| f64::from(above) / f64::from(below));
            let shift = [horiz_offset, vert_offset].map(|(above, below)| f64::from(above) / f64::from(below));
            let origin =
                [0, 1].map(|axis| (shift[axis] + (picture.size()[axis] as f64 - size[axis]) / 2.0) as usize);
            let area = Crop::within(
                Some(Crop { origin, size: size.map(|side| side.round() as usize) }),
                picture.size(),
            );
            let outside = |_| PictureError::damaged(picture.format(), "its crop lies outside the picture");
            picture.part(area.map_err(outside)?, picture.layout.depth)
        }
        _ => Ok(picture),
    }
}

/// A picture that is not cut up is a grid of one tile.
struct Grid {
    size: [usize; 2],
    tile: [usize; 2],
    columns: usize,
    tiles: Vec<ItemId>,
}

impl Grid {
    fn of(file: &HeifFile, id: ItemId) -> Result<Self, Fault> {
        let size_of = |id| {
            Ok::<_, Fault>(
                <[u32; 2]>::from(file.image_size(id)?.ok_or("it has no size")?).map(|side| side as usize),
            )
        };
        if file.item(id)?.item_type.0 != *b"grid" {
            return Ok(Self { size: size_of(id)?, tile: size_of(id)?, columns: 1, tiles: vec![id] });
        }
        let (grid, tiles) = (file.grid(id)?, file.referenced_items(id, b"dimg").to_vec());
        let (size, tile) = (
            [grid.output_width, grid.output_height].map(|side| side as usize),
            size_of(*tiles.first().ok_or("it has no tiles")?)?,
        );
        let [columns, rows] = [grid.columns, grid.rows].map(usize::from);
        if tiles.len() != columns * rows || columns * tile[0] < size[0] || rows * tile[1] < size[1] {
            return Err("its tiles do not cover it".into());
        }
        Ok(Self { size, tile, columns, tiles })
    }

    /// Without a `matrix`, each tile's own is used.
    fn draw(
        &self,
        file: &HeifFile,
        matrix: Option<Matrix>,
        picture: &mut Picture,
        channels: std::ops::Range<usize>,
    ) -> Result<(), Fault> {
        let (layout, [across, down]) = (picture.layout, self.tile);
        check_tiles(self.tile, self.size)?;
        let bands = picture
            .samples
            .par_chunks_mut(down * layout.row_bytes())
            .zip(self.tiles.par_chunks(self.columns));
        bands.try_for_each(|(rows, tiles)| {
            let tiles = tiles[..layout.width.div_ceil(across)]
                .par_iter()
                .map(|id| self.decode_tile(file, *id, matrix));
            let tiles: Vec<Planes> = tiles.collect::<Result<_, _>>()?;
            rows.par_chunks_mut(layout.row_bytes()).enumerate().for_each(|(y, row)| {
                let mut values = layout.values(row);
                for (pixels, tile) in values.chunks_mut(across * layout.channels()).zip(&tiles) {
                    tile.colour_row(
                        y,
                        pixels.chunks_exact_mut(layout.channels()).map(|pixel| &mut pixel[channels.clone()]),
                    );
                }
                layout.depth.store(&values, row);
            });
            Ok(())
        })
    }

    fn decode_tile(&self, file: &HeifFile, id: ItemId, matrix: Option<Matrix>) -> Result<Planes, Fault> {
        // A tile is coded in whole blocks, of up to 128 pixels a side.
        let most_pixels = (self.tile[0] + 128) * (self.tile[1] + 128);
        let mut planes: Planes = match &file.item(id)?.item_type.0 {
            #[cfg(feature = "heic")]
            b"hvc1" => hevc::decode(&file.hevc_bitstream(id)?, most_pixels)?,
            #[cfg(feature = "avif")]
            b"av01" => av1::decode(file.item_data(id)?.into_owned(), most_pixels, self.tiles.len() == 1)?,
            other => {
                return Err(PictureError::unsupported(
                    format!("a HEIF tile of type {}", other.escape_ascii()),
                    None,
                )
                .into());
            }
        };
        planes.matrix = matrix.unwrap_or(planes.matrix);
        planes.check(self.tile)?;
        Ok(planes)
    }
}
