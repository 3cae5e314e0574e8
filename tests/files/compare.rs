//! The page on which settings are chosen.

use crate::sandbox::{FAST, Sandbox};

#[test]
fn the_page_is_one_file_that_names_no_folder() {
    let sandbox = Sandbox::new();
    sandbox.copy("jpeg/metadata_wide_gamut.jpg", "secret/a.jpg");
    sandbox.copy("../../models/fast.safetensors", "secret/one,file");
    let line = "compare secret/a.jpg page.html --device cpu --model secret/one,file --model fast,photo";
    sandbox.d4r(line).ends(0, &["one,file: noise", "fast: noise", "photo: noise"]);
    let page = String::from_utf8(sandbox.bytes("page.html")).unwrap();
    assert_eq!(page.matches("class=\"layer\"").count(), 3, "equal layers are held once");
    for absent in ["@@", "http:", "https:", "secret", "TestMake"] {
        assert!(!page.contains(absent), "{absent}");
    }
}

#[test]
fn what_cannot_become_a_page_is_refused_before_any_work() {
    let sandbox = Sandbox::new();
    sandbox.d4r(&format!("compare @png/rgb8.png a.png {FAST}")).ends(2, &[".html"]);
    sandbox.d4r("compare @png/rgb8.png a.html --model fast,slow").ends(1, &["slow", "not a built-in"]);
    sandbox.d4r("compare @png/rgb8.png a.html --model fast,upscale").ends(1, &["`denoise` model"]);
    sandbox.put("header.pgm", "P5 3000 3000 255\n");
    sandbox
        .d4r("compare header.pgm a.html --scale 2 --model fast,photo,best")
        .ends(1, &["32 megapixels", "--crop"]);
    assert_eq!(sandbox.files(""), ["header.pgm"]);
}

#[cfg(unix)]
mod in_a_browser {
    use serde_json::json;

    use super::*;
    use crate::browser::Browser;
    use crate::pixels::{Pixels, to_display};
    use crate::sandbox::{D4R, Run, input};

    impl Browser {
        fn compare(&mut self, sandbox: &Sandbox, line: &str) {
            sandbox.d4r(&format!("compare {line} page.html --device cpu")).ends(0, &[]);
            self.open(&sandbox.path("page.html"));
        }

        fn slide(&mut self, name: &str, value: f32) {
            self.eval(&format!(
                "Object.assign($('#{name}'), {{ value: {value} }}).dispatchEvent(new Event('input'))"
            ));
        }

        /// The whole result, as the screen has it in sRGB.
        fn result(&mut self) -> Pixels {
            self.eval("$('[data-zoom=\"1\"]').click()");
            (0..25).for_each(|_| self.press("["));
            self.canvas()
        }

