//! Which frames of a stack or a stream follow each other in time or in depth.

use crate::model::GUIDES;

/// The axis along which frames are neighbours.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sequence {
    /// How many frames of the file lie between two steps along it.
    pub stride: usize,
    pub length: usize,
}

impl Sequence {
    pub fn plain(length: usize) -> Self {
        Self { stride: 1, length }
    }

    /// Takes tifffile's letters with their lengths, slowest first. Time comes before depth. An axis with no meaning
    /// serves only if it is alone, since any other might be the channels.
    pub fn axis_among(axes: &[(char, usize)]) -> Option<usize> {
        let long = || axes.iter().enumerate().filter(|(_, (_, length))| *length > 1);
        let named = |wanted| long().find(|(_, (letter, _))| *letter == wanted);
        let unnamed = Vec::from_iter(long().filter(|(_, (letter, _))| matches!(letter, 'I' | 'Q')));
        named('T')
            .or(named('Z'))
            .or(unnamed.first().copied().filter(|_| unnamed.len() == 1))
            .map(|(at, _)| at)
    }

    pub fn among(axes: &[(char, usize)]) -> Option<Self> {
        let at = Self::axis_among(axes)?;
        let stride =
            axes[at + 1..].iter().try_fold(1, |stride: usize, (_, length)| stride.checked_mul(*length))?;
        Some(Self { stride, length: axes[at].1 }).filter(|_| stride > 0)
    }

    /// The frames nearest to this one: by distance, and the earlier of two first.
    pub fn neighbours(self, frame: usize) -> impl Iterator<Item = usize> {
        let own = frame / self.stride % self.length;
        let steps = (1..=GUIDES).flat_map(move |distance| [own.checked_sub(distance), Some(own + distance)]);
        let steps = steps.flatten().filter(move |step| *step < self.length).take(GUIDES);
        steps.map(move |step| frame - own * self.stride + step * self.stride)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbours_are_the_nearest_along_one_axis() {
        let of = |sequence: Sequence, frame| Vec::from_iter(sequence.neighbours(frame));
        let clip = Sequence::plain(9);
        assert_eq!(
            [0, 1, 4, 8].map(|frame| of(clip, frame)),
            [[1, 2, 3, 4], [0, 2, 3, 4], [3, 5, 2, 6], [7, 6, 5, 4]]
        );
        assert!(of(Sequence::plain(1), 0).is_empty());
        let hyperstack = Sequence::among(&[('R', 2), ('T', 3), ('Z', 5), ('C', 2)]).unwrap();
        assert_eq!(of(hyperstack, 30 + 10 + 3), [33, 53]);
    }

    #[test]
    fn channels_are_never_neighbours() {
        assert_eq!(Sequence::among(&[('T', 1), ('Z', 5), ('C', 2)]), Some(Sequence { stride: 2, length: 5 }));
        assert_eq!(Sequence::among(&[('Q', 7), ('Q', 1)]), Some(Sequence::plain(7)));
        assert_eq!(Sequence::among(&[('T', 1), ('C', 6)]), None);
        assert_eq!(Sequence::among(&[('Q', 7), ('Q', 2)]), None);
    }
}
