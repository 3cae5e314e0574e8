//! Replaces the samples that the network must not see: those not finite, and those under zero alpha.

use std::ops::Range;

use rayon::prelude::*;

use super::{Picture, PictureError, Raster, View};

impl Picture {
    /// A copy that can guide a frame from which `offset` was taken, unless it can as it is.
    pub fn as_neighbour(&self, offset: Option<f64>) -> Result<Option<Self>, PictureError> {
        if offset.is_none() && self.blanks().is_none() && self.view().first_non_finite().is_none() {
            return Ok(None);
        }
        let mut copy = self.copy()?;
        copy.cover_blanks()?;
        copy.replace_non_finite();
        offset.into_iter().for_each(|offset| copy.shift(-offset));
        Ok(Some(copy))
    }

    /// Gives each NaN or infinity the finite value before it in its row and channel, or else after it.
    /// Returns the number of pixels that had one.
    pub fn replace_non_finite(&mut self) -> usize {
        let layout = self.layout;
        if !layout.depth.is_float() {
            return 0;
        }
        let channels = layout.channels();
        let repair = |row: &mut [u8]| {
            let mut values = layout.values(row);
            let damaged =
                values.chunks_exact(channels).filter(|pixel| !pixel.iter().all(|v| v.is_finite())).count();
            if damaged > 0 {
                for channel in 0..channels {
                    let own = || values.iter().skip(channel).step_by(channels);
                    let mut latest = own().copied().find(|value| value.is_finite()).unwrap_or(0.0);
                    for value in values.iter_mut().skip(channel).step_by(channels) {
                        latest = if value.is_finite() { *value } else { latest };
                        *value = latest;
                    }
                }
                layout.depth.store(&values, row);
            }
            damaged
        };
        self.samples.par_chunks_mut(layout.row_bytes()).map(repair).sum()
    }
}

impl View<'_> {
    /// A copy in which each fully transparent pixel, alpha included, is a mirror image of visible ones,
    /// so that the network finds neither hidden colour nor an edge there. `None` if no pixel is hidden.
    pub fn with_hidden_covered(&self) -> Result<Option<Raster>, PictureError> {
        let layout = self.layout;
        let is_visible = |pixel: &[f32]| layout.opacity(pixel) > 0.0;
        let hides_some = |y| !layout.values(self.row(y)).chunks_exact(layout.channels()).all(is_visible);
        let has_hidden = layout.has_alpha() && (0..layout.height).into_par_iter().any(hides_some);
        has_hidden.then(|| self.covered(is_visible)).transpose()
    }

    /// The same for any kind of pixel. If none is visible, all become zeros.
    pub(super) fn covered(&self, is_visible: impl Fn(&[f32]) -> bool + Sync) -> Result<Raster, PictureError> {
        let layout = self.layout;
        let cover_row = |(_, row): (usize, &mut [u8])| {
            let visible = Vec::from_iter(layout.values(row).chunks_exact(layout.channels()).map(&is_visible));
            mirror_into_gaps(row, &visible);
            visible.contains(&true)
        };
        let mut copy = self.copy(layout.depth)?;
        let visible_rows: Vec<_> = copy.rows_mut().map(cover_row).collect();
        mirror_into_gaps(&mut copy.bytes, &visible_rows);
        if !visible_rows.contains(&true) {
            copy.bytes.fill(0);
        }
        Ok(copy)
    }
}

/// `bytes` holds one equal item for each flag. Each half of a gap reflects the run of items beside it.
fn mirror_into_gaps(bytes: &mut [u8], visible: &[bool]) {
    let item = bytes.len() / visible.len();
    let mut end = 0;
    let spans = visible.chunk_by(|a, b| a == b).map(|run| {
        end += run.len();
        end - run.len()..end
    });
    let runs: Vec<Range<usize>> = spans.filter(|span| visible[span.start]).collect();
    for (index, run) in runs.iter().enumerate() {
        let first = index.checked_sub(1).map_or(0, |before| (runs[before].end + run.start) / 2);
        let last = runs.get(index + 1).map_or(visible.len(), |after| (run.end + after.start) / 2);
        let period = (2 * run.len() - 2).max(1);
        for at in (first..run.start).chain(run.end..last) {
            let folded = at.abs_diff(run.start) % period;
            let source = run.start + folded.min(period - folded);
            bytes.copy_within(source * item..(source + 1) * item, at * item);
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn gaps_reflect_their_neighbours() {
        let mut bytes = [0, 0, 1, 2, 3, 0, 0, 0, 0, 7, 0];
        let visible = bytes.map(|byte| byte > 0);
        super::mirror_into_gaps(&mut bytes, &visible);
        assert_eq!(bytes, [3, 2, 1, 2, 3, 2, 1, 7, 7, 7, 7]);
    }
}
