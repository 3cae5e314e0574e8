//! The network's backward pass. `dx` stands for the loss's gradient with respect to `x`.

use crate::backend::tensor::network::{AttentionTrace, Heads, MlpTrace, Network, TABLE, Trace};
use crate::backend::tensor::{Norm, Product, Result, RowMaps, Strides, Tensor, Weights};
use crate::model::{Attention, Entry, Exit, Layer, PATCH_VALUES, WINDOW_TOKENS};

pub struct Backward<'a> {
    network: Network<'a>,
    /// The network's row maps in the backward direction.
    back: &'a RowMaps,
    gradients: Weights,
}

impl<'a> Backward<'a> {
    pub fn new(network: Network<'a>, back: &'a RowMaps) -> Self {
        Self { network, back, gradients: Weights::default() }
    }

    /// The gradient of every tensor, from that of the forward pass's result. `hints` has the hint's
    /// two inputs for each picture.
    pub fn run(mut self, traces: Vec<Trace>, hints: &Tensor, d_change: &Tensor) -> Result<Weights> {
        let (Network { kernels, layers, .. }, back) = (self.network, self.back);
        let mut d_skips = Vec::new();
        let mut dx = kernels.gather(&back.head, d_change, 3, None)?;
        for (index, (layer @ Layer { level, kind, .. }, trace)) in layers.iter().zip(traces).enumerate().rev()
        {
            if let Some(input) = &trace.exit {
                dx = match kind.exit {
                    Exit::Merge { .. } => {
                        let d_children =
                            self.linear(&format!("merge.{level}"), input, 4 * kind.width, &dx)?;
                        kernels.gather(
                            &back.merge[*level],
                            &d_children,
                            kind.width,
                            d_skips.pop().as_ref(),
                        )?
                    }
                    _ => self.linear("head", input, kind.width, &dx)?,
                };
            }
            dx = self.feed_forward(layer, trace.mlp, &dx)?;
            dx = self.attend(index, layer, trace.attention, &dx)?;
            match (kind.entry, &trace.entry) {
                (Entry::Expand { parent_width }, Some(parents)) => {
                    let d_children = kernels.gather(&back.expand[*level], &dx, kind.width, None)?;
                    d_skips.push(dx);
                    dx = self.linear(&format!("expand.{level}"), parents, parent_width, &d_children)?;
                }
                (_, Some(patches)) => {
                    self.parameters("embed", patches, PATCH_VALUES, &dx)?;
                    let tokens = dx.len() / kind.width / (hints.len() / 2);
                    self.parameters("hint", hints, 2, &kernels.column_sums(&dx, tokens, kind.width)?)?;
                }
                (_, None) => {}
            }
        }
        Ok(self.gradients)
    }

    fn keep(&mut self, owner: &str, part: &str, gradient: Tensor) {
        self.gradients.0.insert(format!("{owner}.{part}"), gradient);
    }

    /// Keeps the gradients of a linear layer's matrix and bias.
    fn parameters(&mut self, name: &str, x: &Tensor, inputs: usize, dy: &Tensor) -> Result<()> {
        let (kernels, rows) = (self.network.kernels, x.len() / inputs);
        let outputs = dy.len() / rows;
        // The result is small and the sum long, so the sum is cut into parts that can run side by side.
        let parts = (1..=(rows / 256).min(128)).rfind(|&parts| rows.is_multiple_of(parts)).unwrap_or(1);
        let part = |width| Strides::rows(width).batched([rows / parts * width, 0]);
        let product = Product::new(
            [outputs, rows / parts, inputs],
            part(outputs).transposed().of(dy),
            part(inputs).of(x),
        );
        let d_parts = Product { batch: [parts, 1], ..product }.compute(kernels)?;
        self.keep(name, "weight", kernels.column_sums(&d_parts, parts, outputs * inputs)?);
        if self.network.weights.find(name, "bias").is_some() {
            self.keep(name, "bias", kernels.column_sums(dy, rows, outputs)?);
        }
        Ok(())
    }

