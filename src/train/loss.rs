//! The mean squared error of the network on a batch of crops, and its gradient.
//!
//! It is least at the mean of the targets, so a second noisy shot teaches what a clean one does.

use super::backward::Backward;
use crate::backend::tensor::network::{Network, Trace, embed_input};
use crate::backend::tensor::{
    Direction, Product, Result, RowMaps, Strides, Tensor, TensorKernels, Total, Weights,
};
use crate::model::{Layer, OUTPUT_GAIN, Shape};

/// Crops of one size, as [crop, y, x, RGB] with white at 1.
#[derive(Default)]
pub struct Batch {
    pub noisy: Vec<f32>,
    pub clean: Vec<f32>,
    /// Each crop's noise hint on the 0..1 scale, or 0 for blind.
    pub sigmas: Vec<f32>,
}

pub struct Loss<'a> {
    kernels: &'a dyn TensorKernels,
    layers: Vec<Layer>,
    forward: RowMaps,
    backward: RowMaps,
}

impl<'a> Loss<'a> {
    pub fn new(kernels: &'a dyn TensorKernels, shape: &Shape, crop: [usize; 2]) -> Result<Self> {
        let layers = shape.layers();
        let maps = |direction| RowMaps::new(kernels, &layers, crop, direction);
        Ok(Self { forward: maps(Direction::Forward)?, backward: maps(Direction::Backward)?, kernels, layers })
    }

    pub fn denoise(&self, weights: &Weights, batch: &Batch) -> Result<Vec<f32>> {
        let change = self.change(weights, batch, &self.hints(batch)?, drop)?;
        let change = self.kernels.download(&change)?;
        Ok(batch.noisy.iter().zip(change).map(|(noisy, change)| noisy + OUTPUT_GAIN * change).collect())
    }

    pub fn with_gradients(&self, weights: &Weights, batch: &Batch) -> Result<(f32, Weights)> {
        let wanted: Vec<_> =
            batch.clean.iter().zip(&batch.noisy).map(|(clean, noisy)| clean - noisy).collect();
        let (wanted, hints) = (self.kernels.upload(&wanted)?, self.hints(batch)?);
        let mut traces = Vec::new();
        let change = self.change(weights, batch, &hints, |trace| traces.push(trace))?;
        let (squares, d_change) = self.kernels.squared_error(&change, OUTPUT_GAIN, &wanted)?;
        let gradients =
            Backward::new(self.network(weights), &self.backward).run(traces, &hints, &d_change)?;
        Ok((self.kernels.total(Total::Sum, &[&squares])? / squares.len() as f32, gradients))
    }

    fn network<'b>(&'b self, weights: &'b Weights) -> Network<'b> {
        Network { kernels: self.kernels, layers: &self.layers, weights, maps: &self.forward }
    }

    fn hints(&self, batch: &Batch) -> Result<Tensor> {
        let inputs = |&sigma: &f32| if sigma > 0.0 { [1.0, (sigma.max(1e-3) * 20.0).ln()] } else { [0.0; 2] };
        self.kernels.upload(&batch.sigmas.iter().flat_map(inputs).collect::<Vec<_>>())
    }

    fn change(
        &self,
        weights: &Weights,
        batch: &Batch,
        hints: &Tensor,
        keep: impl FnMut(Trace),
    ) -> Result<Tensor> {
        let pixels = self.kernels.upload(&embed_input(&batch.noisy))?;
        let (bias, pairs) = (weights.get("embed", "bias"), Strides::rows(2));
        let matrix = pairs.transposed().of(weights.get("hint", "weight"));
        let mut biases = Product::new([batch.sigmas.len(), 2, bias.len()], pairs.of(hints), matrix);
        biases.addends.push(Strides::rows(0).of(bias));
        self.network(weights).forward(&pixels, &biases.compute(self.kernels)?, keep)
    }
}
