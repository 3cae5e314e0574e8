//! Writes a model file.

use std::collections::BTreeMap;

use half::f16;
use serde_json::json;

use super::{GUIDES, Shape, Task};

/// `tensors` are in the order of [`Shape::tensors`]. The header is written here because the safetensors
/// crate orders metadata at random, and one seed should give one file.
pub fn model_file(
    task: Task,
    shape: &Shape,
    tensors: &[Vec<f32>],
    notes: &BTreeMap<String, String>,
) -> Vec<u8> {
    let mut metadata = json!(notes);
    metadata["format"] = json!("d4r");
    metadata["format_version"] = json!(task.format_version(shape.is_guided));
    if shape.is_guided {
        metadata["guides"] = json!(GUIDES.to_string());
    }
    if task != Task::Denoise || shape.is_guided {
        metadata["task"] = json!(task.name());
    }
    metadata["shape"] = json!(json!(shape).to_string());
    let (mut header, mut data) = (json!({ "__metadata__": metadata }), Vec::new());
    for ((name, dimensions), values) in shape.tensors().into_iter().zip(tensors) {
        let start = data.len();
        data.extend(values.iter().flat_map(|&value| f16::from_f32(value).to_le_bytes()));
        header[name] = json!({ "dtype": "F16", "shape": dimensions, "data_offsets": [start, data.len()] });
    }
    let mut header = header.to_string().into_bytes();
    header.resize(header.len().next_multiple_of(8), b' ');
    [&(header.len() as u64).to_le_bytes()[..], &header, &data].concat()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Model;

    #[test]
    fn a_file_of_each_task_reads_back() {
        let plain = [Task::Denoise, Task::Raw, Task::Upscale, Task::Deblur].map(|task| (task, "fast"));
        for (task, name) in plain.into_iter().chain([(Task::Denoise, "video-fast")]) {
            let own = Model::built_in(name).unwrap();
            let copy = Model::from_bytes("copy", model_file(task, own.shape(), &own.tensors(), own.notes()))
                .unwrap();
            assert_eq!((copy.task(), copy.shape(), copy.notes()), (task, own.shape(), own.notes()));
            assert!(copy.tensors() == own.tensors());
        }
    }
}
