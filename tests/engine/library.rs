//! The API as a program that embeds d4r meets it.

use std::ops::ControlFlow;

use d4r::{Denoiser, Device, DeviceOptions, Error, Model, Settings};

const SIDE: usize = 200;

pub fn open(change: impl FnOnce(&mut DeviceOptions)) -> Denoiser {
    let mut options = DeviceOptions::default();
    options.device = Device::Cpu;
    change(&mut options);
    Denoiser::open(&Model::built_in("fast").unwrap(), &options).unwrap()
}

fn pixels() -> Vec<u8> {
    (0..SIDE * SIDE * 3).map(|at| 100 + (at * at % 41) as u8).collect()
}

#[test]
fn progress_rises_to_one() {
    let mut shares = Vec::new();
    let record = |share| {
        shares.push(share);
        ControlFlow::Continue(())
    };
    open(|_| ()).denoise_with_progress(&pixels(), SIDE, SIDE, &Settings::default(), record).unwrap();
    assert!(shares.len() > 2 && shares.is_sorted() && shares.last() == Some(&1.0), "{shares:?}");
}

#[test]
fn a_cancelled_denoiser_can_be_used_again_on_another_thread() {
    let settings = Settings::default();
    let mut denoiser = open(|_| ());
    let stopped =
        denoiser.denoise_with_progress(&pixels(), SIDE, SIDE, &settings, |_| ControlFlow::Break(()));
    assert!(matches!(stopped, Err(Error::Cancelled)));
    let fresh = open(|_| ()).denoise(&pixels(), SIDE, SIDE, &settings).unwrap();
    let again = std::thread::spawn(move || denoiser.denoise(&pixels(), SIDE, SIDE, &settings).unwrap());
    assert!(again.join().unwrap() == fresh);
}

#[test]
fn bad_arguments_are_errors() {
    let mut denoiser = open(|_| ());
    let mut message = |rgb: &[u8], width, height, settings: &Settings| {
        denoiser.denoise(rgb, width, height, settings).unwrap_err().to_string()
    };
    let mut settings = Settings::default();
    assert!(message(&[0; 11], 2, 2, &settings).contains("2x2"));
    assert!(message(&[0; 3], usize::MAX, 2, &settings).contains("Rgb pixels"));
    assert!(message(&[], 0, 5, &settings).contains("is empty"));
    settings.strength = f32::NAN;
    assert!(message(&[0; 3], 1, 1, &settings).contains("strength"));
}

#[test]
fn a_memory_limit_below_the_smallest_tile_says_what_is_needed() {
    let mut denoiser = open(|options| options.max_memory = Some(1000));
    let message = denoiser.denoise(&pixels(), SIDE, SIDE, &Settings::default()).unwrap_err().to_string();
    assert!(message.contains("too low") && message.contains("MiB"), "{message}");
}

#[test]
fn devices_parse_as_they_print() {
    for name in ["auto", "cpu", "vulkan", "vulkan:2", "cuda", "cuda:0", "metal"] {
        assert_eq!(name.parse::<Device>().unwrap().to_string(), name);
    }
    for name in ["", "gpu", "cpu:1", "vulkan:", "cuda:-1"] {
        assert!(name.parse::<Device>().is_err(), "{name}");
    }
}
