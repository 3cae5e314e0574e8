//! The tensor kernels on the CPU. Work is split by size alone, so the thread count cannot change a result.

use half::{bf16, f16};
use rayon::prelude::*;

use super::{
    AdamState, AdamStep, Draw, Norm, Pool, Product, Result, RowMap, Storage, Strides, Tensor, TensorKernels,
    Total, View,
};
use crate::model::{GELU_BEND, GELU_SLOPE, NORM_EPSILON};
use crate::squares;

/// About how many values one task handles.
const TASK_VALUES: usize = 1 << 14;
const PRODUCT_TASK_ROWS: usize = 256;

#[derive(Default)]
pub struct CpuKernels {
    pool: Pool,
}

fn values(tensor: &Tensor) -> &[f32] {
    tensor.memory::<Vec<f32>>()
}

fn values_mut(tensor: &mut Tensor) -> &mut [f32] {
    tensor.memory_mut::<Vec<f32>>()
}

fn row(values: &[f32], index: usize, width: usize) -> &[f32] {
    &values[index * width..][..width]
}

fn add(sums: &mut [f32], terms: &[f32]) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
}

/// The sum of `term` over pairs of values, in independent lanes so that it vectorises.
fn lane_sum(a: &[f32], b: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let mut lanes = [0.0; 8];
    for (a, b) in a.iter().zip(b) {
        lanes = std::array::from_fn(|lane| lanes[lane] + term(a[lane], b[lane]));
    }
    lanes.iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(&a, &b)| term(a, b)).sum::<f32>()
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    lane_sum(a, b, |a, b| a * b)
}

fn inverse_rms(x: &[f32]) -> f32 {
    (dot(x, x) / x.len() as f32 + NORM_EPSILON).sqrt().recip()
}

fn gelu_gate(x: f32) -> f32 {
    let c = x.clamp(-2.0, 2.0);
    0.5 + c * (GELU_SLOPE - GELU_BEND * c.abs())
}

impl CpuKernels {
    /// A new tensor, of which `fill` writes each row, given its index.
    fn by_rows(&self, rows: usize, width: usize, fill: impl Fn(usize, &mut [f32]) + Sync) -> Result<Tensor> {
        let mut tensor = self.empty(rows * width)?;
        let task_rows = TASK_VALUES.div_ceil(width);
        values_mut(&mut tensor).par_chunks_mut(task_rows * width).enumerate().for_each(|(task, rows)| {
            rows.chunks_exact_mut(width).enumerate().for_each(|(at, row)| fill(task * task_rows + at, row));
        });
        Ok(tensor)
    }

    fn by_values(&self, a: &Tensor, b: &Tensor, value: impl Fn(f32, f32) -> f32 + Sync) -> Result<Tensor> {
        let mut tensor = self.empty(a.rows(1, [b]))?;
        let inputs = values(a).par_chunks(TASK_VALUES).zip(values(b).par_chunks(TASK_VALUES));
        values_mut(&mut tensor).par_chunks_mut(TASK_VALUES).zip(inputs).for_each(|(results, (a, b))| {
            results.iter_mut().zip(a.iter().zip(b)).for_each(|(result, (&a, &b))| *result = value(a, b));
        });
        Ok(tensor)
    }
}

/// A product's result, whose tasks write interleaved parts of it.
struct SharedResult(*mut f32);

// SAFETY: `Product::check` shows that no two tasks touch the same value.
unsafe impl Sync for SharedResult {}

impl SharedResult {
    fn at(&self, index: usize) -> *mut f32 {
        self.0.wrapping_add(index)
    }
}

impl TensorKernels for CpuKernels {
    fn pool(&self) -> &Pool {
        &self.pool
    }

    fn empty(&self, len: usize) -> Result<Tensor> {
        self.pool.take(len, || Ok(vec![0f32; len]))
    }

    fn upload_words(&self, words: &[u32]) -> Result<Tensor> {
        let mut tensor = self.empty(words.len())?;
        values_mut(&mut tensor).copy_from_slice(bytemuck::cast_slice(words));
        Ok(tensor)
    }

    fn download_words(&self, tensor: &Tensor) -> Result<Vec<u32>> {
        Ok(bytemuck::cast_slice(values(tensor)).to_vec())
    }

