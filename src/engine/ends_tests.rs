//! A kind of job that no back end has heard of.

use super::UNMIXED;
use super::{Sink, Source};
use crate::backend::{Rect, SampleFormat};
use crate::engine::test_picture;
use crate::model::{Task, model_file};
use crate::{Denoiser, Device, DeviceOptions, Model, Settings};

const INPUT: [usize; 2] = [150, 10];

/// Gives each pixel of an 8-bit picture four times, as floats.
struct Doubled(Vec<u8>);

impl Doubled {
    fn pixel(&self, x: usize, y: usize) -> [f32; 3] {
        self.0.as_chunks::<3>().0[y / 2 * INPUT[0] + x / 2].map(|sample| f32::from(sample) / 255.0)
    }
}

impl Source for Doubled {
    fn purpose(&self) -> crate::model::Purpose {
        Task::Upscale.into()
    }

    fn size(&self) -> [usize; 2] {
        INPUT.map(|side| 2 * side)
    }

    fn format(&self) -> SampleFormat {
        SampleFormat::F32
    }

    fn hint(&self) -> f32 {
        0.05
    }

    fn mix(&self) -> [[f32; 3]; 3] {
        UNMIXED
    }

    fn read(&self, area: Rect, rgb: &mut [u8]) {
        for (y, row) in
            (area.y..area.y + area.height).zip(rgb.chunks_mut(self.format().row_bytes(area.width)))
        {
            let pixels = (area.x..area.x + area.width).zip(bytemuck::cast_slice_mut(row));
            pixels.for_each(|(x, pixel)| *pixel = self.pixel(x, y));
        }
    }
}

/// Keeps the green of the top row alone.
struct TopGreen(Vec<f32>);

impl Sink for TopGreen {
    fn area(&self) -> Rect {
        Rect::of_size(self.0.len(), 1)
    }

    fn write(&mut self, area: Rect, _: SampleFormat, rgb: &[u8]) {
        let pixels = self.0[area.x..][..area.width].iter_mut().zip(bytemuck::cast_slice::<_, [f32; 3]>(rgb));
        pixels.for_each(|(green, pixel)| *green = pixel[1]);
    }
}

#[test]
fn a_source_and_a_sink_have_sizes_and_samples_of_their_own() {
    let fast = Model::built_in("fast").unwrap();
    let upscale = model_file(Task::Upscale, fast.shape(), &fast.tensors(), fast.notes());
    let options = DeviceOptions { device: Device::Cpu, tile: Some(1), ..DeviceOptions::default() };
    let mut upscaler = Denoiser::open(&Model::from_bytes("upscale", upscale).unwrap(), &options).unwrap();
    let (source, mut sink) = (Doubled(test_picture(INPUT)), TopGreen(vec![0.0; 2 * INPUT[0]]));
    let report = upscaler.run(&source, &mut sink, &mut |_| std::ops::ControlFlow::Continue(())).unwrap();
    assert!(report.tiles > 1);

    let [width, height] = source.size();
    let estimate: Vec<f32> =
        (0..width * height).flat_map(|at| source.pixel(at % width, at / width)).collect();
    let settings = Settings { sigma: Some(0.05 * 255.0), ..Settings::default() };
    let expected =
        Denoiser::open(&fast, &options).unwrap().denoise(&estimate, width, height, &settings).unwrap();
    assert!(sink.0.iter().zip(expected.chunks(3)).all(|(green, pixel)| (green - pixel[1]).abs() < 1e-5));
}
