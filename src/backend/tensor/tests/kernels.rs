//! Each kernel against its definition in f64. Backward passes are compared with finite differences of that.

use half::{bf16, f16};

use super::{BoxedKernels, on_every_device, random};
use crate::backend::tensor::{
    AdamState, AdamStep, Draw, Norm, Product, RowMap, Storage, Strides, Tensor, Total,
};
use crate::model::{GELU_BEND, GELU_SLOPE, NORM_EPSILON};
use crate::squares;

on_every_device!(products, gathers, gelu, norms, softmax, squared_error, sums, adam, random_fills);

/// A random tensor, and its values.
fn input(k: &BoxedKernels, seed: u64, len: usize, reach: f32) -> (Tensor, Vec<f64>) {
    let values = random(seed, len, reach);
    (k.upload(&values).unwrap(), values.into_iter().map(f64::from).collect())
}

#[track_caller]
fn assert_close(k: &BoxedKernels, tensor: &Tensor, expected: &[f64]) {
    let found = k.download(tensor).unwrap();
    let tolerance = 2e-5 * expected.iter().fold(0.0, |most, value| value.abs().max(most));
    assert_eq!(found.len(), expected.len());
    for (at, (&found, expected)) in found.iter().zip(expected).enumerate() {
        assert!(
            (f64::from(found) - expected).abs() <= tolerance,
            "value {at} is {found}, expected {expected}"
        );
    }
}

/// The gradient of the dot product of `f(x)` and `dy`.
fn differences(x: &[f64], dy: &[f64], f: impl Fn(&[f64]) -> Vec<f64>) -> Vec<f64> {
    const STEP: f64 = 1e-6;
    let moved = |at: usize, by: f64| {
        let mut x = x.to_vec();
        x[at] += by;
        f(&x).iter().zip(dy).map(|(y, dy)| y * dy).sum::<f64>()
    };
    (0..x.len()).map(|at| (moved(at, STEP) - moved(at, -STEP)) / (2.0 * STEP)).collect()
}

fn products(k: BoxedKernels) {
    let sizes = [[1, 1, 1], [3, 2, 32], [64, 32, 64], [70, 37, 129], [300, 48, 20]];
    for (case, [rows, depth, columns]) in (0..16).map(|case| (case, sizes[case % sizes.len()])) {
        let batch = if case % 3 == 0 { [1, 1] } else { [2, 3] };
        // Padded, offset, with the inner batch axis interleaved, and transposed in every combination.
        let place = |seed: usize, rows: usize, columns: usize| {
            let transposed = case >> seed & 1 == 1;
            let (lines, line) = if transposed { (columns, rows) } else { (rows, columns) };
            let pitch = batch[1] * line + 1;
            let strides = Strides { offset: 5, ..Strides::rows(pitch).batched([lines * pitch, line]) };
            let (tensor, values) = input(&k, seed as u64, 5 + batch[0] * lines * pitch, 1.0);
            (if transposed { strides.transposed() } else { strides }, tensor, values)
        };
        let (left, right, residual) =
            (place(0, rows, depth), place(1, depth, columns), place(3, rows, columns));
        let ((strides, mut result, mut expected), (bias, bias_values)) =
            (place(2, rows, columns), input(&k, 9, columns, 1.0));
        let addends = [Strides::rows(0).of(&bias), residual.0.of(&residual.1)][..case / 2 % 3].to_vec();
        let product = Product::new([rows, depth, columns], left.0.of(&left.1), right.0.of(&right.1));
        k.multiply(&Product { batch, scale: 0.7, addends, ..product }, &mut result, strides).unwrap();
        for at in 0..batch[0] * batch[1] * rows * columns {
            let (item, i, j) = (at / columns / rows, at / columns % rows, at % columns);
            let item = [item / batch[1], item % batch[1]];
            let term = |d| left.2[left.0.index(item, i, d)] * right.2[right.0.index(item, d, j)];
            let addends = [bias_values[j], residual.2[residual.0.index(item, i, j)]];
            expected[strides.index(item, i, j)] =
                0.7 * (0..depth).map(term).sum::<f64>() + addends[..case / 2 % 3].iter().sum::<f64>();
        }
        assert_close(&k, &result, &expected);
    }
}

fn gathers(k: BoxedKernels) {
    // Some rows are read twice or never, and some are written twice or never.
    let links: Vec<[u32; 2]> = (0..60).map(|at| [at * 7 % 23, at * at % 50]).collect();
    let reversed = links.iter().map(|&[input, output]| [output, input]).collect();
    for (rows @ [rows_in, rows_out], links, width, add) in
        [([25, 50], links, 3, false), ([50, 25], reversed, 96, true)]
    {
        let ((x, values), (addend, addend_values)) =
            (input(&k, 1, 2 * rows_in * width, 1.0), input(&k, 2, 2 * rows_out * width, 1.0));
        let mut expected = if add { addend_values } else { vec![0.0; addend.len()] };
        for (item, column) in (0..2 * width).map(|at| (at / width, at % width)) {
            for [from, to] in links.iter().map(|link| link.map(|row| row as usize)) {
                expected[(item * rows_out + to) * width + column] +=
                    values[(item * rows_in + from) * width + column];
            }
        }
        let map = RowMap::new(&*k, rows, &links).unwrap();
        assert_close(&k, &k.gather(&map, &x, width, add.then_some(&addend)).unwrap(), &expected);
    }
}

