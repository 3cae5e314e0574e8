//! Metal's way of denoising, run on every implementation of the tensor kernels.

use safetensors::SafeTensors;

use super::buffer::{RgbBuffer, Sample};
use super::tiling::{Request, Tiler};
use crate::backend::cpu::CpuBackend;
use crate::backend::tensor::backend::TensorBackend;
use crate::backend::tensor::cpu::CpuKernels;
use crate::backend::tensor::tests::{BoxedKernels, on_every_device, random};
use crate::backend::{Backend, Canvas, Fault, Rect, Run};
use crate::{Model, Settings};

on_every_device!(gives_the_golden_result, refuses_to_write_what_is_not_finite);

/// Denoises `area` in tiles of at most `side`, and checks that progress adds up.
fn denoise<S: Sample>(
    backend: &mut dyn Backend,
    model: &Model,
    (rgb, picture): (&[S], [usize; 2]),
    (area, side): (Rect, Option<usize>),
    settings: &Settings,
) -> Result<Vec<S>, Fault> {
    let (mut canvas, tiler, limits) =
        (RgbBuffer::new(rgb, picture), Tiler::new(model.shape()), backend.limits());
    let request = Request { picture, area, format: canvas.format(), side, memory_bytes: limits.memory_bytes };
    let plan = &tiler.plan(&request, &limits).unwrap();
    let embed_bias = &model.embed_bias(settings.sigma.unwrap_or(0.0) / 255.0);
    let mut done = 0;
    backend.run(&Run { plan, embed_bias, mix: settings.mix(false) }, &mut canvas, &mut |macs| {
        done += macs;
        Ok(())
    })?;
    assert_eq!(done, plan.macs(tiler.layers()));
    Ok(canvas.clean)
}

fn open(kernels: BoxedKernels, name: &str) -> (TensorBackend, Model) {
    let model = Model::built_in(name).unwrap();
    (TensorBackend::new(kernels, &model, 1 << 30).unwrap(), model)
}

fn largest_difference<S: Into<f32> + Copy>(a: &[S], b: &[S]) -> f32 {
    a.iter().zip(b).map(|(&a, &b)| (a.into() - b.into()).abs()).fold(0.0, f32::max)
}

fn gives_the_golden_result(kernels: BoxedKernels) {
    let (mut backend, model) = open(kernels, "fast");
    let input =
        image::load_from_memory(include_bytes!("../../tests/golden/input.png")).unwrap().into_rgb32f();
    let saved = SafeTensors::deserialize(include_bytes!("../../tests/golden/fast.safetensors")).unwrap();
    let expected: Vec<f32> = bytemuck::pod_collect_to_vec(saved.tensor("sigma_30").unwrap().data());
    let size @ [width, height] = [input.width() as usize, input.height() as usize];
    let settings = Settings { sigma: Some(30.0), ..Settings::default() };
    let clean =
        denoise(&mut backend, &model, (&input, size), (Rect::of_size(width, height), None), &settings)
            .unwrap();
    let error = 255.0 * largest_difference(&clean, &expected);
    println!("within {error:.5}/255");
    assert!(error < 0.01, "off by {error}/255");
}

fn refuses_to_write_what_is_not_finite(kernels: BoxedKernels) {
    let (mut backend, model) = open(kernels, "fast");
    let rgb = [0.5, f32::INFINITY, 0.5];
    let outcome =
        denoise(&mut backend, &model, (&rgb, [1, 1]), (Rect::of_size(1, 1), None), &Settings::default());
    assert_eq!(outcome, Err(Fault::NonFinite));
}

/// Tiling, sample formats and the mix are the host's work, so one set of kernels is enough.
#[test]
fn tiles_and_formats_match_the_cpu_back_end() {
    fn compare<S: Sample + Into<f32>>(
        name: &str,
        picture: [usize; 2],
        area: Rect,
        sample: fn(f32) -> S,
        tolerance: f32,
    ) {
        let (mut backend, model) = open(Box::new(CpuKernels::default()), name);
        let rgb: Vec<S> =
            random(1, 3 * picture[0] * picture[1], 0.2).iter().map(|x| sample(x + 0.7)).collect();
        let settings = Settings { strength: 0.9, luma: 0.6, ..Settings::default() };
        let found = denoise(&mut backend, &model, (&rgb, picture), (area, Some(1)), &settings).unwrap();
        let expected =
            denoise(&mut CpuBackend::exact(&model), &model, (&rgb, picture), (area, None), &settings)
                .unwrap();
        let error = largest_difference(&found, &expected);
        assert!(error <= tolerance, "{name} at {picture:?} is off by {error}");
    }
    compare("photo", [411, 21], Rect::of_size(411, 21), |x| x, 1e-5);
    compare(
        "fast",
        [333, 301],
        Rect { x: 121, y: 127, width: 80, height: 70 },
        |x| (x * 65535.0) as u16,
        1.0,
    );
    for [width, height] in [[1, 1], [2, 7], [3, 290]] {
        compare("fast", [width, height], Rect::of_size(width, height), |x| (x * 255.0) as u8, 1.0);
    }
}
