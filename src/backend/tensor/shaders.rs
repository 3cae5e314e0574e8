//! The tensor kernels as launches of the shaders in `shaders/tensor`, which CUDA and Metal share.

use std::any::Any;

use super::{
    AdamState, AdamStep, Draw, Norm, Pool, Product, Result, RowMap, Storage, Strides, Tensor, TensorKernels,
    Total,
};
use crate::backend::Fault;
use crate::model::{GELU_BEND, GELU_SLOPE, NORM_EPSILON};

// These four repeat shaders/tensor/common.h.
pub const GROUP_SIZE: usize = 128;
pub const LANES: usize = 32;
const TEAMS: usize = GROUP_SIZE / LANES;
const FRAGMENT: usize = 64;

pub const KERNELS: [&str; 13] = [
    "multiply",
    "gather_rows",
    "gelu_forward",
    "gelu_backward",
    "norm_forward",
    "norm_backward",
    "softmax_forward",
    "softmax_backward",
    "squared_error",
    "column_sums",
    "partial_totals",
    "adam_step",
    "fill_random",
];

/// All the kernels as one Metal library.
#[cfg(any(target_os = "macos", all(test, target_os = "linux")))]
pub const METAL_SOURCE: &str = concat!(
    include_str!("../../../shaders/metal/tensor.metal"),
    include_str!("../../../shaders/tensor/common.h"),
    include_str!("../../../shaders/metal/fragment_sums.metal"),
    include_str!("../../../shaders/tensor/values.h"),
    include_str!("../../../shaders/tensor/rows.h"),
    include_str!("../../../shaders/tensor/sums.h"),
    include_str!("../../../shaders/tensor/adam.h"),
    include_str!("../../../shaders/tensor/random.h"),
    include_str!("../../../shaders/tensor/product.h"),
);

/// A kernel's argument struct, padded with zeros.
pub type Arguments = [u32; 32];

/// What a GPU's API has to supply. Calls take effect in the order in which they are made.
pub trait Launcher: Send {
    type Memory: Any + Send;

    fn allocate(&self, words: usize) -> Result<Self::Memory>;

    fn write(&self, memory: &mut Self::Memory, words: &[u32]) -> Result<()>;

    fn read(&self, memory: &Self::Memory) -> Result<Vec<u32>>;

    /// Runs `KERNELS[kernel]` in `groups` groups of [`GROUP_SIZE`] threads.
    ///
    /// # Safety
    /// The buffers must be the kernel's, in order, and as long as the arguments say.
    unsafe fn launch(
        &self,
        kernel: usize,
        arguments: &Arguments,
        buffers: &[&Self::Memory],
        groups: u32,
    ) -> Result<()>;
}

pub struct Shaders<L> {
    pool: Pool,
    launcher: L,
}

/// A kernel's arguments are its integers and then its floats.
fn pack(integers: &[usize], floats: &[f32]) -> impl Iterator<Item = u32> {
    integers.iter().map(|&integer| integer as u32).chain(floats.iter().map(|float| float.to_bits()))
}

impl<L: Launcher> Shaders<L> {
    pub fn new(launcher: L) -> Self {
        Self { pool: Pool::default(), launcher }
    }

    /// An optional buffer that is absent is bound to some other input, and never touched.
    fn launch(
        &self,
        name: &str,
        groups: usize,
        words: impl Iterator<Item = u32>,
        tensors: &[&Tensor],
    ) -> Result<()> {
        let kernel = KERNELS.iter().position(|known| *known == name).expect("every kernel is listed");
        let mut arguments = Arguments::default();
        words.enumerate().for_each(|(at, word)| arguments[at] = word);
        let buffers: Vec<_> = tensors.iter().map(|tensor| tensor.memory()).collect();
        // SAFETY: each caller in this file derives the arguments from its tensors' lengths, or checks them.
        unsafe { self.launcher.launch(kernel, &arguments, &buffers, groups as u32) }
    }

    /// Launches a kernel whose last buffer is a new tensor of `len` words.
    fn make(
        &self,
        name: &str,
        groups: usize,
        words: impl Iterator<Item = u32>,
        inputs: &[&Tensor],
        len: usize,
    ) -> Result<Tensor> {
        let result = self.empty(len)?;
        self.launch(name, groups, words, &[inputs, &[&result]].concat())?;
        Ok(result)
    }

