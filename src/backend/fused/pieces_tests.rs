//! Follows the pieces of many tiles row by row, as a device would.

use proptest::prelude::*;

use super::*;
use crate::Model;
use crate::backend::{fused, mirror};
use crate::engine::{Request, Tiler};
use crate::model::{Layer, Shape};

const FORMAT: SampleFormat = SampleFormat::U16;

fn rows(area: Rect) -> Range<usize> {
    area.y..area.y + area.height
}

/// Moves `next` past a band that must start there.
fn take(band: &Band, whole: Rect, next: &mut usize) {
    assert_eq!(band.area, Rect { y: *next, height: band.area.height, ..whole });
    let start = FORMAT.bytes(Rect { height: *next - whole.y, ..whole });
    assert_eq!(band.bytes, start..start + FORMAT.bytes(band.area));
    *next += band.area.height;
}

fn follow(layers: &[Layer], picture_height: usize, tile: &Tile, pieces: &[Piece]) {
    let (mut arrived, mut left) = (tile.source.y, tile.target.y);
    let mut next_windows: Vec<usize> = tile.passes.iter().map(|pass| pass.windows.y).collect();
    let last = layers.len() - 1;
    for piece in pieces {
        piece.source.iter().for_each(|band| take(band, tile.source, &mut arrived));
        for (layer, pass) in &piece.passes {
            let whole = &tile.passes[*layer];
            let windows = Rect { y: next_windows[*layer], height: pass.windows.height, ..whole.windows };
            assert_eq!(pass, &Pass { windows, ..whole.clone() });
            next_windows[*layer] += windows.height;
            let top = pass.origin(&layers[*layer])[1];
            let tokens =
                (top..top + (windows.height * WINDOW) as isize).map(|token| mirror(token, pass.grid[1]));
            let Some(before) = layer.checked_sub(1) else {
                let mut pixels = tokens.flat_map(|token| 2 * token as isize - 1..=2 * token as isize + 2);
                assert!(pixels.all(|y| mirror(y, picture_height) < arrived));
                continue;
            };
            if next_windows[before] < rows(tile.passes[before].windows).end {
                let lowest = (tokens.max().unwrap() + 1) << (layers[1].level - layers[0].level);
                assert!(*layer == 1 && lowest + layers[0].shift <= next_windows[0] * WINDOW);
            }
        }
        if let Some(band) = &piece.target {
            take(band, tile.target, &mut left);
            let lowest_token = (left / 2).min(tile.passes[last].grid[1] - 1);
            assert!(lowest_token + layers[last].shift < next_windows[last] * WINDOW && left <= arrived);
        }
    }
    assert_eq!((arrived, left), (rows(tile.source).end, rows(tile.target).end));
    assert_eq!(next_windows, Vec::from_iter(tile.passes.iter().map(|pass| rows(pass.windows).end)));
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_row_is_handled_once_and_after_what_it_needs(
        blocks in prop::sample::select(vec![(vec![1], vec![]), (vec![2], vec![]), (vec![2, 1], vec![1]), (vec![1, 1], vec![2])]),
        height in 1..700usize,
        side in 1..800usize,
        bands in [1..=MOST_BANDS, 1..=MOST_BANDS],
    ) {
        let (down, up) = blocks;
        let shape = Shape { widths: vec![32; down.len()], down, up, ..Model::built_in("fast").unwrap().shape().clone() };
        let (tiler, limits) = (Tiler::new(&shape), fused::limits(4 << 30, 1 << 30));
        let request = Request { side: Some(side), ..Request::whole([9, height], FORMAT, limits.memory_bytes) };
        for tile in &tiler.plan(&request, &limits).unwrap().tiles {
            follow(tiler.layers(), height, tile, &cut(tile, FORMAT, bands));
        }
    }
}
