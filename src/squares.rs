//! Widynski's Squares, a counter-based random number generator (arXiv:2004.06278).
//!
//! A draw depends on its key and counter alone, so any split of the work gives the same numbers.

/// The four-round, 32-bit draw.
pub fn draw(key: u64, counter: u64) -> u32 {
    let here = counter.wrapping_mul(key);
    let next = here.wrapping_add(key);
    let round = |state: u64, weyl: u64| state.wrapping_mul(state).wrapping_add(weyl).rotate_left(32);
    // The last rotation brings the upper half, which is the result, down.
    [here, next, here, next].into_iter().fold(here, round) as u32
}

/// A standard normal value, by the Box-Muller transform of draws `2 * index` and `2 * index + 1`.
pub fn normal(key: u64, index: u64) -> f32 {
    let [radius, turn] = [0, 1].map(|part| (f64::from(draw(key, 2 * index + part)) + 0.5) / 2f64.powi(32));
    ((-2.0 * radius.ln()).sqrt() * (std::f64::consts::TAU * turn).cos()) as f32
}

/// A key for any seed. Squares needs an irregular bit pattern: the key is odd, and each of its halves
/// has eight different hexadecimal digits, none of them zero.
pub fn key(seed: u64) -> u64 {
    let mut state = seed;
    let (mut key, mut digits) = (0u64, 0);
    while digits < 16 {
        let digit = split_mix(&mut state) >> 60;
        let repeated = (0..digits % 8).any(|earlier| key >> (4 * earlier) & 15 == digit);
        if digit != 0 && !repeated && (digits < 15 || digit % 2 == 1) {
            key = key << 4 | digit;
            digits += 1;
        }
    }
    key
}

/// One step of SplitMix64, which turns neighbouring seeds into unrelated streams.
fn split_mix(state: &mut u64) -> u64 {
    *state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let mixed = (*state ^ *state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ mixed >> 31
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn draws_match_the_definition_in_unbounded_integers() {
        let draws = [0, 1, 2, 1 << 40, u64::MAX].map(|counter| draw(0xc8e4_fd15_4ce3_2f6d, counter));
        assert_eq!(draws, [0x800c_823e, 0x5f4f_366d, 0xeee7_7e31, 0xdd22_ab39, 0xa3c3_ef54]);
    }

    #[test]
    fn normal_values_have_a_normal_distributions_moments_and_no_correlation() {
        let values: Vec<f64> = (0..200_000).map(|index| normal(key(0), index).into()).collect();
        let mean = |term: &dyn Fn(&[f64]) -> f64| values.windows(2).map(term).sum::<f64>() / 200_000.0;
        assert!(mean(&|pair| pair[0]).abs() < 0.01);
        assert!((mean(&|pair| pair[0].powi(2)) - 1.0).abs() < 0.015);
        assert!((mean(&|pair| pair[0].powi(4)) - 3.0).abs() < 0.1);
        assert!(mean(&|pair| pair[0] * pair[1]).abs() < 0.01);
    }

    #[test]
    fn keys_are_odd_irregular_and_different() {
        let keys: HashSet<u64> = (0..1000).chain([u64::MAX]).map(key).collect();
        assert_eq!(keys.len(), 1001);
        for key in keys {
            assert_eq!(key % 2, 1);
            for half in [key >> 32, key] {
                let digits: HashSet<u64> = (0..8).map(|at| half >> (4 * at) & 15).collect();
                assert!(digits.len() == 8 && !digits.contains(&0), "{key:x}");
            }
        }
    }
}
