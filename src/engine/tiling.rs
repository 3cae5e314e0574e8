//! Cuts a picture into the largest tiles that a memory budget and a device allow.

use std::ops::Range;

use super::passes::{self, Axis};
use crate::backend::stages::Stages;
use crate::backend::{Limits, Plan, Rect, SampleFormat, Sizes};
use crate::model::{Layer, Shape, WINDOW};

/// Keeps a pass's window count within every device's dispatch limit.
const LONGEST_SIDE: usize = 1 << 15;

pub struct Tiler {
    layers: Vec<Layer>,
    /// The side of the coarsest window, in pixels. Tiles cut at its multiples waste least.
    unit: usize,
    halo: usize,
}

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub picture: [usize; 2],
    /// The part of the picture that is wanted.
    pub area: Rect,
    pub format: SampleFormat,
    pub stages: Option<&'a Stages<'a>>,
    /// The longest side of a tile, halo included.
    pub side: Option<usize>,
    pub memory_bytes: usize,
}

impl Request<'_> {
    /// For all of a picture that travels as RGB.
    pub fn whole(picture: [usize; 2], format: SampleFormat, memory_bytes: usize) -> Self {
        let area = Rect::of_size(picture[0], picture[1]);
        Self { picture, area, format, stages: None, side: None, memory_bytes }
    }

    pub fn sizes(&self, plan: &Plan, limits: &Limits) -> Sizes {
        Sizes::of(plan, self.format, self.stages, limits)
    }
}

/// Even the smallest tiles do not fit.
#[derive(Debug)]
pub struct TooLarge {
    pub needed_bytes: usize,
}

impl Tiler {
    pub fn new(shape: &Shape) -> Self {
        let layers = shape.layers();
        let unit = WINDOW << shape.levels();
        // Each layer reaches at most one window further, so this tile's halo meets no edge.
        let start = (layers.len() + 2) * unit;
        let source = Axis::new(&layers, 2 * start + unit, start..start + unit).source;
        let halo = (start - source.start).max(source.end - start - unit);
        Self { layers, unit, halo }
    }

    pub fn layers(&self) -> &[Layer] {
        &self.layers
    }

    /// How many pixels a tile reads beyond those it writes, on each side.
    pub fn halo(&self) -> usize {
        self.halo
    }

    pub fn smallest_side(&self) -> usize {
        self.unit + 2 * self.halo
    }

    pub fn plan(&self, request: &Request, limits: &Limits) -> Result<Plan, TooLarge> {
        let longest = request.side.unwrap_or(LONGEST_SIDE).min(LONGEST_SIDE);
        let longest = (longest.saturating_sub(2 * self.halo) / self.unit).max(1);
        let wanted_pixels = if request.side.is_some() { usize::MAX } else { limits.tile_pixels };
        let Rect { x, y, width, height } = request.area;
        let spans = [x..x + width, y..y + height];
        let mut units = spans.clone().map(|span| self.units(&span).len().min(longest));
        loop {
            let [columns, rows] =
                [0, 1].map(|axis| self.cut(request.picture[axis], &spans[axis], units[axis]));
            let [column, row] = [&columns, &rows]
                .map(|axes| axes.iter().max_by_key(|axis| axis.source.len()).expect("the area is not empty"));
            // One tile says cheaply whether the rest are worth planning.
            let widest =
                Plan { picture: request.picture, tiles: vec![passes::tile(&self.layers, column, row)] };
            let fits = |plan: &Plan| {
                let sizes = request.sizes(plan, limits);
                sizes.largest() <= limits.buffer_bytes && sizes.total(limits) <= request.memory_bytes
            };
            // A model with a wide halo needs large tiles, or it would compute little but halos.
            let mostly_halo = units.iter().all(|&units| units * self.unit <= 8 * self.halo.max(self.unit));
            let smallest = units == [1, 1];
            if smallest || fits(&widest) && (widest.tiles[0].source.area() <= wanted_pixels || mostly_halo) {
                let tiles = rows.iter().flat_map(|row| columns.iter().map(move |column| (column, row)));
                let tiles = tiles.map(|(column, row)| passes::tile(&self.layers, column, row)).collect();
                let plan = Plan { picture: request.picture, tiles };
                if fits(&plan) {
                    return Ok(plan);
                }
                if smallest {
                    return Err(TooLarge { needed_bytes: request.sizes(&plan, limits).total(limits) });
                }
            }
            let longer = usize::from(units[1] >= units[0]);
            units[longer] -= (units[longer] / 16).max(1);
        }
    }