fn gelu(k: BoxedKernels) {
    let gate = |c: f64| 0.5 + c * (f64::from(GELU_SLOPE) - f64::from(GELU_BEND) * c.abs());
    let gelu = |x: &[f64]| x.iter().map(|x| x * gate(x.clamp(-2.0, 2.0))).collect::<Vec<_>>();
    let ((x, values), (dy, dy_values)) = (input(&k, 1, 333, 4.0), input(&k, 2, 333, 1.0));
    assert_close(&k, &k.gelu(&x).unwrap(), &gelu(&values));
    assert_close(&k, &k.gelu_backward(&x, &dy).unwrap(), &differences(&values, &dy_values, gelu));
}

fn norms(k: BoxedKernels) {
    // What happens to each row: n for normalised, w for weighted too, and - for nothing.
    for (width, pattern, reach) in [(160, "n", 2.0), (45, "w", 0.02), (32, "wwnn--", 2.0)] {
        let len = 3 * pattern.len() * width;
        let [(x, values), (dy, dy_values), (addend, addend_values), (weight, weight_values)] =
            [(1, len, reach), (2, len, 1.0), (3, len, 1.0), (4, width, 2.0)]
                .map(|(seed, len, reach)| input(&k, seed, len, reach));
        let definition = |x: &[f64], weight: &[f64]| {
            let mut y = x.to_vec();
            for (row, kind) in
                y.chunks_mut(width).zip(pattern.chars().cycle()).filter(|(_, kind)| *kind != '-')
            {
                let rms =
                    (row.iter().map(|x| x * x).sum::<f64>() / width as f64 + f64::from(NORM_EPSILON)).sqrt();
                row.iter_mut()
                    .zip(weight)
                    .for_each(|(y, weight)| *y *= if kind == 'w' { weight / rms } else { 1.0 / rms });
            }
            y
        };
        let norm = match pattern {
            "n" | "w" => Norm::rows(width, (pattern == "w").then_some(&weight)),
            _ => Norm::queries_and_keys(2, &weight),
        };
        assert_close(&k, &k.norm(norm, &x).unwrap(), &definition(&values, &weight_values));

        let mut expected = differences(&values, &dy_values, |x| definition(x, &weight_values));
        let (dx, d_weight) = k.norm_backward(norm, &x, &dy, None).unwrap();
        assert_close(&k, &dx, &expected);
        assert_eq!(d_weight.is_some(), pattern != "n");
        if let Some(d_weight) = d_weight {
            assert_close(
                &k,
                &d_weight,
                &differences(&weight_values, &dy_values, |weight| definition(&values, weight)),
            );
        }
        expected.iter_mut().zip(addend_values).for_each(|(dx, addend)| *dx += addend);
        assert_close(&k, &k.norm_backward(norm, &x, &dy, Some(&addend)).unwrap().0, &expected);
    }
}

fn softmax(k: BoxedKernels) {
    // The exponentials of the second case overflow f32.
    for (width, reach, limit) in [(64, 12.0, 10.0), (150, 200.0, f32::MAX), (5, 3.0, 10.0)] {
        let row = |x: &[f64]| {
            let powers: Vec<_> = x.iter().map(|x| x.clamp(-f64::from(limit), limit.into()).exp()).collect();
            let sum: f64 = powers.iter().sum();
            powers.into_iter().map(move |power| power / sum)
        };
        let definition = |x: &[f64]| x.chunks(width).flat_map(row).collect::<Vec<_>>();
        let ((x, values), (dy, dy_values)) = (input(&k, 1, 7 * width, reach), input(&k, 2, 7 * width, 1.0));
        let y = k.softmax(&x, width, limit).unwrap();
        assert_close(&k, &y, &definition(&values));
        let dx = k.softmax_backward(&x, &y, &dy, width, limit).unwrap();
        assert_close(&k, &dx, &differences(&values, &dy_values, definition));
    }
}

fn squared_error(k: BoxedKernels) {
    let ((x, values), (wanted, wanted_values)) = (input(&k, 1, 200, 4.0), input(&k, 2, 200, 1.0));
    let definition =
        |x: &[f64]| x.iter().zip(&wanted_values).map(|(x, w)| (x / 4.0 - w).powi(2)).collect::<Vec<_>>();
    let (squares, dx) = k.squared_error(&x, 0.25, &wanted).unwrap();
    assert_close(&k, &squares, &definition(&values));
    assert_close(&k, &dx, &differences(&values, &[1.0 / 200.0; 200], definition));
}

