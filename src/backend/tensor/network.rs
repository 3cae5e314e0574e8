//! The network's forward pass, for a batch of pictures of one size. Tokens are [picture, y, x, channel].

use super::{Norm, Product, Result, RowMaps, Strides, Tensor, TensorKernels, View, Weights};
use crate::model::{
    Attention, Entry, Exit, HEAD_DIM, INPUT_GAIN, LOGIT_LIMIT, Layer, LayerKind, PATCH_VALUES, WINDOW_TOKENS,
};

/// Values in one head's [query, key] table.
pub const TABLE: usize = WINDOW_TOKENS * WINDOW_TOKENS;

#[derive(Clone, Copy)]
pub struct Network<'a> {
    pub kernels: &'a dyn TensorKernels,
    pub layers: &'a [Layer],
    pub weights: &'a Weights,
    pub maps: &'a RowMaps,
}

/// What a layer computed on its way, for the backward pass.
pub struct Trace {
    /// The input of the embed or the expand.
    pub entry: Option<Tensor>,
    pub attention: AttentionTrace,
    pub mlp: MlpTrace,
    /// The input of the merge or the head.
    pub exit: Option<Tensor>,
}

pub struct AttentionTrace {
    pub input: Tensor,
    pub normalised: Tensor,
    /// Before the norm of Q and K.
    pub qkv: Tensor,
    /// [window, token, Q/K/V, head, dimension], after that norm.
    pub windows: Tensor,
    /// This and `shares` are [window, head, query, key]; positional attention has one window for all.
    pub logits: Tensor,
    pub shares: Tensor,
    pub mixed: Tensor,
}

pub struct MlpTrace {
    pub input: Tensor,
    pub normalised: Tensor,
    pub hidden: Tensor,
    pub activated: Tensor,
}

/// Where the matrices of each window and head lie.
pub struct Heads {
    pub batch: [usize; 2],
    /// Values of all heads of one token.
    pub width: usize,
    /// These three are within [`AttentionTrace::windows`].
    pub query: Strides,
    pub key: Strides,
    pub value: Strides,
    pub shares: Strides,
    /// Within [window, token, head, dimension].
    pub mixed: Strides,
    pub logit_scale: f32,
    pub logit_limit: f32,
}

impl Heads {
    pub fn new(kind: &LayerKind, windows: &Tensor) -> Self {
        let (heads, pitch, positional) =
            (kind.heads(), kind.qkv_width(), kind.attention == Attention::Positional);
        let width = heads * HEAD_DIM;
        let part = |pitch, offset| Strides {
            offset,
            ..Strides::rows(pitch).batched([WINDOW_TOKENS * pitch, HEAD_DIM])
        };
        Self {
            batch: [windows.len() / (WINDOW_TOKENS * pitch), heads],
            width,
            query: part(pitch, 0),
            key: part(pitch, width),
            value: part(pitch, pitch - width),
            shares: Strides::rows(WINDOW_TOKENS).batched([if positional { 0 } else { heads * TABLE }, TABLE]),
            mixed: part(width, 0),
            logit_scale: (HEAD_DIM as f32).sqrt().recip(),
            logit_limit: if positional { f32::MAX } else { LOGIT_LIMIT },
        }
    }

    /// The dot product of each token of `left` with each of `right`.
    pub fn pairs<'a>(&self, left: View<'a>, right: View<'a>) -> Product<'a> {
        let right = right.strides.transposed().of(right.tensor);
        Product { batch: self.batch, ..Product::new([WINDOW_TOKENS, HEAD_DIM, WINDOW_TOKENS], left, right) }
    }

    /// A 64x64 matrix times the tokens.
    pub fn mix<'a>(&self, matrix: View<'a>, tokens: View<'a>) -> Product<'a> {
        Product {
            batch: self.batch,
            ..Product::new([WINDOW_TOKENS, WINDOW_TOKENS, HEAD_DIM], matrix, tokens)
        }
    }
}

/// Samples with white at 1, as the embed reads them.
pub fn embed_input(samples: &[f32]) -> Vec<f32> {
    samples.iter().map(|sample| (sample - 0.5) * INPUT_GAIN).collect()
}

