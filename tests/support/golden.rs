//! The PyTorch reference's saved results for the built-in models.

use std::path::PathBuf;

use safetensors::SafeTensors;

use super::pictures::Picture;

/// The name of each saved result, and its noise hint on the 0..255 scale.
pub const CASES: [(&str, Option<f32>); 2] = [("blind", None), ("sigma_30", Some(30.0))];

/// Cargo starts tests in the repository. Its path is not compiled in, so that a test program can be taken to a GPU.
pub fn repository_path(relative: &str) -> PathBuf {
    std::env::current_dir().unwrap().join(relative)
}

pub fn input() -> Picture {
    let image = image::open(repository_path("tests/golden/input.png")).unwrap().into_rgb32f();
    Picture { width: image.width() as usize, height: image.height() as usize, rgb: image.into_raw() }
}

pub fn result(model: &str, case: &str) -> Picture {
    let file = std::fs::read(repository_path(&format!("tests/golden/{model}.safetensors"))).unwrap();
    let tensor = SafeTensors::deserialize(&file).unwrap().tensor(case).unwrap();
    let rgb = bytemuck::pod_collect_to_vec(tensor.data());
    Picture { width: tensor.shape()[1], height: tensor.shape()[0], rgb }
}

/// All that follows the header of a Y4M file of 16 bits, as one row.
pub fn clip(file: &[u8]) -> Picture {
    let frames = file.splitn(2, |byte| *byte == b'\n').nth(1).unwrap();
    let rgb = Vec::from_iter(
        frames.as_chunks().0.iter().map(|code| f32::from(u16::from_le_bytes(*code)) / 65280.0),
    );
    Picture { width: rgb.len() / 3, height: 1, rgb }
}
