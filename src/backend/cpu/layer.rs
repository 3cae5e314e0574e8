//! One window of one layer: its entry, the block, and its exit.

use bytemuck::{Pod, Zeroable};

use super::arena::{SharedArena, Tokens};
use super::block::{self, BlockScratch};
use super::parents::{PARENT_SIDE, PARENTS, ParentMatrix};
use super::pixels::SourcePixels;
use super::product::{Accumulate, Plain, multiply};
use super::simd::{Isa, ROW_VALUES, Row};
use super::transpose::{gather, scatter};
use super::weights::{PackedEntry, PackedExit, PackedLayer};
use crate::backend::{FeatureMap, Pass, mirror};
use crate::model::{MAX_WIDTH, PATCH_VALUES, WINDOW, WINDOW_TOKENS};

/// Every width is a multiple of this, so such a piece of a token never straddles two [`Row`]s.
const PIECE: usize = 32;

pub struct LayerWork<'a> {
    pub weights: &'a PackedLayer,
    pub pass: &'a Pass,
    pub arena: &'a SharedArena<'a>,
    pub source: &'a SourcePixels<'a>,
    pub embed_bias: &'a [f32],
}

/// One thread's working memory.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Scratch {
    /// The residual stream.
    tokens: [Row; MAX_WIDTH],
    /// The window token by token, on its way in or out.
    staged: [Row; MAX_WIDTH],
    /// The operand of an embed, merge or expand, or the head's result.
    side: [Row; MAX_WIDTH],
    /// The result of a merge or an expand: for each [`ROW_VALUES`] outputs, one row for each parent.
    parents: [Row; MAX_WIDTH],
    block: BlockScratch,
}

// SAFETY: it holds only `Row`s, so it has no padding and any bits are valid.
unsafe impl Zeroable for Scratch {}
// SAFETY: as above.
unsafe impl Pod for Scratch {}

/// The columns and rows that a window reads, mirrored into the grid.
struct Coordinates {
    xs: [usize; WINDOW],
    ys: [usize; WINDOW],
}

impl Coordinates {
    #[inline(always)]
    fn of(&self, token: usize) -> (usize, usize) {
        (self.xs[token % WINDOW], self.ys[token / WINDOW])
    }
}

/// # Safety
/// While this runs, the arena may be used only by other windows of the same pass.
#[inline(always)]
pub unsafe fn run_window<S: Isa>(isa: S, work: &LayerWork, index: usize, scratch: &mut Scratch) {
    let LayerWork { weights, pass, arena, .. } = *work;
    let [left, top] = pass.origin(&weights.layer);
    let corner = [
        left + (index % pass.windows.width * WINDOW) as isize,
        top + (index / pass.windows.width * WINDOW) as isize,
    ];
    let [xs, ys] =
        [0, 1].map(|axis| std::array::from_fn(|at| mirror(corner[axis] + at as isize, pass.grid[axis])));
    let coordinates = Coordinates { xs, ys };
    let width = weights.layer.kind.width;

    // SAFETY: what a pass reads never overlaps what it writes.
    let read = |map: Option<FeatureMap>| unsafe { arena.read(map.expect("the plan fits the layer")) };
    match &weights.entry {
        PackedEntry::Tokens => {
            let input = read(pass.input);
            gather(&mut scratch.tokens[..width], |token| {
                let (x, y) = coordinates.of(token);
                input.token(x, y)
            });
        }
        PackedEntry::Embed(matrices) => {
            for (row, &bias) in scratch.tokens.iter_mut().zip(work.embed_bias) {
                row.0.fill(bias);
            }
            for (picture, matrix) in matrices.iter().enumerate() {
                let patches = bytemuck::cast_slice_mut(&mut scratch.staged).as_chunks_mut().0;
                work.source.guide(picture).read_patches(&coordinates.xs, &coordinates.ys, patches);
                gather(&mut scratch.side[..PATCH_VALUES], |token| &patches[token]);
                multiply(
                    isa,
                    matrix,
                    &scratch.side[..PATCH_VALUES],
                    &mut scratch.tokens[..width],
                    Accumulate,
                );
            }
        }
        PackedEntry::Expand(matrix) => {
            expand(isa, matrix, read(pass.parents), read(pass.input), &coordinates, scratch);
        }
    }

    // This window's output and the next one's input, a row at a time: all at once would stall the core.
    let mut rows = corner[1]..corner[1] + WINDOW as isize;
    let mut prefetch_a_row = || {
        if let Some(y) = rows.next() {
            arena.prefetch(&pass.output, corner[0], y);
            pass.input.iter().for_each(|input| arena.prefetch(input, corner[0] + WINDOW as isize, y));
        }
    };
    block::run(isa, weights, &mut scratch.tokens[..width], &mut scratch.block, &mut prefetch_a_row);

    let mut result = &scratch.tokens[..width];
    if let PackedExit::Head(matrix) = &weights.exit {
        multiply(isa, matrix, result, &mut scratch.side[..PATCH_VALUES], Plain);
        result = &scratch.side[..PATCH_VALUES];
    }
    let staged = bytemuck::cast_slice_mut(&mut scratch.staged[..result.len()]);
    scatter(result, staged);
    for (token, values) in staged.chunks_exact(result.len()).enumerate() {
        let (x, y) = (corner[0] + (token % WINDOW) as isize, corner[1] + (token / WINDOW) as isize);
        // SAFETY: each token lies in one window alone, and the pass does not read its output.
        if let Some(output) = unsafe { arena.token_mut(&pass.output, x, y) } {
            output.copy_from_slice(values);
        }
    }
    if let (PackedExit::Merge(matrix), Some(merged)) = (&weights.exit, &pass.parents) {
        merge(isa, matrix, width, scratch);
        for parent in 0..PARENTS {
            let x = corner[0] / 2 + (parent % PARENT_SIDE) as isize;
            let y = corner[1] / 2 + (parent / PARENT_SIDE) as isize;
            // SAFETY: windows start at even tokens, so each parent too belongs to one window alone.
            let Some(output) = (unsafe { arena.token_mut(merged, x, y) }) else { continue };
            for (at, piece) in output.as_chunks_mut().0.iter_mut().enumerate() {
                *piece = *parent_piece(&scratch.parents, parent, at);
            }
        }
    }
}

