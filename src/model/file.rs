//! Reading and checking a model file.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use half::f16;
use safetensors::{Dtype, SafeTensorError, SafeTensors};

use super::fault::{FileFault, TensorFault};
use super::{GUIDES, Shape, Task};

/// A safetensors file starts with the length of its header.
const LENGTH_BYTES: usize = 8;

/// The table of contents of a file that has passed every check.
pub struct Contents {
    pub task: Task,
    pub shape: Shape,
    /// The optional metadata: everything but the format, its version, the task, the guides and the shape.
    pub notes: BTreeMap<String, String>,
    pub tensors: HashMap<String, Range<usize>>,
}

pub fn values(bytes: &[u8]) -> impl Iterator<Item = f16> {
    bytes.chunks_exact(2).map(|pair| f16::from_le_bytes([pair[0], pair[1]]))
}

pub fn parse(bytes: &[u8]) -> Result<Contents, FileFault> {
    let (header_bytes, header) = SafeTensors::read_metadata(bytes).map_err(|error| explain(bytes, error))?;
    let mut notes: BTreeMap<_, _> =
        header.metadata().iter().flatten().map(|(k, v)| (k.clone(), v.clone())).collect();
    let (task, shape) = take_kind(&mut notes)?;

    let data_start = LENGTH_BYTES + header_bytes;
    let find = |name: &str, expected: Vec<usize>| {
        let info = header.info(name).ok_or(TensorFault::Missing)?;
        let range = data_start + info.data_offsets.0..data_start + info.data_offsets.1;
        if info.dtype != Dtype::F16 {
            Err(TensorFault::Type(info.dtype))
        } else if info.shape != expected {
            Err(TensorFault::Dimensions { found: info.shape.clone(), expected })
        } else if !values(&bytes[range.clone()]).fold(true, |finite, value| finite & value.is_finite()) {
            Err(TensorFault::NonFinite)
        } else {
            Ok(range)
        }
    };
    let mut tensors = HashMap::new();
    for (name, dimensions) in shape.tensors() {
        let range = find(&name, dimensions).map_err(|fault| FileFault::Tensor(name.clone(), fault))?;
        tensors.insert(name, range);
    }
    // A spare tensor means that the shape describes another network than the one trained.
    if let Some(name) = header.offset_keys().into_iter().find(|name| !tensors.contains_key(name)) {
        return Err(FileFault::Tensor(name, TensorFault::Spare));
    }
    Ok(Contents { task, shape, notes, tensors })
}

/// Leaves the free metadata in `notes`.
fn take_kind(notes: &mut BTreeMap<String, String>) -> Result<(Task, Shape), FileFault> {
    if notes.remove("format").as_deref() != Some("d4r") {
        return Err(FileFault::Foreign);
    }
    let mut take = |key| notes.remove(key).ok_or(FileFault::Lacks(key));
    let version = take("format_version")?;
    let (task, is_guided) = match version.as_str() {
        "1" => (Task::Denoise, false),
        "2" | "3" => {
            let name = take("task")?;
            // Only guides take denoising beyond version 1.
            let kinds =
                [(Task::Denoise, true), (Task::Raw, false), (Task::Upscale, false), (Task::Deblur, false)];
            let is_named = |&(task, is_guided): &(Task, bool)| {
                task.name() == name && task.format_version(is_guided) == version
            };
            kinds.into_iter().find(is_named).ok_or(FileFault::Task(name))?
        }
        _ => return Err(FileFault::Version(version)),
    };
    if is_guided
        && let guides = take("guides")?
        && guides != GUIDES.to_string()
    {
        return Err(FileFault::Guides(guides));
    }
    let shape = Shape { is_guided, ..serde_json::from_str(&take("shape")?)? };
    shape.check()?;
    Ok((task, shape))
}

fn explain(bytes: &[u8], error: SafeTensorError) -> FileFault {
    match bytes.get(LENGTH_BYTES) {
        _ if bytes.is_empty() => FileFault::Empty,
        Some(&first) if first != b'{' => FileFault::NotSafetensors,
        _ => FileFault::Damaged(error),
    }
}
