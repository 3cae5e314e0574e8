//! One test for each row of tests/inputs/EXPECTED.md.

use std::collections::{BTreeSet, HashSet};
use std::fs;

use serde_json::{Value, json};

use crate::mark::unmarked;
use crate::metadata::{assert_tags, exif, gps, iptc, xmp};
use crate::pixels::{Pixels, SUN, scene, to_display};
use crate::sandbox::{D4R, Run, Sandbox, input};

/// One input, and what the default model made of it in the same format.
struct Case {
    name: &'static str,
    output: String,
    sandbox: Sandbox,
    run: Run,
}

impl Case {
    fn new(name: &'static str) -> Self {
        let (sandbox, original) = (Sandbox::new(), fs::read(input(name)).unwrap());
        let file = name.rsplit('/').next().unwrap();
        sandbox.put(file, &original);
        fs::create_dir(sandbox.path("out")).unwrap();
        let is_writable = ![".gif", ".nef", ".heic"].iter().any(|extension| name.ends_with(extension));
        let output = format!("out/{}", if is_writable { file } else { "result.png" });
        let run = Run::of(sandbox.command(D4R, "denoise --device cpu --quiet --").args([file, &output]));
        assert!(sandbox.bytes(file) == original, "the input has changed");
        Self { name, output, sandbox, run }
    }

    fn before(&self) -> Pixels {
        Pixels::read(&input(self.name))
    }

    #[track_caller]
    fn after(&self) -> Pixels {
        assert_eq!(self.run.status, Some(0), "{}", self.run.stderr);
        self.sandbox.pixels(&self.output)
    }

    /// The rules that hold unless a row says otherwise.
    #[track_caller]
    fn usual(self) -> Self {
        assert_eq!(self.run.stderr, "");
        self.cleaner()
    }

    #[track_caller]
    fn cleaner(self) -> Self {
        let (before, after) = (self.before(), self.after());
        assert_eq!(after.kind(), before.kind());
        assert!(
            before.places().all(|(x, y)| before.opacity(x, y) == after.opacity(x, y)),
            "alpha has changed"
        );
        assert_cleaner(&before, &after);
        self
    }

    #[track_caller]
    fn warns(self, words: &[&str]) -> Self {
        assert!(self.run.stderr.starts_with("warning: "), "{}", self.run.stderr);
        Self { run: self.run.ends(0, words), ..self }
    }

    #[track_caller]
    fn same_as(self, other: &'static str) -> Self {
        assert_eq!(self.after(), Self::new(other).after());
        self
    }

    /// The ICC profile, and these tags.
    #[track_caller]
    fn keeps(self, groups: &[Value]) -> Self {
        let (before, after) = (self.sandbox.tags(&self.output[4..]), self.sandbox.tags(&self.output));
        assert_tags(&after, groups);
        let profile = |name| Run::of(self.sandbox.command("exiftool", "-b -ICC_Profile").arg(name)).stdout;
        let icc = profile(&self.output[4..]);
        assert!(profile(&self.output) == icc && icc.is_empty() == before["ProfileDescription"].is_null());
        self
    }

    #[track_caller]
    fn refused(self, words: &[&str]) {
        let run = self.run.ends(1, words).ends(1, &[self.name.rsplit('/').next().unwrap()]);
        assert_eq!(run.stderr.lines().count(), 1, "{}", run.stderr);
        assert!(self.sandbox.files("out").is_empty());
    }

    /// The visible pixels beside hidden ones are as clean as the rest.
    #[track_caller]
    fn no_fringe(self) -> Self {
        let after = self.after();
        let at_edge = |x: usize, y| after.opacity(x, y) > 0.0 && after.opacity((x + 2).min(95), y) == 0.0;
        let error = after.less(&after.clean_scene(), at_edge);
        assert!(error.rms() < 8.0 && error.shift() < 2.0, "{} {}", error.rms(), error.shift());
        self
    }