        fn canvas(&mut self) -> Pixels {
            let script = "(({ width, height }) => [[width, height], [...$('canvas').getContext('2d')
                .getImageData(0, 0, width, height, { colorSpace: 'srgb' }).data]])($('canvas'))";
            let (size, levels): (_, Vec<f32>) = serde_json::from_value(self.eval(script)).unwrap();
            Pixels { size, channels: 4, depth: "u8", values: levels }.map(|level| level / 255.0)
        }

        /// Gives the page's command line to a shell, and reads what it writes.
        fn run_command(&mut self, sandbox: &Sandbox) -> Pixels {
            let line = self.eval("$('code').textContent");
            let script = format!("{} result.png --depth 8 --device cpu --overwrite", line.as_str().unwrap());
            sandbox.shell(&script.replacen("d4r", "$D4R", 1)).ends(0, &[]);
            sandbox.pixels("result.png")
        }
    }

    /// In levels. A canvas rounds the colour of translucent pixels, so of those only alpha counts.
    fn largest_difference(page: &Pixels, file: &Pixels) -> f32 {
        assert_eq!(page.size, file.size);
        let colours = if file.channels < 3 { 1 } else { 3 };
        let differences = page.places().flat_map(|(x, y)| {
            let counted = if page.opacity(x, y) == 1.0 { 0..3 } else { 0..0 };
            let colour = counted.map(move |at| page.at(x, y)[at] - file.at(x, y)[at % colours]);
            colour.chain([page.opacity(x, y) - file.opacity(x, y)])
        });
        differences.map(|difference| (255.0 * difference).abs()).fold(0.0, f32::max).round()
    }

    #[test]
    #[ignore = "needs Chromium"]
    fn the_pages_pixels_are_its_commands_within_one_level() {
        let sandbox = Sandbox::new();
        let mut browser = Browser::start(&sandbox);
        for (name, options) in [
            ("png/rgb8.png", "--sigma 20 --luma 0.7"),
            ("png/grey16.png", ""),
            ("png/rgba16.png", "--crop 50x40+9+7"),
            ("jpeg/orientation6.jpg", "--size 150x"),
            ("png/grey_alpha8.png", "--scale 1.5"),
            ("../scenes/checkerboard.png", "--scale 2 --crop 150x110+3+3"),
            ("../scenes/range_12_bits.tif", ""),
            ("exr/half_hdr.exr", ""),
        ] {
            let own_name = name.rsplit('/').next().unwrap();
            sandbox.copy(name, own_name);
            browser.compare(&sandbox, &format!("{own_name} --model photo,fast {options}"));
            browser.eval("$('#stretched').checked && $('#stretched').click()");
            for (model, sliders) in [
                ("1", vec![]),
                ("2", vec![("strength", 0.8), ("luma", 0.35)]),
                ("2", vec![("luma", 1.0), ("chroma", 0.0)]),
            ] {
                browser.press(model);
                sliders.iter().for_each(|(name, value)| browser.slide(name, *value));
                let difference = largest_difference(&browser.result(), &browser.run_command(&sandbox));
                // Giving a linear picture its mean levels back is not quite in proportion to the change.
                let allowed = if name.ends_with("exr") && !sliders.is_empty() { 6.0 } else { 1.0 };
                assert!(difference <= allowed, "{name} with {sliders:?}: {difference}");
            }
        }
    }

    #[test]
    #[ignore = "needs Chromium"]
    fn a_raw_file_is_developed_as_its_command_develops_it() {
        let sandbox = Sandbox::new();
        sandbox.put("a.dng", crate::raw::camera::Camera::default().with(274, 6u16).dng());
        let mut browser = Browser::start(&sandbox);
        for options in [
            "",
            "--strength 0",
            "--luma 0.4",
            "--strength 0.7 --chroma 0.5",
            "--scale 1.5 --luma 0.5 --exposure 1",
            "--exposure=-0.5 --white-balance 3200",
        ] {
            browser.compare(&sandbox, &format!("a.dng --model fast {options}"));
            let difference = largest_difference(&browser.result(), &browser.run_command(&sandbox));
            assert!(difference <= 1.0, "with {options}: {difference}");
        }
    }

    #[test]
    #[ignore = "needs Chromium"]
    fn dark_pictures_can_be_brightened_and_profiles_apply() {
        let sandbox = Sandbox::new();
        let mut browser = Browser::start(&sandbox);
        browser.compare(&sandbox, "@exr/half_hdr.exr --model fast --strength 0");
        browser.slide("stops", 1.5);
        let brighter =
            Pixels::read(&input("exr/half_hdr.exr")).map(|light| to_display(light * 2f32.powf(1.5)));
        assert!(largest_difference(&browser.result(), &brighter) <= 1.0);

        browser.compare(&sandbox, "@../scenes/range_thermal.tif --model fast");
        let levels = browser.result().values.into_iter().step_by(4);
        assert!(levels.clone().fold(0.0, f32::max) - levels.fold(1.0, f32::min) > 0.5);

        // The browser's own rendering of the file is the yardstick.
        let name = "jpeg/metadata_wide_gamut.jpg";
        browser.compare(&sandbox, &format!("@{name} --model fast --strength 0"));
        let stored = sandbox.result(&format!("@{name} stored.png --strength 0"));
        let (shown, file) = (browser.result(), sandbox.bytes("stored.png"));
        let script = format!(
            "createImageBitmap(new Blob([Uint8Array.from({file:?})])).then((it) => $('canvas').getContext('2d').drawImage(it, 0, 0))"
        );
        browser.eval(&script);
        let managed = browser.canvas();
        assert!(largest_difference(&shown, &managed) <= 1.0 && largest_difference(&shown, &stored) > 10.0);
    }

    #[test]
    #[ignore = "needs Chromium"]
    fn the_command_finds_its_model_runs_twice_and_names_the_look() {
        let sandbox = Sandbox::new();
        sandbox.copy("png/rgb8.png", "photos/a.png");
        sandbox.copy("../../models/fast.safetensors", "models/mine.safetensors");
        let mut browser = Browser::start(&sandbox);
        let text = |browser: &mut Browser| browser.eval("$('code').textContent").as_str().unwrap().to_owned();
        browser.compare(&sandbox, "photos/a.png --model models/mine.safetensors");
        for strength in [1.0, 0.5] {
            browser.slide("strength", strength);
            sandbox
                .shell(&format!("cd photos; {} --device cpu", text(&mut browser).replacen("d4r", "$D4R", 1)))
                .ends(0, &[]);
        }

        browser.compare(&sandbox, "photos/a.png --model photo,best --scale 2");
        let names = browser.eval("[$('#left'), ...$('#models').children].map((each) => each.textContent)");
        assert_eq!(names, json!(["Plain enlargement", "photo, sharp", "photo, faithful"]));
        browser.press("2");
        assert_eq!(text(&mut browser), "d4r upscale a.png --scale 2 --look faithful");
        browser.compare(&sandbox, "%raw/mosaic.dng");
        assert_eq!(text(&mut browser), "d4r denoise mosaic.dng");
    }

    #[test]
    #[ignore = "needs Chromium"]
    fn settings_outlast_a_reload_and_the_picture_has_the_room() {
        let sandbox = Sandbox::new();
        let mut browser = Browser::start(&sandbox);
        browser.compare(&sandbox, "@png/rgb8.png --model fast,photo");
        let slider = browser.eval("(({ x, y, width, height }) => [x + width / 2, y + height / 2])($('#luma').getBoundingClientRect())");
        for kind in ["mousePressed", "mouseReleased"] {
            let click =
                json!({"type": kind, "x": slider[0], "y": slider[1], "button": "left", "clickCount": 1});
            browser.call("Input.dispatchMouseEvent", click);
        }
        let state = "[$('#luma').value, $('#divider').ariaValueNow]";
        browser.press("ArrowLeft");
        let luma = json!("0.5");
        assert_eq!(browser.eval(state), json!([luma, "48"]));
        for [width, height] in [[360, 640], [667, 375]] {
            let phone = json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": true});
            browser.call("Emulation.setDeviceMetricsOverride", phone);
            browser.open(&sandbox.path("page.html"));
            assert_eq!(browser.eval(state), json!([luma, "48"]));
            assert!(
                browser.eval("$('main').clientHeight / innerHeight").as_f64() > Some(0.7),
                "{width}x{height}"
            );
        }
    }

    #[test]
    #[ignore = "needs Chromium"]
    fn the_screen_shows_a_profiles_colours_without_a_gpu() {
        use base64::Engine;
        let sandbox = Sandbox::new();
        let mut browser = Browser::start(&sandbox);
        browser.compare(&sandbox, "@jpeg/metadata_wide_gamut.jpg --model fast --strength 0");
        let drawn = browser.result();
        let clip = browser.eval("({ ...$('canvas').getBoundingClientRect().toJSON(), scale: 1 })");
        let shot = browser.call("Page.captureScreenshot", json!({"clip": clip}));
        sandbox.put(
            "shot.png",
            base64::engine::general_purpose::STANDARD.decode(shot["data"].as_str().unwrap()).unwrap(),
        );
        assert!(largest_difference(&drawn, &sandbox.pixels("shot.png")) <= 2.0);
    }

    #[test]
    #[ignore = "needs Chromium"]
    fn keys_and_fingers_work_the_page_and_names_stay_text() {
        let (sandbox, name) =
            (Sandbox::new(), "-<img src=x onerror='injected=1'><!--<script>@@layers@@ $HOME\".png");
        sandbox.copy("png/rgb8.png", name);
        Run::of(sandbox.command(D4R, &format!("compare {FAST} --")).args([name, "page.html"])).ends(0, &[]);
        let mut browser = Browser::start(&sandbox);
        let phone = json!({"width": 400, "height": 800, "deviceScaleFactor": 1, "mobile": true});
        browser.call("Emulation.setDeviceMetricsOverride", phone);
        browser.open(&sandbox.path("page.html"));
        assert_eq!(
            browser.eval("[$('h1').textContent, window.injected, innerWidth]"),
            json!([name, null, 400])
        );

        let middle =
            browser.eval("$('main').offsetTop + $('main').clientHeight / 2 | 0").as_u64().unwrap() as u32;
        let geometry = "[$('#divider').ariaValueNow, $('canvas').offsetWidth / $('canvas').width | 0]";
        browser.swipe(&[[200, middle]], &[[100, middle]]);
        assert_eq!(browser.eval(geometry), json!(["25", 4]));
        browser.swipe(&[[200, middle], [300, middle]], &[[150, middle], [350, middle]]);
        assert_eq!(browser.eval(geometry), json!(["25", 8]));
        let before = browser.eval("$('canvas').toDataURL()");
        browser.swipe(&[[200, middle]], &[[300, middle]]);
        assert!(
            browser.eval("$('canvas').toDataURL()") != before && browser.eval(geometry) == json!(["25", 8])
        );
        ["-", "-", "]", "l", "l"].into_iter().for_each(|key| browser.press(key));
        assert_eq!(browser.eval(geometry), json!(["27", 4]));
        assert!(browser.eval("$('code').textContent").as_str().unwrap().ends_with("--model fast --luma 0.9"));

        let (noisy, clean) = (Pixels::read(&input("png/rgb8.png")), browser.run_command(&sandbox));
        browser.press("r");
        let removed =
            noisy.values.iter().zip(&clean.values).map(|(a, b)| (0.5 + 4.0 * (a - b)).clamp(0.0, 1.0));
        let removed = Pixels { values: removed.collect(), ..noisy };
        assert!(browser.result().distance(&removed).rms() < 2.0);
    }
}
