//! `d4r tune` as its users meet it.

mod support;

#[cfg(unix)]
#[path = "support/signals.rs"]
mod signals;

use std::collections::HashMap;
use std::path::Path;
use std::process::Command;

use safetensors::SafeTensors;
use support::golden::repository_path;
use support::random::Random;
use tempfile::TempDir;

/// Writes `NAME.noisy.png` and `NAME.clean.png`: a smooth scene, each with bands of its own strength.
fn write_pair(folder: &Path, seed: u64, [width, height]: [u32; 2], bands: [f32; 2]) {
    let mut random = Random::new(seed);
    let [across, down, phase] = [0.1, 0.03, 3.0].map(|reach| reach * random.signed());
    for (role, strength) in ["noisy", "clean"].into_iter().zip(bands) {
        let offsets: Vec<f32> = (0..height).map(|_| strength * random.signed()).collect();
        let pixel = |x: u32, y: u32| {
            let wave =
                |channel: f32| 128.0 + 60.0 * (across * x as f32 + down * y as f32 + phase * channel).sin();
            image::Rgb([1.0, 1.3, 1.6].map(|channel| (wave(channel) + offsets[y as usize]).round() as u8))
        };
        image::RgbImage::from_fn(width, height, pixel)
            .save(folder.join(format!("{seed}.{role}.png")))
            .unwrap();
    }
}

fn pairs(seeds: std::ops::Range<u64>, bands: [f32; 2]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    seeds.for_each(|seed| write_pair(folder.path(), seed, [64, 64], bands));
    folder
}

/// Runs in `folder`.
fn d4r(folder: &TempDir, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_d4r"));
    command.current_dir(folder).args(arguments.split(' '));
    command
}

/// Standard output and standard error, after checking the exit status.
#[track_caller]
fn run(folder: &TempDir, arguments: &str, status: i32) -> [String; 2] {
    let output = d4r(folder, arguments).output().unwrap();
    let texts = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(output.status.code(), Some(status), "{arguments}: {texts:?}");
    texts
}

fn tune(folder: &TempDir, arguments: &str) -> [String; 2] {
    run(folder, &format!("tune . {arguments} --device cpu"), 0)
}

fn psnr(folder: &TempDir, model: &str) -> f64 {
    let [report, _] = run(folder, &format!("eval . --device cpu --json --model {model}"), 0);
    serde_json::from_str::<serde_json::Value>(&report).unwrap()["mean"]["psnr"].as_f64().unwrap()
}

fn notes(path: &Path) -> HashMap<String, String> {
    SafeTensors::read_metadata(&std::fs::read(path).unwrap()).unwrap().1.metadata().clone().unwrap()
}

#[test]
fn a_linear_twin_is_seen_as_its_png_is() {
    let folder = pairs(0..1, [10.0, 0.0]);
    let first_score = || {
        let [_, log] = tune(&folder, "mine.safetensors --model fast --steps 1");
        log.split_once(", at ").unwrap().1.split(' ').next().unwrap().parse::<f64>().unwrap()
    };
    let from_png = first_score();
    run(&folder, "denoise 0.clean.png 0.clean.exr --strength 0", 0);
    std::fs::remove_file(folder.path().join("0.clean.png")).unwrap();
    assert!((first_score() - from_png).abs() < 0.1);
}

#[test]
fn banding_is_learnt_from_clean_twins_or_second_shots() {
    let others = pairs(100..104, [20.0, 0.0]);
    let before = psnr(&others, "fast");
    for twin_bands in [0.0, 20.0] {
        // Tall, since a noisy twin's bands average out only over many rows.
        let folder = tempfile::tempdir().unwrap();
        (0..10).for_each(|seed| write_pair(folder.path(), seed, [64, 1024], [20.0, twin_bands]));
        let [result, log] = tune(&folder, "mine.safetensors --model fast --steps 160");
        assert!(result.starts_with("mine.safetensors: held-out PSNR"), "{result}");
        assert!(log.contains("2 of 10 pairs") && log.contains("step 160/160: loss"), "{log}");
        std::fs::rename(folder.path().join("mine.safetensors"), others.path().join("mine")).unwrap();
        let after = psnr(&others, "mine");
        assert!(after > before + 1.5, "from {before} dB to {after} dB");

        let notes = notes(&others.path().join("mine"));
        assert_eq!(notes["name"], "mine");
        assert!(
            notes["tuned_from"].starts_with("fast (CRC-32 ") && notes["training"].contains("of 160, seed 0")
        );
    }
}

