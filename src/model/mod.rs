//! Model files: reading, checking and writing them, and the built-in ones.

mod choice;
mod fault;
mod file;
mod shape;
mod task;
mod weights;
mod write;

use std::collections::BTreeMap;
use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

pub use choice::{BUILT_IN, built_in_names};
pub use shape::{
    Attention, Entry, Exit, GUIDES, HEAD_DIM, Layer, LayerKind, MAX_WIDTH, PATCH_VALUES, Shape, WINDOW,
    WINDOW_TOKENS,
};
pub use task::{Purpose, Task};
pub use weights::{LayerWeights, Linear};
pub use write::model_file;

use crate::Error;

/// Logits are clamped to plus or minus this, so that their `exp` fits f16.
pub const LOGIT_LIMIT: f32 = 10.0;
/// Added to the mean square in every RMS norm.
pub const NORM_EPSILON: f32 = 1e-4;
/// The embed reads `(sample - 0.5) * INPUT_GAIN`.
pub const INPUT_GAIN: f32 = 4.0;
/// The sum of the four head values that cover a sample, times this, is the sample's change.
pub const OUTPUT_GAIN: f32 = 1.0 / 16.0;
/// GELU(x) = x (0.5 + c (GELU_SLOPE - GELU_BEND |c|)), where c is x clamped to plus or minus 2.
pub const GELU_SLOPE: f32 = 0.412_169_8;
pub const GELU_BEND: f32 = 0.081_081_33;

/// Twice the file of the largest supported shape. A mistaken file is not read beyond it.
const MOST_FILE_BYTES: u64 = 256 << 20;

/// A validated network with its weights. Cloning is cheap.
///
/// ```
/// use d4r::Model;
///
/// assert_eq!(Model::built_in("best")?.name(), "best");
/// let from_file = Model::load("models/fast.safetensors")?;
/// let from_memory = Model::from_bytes("mine", std::fs::read("models/fast.safetensors")?)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Model(Arc<Loaded>);

type Bytes = dyn AsRef<[u8]> + Send + Sync;

struct Loaded {
    name: String,
    bytes: Box<Bytes>,
    contents: file::Contents,
    is_built_in: bool,
}

impl Model {
    /// One of the models inside the binary. `photo`, `fast` and `best` are tiers: a
    /// [`Denoiser`](crate::Denoiser) that is opened with one takes that tier's model, or the nearest, for
    /// other tasks too, such as a RAW file. Any other model, such as `raw`, serves its own task only.
    pub fn built_in(name: &str) -> Result<Self, Error> {
        match BUILT_IN.iter().find(|(known, _)| *known == name) {
            Some(&(_, bytes)) => Self::parse(name, Box::new(bytes), true),
            None => Err(Error::Model {
                name: name.to_owned(),
                cause: format!("not a built-in model ({})", built_in_names()),
            }),
        }
    }

    /// Reads a model file, which may then be changed or removed.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let (name, mut bytes) = (path.as_ref().display().to_string(), Vec::new());
        let read = |file: File| {
            bytes.reserve(file.metadata()?.len().min(MOST_FILE_BYTES) as usize);
            file.take(MOST_FILE_BYTES).read_to_end(&mut bytes)
        };
        match File::open(path).and_then(read) {
            Ok(_) => Self::from_bytes(&name, bytes),
            Err(error) => Err(Error::Model { name, cause: error.to_string() }),
        }
    }

    /// Takes a model file that is already in memory. Errors call it `name`.
    pub fn from_bytes(name: &str, bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Result<Self, Error> {
        Self::parse(name, Box::new(bytes), false)
    }

    fn parse(name: &str, bytes: Box<Bytes>, is_built_in: bool) -> Result<Self, Error> {
        let _span = tracing::info_span!("load model", name).entered();
        let name = name.to_owned();
        match file::parse((*bytes).as_ref()) {
            Ok(contents) => Ok(Self(Arc::new(Loaded { name, bytes, contents, is_built_in }))),
            Err(fault) => Err(Error::Model { name, cause: fault.to_string() }),
        }
    }

    /// The built-in name or the path that the model came from.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    pub(crate) fn task(&self) -> Task {
        self.0.contents.task
    }

    pub(crate) fn shape(&self) -> &Shape {
        &self.0.contents.shape
    }

    /// The file's optional metadata: licence, training, scores and the like.
    pub(crate) fn notes(&self) -> &BTreeMap<String, String> {
        &self.0.contents.notes
    }

    pub(crate) fn file_bytes(&self) -> &[u8] {
        (*self.0.bytes).as_ref()
    }

    /// One of the tensors that [`Shape::tensors`] lists, in the file's layout.
    pub(crate) fn tensor(&self, name: &str) -> Vec<f32> {
        self.optional_tensor(name).expect("every tensor of the shape was found at load time")
    }

    /// All of them, in that list's order.
    pub(crate) fn tensors(&self) -> Vec<Vec<f32>> {
        self.shape().tensors().iter().map(|(name, _)| self.tensor(name)).collect()
    }

    fn optional_tensor(&self, name: &str) -> Option<Vec<f32>> {
        let range = self.0.contents.tensors.get(name)?.clone();
        Some(file::values(&self.file_bytes()[range]).map(f32::from).collect())
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Model").field("name", &self.name()).field("shape", self.shape()).finish()
    }
}
