//! `d4r deblur`, on a photo that is shaken here by known strokes.

use image::imageops::FilterType;
use image::{Rgb, RgbImage};

use crate::pixels::Pixels;
use crate::sandbox::{Sandbox, input};

/// `sharp.png`, and `shaken.png` with a stroke of this length.
fn with_stroke(length: u32, side: u32) -> Sandbox {
    let (sandbox, photo) = (Sandbox::new(), image::open(input("../../samples/coffee.png")).unwrap());
    // The sample is noisy. Reduced, it is cleaner, and sharp.
    let photo = if side <= 128 { photo.thumbnail(240, 160) } else { photo }.to_rgb8();
    let [left, top] = [photo.width(), photo.height()].map(|own| (own - side) / 2);
    let shaken = |length: u32| {
        RgbImage::from_fn(side, side, |x, y| {
            let along = |step: u32| photo[(left + x + step - length / 2, top + y + step / 2 - length / 4)];
            Rgb([0, 1, 2]
                .map(|at| ((0..length).map(|step| u32::from(along(step)[at])).sum::<u32>() / length) as u8))
        })
    };
    shaken(1).save(sandbox.path("sharp.png")).unwrap();
    shaken(length).save(sandbox.path("shaken.png")).unwrap();
    sandbox
}

fn deblurred(sandbox: &Sandbox, line: &str, words: &[&str]) -> Pixels {
    sandbox.d4r(&format!("deblur {line} -o out.png --device cpu --overwrite")).ends(0, words);
    sandbox.pixels("out.png")
}

fn gain_in_decibels(sandbox: &Sandbox, result: &Pixels) -> f32 {
    let sharp = sandbox.pixels("sharp.png");
    20.0 * (sandbox.pixels("shaken.png").distance(&sharp).rms() / result.distance(&sharp).rms()).log10()
}

#[test]
fn a_short_stroke_is_undone_and_the_result_says_so() {
    let sandbox = with_stroke(9, 128);
    let run = sandbox.d4r("deblur shaken.png --device cpu --json").ends(0, &["blur of up to 21 pixels"]);
    let line = &run.json_lines()[0];
    assert_eq!((line["task"].as_str(), line["blur"].as_u64()), (Some("deblur"), Some(21)));
    let gain = gain_in_decibels(&sandbox, &sandbox.pixels("shaken.deblurred.png"));
    assert!(gain > 2.0, "{gain}");
}

#[test]
fn the_fast_tier_has_a_model_of_its_own_and_the_best_says_it_has_none() {
    let sandbox = with_stroke(9, 128);
    let [usual, fast] =
        ["", "--model fast"].map(|model| deblurred(&sandbox, &format!("shaken.png {model}"), &[]));
    let [most, less] = [&usual, &fast].map(|result| gain_in_decibels(&sandbox, result));
    assert!(less > 0.5 * most && less < most, "{less}, {most}");
    assert_eq!(deblurred(&sandbox, "shaken.png --model best", &["has no deblur model"]), usual);
}

#[test]
fn a_video_is_not_reduced_unless_that_is_asked() {
    let sandbox = with_stroke(15, 256);
    let grey = image::open(sandbox.path("shaken.png")).unwrap().to_luma8().into_raw();
    sandbox.put("in.y4m", [&b"YUV4MPEG2 W256 H256 F25:1 Cmono\nFRAME\n"[..], &grey].concat());
    let tries_sizes = |name: &str| {
        let run = sandbox.d4r(&format!("deblur {name} - --device cpu --model fast -vv"));
        run.stderr.contains("reduced 2 times")
    };
    assert!(tries_sizes("shaken.png") && !tries_sizes("in.y4m"));
}

#[test]
fn a_long_stroke_is_found_and_undone_on_a_reduced_picture() {
    let sandbox = with_stroke(29, 256);
    let found = gain_in_decibels(&sandbox, &deblurred(&sandbox, "shaken.png", &["up to 42 pixels"]));
    let told_less =
        gain_in_decibels(&sandbox, &deblurred(&sandbox, "shaken.png --blur 9", &["up to 21 pixels"]));
    assert!(found > 1.5 && found > told_less + 0.5, "{found}, {told_less}");
}

#[test]
fn a_sharp_picture_is_only_denoised() {
    let sandbox = with_stroke(1, 128);
    let result = deblurred(&sandbox, "sharp.png", &["already sharp"]);
    sandbox.d4r("denoise sharp.png clean.png --device cpu").ends(0, &[]);
    assert_eq!(result, sandbox.pixels("clean.png"));
    assert_eq!(deblurred(&sandbox, "sharp.png --model deblur", &[]), result);
}