    /// A linear picture is cleaner, its sun is `red` and no noisier, and there is no halo around it.
    #[track_caller]
    fn hdr(self, red: f32) -> Self {
        let (before, after) = (self.before(), self.after());
        assert_eq!(after.kind(), before.kind());
        let below_white = |x, y| scene(x, y, after.size)[0] < 0.9;
        let [was, is] =
            [&before, &after].map(|pixels| pixels.map(to_display).less(&after.clean_scene(), below_white));
        assert!(is.rms() < 0.5 * was.rms() && is.shift() < 2.0, "{} {}", was.rms(), is.rms());
        let is_sun = |x, y| scene(x, y, after.size) == SUN;
        let sun_error = |pixels: &Pixels| {
            let errors: Vec<_> = pixels
                .places()
                .filter(|(x, y)| is_sun(*x, *y))
                .map(|(x, y)| pixels.at(x, y)[0] - red)
                .collect();
            (errors.iter().map(|error| error * error).sum::<f32>() / errors.len() as f32).sqrt()
        };
        assert!(
            sun_error(&after) < 1.02 * sun_error(&before),
            "{} {}",
            sun_error(&after),
            sun_error(&before)
        );
        let beside_sun = |x: usize, y| !is_sun(x, y) && (is_sun(x + 2, y) || is_sun(x.saturating_sub(2), y));
        assert!(after.map(to_display).less(&after.clean_scene(), beside_sun).shift() < 3.0);
        self
    }

    #[track_caller]
    fn keeps_brightness(self) {
        let (before, after) = (self.before(), self.after());
        assert_eq!(after.kind(), before.kind());
        assert!(after.distance(&before).shift() < 5.0);
    }

    /// For variants that other decoders do not read: both input and output, through d4r's PNG.
    #[track_caller]
    fn decodes_like_plain_ppm(self, rms: f32) -> Self {
        let before = self.sandbox.result(&format!("@{} before.png --strength 0", self.name));
        let error = before.distance(&Pixels::read(&input("variants/plain.ppm"))).rms();
        assert!(error < rms, "{error}");
        assert_cleaner(&before, &self.sandbox.result(&format!("{} after.png --strength 0", self.output)));
        self
    }

    #[track_caller]
    fn stays_bilevel(self) {
        let twin = Pixels::read(&input("variants/grey1.png"));
        assert_eq!(self.sandbox.result(&format!("@{} before.png --strength 0", self.name)), twin);
        let after = self.sandbox.result(&format!("{} after.png --strength 0", self.output));
        assert!(after.values.iter().all(|value| value.fract() == 0.0) && after.distance(&twin).rms() < 80.0);
    }

    #[track_caller]
    fn in_folder_run(self, appears: bool) {
        let run = self.sandbox.denoise("@names all --recursive").ends(0, &["skipped 2 side files"]);
        let name = self.name.strip_prefix("names/").unwrap();
        assert_eq!(self.sandbox.files("all").contains(&name.into()), appears, "{}", run.stderr);
    }

    #[track_caller]
    fn clashes(self) {
        let words = ["twin.jpg: name clash", "twin.png: name clash", "2 of 7 pictures failed"];
        self.sandbox.denoise("@names one --format png").ends(1, &words);
        assert!(!self.sandbox.path("one/twin.png").exists());
        self.in_folder_run(true);
    }
}

#[track_caller]
fn assert_cleaner(before: &Pixels, after: &Pixels) {
    let (clean, opaque) = (before.clean_scene(), |x, y| before.opacity(x, y) == 1.0);
    let [was, is] = [before, after].map(|pixels| pixels.less(&clean, opaque).rms());
    // A JPEG's halved chroma stays in both errors, so the margin is on what went between them.
    assert!(was * was - is * is > 5.5 * 5.5 && was < 15.0, "off the clean scene by {was}, and then by {is}");
    assert!(after.less(before, opaque).shift() < 2.0);
}