    /// The same, and gives `dx`.
    fn linear(&mut self, name: &str, x: &Tensor, inputs: usize, dy: &Tensor) -> Result<Tensor> {
        self.parameters(name, x, inputs, dy)?;
        let weight = self.network.weights.get(name, "weight");
        let outputs = weight.len() / inputs;
        Product::new(
            [x.len() / inputs, outputs, inputs],
            Strides::rows(outputs).of(dy),
            Strides::rows(inputs).of(weight),
        )
        .compute(self.network.kernels)
    }

    fn feed_forward(
        &mut self,
        Layer { name, kind, .. }: &Layer,
        trace: MlpTrace,
        dy: &Tensor,
    ) -> Result<Tensor> {
        let kernels = self.network.kernels;
        let d_activated = self.linear(&format!("{name}.fc2"), &trace.activated, kind.hidden, dy)?;
        let d_hidden = kernels.gelu_backward(&trace.hidden, &d_activated)?;
        let d_normalised = self.linear(&format!("{name}.fc1"), &trace.normalised, kind.width, &d_hidden)?;
        Ok(kernels.norm_backward(Norm::rows(kind.width, None), &trace.input, &d_normalised, Some(dy))?.0)
    }

    fn attend(&mut self, index: usize, layer: &Layer, trace: AttentionTrace, dy: &Tensor) -> Result<Tensor> {
        let (network @ Network { kernels, .. }, back, Layer { name, kind, .. }) =
            (self.network, self.back, layer);
        let heads = Heads::new(kind, &trace.windows);
        let d_mixed = self.linear(&format!("{name}.out"), &trace.mixed, heads.width, dy)?;
        let d_mixed = kernels.gather(&back.from_windows[index], &d_mixed, heads.width, None)?;
        let (d_windows, d_table) = self.within_windows(kind.attention, &heads, &trace, &d_mixed)?;
        self.keep(name, "position", kernels.gather(&back.table, &d_table, 1, None)?);

        let mut d_qkv = kernels.gather(&back.into_windows[index], &d_windows, kind.qkv_width(), None)?;
        if let Some(norm) = network.query_key_norm(layer) {
            let d_gain;
            (d_qkv, d_gain) = kernels.norm_backward(norm, &trace.qkv, &d_qkv, None)?;
            self.keep(name, "q_gain", d_gain.expect("this norm has a weight"));
        }
        let d_normalised = self.linear(&format!("{name}.qkv"), &trace.normalised, kind.width, &d_qkv)?;
        Ok(kernels.norm_backward(Norm::rows(kind.width, None), &trace.input, &d_normalised, Some(dy))?.0)
    }

    /// The gradients of the windows' Q, K and V, and of the position table.
    fn within_windows(
        &self,
        attention: Attention,
        heads: &Heads,
        trace: &AttentionTrace,
        d_mixed: &Tensor,
    ) -> Result<(Tensor, Tensor)> {
        let (kernels, AttentionTrace { windows, logits, shares, .. }) = (self.network.kernels, trace);
        let d_mixed = heads.mixed.of(d_mixed);
        let mut d_windows = kernels.empty(windows.len())?;
        kernels.multiply(
            &heads.mix(heads.shares.transposed().of(shares), d_mixed),
            &mut d_windows,
            heads.value,
        )?;
        let d_shares = heads.pairs(d_mixed, heads.value.of(windows)).compute(kernels)?;

        let over_windows = |d: &Tensor| kernels.column_sums(d, heads.batch[0], heads.batch[1] * TABLE);
        let through_softmax =
            |d: &Tensor| kernels.softmax_backward(logits, shares, d, WINDOW_TOKENS, heads.logit_limit);
        if attention == Attention::Positional {
            return Ok((d_windows, through_softmax(&over_windows(&d_shares)?)?));
        }
        let d_logits = through_softmax(&d_shares)?;
        for (part, other, matrix) in
            [(heads.query, heads.key, heads.shares), (heads.key, heads.query, heads.shares.transposed())]
        {
            let product =
                Product { scale: heads.logit_scale, ..heads.mix(matrix.of(&d_logits), other.of(windows)) };
            kernels.multiply(&product, &mut d_windows, part)?;
        }
        Ok((d_windows, over_windows(&d_logits)?))
    }
}
