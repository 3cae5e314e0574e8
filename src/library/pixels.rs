//! Denoising a caller's own buffer.

use std::ops::ControlFlow;

use crate::engine::OnProgress;
use crate::job::{Request, Work};
use crate::measure::Known;
use crate::picture::{Alpha, Crop, Depth, Geometry, Layout, Raster, View, ViewMut};
use crate::{Denoiser, Error, PictureError, Sample, Settings, Summary};

/// The samples of one pixel, in their order. [`Denoiser::denoise_into`] has an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Channels {
    /// One sample.
    Grey,
    /// Grey, then straight alpha.
    GreyAlpha,
    /// Red, green and blue.
    Rgb,
    /// The same, then straight alpha.
    Rgba,
    /// The same, with the colour multiplied by alpha.
    RgbaPremultiplied,
}

/// A slice of interleaved [`Sample`]s, shared or mutable, as rows of pixels from the top.
///
/// ```
/// use d4r::{Channels, Pixels};
///
/// // The right half of a picture of 200 by 100 pixels.
/// let samples = vec![0u16; 200 * 100 * 3];
/// let half = Pixels::new(&samples[100 * 3..], 100, 100, Channels::Rgb).with_stride(200 * 3);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Pixels<B> {
    samples: B,
    size: [usize; 2],
    channels: Channels,
    stride: Option<usize>,
}

impl<B> Pixels<B> {
    /// Rows that follow each other with nothing between them.
    pub fn new(samples: B, width: usize, height: usize, channels: Channels) -> Self {
        Self { samples, size: [width, height], channels, stride: None }
    }

    /// Rows that start this many samples apart. What lies between them is neither read nor written.
    pub fn with_stride(self, samples: usize) -> Self {
        Self { stride: Some(samples), ..self }
    }

    /// The layout and the stride in bytes, if the slice holds them.
    fn arrangement<S: Sample>(&self) -> Result<(Layout, usize), Error>
    where
        B: AsRef<[S]>,
    {
        let (grey, alpha) = match self.channels {
            Channels::Grey => (true, Alpha::None),
            Channels::GreyAlpha => (true, Alpha::Straight),
            Channels::Rgb => (false, Alpha::None),
            Channels::Rgba => (false, Alpha::Straight),
            Channels::RgbaPremultiplied => (false, Alpha::Premultiplied),
        };
        let depth = match size_of::<S>() {
            1 => Depth::U8,
            2 => Depth::U16,
            _ => Depth::F32,
        };
        let ([width, height], samples) = (self.size, self.samples.as_ref().len());
        if width == 0 || height == 0 {
            return Err(PictureError::NoPixels(width, height).into());
        }
        let layout = Layout { width, height, grey, alpha, depth };
        let row = width.saturating_mul(layout.channels());
        let stride = self.stride.unwrap_or(row);
        if stride < row || stride.saturating_mul(height - 1).saturating_add(row) > samples {
            return Err(PictureError::BufferLength {
                samples,
                size: self.size,
                channels: self.channels,
                stride,
            }
            .into());
        }
        // A lone row may have any stride.
        Ok((layout, stride.min(samples) * size_of::<S>()))
    }
}

impl<'a, S: Sample> Pixels<&'a [S]> {
    fn open(self, settings: &Settings) -> Result<Opened<'a>, Error> {
        let (request, (layout, stride)) = (Request::of(settings)?, self.arrangement()?);
        let whole = request.job.size(self.size, [1, 1])?;
        let geometry = Geometry { from: self.size, whole, area: Crop::within(request.crop, whole)? };
        Ok(Opened {
            input: Raster { layout, stride, bytes: bytemuck::cast_slice(self.samples) },
            request,
            geometry,
        })
    }
}

/// A caller's pixels, and what is asked of them.
struct Opened<'a> {
    input: View<'a>,
    request: Request,
    geometry: Geometry,
}

impl Denoiser {
    /// Denoises `width * height` pixels of interleaved RGB. The result has the size of
    /// [`Settings::crop`] or [`Settings::upscale`], if there is one. The [crate's page](crate) has an example.
    pub fn denoise<S: Sample>(
        &mut self,
        rgb: &[S],
        width: usize,
        height: usize,
        settings: &Settings,
    ) -> Result<Vec<S>, Error> {
        self.denoise_with_progress(rgb, width, height, settings, |_| ControlFlow::Continue(()))
    }

