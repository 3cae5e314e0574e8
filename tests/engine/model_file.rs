//! Every kind of bad model file is refused with the file's name and the cause.

use std::collections::{BTreeMap, HashMap};

use d4r::{Denoiser, Device, DeviceOptions, Error, Model, Settings};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

const FAST: &[u8] = include_bytes!("../../models/fast.safetensors");

struct Parts {
    metadata: HashMap<String, String>,
    tensors: BTreeMap<String, (Dtype, Vec<usize>, Vec<u8>)>,
}

impl Parts {
    fn set(&mut self, key: &str, value: &str) {
        self.metadata.insert(key.into(), value.into());
    }

    fn tensor(&mut self, name: &str) -> &mut (Dtype, Vec<usize>, Vec<u8>) {
        self.tensors.get_mut(name).unwrap()
    }

    fn reshape(&mut self, key: &str, value: serde_json::Value) {
        let mut shape: serde_json::Value = serde_json::from_str(&self.metadata["shape"]).unwrap();
        shape[key] = value;
        self.set("shape", &shape.to_string());
    }
}

fn edited(edit: impl FnOnce(&mut Parts)) -> Vec<u8> {
    let metadata = SafeTensors::read_metadata(FAST).unwrap().1.metadata().clone().unwrap();
    let tensors = SafeTensors::deserialize(FAST).unwrap().tensors().into_iter();
    let tensors =
        tensors.map(|(name, view)| (name, (view.dtype(), view.shape().to_vec(), view.data().to_vec())));
    let mut parts = Parts { metadata, tensors: tensors.collect() };
    edit(&mut parts);
    let views = parts
        .tensors
        .iter()
        .map(|(name, (dtype, shape, data))| (name, TensorView::new(*dtype, shape.clone(), data).unwrap()));
    safetensors::serialize(views, Some(parts.metadata)).unwrap()
}

fn version_2(task: &str) -> Vec<u8> {
    edited(|parts| {
        parts.metadata.extend([("format_version".into(), "2".into()), ("task".into(), task.into())])
    })
}

fn load(bytes: &[u8]) -> Result<Model, d4r::Error> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("mine.safetensors");
    std::fs::write(&path, bytes).unwrap();
    Model::load(path)
}

#[track_caller]
fn assert_refused(bytes: &[u8], words: &[&str]) {
    let message = load(bytes).unwrap_err().to_string();
    for word in words.iter().chain(&["mine.safetensors"]) {
        assert!(message.contains(word), "`{word}` is not in: {message}");
    }
}

#[test]
fn free_metadata_is_allowed() {
    load(&edited(|parts| parts.set("anything", "at all"))).unwrap();
}

#[test]
fn a_model_serves_its_own_task_only() {
    let mut options = DeviceOptions::default();
    options.device = Device::Cpu;
    let denoise = |file: &[u8]| {
        Denoiser::open(&load(file).unwrap(), &options).unwrap().denoise(&[0u8; 3], 1, 1, &Settings::default())
    };
    for task in ["raw", "upscale"] {
        let error = denoise(&version_2(task)).unwrap_err();
        assert!(matches!(&error, Error::Model { cause, .. } if cause.contains(task)), "{error}");
    }
    // In version 1 the key is free, like any other.
    denoise(&edited(|parts| parts.set("task", "raw"))).unwrap();
}

#[test]
fn the_file_may_change_once_it_is_loaded() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, FAST).unwrap();
    let model = Model::load(&file).unwrap();
    std::fs::write(&file, b"").unwrap();
    let (mut options, settings) = (DeviceOptions::default(), Settings::default());
    options.device = Device::Cpu;
    let [loaded, built_in] = [model, Model::built_in("fast").unwrap()].map(|model| {
        Denoiser::open(&model, &options).unwrap().denoise(&[0.2, 0.5, 0.3], 1, 1, &settings).unwrap()
    });
    assert_eq!(loaded, built_in);
}

