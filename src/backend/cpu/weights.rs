//! A layer's weights, repacked for the CPU kernels.

use std::f32::consts::LOG2_E;
use std::ops::Range;

use super::pairs::{Products, Weights};
use super::parents::ParentMatrix;
use super::product::Packed;
use super::simd::Row;
use crate::Model;
use crate::model::{Attention, Entry, Exit, HEAD_DIM, Layer, Linear, WINDOW_TOKENS};

/// The MLP works on this many hidden channels at a time, which then stay in the first-level cache.
const HIDDEN_SLICE: usize = 96;
/// The same with AMX, which takes 64 at a time.
pub const WIDE_HIDDEN_SLICE: usize = 128;
/// Attention weights below this are dropped: subnormal products are slow on many processors.
const NEGLIGIBLE: f32 = 1e-20;

pub struct PackedLayer {
    pub layer: Layer,
    /// The embed and the head are always in f32.
    pub products: Products,
    pub entry: PackedEntry,
    pub heads: Vec<AttentionHead>,
    /// Includes log2(e), as does the table of a content layer, so that softmax takes powers of two.
    pub q_scale: Vec<f32>,
    pub out: Weights,
    pub out_bias: Vec<f32>,
    pub mlp: Vec<MlpSlice>,
    pub exit: PackedExit,
}

pub enum PackedEntry {
    Tokens,
    /// One for each picture.
    Embed(Vec<Packed>),
    Expand(ParentMatrix),
}

pub enum PackedExit {
    Tokens,
    Merge(ParentMatrix),
    Head(Packed),
}

pub struct AttentionHead {
    /// Q, K and V, or V alone.
    pub qkv: Weights,
    /// One row of queries for each key.
    pub table: Vec<Row>,
}

pub struct MlpSlice {
    pub widen: Weights,
    pub bias: Vec<f32>,
    pub narrow: Weights,
    /// Zeros in all slices but the first.
    pub narrow_bias: Vec<f32>,
}

impl PackedLayer {
    pub fn new(model: &Model, layer: Layer, products: Products) -> Self {
        let weights = model.layer_weights(&layer);
        let kind = layer.kind;
        let pack = |linear: &Linear, outputs: Vec<usize>, inputs: Range<usize>| {
            Weights::new(products, &outputs, inputs, |output, input| linear.weight(output, input))
        };
        let head = |(head, table): (usize, &[f32])| {
            let own = |row: &usize| row / HEAD_DIM % kind.heads() == head;
            let qkv = pack(&weights.qkv, (0..kind.qkv_width()).filter(own).collect(), 0..kind.width);
            AttentionHead { qkv, table: transposed_table(table, kind.attention) }
        };
        let slice = if products.is_split() { WIDE_HIDDEN_SLICE } else { HIDDEN_SLICE };
        let mlp_slice = |first: usize| {
            let hidden = first..kind.hidden.min(first + slice);
            MlpSlice {
                widen: pack(&weights.fc1, hidden.clone().collect(), 0..kind.width),
                bias: weights.fc1.bias[hidden.clone()].to_vec(),
                narrow: pack(&weights.fc2, (0..kind.width).collect(), hidden),
                narrow_bias: if first == 0 { weights.fc2.bias.clone() } else { vec![0.0; kind.width] },
            }
        };
        Self {
            entry: match (kind.entry, &weights.entry[..]) {
                (Entry::Embed { .. }, embed) => PackedEntry::Embed(embed.iter().map(pack_whole).collect()),
                (Entry::Expand { .. }, [expand]) => PackedEntry::Expand(ParentMatrix::new(expand, products)),
                _ => PackedEntry::Tokens,
            },
            heads: weights.table.chunks(WINDOW_TOKENS * WINDOW_TOKENS).enumerate().map(head).collect(),
            q_scale: weights.q_scale.iter().map(|scale| scale * LOG2_E).collect(),
            out: pack(&weights.out, (0..kind.width).collect(), 0..weights.out.inputs),
            mlp: (0..kind.hidden).step_by(slice).map(mlp_slice).collect(),
            exit: match (kind.exit, &weights.exit) {
                (Exit::Head, Some(head)) => PackedExit::Head(pack_whole(head)),
                (Exit::Merge { .. }, Some(merge)) => PackedExit::Merge(ParentMatrix::new(merge, products)),
                _ => PackedExit::Tokens,
            },
            out_bias: weights.out.bias,
            layer,
            products,
        }
    }
}

fn pack_whole(linear: &Linear) -> Packed {
    Packed::new(&Vec::from_iter(0..linear.outputs), 0..linear.inputs, |output, input| {
        linear.weight(output, input)
    })
}

fn transposed_table(table: &[f32], attention: Attention) -> Vec<Row> {
    let prepare = |value: f32| match attention {
        Attention::Positional if value < NEGLIGIBLE => 0.0,
        Attention::Positional => value,
        Attention::Content { .. } => value * LOG2_E,
    };
    let row = |key| Row(std::array::from_fn(|query| prepare(table[query * WINDOW_TOKENS + key])));
    (0..WINDOW_TOKENS).map(row).collect()
}
