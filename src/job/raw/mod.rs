//! The RAW job: a camera's mosaic in, and all three colours out with the noise removed, as a linear DNG or
//! as a developed picture.

mod colour;
mod decode;
mod develop;
mod dng;
mod ends;
mod exposure;
mod finish;
mod headroom;
mod lens;
mod levels;
mod linear;
mod lossless;
mod mosaic;
mod opcodes;
mod pattern;
mod reader;
mod samples;
mod tag;
mod tags;
mod tone;
mod witness;
mod xmp;

use crate::Error;
use crate::engine::{Runner, Sink, Source};
use crate::job::Summary;
use crate::job::{Job, Request};
use crate::picture::metadata::{Geometry, Metadata};
use crate::picture::{Crop, Depth, Encoding, Format, Picture, PictureError, Raster, View, Warning};
use colour::Colour;
use exposure::Exposure;
use headroom::Headroom;
use pattern::Pattern;
use tags::Tags;

pub use decode::decode;
pub use mosaic::run_on_test_picture;
pub use reader::cameras;

/// What a RAW file holds.
pub struct Shot {
    /// The sensor's active area on the scale of [`levels`]: grey for a mosaic or a monochrome sensor.
    samples: Raster,
    /// `None` if every pixel has all its colours already.
    pattern: Option<Pattern>,
    /// The part of the active area that is shown.
    frame: Crop,
    colour: Colour,
    tags: Tags,
    /// What no output gets.
    lost: Vec<String>,
    is_unlike_its_preview: bool,
    /// The curve that makes it like its preview.
    tone: Option<tone::Tone>,
    headroom: Option<Headroom>,
}

/// Some of a shot's pixels with all their colours, still the camera's own and on the scale of [`levels`].
struct Restored {
    /// May reach beyond the area.
    pixels: Raster,
    /// Where `pixels` begin in the active area.
    origin: [usize; 2],
}

impl Restored {
    fn part(&self, area: Crop) -> View<'_> {
        self.pixels.part(Crop { origin: [0, 1].map(|axis| area.origin[axis] - self.origin[axis]), ..area })
    }
}

/// Gives the DNG file in pieces to be joined. `run` is dropped before the compression.
pub fn to_dng(
    mut shot: Shot,
    encoding: &Encoding,
    request: &Request,
    mut run: impl FnMut(&dyn Source, &mut dyn Sink) -> Result<(), Error>,
) -> Result<(Vec<Vec<u8>>, Summary), Error> {
    encoding.depth(Depth::U16)?;
    let (shown, exposure) = (shot.locate(request.crop)?, Exposure::of(&shot));
    // An editor may show more than the frame, and lens corrections draw on the rest. But darktable counts the
    // headroom's table from the frame's corner, so that must be the picture's too.
    let is_cut = request.crop.is_some() || shot.headroom.is_some();
    let area = if is_cut { shown } else { Crop::within(None, shot.samples.size())? };
    let (mut restored, mut summary) = shot.restore(area, &exposure, request, &mut run)?;
    drop(run);
    let preview = develop::preview(&shot, restored.part(shown), &exposure, request.development)?;
    dng::record(&mut shot, request);
    if request.crop.is_some() {
        let geometry = shot.geometry(shown);
        let lost = Metadata::follow_directory(&mut shot.tags.main, &geometry);
        shot.lost.extend(lost.iter().filter(|_| !encoding.strip).map(ToString::to_string));
    }
    if let Some(headroom) = shot.headroom {
        headroom.make_room(&mut restored.pixels, shot.colour.balance_for(request.development.balance));
    }
    let pieces = dng::write(&mut shot, restored.part(area), preview, is_cut, encoding.strip)?;
    summary.size = shot.tags.orientation().swap(shown.size);
    summary.warnings.extend(encoding.quality.map(|_| Warning::QualityIgnored(Format::Dng).to_string()));
    summary.warnings.extend(shot.warnings());
    Ok((pieces, summary))
}

impl Shot {
    /// Width and height when the frame is upright.
    pub fn shown_size(&self) -> [usize; 2] {
        self.tags.orientation().swap(self.frame.size)
    }

    /// Gives an upright picture with the depth and the gamut that suit `encoding`.
    pub fn develop(
        &mut self,
        encoding: &Encoding,
        request: &Request,
        run: &mut Runner,
    ) -> Result<(Picture, Summary), Error> {
        encoding.depth(Depth::U16)?;
        let (area, exposure) = (self.locate(request.crop)?, Exposure::of(self));
        let (restored, mut summary) = self.restore(area, &exposure, request, run)?;
        let picture =
            develop::picture(self, restored, area, &exposure, request.development, encoding)?.upright()?;
        summary.size = picture.size();
        summary.warnings.extend(self.warnings());
        Ok((picture, summary))
    }

    fn is_monochrome(&self) -> bool {
        self.pattern.is_none() && self.samples.layout.grey
    }

    /// Where a part of the upright frame lies in the active area; the whole frame for `None`.
    fn locate(&self, shown: Option<Crop>) -> Result<Crop, PictureError> {
        let (orientation, Crop { origin, size }) = (self.tags.orientation(), self.frame);
        let part = orientation.stored(Crop::within(shown, orientation.swap(size))?, size);
        Ok(Crop { origin: [0, 1].map(|axis| origin[axis] + part.origin[axis]), ..part })
    }

    /// From the frame to an `area` of the active area.
    fn geometry(&self, area: Crop) -> Geometry {
        let origin = [0, 1].map(|axis| area.origin[axis] - self.frame.origin[axis]);
        Geometry::crop(self.frame.size, Crop { origin, ..area })
    }

    fn restore(
        &self,
        area: Crop,
        exposure: &Exposure,
        request: &Request,
        run: &mut Runner,
    ) -> Result<(Restored, Summary), Error> {
        let Some(pattern) = &self.pattern else { return linear::restore(self, area, request, run) };
        Ok(self.finish(pattern, self.demosaic(pattern, area, exposure, run)?, area, exposure, request))
    }

    fn demosaic(
        &self,
        pattern: &Pattern,
        area: Crop,
        exposure: &Exposure,
        run: &mut Runner,
    ) -> Result<Restored, Error> {
        let needed = pattern::surroundings(area, self.samples.size());
        let gains = self.colour.balance.map(|balance| balance * exposure.gain);
        mosaic::restore(self.samples.view(), pattern, gains, needed, run)
    }

    fn finish(
        &self,
        pattern: &Pattern,
        mut restored: Restored,
        area: Crop,
        exposure: &Exposure,
        request: &Request,
    ) -> (Restored, Summary) {
        finish::keep_noise(self.samples.view(), pattern, self.colour.balance, &mut restored, request.blend);
        finish::keep_clipping(self.samples.view(), pattern, &mut restored);
        let mut summary = exposure.summary(self, &restored, area);
        if matches!(request.job, Job::Denoise(denoise) if denoise.sigma.is_some()) {
            summary.warnings.push(
                "`sigma` does not apply to a RAW mosaic, whose noise the network finds by itself; \
                 a lower `strength` removes less"
                    .into(),
            );
        }
        (restored, summary)
    }

    fn warnings(&self) -> impl Iterator<Item = String> {
        let lost = (!self.lost.is_empty()).then(|| format!("not kept: {}", self.lost.join(", ")));
        self.colour
            .warnings
            .iter()
            .map(ToString::to_string)
            .chain(lost)
            .chain(self.is_unlike_its_preview.then(|| witness::WARNING.into()))
    }
}

fn damaged(cause: impl ToString) -> PictureError {
    PictureError::DamagedRaw(cause.to_string())
}
