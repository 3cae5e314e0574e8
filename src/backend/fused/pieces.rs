//! Cuts a tile's work so that its pixels travel while the device computes.
//!
//! The first two layers start on the first band of rows that arrives, and each band of the result leaves as soon as
//! the last layer has covered it. No more layers can take turns, since the arena reuses their inputs' space.
//! With three bands each way:
//!
//! ```text
//! piece    0      1       2                 3       4
//! in       top    middle  bottom
//! layers   0, 1   0, 1    0, 1, ..., last   last    last
//! out                                top    middle  bottom
//! ```

use std::ops::Range;

use crate::backend::stages::{Launch, StagedTile};
use crate::backend::{Pass, Rect, SampleFormat, Tile};
use crate::model::WINDOW;

/// Each way. More would lose, in waking the host's threads, what they hide.
pub const MOST_BANDS: usize = 6;
/// A smaller band travels in less time than its calls to the driver take. The unit tests' pictures are tiny.
const BAND_BYTES: usize = if cfg!(test) { 1 << 10 } else { 3 << 20 };
/// A row of windows of the finest grid is this many pixels high.
const WINDOW_PIXELS: usize = 2 * WINDOW;

/// Whole rows of a tile's source or target.
#[derive(Debug)]
pub struct Band {
    pub area: Rect,
    /// What travels for them, in the tile's buffer. With stages, it may all have come for the rows above.
    pub bytes: Range<usize>,
}

/// What a device is given at once. No two pieces of a tile share a row of pixels.
#[derive(Debug, Default)]
pub struct Piece {
    /// Sent to the device first.
    pub source: Option<Band>,
    /// The stages that make the source's band.
    pub before: Vec<Launch>,
    /// Each with the index of its layer.
    pub passes: Vec<(usize, Pass)>,
    /// Written by the last pass, and sent back.
    pub target: Option<Band>,
    /// The stage that finishes it.
    pub after: Option<Launch>,
}

impl Piece {
    /// Makes the file's own samples travel, in place of RGB.
    pub fn add_stages(&mut self, staged: &StagedTile, are_frames_there: bool) {
        if let Some(Band { area, bytes }) = &mut self.source {
            (self.before, *bytes) =
                (staged.before(*area, are_frames_there), staged.upload(*area, are_frames_there));
        }
        if let Some(Band { area, bytes }) = &mut self.target {
            let (launch, finished) = staged.after(*area);
            (self.after, *bytes) = (Some(launch), finished);
        }
    }

    /// Where its band of the target is, which may be nowhere.
    pub fn target_bytes(&self) -> Range<usize> {
        self.target.as_ref().map_or(0..0, |band| band.bytes.clone())
    }
}

/// Into how many bands a tile's source and its target are best cut.
pub fn bands_for(tile: &Tile, format: SampleFormat, staged: Option<&StagedTile>) -> [usize; 2] {
    let bytes = match staged {
        Some(staged) if staged.has_whole_frames() => [0, staged.finished_bytes()],
        Some(staged) => [staged.sample_bytes()[0], staged.finished_bytes()],
        // Floats take the host longer to compute than to travel, and it computes them faster all at once.
        None if format == SampleFormat::F32 => [0, 0],
        None => [tile.source, tile.target].map(|area| format.bytes(area)),
    };
    bytes.map(|bytes| (bytes / BAND_BYTES).clamp(1, MOST_BANDS))
}

/// With at most this many bands on the way in, and on the way out.
pub fn cut(tile: &Tile, format: SampleFormat, [bands_in, bands_out]: [usize; 2]) -> Vec<Piece> {
    let last = tile.passes.len() - 1;
    // A shift only moves windows up, and their mirror images stay within the first row of windows.
    let rows_read = |windows_end: usize| windows_end * WINDOW_PIXELS + 1;
    let mut pieces: Vec<Piece> = Vec::new();
    let mut second = tile.passes[..last].get(1).cloned();
    let row_bytes = tile.pictures * format.row_bytes(tile.source.width);
    for (pass, source) in split(&tile.passes[0], tile.source, row_bytes, bands_in, rows_read) {
        let ready = second.as_mut().and_then(|second| take_ready(second, &pass, &tile.passes[0]));
        let passes = [(0, pass)].into_iter().chain(ready.map(|ready| (1, ready))).collect();
        pieces.push(Piece { source, passes, ..Piece::default() });
    }
    let mut piece = pieces.pop().expect("a pass has windows");
    piece.passes.extend(tile.passes[..last].iter().cloned().enumerate().skip(2));
    // A shift is less than a window, and a pixel needs the token below its own.
    let rows_covered = |windows_end: usize| (windows_end - 1) * WINDOW_PIXELS;
    let row_bytes = format.row_bytes(tile.target.width);
    for (pass, target) in split(&tile.passes[last], tile.target, row_bytes, bands_out, rows_covered) {
        piece.passes.extend((last > 0).then_some((last, pass)));
        pieces.push(Piece { target, ..std::mem::take(&mut piece) });
    }
    pieces
}

/// Takes from `next` the rows of windows that can run once `done`, a part of the pass `whole`, has.
fn take_ready(next: &mut Pass, done: &Pass, whole: &Pass) -> Option<Pass> {
    let [done_end, whole_end] = [done, whole].map(|pass| pass.windows.y + pass.windows.height);
    // The last row may be shifted, and `next` may be on a coarser grid.
    let covered = (done_end - 1) * next.grid[1] / done.grid[1];
    let rows = if done_end == whole_end { usize::MAX } else { covered.saturating_sub(next.windows.y) };
    let windows = Rect { height: rows.min(next.windows.height), ..next.windows };
    next.windows.y += windows.height;
    next.windows.height -= windows.height;
    (windows.height > 0).then(|| Pass { windows, ..next.clone() })
}

/// Shares out the pass's rows of windows and the area's rows of pixels. `pixels_end` maps an end of the one to the other's.
fn split(
    pass: &Pass,
    area: Rect,
    row_bytes: usize,
    bands: usize,
    pixels_end: impl Fn(usize) -> usize,
) -> impl Iterator<Item = (Pass, Option<Band>)> {
    let windows = pass.windows;
    let (bands, mut next_row) = (bands.min(windows.height), 0);
    (0..bands).map(move |band| {
        let [top, bottom] = [band, band + 1].map(|edge| windows.y + windows.height * edge / bands);
        let end = if band + 1 == bands { usize::MAX } else { pixels_end(bottom).saturating_sub(area.y) };
        let rows = std::mem::replace(&mut next_row, end.min(area.height))..next_row;
        let pixels = (!rows.is_empty()).then(|| Band {
            area: Rect { y: area.y + rows.start, height: rows.len(), ..area },
            bytes: rows.start * row_bytes..rows.end * row_bytes,
        });
        (Pass { windows: Rect { y: top, height: bottom - top, ..windows }, ..pass.clone() }, pixels)
    })
}

#[cfg(test)]
#[path = "pieces_tests.rs"]
mod tests;
