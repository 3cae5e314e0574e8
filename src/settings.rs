//! What a caller chooses for a picture.

use std::fmt;
use std::str::FromStr;

use crate::{Crop, Scale};

/// Which samples are black and white to the network. [`Settings`] has an example.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Range {
    /// A picture that uses a small part of its samples' range, or floats far beyond 0 to 1, is fitted
    /// into the network's range and back. Ordinary photos and all 8-bit pictures are left as they are.
    #[default]
    Auto,
    /// The samples' whole range, which for floats is 0 to 1, whatever part the picture uses.
    Full,
}

/// How samples are encoded. [`Settings`] has an example.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Transfer {
    /// As a file's colour profile says, and linear for a float file without one. A caller's own pixels
    /// are taken for display-encoded.
    #[default]
    Auto,
    /// For a display, as sRGB is.
    Display,
    /// In proportion to light.
    Linear,
}

impl Transfer {
    pub(crate) fn is_linear(self, own: bool) -> bool {
        if self == Self::Auto { own } else { self == Self::Linear }
    }
}

/// What an upscale does about detail that the small picture lacks.
///
/// ```
/// let mut settings = d4r::Settings::default();
/// settings.upscale = Some(d4r::Scale::By(2.0));
/// settings.look = Some(d4r::Look::Faithful);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Look {
    /// Draws plausible fine detail.
    Sharp,
    /// Makes nothing up.
    Faithful,
}

impl Look {
    pub(crate) fn name(self) -> &'static str {
        if self == Self::Sharp { "sharp" } else { "faithful" }
    }
}

/// How long a blur is to be undone.
///
/// ```
/// let mut settings = d4r::Settings::default();
/// settings.deblur = Some(d4r::Blur::Measured);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Blur {
    /// As each picture shows it. One that is sharp is only denoised.
    Measured,
    /// The length of the shake, or the width of a point of light, from 1 to 168.
    Pixels(usize),
}

/// The light under which a RAW file was shot. Parses from and prints as kelvins, `3200`, or gains, `2.1,1,1.5`.
///
/// ```
/// let mut settings = d4r::Settings::default();
/// settings.white_balance = Some(d4r::WhiteBalance::Kelvins(3200.0));
/// assert_eq!("3200K".parse().ok(), settings.white_balance);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum WhiteBalance {
    /// Its colour temperature, from 2,000 to 25,000.
    Kelvins(f32),
    /// What the camera's red, green and blue are multiplied by, each from 0.05 to 20.
    Gains([f32; 3]),
}

impl FromStr for WhiteBalance {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text.trim_end_matches(['K', 'k']).split(',').map(|number| number.trim().parse().ok());
        match numbers.collect::<Option<Vec<f32>>>().as_deref() {
            Some(&[kelvins]) => Ok(Self::Kelvins(kelvins)),
            Some(&[red, green, blue]) => Ok(Self::Gains([red, green, blue])),
            _ => Err("expected kelvins, such as 3200, or gains for red, green and blue, such as 2.1,1,1.5"),
        }
    }
}

impl fmt::Display for WhiteBalance {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Kelvins(kelvins) => write!(out, "{kelvins}"),
            Self::Gains([red, green, blue]) => write!(out, "{red},{green},{blue}"),
        }
    }
}

/// How one picture is denoised. Start from the default and set fields.
///
/// ```
/// use d4r::{Range, Settings, Transfer};
///
/// let mut settings = Settings::default();
/// settings.luma = 0.7; // keeps some grain
/// settings.transfer = Transfer::Linear;
/// settings.range = Range::Full;
/// settings.crop = "800x600+100+50".parse().ok();
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// The noise's deviation in the picture's own display values, with white at 255, whether or not its
    /// range is fitted. Without it the network estimates the noise. A higher value removes more.
    pub sigma: Option<f32>,
    /// How much of the network's change is applied, from 0 to 1.
    pub strength: f32,
    /// The same for the change in brightness alone.
    pub luma: f32,
    /// The same for the change in colour alone.
    pub chroma: f32,
    /// Only this part of the upright picture, exactly as it would be in the whole result.
    pub crop: Option<Crop>,
    /// Whether the picture's range is fitted.
    pub range: Range,
    /// Whether the samples are linear.
    pub transfer: Transfer,
    /// Enlarges the picture as it is repaired, with an upscaling model. [`crop`](Self::crop) is then a part
    /// of the enlarged picture, a [`strength`](Self::strength) of 0 gives plain Catmull-Rom, and there can
    /// be no [`sigma`](Self::sigma). [`Scale`] has an example.
    pub upscale: Option<Scale>,
    /// Of an upscale. Without it, photos and drawings get [`Look::Sharp`]; video, stacks, FITS, GeoTIFF and
    /// pictures whose range is fitted get [`Look::Faithful`].
    pub look: Option<Look>,
    /// Undoes shake and missed focus, and removes noise as it goes. There can be no [`sigma`](Self::sigma).
    pub deblur: Option<Blur>,
    /// Whether the four nearest frames help to clean each frame of a file. Without it, they do in video files and
    /// Y4M, and not in stacks, whose frames may be unrelated. Other jobs denoise with them first.
    pub neighbours: Option<bool>,
    /// For a RAW file: stops to add, from -5 to 5. A DNG gets them in its baseline exposure.
    pub exposure: f32,
    /// For a RAW file, in place of the camera's.
    pub white_balance: Option<WhiteBalance>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            sigma: None,
            strength: 1.0,
            luma: 1.0,
            chroma: 1.0,
            crop: None,
            range: Range::Auto,
            transfer: Transfer::Auto,
            upscale: None,
            look: None,
            deblur: None,
            neighbours: None,
            exposure: 0.0,
            white_balance: None,
        }
    }
}
