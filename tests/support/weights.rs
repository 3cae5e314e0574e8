//! Model files, read and written without the library's help, and models with random weights.

use std::collections::{BTreeMap, HashMap};

use half::f16;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::{Deserialize, Serialize};

use super::golden::repository_path;
use super::random::Random;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Shape {
    pub widths: Vec<usize>,
    pub down: Vec<usize>,
    pub up: Vec<usize>,
    pub positional: usize,
    pub mlp: usize,
    pub embed: usize,
    pub head: usize,
    pub qk_norm: bool,
}

impl Shape {
    pub fn new(widths: &[usize], down: &[usize], up: &[usize]) -> Self {
        let [widths, down, up] = [widths, down, up].map(<[usize]>::to_vec);
        Self { widths, down, up, positional: 0, mlp: 4, embed: 4, head: 4, qk_norm: true }
    }
}

#[derive(Clone)]
pub struct Parameter {
    pub dimensions: Vec<usize>,
    /// Each is exact in f16.
    pub values: Vec<f32>,
}

#[derive(Clone)]
pub struct Weights {
    pub shape: Shape,
    pub tensors: BTreeMap<String, Parameter>,
}

impl Weights {
    pub fn built_in(name: &str) -> Self {
        let file = std::fs::read(repository_path(&format!("models/{name}.safetensors"))).unwrap();
        let (_, header) = SafeTensors::read_metadata(&file).unwrap();
        let shape = serde_json::from_str(&header.metadata().as_ref().unwrap()["shape"]).unwrap();
        let tensors = SafeTensors::deserialize(&file).unwrap().tensors().into_iter().map(|(name, view)| {
            let values = bytemuck::pod_collect_to_vec::<u8, f16>(view.data()).into_iter().map(f32::from);
            (name, Parameter { dimensions: view.shape().to_vec(), values: values.collect() })
        });
        Self { shape, tensors: tensors.collect() }
    }

    /// Every stage changes the result well beyond f16's error, and activations stay small.
    pub fn random(shape: &Shape, seed: u64) -> Self {
        let mut maker = Maker { random: Random::new(seed), tensors: BTreeMap::new() };
        let finest = shape.widths[0];
        maker.uniform("embed.weight", &[finest, 3, 4, 4], 0.0, 0.25);
        maker.uniform("embed.bias", &[finest], 0.0, 0.3);
        maker.uniform("hint.weight", &[finest, 2], 0.0, 0.5);
        // The residual stream grows with depth; this keeps the change near a twentieth of white.
        let blocks: usize = shape.down.iter().chain(&shape.up).sum();
        maker.uniform("head.weight", &[finest, 3, 4, 4], 0.0, (0.8 / (finest * (1 + blocks)) as f32).sqrt());
        for (level, pair) in shape.widths.windows(2).enumerate() {
            maker.linear(&format!("merge.{level}"), pair[1], 4 * pair[0], 0.8);
            maker.linear(&format!("expand.{level}"), 4 * pair[0], pair[1], 1.0);
        }
        for (side, stages) in [("down", &shape.down), ("up", &shape.up)] {
            for (level, &blocks) in stages.iter().enumerate() {
                (0..blocks).for_each(|block| maker.block(&format!("{side}.{level}.{block}"), shape, level));
            }
        }
        Self { shape: shape.clone(), tensors: maker.tensors }
    }

    pub fn file_bytes(&self) -> Vec<u8> {
        let halves = |tensor: &Parameter| tensor.values.iter().map(|&value| f16::from_f32(value)).collect();
        let data: Vec<Vec<f16>> = self.tensors.values().map(halves).collect();
        let views = self.tensors.iter().zip(&data).map(|((name, tensor), data)| {
            (
                name,
                TensorView::new(Dtype::F16, tensor.dimensions.clone(), bytemuck::cast_slice(data)).unwrap(),
            )
        });
        let shape = serde_json::to_string(&self.shape).unwrap();
        let metadata = [("format", "d4r"), ("format_version", "1"), ("shape", &shape)];
        let metadata = HashMap::from(metadata.map(|(key, value)| (key.to_owned(), value.to_owned())));
        safetensors::serialize(views, Some(metadata)).unwrap()
    }

    pub fn model(&self) -> d4r::Model {
        d4r::Model::from_bytes("test", self.file_bytes()).unwrap()
    }
}

struct Maker {
    random: Random,
    tensors: BTreeMap<String, Parameter>,
}

impl Maker {
    fn uniform(&mut self, name: &str, dimensions: &[usize], centre: f32, reach: f32) {
        let draw = |_| f16::from_f32(centre + reach * self.random.signed()).to_f32();
        let values = (0..dimensions.iter().product()).map(draw).collect();
        self.tensors.insert(name.to_owned(), Parameter { dimensions: dimensions.to_vec(), values });
    }

    /// Outputs are about `gain` times as large as inputs.
    fn matrix(&mut self, name: &str, outputs: usize, inputs: usize, gain: f32) {
        self.uniform(&format!("{name}.weight"), &[outputs, inputs], 0.0, gain * (3.0 / inputs as f32).sqrt());
    }

    fn linear(&mut self, name: &str, outputs: usize, inputs: usize, gain: f32) {
        self.matrix(name, outputs, inputs, gain);
        self.uniform(&format!("{name}.bias"), &[outputs], 0.0, 0.3);
    }

    fn block(&mut self, name: &str, shape: &Shape, level: usize) {
        let (width, positional) = (shape.widths[level], level < shape.positional);
        let heads = (width / 32).max(2);
        self.matrix(&format!("{name}.qkv"), heads * if positional { 32 } else { 96 }, width, 1.1);
        // Some logits pass the clamp at each end.
        self.uniform(&format!("{name}.position"), &[heads, 15, 15], 0.0, 12.0);
        if shape.qk_norm && !positional {
            self.uniform(&format!("{name}.q_gain"), &[32], 1.3, 0.8);
        }
        self.linear(&format!("{name}.out"), width, heads * 32, 0.7);
        self.linear(&format!("{name}.fc1"), shape.mlp * width, width, 1.2);
        self.linear(&format!("{name}.fc2"), width, shape.mlp * width, 0.7);
    }
}
