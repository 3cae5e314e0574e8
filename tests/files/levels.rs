//! The noise that is reported, and the advice on removing more.

use image::{Rgb, RgbImage};
use serde_json::Value;

use crate::pixels::Pixels;
use crate::sandbox::{Sandbox, input};

fn report(sandbox: &Sandbox, line: &str) -> Value {
    sandbox.denoise(&format!("{line} --json --overwrite")).ends(0, &[]).json_lines().remove(0)
}

#[track_caller]
fn assert_near(level: &Value, expected: f32, share: f32) {
    assert!((level.as_f64().unwrap() as f32 / expected - 1.0).abs() < share, "{level}, expected {expected}");
}

#[test]
fn white_and_blotchy_noise_are_both_measured() {
    let sandbox = Sandbox::new();
    RgbImage::from_fn(200, 200, |x, y| Rgb([(70 + x / 2) as u8, 128, if y < 90 { 80 } else { 170 }]))
        .save(sandbox.path("clean.png"))
        .unwrap();
    RgbImage::from_pixel(203, 203, Rgb([128; 3])).save(sandbox.path("flat.png")).unwrap();
    sandbox.d4r("noise flat.png grain.png --sigma 12").ends(0, &[]);
    let (clean, grain) = (sandbox.pixels("clean.png"), sandbox.pixels("grain.png"));
    for side in [1, 3] {
        // A sum over a square, divided by its side, has the deviation of one sample.
        let sample = |x: usize, y: usize, channel: usize| {
            let sum: f32 = (0..side * side)
                .map(|at| grain.at(x + at % side, y + at / side)[channel] * 255.0 - 128.0)
                .sum();
            (clean.at(x, y)[channel] * 255.0 + sum / side as f32).round() as u8
        };
        RgbImage::from_fn(200, 200, |x, y| {
            Rgb([0, 1, 2].map(|channel| sample(x as usize, y as usize, channel)))
        })
        .save(sandbox.path("in.png"))
        .unwrap();
        let line = report(&sandbox, "in.png out.png");
        assert_eq!(line["task"], "denoise");
        assert_near(&line["noise"], 12.0, 0.2);
        assert_near(
            &line["removed"],
            sandbox.pixels("out.png").distance(&sandbox.pixels("in.png")).rms(),
            0.1,
        );
        assert_eq!(report(&sandbox, "in.png out.png --crop 9x9+1+1")["noise"], line["noise"]);
    }
    assert!(report(&sandbox, "clean.png out.png")["noise"].as_f64().unwrap() < 0.5);
}

#[test]
fn a_fitted_picture_is_reported_in_its_own_levels() {
    let (sandbox, name) = (Sandbox::new(), "../scenes/range_thermal.tif");
    let line = report(&sandbox, &format!("@{name} out.tif"));
    assert_near(&line["noise"], 30.0 / 257.0, 0.25);
    assert_near(
        &line["removed"],
        sandbox.pixels("out.tif").distance(&Pixels::read(&input(name))).rms(),
        0.05,
    );
    let unchanged = report(&sandbox, &format!("@{name} out.tif --strength 0"));
    assert!(unchanged["noise"] == line["noise"] && unchanged["removed"] == 0.0);
}

#[test]
fn hidden_pixels_do_not_dilute_the_change() {
    let (sandbox, mut sprite) = (Sandbox::new(), image::RgbaImage::new(400, 64));
    image::imageops::replace(&mut sprite, &image::open(input("png/rgb8.png")).unwrap().into_rgba8(), 0, 0);
    sprite.save(sandbox.path("in.png")).unwrap();
    let [alone, in_sprite] =
        ["@png/rgb8.png", "in.png"].map(|name| report(&sandbox, &format!("{name} a.png")));
    assert_near(&in_sprite["removed"], alone["removed"].as_f64().unwrap() as f32, 0.25);
}

#[test]
fn one_line_gives_the_levels_and_advice_where_little_went() {
    let sandbox = Sandbox::new();
    let line = |options: &str| sandbox.denoise(options).ends(0, &[]).stderr;
    for options in ["", "--strength 0.1"] {
        let line = line(&format!("@png/rgb8.png a.png {options}"));
        assert!(
            line.starts_with("noise ") && line.lines().count() == 1 && !line.contains("--sigma"),
            "{line}"
        );
    }
    assert_eq!(line("@png/rgb8.png a.png --quiet"), "");

    let gentle = "@png/rgb8.png a.png --sigma 1";
    let advice = line(gentle);
    let (_, sigma) = advice.trim().split_once("to remove more, try --sigma ").expect(&advice);
    let removed = |options: &str| report(&sandbox, options)["removed"].as_f64().unwrap();
    assert!(removed(&format!("@png/rgb8.png a.png --sigma {sigma}")) > 2.0 * removed(gentle));
    sandbox.copy("png/rgb8.png", "in/a.png");
    sandbox.denoise("in out --sigma 1").ends(0, &["1 picture nearly unchanged", "--sigma"]);
}

#[test]
fn help_and_too_much_strength_say_how_to_remove_more() {
    let sandbox = Sandbox::new();
    sandbox.denoise("@png/rgb8.png a.png --strength 1.5").ends(2, &["to remove more", "--sigma"]);
    let help = sandbox.d4r("denoise --help").ends(0, &[]).text();
    assert!(
        help.split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
            .contains("to remove more than 1 does, give --sigma")
    );
}

#[test]
fn clean_text_and_dithers_are_not_called_noisy() {
    let sandbox = Sandbox::new();
    for name in ["text", "dithered"] {
        // JPEG leaves no two pixels quite equal.
        sandbox.denoise(&format!("%pictures/{name}.png {name}.jpg --strength 0 --quality 90")).ends(0, &[]);
        for input in [format!("%pictures/{name}.png"), format!("{name}.jpg")] {
            let run = sandbox.d4r(&format!("denoise {input} out.tif --device cpu --json")).ends(0, &[]);
            assert!(
                !run.stderr.contains("--sigma") && run.json_lines()[0]["noise"].as_f64() < Some(8.0),
                "{input}: {}",
                run.stderr
            );
        }
    }
}
