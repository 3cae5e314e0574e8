//! Streams of frames through pipes.

use std::io::{Read, Write};
use std::process::Stdio;

use crate::mark::unmarked;
use crate::sandbox::{D4R, FAST, Sandbox, fault, input};

#[test]
fn without_neighbours_each_frame_comes_out_before_the_next_goes_in() {
    let sandbox = Sandbox::new();
    sandbox.put("grey.y4m", [&b"YUV4MPEG2 W8 H4 F25:1 Cmono\nFRAME\n"[..], &[99; 32]].concat());
    sandbox.copy("variants/tiny.jpg", "a.jpg");
    sandbox.copy("names/twin.png", "a.png");
    sandbox.copy("variants/grey10.pgm", "a.pgm");
    for (name, header) in [("grey.y4m", 28), ("a.jpg", 0), ("a.png", 0), ("a.pgm", 0)] {
        let (frame, alone) =
            (sandbox.bytes(name), sandbox.denoise(&format!("{name} - --neighbours off")).ends(0, &[]).stdout);
        let mut command = sandbox.command(D4R, &format!("denoise - - -q --neighbours off {FAST}"));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        for (skipped, is_first) in [(0, true), (header, false), (header, false)] {
            child.stdin.as_mut().unwrap().write_all(&frame[skipped..]).unwrap();
            let mut result = vec![0; if is_first { alone.len() } else { unmarked(&alone).len() } - skipped];
            child.stdout.as_mut().unwrap().read_exact(&mut result).unwrap();
            assert!(unmarked(&result) == unmarked(&alone)[skipped..], "{name}");
        }
        assert!(child.wait().unwrap().success());
    }
}

#[test]
fn a_pipe_gives_all_frames_and_a_photo_stays_whole() {
    let sandbox = Sandbox::new();
    let piped = |name: &str| {
        sandbox.put("in", std::fs::read(input(name)).unwrap());
        unmarked(&sandbox.shell(&format!("cat in | $D4R denoise - - {FAST}")).ends(0, &[]).stdout)
    };
    let alone = |name: &str| unmarked(&sandbox.denoise(&format!("@{name} -")).stdout);
    assert!(piped("faults/three_frames_piped.png") == alone("faults/three_frames_piped.png").repeat(3));
    for name in ["faults/motion_photo.jpg", "variants/plain.ppm", "tiff/multi_page.tif", "webp/lossy.webp"] {
        assert!(piped(name) == alone(name), "{name}");
    }
}

#[test]
fn a_stream_that_breaks_off_is_a_failure() {
    let sandbox = Sandbox::new();
    sandbox.copy("faults/three_frames_piped.png", "three");
    sandbox.put("film", [&b"YUV4MPEG2 W8 H4 Cmono\nFRAME\n"[..], &[99; 32], b"FRAME\n123"].concat());
    for (script, words) in [
        ("head -c 40000 three | $D4R denoise - out.png", ["frame 3", "damaged PNG"]),
        ("(cat three; echo more) | $D4R denoise - out.png", ["frame 4", "damaged PNG"]),
        ("$D4R denoise - out.tif < three", ["frame 2", "TIFF"]),
        ("$D4R denoise - out.y4m < film", ["frame 2", "ends within a frame"]),
        ("$D4R denoise - out.png < film", ["Y4M", "PNG"]),
        ("echo YUV4MPEG2 W90000 H90000 F1:1 | $D4R denoise - out.y4m", ["90000x90000", "limit"]),
        ("(echo P6 90000 90000 255; yes) | $D4R denoise - out.png", ["90000x90000", "limit"]),
        ("yes | $D4R denoise - out.png", ["standard input", "not a known"]),
        ("$D4R denoise /dev/zero out.png", ["/dev/zero", "not a known"]),
    ] {
        sandbox.shell(&format!("{script} {FAST}")).ends(1, &words);
    }
    assert_eq!(sandbox.files("."), ["film", "three"]);
}

#[test]
fn start_and_duration_take_a_part_of_y4m() {
    let sandbox = Sandbox::new();
    let clip = |rate: &str, numbers: std::ops::Range<u8>| {
        let frames = numbers.flat_map(|number| [&b"FRAME\n"[..], &[20 + number; 32]].concat());
        Vec::from_iter(format!("YUV4MPEG2 W8 H4 {rate} Cmono\n").bytes().chain(frames))
    };
    for (rate, flags, numbers) in [
        ("F10:1", "--start 0.3 --duration 0.4", 3..7),
        ("F10:1", "--duration 0.25", 0..3),
        ("F30000:1001", "--start 2.002", 60..100),
        ("F1:1", "--start 1:30 --duration 1:00:00", 90..100),
    ] {
        sandbox.put("a.y4m", clip(rate, 0..100));
        for input in ["a.y4m", "- < a.y4m"] {
            let run = sandbox.shell(&format!("$D4R denoise {input} - --strength 0 {flags}")).ends(0, &[]);
            assert!(run.stdout == clip(rate, numbers.clone()), "{flags}");
        }
    }
    sandbox.denoise("a.y4m b.y4m --start 100").ends(1, &["a.y4m", "--start is beyond its end, at 100.0 s"]);
    sandbox.put("a.y4m", clip("F0:0", 0..3));
    sandbox.denoise("a.y4m b.y4m --duration 1").ends(1, &["a.y4m", "no frame rate"]);
    assert_eq!(sandbox.files("."), ["a.y4m"]);
}

