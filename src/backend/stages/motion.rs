//! The order of the steps in `shaders/stages/motion.h`, and the room that they need.

use super::arguments::{Kind, Launch, Planes};

/// No level of a pyramid but the first has a shorter side.
pub const SMALLEST_LEVEL: usize = 12;
/// A level's pixels along the side of a cell, which has one vector.
pub const CELL: usize = 4;
/// On each level.
pub const ROUNDS: usize = 3;

pub struct Search {
    pub launches: Vec<Launch>,
    /// What they leave.
    pub motion: Planes,
    /// The first word that they do not use.
    pub end: usize,
}

impl Search {
    /// From a picture of this size to its neighbours, in the words from `start` on.
    pub fn new(picture: [usize; 2], neighbours: usize, start: usize) -> Self {
        let mut search = Self { launches: Vec::new(), motion: Planes::default(), end: start };
        if neighbours > 0 {
            let (pyramid, spare) = search.build_pyramid(picture, 1 + neighbours);
            pyramid.into_iter().rev().for_each(|level| search.refine_on(level, neighbours, spare));
        }
        search
    }

    fn room(&mut self, size: [u32; 2], planes: usize) -> Planes {
        let first = self.end as u32;
        self.end += planes * size[0] as usize * size[1] as usize;
        Planes { first, size }
    }

    fn step(&mut self, kind: Kind, planes: usize, to: Planes, from: Planes) -> &mut Launch {
        let launch = Launch::new(kind, to.size[0] as usize, 0..planes * to.size[1] as usize);
        self.launches.push(Launch { to, from, ..launch });
        self.launches.last_mut().expect("it has just been added")
    }

    /// Brightness from half size down. Also gives the first word of some room that is free again.
    fn build_pyramid(&mut self, picture: [usize; 2], pictures: usize) -> (Vec<Planes>, u32) {
        let half = picture.map(|side| (side as u32 / 2).max(1));
        let coarser = |size: &[u32; 2]| {
            (size[0].min(size[1]) >= 2 * SMALLEST_LEVEL as u32).then(|| size.map(|side| side.div_ceil(2)))
        };
        // Later it holds three products, or two pulls for each neighbour, of each cell.
        let (spare, mut pyramid) = (self.room(half, pictures).first, Vec::<Planes>::new());
        self.room(half.map(|side| side.div_ceil(CELL as u32)), pictures);
        for size in std::iter::successors(Some(half), coarser) {
            let (rough, level) = (Planes { first: spare, size }, self.room(size, pictures));
            match pyramid.last() {
                Some(&finer) => self.step(Kind::Halve, pictures, rough, finer),
                None => self.step(Kind::Brightness, pictures, rough, Planes::default()),
            };
            self.step(Kind::Tent, pictures, level, rough);
            pyramid.push(level);
        }
        (pyramid, spare)
    }

    fn refine_on(&mut self, level: Planes, neighbours: usize, spare: u32) {
        let (size, axes) = (level.size.map(|side| side.div_ceil(CELL as u32)), 2 * neighbours);
        let (spare, products, motion) =
            (Planes { first: spare, size }, self.room(size, 3), self.room(size, axes));
        self.step(Kind::Products, 3, spare, Planes::default()).level = level;
        self.step(Kind::Tent, 3, products, spare);
        self.step(Kind::Stretch, axes, motion, self.motion);
        for _ in 0..ROUNDS {
            self.step(Kind::Pulls, neighbours, spare, motion).level = level;
            let refine = self.step(Kind::Refine, neighbours, motion, spare);
            (refine.level, refine.products) = (level, products);
        }
        self.motion = self.room(size, axes);
        self.step(Kind::Median, axes, self.motion, motion);
    }
}
