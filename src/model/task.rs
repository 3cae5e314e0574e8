//! The kinds of job that a model can be trained for.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Task {
    Denoise,
    Raw,
    Upscale,
    Deblur,
}

impl Task {
    /// As model files and `--json` spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Denoise => "denoise",
            Self::Raw => "raw",
            Self::Upscale => "upscale",
            Self::Deblur => "deblur",
        }
    }

    /// For messages, and for the name of a result that lies beside its input.
    pub fn participle(self) -> &'static str {
        match self {
            Self::Denoise | Self::Raw => "denoised",
            Self::Upscale => "upscaled",
            Self::Deblur => "deblurred",
        }
    }

    pub fn gerund(self) -> String {
        format!("{}ing", self.participle().trim_end_matches("ed"))
    }

    /// The first that has such models, so that as many releases as can run one open it.
    pub fn format_version(self, is_guided: bool) -> &'static str {
        match self {
            _ if is_guided => "3",
            Self::Denoise => "1",
            Self::Raw | Self::Upscale => "2",
            Self::Deblur => "3",
        }
    }
}

/// What a model is needed for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Usual(Task),
    /// A mosaic that not every RAW model knows.
    XTrans,
    SharpUpscale,
    /// For a picture that is sharp, or whose blur was undone at a smaller size.
    DenoiseInDeblur,
    /// Denoising with guides, which for a video also comes before any other job.
    Neighbours,
}

impl Purpose {
    pub fn task(self) -> Task {
        match self {
            Self::Usual(task) => task,
            Self::XTrans => Task::Raw,
            Self::SharpUpscale => Task::Upscale,
            Self::DenoiseInDeblur | Self::Neighbours => Task::Denoise,
        }
    }

    /// The name of its default model.
    pub fn family(self) -> &'static str {
        match self {
            Self::SharpUpscale => "upscale-sharp",
            Self::Neighbours => "video",
            _ => self.task().name(),
        }
    }
}

impl From<Task> for Purpose {
    fn from(task: Task) -> Self {
        Self::Usual(task)
    }
}
