//! A layer's weights as f32 matrices, with everything that the host can work out beforehand.

use super::Model;
use super::shape::{Attention, Entry, Exit, GUIDES, HEAD_DIM, Layer, PATCH_VALUES, WINDOW, WINDOW_TOKENS};

/// `output[o] = bias[o] + sum over i of weights[o * inputs + i] * input[i]`.
#[derive(Clone, Debug)]
pub struct Linear {
    pub outputs: usize,
    pub inputs: usize,
    pub weights: Vec<f32>,
    /// Zeros where the file has no bias.
    pub bias: Vec<f32>,
}

impl Linear {
    pub fn weight(&self, output: usize, input: usize) -> f32 {
        self.weights[output * self.inputs + input]
    }
}

/// What a back end repacks for its kernels. Patches are ordered [y, x, RGB], the 2x2 tokens of a
/// merge or an expand [y, x, channel], and the tokens of a window row by row.
#[derive(Clone, Debug)]
pub struct LayerWeights {
    /// The expand, or the embed's matrix for each picture. The first has the bias, which for the embed is the
    /// blind one: see [`Model::embed_bias`].
    pub entry: Vec<Linear>,
    /// Outputs are [Q/K/V, head, dimension]; a positional layer has V alone.
    pub qkv: Linear,
    /// What Q is multiplied by, after its norm if there is one: the gain times 1/sqrt(32).
    pub q_scale: Vec<f32>,
    /// [head, query, key]: added to the logits, or in a positional layer the attention itself.
    pub table: Vec<f32>,
    pub out: Linear,
    pub fc1: Linear,
    pub fc2: Linear,
    /// The merge or the head.
    pub exit: Option<Linear>,
}

impl Model {
    pub(crate) fn layer_weights(&self, layer: &Layer) -> LayerWeights {
        let Layer { name, level, kind, .. } = layer;
        let gain = self.optional_tensor(&format!("{name}.q_gain")).unwrap_or_else(|| vec![1.0; HEAD_DIM]);
        LayerWeights {
            entry: match kind.entry {
                Entry::Tokens => Vec::new(),
                Entry::Embed { .. } => self.embed(kind.width),
                Entry::Expand { parent_width } => vec![self.linear(&format!("expand.{level}"), parent_width)],
            },
            qkv: self.linear(&format!("{name}.qkv"), kind.width),
            q_scale: gain.iter().map(|gain| gain / (HEAD_DIM as f32).sqrt()).collect(),
            table: position_table(&self.tensor(&format!("{name}.position")), kind.attention),
            out: self.linear(&format!("{name}.out"), kind.heads() * HEAD_DIM),
            fc1: self.linear(&format!("{name}.fc1"), kind.width),
            fc2: self.linear(&format!("{name}.fc2"), kind.hidden),
            exit: match kind.exit {
                Exit::Tokens => None,
                Exit::Merge { .. } => Some(self.linear(&format!("merge.{level}"), 4 * kind.width)),
                Exit::Head => Some(self.head(kind.width)),
            },
        }
    }

    /// The embed's bias for a noise deviation on the 0..1 scale, or for 0, which means blind.
    pub(crate) fn embed_bias(&self, sigma: f32) -> Vec<f32> {
        let mut bias = self.tensor("embed.bias");
        if sigma > 0.0 {
            let level = (sigma.max(1e-3) * 20.0).ln();
            for (bias, hint) in bias.iter_mut().zip(self.tensor("hint.weight").chunks_exact(2)) {
                *bias += hint[0] + hint[1] * level;
            }
        }
        bias
    }

    fn linear(&self, name: &str, inputs: usize) -> Linear {
        let weights = self.tensor(&format!("{name}.weight"));
        let outputs = weights.len() / inputs;
        let bias = self.optional_tensor(&format!("{name}.bias")).unwrap_or_else(|| vec![0.0; outputs]);
        Linear { outputs, inputs, weights, bias }
    }

    /// A guide enters as its difference from the estimate. With its matrix taken off the estimate's, the
    /// kernels read all pictures alike.
    fn embed(&self, width: usize) -> Vec<Linear> {
        let matrix = |planar: &[f32], picture: usize, pictures: usize, bias: Vec<f32>| {
            let weight = |at| planar[planar_index(at / PATCH_VALUES * pictures + picture, at % PATCH_VALUES)];
            Linear {
                outputs: width,
                inputs: PATCH_VALUES,
                weights: (0..width * PATCH_VALUES).map(weight).collect(),
                bias,
            }
        };
        let mut own = matrix(&self.tensor("embed.weight"), 0, 1, self.embed_bias(0.0));
        let of_guides = |planar: Vec<f32>| {
            (0..GUIDES).map(|guide| matrix(&planar, guide, GUIDES, vec![0.0; width])).collect()
        };
        let guides: Vec<Linear> = self.optional_tensor("guide.weight").map(of_guides).unwrap_or_default();
        for guide in &guides {
            own.weights.iter_mut().zip(&guide.weights).for_each(|(own, guide)| *own -= guide);
        }
        [vec![own], guides].concat()
    }

    fn head(&self, width: usize) -> Linear {
        let planar = self.tensor("head.weight");
        let weights =
            (0..PATCH_VALUES * width).map(|at| planar[planar_index(at % width, at / width)]).collect();
        Linear { outputs: PATCH_VALUES, inputs: width, weights, bias: vec![0.0; PATCH_VALUES] }
    }
}

/// Where a [y, x, RGB] patch value lies in a [channel, RGB, y, x] tensor.
fn planar_index(channel: usize, value: usize) -> usize {
    channel * PATCH_VALUES + value % 3 * 16 + value / 3
}

fn position_table(position: &[f32], attention: Attention) -> Vec<f32> {
    const OFFSETS: usize = 2 * WINDOW - 1;
    let offset = |query: usize, key: usize| query + WINDOW - 1 - key;
    let mut table = Vec::new();
    for head in position.chunks_exact(OFFSETS * OFFSETS) {
        for query in 0..WINDOW_TOKENS {
            let mut row: [f32; WINDOW_TOKENS] = std::array::from_fn(|key| {
                head[offset(query / WINDOW, key / WINDOW) * OFFSETS + offset(query % WINDOW, key % WINDOW)]
            });
            if attention == Attention::Positional {
                softmax(&mut row);
            }
            table.extend(row);
        }
    }
    table
}

fn softmax(row: &mut [f32]) {
    let peak = row.iter().copied().fold(f32::MIN, f32::max);
    row.iter_mut().for_each(|value| *value = (*value - peak).exp());
    let sum: f32 = row.iter().sum();
    row.iter_mut().for_each(|value| *value /= sum);
}