#[test]
fn the_seed_alone_decides_the_file() {
    let folder = pairs(0..1, [20.0, 0.0]);
    let file = |options: &str| {
        let [_, log] = tune(&folder, &format!("out --model fast --steps 3 {options}"));
        assert!(log.contains("a quarter of the only pair"), "{log}");
        std::fs::read(folder.path().join("out")).unwrap()
    };
    let first = file("--seed 1 --threads 1");
    assert!(first == file("--seed 1 --threads 3"));
    let weights =
        |file: &[u8]| SafeTensors::deserialize(file).unwrap().tensor("embed.weight").unwrap().data().to_vec();
    assert!(weights(&first) != weights(&file("--seed 2")));
}

#[test]
fn a_model_that_only_gets_worse_is_kept_as_it_was() {
    // The first pair teaches to remove bands, and the held-out second wants them left alone.
    let folder = pairs(0..2, [20.0, 0.0]);
    std::fs::copy(folder.path().join("1.noisy.png"), folder.path().join("1.clean.png")).unwrap();
    let [result, _] = tune(&folder, "out --model fast --steps 5");
    assert!(result.contains("the starting weights"), "{result}");
    let files = [folder.path().join("out"), repository_path("models/fast.safetensors")]
        .map(|path| std::fs::read(path).unwrap());
    let [written, start] = files.each_ref().map(|file| SafeTensors::deserialize(file).unwrap());
    assert!(start.iter().all(|(name, tensor)| written.tensor(name).unwrap() == tensor));
}

#[cfg(unix)]
#[test]
fn a_signal_to_stop_writes_the_best_model_so_far() {
    use std::io::{BufRead, BufReader};
    use std::os::unix::process::ExitStatusExt;
    use std::process::Stdio;

    for (signal, step) in [(2, 20), (15, 0), (1, 0)] {
        let folder = pairs(0..2, [20.0, 0.0]);
        let mut command =
            signals::heeding_signals(d4r(&folder, "tune . out --model fast --device cpu --steps 400"));
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let mut log = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
        log.find(|line| step == 0 || line.starts_with(&format!("step {step}/400"))).unwrap();
        let kill = format!("kill -{signal} {}", child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        assert_eq!(log.last().unwrap(), "interrupted; out holds the best model so far");
        assert_eq!(child.wait().unwrap().signal(), Some(signal));
        assert!(step == 0 || psnr(&folder, "out") > psnr(&folder, "fast"));
        assert_eq!(folder.path().read_dir().unwrap().count(), 5, "a partial file was left");
    }
}

#[test]
fn bad_pairs_are_named_and_nothing_is_written() {
    let refused = |spoil: &dyn Fn(&Path), message: &str| {
        let folder = pairs(0..2, [20.0, 0.0]);
        spoil(folder.path());
        let [_, error] = run(&folder, "tune . out --device cpu", 1);
        assert!(error.contains("1.noisy.png") && error.contains(message), "{error}");
        assert!(!folder.path().join("out").exists());
    };
    let blank = |side| {
        move |folder: &Path| image::RgbImage::new(side, side).save(folder.join("1.clean.png")).unwrap()
    };
    refused(&|folder| std::fs::remove_file(folder.join("1.clean.png")).unwrap(), "is missing");
    refused(&|folder| std::fs::write(folder.join("1.noisy.png"), "text").unwrap(), "1.noisy.png: ");
    refused(&blank(70), "70x70");
    refused(&blank(64), "another scene or exposure");
    refused(&|folder| write_pair(folder, 1, [200, 30], [1.0, 0.0]), "tuning needs 64 pixels");
    assert!(run(&pairs(0..0, [0.0; 2]), "tune . out", 1)[1].contains("no pairs"));
}

#[test]
fn wrong_outputs_and_devices_are_refused_before_tuning() {
    let folder = pairs(0..1, [20.0, 0.0]);
    std::fs::copy(repository_path("models/fast.safetensors"), folder.path().join("start")).unwrap();
    for (arguments, status, message) in [
        ("out --device vulkan", 2, "no Vulkan path"),
        ("out --steps 0", 2, "--steps"),
        ("out --device cuda:99", 1, "device cuda:99"),
        (".", 2, "must name a file"),
        ("0.clean.png", 2, "among the inputs"),
        ("./start --model start", 2, "among the inputs"),
        ("missing/out", 1, "missing/out: cannot write"),
    ] {
        let [_, error] = run(&folder, &format!("tune . {arguments}"), status);
        assert!(error.contains(message) && !error.contains("held out"), "{arguments}: {error}");
    }
}
