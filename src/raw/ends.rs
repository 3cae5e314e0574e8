//! A shot with all of its noise and with none, for a page that mixes the two and develops that itself.

use super::exposure::Exposure;
use super::{Restored, Shot, develop, linear};
use crate::Settings;
use crate::denoise::{JobError, Summary};
use crate::engine::Runner;
use crate::picture::{Depth, Picture};

impl Shot {
    /// Both are upright, and in the camera's balanced light, where the mix is linear. `settings` ask for
    /// full strength. Also gives the numbers of [`develop::for_page`].
    pub fn both_ends(
        &mut self,
        settings: &Settings,
        run: &mut Runner,
    ) -> Result<([Picture; 2], serde_json::Value, Summary), JobError> {
        let (area, exposure) = (self.locate(settings.crop)?, Exposure::of(self));
        let untreated = Settings { strength: 0.0, ..settings.clone() };
        let ((before, _), (after, mut summary)) = match &self.pattern {
            Some(pattern) => {
                let after = self.demosaic(pattern, area, &exposure, run)?;
                let before = Restored { pixels: after.pixels.copy(Depth::U16)?, ..after };
                let finish = |restored, settings| self.finish(pattern, restored, area, &exposure, settings);
                (finish(before, &untreated), finish(after, settings))
            }
            None => {
                (linear::restore(self, area, &untreated, run)?, linear::restore(self, area, settings, run)?)
            }
        };
        summary.warnings.extend(self.warnings());
        let [before, after] =
            [before, after].map(|restored| develop::balanced(self, restored, area)?.upright());
        Ok(([before?, after?], develop::for_page(self, &exposure), summary))
    }
}
