//! The two ends between which the page mixes: a picture at no strength and at full strength, unrounded.

use serde_json::Value;

use crate::Settings;
use crate::denoise::{Curve, JobError, Summary};
use crate::engine::Runner;
use crate::model::Task;
use crate::picture::{Depth, Picture, PictureError};
use crate::restore::restore_picture;

pub enum Input {
    Picture(Box<Picture>),
    #[cfg(feature = "raw")]
    Raw(Box<crate::raw::Shot>),
}

pub struct Ends {
    /// Before and after, upright.
    pub pictures: [Picture; 2],
    /// They are stored through this.
    pub curve: Curve,
    /// How they are developed, if they are a camera's light.
    pub development: Option<Value>,
    pub summary: Summary,
}

impl Input {
    /// Also gives the task that it needs first. `check_size` judges the upright size.
    pub fn decode(
        file: Vec<u8>,
        settings: &Settings,
        max_pixels: u64,
        check_size: impl Fn([usize; 2]) -> Result<(), PictureError>,
    ) -> Result<(Self, Task), PictureError> {
        #[cfg(feature = "raw")]
        if crate::picture::is_raw(&file[..].into()) {
            let mut first = Task::Raw;
            let shot = crate::raw::decode(file, max_pixels, &mut |task, _| first = task)?;
            return check_size(shot.shown_size()).map(|()| (Self::Raw(shot.into()), first));
        }
        let picture = Picture::decode(&file, max_pixels, &mut |_, layout| layout.either_way_up(&check_size))?;
        check_size(picture.shown_size()).map(|()| (Self::Picture(picture.into()), settings.task()))
    }

    /// `settings` ask for full strength.
    pub fn ends(&mut self, settings: &Settings, run: &mut Runner) -> Result<Ends, JobError> {
        match self {
            Self::Picture(picture) => picture_ends(picture, settings, run),
            #[cfg(feature = "raw")]
            Self::Raw(shot) if settings.upscale.is_some() => {
                let encoding = crate::picture::Encoding::new(crate::Format::Png);
                picture_ends(&shot.develop(&encoding, &Settings::default(), run)?.0, settings, run)
            }
            #[cfg(feature = "raw")]
            Self::Raw(shot) => {
                let (pictures, development, summary) = shot.both_ends(settings, run)?;
                let curve = Curve::unfitted(true, crate::Range::Full);
                Ok(Ends { pictures, curve, development: Some(development), summary })
            }
        }
    }
}

fn picture_ends(picture: &Picture, settings: &Settings, run: &mut Runner) -> Result<Ends, JobError> {
    let mut restore = |settings: &Settings| {
        let copy = picture.part(picture.locate(None)?, picture.layout().depth)?;
        restore_picture(copy, Depth::F32, settings, run)
    };
    let (mut before, _) = restore(&Settings { strength: 0.0, ..settings.clone() })?;
    before.replace_non_finite();
    let (after, summary) = restore(settings)?;
    let curve = summary.look.fit.curve.clone();
    Ok(Ends { pictures: [before.upright()?, after.upright()?], curve, development: None, summary })
}