    /// The same with a thread for each word, and their count as the first argument.
    fn by_values(
        &self,
        name: &str,
        len: usize,
        words: impl Iterator<Item = u32>,
        inputs: &[&Tensor],
    ) -> Result<Tensor> {
        self.make(name, len.div_ceil(GROUP_SIZE), [len as u32].into_iter().chain(words), inputs, len)
    }

    fn softmax_rows(&self, name: &str, inputs: &[&Tensor], width: usize, limit: f32) -> Result<Tensor> {
        let rows = inputs[0].rows(width, inputs.iter().copied());
        self.make(name, rows.div_ceil(TEAMS), pack(&[rows, width], &[limit]), inputs, rows * width)
    }
}

fn norm_arguments(norm: Norm, rows: usize, has_addend: bool) -> [usize; 6] {
    [rows, norm.width, norm.weighted, norm.normalised, norm.period, has_addend.into()]
}

impl<L: Launcher> TensorKernels for Shaders<L> {
    fn pool(&self) -> &Pool {
        &self.pool
    }

    fn empty(&self, len: usize) -> Result<Tensor> {
        // The shaders index with 32 bits, and count up to two values a word.
        if len >= 1 << 30 {
            return Err(Fault::OutOfMemory);
        }
        self.pool.take(len, || self.launcher.allocate(len))
    }

    fn upload_words(&self, words: &[u32]) -> Result<Tensor> {
        let mut tensor = self.empty(words.len())?;
        self.launcher.write(tensor.memory_mut(), words)?;
        Ok(tensor)
    }

    fn download_words(&self, tensor: &Tensor) -> Result<Vec<u32>> {
        self.launcher.read(tensor.memory())
    }

    fn multiply(&self, product: &Product, result: &mut Tensor, strides: Strides) -> Result<()> {
        product.check(strides.of(result));
        let Product { batch, rows, depth, columns, left, right, ref addends, scale } = *product;
        let [first, second] = [0, 1].map(|at| addends.get(at).unwrap_or(&left));
        let all_strides = [left.strides, right.strides.transposed(), first.strides, second.strides, strides]
            .map(|s| [s.offset, s.batch[0], s.batch[1], s.row, s.column]);
        self.launch(
            "multiply",
            batch[0] * batch[1] * rows.div_ceil(FRAGMENT) * columns.div_ceil(FRAGMENT),
            pack(&[batch[1], rows, columns, depth, addends.len()], &[scale])
                .chain(pack(all_strides.as_flattened(), &[])),
            &[left.tensor, right.tensor, first.tensor, second.tensor, result],
        )
    }

    fn gather(&self, map: &RowMap, x: &Tensor, width: usize, addend: Option<&Tensor>) -> Result<Tensor> {
        let integers = [width, map.rows_in, map.rows_out, addend.is_some().into()];
        let inputs = [&map.starts, &map.sources, x, addend.unwrap_or(x)];
        self.by_values("gather_rows", map.output_len(x, width, addend), pack(&integers, &[]), &inputs)
    }

    fn gelu(&self, x: &Tensor) -> Result<Tensor> {
        self.by_values("gelu_forward", x.len(), pack(&[], &[GELU_SLOPE, GELU_BEND]), &[x])
    }

    fn gelu_backward(&self, x: &Tensor, dy: &Tensor) -> Result<Tensor> {
        self.by_values("gelu_backward", x.rows(1, [dy]), pack(&[], &[GELU_SLOPE, GELU_BEND]), &[x, dy])
    }

    fn norm(&self, norm: Norm, x: &Tensor) -> Result<Tensor> {
        let rows = x.rows(norm.width, []);
        let (integers, inputs) = (norm_arguments(norm, rows, false), [x, norm.weight.unwrap_or(x)]);
        self.make("norm_forward", rows.div_ceil(TEAMS), pack(&integers, &[NORM_EPSILON]), &inputs, x.len())
    }

