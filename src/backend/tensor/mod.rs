//! One small trait of tensor kernels for the CPU, CUDA and Metal, and the network written with it.
//!
//! This is the unfused path: it keeps every intermediate value, as the backward pass needs.

pub mod cpu;
#[cfg(feature = "cuda")]
pub mod cuda;
mod memory;
#[cfg(target_os = "macos")]
pub mod metal;
pub mod network;
mod operands;
mod row_maps;
pub mod shaders;
#[cfg(test)]
pub mod tests;
mod weights;

pub use memory::{Pool, Tensor};
pub use operands::{AdamState, AdamStep, Draw, Norm, Product, RowMap, Storage, Strides, Total, View};
pub use row_maps::{Direction, RowMaps};
pub use weights::Weights;

pub type Result<T> = std::result::Result<T, super::Fault>;

/// Tensors hold f32 unless a method says otherwise, and belong to the kernels that made them.
/// Work may be queued, so a fault can surface in a later call. Sums have a fixed order: equal
/// inputs give equal bits on one device. Sizes that do not agree are a bug, and panic.
pub trait TensorKernels: Send {
    fn pool(&self) -> &Pool;

    /// A tensor of `len` 32-bit words, with any contents.
    fn empty(&self, len: usize) -> Result<Tensor>;

    fn upload_words(&self, words: &[u32]) -> Result<Tensor>;

    fn download_words(&self, tensor: &Tensor) -> Result<Vec<u32>>;

    fn upload(&self, values: &[f32]) -> Result<Tensor> {
        self.upload_words(bytemuck::cast_slice(values))
    }

    fn download(&self, tensor: &Tensor) -> Result<Vec<f32>> {
        self.download_words(tensor).map(bytemuck::cast_vec)
    }

    /// Writes a batch of matrix products to the part of `result` that `strides` selects.
    /// Its backward pass is two more products.
    fn multiply(&self, product: &Product, result: &mut Tensor, strides: Strides) -> Result<()>;

    /// Moves rows of `width` values, for each item of a batch, and adds `addend`. This gathers and
    /// scatters windows and patches; its backward pass is the same with the map's links reversed.
    fn gather(&self, map: &RowMap, x: &Tensor, width: usize, addend: Option<&Tensor>) -> Result<Tensor>;

    fn gelu(&self, x: &Tensor) -> Result<Tensor>;

    fn gelu_backward(&self, x: &Tensor, dy: &Tensor) -> Result<Tensor>;

    fn norm(&self, norm: Norm, x: &Tensor) -> Result<Tensor>;

    /// The gradient of `x` plus `addend`, and the gradient of the weight if there is one.
    fn norm_backward(
        &self,
        norm: Norm,
        x: &Tensor,
        dy: &Tensor,
        addend: Option<&Tensor>,
    ) -> Result<(Tensor, Option<Tensor>)>;

    /// The softmax of each row of `width` values, after clamping them to plus or minus `limit`.
    fn softmax(&self, x: &Tensor, width: usize, limit: f32) -> Result<Tensor>;

    fn softmax_backward(
        &self,
        x: &Tensor,
        y: &Tensor,
        dy: &Tensor,
        width: usize,
        limit: f32,
    ) -> Result<Tensor>;

    /// The square of each `gain * x - wanted`, and the gradient of their mean with respect to `x`.
    fn squared_error(&self, x: &Tensor, gain: f32, wanted: &Tensor) -> Result<(Tensor, Tensor)>;

    /// Adds up the rows of each matrix in a batch.
    fn column_sums(&self, x: &Tensor, rows: usize, columns: usize) -> Result<Tensor>;

    /// One sum over all the values of all the tensors.
    fn total(&self, kind: Total, tensors: &[&Tensor]) -> Result<f32>;

    fn adam(
        &self,
        step: &AdamStep,
        gradient: &Tensor,
        weights: &mut Tensor,
        state: &mut AdamState,
    ) -> Result<()>;

    /// Fills `len` words; value i comes from `squares::draw` with the counter `offset + i`.
    fn random(&self, draw: Draw, key: u64, offset: u64, len: usize) -> Result<Tensor>;
}
