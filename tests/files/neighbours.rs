//! Frames that clean each other.

use std::io::{Read, Write};
use std::process::Stdio;

use crate::sandbox::{D4R, FAST, Sandbox, input};

const SIZE: [usize; 2] = [96, 64];
const PIXELS: usize = SIZE[0] * SIZE[1];

type Frame = Vec<f32>;

/// A textured scene, which a number chooses, moved to the left.
fn scene(kind: usize, moved: f32) -> Frame {
    let level = |at: usize| {
        let (x, y) = ((at % SIZE[0]) as f32 + moved, (at / SIZE[0]) as f32);
        let wave = |turn: usize| {
            let (angle, pitch) = ((turn * turn + 5 * kind) as f32, 0.08 + 0.11 * turn as f32);
            (pitch * (x * angle.cos() + y * angle.sin()) + 2.0 * (0.1 * (x + y) + angle).sin()).sin()
        };
        126.0 + 11.0 * (0..9).map(wave).sum::<f32>()
    };
    (0..PIXELS).map(level).collect()
}

fn pan(frames: usize) -> Vec<Frame> {
    (0..frames).map(|frame| scene(0, 1.7 * frame as f32)).collect()
}

/// Grey Y4M, with noise of about `sigma`.
fn film(frames: &[Frame], sigma: f32, interlacing: char) -> Vec<u8> {
    let (mut state, mut file) =
        (1u32, format!("YUV4MPEG2 W96 H64 F25:1 I{interlacing} Cmono\n").into_bytes());
    let mut even = || {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (state >> 8) as f32 / (1 << 23) as f32 - 1.0
    };
    for frame in frames {
        file.extend(b"FRAME\n");
        file.extend(frame.iter().map(|level| (level + sigma * (even() + even() + even())).round() as u8));
    }
    file
}

fn frames_of(file: &[u8], pixels: usize) -> Vec<Frame> {
    let frames = file.splitn(2, |byte| *byte == b'\n').nth(1).unwrap().chunks(6 + pixels);
    frames.map(|frame| frame[6..].iter().map(|&code| code.into()).collect()).collect()
}

fn rms(one: &Frame, other: &Frame) -> f32 {
    (one.iter().zip(other).map(|(one, other)| (one - other).powi(2)).sum::<f32>() / one.len() as f32).sqrt()
}

fn flicker(frames: &[Frame]) -> f32 {
    frames.windows(2).map(|pair| rms(&pair[0], &pair[1])).sum::<f32>() / (frames.len() - 1) as f32
}

/// For each frame, its error with neighbours over its error without.
fn error_ratios(clean: &[Frame], interlacing: char) -> Vec<f32> {
    let sandbox = Sandbox::new();
    sandbox.put("in.y4m", film(clean, 20.0, interlacing));
    let [with, without] = ["", "--neighbours off"]
        .map(|flag| frames_of(&sandbox.denoise(&format!("in.y4m - {flag}")).ends(0, &[]).stdout, PIXELS));
    assert_eq!(with.len(), clean.len());
    (0..clean.len()).map(|at| rms(&with[at], &clean[at]) / rms(&without[at], &clean[at])).collect()
}

#[test]
fn every_frame_of_a_pan_gains_to_its_very_ends() {
    for (frames, interlacing, most) in [(7, 'p', 0.9), (7, 't', 0.9), (2, 'p', 1.0)] {
        let ratios = error_ratios(&pan(frames), interlacing);
        assert!(ratios.iter().all(|ratio| *ratio < most), "{interlacing}: {ratios:?}");
    }
}

#[test]
fn cuts_and_flashes_leave_no_ghosts() {
    let mut clip = pan(9);
    clip[2] = scene(1, 0.0);
    clip[5].iter_mut().for_each(|level| *level = 0.6 * *level + 100.0);
    clip.extend([scene(2, 0.0), scene(2, 1.0)]);
    let ratios = error_ratios(&clip, 'p');
    assert!(ratios.iter().all(|ratio| *ratio < 1.1), "{ratios:?}");
    assert_eq!(error_ratios(&pan(1), 'p'), [1.0]);
}