/// Fills the residual stream with the expanded parents plus the skip.
#[inline(always)]
fn expand<S: Isa>(
    isa: S,
    matrix: &ParentMatrix,
    parents: Tokens,
    skip: Tokens,
    coordinates: &Coordinates,
    scratch: &mut Scratch,
) {
    let span = |line: &[usize; WINDOW]| {
        line.iter().fold((usize::MAX, 0), |(first, last), at| (first.min(at / 2), last.max(at / 2)))
    };
    let ((left, right), (top, bottom)) = (span(&coordinates.xs), span(&coordinates.ys));
    let operand: &mut [f32] = bytemuck::cast_slice_mut(&mut scratch.side);
    for (parent, values) in operand.chunks_exact_mut(matrix.inputs).take(PARENTS).enumerate() {
        let (x, y) = (left + parent % PARENT_SIDE, top + parent / PARENT_SIDE);
        values.copy_from_slice(parents.token(x.min(right), y.min(bottom)));
    }
    matrix.multiply(isa, &mut scratch.side, &mut scratch.parents);

    let width = skip.map.channels;
    let staged: &mut [f32] = bytemuck::cast_slice_mut(&mut scratch.staged[..width]);
    for (token, sums) in staged.chunks_exact_mut(width).enumerate() {
        let (x, y) = coordinates.of(token);
        let parent = (y / 2 - top) * PARENT_SIDE + x / 2 - left;
        let first_piece = (y % 2 * 2 + x % 2) * width / PIECE;
        let pieces = sums.as_chunks_mut::<PIECE>().0.iter_mut().zip(skip.token(x, y).as_chunks::<PIECE>().0);
        for (at, (sums, skip)) in pieces.enumerate() {
            let expanded = parent_piece(&scratch.parents, parent, first_piece + at);
            *sums = std::array::from_fn(|channel| skip[channel] + expanded[channel]);
        }
    }
    gather(&mut scratch.tokens[..width], |token| &staged[token * width..]);
}

/// Merges the staged tokens into `scratch.parents`.
#[inline(always)]
fn merge<S: Isa>(isa: S, matrix: &ParentMatrix, width: usize, scratch: &mut Scratch) {
    let staged: &[f32] = bytemuck::cast_slice(&scratch.staged);
    let operand: &mut [f32] = bytemuck::cast_slice_mut(&mut scratch.side);
    for (pair, values) in operand.chunks_exact_mut(2 * width).take(WINDOW_TOKENS / 2).enumerate() {
        let parent = pair / 2;
        let (x, y) = (parent % PARENT_SIDE * 2, parent / PARENT_SIDE * 2 + pair % 2);
        values.copy_from_slice(&staged[(y * WINDOW + x) * width..][..2 * width]);
    }
    matrix.multiply(isa, &mut scratch.side, &mut scratch.parents);
}

#[inline(always)]
fn parent_piece(parents: &[Row], parent: usize, piece: usize) -> &[f32; PIECE] {
    const ROW_PIECES: usize = ROW_VALUES / PIECE;
    &parents[piece / ROW_PIECES * PARENTS + parent].0.as_chunks().0[piece % ROW_PIECES]
}
