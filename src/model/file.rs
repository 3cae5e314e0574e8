//! Reading and checking a model file.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use half::f16;
use safetensors::{Dtype, SafeTensorError, SafeTensors};

use super::{Shape, Task};

/// A safetensors file starts with the length of its header.
const LENGTH_BYTES: usize = 8;

/// The table of contents of a file that has passed every check.
pub struct Contents {
    pub task: Task,
    pub shape: Shape,
    /// The optional metadata: everything but the format, its version, the task and the shape.
    pub notes: BTreeMap<String, String>,
    pub tensors: HashMap<String, Range<usize>>,
}

pub fn values(bytes: &[u8]) -> impl Iterator<Item = f16> {
    bytes.chunks_exact(2).map(|pair| f16::from_le_bytes([pair[0], pair[1]]))
}

pub fn parse(bytes: &[u8]) -> Result<Contents, String> {
    let (header_bytes, header) = SafeTensors::read_metadata(bytes).map_err(|error| explain(bytes, &error))?;
    let mut notes: BTreeMap<_, _> =
        header.metadata().iter().flatten().map(|(k, v)| (k.clone(), v.clone())).collect();
    let (task, shape) = (take_task(&mut notes)?, take_shape(&mut notes)?);

    let data_start = LENGTH_BYTES + header_bytes;
    let mut tensors = HashMap::new();
    for (name, dimensions) in shape.tensors() {
        let info = header.info(&name).ok_or_else(|| format!("tensor `{name}` is missing"))?;
        if info.dtype != Dtype::F16 {
            return Err(format!("tensor `{name}` is {}, expected F16", info.dtype));
        }
        if info.shape != dimensions {
            return Err(format!("tensor `{name}` has shape {:?}, expected {dimensions:?}", info.shape));
        }
        let range = data_start + info.data_offsets.0..data_start + info.data_offsets.1;
        if !values(&bytes[range.clone()]).fold(true, |finite, value| finite & value.is_finite()) {
            return Err(format!("tensor `{name}` holds a non-finite value"));
        }
        tensors.insert(name, range);
    }
    // A spare tensor means that the shape describes another network than the one trained.
    if let Some(name) = header.offset_keys().iter().find(|name| !tensors.contains_key(*name)) {
        return Err(format!("tensor `{name}` does not belong to a network of the file's shape"));
    }
    Ok(Contents { task, shape, notes, tensors })
}

fn take_task(notes: &mut BTreeMap<String, String>) -> Result<Task, String> {
    if notes.remove("format").as_deref() != Some("d4r") {
        return Err("not a d4r model: its metadata lacks `format` = `d4r`".into());
    }
    match notes.remove("format_version").ok_or("its metadata lacks `format_version`")?.as_str() {
        "1" => Ok(Task::Denoise),
        "2" => {
            let name = notes.remove("task").ok_or("its metadata lacks `task`, which version 2 needs")?;
            let task = [Task::Raw, Task::Upscale].into_iter().find(|task| task.name() == name);
            task.ok_or_else(|| format!("its `task` is {name:?}; version 2 is for `raw` and `upscale`"))
        }
        other => Err(format!("format version {other} is not supported; this d4r reads versions 1 and 2")),
    }
}

fn take_shape(notes: &mut BTreeMap<String, String>) -> Result<Shape, String> {
    let json = notes.remove("shape").ok_or("its metadata lacks `shape`")?;
    let shape: Shape =
        serde_json::from_str(&json).map_err(|error| format!("its `shape` is not valid: {error}"))?;
    shape.check().map_err(|reason| format!("unsupported shape: {reason}"))?;
    Ok(shape)
}

fn explain(bytes: &[u8], error: &SafeTensorError) -> String {
    if bytes.is_empty() {
        return "the file is empty".into();
    }
    if bytes.get(LENGTH_BYTES).is_some_and(|&first| first != b'{') {
        return "not a model file: expected the safetensors format".into();
    }
    format!("the file is truncated or damaged ({error})")
}
