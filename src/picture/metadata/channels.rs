//! Channels beside colour and alpha: a scanner's infrared, or a render's other layers.

use super::{Lost, Metadata};
use crate::picture::{PictureError, Raster, View};

/// The network never sees it, and only the format that it came from holds it.
pub struct Channel {
    pub name: String,
    /// The part of an OpenEXR file that it lies in.
    pub part: usize,
    pub plane: Raster,
}

impl Metadata {
    /// Does to each channel what is done to the picture.
    pub fn reshape_channels(
        &mut self,
        reshape: impl Fn(View) -> Result<Raster, PictureError>,
    ) -> Result<(), PictureError> {
        let reshaped =
            |old: &Channel| Ok(Channel { name: old.name.clone(), plane: reshape(old.plane.view())?, ..*old });
        self.channels = self.channels.iter().map(reshaped).collect::<Result<_, PictureError>>()?;
        Ok(())
    }

    /// Gives them up unless they can be `held` beside a picture of `size`.
    pub fn fit_channels(&mut self, held: bool, size: [usize; 2]) {
        if !held || self.channels.iter().any(|channel| channel.plane.size() != size) {
            for channel in std::mem::take(&mut self.channels).iter() {
                self.lose(Lost::Channel(channel.name.clone()));
            }
        }
    }
}