    /// The work of a picture's tiles within the default budget, where that of its own pixels is 1.
    #[cfg(test)]
    pub fn work_with_halos(
        &self,
        picture: [usize; 2],
        format: SampleFormat,
        stages: Option<&Stages>,
        limits: &Limits,
    ) -> f64 {
        let request @ Request { area, .. } =
            Request { stages, ..Request::whole(picture, format, limits.memory_bytes) };
        let own: f64 = self.layers.iter().map(Layer::macs_per_pixel).sum();
        self.plan(&request, limits).unwrap().macs(&self.layers) as f64 / own / area.area() as f64
    }

    /// The units that `span` touches.
    fn units(&self, span: &Range<usize>) -> Range<usize> {
        span.start / self.unit..span.end.div_ceil(self.unit)
    }

    /// Cuts `span` into nearly equal parts of at most `most` units.
    fn cut(&self, picture: usize, span: &Range<usize>, most: usize) -> Vec<Axis> {
        let units = self.units(span);
        let parts = units.len().div_ceil(most);
        let edge = |part: usize| {
            ((units.start + units.len() * part / parts) * self.unit).clamp(span.start, span.end)
        };
        (0..parts).map(|part| Axis::new(&self.layers, picture, edge(part)..edge(part + 1))).collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::Model;
    use crate::backend::FeatureMap;

    const LIMITS: Limits = Limits {
        value_bytes: 2,
        slots: 2,
        shares_memory: false,
        runs_stages: true,
        has_room_for_two: false,
        buffer_bytes: 128 << 20,
        memory_bytes: 0,
        tile_pixels: 9 << 20,
    };

    fn photo() -> Tiler {
        Tiler::new(Model::built_in("photo").unwrap().shape())
    }

    fn whole(picture: [usize; 2], side: Option<usize>, memory_bytes: usize) -> Request<'static> {
        Request { side, ..Request::whole(picture, SampleFormat::U16, memory_bytes) }
    }

    fn overlap(a: &FeatureMap, b: &FeatureMap) -> bool {
        a.offset < b.offset + b.values() && b.offset < a.offset + a.values()
    }

    #[test]
    fn the_halo_of_photo_is_within_the_128_pixels_that_are_known_to_suffice() {
        assert!((65..=128).contains(&photo().halo()), "{}", photo().halo());
    }

    #[test]
    fn working_memory_does_not_grow_with_the_picture() {
        for picture in [[6000, 4000], [25_000, 20_000], [3, 5_000_000]] {
            let plan = photo().plan(&whole(picture, None, 200 << 20), &LIMITS).unwrap();
            let sizes = Sizes::of(&plan, SampleFormat::U16, None, &LIMITS);
            assert!(sizes.largest() <= LIMITS.buffer_bytes && sizes.total(&LIMITS) <= 200 << 20);
        }
    }

    #[test]
    fn a_budget_that_is_too_small_names_one_that_works() {
        let needed = photo().plan(&whole([999, 777], None, 1 << 10), &LIMITS).unwrap_err().needed_bytes;
        assert!(photo().plan(&whole([999, 777], None, needed), &LIMITS).is_ok());
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 64,
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn tiles_cover_each_pixel_once_within_their_limits(
            width in 1..1500usize,
            height in 1..1500usize,
            side in 320..900usize,
            mebibytes in 16..80usize,
        ) {
            let plan = photo().plan(&whole([width, height], Some(side), mebibytes << 20), &LIMITS).unwrap();
            prop_assert!(Sizes::of(&plan, SampleFormat::U16, None, &LIMITS).total(&LIMITS) <= mebibytes << 20);
            let mut visits = vec![0u8; width * height];
            for tile in &plan.tiles {
                prop_assert!(tile.source.width.max(tile.source.height) <= side);
                let Rect { x, y, width: across, height: down } = tile.target;
                (y..y + down).for_each(|y| visits[y * width + x..][..across].iter_mut().for_each(|n| *n += 1));
                for pass in &tile.passes {
                    let used: Vec<_> = pass.input.iter().chain(&pass.parents).chain([&pass.output]).collect();
                    for (at, map) in used.iter().enumerate() {
                        prop_assert!(map.offset + map.values() <= tile.arena_values);
                        prop_assert!(used[..at].iter().all(|other| !overlap(map, other)));
                    }
                }
            }
            prop_assert!(visits.iter().all(|&n| n == 1));
        }
    }
}
