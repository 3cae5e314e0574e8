//! Denoises a file with the library: `cargo run --release --example denoise IN OUT`.

use std::error::Error;
use std::ops::ControlFlow;

use d4r::{Denoiser, DeviceOptions, FileOptions, Model, Settings};

fn main() -> Result<(), Box<dyn Error>> {
    let paths: Vec<_> = std::env::args_os().skip(1).collect();
    let [input, output] = &paths[..] else { return Err("usage: denoise IN OUT".into()) };

    let mut denoiser = Denoiser::open(&Model::built_in("photo")?, &DeviceOptions::default())?;
    eprintln!("using {}", denoiser.description());
    let mut settings = Settings::default();
    settings.luma = 0.9; // keeps a little grain
    let summary = denoiser.denoise_file(input, output, &settings, &FileOptions::default(), |share| {
        eprint!("\r{:3.0}%", 100.0 * share);
        ControlFlow::Continue(()) // `Break` cancels
    })?;
    eprintln!("\nnoise {:.1}, removed {:.1}", summary.noise, summary.removed);
    summary.warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
    Ok(())
}
