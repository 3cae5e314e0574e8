//! Places feature maps in one buffer, reusing the space of those that are no longer read.

use crate::backend::{FeatureMap, Rect};

#[derive(Default)]
pub struct ArenaPlanner {
    /// Sorted by offset.
    live: Vec<FeatureMap>,
    peak: usize,
}

impl ArenaPlanner {
    /// Takes the first gap that is large enough.
    pub fn allocate(&mut self, area: Rect, channels: usize) -> FeatureMap {
        let mut map = FeatureMap { offset: 0, area, channels };
        let mut place = 0;
        for other in &self.live {
            if map.offset + map.values() <= other.offset {
                break;
            }
            map.offset = other.offset + other.values();
            place += 1;
        }
        self.live.insert(place, map);
        self.peak = self.peak.max(map.offset + map.values());
        map
    }

    pub fn release(&mut self, map: &FeatureMap) {
        self.live.retain(|other| other != map);
    }

    pub fn peak(&self) -> usize {
        self.peak
    }
}
