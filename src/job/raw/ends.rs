//! A shot with all of its noise and with none, for a page that mixes the two and develops that itself.

use super::exposure::Exposure;
use super::{Restored, Shot, develop, linear};
use crate::Error;
use crate::engine::Runner;
use crate::job::Summary;
use crate::job::{Blend, Request};
use crate::picture::{Depth, Picture};

impl Shot {
    /// Both are upright, and in the camera's balanced light, where the mix is linear. `request` asks for
    /// full strength. Also gives the numbers of [`develop::for_page`].
    pub fn both_ends(
        &mut self,
        request: &Request,
        run: &mut Runner,
    ) -> Result<([Picture; 2], serde_json::Value, Summary), Error> {
        let (area, exposure) = (self.locate(request.crop)?, Exposure::of(self));
        let untreated = request.with(Blend::NONE);
        let ((before, _), (after, mut summary)) = match &self.pattern {
            Some(pattern) => {
                let after = self.demosaic(pattern, area, &exposure, run)?;
                let before = Restored { pixels: after.pixels.copy(Depth::U16)?, ..after };
                let finish = |restored, request| self.finish(pattern, restored, area, &exposure, request);
                (finish(before, &untreated), finish(after, request))
            }
            None => {
                (linear::restore(self, area, &untreated, run)?, linear::restore(self, area, request, run)?)
            }
        };
        summary.warnings.extend(self.warnings());
        let [before, after] =
            [before, after].map(|restored| develop::balanced(self, restored, area)?.upright());
        Ok(([before?, after?], develop::for_page(self, &exposure, request.development), summary))
    }
}
