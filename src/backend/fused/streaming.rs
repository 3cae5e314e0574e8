//! Keeps a GPU busy: while it works on one tile, the host fills and empties the buffers of another.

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

/// A device's queue of tiles. They run in the order in which they were started.
pub trait Slots {
    /// Host memory for the next tile's source pixels.
    fn source(&mut self, slot: usize) -> &mut [u8];
    fn start(&mut self, slot: usize, run: &Run, format: SampleFormat, tile: &Tile) -> Result<(), Fault>;
    /// Waits for the slot's tile, adds its times and gives its target pixels.
    fn finish(&mut self, slot: usize, timings: &mut Timings, progress: &mut Progress)
    -> Result<&[u8], Fault>;
    /// Waits for whatever is in flight, and forgets it.
    fn abandon(&mut self);
}

pub fn stream(
    slots: &mut impl Slots,
    run: &Run,
    canvas: &mut dyn Canvas,
    progress: &mut Progress,
) -> Result<Timings, Fault> {
    let (tiles, format) = (&run.plan.tiles, canvas.format());
    let mut timings = Timings::new(run.plan.largest(|tile| tile.passes.len()));
    let result = (0..tiles.len() + SLOTS - 1).try_for_each(|step| {
        if let Some(tile) = tiles.get(step) {
            canvas.read(tile.source, &mut slots.source(step % SLOTS)[..format.bytes(tile.source)]);
            slots.start(step % SLOTS, run, format, tile)?;
        }
        if let Some(oldest) = step.checked_sub(SLOTS - 1) {
            let target = tiles[oldest].target;
            canvas.write(
                target,
                &slots.finish(oldest % SLOTS, &mut timings, progress)?[..format.bytes(target)],
            );
        }
        Ok(())
    });
    result.inspect_err(|_| slots.abandon()).map(|()| timings)
}
