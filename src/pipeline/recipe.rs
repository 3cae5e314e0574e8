//! All that decides a result but its input, and how the mark states it.

use std::hash::Hasher;
use std::sync::OnceLock;

use twox_hash::XxHash3_64;

use super::FileOptions;
use crate::Model;
use crate::job::{Request, Summary};
use crate::output::mark;

pub struct Recipe {
    pub model: Model,
    pub request: Request,
    pub file: FileOptions,
    /// Whether an output gets its input's modification time.
    pub preserve: bool,
    digest: OnceLock<u64>,
}

impl Recipe {
    pub fn new(model: &Model, request: Request, file: &FileOptions, preserve: bool) -> Self {
        Self { model: model.clone(), request, file: file.clone(), preserve, digest: OnceLock::new() }
    }

    /// Also names a look that the picture chose.
    pub fn mark(&self, summary: &Summary) -> String {
        let statement = self.statement();
        match summary.look.filter(|_| !statement.contains(", look ")) {
            Some(look) => mark::text(&format!("{statement}, look {}", look.name())),
            None => mark::text(&statement),
        }
    }

    /// It leaves d4r's version out, so that an upgrade redoes a folder only if it brings other weights.
    pub fn digest(&self) -> u64 {
        *self.digest.get_or_init(|| {
            let mut hasher = XxHash3_64::new();
            hasher.write(self.statement().as_bytes());
            self.model.files_for(self.request.job.task()).for_each(|file| hasher.write(file));
            hasher.finish()
        })
    }

    /// Defaults go unsaid, so a new option leaves the digests of finished files as they are.
    fn statement(&self) -> String {
        // The output's name shows its format, and the limit changes no result.
        let FileOptions { depth, quality, strip, ref video, format: _, max_pixels: _ } = self.file;
        let mut phrases =
            vec![self.request.job.task().name().into(), format!("model {}", self.model.public_name())];
        phrases.extend(self.request.options().iter().map(|(name, value)| format!("{name} {value}")));
        phrases.extend(depth.map(|bits| format!("depth {bits}")));
        phrases.extend(quality.map(|quality| format!("quality {quality}")));
        phrases.extend(video.phrases());
        phrases.extend(strip.then(|| "strip".into()));
        phrases.extend(self.preserve.then(|| "preserve".into()));
        phrases.join(", ")
    }
}
