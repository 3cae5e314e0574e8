//! The test bodies, which know nothing of the back end that they run on.

use d4r::{Denoiser, Device, DeviceOptions, Error, FileOptions, Kernels, Model, Sample, Settings};
use tracing::subscriber::{NoSubscriber, with_default};

use super::shapes::{self, Trial};
use super::support::golden;
use super::support::pictures::Picture;
use super::support::reference::Reference;
use super::support::weights::Weights;

/// Declares a module that runs every case on `$backend`, and ignores them by default if it `needs` something.
macro_rules! on_backend {
    ($name:ident, $backend:expr) => {
        on_backend!(@all $name, $backend, test);
    };
    ($name:ident, $backend:expr, $needs:literal) => {
        on_backend!(@all $name, $backend, test, ignore = $needs);
    };
    (@all $name:ident, $backend:expr, $($attribute:meta),+) => {
        mod $name {
            use super::*;
            on_backend!(
                @each cases, $backend, [$(#[$attribute])+],
                golden_photo golden_fast golden_best golden_version_1 golden_guides
                odd_and_tiny_sizes integer_samples floats_beyond_black_and_white
                strength_luma_and_chroma tiles_give_the_whole_result
                non_finite_input_is_an_error overflow_is_an_error
                one_block six_levels no_qk_norm positional narrowing
            );
            mod staged {
                use super::*;
                on_backend!(@each stages, $backend, [$(#[$attribute])+], enlarging curves video_planes mosaics);
            }
        }
    };
    (@each $file:ident, $backend:expr, $attributes:tt, $($case:ident)+) => {
        $(on_backend!(@one $file, $backend, $attributes, $case);)+
    };
    (@one $file:ident, $backend:expr, [$($attribute:tt)+], $case:ident) => {
        $($attribute)+
        fn $case() {
            $file::$case(&$backend);
        }
    };
}
pub(crate) use on_backend;

pub struct Backend {
    pub device: Device,
    pub kernels: Kernels,
    /// The largest error allowed, in 8-bit levels.
    pub tolerance: f32,
}

impl Backend {
    pub fn open_tiled(&self, model: &Model, tile: Option<usize>) -> Denoiser {
        let mut options = DeviceOptions::default();
        (options.device, options.kernels, options.tile) = (self.device, self.kernels, tile);
        Denoiser::open(model, &options).unwrap()
    }

    fn open(&self, model: &Model) -> Denoiser {
        self.open_tiled(model, None)
    }

    fn open_fast(&self) -> Denoiser {
        self.open(&Model::built_in("fast").unwrap())
    }
}

fn hinted(sigma: Option<f32>) -> Settings {
    let mut settings = Settings::default();
    settings.sigma = sigma;
    settings
}

fn denoise(denoiser: &mut Denoiser, picture: &Picture, settings: &Settings) -> Picture {
    let rgb = denoiser.denoise(&picture.rgb, picture.width, picture.height, settings).unwrap();
    Picture { rgb, ..*picture }
}

fn fast_reference(picture: &Picture) -> Picture {
    Reference::new(&Weights::built_in("fast")).denoise(picture, None)
}

fn check_golden(backend: &Backend, name: &str, model: Result<Model, Error>) {
    let mut denoiser = backend.open(&model.unwrap());
    for (case, sigma) in golden::CASES {
        let clean = denoise(&mut denoiser, &golden::input(), &hinted(sigma));
        clean.assert_near(&golden::result(name, case), backend.tolerance, &format!("{name} {case}"));
    }
}

pub fn golden_photo(backend: &Backend) {
    check_golden(backend, "photo", Model::built_in("photo"));
}

pub fn golden_fast(backend: &Backend) {
    check_golden(backend, "fast", Model::built_in("fast"));
}

pub fn golden_best(backend: &Backend) {
    check_golden(backend, "best", Model::built_in("best"));
}

/// Files that never change, to show that version 1 stays readable.
pub fn golden_version_1(backend: &Backend) {
    for (name, file) in [("version_1", "model"), ("first_photo", "first_photo")] {
        let path = golden::repository_path(&format!("tests/golden/version_1/{file}.safetensors"));
        check_golden(backend, name, Model::load(path));
    }
}

/// Alignment and guides, whole and in tiles, with a model file of version 3 that never changes.
pub fn golden_guides(backend: &Backend) {
    let path = |name: &str| golden::repository_path(&format!("tests/golden/version_3/{name}"));
    let [noisy, expected] = ["noisy.y4m", "result.y4m"].map(|name| std::fs::read(path(name)).unwrap());
    let model = Model::load(path("model.safetensors")).unwrap();
    let [whole, tiled] = [None, Some(1)].map(|tile| {
        let (settings, options) = (Settings::default(), FileOptions::default());
        let go_on = |_| std::ops::ControlFlow::Continue(());
        backend.open_tiled(&model, tile).denoise_encoded(&noisy, &settings, &options, go_on).unwrap().0
    });
    assert!(whole == tiled);
    golden::clip(&whole).assert_near(&golden::clip(&expected), backend.tolerance, "guides");
}

pub fn odd_and_tiny_sizes(backend: &Backend) {
    let mut denoiser = backend.open_fast();
    // Large and small take turns, so that buffers both grow and are used again with stale contents.
    let sizes =
        [(1, 1), (2, 1), (65, 33), (1, 2), (2, 2), (3, 5), (8, 8), (9, 7), (1, 70), (71, 1), (16, 24)];
    for (width, height) in sizes {
        let picture = Picture::synthetic(width, height);
        let clean = denoise(&mut denoiser, &picture, &Settings::default());
        clean.assert_near(&fast_reference(&picture), backend.tolerance, "fast");
    }
}

pub fn integer_samples(backend: &Backend) {
    fn check<S: Sample + Into<f32>>(backend: &Backend, white: f32, sample: fn(f32) -> S) {
        let mut denoiser = backend.open(&shapes::one_block().weights.model());
        // Each width leaves a different remainder in a padded row.
        for width in 17..=20 {
            let picture = Picture::synthetic(width, 23);
            let mut expected = Reference::new(&shapes::one_block().weights).denoise(&picture, None);
            let beyond = |limit: fn(&f32) -> bool| expected.rgb.iter().any(limit);
            assert!(beyond(|&value| value < -0.01) && beyond(|&value| value > 1.01), "nothing is clamped");
            expected.rgb.iter_mut().for_each(|value| *value = value.clamp(0.0, 1.0));

            let noisy: Vec<S> = picture.rgb.iter().map(|value| sample((value * white).round())).collect();
            let clean = denoiser.denoise(&noisy, width, picture.height, &Settings::default()).unwrap();
            let clean =
                Picture { rgb: clean.into_iter().map(|value| value.into() / white).collect(), ..picture };
            let rounding = 0.5 * 255.0 / white;
            clean.assert_near(&expected, backend.tolerance + rounding, std::any::type_name::<S>());
        }
    }
    check(backend, 255.0, |value| value as u8);
    check(backend, 65535.0, |value| value as u16);
}

pub fn floats_beyond_black_and_white(backend: &Backend) {
    let mut picture = Picture::synthetic(30, 22);
    picture.rgb.iter_mut().for_each(|value| *value = 1.4 * *value - 0.2);
    let expected = fast_reference(&picture);
    assert!(expected.rgb.iter().any(|value| !(-0.02..1.02).contains(value)));
    let clean = denoise(&mut backend.open_fast(), &picture, &Settings::default());
    clean.assert_near(&expected, backend.tolerance, "unclamped");
}

pub fn strength_luma_and_chroma(backend: &Backend) {
    let picture = Picture::synthetic(27, 18);
    let full = fast_reference(&picture);
    let mut denoiser = backend.open_fast();
    for shares in [[0.0, 1.0, 1.0], [0.5, 1.0, 1.0], [1.0, 0.0, 1.0], [1.0, 1.0, 0.0], [0.8, 0.3, 0.6]] {
        let [strength, luma, chroma] = shares;
        let mut expected = picture.clone();
        for (pixel, full) in expected.rgb.chunks_mut(3).zip(full.rgb.chunks(3)) {
            let change = [0, 1, 2].map(|channel| full[channel] - pixel[channel]);
            let brightness = 0.299 * change[0] + 0.587 * change[1] + 0.114 * change[2];
            for (value, change) in pixel.iter_mut().zip(change) {
                *value += strength * (luma * brightness + chroma * (change - brightness));
            }
        }
        let mut settings = Settings::default();
        [settings.strength, settings.luma, settings.chroma] = shares;
        let tolerance = if strength == 0.0 { 0.0 } else { backend.tolerance };
        let what = format!("strength, luma and chroma {shares:?}");
        denoise(&mut denoiser, &picture, &settings).assert_near(&expected, tolerance, &what);
    }
}

pub fn tiles_give_the_whole_result(backend: &Backend) {
    // A random model reaches much further than a trained one, so a short halo would show.
    let fast = Weights::random(&Weights::built_in("fast").shape, 1);
    for (weights, sizes) in
        [(fast, [(333, 9), (10, 290)]), (shapes::no_qk_norm().weights, [(101, 70), (7, 260)])]
    {
        let model = weights.model();
        // A side of 1 is raised to the smallest tile.
        let (mut whole, mut tiled) = (backend.open(&model), backend.open_tiled(&model, Some(1)));
        for (width, height) in sizes {
            let picture = Picture::synthetic(width, height);
            let expected = denoise(&mut whole, &picture, &Settings::default());
            denoise(&mut tiled, &picture, &Settings::default()).assert_near(&expected, 0.001, "tiled");
        }
    }
}

pub fn non_finite_input_is_an_error(backend: &Backend) {
    for bad in [f32::NAN, f32::INFINITY] {
        let mut picture = Picture::synthetic(20, 12);
        picture.rgb[400] = bad;
        let outcome = backend.open_fast().denoise(&picture.rgb, 20, 12, &Settings::default());
        let error = outcome.expect_err("a wrong picture was returned");
        assert!(matches!(error, Error::Input(_) | Error::Device { .. }), "{error}");
        assert!(error.to_string().contains("finite"), "{error}");
    }
}

/// The input passes the library's own check, so only the last pass can notice.
pub fn overflow_is_an_error(backend: &Backend) {
    let Trial { weights, picture } = shapes::one_block();
    // A picture's corners are in the first and the last workgroup of that pass.
    for at in [0, picture.rgb.len() - 1] {
        let (mut denoiser, mut rgb) = (backend.open(&weights.model()), picture.rgb.clone());
        rgb[at] = f32::MAX;
        let mut unclipped = Settings::default();
        unclipped.range = d4r::Range::Full;
        let run = || denoiser.denoise(&rgb, picture.width, picture.height, &unclipped);
        // Here a step down is right, and must end in the same error.
        let error = with_default(NoSubscriber::new(), run).expect_err("a wrong picture was returned");
        assert!(matches!(&error, Error::Device { cause, .. } if cause.contains("not finite")), "{error}");
        let expected = Reference::new(&weights).denoise(&picture, None);
        let clean = denoise(&mut denoiser, &picture, &Settings::default());
        clean.assert_near(&expected, backend.tolerance, "the next picture");
    }
}

fn check_shape(backend: &Backend, Trial { weights, picture }: Trial) {
    let mut denoiser = backend.open(&weights.model());
    for (picture, sigma) in [(picture, None), (Picture::synthetic(3, 2), Some(12.0))] {
        let expected = Reference::new(&weights).denoise(&picture, sigma);
        let what = format!("{:?}", weights.shape);
        denoise(&mut denoiser, &picture, &hinted(sigma)).assert_near(&expected, backend.tolerance, &what);
    }
}

macro_rules! shape_cases {
    ($($shape:ident)+) => {$(
        pub fn $shape(backend: &Backend) {
            check_shape(backend, shapes::$shape());
        }
    )+};
}
shape_cases!(one_block six_levels no_qk_norm positional narrowing);
