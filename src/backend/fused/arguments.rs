//! The arguments of the fused kernels, laid out as `shaders/vulkan` and `shaders/fused` declare them.

use bytemuck::{Pod, Zeroable};

use super::packing::{FRAGMENT, Offsets};
use super::pieces::Band;
use crate::backend::{FeatureMap, Pass, Rect, Run, SampleFormat, Tile};
use crate::model::{Attention, Entry, Exit, Layer, LayerKind, OUTPUT_GAIN, WINDOW};

/// Whether a layer is positional and has the QK norm; how many pictures it embeds; whether it expands, merges and
/// has the head.
pub fn switches(kind: LayerKind) -> [u32; 6] {
    [
        (kind.attention == Attention::Positional).into(),
        (kind.attention == Attention::Content { qk_norm: true }).into(),
        kind.entry.pictures() as u32,
        matches!(kind.entry, Entry::Expand { .. }).into(),
        matches!(kind.exit, Exit::Merge { .. }).into(),
        (kind.exit == Exit::Head).into(),
    ]
}

fn rect(area: Rect) -> [u32; 4] {
    [area.x, area.y, area.width, area.height].map(|value| value as u32)
}

/// To the kernels, the guides are further columns of the source.
fn source(tile: &Tile) -> [u32; 4] {
    rect(Rect { width: tile.pictures * tile.source.width.next_multiple_of(4), ..tile.source })
}

fn sample_bytes(format: SampleFormat) -> u32 {
    format.pixel_bytes() as u32 / 3
}

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct FeatureMapArgument {
    /// A cell is eight halves.
    first_cell: u32,
    area: [u32; 4],
}

impl From<FeatureMap> for FeatureMapArgument {
    fn from(map: FeatureMap) -> Self {
        Self { first_cell: (map.offset / 8) as u32, area: rect(map.area) }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct PassArguments {
    grid: [u32; 2],
    origin: [i32; 2],
    picture: [u32; 2],
    sample_bytes: u32,
    first_fragment: u32,
    first_run: u32,
    source: [u32; 4],
    input: FeatureMapArgument,
    parents: FeatureMapArgument,
    output: FeatureMapArgument,
}

impl PassArguments {
    pub fn new(
        run: &Run,
        format: SampleFormat,
        tile: &Tile,
        layer: &Layer,
        pass: &Pass,
        offsets: &Offsets,
    ) -> Self {
        Self {
            grid: pass.grid.map(|side| side as u32),
            origin: pass.origin(layer).map(|token| token as i32),
            picture: run.plan.picture.map(|side| side as u32),
            sample_bytes: sample_bytes(format),
            first_fragment: offsets.first_fragment,
            first_run: offsets.first_run,
            source: source(tile),
            input: pass.input.map(Into::into).unwrap_or_default(),
            parents: pass.parents.map(Into::into).unwrap_or_default(),
            output: pass.output.into(),
        }
    }

    /// The same pass, without its first `rows` rows of windows.
    pub fn skipping(mut self, rows: usize) -> Self {
        self.origin[1] += (rows * WINDOW) as i32;
        self
    }
}

/// What Vulkan's shaders are told when they are compiled, and the others when they run.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct LayerArguments {
    parent_fragments: u32,
    hidden_fragments: u32,
    switches: [u32; 6],
    fragments: [u32; 3],
    runs: [u32; 6],
}

impl LayerArguments {
    pub fn new(kind: LayerKind, offsets: &Offsets) -> Self {
        Self {
            parent_fragments: (kind.parent_width().unwrap_or(0) / FRAGMENT) as u32,
            hidden_fragments: (kind.hidden / FRAGMENT) as u32,
            switches: switches(kind),
            fragments: offsets.sections.fragments,
            runs: offsets.sections.runs,
        }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct FinishArguments {
    mix: [[f32; 3]; 3],
    sample_bytes: u32,
    source: [u32; 4],
    target: [u32; 4],
    patches: FeatureMapArgument,
    /// Of `target`. Those above it are left alone.
    first_row: u32,
}

impl FinishArguments {
    pub fn new(run: &Run, format: SampleFormat, tile: &Tile, band: &Band) -> Self {
        let first_row = band.area.y - tile.target.y;
        Self {
            mix: run.mix.map(|row| row.map(|weight| weight * OUTPUT_GAIN)),
            sample_bytes: sample_bytes(format),
            source: source(tile),
            target: rect(Rect { height: first_row + band.area.height, ..tile.target }),
            patches: tile.passes.last().map(|pass| pass.output.into()).unwrap_or_default(),
            first_row: first_row as u32,
        }
    }

    /// A workgroup writes 64x8 pixels.
    pub fn workgroups(&self) -> [u32; 2] {
        [self.target[2].div_ceil(64), (self.target[3] - self.first_row).div_ceil(8)]
    }
}
