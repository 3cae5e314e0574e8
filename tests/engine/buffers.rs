//! Files, encoded bytes and a caller's own buffers all give what the command line gives.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use d4r::{Channels, Crop, Error, FileOptions, Format, Pixels, Range, Settings, Transfer};

use crate::library::open;
use crate::mark::unmarked;

fn go_on(_: f32) -> ControlFlow<()> {
    ControlFlow::Continue(())
}

fn input(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(name)
}

/// The file that `d4r denoise` writes.
fn from_command_line(name: &str, options: &str) -> Vec<u8> {
    let mut command = assert_cmd::cargo::cargo_bin_cmd!("d4r");
    command.args("denoise --model fast --device cpu".split(' ')).arg(input(name)).arg("-");
    command.args(options.split_whitespace()).assert().success().get_output().stdout.clone()
}

fn samples(png: &[u8]) -> Vec<u16> {
    image::load_from_memory(png).unwrap().as_flat_samples_u16().unwrap().samples.to_vec()
}

#[test]
fn files_and_bytes_come_back_with_their_metadata() {
    let (name, folder) = ("inputs/jpeg/orientation6.jpg", tempfile::tempdir().unwrap());
    let (mut denoiser, mut settings, mut options) =
        (open(|_| ()), Settings::default(), FileOptions::default());
    settings.crop = "40x30+50+2".parse().ok();
    let output = folder.path().join("clean.tif");
    let summary = denoiser.denoise_file(input(name), &output, &settings, &options, go_on).unwrap();
    assert!(summary.size == [40, 30] && summary.noise > 1.0 && summary.removed > 1.0, "{summary:?}");
    assert!(std::fs::read(output).unwrap() == from_command_line(name, "--format tiff --crop 40x30+50+2"));

    let name = "inputs/jpeg/metadata_wide_gamut.jpg";
    options.format = Some(Format::WebP);
    let file = std::fs::read(input(name)).unwrap();
    let (webp, summary) = denoiser.denoise_encoded(&file, &Settings::default(), &options, go_on).unwrap();
    assert!(unmarked(&webp) == unmarked(&from_command_line(name, "--format webp")));
    assert!(summary.warnings.concat().contains("IPTC"), "{summary:?}");
}