#[test]
fn another_format_or_version() {
    assert_refused(&edited(|parts| parts.set("format_version", "4")), &["version 4", "versions 1 to 3"]);
    assert_refused(&version_2("deblur"), &["version 3 for `deblur`"]);
    assert_refused(&edited(|parts| parts.set("format_version", "2")), &["lacks `task`"]);
    assert_refused(&version_2("sharpen"), &["sharpen", "`raw` and `upscale`"]);
    assert_refused(&edited(|parts| parts.set("format", "pt")), &["not a d4r model"]);
    for key in ["format_version", "shape"] {
        assert_refused(&edited(|parts| drop(parts.metadata.remove(key))), &["lacks", key]);
    }
    assert_refused(b"This is a letter, not a network.", &["safetensors format"]);
}

#[test]
fn a_missing_spare_or_misshapen_tensor() {
    let name = "down.1.0.fc1.weight";
    assert_refused(&edited(|parts| drop(parts.tensors.remove(name))), &[name, "missing"]);
    assert_refused(&edited(|parts| parts.tensor(name).1.reverse()), &[name, "[64, 256]", "[256, 64]"]);
    assert_refused(&edited(|parts| parts.tensor(name).0 = Dtype::BF16), &[name, "BF16"]);
    let spare = (Dtype::F16, vec![1], vec![0; 2]);
    assert_refused(&edited(|parts| drop(parts.tensors.insert("spare".into(), spare))), &["`spare`"]);
}

#[test]
fn a_non_finite_value() {
    for value in [half::f16::NAN, half::f16::NEG_INFINITY] {
        let bytes =
            edited(|parts| parts.tensor("head.weight").2[90..92].copy_from_slice(&value.to_le_bytes()));
        assert_refused(&bytes, &["head.weight", "non-finite"]);
    }
}

#[test]
fn a_truncated_file() {
    assert_refused(b"", &["empty"]);
    for length in [1, 8, 100, FAST.len() / 2, FAST.len() - 1] {
        assert_refused(&FAST[..length], &["truncated"]);
    }
}

#[test]
fn a_shape_that_the_engine_cannot_run() {
    use serde_json::json;
    let cases = [
        ("widths", json!([32, 48, 96]), "width 48"),
        ("widths", json!([32, 64, 192]), "width 192"),
        ("widths", json!([]), "0 levels"),
        ("widths", json!([32, 32, 32, 32, 32, 32, 32]), "7 levels"),
        ("down", json!([1, 17, 2]), "17 blocks"),
        ("up", json!([1, 0]), "0 blocks"),
        ("up", json!([1]), "`up` lists 1"),
        ("mlp", json!(3), "`mlp` is 3"),
        ("embed", json!(2), "`embed` is 2"),
        ("head", json!(2), "`head` is 2"),
        ("positional", json!(-1), "not valid"),
        ("window", json!(16), "window"),
    ];
    for (key, value, words) in cases {
        assert_refused(&edited(|parts| parts.reshape(key, value)), &[words]);
    }
}

#[test]
fn a_path_that_is_no_file() {
    let folder = tempfile::tempdir().unwrap();
    for path in [folder.path().to_owned(), folder.path().join("absent")] {
        assert!(Model::load(&path).unwrap_err().to_string().contains(path.to_str().unwrap()));
    }
}

#[test]
fn a_model_with_guides_must_have_four_and_their_matrix() {
    let guided = |guides: Option<&str>| {
        edited(|parts| {
            parts.set("format_version", "3");
            parts.set("task", "denoise");
            guides.into_iter().for_each(|guides| parts.set("guides", guides));
        })
    };
    assert_refused(&guided(None), &["lacks `guides`"]);
    assert_refused(&guided(Some("6")), &["`guides`", "only 4"]);
    assert_refused(&guided(Some("4")), &["guide.weight", "missing"]);
}
