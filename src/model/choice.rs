//! The built-in models, and which model serves which purpose.

use std::path::Path;

use super::{Model, Purpose, Task};
use crate::{Error, Look};

/// The denoising models are named for their tiers. The others are named `FAMILY-TIER`, and plain `FAMILY`
/// serves each tier that has none of its own.
pub static BUILT_IN: &[(&str, &[u8])] = &[
    ("photo", include_bytes!("../../models/photo.safetensors")),
    ("fast", include_bytes!("../../models/fast.safetensors")),
    ("best", include_bytes!("../../models/best.safetensors")),
    #[cfg(feature = "raw")]
    ("raw", include_bytes!("../../models/raw.safetensors")),
    #[cfg(feature = "raw")]
    ("raw-fast", include_bytes!("../../models/raw-fast.safetensors")),
    #[cfg(feature = "raw")]
    ("raw-best", include_bytes!("../../models/raw-best.safetensors")),
    #[cfg(feature = "raw")]
    ("raw-x-trans-fast", include_bytes!("../../models/raw-x-trans-fast.safetensors")),
    ("upscale", include_bytes!("../../models/upscale.safetensors")),
    ("upscale-fast", include_bytes!("../../models/upscale-fast.safetensors")),
    ("upscale-sharp", include_bytes!("../../models/upscale-sharp.safetensors")),
    ("upscale-sharp-fast", include_bytes!("../../models/upscale-sharp-fast.safetensors")),
    ("deblur", include_bytes!("../../models/deblur.safetensors")),
    ("deblur-fast", include_bytes!("../../models/deblur-fast.safetensors")),
    ("video", include_bytes!("../../models/video.safetensors")),
    ("video-fast", include_bytes!("../../models/video-fast.safetensors")),
];

impl Model {
    /// A built-in name wins over a file of that name, which `./photo` still reaches.
    pub(crate) fn by_name(name: &Path) -> Result<Self, Error> {
        match BUILT_IN.iter().find(|(known, _)| name.as_os_str() == *known) {
            Some((known, _)) => Self::built_in(known),
            None if name.exists() => Self::load(name),
            None => Err(Error::Model {
                name: name.display().to_string(),
                cause: format!("no such file, and not a built-in model ({})", built_in_names()),
            }),
        }
    }

    /// The model that serves `purpose` for whoever chose this one.
    pub(crate) fn for_purpose(&self, purpose: Purpose) -> Result<Self, Error> {
        if (purpose, self.task()) == (Purpose::DenoiseInDeblur, Task::Deblur) {
            return Self::built_in("photo");
        }
        if purpose == Purpose::Neighbours && !self.shape().is_guided && self.takes_neighbours() {
            let is_fast = self.0.is_built_in && self.name().ends_with("fast");
            return Self::built_in(if is_fast { "video-fast" } else { "video" });
        }
        self.check_task(purpose.task())?;
        let suits = purpose != Purpose::XTrans || self.notes().get("sensors").is_none_or(|it| it != "bayer");
        if self.task() != purpose.task() {
            let own = Self::built_in(&format!("{}-{}", purpose.family(), self.name()));
            own.or_else(|_| Self::built_in(purpose.family()))?.for_purpose(purpose)
        } else if self.0.is_built_in && self.look() == Some(Look::Sharp) && purpose != Purpose::SharpUpscale {
            // Alpha is always enlarged faithfully.
            Self::built_in(&self.name().replace("-sharp", ""))
        } else if suits {
            Ok(self.clone())
        } else if self.0.is_built_in {
            // So small a network does not do both patterns well.
            Self::built_in("raw-x-trans-fast")
        } else {
            let cause = "it is for Bayer sensors only, and this one is X-Trans: use the model raw".into();
            Err(Error::Model { name: self.name().to_owned(), cause })
        }
    }

    /// A denoising model of the user's own is never swapped for another, so it must have guides itself.
    pub(crate) fn takes_neighbours(&self) -> bool {
        self.is_tier() || self.shape().is_guided || self.task() != Task::Denoise
    }

    /// An upscaling model has one look. A tier has both.
    pub(crate) fn look(&self) -> Option<Look> {
        let is_sharp = self.notes().get("look").is_some_and(|look| look == "sharp")
            || self.0.is_built_in && self.name().starts_with(Purpose::SharpUpscale.family());
        (self.task() == Task::Upscale).then_some(if is_sharp { Look::Sharp } else { Look::Faithful })
    }

