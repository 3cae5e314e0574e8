//! Lossless JPEG (ITU-T T.81, annex H), the one compression of integers that every reader of DNG knows.
//! Each sample is predicted by its left neighbour, since darktable takes no other predictor.

use std::cmp::Reverse;

/// A difference's class is the number of its bits, from 0 to 16.
const CLASSES: usize = 17;

/// A square of `side` pixels. `row` gives up to that many for each row, and the last is repeated.
/// Each sample is `lowered` by so much, but not below zero.
pub fn tile<'a>(side: usize, channels: usize, lowered: u16, row: impl Fn(usize) -> &'a [u16]) -> Vec<u8> {
    let mut differences = vec![0u16; side * side * channels];
    let middle = [0x8000 + lowered; 3];
    let mut above = &middle[..];
    for (y, differences) in differences.chunks_exact_mut(side * channels).enumerate() {
        let samples = row(y);
        let (first, rest) = differences.split_at_mut(channels);
        for (differences, samples, predicted) in
            [(first, samples, above), (rest, &samples[channels..], samples)]
        {
            for ((difference, sample), predicted) in differences.iter_mut().zip(samples).zip(predicted) {
                *difference = lowered.max(*sample).wrapping_sub(lowered.max(*predicted));
            }
        }
        above = samples;
    }

    let mut counts = [0; CLASSES];
    differences.iter().step_by(13).for_each(|difference| counts[class(*difference)] += 1);
    let lengths = code_lengths(counts);
    let mut order: [usize; CLASSES] = std::array::from_fn(|class| class);
    order.sort_by_key(|class| lengths[*class]);

    let [high, low] = (side as u16).to_be_bytes();
    let numbers = 0..channels as u8;
    let frame = [16, high, low, high, low, channels as u8]
        .into_iter()
        .chain(numbers.clone().flat_map(|at| [at, 0x11, 0]));
    let of_length = |length| lengths.iter().filter(|own| **own == length).count() as u8;
    let table = [0].into_iter().chain((1..=16).map(of_length)).chain(order.map(|class| class as u8));
    let scan = [channels as u8].into_iter().chain(numbers.flat_map(|at| [at, 0])).chain([1, 0, 0]);
    let coded = code(&differences, lengths, order);
    let mut file = Vec::with_capacity(coded.len() + coded.len() / 64 + 128);
    file.extend([0xFF, 0xD8]);
    for (marker, data) in [(0xC3, Vec::from_iter(frame)), (0xC4, table.collect()), (0xDA, scan.collect())] {
        file.extend([0xFF, marker, 0, 2 + data.len() as u8].into_iter().chain(data));
    }
    // A zero after each 0xFF tells it from a marker.
    let mut start = 0;
    for at in memchr::memchr_iter(0xFF, &coded) {
        file.extend_from_slice(&coded[start..=at]);
        file.push(0);
        start = at + 1;
    }
    file.extend_from_slice(&coded[start..]);
    file.extend([0xFF, 0xD9]);
    file
}

fn class(difference: u16) -> usize {
    (2 * u32::from((difference as i16).unsigned_abs()) + 1).ilog2() as usize
}

/// Huffman's, for every class. One more code stays unused, since none may be all ones.
fn code_lengths(counts: [usize; CLASSES]) -> [u32; CLASSES] {
    // No class counts as rarer than this, which keeps the codes within 16 bits.
    let least = counts.iter().sum::<usize>() / 512 + 1;
    let leaves = counts.iter().enumerate().map(|(class, count)| (least.max(*count), vec![class]));
    let (mut trees, mut lengths) = (Vec::from_iter(leaves.chain([(0, Vec::new())])), [0; CLASSES]);
    while trees.len() > 1 {
        trees.sort_by_key(|(count, _)| Reverse(*count));
        let rarest = trees.split_off(trees.len() - 2);
        let classes = [&rarest[0].1[..], &rarest[1].1].concat();
        classes.iter().for_each(|class| lengths[*class] += 1);
        trees.push((rarest[0].0 + rarest[1].0, classes));
    }
    lengths
}

/// Each difference is its class's code and then that many of its own bits. `order` has the classes by length.
fn code(differences: &[u16], lengths: [u32; CLASSES], order: [usize; CLASSES]) -> Vec<u8> {
    // The code with room for the difference's bits, a mask of those, and the length of both.
    let (mut entries, mut next) = ([(0u32, 0u32, 0u32); CLASSES], 0u32);
    for class in order {
        let own_bits = class as u32 % 16;
        let code = next >> (16 - lengths[class]);
        entries[class] = (code << own_bits, (1 << own_bits) - 1, lengths[class] + own_bits);
        next += 1 << (16 - lengths[class]);
    }
    let mut bytes = vec![0; 4 * differences.len() + 8];
    let (mut bits, mut pending, mut end) = (0u64, 0, 0);
    for &difference in differences {
        let (code, mask, length) = entries[class(difference)];
        // A negative difference is written less one.
        bits = bits << length | u64::from(code | u32::from(difference - (difference >> 15)) & mask);
        pending += length;
        // Writing a whole word each time costs less than a branch that cannot be foreseen.
        bytes[end..end + 8].copy_from_slice(&(bits << (64 - pending)).to_be_bytes());
        (end, pending) = (end + pending as usize / 8, pending % 8);
    }
    bytes[end] |= 0xFF >> pending;
    bytes.truncate(end + usize::from(pending > 0));
    bytes
}

#[cfg(test)]
mod tests {
    use rawler::decompressors::ljpeg::LjpegDecompressor;

    use super::*;

    #[test]
    fn another_decoder_reads_back_differences_of_every_size() {
        let noise = crate::engine::test_picture([64, 128]);
        for (channels, shift) in [(1, 0), (3, 0), (3, 7), (3, 15)] {
            let mut samples: Vec<_> =
                noise.chunks(2).map(|pair| u16::from_be_bytes([pair[1], pair[0]]) >> shift).collect();
            samples.truncate(64 * 64 * channels);
            samples[..7].copy_from_slice(&[0, 0x8000, 0, 0x8000, 0xFFFF, 0x7FFF, 0]);
            let file = tile(64, channels, 0, |y| &samples[y * 64 * channels..][..64 * channels]);
            let (mut read, width) = (vec![0; samples.len()], 64 * channels);
            LjpegDecompressor::new(&file).unwrap().decode(&mut read, 0, width, width, 64, false).unwrap();
            let mut own = Vec::new();
            crate::job::raw::lossless::Scan::find(&file)
                .unwrap()
                .decode(usize::MAX, |row| own.extend_from_slice(row))
                .unwrap();
            assert!(read == samples && own == samples);
        }
    }

    #[test]
    fn no_code_is_longer_than_16_bits() {
        for base in [1.3f64, 1.62, 2.0, 10.0] {
            let lengths = code_lengths(std::array::from_fn(|class| base.powi(class as i32) as usize));
            assert!(lengths.iter().map(|length| 1 << (16 - length)).sum::<u32>() < 1 << 16);
        }
    }
}