#[test]
fn a_video_in_a_pipe_or_in_place_of_a_picture_is_called_one() {
    let sandbox = Sandbox::new();
    for start in [&b"\0\0\0\x20ftypisom\0\0\x02\0"[..], b"\x1A\x45\xDF\xA3\x9F\x42\x86\x81"] {
        sandbox.put("clip.mp4", start);
        sandbox.shell("$D4R denoise - out.mp4 < clip.mp4").ends(1, &["standard input: a video"]);
        sandbox.shell("$D4R compare clip.mp4 page.html").ends(1, &["clip.mp4: a video"]);
    }
}

#[test]
#[ignore = "needs Python and ffmpeg"]
fn ffmpeg_gets_back_cleaner_frames_in_order_and_at_their_levels() {
    Sandbox::new().script("ffmpeg_pipes");
}

/// The first line, and the first frame's planes of 4:2:0.
fn planes(file: &[u8]) -> (String, usize, [Vec<f32>; 2]) {
    let mut parts = file.splitn(3, |byte| *byte == b'\n');
    let header = String::from_utf8(parts.next().unwrap().into()).unwrap();
    let side =
        |letter| header.split(' ').find_map(|word| word.strip_prefix(letter)?.parse::<usize>().ok()).unwrap();
    let (width, pixels, data) = (side('W'), side('W') * side('H'), parts.nth(1).unwrap());
    let planes = [0..pixels, pixels..pixels * 5 / 4]
        .map(|plane| data[plane].iter().map(|code| f32::from(*code)).collect());
    (header, width, planes)
}

fn upscaled(sandbox: &Sandbox, line: &str) -> (String, usize, [Vec<f32>; 2]) {
    planes(&sandbox.d4r(&format!("upscale {line} - {FAST}")).ends(0, &[]).stdout)
}

#[test]
fn interlaced_video_goes_field_by_field() {
    let sandbox = Sandbox::new();
    let (_, width, [small, _]) = planes(&std::fs::read(fault("pictures/interlaced.y4m")).unwrap());
    let (_, _, [large, _]) = upscaled(&sandbox, "%pictures/interlaced.y4m");
    let squares = small.iter().enumerate().map(|(at, level)| {
        let (x, row) = (2 * (at % width), at / width / 2 * 4 + at / width % 2);
        let mean = [row, row + 2].iter().flat_map(|y| &large[2 * width * y + x..][..2]).sum::<f32>() / 4.0;
        (mean - level).powi(2)
    });
    assert!(squares.sum::<f32>() / (small.len() as f32) < 25.0);

    // Each field has a brightness and a colour of its own.
    let rows =
        |levels: [u8; 2], width: usize| levels.map(|level| vec![level; width]).concat().repeat(width / 2);
    let frame = [rows([80, 170], 32), rows([110, 150], 16), rows([128, 128], 16)].concat();
    sandbox.put("in.y4m", [&b"YUV4MPEG2 W32 H32 F25:1 It C420mpeg2\nFRAME\n"[..], &frame].concat());
    let denoised = planes(&sandbox.denoise("in.y4m - --sigma 50").ends(0, &[]).stdout);
    for (_, width, [luma, blue]) in [denoised, upscaled(&sandbox, "in.y4m --scale 1.5")] {
        for (plane, width, levels) in [(luma, width, [80.0, 170.0]), (blue, width / 2, [110.0, 150.0])] {
            assert!(plane.iter().enumerate().all(|(at, level)| (level - levels[at / width % 2]).abs() < 5.0));
        }
    }
    assert!(planes(&sandbox.denoise("in.y4m - --crop 8x8+0+1").stdout).0.contains(" Ib "));
}

#[test]
fn enlarged_video_has_its_colour_in_place_and_even_sides() {
    let sandbox = Sandbox::new();
    let (header, width, [luma, blue]) = upscaled(&sandbox, "%pictures/stripe.y4m --scale 4");
    let centre = |row: &[f32]| {
        let weights = || row.iter().map(|level| (level - row[0] - 3.0).max(0.0));
        weights().zip(0..).map(|(weight, x)| weight * x as f32).sum::<f32>() / weights().sum::<f32>()
    };
    let distance = 2.0 * centre(&blue[10 * width..][..width / 2]) - centre(&luma[40 * width..][..width]);
    assert!(header.contains("C420mpeg2") && distance.abs() < 0.4, "{distance}");
    assert!(upscaled(&sandbox, "%pictures/stripe.y4m --scale 1.5").0.contains("W76 H52"));
    assert!(upscaled(&sandbox, "%pictures/stripe.y4m --size 75x99").0.contains("W74 H50"));
}
