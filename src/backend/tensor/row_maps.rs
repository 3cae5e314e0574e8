//! Every movement of rows in the network, worked out once for a size of picture.

use super::{Result, RowMap, TensorKernels};
use crate::backend::{Rect, mirror};
use crate::model::{Layer, WINDOW, WINDOW_TOKENS};

/// Side of the patch that a token reads and writes, in pixels.
const PATCH: usize = 4;
/// Offsets from a query to a key, along one axis.
const OFFSETS: usize = 2 * WINDOW - 1;

fn grid(layers: &[Layer], picture: [usize; 2], layer: &Layer) -> [usize; 2] {
    let levels = layers.iter().map(|layer| layer.level + 1).max().unwrap_or(1);
    picture.map(|side| side.next_multiple_of(1 << levels) >> (layer.level + 1))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Forward,
    /// Each map takes the gradient of its forward twin's output to that of its input.
    Backward,
}

pub struct RowMaps {
    /// Pixels to each token's 4x4.
    pub embed: RowMap,
    /// Each token's 4x4 pixels to the picture's.
    pub head: RowMap,
    /// A head's position parameters to its [query, key] table.
    pub table: RowMap,
    /// For each level but the last: its tokens to each parent's 2x2, and back.
    pub merge: Vec<RowMap>,
    pub expand: Vec<RowMap>,
    /// For each layer: tokens to windows, mirrored ones included, and back without those.
    pub into_windows: Vec<RowMap>,
    pub from_windows: Vec<RowMap>,
}

type Point = [isize; 2];

impl RowMaps {
    pub fn new(
        kernels: &dyn TensorKernels,
        layers: &[Layer],
        picture: [usize; 2],
        direction: Direction,
    ) -> Result<Self> {
        let map = |cut: Cut, way: Direction| cut.into_map(kernels, way == direction);
        let (cut_out, put_back) = (Direction::Forward, Direction::Backward);
        let mut areas = Vec::new();
        let (mut into_windows, mut from_windows) = (Vec::new(), Vec::new());
        for layer in layers {
            let grid = grid(layers, picture, layer);
            let [across, down] = grid.map(|side| (side + layer.shift).div_ceil(WINDOW));
            let windows = Rect::of_size(across, down);
            let tokens = || squares(windows, WINDOW, WINDOW, layer.shift);
            if layer.level == areas.len() {
                areas.push(Rect::of_size(grid[0], grid[1]));
            }
            let area = areas[layer.level];
            into_windows.push(map(Cut::new(area, tokens().map(|token| reflect(token, grid))), cut_out)?);
            from_windows.push(map(Cut::new(area, tokens()), put_back)?);
        }
        let between_levels = |way| {
            areas
                .windows(2)
                .map(|pair| map(Cut::new(pair[0], squares(pair[1], 2, 2, 0)), way))
                .collect::<Result<_>>()
        };
        let pixels = Rect::of_size(picture[0], picture[1]);
        let patches = || squares(areas[0], PATCH, 2, 1);
        let offsets = (0..WINDOW_TOKENS * WINDOW_TOKENS).map(|at| {
            let (query, key) = (at / WINDOW_TOKENS, at % WINDOW_TOKENS);
            [(query % WINDOW, key % WINDOW), (query / WINDOW, key / WINDOW)]
                .map(|(q, k)| (q + WINDOW - 1 - k) as isize)
        });
        Ok(Self {
            embed: map(Cut::new(pixels, patches().map(|pixel| reflect(pixel, picture))), cut_out)?,
            head: map(Cut::new(pixels, patches()), put_back)?,
            table: map(Cut::new(Rect::of_size(OFFSETS, OFFSETS), offsets), cut_out)?,
            merge: between_levels(cut_out)?,
            expand: between_levels(put_back)?,
            into_windows,
            from_windows,
        })
    }
}

/// For each cell (i, j) of `cells`, the points of the square at (`step` i - `shift`, `step` j - `shift`).
fn squares(cells: Rect, side: usize, step: usize, shift: usize) -> impl Iterator<Item = Point> {
    let points = |area: Rect| {
        (area.y..area.y + area.height).flat_map(move |y| (area.x..area.x + area.width).map(move |x| [x, y]))
    };
    points(cells)
        .flat_map(move |[i, j]| points(Rect { x: i * step, y: j * step, width: side, height: side }))
        .map(move |point| point.map(|at| at as isize - shift as isize))
}

fn reflect(point: Point, size: [usize; 2]) -> Point {
    let inside = |axis: usize| (0..size[axis] as isize).contains(&point[axis]);
    [0, 1].map(|axis| if inside(axis) { point[axis] } else { mirror(point[axis], size[axis]) as isize })
}

/// Links the places of an area with a list of points. A point outside the area has no link.
struct Cut {
    rows: [usize; 2],
    links: Vec<[u32; 2]>,
}

impl Cut {
    fn new(area: Rect, points: impl Iterator<Item = Point>) -> Self {
        let (mut count, mut links) = (0, Vec::new());
        points.for_each(|point| {
            // Negative coordinates wrap to far outside.
            let [x, y] = point.map(|at| at as usize);
            if area.contains(x, y) {
                links.push([((y - area.y) * area.width + x - area.x) as u32, count as u32]);
            }
            count += 1;
        });
        Self { rows: [area.area(), count], links }
    }

    fn into_map(mut self, kernels: &dyn TensorKernels, from_area: bool) -> Result<RowMap> {
        if !from_area {
            self.rows.reverse();
            self.links.iter_mut().for_each(|link| link.reverse());
        }
        RowMap::new(kernels, self.rows, &self.links)
    }
}