    /// Like [`denoise`](Self::denoise). `progress` gets the share done, from 0 to 1, and may
    /// break to end the call with [`Error::Cancelled`]. The share starts again after a step down,
    /// and after the enlarging of alpha.
    ///
    /// ```
    /// # use d4r::{Denoiser, DeviceOptions, Error, Model, Settings};
    /// # let mut denoiser = Denoiser::open(&Model::built_in("fast")?, &DeviceOptions::default())?;
    /// let stop = |_share| std::ops::ControlFlow::Break(());
    /// let result = denoiser.denoise_with_progress(&[0u8; 48], 4, 4, &Settings::default(), stop);
    /// assert!(matches!(result, Err(Error::Cancelled)));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn denoise_with_progress<S: Sample>(
        &mut self,
        rgb: &[S],
        width: usize,
        height: usize,
        settings: &Settings,
        mut progress: impl FnMut(f32) -> ControlFlow<()>,
    ) -> Result<Vec<S>, Error> {
        if width.checked_mul(height).and_then(|pixels| pixels.checked_mul(3)) != Some(rgb.len()) {
            let (samples, size, channels) = (rgb.len(), [width, height], Channels::Rgb);
            return Err(PictureError::BufferLength {
                samples,
                size,
                channels,
                stride: width.saturating_mul(3),
            }
            .into());
        }
        let opened = Pixels::new(rgb, width, height, Channels::Rgb).open(settings)?;
        let [width, height] = opened.geometry.area.size;
        let layout = Layout { width, height, ..opened.input.layout };
        let mut clean: Vec<S> = bytemuck::zeroed_vec(3 * layout.width * layout.height);
        let result = Raster::packed(layout, bytemuck::cast_slice_mut(&mut clean));
        self.fill(opened, result, &mut progress)?;
        Ok(clean)
    }

    /// Denoises from one of the caller's buffers into another, which has the same [`Channels`], and the
    /// size of [`Settings::crop`] or [`Settings::upscale`], or else of `noisy`. Unless it is enlarged, alpha is
    /// copied, and so is the colour under zero alpha.
    /// `progress` is as for [`denoise_with_progress`](Self::denoise_with_progress).
    ///
    /// ```
    /// use d4r::{Channels, Crop, Denoiser, DeviceOptions, Model, Pixels, Settings};
    ///
    /// let mut denoiser = Denoiser::open(&Model::built_in("fast")?, &DeviceOptions::default())?;
    /// // 60 by 40 pixels of RGBA, in rows that are padded to 256 samples.
    /// let layer: Vec<u8> = (0..256 * 40).map(|at| 120 + (at * at % 17) as u8).collect();
    /// let noisy = Pixels::new(&layer[..], 60, 40, Channels::Rgba).with_stride(256);
    ///
    /// let mut settings = Settings::default();
    /// settings.crop = Some(Crop { origin: [10, 0], size: [20, 30] });
    /// let mut preview = vec![0; 20 * 30 * 4];
    /// let clean = Pixels::new(&mut preview[..], 20, 30, Channels::Rgba);
    /// denoiser.denoise_into(noisy, clean, &settings, |_| std::ops::ControlFlow::Continue(()))?;
    /// assert_eq!(preview[3], layer[10 * 4 + 3]);
    /// # Ok::<(), d4r::Error>(())
    /// ```
    pub fn denoise_into<S: Sample>(
        &mut self,
        noisy: Pixels<&[S]>,
        clean: Pixels<&mut [S]>,
        settings: &Settings,
        mut progress: impl FnMut(f32) -> ControlFlow<()>,
    ) -> Result<Summary, Error> {
        let opened = noisy.open(settings)?;
        let (needed, given) = ((opened.geometry.area.size, noisy.channels), (clean.size, clean.channels));
        if given != needed {
            return Err(PictureError::BufferShape { needed, given }.into());
        }
        let (layout, stride) = clean.arrangement()?;
        let result = Raster { layout, stride, bytes: bytemuck::cast_slice_mut(clean.samples) };
        self.fill(opened, result, &mut progress)
    }

    fn fill(
        &mut self,
        opened: Opened,
        mut result: ViewMut,
        progress: &mut OnProgress,
    ) -> Result<Summary, Error> {
        let Opened { input, request, geometry } = opened;
        let request = request.for_model(&self.model)?;
        self.threads.clone().run(progress, |progress| {
            if let Some([x, y]) = input.first_non_finite() {
                return Err(PictureError::NotFinite { x, y }.into());
            }
            // The network fills an opaque picture by itself.
            if !geometry.enlarges() && (input.layout.has_alpha() || !request.blend.changes_pixels()) {
                result.copy_from(input.part(geometry.area));
            }
            let known = Known { linear: request.transfer.is_linear(false), ..Known::default() };
            request.fill(
                Work { input, neighbours: &[], known, geometry, result: result.view_mut() },
                &mut self.runner(progress),
            )
        })
    }
}
