//! One tile's stages: which of the file's samples it needs, where they lie on the device, and what is launched.
//!
//! ```text
//! samples buffer   │ recipe │ tables │ the lines of each picture │ room for the search for motion │
//!                  └─────────────── from the host ───────────────┘
//! ```

use std::ops::Range;

use bytemuck::{bytes_of, cast_slice};

use super::arguments::{Kind, Launch, LinesArgument, RECIPE_BYTES, Recipe};
use super::lines::Lines;
use super::motion::Search;
use super::{Coding, Samples, Spread, Stages, Taps};
use crate::backend::{Rect, SampleFormat, Tile};

/// How far from a pixel the sites lie that it is interpolated from, stand-ins for those beyond an edge included.
const MOSAIC_REACH: usize = 4;
const TALLEST_FRAME: usize = 1 << 15;

pub struct StagedTile<'a> {
    stages: &'a Stages<'a>,
    pictures: usize,
    own: Lines,
    source: Lines,
    target: Lines,
    finished: Lines,
    /// Where the lines of `own` begin.
    start: usize,
    search: Search,
}

impl Stages<'_> {
    /// The bytes that whole frames take, on the host and on the device, whatever the tiles. `None` if they are
    /// too tall for a launch.
    pub fn whole_frames_bytes(&self) -> Option<usize> {
        if !self.has_whole_frames() {
            return Some(0);
        }
        let ([width, height], neighbours) = (self.own.size, self.neighbours().len());
        let frames =
            (1 + neighbours) * Lines { coding: self.own.coding, area: Rect::of_size(width, height) }.bytes();
        (height <= TALLEST_FRAME)
            .then(|| 2 * frames + Search::new(self.own.size, neighbours, 0).end * size_of::<u32>())
    }

    /// The samples that this part of the estimate is made from.
    fn needs(&self, area: Rect) -> Rect {
        let spans = [area.x..area.x + area.width, area.y..area.y + area.height];
        let [columns, rows] = [0, 1].map(|axis| {
            let Range { start, end } = spans[axis];
            let (start, end) = match &self.spread {
                Spread::AsItIs(neighbours) if !neighbours.is_empty() => (0, usize::MAX),
                Spread::AsItIs(_) => {
                    let step = 1 << self.own.coding.halvings()[axis];
                    (start / step * step, end.next_multiple_of(step))
                }
                Spread::Enlarge(taps) => {
                    (taps[axis][start].first as usize, taps[axis][end - 1].first as usize + 4)
                }
                Spread::Interpolate { margin, .. } => {
                    (start.saturating_sub(margin[axis] + MOSAIC_REACH), end + MOSAIC_REACH)
                }
            };
            start..end.min(self.own.size[axis])
        });
        Rect { x: columns.start, y: rows.start, width: columns.len(), height: rows.len() }
    }

    /// For a source of this area.
    fn tables(&self, Rect { x, y, width, height }: Rect) -> Vec<u8> {
        match &self.spread {
            Spread::AsItIs(_) => Vec::new(),
            Spread::Enlarge([columns, rows]) => {
                [&columns[x..x + width], &rows[y..y + height]].map(cast_slice::<Taps, u8>).concat()
            }
            Spread::Interpolate { colours, .. } => {
                colours.as_flattened().iter().flat_map(|colour| (*colour as u32).to_ne_bytes()).collect()
            }
        }
    }
}

impl<'a> StagedTile<'a> {
    pub fn new(stages: &'a Stages, format: SampleFormat, tile: &Tile) -> Self {
        let rgb = |area| Lines { coding: Coding::Rgb(format), area };
        let (own, neighbours) =
            (Lines { coding: stages.own.coding, area: stages.needs(tile.source) }, stages.neighbours().len());
        let tables = stages.tables(tile.source).len();
        let first_free = (tables + (1 + neighbours) * own.bytes()) / size_of::<u32>();
        Self {
            stages,
            pictures: tile.pictures,
            own,
            source: rgb(tile.source),
            target: rgb(tile.target),
            finished: Lines { coding: stages.finished.unwrap_or(Coding::Rgb(format)), area: tile.target },
            start: RECIPE_BYTES + tables,
            search: Search::new(stages.own.size, neighbours, first_free),
        }
    }

