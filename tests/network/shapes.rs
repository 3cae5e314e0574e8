//! Shapes other than the built-in ones, each with the picture that it is tested on.

use super::support::pictures::Picture;
use super::support::weights::{Shape, Weights};

pub struct Trial {
    pub weights: Weights,
    pub picture: Picture,
}

pub const ALL: [fn() -> Trial; 5] = [one_block, six_levels, no_qk_norm, positional, narrowing];

fn trial(shape: Shape, width: usize, height: usize) -> Trial {
    Trial { weights: Weights::random(&shape, width as u64), picture: Picture::synthetic(width, height) }
}

/// One level, with the embed and the head in the same layer.
pub fn one_block() -> Trial {
    trial(Shape::new(&[96], &[1], &[]), 37, 21)
}

pub fn six_levels() -> Trial {
    trial(Shape::new(&[32, 64, 64, 96, 128, 160], &[1; 6], &[1; 5]), 131, 67)
}

/// Also the narrower MLP, and odd block counts, with which the expand's layer is shifted.
pub fn no_qk_norm() -> Trial {
    trial(Shape { qk_norm: false, mlp: 2, ..Shape::new(&[32, 64], &[1, 3], &[3]) }, 45, 38)
}

pub fn positional() -> Trial {
    trial(Shape { positional: 2, ..Shape::new(&[64, 96], &[2, 1], &[1]) }, 41, 35)
}

/// A level narrower than its child, which is as wide as a level can be.
pub fn narrowing() -> Trial {
    trial(Shape { mlp: 2, ..Shape::new(&[160, 32], &[1, 1], &[1]) }, 35, 19)
}
