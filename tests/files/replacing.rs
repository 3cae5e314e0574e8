//! What d4r may replace, and the mark by which it knows its own files.

use memchr::memmem::{find, find_iter};

use crate::sandbox::{FAST, Sandbox};

impl Sandbox {
    /// Runs d4r, and checks that these files keep their bytes.
    #[track_caller]
    fn keeps(&self, names: &[&str], line: &str, status: i32, words: &[&str]) {
        let read = || Vec::from_iter(names.iter().map(|name| self.bytes(name)));
        let before = read();
        let device = if line.starts_with("noise") { "" } else { FAST };
        self.d4r(&format!("{line} {device}")).ends(status, words);
        assert!(read() == before, "{line}");
    }

    fn statuses(&self, line: &str) -> String {
        let mut lines = self.denoise(&format!("{line} --json")).ends(0, &[]).json_lines();
        lines.sort_by_key(|line| line["input"].to_string());
        Vec::from_iter(lines.iter().map(|line| line["status"].as_str().unwrap())).join(" ")
    }
}

fn with_photos() -> Sandbox {
    let sandbox = Sandbox::new();
    for name in ["a.jpg", "b.jpg"] {
        sandbox.copy_fault(&format!("pictures/photos/{name}"), &format!("in/{name}"));
    }
    sandbox
}

#[test]
fn a_pattern_that_matches_two_photos_harms_neither() {
    let sandbox = with_photos();
    for command in ["denoise", "upscale", "noise --sigma 5"] {
        sandbox.keeps(&["in/b.jpg"], &format!("{command} in/a.jpg in/b.jpg"), 2, &["b.jpg", "--overwrite"]);
    }
    let mut permissions = sandbox.path("in/b.jpg").metadata().unwrap().permissions();
    permissions.set_readonly(true);
    std::fs::set_permissions(sandbox.path("in/b.jpg"), permissions).unwrap();
    sandbox.keeps(&["in/b.jpg"], "denoise in/a.jpg in/b.jpg", 2, &["b.jpg"]);

    // Two results are as easily matched.
    sandbox.denoise("in out").ends(0, &[]);
    sandbox.keeps(&["out/b.jpg"], "denoise out/a.jpg out/b.jpg", 2, &["another picture", "--overwrite"]);
    for line in ["in/a.jpg out/b.jpg", "out/a.jpg out/b.jpg", "out/b.jpg out/a.jpg --overwrite"] {
        sandbox.denoise(line).ends(0, &[]);
    }
}

#[test]
fn a_command_runs_again_in_every_format_until_its_result_is_edited() {
    let sandbox = with_photos();
    let formats = "png jpg tif webp exr ppm pam bmp fits".split(' ').map(|format| ("in/a.jpg", format));
    let others = [("%raw/mosaic.dng", "dng"), ("%raw/mosaic.dng", "jpeg"), ("%pictures/stripe.y4m", "y4m")];
    let stacks = [("%pictures/time-lapse.tif", "tiff"), ("%pictures/time-lapse.tif", "fit")];
    for (input, format) in formats.chain(others).chain(stacks) {
        let output = format!("out.{format}");
        for options in ["", "--strip", "--strength 0.5"] {
            sandbox.denoise(&format!("{input} {output} {options}")).ends(0, &[]);
        }
        let again = sandbox.denoise(&format!("{output} again.{format} --strength 0")).ends(0, &[]);
        assert!(!again.stderr.contains("not kept"), "{format}: {}", again.stderr);
        let marks = find_iter(&sandbox.bytes(&format!("again.{format}")), "d4r-mark 1:").count();
        assert_eq!(marks, usize::from(format != "y4m"), "{format}");

        let mut edited = sandbox.bytes(&output);
        let middle = edited.len() / 2;
        edited[middle] ^= 1;
        sandbox.put(&output, edited);
        sandbox.keeps(&[&output], &format!("denoise {input} {output}"), 2, &[&output]);
    }
}

