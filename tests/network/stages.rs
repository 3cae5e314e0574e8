//! A GPU's pixel stages against their CPU forms, through the calls that users make.

use std::ops::ControlFlow;

use d4r::{
    Channels, Crop, Denoiser, Device, FileOptions, Format, Kernels, Model, Pixels, Sample, Scale, Settings,
    Transfer,
};

use super::cases::Backend;
use super::support::pictures::Picture;

const YARDSTICK: Backend = Backend { device: Device::Cpu, kernels: Kernels::Plain, tolerance: 0.0 };

/// The yardstick, the back end, and the back end with its smallest tiles.
fn denoisers(backend: &Backend) -> [Denoiser; 3] {
    let model = Model::built_in("fast").unwrap();
    [(&YARDSTICK, None), (backend, None), (backend, Some(1))]
        .map(|(backend, tile)| backend.open_tiled(&model, tile))
}

/// `run` gives values with white at 1. `more_levels` allows for rounding, and for what magnifies an error.
fn check(
    backend: &Backend,
    denoisers: &mut [Denoiser; 3],
    (what, more_levels): (String, f32),
    run: impl Fn(&mut Denoiser) -> Vec<f32>,
) {
    let [expected, whole, tiled] = denoisers.each_mut().map(|denoiser| {
        let rgb = run(denoiser);
        Picture { width: rgb.len(), height: 1, rgb }
    });
    whole.assert_near(&expected, backend.tolerance + more_levels, &what);
    assert!(tiled.rgb == whole.rgb, "{what}: tiles differ");
}

fn settings(change: impl FnOnce(&mut Settings)) -> Settings {
    let mut settings = Settings::default();
    change(&mut settings);
    settings
}

fn restore<S: Sample + Into<f32>>(
    denoiser: &mut Denoiser,
    (samples, channels): (&[S], Channels),
    [[width, height], [new_width, new_height]]: [[usize; 2]; 2],
    settings: &Settings,
) -> Vec<f32> {
    let mut result = vec![samples[0]; samples.len() / (width * height) * new_width * new_height];
    let clean = Pixels::new(&mut result[..], new_width, new_height, channels);
    let go_on = |_| ControlFlow::Continue(());
    denoiser.denoise_into(Pixels::new(samples, width, height, channels), clean, settings, go_on).unwrap();
    result.into_iter().map(Into::into).collect()
}

fn scaled(values: Vec<f32>, gain: f32) -> Vec<f32> {
    values.into_iter().map(|value| value * gain).collect()
}

pub fn enlarging(backend: &Backend) {
    let denoisers = &mut denoisers(backend);
    for (factor, small @ [width, height]) in
        [(2.0, [171, 7]), (3.0, [5, 111]), (1.5, [22, 18]), (4.0, [1, 2])]
    {
        let sizes = [small, small.map(|side| (factor * side as f64) as usize)];
        let settings =
            &settings(|it| (it.upscale, it.look) = (Some(Scale::By(factor)), Some(d4r::Look::Faithful)));
        let floats = Picture::synthetic(width, height).rgb;
        let bytes = Vec::from_iter(floats.iter().map(|value| (value * 255.0).round() as u8));
        let grey = Vec::from_iter(bytes.iter().copied().step_by(3));
        for (samples, channels) in [(&bytes, Channels::Rgb), (&grey, Channels::Grey)] {
            check(backend, denoisers, (format!("{channels:?} by {factor}"), 1.0), |denoiser| {
                scaled(restore(denoiser, (samples, channels), sizes, settings), 1.0 / 255.0)
            });
        }
        check(backend, denoisers, (format!("floats by {factor}"), 0.0), |denoiser| {
            restore(denoiser, (&floats, Channels::Rgb), sizes, settings)
        });
    }
}

pub fn curves(backend: &Backend) {
    let (denoisers, size @ [width, height]) = (&mut denoisers(backend), [333, 21]);
    let values = Picture::synthetic(width, height).rgb;
    let dim = Vec::from_iter(values.iter().map(|value| (500.0 + value * 1000.0) as u16));
    let grey = Vec::from_iter(dim.iter().copied().step_by(3));
    for (samples, channels) in [(&dim, Channels::Rgb), (&grey, Channels::Grey)] {
        check(backend, denoisers, (format!("dim {channels:?}"), 1.0), |denoiser| {
            let result = restore(denoiser, (samples, channels), [size; 2], &Settings::default());
            assert!(
                result.iter().zip(samples).any(|(after, before)| (after - f32::from(*before)).abs() > 50.0)
            );
            scaled(result, 1e-3)
        });
    }
    let light = Vec::from_iter(values.iter().map(|value| 3.0 * value.powf(2.2) - 0.01));
    check(backend, denoisers, ("linear light".into(), 1.0), |denoiser| {
        let linear = settings(|it| it.transfer = Transfer::Linear);
        scaled(restore(denoiser, (&light, Channels::Rgb), [size; 2], &linear), 1.0 / 6.0)
    });
    // A star so far beyond the rest that the network is shown it clipped.
    let mut starry = values.clone();
    starry[3 * 1000..][..6].fill(1e9);
    check(backend, denoisers, ("a clipped star".into(), 1.0), |denoiser| {
        let display = settings(|it| it.transfer = Transfer::Display);
        let result = restore(denoiser, (&starry, Channels::Rgb), [size; 2], &display);
        result.into_iter().map(|value| value.min(2.0)).collect()
    });
}

fn encoded(denoiser: &mut Denoiser, file: &[u8], settings: &Settings, options: &FileOptions) -> Vec<u8> {
    denoiser.denoise_encoded(file, settings, options, |_| ControlFlow::Continue(())).unwrap().0
}

