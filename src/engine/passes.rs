//! Works back from the pixels wanted to the windows, feature maps and pixels that they depend on.

use std::ops::Range;

use super::arena::ArenaPlanner;
use crate::backend::{FeatureMap, Pass, Rect, Tile, mirror};
use crate::model::{Entry, Exit, Layer, PATCH_VALUES, WINDOW};

type Span = Range<usize>;

/// What one layer computes along one axis.
#[derive(Clone)]
struct Extent {
    grid: usize,
    windows: Span,
    output: Span,
    /// The merged tokens that the next layer reads, if this one merges.
    merged: Span,
}

/// The dependencies of a span of pixels along one axis; the two axes are independent.
pub struct Axis {
    pub source: Span,
    target: Span,
    extents: Vec<Extent>,
}

impl Axis {
    pub fn new(layers: &[Layer], picture: usize, target: Span) -> Self {
        let levels = layers.iter().map(|layer| layer.level + 1).max().unwrap_or(1);
        let finest = picture.next_multiple_of(1 << levels) / 2;
        let mut wanted = target.start.saturating_sub(1) / 2..(target.end / 2 + 1).min(finest);
        let mut skips = Vec::new();
        let mut extents = Vec::with_capacity(layers.len());
        for layer in layers.iter().rev() {
            let grid = finest >> layer.level;
            let (mut output, mut computed, mut merged) = (wanted.clone(), wanted.clone(), 0..0);
            if let Exit::Merge { .. } = layer.kind.exit {
                output = skips.pop().expect("each merge has a later expand");
                computed = output.start.min(2 * wanted.start)..output.end.max(2 * wanted.end);
                merged = wanted;
            }
            let windows =
                (computed.start + layer.shift) / WINDOW..(computed.end + layer.shift).div_ceil(WINDOW);
            let token = |window: usize| (window * WINDOW) as isize - layer.shift as isize;
            wanted = mirrored(token(windows.start)..token(windows.end), grid);
            if let Entry::Expand { .. } = layer.kind.entry {
                skips.push(wanted.clone());
                wanted = wanted.start / 2..wanted.end.div_ceil(2);
            }
            extents.push(Extent { grid, windows, output, merged });
        }
        extents.reverse();
        let source = mirrored(2 * wanted.start as isize - 1..2 * wanted.end as isize + 1, picture);
        Self { source, target, extents }
    }
}

/// The smallest span that holds the mirror image of every index in `range`.
fn mirrored(range: Range<isize>, size: usize) -> Span {
    // Only indices outside the grid, and the two ends, can widen the span.
    let outside = (range.start..range.end.min(1)).chain(range.start.max(size as isize - 1)..range.end);
    let images = outside.chain([range.start, range.end - 1]).map(|index| mirror(index, size));
    let (first, last) = images.fold((usize::MAX, 0), |(first, last), at| (first.min(at), last.max(at)));
    first..last + 1
}

fn rect(x: &Span, y: &Span) -> Rect {
    Rect { x: x.start, y: y.start, width: x.len(), height: y.len() }
}

pub fn tile(layers: &[Layer], columns: &Axis, rows: &Axis) -> Tile {
    let mut arena = ArenaPlanner::default();
    let mut skips = Vec::new();
    let mut latest: Option<FeatureMap> = None;
    let mut passes = Vec::with_capacity(layers.len());
    for ((layer, x), y) in layers.iter().zip(&columns.extents).zip(&rows.extents) {
        let (input, expanded) = match layer.kind.entry {
            Entry::Expand { .. } => (skips.pop(), latest),
            Entry::Embed { .. } | Entry::Tokens => (latest, None),
        };
        let channels = if layer.kind.exit == Exit::Head { PATCH_VALUES } else { layer.kind.width };
        let output = arena.allocate(rect(&x.output, &y.output), channels);
        let merged = match layer.kind.exit {
            Exit::Merge { parent_width } => {
                skips.push(output);
                Some(arena.allocate(rect(&x.merged, &y.merged), parent_width))
            }
            Exit::Tokens | Exit::Head => None,
        };
        input.iter().chain(&expanded).for_each(|map| arena.release(map));
        latest = merged.or(Some(output));
        passes.push(Pass {
            grid: [x.grid, y.grid],
            windows: rect(&x.windows, &y.windows),
            input,
            parents: merged.or(expanded),
            output,
        });
    }
    Tile {
        source: rect(&columns.source, &rows.source),
        pictures: layers[0].kind.entry.pictures(),
        target: rect(&columns.target, &rows.target),
        passes,
        arena_values: arena.peak(),
    }
}