#[test]
fn the_mark_states_the_request_and_nothing_of_the_machine() {
    let sandbox = with_photos();
    sandbox.put("secret.safetensors", std::fs::read("models/fast.safetensors").unwrap());
    sandbox.denoise("in/a.jpg a.jpg --strip --sigma 15").ends(0, &[]);
    let statement = format!("d4r {} denoise, model fast, sigma 15, strip\n", env!("CARGO_PKG_VERSION"));
    assert!(find(&sandbox.bytes("a.jpg"), statement.as_bytes()).is_some());
    sandbox.put("elsewhere/a.jpg", sandbox.bytes("in/a.jpg"));
    sandbox.denoise("elsewhere/a.jpg b.jpg --strip --sigma 15 --threads 1").ends(0, &[]);
    assert!(sandbox.bytes("a.jpg") == sandbox.bytes("b.jpg"));
    sandbox.d4r("denoise in/a.jpg c.jpg --device cpu --model secret.safetensors").ends(0, &[]);
    assert!(find(&sandbox.bytes("c.jpg"), b"secret").is_none());
}

#[test]
fn files_that_the_first_version_of_the_mark_is_in_stay_marked() {
    let sandbox = Sandbox::new();
    for format in ["png", "jpg", "tif", "webp", "exr", "pgm", "bmp", "fits"] {
        let name = format!("marked.{format}");
        sandbox.put(&name, std::fs::read(format!("tests/marked/{name}")).unwrap());
        sandbox.denoise(&format!("@sizes/1x1.png {name}")).ends(0, &[]);
    }
}

#[test]
fn resuming_redoes_what_was_made_from_anything_else() {
    let sandbox = with_photos();
    sandbox.copy_fault("pictures/stripe.y4m", "in/c.y4m");
    sandbox.copy_fault("pictures/time-lapse.tif", "in/d.tif");
    let (all, none) = ("done done done done", "skipped skipped skipped skipped");
    for options in
        ["", "--strip", "--sigma 9", "--luma 0.5", "--crop 8x8+0+0", "--range full", "--quality 80", ""]
    {
        let line = format!("in out {options}");
        assert_eq!([sandbox.statuses(&line), sandbox.statuses(&line)], [all, none], "{options}");
    }
    assert_eq!(sandbox.statuses("in out --threads 1 --max-pixels 9M"), none);

    // Neither the length nor the time need tell.
    let (mut film, time) =
        (sandbox.bytes("in/c.y4m"), sandbox.path("in/c.y4m").metadata().unwrap().modified());
    *film.last_mut().unwrap() ^= 1;
    sandbox.put("in/c.y4m", film);
    std::fs::File::options()
        .write(true)
        .open(sandbox.path("in/c.y4m"))
        .unwrap()
        .set_modified(time.unwrap())
        .unwrap();
    sandbox.put("in/a.jpg", sandbox.bytes("in/b.jpg"));
    assert_eq!(sandbox.statuses("in out"), "done skipped done skipped");

    for model in ["photo", "fast"] {
        sandbox.put("mine", std::fs::read(format!("models/{model}.safetensors")).unwrap());
        sandbox.d4r("denoise in out --device cpu --model mine").ends(0, &["denoised 4"]);
    }
    sandbox.d4r(&format!("upscale in out {FAST}")).ends(0, &["upscaled 4"]);
}

#[test]
fn stripping_a_finished_folder_takes_its_gps_out() {
    let sandbox = with_photos();
    let has_exif = || find(&sandbox.bytes("out/a.jpg"), b"Exif\0\0").is_some();
    sandbox.denoise("in out").ends(0, &[]);
    assert!(has_exif());
    sandbox.denoise("in out --strip").ends(0, &["denoised 2"]);
    assert!(!has_exif());
}

#[test]
fn a_folder_run_keeps_other_pictures_and_names_them() {
    let sandbox = with_photos();
    sandbox.put("out/a.jpg", sandbox.bytes("in/b.jpg"));
    sandbox.put("out/b.jpg", "");
    sandbox.keeps(&["out/a.jpg"], "denoise in out --quiet", 0, &["warning", "out", "a.jpg", "--overwrite"]);
    assert!(!sandbox.bytes("out/b.jpg").is_empty());
    sandbox.keeps(&["out/a.jpg"], "denoise in/a.jpg in/b.jpg out", 1, &["a.jpg", "1 of 2"]);
    assert_eq!(sandbox.statuses("in out --overwrite"), "done done");
}

