//! Guides: a frame's neighbours, warped onto it. `tools/reference/align.py` is the same in PyTorch.

mod flow;
mod numbers;
mod plane;
mod warp;

use std::sync::OnceLock;

use rayon::prelude::*;

use crate::Error;
use crate::model::GUIDES;
use crate::picture::{Buffer, Depth, PictureError, Raster, View};
use flow::Target;
use numbers::Sample;
use plane::Plane;

/// A source's guides, made when the host first needs them. A GPU that aligns frames itself never does.
#[derive(Default)]
pub struct Guides(OnceLock<Result<Vec<Raster>, PictureError>>);

impl Guides {
    /// None without neighbours. A short clip's are repeated.
    pub fn get<N>(
        &self,
        neighbours: &[N],
        align: impl FnOnce() -> Result<Vec<Raster>, PictureError>,
    ) -> Result<Option<[&[u8]; GUIDES]>, Error> {
        if neighbours.is_empty() {
            return Ok(None);
        }
        let guides = self.0.get_or_init(align).as_ref().map_err(Clone::clone)?;
        Ok(Some(std::array::from_fn(|guide| &*guides[guide % guides.len()].bytes)))
    }
}

/// All are RGB of one size, in `u8`, `u16` or `f32`. So are the guides, which have no padding.
pub fn aligned(frame: View, neighbours: &[View]) -> Result<Vec<Raster>, PictureError> {
    let _span = tracing::info_span!("align").entered();
    match frame.layout.depth {
        Depth::U8 => aligned_as::<u8>(frame, neighbours),
        Depth::U16 => aligned_as::<u16>(frame, neighbours),
        _ => aligned_as::<f32>(frame, neighbours),
    }
}

fn aligned_as<S: Sample>(frame: View, neighbours: &[View]) -> Result<Vec<Raster>, PictureError> {
    let target = Target::new(Plane::pyramid::<S>(frame));
    // On this thread, which has spare buffers.
    let room = |_| Ok(Raster::packed(frame.layout, Buffer::to_overwrite(frame.layout.bytes())?));
    let mut guides = neighbours.iter().map(room).collect::<Result<Vec<_>, PictureError>>()?;
    guides.par_iter_mut().zip(neighbours).for_each(|(guide, &neighbour)| {
        let motion = target.motion_to(&Plane::pyramid::<S>(neighbour));
        warp::warp::<S>(neighbour, &motion, guide.view_mut());
    });
    Ok(guides)
}