#[test]
fn a_file_that_fails_is_named_and_nothing_is_written() {
    let folder = tempfile::tempdir().unwrap();
    let [good, clean, gif] = ["good.png", "clean.png", "clean.gif"].map(|name| folder.path().join(name));
    std::fs::copy(input("inputs/png/rgb8.png"), &good).unwrap();
    let (mut denoiser, settings, options) = (open(|_| ()), Settings::default(), FileOptions::default());
    let bad = input("inputs/bad/truncated.png");
    for (from, to, culprit) in [(&bad, &clean, &bad), (&good, &good, &good), (&good, &gif, &gif)] {
        let error = denoiser.denoise_file(from, to, &settings, &options, go_on).unwrap_err();
        assert!(matches!(&error, Error::File { name, .. } if Path::new(name) == culprit), "{error}");
    }
    let stopped = denoiser.denoise_file(&good, &clean, &settings, &options, |_| ControlFlow::Break(()));
    assert!(matches!(stopped, Err(Error::Cancelled)));
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

#[test]
fn strided_buffers_give_a_region_and_their_padding_is_left_alone() {
    const PADDING: u16 = 0xABCD;
    let mut denoiser = open(|_| ());
    for (name, channels, count, options) in [
        ("inputs/png/grey_alpha16.png", Channels::GreyAlpha, 2, ""),
        ("inputs/png/rgba16.png", Channels::Rgba, 4, ""),
        ("inputs/png/rgb16.png", Channels::Rgb, 3, "--transfer linear"),
        ("scenes/range_thermal.tif", Channels::Grey, 1, ""),
    ] {
        let padded = |options: &str, width: usize| -> Vec<u16> {
            let packed = samples(&from_command_line(name, &format!("--format png {options}")));
            packed.chunks(width * count).collect::<Vec<_>>().join(&[PADDING; 5][..])
        };
        let (noisy, expected) =
            (padded("--strength 0", 96), padded(&format!("{options} --crop 41x20+50+30"), 41));
        let mut settings = Settings::default();
        settings.crop = Some(Crop { origin: [50, 30], size: [41, 20] });
        settings.transfer = if options.is_empty() { Transfer::Auto } else { Transfer::Linear };
        let mut result = vec![PADDING; expected.len()];
        let noisy = Pixels::new(&noisy[..], 96, 64, channels).with_stride(96 * count + 5);
        let clean = Pixels::new(&mut result[..], 41, 20, channels).with_stride(41 * count + 5);
        denoiser.denoise_into(noisy, clean, &settings, go_on).unwrap();
        assert!(result == expected, "{name}");
    }
}

#[test]
fn rgb_pixels_are_fitted_unless_the_full_range_is_asked_for() {
    let name = "scenes/range_sky_stack.tif";
    let noisy = samples(&from_command_line(name, "--format png --strength 0"));
    for (range, option) in [(Range::Auto, "auto"), (Range::Full, "full")] {
        let mut settings = Settings::default();
        settings.range = range;
        let expected = samples(&from_command_line(name, &format!("--format png --range {option}")));
        assert!(open(|_| ()).denoise(&noisy, 96, 64, &settings).unwrap() == expected, "{option}");
    }
}

#[test]
fn buffers_that_do_not_fit_are_errors() {
    let (mut denoiser, samples) = (open(|_| ()), [0.5f32; 16]);
    let mut message = |noisy: Pixels<&[f32]>, side, crop: Option<Crop>| {
        let (mut settings, mut result) = (Settings::default(), [0.0; 16]);
        settings.crop = crop;
        let clean = Pixels::new(&mut result[..], side, side, Channels::Grey);
        denoiser.denoise_into(noisy, clean, &settings, go_on).unwrap_err().to_string()
    };
    let grey = Pixels::new(&samples[..], 4, 4, Channels::Grey);
    for stride in [0, 3, 5, usize::MAX] {
        assert!(message(grey.with_stride(stride), 4, None).contains("16 samples are not 4x4"));
    }
    assert!(message(grey, 3, None).contains("its buffer is 3x3"));
    assert!(message(Pixels::new(&samples[..], 2, 2, Channels::Rgba), 2, None).contains("2x2 Rgba"));
    assert!(message(grey, 2, Some(Crop { origin: [usize::MAX, 0], size: [2, 2] })).contains("outside"));
    assert!(message(grey, 0, Some(Crop { origin: [0, 0], size: [0, 0] })).contains("empty"));
}

#[test]
fn files_and_buffers_are_upscaled_alike() {
    let (name, mut denoiser, mut settings) = ("inputs/png/rgba16.png", open(|_| ()), Settings::default());
    settings.upscale = Some(d4r::Scale::ToFit([120, usize::MAX]));
    let file = std::fs::read(input(name)).unwrap();
    let (png, summary) = denoiser.denoise_encoded(&file, &settings, &FileOptions::default(), go_on).unwrap();
    assert_eq!(summary.size, [120, 80]);

    let (small, mut large) = (samples(&file), vec![7; 120 * 80 * 4]);
    let small = Pixels::new(&small[..], 96, 64, Channels::Rgba);
    denoiser
        .denoise_into(small, Pixels::new(&mut large[..], 120, 80, Channels::Rgba), &settings, go_on)
        .unwrap();
    assert!(large == samples(&png));
    let unenlarged = Pixels::new(&mut large[..], 96, 64, Channels::Rgba);
    assert!(matches!(denoiser.denoise_into(small, unenlarged, &settings, go_on), Err(Error::Input(_))));
}
