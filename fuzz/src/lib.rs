//! What the fuzz targets share. They go through the library's public calls, as a user's files do.

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::{LazyLock, Mutex};

use d4r::{Denoiser, Device, DeviceOptions, Error, FileOptions, Format, Model, Settings, Summary};

const JPEG: &[u8] = include_bytes!("../../tests/inputs/variants/tiny.jpg");
/// `None` keeps the input's own, which alone keeps trailers, layers and headers.
const OUTPUTS: [Option<Format>; 11] = [
    None,
    None,
    None,
    None,
    Some(Format::Png),
    Some(Format::Jpeg),
    Some(Format::Tiff),
    Some(Format::WebP),
    Some(Format::Pam),
    Some(Format::Fits),
    Some(Format::Bmp),
];

static DENOISER: LazyLock<Mutex<Denoiser>> = LazyLock::new(|| {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
    // The fuzzer's hook ends the run even for the panics by which the RAW decoder refuses a file.
    let end_run = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !panic.location().is_some_and(|place| place.file().contains("rawler")) {
            end_run(panic);
        }
    }));
    let mut options = DeviceOptions::default();
    options.device = Device::Cpu;
    Denoiser::open(&Model::built_in("fast").unwrap(), &options).unwrap().into()
});

/// Leaves the network out, but for a mosaic. The input's `length` chooses the output.
fn conversion(length: usize) -> (Settings, FileOptions) {
    let (mut settings, mut options) = (Settings::default(), FileOptions::default());
    settings.strength = 0.0;
    (options.format, options.strip) = (OUTPUTS[length % OUTPUTS.len()], length.is_multiple_of(7));
    options.max_pixels = 1 << 14;
    (settings, options)
}

fn go_on(_: f32) -> ControlFlow<()> {
    ControlFlow::Continue(())
}

fn convert(file: &[u8], (settings, options): (Settings, FileOptions)) -> Result<(Vec<u8>, Summary), Error> {
    DENOISER.lock().unwrap().denoise_encoded(file, &settings, &options, go_on)
}

/// What is written must read back at the same size.
pub fn rewrite(file: &[u8]) {
    let Ok((written, first)) = convert(file, conversion(file.len())) else { return };
    let (settings, mut options) = conversion(1);
    // A DNG has gained two masked rows.
    options.max_pixels *= 2;
    assert_eq!(convert(&written, (settings, options)).unwrap().1.size, first.size);
}

/// Reads a path, which may be a pipe's, and drops the result.
pub fn read(path: &Path) {
    let (settings, options) = conversion(1);
    let _ = DENOISER.lock().unwrap().denoise_file(path, "/dev/null", &settings, &options, go_on);
}

/// A small JPEG with one more segment.
pub fn jpeg_with(marker: u8, prefix: &[u8], data: &[u8]) -> Vec<u8> {
    let data = &data[..data.len().min(60_000)];
    let length = (2 + prefix.len() + data.len()) as u16;
    [&JPEG[..2], &[0xFF, marker], &length.to_be_bytes(), prefix, data, &JPEG[2..]].concat()
}
