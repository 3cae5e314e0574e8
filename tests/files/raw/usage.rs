//! RAW files in folders, pipes and the library, and with each option.

use std::ops::ControlFlow;

use d4r::{Denoiser, Device, DeviceOptions, FileOptions, Model, Settings};

use super::camera::{Camera, X_TRANS};
use crate::mark::unmarked;
use crate::sandbox::Sandbox;

#[test]
fn a_card_of_pairs_with_sidecars_and_a_damaged_file() {
    let sandbox = Sandbox::new();
    sandbox.put("card/A.MEF", Camera::default().mamiya());
    sandbox.copy("names/twin.jpg", "card/A.JPG");
    sandbox.put("card/A.MEF.xmp", "<x:xmpmeta/>");
    sandbox.put("card/B.DNG", Camera::default().dng());
    sandbox.put("card/C.DNG", Camera::default().with(50714, [1u16, 2, 3]).dng());
    let outcomes = |line: &str, status| {
        let lines = sandbox.denoise(line).ends(status, &[]).json_lines();
        let describe = |line: &serde_json::Value| {
            ["input", "status", "task"].map(|key| line[key].as_str().unwrap()).join(" ")
        };
        let mut outcomes: Vec<_> = lines.iter().map(|line| describe(line).replace('\\', "/")).collect();
        outcomes.sort();
        outcomes
    };
    let all =
        ["card/A.JPG done denoise", "card/A.MEF done raw", "card/B.DNG done raw", "card/C.DNG failed raw"];
    assert_eq!(outcomes("card out --json", 1), all);
    assert_eq!(sandbox.files("out"), ["A.JPG", "A.dng", "B.DNG"]);
    assert_eq!(outcomes("card out --json --shard 2/4", 0), ["card/A.MEF skipped raw"]);
    outcomes("card shown --format jpeg", 1);
    assert_eq!(sandbox.files("shown").len(), 3);
    sandbox.denoise("card/A.MEF").ends(0, &[]);
    assert!(sandbox.path("card/A.denoised.dng").exists());
}

#[test]
#[cfg(unix)]
fn a_pipe_gives_the_files_bytes() {
    let sandbox = Sandbox::new();
    sandbox.restore(Camera::default().mamiya(), "");
    let piped = sandbox.shell("$D4R denoise - - --device cpu --model fast < in.raw").ends(0, &[]);
    assert!(unmarked(&piped.stdout) == unmarked(&sandbox.bytes("out.dng")));
}

#[test]
fn the_library_gives_the_files_bytes() {
    let sandbox = Sandbox::new();
    sandbox.restore(Camera::default().mamiya(), "");
    let mut options = DeviceOptions::default();
    options.device = Device::Cpu;
    let mut denoiser = Denoiser::open(&Model::built_in("fast").unwrap(), &options).unwrap();
    let (settings, options, go_on) =
        (Settings::default(), FileOptions::default(), |_| ControlFlow::Continue(()));
    let (file, summary) =
        denoiser.denoise_encoded(&sandbox.bytes("in.raw"), &settings, &options, go_on).unwrap();
    assert!(unmarked(&file) == unmarked(&sandbox.bytes("out.dng")) && summary.size == [96, 66]);
}

#[test]
fn the_noise_is_reported_and_sigma_is_said_not_to_apply() {
    let sandbox = Sandbox::new();
    let levels = [0.005, 0.02].map(|noise| {
        sandbox.put("in.dng", Camera { noise, ..Camera::default() }.dng());
        let run = sandbox.denoise("in.dng out.dng --json --strength 1").ends(0, &[]);
        assert!(!run.stderr.contains("--sigma"));
        ["noise", "removed"].map(|key| run.json_lines()[0][key].as_f64().unwrap())
    });
    assert!(levels[1][0] > levels[0][0] && levels[1][1] > 2.0 * levels[0][1], "{levels:?}");
    sandbox.denoise("in.dng out.dng --sigma 20").ends(0, &["--sigma does not apply"]);
}

#[test]
fn the_fast_tier_has_a_model_for_each_kind_of_sensor() {
    let sandbox = Sandbox::new();
    sandbox.put("in/a.dng", Camera::default().dng());
    sandbox.put("in/b.dng", Camera { pattern: X_TRANS, ..Camera::default() }.dng());
    let with = |model: &str| sandbox.d4r(&format!("denoise in {model} --device cpu --model {model}"));
    with("fast").ends(0, &[]);
    with("raw-fast").ends(0, &[]);
    with("raw-x-trans-fast").ends(0, &[]);
    let is_same = |name: &str, model: &str| {
        unmarked(&sandbox.bytes(&format!("fast/{name}")))
            == unmarked(&sandbox.bytes(&format!("{model}/{name}")))
    };
    assert!(is_same("a.dng", "raw-fast") && is_same("b.dng", "raw-fast"));
    assert!(!is_same("a.dng", "raw-x-trans-fast") && is_same("b.dng", "raw-x-trans-fast"));
}

#[test]
fn a_model_file_serves_its_own_task_only() {
    let sandbox = Sandbox::new();
    sandbox.put("in/a.dng", Camera::default().dng());
    sandbox.copy("names/twin.png", "in/b.png");
    for (model, done, refused) in [("fast", "b.png", "a.dng"), ("raw", "a.dng", "b.png")] {
        sandbox.put("mine", std::fs::read(format!("models/{model}.safetensors")).unwrap());
        sandbox
            .d4r(&format!("denoise in {model} --device cpu --model mine"))
            .ends(1, &[refused, "its task is"]);
        assert_eq!(sandbox.files(model), [done]);
    }
}

#[test]
fn an_upscale_starts_from_the_developed_picture_at_16_bits() {
    let sandbox = Sandbox::new();
    sandbox.put("a.dng", Camera::default().dng());
    sandbox.denoise("a.dng small.png").ends(0, &[]);
    for line in ["small.png two.png --depth 8", "a.dng one.png --depth 8", "a.dng one.jpg"] {
        let run = sandbox.d4r(&format!("upscale {line} --model fast --device cpu")).ends(0, &[]);
        assert!(!run.stderr.contains("warning"), "{line}: {}", run.stderr);
    }
    assert_eq!(sandbox.pixels("one.png"), sandbox.pixels("two.png"));
    sandbox.d4r("upscale a.dng b.dng").ends(1, &["upscaling to DNG"]);
}
