//! The kinds of job that a model can be trained for.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Task {
    Denoise,
    Raw,
    Upscale,
}

impl Task {
    /// As model files and `--json` spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Denoise => "denoise",
            Self::Raw => "raw",
            Self::Upscale => "upscale",
        }
    }

    /// For messages, and for the name of a result that lies beside its input.
    pub fn participle(self) -> &'static str {
        match self {
            Self::Denoise | Self::Raw => "denoised",
            Self::Upscale => "upscaled",
        }
    }

    pub fn gerund(self) -> String {
        format!("{}ing", self.participle().trim_end_matches("ed"))
    }

    /// Releases that know only denoising read version 1, and refuse the rest.
    pub fn format_version(self) -> &'static str {
        if self == Self::Denoise { "1" } else { "2" }
    }
}

/// What a model is needed for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Usual(Task),
    /// A mosaic that not every RAW model knows.
    XTrans,
    SharpUpscale,
}

impl Purpose {
    pub fn task(self) -> Task {
        match self {
            Self::Usual(task) => task,
            Self::XTrans => Task::Raw,
            Self::SharpUpscale => Task::Upscale,
        }
    }

    /// The name of its default model.
    pub fn family(self) -> &'static str {
        if self == Self::SharpUpscale { "upscale-sharp" } else { self.task().name() }
    }
}

impl From<Task> for Purpose {
    fn from(task: Task) -> Self {
        Self::Usual(task)
    }
}
