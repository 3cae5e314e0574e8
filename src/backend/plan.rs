//! The work for one tile, as plain data.
//!
//! Coordinates are those of the whole picture. A tile computes only the windows that its output
//! depends on and mirrors only at the picture's own edges, so tiling cannot change a result.

use super::SampleFormat;
use crate::model::{Layer, WINDOW, WINDOW_TOKENS};

/// A rectangle of pixels, tokens or windows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rect {
    pub x: usize,
    pub y: usize,
    pub width: usize,
    pub height: usize,
}

impl Rect {
    pub fn of_size(width: usize, height: usize) -> Self {
        Self { x: 0, y: 0, width, height }
    }

    pub fn area(&self) -> usize {
        self.width * self.height
    }

    pub fn contains(&self, x: usize, y: usize) -> bool {
        (self.x..self.x + self.width).contains(&x) && (self.y..self.y + self.height).contains(&y)
    }
}

/// Reflects `index` into `0..size`, without repeating the edge.
pub fn mirror(index: isize, size: usize) -> usize {
    let period = (2 * size).saturating_sub(2).max(1);
    let folded = index.rem_euclid(period as isize) as usize;
    folded.min(period - folded)
}

/// The tokens of `area`, laid out [y, x, channel] in the arena.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FeatureMap {
    /// In values, not bytes; a multiple of 16.
    pub offset: usize,
    pub area: Rect,
    pub channels: usize,
}

impl FeatureMap {
    pub fn values(&self) -> usize {
        self.area.area() * self.channels
    }

    /// Where in the arena the token at (`x`, `y`) starts.
    pub fn index(&self, x: usize, y: usize) -> usize {
        self.offset + ((y - self.area.y) * self.area.width + x - self.area.x) * self.channels
    }
}

/// One layer over a rectangle of windows. What it reads never overlaps what it writes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pass {
    /// Width and height of this level's token grid, at whose edges tokens are mirrored.
    pub grid: [usize; 2],
    /// Window (i, j) starts at token (8 i - shift, 8 j - shift).
    pub windows: Rect,
    /// The tokens to start from, or for an expand the skip. An embed reads pixels instead.
    pub input: Option<FeatureMap>,
    /// The coarser level's tokens: an expand reads them and a merge writes them.
    pub parents: Option<FeatureMap>,
    /// The new tokens, or for a head their patches. Tokens outside `area` are not written.
    pub output: FeatureMap,
}

impl Pass {
    /// The first token of the first window; negative at a shifted edge.
    pub fn origin(&self, layer: &Layer) -> [isize; 2] {
        [self.windows.x, self.windows.y].map(|window| (window * WINDOW) as isize - layer.shift as isize)
    }

    pub fn macs(&self, layer: &Layer) -> u64 {
        (self.windows.area() * WINDOW_TOKENS) as u64 * layer.kind.macs_per_token()
    }
}

/// Token t of the finest grid reads, and its patch adds to, pixels 2t - 1 to 2t + 2. Reads are
/// mirrored at the picture's edges. After the passes, each output pixel sums the patches that
/// cover it, leaving out tokens beyond the last pass's `output.area`: they are outside the grid.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tile {
    /// The pixels that are read, halo included.
    pub source: Rect,
    /// How many are read there: the estimate, and any guides.
    pub pictures: usize,
    /// The pixels that are written.
    pub target: Rect,
    /// One for each of the model's layers.
    pub passes: Vec<Pass>,
    pub arena_values: usize,
}

impl Tile {
    pub fn source_bytes(&self, format: SampleFormat) -> usize {
        self.pictures * format.bytes(self.source)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Plan {
    /// Width and height of the whole picture.
    pub picture: [usize; 2],
    pub tiles: Vec<Tile>,
}

impl Plan {
    pub fn largest(&self, size: impl Fn(&Tile) -> usize) -> usize {
        self.tiles.iter().map(size).max().unwrap_or(0)
    }

    pub fn macs(&self, layers: &[Layer]) -> u64 {
        let passes = self.tiles.iter().flat_map(|tile| tile.passes.iter().zip(layers));
        passes.map(|(pass, layer)| pass.macs(layer)).sum()
    }
}
