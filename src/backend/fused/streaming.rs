//! Keeps a GPU busy: while it works on one tile, the host fills and empties the buffers of another.

use std::collections::VecDeque;
use std::time::Duration;

use super::pieces::{self, Band, Piece};
use crate::backend::stages::StagedTile;
use crate::backend::{Canvas, Fault, Limits, Progress, Run, SLOTS, SampleFormat, Tile, Timings, slots_for};

/// For a GPU with `memory_bytes` in all, which it shares with a desktop and perhaps with the CPU.
pub fn limits(memory_bytes: u64, buffer_bytes: usize) -> Limits {
    Limits {
        value_bytes: size_of::<half::f16>(),
        slots: SLOTS,
        shares_memory: false,
        runs_stages: true,
        has_room_for_two: false,
        // Larger buffers are where drivers' own arithmetic overflows.
        buffer_bytes: buffer_bytes.min(i32::MAX as usize),
        memory_bytes: (memory_bytes / 4).min(1 << 30) as usize,
        tile_pixels: 9 << 20,
    }
}

/// A piece that a device has done.
pub struct Finished<'a> {
    /// Those of its passes, then that of the last pass if it has a target. Empty if they were not taken.
    pub times: Vec<Duration>,
    /// Its band of the target, if it has one.
    pub target: &'a [u8],
}

/// A device's queue of pieces. They run in the order in which they were started.
pub trait Slots {
    /// Host memory for a band of the next piece to start.
    fn source(&mut self, slot: usize, run: &Run, band: &Band) -> &mut [u8];
    fn start(
        &mut self,
        slot: usize,
        run: &Run,
        format: SampleFormat,
        tile: &Tile,
        piece: &Piece,
    ) -> Result<(), Fault>;
    /// Waits for the slot's oldest piece, which is this one.
    fn finish(&mut self, slot: usize, piece: &Piece, progress: &mut Progress) -> Result<Finished<'_>, Fault>;
    /// Waits for whatever is in flight, and forgets it.
    fn abandon(&mut self);
}

/// Reads the word that the last pass sets. It is never cleared, since a fault abandons the slot.
pub fn check_finite(not_finite: &[u8]) -> Result<(), Fault> {
    // SAFETY: the byte is there. The read is volatile because a later piece may be setting it.
    let is_set = |byte: &u8| unsafe { std::ptr::read_volatile(byte) } != 0;
    if not_finite.iter().any(is_set) { Err(Fault::NonFinite) } else { Ok(()) }
}

pub fn stream(
    slots: &mut impl Slots,
    run: &Run,
    canvas: &mut dyn Canvas,
    progress: &mut Progress,
) -> Result<Timings, Fault> {
    let (tiles, format) = (&run.plan.tiles, canvas.format());
    let mut timings = Timings::new(run.plan.largest(|tile| tile.passes.len()));
    let mut in_flight = VecDeque::new();
    let count = slots_for(run.stages);
    let result = (0..tiles.len() + count - 1).try_for_each(|step| {
        if let Some(tile) = tiles.get(step) {
            let staged = run.stages.map(|stages| StagedTile::new(stages, format, tile));
            // The other copies are hidden behind a neighbouring tile.
            let exposed =
                [step == 0, step + 1 == tiles.len()].map(|is_end| (is_end || count == 1) && run.in_bands);
            let bands = pieces::bands_for(tile, format, staged.as_ref());
            let mut pieces =
                pieces::cut(tile, format, [0, 1].map(|way| if exposed[way] { bands[way] } else { 1 }));
            for piece in &mut pieces {
                staged
                    .iter()
                    .for_each(|staged| piece.add_stages(staged, step >= count && staged.has_whole_frames()));
                if let Some(band) = &piece.source {
                    let room = slots.source(step % count, run, band);
                    match &staged {
                        Some(staged) => staged.fill(band.bytes.clone(), room),
                        None => canvas.read(band.area, tile.pictures, room),
                    }
                }
                slots.start(step % count, run, format, tile, piece)?;
            }
            in_flight.push_back((pieces, staged));
        }
        let Some(oldest) = step.checked_sub(count - 1) else { return Ok(()) };
        let (pieces, staged) = in_flight.pop_front().expect("the tile was started");
        for piece in pieces {
            let Finished { times, target } = slots.finish(oldest % count, &piece, progress)?;
            timings.add(piece.passes.iter().map(|(layer, _)| *layer), &times);
            let Some(band) = piece.target else { continue };
            match (&staged, canvas.samples()) {
                (Some(staged), Some((mut samples, origin))) => {
                    staged.deliver(band.area, target, &mut samples, origin)
                }
                _ => canvas.write(band.area, target),
            }
        }
        Ok(())
    });
    result.inspect_err(|_| slots.abandon()).map(|()| timings)
}
