//! Keeps a GPU busy: while it works on one tile, the host fills and empties the buffers of another.

use std::collections::VecDeque;
use std::time::Duration;

use super::pieces::{self, Band, Piece};
use crate::backend::{Canvas, Fault, Limits, Plan, Progress, Run, SampleFormat, Tile, Timings};

/// A slot holds the buffers of one tile in flight.
const SLOTS: usize = 2;

/// For a GPU with `memory_bytes` in all, which it shares with a desktop and perhaps with the CPU.
pub fn limits(memory_bytes: u64, buffer_bytes: usize) -> Limits {
    Limits {
        value_bytes: size_of::<half::f16>(),
        // Each slot has a copy on the host and one on the device.
        pixel_copies: 2 * SLOTS,
        // Larger buffers are where drivers' own arithmetic overflows.
        buffer_bytes: buffer_bytes.min(i32::MAX as usize),
        memory_bytes: (memory_bytes / 4).min(1 << 30) as usize,
        tile_pixels: 9 << 20,
    }
}

/// The buffers that a plan needs, in bytes. Each slot has a source and a target.
#[derive(Clone, Copy, Default)]
pub struct Sizes {
    pub arena: usize,
    pub source: usize,
    pub target: usize,
    pub slots: usize,
}

impl Sizes {
    pub fn of(plan: &Plan, format: SampleFormat) -> Self {
        Self {
            arena: 2 * plan.largest(|tile| tile.arena_values),
            source: plan.largest(|tile| format.bytes(tile.source)),
            target: plan.largest(|tile| format.bytes(tile.target)),
            slots: plan.tiles.len().min(SLOTS),
        }
    }

    pub fn hold(&self, other: &Self) -> bool {
        self.arena >= other.arena
            && self.source >= other.source
            && self.target >= other.target
            && self.slots >= other.slots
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
    fn source(&mut self, slot: usize, band: &Band) -> &mut [u8];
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
    let bands = |exposed, area| if exposed && run.in_bands { pieces::bands_for(area, format) } else { 1 };
    let result = (0..tiles.len() + SLOTS - 1).try_for_each(|step| {
        if let Some(tile) = tiles.get(step) {
            // The other copies are hidden behind a neighbouring tile.
            let bands = [bands(step == 0, tile.source), bands(step + 1 == tiles.len(), tile.target)];
            let pieces = pieces::cut(tile, format, bands);
            for piece in &pieces {
                if let Some(band) = &piece.source {
                    canvas.read(band.area, slots.source(step % SLOTS, band));
                }
                slots.start(step % SLOTS, run, format, tile, piece)?;
            }
            in_flight.push_back(pieces);
        }
        let Some(oldest) = step.checked_sub(SLOTS - 1) else { return Ok(()) };
        for piece in in_flight.pop_front().expect("the tile was started") {
            let Finished { times, target } = slots.finish(oldest % SLOTS, &piece, progress)?;
            timings.add(piece.passes.iter().map(|(layer, _)| *layer), &times);
            if let Some(band) = piece.target {
                canvas.write(band.area, target);
            }
        }
        Ok(())
    });
    result.inspect_err(|_| slots.abandon()).map(|()| timings)
}
