//! The two ends between which the page mixes: a picture at no strength and at full strength, unrounded.

use serde_json::Value;

use crate::Error;
use crate::engine::Runner;
use crate::job::{Blend, Request, Summary};
use crate::measure::Curve;
use crate::picture::{Depth, Picture};
use crate::pipeline::{Decoded, restore_picture};

pub struct Ends {
    /// Before and after, upright.
    pub pictures: [Picture; 2],
    /// They are stored through this.
    pub curve: Curve,
    /// How they are developed, if they are a camera's light.
    pub development: Option<Value>,
    pub summary: Summary,
}

impl Ends {
    /// `request` asks for full strength.
    pub fn of(input: &mut Decoded, request: &Request, run: &mut Runner) -> Result<Self, Error> {
        match input {
            Decoded::Picture(picture) => picture_ends(picture, request, run),
            #[cfg(feature = "raw")]
            Decoded::Shot(shot) => match request.on_raw_file() {
                (first, Some(then)) => {
                    let encoding = crate::picture::Encoding::new(crate::Format::Png);
                    picture_ends(&shot.develop(&encoding, &first, run)?.0, &then, run)
                }
                (only, None) => {
                    let (pictures, development, summary) = shot.both_ends(&only, run)?;
                    let curve = Curve::unfitted(true, crate::Range::Full);
                    Ok(Ends { pictures, curve, development: Some(development), summary })
                }
            },
        }
    }
}

fn picture_ends(picture: &Picture, request: &Request, run: &mut Runner) -> Result<Ends, Error> {
    let mut restore = |request: &Request| {
        let copy = picture.part(picture.locate(None)?, picture.layout().depth)?;
        restore_picture(copy, Depth::F32, request, run)
    };
    let (mut before, _) = restore(&request.with(Blend::NONE))?;
    before.replace_non_finite();
    let (mut after, summary) = restore(request)?;
    after.replace_non_finite();
    let curve = summary.measure.fit.curve.clone();
    Ok(Ends { pictures: [before.upright()?, after.upright()?], curve, development: None, summary })
}
