//! Finds the motion from one frame to another: Lucas and Kanade's flow, coarse to fine, on a grid of cells.

use rayon::prelude::*;

use super::numbers::split;
use super::plane::{Plane, Stretched};
use crate::backend::stages::{CELL, ROUNDS};

/// A squared gradient. Flatter parts keep the coarser level's vector.
const DAMPING: f32 = (3.0 / 255.0) * (3.0 / 255.0);

/// For each cell, how far across and down it lies in the other frame, in the picture's widths and heights.
pub struct Motion([Plane; 2]);

impl Motion {
    /// In pixels, for each pixel of a picture of this size.
    pub fn at_size(&self, size: [usize; 2]) -> [Stretched; 2] {
        [0, 1].map(|axis| self.0[axis].stretch(size, size[axis] as f32))
    }
}

/// The frame that others are brought onto, with what all their searches share. Finest level first.
pub struct Target(Vec<Level>);

struct Level {
    brightness: Plane,
    gradients: [Plane; 2],
    /// For each cell, the means of the gradients' products: xx, xy and yy.
    products: [Plane; 3],
}

impl Target {
    pub fn new(pyramid: Vec<Plane>) -> Self {
        Self(pyramid.into_par_iter().map(Level::new).collect())
    }

    pub fn motion_to(&self, other: &[Plane]) -> Motion {
        let mut motion = Motion([(); 2].map(|()| Plane { width: 1, height: 1, values: vec![0.0] }));
        for (level, other) in self.0.iter().zip(other).rev() {
            let cells = level.products[0].size();
            motion.0 = motion.0.map(|coarse| {
                let fine = coarse.stretch(cells, 1.0);
                Plane::from_rows(cells, |y, row| {
                    row.iter_mut().zip(fine.row(y)).for_each(|(to, from)| *to = from)
                })
            });
            (0..ROUNDS).for_each(|_| level.refine(&mut motion, other));
            // So that one wrong vector does not spread.
            motion.0 = motion.0.map(|part| part.median());
        }
        motion
    }
}

impl Level {
    fn new(brightness: Plane) -> Self {
        let slope = |before: f32, _, after: f32| (after - before) / 2.0;
        let [x, y] = [brightness.across(slope), brightness.down(slope)];
        let products = [(&x, &x), (&x, &y), (&y, &y)].map(|(a, b)| a.times(b).means(CELL).tent());
        Self { brightness, gradients: [x, y], products }
    }

    /// One step of at most a pixel each way, towards the least squared difference.
    fn refine(&self, motion: &mut Motion, other: &Plane) {
        let pulls = self.pulls(motion, other);
        let ([across, down], [xx, xy, yy]) = (&mut motion.0, &self.products);
        for (cell, (across, down)) in across.values.iter_mut().zip(&mut down.values).enumerate() {
            let (xx, xy, yy) = (xx.values[cell] + DAMPING, xy.values[cell], yy.values[cell] + DAMPING);
            let [x, y] = [pulls[0].values[cell], pulls[1].values[cell]];
            #[expect(clippy::manual_clamp, reason = "this turns the NaN of huge floats into a number")]
            let step = |top: f32| (top / (xx * yy - xy * xy)).max(-1.0).min(1.0);
            *across += step(yy * x - xy * y) / other.width as f32;
            *down += step(xx * y - xy * x) / other.height as f32;
        }
    }

    /// For each cell, the mean of each gradient times the difference that `motion` leaves.
    fn pulls(&self, motion: &Motion, other: &Plane) -> [Plane; 2] {
        let ([width, height], [across, down]) = (other.size(), motion.at_size(other.size()));
        let [columns, rows] = self.products[0].size();
        // Side by side, so that one pass makes both.
        let both = Plane::from_rows(
            [2 * columns, rows],
            #[inline(always)]
            |row, pulls| {
                let lines = row * CELL..height.min((row + 1) * CELL);
                let (mut moved, mut sums) = (Moved::new(width), vec![0.0; 2 * width]);
                for y in lines.clone() {
                    let moved = moved.row(other, y, across.row(y), down.row(y));
                    for (sums, gradient) in sums.chunks_mut(width).zip(&self.gradients) {
                        let differences =
                            self.brightness.row(y).iter().zip(moved).map(|(own, moved)| own - moved);
                        for ((sum, slope), difference) in
                            sums.iter_mut().zip(gradient.row(y)).zip(differences)
                        {
                            *sum += slope * difference;
                        }
                    }
                }
                for (pull, sums) in
                    pulls.iter_mut().zip(sums.chunks(width).flat_map(|sums| sums.chunks(CELL)))
                {
                    *pull = sums.iter().sum::<f32>() / (sums.len() * lines.len()) as f32;
                }
            },
        );
        [0, columns].map(|first| {
            Plane::from_rows([columns, rows], |y, row| row.copy_from_slice(&both.row(y)[first..][..columns]))
                .tent()
        })
    }
}

/// Room to interpolate one row bilinearly, in steps of which all but the fetching run on vectors.
struct Moved {
    corners: Vec<[i32; 2]>,
    shares: [Vec<f32>; 2],
    values: Vec<f32>,
}

impl Moved {
    fn new(width: usize) -> Self {
        Self {
            corners: vec![[0; 2]; width],
            shares: [vec![0.0; width], vec![0.0; width]],
            values: vec![0.0; width],
        }
    }

    /// A place outside takes the nearest edge's value.
    #[inline(always)]
    fn row(
        &mut self,
        plane: &Plane,
        y: usize,
        across: impl Iterator<Item = f32>,
        down: impl Iterator<Item = f32>,
    ) -> &[f32] {
        // The second tap of the last pair is the last value.
        let within = |at: f32, size: usize| {
            let at = at.max(0.0).min((size as i32 - 1) as f32);
            let first = split(at).0.min(size as i32 - 2).max(0);
            (first, at - first as f32)
        };
        let [rights, belows] = &mut self.shares;
        let places = self.corners.iter_mut().zip(&mut *rights).zip(&mut *belows);
        for (x, (((corner, right), below), (across, down))) in places.zip(across.zip(down)).enumerate() {
            (corner[0], *right) = within(x as i32 as f32 + across, plane.width);
            (corner[1], *below) = within(y as i32 as f32 + down, plane.height);
        }
        let (step, line) = (usize::from(plane.width > 1), if plane.height > 1 { plane.width } else { 0 });
        for (((value, &[left, top]), right), below) in
            self.values.iter_mut().zip(&self.corners).zip(&*rights).zip(&*belows)
        {
            let taps = &plane.values[top as usize * plane.width + left as usize..][..=line + step];
            let [upper, lower] = [0, line].map(|at| taps[at] + right * (taps[at + step] - taps[at]));
            *value = upper + below * (lower - upper);
        }
        &self.values
    }
}