#[test]
fn a_still_scene_does_not_boil_in_any_job() {
    let sandbox = Sandbox::new();
    // Waves have no edges that would tell their blur.
    let photo =
        image::open(input("../../samples/coffee.png")).unwrap().thumbnail(150, 100).blur(1.3).to_luma8();
    let soft =
        (0..PIXELS).map(|at| photo[((30 + at % SIZE[0]) as u32, (10 + at / SIZE[0]) as u32)][0].into());
    let [waves, soft] = [(scene(0, 0.0), 20.0), (soft.collect(), 6.0)]
        .map(|(still, sigma)| film(&vec![still; 7], sigma, 'p'));
    for (job, clip, pixels) in
        [("denoise", &waves, PIXELS), ("upscale", &waves, 4 * PIXELS), ("deblur", &soft, PIXELS)]
    {
        sandbox.put("in.y4m", clip);
        let [with, without] = ["", "--neighbours off"].map(|flag| {
            flicker(&frames_of(
                &sandbox.d4r(&format!("{job} in.y4m - {flag} {FAST}")).ends(0, &[]).stdout,
                pixels,
            ))
        });
        assert!(with < 0.6 * without, "{job}: {with} against {without}");
    }
}

#[test]
fn tiles_threads_and_crops_change_nothing_and_settings_count() {
    let sandbox = Sandbox::new();
    sandbox.put("in.y4m", film(&pan(6), 20.0, 'p'));
    let result = |flags: &str, pixels| {
        frames_of(&sandbox.denoise(&format!("in.y4m - {flags}")).ends(0, &[]).stdout, pixels)
    };
    let (whole, noisy) = (result("--threads 1", PIXELS), frames_of(&sandbox.bytes("in.y4m"), PIXELS));
    assert!(whole == result("--threads 5 --tile 1 --max-memory 64M", PIXELS));
    let part = |frame: &Frame| {
        Vec::from_iter(frame.chunks(96).skip(9).take(20).flat_map(|row| row[31..71].to_vec()))
    };
    assert!(result("--crop 40x20+31+9", 800) == Vec::from_iter(whole.iter().map(part)));

    let halfway = Vec::from_iter(whole[3].iter().zip(&noisy[3]).map(|(clean, noisy)| (clean + noisy) / 2.0));
    assert!(rms(&result("--strength 0.5", PIXELS)[3], &halfway) < 0.5);
    let [gentle, strong] =
        [4, 30].map(|sigma| rms(&result(&format!("--sigma {sigma}"), PIXELS)[3], &noisy[3]));
    assert!(gentle < 0.7 * strong, "{gentle} against {strong}");
}

#[test]
fn a_pipe_lags_by_two_frames() {
    let (sandbox, file) = (Sandbox::new(), film(&pan(8), 20.0, 'p'));
    let mut command = sandbox.command(D4R, &format!("denoise - - -q {FAST}"));
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    input.write_all(&file).unwrap();
    let mut result = vec![0; file.len() - 2 * (6 + PIXELS)];
    output.read_exact(&mut result).unwrap();
    drop(input);
    output.read_to_end(&mut result).unwrap();
    assert!(child.wait().unwrap().success() && frames_of(&result, PIXELS).len() == 8);
}

#[test]
fn it_is_said_whether_neighbours_helped() {
    let sandbox = Sandbox::new();
    sandbox.put("in.y4m", film(&pan(3), 20.0, 'p'));
    sandbox.put("own.safetensors", include_bytes!("../../models/fast.safetensors"));
    let run = |line: &str| sandbox.d4r(&format!("denoise {line} --device cpu --json --overwrite"));
    for (line, helped, words) in [
        ("in.y4m out.y4m --model fast", true, "with neighbours"),
        ("in.y4m out.y4m --model best", true, "best has no video model"),
        ("in.y4m out.y4m --model own.safetensors", false, ""),
        ("@faults/stack_one_directory.tif out.tif --model fast", false, ""),
        ("@faults/stack_one_directory.tif out.tif --model fast --neighbours on", true, "with neighbours"),
    ] {
        assert_eq!(run(line).ends(0, &[words]).json_lines()[0]["neighbours"], helped, "{line}");
    }
    run("in.y4m out.y4m --model own.safetensors --neighbours on")
        .ends(2, &["one frame at a time", "--neighbours"]);
    run("@names/twin.png out.png --model video-fast").ends(0, &[]);
    run("@names/twin.png out.png --model fast --neighbours on").ends(0, &["--neighbours has no effect"]);
}

#[test]
#[ignore = "needs Python"]
fn a_stack_has_neighbours_along_time_or_depth_and_never_across_channels() {
    Sandbox::new().script("stack_neighbours");
}
