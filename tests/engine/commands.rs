//! `d4r model`, `d4r devices` and `d4r bench`, and the choice of a device.

use assert_cmd::Command;
use serde_json::Value;

fn d4r(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_d4r"));
    command.args(arguments.split(' '));
    command
}

fn without_gpus(mut command: Command) -> Command {
    command
        .env("VK_DRIVER_FILES", "absent.json")
        .env("VK_ICD_FILENAMES", "absent.json")
        .env("CUDA_VISIBLE_DEVICES", "");
    command
}

fn json(mut command: Command) -> Value {
    serde_json::from_slice(&command.arg("--json").assert().success().get_output().stdout).unwrap()
}

fn failure(mut command: Command, status: i32) -> String {
    String::from_utf8(command.assert().code(status).stdout("").get_output().stderr.clone()).unwrap()
}

#[test]
fn model_describes_shape_and_cost() {
    let photo = json(d4r("model photo"));
    assert_eq!(photo["shape"]["widths"], serde_json::json!([64, 128, 160]));
    assert_eq!(photo["macs_per_pixel"], 129_024.0);
    let text = d4r("model models/fast.safetensors").assert().success().get_output().stdout.clone();
    assert!(String::from_utf8(text).unwrap().contains("24 kMAC a pixel"));
    let message = failure(d4r("model fsat"), 1);
    assert!(message.contains("fsat") && message.contains("photo, fast"), "{message}");
}

#[test]
#[cfg(target_os = "linux")]
fn without_a_driver_auto_takes_the_cpu_in_silence() {
    let survey = json(without_gpus(d4r("devices")));
    assert!(survey["auto"].as_str().unwrap().starts_with("cpu"), "{survey}");
    assert!(survey["unavailable"].as_array().unwrap().iter().any(|entry| entry["device"] == "vulkan"));
    without_gpus(d4r("bench --size 8x8 --model fast")).assert().success().stderr("");
}

#[test]
fn a_named_device_is_never_swapped_for_another() {
    for device in ["vulkan", "cuda"] {
        let message = failure(without_gpus(d4r(&format!("bench --size 8x8 --device {device}"))), 1);
        assert!(message.contains(&format!("device {device}:")), "{message}");
    }
    assert!(failure(d4r("bench --size 8x8 --device vulkan:99"), 1).contains("vulkan:99"));
    assert!(failure(d4r("bench --device gpu"), 2).contains("vulkan[:N]"));
}

/// Only the check can notice that its kernels do nothing, so every allocation and launch before that has worked.
#[test]
#[cfg(target_os = "linux")]
fn a_cuda_driver_without_memory_pools_gets_as_far_as_the_check() {
    for capability in [8, 9] {
        let folder = tempfile::tempdir().unwrap();
        let mut compiler = Command::new("c++");
        compiler.args([
            "-shared",
            "-fPIC",
            "tests/stand_in/cuda_driver.cpp",
            &format!("-DMAJOR={capability}"),
        ]);
        compiler.arg("-o").arg(folder.path().join("libcuda.so")).assert().success();
        let mut devices = without_gpus(d4r("devices --model fast"));
        devices.env("LD_LIBRARY_PATH", folder.path()).env("D4R_CACHE_DIR", folder.path());
        let survey = json(devices);
        let [card, cpu] = &survey["devices"].as_array().unwrap()[..] else { panic!("{survey}") };
        assert!(card["notes"].to_string().contains("away from the CPU's"), "{card}");
        assert!(card["megapixels_per_second"][0].is_null() && cpu["megapixels_per_second"][0].is_f64());
        assert!(survey["auto"].as_str().unwrap().starts_with("cpu"), "{survey}");
    }
}

#[test]
#[ignore = "needs lavapipe"]
fn auto_passes_a_software_rasteriser_by() {
    let survey = json(d4r("devices --model fast"));
    let devices = survey["devices"].as_array().unwrap();
    let software: Vec<_> = devices.iter().filter(|device| device["kind"] == "software rasteriser").collect();
    assert!(!software.is_empty(), "{survey}");
    for device in software {
        assert!(!survey["auto"].as_str().unwrap().starts_with(device["device"].as_str().unwrap()));
        assert!(device["notes"].to_string().contains("auto never takes it"));
    }
}

#[test]
fn plain_kernels_leave_matrices_out() {
    assert!(
        !json(d4r("devices --model fast --kernels plain"))["devices"].to_string().contains("cooperative")
    );
}

#[test]
fn bench_reports_figures_that_agree_with_each_other() {
    let results = json(d4r("bench --size 96x64 --model fast --device cpu --layers"));
    let macs_per_pixel = json(d4r("model fast"))["macs_per_pixel"].as_f64().unwrap();
    for speed in [&results["network"], &results["with_transfers"]] {
        let [low, median, high, rate, tflops] =
            ["min_ms", "median_ms", "max_ms", "megapixels_per_second", "tflops"]
                .map(|key| speed[key].as_f64().unwrap());
        assert!(low <= median && median <= high);
        assert!((rate * median * 1e3 / (96.0 * 64.0) - 1.0).abs() < 1e-9);
        assert!((tflops * 1e6 / (2.0 * macs_per_pixel * rate) - 1.0).abs() < 1e-9);
    }
    let names: Vec<_> =
        results["layers"].as_array().unwrap().iter().map(|layer| layer["name"].as_str().unwrap()).collect();
    assert_eq!(
        names,
        ["down.0.0", "down.1.0", "down.2.0", "down.2.1", "down.2.2", "up.1.0", "up.0.0", "finish"]
    );
    assert!(results["peak_memory_bytes"].as_u64().unwrap() > 0);
    assert_eq!(results["version"], env!("CARGO_PKG_VERSION"));
    assert!(results["system"].as_str().unwrap().contains(std::env::consts::OS));
    assert!(failure(d4r("bench --size 0x10"), 2).contains("3840x2160"));
}

#[test]
fn the_models_of_the_other_tasks_are_described_and_timed() {
    for task in ["raw", "upscale"] {
        assert_eq!(json(d4r(&format!("model {task}")))["task"], task);
        let results = json(d4r(&format!("bench --size 33x17 --device cpu --model {task}")));
        assert!(results["model"] == task && results["with_transfers"]["median_ms"].as_f64() > Some(0.0));
    }
}

#[test]
fn bench_runs_a_whole_command_and_names_its_steps() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = d4r("bench upscale tests/golden/input.png --model fast --device cpu -o");
    let run = command.arg(folder.path().join("large.png")).assert().success();
    let report = String::from_utf8_lossy(&run.get_output().stderr);
    assert!(report.contains("\nnetwork ") && report.contains("sets the pace"), "{report}");
    assert_eq!(image::open(folder.path().join("large.png")).unwrap().width(), 214);
}
