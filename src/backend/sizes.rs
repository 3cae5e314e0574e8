//! The buffers that a plan needs.

use super::stages::{StagedTile, Stages};
use super::{Limits, Plan, SampleFormat};

/// A slot holds the buffers of one tile in flight on a GPU.
pub const SLOTS: usize = 2;

/// In bytes. All but the arena are there once for each slot.
#[derive(Clone, Copy, Default)]
pub struct Sizes {
    pub arena: usize,
    /// The estimate and the result.
    pub source: usize,
    pub target: usize,
    /// For pixel stages: what the estimate is made from, and what is made of the result.
    pub samples: usize,
    pub finished: usize,
    /// What the host writes, and what it reads.
    pub upload: usize,
    pub download: usize,
    pub slots: usize,
    /// However many tiles there are.
    most_slots: usize,
}

/// A second slot would hold whole frames a second time.
pub fn slots_for(stages: Option<&Stages>) -> usize {
    if stages.is_some_and(Stages::has_whole_frames) { 1 } else { SLOTS }
}

impl Sizes {
    pub fn of(plan: &Plan, format: SampleFormat, stages: Option<&Stages>, limits: &Limits) -> Self {
        let source = plan.largest(|tile| tile.source_bytes(format));
        let target = plan.largest(|tile| format.bytes(tile.target));
        let most_slots = slots_for(stages).min(limits.slots);
        let (arena, slots) =
            (plan.largest(|tile| tile.arena_values) * limits.value_bytes, plan.tiles.len().min(most_slots));
        let plain = Self {
            arena,
            source,
            target,
            samples: 0,
            finished: 0,
            upload: source,
            download: target,
            slots,
            most_slots,
        };
        let Some(stages) = stages else { return plain };
        let tiles = plan.tiles.iter().map(|tile| StagedTile::new(stages, format, tile));
        tiles.fold(Self { upload: 0, download: 0, ..plain }, |sizes, tile| {
            let ([upload, samples], finished) =
                (tile.sample_bytes(), sizes.finished.max(tile.finished_bytes()));
            let (upload, samples) = (sizes.upload.max(upload), sizes.samples.max(samples));
            Self { samples, finished, upload, download: finished, ..sizes }
        })
    }

    pub fn hold(&self, other: &Self) -> bool {
        let all = |it: &Self| {
            [it.arena, it.source, it.target, it.samples, it.finished, it.upload, it.download, it.slots]
        };
        all(self).into_iter().zip(all(other)).all(|(own, wanted)| own >= wanted)
    }

    pub fn largest(&self) -> usize {
        self.arena.max(self.source).max(self.samples).max(self.finished)
    }

    /// On the device and on the host, with all of the device's slots.
    pub fn total(&self, limits: &Limits) -> usize {
        let on_host = if limits.shares_memory { 0 } else { self.upload + self.download };
        self.arena + self.most_slots * (self.source + self.target + self.samples + self.finished + on_host)
    }
}
