//! What is done to one picture.

use std::path::Path;
use std::time::Instant;

use super::devices::Turn;
use super::memory::Budget;
use super::{Done, Job, Retouch};
use crate::Settings;
use crate::picture::{Crop, Depth, Encoding, FileError, Format, Layout, Picture, PictureError};

/// The network's share of a picture's progress; encoding gets the rest.
const NETWORK_SHARE: f32 = 0.97;

/// How a picture is read and denoised.
pub struct Treatment {
    pub settings: Settings,
    /// In the picture as it is shown.
    pub crop: Option<Crop>,
    /// Overrides what the file says.
    pub linear: Option<bool>,
    pub max_pixels: u64,
}

impl Treatment {
    fn changes_pixels(&self) -> bool {
        self.settings.strength > 0.0 && (self.settings.luma > 0.0 || self.settings.chroma > 0.0)
    }

    /// Applies `linear`, and finds `crop` among the stored pixels.
    pub fn prepare(&self, picture: &mut Picture) -> Result<Crop, PictureError> {
        picture.linear = self.linear.unwrap_or(picture.linear);
        picture.locate(self.crop)
    }
}

pub struct Recipe {
    pub treatment: Treatment,
    /// Otherwise the one that the output's extension names, or else the input's.
    pub format: Option<Format>,
    pub bits: Option<u8>,
    pub quality: Option<u8>,
    pub strip: bool,
    /// Whether an output's folder is made when it is missing.
    pub make_folders: bool,
}

impl Recipe {
    fn encoding(&self, output: Option<&Path>, input: Format) -> Encoding {
        let format = self.format.or(output.and_then(Format::of_path)).unwrap_or(input);
        Encoding { format, bits: self.bits, quality: self.quality, strip: self.strip }
    }
}

pub struct Steps<'a> {
    pub job: &'a Job,
    pub recipe: &'a Recipe,
    pub budget: &'a Budget,
    /// Called before decoding, so that the devices open meanwhile; never for a file refused by its header.
    pub open_devices: &'a dyn Fn(),
    pub started: Instant,
}

impl Steps<'_> {
    pub fn run(&self, turn: Turn, progress: &mut dyn FnMut(f32)) -> Result<Done, FileError> {
        let (Job { input, output }, treatment) = (self.job, &self.recipe.treatment);
        let _span = tracing::info_span!("picture", name = input.name()).entered();
        let fail = |cause: PictureError| input.error(cause);

        let (bytes, mut claim) = (input.read_picture(treatment.max_pixels).map_err(fail)?, None);
        let mut picture = Picture::decode(&bytes, treatment.max_pixels, &mut |format, layout| {
            let encoding = self.recipe.encoding(output.path(), format);
            let [width, height] = treatment.crop.map_or([layout.width, layout.height], |crop| crop.size);
            encoding.check_size([width, height])?;
            let result = Layout { depth: working_depth(&encoding, layout.depth)?, ..*layout };
            if treatment.changes_pixels() {
                (self.open_devices)();
            }
            claim = Some(self.budget.claim(layout.bytes() + result.bytes()));
            Ok(())
        })
        .map_err(fail)?;
        drop(bytes);

        let encoding = self.recipe.encoding(output.path(), picture.format());
        let area = treatment.prepare(&mut picture).map_err(fail)?;
        let (mut warnings, mut device) = (Vec::new(), None);
        if treatment.changes_pixels() {
            let depth = working_depth(&encoding, picture.layout().depth).map_err(fail)?;
            let retouch = Retouch::new(picture, area, depth, &mut warnings).map_err(fail)?;
            let _span = tracing::info_span!("wait and denoise").entered();
            let (retouch, used) = turn
                .denoise(retouch, &mut |share| progress(share * NETWORK_SHARE))
                .map_err(|cause| input.error(cause))?;
            (picture, device) = (retouch.into_clean(), Some(used));
        } else if treatment.crop.is_some() {
            picture = picture.part(area, picture.layout().depth).map_err(fail)?;
        }

        let size = picture.shown_size();
        let mut losses = Vec::new();
        let pieces = picture.encode(&encoding, &mut losses).map_err(fail)?;
        warnings.extend(losses.iter().map(ToString::to_string));
        if let Some(folder) = output.path().and_then(Path::parent).filter(|_| self.recipe.make_folders) {
            std::fs::create_dir_all(folder)
                .map_err(|error| output.error(format_args!("cannot make its folder: {error}")))?;
        }
        output.write(&pieces)?;
        Ok(Done { size, device, warnings, time: self.started.elapsed() })
    }
}

/// The result is kept as precise as the more precise of the input and the output.
fn working_depth(encoding: &Encoding, own: Depth) -> Result<Depth, PictureError> {
    Ok(match encoding.depth(own)? {
        written if written.bytes() <= own.bytes() => own,
        // Display values in half floats would be rounded twice on their way to linear ones.
        Depth::F16 => Depth::U16,
        written => written,
    })
}
