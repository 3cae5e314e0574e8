//! A caller's settings, checked, with the job chosen.

use super::deblur::{Deblur, LONGEST_BLUR};
use super::denoise::Denoise;
use super::upscale::Upscale;
use super::{Job, Summary, Work};
use crate::engine::Runner;
use crate::{Blur, Crop, Error, Model, Range, SettingError, Settings, Transfer, WhiteBalance};

#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub job: Job,
    pub blend: Blend,
    /// Of the upright result.
    pub crop: Option<Crop>,
    pub range: Range,
    pub transfer: Transfer,
    pub neighbours: Option<bool>,
    pub development: Development,
}

/// Corrections to how a RAW file was shot.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Development {
    pub stops: f32,
    pub balance: Option<WhiteBalance>,
}

/// How much of the network's change is applied: in all, to brightness, and to colour.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Blend {
    pub strength: f32,
    pub luma: f32,
    pub chroma: f32,
}

impl Blend {
    pub const FULL: Self = Self { strength: 1.0, luma: 1.0, chroma: 1.0 };
    pub const NONE: Self = Self { strength: 0.0, ..Self::FULL };

    pub fn changes_pixels(self) -> bool {
        self.strength > 0.0 && (self.luma > 0.0 || self.chroma > 0.0)
    }

    /// The matrix from the network's RGB change to the change that is applied. Grey stays grey.
    pub fn mix(self, grey: bool) -> [[f32; 3]; 3] {
        let (brightness, chroma) =
            if grey { ([1.0 / 3.0; 3], 0.0) } else { ([0.299, 0.587, 0.114], self.chroma) };
        std::array::from_fn(|row| {
            std::array::from_fn(|column| {
                let own = if row == column { chroma } else { 0.0 };
                self.strength * (own + (self.luma - chroma) * brightness[column])
            })
        })
    }
}

impl Request {
    pub fn of(settings: &Settings) -> Result<Self, SettingError> {
        let Settings {
            sigma,
            strength,
            luma,
            chroma,
            crop,
            range,
            transfer,
            upscale,
            look,
            deblur,
            neighbours,
            exposure,
            white_balance,
        } = *settings;
        let mut ranges = vec![("sigma", sigma.unwrap_or(0.0), 0.0, 255.0), ("exposure", exposure, -5.0, 5.0)];
        ranges.extend(
            [("strength", strength), ("luma", luma), ("chroma", chroma)]
                .map(|(name, share)| (name, share, 0.0, 1.0)),
        );
        if let Some(Blur::Pixels(length)) = deblur {
            ranges.push(("the length of `deblur`", length as f32, 1.0, LONGEST_BLUR as f32));
        }
        match white_balance {
            Some(WhiteBalance::Kelvins(kelvins)) => {
                ranges.push(("`white_balance`", kelvins, 2000.0, 25000.0))
            }
            Some(WhiteBalance::Gains(gains)) => {
                ranges.extend(gains.map(|gain| ("a gain of `white_balance`", gain, 0.05, 20.0)))
            }
            None => {}
        }
        if let Some(&(setting, value, least, most)) =
            ranges.iter().find(|(_, value, least, most)| !(least..=most).contains(&value))
        {
            return Err(SettingError::OutOfRange { setting, value, least, most });
        }
        let development = Development { stops: exposure, balance: white_balance };
        let job = match (upscale, deblur) {
            (None, None) => Job::Denoise(Denoise { sigma }),
            (Some(scale), None) => Job::Upscale(Upscale { scale, look }),
            (None, Some(blur)) => Job::Deblur(Deblur { blur }),
            (Some(_), Some(_)) => return Err(SettingError::TwoJobs),
        };
        if sigma.is_some() && !matches!(job, Job::Denoise(_)) {
            return Err(SettingError::SigmaOutsideDenoising);
        }
        Ok(Self {
            job,
            blend: Blend { strength, luma, chroma },
            crop,
            range,
            transfer,
            neighbours,
            development,
        })
    }

    /// A model that is no tier settles the look.
    pub fn for_model(self, model: &Model) -> Result<Self, SettingError> {
        if self.neighbours == Some(true) && !model.takes_neighbours() {
            return Err(SettingError::NoGuides { model: model.name().into() });
        }
        let (Job::Upscale(upscale), Some(own)) = (self.job, model.look()) else { return Ok(self) };
        if upscale.look.is_some_and(|asked| asked != own) {
            return Err(SettingError::OtherLook { model: model.name().into(), own });
        }
        Ok(Self { job: Job::Upscale(Upscale { look: Some(own), ..upscale }), ..self })
    }

    /// With nothing else asked.
    pub fn plain(job: Job) -> Self {
        Self {
            job,
            blend: Blend::FULL,
            crop: None,
            range: Range::Auto,
            transfer: Transfer::Auto,
            neighbours: None,
            development: Development::default(),
        }
    }

    pub fn with(self, blend: Blend) -> Self {
        Self { blend, ..self }
    }

    /// What a RAW file's own network is asked, and what is then asked of the developed picture.
    pub fn on_raw_file(self) -> (Self, Option<Self>) {
        match self.job {
            Job::Denoise(_) => (self, None),
            _ => {
                let first =
                    Self { development: self.development, ..Self::plain(Job::Denoise(Denoise::default())) };
                (first, Some(Self { development: Development::default(), ..self }))
            }
        }
    }

    pub fn fill(&self, work: Work, run: &mut Runner) -> Result<Summary, Error> {
        let neighbours = if self.blend.changes_pixels() { work.neighbours } else { &[] };
        let summary = self.job.fill(Work { neighbours, ..work }, self, run)?;
        Ok(Summary { neighbours: !neighbours.is_empty(), ..summary })
    }

    /// All that differs from the defaults, each with its value as the command line spells it.
    pub fn options(&self) -> Vec<(&'static str, String)> {
        let share = |name, share: f32| (share != 1.0).then(|| (name, share.to_string()));
        let shared = [
            share("strength", self.blend.strength),
            share("luma", self.blend.luma),
            share("chroma", self.blend.chroma),
            (self.development.stops != 0.0).then(|| ("exposure", self.development.stops.to_string())),
            self.development.balance.map(|balance| ("white-balance", balance.to_string())),
            self.crop.map(|crop| ("crop", crop.to_string())),
            self.neighbours.map(|are_on| ("neighbours", if are_on { "on" } else { "off" }.into())),
            (self.range == Range::Full).then(|| ("range", "full".into())),
            match self.transfer {
                Transfer::Auto => None,
                Transfer::Display => Some(("transfer", "display".into())),
                Transfer::Linear => Some(("transfer", "linear".into())),
            },
        ];
        self.job.options().into_iter().chain(shared.into_iter().flatten()).collect()
    }
}
