//! What is reported of one restored picture.

use crate::Look;
use crate::measure::Measure;
use crate::model::{Purpose, Task};

/// So little noise may leave many samples equal, as a drawing has them.
const FAINT_NOISE: f32 = 3.0 / 255.0;

/// What was found in a picture, and done to it.
///
/// ```
/// # use d4r::{Channels, Denoiser, DeviceOptions, Model, Pixels, Settings};
/// # let mut denoiser = Denoiser::open(&Model::built_in("fast")?, &DeviceOptions::default())?;
/// # let go_on = |_| std::ops::ControlFlow::Continue(());
/// let (flat, mut result) = ([128u8; 32 * 32], [0; 32 * 32]);
/// let noisy = Pixels::new(&flat[..], 32, 32, Channels::Grey);
/// let clean = Pixels::new(&mut result[..], 32, 32, Channels::Grey);
/// let summary = denoiser.denoise_into(noisy, clean, &Settings::default(), go_on)?;
/// assert!(summary.noise == 0.0 && summary.removed < 2.0);
/// # Ok::<(), d4r::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary {
    /// The result's width and height, when it is upright.
    pub size: [usize; 2],
    /// The noise's deviation in the whole input, on the scale of [`Settings::sigma`](crate::Settings::sigma).
    pub noise: f32,
    /// The RMS of the change, on the same scale. For an upscale, the change from plain Catmull-Rom.
    pub removed: f32,
    /// For people to read: what had to be repaired, and what the output could not hold.
    pub warnings: Vec<String>,
    /// More than 1 for a stack or a video. Its size is then its first frame's, and its change the mean.
    pub frames: usize,
    /// The one that an upscale used.
    pub look: Option<Look>,
    /// The longest blur, in pixels, that deblurring worked on; 0 for a picture that was sharp.
    pub blur: Option<usize>,
    /// Whether neighbouring frames helped.
    pub neighbours: bool,
    pub(crate) measure: Measure,
    /// That of the last network that it went through.
    pub(crate) task: Task,
    /// One that removes clearly more, if less than half of the noise went, or too little to see.
    pub(crate) stronger_sigma: Option<f32>,
}

impl Summary {
    /// `removed` is as the network sees it.
    pub(crate) fn new(task: Task, size: [usize; 2], measure: Measure, removed: f32) -> Self {
        let [noise, removed] = [measure.noise, removed].map(|deviation| measure.as_sigma(deviation));
        let noise = if measure.is_drawn && measure.noise > FAINT_NOISE && removed < noise / 2.0 {
            0.0
        } else {
            noise
        };
        Self {
            size,
            noise,
            removed,
            warnings: Vec::new(),
            frames: 1,
            look: None,
            blur: None,
            neighbours: false,
            measure,
            task,
            stronger_sigma: None,
        }
    }

    /// That of the last network that it went through.
    pub(crate) fn purpose(&self) -> Purpose {
        if self.neighbours && self.task == Task::Denoise { Purpose::Neighbours } else { self.task.into() }
    }

    /// Of several frames, the size and the noise are the first one's, and the change is the mean.
    pub(crate) fn with_next(mut self, mut next: Self) -> Self {
        /// Each frame may give its own.
        const MOST_WARNINGS: usize = 20;
        self.frames += 1;
        self.neighbours |= next.neighbours;
        self.blur = self.blur.max(next.blur);
        self.stronger_sigma = self.stronger_sigma.filter(|_| next.stronger_sigma.is_some());
        self.removed += (next.removed - self.removed) / self.frames as f32;
        next.warnings.retain(|warning| !self.warnings.contains(warning));
        self.warnings.extend(next.warnings);
        self.warnings.truncate(MOST_WARNINGS);
        self
    }
}
