//! A newcomer's first commands either work or show the right one.

use crate::sandbox::{FAST, Sandbox};

#[test]
fn a_picture_without_a_command_gets_one_suggested() {
    let sandbox = Sandbox::with_pictures(1);
    sandbox.d4r("in/00.png").ends(2, &["d4r denoise in/00.png"]);
    sandbox.d4r("in out").ends(2, &["d4r denoise in out"]);
    sandbox.d4r("a;b.jpg").ends(2, &["d4r denoise 'a;b.jpg'"]);
    assert!(!sandbox.d4r("denoize in").ends(2, &["'denoise'"]).stderr.contains("name a command"));
}

#[test]
fn a_number_is_not_taken_for_the_outputs_name() {
    let sandbox = Sandbox::with_pictures(1);
    for (line, meant) in [
        ("upscale in/00.png 2", "d4r upscale in/00.png --scale 2"),
        ("upscale in/00.png a.png 1.5x", "d4r upscale in/00.png a.png --scale 1.5"),
        ("upscale in x4", "d4r upscale in --scale 4"),
        ("upscale in/00.png 1920x1080", "d4r upscale in/00.png --size 1920x1080"),
        ("denoise in/00.png 25", "d4r denoise in/00.png --sigma 25"),
    ] {
        sandbox.d4r(line).ends(2, &[meant]);
    }
    assert_eq!(sandbox.files(""), ["in/00.png"]);
    sandbox.d4r(&format!("upscale in 2026 {FAST}")).ends(0, &[]);
}

#[test]
fn the_output_may_be_named_by_an_option() {
    let sandbox = Sandbox::with_pictures(2);
    for line in ["in/00.png -o a.jpg", "-o out/ in/00.png in/01.png", "in --output 7"] {
        sandbox.denoise(line).ends(0, &[]);
    }
    assert_eq!((sandbox.pixels("a.jpg").size, sandbox.files("out")), ([48, 32], sandbox.files("7")));
    sandbox.denoise("in/00.png in/01.png -o b.png").ends(2, &["b.png is not a folder"]);
}

#[test]
fn a_named_file_that_is_left_undone_is_a_failure() {
    let sandbox = Sandbox::with_pictures(1);
    sandbox.put("notes.txt", "");
    for (line, name) in [
        ("upscale %pictures/movie.mp4 out/", "movie.mp4"),
        ("denoise in/00.png %pictures/movie.mp4 out/", "movie.mp4"),
        ("denoise notes.txt out/", "notes.txt"),
    ] {
        sandbox.d4r(&format!("{line} {FAST}")).ends(1, &[name]);
    }
}

#[test]
fn a_tier_that_borrows_a_model_says_so() {
    let sandbox = Sandbox::with_pictures(1);
    sandbox.d4r("upscale in/00.png a.png --model best --device cpu").ends(0, &["warning: --model best"]);
    assert_eq!(sandbox.d4r("upscale in/00.png a.png --quiet --device cpu").ends(0, &[]).stderr, "");
}
