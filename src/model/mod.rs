//! Model files: reading, checking and writing them, and the built-in ones.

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

pub use shape::{
    Attention, Entry, Exit, HEAD_DIM, Layer, LayerKind, MAX_WIDTH, PATCH_VALUES, Shape, WINDOW, WINDOW_TOKENS,
};
pub use task::Task;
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

/// The denoising models are named for their tiers. Another task's are named `TASK-TIER`, and plain `TASK`
/// serves each tier that has none of its own.
pub static BUILT_IN: &[(&str, &[u8])] = &[
    ("photo", include_bytes!("../../models/photo.safetensors")),
    ("fast", include_bytes!("../../models/fast.safetensors")),
    ("best", include_bytes!("../../models/best.safetensors")),
    #[cfg(feature = "raw")]
    ("raw", include_bytes!("../../models/raw.safetensors")),
    #[cfg(feature = "raw")]
    ("raw-fast", include_bytes!("../../models/raw-fast.safetensors")),
    ("upscale", include_bytes!("../../models/upscale.safetensors")),
    ("upscale-fast", include_bytes!("../../models/upscale-fast.safetensors")),
];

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

    /// The model that does `task` for whoever chose this one.
    pub(crate) fn for_task(&self, task: Task, is_x_trans: bool) -> Result<Self, Error> {
        self.check_task(task)?;
        if self.task() == task {
            let cause = "it is for Bayer sensors only, and this one is X-Trans: use the model raw".into();
            let refusal = Error::Model { name: self.name().to_owned(), cause };
            return if self.serves(task, is_x_trans) { Ok(self.clone()) } else { Err(refusal) };
        }
        let own = Self::built_in(&format!("{}-{}", task.name(), self.name()));
        own.ok().filter(|own| own.serves(task, is_x_trans)).map_or_else(|| Self::built_in(task.name()), Ok)
    }

    /// The weights that a job of this task may use. A RAW file takes a model of its own first.
    pub(crate) fn files_for(&self, task: Task) -> impl Iterator<Item = &[u8]> {
        let is_used = move |name: &str| {
            [task, Task::Raw]
                .map(Task::name)
                .iter()
                .any(|task| name == *task || name == format!("{task}-{}", self.name()))
        };
        let others = BUILT_IN.iter().filter(move |(name, _)| self.is_tier() && is_used(name));
        others.map(|(_, file)| *file).chain([self.file_bytes()])
    }

    /// A path could tell others about the user's disk, so a file is named by its checksum.
    pub(crate) fn public_name(&self) -> String {
        if self.0.is_built_in {
            self.name().into()
        } else {
            format!("CRC-32 {:08x}", crc32fast::hash(self.file_bytes()))
        }
    }

    fn is_tier(&self) -> bool {
        self.0.is_built_in && self.task() == Task::Denoise
    }

    /// The model that a tier borrows for `task`, if it has none of its own.
    pub(crate) fn stand_in_for(&self, task: Task) -> Option<&'static str> {
        let own = format!("{}-{}", task.name(), self.name());
        let borrows =
            self.is_tier() && task != Task::Denoise && BUILT_IN.iter().all(|(name, _)| *name != own);
        (borrows && self.name() != "photo").then(|| task.name())
    }

    fn serves(&self, task: Task, is_x_trans: bool) -> bool {
        self.task() == task && !(is_x_trans && self.notes().get("sensors").is_some_and(|it| it == "bayer"))
    }

    /// Whether [`for_task`](Self::for_task) has a model to give.
    pub(crate) fn check_task(&self, wanted: Task) -> Result<(), Error> {
        if self.is_tier() || self.task() == wanted {
            return Ok(());
        }
        let cause =
            format!("its task is `{}`, and this needs a `{}` model", self.task().name(), wanted.name());
        Err(Error::Model { name: self.name().to_owned(), cause })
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

pub fn built_in_names() -> String {
    BUILT_IN.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tier_serves_every_task_and_any_other_model_its_own() {
        for task in [Task::Raw, Task::Upscale] {
            let chosen = |tier| Model::built_in(tier).unwrap().for_task(task, false).unwrap();
            assert!(["photo", "fast", "best"].iter().all(|tier| chosen(tier).task() == task));
            assert_eq!(chosen("best").name(), task.name());
            assert!(chosen("photo").for_task(Task::Denoise, false).is_err());
            let namesake = Model::from_bytes("photo", BUILT_IN[0].1).unwrap();
            assert!(namesake.for_task(task, false).is_err());
        }
    }

    #[test]
    fn each_built_in_model_is_the_one_that_its_name_promises() {
        for (name, _) in BUILT_IN {
            if let Some((_, tier)) = name.split_once('-') {
                let task = Model::built_in(name).unwrap().task();
                assert_eq!(Model::built_in(tier).unwrap().for_task(task, false).unwrap().name(), *name);
            }
        }
    }

    #[test]
    fn a_model_for_bayer_sensors_gets_no_x_trans_mosaic() {
        let for_x_trans = |name| Model::built_in(name).unwrap().for_task(Task::Raw, true);
        assert_eq!(for_x_trans("fast").unwrap().name(), "raw");
        assert!(for_x_trans("raw-fast").unwrap_err().to_string().contains("Bayer sensors only"));
    }
}
