//! The user's pairs in memory: the held-out share, and random crops of the rest.

use super::loss::Batch;
use crate::backend::Rect;

/// The network needs some context to tell noise from detail.
const SMALLEST_SIDE: usize = 64;
/// Of all pairs together, 1.5 GiB. Beyond this, only parts of each are kept.
const MOST_PIXELS: usize = 64 << 20;
const PART_SIDE: usize = 512;
/// One pair in this many is held out.
const HELD_OUT_EVERY: usize = 9;
const SCORED_SIDE: usize = 256;
const MOST_SCORED_CROPS: usize = 16;
/// One crop in this many is told its noise level, so that `--sigma` keeps its meaning.
const HINTED_EVERY: u32 = 8;
/// Random numbers for one crop: pair, x, y and choices.
pub const CROP_DRAWS: usize = 4;

/// Interleaved RGB with white at 1.
pub struct Pair {
    pub size: [usize; 2],
    pub noisy: Vec<f32>,
    pub clean: Vec<f32>,
}

/// Why a pair would spoil the tuning.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum PairFault {
    #[error("it is {0}x{1}, and tuning needs {SMALLEST_SIDE} pixels each way")]
    TooSmall(usize, usize),
    #[error("it or its twin has a sample that is not finite")]
    NonFinite,
    #[error("it differs from its twin by far more than noise: is it another scene or exposure?")]
    Unlike,
}

impl Pair {
    fn check(&self) -> Result<(), PairFault> {
        const BLOCK: usize = 16;
        /// Noise averages out over a block; another scene or exposure does not.
        const LARGEST_BLOCK_ERROR: f32 = 0.15;
        let [width, height] = self.size;
        if width.min(height) < SMALLEST_SIDE {
            return Err(PairFault::TooSmall(width, height));
        }
        if !self.noisy.iter().chain(&self.clean).all(|sample| sample.is_finite()) {
            return Err(PairFault::NonFinite);
        }
        let blocks = cells(self.size, [BLOCK; 2]);
        let block_error = |&block: &Rect| {
            let Self { noisy, clean, .. } = self.part(block);
            (noisy.iter().zip(&clean).map(|(noisy, clean)| noisy - clean).sum::<f32>() / noisy.len() as f32)
                .powi(2)
        };
        if (blocks.iter().map(block_error).sum::<f32>() / blocks.len() as f32).sqrt() > LARGEST_BLOCK_ERROR {
            return Err(PairFault::Unlike);
        }
        Ok(())
    }

    fn copy(&self, area: Rect, [flip_x, flip_y]: [bool; 2], batch: &mut Batch) {
        for (from, to) in [(&self.noisy, &mut batch.noisy), (&self.clean, &mut batch.clean)] {
            for row in 0..area.height {
                let y = area.y + if flip_y { area.height - 1 - row } else { row };
                let start = to.len();
                to.extend_from_slice(&from[3 * (y * self.size[0] + area.x)..][..3 * area.width]);
                if flip_x {
                    to[start..].as_chunks_mut::<3>().0.reverse();
                }
            }
        }
    }

    fn part(&self, area: Rect) -> Self {
        let mut batch = Batch::default();
        self.copy(area, [false; 2], &mut batch);
        Self { size: [area.width, area.height], noisy: batch.noisy, clean: batch.clean }
    }
}

/// As many whole cells as fit, row by row, spread from edge to edge.
fn cells(size: [usize; 2], [width, height]: [usize; 2]) -> Vec<Rect> {
    let starts = |size: usize, side: usize| {
        (0..size / side).map(move |at| at * (size - side) / (size / side - 1).max(1))
    };
    starts(size[1], height)
        .flat_map(|y| starts(size[0], width).map(move |x| Rect { x, y, width, height }))
        .collect()
}

/// At most `most` of the items, evenly spread.
fn thinned<T: Copy>(items: &[T], most: usize) -> Vec<T> {
    let count = most.min(items.len());
    (0..count).map(|at| items[(2 * at + 1) * items.len() / (2 * count)]).collect()
}

/// The largest crop up to `side` square that every pair has room for.
fn common_size(pairs: &[Pair], side: usize) -> [usize; 2] {
    [0, 1].map(|axis| pairs.iter().map(|pair| pair.size[axis]).fold(side, usize::min))
}

pub struct Data {
    /// How many pairs there will be, and how many have been added.
    pairs: usize,
    added: usize,
    training: Vec<Pair>,
    held_out: Vec<Pair>,
}

impl Data {
    /// Must then be given this many pairs, at least one.
    pub fn new(pairs: usize) -> Self {
        Self { pairs, added: 0, training: Vec::new(), held_out: Vec::new() }
    }

    pub fn add(&mut self, pair: Pair) -> Result<(), PairFault> {
        pair.check()?;
        let held_out = thinned(&Vec::from_iter(0..self.pairs), self.held_out_pairs()).contains(&self.added);
        self.added += 1;
        if self.pairs > 1 {
            self.keep(pair, held_out);
            return Ok(());
        }
        // A lone pair gives up the end of its longer side.
        let [width, height] = pair.size;
        let (all, strip) = (Rect::of_size(width, height), width.max(height) / 4);
        let (rest, strip) = if width >= height {
            (Rect { width: width - strip, ..all }, Rect { x: width - strip, width: strip, ..all })
        } else {
            (Rect { height: height - strip, ..all }, Rect { y: height - strip, height: strip, ..all })
        };
        self.keep(pair.part(rest), false);
        self.keep(pair.part(strip), true);
        Ok(())
    }