macro_rules! rows {
    ($($(#[$needs:meta])? $test:ident: $name:literal => $check:expr;)*) => {
        const ROWS: &[&str] = &[$($name),*];
        $(#[test]
        $(#[$needs])?
        fn $test() {
            let check: fn(Case) -> _ = $check;
            check(Case::new($name));
        })*
    };
}

#[test]
fn every_row_has_a_test() {
    let (text, mut folder, mut rows) =
        (fs::read_to_string(input("EXPECTED.md")).unwrap(), "", BTreeSet::new());
    for line in text.lines() {
        folder = line.strip_prefix("## ").unwrap_or(folder);
        rows.extend(
            line.strip_prefix("| `").map(|rest| format!("{folder}{}", rest.split('`').next().unwrap())),
        );
    }
    assert_eq!(rows, ROWS.iter().map(|name| name.to_string()).collect());
}

rows! {
    png_rgb8: "png/rgb8.png" => Case::usual;
    png_rgb16: "png/rgb16.png" => |case| {
        let after = case.usual().after();
        assert!(after.values.iter().step_by(3).map(|value| value.to_bits()).collect::<HashSet<_>>().len() > 2000);
    };
    png_grey8: "png/grey8.png" => Case::usual;
    png_grey16: "png/grey16.png" => Case::usual;
    png_grey_alpha8: "png/grey_alpha8.png" => Case::usual;
    png_grey_alpha16: "png/grey_alpha16.png" => Case::usual;
    png_rgba16: "png/rgba16.png" => Case::usual;
    png_garbage_under_alpha: "png/rgba8_garbage_under_alpha.png" => |case| {
        let (before, after) = (case.before(), case.usual().no_fringe().after());
        assert_eq!(after.less(&before, |x, y| before.opacity(x, y) == 0.0).largest(), 0.0);
    };
    png_black_under_alpha: "png/rgba8_black_under_alpha.png" => |case| {
        let (after, other) = (case.usual().no_fringe().after(), Case::new("png/rgba8_garbage_under_alpha.png").after());
        assert_eq!(after.less(&other, |x, y| after.opacity(x, y) > 0.0).largest(), 0.0);
    };
    #[ignore = "needs ExifTool"]
    png_palette: "png/palette_trns.png" => |case| {
        case.usual().no_fringe().keeps(&[json!({"ColorType": 6, "Transparency": null})])
    };
    png_interlaced: "png/interlaced.png" => |case| case.same_as("png/rgb8.png");
    #[ignore = "needs ExifTool"]
    png_metadata: "png/metadata.png" => |case| {
        let own = json!({"Gamma": 1.8, "PixelsPerUnitX": 11811, "Title": "Drawn test scene", "Comment": "compressed text"});
        case.usual().keeps(&[own, xmp(), exif()])
    };

    jpeg_partial_blocks: "jpeg/baseline_420.jpg" => |case| {
        let (before, after) = (case.before(), case.usual().after());
        assert!(after.less(&before, |x, y| x == 96 || y == 64).rms() < 12.0);
    };
    jpeg_progressive: "jpeg/progressive_restart.jpg" => Case::usual;
    #[ignore = "needs ExifTool"]
    jpeg_grey: "jpeg/grey.jpg" => |case| case.usual().keeps(&[json!({"XResolution": 600, "ResolutionUnit": 1})]);
    jpeg_cmyk: "jpeg/cmyk.jpg" => |case| case.refused(&["CMYK"]);
    jpeg_ycck: "jpeg/ycck.jpg" => |case| case.refused(&["CMYK"]);
    #[ignore = "needs ExifTool"]
    jpeg_orientation: "jpeg/orientation6.jpg" => |case| {
        assert_eq!(case.after().size, [64, 96]);
        let case = case.keeps(&[json!({"Orientation": 6})]);
        let upright = case.sandbox.result(&format!("{} upright.jpg --strip --strength 0", case.output));
        assert!(upright.size == [96, 64] && upright.distance(&upright.clean_scene()).rms() < 9.0);
    };
    #[ignore = "needs ExifTool"]
    jpeg_metadata: "jpeg/metadata_wide_gamut.jpg" => |case| {
        case.usual().keeps(&[exif(), gps(), xmp(), iptc(), json!({"Comment": "test comment"})])
    };
    jpeg_trailing_bytes: "jpeg/trailing_bytes.jpg" => |case| case.warns(&["after the picture"]).cleaner();

    tiff_lzw: "tiff/rgb16_lzw_predictor.tif" => |case| case.usual().same_as("png/rgb16.png");
    tiff_tiled: "tiff/rgb16_tiled_deflate.tif" => |case| case.same_as("png/rgb16.png");
    tiff_planar: "tiff/rgb16_planar.tif" => |case| case.same_as("png/rgb16.png");
    tiff_big_endian: "tiff/rgb16_big_endian.tif" => |case| case.same_as("png/rgb16.png");
    tiff_big: "tiff/rgb8_deflate_bigtiff.tiff" => |case| case.same_as("png/rgb8.png");
    #[ignore = "needs ExifTool"]
    tiff_white_is_zero: "tiff/grey16_white_is_zero.tif" => |case| {
        case.same_as("png/grey16.png").keeps(&[json!({"XResolution": 2400, "ResolutionUnit": 2})])
    };
    #[ignore = "needs ExifTool"]
    tiff_premultiplied: "tiff/rgba8_premultiplied.tif" => |case| {
        let (before, after) = (case.before(), case.usual().keeps(&[json!({"ExtraSamples": 1})]).after());
        assert!(after.less(&before, |x, y| before.opacity(x, y).fract() > 0.0).shift() < 1.0);
        assert!(after.places().all(|(x, y)| after.at(x, y).iter().all(|value| *value <= after.opacity(x, y))));
    };
    #[ignore = "needs ExifTool"]
    tiff_float: "tiff/float32_linear.tif" => |case| case.hdr(3.56).keeps(&[]);
    #[ignore = "needs ExifTool"]
    tiff_metadata: "tiff/rgb16_metadata.tif" => |case| {
        case.usual().keeps(&[exif(), xmp(), iptc(), json!({"XResolution": 300})])
    };
    tiff_multi_page: "tiff/multi_page.tif" => |case| {
        assert_eq!(case.run.stderr, "");
        let mut decoder = tiff::decoder::Decoder::new(fs::File::open(case.sandbox.path(&case.output)).unwrap()).unwrap();
        let sizes = [0, 1, 2].map(|page| decoder.seek_to_image(page).and_then(|()| decoder.dimensions()).unwrap());
        assert_eq!(sizes, [(96, 64), (48, 32), (32, 48)]);
    };
    tiff_with_thumbnail: "tiff/with_thumbnail.tif" => |case| case.warns(&["preview"]).cleaner();

    webp_lossy: "webp/lossy.webp" => Case::usual;
    #[ignore = "needs ExifTool"]
    webp_lossless: "webp/lossless_metadata.webp" => |case| {
        assert!(case.sandbox.bytes(&case.output).windows(4).any(|kind| kind == b"VP8L"));
        case.usual().keeps(&[exif(), xmp()])
    };
    webp_alpha: "webp/lossy_alpha.webp" => Case::usual;

    #[ignore = "needs ExifTool"]
    exr_half: "exr/half_hdr.exr" => |case| case.hdr(44.5).keeps(&[json!({"Comments": "Drawn test scene"})]);
    exr_non_finite: "exr/half_nan_inf.exr" => |case| {
        let (after, other) = (case.warns(&["3 non-finite pixels"]).after(), Case::new("exr/half_hdr.exr").after());
        assert!(after.values.iter().all(|value| value.is_finite()));
        let spots = [(15, 20), (50, 30), (20, 50), (40, 45)];
        let beyond = |reach| move |x: usize, y: usize| spots.iter().all(|at| x.abs_diff(at.0).max(y.abs_diff(at.1)) >= reach);
        let (after, other) = (after.map(to_display), other.map(to_display));
        assert!(after.less(&other, beyond(8)).largest() < 5.0 && after.less(&other, beyond(1)).largest() < 64.0);
    };

    names_content_decides: "names/really_a_jpeg.png" => |case| {
        assert!(case.sandbox.bytes(&case.output).starts_with(b"\x89PNG"));
        case.usual()
    };
    names_upper_case: "names/DSC_0001.JPG" => |case| case.usual().in_folder_run(true);
    names_non_ascii: "names/café 夜景 фото.png" => |case| case.usual().in_folder_run(true);
    names_dots: "names/scan.2020.01.02.v2.png" => |case| {
        case.sandbox.denoise(". all --format tiff").ends(0, &[]);
        assert_eq!(case.usual().sandbox.files("all"), ["scan.2020.01.02.v2.tif"]);
    };
    names_leading_dash: "names/-100% [copy].png" => |case| case.usual().in_folder_run(true);
    names_twin_png: "names/twin.png" => |case| case.usual().clashes();
    names_twin_jpeg: "names/twin.jpg" => |case| case.usual().clashes();
    names_subfolder: "names/sub folder/twin.png" => |case| case.usual().in_folder_run(true);
    names_macos_side_file: "names/._DSC_0001.JPG" => |case| case.in_folder_run(false);
    names_windows_side_file: "names/desktop.ini" => |case| case.in_folder_run(false);

    sizes_1x1: "sizes/1x1.png" => Case::keeps_brightness;
    sizes_1x300: "sizes/1x300.png" => Case::keeps_brightness;
    sizes_7x5: "sizes/7x5.png" => Case::keeps_brightness;
    sizes_257x3: "sizes/257x3.png" => Case::keeps_brightness;
    sizes_black: "sizes/black.png" => |case| assert!(case.after().distance(&case.before()).largest() < 1.5);
    sizes_white: "sizes/white.png" => |case| assert!(case.after().distance(&case.before()).largest() < 1.5);

    bad_empty: "bad/empty.png" => |case| case.refused(&["is empty"]);
    bad_truncated_png: "bad/truncated.png" => |case| case.refused(&["truncated or damaged PNG"]);
    bad_truncated_jpeg: "bad/truncated.jpg" => |case| case.refused(&["truncated or damaged JPEG"]);
    bad_text: "bad/text.png" => |case| case.refused(&["not a known image format", "PNG, JPEG, TIFF, WebP, OpenEXR, PNM"]);
    bad_huge_header: "bad/huge_header.png" => |case| case.refused(&["100000x100000", "500 megapixels"]);
    bad_animated_png: "bad/animated.png" => |case| case.refused(&["animated PNG"]);
    bad_animated_gif: "bad/animated.gif" => |case| case.refused(&["GIF is not supported"]);
    bad_animated_webp: "bad/animated.webp" => |case| case.refused(&["animated WebP"]);

    reference_is_left_alone: "reference/clean_rgb16.png" => |case| {
        let (before, after) = (case.before(), case.after());
        assert!(before.distance(&before.clean_scene()).largest() < 0.01);
        assert!(after.distance(&before).rms() < 1.5);
        assert!(after.less(&before, |x, y| (60..91).contains(&x) && (32..50).contains(&y)).rms() < 2.5);
    };

    variants_palette: "variants/palette.tif" => |case| case.decodes_like_plain_ppm(8.0);
    variants_jpeg_ycbcr: "variants/jpeg_ycbcr.tif" => |case| case.decodes_like_plain_ppm(15.0);
    variants_jpeg_tables: "variants/jpeg_tables.tif" => |case| case.decodes_like_plain_ppm(2.0);
    #[ignore = "needs ExifTool"]
    variants_12_bits: "variants/rgb12.tif" => |case| {
        case.decodes_like_plain_ppm(0.5).keeps(&[json!({"BitsPerSample": "12 12 12"})])
    };
    variants_half: "variants/half.tif" => |case| assert_eq!(case.decodes_like_plain_ppm(0.5).after().depth, "f16");
    #[ignore = "needs ExifTool"]
    variants_fax: "variants/fax.tif" => |case| case.keeps(&[json!({"BitsPerSample": 1})]).stays_bilevel();
    #[ignore = "needs ExifTool"]
    variants_1_bit: "variants/grey1.png" => |case| case.keeps(&[json!({"BitDepth": 1})]).stays_bilevel();
    variants_10_bits: "variants/grey10.pgm" => |case| {
        assert!(unmarked(&case.sandbox.bytes(&case.output)).starts_with(b"P5\n# test comment\n48 32\n1023\n"));
        case.usual()
    };
    variants_plain: "variants/plain.ppm" => Case::usual;
    variants_extra_channel: "variants/depth.exr" => |case| case.decodes_like_plain_ppm(0.5);
    variants_gain_map: "variants/gain_map.jpg" => |case| {
        case.sandbox.denoise("gain_map.jpg a.png").ends(0, &["HDR gain map"]);
        case.usual()
    };
    #[ignore = "needs ExifTool"]
    variants_maker_note: "variants/maker_note.jpg" => |case| {
        for line in ["out/maker_note.jpg a.tif", "a.tif b.png", "b.png c.webp", "c.webp d.jpg --crop 9x9+1+1"] {
            case.sandbox.denoise(line).ends(0, &[]);
            let tags = case.sandbox.tags(line.split(' ').nth(1).unwrap());
            assert_eq!(tags["CanonImageType"], "Test image type", "{line}");
        }
    };
    variants_tiny: "variants/tiny.jpg" => Case::keeps_brightness;

    unusable_dng: "unusable/dng.tif" => |case| case.refused(&["RAW", "export"]);
    unusable_nef: "unusable/preview.nef" => |case| case.refused(&["RAW", "export"]);
    unusable_heic: "unusable/phone.heic" => |case| case.refused(&["truncated or damaged HEIC"]);
    unusable_cut_jpeg: "unusable/cut_and_closed.jpg" => |case| case.refused(&["truncated or damaged JPEG"]);
}
