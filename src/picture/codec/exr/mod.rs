//! OpenEXR, through the `exr` crate's blocks, so that no second copy of the picture is made.
//! One layer is the picture. The other layers and parts travel beside it, untouched.

mod layer;
mod read;
mod write;

pub use read::decode;
pub use write::encode;

use exr::meta::attribute::SampleType;

use crate::picture::Depth;

const AUTHOR: &str = "Author";
const SAMPLE_TYPES: [(SampleType, Depth); 3] =
    [(SampleType::F16, Depth::F16), (SampleType::F32, Depth::F32), (SampleType::U32, Depth::U32)];

fn depth_of(kind: SampleType) -> Depth {
    SAMPLE_TYPES.into_iter().find(|(each, _)| *each == kind).map_or(Depth::F32, |(_, depth)| depth)
}

fn sample_type_of(depth: Depth) -> SampleType {
    SAMPLE_TYPES.into_iter().find(|(_, each)| *each == depth).map_or(SampleType::F32, |(kind, _)| kind)
}