    fn norm_backward(
        &self,
        norm: Norm,
        x: &Tensor,
        dy: &Tensor,
        addend: Option<&Tensor>,
    ) -> Result<(Tensor, Option<Tensor>)> {
        let periods = x.rows(norm.width * norm.period, addend.into_iter().chain([dy]));
        let (rows, term_rows) = (periods * norm.period, periods * norm.weighted);
        let (dx, terms) = (self.empty(x.len())?, self.empty(term_rows.max(1) * norm.width)?);
        self.launch(
            "norm_backward",
            rows.div_ceil(TEAMS),
            pack(&norm_arguments(norm, rows, addend.is_some()), &[NORM_EPSILON]),
            &[x, norm.weight.unwrap_or(x), dy, addend.unwrap_or(x), &dx, &terms],
        )?;
        Ok((dx, norm.weight.map(|_| self.column_sums(&terms, term_rows, norm.width)).transpose()?))
    }

    fn softmax(&self, x: &Tensor, width: usize, limit: f32) -> Result<Tensor> {
        self.softmax_rows("softmax_forward", &[x], width, limit)
    }

    fn softmax_backward(
        &self,
        x: &Tensor,
        y: &Tensor,
        dy: &Tensor,
        width: usize,
        limit: f32,
    ) -> Result<Tensor> {
        self.softmax_rows("softmax_backward", &[x, y, dy], width, limit)
    }

    fn squared_error(&self, x: &Tensor, gain: f32, wanted: &Tensor) -> Result<(Tensor, Tensor)> {
        let squares = self.empty(x.rows(1, [wanted]))?;
        let floats = [gain, 2.0 * gain / x.len() as f32];
        let dx = self.by_values("squared_error", x.len(), pack(&[], &floats), &[x, wanted, &squares])?;
        Ok((squares, dx))
    }

    fn column_sums(&self, x: &Tensor, rows: usize, columns: usize) -> Result<Tensor> {
        const RUN: usize = 128;
        let runs = rows.div_ceil(RUN);
        let len = x.rows(rows * columns, []) * runs * columns;
        let sums = self.by_values("column_sums", len, pack(&[rows, columns, RUN, runs], &[]), &[x])?;
        if runs == 1 { Ok(sums) } else { self.column_sums(&sums, runs, columns) }
    }

    fn total(&self, kind: Total, tensors: &[&Tensor]) -> Result<f32> {
        let groups = |tensor: &Tensor| tensor.len().div_ceil(16 * GROUP_SIZE).min(512);
        let partials = self.empty(tensors.iter().map(|tensor| groups(tensor)).sum())?;
        let mut first = 0;
        for tensor in tensors {
            let integers = [tensor.len(), groups(tensor), (kind == Total::SumOfSquares).into(), first];
            self.launch("partial_totals", groups(tensor), pack(&integers, &[]), &[tensor, &partials])?;
            first += groups(tensor);
        }
        let total = self.make("partial_totals", 1, pack(&[first, 1, 0, 0], &[]), &[&partials], 1)?;
        Ok(self.download(&total)?[0])
    }

    fn adam(
        &self,
        step: &AdamStep,
        gradient: &Tensor,
        weights: &mut Tensor,
        state: &mut AdamState,
    ) -> Result<()> {
        let tensors = [gradient, weights, &state.mean, &state.square];
        let count = gradient.rows(1, tensors) * if step.storage == Storage::F32 { 1 } else { 2 };
        let floats = [
            step.gradient_scale,
            step.l2,
            step.shrink,
            step.mean_share,
            step.square_share,
            step.step_size,
            step.root_correction,
            step.epsilon,
        ];
        self.launch(
            "adam_step",
            count.div_ceil(GROUP_SIZE),
            pack(&[count, step.storage as usize], &floats),
            &tensors,
        )
    }

    fn random(&self, draw: Draw, key: u64, offset: u64, len: usize) -> Result<Tensor> {
        let count = len * if draw == Draw::Bf16 { 2 } else { 1 };
        let words = [count as u64, draw as u64, key, key >> 32, offset, offset >> 32].map(|word| word as u32);
        self.make("fill_random", count.div_ceil(GROUP_SIZE), words.into_iter(), &[], len)
    }
}