    /// Of the samples buffer: the bytes that come from the host, and all of them.
    pub fn sample_bytes(&self) -> [usize; 2] {
        let pictures = 1 + self.stages.neighbours().len();
        [self.start + pictures * self.own.bytes(), RECIPE_BYTES + self.search.end * size_of::<u32>()]
    }

    pub fn finished_bytes(&self) -> usize {
        self.finished.bytes()
    }

    pub fn has_whole_frames(&self) -> bool {
        self.stages.has_whole_frames()
    }

    /// The bytes that must arrive, after those of the rows above, before these rows of the estimate can be made.
    pub fn upload(&self, rows: Rect, are_frames_there: bool) -> Range<usize> {
        if self.has_whole_frames() {
            return 0..if are_frames_there { RECIPE_BYTES } else { self.sample_bytes()[0] };
        }
        let end_for = |end: usize| {
            let needed = self.stages.needs(Rect { y: end - 1, height: 1, ..rows });
            self.start + self.own.lines_above(needed.y + needed.height) * self.own.line_bytes()
        };
        (if rows.y == self.source.area.y { 0 } else { end_for(rows.y) })..end_for(rows.y + rows.height)
    }

    /// Writes the bytes that [`Self::upload`] named.
    pub fn fill(&self, bytes: Range<usize>, mut to: &mut [u8]) {
        let _span = tracing::debug_span!("copy in").entered();
        if bytes.start == 0 {
            let own = LinesArgument::new(&self.own, self.start - RECIPE_BYTES);
            let [source, target, finished] =
                [&self.source, &self.target, &self.finished].map(|lines| LinesArgument::new(lines, 0));
            let recipe = Recipe::new(self.stages, [own, source, target, finished], self.pictures);
            let (head, lines) = to.split_at_mut(self.start);
            head.copy_from_slice(&[bytes_of(&recipe), &self.stages.tables(self.source.area)].concat());
            to = lines;
        }
        let [first, end] =
            [bytes.start, bytes.end].map(|at| at.saturating_sub(self.start) / self.own.line_bytes());
        if end > first {
            let pictures = Vec::from_iter([&self.stages.own].into_iter().chain(self.stages.neighbours()));
            self.own.part(first..end).gather(&pictures, to);
        }
    }

    /// What makes these rows of the estimate.
    pub fn before(&self, rows: Rect, are_frames_there: bool) -> Vec<Launch> {
        let (first, triples) =
            (rows.y - self.source.area.y, self.source.line_bytes() / (3 * size_of::<u32>()));
        let estimate = Launch::new(
            Kind::Estimate,
            triples,
            first * self.pictures..(first + rows.height) * self.pictures,
        );
        let search = if are_frames_there { &[] } else { &self.search.launches[..] };
        [search, &[Launch { from: self.search.motion, ..estimate }]].concat()
    }

    /// What finishes these rows of the result, and the bytes that it writes.
    pub fn after(&self, rows: Rect) -> (Launch, Range<usize>) {
        let [first, end] = [rows.y, rows.y + rows.height].map(|end| self.finished.lines_above(end));
        let line_bytes = self.finished.line_bytes();
        let thread_bytes = size_of::<u32>() * self.finished.coding.channels();
        (
            Launch::new(Kind::Finish, line_bytes / thread_bytes, first..end),
            first * line_bytes..end * line_bytes,
        )
    }

    /// Puts those bytes in their place, among samples that begin at the picture's pixel `origin`.
    pub fn deliver(&self, rows: Rect, from: &[u8], to: &mut Samples<&mut [u8]>, origin: [usize; 2]) {
        let _span = tracing::debug_span!("copy out").entered();
        Lines { area: rows, ..self.finished }.scatter(from, to, origin);
    }
}