/// As a phone's digital zoom is. Reduced, it looks oversharpened, and the network would soften it.
#[test]
fn a_sharpened_and_enlarged_picture_is_not_softened() {
    let sandbox = Sandbox::new();
    image::open(input("../../samples/coffee.png")).unwrap().save(sandbox.path("noisy.png")).unwrap();
    sandbox.denoise("noisy.png clean.png").ends(0, &[]);
    let small = image::open(sandbox.path("clean.png")).unwrap().thumbnail(240, 160).unsharpen(1.5, 0);
    small.resize(720, 480, FilterType::CatmullRom).save(sandbox.path("zoomed.png")).unwrap();
    deblurred(&sandbox, "zoomed.png --crop 8x8+0+0", &["up to 21 pixels"]);
}

#[test]
fn blur_beyond_repair_is_named_and_not_made_worse() {
    let sandbox = with_stroke(1, 128);
    image::open(sandbox.path("sharp.png")).unwrap().blur(12.0).save(sandbox.path("lost.png")).unwrap();
    let change =
        deblurred(&sandbox, "lost.png", &["lost.png", "cannot undo"]).distance(&sandbox.pixels("lost.png"));
    assert!(change.rms() < 1.0, "{}", change.rms());
}

#[test]
fn crops_tiles_and_strength_agree_with_the_whole() {
    let sandbox = with_stroke(21, 101);
    let result =
        |options: &str| deblurred(&sandbox, &format!("shaken.png --blur 60 --model fast {options}"), &[]);
    let (whole, shaken) = (result(""), sandbox.pixels("shaken.png"));
    for (origin, size) in [([0, 0], [1, 1]), ([37, 50], [20, 31]), ([98, 99], [3, 2])] {
        let crop = format!("--crop {}x{}+{}+{}", size[0], size[1], origin[0], origin[1]);
        assert_eq!(result(&crop), whole.crop(origin, size), "{crop}");
    }
    assert_eq!(result("--tile 64"), whole);
    assert_eq!(result("--strength 0"), shaken);
    let share = result("--strength 0.5").distance(&shaken).rms() / whole.distance(&shaken).rms();
    assert!((share - 0.5).abs() < 0.03, "{share}");
}

#[test]
fn noise_goes_once_where_the_blur_is_long() {
    let sandbox = Sandbox::new();
    RgbImage::from_pixel(96, 96, Rgb([120; 3])).save(sandbox.path("flat.png")).unwrap();
    sandbox.d4r("noise flat.png noisy.png --sigma 10").ends(0, &[]);
    let left = deblurred(&sandbox, "noisy.png --blur 42", &[]).distance(&sandbox.pixels("flat.png")).rms();
    assert!(left < 2.0, "{left}");
}

#[test]
fn every_kind_of_input_keeps_its_kind() {
    let sandbox = Sandbox::new();
    for name in ["png/rgba16.png", "png/grey16.png"] {
        let (own, result) =
            (Pixels::read(&input(name)), deblurred(&sandbox, &format!("@{name} --blur 42"), &[]));
        assert_eq!(result.kind(), own.kind());
        assert!(own.places().all(|(x, y)| own.opacity(x, y) == result.opacity(x, y)));
    }
    for line in ["%pictures/time-lapse.tif a.tif", "%pictures/stripe.y4m a.y4m", "%raw/mosaic.dng a.jpg"] {
        let run = sandbox.d4r(&format!("deblur {line} --device cpu --model fast --json"));
        assert_eq!(run.ends(0, &[]).json_lines()[0]["task"], "deblur");
    }
}

#[test]
fn mistakes_are_explained() {
    let sandbox = with_stroke(1, 40);
    sandbox.d4r("deblur sharp.png 40").ends(2, &["d4r deblur sharp.png --blur 40"]);
    sandbox.d4r("deblur sharp.png --blur 0").ends(2, &["1..=168"]);
    sandbox.d4r("deblur sharp.png --sigma 5").ends(2, &["no sigma"]);
    sandbox.d4r("deblur sharp.png --model upscale").ends(1, &["`deblur` model"]);
    sandbox.d4r("denoise sharp.png --model deblur").ends(1, &["`denoise` model"]);
    sandbox.d4r("deblur %raw/mosaic.dng out.dng").ends(1, &["deblurring to DNG"]);
    assert_eq!(sandbox.files(""), ["shaken.png", "sharp.png"]);
}

#[test]
fn compare_and_eval_take_the_job() {
    let sandbox = with_stroke(9, 96);
    sandbox.d4r("compare shaken.png page.html --deblur --blur 9 --device cpu").ends(0, &["blur of up to 21"]);
    let page = String::from_utf8(sandbox.bytes("page.html")).unwrap();
    assert!(page.contains(r#"["d4r","deblur","shaken.png","--blur","9"]"#));
    sandbox.put("pairs/a.noisy.png", sandbox.bytes("shaken.png"));
    sandbox.put("pairs/a.clean.png", sandbox.bytes("sharp.png"));
    let mean = &sandbox.d4r("eval pairs --deblur --device cpu --json").ends(0, &[]).json_lines()[0]["mean"];
    assert!(mean["psnr"].as_f64().unwrap() > mean["noisy_psnr"].as_f64().unwrap() + 1.5, "{mean}");
}