    fn keep(&mut self, pair: Pair, held_out: bool) {
        let (share, pairs) =
            (MOST_PIXELS / self.pairs, if held_out { &mut self.held_out } else { &mut self.training });
        if pair.size[0] * pair.size[1] <= share {
            return pairs.push(pair);
        }
        let part = pair.size.map(|side| side.min(share.isqrt().clamp(SMALLEST_SIDE, PART_SIDE)));
        let parts = thinned(&cells(pair.size, part), (share / (part[0] * part[1])).max(1));
        pairs.extend(parts.into_iter().map(|area| pair.part(area)));
    }

    pub fn pairs(&self) -> usize {
        self.pairs
    }

    /// Zero for a lone pair, of which a quarter is held out.
    pub fn held_out_pairs(&self) -> usize {
        self.pairs.div_ceil(HELD_OUT_EVERY).min(self.pairs - 1)
    }

    /// The size of the crops that are scored, and each of them as a batch.
    pub fn scored_crops(&self) -> ([usize; 2], Vec<Batch>) {
        let size = common_size(&self.held_out, SCORED_SIDE);
        let crops = self
            .held_out
            .iter()
            .flat_map(|pair| cells(pair.size, size).into_iter().map(move |area| (pair, area)));
        let batch = |(pair, area): (&Pair, Rect)| {
            let Pair { noisy, clean, .. } = pair.part(area);
            Batch { noisy, clean, sigmas: vec![0.0] }
        };
        (size, thinned(&Vec::from_iter(crops), MOST_SCORED_CROPS).into_iter().map(batch).collect())
    }

    pub fn crop_size(&self, side: usize) -> [usize; 2] {
        common_size(&self.training, side)
    }

    /// One crop for each [`CROP_DRAWS`] draws. Crops are flipped but never turned: noise may have a direction.
    pub fn batch(&self, [width, height]: [usize; 2], draws: &[u32]) -> Batch {
        let below = |draw: u32, count: usize| ((u64::from(draw) * count as u64) >> 32) as usize;
        let mut batch = Batch::default();
        for &[pair, x, y, choices] in draws.as_chunks::<CROP_DRAWS>().0 {
            let pair = &self.training[below(pair, self.training.len())];
            let (x, y) = (below(x, pair.size[0] - width + 1), below(y, pair.size[1] - height + 1));
            let start = batch.noisy.len();
            pair.copy(Rect { x, y, width, height }, [choices & 1 != 0, choices & 2 != 0], &mut batch);
            let errors = batch.noisy[start..]
                .iter()
                .zip(&batch.clean[start..])
                .map(|(noisy, clean)| (noisy - clean).powi(2));
            let hinted = (choices >> 2).is_multiple_of(HINTED_EVERY);
            batch.sigmas.push(if hinted {
                (errors.sum::<f32>() / (3 * width * height) as f32).sqrt()
            } else {
                0.0
            });
        }
        batch
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each pixel holds its x, its y and `label`.
    fn pair(size: [usize; 2], label: usize) -> Pair {
        let pixel = |at: usize| [at % size[0], at / size[0], label].map(|value| value as f32);
        let noisy: Vec<f32> = (0..size[0] * size[1]).flat_map(pixel).collect();
        Pair { size, clean: noisy.clone(), noisy }
    }

    #[test]
    fn crops_reach_the_edges_and_flip_both_twins() {
        let mut data = Data::new(3);
        (0..3).for_each(|label| data.add(pair([70, 64], label)).unwrap());
        let first_pixel = |draws: [u32; CROP_DRAWS]| {
            let Batch { noisy, clean, .. } = data.batch([8, 4], &draws);
            assert!(noisy == clean && noisy.len() == 8 * 4 * 3);
            [0, 1, 2].map(|channel| noisy[channel] as usize)
        };
        assert_eq!(first_pixel([0, 0, 0, 0]), [0, 0, 0]);
        assert_eq!(first_pixel([0, 0, 0, 1]), [7, 0, 0]);
        assert_eq!(first_pixel([0, 0, 0, 2]), [0, 3, 0]);
        // The middle pair is held out.
        assert_eq!(first_pixel([1 << 31, 0, 0, 0]), [0, 0, 2]);
        assert_eq!(first_pixel([u32::MAX; 4]), [69, 63, 2]);
        assert_eq!(data.scored_crops().1[0].noisy[2], 1.0);
    }

    #[test]
    fn a_lone_pair_is_split_without_overlap() {
        for (size, axis) in [([100, 64], 0), ([64, 100], 1)] {
            let mut data = Data::new(1);
            data.add(pair(size, 0)).unwrap();
            assert_eq!((data.training[0].size[axis], data.held_out[0].size[axis]), (75, 25));
            assert_eq!(data.held_out[0].noisy[axis], 75.0);
        }
    }

    #[test]
    fn a_large_set_keeps_a_share_of_each_pair() {
        let mut data = Data::new(1024);
        data.add(pair([700, 600], 0)).unwrap();
        assert_eq!(Vec::from_iter(data.training.iter().map(|part| part.size)), [[256, 256]]);
    }

    #[test]
    fn samples_that_are_not_finite_are_refused() {
        let mut spoilt = pair([64, 64], 0);
        spoilt.clean[5] = f32::NAN;
        assert_eq!(Data::new(1).add(spoilt), Err(PairFault::NonFinite));
    }
}