    pub(crate) fn own_purpose(&self) -> Purpose {
        match self.look() {
            Some(Look::Sharp) => Purpose::SharpUpscale,
            _ if self.shape().is_guided => Purpose::Neighbours,
            _ => self.task().into(),
        }
    }

    /// The weights that a job of this task may use. A RAW file or a video takes a model of its own first.
    pub(crate) fn files_for(&self, task: Task) -> impl Iterator<Item = &[u8]> {
        let is_used = move |name: &str| {
            let is_of_task = [task.into(), Task::Raw.into(), Purpose::Neighbours]
                .iter()
                .any(|purpose| name.starts_with(purpose.family()));
            is_of_task && ["fast", "best"].iter().all(|tier| self.name() == *tier || !name.ends_with(tier))
        };
        let others = BUILT_IN.iter().filter(move |(name, _)| self.is_tier() && is_used(name));
        others.map(|(_, file)| *file).chain([self.file_bytes()])
    }

    /// A warning, if this is a tier that takes the default model for `purpose`, for lack of its own.
    pub(crate) fn borrowing_for(&self, purpose: Purpose) -> Option<String> {
        let (tier, family) = (self.name(), purpose.family());
        let borrows = self.is_tier()
            && purpose != Task::Denoise.into()
            && tier != "photo"
            && BUILT_IN.iter().all(|(name, _)| *name != format!("{family}-{tier}"));
        borrows.then(|| format!("`model` {tier} has no {family} model of its own, and takes the default one"))
    }

    /// A path could tell others about the user's disk, so a file is named by its checksum.
    pub(crate) fn public_name(&self) -> String {
        if self.0.is_built_in {
            self.name().into()
        } else {
            format!("CRC-32 {:08x}", crc32fast::hash(self.file_bytes()))
        }
    }

    fn is_tier(&self) -> bool {
        self.0.is_built_in && self.task() == Task::Denoise && !self.shape().is_guided
    }

    /// Whether [`for_purpose`](Self::for_purpose) has a model to give.
    pub(crate) fn check_task(&self, wanted: Task) -> Result<(), Error> {
        if self.is_tier() || self.task() == wanted {
            return Ok(());
        }
        let cause =
            format!("its task is `{}`, and this needs a `{}` model", self.task().name(), wanted.name());
        Err(Error::Model { name: self.name().to_owned(), cause })
    }
}

pub fn built_in_names() -> String {
    BUILT_IN.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tier_serves_every_task_and_any_other_model_its_own() {
        for task in [Task::Raw, Task::Upscale, Task::Deblur] {
            let chosen = |tier| Model::built_in(tier).unwrap().for_purpose(task.into()).unwrap();
            assert!(["photo", "fast", "best"].iter().all(|tier| chosen(tier).task() == task));
            assert_eq!(chosen("best").name(), if task == Task::Raw { "raw-best" } else { task.name() });
            assert!(chosen("photo").for_purpose(Task::Denoise.into()).is_err());
            let namesake = Model::from_bytes("photo", BUILT_IN[0].1).unwrap();
            assert!(namesake.for_purpose(task.into()).is_err());
        }
    }

    #[test]
    fn each_purpose_has_a_fast_model_of_its_own() {
        let others = [Purpose::SharpUpscale, Purpose::Neighbours];
        for purpose in [Task::Raw, Task::Upscale, Task::Deblur].map(Purpose::from).into_iter().chain(others) {
            let [usual, fast] =
                ["photo", "fast"].map(|tier| Model::built_in(tier).unwrap().for_purpose(purpose).unwrap());
            assert_eq!(
                [usual.name(), fast.name()],
                [purpose.family(), &format!("{}-fast", purpose.family())]
            );
            assert_eq!([usual.task(), fast.task()], [purpose.task(); 2]);
        }
    }

    #[test]
    fn a_model_for_bayer_sensors_gets_no_x_trans_mosaic() {
        let for_x_trans = |name| Model::built_in(name).unwrap().for_purpose(Purpose::XTrans);
        let chosen =
            ["photo", "best", "fast", "raw-fast"].map(|name| for_x_trans(name).unwrap().name().to_owned());
        assert_eq!(chosen, ["raw", "raw-best", "raw-x-trans-fast", "raw-x-trans-fast"]);
        let own =
            Model::from_bytes("mine", Model::built_in("raw-fast").unwrap().file_bytes().to_vec()).unwrap();
        assert!(own.for_purpose(Purpose::XTrans).unwrap_err().to_string().contains("Bayer sensors only"));
    }
}
