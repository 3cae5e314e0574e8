//! `rawler`, with its errors, its panics and its greed for memory turned into errors of the one file.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, TryLockError};

use rawler::RawlerError;
use rawler::decoders::{Decoder, RawDecodeParams};
use rawler::rawsource::RawSource;

use super::damaged;
use crate::exhaustion::watched;
use crate::picture::PictureError;

const CONVERT: &str = "convert the file to DNG with Adobe's free DNG Converter, or export a 16-bit TIFF from a RAW editor, and denoise that";

pub struct Reader(Arc<(RawSource, Mutex<Box<dyn Decoder>>)>);

impl Reader {
    pub fn new(file: Vec<u8>) -> Result<Self, PictureError> {
        contained(|| {
            let source = RawSource::new_from_shared_vec(file.into());
            rawler::get_decoder(&source).map(|decoder| Self(Arc::new((source, decoder.into()))))
        })
    }

    /// `work` also gets the parameters that ask for the first frame.
    pub fn ask<T: Send + 'static>(
        &self,
        work: impl FnOnce(&dyn Decoder, &RawSource, &RawDecodeParams) -> rawler::Result<T> + Send + 'static,
    ) -> Result<T, PictureError> {
        let shared = self.0.clone();
        contained(move || {
            let decoder = match shared.1.try_lock() {
                Ok(decoder) => decoder,
                Err(TryLockError::Poisoned(after_panic)) => after_panic.into_inner(),
                // An earlier call sleeps for lack of memory.
                Err(TryLockError::WouldBlock) => return Err("its header asks for too much memory".into()),
            };
            work(&**decoder, &shared.0, &RawDecodeParams::default())
        })
    }
}

/// The makes and models whose own formats are read. A DNG of any camera is.
pub fn cameras() -> BTreeSet<String> {
    let known = rawler::global_loader().get_cameras().values();
    known.map(|camera| format!("{} {}", camera.clean_make, camera.clean_model)).collect()
}

fn contained<T: Send + 'static>(
    work: impl FnOnce() -> rawler::Result<T> + Send + 'static,
) -> Result<T, PictureError> {
    let greedy = |bytes: usize| {
        damaged(format!("its header asks for {} MB, which is more than there is", bytes / 1_000_000))
    };
    match watched(work).map_err(greedy)? {
        Ok(Ok(result)) => Ok(result),
        Ok(Err(RawlerError::Unsupported { make, model, .. })) if make.is_empty() && model.is_empty() => {
            Err(damaged("it does not say which camera it is from"))
        }
        Ok(Err(RawlerError::Unsupported { what, make, model, .. })) => {
            let camera = if model.starts_with(&make) { model } else { format!("{make} {model}") };
            let what = format!("this RAW file of the {} ({})", camera.escape_debug(), what.escape_debug());
            Err(PictureError::unsupported(what, CONVERT))
        }
        Ok(Err(RawlerError::DecoderFailed(cause))) => {
            Err(refusal(&cause).unwrap_or_else(|| damaged(cause.escape_debug())))
        }
        Err(panic) => {
            let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
            Err(cause.and_then(refusal).unwrap_or_else(|| damaged("its data cannot be decoded")))
        }
    }
}

/// `rawler` tells a sound file that it cannot read from a damaged one only by its words.
fn refusal(cause: &str) -> Option<PictureError> {
    const SIGNS: [&str; 5] =
        ["not supported", "unsupported", "not implemented", "not yet implemented", "todo"];
    let what = match cause {
        _ if cause.contains("HighEffic") => "Nikon's High Efficiency compression".into(),
        _ => format!("this kind of RAW file ({})", cause.escape_debug()),
    };
    SIGNS
        .iter()
        .any(|sign| cause.to_lowercase().contains(sign))
        .then(|| PictureError::unsupported(what, CONVERT))
}