    fn multiply(&self, product: &Product, result: &mut Tensor, strides: Strides) -> Result<()> {
        fn open<'a>(view: &View<'a>) -> (&'a [f32], Strides) {
            (values(view.tensor), view.strides)
        }
        product.check(strides.of(result));
        let Product { batch, rows, depth, columns, scale, .. } = *product;
        let ((left, left_strides), (right, right_strides)) = (open(&product.left), open(&product.right));
        let addends: Vec<_> = product.addends.iter().map(open).collect();
        let result = SharedResult(values_mut(result).as_mut_ptr());
        let bands = rows.div_ceil(PRODUCT_TASK_ROWS);
        (0..batch[0] * batch[1] * bands).into_par_iter().for_each(|task| {
            let item = [task / bands / batch[1], task / bands % batch[1]];
            let first = task % bands * PRODUCT_TASK_ROWS;
            let height = PRODUCT_TASK_ROWS.min(rows - first);
            // SAFETY: `check` found every index in bounds, and this band of the result is this task's alone.
            unsafe {
                gemm::gemm(
                    height,
                    columns,
                    depth,
                    result.at(strides.index(item, first, 0)),
                    strides.column as isize,
                    strides.row as isize,
                    false,
                    left.as_ptr().add(left_strides.index(item, first, 0)),
                    left_strides.column as isize,
                    left_strides.row as isize,
                    right.as_ptr().add(right_strides.index(item, 0, 0)),
                    right_strides.column as isize,
                    right_strides.row as isize,
                    0.0,
                    scale,
                    false,
                    false,
                    false,
                    gemm::Parallelism::None,
                );
            }
            for (addend, addend_strides) in &addends {
                // Rows that are contiguous on both sides are added whole.
                let run = if strides.column == 1 && addend_strides.column == 1 { columns } else { 1 };
                for row in first..first + height {
                    for column in (0..columns).step_by(run) {
                        let start = result.at(strides.index(item, row, column));
                        // SAFETY: as above; a run lies within one row of the band.
                        let sums = unsafe { std::slice::from_raw_parts_mut(start, run) };
                        add(sums, &addend[addend_strides.index(item, row, column)..]);
                    }
                }
            }
        });
        Ok(())
    }

    fn gather(&self, map: &RowMap, x: &Tensor, width: usize, addend: Option<&Tensor>) -> Result<Tensor> {
        let rows = map.output_len(x, width, addend) / width;
        let [starts, sources] =
            [&map.starts, &map.sources].map(|t| bytemuck::cast_slice::<_, u32>(values(t)));
        let (x, addend, rows_in, rows_out) = (values(x), addend.map(values), map.rows_in, map.rows_out);
        self.by_rows(rows, width, |at, y| {
            match addend {
                Some(addend) => y.copy_from_slice(row(addend, at, width)),
                None => y.fill(0.0),
            }
            let (item, output) = (at / rows_out, at % rows_out);
            for &source in &sources[starts[output] as usize..starts[output + 1] as usize] {
                add(y, row(x, item * rows_in + source as usize, width));
            }
        })
    }

    fn gelu(&self, x: &Tensor) -> Result<Tensor> {
        self.by_values(x, x, |x, _| x * gelu_gate(x))
    }

    fn gelu_backward(&self, x: &Tensor, dy: &Tensor) -> Result<Tensor> {
        self.by_values(x, dy, |x, dy| {
            let gate_slope = if x.abs() <= 2.0 { GELU_SLOPE - 2.0 * GELU_BEND * x.abs() } else { 0.0 };
            dy * (gelu_gate(x) + x * gate_slope)
        })
    }

    fn norm(&self, norm: Norm, x: &Tensor) -> Result<Tensor> {
        let Norm { width, weighted, normalised, period, .. } = norm;
        let (rows, x, weight) = (x.rows(width, []), values(x), norm.weight.map_or(&[][..], values));
        self.by_rows(rows, width, |at, y| {
            let (x, place) = (row(x, at, width), at % period);
            let scale = if place < normalised { inverse_rms(x) } else { 1.0 };
            y.iter_mut().zip(x).for_each(|(y, x)| *y = x * scale);
            if place < weighted {
                y.iter_mut().zip(weight).for_each(|(y, weight)| *y *= weight);
            }
        })
    }

    fn norm_backward(
        &self,
        norm: Norm,
        x: &Tensor,
        dy: &Tensor,
        addend: Option<&Tensor>,
    ) -> Result<(Tensor, Option<Tensor>)> {
        let Norm { width, weighted, normalised, period, .. } = norm;
        let periods = x.rows(width * period, addend.into_iter().chain([dy]));
        let (x, dy, addend) = (values(x), values(dy), addend.map(values));
        let weight = norm.weight.map_or(&[][..], values);
        let dx = self.by_rows(periods * period, width, |at, dx| {
            let (x, place) = (row(x, at, width), at % period);
            dx.copy_from_slice(row(dy, at, width));
            if place < weighted {
                dx.iter_mut().zip(weight).for_each(|(dx, weight)| *dx *= weight);
            }
            if place < normalised {
                let scale = inverse_rms(x);
                let along_x = dot(dx, x) * scale * scale / width as f32;
                dx.iter_mut().zip(x).for_each(|(dx, x)| *dx = scale * (*dx - along_x * x));
            }
            if let Some(addend) = addend {
                add(dx, row(addend, at, width));
            }
        })?;
        if weighted == 0 {
            return Ok((dx, None));
        }
        let terms = self.by_rows(periods * weighted, width, |term, terms| {
            let at = term / weighted * period + term % weighted;
            let (x, dy) = (row(x, at, width), row(dy, at, width));
            let scale = inverse_rms(x);
            terms.iter_mut().zip(x.iter().zip(dy)).for_each(|(term, (x, dy))| *term = dy * x * scale);
        })?;
        Ok((dx, Some(self.column_sums(&terms, periods * weighted, width)?)))
    }

    fn softmax(&self, x: &Tensor, width: usize, limit: f32) -> Result<Tensor> {
        let (rows, x) = (x.rows(width, []), values(x));
        self.by_rows(rows, width, |at, y| {
            let x = row(x, at, width);
            let peak = x.iter().copied().fold(-limit, f32::max).min(limit);
            y.iter_mut().zip(x).for_each(|(y, x)| *y = (x.clamp(-limit, limit) - peak).exp());
            let scale = lane_sum(y, y, |y, _| y).recip();
            y.iter_mut().for_each(|y| *y *= scale);
        })
    }

    fn softmax_backward(
        &self,
        x: &Tensor,
        y: &Tensor,
        dy: &Tensor,
        width: usize,
        limit: f32,
    ) -> Result<Tensor> {
        let (rows, inputs) = (x.rows(width, [y, dy]), [x, y, dy].map(values));
        self.by_rows(rows, width, |at, dx| {
            let [x, y, dy] = inputs.map(|values| row(values, at, width));
            let mean = dot(y, dy);
            for ((dx, x), (y, dy)) in dx.iter_mut().zip(x).zip(y.iter().zip(dy)) {
                *dx = if x.abs() <= limit { y * (dy - mean) } else { 0.0 };
            }
        })
    }

    fn squared_error(&self, x: &Tensor, gain: f32, wanted: &Tensor) -> Result<(Tensor, Tensor)> {
        let gradient_scale = 2.0 * gain / x.len() as f32;
        Ok((
            self.by_values(x, wanted, |x, wanted| (gain * x - wanted).powi(2))?,
            self.by_values(x, wanted, |x, wanted| (gain * x - wanted) * gradient_scale)?,
        ))
    }

    fn column_sums(&self, x: &Tensor, rows: usize, columns: usize) -> Result<Tensor> {
        const RUN: usize = 32;
        let (items, x, runs) = (x.rows(rows * columns, []), values(x), rows.div_ceil(RUN));
        let sums = self.by_rows(items * runs, columns, |at, sums| {
            let first = at % runs * RUN;
            sums.fill(0.0);
            (first..rows.min(first + RUN)).for_each(|i| add(sums, row(x, at / runs * rows + i, columns)));
        })?;
        if runs == 1 { Ok(sums) } else { self.column_sums(&sums, runs, columns) }
    }

    fn total(&self, kind: Total, tensors: &[&Tensor]) -> Result<f32> {
        let parts: Vec<_> = tensors.iter().flat_map(|tensor| values(tensor).chunks(TASK_VALUES)).collect();
        let partial = |part: &&[f32]| match kind {
            Total::Sum => lane_sum(part, part, |x, _| x),
            Total::SumOfSquares => dot(part, part),
        };
        let partials: Vec<f32> = parts.par_iter().map(partial).collect();
        Ok(partials.into_iter().map(f64::from).sum::<f64>() as f32)
    }

    fn adam(
        &self,
        step: &AdamStep,
        gradient: &Tensor,
        weights: &mut Tensor,
        state: &mut AdamState,
    ) -> Result<()> {
        gradient.rows(1, [&*weights, &state.mean, &state.square]);
        let tensors = [weights, &mut state.mean, &mut state.square].map(values_mut);
        match step.storage {
            Storage::F32 => adam(step, values(gradient), tensors, |value| value),
            Storage::F16 => adam(step, values(gradient), tensors, f16::from_f32),
            Storage::Bf16 => adam(step, values(gradient), tensors, bf16::from_f32),
        }
        Ok(())
    }

    fn random(&self, draw: Draw, key: u64, offset: u64, len: usize) -> Result<Tensor> {
        let bits = |at: usize| squares::draw(key, offset.wrapping_add(at as u64));
        let fraction = |at: usize, digits: u32| (bits(at) >> (32 - digits)) as f32 / (1 << digits) as f32;
        self.by_rows(len, 1, |at, word| {
            word[0] = match draw {
                Draw::U32 => f32::from_bits(bits(at)),
                Draw::F32 => fraction(at, 24),
                Draw::Bf16 => bytemuck::cast([0, 1].map(|half| bf16::from_f32(fraction(2 * at + half, 8)))),
            }
        })
    }
}

fn adam<S: bytemuck::Pod + Into<f32>>(
    step: &AdamStep,
    gradient: &[f32],
    tensors: [&mut [f32]; 3],
    store: impl Fn(f32) -> S,
) {
    let [weights, means, squares] = tensors.map(bytemuck::cast_slice_mut::<f32, S>);
    let inputs = weights.iter_mut().zip(bytemuck::cast_slice::<f32, S>(gradient));
    for ((weight, &gradient), (mean, square)) in inputs.zip(means.iter_mut().zip(squares)) {
        let [w, g, m, s]: [f32; 4] = [*weight, gradient, *mean, *square].map(Into::into);
        let g = g * step.gradient_scale + step.l2 * w;
        let (m, s) = (m + step.mean_share * (g - m), s + step.square_share * (g * g - s));
        let change = step.step_size * m / (s.sqrt() * step.root_correction + step.epsilon);
        (*weight, *mean, *square) = (store(w * step.shrink - change), store(m), store(s));
    }
}
