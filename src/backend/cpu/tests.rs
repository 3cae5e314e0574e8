//! Every instruction set of this processor against the golden results.

use std::cell::Cell;

use safetensors::SafeTensors;

use super::kernels::{self, SimdKernels};
use crate::{Denoiser, Device, DeviceOptions, Kernels, Model, Settings};

thread_local! {
    /// Replaces the kernels of the next back end that this thread opens.
    pub static NEXT_KERNELS: Cell<Option<Box<dyn SimdKernels>>> = const { Cell::new(None) };
}

#[test]
fn each_instruction_set_gives_the_golden_results() {
    let golden = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/golden");
    let input = image::open(format!("{golden}/input.png")).unwrap().into_rgb32f();
    let ways =
        [(Kernels::Plain, 0.05), (Kernels::Auto, if cfg!(target_arch = "aarch64") { 0.6 } else { 0.2 })];
    for (model, (choice, tolerance)) in
        ["photo", "fast"].into_iter().flat_map(|model| ways.map(|way| (model, way)))
    {
        let options = DeviceOptions { device: Device::Cpu, kernels: choice, ..DeviceOptions::default() };
        let file = std::fs::read(format!("{golden}/{model}.safetensors")).unwrap();
        let tensor = SafeTensors::deserialize(&file).unwrap().tensor("blind").unwrap();
        let expected: Vec<f32> = bytemuck::pod_collect_to_vec(tensor.data());
        for kernels in kernels::available() {
            let name = format!("{}, {choice:?}", kernels.name());
            NEXT_KERNELS.set(Some(kernels));
            let mut denoiser = Denoiser::open_for(
                &Model::built_in(model).unwrap(),
                crate::model::Task::Denoise.into(),
                &options,
            )
            .unwrap();
            assert!(NEXT_KERNELS.take().is_none(), "the kernels were not used");
            let (width, height) = (input.width() as usize, input.height() as usize);
            let clean = denoiser.denoise(&input, width, height, &Settings::default()).unwrap();
            let error = clean.iter().zip(&expected).map(|(a, b)| 255.0 * (a - b).abs()).fold(0.0, f32::max);
            println!("{model} with {name}: within {error:.5}/255");
            assert!(error < tolerance, "{model} with {name} is off by {error}/255");
        }
    }
}