impl Network<'_> {
    /// Takes pixels from [`embed_input`], and the embed's bias for each picture. Gives the sums
    /// of the head's values. `after_layer` gets each layer's trace.
    pub fn forward(
        &self,
        pixels: &Tensor,
        embed_bias: &Tensor,
        mut after_layer: impl FnMut(Trace),
    ) -> Result<Tensor> {
        let Self { kernels, maps, .. } = *self;
        let mut skips = Vec::new();
        let mut x = kernels.gather(&maps.embed, pixels, 3, None)?;
        for (index, layer @ Layer { level, kind, .. }) in self.layers.iter().enumerate() {
            let (tokens, entry) = match kind.entry {
                Entry::Tokens => (x, None),
                Entry::Embed { .. } => (self.embed(&x, embed_bias, kind.width)?, Some(x)),
                Entry::Expand { parent_width } => {
                    let children = self.linear(&format!("expand.{level}"), &x, parent_width, None)?;
                    (
                        kernels.gather(&maps.expand[*level], &children, kind.width, skips.pop().as_ref())?,
                        Some(x),
                    )
                }
            };
            let (tokens, attention) = self.attend(index, layer, tokens)?;
            let (tokens, mlp) = self.feed_forward(layer, tokens)?;
            let exit;
            (x, exit) = match kind.exit {
                Exit::Tokens => (tokens, None),
                Exit::Head => (self.linear("head", &tokens, kind.width, None)?, Some(tokens)),
                Exit::Merge { .. } => {
                    let children = kernels.gather(&maps.merge[*level], &tokens, kind.width, None)?;
                    skips.push(tokens);
                    (self.linear(&format!("merge.{level}"), &children, 4 * kind.width, None)?, Some(children))
                }
            };
            after_layer(Trace { entry, attention, mlp, exit });
        }
        kernels.gather(&maps.head, &x, 3, None)
    }

    /// `x` times the matrix of `name`, plus its bias if it has one, plus `residual`.
    fn linear(&self, name: &str, x: &Tensor, inputs: usize, residual: Option<&Tensor>) -> Result<Tensor> {
        let weight = self.weights.get(name, "weight");
        let (across, outputs) = (Strides::rows(inputs), weight.len() / inputs);
        let mut product =
            Product::new([x.len() / inputs, inputs, outputs], across.of(x), across.transposed().of(weight));
        product.addends.extend(self.weights.find(name, "bias").map(|bias| Strides::rows(0).of(bias)));
        product.addends.extend(residual.map(|residual| Strides::rows(outputs).of(residual)));
        product.compute(self.kernels)
    }

    fn embed(&self, patches: &Tensor, bias: &Tensor, width: usize) -> Result<Tensor> {
        let (pictures, across) = (bias.len() / width, Strides::rows(PATCH_VALUES));
        let picture = patches.len() / pictures;
        let weight = across.transposed().of(self.weights.get("embed", "weight"));
        Product {
            batch: [pictures, 1],
            addends: vec![Strides::rows(0).batched([width, 0]).of(bias)],
            ..Product::new(
                [picture / PATCH_VALUES, PATCH_VALUES, width],
                across.batched([picture, 0]).of(patches),
                weight,
            )
        }
        .compute(self.kernels)
    }

    pub fn query_key_norm(&self, layer: &Layer) -> Option<Norm<'_>> {
        self.weights.find(&layer.name, "q_gain").map(|gain| Norm::queries_and_keys(layer.kind.heads(), gain))
    }

    fn attend(&self, index: usize, layer: &Layer, input: Tensor) -> Result<(Tensor, AttentionTrace)> {
        let (Self { kernels, maps, .. }, Layer { name, kind, .. }) = (*self, layer);
        let normalised = kernels.norm(Norm::rows(kind.width, None), &input)?;
        let qkv = self.linear(&format!("{name}.qkv"), &normalised, kind.width, None)?;
        let balanced = self.query_key_norm(layer).map(|norm| kernels.norm(norm, &qkv)).transpose()?;
        let windows = kernels.gather(
            &maps.into_windows[index],
            balanced.as_ref().unwrap_or(&qkv),
            kind.qkv_width(),
            None,
        )?;

        let heads = Heads::new(kind, &windows);
        let table = kernels.gather(&maps.table, self.weights.get(name, "position"), 1, None)?;
        let logits = match kind.attention {
            Attention::Positional => table,
            Attention::Content { .. } => Product {
                scale: heads.logit_scale,
                addends: vec![heads.shares.batched([0, TABLE]).of(&table)],
                ..heads.pairs(heads.query.of(&windows), heads.key.of(&windows))
            }
            .compute(kernels)?,
        };
        let shares = kernels.softmax(&logits, WINDOW_TOKENS, heads.logit_limit)?;
        let mut mixed = kernels.empty(heads.batch[0] * WINDOW_TOKENS * heads.width)?;
        kernels.multiply(
            &heads.mix(heads.shares.of(&shares), heads.value.of(&windows)),
            &mut mixed,
            heads.mixed,
        )?;

        let mixed = kernels.gather(&maps.from_windows[index], &mixed, heads.width, None)?;
        let output = self.linear(&format!("{name}.out"), &mixed, heads.width, Some(&input))?;
        Ok((output, AttentionTrace { input, normalised, qkv, windows, logits, shares, mixed }))
    }

    fn feed_forward(&self, Layer { name, kind, .. }: &Layer, input: Tensor) -> Result<(Tensor, MlpTrace)> {
        let normalised = self.kernels.norm(Norm::rows(kind.width, None), &input)?;
        let hidden = self.linear(&format!("{name}.fc1"), &normalised, kind.width, None)?;
        let activated = self.kernels.gelu(&hidden)?;
        let output = self.linear(&format!("{name}.fc2"), &activated, kind.hidden, Some(&input))?;
        Ok((output, MlpTrace { input, normalised, hidden, activated }))
    }
}