/// Three frames of a scene that drifts. Some of its colours lie beyond RGB's.
fn clip(colour: &str, bits: u32, [width, height]: [usize; 2], [right, down]: [usize; 2]) -> Vec<u8> {
    let scene = Picture::synthetic(width + 9, height + 9);
    let mut file = format!("YUV4MPEG2 W{width} H{height} F25:1 C{colour}\n").into_bytes();
    for frame in 0..3 {
        file.extend(b"FRAME\n");
        for (plane, [across, apart]) in [[1, 1], [right, down], [right, down]].into_iter().enumerate() {
            for (x, y) in
                (0..height).step_by(apart).flat_map(|y| (0..width).step_by(across).map(move |x| (x, y)))
            {
                let value = scene.rgb[3 * ((y + frame) * scene.width + x + 2 * frame) + plane];
                let code =
                    (if plane == 0 { value } else { 0.35 + 0.3 * value } * ((1 << bits) - 1) as f32) as u16;
                file.extend(&code.to_le_bytes()[..bits.div_ceil(8) as usize]);
            }
        }
    }
    file
}

pub fn video_planes(backend: &Backend) {
    let denoisers = &mut denoisers(backend);
    let crop = Some(Crop { origin: [6, 2], size: [14, 19] });
    let kinds = [
        ("420jpeg", 8, [333, 9], [2, 2], None),
        ("420p10 XCOLORRANGE=FULL", 10, [23, 21], [2, 2], crop),
        ("422p12", 12, [7, 270], [2, 1], None),
        ("411", 8, [11, 3], [4, 1], None),
        ("444p16", 16, [59, 51], [1, 1], None),
    ];
    for ((colour, bits, size, steps, crop), neighbours) in
        kinds.into_iter().flat_map(|kind| [(kind, false), (kind, true)])
    {
        let (file, white) = (clip(colour, bits, size, steps), ((1 << bits) - 1) as f32);
        let settings = settings(|it| (it.crop, it.neighbours) = (crop, Some(neighbours)));
        check(
            backend,
            denoisers,
            (format!("{colour}, neighbours {neighbours}"), 255.0 / white),
            |denoiser| {
                let result = encoded(denoiser, &file, &settings, &FileOptions::default());
                let frames = result.splitn(2, |byte| *byte == b'\n').nth(1).unwrap();
                let planes =
                    frames.chunks(frames.len() / 3).map(|frame| frame.strip_prefix(b"FRAME\n").unwrap());
                let codes = planes.flat_map(|planes| planes.chunks(bits.div_ceil(8) as usize));
                codes
                    .map(|code| {
                        code.iter().rev().fold(0.0, |sum, byte| 256.0 * sum + f32::from(*byte)) / white
                    })
                    .collect()
            },
        );
    }
}

fn dng(pattern: &str, [width, height]: [usize; 2]) -> Vec<u8> {
    use tiff::encoder::{TiffEncoder, colortype::Gray16};
    use tiff::tags::Tag;
    let side = pattern.len().isqrt();
    let colours = Vec::from_iter(pattern.chars().map(|letter| "RGB".find(letter).unwrap() as u8));
    let scene = Picture::synthetic(width, height).rgb;
    let site = |at: usize| scene[3 * at + usize::from(colours[at / width % side * side + at % width % side])];
    let sites = Vec::from_iter((0..width * height).map(|at| (3000.0 + 30_000.0 * site(at)) as u16));
    let mut file = std::io::Cursor::new(Vec::new());
    let mut encoder = TiffEncoder::new(&mut file).unwrap();
    let mut image = encoder.new_image::<Gray16>(width as u32, height as u32).unwrap();
    let tags = image.encoder();
    tags.write_tag(Tag::PhotometricInterpretation, 32803u16).unwrap();
    [Tag::Make, Tag::Model].into_iter().for_each(|tag| tags.write_tag(tag, "Simulated").unwrap());
    tags.write_tag(Tag::Unknown(33421), &[side as u16; 2][..]).unwrap();
    tags.write_tag(Tag::Unknown(33422), &colours[..]).unwrap();
    tags.write_tag(Tag::Unknown(50706), &[1u8, 4, 0, 0][..]).unwrap();
    let matrix = [1, 0, 0, 0, 1, 0, 0, 0, 1].map(|n| tiff::encoder::SRational { n, d: 1 });
    tags.write_tag(Tag::Unknown(50721), &matrix[..]).unwrap();
    let neutral = [2, 4, 3].map(|n| tiff::encoder::Rational { n, d: 4 });
    tags.write_tag(Tag::Unknown(50728), &neutral[..]).unwrap();
    image.write_data(&sites).unwrap();
    file.into_inner()
}

pub fn mosaics(backend: &Backend) {
    let (denoisers, mut options) = (&mut denoisers(backend), FileOptions::default());
    (options.format, options.depth) = (Some(Format::Tiff), Some(32));
    let x_trans = "GGRGGBGGBGGRBRGRBGGGBGGRGGRGGBRBGBRG";
    for (pattern, size) in [("RGGB", [334, 16]), ("BGGR", [17, 291]), ("GRBG", [19, 18]), (x_trans, [25, 20])]
    {
        check(backend, denoisers, (pattern.into(), 1.0), |denoiser| {
            let result = encoded(denoiser, &dng(pattern, size), &Settings::default(), &options);
            match tiff::decoder::Decoder::new(std::io::Cursor::new(result)).unwrap().read_image().unwrap() {
                tiff::decoder::DecodingResult::F32(light) => scaled(light, 0.25),
                _ => panic!("floats were asked for"),
            }
        });
    }
}
