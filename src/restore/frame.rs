//! One decoded picture's way through a job, with all that the network must not see kept aside meanwhile.

use crate::denoise::{JobError, Known, Look, SharedLooks, Summary, denoise};
use crate::engine::Runner;
use crate::picture::{Crop, Depth, Parts, Picture, Warning};
use crate::upscale::upscale;
use crate::{Scale, Settings};

/// The result is at `depth`, which is no less than the picture's, and has its metadata.
pub fn restore_picture(
    picture: Picture,
    depth: Depth,
    settings: &Settings,
    run: &mut Runner,
) -> Result<(Picture, Summary), JobError> {
    restore_frame(picture, depth, &SharedLooks::None, settings, run)
}

/// The same for one of several frames.
pub(super) fn restore_frame(
    mut picture: Picture,
    depth: Depth,
    looks: &SharedLooks,
    settings: &Settings,
    run: &mut Runner,
) -> Result<(Picture, Summary), JobError> {
    settings.check()?;
    picture.linear = settings.transfer.is_linear(picture.linear);
    let shown = settings.upscale.map_or(Ok(picture.shown_size()), |scale| picture.scaled_size(scale))?;
    let mut way = Way { depth, looks, settings, run };
    let (result, summary) = if !settings.changes_pixels() && settings.upscale.is_none() {
        way.convert(picture)?
    } else if let Some(parts) = picture.parts() {
        way.in_parts(&picture, parts, shown)?
    } else {
        way.whole(picture, shown, settings.crop)?
    };
    let size = result.shown_size();
    Ok((result, Summary { size, ..summary }))
}

struct Way<'a, 'run> {
    depth: Depth,
    looks: &'a SharedLooks,
    settings: &'a Settings,
    run: &'a mut Runner<'run>,
}

impl Way<'_, '_> {
    fn convert(&self, picture: Picture) -> Result<(Picture, Summary), JobError> {
        let look =
            self.looks.of(&picture).cloned().map_or_else(|| Look::of(&picture, self.settings.range), Ok)?;
        let area = picture.locate(self.settings.crop)?;
        let is_same = (area.size, self.depth) == (picture.size(), picture.layout().depth);
        let result = if is_same { picture } else { picture.part(area, self.depth)? };
        Ok((result, Summary::new(area.size, look, 0.0)))
    }

    /// `crop` of the picture at the upright size `shown`.
    fn whole(
        &mut self,
        mut picture: Picture,
        shown: [usize; 2],
        crop: Option<Crop>,
    ) -> Result<(Picture, Summary), JobError> {
        let blanks = picture.cover_blanks()?;
        let (repaired, offset) = (picture.replace_non_finite(), picture.take_offset());
        let look = self.looks.of(&picture).filter(|_| offset.is_none());
        let known = Known { linear: picture.linear, is_measurement: picture.is_measurement(), look };
        let (size, area, mut result, mut summary);
        if self.settings.upscale.is_some() {
            (size, area, result) = picture.enlarged(shown, crop, self.depth)?;
            summary =
                upscale(picture.view(), known, size, (area, result.view_mut()), self.settings, self.run)?;
        } else {
            (size, area) = (picture.size(), picture.locate(crop)?);
            result = tracing::info_span!("prepare").in_scope(|| picture.part(area, self.depth))?;
            summary = denoise(picture.view(), known, (area, result.view_mut()), self.settings, self.run)?;
        }
        if let Some(offset) = offset {
            result.give_offset(offset, picture.layout().depth);
        }
        if let Some((blanks, old)) = blanks {
            result.put_back(blanks, old.view(), size, area)?;
        }
        summary
            .warnings
            .extend((repaired > 0).then(|| Warning::NonFiniteReplaced { pixels: repaired }.to_string()));
        Ok((result, summary))
    }

    fn in_parts(
        &mut self,
        picture: &Picture,
        parts: Parts,
        shown: [usize; 2],
    ) -> Result<(Picture, Summary), JobError> {
        let (size @ [width, height], area, mut result) =
            picture.enlarged(shown, self.settings.crop, self.depth)?;
        let mut summaries = Vec::new();
        match parts {
            Parts::Planes => {
                // True alpha is only enlarged.
                let plain = Settings {
                    strength: 0.0,
                    upscale: Some(Scale::By(1.0)),
                    sigma: None,
                    ..self.settings.clone()
                };
                let restored = picture.planes();
                for index in 0..picture.layout().channels() {
                    let settings = if index < restored { self.settings } else { &plain };
                    let mut way =
                        Way { depth: self.depth, looks: &SharedLooks::None, settings, run: self.run };
                    let (plane, summary) = way.whole(picture.plane(index)?, size, Some(area))?;
                    result.set_plane(index, &plane);
                    summaries.extend((index < restored).then_some(summary));
                }
            }
            Parts::Fields => {
                let mut fields = Vec::new();
                for first in 0..2 {
                    let (field, summary) = self.whole(picture.field(first)?, [width, height / 2], None)?;
                    fields.push(field);
                    summaries.push(summary);
                }
                result.weave(&fields, area.origin, height as f32 / picture.size()[1] as f32);
            }
        }
        let summary = summaries.into_iter().reduce(Summary::with_next).expect("a picture has a part");
        Ok((result, Summary { frames: 1, ..summary }))
    }
}
