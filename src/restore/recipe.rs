//! All that decides a result but its input, and how the mark states it.

use std::hash::Hasher;
use std::sync::OnceLock;

use twox_hash::XxHash3_64;

use super::FileOptions;
use crate::output::mark;
use crate::{Crop, Model, Range, Scale, Settings, Transfer};

pub struct Recipe {
    pub model: Model,
    pub settings: Settings,
    pub file: FileOptions,
    /// Whether an output gets its input's modification time.
    pub preserve: bool,
    digest: OnceLock<u64>,
}

impl Recipe {
    pub fn new(model: &Model, settings: &Settings, file: &FileOptions, preserve: bool) -> Self {
        let (model, settings, file) = (model.clone(), settings.clone(), file.clone());
        Self { model, settings, file, preserve, digest: OnceLock::new() }
    }

    pub fn mark(&self) -> String {
        mark::text(&self.request())
    }

    /// It leaves d4r's version out, so that an upgrade redoes a folder only if it brings other weights.
    pub fn digest(&self) -> u64 {
        *self.digest.get_or_init(|| {
            let mut hasher = XxHash3_64::new();
            hasher.write(self.request().as_bytes());
            self.model.files_for(self.settings.task()).for_each(|file| hasher.write(file));
            hasher.finish()
        })
    }

    /// Defaults go unsaid, so a new option leaves the digests of finished files as they are.
    pub fn request(&self) -> String {
        let Settings { sigma, strength, luma, chroma, crop, range, transfer, upscale } = self.settings;
        // The output's name shows its format, and the limit changes no result.
        let FileOptions { depth, quality, strip, format: _, max_pixels: _ } = self.file;
        let share = |name: &str, share: f32| (share != 1.0).then(|| format!("{name} {share}"));
        let side = |side: usize| if side == usize::MAX { String::new() } else { side.to_string() };
        let phrases = [
            Some(self.settings.task().name().into()),
            Some(format!("model {}", self.model.public_name())),
            upscale.map(|scale| match scale {
                Scale::By(factor) => format!("scale {factor}"),
                Scale::ToFit([width, height]) => format!("size {}x{}", side(width), side(height)),
            }),
            sigma.map(|sigma| format!("sigma {sigma}")),
            share("strength", strength),
            share("luma", luma),
            share("chroma", chroma),
            crop.map(|Crop { origin: [x, y], size: [width, height] }| {
                format!("crop {width}x{height}+{x}+{y}")
            }),
            (range == Range::Full).then(|| "range full".into()),
            match transfer {
                Transfer::Auto => None,
                Transfer::Display => Some("transfer display".into()),
                Transfer::Linear => Some("transfer linear".into()),
            },
            depth.map(|bits| format!("depth {bits}")),
            quality.map(|quality| format!("quality {quality}")),
            strip.then(|| "strip".into()),
            self.preserve.then(|| "preserve".into()),
        ];
        Vec::from_iter(phrases.into_iter().flatten()).join(", ")
    }
}