#[test]
fn a_cameras_originals_are_never_replaced() {
    let sandbox = Sandbox::new();
    let names = ["mosaic.dng", "linear.dng", "monochrome.dng", "canon.cr2", "canon.jpg"];
    for (name, folder) in names.iter().flat_map(|name| [(name, "card"), (name, "backup")]) {
        sandbox.copy_fault(&format!("raw/{name}"), &format!("{folder}/{}", name.replace("cr2", "CR2")));
    }
    let backups = ["backup/mosaic.dng", "backup/linear.dng", "backup/monochrome.dng", "backup/canon.jpg"];
    sandbox.keeps(&backups, "denoise card backup --overwrite", 1, &["camera's original", "4 of 5"]);
    sandbox.keeps(&backups, "denoise card backup", 0, &["camera's original"]);
    for output in backups {
        sandbox.keeps(
            &backups,
            &format!("denoise card/canon.CR2 {output} --overwrite"),
            2,
            &["camera's original"],
        );
    }
    sandbox.keeps(
        &["card/canon.jpg"],
        "denoise card/canon.CR2 card/ --format jpeg --overwrite",
        1,
        &["original"],
    );
    sandbox.copy_fault("raw/mosaic.dng", "disguised.tif");
    sandbox.keeps(&["disguised.tif"], "denoise card/canon.jpg disguised.tif --overwrite", 2, &["original"]);

    // Results are no originals, however bare, and neither is what lies beside one.
    for _ in 0..2 {
        sandbox.denoise("card out --overwrite --strip").ends(0, &["denoised 5"]);
    }
    sandbox.copy_fault("raw/canon.jpg", "out/canon.jpg");
    sandbox.denoise("card/canon.jpg out/canon.jpg --overwrite").ends(0, &[]);
}

#[test]
fn no_command_replaces_a_file_of_another_kind() {
    let sandbox = with_photos();
    sandbox.copy("names/twin.png", "pairs/a.noisy.png");
    sandbox.copy("names/twin.png", "pairs/a.clean.png");
    sandbox.put("Makefile", "all:");
    sandbox.put("mine.safetensors", b"\x02\0\0\0\0\0\0\0{}");
    for (line, victim) in [
        ("tune pairs", "in/b.jpg"),
        ("compare in/a.jpg", "Makefile"),
        ("denoise in/a.jpg", "Makefile"),
        ("denoise --format png in/a.jpg", "mine.safetensors"),
    ] {
        sandbox.keeps(&[victim], &format!("{line} {victim} --overwrite"), 2, &[victim, "exists and is not"]);
    }
}

#[test]
fn pages_and_models_are_marked_like_pictures() {
    let sandbox = with_photos();
    sandbox.copy("png/rgb8.png", "pairs/a.noisy.png");
    sandbox.copy("png/rgb8.png", "pairs/a.clean.png");
    sandbox.put("index.html", "<!DOCTYPE html>My site");
    sandbox.put("mine.safetensors", std::fs::read("models/fast.safetensors").unwrap());
    for (line, output) in [("compare in/a.jpg", "index.html"), ("tune pairs --steps 1", "mine.safetensors")] {
        sandbox.keeps(&[output], &format!("{line} {output}"), 2, &["--overwrite"]);
        for option in ["--overwrite", ""] {
            sandbox.d4r(&format!("{line} {output} {option} {FAST}")).ends(0, &[]);
        }
    }
}

#[test]
fn the_library_overwrites_all_but_what_is_always_kept() {
    let sandbox = with_photos();
    sandbox.copy_fault("raw/linear.dng", "shot.dng");
    let mut options = d4r::DeviceOptions::default();
    options.device = d4r::Device::Cpu;
    let mut denoiser = d4r::Denoiser::open(&d4r::Model::built_in("fast").unwrap(), &options).unwrap();
    let mut denoise = |input: &str, output: &str| {
        let go_on = |_| std::ops::ControlFlow::Continue(());
        let (input, output) = (sandbox.path(input), sandbox.path(output));
        denoiser.denoise_file(input, output, &Default::default(), &Default::default(), go_on)
    };
    assert!(denoise("in/a.jpg", "in/b.jpg").is_ok() && denoise("shot.dng", "clean.dng").is_ok());
    assert!(denoise("clean.dng", "shot.dng").unwrap_err().to_string().contains("camera's original"));
    sandbox.denoise("in/a.jpg in/b.jpg").ends(0, &[]);
}