fn sums(k: BoxedKernels) {
    for (items, rows, columns) in [(1, 1, 5), (3, 130, 33), (1, 20_000, 2)] {
        let (x, values) = input(&k, 1, items * rows * columns, 1.0);
        let sum = |at: usize| {
            (0..rows).map(|row| values[(at / columns * rows + row) * columns + at % columns]).sum()
        };
        assert_close(
            &k,
            &k.column_sums(&x, rows, columns).unwrap(),
            &Vec::from_iter((0..items * columns).map(sum)),
        );
    }
    let tensors = [1, 31, 2049, 1_100_000]
        .map(|len| random(len as u64, len, 1.0).iter().map(|x| x + 0.5).collect::<Vec<_>>());
    let uploaded = tensors.each_ref().map(|values| k.upload(values).unwrap());
    for (count, kind, power) in
        [(1, Total::Sum, 1), (3, Total::SumOfSquares, 2), (4, Total::Sum, 1), (4, Total::SumOfSquares, 2)]
    {
        let expected: f64 = tensors[..count].iter().flatten().map(|&x| f64::from(x).powi(power)).sum();
        let found = k.total(kind, &uploaded.each_ref()[..count]).unwrap();
        assert!((f64::from(found) / expected - 1.0).abs() < 2e-6, "{kind:?} is {found}, expected {expected}");
    }
}

fn adam(k: BoxedKernels) {
    adam_stored(&k, Storage::F32, |value| value, 1e-6);
    adam_stored(&k, Storage::F16, f16::from_f32, f32::from(f16::EPSILON) / 2.0);
    adam_stored(&k, Storage::Bf16, bf16::from_f32, f32::from(bf16::EPSILON) / 2.0);
}

/// The tolerance is half a unit in the last place, so truncating fails.
fn adam_stored<S: bytemuck::Pod + Into<f32>>(
    k: &BoxedKernels,
    storage: Storage,
    store: fn(f32) -> S,
    tolerance: f32,
) {
    const LEN: usize = 302;
    let stored = [1, 2, 3, 4].map(|seed| {
        random(seed, LEN, 1.0)
            .into_iter()
            .map(|x| store(if seed == 4 { x * x } else { x }))
            .collect::<Vec<_>>()
    });
    let [gradient, mut weights, mean, square] =
        stored.each_ref().map(|values| k.upload_words(&bytemuck::pod_collect_to_vec(values)).unwrap());
    let step = AdamStep {
        storage,
        gradient_scale: 0.5,
        l2: 0.1,
        shrink: 0.9,
        mean_share: 0.2,
        square_share: 0.05,
        step_size: 0.3,
        root_correction: 1.5,
        epsilon: 0.25,
    };
    let mut state = AdamState { mean, square };
    k.adam(&step, &gradient, &mut weights, &mut state).unwrap();
    let found: [Vec<S>; 3] = [&weights, &state.mean, &state.square]
        .map(|tensor| bytemuck::pod_collect_to_vec(&k.download_words(tensor).unwrap()));
    let at = |values: &Vec<S>, at: usize| f64::from(values[at].into());
    for i in 0..LEN {
        let [gradient, weight, mean, square] = stored.each_ref().map(|values| at(values, i));
        let gradient = 0.5 * gradient + 0.1 * weight;
        let (mean, square) = (0.8 * mean + 0.2 * gradient, 0.95 * square + 0.05 * gradient * gradient);
        let weight = 0.9 * weight - 0.3 * mean / (1.5 * square.sqrt() + 0.25);
        for (found, expected) in found.iter().map(|values| at(values, i)).zip([weight, mean, square]) {
            let allowed = f64::from(tolerance) * expected.abs() + 3e-7;
            assert!(
                (found - expected).abs() <= allowed,
                "{storage:?} value {i} is {found}, expected {expected}"
            );
        }
    }
}

fn random_fills(k: BoxedKernels) {
    // The counters cross a 32-bit boundary.
    let (key, offset) = (squares::key(7), (1 << 32) - 100);
    let draws: Vec<u32> = (0..600).map(|at| squares::draw(key, offset + at)).collect();
    let fraction =
        |draw: &u32, bits: i32| (f64::from(*draw) / 2f64.powi(32 - bits)).floor() / 2f64.powi(bits);
    let floats: Vec<_> = draws.iter().map(|draw| fraction(draw, 24) as f32).collect();
    let halves: Vec<_> = draws.iter().map(|draw| bf16::from_f64(fraction(draw, 8))).collect();
    let cases: [(_, Vec<u32>); 3] = [
        (Draw::U32, draws),
        (Draw::F32, bytemuck::cast_vec(floats)),
        (Draw::Bf16, bytemuck::pod_collect_to_vec(&halves)),
    ];
    for (draw, expected) in cases {
        let fill = |offset, len| k.download_words(&k.random(draw, key, offset, len).unwrap()).unwrap();
        assert_eq!(fill(offset, expected.len()), expected, "{draw:?}");
        let split = 37 * (600 / expected.len()) as u64;
        assert_eq!(
            [fill(offset, 37), fill(offset + split, expected.len() - 37)].concat(),
            expected,
            "{draw:?}, split"
        );
    }
}
