//! Why a file is no usable model.

use safetensors::Dtype;

use super::shape::{GUIDES, MAX_LEVELS, MAX_STAGE_BLOCKS, MAX_WIDTH};

#[derive(Debug, thiserror::Error)]
pub enum FileFault {
    #[error("the file is empty")]
    Empty,
    #[error("not a model file: expected the safetensors format")]
    NotSafetensors,
    #[error("the file is truncated or damaged ({0})")]
    Damaged(safetensors::SafeTensorError),
    #[error("not a d4r model: its metadata lacks `format` = `d4r`")]
    Foreign,
    #[error("its metadata lacks `{0}`")]
    Lacks(&'static str),
    #[error("format version {0} is not supported; this d4r reads versions 1 to 3")]
    Version(String),
    #[error(
        "its `task` is {0:?}; version 2 is for `raw` and `upscale`, and version 3 for `deblur` and for `denoise` with guides"
    )]
    Task(String),
    #[error("its `guides` is {0:?}, and only {GUIDES} is supported")]
    Guides(String),
    #[error("its `shape` is not valid: {0}")]
    ShapeSyntax(#[from] serde_json::Error),
    #[error("unsupported shape: {0}")]
    Shape(#[from] ShapeFault),
    #[error("tensor `{0}` {1}")]
    Tensor(String, TensorFault),
}

#[derive(Debug, thiserror::Error)]
pub enum TensorFault {
    #[error("is missing")]
    Missing,
    #[error("is {0}, expected F16")]
    Type(Dtype),
    #[error("has shape {found:?}, expected {expected:?}")]
    Dimensions { found: Vec<usize>, expected: Vec<usize> },
    #[error("holds a non-finite value")]
    NonFinite,
    #[error("does not belong to a network of the file's shape")]
    Spare,
}

/// Why the engine cannot run a shape.
#[derive(Debug, thiserror::Error)]
pub enum ShapeFault {
    #[error("it has {0} levels, and 1 to {MAX_LEVELS} are supported")]
    Levels(usize),
    #[error("width {0} is not a multiple of 32 from 32 to {MAX_WIDTH}")]
    Width(usize),
    #[error("`{field}` lists {found} stages, and {levels} levels need {expected}")]
    Stages { field: &'static str, found: usize, levels: usize, expected: usize },
    #[error("`{field}` has a stage of {blocks} blocks, and 1 to {MAX_STAGE_BLOCKS} are supported")]
    Blocks { field: &'static str, blocks: usize },
    #[error("`mlp` is {0}, and 2 or 4 is supported")]
    Mlp(usize),
    #[error("`{field}` is {side}, and only 4 is supported")]
    PatchSide { field: &'static str, side: usize },
}
